"""Defines Attachment: one thing that was read for the model, before it is fitted to the budget and wrapped."""

from collections.abc import Iterable
from dataclasses import dataclass

from ampersat.backends.interface import Image
from ampersat.code.outline import OutlineEntry
from ampersat.privacy.fields import FileNames, Local, Verbatim
from ampersat.store.records import LineRange, SentAttachment
from ampersat.workspace.files import File


@dataclass(frozen=True)
class AttachmentPart:
    """An AttachmentPart is a piece of an attachment that is kept or left out whole, such as one file of a diff."""

    name: str
    text: str


@dataclass(frozen=True)
class Attachment:
    """An Attachment is material for the model, such as a file, a diff or a command's output.

    `tag` and `attributes` describe it to the model, and `label` to the user. `path` is the relpath of its file. If it
    has `lines`, `text` is exactly those lines of that file, which has `total_lines`.

    If it does not fit, it keeps its start, or both its ends if it `is_output` of a command. `parts` are its text again,
    in pieces with the most wanted first: then whole parts are kept and the others are named. With an `outline`, it
    keeps the definitions that the draft names, then the outline, then its start. `recorded` is set if it comes from an
    earlier turn's record, and is sent unchanged if it fits.
    """

    tag: Verbatim[str]
    label: str
    text: str
    attributes: tuple[tuple[str, str], ...] = ()
    path: FileNames[str | None] = None
    lines: tuple[int, int] | None = None
    total_lines: int | None = None
    is_output: bool = False
    parts: tuple[AttachmentPart, ...] = ()
    outline: Local[tuple[OutlineEntry, ...]] = ()
    image: Image | None = None
    recorded: SentAttachment | None = None
    names: FileNames[tuple[str, ...]] = ()
    """The relpaths of the files that it quotes or lists, besides `path`. A later denial of one withholds it."""
    outlined: tuple[LineRange, ...] = ()
    """The lines of `path` that `text` describes by their signatures."""
    selected: LineRange | None = None
    """The lines of `path` on which a selection lies. `text` may hold only a part of the first and the last."""
    shown_path: str | None = None
    """`path` as the model is told it, which the gate may mask. It is filled in from `path`."""
    unsaved: bool = False
    """Whether the editor's text of `path` differs from the disk. `gather` sets it."""

    def __post_init__(self) -> None:
        if self.shown_path is None:
            object.__setattr__(self, "shown_path", self.path)


def from_record(sent: SentAttachment) -> Attachment:
    """Turns what an earlier turn sent back into an Attachment, so that it can be sent again."""
    if sent.original is None:
        return Attachment("attachment", sent.label, sent.text, path=sent.path, recorded=sent, names=sent.names)
    return Attachment(sent.tag, sent.label, sent.original, (), sent.path, sent.lines, sent.total_lines, recorded=sent)


def excerpt(file: File, first: int = 1, last: int | None = None, tag: str = "file") -> Attachment:
    """Returns an attachment of some lines of a file, by default all of them."""
    total = len(file.lines)
    last = total if last is None else min(last, total)
    whole = first == 1 and last == total
    label = file.relpath if whole else f"{file.relpath}:{first}-{last}"
    text = file.text if whole else file.between(first, last)
    attributes = (("library", file.library),) if file.library else ()
    return Attachment(tag, label, text, attributes, file.relpath, (first, last) if total else None, total)


def unsent_runs(lines: LineRange, sent: Iterable[LineRange]) -> list[LineRange]:
    """Returns the runs of `lines` that are in none of the `sent` ranges."""
    (start, last), runs = lines, []
    for first, end in sorted(sent):
        runs.append((start, min(first - 1, last)))
        start = max(start, end + 1)
    return [(first, end) for first, end in (*runs, (start, last)) if first <= end]
