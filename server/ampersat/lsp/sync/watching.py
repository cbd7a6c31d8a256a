"""Refreshes the open chats when files, settings or the editor's state change."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from weakref import WeakSet

from ampersat.lsp.open_chat import PAUSE_SECONDS, OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import from_any_thread, in_thread
from ampersat.prompt.plan import Plan
from ampersat.settings.home import config_file, memory_folder
from ampersat.stamps import Stamp, stamp_of

_POLL_SECONDS = 1.5


def register(server: Server) -> None:
    polled: WeakSet[OpenChat] = WeakSet()

    def refresh_all() -> None:
        for chat in server.chats.values():
            chat.refresh_soon(PAUSE_SECONDS, postpone=False)

    async def on_plan(chat: OpenChat, _plan: Plan) -> None:
        if chat not in polled:
            polled.add(chat)
            server.spawn(_poll(chat))
        await server.app.follow_disk(chat.project, from_any_thread(asyncio.get_running_loop(), refresh_all))

    def on_editor_change() -> None:
        for chat in server.chats.values():
            chat.refresh_soon()

    server.on_plan.append(on_plan)
    server.app.editor.listeners.append(on_editor_change)


async def _poll(chat: OpenChat) -> None:
    """Refreshes a chat whenever a file changes that no watcher covers, until the chat is closed.

    Those are the settings, notes, approvals and terminal logs, and mentioned files that are ignored or outside the
    project.
    """
    seen: dict[Path, Stamp | None] = {}
    while not chat.closed:
        store, readings = chat.project.store, chat.snapshot.readings.values() if chat.snapshot else ()
        own = (config_file(), memory_folder(), store.root / ".ampersat" / "config.toml", store.root / ".ampersatignore")
        state = (store.folder / name for name in ("terminal", "approvals.json", "trust"))
        now = await in_thread(
            _stamps, [*own, *state, *(reading.location.path for reading in readings if reading.location)]
        )
        if any(seen.get(path, stamp) != stamp for path, stamp in now.items()):
            chat.refresh_soon(0)
        seen = now
        await asyncio.sleep(_POLL_SECONDS)


def _stamps(paths: Iterable[Path]) -> dict[Path, Stamp | None]:
    return {path: stamp_of(path) for path in paths}
