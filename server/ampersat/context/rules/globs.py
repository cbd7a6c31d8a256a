"""Matches the path patterns of rules and instruction headers: `.gitignore` syntax with braces, in any case."""

import functools
import re
import unicodedata
from collections.abc import Iterable

from ampersat.errors import SettingsError
from ampersat.gitignore import Patterns

MAX_ALTERNATIVES = 256
MAX_STARS = 8
QUOTES = "\"'“”‘’`"
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def listed(text: str) -> list[str]:
    """Splits a list written with commas, brackets, or a dash on each line. A comma inside braces does not split."""
    text = text.strip()
    inner = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    items = re.split(r"\n|[,;，、](?![^{}]*\})", inner)
    return [bare for item in items if (bare := re.sub(r"^\s*-\s+", "", item).strip().strip(QUOTES).strip())]


def tidy(path: str) -> str:
    """Normalises a pattern as people type it: backslashes become slashes, and a leading `./` becomes `/`."""
    return re.sub(r"^(!?)\./", r"\1/", unicodedata.normalize("NFC", path).replace("\\", "/"))


def matches(globs: Iterable[str], path: str) -> bool:
    """Returns whether the globs match a relative path with forward slashes. Case does not count."""
    return compiled(tuple(globs)).matches(unicodedata.normalize("NFC", path).lower())


@functools.lru_cache(maxsize=1024)
def compiled(globs: tuple[str, ...]) -> Patterns:
    """Compiles globs for matching lower-case paths. Raises SettingsError if one is invalid or too complex."""
    for glob in globs:
        # Rules come with a cloned repository, so the work that one can cause is limited.
        if len(re.findall(r"\*+", glob)) > MAX_STARS:
            raise SettingsError(f"{glob} has over {MAX_STARS} wildcards; simplify it")
    return Patterns(plain for glob in globs for plain in _without_braces(tidy(glob).lower()))


def _without_braces(glob: str) -> list[str]:
    """Expands `*.{ts,tsx}` to `*.ts` and `*.tsx`."""
    done, waiting = [], [glob]
    while waiting:
        pattern = waiting.pop()
        if braces := _BRACES.search(pattern):
            waiting += (pattern[: braces.start()] + c.strip() + pattern[braces.end() :] for c in braces[1].split(","))
        else:
            done.append(pattern)
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise SettingsError(f"{glob} expands to over {MAX_ALTERNATIVES} patterns; use a wildcard")
    return done
