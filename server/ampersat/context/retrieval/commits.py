"""Recognises a request for a commit message, and gives the recent subjects whose style it should follow."""

import re

from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece, Question
from ampersat.errors import UnreadableError
from ampersat.readers.git.checkout import Checkout

_LOG = ("log", "--encoding=UTF-8", "--no-merges", "-n10", "--format=%s", "HEAD", "--")
_COMMIT_MESSAGE = re.compile(r"(?i)\b(commit[ -](message|msg|subject|title)|message for (this|the|my) commit)")
_NOT_A_REQUEST = re.compile(r"(?i)\b(review|bugs?)\b")


def asks_for_commit_message(question: Question) -> bool:
    opening = question.words.strip().partition("\n")[0]
    return bool(_COMMIT_MESSAGE.search(opening)) and not _NOT_A_REQUEST.search(opening)


def recent_subjects(question: Question) -> tuple[Piece, ...]:
    """Returns a piece with the latest subjects, unless the draft mentions the log or there is none."""
    scope = question.scope
    if any(attachment.tag == "git_log" for attachment in question.mentioned):
        return ()
    try:
        subjects = Checkout.at(scope.project.root, scope.workspace).text(*_LOG)
    except UnreadableError:
        return ()
    attachment = Attachment("git_log", "recent commit subjects", f"{subjects}\n", (("of", "recent subjects"),))
    source = "search" if "search" in scope.settings.sources else "vectors"
    return (Piece(source, attachment, "the draft asks for a commit message"),)
