"""Reviews and undoes what an agent changed. The agent wrote to disk, so undo does too, and the buffers follow."""

from dataclasses import replace

from ampersat.changes.agent.tracking import recover
from ampersat.changes.applying import journal, on_disk
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.undo import inverted, onto_current
from ampersat.changes.change_set import Caution, ChangeSet, FileChange
from ampersat.changes.splices import ApplyError
from ampersat.errors import AmpersatError
from ampersat.lsp.agents.buffers import OpenFiles
from ampersat.lsp.changes.applying import changing
from ampersat.lsp.changes.flow import failing
from ampersat.lsp.changes.review import Review, ask_by_hunk, show_diff
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project


def entry_of(project: Project, reply_id: str | None) -> Entry | None:
    """Returns the latest change that this reply's agent made, unless it was undone. It blocks."""
    return next((e for e in journal.readable_entries(project) if e.by_agent and e.reply == reply_id), None)


def entry_to_undo(project: Project, entry_id: str | None) -> Entry | None:
    """Returns the change with this id, or else the project's last, if an agent made it. It blocks."""
    recover(project)
    entry = next((each for each in journal.readable_entries(project) if entry_id in (None, each.id)), None)
    return entry if entry and entry.by_agent else None


async def review(server: Server, chat: OpenChat, entry: Entry) -> None:
    """Shows what the files still have of the change, and undoes the part that the user does not keep."""
    client, project = server.client, chat.project
    if not (made := await in_thread(_still_made, entry, project)):
        raise ApplyError(f"the change to {entry.changes.summary} has been taken back already")
    shown = Review(made, entry.notes, is_made=True)
    if not client.has_review:
        await show_diff(client, project, shown)
        client.show_message(f"the agent changed {made.summary}; the code action Undo takes it back")
    elif (kept := await ask_by_hunk(client, chat.uri, shown)) is None:
        return
    elif not kept:
        await undo(server, project, entry)
    elif unwanted := _unwanted(made, kept):
        undone = await _take_back(server, project, entry, unwanted, is_all=False)
        client.show_message(f"undid {inverted(undone).summary}, and kept the rest")
    else:
        client.show_message(f"kept the change to {made.summary}")


async def undo(server: Server, project: Project, entry: Entry) -> None:
    """Undoes all of the change. It need not be the project's last, since undo is a merge."""
    undone = await _take_back(server, project, entry, inverted(entry.changes), is_all=True)
    done = f"undid the change to {inverted(undone).summary}" if undone else "that change had been taken back already"
    server.client.show_message(". ".join([done, " ".join(entry.notes)]) if entry.notes else done)


def _still_made(entry: Entry, project: Project) -> ChangeSet:
    """A file that cannot be put back is shown as the agent left it, with the cause."""
    files: list[FileChange] = []
    for file in entry.changes.files:
        try:
            files += inverted(onto_current(inverted(ChangeSet((file,))), project, entry.forms, on_disk=True)).files
        except AmpersatError as error:
            files.append(replace(file, cautions=(Caution(f"This cannot be undone now: {error}"),)))
    return ChangeSet(tuple(files))


def _unwanted(made: ChangeSet, kept: ChangeSet) -> ChangeSet:
    """Returns the change that leads from all that was made to the part that is kept."""
    texts = {file.path: file.after for file in kept.files}
    skipped = inverted(ChangeSet(tuple(file for file in made.files if file.path not in texts)))
    in_part = (FileChange(f.path, f.relpath, f.after, texts[f.path]) for f in made.files if f.path in texts)
    return ChangeSet((*skipped.files, *filter(None, in_part)))


async def _take_back(server: Server, project: Project, entry: Entry, back: ChangeSet, *, is_all: bool) -> ChangeSet:
    def write() -> ChangeSet:
        project.configure()
        # This raises if unsaved text is in the way.
        onto_current(back, project, entry.forms)
        on_disk.write(changes := onto_current(back, project, entry.forms, on_disk=True), project, entry)
        if is_all:
            on_disk.finish_undo(entry, project)
        return changes

    files = OpenFiles(server, project)
    await files.settle()
    with failing("not undone", project):
        async with changing(server):
            changes = await in_thread(write)
    server.app.files_changed([place.path for file in changes.files for place in (file, file.origin or file)])
    await files.settle()
    return changes
