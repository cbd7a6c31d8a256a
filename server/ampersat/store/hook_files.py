"""Finds the project's files that a hook may run, so that the trust in the hook can end when one of them changes.

It reads names and runs nothing. A file that does not exist yet is found once it does, which changes the result too.
"""

import fnmatch
import functools
import itertools
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

# The search runs at each pause in typing, so all of it is bounded.
MAX_FILES = 100
_MAX_SCRIPT_BYTES = 200_000
_MAX_NAMES = 500
_MAX_QUOTE_DEPTH = 4

_SCRIPT_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".fish", ".ps1", ".bat", ".cmd", ".sed", ".awk", ".jq", ".py", ".js", ".mjs", ".cjs"),
    *(".ts", ".rb", ".pl", ".pm", ".lua", ".php"),
)
# A folder that a variable or a substitution gives, as in `$PWD/x` and `$(dirname "$0")/x`.
_COMPUTED_FOLDER = re.compile(r"""(?:\$\w+|\$\{[^{}]*\}|\$\([^()]*\)|`[^`]*`|%\w+%|~\+)(["']?)[/\\]|%~dp0""")
_SEPARATORS = re.compile(r"""[\s"'`;|&<>(){}=:,@]+""")
_REDIRECTED_OUTPUT = re.compile(r"(?<![=-])>>?\s*[\w./$-]+(?=[\s;|&)]|$)")
_COMMAND_NAME = re.compile(r"(?:^|[;|&(`\n])\s*([\w-]+)(?=\s|$)")
_RUN_FILE = re.compile(
    r"""(?:^|[\s;|&("'])(?:\.|source|[a-z]*sh|python[\d.]*|node|perl|ruby|-f)\s+["']*([^\s"';|&)]+)"""
)
_REQUIRE = re.compile(r"""(?:\brequire\w*|\bfrom|\bimport)[ (]*["']([\w./-]+)["']""")
_IMPORT = re.compile(r"(?:\bfrom +([\w.]+) +)?\bimport +(\([^)]*\)|[\w., ]+)")
_MODULE_OPTION = re.compile(r"""(?:^|\s)-[A-Za-z]*?m\s*["']?([\w.]+)""")


@dataclass(frozen=True)
class HookFiles:
    """The project's files that a hook may run.

    `arguments` are whole words of its command, and `others` were found inside the words or through other files.
    `skipped` are the folders and files that were not searched in full, because of the limits.
    """

    arguments: tuple[Path, ...]
    others: tuple[Path, ...]
    skipped: tuple[Path, ...]


def hook_files(root: Path, command: tuple[str, ...]) -> HookFiles:
    """Returns the files that a command names in any way, and the scripts that those name or import, and so on."""
    arguments = [root / word for word in command if (root / word).is_relative_to(root) and os.path.isfile(root / word)]
    search = _Search(root, arguments)
    search.read_command(command)
    for file in search.files:
        if len(search.files) < MAX_FILES:
            search.read_script(file)
        else:
            search.skipped[file] = None
    return HookFiles(tuple(arguments), tuple(search.files[len(arguments) :]), tuple(search.skipped))


