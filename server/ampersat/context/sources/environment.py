"""The `environment` source, which sends the project's folder, its branch and the time.

It never sends environment variables.
"""

from datetime import datetime

from ampersat.context.attachment import Attachment
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.project.project import Project
from ampersat.workspace.git import branch


def describe(project: Project) -> str:
    checked_out = branch(project.root)
    return "\n".join(
        [
            f"folder: {project.root}",
            *([f"branch: {checked_out}"] if checked_out else []),
            f"time: {datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        ]
    )


def find(question: Question) -> SourceResult:
    attachment = Attachment("environment", "folder, branch and time", describe(question.scope.project))
    return SourceResult((Piece("environment", attachment, "sent with every turn"),))


SOURCE = Source(find)
