"""Wraps an attachment in its envelope, and cuts it to a token limit if need be. Counts are raw o200k tokens."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ampersat import tokens
from ampersat.backends.interface import Image, Model
from ampersat.code.outline import OutlineEntry
from ampersat.context.attachment import Attachment
from ampersat.prompt.envelope import UNSAVED, envelope
from ampersat.store.records import LineRange, SentAttachment
from ampersat.workspace.files import split_lines

PART_TOKENS = 1
_LONGEST_ORIGINAL = 2_000_000


@dataclass(frozen=True)
class Rendering:
    """A Rendering says how attachments are written.

    `style` is the `mention_style` setting. `tools` says whether a cut attachment may tell the model to call read_file
    for the rest. `names` are the definitions that the draft names, which a cut keeps first.
    """

    style: str = "inline"
    tools: bool = False
    names: frozenset[str] = frozenset()


@dataclass(frozen=True)
class _Content:
    """The text inside an envelope, with the lines of the file that it shows and those that it only outlines."""

    text: str
    shown: tuple[LineRange, ...] = ()
    outlined: tuple[LineRange, ...] = ()


def cost(sent: SentAttachment, model: Model) -> int:
    """Returns the tokens that an attachment takes in a request, including those of its image."""
    amount = tokens.estimate(sent.text) + PART_TOKENS
    if sent.image:
        from ampersat.backends.images import image_tokens

        amount += int(image_tokens(model, Image(*sent.image)) / model.scale) + 1
    return amount


def named_in(words: str, attachment: Attachment) -> frozenset[str]:
    """Returns the names from the attachment's outline that occur in `words`."""
    if not attachment.outline:
        return frozenset()
    return frozenset(re.findall(r"\w{3,}", words)).intersection(map(_short, attachment.outline))


def whole(attachment: Attachment, form: Rendering) -> SentAttachment:
    """Returns the attachment in its envelope, uncut. One that comes from a record is returned as it was sent."""
    if attachment.recorded:
        return attachment.recorded
    if form.style == "path" and _readable(attachment):
        text = envelope("file", [*_attributes(attachment, _all(attachment)), ("content", "use read_file")])
        return SentAttachment(attachment.label, text, style="path", path=attachment.path)
    if attachment.image:
        picture = attachment.image
        text = envelope(attachment.tag, _attributes(attachment, ()))
        image = picture.media_type, picture.data, picture.width, picture.height
        return SentAttachment(attachment.label, text, attachment.tag, path=attachment.path, image=image)
    text = _numbered(attachment.text, attachment.lines, form)
    return _sent(attachment, form, _Content(text, _all(attachment), attachment.outlined))


