"""Publishes a chat's notices as diagnostics. A notice about another file, such as a rule, is shown there too."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from lsprotocol import types

from ampersat.decoding import well_formed
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Notice, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.plan import Plan

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
    "hint": types.DiagnosticSeverity.Hint,
}
# These notices do not apply to another tool's prompt, since that tool chooses the model and the budget.
_NOT_FOR_EXTERNAL_PROMPTS = ("model", "cache", "over-budget", "cut")


def register(server: Server) -> None:
    published: dict[str, dict[str, list[types.Diagnostic]]] = {}
    versions: dict[str, int] = {}

    def send(chat: OpenChat, by_uri: dict[str, list[types.Diagnostic]]) -> None:
        """Publishes the diagnostics that changed, and clears those of files that have none left."""
        before = published.get(chat.uri, {})
        # Helix drops the diagnostics for a version that it has left behind, so a standard client gets each version's.
        is_edited = not server.client.is_extended and versions.get(chat.uri) != chat.document.version
        versions[chat.uri] = chat.document.version
        for uri in before.keys() | by_uri.keys():
            if by_uri.get(uri, []) != before.get(uri) or (is_edited and uri == chat.uri):
                version = chat.document.version if uri == chat.uri and not chat.closed else None
                server.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, by_uri.get(uri, []), version)
                )
        published[chat.uri] = by_uri

    async def publish(chat: OpenChat, plan: Plan) -> None:
        found = await server.collect(server.notice_providers, chat, plan)
        if chat.chat is not plan.chat or chat.closed:
            return
        chat.published_notices = list(dict.fromkeys(found))
        by_uri: dict[str, list[types.Diagnostic]] = defaultdict(list, {chat.uri: []})
        for notice in chat.published_notices:
            by_uri[chat.uri].append(diagnostic(chat, notice))
            if notice.file:
                line = types.Range(types.Position(notice.line - 1, 0), types.Position(notice.line, 0))
                by_uri[notice.file.as_uri()].append(_diagnostic(notice, line))
        send(chat, dict(by_uri))

    def clear(chat: OpenChat) -> None:
        send(chat, {})
        del published[chat.uri], versions[chat.uri]

    async def own_notices(chat: OpenChat, plan: Plan) -> Iterator[Notice]:
        # Without inlay hints, the diagnostic is the only sign that a mention is stale.
        has_hints = server.client.is_extended or server.client.capability("text_document.inlay_hint")
        return _plan_and_send_notices(chat, plan, await _applied_files(chat, plan) if has_hints else frozenset())

    server.notice_providers.insert(0, own_notices)
    server.on_plan.append(publish)
    server.on_close.append(clear)


async def _applied_files(chat: OpenChat, plan: Plan) -> frozenset[str]:
    """Returns the mentioned files that have changed only because the user applied this chat's replies."""
    history = plan.snapshot.history
    changed = {change.path for past in history.turns for old in past.mentions for change in old.changes if change.path}
    if not changed:
        return frozenset()
    from ampersat.lsp.changes.unedited import as_replies_left_them

    find = functools.partial(as_replies_left_them, changed, plan.chat, chat.project)
    return await in_thread(history.memo.get, as_replies_left_them, find)


def _plan_and_send_notices(chat: OpenChat, plan: Plan, applied: frozenset[str]) -> Iterator[Notice]:
    """Yields the Plan's notices, then those from earlier sends, each on the marker of its reply."""
    awaited = plan.chat.with_id(chat.streaming) if chat.streaming else None
    turn = plan.chat.turn_at(awaited.start) if awaited else None
    for notice in notices(plan, applied):
        # A turn is recorded when its first text arrives.
        is_early = notice.code == "no-record" and turn and notice.span and plan.chat.turn_at(notice.span[0]) is turn
        if not is_early and not (chat.is_external_prompt and notice.code in _NOT_FOR_EXTERNAL_PROMPTS):
            yield notice
    for reply_id, notice in chat.send_notices:
        reply = plan.chat.with_id(reply_id) if reply_id else None
        if reply or not reply_id or notice.code == "send-failed":
            yield replace(notice, span=reply.marker if reply else None)


def span_of(chat: OpenChat, notice: Notice) -> Span:
    """Returns where a notice is shown: at its span, or else on the draft's first line."""
    return notice.span or chat.draft_first_line


def diagnostic(chat: OpenChat, notice: Notice) -> types.Diagnostic:
    return _diagnostic(notice, chat.document.range(span_of(chat, notice)))


def _diagnostic(notice: Notice, where: types.Range) -> types.Diagnostic:
    severity = _SEVERITIES[notice.severity]
    return types.Diagnostic(where, well_formed(notice.message), severity=severity, code=notice.code, source="ampersat")