class _Search:
    """The files found so far, and the `folders` that a name may be relative to."""

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root = root
        self.files = list(files)
        self.folders = [root]
        self.skipped: dict[Path, None] = {}
        self._seen = {Path(os.path.normpath(file)) for file in files}

    def read_command(self, command: tuple[str, ...]) -> None:
        names = list(dict.fromkeys(name for word in command for name in _names(word)))
        # In `test -f x` or `python x.py`, the first word does not mean a folder of that name.
        programs = {*command[:1], *(name for word in command if " " in word for name in _COMMAND_NAME.findall(word))}
        for name in names:
            for path in self._paths(name, self.folders):
                if not os.path.isdir(path):
                    self._add(path)
                elif name not in programs and path not in self.folders:
                    self.folders.append(path)
        line = " ".join(command)
        if modules := (*_imports(line), *(["__main__"] if "." in names else [])):
            self._add_modules(modules, self.folders, self.root)
        self._add_required(line, self.folders)
        for folder in self.folders[1:]:
            self._add_folder(folder)

    def read_script(self, file: Path) -> None:
        """Adds the scripts that a script names. Other files are left out, since a script may write to them."""
        target = Path(os.path.realpath(file))
        if not target.is_relative_to(os.path.realpath(self.root)):
            return
        with target.open("rb") as opened:
            data = opened.read(_MAX_SCRIPT_BYTES + 1)
        if b"\0" in data:
            return
        text = data[:_MAX_SCRIPT_BYTES].decode(errors="replace")
        names = _script_names(text)
        if data[_MAX_SCRIPT_BYTES:] or names[_MAX_NAMES:]:
            self.skipped[file] = None
        beside = self.root / target.parent.relative_to(os.path.realpath(self.root))
        folders = list(dict.fromkeys((beside, file.parent, *self.folders)))
        for name in names[:_MAX_NAMES]:
            for path in self._paths(name, folders):
                self._add(path)
        self._add_required(text, folders)
        if target.suffix == ".py" or _imports(text):
            self._add_modules(_imports(text), folders, beside)

    def _paths(self, name: str, folders: Iterable[Path]) -> list[Path]:
        """Returns what exists in the project by that name. A name with wildcards gives only files."""
        named = (Path(os.path.normpath(folder / name)) for folder in folders)
        paths = [path for path in named if path.is_relative_to(self.root)]
        found = list(filter(os.path.exists, paths))
        # A lone `.*` or `*` is far more often part of a regular expression.
        if re.search(r"[*?[]", name) and re.search(r"[\w/]", re.sub(r"\[.*?\]", "", name)):
            found += (file for path in paths for file in self._matches(path))
        return found

    def _matches(self, pattern: Path) -> list[Path]:
        found = [self.root]
        for part in pattern.relative_to(self.root).parts:
            if not re.search(r"[*?[]", part):
                found = [folder / part for folder in found]
                continue
            listed = (folder / name for folder in found for name in fnmatch.filter(_listing(folder), part))
            found = [path for path in listed if part.startswith(".") or not path.name.startswith(".")]
            if found[MAX_FILES:]:
                self.skipped[pattern] = None
                del found[MAX_FILES:]
        return list(filter(os.path.isfile, found))

    def _add(self, path: Path) -> None:
        if path not in self._seen and os.path.isfile(path):
            self._seen.add(path)
            if len(self.files) < MAX_FILES:
                self.files.append(path)
            else:
                self.skipped[path] = None

    def _add_folder(self, folder: Path) -> None:
        found = list(itertools.islice(_walk(folder), MAX_FILES + 1))
        if found[MAX_FILES:]:
            self.skipped[folder] = None
        else:
            for path in found:
                self._add(path)

    def _add_required(self, text: str, folders: list[Path]) -> None:
        """Adds what JavaScript, Ruby or Lua load by a quoted name without its ending."""
        for name in _REQUIRE.findall(text)[:_MAX_NAMES]:
            for ending in (".js", ".cjs", ".ts", "/index.js", ".rb", ".lua"):
                for path in self._paths(name + ending, folders):
                    self._add(path)

    def _add_modules(self, modules: Iterable[str], folders: list[Path], beside: Path) -> None:
        """Adds Python modules with their packages, and whatever `beside` holds in place of the standard library."""
        shadows = (name for name in _listing(beside) if name.removesuffix(".py") in sys.stdlib_module_names)
        for module in (*modules, *(name.removesuffix(".py") for name in shadows)):
            dots = len(module) - len(module.lstrip("."))
            for folder in [Path(os.path.normpath(beside.joinpath(*[".."] * (dots - 1))))] if dots else folders:
                for part in module[dots:].split(".") if folder.is_relative_to(self.root) else ():
                    self._add(folder / f"{part}.py")
                    if not os.path.isdir(folder := folder / part):
                        break
                    self._add(folder / "__init__.py")


def _names(text: str, depth: int = _MAX_QUOTE_DEPTH) -> Iterator[str]:
    """Yields whatever may be a file's name in a word of a command: the word, its pieces, and those of its quotes."""
    yield text
    text = _COMPUTED_FOLDER.sub(r"\1./", _REDIRECTED_OUTPUT.sub(" ", text))
    for piece in filter(None, (*_SEPARATORS.split(text), text.partition("=")[2])):
        yield piece
        if re.match(r"-[A-Za-z].", piece):
            yield piece[2:]
    words = shlex.shlex(text, posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    try:
        for word in words:
            if word != text and depth:
                yield from _names(word, depth - 1)
    except ValueError:
        return


@functools.lru_cache(maxsize=MAX_FILES)
def _script_names(text: str) -> tuple[str, ...]:
    """Returns the names in a script that end as scripts do, or that it starts as programs."""
    text = _COMPUTED_FOLDER.sub(r"\1./", text)
    pieces = _SEPARATORS.split(text) + re.findall(r"""["']([^"'\n]*)["']""", text)
    scripts = (piece for piece in pieces if piece.lower().endswith(_SCRIPT_ENDINGS))
    programs = re.findall(r"""(?m)(?:^|[;|&`]|\$\(|\bexec )[ \t"]*([\w.-]*/[\w./-]+)""", text)
    return tuple(dict.fromkeys((*scripts, *_RUN_FILE.findall(text), *programs)))


@functools.lru_cache(maxsize=MAX_FILES)
def _imports(text: str) -> tuple[str, ...]:
    """Returns the Python modules that a text imports or starts with `-m`. An imported name may be a module too."""
    modules = [f"{module}.__main__" for module in _MODULE_OPTION.findall(text)]
    for package, listed in _IMPORT.findall(text):
        prefix = package if not package or package.endswith(".") else f"{package}."
        modules += (prefix + name for name in re.findall(r"[\w.]+", re.sub(r"\bas \w+|#.*", "", listed)))
    modules += re.findall(r"\bfrom +([\w.]+) +import +\*", text)
    return tuple(dict.fromkeys(modules))[:_MAX_NAMES]


def _walk(folder: Path) -> Iterator[Path]:
    """Yields all that is under a folder, except Python's cache, which changes when the hook runs."""
    for name in _listing(folder):
        if name not in ("__pycache__", ".git"):
            yield folder / name
            yield from _walk(folder / name)


def _listing(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):
        return []
