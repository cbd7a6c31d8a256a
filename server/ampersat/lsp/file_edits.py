"""Showing a block's change, and having the editor make it, so that the editor's undo takes it back."""

import asyncio
import contextlib
import functools
import hashlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from ampersat.changes.evidence import Evidence, evidence_in
from ampersat.changes.file_changes import FileChange, changes_for, preview, summary
from ampersat.changes.proposals import Proposal, proposal_in
from ampersat.changes.splices import ApplyError
from ampersat.chat.body import Fence
from ampersat.chat.edits import Edit
from ampersat.chat.file import Message
from ampersat.errors import AmpersatError
from ampersat.lsp.document import Document
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.prompt.plan import Plan

_SYNC_SECONDS = 2
_PREVIEW_SECONDS = 86_400
_APPLY = "Apply"


@dataclass(frozen=True)
class Previewed:
    project: Project
    proposal: Proposal
    seen: Mapping[str, Evidence]
    changes: tuple[FileChange, ...]
    summary: str
    file: Path


async def prepare(project: Project, plan: Plan, reply: Message, fence: Fence) -> Previewed:
    earlier = [turn.reply.id for turn in plan.chat.all_turns if turn.reply and turn.end <= reply.start]
    records = plan.snapshot.history.records
    known = [records[reply_id] for reply_id in (*earlier, reply.id) if reply_id and reply_id in records]

    def work() -> Previewed:
        proposal, seen = proposal_in(reply.body, fence), evidence_in(known)
        changes = _changes(proposal, project, seen)
        return Previewed(project, proposal, seen, changes, summary(changes), _written(project, changes))

    return await in_thread(work)


async def show_and_ask(server: Server, previewed: Previewed) -> bool:
    """Some editors cannot ask a question; there the second code action applies the change."""
    client = server.client
    await client.show(previewed.file)
    if not client.can("window.show_message"):
        client.say("to accept this, choose Apply the previewed change on the block")
        return False
    question = types.ShowMessageRequestParams(
        types.MessageType.Info,
        f"Apply this change to {previewed.summary}?",
        [types.MessageActionItem(_APPLY), types.MessageActionItem("Not now")],
    )
    answer = await client.request(types.WINDOW_SHOW_MESSAGE_REQUEST, question)
    return isinstance(answer, dict) and answer.get("title") == _APPLY


async def apply(server: Server, previewed: Previewed) -> None:
    """The files are opened first: an open file has a version to guard the edit, and the user sees where to undo."""
    client = server.client
    for target in (change.target for change in previewed.changes if change.target.exists):
        if client.can("window.show_document.support"):
            await client.show(target.path)
        if client.is_ours:
            await _until(functools.partial(_document, server, target.path))
    changes = await in_thread(_as_previewed, previewed)
    can_create = "create" in (client.can("workspace.workspace_edit.resource_operations") or ())
    new = [change.target for change in changes if not change.target.exists]
    for target in () if can_create else new:
        await in_thread(_create_empty, target.path)
    params = types.ApplyWorkspaceEditParams(_edit(server, changes, can_create=can_create), previewed.summary)
    synced = [(document, document.version) for c in changes if (document := _document(server, c.target.path))]
    answer = await client.request(types.WORKSPACE_APPLY_EDIT, params)
    if not (isinstance(answer, dict) and answer.get("applied")):
        raise ApplyError("not applied: the editor refused the edit, as it does if the file just changed; preview again")
    for target in new:
        await client.show(target.path)
    # Neovim says that it has applied an edit even when it drops it.
    if not await _until(lambda: all(document.version != version for document, version in synced)):
        raise ApplyError("the editor has not confirmed the edit; look at the file, and preview again if it is missing")
    client.say(f"applied to {previewed.summary}; undo takes it back")


def _changes(proposal: Proposal, project: Project, seen: Mapping[str, Evidence]) -> tuple[FileChange, ...]:
    try:
        return changes_for(proposal, project, seen)
    except AmpersatError as error:
        raise ApplyError(f"not applied: {error}") from None


def _as_previewed(previewed: Previewed) -> tuple[FileChange, ...]:
    """Worked out again, since an editor that has only now opened a file may have evened out its line ends."""
    changes = _changes(previewed.proposal, previewed.project, previewed.seen)
    for now, then in zip(changes, previewed.changes, strict=True):
        if _gist(now) != _gist(then):
            raise _outdated(then)
    return changes


def _gist(change: FileChange) -> tuple[Path, str, str]:
    """The lines are joined, since Neovim reports an empty file as one empty line."""
    return change.target.path, "\n".join(change.target.lines), "\n".join(change.after.lines)


def _outdated(change: FileChange) -> ApplyError:
    return ApplyError(f"not applied: {change.target.relpath} has changed since the preview; preview the block again")


def _written(project: Project, changes: Sequence[FileChange]) -> Path:
    """Each preview has a name of its own, since an editor does not read an open file again."""
    data = project.workspace.gate.mask(preview(changes)).encode()
    folder = project.store.make("previews")
    for old in folder.iterdir():
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - _PREVIEW_SECONDS:
                old.unlink()
    name = f"{changes[0].target.path.name[:60]}-{hashlib.sha256(data).hexdigest()[:8]}.diff"
    project.store.write(f"previews/{name}", data)
    return folder / name


def _document(server: Server, path: Path) -> Document | None:
    buffer = server.app.editor.at(path)
    return server.documents.get(buffer.uri) if buffer else None


def _edit(server: Server, changes: Sequence[FileChange], *, can_create: bool) -> types.WorkspaceEdit:
    """One edit for all the files, so that an editor takes all of it or none."""
    steps: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
    unversioned: dict[str, Sequence[types.TextEdit]] = {}
    for change in changes:
        target, opened = change.target, _document(server, change.target.path)
        if opened and opened.text != target.text:
            raise _outdated(change)
        document = opened or Document(target.path.as_uri(), target.text, encoding=server.client.encoding)
        if can_create and not target.exists:
            steps.append(types.CreateFile(uri=document.uri))
        edits = [_text_edit(document, edit, for_neovim=server.client.is_neovim) for edit in change.edits]
        part = server.client.workspace_edit(document.uri, opened.version if opened else None, edits)
        steps += part.document_changes or ()
        unversioned |= part.changes or {}
    return types.WorkspaceEdit(changes=unversioned) if unversioned else types.WorkspaceEdit(document_changes=steps)


def _text_edit(document: Document, edit: Edit, *, for_neovim: bool) -> types.TextEdit:
    """Neovim ends its last line by itself, so a line end after new last lines would add a blank one."""
    start, end = document.position(edit.start), document.position(edit.end)
    adds_last_lines = edit.start == len(document.text) and start.character == 0
    text = edit.text.removesuffix("\n").removesuffix("\r") if for_neovim and adds_last_lines else edit.text
    return types.TextEdit(types.Range(start, end), text)


def _create_empty(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(exist_ok=False)
    except OSError as error:
        raise ApplyError(
            f"not applied: {path} cannot be created ({error.strerror}); correct the block's path"
        ) from None


async def _until(probe: Callable[[], object]) -> bool:
    give_up = time.monotonic() + _SYNC_SECONDS
    while not probe() and time.monotonic() < give_up:
        await asyncio.sleep(0.02)
    return bool(probe())
