"""Sends a Plan to the model, streams the reply into the chat, and records the turn.

`lay_out` turns the Plan into a request. A `Transcript` sends it through the tool loop, which has the gate release it,
and yields the events that come back. A `TurnRecorder` shows each event in the view and saves the record.
"""

from contextlib import aclosing

from ampersat.backends.interface import FinishReason, Model
from ampersat.backends.models.prices import dollars
from ampersat.context.prompts.call import Call
from ampersat.conversation.endings import early_ending
from ampersat.conversation.recorder import TurnRecorder
from ampersat.conversation.reply import Reply
from ampersat.conversation.transcript import Transcript
from ampersat.conversation.view import ChatView
from ampersat.errors import ModelError, RetryableError
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.store.records import Record

_REMEDIES: dict[FinishReason | None, str] = {
    "length": "use Continue, or raise max_output for its provider",
    "refusal": "rephrase, or retry with another model",
    "other": "use Continue, or retry",
}


async def answer(project: Project, view: ChatView, plan: Plan, reply: Reply) -> Record:
    """Streams the model's reply to `plan` into `reply`, and returns the turn's record.

    However the stream ends, even by an error or by Stop, the text so far is placed in the chat and recorded. If no text
    arrived, nothing is placed, but the turn is still recorded if the model did any work, since that is paid for.
    """
    if _needs_checkpoint(plan):
        from ampersat.readers.work_tree.checkpoint import take

        await in_thread(take, project, reply.id)
    request, transcript = lay_out(plan), Transcript()
    released = await in_thread(plan.snapshot.gate.release, request)
    recorder = TurnRecorder(project, view, plan, released, reply, transcript)
    # Some servers give no sign while their model thinks.
    view.progress(Progress(f"Waiting for {plan.model.id}{' to think' if plan.model.thinks else ''}"))
    try:
        async with aclosing(transcript.run(project, plan, request)) as events:
            async for event in events:
                await recorder.on_event(event)
    except RetryableError as error:
        if not recorder.has_text:
            raise
        raise ModelError(f"{error.cause}; the reply so far is kept, and Continue finishes it") from error
    finally:
        complete = recorder.has_text and transcript.reason == "stop"
        if transcript.usages:
            await recorder.save("complete" if complete else "incomplete")
            if recorder.has_text:
                await view.finish(reply, complete=complete)
                await recorder.remove_retracted()
            await recorder.finish()
    if transcript.stopped:
        raise ModelError(transcript.stopped)
    if not recorder.has_text:
        raise ModelError(_why_empty(plan.model, transcript, None if reply.text else recorder.record.price))
    if early := early_ending(plan.model, transcript.reason, transcript.detail):
        view.notify(Notice("incomplete", f"{plan.model.id} {early}; {_REMEDIES[transcript.reason]}"))
    return recorder.record


def _why_empty(model: Model, transcript: Transcript, price: float | None) -> str:
    """Returns the error message for a turn that ended without any text, with the dollars that it cost if known."""
    early = early_ending(model, transcript.reason, transcript.detail)
    cause = f"{early} and wrote nothing" if early else "sent an empty reply"
    remedy = _REMEDIES["refusal"] if transcript.reason == "refusal" else "send again, or try another model"
    if transcript.reason == "length":
        cause = f"spent all {model.max_output:,} tokens on thinking" if transcript.has_thought else cause
        remedy = f"lower effort, or raise max_output under [providers.{model.provider}]"
    return f"{model.id} {cause}{f', which cost {dollars(price)}' if price else ''}; {remedy}"


def _needs_checkpoint(plan: Plan) -> bool:
    """A plain model's turn notes a starting point only if the chat, or a prompt file that it calls, has `@$since`."""
    typed = (message.body.mentions for message in plan.chat.messages if message.role == "user")
    called = (call.mentions for call in plan.snapshot.readings.values() if isinstance(call, Call))
    statuses = [mention for mentions in (*typed, *called) for mention in mentions if mention.sigil == "$"]
    if not statuses:
        return False
    # This loads the readers of git and of documents, which most turns do not need.
    from ampersat.context.mentions.status import is_since

    return any(map(is_since, statuses))
