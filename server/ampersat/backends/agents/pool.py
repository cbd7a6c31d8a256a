"""Keeps agents running between turns, since one takes seconds to start and hundreds of megabytes to keep."""

import asyncio
import contextlib
import importlib
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ampersat.backends.agents.process import AgentProcess
from ampersat.backends.interface import Model
from ampersat.errors import ModelError
from ampersat.processes.threads import in_thread

if TYPE_CHECKING:
    from ampersat.backends.agents.agent import Agent

IDLE_SECONDS = 600
_Key = tuple[str, tuple[str, ...], Path]


class AgentPool:
    """Lends each turn an agent of its own, so that stopping one turn never harms another."""

    def __init__(self) -> None:
        self._idle: dict[_Key, tuple[Agent, asyncio.TimerHandle]] = {}
        self._agents: set[Agent] = set()
        self._closing: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def lend(self, model: Model, folder: Path, mask: Callable[[str], str]) -> AsyncIterator["Agent"]:
        """Lends a running agent. One that fails is ended, so that the next turn gets a new login or a new version."""
        key = model.id, model.settings.command, folder
        agent = self._take(key) or await self._start(model, folder, mask)
        agent.model, agent.mask = model, mask
        try:
            yield agent
        except ModelError:
            await self._end(agent)
            raise
        finally:
            if agent in self._agents:
                self._retire(key)
                self._idle[key] = agent, asyncio.get_running_loop().call_later(IDLE_SECONDS, self._retire, key)

    async def close(self) -> None:
        """Ends every agent, and waits until all their processes are gone."""
        for key in list(self._idle):
            self._retire(key)
        await asyncio.gather(*self._closing, *map(self._end, list(self._agents)))

    def _take(self, key: _Key) -> "Agent | None":
        if key in self._idle and self._idle[key][0].is_running:
            agent, timer = self._idle.pop(key)
            timer.cancel()
            return agent
        self._retire(key)
        return None

    async def _start(self, model: Model, folder: Path, mask: Callable[[str], str]) -> "Agent":
        process = AgentProcess(model, folder)
        try:
            # The SDK loads while the program starts.
            module = await in_thread(importlib.import_module, f"{__package__}.agent")
        except BaseException:
            await process.close()
            raise
        agent: Agent = module.Agent(model, folder, process, mask)
        self._agents.add(agent)
        try:
            await agent.initialize()
        except BaseException:
            await self._end(agent)
            raise
        return agent

    def _retire(self, key: _Key) -> None:
        """Starts ending the idle agent with this key, if there is one."""
        if key in self._idle:
            agent, timer = self._idle.pop(key)
            timer.cancel()
            self._closing.add(task := asyncio.create_task(self._end(agent)))
            task.add_done_callback(self._closing.discard)

    async def _end(self, agent: "Agent") -> None:
        self._agents.discard(agent)
        await agent.close()
