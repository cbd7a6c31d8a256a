"""Reads the value that starts at a place in a text: a string, a word of a command, or bare text."""

from collections.abc import Iterator

from ampersat.privacy.secrets.judging import JUDGED, Expect, is_secret, names_a_secret
from ampersat.privacy.secrets.patterns import BLANK, GAP, NEXT_LINE, lazy, line_before
from ampersat.privacy.secrets.randomness import is_generated, is_scrambled, share_in_words

Span = tuple[int, int]

_STRING = (
    r'''(?:[bBrRuUfLNE@]|br|rb)?(?:"""([^\n]{1,4000}?)"""|\'\'\'([^\n]{1,4000}?)\'\'\''''
    r"""|"((?:[^"\\\n]|\\.|""(?=\w))*+)"|'((?:[^'\\\n]|\\.|''(?=[^\s,;)]))*+)'|`([^`\n]*+)`|'([^'\n]*+)')"""
)
_QUOTED = lazy(_STRING)
_JOINED = lazy(rf"(?:[ \t]?[+.\\])?{GAP}(?:\+ )?{_STRING}(?![ \t]*[:=])")
_UNCLOSED = lazy(r"""["']([^\s"']++)(?=\r?\n|\Z)""")
_END_OF_STRING = lazy(r"""["'`](?:[\s,+.):;%\]}>]|$)""")
# Bare text ends where the string, the tag or the list of settings around it goes on.
_SETTING = r"(?:[&,]|&amp;|; ?)[A-Za-z_][A-Za-z_. -]{1,30}=(?!=)"
_BARE = lazy(
    rf"""(?:(?!{_SETTING}|</[\w:-]{{1,60}}>|/>(?!\w)|\\{{1,8}}[nrt"']|\\u001b|\\x1b|\\033|&quot;)[^\s"'`]|(?<=\w)["'`](?=\w))++"""
)
_LINE = lazy(r"(?:(?!; ?[A-Za-z][A-Za-z ]{2,30}=|[ \t]+(?:#|//|;|\\\r?$|[\w.-]+[=:])|</file>)[^\r\n])++")
_SHELL_WORD = lazy(r"""(?:[^\s"'`\\]|\\[^\snrt"']|"(?![\s,)\]])[^"\n]{0,500}+"|'(?![\s,)\]])[^'\n]{0,500}+')++""")
_WORD_GOES_ON = lazy(r"[\w:]")
_NAME = r"[A-Za-z_$][\w$]*+"
_EXPRESSION = lazy(
    rf"(?:[-!&*@(\[{{<~+:\\]|\.\.\.)*+(?P<first>{_NAME}|\d{{1,3}}(?:e\d+)?\b)"
    rf"(?:(?:[?!]?\.|->|::){_NAME}(?:[^\w@#$%^!]|!\W|!?$)|[(\[<,;)\]{{}}=|?:]|&&|\+[a-z]|\s+[-+*/%|&?=<>]|\s+(?:if|or|and|as|in)\s)"
    rf"|[(\[{{]+(?:$|[\s\"'\])}}])|(?:[!&*(\[{{<]|--?|@@?|[:%\\])(?P<only>{_NAME})[>\]}}]?$|/.*/[gimu]*$|function\b"
)
_VARIABLE = lazy(rf"{_NAME}[!?]?")
_ONLY_IN_CODE = lazy(r"""["'` ]|^this\.|\(\)|&&|\|\||==.|=>|\b[a-z]\.[a-z]\w*[,;.(\[)]""")
_OPERATORS = lazy(r"[\w$.,;:=()\[\]{}?!<>+*/&|-]*")
_CODE_LINE = lazy(r""".*["'` ].*|[!&*$]?[\w.]+(?:(?:->|::|[?!]\.)[\w.]+)*(?:[(\[<](?:.*[)\]>][\w.]*)?)?[,;)\]}!]*""")
_ASSIGNMENT = lazy(r"(?i)(?:pass|pw|secret|token|key|cred|auth)[a-z_]{0,20}[=:][^=]")
_BASE64 = lazy(r"[A-Za-z0-9+/]{20,}=*")
_BLOCK_LINE = lazy(rf"{NEXT_LINE}(?P<value>[^\s]++)(?=[ \t]*(?:\r?\n|\Z))(?<!:)")


def starts_a_string(text: str, start: int) -> bool:
    """Returns whether a quote stands at this place, perhaps after a letter such as `b`."""
    return text.startswith(('"', "'", "`"), start) or bool(_QUOTED.match(text, start))


