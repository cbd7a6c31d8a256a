"""Expands the mentions of a prompt that another tool will send, because such a tool understands only file paths."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat import tokens
from ampersat.chat.body import escape
from ampersat.chat.file import Chat
from ampersat.chat.mentions import write_mention
from ampersat.context.prompts.call import Call
from ampersat.markdown import fenced
from ampersat.notice import Fix, Notice, Span
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.budget.fitted import Fitted
from ampersat.prompt.explain.items import masked
from ampersat.prompt.explain.notices import cut_notice
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import DraftMention, Plan, refuse_errors
from ampersat.prompt.plan import plan as plan_of

# The other tool chooses its own model and budget, so only `mention_limit` cuts anything.
_NO_BUDGET = 10**9
_OPTIONS = ReadOptions(ReadMode.EXPAND, {"mention_style": "inline", "tools": False})
EXPAND = Fix("Expand the mentions", command="ampersat.expand")
_LINES = re.compile(r":\d+(-\d+)?\Z")


@dataclass(frozen=True)
class Expansion:
    """The edits that expand a prompt's mentions.

    `edits` are in order and do not overlap. `notices` report what was left unexpanded, cut or masked.
    """

    edits: Released[tuple[tuple[Span, str], ...]]
    notices: tuple[Notice, ...]

    def applied_to(self, text: str) -> str:
        return _applied(self.edits.value, text)


def warnings(project: Project, plan: Plan) -> Iterator[Notice]:
    """Yields a warning for each mention that the other tool will misread, or will read although the gate denies it.

    It uses only the Plan, and reads no file.
    """
    for mention in plan.mentions:
        span, typed, reading = mention.span, mention.typed, mention.reading
        if reading.state == "denied" and not mention.sigil:
            yield Notice("denied", f"Ampersat would not send {typed}, but the other tool reads it itself", span=span)
        elif mention.sigil and reading.state == "pending":
            yield Notice("unexpanded", f"the other tool will not understand {typed}", span=span, fixes=(EXPAND,))
        elif reading.attachments and (paths := _paths(project, mention, project.root)) != typed:
            message = f"the other tool will not understand {typed}; Expand writes {paths or 'its text'}"
            yield Notice("unexpanded", message, span=span, fixes=(EXPAND,))


async def expand(project: Project, chat: Chat, folder: Path, *, calls_prompts: bool) -> Expansion:
    """Rewrites each mention of code as a path relative to `folder`.

    Any other mention becomes a name in brackets, and its text is added at the end of the prompt. With `calls_prompts`,
    a line that calls a prompt file becomes that file's text.
    """
    snapshot = await gather(project, chat, replace(_OPTIONS, calls_prompts=calls_prompts))
    # With wrong settings or a failed hook, the gate is not the one that the user asked for.
    refuse_errors(snapshot.all_notices)
    return await in_thread(lambda: _expand(project, plan_of(snapshot, _NO_BUDGET), folder))


class _Writer:
    """Writes what stands for each of a Plan's mentions. It collects the `blocks` of text that go after the prompt."""

    def __init__(self, project: Project, plan: Plan, folder: Path) -> None:
        self._project, self._plan, self._folder = project, plan, folder
        # A Plan holds an attachment once, however many mentions name it.
        self._fitted = {(p.attachment.label, p.attachment.text): p for m in plan.mentions for p in m.parts}
        self.notices: list[Notice] = []
        self.blocks: dict[str, None] = {}

    def edits(self) -> list[tuple[Span, str]]:
        chat, new = self._plan.chat, dict[Span, str]()
        for mention in self._plan.mentions:
            self.notices += [replace(notice, span=mention.span) for notice in mention.reading.notices]
            if isinstance(call := mention.reading, Call):
                start, end = mention.span[0], mention.span[0] + len(mention.typed)
                # Calls come last in a Plan. A mention among the arguments is now somewhere in the prompt's text.
                typed = {chat.text[slice(*span)]: new.pop(span) for span in list(new) if start <= span[0] < end}
                text = _applied([(own.span, self._written(own, mention.span)) for own in mention.own], call.written)
                new[start, end] = escape(_with_mentions_replaced(text, typed)).replace("\n", chat.newline)
            elif (text := self._written(mention, mention.span)) != mention.typed:
                new[mention.span] = text
        return sorted(new.items())

    def _written(self, mention: DraftMention, span: Span) -> str:
        """Returns the paths that stand for a mention, or else the name of a new block. Its notices go at `span`."""
        if not mention.reading.attachments:
            return mention.typed
        if paths := _paths(self._project, mention, self._folder):
            return paths
        name = f"[{mention.typed[1:].replace('@', '')}]"
        parts = [self._fitted[attachment.label, attachment.text] for attachment in mention.reading.attachments]
        text = "\n".join(part.sent.text if part.sent else tokens.omitted(part.full) for part in parts)
        # In a fence, an `@` in the text is not a mention, either for Ampersat or for most other tools.
        self.blocks[f"{name}\n{fenced(escape(text), '')}\n"] = None
        self.notices += [replace(n, span=span) for part in parts for n in _cut_and_mask_notices(self._plan, part)]
        return name


def _expand(project: Project, plan: Plan, folder: Path) -> Expansion:
    chat, writer = plan.chat, _Writer(project, plan, folder)
    edits = writer.edits()
    if writer.blocks:
        fence, end = chat.draft.body.missing_fence, len(chat.text)
        lead = ("" if chat.text.endswith(("\n", "\r")) else "\n") + (fence and f"{fence}\n")
        edits.append(((end, end), "\n".join([lead, *writer.blocks]).replace("\n", chat.newline)))
    return Expansion(plan.snapshot.gate.release(tuple(edits)), tuple(writer.notices))


def _applied(edits: Sequence[tuple[Span, str]], text: str) -> str:
    for (start, end), new in reversed(edits):
        text = text[:start] + new + text[end:]
    return text


def _with_mentions_replaced(text: str, new: Mapping[str, str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(new, key=len, reverse=True)))
    return re.sub(rf"(?:{longest_first})(?!\w)", lambda found: new[found[0]], text) if new else text


def _paths(project: Project, mention: DraftMention, folder: Path) -> str | None:
    """Rewrites a file or symbol mention as plain file mentions, or returns None for any other kind.

    A symbol gives only its definition, because such tools find usages themselves.
    """
    if mention.sigil not in ("", "#"):
        return None
    found = []
    for attachment in mention.reading.attachments:
        if attachment.path and attachment.tag != "usage":
            path = project.workspace.roots.path(attachment.path)
            inside = project.workspace.roots.holding(path) and path.drive == folder.drive
            relpath = Path(os.path.relpath(path, folder) if inside else path).as_posix()
            ranged = mention.sigil or _LINES.search(mention.typed)
            partial = ranged or attachment.lines != (1, attachment.total_lines)
            found.append(write_mention(relpath, lines=attachment.lines if partial else None))
    return " ".join(dict.fromkeys(found)) or None


def _cut_and_mask_notices(plan: Plan, part: Fitted) -> Iterator[Notice]:
    if part.state != "sent":
        yield cut_notice(plan, part)
    if part.sent and (found := masked(part.sent.text)):
        yield Notice("masked", f"{part.attachment.label}: {found}", "info")
