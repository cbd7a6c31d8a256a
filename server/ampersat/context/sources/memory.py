"""The `memory` source, which sends the project's and the user's notes that share words with the draft."""

import re

from ampersat.context.memory.notes import read_notes
from ampersat.context.memory.recall import keywords, recall
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.wording import list_some

MAX_NOTES = 6
_MIN_SHARE_OF_BEST_SCORE = 0.25
_MAX_QUERY_CHARACTERS = 20_000


def find(question: Question) -> SourceResult:
    read, notices = read_notes(question.scope)
    if not read:
        return SourceResult(notices=tuple(notices))
    mentioned = {attachment.label for attachment in question.mentioned}
    # Keep only the file name of a mention, because its folders and extension occur in half the notes of a project.
    query = re.sub(r"@(?:\S*/)?([^\s/.]*)\S*", r"\1", question.words[:_MAX_QUERY_CHARACTERS])
    if not keywords(query) and (turns := question.scope.chat.turns):
        query = turns[-1].message.body.words[:_MAX_QUERY_CHARACTERS]
    recalled = recall(query, read)
    pieces = (
        Piece(
            "memory",
            each.note.attachment(each.file, each.text),
            f"it contains {list_some(list(each.shared), 3)}",
            cut=True,
        )
        for each in recalled[:MAX_NOTES]
        if each.score >= recalled[0].score * _MIN_SHARE_OF_BEST_SCORE
    )
    return SourceResult(tuple(piece for piece in pieces if piece.attachment.label not in mentioned), tuple(notices))


SOURCE = Source(find)
