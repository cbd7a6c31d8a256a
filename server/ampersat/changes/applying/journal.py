"""Stores the changes that were applied to a project, so that they can be undone after a restart.

Each entry is a private JSON file in the project's state folder. It holds unmasked text, since undo must restore the
true one, so nothing from it may be sent or printed without the gate. Every function here may block.
"""

import contextlib
import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ampersat.atomic import write_atomically
from ampersat.changes.applying.disk_files import DiskFile, Form, changeable, read_disk
from ampersat.changes.change_set import ChangeSet, FileChange, Origin
from ampersat.changes.reading.blocks import Block
from ampersat.errors import StoreError
from ampersat.project.project import Project
from ampersat.workspace.roots import real

FOLDER = "applied"
FORMAT = 1
MAX_ENTRIES = 50
MAX_DAYS = 30


@dataclass(frozen=True)
class Entry:
    """An Entry is one applied change. `id` is unique, and a later entry's sorts after an earlier one's.

    `chat` and `reply` are the chat file and the reply's id that it came from. `blocks` are the `block_digest`s of the
    blocks that it holds in full. `folders` did not exist before it, and are listed innermost first. `forms` say how
    the files were stored, by their old and their new paths. `originals` are the bytes that a text does not give
    back, as of a deleted file. `by_agent` says that an agent made the change, and `notes` what undo will leave of it.
    """

    id: str
    applied_at: float
    chat: Path | None
    reply: str | None
    blocks: frozenset[str]
    changes: ChangeSet
    folders: tuple[Path, ...]
    forms: Mapping[Path, Form]
    originals: Mapping[Path, bytes]
    by_agent: bool = False
    notes: tuple[str, ...] = ()


class _File(msgspec.Struct, frozen=True):
    path: str
    origin: str | None
    before: str | None
    after: str | None
    encoding: str | None = None
    bom: bytes = b""
    mode: int | None = None
    original: bytes | None = None
    modes: tuple[int, int] | None = None


class _Stored(msgspec.Struct, frozen=True):
    """The stored form of an entry. Fields may be added with a default; any other change needs a new `format`.

    Paths are relative to the project's top if they are inside it.
    """

    format: int
    applied_at: float
    chat: str | None
    reply: str | None
    blocks: list[str]
    folders: list[str]
    files: list[_File]
    by_agent: bool = False
    notes: tuple[str, ...] = ()


def block_digest(block: Block) -> str:
    """Returns what identifies a block within its reply, wherever in the reply it stands."""
    return hashlib.sha256(ascii((block.path, block.code)).encode()).hexdigest()[:16]


def record(
    changes: ChangeSet, project: Project, chat: Path | None, reply: str | None, blocks: Iterable[Block] = ()
) -> Entry:
    """Stores a change, and deletes the entries that are too old or too many. Raises an AmpersatError.

    Call it before any file or folder is touched, since it looks at the disk, and call `forget` if the change then
    fails. `blocks` are those that the change holds in full, which `ampersat apply` will then not apply again.
    """
    missing = {folder for file in changes.files for folder in file.path.parents if not os.path.lexists(folder)}
    stored = _Stored(
        FORMAT,
        time.time(),
        _name(real(chat), project) if chat else None,
        reply,
        [block_digest(block) for block in blocks],
        [_name(folder, project) for folder in sorted(missing, reverse=True)],
        [_stored_file(file, project, _found(file, project)) for file in changes.files],
    )
    return _add(stored, project)


def record_turn(
    changes: ChangeSet,
    project: Project,
    chat: Path | None,
    reply: str,
    before: Mapping[Path, DiskFile],
    folders: Iterable[Path],
    notes: Iterable[str],
) -> Entry:
    """Stores a change that an agent has made already, as `record` does.

    `before` has each file as it was, by its path now. `folders` are those that the change made.
    """
    files = [_stored_file(file, project, before.get(file.path), keep_bytes=True) for file in changes.files]
    names = [_name(folder, project) for folder in sorted(folders, reverse=True)]
    chat_name = _name(real(chat), project) if chat else None
    return _add(_Stored(FORMAT, time.time(), chat_name, reply, [], names, files, True, tuple(notes)), project)


