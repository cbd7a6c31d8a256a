"""Completes the name of an installed library after `@lib:`."""

import functools

from ampersat.chat.mentions import write_mention
from ampersat.context.kind import Completion
from ampersat.index.fuzzy.matcher import Matcher
from ampersat.libraries.installed import Installed
from ampersat.libraries.library import SCHEME, Library
from ampersat.project.scope import Scope

LIBRARIES = Completion(f"@{SCHEME}", "an installed library", "folder")


def complete_library(path: str, scope: Scope, limit: int, sigil: str = "") -> list[Completion] | None:
    """Offers the libraries that match a `lib:` path. Returns None for any other, and once the path is inside one."""
    if not path.startswith(SCHEME) or path.count(":") > 1:
        return None
    installed, typed = scope.workspace.roots.installed(), path.removeprefix(SCHEME)
    found = installed.at(path.partition("#")[0])
    if found and (len(path) > len(found[0].relpath) or path == found[0].prefix):
        return None
    by_name, matcher = _searchable(installed)
    starting = sorted((name for name in by_name if name.startswith(typed)), key=lambda name: (name[0] == "_", name))
    names = list(dict.fromkeys([*starting, *(matcher.search(typed, limit) if typed else ())]))
    return [
        Completion(write_mention(library.relpath, sigil=sigil), library.title, "file" if library.only else "folder")
        for library in map(by_name.__getitem__, names[:limit])
    ]


@functools.lru_cache(maxsize=4)
def _searchable(installed: Installed) -> tuple[dict[str, Library], Matcher]:
    by_name = {library.relpath.removeprefix(SCHEME).removesuffix("/"): library for library in installed.all}
    return by_name, Matcher(by_name)
