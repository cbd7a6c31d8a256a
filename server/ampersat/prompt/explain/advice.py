"""Suggests how a draft could send the same in fewer tokens. These hints never block a send."""

import itertools
import re
from collections.abc import Iterator, Sequence

from ampersat import tokens
from ampersat.chat.body import Body
from ampersat.context.attachment import Attachment
from ampersat.notice import Fix, Notice, Span
from ampersat.prompt.explain.narrowing import as_code, entries_of, is_document, narrowing_fixes
from ampersat.prompt.plan import DraftMention, Plan
from ampersat.workspace.buffers import CommandRun

LARGE_FILE_TOKENS = 7500
LARGE_DOCUMENT_TOKENS = 1500
LONG_PASTE_LINES = 10
_LINE = re.compile(r"\S[^\r\n]*")


def advice(plan: Plan, commands: Sequence[CommandRun] = ()) -> list[Notice]:
    """Returns hints about repeated mentions, large files and pasted terminal output.

    `commands` are the shell commands that were recorded in the project, latest first.
    """
    repeats = list(_repeat_hints(plan))
    advised = {notice.span for notice in repeats}
    large = (_large_file_hint(plan, mention) for mention in plan.mentions if mention.span not in advised)
    return [*repeats, *filter(None, large), *_paste_hints(plan, commands)]


def may_hold_a_paste(plan: Plan) -> bool:
    """Whether the draft has enough lines for a hint about pasted output. If not, `advice` needs no commands."""
    return plan.chat.draft.body.raw.count(plan.chat.newline) >= LONG_PASTE_LINES - 1


def _hint(message: str, span: Span, *fixes: Fix) -> Notice:
    return Notice("advice", message, "hint", span, fixes)


def _unmention_fix(mention: DraftMention) -> Fix:
    """Returns a fix that turns a mention into inline code, because the sentence still needs the name."""
    name = mention.typed[1:].lstrip("#:").strip('"')
    return Fix(f"Just name {name}", as_code(name))


def _repeat_hints(plan: Plan) -> Iterator[Notice]:
    whole = [(m, part.attachment) for m in plan.mentions for part in m.parts if part.state == "sent"]
    for mention in (mention for mention in plan.mentions if not mention.prompt):
        if mention.reading.attachments and not mention.parts:
            yield _hint(
                "an earlier mention has the same content, so it is sent only once",
                mention.span,
                _unmention_fix(mention),
            )
        elif len(mention.parts) == 1 and not mention.sigil and mention.parts[0].placed == mention.parts[0].sent:
            own = mention.parts[0].attachment
            if wider := next((other for other, sent in whole if other is not mention and _covers(sent, own)), None):
                message = f"{wider.typed} already sends these lines; this adds {plan.amount(mention.raw_tokens)} tokens"
                yield _hint(message, mention.span, _unmention_fix(mention))


def _covers(wide: Attachment, narrow: Attachment) -> bool:
    if not wide.lines or not narrow.lines or wide.path != narrow.path:
        return False
    return wide.lines[0] <= narrow.lines[0] and narrow.lines[1] <= wide.lines[1]


def _large_file_hint(plan: Plan, mention: DraftMention) -> Notice | None:
    """Returns a hint if the mention sends all of a large file. A file that is cut has a warning of its own."""
    if mention.sigil or mention.state != "sent" or len(mention.parts) != 1:
        return None
    file = mention.parts[0].attachment
    if not file.path or file.lines != (1, file.total_lines):
        return None
    if mention.raw_tokens < (LARGE_DOCUMENT_TOKENS if is_document(file) else LARGE_FILE_TOKENS):
        return None
    part = "section" if is_document(file) else "definition"
    how = f"type # after it to pick a {part}" if entries_of(file) else "add :FIRST-LAST to send only some lines"
    message = f"all of {file.path} is {plan.amount(mention.raw_tokens)} tokens; {how}"
    return _hint(message, mention.span, *narrowing_fixes(plan, mention, mention.parts[0]))


def _paste_hints(plan: Plan, commands: Sequence[CommandRun]) -> Iterator[Notice]:
    draft, taken = plan.chat.draft, list[Span]()
    for back, run in enumerate(commands, 1):
        mention = "@>last" if back == 1 else f"@>{back}"
        for start, end in _pasted_spans(draft.body, run):
            if not any(start < other_end and other_start < end for other_start, other_end in taken):
                taken.append((start, end))
                size = plan.amount(tokens.count(draft.body.raw[start:end]))
                message = f"this paste of {size} tokens is output that {mention} sends, with its command and exit code"
                yield _hint(message, draft.span(start, end), Fix(f"Replace the paste with {mention}", mention))


def _pasted_spans(body: Body, run: CommandRun) -> Iterator[Span]:
    """Yields long spans in which every line comes from the command, so that replacing one loses nothing typed."""
    printed = {line.strip() for line in (run.output or "").split("\n")}

    def is_copied(line: re.Match[str]) -> bool:
        text = line[0].rstrip()
        return text in printed or (bool(run.command) and text.endswith((f"$ {run.command}", f"> {run.command}")))

    for copied, group in itertools.groupby(_LINE.finditer(body.raw), is_copied):
        lines = list(group)
        if not copied or len({line[0] for line in lines}) < LONG_PASTE_LINES:
            continue
        start, end = lines[0].start(), lines[-1].end()
        fences = [fence for fence in body.fences if fence.span[0] < end and start < fence.span[1]]
        if not fences:
            yield start, end
        # A mention inside a code block is ignored, so the fence must be replaced along with the paste.
        elif body.raw[slice(*fences[0].content)].strip() == body.raw[start:end].strip():
            yield fences[0].span[0], len(body.raw[: fences[0].span[1]].rstrip())
