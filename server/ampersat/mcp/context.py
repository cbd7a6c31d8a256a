"""The `context` tool, which returns what a chat would attach to a question, and says what it left out."""

from collections.abc import Iterator
from dataclasses import replace

from ampersat.backends.interface import Text
from ampersat.chat.mentions import mention_at
from ampersat.mcp.descriptions import DEFAULT_TOKENS, MAX_TOKENS, MIN_TOKENS
from ampersat.mcp.question import read_question
from ampersat.notice import Notice
from ampersat.privacy.gate import Gate
from ampersat.processes.threads import in_thread
from ampersat.prompt.budget.fitted import Fitted
from ampersat.prompt.envelope import envelope
from ampersat.prompt.gather.mentions import MAX_MENTIONS
from ampersat.prompt.plan import DraftMention, Plan, plan
from ampersat.prompt.snapshot import Snapshot
from ampersat.tokens import count, head
from ampersat.tools import REFUSAL, read_file
from ampersat.tools.tool import CallError
from ampersat.tools.tool_context import ToolContext
from ampersat.wording import counted, list_some, shortened

_NAMED = 8


async def run(context: ToolContext, question: str, tokens: int | None = None) -> tuple[Text, ...]:
    """Returns the attachments and then the notes. A budget that the caller names also replaces `automatic_limit`."""
    if not question.strip():
        raise CallError("the question is empty; say what you want to know or change")
    if tokens is not None and not MIN_TOKENS <= tokens <= MAX_TOKENS:
        raise CallError(f"tokens must be from {MIN_TOKENS} to {MAX_TOKENS}")
    budget = tokens or DEFAULT_TOKENS
    snapshot = await read_question(context, question, budget, tokens or context.scope.settings.automatic_limit)
    # With this tool, a cut attachment says how to read the rest.
    return await in_thread(_within, replace(snapshot, tools=(read_file.TOOL.spec,)), budget)


def _within(snapshot: Snapshot, budget: int) -> tuple[Text, ...]:
    """Fits the attachments into what the notes leave of the budget. The notes in turn depend on what fits."""
    bare = plan(replace(snapshot, readings={}, automatic=replace(snapshot.automatic, pieces=()))).tokens
    room = budget
    while True:
        texts = _texts(plan(snapshot, bare + room), budget // 3)
        excess = sum(count(each.text) + 1 for each in texts) - budget
        if excess <= 0:
            return texts
        room -= excess


def _texts(planned: Plan, note_tokens: int) -> tuple[Text, ...]:
    parts = [*(part for mention in planned.mentions for part in mention.parts), *(f for _, f in planned.fit.pieces)]
    texts = [Text(part.placed.text, files=part.placed.files) for part in parts if part.placed]
    notes = "\n".join(dict.fromkeys(_notes(planned, parts)))
    if (start := head(notes, note_tokens)) != notes:
        # Only whole lines are kept, since the gate would not recognise half of a secret in a file's name.
        notes = start[: start.rfind("\n") + 1] + "[more notes are omitted; ask for more tokens or mention less]"
    return (*texts, Text(envelope("notes", (), notes))) if notes else tuple(texts)


def _notes(planned: Plan, parts: list[Fitted]) -> Iterator[str]:
    automatic = planned.snapshot.automatic
    if not any(part.placed or part.is_over_a_limit for part in parts):
        yield "Nothing was found; try other words, or mention a file."
    for mention in planned.mentions:
        yield from _mention_notes(mention, planned.snapshot.gate)
    if len(planned.snapshot.readings) >= MAX_MENTIONS:
        yield f"Only the first {MAX_MENTIONS} mentions are read."
    over = [part for part in parts if part.is_over_a_limit]
    if cut := [f"{part.attachment.label} ({part.full} tokens in full)" for part in over if part.sent]:
        yield f"Cut to fit: {list_some(cut, _NAMED)}."
    if dropped := [part.attachment.label for part in over if not part.sent]:
        yield f"Left out for lack of room: {list_some(dropped, _NAMED)}."
    if automatic.withheld:
        yield f"The user's settings hold back {counted(len(automatic.withheld), 'related item')}."
    yield from (notice.message for notice in automatic.notices if notice.code == "source")


def _mention_notes(mention: DraftMention, gate: Gate) -> Iterator[str]:
    typed = shortened(mention.typed)
    if mention.state == "denied":
        yield f"{typed}: {REFUSAL}"
        return
    for notice in mention.reading.notices:
        yield f"{typed}: {'no single file or folder matches' if _suggests_denied(notice, gate) else notice.message}"


def _suggests_denied(notice: Notice, gate: Gate) -> bool:
    """Returns whether a notice offers the name of a denied file or folder, which only the user may see."""
    offered = filter(None, (mention_at(fix.text, 0) for fix in notice.fixes if fix.text))
    relpaths = (place.target for mention in offered if mention.sigil != "#" for place in mention.places())
    return bool(gate.denied_among(relpath + "_" * relpath.endswith("/") for relpath in relpaths))
