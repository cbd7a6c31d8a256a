"""Previews the change that a reply's code block proposes, and applies it to the project's files.

The editor makes the edit, so that the user can undo it there.
"""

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

_SYNC_TIMEOUT_SECONDS = 2
_KEEP_PREVIEW_SECONDS = 86_400
_APPLY = "Apply"


@dataclass(frozen=True)
class Previewed:
    """A proposed change as it was shown to the user, with all that is needed to compute it again.

    `evidence` is what the model had been sent of each file. `diff_file` holds the preview.
    """

    project: Project
    proposal: Proposal
    evidence: Mapping[str, Evidence]
    changes: tuple[FileChange, ...]
    summary: str
    diff_file: Path


async def prepare(project: Project, plan: Plan, reply: Message, fence: Fence) -> Previewed:
    """Computes the changes that a code block of `reply` proposes, and writes them to a diff file."""
    earlier = [turn.reply.id for turn in plan.chat.all_turns if turn.reply and turn.end <= reply.start]
    records = plan.snapshot.history.records
    known = [records[reply_id] for reply_id in (*earlier, reply.id) if reply_id and reply_id in records]

    def work() -> Previewed:
        proposal, evidence = proposal_in(reply.body, fence), evidence_in(known)
        changes = _changes(proposal, project, evidence)
        return Previewed(project, proposal, evidence, changes, summary(changes), _write_preview(project, changes))

    return await in_thread(work)


async def show_and_ask(server: Server, previewed: Previewed) -> bool:
    """Opens the preview, and returns whether the user agreed to apply it.

    If the editor cannot ask a question, this points the user to the code action that applies it, and returns False.
    """
    client = server.client
    await client.show_file(previewed.diff_file)
    if not client.capability("window.show_message"):
        client.show_message("to accept this, choose Apply the previewed change on the block")
        return False
    question = types.ShowMessageRequestParams(
        types.MessageType.Info,
        f"Apply this change to {previewed.summary}?",
        [types.MessageActionItem(_APPLY), types.MessageActionItem("Not now")],
    )
    answer = await client.request(types.WINDOW_SHOW_MESSAGE_REQUEST, question)
    return isinstance(answer, dict) and answer.get("title") == _APPLY


async def apply(server: Server, previewed: Previewed) -> None:
    """Has the editor apply a previewed change. Raises ApplyError if a file has changed since, or the edit fails.

    The files are opened first, so that each has a version that guards the edit and the user sees where to undo it.
    """
    client = server.client
    for target in (change.target for change in previewed.changes if change.target.exists):
        if client.capability("window.show_document.support"):
            await client.show_file(target.path)
        if client.is_extended:
            await _wait_until(functools.partial(_open_document, server, target.path))
    changes = await in_thread(_recomputed_changes, previewed)
    can_create = "create" in (client.capability("workspace.workspace_edit.resource_operations") or ())
    new = [change.target for change in changes if not change.target.exists]
    for target in () if can_create else new:
        await in_thread(_create_empty, target.path)
    params = types.ApplyWorkspaceEditParams(_workspace_edit(server, changes, can_create=can_create), previewed.summary)
    synced = [(document, document.version) for c in changes if (document := _open_document(server, c.target.path))]
    answer = await client.request(types.WORKSPACE_APPLY_EDIT, params)
    if not (isinstance(answer, dict) and answer.get("applied")):
        raise ApplyError("not applied: the editor refused the edit, as it does if the file just changed; preview again")
    for target in new:
        await client.show_file(target.path)
    # Neovim says that it has applied an edit even when it drops it.
    if not await _wait_until(lambda: all(document.version != version for document, version in synced)):
        raise ApplyError("the editor has not confirmed the edit; look at the file, and preview again if it is missing")
    client.show_message(f"applied to {previewed.summary}; undo takes it back")


def _changes(proposal: Proposal, project: Project, evidence: Mapping[str, Evidence]) -> tuple[FileChange, ...]:
    try:
        return changes_for(proposal, project, evidence)
    except AmpersatError as error:
        raise ApplyError(f"not applied: {error}") from None


def _recomputed_changes(previewed: Previewed) -> tuple[FileChange, ...]:
    """Computes the changes again, and raises ApplyError if they differ from the preview.

    The previewed edits cannot be reused, since an editor may normalise a file's line ends when it opens the file.
    """
    changes = _changes(previewed.proposal, previewed.project, previewed.evidence)
    for current, shown in zip(changes, previewed.changes, strict=True):
        if _comparable(current) != _comparable(shown):
            raise _outdated_error(shown)
    return changes


def _comparable(change: FileChange) -> tuple[Path, str, str]:
    """Returns a change's path and its text before and after, for a comparison that ignores line ends.

    The lines are joined because Neovim reports an empty file as one empty line.
    """
    return change.target.path, "\n".join(change.target.lines), "\n".join(change.after.lines)


def _outdated_error(change: FileChange) -> ApplyError:
    return ApplyError(f"not applied: {change.target.relpath} has changed since the preview; preview the block again")


def _write_preview(project: Project, changes: Sequence[FileChange]) -> Path:
    """Writes the changes to a masked diff file, deletes old previews, and returns the file's path.

    Each preview gets its own name, since an editor does not reload a file that it has open.
    """
    data = project.workspace.gate.mask(preview(changes)).encode()
    folder = project.store.make("previews")
    for old in folder.iterdir():
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - _KEEP_PREVIEW_SECONDS:
                old.unlink()
    name = f"{changes[0].target.path.name[:60]}-{hashlib.sha256(data).hexdigest()[:8]}.diff"
    project.store.write(f"previews/{name}", data)
    return folder / name


def _open_document(server: Server, path: Path) -> Document | None:
    buffer = server.app.editor.at(path)
    return server.documents.get(buffer.uri) if buffer else None


def _workspace_edit(server: Server, changes: Sequence[FileChange], *, can_create: bool) -> types.WorkspaceEdit:
    """Returns one edit for all the files, so that the editor applies all of it or none."""
    steps: list[types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile] = []
    unversioned: dict[str, Sequence[types.TextEdit]] = {}
    for change in changes:
        target, opened = change.target, _open_document(server, change.target.path)
        if opened and opened.text != target.text:
            raise _outdated_error(change)
        document = opened or Document(target.path.as_uri(), target.text, encoding=server.client.encoding)
        if can_create and not target.exists:
            steps.append(types.CreateFile(uri=document.uri))
        edits = [_text_edit(document, edit, for_neovim=server.client.is_neovim) for edit in change.edits]
        part = server.client.workspace_edit(document.uri, opened.version if opened else None, edits)
        steps += part.document_changes or ()
        unversioned |= part.changes or {}
    return types.WorkspaceEdit(changes=unversioned) if unversioned else types.WorkspaceEdit(document_changes=steps)


def _text_edit(document: Document, edit: Edit, *, for_neovim: bool) -> types.TextEdit:
    """Converts an Edit to an LSP TextEdit.

    Neovim adds a file's final line end itself. Text that is appended there loses its own, or a blank line would appear.
    """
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


async def _wait_until(condition: Callable[[], object]) -> bool:
    """Waits a short time for `condition` to hold, and returns whether it does."""
    deadline = time.monotonic() + _SYNC_TIMEOUT_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    return bool(condition())
