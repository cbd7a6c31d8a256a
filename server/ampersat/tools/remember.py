"""The `remember` tool proposes a note. Only the user can add it to the project's memory."""

from ampersat.notice import Fix, Notice
from ampersat.tools.output import ToolOutput, message
from ampersat.tools.tool import CallError, Tool, spec
from ampersat.tools.tool_context import ToolContext

COMMAND = "ampersat.remember"
MAX_CHARACTERS = 500


def run(context: ToolContext, text: str) -> ToolOutput:
    # The user must be able to read all that they accept, so the note is one line with nothing invisible in it.
    note = "".join(filter(str.isprintable, " ".join(text.split())))
    if not note or len(note) > MAX_CHARACTERS:
        raise CallError(f"a note has 1 to {MAX_CHARACTERS} characters")
    accept = Fix("Remember this note", command=COMMAND, arguments=(note,))
    proposal = Notice("remember", f"the model proposes to remember: {note}", "info", fixes=(accept,))
    return message("Proposed. It is saved only if the user accepts it.", proposal)


TOOL = Tool(
    spec("remember", "Propose a lasting fact about the project for the user to save.", {"text": str}),
    "Proposing to remember",
    run,
)
