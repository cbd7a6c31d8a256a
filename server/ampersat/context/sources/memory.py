"""The notes, of the project and of the user, that share words with the task."""

import re

from ampersat.context.memory.notes import read_notes
from ampersat.context.memory.recall import keywords, recall
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.wording import list_some

MAX_NOTES = 6
_WEAKEST = 0.25
_LONGEST_TASK = 20_000


def find(question: Question) -> SourceResult:
    read, notices = read_notes(question.scope)
    if not read:
        return SourceResult(notices=tuple(notices))
    mentioned = {attachment.label for attachment in question.mentioned}
    # A mention's folders and extension are in half the notes of a project; its file's name is what tells.
    task = re.sub(r"@(?:\S*/)?([^\s/.]*)\S*", r"\1", question.words[:_LONGEST_TASK])
    if not keywords(task) and (turns := question.scope.chat.turns):
        task = turns[-1].message.body.words[:_LONGEST_TASK]
    recalled = recall(task, read)
    pieces = (
        Piece(
            "memory",
            each.note.attachment(each.file, each.text),
            f"it speaks of {list_some(list(each.shared), 3)}",
            cut=True,
        )
        for each in recalled[:MAX_NOTES]
        if each.score >= recalled[0].score * _WEAKEST
    )
    return SourceResult(tuple(piece for piece in pieces if piece.attachment.label not in mentioned), tuple(notices))


SOURCE = Source(find)
