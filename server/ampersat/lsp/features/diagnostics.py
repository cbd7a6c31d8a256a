"""Notices as diagnostics, and their fixes as code actions."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from lsprotocol import types

from ampersat.decoding import well_formed
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Notice, Span
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.plan import Plan

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}
# Another tool chooses the model and the budget.
_NOT_FOR_PROMPTS = ("model", "cache", "over-budget", "cut")


def register(server: Server) -> None:
    published: dict[str, dict[str, list[types.Diagnostic]]] = {}

    def send(chat: OpenChat, by_uri: dict[str, list[types.Diagnostic]]) -> None:
        before = published.get(chat.uri, {})
        for uri in before.keys() | by_uri.keys():
            if by_uri.get(uri, []) != before.get(uri):
                version = chat.document.version if uri == chat.uri and not chat.closed else None
                server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, by_uri.get(uri, []), version)
                )
        published[chat.uri] = by_uri

    async def publish(chat: OpenChat, plan: Plan) -> None:
        found = await server.collect(server.notices, chat, plan)
        if chat.chat is not plan.chat or chat.closed:
            return
        chat.shown = list(dict.fromkeys(found))
        by_uri: dict[str, list[types.Diagnostic]] = defaultdict(list, {chat.uri: []})
        for notice in chat.shown:
            by_uri[chat.uri].append(diagnostic(chat, notice))
            if notice.file:
                line = types.Range(types.Position(notice.line - 1, 0), types.Position(notice.line, 0))
                by_uri[notice.file.as_uri()].append(_diagnostic(notice, line))
        send(chat, dict(by_uri))

    def clear(chat: OpenChat) -> None:
        send(chat, {})
        del published[chat.uri]

    server.notices.insert(0, _own)
    server.on_plan.append(publish)
    server.on_close.append(clear)


def _own(chat: OpenChat, plan: Plan) -> Iterator[Notice]:
    yield from (notice for notice in notices(plan) if not (chat.is_prompt and notice.code in _NOT_FOR_PROMPTS))
    for reply_id, notice in chat.kept:
        reply = plan.chat.with_id(reply_id) if reply_id else None
        if reply or not reply_id or notice.code == "send-failed":
            yield replace(notice, span=reply.marker if reply else None)


def span_of(chat: OpenChat, notice: Notice) -> Span:
    return notice.span or chat.head


def diagnostic(chat: OpenChat, notice: Notice) -> types.Diagnostic:
    return _diagnostic(notice, chat.document.range(span_of(chat, notice)))


def _diagnostic(notice: Notice, where: types.Range) -> types.Diagnostic:
    severity = _SEVERITIES[notice.severity]
    return types.Diagnostic(where, well_formed(notice.message), severity=severity, code=notice.code, source="ampersat")
