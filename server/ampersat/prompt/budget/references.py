"""Implements the `reference` mention style, which replaces lines that are already in the request with a pointer."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from ampersat.prompt.envelope import envelope
from ampersat.store.records import SentAttachment
from ampersat.workspace.files import split_lines


def as_reference(sent: SentAttachment, earlier: Iterable[SentAttachment]) -> SentAttachment:
    """Returns a pointer in place of `sent` if an `earlier` attachment has the same lines and the pointer is shorter.

    Otherwise, and in any other mention style, it returns `sent`.
    """
    if sent.style != "reference" or not sent.lines or not any(_contains(other, sent) for other in earlier):
        return sent
    digest = hashlib.sha256((sent.original or "").encode()).hexdigest()[:12]
    lines = f"{sent.lines[0]}-{sent.lines[1]}"
    text = envelope("reference", [("path", sent.path), ("lines", lines), ("sha256", digest), ("content", "as above")])
    return replace(sent, text=text, shown=(), original=None, cut=False) if len(text) < len(sent.text) else sent


def _contains(other: SentAttachment, sent: SentAttachment) -> bool:
    if other.path != sent.path or not (other.lines and sent.lines and other.original and sent.original):
        return False
    first, last = sent.lines
    if not any(start <= first and last <= end for start, end in other.shown):
        return False
    offset = other.lines[0]
    return split_lines(other.original)[first - offset : last - offset + 1] == split_lines(sent.original)
