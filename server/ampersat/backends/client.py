"""Defines ModelClient, through which the rest of Ampersat reaches models."""

import threading
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from ampersat.backends.interface import Event, Model, Request
from ampersat.backends.keys import Keys
from ampersat.privacy.gate import Released
from ampersat.settings.schema import Settings

if TYPE_CHECKING:
    from ampersat.backends.agents.pool import AgentPool
    from ampersat.backends.models.discovery_cache import DiscoveryCache
    from ampersat.backends.streaming import Streamer


class ModelClient:
    """Describes models and streams their replies.

    It holds all that outlives one request: API keys, HTTP connections, what servers have said about their models, and
    the processes of the embedded model and of agents. Its parts are imported on first use, so that the language server
    starts quickly.
    """

    def __init__(self) -> None:
        self.keys = Keys()
        self._creating = threading.Lock()
        self._discovery: DiscoveryCache | None = None
        self._streamer: Streamer | None = None
        self._agents: AgentPool | None = None

    @property
    def agents(self) -> "AgentPool":
        from ampersat.backends.agents.pool import AgentPool

        self._agents = self._agents or AgentPool()
        return self._agents

    @property
    def discovery(self) -> "DiscoveryCache":
        from ampersat.backends.models.discovery_cache import DiscoveryCache

        with self._creating:
            self._discovery = self._discovery or DiscoveryCache(self.keys)
            return self._discovery

    def describe(self, settings: Settings, *, online: bool) -> Model:
        """Returns the model that the settings choose. It blocks. Unless `online`, it asks no server."""
        from ampersat.backends.models.describe import describe

        return describe(self.discovery, settings, online=online)

    def choices(self) -> list[tuple[str, str]]:
        """Lists the models that a chat's front matter may name, each with a short description. It blocks."""
        from ampersat.backends.models.menu import chat_choices

        return chat_choices(self.discovery)

    def stream(self, model: Model, request: Released[Request]) -> AsyncGenerator[Event, None]:
        """Sends a request and yields the events of the reply. Closing the generator stops the model."""
        from ampersat.backends.streaming import Streamer

        self._streamer = self._streamer or Streamer(self.keys)
        return self._streamer.stream(model, request)

    async def close(self) -> None:
        """Closes the connections, and ends the agents and the embedded model. A later request starts them again."""
        if self._agents:
            await self._agents.close()
        if self._streamer:
            await self._streamer.close()