def string_value(text: str, start: int, expect: Expect) -> Iterator[Span]:
    """Yields the inside of a string that is a secret, and of the strings that are joined on to it."""
    if _END_OF_STRING.match(text, start, start + 2) and line_before(text, start).count(text[start]) % 2:
        return
    found = _QUOTED.match(text, start) or _UNCLOSED.match(text, start)
    if not found or BLANK in found[0] or not is_secret(found[found.lastindex or 0], expect):
        return
    while found:
        yield found.span(found.lastindex or 0)
        found = _JOINED.match(text, found.end())
        if found and not is_secret(found[found.lastindex or 0], Expect.TOKEN):
            return


def bare_value(text: str, start: int, expect: Expect, *, literal: bool, to_line_end: bool) -> Iterator[Span]:
    """Yields text without quotes that is a secret. Unless it is known to be `literal`, it may well be code."""
    pattern = _LINE if to_line_end else _BARE
    found = pattern.match(text, start, start + JUDGED)
    if not found or BLANK in found[0]:
        return
    # In a long run of assignments each name has a turn of its own, so judging the run for each would be wasted.
    if found.end() == start + JUDGED and _ASSIGNMENT.search(found[0]):
        return
    whole = found[0].rstrip().removesuffix("'''").removesuffix('"""')
    value = whole if to_line_end else _without_closers(whole, line_before(text, start))
    if not literal and (
        _is_code(whole, expect, to_line_end=to_line_end)
        or (whole.rstrip(",;)]}").isdigit() and not (to_line_end and whole.isdigit()))
    ):
        return
    first = value.split(maxsplit=1)[0] if value else ""
    if not is_secret(value, expect) and not (first != value and is_secret(first, min(expect, Expect.TOKEN))):
        return
    if found.end() == start + JUDGED:
        value = (pattern.match(text, start) or found)[0].rstrip()
    elif expect <= Expect.TOKEN:
        value = first
    yield start, start + len(value)


def word_value(text: str, start: int) -> Span:
    """Returns the word of a command line that starts at this place, without the quotes around it."""
    if (found := _QUOTED.match(text, start)) and not _WORD_GOES_ON.match(text, found.end()):
        return found.span(found.lastindex or 0)
    found = _SHELL_WORD.match(text, start, start + 10 * JUDGED)
    return start, start + len(_without_closers(found[0], line_before(text, start)) if found else "")


def block_value(text: str, start: int, expect: Expect) -> Iterator[Span]:
    """Yields the lines of a YAML block that holds a secret. `start` is the end of the line that opens the block."""
    found = _BLOCK_LINE.match(text, start)
    while found and is_secret(found["value"], expect):
        yield found.span("value")
        found, expect = _BLOCK_LINE.match(text, found.end()), max(expect, Expect.MIXED)


def _without_closers(value: str, before: str) -> str:
    """Drops the punctuation at a value's end that belongs to what is around it."""
    closers = ",;" + "".join(
        closer for opener, closer in ("()", "[]", "{}") if opener in before and opener not in value
    )
    return value.rstrip(closers)


def _is_code(value: str, expect: Expect, *, to_line_end: bool) -> bool:
    """Returns whether bare text is a variable or an expression."""
    name = value.rstrip(",;)]}")
    if _VARIABLE.fullmatch(name):
        if is_generated(name):
            return False
        listed = name != value
        if is_scrambled(name):
            return name[0] == "_" or (share_in_words(name) > 0.6 and (listed or "_" in name))
        numbered = name.rstrip("!")[-2:].isdigit()
        return "_" in name or not any(map(str.isdigit, name)) or (not numbered and (listed or names_a_secret(name)))
    found = _EXPRESSION.match(value)
    if not found:
        return " " in value and not any(is_scrambled(word) for word in value.split()[:3])
    first = found["first"] or found["only"] or ""
    if len(first) > 3 and is_scrambled(first) and "_" not in first and share_in_words(first) < 0.35:
        return False
    # A generated password may begin like an expression, but its letters make no words.
    noise = (is_scrambled(value) or is_generated(value) or not _OPERATORS.fullmatch(value)) and share_in_words(
        value
    ) < 0.35
    if to_line_end and expect >= Expect.MIXED and len(value) >= 10 and not _CODE_LINE.fullmatch(value):
        return share_in_words(value) >= 0.35
    short = expect >= Expect.MIXED and 10 <= len(value) <= 64
    return not (noise and (short or _BASE64.fullmatch(value)) and not _ONLY_IN_CODE.search(value))
