"""Parses and writes mentions, such as `@src/cart.py:10-20` and `@#parse`.

Where a mention ends depends on what exists: the dot in `@notes.` may belong to a file name or to the sentence. So this
module gives candidates, longest first, and the caller looks them up.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass

from ampersat.libraries.library import SCHEME

MAX_LENGTH = 2048
_MAX_CANDIDATES = 48

KINDS = {
    "": "file",
    "#": "symbol",
    ":": "directory",
    ">": "terminal",
    "$": "status",
    "?": "turn",
    "!": "url",
    "~": "memory",
}
"""Maps each sigil, which is the character after the `@`, to its module in `ampersat.context.mentions`."""
SIGILS = "".join(KINDS)

# `@~/notes.md` is a path in the home folder, so its `~` is not a sigil.
_SIGIL = rf"(?:(?!~[/\\])[{re.escape(SIGILS)}])?"
_QUOTED = r'"(?P<straight>(?:[^"\r\n]|""){1,1024})"|“(?P<curly>[^”\r\n]{1,1024})”'
START = r"(?<![A-Za-z0-9\\])@"
_MENTION = re.compile(rf"@(?P<sigil>{_SIGIL})(?:{_QUOTED})?(?P<rest>[^\s`]{{0,{MAX_LENGTH}}})")
_TYPING = re.compile(rf'{START}(?={_SIGIL}(?:"[^"\r\n]*(?:"[^\s`]*)?|[^\s`"]*)\Z)')

_WIDE_PUNCTUATION = "\u2010-\u2027\u3001-\u3003\u3008-\u301f\uff01\uff08\uff09\uff0c\uff0e\uff1a\uff1b\uff1f"
# A mention may end before punctuation that does not join two words, or where a script without spaces begins.
_END = re.compile(
    rf"""(?=[,;)\]}}!?*'"|<>{_WIDE_PUNCTUATION}»]|--|\.\.\.|[.:_~/\\(#-]++(?!\w))|(?<=[!-~])(?=[\u0e00-\u0eff\u2190-\U0010ffff])"""
)
_CLOSING = ".,;:!?*_~'\"»>"
_BRACKETS = {")": "(", "]": "[", "}": "{"}
_LINES = re.compile(r"(?::|#L?)(?P<first>\d{1,9})(?::\d+)?(?:[-–]L?(?P<last>\d{1,9}))?\Z")
_NAME = re.compile(r"(?:#|::)(?P<name>[\w$~][\w$.:~-]*(?<![.:-])[?!=]?)\Z")
_BARE = re.compile(rf"(?![{re.escape(SIGILS)}“])[^\s`\"\\]*[^\s`\"\\.,;:!?*_~')\]}}>]")


@dataclass(frozen=True)
class Candidate:
    """One way to interpret a mention.

    The mention's first `length` characters name `target`, and perhaps some `lines` or the `name` of a definition in it.
    """

    length: int
    target: str
    lines: tuple[int, int] | None = None
    name: str | None = None


