"""Sends a Plan to the model, streams the reply into the chat, and records the turn.

`lay_out` turns the Plan into a request. A `Transcript` sends it through the tool loop, which has the gate release it,
and yields the events that come back. A `TurnRecorder` shows each event in the view and saves the record.
"""

from contextlib import aclosing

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


async def answer(project: Project, view: ChatView, plan: Plan, reply: Reply) -> Record:
    """Streams the model's reply to `plan` into `reply`, and returns the turn's record.

    However the stream ends, even by an error or by Stop, the text so far is placed in the chat and recorded. If no text
    arrived, nothing is placed or recorded.
    """
    request, transcript = lay_out(plan), Transcript()
    released = await in_thread(plan.snapshot.gate.release, request)
    recorder = TurnRecorder(project, view, plan, released, reply, transcript)
    view.progress(Progress(f"Waiting for {plan.model.id}"))
    try:
        async with aclosing(transcript.run(project, plan, request)) as events:
            async for event in events:
                await recorder.on_event(event)
        if warning := _early_ending(transcript, plan):
            view.notify(Notice("incomplete", warning))
    except RetryableError as error:
        if not recorder.has_text:
            raise
        raise ModelError(f"{error.cause}; the reply so far is kept, and Continue finishes it") from error
    finally:
        if recorder.has_text:
            complete = transcript.reason == "stop"
            await recorder.save("complete" if complete else "incomplete")
            await view.finish(reply, complete=complete)
            await recorder.finish()
    if transcript.stopped:
        raise ModelError(transcript.stopped)
    if not recorder.has_text:
        raise ModelError(f"{plan.model.id} sent an empty reply; send again, or try another model")
    return recorder.record


def _early_ending(transcript: Transcript, plan: Plan) -> str | None:
    """Returns a warning if the model refused or reached its output limit."""
    if transcript.reason == "refusal":
        return f"{plan.model.id} declined to continue; rephrase, or retry with another model"
    if transcript.reason == "length" and not transcript.stopped:
        advice = "use Continue, or raise max_output for its provider"
        return f"the reply reached the limit of {plan.model.max_output:,} tokens; {advice}"
    return None
