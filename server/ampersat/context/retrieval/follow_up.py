"""Builds the search query for a draft, and finds the code that the last reply cited.

A follow-up such as "why is that?" names no subject, so it takes one from the earlier turns.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.retrieval.hits import read_hit
from ampersat.context.source import Question
from ampersat.index.search.query import Query, read_query, with_earlier

_RECENT_TURNS = 3
_FEW_SUBJECTS = 3
_OUTPUT_CHARACTERS = 4000

_MENTION = re.compile(r'(?<![A-Za-z0-9\\])@(?:"[^"\n]*"|\S+)')
_ASKS_FOR_MORE = re.compile(
    r"(?i)\?|\b(why|how|what|where|which|explain|elaborate|continue|fix|show|more|go (on|ahead)|do (it|that)|wrong)\b"
)
_REFERS_BACK = re.compile(
    r"(?i)^\W*(and|but|so|also|then|now|what about|how about)\b|\b(it|its|that|this|those|they|them)\b"
)
_CODE_WORD = re.compile(r"`([^\W\d]\w{2,})|\b(\w+_\w+|\w*[a-z][A-Z]\w*|[^\W\d]\w{2,}(?=\())")


def query_of(question: Question) -> tuple[Query, bool]:
    """Returns the search query for a draft, which may be empty, and whether the draft is a follow-up."""
    words = _MENTION.sub(" ", question.words) if question.mentioned else question.words
    outputs = [attachment.text[-_OUTPUT_CHARACTERS:] for attachment in question.mentioned if attachment.is_output]
    query = read_query("\n".join([words.strip(), *outputs]))
    if not query.is_small_talk and (
        subjects := " ".join(dict.fromkeys(filter(None, map(_subject, question.mentioned))))
    ):
        # In "is @#parse tested?", the rest of the words mean little without the mention.
        query = read_query("\n".join([f"{subjects} {words.strip()}", *outputs]))
    turns = question.scope.chat.turns[-_RECENT_TURNS:]
    if query.is_small_talk:
        is_follow_up = bool(_ASKS_FOR_MORE.search(words))
    else:
        is_follow_up = len(query.subjects) <= _FEW_SUBJECTS and bool(_REFERS_BACK.search(words))
    if not (turns and is_follow_up) or question.mentioned:
        return Query() if query.is_small_talk else query, False
    earlier = Query()
    for turn in turns:
        asked = read_query(turn.message.body.words)
        earlier = earlier if asked.is_small_talk else with_earlier(asked, earlier, 0.3)
    if turns[-1].reply:
        earlier = with_earlier(earlier, read_query(" ".join(["\n-\n", *_code_words(turns[-1].reply.body.text)])), 0.2)
    return with_earlier(query, earlier, 0.6), True


def _subject(attachment: Attachment) -> str:
    """Returns the name of a mentioned definition, or of a file without its folder and extension."""
    if not attachment.lines or attachment.tag == "usage":
        return ""
    return str(dict(attachment.attributes).get("name") or PurePosixPath(attachment.path or "").stem)


def cited_code(question: Question) -> Iterator[Attachment]:
    """Yields the code from the last turn's automatic context that the reply cited, read again, most cited first.

    A piece counts as cited if the reply names its file, or an identifier that few of the other pieces have.
    """
    turns = question.scope.chat.turns
    if not (turns and turns[-1].reply):
        return
    reply = turns[-1].reply.body.text
    seen = [attachment for attachment in question.previous_context if attachment.path and attachment.lines]
    cited = set(_code_words(reply))
    shared = [cited.intersection(re.findall(r"\w+", attachment.text)) for attachment in seen]
    rarity = {word: 1 / max(1, sum(word in words for words in shared)) for word in cited}
    weights = [
        sum(map(rarity.__getitem__, words)) + _citation_weight(a, reply) for a, words in zip(seen, shared, strict=True)
    ]
    for weight, attachment in sorted(zip(weights, seen, strict=True), key=lambda pair: -pair[0]):
        if weight >= 0.5 and (current := _read_again(attachment, question)):
            yield current


def _code_words(text: str) -> list[str]:
    return list(dict.fromkeys(quoted or bare for quoted, bare in _CODE_WORD.findall(text)))


def _citation_weight(attachment: Attachment, reply: str) -> float:
    """Scores a reply's references to a file: `a.py:12` counts for the piece with that line, `a.py` for every piece."""
    name, (first, last) = (attachment.path or "").rpartition("/")[2], attachment.lines or (0, 0)
    lines = re.findall(rf"(?<![\w.-]){re.escape(name)}(?::(\d{{1,7}}))?(?!\w)", reply)
    return max((0.5 if not line else 2.0 * (first <= int(line) <= last) for line in lines), default=0.0)


def _read_again(attachment: Attachment, question: Question) -> Attachment | None:
    """Returns the attachment's lines from the current file. If its first line has moved, the range moves with it."""
    scope = question.scope
    file = read_hit(attachment.path or "", scope)
    if not (file and attachment.lines) or scope.off_limits([file.path]):
        return None
    first, last = attachment.lines
    first_line = attachment.text.partition("\n")[0]
    shifts = (number - first for number, line in enumerate(file.lines, 1) if line == first_line)
    shift = min(shifts, key=abs, default=0)
    return excerpt(file, first + shift, last + shift) if first + shift <= len(file.lines) else None
