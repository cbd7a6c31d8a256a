"""The `reference` style: a pointer in place of lines that already stand in this very request."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from ampersat.prompt.envelope import envelope
from ampersat.store.records import SentAttachment
from ampersat.workspace.files import split_lines


def referred(sent: SentAttachment, standing: Iterable[SentAttachment]) -> SentAttachment:
    if sent.style != "reference" or not sent.lines or not any(_holds(other, sent) for other in standing):
        return sent
    digest = hashlib.sha256((sent.original or "").encode()).hexdigest()[:12]
    lines = f"{sent.lines[0]}-{sent.lines[1]}"
    text = envelope("reference", [("path", sent.path), ("lines", lines), ("sha256", digest), ("content", "as above")])
    return replace(sent, text=text, shown=(), original=None, cut=False) if len(text) < len(sent.text) else sent


def _holds(other: SentAttachment, sent: SentAttachment) -> bool:
    if other.path != sent.path or not (other.lines and sent.lines and other.original and sent.original):
        return False
    first, last = sent.lines
    if not any(start <= first and last <= end for start, end in other.shown):
        return False
    offset = other.lines[0]
    return split_lines(other.original)[first - offset : last - offset + 1] == split_lines(sent.original)
