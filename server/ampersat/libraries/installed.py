"""Looks up a project's libraries by relpath, by import name and by path."""

import difflib
import functools
import os
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ampersat.libraries import cargo, go, npm, python
from ampersat.libraries.library import SCHEME, Family, Library
from ampersat.libraries.survey import Survey, subfolders
from ampersat.stamps import stamp_of

_SUPPORTED = "only Python environments, node_modules, Cargo and Go modules are read, without the standard libraries"


class Installed:
    """The libraries that one search found. `all` has each version of each once, the likeliest first."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._tops = {root: subfolders(root) for root in roots}
        survey = Survey(roots)
        for manager in (python, npm, cargo, go):
            manager.find(survey)
        self._absent, self._notes, self._stamps = survey.absent, survey.notes, survey.stamps
        self._by_name: dict[str, Library] = {}
        self._by_path: dict[Path, Library] = {}
        self._by_module: dict[tuple[str, str], list[tuple[Library, Path]]] = {}
        for found, user in survey.found:
            first = replace(found, is_second=True) if found.name in self._by_name else found
            library = self._by_name.setdefault(f"{found.name}@{found.version}", first)
            self._by_name.setdefault(found.name, library)
            self._by_path.setdefault(found.path, library)
            self._by_module.setdefault((found.family, found.module), []).append((library, user))
        self.all = tuple(dict.fromkeys(self._by_name.values()))

    def is_current(self) -> bool:
        """Returns whether nothing seems to have been installed or removed since the search."""
        same_tops = all(subfolders(root) == names for root, names in self._tops.items())
        return same_tops and all(stamp_of(path) == then for path, then in self._stamps.items())

    def at(self, relpath: str) -> tuple[Library, Path] | None:
        """Returns the library that a `lib:` relpath is in, and the absolute path, which need not exist.

        The result is None for any other relpath, and for one that leads out of its library.
        """
        parts = relpath.removeprefix(SCHEME).split("/") if relpath.startswith(SCHEME) else []
        for size in range(min(len(parts), 8), 0, -1):
            if library := self._by_name.get("/".join(parts[:size])):
                rest = parts[size:] or [library.only or ""]
                path = Path(os.path.normpath(library.folder.joinpath(*rest)))
                return (library, path) if library.holds(path) and "\0" not in relpath else None
        return None

    def relpath(self, path: Path) -> str | None:
        """Returns the `lib:` relpath of an absolute path, if it is in a library. It follows no link."""
        for folder in (path, *path.parents):
            if library := self._by_path.get(folder):
                return library.prefix + (library.only or path.relative_to(folder).as_posix())
        return None

    def imported(self, family: Family | str, module: str, importer: Path) -> tuple[list[Library], list[str]]:
        """Returns the library that an import names, with any package of its types, and the submodules after its name.

        Of several versions, it chooses the one that was installed nearest above the `importer`.
        """
        parts = re.split("/" if family in ("javascript", "go") else r"\.|::", module)
        for size in range(len(parts), 0, -1):
            found = self._by_module.get((family, "/".join(parts[:size])), [])
            found = sorted(found, key=lambda pair: -len(pair[1].parts) * importer.is_relative_to(pair[1]))
            nearest = {library.only_types: library for library, _ in reversed(found)}
            if nearest:
                return [nearest[key] for key in sorted(nearest)], parts[size:]
        return [], parts

    def called(self, name: str) -> list[Library]:
        """Returns the libraries that a dotted name may mean, such as `yaml`, `google.protobuf` or `cobra`."""
        return sorted(self._by_dotted_name.get(name, []), key=lambda library: library.only_types)

    def written(self, library: Library) -> str:
        """Returns the dotted name by which to mention a library: the short one, unless another library has it too."""
        is_enough = {each.module for each in self.called(_short_name(library))} == {library.module}
        return _short_name(library) if is_enough else _dotted_name(library)

    @functools.cached_property
    def _by_dotted_name(self) -> dict[str, list[Library]]:
        whole: dict[str, list[Library]] = {}
        short: dict[str, list[Library]] = {}
        for library in (
            each for each in self.all if not each.is_second or each.family != self._by_name[each.name].family
        ):
            whole.setdefault(_dotted_name(library), []).append(library)
            if library.family != "python":
                short.setdefault(_short_name(library), []).append(library)
        return short | whole

    def why_missing(self, relpath: str) -> str:
        """Explains why `at` has no answer for a `lib:` relpath."""
        typed = relpath.removeprefix(SCHEME)
        parts = typed.split("/")
        starts = ["/".join(parts[:size]) for size in range(min(len(parts), 8), 0, -1)]
        if library := next(filter(None, map(self._by_name.get, starts)), None):
            return f"{relpath} is not part of {library.title}; name a file in {library.relpath}"
        if stubs := self._by_name.get(f"{parts[0]}-stubs"):
            return f"{parts[0]} has only its type stubs here; write {stubs.relpath}"
        if reason := next(filter(None, (self._absent.get(s) or self._absent.get(s.lower()) for s in starts)), None):
            return reason
        if not typed:
            return f"a library's name must follow {SCHEME}" + (f", as in {self.all[0].relpath}" if self.all else "")
        name = "/".join(parts[: 3 if "." in parts[0] and "@" not in parts[0] else 2 if typed[0] == "@" else 1])
        inside = [each.relpath for each in self.all if each.name.startswith((f"{name}/", f"{name}."))]
        near = difflib.get_close_matches(name, {each.name for each in self.all}, 1, 0.75)
        if best := next(iter([*inside, *(self._by_name[each].relpath for each in near)]), None):
            return f"{name} is not an installed library; did you mean {best}?"
        return "; ".join([f"{name} is not an installed library", *(self._notes or [f"install it ({_SUPPORTED})"])])


class Libraries:
    """Keeps the libraries of some root folders, and searches again when something has been installed."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = roots
        self._searching = threading.Lock()
        self._last: Installed | None = None

    def current(self) -> Installed:
        """Returns what is installed now. It blocks, for some tenths of a second if it must search."""
        with self._searching:
            if not self._last or not self._last.is_current():
                self._last = Installed(self._roots)
            return self._last


def _dotted_name(library: Library) -> str:
    """Returns the library's whole name as it is written in `@#`: `@scope/name` is `scope.name`."""
    return library.module.removeprefix("@").replace("/", ".")


def _short_name(library: Library) -> str:
    """Returns the name that code usually calls a library by: `gopkg.in/yaml.v3` is `yaml`."""
    if library.family == "python":
        return _dotted_name(library)
    return re.sub(r"[/.]v\d+\Z", "", library.module).rpartition("/")[2] if library.family != "rust" else library.module
