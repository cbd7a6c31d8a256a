"""Reads the instruction files that apply to a draft, with the files that they import. Each text is kept once."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.rules import globs
from ampersat.context.rules.header import split_header
from ampersat.context.rules.imports import Import, imports_in
from ampersat.context.rules.instruction_files import AGENTS, OVERRIDE, InstructionFile, instruction_files, patterns_in
from ampersat.errors import AmpersatError, DeniedError, PatternError, UnreadableError
from ampersat.libraries.library import SCHEME
from ampersat.notice import Notice
from ampersat.project.config_files import read_project_file
from ampersat.project.scope import Scope
from ampersat.workspace.files import File

MAX_DEPTH = 5
MAX_IMPORTED_FILES = 100


@dataclass(frozen=True)
class Instructions:
    """The text of one instruction file. `applies_to` is the relpath that it is sent for, or None if always sent.

    `routes` are the ways to this text, as `Piece.routes` describes them.
    """

    attachment: Attachment
    applies_to: str | None
    routes: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class FoundInstructions:
    """The texts to send, with those that are always sent first. `notices` and `notes` say what was skipped."""

    texts: tuple[Instructions, ...]
    notices: tuple[Notice, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Applying:
    """An instruction file that applies, with the first line after its header."""

    found: InstructionFile
    file: File
    first_line: int
    applies_to: str | None


def instructions(scope: Scope, relpaths: Sequence[str]) -> FoundInstructions:
    """Returns the instructions that are always sent, and those that apply to the current files, `relpaths`."""
    # A library may be installed inside the project, and may have instructions of its own.
    relpaths = [relpath for relpath in relpaths if not relpath.startswith(SCHEME)]
    applying, notices = {}, []
    for found in instruction_files(scope, relpaths):
        try:
            if each := _if_it_applies(found, relpaths, scope):
                applying[found.path] = each
        except PatternError:
            # This is no fault of the file, and is reported once for the whole chat.
            raise
        except AmpersatError as error:
            notices.append(Notice("rule", f"these instructions are left out: {error}", file=found.path))
    replaced = [path for path in applying if path.name == AGENTS and path.with_name(OVERRIDE) in applying]
    reader = _Reader(scope, frozenset(applying))
    for each in sorted(applying.values(), key=lambda each: each.applies_to is not None):
        if each.found.path not in replaced:
            reader.add(each)
    notes = (f"{scope.workspace.roots.relpath(path)} is replaced by the {OVERRIDE} beside it" for path in replaced)
    return FoundInstructions(tuple(reader.texts.values()), (*notices, *dict.fromkeys(reader.notices)), tuple(notes))


def _if_it_applies(found: InstructionFile, relpaths: Sequence[str], scope: Scope) -> _Applying | None:
    file = read_project_file(found.path, scope)
    body, patterns = file.text, None
    if found.dialect != "plain":
        header, body = split_header(file.text)
        patterns = patterns_in(header, file.text, found.dialect, file.relpath)
    if not body.strip():
        return None
    first_line = file.text.count("\n") - body.count("\n") + 1
    if patterns is None and not found.is_nested:
        return _Applying(found, file, first_line, None)
    relpath = next((relpath for relpath in relpaths if _covers(found, patterns, relpath, scope)), None)
    return _Applying(found, file, first_line, relpath) if relpath else None


def _covers(found: InstructionFile, patterns: list[str] | None, relpath: str, scope: Scope) -> bool:
    """Whether a file is under the instructions' folder and matches. People write globs from there, or from the top."""
    path = scope.workspace.roots.path(relpath)
    if not path.is_relative_to(found.folder):
        return False
    starts = (folder for folder in (found.folder, scope.project.store.root) if path.is_relative_to(folder))
    names = (path.relative_to(folder).as_posix() + "/" * relpath.endswith("/") for folder in starts)
    return patterns is None or any(globs.matches(patterns, name) for name in names)


@dataclass
class _Reader:
    """Collects the texts of instruction files and their imports. `own` are the paths of the instruction files."""

    scope: Scope
    own: frozenset[Path]
    texts: dict[str, Instructions] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    _imported: dict[Path, File] = field(default_factory=dict)

    def add(self, start: _Applying) -> None:
        """Adds a file and all that it imports. The nearest imports come first, so each is met at its least depth."""
        roots, top = self.scope.workspace.roots, self.scope.project.store.root
        holder = roots.holding(start.found.path)
        top = holder.path if holder and not holder.path.is_relative_to(top) else top
        route: tuple[str, ...] = (roots.relpath(start.found.path),)
        waiting, met = deque([(start.file, start.first_line, route)]), {start.file.path}
        while waiting:
            file, first_line, route = waiting.popleft()
            attachment = excerpt(file, first_line, tag="instructions")
            rest, followed = attachment.text, []
            for each in imports_in(rest, (file.path.parent, start.found.folder, top), top):
                try:
                    imported = self._read(each, file, top, len(route), met)
                except PatternError:
                    raise
                except AmpersatError as error:
                    line = first_line + rest.count("\n", 0, each.span[0])
                    message = f"{each.typed} is not imported: {error}"
                    self.notices.append(Notice("rule", message, file=file.path, line=line))
                    continue
                followed.append(each.span)
                if imported.path not in met:
                    met.add(imported.path)
                    waiting.append((imported, 1, (*route, imported.relpath)))
            for begin, end in reversed(followed):
                rest = rest[:begin] + rest[end:]
            # A file that only imports others has nothing of its own to say.
            if rest.strip():
                self._keep(Instructions(attachment, start.applies_to, (route,)))

    def _keep(self, new: Instructions) -> None:
        key = split_header(new.attachment.text)[1].strip()
        old = self.texts.get(key)
        self.texts[key] = Instructions(old.attachment, old.applies_to, old.routes + new.routes) if old else new

    def _read(self, found: Import, importer: File, top: Path, depth: int, met: set[Path]) -> File:
        """Reads an imported file. Raises an AmpersatError if it may not be imported."""
        scope, path = self.scope, found.path
        if not path.is_relative_to(top):
            raise DeniedError("it is outside the project; copy its text into the project")
        if depth > MAX_DEPTH and path not in met:
            raise UnreadableError(f"imports are followed only {MAX_DEPTH} deep; import it from an earlier file")
        scope.gate.check(path)
        # A file that git ignores did not come with the repository, so it may import others of its kind.
        private = scope.off_limits([path, importer.path]) if path not in self.own else set()
        if path in private and importer.path not in private:
            raise DeniedError("it is a chat or git ignores it; import it from a CLAUDE.local.md that git ignores too")
        if path not in self._imported:
            if len(self._imported) >= MAX_IMPORTED_FILES:
                raise UnreadableError(f"only {MAX_IMPORTED_FILES} files are imported; import fewer")
            self._imported[path] = read_project_file(path, scope)
        return self._imported[path]
