"""Shows a change set to the user and asks what to keep: in a client's own review, or as a diff with a question."""

import contextlib
import hashlib
import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ampersat.changes.change_set import ChangeSet, FileChange
from ampersat.decoding import well_formed, with_line_feeds
from ampersat.errors import RefusedError
from ampersat.lsp.client import Client, path_of
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.wording import list_some

_KEEP_PREVIEW_SECONDS = 86_400
_APPLY = "Apply"


@dataclass(frozen=True)
class Review:
    """A change set as it is shown to the user. `notes` concern all of it, such as the blocks that were refused.

    If it `is_made`, the files have it already, and what the user skips is undone.
    """

    changes: ChangeSet
    notes: tuple[str, ...] = ()
    in_place: bool = False
    is_made: bool = False


class _KeptFile(msgspec.Struct):
    uri: str
    hunks: frozenset[int] = frozenset()


class _Kept(msgspec.Struct):
    """The result of `ampersat/review`."""

    files: tuple[_KeptFile, ...]


async def ask_by_hunk(client: Client, chat_uri: str, review: Review) -> ChangeSet | None:
    """Opens the client's own review. Returns what the user kept, or None if they cancelled."""
    params = {
        "chat": chat_uri,
        "title": well_formed(review.changes.summary),
        "inPlace": review.in_place,
        "made": review.is_made,
        "notes": list(map(well_formed, review.notes)),
        "files": [_described(file) for file in review.changes.files],
    }
    try:
        kept = msgspec.convert(await client.request("ampersat/review", params), _Kept | None)
    except msgspec.ValidationError as error:
        raise RefusedError(f"not applied: the editor's answer is malformed ({error}); update its plugin") from None
    if kept is None:
        return None
    # A client may spell a URI in its own way, so paths are compared.
    hunks = {path_of(file.uri): file.hunks for file in kept.files}
    files = (file.keeping(hunks[file.path]) for file in review.changes.files if file.path in hunks)
    return ChangeSet(tuple(filter(None, files)))


async def show_diff(client: Client, project: Project, review: Review) -> Path:
    """Opens the change as a diff file, and returns that file."""
    await client.show_file(path := await in_thread(_write_preview, project, review))
    return path


async def ask_whole(client: Client, project: Project, review: Review) -> bool:
    """Returns whether the user agrees to all of the change. It is false at once if the editor cannot ask."""
    if not client.capability("window.show_message"):
        return False
    cautions = [caution.message for file in review.changes.files for caution in file.cautions]
    warnings = project.workspace.gate.mask(list_some([text.rstrip(".") for text in (*review.notes, *cautions)], 3))
    question = f"Apply this change to {review.changes.summary}?{f' Note: {warnings}.' * bool(warnings)}"
    return await client.ask(question, _APPLY, "Not now") == _APPLY


def _described(file: FileChange) -> dict[str, object]:
    """Returns one of the `files` of `ampersat/review`."""
    before, after = (text and well_formed(with_line_feeds(text)) for text in (file.before, file.after))
    return {
        "uri": file.path.as_uri(),
        "name": well_formed(file.name),
        "oldUri": file.origin.path.as_uri() if file.origin else None,
        "before": before,
        "after": after,
        "hunks": [
            {"start": hunk.start, "end": hunk.end, "lines": [well_formed(line.rstrip("\r\n")) for line in hunk.lines]}
            for hunk in file.hunks
        ],
        "cautions": [{"line": caution.line, "message": well_formed(caution.message)} for caution in file.cautions],
    }


def _write_preview(project: Project, review: Review) -> Path:
    """Writes the review to a masked diff file, deletes old previews, and returns the file's path.

    Each preview gets its own name, since an editor does not reload a file that it has open.
    """
    mask = project.workspace.gate.mask
    # A diff may show only a part of a secret, which the masks would not recognise. So the whole texts are masked first.
    files = (
        replace(f, before=f.before and mask(f.before), after=f.after and mask(f.after)) for f in review.changes.files
    )
    notes = "".join(f"# {' '.join(note.split())}\n" for note in review.notes)
    data = mask(notes + ChangeSet(tuple(files)).diff()).encode()
    folder = project.store.make("previews")
    for old in folder.iterdir():
        with contextlib.suppress(OSError):
            if old.stat().st_mtime < time.time() - _KEEP_PREVIEW_SECONDS:
                old.unlink()
    name = f"{review.changes.files[0].path.name[:60]}-{hashlib.sha256(data).hexdigest()[:8]}.diff"
    project.store.write(f"previews/{name}", data)
    return folder / name
