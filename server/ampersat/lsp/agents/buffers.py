"""Keeps the open buffers and their files in step while an agent works on disk. Neither side's edits are ever dropped.

Both directions are three-way merges, from the text that the buffer and its file last had in common.
"""

import asyncio
import contextlib
import time
from pathlib import Path

from ampersat.changes.applying import on_disk
from ampersat.changes.applying.disk_files import read_disk
from ampersat.changes.applying.merging import OverlapError, merged
from ampersat.changes.change_set import ChangeSet, FileChange
from ampersat.changes.splices import ApplyError
from ampersat.decoding import same_lines
from ampersat.errors import AmpersatError
from ampersat.lsp.changes.applying import wait_until
from ampersat.lsp.changes.workspace_edit import workspace_edit
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.stamps import Stamp, stamp_of
from ampersat.wording import list_some
from ampersat.workspace.buffers import Buffer

_LOOK_SECONDS = 0.3
_RELOAD_SECONDS = 8
_SETTLE_SECONDS = 15
_SAVE_SECONDS = 60
_REPORT_SECONDS = 2
_TYPING_PAUSE_SECONDS = 1


class OpenFiles:
    """One project's open files, for one turn or one undo."""

    def __init__(self, server: Server, project: Project) -> None:
        self._server, self._project, self._bases = server, project, server.saved_texts
        self._handled: dict[Path, Stamp | None] = {}
        self._first_seen: dict[Stamp | None, float] = {}
        self._saves: list[tuple[Path, str, str]] = []
        self._edited: set[str] = set()

    async def save(self) -> list[str]:
        """Puts unsaved text on disk. Returns the relpaths of the files for which that failed."""
        client, workspace = self._server.client, self._project.workspace
        if client.has_agents:
            request = client.request("ampersat/save", {"folder": self._project.root.as_uri()})
            # Saving may stop at a question to the user.
            await asyncio.wait([self._server.spawn(request)], timeout=_SAVE_SECONDS)
        failed, written = [], []
        for path, buffer in self._buffers().items():
            if await in_thread(workspace.is_unsaved, path):
                try:
                    written += [workspace.roots.relpath(path)] * await self._write(path, buffer.text)
                except (AmpersatError, OverlapError):
                    failed.append(workspace.roots.relpath(path))
        if written:
            client.show_message(f"saved {list_some(written)} for the agent; the editor may ask you to reload")
        return failed

    async def follow(self, turn: asyncio.Future[object]) -> None:
        """Brings each change on disk into its buffer, until the turn has ended and the buffers have caught up."""
        listeners = self._project.workspace.editor.save_listeners
        listeners.append(self._on_save)
        try:
            while not turn.done():
                await self._look()
                await asyncio.wait([turn], timeout=_LOOK_SECONDS)
        finally:
            listeners.remove(self._on_save)
        await self.settle()

    async def settle(self) -> None:
        """Brings the buffers up to date with the disk."""
        give_up = time.monotonic() + _SETTLE_SECONDS
        while (behind := await self._look()) and time.monotonic() < give_up:
            await asyncio.sleep(_LOOK_SECONDS)
        client, edited, self._edited = self._server.client, sorted(self._edited), set()
        if behind:
            client.show_message(f"{list_some(behind)} changed on disk, and the editor has the old text", "warning")
        if edited and not (client.has_agents and client.is_neovim):
            client.show_message(f"overwrite when you save {list_some(edited)}; the change on disk is merged in")

    async def with_users_edits(self, path: Path, text: str) -> str:
        """Returns the text that an agent wants to write, with the edits that the user has saved during the turn.

        The agent may have read the file before those. Raises ApplyError, whose message is for the agent, if its text
        clashes with them or with unsaved ones.
        """
        relpath = self._project.workspace.roots.relpath(path)
        buffer, base = self._buffers().get(path), self._bases.get(path)
        try:
            for _, before, after in (save for save in self._saves if save[0] == path):
                text = await in_thread(merged, before, after, text)
        except OverlapError as overlap:
            self._saves = [save for save in self._saves if save[0] != path]
            raise ApplyError(f"the user has just edited {relpath} near line {overlap.line}; read it again") from None
        try:
            if buffer and base is not None:
                await in_thread(merged, base, text, buffer.text)
        except OverlapError as overlap:
            raise ApplyError(f"the user has unsaved edits at {relpath}:{overlap.line}; ask them to save") from None
        return text

    def _buffers(self) -> dict[Path, Buffer]:
        buffers = self._server.app.editor.buffers.values()
        return {each.path: each for each in buffers if each.path and each.path.is_relative_to(self._project.root)}

    def _on_save(self, path: Path, before: str | None, after: str) -> None:
        if before is not None:
            self._saves.append((path, before, after))

    async def _write(self, path: Path, text: str) -> bool:
        """Merges a buffer's edits into its file, and returns whether it had any. A stale buffer has none."""
        relpath, base = self._project.workspace.roots.relpath(path), self._bases.get(path)
        if base is not None and same_lines(base, text):
            return False
        if base is None or self._server.client.has_agents:
            raise ApplyError(f"{relpath} was not saved")
        stored = await in_thread(read_disk, path, relpath)
        before = stored.text if stored else None
        change = FileChange(path, relpath, before, merged(base, text, before or ""))
        await in_thread(on_disk.write, ChangeSet((change,)), self._project)
        self._bases.put(path, text)
        return True

    async def _look(self) -> list[str]:
        """Takes the next step for each file that was written. Returns the relpaths of those that need another."""
        behind = []
        async with self._server.changing_files:
            for path in self._buffers():
                if (stamp := stamp_of(path)) == self._handled.get(path, ()):
                    continue
                with contextlib.suppress(AmpersatError):
                    if not await self._catch_up(path, stamp):
                        behind.append(self._project.workspace.roots.relpath(path))
                        continue
                self._handled[path] = stamp
        return behind

    async def _catch_up(self, path: Path, stamp: Stamp | None) -> bool:
        """Returns whether nothing more is to be done for this version of the file."""
        server, workspace = self._server, self._project.workspace
        relpath = workspace.roots.relpath(path)
        self._bases.look_for_save(path)
        buffer, base = server.app.editor.at(path), self._bases.get(path)
        stored, is_unsaved = await in_thread(lambda: (read_disk(path, relpath), workspace.is_unsaved(path)))
        if (stamp, buffer, base) != (stamp_of(path), server.app.editor.at(path), self._bases.get(path)):
            return False
        if buffer and stored and not is_unsaved:
            self._bases.found(path, buffer.text, stamp)
            return True
        if not buffer or base is None or (stored and same_lines(stored.text, base)):
            return True
        if not stored:
            if base and same_lines(buffer.text, base):
                # An editor keeps the buffer of a deleted file, which is a file no longer.
                server.app.editor.close(buffer.uri)
            return True
        return await self._merge(buffer, FileChange(path, relpath, base, stored.text), stamp)

    async def _merge(self, buffer: Buffer, change: FileChange, stamp: Stamp | None) -> bool:
        """Takes one step towards a buffer that has the change on disk, and returns whether it has it now."""
        server, path, relpath = self._server, change.path, change.relpath
        base, stored = change.before or "", change.after or ""
        waited = time.monotonic() - self._first_seen.setdefault(stamp, time.monotonic())
        try:
            wanted = merged(base, stored, buffer.text)
        except OverlapError as overlap:
            # This may be the user's own save, which the editor has yet to report.
            if waited < _REPORT_SECONDS:
                return False
            clash = f"{relpath}:{overlap.line} changed on disk where you have unsaved edits"
            server.client.show_message(f"{clash}; the buffer keeps yours, so compare before you save", "warning")
            return True
        if not same_lines(wanted, buffer.text):
            # An editor does not reload a buffer that was edited and then put back as it was.
            if server.client.has_agents and same_lines(buffer.text, base) and waited < _RELOAD_SECONDS:
                await self._reload(buffer)
                return False
            is_typing = time.time() < (buffer.edited_at or 0) + _TYPING_PAUSE_SECONDS
            if is_typing or not await self._edit(FileChange(path, relpath, buffer.text, wanted)):
                return False
        self._bases.found(path, stored, stamp)
        await self._reload(buffer)
        return True

    async def _reload(self, buffer: Buffer) -> None:
        if self._server.client.has_agents and (document := self._server.documents.get(buffer.uri)):
            await self._server.client.request("ampersat/reload", {"uri": buffer.uri, "version": document.version})

    async def _edit(self, change: FileChange) -> bool:
        """Returns whether the buffer has the edit. Neovim says that it has applied one even when it drops it."""
        server, label = self._server, f"{change.relpath} changed on disk"

        def is_there() -> bool:
            buffer = server.app.editor.at(change.path)
            return buffer is not None and same_lines(buffer.text, change.after or "")

        if not await server.client.apply_workspace_edit(workspace_edit(server, [change]), label):
            return False
        self._edited.add(change.relpath)
        return await wait_until(is_there)
