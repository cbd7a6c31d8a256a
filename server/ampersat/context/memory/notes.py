"""Lists, reads and writes memory notes, which are Markdown files in the project or in the user's settings folder."""

import itertools
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from ampersat.atomic import write_atomically
from ampersat.context.attachment import Attachment
from ampersat.decoding import well_formed, with_line_feeds
from ampersat.errors import DeniedError, RefusedError, StoreError, UnreadableError
from ampersat.notice import Notice
from ampersat.project.config_files import files_in, read_project_file, read_user_file
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.settings.home import memory_folder
from ampersat.workspace.files import File
from ampersat.workspace.roots import real

_NAME_WORDS = 6
_NAME_LENGTH = 48


@dataclass(frozen=True)
class Note:
    """One memory note.

    `name` is its path within the memory folder, without the extension. It is `of_the_user` if it is in the user's
    folder and not in the project's.
    """

    name: str
    path: Path
    of_the_user: bool

    def read(self, scope: Scope) -> File:
        return read_user_file(self.path, scope) if self.of_the_user else read_project_file(self.path, scope)

    def attachment(self, file: File, text: str | None = None) -> Attachment:
        """Returns the whole note as an attachment, or only `text` if that excerpt is given."""
        attributes = (("name", self.name), ("of", "user" if self.of_the_user else "project"))
        label = f"~{self.name}" if self.of_the_user else file.relpath
        if text is not None or self.of_the_user:
            return Attachment("note", label, text or file.text, attributes, None if self.of_the_user else file.relpath)
        total = len(file.lines)
        return Attachment("note", label, file.text, attributes, file.relpath, (1, total) if total else None, total)


def notes(project: Project) -> list[Note]:
    """Lists the project's notes, then the user's."""
    return [
        Note(file.relative_to(folder).with_suffix("").as_posix(), file, of_the_user)
        for folder, of_the_user in ((_folder(project), False), (memory_folder(), True))
        for file in files_in(folder, ".md", ".markdown", ".txt")
    ]


def read_notes(scope: Scope) -> tuple[list[tuple[Note, File]], list[Notice]]:
    """Returns the notes that are not empty, each with its file, and a notice for each that cannot be read."""
    read, notices = [], []
    for note in notes(scope.project):
        try:
            if (file := note.read(scope)).text.strip():
                read.append((note, file))
        except (DeniedError, UnreadableError) as error:
            notices.append(Notice("memory", f"a note is left out: {error}"))
    return read, notices


def remember(project: Project, text: str) -> Path:
    """Saves a fact as a new note. One note for each fact lets it be chosen, deleted and merged by itself."""
    if not text.strip():
        raise RefusedError("/remember has nothing to keep; write the fact after it, on the same line")
    return new_note(project, text, text)


def new_note(project: Project, title: str, text: str) -> Path:
    """Writes `text` as a note of the project, and returns its path. It never replaces a note.

    The file name is made from `title`, in a form that `@~NAME` can mention.
    """
    folder = _folder(project)
    if not real(folder).is_relative_to(project.store.root):
        raise StoreError(f"{folder} leads out of the project, so no note is written; replace the link with a folder")
    data = f"{with_line_feeds(well_formed(text)).strip()}\n".encode()
    # A secret must not end up in a file name, which no mask would recognise.
    name = _file_name(project.workspace.gate.mask(title))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        paths = (folder / (f"{name}.md" if n == 1 else f"{name}-{n}.md") for n in itertools.count(1))
        return next(path for path in paths if _write_if_absent(path, data))
    except OSError as error:
        raise StoreError(f"no note can be written in {folder} ({error.strerror}); make it a writable folder") from None


def _write_if_absent(path: Path, data: bytes) -> bool:
    """Creates the file unless it exists, and returns whether it holds `data` afterwards."""
    try:
        path.open("xb").close()
    except FileExistsError:
        return not path.is_symlink() and path.is_file() and path.read_bytes() == data
    try:
        return write_atomically(path, data)
    except OSError:
        path.unlink()
        raise


def _file_name(title: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"['’]", "", unicodedata.normalize("NFC", title).lower()))
    name = "-".join(words[:_NAME_WORDS])[:_NAME_LENGTH].rstrip("-")
    reserved_on_windows = re.fullmatch(r"con|prn|aux|nul|com\d|lpt\d", name)
    return f"{name}-note" if reserved_on_windows else name or "note"


def _folder(project: Project) -> Path:
    return project.store.root / ".ampersat" / "memory"
