"""Turns a message into a search query: its terms, the names and paths it quotes, and the kinds of file it wants."""

import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from ampersat.index.roles import Role, role_of
from ampersat.index.search import terms

MAX_CHARACTERS = 20_000
MAX_TERMS = 120
_MAX_NAMES = 60
_MAX_PLACES = 60
_MAX_PAIRS = 60
_HEADLINE = 3.0
_LONGEST_HEADLINE = 240

_STOP_WORDS = """
a about above actually after again all already also always am an and another any anybody anyone anything anyway are
aren as at be because been before being below both but by can cannot could couldn did didn do does doesn doing don
during each either else etc even ever for from further had has hasn have haven having he her here him his how however
i if in instead into is isn it its itself just ll may maybe me might more most much must my no nor not now of off on
once only or other our ours out over perhaps quite rather re really same she should shouldn since so some something
still such than that the their them then there these they this those though through to too under until up us ve very
via was wasn we well were what whatever when where whether which while who whom whose why will with within without won
would wouldn yet you your yours hello hi hey thanks thank thx please ok okay yes yeah yep nope sure sorry cheers bye
"""
# These words are searched for as part of a question, but a message with no others needs no search.
_SMALL_TALK = """
agree ahead alright answer awesome bad better brief bit carry clear continue cool correct detail done elaborate evening
example exactly excellent explain fine fix go good got great help idea keep know let like little look lot love make
mean morning nice one perfect proceed right say see sense short shorter show simpler sound stop summarize summarise
tell thing think try understand understood way work worked wrong
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
_SMALL_TALK_WORDS = frozenset(_SMALL_TALK.split())
_SMALL_TALK_TERMS = frozenset(map(terms.stem, _SMALL_TALK_WORDS))

_WORD = re.compile(r"\w+")
_SPELLED = {"C#": "csharp", "F#": "fsharp", "C++": "cpp"}
_LANGUAGE = re.compile(r"\b(?:[CF]#|C\+\+)(?![\w#+])")
_LETTERS = re.compile(r"[a-z]+")
_TWO_WORDS = re.compile(r"(?<![^\W\d_])[^\W\d_]++ [^\W\d_]+")
_PASTED = re.compile(r"```|~~~|Traceback |Exception in |panic: |thread '|\$ |>>> ")
_SENTENCE_END = re.compile(r"\n|(?<=[a-z)][.?!]) (?=[A-Z])")
_NAME = re.compile(r"(?<![\w/\\])(?:[^\W\d]\w*)(?![\w/\\])")
_PLACE = re.compile(
    r"(?<![\w./\\@-])(?P<path>[./\\@-]*+[\w-]++[./\\][\w./\\@-]{0,300}\w)"
    r"""(?:(?:["']?,? (?:on )?line |[:(]|#L)(?P<line>\d{1,7}))?"""
)
_ASKS_FOR = {
    Role.TEST: re.compile(
        r"(?i)\b(tests|tested|(a|the|which|unit|failing|this|that|my) test|specs|fixtures?|coverage)\b"
    ),
    Role.DOCS: re.compile(r"(?i)\b(docs?|documentation|documented|readme|changelog|guide|tutorial|release notes)\b"),
    Role.EXAMPLE: re.compile(r"(?i)\b(examples|(an|the|which) example|demos?|benchmarks?)\b"),
    Role.OTHER: re.compile(
        r"(?i)\b(ci|workflows?|docker\w*|makefile|ya?ml|toml|css|stylesheets?|(config\w*) files?)\b"
    ),
    Role.GENERATED: re.compile(r"(?i)\b(vendored|lock ?file|generated (code|files?))\b"),
}


@dataclass(frozen=True)
class QuotedPath:
    """A path or a dotted name as its parts, with the line that a stack trace gives."""

    parts: tuple[str, ...]
    line: int | None = None


@dataclass(frozen=True)
class Query:
    """What to search for.

    `terms`, `gist`, `pairs` and `names` map to weights. `gist` holds the terms of the message's sentences, without
    those of pasted code and logs. `pairs` are neighbouring words as one term, since "retry policy" is `RetryPolicy` in
    code. `names` are identifiers, spelled exactly.

    `words` maps each term to a word of the message that it came from. `roles` are the kinds of file that the message
    asks for.
    """

    text: str = ""
    terms: Mapping[str, float] = field(default_factory=dict)
    gist: Mapping[str, float] = field(default_factory=dict)
    pairs: Mapping[str, float] = field(default_factory=dict)
    names: Mapping[str, float] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    places: tuple[QuotedPath, ...] = ()
    roles: frozenset[Role] = frozenset()

    @property
    def subjects(self) -> set[str]:
        """The terms that are not small talk."""
        return self.terms.keys() - _SMALL_TALK_TERMS

    @property
    def is_small_talk(self) -> bool:
        """Whether there is nothing to look up, as in a greeting."""
        names = (
            name for name in self.names if name.lower() not in STOP_WORDS and name.lower() not in _SMALL_TALK_WORDS
        )
        return not (self.subjects or any(names))


def read_query(message: str) -> Query:
    """Builds the query for a message. Of a very long one, only the start and the end are read."""
    text = message.strip()
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    headline = _headline(text)
    counts, words = _terms(text)
    leading = _terms(headline)[0]
    prose = "\n".join(filter(_is_prose, text.split("\n")))
    in_prose = _terms(prose)[0]
    weights = {term: 1 + math.log(count) / 2 + _HEADLINE * (term in leading) for term, count in counts.items()}
    weights = _heaviest(weights, MAX_TERMS)
    gist = {t: weight + _HEADLINE * (t in leading) for t, weight in weights.items() if t in leading or t in in_prose}
    pairs = {**dict.fromkeys(_pairs(text), 1.0), **dict.fromkeys(_pairs(headline), _HEADLINE)}
    return Query(
        text if text.startswith(headline) else f"{headline}\n{text}",
        weights,
        gist,
        _heaviest({pair: weight for pair, weight in pairs.items() if pair not in counts}, _MAX_PAIRS),
        # Pasted code names what it uses, and the sentences name what it is about.
        _names(prose, headline) | _names(headline, headline) or _names(text, headline),
        words,
        places_in(text)[-_MAX_PLACES:],
        _roles(headline),
    )


def terms_in(text: str) -> frozenset[str]:
    return frozenset(_terms(text)[0])


def places_in(text: str) -> tuple[QuotedPath, ...]:
    return tuple(dict.fromkeys(map(_place, _PLACE.finditer(text))))


def with_earlier(query: Query, earlier: Query, weight: float) -> Query:
    """Returns the query for a follow-up question, which includes the `earlier` query at a lower `weight`."""

    def blend(now: Mapping[str, float], before: Mapping[str, float]) -> dict[str, float]:
        keys = (key for key in {**before, **now} if key not in _SMALL_TALK_TERMS)
        return _heaviest({key: now.get(key, 0) + weight * before.get(key, 0) for key in keys}, MAX_TERMS)

    return Query(
        f"{query.text} {earlier.text}".strip(),
        blend(query.terms, earlier.terms),
        blend(query.gist, earlier.gist),
        blend(query.pairs, earlier.pairs),
        blend(query.names, earlier.names),
        {**earlier.words, **query.words},
        query.places or earlier.places,
        query.roles or earlier.roles,
    )


def _headline(text: str) -> str:
    """Returns the sentence that says what a message is about.

    That is the first one that is not small talk, or the last such if the message starts with pasted text.
    """
    sentences = [sentence[:_LONGEST_HEADLINE] for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    if _PASTED.match(text):
        sentences.reverse()
    return next((s for s in sentences if _terms(s)[0].keys() - _SMALL_TALK_TERMS), text[:_LONGEST_HEADLINE])


def _roles(headline: str) -> frozenset[Role]:
    """Returns the kinds of file that a headline asks for, in words or by naming such a file.

    A named file never counts as OTHER, since any dotted name would.
    """
    named = {role_of(place["path"], "") for place in _PLACE.finditer(headline)} - {Role.SOURCE, Role.OTHER}
    return frozenset(named.union(role for role, pattern in _ASKS_FOR.items() if pattern.search(headline)))


def _is_prose(line: str) -> bool:
    return len(_TWO_WORDS.findall(line)) >= 2 and not line.lstrip().startswith(("File ", "at "))


def _heaviest(weights: Mapping[str, float], most: int) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:most])


def _terms(text: str) -> tuple[Counter[str], dict[str, str]]:
    """Returns how often each term occurs, and the first word that gave it."""
    counts: Counter[str] = Counter()
    words: dict[str, str] = {}
    for word, count in Counter(_WORD.findall(_LANGUAGE.sub(lambda name: _SPELLED[name[0]], text))).items():
        for term in _terms_of(word):
            counts[term] += count
            words.setdefault(term, word)
    return counts, words


@functools.lru_cache(maxsize=16_384)
def _terms_of(word: str) -> tuple[str, ...]:
    return () if word.lower() in STOP_WORDS else tuple(term for term in terms.terms_of(word) if term not in STOP_WORDS)


def _pairs(text: str) -> list[str]:
    neighbours = itertools.pairwise(_LETTERS.findall(text.lower()))
    return [terms.stem(a + b) for a, b in neighbours if a not in STOP_WORDS and b not in STOP_WORDS]


def _names(text: str, headline: str) -> dict[str, float]:
    """Returns the words that look like identifiers, with weights: compounds, and those called, quoted or qualified."""
    weights: dict[str, float] = {}
    for found in _NAME.finditer(text):
        word, start, end = found[0], *found.span()
        before, after = text[max(0, start - 2) : start], text[end : end + 2]
        compound = "_" in word or (word[1:] != word[1:].lower() and not word.isupper())
        marked = before.endswith((".", "`", "::", "#")) or after.startswith(("(", "`", "::"))
        qualifies = after[:1] == "." and after[1:].isidentifier()
        proper = word[0].isupper() and before[-1:] == " " and before[0].isalnum() and word.lower() not in STOP_WORDS
        if compound or marked or qualifies or proper or word == text:
            weights.setdefault(word, _HEADLINE if word in headline else 1.0)
    return _heaviest(weights, _MAX_NAMES)


def _place(found: re.Match[str]) -> QuotedPath:
    parts = tuple(part for part in re.split(r"[/\\]+", found["path"]) if part.strip("."))
    return QuotedPath(parts, int(found["line"]) if found["line"] else None)
