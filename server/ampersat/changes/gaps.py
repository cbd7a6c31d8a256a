"""Recognises comments, and the lines with which a model marks code that it has left out."""

import posixpath
import re

_DOTS = r"(?:\.\.\.|…|⋮)"
_LEFT_OUT = (
    r"(?:(?:the )?(?:rest|remainder) of (?:the |your )?(?:\w+ )?(?:code|file|class|function|method|implementation)"
    r"|(?:keep |all )?(?:your |the )?(?:existing|previous|remaining|other|unchanged) (?:\w+ )?"
    r"(?:code|methods|functions|imports|logic|fields|content|props|tests|routes|styles)"
    r"(?= ?(?:\W*$|here|goes|remain|stay|unchanged|omitted|as (?:is|before)))"
    r"|(?:(?:same )?as (?:before|above)|(?:\w+ ){0,2}(?:unchanged|omitted)(?: for brevity)?|no changes?(?: here)?)\W*$)"
)
_OPENER = r"(?:#|//|/\*|\{/\*|<!--|--|;|\{#)"
_MARKER = re.compile(
    rf"(?i)\s*(?:{_OPENER}\s*[(\[]?(?:{_DOTS}|{_LEFT_OUT})|[(\[]{_LEFT_OUT}"
    rf"|[(\[]?{_DOTS}(?:[)\],;]*\s*$| .*{_DOTS}\W*$| *\(?{_LEFT_OUT}| +{_OPENER}))"
)
_INSIDE_A_LINE = re.compile(
    rf"(?i)\s{_OPENER}\s*[(\[]?(?:{_DOTS}\s*(?:$|\*/|-->)|(?:{_DOTS} ?)?{_LEFT_OUT})"
    rf'|\{{\s*{_DOTS}\s*\}}[;,)]*$|"""{_DOTS}"""'
)
_STAYING = re.compile(
    r"(?i)\b(?:unchanged|untouched|omitted|stays?|remains? the same|as (?:before|it (?:is|was))|rest of)\b|\.\.\.|…"
)
_SLASHES = r"//|/\*|\*(?:\s|/|$)|\{/\*"
_COMMENTS = {
    "c h cc cpp cxx hh hpp hxx cs java kt kts scala go rs swift dart": _SLASHES,
    "js jsx mjs cjs ts tsx mts cts css scss less": _SLASHES,
    "md markdown mdx mdc rst txt": "<!--",
    "html htm xml svg vue svelte": rf"<!--|\{{#|{_SLASHES}",
    "lua sql hs elm": r"--|/\*",
    "el lisp clj scm ini asm": "[;#]",
    "tex erl": "%",
}
_COMMENT_BY_EXTENSION = {name: start for names, start in _COMMENTS.items() for name in names.split()}
_LONGEST = 400


def comment_pattern(relpath: str) -> re.Pattern[str]:
    """Returns the pattern that matches a line of that file which holds only a comment."""
    start = _COMMENT_BY_EXTENSION.get(posixpath.splitext(relpath)[1][1:].lower(), r"#(?![!\[])|//|/\*")
    return re.compile(rf"\s*(?:{start})")


def is_marker(line: str) -> bool:
    """Returns whether a line can only mean that code is left out, as `# ... existing code ...` does."""
    return bool(_MARKER.match(line[:_LONGEST]))


def holds_marker(line: str) -> bool:
    """Returns whether a line is a marker or has one in it, as `function a() { ... }` does."""
    return is_marker(line) or bool(_INSIDE_A_LINE.search(line[:_LONGEST]))


def speaks_of_staying(comment: str) -> bool:
    """Returns whether a comment's words suggest that it stands for code. Its place alone often says so too."""
    return bool(_STAYING.search(comment[:_LONGEST]))
