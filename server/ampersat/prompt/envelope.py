"""Wraps material for the model in a tag that describes it, such as `<file path="a.py">`.

Everything but the user's own words is sent in such an envelope.
"""

from collections.abc import Iterable
from dataclasses import replace

from ampersat.decoding import well_formed
from ampersat.store.records import SentAttachment

Attributes = Iterable[tuple[str, object]]
UNSAVED = ("unsaved", "differs from disk")
"""The attribute of material that comes from an unsaved buffer."""
_ESCAPES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;", "\n": "&#10;", "\r": "&#13;"})


def envelope(tag: str, attributes: Attributes, content: str | None = None) -> str:
    """Returns `content` inside a tag. The content is never altered: if it has the closing tag, the tag is renamed."""
    described = "".join(f' {name}="{well_formed(str(value)).translate(_ESCAPES)}"' for name, value in attributes)
    if content is None:
        return f"<{tag}{described} />"
    lowered = content.lower() if "</" in content else ""
    name, number = tag, 1
    while f"</{name}" in lowered:
        number = number * 7 + len(content) % 5
        name = f"{tag}-{number}"
    ending = "" if content.endswith("\n") or not content else "\n"
    return f"<{name}{described}>\n{content}{ending}</{name}>"


def placeholder(label: str, reason: str) -> str:
    """Returns one line that stands in for an attachment that is not sent."""
    return envelope("omitted", [("label", label), ("reason", reason)])


def without_diff(
    change: SentAttachment, note: str = "changed too much to show since it was sent above"
) -> SentAttachment:
    """Returns a report of a changed file with only a note in place of its diff."""
    text = envelope("changed", [("path", change.path), ("note", note)])
    return replace(change, text=text, cut=True, diff="")
