"""Shows what a mention would send and cost, for the selected item of the completion menu."""

import os
from dataclasses import replace
from pathlib import PurePosixPath

from ampersat.chat.body import CALL
from ampersat.chat.file import parse
from ampersat.chat.mentions import SIGILS, Mention, mention_at
from ampersat.context.mentions import kind_of
from ampersat.context.prompts.call import Call
from ampersat.errors import AmpersatError
from ampersat.markdown import fenced, plain
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.prompt.gather.mentions import read_mention, readers_in
from ampersat.prompt.plan import plan
from ampersat.prompt.snapshot import Automatic, History, Memo, Snapshot

MAX_PREVIEWED_BYTES = 1_000_000
_LINES = 14
_LINE_LENGTH = 160


def preview(text: str, scope: Scope, snapshot: Snapshot) -> str:
    """Returns a Markdown preview of the mention in `text`, or of the prompt file that it calls.

    The mention is read and fitted as it would be in a draft, so the privacy gate and the cost are the same.
    """
    chat = parse(text)
    mention = next(iter(chat.draft.body.calls), None) or mention_at(text, 0)
    if mention is None:
        return plain(kind_of(text[1:]).help) if len(text) == 2 and text[1] in SIGILS else ""
    if not mention.sigil and text.rstrip('"').endswith("/"):
        return preview(f"@:{text[1:]}", scope, snapshot).partition("\n\n")[2]
    if _is_huge(mention, scope):
        return f"Over {MAX_PREVIEWED_BYTES // 1_000_000} MB, so there is no preview."
    try:
        reading = scope.gate.clean(read_mention(mention, replace(scope, chat=chat) if mention.sigil == CALL else scope))
        own = {key: scope.gate.clean(read()) for key, read in readers_in([reading], scope).items()}
    except AmpersatError as error:
        return plain(str(error))
    if not reading.attachments and not isinstance(reading, Call):
        return "\n\n".join(map(plain, [notice.message for notice in reading.notices] or [reading.about]))
    alone = replace(snapshot, chat=chat, words="", history=History(), automatic=Automatic(), memo=Memo())
    planned = plan(replace(alone, readings={mention.typed: reading, **own}))
    [fitted] = planned.mentions
    cost = f"**{planned.amount(fitted.raw_tokens)} tokens**"
    if fitted.state != "sent":
        cost += f", cut from {planned.amount(fitted.full_tokens)}"
    shown, path = (fitted.prompt, "") if fitted.prompt else (reading.attachments[0].text, reading.attachments[0].path)
    lines = shown.rstrip("\n").split("\n", _LINES)
    head = "\n".join([line[:_LINE_LENGTH] for line in lines[:_LINES]] + ["…"] * (len(lines) > _LINES))
    suffix = PurePosixPath(path or "").suffix[1:]
    title = " · ".join(filter(None, (cost, plain(reading.about))))
    return f"{title}\n\n{fenced(head, suffix if suffix.isalnum() else 'text')}" if head else title


def _is_huge(mention: Mention, scope: Scope) -> bool:
    """Whether the file is too large to preview. Moving through the menu should not read and count a data file."""
    paths = [] if mention.sigil else locate(mention.likeliest.target, scope.project)
    return any(os.path.isfile(path) and os.path.getsize(path) > MAX_PREVIEWED_BYTES for path in paths)
