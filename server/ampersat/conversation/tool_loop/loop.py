"""Sends a request, runs the tools that the model calls, and sends their results back until the model answers.

The loop only appends to the request, so the provider's cache and reasoning blocks stay valid.
"""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat import tools
from ampersat.backends.interface import (
    Abandoned,
    FinishReason,
    Reasoning,
    Request,
    RequestMessage,
    Retracted,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from ampersat.conversation.endings import early_ending
from ampersat.conversation.tool_loop.limits import TurnLimits, request_size, size
from ampersat.conversation.tool_loop.repetition import CallRepeats
from ampersat.conversation.tool_loop.response import Response
from ampersat.errors import ModelError, WindowError
from ampersat.notice import Notice
from ampersat.privacy.gate import Released
from ampersat.privacy.masks import masks_in
from ampersat.processes.threads import in_thread
from ampersat.progress import Progress
from ampersat.project.scope import Scope
from ampersat.store.records import ToolExchange
from ampersat.tools import explore
from ampersat.tools.output import ToolOutput, failure
from ampersat.tools.tool import CallError, arguments_of
from ampersat.tools.tool_context import ToolContext
from ampersat.wording import list_some

TurnEvent = Text | Reasoning | Retracted | Progress | Usage | ToolExchange | Notice

MAX_CALLS = 8
"""The most tool calls in one step. Anthropic looks only 20 blocks back from a cache mark, and each call makes two."""
PAGE_TOKENS = 8000
_MIN_PAGE_TOKENS = 150
_SPARE_PER_CALL = 60

_SAME_CALL = "You have made this call before and got this result. Do something else or answer, or you will be stopped."
_SAME_TEXT = "You are repeating yourself. Finish your answer without repeating, or you will be stopped."
_ANSWER_NOW = "No more tools can be called in this turn. Answer now, and say what you could not check."
_FULL = "the context is full; mention less, or send /compact"


@dataclass(frozen=True)
class TurnEnded:
    """TurnEnded is the last event of a turn. `stopped` is a message for the user if a limit ended it.

    Otherwise `reason` and `detail` are those of the model's last response.
    """

    reason: FinishReason
    stopped: str | None = None
    detail: str = ""


async def run_tool_loop(
    scope: Scope, request: Request, budget: int, typed: frozenset[Path], withheld: frozenset[Path] = frozenset()
) -> AsyncGenerator[TurnEvent | TurnEnded, None]:
    """Sends `request` and yields events for as long as the model calls tools. No later request exceeds `budget`.

    `typed` are the paths that the user mentioned, and `withheld` are those that tools must not read. A `Usage` follows
    each request, and is all zeros if the server gave none.
    """
    limits = TurnLimits(scope.settings, scope.model)
    loop = _Loop(ToolContext(scope, typed, withheld=withheld), request, budget, limits)
    async with aclosing(loop.run()) as steps:
        async for step in steps:
            yield step
    if loop.stopped:
        yield TurnEnded("length", f"the reply was stopped: {loop.stopped}")
    else:
        yield TurnEnded(loop.response.finished.reason, detail=loop.response.finished.detail)


class _Loop:
    """A _Loop is one conversation with the model: the turn's own, or that of an `explore` helper.

    A helper leaves `reserved` of the turn's requests unused, so that the turn can still answer.
    """

    def __init__(
        self, context: ToolContext, request: Request, budget: int, limits: TurnLimits, reserved: int = 0
    ) -> None:
        self._context, self._request, self._budget = context, request, budget
        self._limits, self._reserved = limits, reserved
        self._model = context.scope.model
        self._added: list[RequestMessage] = []
        self._withheld: set[str] = set()
        self._size = 0
        self._calls = CallRepeats()
        self._warned = self._has_text = False
        self._last_step_reason: str | None = None
        self.response = Response()
        self.stopped: str | None = None

    async def run(self) -> AsyncGenerator[TurnEvent, None]:
        while not self.stopped:
            try:
                async with aclosing(self._ask()) as steps:
                    async for step in steps:
                        yield step
            except WindowError:
                # The caller sends the turn again, which it must not do once part of the reply has been shown.
                if not self._added and not self.response.has_text:
                    raise
                self.stopped = _FULL
                return
            if not self.response.repeats and not self.response.calls:
                if self._last_step_reason and not self._reserved:
                    yield Notice(
                        "limit", f"the model had to answer without more tools: {self._last_step_reason}", "info"
                    )
                return
            self.stopped = self._last_step_reason or await in_thread(self._limits.refusal, self._reserved + 1)
            if self.stopped:
                return
            if self.response.repeats:
                self._warn_of_text()
            elif not self._request.tools:
                self.stopped = "the model called a tool, though it was given none"
            else:
                async with aclosing(self._call_tools()) as steps:
                    async for step in steps:
                        yield step
            if self._size > self._budget:
                self.stopped = self.stopped or _FULL

    async def _ask(self) -> AsyncGenerator[TurnEvent, None]:
        """Sends one request, yields its events, and leaves what came back in `response`."""
        self._has_text |= self.response.has_text
        self.response = response = Response()
        request = await in_thread(self._released)
        if withheld := [relpath for relpath in request.withheld if relpath not in self._withheld]:
            self._withheld.update(withheld)
            yield Notice("denied", f"what quotes {list_some(withheld)} is withheld from the rest of this turn")
        async with aclosing(self._context.scope.project.models.stream(self._model, request)) as events:
            async for event in events:
                gap = "\n\n" if self._has_text and not response.has_text else ""
                response.add(event)
                if isinstance(event, Text) and event.text:
                    yield Text(gap + event.text)
                elif isinstance(event, Reasoning | Retracted | Progress):
                    yield event
                elif isinstance(event, Abandoned):
                    yield Usage()
                if response.repeats:
                    break
        usage = response.finished.usage
        self._size = self._size or await in_thread(request_size, self._model, self._request)
        said = await in_thread(size, self._model, response.parts)
        self._limits.spend(usage or Usage(self._size, said))
        self._size = max(self._size, usage.input if usage else 0) + said
        yield usage or Usage()

    def _released(self) -> Released[Request]:
        """Releases the next request. The user may have denied a file since the last one. It blocks."""
        return (self._current() if self._added else self._context).scope.gate.release(self._next_request())

    def _current(self) -> ToolContext:
        """Returns the tools' context under the privacy settings as they are now. It blocks."""
        return replace(self._context, scope=self._context.scope.with_current_gate())

    def _next_request(self) -> Request:
        """Returns the request so far. Of the added parts only the newest has a cache mark: four is the limit."""
        if not self._added:
            return self._request
        *earlier, newest = self._added
        *parts, last = newest.parts
        marked = replace(last, cache=True) if isinstance(last, Text | ToolResult) else last
        messages = (*self._request.messages, *earlier, RequestMessage(newest.role, (*parts, marked)))
        return replace(self._request, messages=messages)

    def _warn_of_text(self) -> None:
        if self._warned:
            self.stopped = "the model kept repeating its text after a warning; rephrase, or try another model"
        self._warned = True
        said = RequestMessage("assistant", (Text(self.response.text.strip() or "…"),))
        self._added += [said, RequestMessage("user", (Text(_SAME_TEXT),))]
        self._size += size(self._model, self._added[-1].parts)

    async def _call_tools(self) -> AsyncGenerator[TurnEvent, None]:
        calls, results, looping = self.response.calls, list[ToolResult](), False
        if not (self._added or self._reserved) and (note := await in_thread(self._limits.unknown_price_note)):
            yield Notice("price", note, "info")
        for index, call in enumerate(calls):
            room = self._room(len(calls) - index)
            context = replace(await in_thread(self._current), room=room)
            yield Progress(tools.progress_line(call), lasting=True)
            if index >= MAX_CALLS:
                result = failure(f"not run: at most {MAX_CALLS} calls at a time")
            elif room < _MIN_PAGE_TOKENS:
                result = failure("not run: the context is full")
            elif call.name == explore.SPEC.name and explore.SPEC in self._request.tools:
                async with aclosing(self._explore(call, context)) as found:
                    async for finding in found:
                        if isinstance(finding, ToolOutput):
                            result = finding
                        else:
                            yield finding
            else:
                result = await in_thread(tools.run, call, context, self._request.tools)
            looping |= self._calls.repeats(call, result.text)
            exchange = result.exchange(call)
            results.append(ToolResult(call.id, call.name, exchange.result, exchange.is_error, files=exchange.files))
            self._size += size(self._model, results[-1:])
            yield exchange
            for notice in (*result.notices, *_mask_notices(call, exchange.result)):
                yield notice
        await self._append(results, looping=looping)

    async def _append(self, results: list[ToolResult], *, looping: bool) -> None:
        """Appends the calls and their results, with a warning if the model is looping or must answer now."""
        if looping and self._warned:
            self.stopped = "the model kept repeating a tool call after a warning; rephrase, or mention what it needs"
        self._warned |= looping
        self._last_step_reason = await in_thread(self._limits.refusal, self._reserved + 2)
        if self._room(1) < _MIN_PAGE_TOKENS:
            self._last_step_reason = _FULL
        if advice := _ANSWER_NOW if self._last_step_reason else _SAME_CALL if looping else None:
            results[-1] = replace(results[-1], text=f"{results[-1].text}\n\n[{advice}]")
            self._size += size(self._model, [Text(advice)])
        self._added += [RequestMessage("assistant", self.response.parts), RequestMessage("tool", tuple(results))]

    def _room(self, calls: int) -> int:
        """Returns the o200k tokens that the next of so many calls may take. A share is kept for later steps."""
        left = int((self._budget - self._size) / self._model.scale) - _SPARE_PER_CALL * calls
        return min(PAGE_TOKENS, left, max(left // (min(calls, MAX_CALLS) + 1), _MIN_PAGE_TOKENS))

    async def _explore(self, call: ToolCall, context: ToolContext) -> AsyncGenerator[TurnEvent | ToolOutput, None]:
        """Runs a helper and yields its report last. The helper's own text and calls stay out of the turn."""
        exchanges: list[ToolExchange] = []
        try:
            task = arguments_of(call, explore.SPEC)["task"]
            request = explore.first_request(task, tools.reading_specs(), self._request)
            if refusal := await in_thread(self._limits.refusal, 3):
                raise CallError(f"no helper was started: {refusal}")
            helper = _Loop(context, request, self._budget, self._limits, reserved=1)
            async with aclosing(helper.run()) as steps:
                async for step in steps:
                    if isinstance(step, Progress):
                        yield replace(step, message=f"Helper: {step.message}")
                    elif isinstance(step, ToolExchange):
                        exchanges.append(step)
                    elif isinstance(step, Usage | Notice | Reasoning):
                        yield step
        except CallError as error:
            yield failure(str(error))
        except ModelError as error:
            yield failure("the helper failed", Notice("tool-failed", f"the helper failed: {error}"))
        else:
            finished = helper.response.finished
            early = early_ending(self._model, finished.reason, finished.detail)
            stopped = helper.stopped or (early and f"it {early}")
            yield await in_thread(explore.report, context, helper.response.text, stopped, exchanges)


def _mask_notices(call: ToolCall, text: str) -> list[Notice]:
    """Returns a notice for the user if secrets were masked in a result."""
    if not (kinds := masks_in(text)):
        return []
    return [
        Notice(
            "masked", f"{tools.progress_line(call)}: masked {len(kinds)} ({', '.join(dict.fromkeys(kinds))})", "info"
        )
    ]
