"""Finds the values that belong to secret names, whether they are assigned to the name or stand apart from it."""

import re
from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.judging import Expect, is_secret
from ampersat.privacy.secrets.name_search import name_spans
from ampersat.privacy.secrets.names import secret_name
from ampersat.privacy.secrets.patterns import GAP, MARGIN, NEXT_LINE, lazy, line_before
from ampersat.privacy.secrets.randomness import is_scrambled
from ampersat.privacy.secrets.values import Span, bare_value, block_value, starts_a_string, string_value, word_value
from ampersat.privacy.secrets.views import Views

_TYPE = r"(?::[ \t]?&?(?:'static )?[A-Za-z][\w.]{1,30}(?:\[[\w, |]{1,30}\]|\?| \| \w{1,20})?| string|\[\w{0,20}\])"
_WRAPPER = r"(?:(?:Secret(?:Str|Bytes)?|Some|String::from|new String|\[\]byte|Buffer\.from)\(|\()"
_VALUE_KEY = r"""["']?(?i:(?:parameter|string|secret)?_?value|default|content)["']?[ \t]*(?:=>|[:=])[ \t]*"""
_OTHER_FIELD = (
    r"""["']?(?i:type|description|sensitive|noecho|id|class|sync)["']?[ \t]*[:=][ \t]*"""
    r"""(?:"[^"\n]{0,200}"|[\w"']{1,30}),?"""
)
# Each way to get from the end of a name to its value. The first that fits is taken.
_LINK = lazy(
    rf"""(?P<field>["']?(?:,|[ \t]\{{|:(?=\r?\n))?(?:{GAP}(?:{_OTHER_FIELD}|#[^\n]{{0,200}}+)){{0,3}}"""
    rf"""{GAP}(?<![\w.-]){_VALUE_KEY})"""
    rf"""|(?P<element>(?:</(?:key|name|param-name|Name|Key)>|["'][^<>\n]{{0,100}}>){GAP}<(?:string|[vV]alue|param-value)>"""
    rf"""|["']?(?:[ \t]+[\w:-]+="[^"\n]{{0,100}}"){{0,5}}(?<!-)>)"""
    rf"""|(?P<compared>["']?\]?[ \t]*[=!]==?[ \t]*(?=["']))"""
    rf"""|(?P<fallback>(?:["'][\])])?[ \t]*(?:\|\|=?|\?\?=?|\?:|\bor\b){GAP})"""
    rf"""|(?P<assigned>(?:["'`]\]?|\]|{_TYPE}(?=[ \t]+=[ \t]|[ \t]?=[ \t]?["'][^\s,)]))?"""
    rf"""[ \t]{{0,80}}+(?P<sign>:{{1,3}}=|=>(?=[\s"'])|\?=|:(?!:)|=(?!=))[ \t]{{0,80}}+)"""
    rf"""|(?P<argument>["'],{GAP}(?:(?:defaultValue|fallback) ?[=:] ?)?)"""
    rf"""|(?P<called>\({GAP})"""
    r"""|(?P<spaced>["']?[ \t]{1,80}+(?:is:? )?)"""
)
_BEFORE_STRING = lazy(rf"{_WRAPPER}?{GAP}")
_USER = lazy(rf"""[(\[]?{GAP}(?:"[^"\n]{{1,100}}"|'[^'\n]{{1,100}}'),{GAP}(?=["'][^\n]{{1,200}}?["']\s*[)\]])""")
_BLOCK = lazy(r"[|>][+-]?(?=[ \t]*\r?\n)")
_ELEMENT_TEXT = lazy(rf"{GAP}(?:<!\[CDATA\[([^\n]{{1,4000}}?)\]\]>|([^<\n]{{1,8000}}+)){GAP}</")
_DEFAULT = lazy(r"-?([^}\n]{1,200})\}")
_LINE_START = lazy(rf"{MARGIN}[ \t]*(?:[#;]+ ?|- |(?P<shell>(?:export|ENV|ARG|set|SET) ))?")
# This reads backwards from a name, to find `name: `, `key="` and the like.
_NAME_FIELD = lazy(r"""["']?[ \t]*(?:>=|[:=])?[ \t]*["']?(?:eman|yek|elbairav|di)""")
_VALUE_BEFORE = lazy(
    rf"""(?:- |\{{{GAP}|<[\w:-]+ ){_VALUE_KEY}(?P<value>"[^"\n]*+"|'[^'\n]*+'|[^\s,]++),?(?:{NEXT_LINE}|[ \t]*)"""
    r"""["']?(?i:name|key)["']?[ \t]*[:=][ \t]*["']?\Z"""
)
_CALL = lazy(rf"""[\w\]]\({GAP}["']\Z""")
_DIRECTIVE = lazy(r"(?:\b(?:ENV|ARG|define|setenv|SetEnv|setx|set -\w+|login \S+)[ \t]+)$")
_PLAIN = lazy(r"[a-z]+(?:-[a-z]+)*[ \t]*(?:#.*)?(?:\r?\n|\Z)")
_STATEMENT = lazy(r"[\w.]*(?:[,()\[{]+|[(\[][^\n]*[)\]],?)[ \t]*(?:\r?\n|\Z)")
_SQL = lazy(r"(?i)\b(?:user|role|login|with|encrypted|set)\b")


