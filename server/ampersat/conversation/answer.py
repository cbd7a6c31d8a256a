"""Streaming the answer to a Plan onto the page."""

from contextlib import aclosing

from ampersat.backends.interface import Finished, Progress, Reasoning, Text, Usage
from ampersat.conversation.recorder import Keeper
from ampersat.conversation.reply import Reply
from ampersat.conversation.tool_loop.loop import converse
from ampersat.conversation.view import Page
from ampersat.errors import ModelError
from ampersat.notice import Notice
from ampersat.project.project import Project
from ampersat.prompt.gather.gather import Occasion, scope_of
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.store.records import Exchange, Record
from ampersat.workspace.roots import real

MAX_REPLY_CHARACTERS = 2_000_000


async def answer(project: Project, page: Page, plan: Plan, reply: Reply, occasion: Occasion) -> Record:
    """Whatever ends the stream, the text so far is placed and recorded. Without text, nothing is."""
    request = lay_out(plan)
    keeper = Keeper(project, page, plan, request, reply)
    complete = False
    try:
        complete = await _stream(project, page, keeper, occasion)
    finally:
        if keeper.heard:
            await keeper.save("complete" if complete else "incomplete")
            await page.finish(reply, complete=complete)
            await keeper.tidy()
    if not keeper.heard:
        raise ModelError(keeper.stopped or f"{plan.model.id} sent an empty reply; send again, or try another model")
    if keeper.stopped:
        raise ModelError(keeper.stopped)
    return keeper.record


async def _stream(project: Project, page: Page, keeper: Keeper, occasion: Occasion) -> bool:
    plan, reply = keeper.plan, keeper.reply
    places = (mention.reading.place for mention in plan.mentions if not mention.sigil)
    old = (part.path for kept in plan.fit.stage.turns for m in kept.past.mentions for part in m.parts if part.path)
    typed = frozenset([*(real(place.path) for place in places if place), *map(project.workspace.roots.path, old)])
    page.progress(Progress(f"Waiting for {plan.model.id}"))
    reason, thought = "stop", 0
    async with aclosing(
        converse(scope_of(project, plan.snapshot, occasion), keeper.request, plan.ceiling, typed)
    ) as steps:
        async for step in steps:
            if isinstance(step, Text):
                await keeper.hear(step.text)
                if len(reply.text) > MAX_REPLY_CHARACTERS:
                    raise ModelError(f"the reply passed {MAX_REPLY_CHARACTERS:,} characters and was stopped")
            elif isinstance(step, Reasoning):
                thought += len(step.text)
                page.progress(Progress(f"Thinking ({thought:,} characters)"))
            elif isinstance(step, Progress):
                page.progress(step)
            elif isinstance(step, Usage):
                keeper.usages.append(step)
            elif isinstance(step, Exchange):
                keeper.exchanges.append(step)
            elif isinstance(step, Finished):
                reason = step.reason
            elif step.code == "stopped":
                keeper.stopped = step.message
            else:
                page.tell(step)
    if reason == "length" and not keeper.stopped:
        advice = "use Continue, or raise max_output for its provider"
        page.tell(Notice("incomplete", f"the reply reached the limit of {plan.model.max_output:,} tokens; {advice}"))
    if reason == "refusal":
        page.tell(Notice("incomplete", f"{plan.model.id} declined to go on; rephrase, or retry with another model"))
    return reason == "stop"
