"""Streaming the answer to a Plan onto the page."""

from contextlib import aclosing

from ampersat.backends.interface import Finished, Progress, Reasoning, Text, Usage
from ampersat.conversation.recorder import TurnRecorder
from ampersat.conversation.reply import Reply
from ampersat.conversation.tool_loop.loop import run_tool_loop
from ampersat.conversation.view import ChatView
from ampersat.errors import ModelError
from ampersat.notice import Notice
from ampersat.project.project import Project
from ampersat.prompt.gather.gather import Occasion, scope_of
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record, ToolExchange
from ampersat.workspace.roots import real

MAX_REPLY_CHARACTERS = 2_000_000


async def answer(project: Project, view: ChatView, plan: Plan, reply: Reply, occasion: Occasion) -> Record:
    """Whatever ends the stream, the text so far is placed and recorded. Without text, nothing is."""
    request = lay_out(plan)
    recorder = TurnRecorder(project, view, plan, request, reply)
    complete = False
    try:
        complete = await _stream(project, view, recorder, occasion)
    finally:
        if recorder.has_text:
            await recorder.save("complete" if complete else "incomplete")
            await view.finish(reply, complete=complete)
            await recorder.tidy()
    if not recorder.has_text:
        raise ModelError(recorder.stopped or f"{plan.model.id} sent an empty reply; send again, or try another model")
    if recorder.stopped:
        raise ModelError(recorder.stopped)
    return recorder.record


async def _stream(project: Project, view: ChatView, recorder: TurnRecorder, occasion: Occasion) -> bool:
    plan, reply = recorder.plan, recorder.reply
    places = (mention.reading.location for mention in plan.mentions if not mention.sigil)
    old = (part.path for kept in plan.fit.stage.turns for m in kept.past.mentions for part in m.parts if part.path)
    typed = frozenset([*(real(place.path) for place in places if place), *map(project.workspace.roots.path, old)])
    view.progress(Progress(f"Waiting for {plan.model.id}"))
    reason, thought = "stop", 0
    async with aclosing(
        run_tool_loop(scope_of(project, plan.snapshot, occasion), recorder.request, plan.ceiling, typed)
    ) as steps:
        async for step in steps:
            if isinstance(step, Text):
                await recorder.on_text(step.text)
                if len(reply.text) > MAX_REPLY_CHARACTERS:
                    raise ModelError(f"the reply passed {MAX_REPLY_CHARACTERS:,} characters and was stopped")
            elif isinstance(step, Reasoning):
                thought += len(step.text)
                view.progress(Progress(f"Thinking ({thought:,} characters)"))
            elif isinstance(step, Progress):
                view.progress(step)
            elif isinstance(step, Usage):
                recorder.usages.append(step)
            elif isinstance(step, ToolExchange):
                recorder.exchanges.append(step)
            elif isinstance(step, Finished):
                reason = step.reason
            elif step.code == "stopped":
                recorder.stopped = step.message
            else:
                view.notify(step)
    if reason == "length" and not recorder.stopped:
        advice = "use Continue, or raise max_output for its provider"
        view.notify(Notice("incomplete", f"the reply reached the limit of {plan.model.max_output:,} tokens; {advice}"))
    if reason == "refusal":
        view.notify(Notice("incomplete", f"{plan.model.id} declined to go on; rephrase, or retry with another model"))
    return reason == "stop"
