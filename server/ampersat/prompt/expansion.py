"""Spelling out the mentions of a prompt that another tool will read. That tool knows only paths."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat import tokens
from ampersat.chat.body import escape
from ampersat.chat.mentions import Mention, write_mention
from ampersat.context.attachment import Attachment
from ampersat.context.kind import Reading
from ampersat.errors import RefusedError
from ampersat.notice import Fix, Notice, Span
from ampersat.project.project import Project
from ampersat.prompt.cutting import Rendering, cut, whole
from ampersat.prompt.explain.items import masked
from ampersat.prompt.gather.gather import Occasion
from ampersat.prompt.gather.mentions import resolve
from ampersat.prompt.snapshot import Snapshot

# Expanding is an explicit action, so it may fetch a URL. It asks no model's server anything.
OCCASION = Occasion(settling=True, sending=True, online=False, automatic=False)

EXPAND = Fix("Expand the mentions", command="ampersat.expand")
_LINES = re.compile(r":\d+(-\d+)?\Z")


@dataclass(frozen=True)
class Expansion:
    """`edits` are in order and do not overlap. `notices` are what was left as it is, cut or masked."""

    edits: tuple[tuple[Span, str], ...]
    notices: tuple[Notice, ...]

    def applied_to(self, text: str) -> str:
        for (start, end), new in reversed(self.edits):
            text = text[:start] + new + text[end:]
        return text


def warnings(project: Project, snapshot: Snapshot) -> Iterator[Notice]:
    """What the other tool will misread, or will read past the gate. It reads nothing."""
    for span, mention, reading in _mentions(snapshot):
        typed = mention.typed[: reading.length]
        if reading.state == "denied" and not mention.sigil:
            yield Notice("denied", f"Ampersat would not send {typed}, but the other tool reads it itself", span=span)
        elif mention.sigil and reading.state == "pending":
            yield Notice("unexpanded", f"the other tool will not understand {typed}", span=span, fixes=(EXPAND,))
        elif reading.attachments and (paths := _paths(project, mention, reading, project.root)) != typed:
            message = f"the other tool will not understand {typed}; Expand writes {paths or 'its text'}"
            yield Notice("unexpanded", message, span=span, fixes=(EXPAND,))


def expand(project: Project, snapshot: Snapshot, folder: Path) -> Expansion:
    """Code becomes paths from `folder`, with lines. The rest becomes a name, and its text goes at the end."""
    chat = snapshot.chat
    # With wrong settings or a failed hook, the gate is not the one that the user asked for.
    for notice in (*snapshot.notices, *(n for reading in snapshot.readings.values() for n in reading.notices)):
        if notice.severity == "error":
            raise RefusedError(notice.message)
    edits: list[tuple[Span, str]] = []
    notices: list[Notice] = []
    blocks: dict[str, None] = {}
    for span, mention, reading in _mentions(snapshot):
        typed = mention.typed[: reading.length]
        notices += [replace(notice, span=span) for notice in reading.notices]
        if not reading.attachments:
            continue
        if not (written := _paths(project, mention, reading, folder)):
            name = f"[{typed[1:].replace('@', '')}]"
            text, said = _text(reading.attachments, snapshot.settings.mention_limit)
            blocks[_fenced(name, text)] = None
            notices += [replace(notice, span=span) for notice in said]
            written = name
        if written != typed:
            edits.append((span, written))
    if blocks:
        fences, end = chat.draft.body.fences, len(chat.text)
        opening = re.search(r"[`~]{3,}", chat.draft.body.raw[fences[-1].span[0] :]) if fences else None
        closing = f"{opening[0]}\n" if opening and not fences[-1].closed else ""
        lead = ("" if chat.text.endswith(("\n", "\r")) else "\n") + closing
        edits.append(((end, end), "\n".join([lead, *blocks]).replace("\n", chat.newline)))
    return Expansion(tuple(edits), tuple(notices))


def _mentions(snapshot: Snapshot) -> Iterator[tuple[Span, Mention, Reading]]:
    draft = snapshot.chat.draft
    for mention, reading in resolve(draft.body.mentions, snapshot.readings):
        yield draft.span(mention.start, mention.start + reading.length), mention, reading


def _paths(project: Project, mention: Mention, reading: Reading, folder: Path) -> str | None:
    """None unless the mention is of files. A symbol gives its definition: such tools find usages themselves."""
    if mention.sigil not in ("", "#"):
        return None
    found = []
    for attachment in reading.attachments:
        if attachment.path and attachment.tag != "usage":
            path = project.workspace.roots.path(attachment.path)
            inside = project.workspace.roots.holding(path) and path.drive == folder.drive
            relpath = Path(os.path.relpath(path, folder) if inside else path).as_posix()
            ranged = mention.sigil or _LINES.search(mention.typed[: reading.length])
            partial = ranged or attachment.lines != (1, attachment.total_lines)
            found.append(write_mention(relpath, lines=attachment.lines if partial else None))
    return " ".join(dict.fromkeys(found)) or None


def _text(attachments: Sequence[Attachment], limit: int) -> tuple[str, list[Notice]]:
    texts, notices = [], []
    for attachment in attachments:
        sent = whole(attachment, Rendering())
        if (size := tokens.count(sent.text)) > (share := limit // len(attachments)):
            notices.append(Notice("cut", f"{attachment.label} has {size:,} tokens and was cut to {share:,}"))
            shorter = cut(attachment, share, Rendering())
            texts.append(shorter.text if shorter else tokens.omitted(size))
        else:
            texts.append(sent.text)
        if found := masked(texts[-1]):
            notices.append(Notice("masked", f"{attachment.label}: {found}", "info"))
    return "\n".join(texts), notices


def _fenced(name: str, text: str) -> str:
    """In a fence, an `@` in the text is no mention, for Ampersat or for most other tools."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall(r"`+", text))])
    return f"{name}\n{fence}\n{escape(text)}\n{fence}\n"
