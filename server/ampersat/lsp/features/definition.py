"""Provides go to definition and document links, from a mention to its source and from `path:line` in a reply."""

import os
import re
from collections.abc import Iterator

from lsprotocol import types

from ampersat.chat.file import Message
from ampersat.context.kind import Location
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Span
from ampersat.processes.threads import in_thread
from ampersat.project.locate import locate
from ampersat.project.project import Project
from ampersat.prompt.plan import Plan

_CITATION = re.compile(
    r"`(?P<quoted>(?:lib:)?[^`\r\n:]{1,300}):(?P<at>\d{1,9})[-–:\d]*`"
    r"|(?<![\w./\\@+~-])(?P<path>(?:lib:|[A-Za-z]:(?=[/\\]))?[\w./\\@+~-]{1,300})(?::|#L)(?P<line>\d{1,9})(?:[-–]L?\d+)?"
)
_MAX_LINKED_REPLIES = 10


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_DEFINITION)
    async def definition(chat: OpenChat, params: types.DefinitionParams) -> types.Location | None:
        plan = await chat.plan()
        offset = chat.document.offset(params.position)
        message = plan.chat.message_at(offset)
        targets = await in_thread(lambda: list(_targets(chat.project, plan, [message] if message else [])))
        target = next((target for (start, end), target in targets if start <= offset <= end), None)
        if not target:
            return None
        start = types.Position(max(target.line - 1, 0), 0)
        return types.Location(target.path.as_uri(), types.Range(start, start))

    @server.chat_request(types.TEXT_DOCUMENT_DOCUMENT_LINK)
    async def links(chat: OpenChat, _params: types.DocumentLinkParams) -> list[types.DocumentLink]:
        plan = await chat.plan()
        replies = [message for message in plan.chat.messages if message.role != "user"][-_MAX_LINKED_REPLIES:]
        targets = await in_thread(lambda: list(_targets(chat.project, plan, replies)))
        if chat.chat is not plan.chat:
            return []
        return [types.DocumentLink(chat.document.range(span), f"{to.path.as_uri()}#L{to.line}") for span, to in targets]


def _targets(project: Project, plan: Plan, messages: list[Message]) -> Iterator[tuple[Span, Location]]:
    """Yields the span and the target of each mention or citation that can be followed from these messages."""
    for message in messages:
        if message.role != "user":
            yield from _citations(project, message)
            continue
        yield from ((m.span, m.reading.location) for m in plan.mentions if m.reading.location)
        for _, old in plan.old_mentions_in(message.start, message.end):
            if old.location:
                yield old.span, old.location
            elif sent := next((part for part in old.parts if part.path), None):
                yield (
                    old.span,
                    Location(project.workspace.roots.path(sent.path or ""), sent.lines[0] if sent.lines else 1),
                )


def _citations(project: Project, reply: Message) -> Iterator[tuple[Span, Location]]:
    """Yields each `path:line` or `path#Lline` in a reply that names exactly one file, with its target."""
    for found in _CITATION.finditer(reply.body.raw):
        typed = found["quoted"] or found["path"]
        paths = locate(typed, project)
        if not paths and "." in typed and project.paths.ready:
            paths = [project.workspace.roots.path(relpath) for relpath in project.paths.ending_with(typed)]
        if len(paths) == 1 and os.path.isfile(paths[0]):
            yield reply.span(*found.span()), Location(paths[0], int(found["at"] or found["line"]))
