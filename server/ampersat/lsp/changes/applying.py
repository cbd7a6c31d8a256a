"""Applies a change set in the editor, and undoes one.

The editor makes the edit, so that it reaches unsaved text and the editor's own undo. Whatever the editor cannot do, or
could damage, is done on disk.
"""

import asyncio
import contextlib
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat.changes.applying import journal, on_disk
from ampersat.changes.applying.disk_files import DiskFile, read_disk
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.undo import ConflictError, carried, onto_current, reversal
from ampersat.changes.change_set import ChangeSet, FileChange
from ampersat.changes.reading.blocks import Block
from ampersat.changes.splices import ApplyError
from ampersat.decoding import same_lines
from ampersat.errors import AmpersatError
from ampersat.lsp.changes.workspace_edit import is_supported, open_document, source_of, workspace_edit
from ampersat.lsp.client import path_of
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.wording import list_some

_SYNC_TIMEOUT_SECONDS = 2
_REPORT_SECONDS = 0.3
_SAVE_TIMEOUT_SECONDS = 10
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class _Work:
    """A change as it applies to the files now, divided between the editor and the disk.

    `clean` are the files that the editor changes and that have no unsaved text.
    """

    changes: ChangeSet
    in_editor: tuple[FileChange, ...]
    on_disk: ChangeSet
    clean: tuple[Path, ...]


async def apply(
    server: Server, chat: OpenChat, changes: ChangeSet, reply_id: str | None, blocks: Sequence[Block]
) -> Entry:
    """Applies a change to the files as they are now, and returns its entry in the journal.

    `blocks` are those that it holds in full. Raises an AmpersatError if it is not applied, or not all of it.
    """
    project = chat.project
    async with changing(server):
        work = await _prepare(server, project, lambda: onto_current(changes, project), None)
        if not work.changes:
            raise ApplyError(f"this change is already in {list_some([file.relpath for file in changes.files])}")
        entry = await in_thread(journal.record, work.changes, project, chat.path, reply_id, blocks)
        try:
            await _edit(server, work)
        except AmpersatError:
            # Not every editor takes back the first files when a later one fails. It reports those a moment later.
            await asyncio.sleep(_REPORT_SECONDS)
            if await in_thread(_is_partly_applied, entry, project):
                raise ApplyError("the editor made only a part of the edit; Undo takes that part back") from None
            await in_thread(journal.forget, entry, project)
            raise
        await _finish(server, project, work, None, chat.uri)
        return entry


async def undo(server: Server, project: Project, entry_id: str | None, chat_uri: str | None) -> str:
    """Undoes the project's last change, which must be `entry_id` if that is given. Returns what to tell the user."""
    async with changing(server):
        await in_thread(project.configure)
        if not (entry := await in_thread(journal.latest, project)):
            raise ApplyError("no applied change is left to undo in this project")
        if entry_id not in (None, entry.id):
            if entry_id not in await in_thread(journal.entry_ids, project):
                raise ApplyError("that change has been undone already")
            raise ApplyError(f"the change to {entry.changes.summary} was applied after that one; undo it first")
        work = await _prepare(server, project, lambda: reversal(entry, project), entry)
        await _edit(server, work)
        await _finish(server, project, work, entry, chat_uri)
        await in_thread(on_disk.finish_undo, entry, project)
    if not work.changes:
        return f"the change to {entry.changes.summary} had been taken back already"
    return f"undid the change to {entry.changes.summary}"


@contextlib.asynccontextmanager
async def changing(server: Server) -> AsyncIterator[None]:
    """Lets one change be made at a time, so that each starts from the last one's result. Then updates the chats."""
    async with server.changing_files:
        try:
            yield
        finally:
            for chat in server.chats.values():
                chat.refresh_soon(0)


def _is_partly_applied(entry: Entry, project: Project) -> bool:
    try:
        return bool(reversal(entry, project))
    except AmpersatError:
        return False


async def _prepare(server: Server, project: Project, current: Callable[[], ChangeSet], undoing: Entry | None) -> _Work:
    """Works out what to do. `current` returns the change as it applies to the files at that moment.

    A client without a review opens the files first. Then each has a version that guards the edit, and the user sees it.
    """
    client = server.client
    work = await in_thread(lambda: _divided(server, project, current(), undoing))
    if client.has_review or not client.can_show_files:
        return work
    paths = [source_of(file) for file in work.in_editor if file.before is not None and file.after is not None]
    for path in paths:
        await client.show_file(path)
    if client.is_extended:
        await wait_until(lambda: all(open_document(server, path) for path in paths))
    # An editor may normalise a file's line ends when it opens it.
    return await in_thread(lambda: _divided(server, project, current(), undoing))


def _divided(server: Server, project: Project, changes: ChangeSet, undoing: Entry | None) -> _Work:
    """Decides where each file is changed, and raises if one cannot be. It blocks."""
    in_editor, written, unopened, clean = [], [], [], []
    for file in changes.files:
        source = file.origin or file
        stored = read_disk(source.path, source.relpath, undoing.forms.get(source.path) if undoing else None)
        buffer = server.app.editor.at(source.path)
        is_clean = not buffer or same_lines(buffer.text, stored.text if stored else "")
        if not buffer and stored and server.unseen_edits.get(source.path) == _modified_at(source.path):
            raise ApplyError(f"this editor has not reported the last change to {source.relpath}; save it and try again")
        if file.after is None and not is_clean and not undoing:
            raise ApplyError(f"{file.relpath} would be deleted, but it has unsaved text; save it and try again")
        if _needs_the_disk(server, file, stored, undoing):
            # The new name gets any unsaved text, and the buffer keeps it too.
            written.append(replace(file, before=stored.text) if stored else replace(file, before=None, origin=None))
            continue
        in_editor.append(file)
        unopened += [file] * (not buffer)
        clean += [file.path] * (is_clean and file.after is not None)
    on_disk.check(ChangeSet((*written, *unopened)), project, undoing)
    return _Work(changes, tuple(in_editor), ChangeSet(tuple(written)), tuple(clean))


