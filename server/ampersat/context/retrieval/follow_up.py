"""Decides whether a draft goes on from the earlier turns, and builds its search query.

A follow-up such as "why is that?" names no subject, so it takes one from the earlier turns. The rules are for English.
"""

import enum
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ampersat.chat.file import Turn
from ampersat.context.attachment import Attachment
from ampersat.context.retrieval.citations import code_names
from ampersat.context.retrieval.task_words import TASK_TERMS, without_mentions
from ampersat.context.source import Question
from ampersat.index.search.query import Query, read_query, terms_in, with_earlier

_RECENT_TURNS = 4
_FEW_SUBJECTS = 2
_MAYBE_NEW, _SURELY_NEW = 0.4, 0.7
_USUAL_SUBJECTS = 4
_OUTPUT_CHARACTERS = 4000
_OPENING_CHARACTERS = 600
_EARLIER, _OLDER, _REPLY = 0.6, 0.3, 0.2

_ASKS_FOR_MORE = re.compile(
    r"(?i)\?|\b(why|how|what|where|which|explain|elaborate|continue|fix|show|more|go (on|ahead)|do (it|that)|wrong)\b"
)
_ASKS_FOR_USES = re.compile(r"(?i)\b(call(s|ed|ers?)|call sites?|use[sd]|usages?|invoke[sd]|test(s|ed))\b")
_NEW_TOPIC = re.compile(
    r"(?i)\b((new|different|separate|unrelated) (question|topic|subject|thing|note)|unrelated[:,]|separately[:,]"
    r"|something (else|different)[:.]|moving on|chang\w+ (the )?(subject|topic))"
)
_CONNECTIVE = re.compile(r"(?i)\W*(ok\w*\W+)?(and|but|so|or|also|then|now|what about|how about|what if)\b")
_PRONOUN = re.compile(
    r"""(?ix)
    # In "is it possible to", "it seems" and "how long does it take", the word stands for nothing.
    (?P<empty>
        \b(?:is|was|be)\ it\ (?:\w+\ ){1,2} (?: to\ (?!\w+\ (?:it|that|this)\b) | that\b )
      | \b(?:does|would)\ it\ (?:take|make\ sense)\b
      | \bit(?:'s|\ is)\ \w+\ to\b
      | \bit\ (?:seems|looks\ like|turns\ out)\b
      | \bthis\ (?:project|repo\w*|code\ ?base|library)\b
    )
    | \b(?:it|its|this|these|those|they|them|their|there(?=\s*[?.])|above|instead|you\ (?:said|mentioned))\b
    # "That" is no pronoun in "the function that parses" or "I know that we".
    | (?: ^\W* | [.?!,]\s+ ) that\b
    | \b(?:is|was|does|did|do|would|will|can|could|if|when|where|why|how|and|but)\ that\b
    | \b(?:about|after|at|before|by|for|from|in|into|like|of|on|to|with)\ that\b
    | \bthat (?= \s*(?:[.?!,]|$) | \ (?:in|to|for|with|on|off|without|per)\b )"""
)
_NOUN = re.compile(r"(?i)\b(?:the|an?|my|our|each|every)((?: [\w-]+){1,2})")
_ASKS_OF_THE_CODE = re.compile(r"(?i)\W*((and|but|so) )?(where|how|which|what|why|when|who|does|is)\b(?!.*\byour?\b)")
# With no other words than these, a message asks for the last reply in another form.
_OF_A_REPLY = terms_in("""
again answer apply block bullet change checklist code complete concise diff edit english entire file final format full
give jargon last line list longer markdown number numbered paragraph patch plain point previous put rephrase reply
response restate rewrite sentence send separate simple simply single step summary table term tldr translate two unified
verbose version whole word write three five
chinese dutch french german italian japanese korean portuguese russian spanish
""")


class Link(enum.Enum):
    """How a message stands to the turns before it."""

    NEW = enum.auto()
    """It has a subject of its own."""
    UNSURE = enum.auto()
    """It can stand alone, and yet may go on from them."""
    FOLLOW_UP = enum.auto()
    """It takes its subject from them."""
    ABOUT_REPLY = enum.auto()
    """It asks for the last reply in another form, as in "give me diffs"."""


@dataclass(frozen=True)
class Topic:
    """What a draft is about: the `query` to search for, which may be empty, and the `turns` on the same subject."""

    query: Query
    link: Link
    turns: Sequence[Turn] = ()


def asks_for_uses(words: str) -> bool:
    """Returns whether a follow-up asks where its subject is called, used or tested."""
    return bool(_ASKS_FOR_USES.search(words[:_OPENING_CHARACTERS]))


