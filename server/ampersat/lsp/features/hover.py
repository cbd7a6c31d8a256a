"""Shows hovers: what a mention sends and costs, and an overview of the whole prompt on the draft's first line."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from lsprotocol import types

from ampersat.decoding import well_formed
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.markdown import fenced, plain, without_markup
from ampersat.notice import Span
from ampersat.prompt.budget.stages import old_mention_cost
from ampersat.prompt.explain.costs import chat_total, draft_total
from ampersat.prompt.explain.items import by_source, items
from ampersat.prompt.plan import DraftMention, Plan
from ampersat.settings.sources import SOURCE_NAMES
from ampersat.store.records import SentAttachment

# VS Code silently cuts off a longer hover.
MAX_CHARACTERS = 90_000
_MAX_LISTED = 40
_LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript", "rs": "rust", "rb": "ruby", "md": "markdown"}


def register(server: Server) -> None:
    @server.chat_request(types.TEXT_DOCUMENT_HOVER)
    async def hover(chat: OpenChat, params: types.HoverParams) -> types.Hover | None:
        plan = await chat.fresh_plan()
        offset = chat.document.offset(params.position)
        providers = (_mention_hover, _old_mention_hover, *server.hover_providers, _overview_hover)
        answers = (provider(chat, plan, offset) for provider in providers)
        if not (found := next(filter(None, answers), None)):
            return None
        content = types.MarkupContent(types.MarkupKind.Markdown, well_formed(found[0]))
        if not server.client.has_markdown_hovers:
            content = types.MarkupContent(types.MarkupKind.PlainText, without_markup(content.value))
        return types.Hover(content, chat.document.range(found[1]))


def _token_count(plan: Plan, raw: int) -> str:
    return f"{plan.scaled(raw):,} tokens" + ("" if plan.model.exact else " (estimated)")


def _contents(prompt: str, parts: Sequence[SentAttachment]) -> Iterator[str]:
    """Yields a called prompt's text and each attachment's as code blocks, up to the size limit of a hover."""
    characters_left = MAX_CHARACTERS
    texts = [(sent.text, PurePosixPath(sent.path or "").suffix[1:] if sent.lines else "") for sent in parts]
    for text, suffix in [(prompt, "md"), *texts] if prompt else texts:
        yield fenced(text[:characters_left], _LANGUAGES.get(suffix, suffix if suffix.isalnum() else "text"))
        characters_left -= len(text)
        if characters_left < 0:
            yield "The hover ends here. Explain shows all that is sent."
            return


def _mention_hover(_chat: OpenChat, plan: Plan, offset: int) -> tuple[str, Span] | None:
    mention = plan.mention_at(offset)
    if not mention:
        return None
    about = [plain(mention.reading.about)] if mention.reading.about else []
    placed = [part.placed for part in mention.parts if part.placed]
    if mention.own:
        about.append("\n".join(f"- {plain(own.typed)} · {_status(plan, own)}" for own in mention.own[:_MAX_LISTED]))
    title = f"**{plain(mention.typed)}** · {_status(plan, mention)}"
    return "\n\n".join([title, *about, *_contents(mention.prompt, placed)]), mention.span


def _status(plan: Plan, mention: DraftMention) -> str:
    """Returns a few words on what is sent for a mention, such as its token count."""
    if mention.state == "cut":
        return f"{_token_count(plan, mention.raw_tokens)}, cut from {plan.scaled(mention.full_tokens):,}"
    if mention.state == "sent":
        repeated = mention.reading.attachments and not mention.raw_tokens
        return "0 tokens: an earlier mention sends the same" if repeated else _token_count(plan, mention.raw_tokens)
    return {"pending": "not read yet, so its tokens are not counted", "dropped": "does not fit"}.get(
        mention.state, "sent as plain text"
    )


def _old_mention_hover(_chat: OpenChat, plan: Plan, offset: int) -> tuple[str, Span] | None:
    """Returns the hover for a mention in an earlier turn."""
    for kept, old in plan.old_mentions_in(offset, offset):
        size = _token_count(plan, old_mention_cost(old, plan.model))
        has_no_record = any(notice.code == "no-record" for notice in old.notices)
        how_sent = "without a record" if has_no_record else "replayed as first sent"
        status = how_sent if kept.form == "whole" else "no longer sent"
        changes = old.changes if kept.form == "whole" else ()
        blocks = [
            f"**{plain(old.typed)}** · {size}, {status}{' · stale' * bool(changes)}",
            *_contents(old.prompt, [*changes, *old.parts]),
        ]
        return "\n\n".join(blocks), old.span
    return None


def _overview_hover(chat: OpenChat, plan: Plan, offset: int) -> tuple[str, Span] | None:
    start, end = chat.draft_first_line
    return (overview(plan), (start, end)) if start <= offset <= end and not chat.is_external_prompt else None


def overview(plan: Plan) -> str:
    """Returns Markdown with the model, the token totals by source, and the automatic context that would be sent."""
    listed = items(plan)
    automatic = [item for item in listed if item.source in SOURCE_NAMES]
    included = [item for item in automatic if item.state != "dropped"]
    lines = [
        f"- {plain(item.label)} · {item.tokens or item.state} · *{item.source}: {plain(item.why)}*"
        for item in included[:_MAX_LISTED]
    ]
    if rest := len(automatic) - len(lines):
        lines.append(f"- {rest} more, dropped or not listed; Explain has them all")
    blocks = [
        " · ".join(filter(None, (f"**{plain(plan.model.id)}**", plain(draft_total(plan)), chat_total(plan)))),
        " · ".join(f"{source} {size:,}" for source, size in by_source(listed).items()),
    ]
    if automatic:
        blocks += ["**Automatic context** (code actions on this line exclude or keep a piece)", "\n".join(lines)]
    return "\n\n".join([*blocks, *map(plain, plan.snapshot.automatic.notes)])