def _add(stored: _Stored, project: Project) -> Entry:
    earlier = _files(project)
    # The order must hold even if the clock is set back.
    number = max(time.time_ns(), int(earlier[0].stem) + 1 if earlier else 0)
    file = project.store.make(FOLDER) / f"{number:020}.json"
    try:
        # Unlike msgspec, the standard library can write the lone surrogates that buffers and file names may hold.
        write_atomically(file, json.dumps(msgspec.to_builtins(stored)).encode())
    except OSError as error:
        raise project.store.failure(error.strerror or str(error)) from None
    _prune(project)
    return _entry(file.stem, stored, project)


def entries(project: Project) -> Iterator[Entry]:
    """Yields the changes that can be undone, latest first. Each is read when it is reached.

    Raises StoreError at an entry that is damaged or from a later release, since undo must not skip one unnoticed.
    """
    _prune(project)
    for file in _files(project):
        try:
            value = json.loads(file.read_bytes())
            if isinstance(value, dict) and value.get("format", FORMAT) != FORMAT:
                raise StoreError(
                    f"{file} is from a later release of Ampersat; upgrade, or delete it to go further back"
                )
            stored = msgspec.convert(value, _Stored)
        except FileNotFoundError:
            continue
        except (OSError, ValueError, msgspec.ValidationError):
            raise StoreError(f"{file} cannot be read, so its change cannot be undone; delete it to go on") from None
        yield _entry(file.stem, stored, project)


def readable_entries(project: Project) -> Iterator[Entry]:
    """Yields the `entries` up to the first that cannot be read. It is for all uses but undo itself."""
    with contextlib.suppress(StoreError):
        yield from entries(project)


def latest(project: Project) -> Entry | None:
    """Returns the change that Undo would reverse. Raises StoreError."""
    return next(entries(project), None)


def entry_ids(project: Project) -> tuple[str, ...]:
    """Returns the entries' ids, latest first, without reading them. An entry never changes, so they can key a cache."""
    return tuple(file.stem for file in _files(project))


def forget(entry: Entry, project: Project) -> None:
    """Deletes an entry, because its change was undone or never made."""
    try:
        (project.store.folder / FOLDER / f"{entry.id}.json").unlink(missing_ok=True)
    except OSError as error:
        raise project.store.failure(error.strerror or str(error)) from None


def _files(project: Project) -> list[Path]:
    return sorted((project.store.folder / FOLDER).glob(f"{'[0-9]' * 20}.json"), reverse=True)


def _prune(project: Project) -> None:
    """Deletes the entries that are too old or too many."""
    for number, file in enumerate(_files(project)):
        with contextlib.suppress(OSError):
            if number >= MAX_ENTRIES or file.stat().st_mtime < time.time() - MAX_DAYS * 86_400:
                file.unlink()


def _name(path: Path, project: Project) -> str:
    top = project.store.root
    return (path.relative_to(top) if path.is_relative_to(top) else path).as_posix()


def _found(file: FileChange, project: Project) -> DiskFile | None:
    source = file.origin or file
    return None if file.before is None else read_disk(changeable(source.path, project.workspace), source.relpath)


def _stored_file(file: FileChange, project: Project, found: DiskFile | None, *, keep_bytes: bool = False) -> _File:
    origin = _name(file.origin.path, project) if file.origin else None
    texts = _name(file.path, project), origin, file.before, file.after
    if not found:
        return _File(*texts)
    original = found.data if file.before is not None and (keep_bytes or file.origin or file.after is None) else None
    return _File(*texts, found.form.encoding, found.form.bom, found.form.mode, original, file.modes)


def _entry(key: str, stored: _Stored, project: Project) -> Entry:
    top, roots = project.store.root, project.workspace.roots
    files: list[FileChange] = []
    forms: dict[Path, Form] = {}
    originals: dict[Path, bytes] = {}
    for file in stored.files:
        path, source = top / file.path, top / (file.origin or file.path)
        origin = Origin(source, roots.relpath(source)) if file.origin else None
        files.append(FileChange(path, roots.relpath(path), file.before, file.after, origin, (), file.modes))
        if file.encoding:
            forms[source] = Form(file.encoding, file.bom, file.mode)
            forms.setdefault(path, forms[source])
        if file.original is not None:
            originals[source] = file.original
    chat, folders = top / stored.chat if stored.chat else None, tuple(top / name for name in stored.folders)
    changes, blocks = ChangeSet(tuple(files)), frozenset(stored.blocks)
    known = blocks, changes, folders, forms, originals, stored.by_agent, stored.notes
    return Entry(key, stored.applied_at, chat, stored.reply, *known)
