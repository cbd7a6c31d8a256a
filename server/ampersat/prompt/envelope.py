"""The self-describing wrapper in which everything but the user's words reaches the model."""

from collections.abc import Iterable
from dataclasses import replace

from ampersat.decoding import well_formed
from ampersat.store.records import SentAttachment

Attributes = Iterable[tuple[str, object]]
_ESCAPES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;", "\n": "&#10;", "\r": "&#13;"})


def envelope(tag: str, attributes: Attributes, content: str | None = None) -> str:
    """The content is never altered: if it holds the closing tag, the tag gets another name."""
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
    """One line that stands for an attachment that is not there."""
    return envelope("omitted", [("label", label), ("reason", reason)])


def without_diff(
    change: SentAttachment, note: str = "changed too much to show since it was sent above"
) -> SentAttachment:
    text = envelope("changed", [("path", change.path), ("note", note)])
    return replace(change, text=text, cut=True, diff="")
