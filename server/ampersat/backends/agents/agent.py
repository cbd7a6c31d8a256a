"""Defines Agent, one running agent: it opens sessions, sets their modes and models, and runs a prompt in one."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from acp import PROTOCOL_VERSION, WIRE_VALIDATION_CONTEXT, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, ValidationError

from ampersat import __version__
from ampersat.backends.agents import facts
from ampersat.backends.agents.choices import Offer, OpenedSession, offers_in
from ampersat.backends.agents.interface import ChoiceKind, Listener
from ampersat.backends.agents.process import AgentProcess
from ampersat.backends.agents.prompting import CANCELLED, Prompting
from ampersat.backends.agents.updates import PromptAnswer
from ampersat.backends.http.error_responses import MAX_EXCERPT_CHARS, excerpt
from ampersat.backends.interface import Finished, Json, Model, Request
from ampersat.backends.request import request_body
from ampersat.errors import ModelError, SessionLostError
from ampersat.privacy.gate import Released
from ampersat.processes.threads import in_thread
from ampersat.wording import counted, list_some

T = TypeVar("T", bound=BaseModel)
# On a busy machine, some agents take 45 seconds to start for the first time.
START_SECONDS = 120
# A build or a test run may be silent for long.
SILENCE_SECONDS = 900
STOP_SECONDS = 5
_REPLAY_PAUSE_SECONDS = 0.5
_LOGIN_REQUIRED = -32000
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class _RefusedError(ModelError):
    """The agent answered a request with an error."""


@dataclass
class Session:
    """A session that is open in an Agent. `version` is the caller's name for all that it has seen.

    `picked` is what was last set in it. The agent may have changed its mode since, as when told to "always allow".
    """

    id: str
    offers: dict[ChoiceKind, Offer]
    version: str = ""
    picked: dict[ChoiceKind, str] = field(default_factory=dict)


class Agent:
    """An agent that runs in `folder`, and serves one turn at a time. Every fault is raised as a ModelError.

    `mask` hides the secrets in what an error quotes of its output.
    """

    def __init__(self, model: Model, folder: Path, process: AgentProcess, mask: Callable[[str], str]) -> None:
        self.model, self.mask = model, mask
        self.sessions: dict[str, Session] = {}
        self._folder, self._process = folder, process
        self._connection = Connection(self._on_message, process)
        self._capabilities = schema.AgentCapabilities()
        self._prompting: Prompting | None = None
        self._heard_at = 0.0

    @property
    def is_running(self) -> bool:
        return self._process.is_running

    async def initialize(self) -> None:
        """Offers only to write files. A read would have to be masked, and the agent would write the masks back."""
        hello = {
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"fs": {"readTextFile": False, "writeTextFile": True}, "terminal": False},
            "clientInfo": {"name": "ampersat", "title": "Ampersat", "version": __version__},
        }
        answer = await self._ask("initialize", hello, schema.InitializeResponse)
        if (version := answer.protocol_version) != PROTOCOL_VERSION:
            versions = f"version {version} of ACP, and Ampersat speaks version {PROTOCOL_VERSION}"
            raise ModelError(f"{self.model.id} speaks {versions}; upgrade the older of the two")
        self._capabilities = answer.agent_capabilities or self._capabilities
        takes = self._capabilities.prompt_capabilities
        await in_thread(facts.record_images, self.model, are_taken=bool(takes and takes.image))

    async def new_session(self) -> Session:
        opened = await self._ask("session/new", {"cwd": str(self._folder), "mcpServers": []}, OpenedSession)
        if not opened.session_id:
            raise self._nonsense()
        self.sessions[opened.session_id] = session = Session(opened.session_id, offers_in(opened))
        return session

    async def resume_session(self, key: str, version: str) -> Session:
        """Returns an earlier session as it was at `version`. Raises SessionLostError if the agent cannot give that."""
        if session := self.sessions.get(key):
            if session.version != version:
                raise SessionLostError("it went on in another window or terminal")
            return session
        able = self._capabilities.session_capabilities
        can_resume = bool(able and able.resume)
        if not can_resume and not self._capabilities.load_session:
            raise SessionLostError("it keeps none after it has ended")
        params = {"sessionId": key, "cwd": str(self._folder), "mcpServers": []}
        try:
            opened = await self._ask("session/resume" if can_resume else "session/load", params, OpenedSession)
        except _RefusedError:
            raise SessionLostError("it no longer has it") from None
        if not can_resume:
            await self._skip_replay()
        self.sessions[key] = session = Session(key, offers_in(opened), version)
        return session

    async def pick(self, session: Session, kind: ChoiceKind, value: str) -> None:
        """Sets a mode or a model that the session offers, unless that was the last one set."""
        if session.picked.get(kind) == value:
            return
        offer = session.offers[kind]
        offered = [each.id for each in offer.choice.values]
        if value not in (*offered, offer.choice.current):
            setting = f"agent_{kind} {facts.settings_place(self.model)}"
            cause = f"{self.model.id} has no {kind} {value}, but has {excerpt(list_some(offered, 12))}"
            raise ModelError(f"{cause}; pick one in the editor, or set {setting}")
        method, params = offer.request_for(value)
        await self._ask(method, {"sessionId": session.id, **params}, schema.SetSessionModeResponse)
        session.picked[kind] = value

    async def prompt(self, session: Session, request: Released[Request], listener: Listener) -> Finished:
        """Runs a turn. However it ends, even by being cancelled, the agent has stopped working when this returns."""
        params = {"sessionId": session.id, "prompt": (await in_thread(request_body, self.model, request))["prompt"]}
        self._prompting = prompting = Prompting(self.model.id, self._folder, session.id, listener)
        answer = asyncio.create_task(self._connection.send_request("session/prompt", params))
        answer.add_done_callback(lambda _: prompting.end())
        patience = self.model.settings.agent_timeout or SILENCE_SECONDS
        try:
            if not await prompting.follow(patience):
                raise self._timed_out(f"was silent for {counted(patience, 'second')}, so it was stopped")
            async with self._faults():
                ended = PromptAnswer.model_validate(answer.result(), context=WIRE_VALIDATION_CONTEXT)
            return ended.finished(was_refused=prompting.was_refused)
        finally:
            prompting.end()
            await self._stop(session, answer)
            self._prompting = None

    async def close(self) -> None:
        await self._connection.close()

    async def _stop(self, session: Session, answer: "asyncio.Task[Json]") -> None:
        """Cancels a prompt that is still running, and ends the agent if it does not stop."""
        try:
            with contextlib.suppress(TimeoutError, ConnectionError, RequestError):
                async with asyncio.timeout(STOP_SECONDS):
                    if not answer.done():
                        await self._connection.send_notification("session/cancel", {"sessionId": session.id})
                    await asyncio.shield(answer)
        finally:
            if answer.cancel():
                await self.close()

    async def _skip_replay(self) -> None:
        """Waits out the history that loading replays, of which some agents send part after their answer."""
        began = self._heard_at = time.monotonic()
        while (now := time.monotonic()) < min(self._heard_at + _REPLAY_PAUSE_SECONDS, began + START_SECONDS):
            await asyncio.sleep(self._heard_at + _REPLAY_PAUSE_SECONDS - now)

    async def _on_message(self, method: str, params: Json, is_notification: bool) -> Json:
        """Outside a prompt, updates are dropped and requests are refused."""
        prompting = self._prompting
        if is_notification:
            self._heard_at = time.monotonic()
            if prompting and method == "session/update":
                prompting.on_update(params)
            return None
        if method == "session/request_permission":
            return await prompting.on_permission(params) if prompting else CANCELLED
        if prompting and method == "fs/write_text_file":
            return await prompting.on_write(params)
        raise RequestError.method_not_found(method)

    async def _ask(self, method: str, params: Json, kind: type[T]) -> T:
        patience = self.model.settings.agent_timeout or START_SECONDS
        try:
            async with self._faults(), asyncio.timeout(patience):
                answer = await self._connection.send_request(method, params)
                return kind.model_validate({} if answer is None else answer, context=WIRE_VALIDATION_CONTEXT)
        except TimeoutError:
            raise self._timed_out(f"was not ready after {counted(patience, 'second')}") from None

    @contextlib.asynccontextmanager
    async def _faults(self) -> AsyncIterator[None]:
        """Turns the SDK's exceptions into messages with a remedy."""
        name = self.model.id
        try:
            yield
        except RequestError as error:
            said = excerpt(self.mask(f"{error}{f' {error.data}' if error.data else ''}"))
            if error.code == _LOGIN_REQUIRED:
                raise ModelError(f"{name} is not logged in ({said}); {facts.login_advice(self.model)}") from None
            raise _RefusedError(f"{name} failed: {said}; {self._trial}") from None
        except ValidationError:
            raise self._nonsense() from None
        except ConnectionError:
            if self._process.talks_nonsense:
                raise self._nonsense() from None
            code = await in_thread(self._process.exit_code)
            ended = "closed its output" if code is None else f"ended with code {code}"
            raise ModelError(f"{name} {ended}{self._last_words()}; {self._trial}") from None

    @property
    def _trial(self) -> str:
        return f"send again, or see whether {self.model.settings.command[0]} works in a terminal"

    def _timed_out(self, cause: str) -> ModelError:
        remedy = f"send again, or raise agent_timeout {facts.settings_place(self.model)}"
        return ModelError(f"{self.model.id} {cause}{self._last_words()}; {remedy}")

    def _nonsense(self) -> ModelError:
        remedy = f"upgrade it, or correct command {facts.settings_place(self.model)}"
        return ModelError(f"{self.model.id} sent something that is not ACP{self._last_words()}; {remedy}")

    def _last_words(self) -> str:
        # The whole tail is masked first, so that the cut cannot halve a secret.
        words = excerpt(self.mask(_COLOURS.sub("", self._process.tail)).strip()[-MAX_EXCERPT_CHARS // 2 :])
        return f" (its last output: {words})" if words else ""