@dataclass(frozen=True)
class Mention:
    """A mention as it was typed, before anything is looked up."""

    start: int
    """The offset of the `@` in the text that was parsed, which is usually a message's body."""
    typed: str
    """The text from the `@` to the next space outside quotes, so its end may belong to the sentence."""
    sigil: str
    """The character after the `@` that selects the kind of mention. It is empty for a file."""
    quoted: str | None
    """The text between the quotes of a mention such as `@"my notes.md"`."""
    rest: str
    """The text after the sigil, or after the closing quote."""

    def candidates(self) -> Iterator[Candidate]:
        """Yields each target that the text after the sigil may name, longest first."""
        if self.quoted is not None:
            yield Candidate(self._rest_offset, self.quoted)
        else:
            yield from (Candidate(self._rest_offset + len(text), text) for text in self._prefixes())

    def places(self) -> Iterator[Candidate]:
        """Yields the candidates of a file mention, each as a whole path and then as a path with lines or a name."""
        for text in self._prefixes():
            length = self._rest_offset + len(text)
            if self.quoted is None:
                yield Candidate(length, text)
            found = _LINES.search(text) or _NAME.search(text)
            if found and bool(found.start()) == (self.quoted is None):
                path = self.quoted or text[: found.start()]
                if found.re is _NAME:
                    yield Candidate(length, path, name=found["name"].replace("::", "."))
                else:
                    yield Candidate(length, path, (int(found["first"]), int(found["last"] or found["first"])))
        if self.quoted is not None:
            yield Candidate(self._rest_offset, self.quoted)

    @property
    def likeliest(self) -> Candidate:
        """The best guess that needs no look-up: everything but the punctuation that closes a sentence."""
        if self.quoted is not None:
            return next(self.places())
        text = re.split(rf"[{_WIDE_PUNCTUATION}]|(?<![A-Za-z0-9/\\])(?<!lib:)@", self.rest)[0]
        while text and (text[-1] in _CLOSING or _ends_in_unmatched_bracket(text)):
            text = text[:-1]
        return Candidate(self._rest_offset + len(text), text)

    @property
    def is_deliberate(self) -> bool:
        """Whether this looks meant as a mention, so that a failure to resolve it is worth a warning."""
        target = self.likeliest.target
        return bool(
            target and (self.sigil or self.quoted or re.search(r"\Alib:|\w[/\\]|[/\\]\w|\.[A-Za-z]\w*", target))
        )

    @property
    def _rest_offset(self) -> int:
        return len(self.typed) - len(self.rest)

    def _prefixes(self) -> list[str]:
        ends = sorted({found.start() for found in _END.finditer(self.rest)} - {0})[:_MAX_CANDIDATES]
        return [self.rest[:end] for end in (len(self.rest), *reversed(ends)) if end]


def _ends_in_unmatched_bracket(text: str) -> bool:
    return text[-1] in _BRACKETS and text.count(text[-1]) > text.count(_BRACKETS[text[-1]])


def mention_at(text: str, start: int) -> Mention | None:
    """Returns the mention whose `@` is at `start`, or None for a bare `@` or sigil."""
    found = _MENTION.match(text, start)
    if not found:
        return None
    quoted = found["straight"].replace('""', '"') if found["straight"] else found["curly"]
    if quoted is None and not found["rest"]:
        return None
    return Mention(start, found[0], found["sigil"], quoted, found["rest"])


def sigil_of(typed: str) -> str:
    """Returns the sigil of text that starts with `@`. It is empty for a file."""
    found = _MENTION.match(typed)
    return found["sigil"] if found else ""


def being_typed(line: str) -> int | None:
    """Returns the offset of the unfinished mention at the end of `line`, if there is one."""
    starts = [found.start() for found in _TYPING.finditer(line, max(0, len(line) - MAX_LENGTH))]
    # An `@` after a slash or `lib:` is part of the path, as in node_modules/@types.
    own = [start for start in starts if start == starts[0] or not line.endswith(("/", " ", SCHEME), 0, start)]
    return own[-1] if own else None


def spellings(path: str) -> list[str]:
    """Returns the paths that a typed path may mean.

    They are the path itself, the path with a Markdown formatter's changes undone (`**init**.py` was `__init__.py`), and
    both of those with forward slashes in place of backslashes.
    """
    unformatted = re.sub(r"\*\*(\w+)\*\*", r"__\1__", re.sub(r"\\([_*\[\]()#~!&<>$])", r"\1", path))
    unformatted = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), unformatted)
    return list(dict.fromkeys([path, unformatted, path.replace("\\", "/"), unformatted.replace("\\", "/")]))


def write_mention(target: str, *, sigil: str = "", lines: tuple[int, int] | None = None, name: str = "") -> str:
    """Returns a mention of a file, or of a folder or note with its `sigil`, quoted if the parser needs that."""
    if target.startswith("~/"):
        target = f"./{target}"
    if "\n" in target or "\r" in target:
        target = re.sub(r"[\r\n\\&*]", lambda found: f"&#{ord(found[0])};", target)
    plain = _BARE.fullmatch(target) and not (_LINES.search(target) or _NAME.search(target))
    written = f"@{sigil}{target}" if plain else '@{}"{}"'.format(sigil, target.replace('"', '""'))
    if lines:
        return f"{written}:{lines[0]}" if lines[0] == lines[1] else f"{written}:{lines[0]}-{lines[1]}"
    return f"{written}#{name}" if name else written
