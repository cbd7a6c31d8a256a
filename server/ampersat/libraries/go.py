"""Finds the modules that `go.mod` requires: in `vendor/`, in the module cache, or where `replace` says."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from ampersat.libraries.library import Library
from ampersat.libraries.survey import Survey, text_of

_WORD = re.compile(r'"([^"]*)"|(\S+)')


def find(survey: Survey) -> None:
    for user in survey.having("go.mod"):
        cache, vendor = _module_cache(), user / "vendor"
        survey.watch(user / "go.mod", user / "go.work", vendor / "modules.txt")
        manifest, is_vendored = text_of(user / "go.mod"), os.path.isfile(vendor / "modules.txt")
        replaced = _replacements(user / "go.mod")
        for workspace in (folder for folder in survey.having("go.work") if user.is_relative_to(folder)):
            replaced |= _replacements(workspace / "go.work")
        for name, required, *_ in (words for words in _directives(manifest, "require") if len(words) > 1):
            target = replaced.get((name, required)) or replaced.get((name,)) or (name, required)
            if isinstance(target, Path):
                package, version, folder = name, "local", target
            else:
                (package, version), folder = target, cache / _escaped("@".join(target))
            folder = vendor / name if is_vendored else folder
            if os.path.isdir(folder):
                survey.add(Library("go", name, name, package, version, folder), user, cache, vendor)
            else:
                survey.watch(folder)
                remedy = "go mod vendor" if is_vendored else "go mod download"
                survey.absent[name] = f"the source of {name} is not on this machine; run `{remedy}`"


def _directives(manifest: str, verb: str) -> Iterator[list[str]]:
    """Yields the words of each directive of one kind, whether it has its own line or is in a block."""
    plain = re.sub(r"//.*", "", manifest)
    for found in re.finditer(rf"(?m)^[ \t]*{verb}\b[ \t]*(?:\(([^)]*)\)|(.*))", plain):
        for line in (found[1] or found[2] or "").splitlines():
            yield [quoted or bare for quoted, bare in _WORD.findall(line)]


def _replacements(file: Path) -> dict[tuple[str, ...], Path | tuple[str, str]]:
    """Maps a module, with or without a version, to a folder or to another module and version."""
    found: dict[tuple[str, ...], Path | tuple[str, str]] = {}
    for words in (words for words in _directives(text_of(file), "replace") if "=>" in words[1:-1]):
        old, new = words[: words.index("=>")], words[words.index("=>") + 1 :]
        if not new[0].startswith("\\\\"):
            found[tuple(old)] = (new[0], new[1]) if new[1:] else file.parent / new[0]
    return found


def _escaped(module: str) -> str:
    """The cache writes `M` as `!m`, so that it works on a disk that ignores case."""
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", module).lstrip("/\\")


def _module_cache() -> Path:
    """Returns the folder that `go env GOMODCACHE` would print."""
    file = os.environ.get("GOENV") or platformdirs.user_config_path("go", appauthor=False, roaming=True) / "env"
    settings = dict(re.findall(r"(?m)^(\w+)=(.*?)\s*$", text_of(Path(file))))
    cache, path = (os.environ.get(name) or settings.get(name, "") for name in ("GOMODCACHE", "GOPATH"))
    return Path(os.path.realpath(cache or Path(path.split(os.pathsep)[0] or Path.home() / "go", "pkg", "mod")))
