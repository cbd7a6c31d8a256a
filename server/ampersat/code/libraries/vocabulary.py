"""Says which libraries may define a name, without their indexes.

A project imports dozens of libraries, and indexing them all for a name that may be a typo would take minutes. A scan
for the words that follow `class`, `def` and the like takes a second or two, in a child process.
"""

import contextlib
import re
from collections.abc import Sequence

from ampersat.errors import UnreadableError
from ampersat.index.build.staleness import MAX_INDEXED_BYTES
from ampersat.index.paths.tree import Tree
from ampersat.index.symbols.modules import family_of
from ampersat.libraries.library import Library
from ampersat.processes.worker import Worker
from ampersat.project.scope import ProjectScope
from ampersat.workspace.files import read_regular
from ampersat.workspace.roots import LibraryRoots

_NICENESS = 10
_DEFINITION = re.compile(
    rb"(?m)^[ \t]*(?:(?:export|default|declare|abstract|async|unsafe|const|pub(?:\(\w+\))?) )*"
    rb"(?:class|def|function\*?|fn|func(?: \([^)\n]*\))?|struct|interface|type|enum|trait|const|var|static"
    rb"|macro_rules!) +([\w$]+)|^(\w+)(?::[^=\n]+)? = "
)

_known: dict[Library, frozenset[str]] = {}


def defining(name: str, libraries: Sequence[Library], scope: ProjectScope) -> list[Library] | None:
    """Returns those of the libraries that seem to define an undotted name, or None if the scan is still going on."""
    if unknown := tuple(library for library in libraries if library not in _known):
        if scope.mode.waits_for_index:
            _scan(unknown)
        else:
            scope.project.indexes.background.latest(_scan, unknown, state=unknown)
            return None
    return [library for library in libraries if name in _known[library]]


def _scan(libraries: tuple[Library, ...]) -> tuple[Library, ...]:
    with contextlib.closing(Worker(niceness=_NICENESS)) as worker:
        _known.update({library: worker.call_with_restart(names_in, library) for library in libraries})
    return libraries


def names_in(library: Library) -> frozenset[str]:
    """Returns the names that a library seems to define. They only choose an index, so they need not pass the gate."""
    roots = LibraryRoots(library)
    tree, names = Tree(roots), set[bytes]()
    for relpath in (relpath for step in tree.list_all() for relpath in step.files):
        if family_of(relpath) == library.family and not (path := roots.path(relpath)).is_symlink():
            with contextlib.suppress(UnreadableError):
                found = _DEFINITION.findall(read_regular(path, relpath, MAX_INDEXED_BYTES))
                names.update(declared or assigned for declared, assigned in found)
    return frozenset(name.decode() for name in names)
