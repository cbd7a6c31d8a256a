"""Works out the paths that a patch's header names, whatever prefixes and quoting git gave them."""

import codecs
import re

_QUOTED = re.compile(r'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"')
# These are a/ and b/, and the prefixes of diff.mnemonicPrefix.
_PREFIX = re.compile(r"[abciow12]/")
# A paste may have spaces where diff printed a tab.
_DATE = re.compile(r"\t| (?=\d{4}-\d\d-\d\d \d\d:|\w{3} \w{3} [ \d]\d \d\d:)")
_MAX_SPACES = 40


def unquoted(name: str) -> str:
    """Undoes the C-style quoting that git gives to a name with unusual characters."""
    if not (quoted := _QUOTED.fullmatch(name)):
        return name
    escaped = quoted[1].encode(errors="replace")
    return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="surrogateescape")


def git_names(pair: str, labels: list[str], moved: list[str]) -> list[str]:
    """Returns the paths of `diff --git PAIR`, given its `---` and `+++` labels and its rename or copy lines."""
    old, new = _split(pair.rstrip(), [_path(label) for label in labels])
    names = [unquoted(name.rstrip()) for name in moved]
    if not _have_usual_prefixes(old, new):
        return names or _with_any_prefixes(old, new)
    old, new = old[2:], new[2:]
    if names or old == new:
        # In a submodule's patch, the rename lines lack the submodule's folder.
        return [old, new] if all(old.endswith(name) or new.endswith(name) for name in names) else names
    # --no-index prints an absolute path without its first slash.
    return [old, new, f"/{old}", f"/{new}"]


def combined_names(name: str, labels: list[str]) -> list[str]:
    """Returns the paths of `diff --cc NAME`. The labels may add the name that the file has in each parent."""
    name, paths = unquoted(name.rstrip()), [_path(label) for label in labels]
    return [name, *(path[2:] if _PREFIX.match(path) else path for path in paths if not path.endswith(name))]


def plain_names(old_label: str, new_label: str) -> list[str]:
    """Returns the paths of a patch that has only `---` and `+++` lines. Here a/ and b/ may be real folders."""
    old, new = _path(old_label), _path(new_label)
    if old and new and not _have_usual_prefixes(old, new):
        return _with_any_prefixes(old, new)
    bare = [path[2:] if _PREFIX.match(path) else path for path in (old, new)]
    return [*bare, old, new] if _DATE.search(new_label) else bare


def _path(label: str) -> str:
    path = unquoted(_DATE.split(label, maxsplit=1)[0].rstrip())
    return "" if path == "/dev/null" else path


def _split(pair: str, paths: list[str]) -> tuple[str, str]:
    """Splits two names, which may hold spaces, where they best agree with the labels and with each other."""

    def agreement(names: tuple[str, str]) -> tuple[int, bool, int]:
        return sum(name in paths for name in names), _have_usual_prefixes(*names), len(_shared_end(*names))

    spaces = [space.start() for space in re.finditer(" ", pair)][:_MAX_SPACES]
    return max(((unquoted(pair[:at]), unquoted(pair[at + 1 :])) for at in spaces), key=agreement, default=(pair, pair))


def _have_usual_prefixes(old: str, new: str) -> bool:
    return bool(_PREFIX.match(old) and _PREFIX.match(new)) and old[0] != new[0]


def _shared_end(old: str, new: str) -> str:
    pairs = enumerate(zip(reversed(old), reversed(new), strict=False))
    length = next((at for at, (left, right) in pairs if left != right), min(len(old), len(new)))
    return old[len(old) - length :]


def _with_any_prefixes(old: str, new: str) -> list[str]:
    """Two names that differ may be two files, or one file behind two prefixes that may themselves end alike."""
    if old == new:
        return [old]
    shared = _shared_end(old, new)
    if shared.startswith("/"):
        return [shared[1:], old, new]
    return [shared, shared.partition("/")[2], *re.split(r"[-:_=|/ ]", shared, maxsplit=1)[1:], old, new]
