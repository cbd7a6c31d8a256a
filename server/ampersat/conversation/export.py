"""Exports a chat as one self-contained Markdown document."""

import contextlib
import html
from collections.abc import Iterator

from ampersat.errors import DeniedError
from ampersat.markdown import fenced, plain
from ampersat.privacy.gate import Released
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import scope_of
from ampersat.prompt.gather.history import if_still_allowed
from ampersat.prompt.plan import Plan
from ampersat.prompt.snapshot import PastTurn


def exported(plan: Plan, project: Project) -> Released[str]:
    """Returns every message with the attachments and tool calls of its turn."""
    gate, history = plan.snapshot.gate, plan.snapshot.history
    turns = {past.turn.message.start: past for past in history.turns}
    blocks = []
    texts = gate.clean([gate.screen(message.body.text).text for message in plan.chat.messages])
    for message, text in zip(plan.chat.messages, texts, strict=True):
        if not message.body.text:
            continue
        record = history.records.get(message.id or "")
        title = {"user": "You", "summary": "Summary"}.get(message.role) or plain(record.model if record else "Model")
        if fence := message.body.missing_fence:
            text += f"\n{fence}"
        blocks += [f"## {title}{' (incomplete)' * ('incomplete' in message.attributes)}", text]
        if past := turns.get(message.start):
            blocks += _attachments(past, plan, project)
    return gate.release("\n\n".join(blocks) + "\n")


def _folded(title: str, text: str) -> str:
    return f"<details><summary>{html.escape(title)}</summary>\n\n{fenced(text)}\n\n</details>"


def _attachments(past: PastTurn, plan: Plan, project: Project) -> Iterator[str]:
    for mention in past.mentions:
        if mention.prompt:
            yield _folded(mention.typed, mention.prompt)
        afresh = " (no record: as it is today)" * any(notice.code == "no-record" for notice in mention.notices)
        yield from (_folded(part.label + afresh * (part.tag != "omitted"), part.text) for part in mention.parts)
    for piece in past.record.automatic if past.record else ():
        if piece.role in ("turn", "included"):
            with contextlib.suppress(DeniedError):
                sent = if_still_allowed(piece.sent, scope_of(project, plan.snapshot, ReadMode.EXPORT))
                yield _folded(f"{sent.label} ({piece.source})", sent.text)
    if past.tool_calls:
        yield _folded("Tool calls", past.tool_calls)
