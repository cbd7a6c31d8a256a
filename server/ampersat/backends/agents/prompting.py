"""Follows one prompt: hands the agent's updates and requests to a Listener in order, and answers the requests."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from acp import WIRE_VALIDATION_CONTEXT, RequestError, schema
from pydantic import ValidationError

from ampersat.backends.agents.interface import Listener
from ampersat.backends.agents.updates import Updates
from ampersat.backends.interface import Json
from ampersat.errors import AmpersatError
from ampersat.processes.threads import to_its_end

CANCELLED = {"outcome": {"outcome": "cancelled"}}
_Job = Callable[[], Awaitable[Any]]


class Prompting:
    """The agent's messages during one prompt. The `on_` methods queue them, and `follow` works through them.

    `was_refused` says that the last answer to a request for permission was a refusal.
    """

    def __init__(self, agent: str, folder: Path, session: str, listener: Listener) -> None:
        self._session = session
        self.was_refused = False
        self._folder, self._listener, self._updates = folder, listener, Updates(agent, folder)
        self._jobs: asyncio.Queue[tuple[_Job, asyncio.Future[Json] | None] | None] = asyncio.Queue()
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def on_update(self, params: Json) -> None:
        # An update that the SDK does not know may come from a newer agent.
        with contextlib.suppress(ValidationError):
            note = schema.SessionNotification.model_validate(params, context=WIRE_VALIDATION_CONTEXT)
            if note.session_id == self._session and (event := self._updates.event(note.update)):
                self._jobs.put_nowait((lambda: self._listener.on_event(event), None))

    async def on_permission(self, params: Json) -> Json:
        request = schema.RequestPermissionRequest.model_validate(params, context=WIRE_VALIDATION_CONTEXT)
        use, permission = self._updates.permission(request)

        async def ask() -> Json:
            refusal = next((option for option in permission.options if option.kind == "reject_once"), None)
            option = await self._listener.permit(use, permission) or refusal
            self.was_refused = not (option and option.allows)
            return {"outcome": {"outcome": "selected", "optionId": option.id}} if option else CANCELLED

        return await self._in_turn(ask) or CANCELLED

    async def on_write(self, params: Json) -> Json:
        request = schema.WriteTextFileRequest.model_validate(params, context=WIRE_VALIDATION_CONTEXT)

        async def write() -> Json:
            try:
                # A write that has begun must be on disk before the turn's changes are collected.
                await to_its_end(self._listener.write_file(self._folder / request.path, request.content))
            except (AmpersatError, OSError, ValueError) as error:
                return RequestError(-32603, str(error))
            return {}

        outcome = await self._in_turn(write)
        if not isinstance(outcome, dict):
            raise outcome or RequestError.request_cancelled()
        return outcome

    def end(self) -> None:
        """Says that no more is wanted from the agent. Its open requests, and any later ones, are cancelled."""
        if not self._ended.done():
            self._ended.set_result(None)
            self._jobs.put_nowait(None)

    async def follow(self, patience: float) -> bool:
        """Calls the listener until the prompt has ended. Returns False if the agent was silent for `patience` seconds.

        The time that the user takes to answer does not count.
        """
        while True:
            try:
                async with asyncio.timeout(patience):
                    queued = await self._jobs.get()
            except TimeoutError:
                return False
            if not queued:
                return True
            job, answer = queued
            if not answer:
                await job()
            elif not self._ended.done():
                await self._answer(job, answer)

    async def _answer(self, job: _Job, answer: "asyncio.Future[Json]") -> None:
        """Runs a request's job. It is cancelled if the agent ends the prompt or takes the request back meanwhile."""
        work = asyncio.ensure_future(job())
        try:
            await asyncio.wait([work, answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            await asyncio.wait([work])
        if not work.cancelled() and not answer.done():
            answer.set_result(work.result())

    async def _in_turn(self, job: _Job) -> Json:
        """Returns the result of a job once `follow` has come to it, or None if the prompt ends first."""
        answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        self._jobs.put_nowait((job, answer))
        try:
            await asyncio.wait([answer, self._ended], return_when=asyncio.FIRST_COMPLETED)
            return answer.result() if answer.done() else None
        finally:
            answer.cancel()