def _needs_the_disk(server: Server, file: FileChange, stored: DiskFile | None, undoing: Entry | None) -> bool:
    """Returns whether a file must be changed on disk, because the editor cannot do it or would not keep its bytes."""
    if not is_supported(server.client, file):
        return True
    if file.before is None or file.origin:
        # An editor may still hold a document of that name, and would add the text to what it has.
        is_held = any(path_of(uri) == file.path for uri in list(server.documents))
        if is_held or (file.before is None and undoing is not None):
            return True
    if not stored:
        # A buffer that was never saved has no file that the editor could rename or delete.
        return file.origin is not None or file.after is None
    if server.app.editor.at(source_of(file)) or file.after is None:
        return False
    # The editor would open the file with its own guess at the encoding, and make its line ends all alike.
    ends = set(_LINE_END.findall(stored.text))
    return bool(stored.form.bom) or stored.form.encoding not in ("utf-8", "ascii") or len(ends) > 1 or "\r" in ends


async def _edit(server: Server, work: _Work) -> None:
    """Asks the editor to make its part of the change. Raises ApplyError if it says that it did not."""
    if not work.in_editor:
        return
    if not await server.client.apply_workspace_edit(workspace_edit(server, work.in_editor), work.changes.summary):
        raise ApplyError("the editor refused the edit, as it does if a file has just changed; try again")


async def _finish(server: Server, project: Project, work: _Work, undoing: Entry | None, chat_uri: str | None) -> None:
    """Writes the rest of the change to disk, checks the editor's part, and has the editor save and show the files."""
    client, files = server.client, work.changes.files
    if work.on_disk:
        await in_thread(on_disk.write, work.on_disk, project, undoing)
    server.app.files_changed([path for file in files for path in (file.path, source_of(file))])
    _forget_buffers(server, work)
    # Neovim says that it has applied an edit even when it drops it.
    if not await wait_until(lambda: not _unconfirmed(server, work)):
        names = list_some(_unconfirmed(server, work))
        raise ApplyError(f"the editor has not confirmed the edit to {names}; look there, and try again or undo")
    if not client.is_extended:
        await in_thread(_note_unseen_edits, server, work)
    if client.has_review and files:
        params = {"chat": chat_uri, "clean": [path.as_uri() for path in work.clean], "reveal": _first_line(files)}
        # Saving may stop at a question to the user, which must not hold up later changes.
        await asyncio.wait([server.spawn(client.request("ampersat/changed", params))], timeout=_SAVE_TIMEOUT_SECONDS)
    elif client.can_show_files:
        edited = {file.path for file in work.in_editor if file.before is not None and not file.origin}
        for file in files:
            if file.after is not None and file.path not in edited:
                await client.show_file(file.path)


def _forget_buffers(server: Server, work: _Work) -> None:
    """Forgets the buffers of deleted and renamed files, which an editor may keep open. They are files no longer."""
    for file in work.changes.files:
        if (file.origin or file.after is None) and (buffer := server.app.editor.at(source_of(file))):
            server.app.editor.close(buffer.uri)
            if file not in work.in_editor:
                name = (file.origin or file).relpath
                server.client.show_message(f"{name} is gone but still open; close it without saving", "warning")


def _unconfirmed(server: Server, work: _Work) -> list[str]:
    """Returns the edited files whose text, as the editor reports it, lacks the change."""

    def lacks(file: FileChange) -> bool:
        if not (document := open_document(server, file.path)):
            return False
        try:
            return carried(replace(file, origin=None), document.text) is not None
        except ConflictError:
            # The user has typed in the changed lines, and the text no longer tells.
            return False

    return [file.relpath for file in work.in_editor if file.after is not None and lacks(file)]


def _note_unseen_edits(server: Server, work: _Work) -> None:
    """Notes the files that have changed only in buffers which the editor does not report. It blocks.

    Until such a file is saved, a second edit would be computed from the wrong text.
    """
    for file in work.in_editor:
        if file.after is not None and not server.app.editor.at(file.path):
            stored = read_disk(file.path, file.relpath)
            if stored and not same_lines(stored.text, file.after):
                server.unseen_edits[file.path] = _modified_at(file.path)


def _modified_at(path: Path) -> int:
    with contextlib.suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0


def _first_line(files: Sequence[FileChange]) -> dict[str, object] | None:
    """Returns the `reveal` of `ampersat/changed`."""
    if not (file := next((file for file in files if file.after is not None), None)):
        return None
    last = max(len(file.old_lines) + sum(len(hunk.lines) - hunk.end + hunk.start for hunk in file.hunks) - 1, 0)
    return {"uri": file.path.as_uri(), "line": min(file.hunks[0].start if file.hunks else 0, last)}


async def wait_until(condition: Callable[[], object]) -> bool:
    """Waits a short time for `condition` to hold, and returns whether it does."""
    deadline = time.monotonic() + _SYNC_TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
    return bool(condition())
