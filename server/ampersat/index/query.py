"""What a message asks to have looked up: its terms, the names and paths that it quotes, and the kind of file."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from ampersat.index import terms
from ampersat.index.roles import Role

MAX_CHARACTERS = 20_000
MAX_TERMS = 120
_MOST_NAMES = 60
_MOST_PLACES = 60
_OPENING_WEIGHT = 3.0
_LONGEST_OPENING = 240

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
_TALK_TERMS = frozenset(map(terms.stem, _TALK.split()))

_WORD = re.compile(r"\w+")
_SENTENCE_END = re.compile(r"\n|(?<=[a-z)][.?!]) (?=[A-Z])")
_NAME = re.compile(r"(?<![\w/\\])(?:[^\W\d]\w*)(?![\w/\\])")
_PLACE = re.compile(
    r"(?<![\w./\\@-])(?P<path>[\w./\\@-]*\w[./\\][\w./\\@-]*\w)"
    r"""(?:(?:["']?,? (?:on )?line |[:(]|#L)(?P<line>\d{1,7}))?(?:,? in (?P<name>\w+))?"""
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
class Place:
    """A path or a dotted name as its parts, with the line and function that a stack trace gives."""

    parts: tuple[str, ...]
    line: int | None = None
    name: str | None = None


@dataclass(frozen=True)
class Query:
    """`terms` and `names` have weights. `words` gives a word of the message for each term, to say what matched."""

    text: str = ""
    terms: Mapping[str, float] = field(default_factory=dict)
    words: Mapping[str, str] = field(default_factory=dict)
    names: Mapping[str, float] = field(default_factory=dict)
    places: tuple[Place, ...] = ()
    roles: frozenset[Role] = frozenset()

    @property
    def subjects(self) -> set[str]:
        """The terms that are more than talk."""
        return {term for term in self.terms if term not in _TALK_TERMS}

    @property
    def is_talk(self) -> bool:
        """Whether there is nothing to look up, as in a greeting."""
        return not (self.subjects or self.places or self.names.keys() - {self.text})


def read_query(message: str) -> Query:
    """The opening sentence weighs most, since it usually says what the rest is about."""
    text = message.strip()
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n{text[-MAX_CHARACTERS // 2 :]}"
    opening = _SENTENCE_END.split(text[:_LONGEST_OPENING], maxsplit=1)[0]
    counts, words = _terms(text)
    leading = _terms(opening)[0]
    weights = {term: 1 + math.log(count) + (_OPENING_WEIGHT - 1) * (term in leading) for term, count in counts.items()}
    places = tuple(dict.fromkeys(map(_place, _PLACE.finditer(text))))
    roles = frozenset(role for role, pattern in _ASKS_FOR.items() if pattern.search(opening))
    return Query(text, _heaviest(weights, MAX_TERMS), words, _names(text, opening), places[-_MOST_PLACES:], roles)


def continuing(query: Query, earlier: Query, weight: float) -> Query:
    """A follow-up, with what was asked before it at a lower weight."""

    def blend(now: Mapping[str, float], before: Mapping[str, float], most: int) -> dict[str, float]:
        return _heaviest({key: now.get(key, 0) + weight * before.get(key, 0) for key in {**before, **now}}, most)

    own = {term: query.terms[term] for term in query.subjects}
    return Query(
        f"{query.text} {earlier.text}",
        blend(own, earlier.terms, MAX_TERMS),
        {**earlier.words, **query.words},
        blend(query.names, earlier.names, _MOST_NAMES),
        query.places or earlier.places,
        query.roles or earlier.roles,
    )


def _heaviest(weights: Mapping[str, float], most: int) -> dict[str, float]:
    return dict(sorted(weights.items(), key=lambda item: -item[1])[:most])


def _terms(text: str) -> tuple[Counter[str], dict[str, str]]:
    counts: Counter[str] = Counter()
    words: dict[str, str] = {}
    for word, count in Counter(_WORD.findall(text)).items():
        if word.lower() not in FILLER:
            for term in terms.spelled(word):
                if term not in FILLER:
                    counts[term] += count
                    words.setdefault(term, word)
    return counts, words


def _names(text: str, opening: str) -> dict[str, float]:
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
            weights.setdefault(word, _OPENING_WEIGHT if start < len(opening) else 1.0)
    return _heaviest(weights, _MOST_NAMES)


def _place(found: re.Match[str]) -> Place:
    parts = tuple(part for part in re.split(r"[/\\]+", found["path"]) if part.strip("."))
    return Place(parts, int(found["line"]) if found["line"] else None, found["name"])
