"""Decides which files the tools of one turn may look at."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from ampersat.errors import DeniedError
from ampersat.libraries.library import SCHEME
from ampersat.project.scope import Scope
from ampersat.tools.output import Line
from ampersat.tools.tool import CallError


@dataclass(frozen=True)
class ToolContext:
    """A ToolContext holds what the tool calls of one turn share.

    `typed` are the paths that the user mentioned. A result may take `room` o200k tokens. `stored` holds the turn's
    large results by name, after the gate. `withheld` files are hidden from tools, though a mention can send them.
    """

    scope: Scope
    typed: frozenset[Path] = frozenset()
    room: int = 8000
    stored: dict[str, tuple[Line, ...]] = field(default_factory=dict)
    withheld: frozenset[Path] = frozenset()

    def for_path(self, relpath: str) -> "ToolContext":
        """Returns the context for the library that a `lib:` path is in, or this one for any other path."""
        relpath, roots = relpath.strip(), self.scope.workspace.roots
        scope = self.scope.for_relpath(relpath)
        if (
            relpath.startswith(SCHEME)
            and not scope.workspace.roots.library
            and not os.path.lexists(roots.path(relpath))
        ):
            raise CallError(f"{roots.installed().why_missing(relpath)}. The folder {SCHEME} lists the libraries")
        return replace(self, scope=scope)

    def absolute(self, relpath: str) -> Path:
        """Returns the absolute path for a relpath inside the project, without touching the disk.

        Merely looking at a network path makes Windows log in to that host.
        """
        if "\0" in relpath:
            raise CallError("a path cannot hold a NUL character")
        roots = self.scope.workspace.roots
        path = Path(os.path.abspath(roots.path(relpath.strip())))
        if not roots.holding(path):
            raise DeniedError(f"{path} is outside the project, where tools do not go; mention it if it is needed")
        return path

    def locate(self, relpath: str) -> Path:
        """Returns the resolved path that the model means, which need not exist. Raises if tools may not read it."""
        path = self.absolute(relpath)
        target = self.scope.workspace.admit(path)
        if target in self.withheld:
            raise CallError(f"{relpath} is withheld")
        if target not in self.typed and self.scope.off_limits(list({path, target})):
            raise CallError(f"{relpath} is ignored by git, part of .git or a chat; ask the user to mention it")
        return target

    def unsaved_under(self, folder: Path) -> list[Path]:
        """Returns the files under `folder` that are open in the editor but not on disk yet."""
        paths = (buffer.path for buffer in self.scope.workspace.editor.buffers.values())
        return [path for path in paths if path and path.is_relative_to(folder) and not os.path.lexists(path)]

    def missing(self, relpath: str) -> CallError:
        """Returns the error for a path that does not exist, with the files that may have been meant."""
        workspace, paths = self.scope.workspace, self.scope.project.paths
        paths.wait()
        name = relpath.rstrip("/").rpartition("/")[2]
        near = (paths.ending_with(name) or paths.search(name, 5)) if name else []
        near = [other for other in near if not workspace.gate.refusal(workspace.roots.path(other))][:5]
        advice = f"did you mean {', '.join(near)}?" if near else "list its folder to see what does"
        return CallError(f"{relpath} does not exist; {advice}", tuple(near))
