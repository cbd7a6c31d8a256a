"""Finds the names in a text that hold a word such as `password` and that a value could follow."""

from collections.abc import Iterator

from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.views import Views

# What can follow a name that has a value. Most mentions in prose and code fail here, at no cost in Python.
_FOLLOWS = (
    r"""[\w.-]{0,60}+(?! ?= ?[a-z_.]{3,60}+(?:[,)]\s|\((?:["'\n)]|[a-z_]{3,30}[,.)=])))"""
    r"""(?=["'\]>]|`[ \t]*[:=]|</|, ?value|[ \t]value=|\(\s*[\["']"""
    r"""|[ \t]*+(?:[:=|?]|\[\w*\]|!=|\r?\n[^\n]{0,240}value)"""
    r"""|[ \t]++(?:["'{]|or |string |(?:is )?[^\s\d]{0,40}+\d)|(?P<spaced>\s|\Z))"""
)
# Searches that each begin with fixed letters are together several times faster than one that has alternatives.
_PASSWORD = lazy("p(?:ass|w|sk)" + _FOLLOWS)
_TOKEN_OR_KEY = lazy("ke(?:y|n(?<=token))" + _FOLLOWS)
_SECRET_OR_CREDENTIAL = lazy("cre(?:t(?<=secret)|d(?!it))" + _FOLLOWS)
_AUTH = lazy("uth(?<=auth)(?:orization)?(?![.a-z])" + _FOLLOWS)
_LOGIN = lazy("gin(?<=login)(?![a-z_.])" + _FOLLOWS)
_NAME_BACKWARDS = lazy(r"[A-Za-z0-9_.-]*")


def name_spans(views: Views) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each such name, in order."""
    text, searches = views.text, (_PASSWORD, _TOKEN_OR_KEY, _SECRET_OR_CREDENTIAL, _AUTH, _LOGIN)
    hits = [found for search in searches for found in search.finditer(views.lowered)]
    for end in sorted({found.end() for found in hits if found["spaced"] is None or _is_setting(text, found.end())}):
        behind = _NAME_BACKWARDS.match(text[max(0, end - 120) : end][::-1])
        start = end - (behind.end() if behind else 0)
        # One dash at the start of a line is the mark of a diff.
        if text[start] == "-" and text[start + 1] != "-" and text[start - 1 : start] in ("", "\n"):
            start += 1
        yield start, end


def _is_setting(text: str, end: int) -> bool:
    """Returns whether a name that only white space follows could be an option, a directive or a record's name."""
    before, _, word = text[max(0, end - 60) : end].rpartition(" ")
    return "--" in word or "_" in word or word.endswith(("requirepass", "masterauth")) or before.endswith("name:")
