"""Keeping open chats current while things change around them, and showing the index's progress."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from weakref import WeakSet

from ampersat.lsp.client import ProgressCallback
from ampersat.lsp.open_chat import PAUSE_SECONDS, OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Indexes, Project
from ampersat.prompt.plan import Plan
from ampersat.settings.home import config_file, memory_folder

_POLL_SECONDS = 1.5


def register(server: Server) -> None:
    started: WeakSet[Indexes] = WeakSet()
    polled: WeakSet[OpenChat] = WeakSet()

    def refresh_all() -> None:
        for chat in server.chats.values():
            chat.refresh_soon(PAUSE_SECONDS, postpone=False)

    def on_plan(chat: OpenChat, _plan: Plan) -> None:
        # Not before the first Plan, which is when the gate has the user's settings.
        if chat.project.indexes not in started:
            started.add(chat.project.indexes)
            server.spawn(_start_indexes(server, chat.project, refresh_all))
        if chat not in polled:
            polled.add(chat)
            server.spawn(_poll(chat))

    def on_editor_change() -> None:
        for chat in server.chats.values():
            chat.refresh_soon()

    server.on_plan.append(on_plan)
    server.projects.editor.listeners.append(on_editor_change)


async def _start_indexes(server: Server, project: Project, changed: Callable[[], None]) -> None:
    loop, shown = asyncio.get_running_loop(), contextlib.ExitStack()
    reports: list[ProgressCallback] = []

    def show(message: str, fraction: float | None) -> None:
        if not message:
            shown.close()
            reports.clear()
            return
        reports[:] = reports or [shown.enter_context(server.client.progress("Ampersat"))]
        reports[0](message, fraction)

    def on_loop(callback: Callable[..., None], *arguments: object) -> None:
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(callback, *arguments)

    def start() -> None:
        project.paths.subscribe(lambda _relpaths: on_loop(changed))
        project.paths.start()
        project.catalog.subscribe(lambda: on_loop(changed))
        project.catalog.start(lambda message, fraction: on_loop(show, message, fraction))

    await in_thread(start)


async def _poll(chat: OpenChat) -> None:
    """Settings, terminal logs, and mentioned files that are ignored or outside: nothing else watches those."""
    seen: dict[Path, object] = {}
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


def _stamps(paths: Iterable[Path]) -> dict[Path, object]:
    def stamp(path: Path) -> object:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    return {path: stamp(path) for path in paths}
