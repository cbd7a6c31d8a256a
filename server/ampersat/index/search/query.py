"""What a message asks to have looked up: its terms, the names and paths that it quotes, and the kind of file."""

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

_FILLER = """
a about above actually after again all already also always am an and another any anybody anyone anything anyway are
aren as at be because been before being below both but by can cannot could couldn did didn do does doesn doing don
during each either else etc even ever for from further had has hasn have haven having he her here him his how however
i if in instead into is isn it its itself just ll may maybe me might more most much must my no nor not now of off on
once only or other our ours out over perhaps quite rather re really same she should shouldn since so some something
still such than that the their them then there these they this those though through to too under until up us ve very
via was wasn we well were what whatever when where whether which while who whom whose why will with within without won
would wouldn yet you your yours hello hi hey thanks thank thx please ok okay yes yeah yep nope sure sorry cheers bye
"""
# These are looked up in a question, but a message of nothing else is talk.
_TALK = """
agree ahead alright answer awesome bad better brief bit carry clear continue cool correct detail done elaborate evening
example exactly excellent explain fine fix go good got great help idea keep know let like little look lot love make
mean morning nice one perfect proceed right say see sense short shorter show simpler sound stop summarize summarise
tell thing think try understand understood way work worked wrong
"""
FILLER = frozenset(_FILLER.split())
_TALK_WORDS = frozenset(_TALK.split())
_TALK_TERMS = frozenset(map(terms.stem, _TALK_WORDS))

_WORD = re.compile(r"\w+")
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
    """The mappings give weights, but for `words`, which has a word of the message for each term.

    `gist` holds the terms of its sentences, without those of pasted code and logs. `pairs` are neighbouring words as
    one term, since "retry policy" is `RetryPolicy` in code. `names` are spelled as code is.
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
        """The terms that are more than talk."""
        return self.terms.keys() - _TALK_TERMS

    @property
    def is_talk(self) -> bool:
        """Whether there is nothing to look up, as in a greeting."""
        names = (name for name in self.names if name.lower() not in FILLER and name.lower() not in _TALK_WORDS)
        return not (self.subjects or any(names))


def read_query(message: str) -> Query:
    text = message.strip()
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    headline = _headline(text)
    counts, words = _terms(text)
    leading = _terms(headline)[0]
    prose = "\n".join(filter(_is_prose, text.split("\n")))
    spoken = _terms(prose)[0]
    weights = {term: 1 + math.log(count) / 2 + _HEADLINE * (term in leading) for term, count in counts.items()}
    weights = _heaviest(weights, MAX_TERMS)
    gist = {t: weight + _HEADLINE * (t in leading) for t, weight in weights.items() if t in leading or t in spoken}
    pairs = {**dict.fromkeys(_pairs(text), 1.0), **dict.fromkeys(_pairs(headline), _HEADLINE)}
    return Query(
        text if text.startswith(headline) else f"{headline}\n{text}",
        weights,
        gist,
        _heaviest({pair: weight for pair, weight in pairs.items() if pair not in counts}, _MAX_PAIRS),
        # Pasted code names what it uses, and the sentences name what it is about.
        _names(prose, headline) | _names(headline, headline) or _names(text, headline),
        words,
        tuple(dict.fromkeys(map(_place, _PLACE.finditer(text))))[-_MAX_PLACES:],
        _roles(headline),
    )


def continuing(query: Query, earlier: Query, weight: float) -> Query:
    """A follow-up, with what was asked before it at a lower weight."""

    def blend(now: Mapping[str, float], before: Mapping[str, float]) -> dict[str, float]:
        keys = (key for key in {**before, **now} if key not in _TALK_TERMS)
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
    """The sentence that says what the rest is about: the first that is more than talk, or the last after a paste."""
    sentences = [sentence[:_LONGEST_HEADLINE] for sentence in _SENTENCE_END.split(text) if sentence.strip()]
    if _PASTED.match(text):
        sentences.reverse()
    return next((s for s in sentences if _terms(s)[0].keys() - _TALK_TERMS), text[:_LONGEST_HEADLINE])


def _roles(headline: str) -> frozenset[Role]:
    """The kinds of file that it asks for, in words or by naming one. Any dotted name would pass for OTHER."""
    named = {role_of(place["path"], "") for place in _PLACE.finditer(headline)} - {Role.SOURCE, Role.OTHER}
    return frozenset(named.union(role for role, pattern in _ASKS_FOR.items() if pattern.search(headline)))


def _is_prose(line: str) -> bool:
    return len(_TWO_WORDS.findall(line)) >= 2 and not line.lstrip().startswith(("File ", "at "))


def _heaviest(weights: Mapping[str, float], most: int) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:most])


def _terms(text: str) -> tuple[Counter[str], dict[str, str]]:
    counts: Counter[str] = Counter()
    words: dict[str, str] = {}
    for word, count in Counter(_WORD.findall(text)).items():
        for term in _terms_of(word):
            counts[term] += count
            words.setdefault(term, word)
    return counts, words


@functools.lru_cache(maxsize=16_384)
def _terms_of(word: str) -> tuple[str, ...]:
    return () if word.lower() in FILLER else tuple(term for term in terms.spelled(word) if term not in FILLER)


def _pairs(text: str) -> list[str]:
    neighbours = itertools.pairwise(_LETTERS.findall(text.lower()))
    return [terms.stem(a + b) for a, b in neighbours if a not in FILLER and b not in FILLER]


def _names(text: str, headline: str) -> dict[str, float]:
    """Words that are written as code is: compounds, and words that are called, quoted or qualified."""
    weights: dict[str, float] = {}
    for found in _NAME.finditer(text):
        word, start, end = found[0], *found.span()
        before, after = text[max(0, start - 2) : start], text[end : end + 2]
        compound = "_" in word or (word[1:] != word[1:].lower() and not word.isupper())
        marked = before.endswith((".", "`", "::", "#")) or after.startswith(("(", "`", "::"))
        qualifies = after[:1] == "." and after[1:].isidentifier()
        proper = word[0].isupper() and before[-1:] == " " and before[0].isalnum() and word.lower() not in FILLER
        if compound or marked or qualifies or proper or word == text:
            weights.setdefault(word, _HEADLINE if word in headline else 1.0)
    return _heaviest(weights, _MAX_NAMES)


def _place(found: re.Match[str]) -> QuotedPath:
    parts = tuple(part for part in re.split(r"[/\\]+", found["path"]) if part.strip("."))
    return QuotedPath(parts, int(found["line"]) if found["line"] else None)