def cut(attachment: Attachment, limit: int, form: Rendering, focus: int | None = None) -> SentAttachment | None:
    """Returns the attachment cut to `limit` tokens, with markers for what is missing.

    `focus` is a line to keep. The result is None if not even the markers fit, and for an image or a bare path.
    """
    if attachment.image or (form.style == "path" and _readable(attachment)):
        return None
    room = limit
    while True:
        content = _shorten(attachment, max(room, 0), form, focus)
        sent = replace(_sent(attachment, form, content), cut=True)
        excess = tokens.count(sent.text) + PART_TOKENS - limit
        if excess <= 0:
            return sent
        if room <= 0:
            return None
        room -= max(excess, (limit - room) // 2)


def with_lines(attachment: Attachment, first: int, last: int) -> Attachment:
    """Returns an excerpt of a file reduced to the lines `first` to `last`."""
    start = attachment.lines[0] if attachment.lines else 1
    text = "".join(f"{line}\n" for line in split_lines(attachment.text)[first - start : last - start + 1])
    return replace(attachment, label=f"{attachment.shown_path}:{first}-{last}", text=text, lines=(first, last))


def joined(excerpts: Iterable[Attachment]) -> Attachment:
    """Returns the one excerpt that some touching excerpts of a file make. It has the attributes of the topmost."""
    ordered = sorted(excerpts, key=_all)
    top, spans = ordered[0], [lines for each in ordered for lines in _all(each)]
    first, last = spans[0][0], spans[-1][1]
    label = top.shown_path if (first, last) == (1, top.total_lines) else f"{top.shown_path}:{first}-{last}"
    return replace(top, label=label or "", text="".join(_ended(each.text) for each in ordered), lines=(first, last))


def _readable(attachment: Attachment) -> bool:
    """Returns whether the model could get this attachment by calling read_file."""
    return attachment.tag == "file" and attachment.total_lines is not None


def _all(attachment: Attachment) -> tuple[LineRange, ...]:
    return (attachment.lines,) if attachment.lines else ()


def _short(entry: OutlineEntry) -> str:
    return entry.name.rpartition(".")[2]


def _attributes(attachment: Attachment, shown: Iterable[LineRange]) -> list[tuple[str, object]]:
    ranges = ",".join(f"{first}-{last}" for first, last in shown)
    own = {"path": attachment.shown_path, "lines": ranges or None, "total_lines": attachment.total_lines}
    others = dict([*attachment.attributes, *[UNSAVED] * attachment.unsaved])
    return list(({name: value for name, value in own.items() if value is not None} | others).items())


def _sent(attachment: Attachment, form: Rendering, content: _Content) -> SentAttachment:
    comparable = attachment.path and attachment.total_lines is not None and len(attachment.text) <= _LONGEST_ORIGINAL
    return SentAttachment(
        attachment.label,
        envelope(attachment.tag, _attributes(attachment, content.shown), content.text),
        attachment.tag,
        form.style if _readable(attachment) or form.style not in ("read", "path") else "inline",
        path=attachment.path,
        lines=attachment.lines,
        total_lines=attachment.total_lines,
        shown=content.shown,
        original=attachment.text if comparable else None,
        names=attachment.names,
        outlined=content.outlined,
        has_diff=attachment.path is None and "\n@@ " in f"\n{content.text}",
    )


def _numbered(text: str, lines: LineRange | None, form: Rendering) -> str:
    if form.style != "numbered" or not lines:
        return text
    return "".join(f"{number}| {line}\n" for number, line in enumerate(split_lines(text), lines[0]))


def _shorten(attachment: Attachment, room: int, form: Rendering, focus: int | None) -> _Content:
    if attachment.parts:
        return _Content(_whole_parts(attachment, room))
    if attachment.lines:
        return _some_lines(attachment, attachment.lines, room, form, focus)
    return _Content((head_and_tail if attachment.is_output else _head)(attachment.text, room))


def _gap(text: str) -> str:
    return f"{tokens.omitted(tokens.estimate(text))}\n" if text else ""


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"


def _head(text: str, room: int) -> str:
    head = tokens.head(text, room)
    return _ended(head) + _gap(text[len(head) :])


def head_and_tail(text: str, room: int) -> str:
    """Keeps both ends of a text in `room` tokens. The end gets more, since output usually ends with its verdict."""
    head = tokens.head(text, room // 3)
    tail = tokens.tail(text[len(head) :], room - tokens.count(head))
    return _ended(head) + _gap(text[len(head) : len(text) - len(tail)]) + tail


def _whole_parts(attachment: Attachment, room: int) -> str:
    """Keeps the parts that fit whole and names the others. If much room is left, it adds the start of one more."""
    kept, left, spare = [], [], room
    for part in attachment.parts:
        if tokens.count(part.text) <= spare:
            kept.append(_ended(part.text))
            spare -= tokens.count(part.text)
        else:
            left.append(part)
    if left and spare > room // 2:
        kept.append(_head(left.pop(0).text, spare))
    if left:
        names = ", ".join(part.name for part in left[:40]) + (f" and {len(left) - 40} more" if left[40:] else "")
        kept.append(f"{tokens.omitted(sum(tokens.count(part.text) for part in left))}\nLeft out: {names}\n")
    return "".join(kept)


def _some_lines(attachment: Attachment, span: LineRange, room: int, form: Rendering, focus: int | None) -> _Content:
    """Keeps the definitions that the draft names, then an outline, then the first lines or those around `focus`."""
    first = span[0]
    text = _numbered(attachment.text, span, form)
    lines = [f"{line}\n" for line in split_lines(text)]
    kept: set[int] = set()

    def keep(start: int, end: int, allowance: int) -> int:
        taken = tokens.head("".join(lines[start:end]), allowance)
        taken = taken[: taken.rfind("\n") + 1]
        new = set(range(start, start + taken.count("\n"))) - kept
        kept.update(new)
        return tokens.count("".join(lines[index] for index in sorted(new)))

    spare = room
    for entry in sorted((m for m in attachment.outline if _short(m) in form.names), key=lambda m: m.last - m.first):
        spare -= keep(entry.first - first, entry.last - first + 1, spare - room // 5)
    outline, outlined = _outline([m for m in attachment.outline if m.first - first not in kept], spare // 2)
    spare -= tokens.count(outline)
    start = 0
    if focus and focus > first:
        before = tokens.tail("".join(lines[: focus - first]), spare // 2)
        start = focus - first - max(before.count("\n") - 1, 0)
        start = 0 if start == 1 else min(start, len(lines) - 1)
    spare -= keep(start, len(lines), spare)

    pieces, shown, done = [], [], 0
    if not kept and lines:
        pieces, done = [_head(text, spare)], len(lines)
    for start, end in _runs(sorted(kept)):
        pieces += [_gap("".join(lines[done:start])), *lines[start:end]]
        shown.append((first + start, first + end - 1))
        done = end
    pieces.append(_gap("".join(lines[done:])))
    rest = "Call read_file with start_line and end_line" if form.tools else "Ask the user to mention the lines"
    return _Content(f"{''.join(pieces)}{outline}{rest} for more.\n", tuple(shown), outlined)


def _runs(indexes: list[int]) -> list[tuple[int, int]]:
    """Groups sorted indexes into slices: `[1, 2, 5]` becomes `[(1, 3), (5, 6)]`."""
    runs: list[tuple[int, int]] = []
    for index in indexes:
        if runs and runs[-1][1] == index:
            runs[-1] = runs[-1][0], index + 1
        else:
            runs.append((index, index + 1))
    return runs


def _outline(entries: list[OutlineEntry], room: int) -> tuple[str, tuple[LineRange, ...]]:
    """Returns an outline and the line ranges that it lists.

    It has all definitions if they fit, else the outermost ones, else as many of those as fit.
    """
    for chosen in (entries, [entry for entry in entries if "." not in entry.name]):
        listing = "".join(f"{entry.first}-{entry.last}: {entry.signature}\n" for entry in chosen)
        if tokens.count(listing) <= room:
            break
    listing = tokens.head(listing, room)
    listing = listing[: listing.rfind("\n") + 1]
    count = listing.count("\n")
    title = "Outline" if count >= len(entries) else f"Outline ({count} of {len(entries)} definitions)"
    return f"{title}, by line:\n{listing}" if listing else "", tuple(
        (entry.first, entry.last) for entry in chosen[:count]
    )
