"""Reads a question that an agent wrote into a Snapshot. Its mentions reach only what a chat model's tools could."""

import os
from dataclasses import replace

from ampersat.backends.interface import Model, WindowSource
from ampersat.chat.body import escape
from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import Chat, parse
from ampersat.chat.mentions import Mention, spellings
from ampersat.context.kind import Reading, unresolved
from ampersat.errors import DeniedError, SettingsError
from ampersat.libraries.library import SCHEME
from ampersat.processes.threads import in_thread
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.gather.mentions import distinct
from ampersat.prompt.snapshot import Snapshot
from ampersat.tools.tool import CallError
from ampersat.tools.tool_context import ToolContext

CALLER = Model("mcp", "caller", 1_000_000, WindowSource.ASSUMED, 0, vision=True, exact=True)
"""Stands for the agent's model, of which nothing is known. Each call sets its own budget."""

_PATH_SIGILS = ("", ":")
_SIGILS = (*_PATH_SIGILS, "#")
# The others tell an agent what it knows, repeat themselves at every call, or read the user's own notes.
_SOURCES = ("rules", "search", "vectors", "graph")


async def read_question(context: ToolContext, question: str, tokens: int, automatic_tokens: int) -> Snapshot:
    """Reads the mentions and the automatic context. Raises SettingsError if the settings or the hook forbid that."""
    scope, chat = context.scope, parse(f"{DRAFT_MARKER}\n{escape(question)}")
    flags = {
        "sources": [name for name in scope.settings.sources if name in _SOURCES],
        "mention_style": "inline",
        "mention_limit": min(scope.settings.mention_limit, tokens),
        "automatic_limit": automatic_tokens,
        "budget": CALLER.window,
    }
    refused = await in_thread(_refused, chat, context)
    options = ReadOptions(scope.mode, flags, already_read=refused, caller=CALLER)
    snapshot = await gather(scope.project, chat, options)
    for notice in snapshot.all_notices:
        if notice.severity == "error":
            raise SettingsError(notice.message)
    return _for_an_agent(snapshot)


def _refused(chat: Chat, context: ToolContext) -> dict[str, Reading]:
    """Returns the readings of the mentions that are refused without looking at the disk or the network."""
    refused = {}
    for mention in distinct(chat.draft.body):
        length = mention.likeliest.length
        if mention.sigil not in _SIGILS and mention.likeliest.target:
            refused[mention.typed] = unresolved(length, "only files, folders and symbols can be mentioned here")
        elif mention.sigil in _PATH_SIGILS and _leads_outside(mention, context):
            refused[mention.typed] = Reading(length, "denied")
    return refused


def _leads_outside(mention: Mention, context: ToolContext) -> bool:
    """Judges by the name alone, so that the answer does not show whether such a file exists."""
    roots = context.scope.workspace.roots
    try:
        for spelling in spellings(mention.likeliest.target):
            if not (spelling.startswith(SCHEME) and roots.installed().at(spelling)):
                context.absolute(os.path.expanduser(spelling))
    except (CallError, DeniedError):
        return True
    return False


def _for_an_agent(snapshot: Snapshot) -> Snapshot:
    """Leaves out the project's general instructions, which an agent loads itself, and images."""
    readings = {
        typed: unresolved(reading.length, "an image is not returned; open it with a tool of your own")
        if any(attachment.image for attachment in reading.attachments)
        else reading
        for typed, reading in snapshot.readings.items()
    }
    pieces = tuple(piece for piece in snapshot.automatic.pieces if piece.role != "instructions")
    return replace(snapshot, readings=readings, automatic=replace(snapshot.automatic, pieces=pieces))