def named_values(views: Views) -> Iterator[Secret]:
    """Finds the values of secret names."""
    text, done = views.text, 0
    for start, end in name_spans(views):
        if end > done and (name := secret_name(text[start:end])):
            for span in _values(text, start, end, name.expect):
                yield Secret(*span, name.kind)
                done = max(done, span[1])


def _values(text: str, start: int, end: int, expect: Expect) -> Iterator[Span]:
    before = line_before(text, start)
    in_record = _NAME_FIELD.match(before[:-21:-1].lower())
    if in_record:
        yield from _value_before(text, start, expect)
    link = _LINK.match(text, end)
    if not link:
        return
    name, at, unsure = text[start:end], link.end(), min(expect, Expect.MIXED)
    if name.lower().endswith(("auth", "credential", "credentials", "login")) and (user := _USER.match(text, at)):
        if link["called"] or text[at] in "([":
            yield from string_value(text, user.end(), Expect.MIXED)
        return
    match link.lastgroup:
        case "field" if _CALL.search(text, max(0, start - 80), start):
            yield from string_value(text, at, expect if name.isupper() else unsure)
        case "field" if in_record or text[end] == ":" or before.endswith("<"):
            yield from _any_value(text, at, expect, literal=":" in link[0][-3:], to_line_end="\n" in link[0])
        case "element" if (found := _ELEMENT_TEXT.match(text, at)) and ("<" in before or "<" in link[0]):
            first, value = found.start(found.lastindex or 0), found[found.lastindex or 0].rstrip()
            if is_secret(value, expect if before.endswith("<") or "<" in link[0] else unsure):
                yield first, first + len(value)
        case "assigned":
            yield from _assigned(text, before, name, link, expect)
        case "argument" if name.startswith("--") or _CALL.search(text, max(0, start - 80), start):
            yield from string_value(text, at, expect if name.isupper() else unsure)
        case "argument" if before.endswith(('("', "('")):
            yield from string_value(text, at, min(expect, Expect.TOKEN))
        case "fallback":
            yield from string_value(text, at, expect)
        case "compared" | "called" if secret_name(name.rpartition(".")[2]):
            yield from string_value(text, at, unsure)
        case "spaced":
            yield from _spaced(text, before, name, at, expect)