def topic_of(question: Question, coverage: Callable[[Query], float]) -> Topic:
    """Reads a draft. `coverage` gives the largest share of a query that any one passage of the project holds."""
    turns: list[Turn] = []
    for turn in question.scope.chat.turns[-_RECENT_TURNS:]:
        words = turn.message.body.words
        turns = [*turns, turn] if _link(words, turns, coverage) is not Link.NEW else [turn]
    words = without_mentions(question.words) if question.mentioned else question.words
    query = _own_query(words, question.mentioned)
    link = _link(words, turns, coverage)
    if query.is_small_talk and link is not Link.ABOUT_REPLY and not _ASKS_FOR_MORE.search(words):
        return Topic(Query(), Link.NEW)
    if question.mentioned and link is not Link.NEW:
        # In "and is this one right? @b.py", the pronoun means the mention.
        link = Link.UNSURE
    if link is Link.FOLLOW_UP:
        # The many words of a long follow-up must not outweigh its subject.
        weight = _EARLIER * max(1, len(query.subjects) / _USUAL_SUBJECTS)
        return Topic(with_earlier(query, _query_of_turns(turns), weight), link, turns)
    is_empty = query.is_small_talk or link is Link.ABOUT_REPLY
    return Topic(Query() if is_empty else query, link, () if link is Link.NEW else turns[-1:])


def query_with_history(question: Question) -> Query:
    """Returns a query for all that the draft may be about. Unlike `topic_of`, it needs no index."""
    words = without_mentions(question.words) if question.mentioned else question.words
    query, turns = _own_query(words, question.mentioned), question.scope.chat.turns[-_RECENT_TURNS:]
    return with_earlier(query, _query_of_turns(turns), _EARLIER) if turns else query


def _own_query(words: str, mentioned: Sequence[Attachment]) -> Query:
    outputs = [attachment.text[-_OUTPUT_CHARACTERS:] for attachment in mentioned if attachment.is_output]
    if outputs and read_query(words).subjects <= TASK_TERMS:
        # In "find the cause of this failure", only the output says what to look for.
        words = ""
    query = read_query("\n".join([words.strip(), *outputs]))
    if not query.is_small_talk and (subjects := " ".join(dict.fromkeys(filter(None, map(_subject, mentioned))))):
        # In "is @#parse tested?", the rest of the words mean little without the mention.
        return read_query("\n".join([f"{subjects} {words.strip()}", *outputs]))
    return query


def _subject(attachment: Attachment) -> str:
    """Returns the name of a mentioned definition, or of a file without its folder and extension."""
    if not attachment.lines or attachment.tag == "usage":
        return ""
    return str(dict(attachment.attributes).get("name") or PurePosixPath(attachment.path or "").stem)


def _link(message: str, turns: Sequence[Turn], coverage: Callable[[Query], float]) -> Link:
    words = message.strip()[:_OPENING_CHARACTERS]
    if not turns or _NEW_TOPIC.search(words):
        return Link.NEW
    asked = read_query(words)
    if terms_in(words) & _OF_A_REPLY and asked.subjects <= _OF_A_REPLY and not _ASKS_OF_THE_CODE.match(words):
        return Link.ABOUT_REPLY
    said = terms_in(" ".join(_said(turn) for turn in turns))

    def names_new_code(text: str) -> bool:
        return any(terms_in(name) - said for name in code_names(text))

    fresh = asked.subjects - said
    if pronoun := next((found for found in _PRONOUN.finditer(words) if not found["empty"]), None):
        before = words[: pronoun.start()]
        if not names_new_code(before):
            # The pronoun may stand for a noun before it. It does if the message then describes some code well.
            described = coverage(asked) if terms_in(" ".join(_NOUN.findall(before))) & fresh else 0
            return Link.NEW if described >= _SURELY_NEW else Link.UNSURE if described >= _MAYBE_NEW else Link.FOLLOW_UP
    if names_new_code(words):
        return Link.NEW if fresh == asked.subjects else Link.UNSURE
    return Link.FOLLOW_UP if len(fresh) <= _FEW_SUBJECTS + bool(_CONNECTIVE.match(words)) else Link.UNSURE


def _said(turn: Turn) -> str:
    """Returns a turn's question and the names in its reply. A long reply's other words would match any draft."""
    reply = turn.reply.body.text if turn.reply else ""
    return " ".join([turn.message.body.words[:_OUTPUT_CHARACTERS], reply[:_OPENING_CHARACTERS], *code_names(reply)])


def _query_of_turns(turns: Sequence[Turn]) -> Query:
    """Returns the subject of some turns, in which the older ones count for less."""
    earlier = Query()
    for turn in turns:
        asked = read_query(turn.message.body.words)
        earlier = earlier if asked.is_small_talk else with_earlier(asked, earlier, _OLDER)
        if turn.reply:
            # The first line keeps the names from counting as a headline.
            names = read_query(" ".join(["\n-\n", *code_names(turn.reply.body.text)]))
            earlier = with_earlier(earlier, names, _REPLY)
    return earlier