def _assigned(text: str, before: str, name: str, link: re.Match[str], expect: Expect) -> Iterator[Span]:
    at = link.end()
    if before.endswith("${") and (default := _DEFAULT.match(text, at)):
        if is_secret(default[1], expect) and not default[1].startswith("?"):
            yield default.span(1)
        return
    # A conditional expression and the report of a test runner have colons too.
    if link["sign"] == ":" and (before.endswith(("? ", '? "', "? '")) or name == "PASS"):
        expect = min(expect, Expect.KEY)
    if not starts_a_string(text, at) and (lead := _BEFORE_STRING.match(text, at)) and starts_a_string(text, lead.end()):
        # On a line of its own, a string may be the next key.
        yield from string_value(text, lead.end(), min(expect, Expect.TOKEN if "\n" in lead[0] else Expect.MIXED))
        return
    line, tight = _LINE_START.fullmatch(before), link[0] == "="
    if tight:
        literal = _is_parameter(before, name) or (name.isupper() and _is_variable(text, before, at))
    else:
        literal = bool(line) and link["sign"] == ":" and _is_yaml_word(text, at, name, expect)
    # In a shell, a command may follow a variable on its line.
    shell = tight and line and (name.isupper() or line["shell"]) and text.startswith(" ", word_value(text, at)[1])
    to_line_end = bool(line) and not shell and not name.startswith("--")
    yield from _any_value(text, at, expect, literal=literal, to_line_end=to_line_end)


def _is_parameter(before: str, name: str) -> bool:
    """Returns whether `name=` is an option, or part of a query or a connection string."""
    minified = before.endswith(";") and "." in name
    return name.startswith("-") or (before.endswith((";", "; ", "?", "&", '"', "'")) and not minified)


def _is_variable(text: str, before: str, at: int) -> bool:
    """Returns whether `NAME=` sets an environment variable, and is not an argument or a statement in code."""
    return not before.endswith(("(", ", ", ",", ";", "{")) and not _STATEMENT.match(text, at, at + 200)


def _is_yaml_word(text: str, at: int, name: str, expect: Expect) -> bool:
    """Returns whether small letters after a colon are a YAML value, and not a type or a variable."""
    if not (name.isupper() or (name.islower() and expect >= Expect.PASSWORD)) or not _PLAIN.match(text, at, at + 200):
        return False
    return not text[max(0, at - 200) : at].rpartition("\n")[0].rstrip().endswith((",", "{", "(", ";"))


def _any_value(text: str, at: int, expect: Expect, *, literal: bool, to_line_end: bool) -> Iterator[Span]:
    if starts_a_string(text, at):
        return string_value(text, at, expect)
    if block := _BLOCK.match(text, at):
        return block_value(text, block.end(), expect)
    if text.startswith(("\r", "\n"), at):
        return block_value(text, at, Expect.KEY) if text[at - 1] == ":" else iter(())
    return bare_value(text, at, expect, literal=literal, to_line_end=to_line_end)


def _spaced(text: str, before: str, name: str, at: int, expect: Expect) -> Iterator[Span]:
    """Yields the value of an option, a directive or a clause of SQL. In prose, only a generated value counts."""
    quoted = starts_a_string(text, at)
    if text.startswith("`", at) or name.lower() == "pass" or before.endswith("/"):
        return
    if name.startswith("--") or (name.startswith("-") and before.endswith(" ")):
        # Help texts go on in plain words after an option.
        expect = expect if quoted else min(expect, Expect.MIXED)
    elif quoted and name.lower() == "password" and text[at] == "'" and _SQL.search(before):
        expect = Expect.CERTAIN if name.isupper() else Expect.MIXED
    elif _DIRECTIVE.search(before[-80:]) or (expect is Expect.CERTAIN and _LINE_START.fullmatch(before)):
        expect = expect if quoted or name.islower() or "ENV" in before else min(expect, Expect.MIXED)
    elif not _LINE_START.fullmatch(before) or not (quoted or is_scrambled(text[at : at + 40].partition(" ")[0])):
        expect = min(expect, Expect.TOKEN)
    else:
        expect = min(expect, Expect.MIXED)
    if quoted:
        yield from string_value(text, at, expect)
    elif not text.startswith("-", at):
        literal = name.startswith("-") or expect > Expect.MIXED
        yield from bare_value(text, at, expect, literal=literal, to_line_end=False)


def _value_before(text: str, start: int, expect: Expect) -> Iterator[Span]:
    """Yields the value of a record that gives it ahead of the name."""
    window = max(0, start - 300)
    if "alue" in text[window:start] and (found := _VALUE_BEFORE.search(text, window, start)):
        yield from _any_value(text, found.start("value"), expect, literal=True, to_line_end=False)
