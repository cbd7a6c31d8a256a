"""The popup. Editors filter and sort by rules of their own, so the items are shaped to leave them nothing to do."""

import string
from collections.abc import Sequence

from lsprotocol import types

from ampersat.chat.cursor import Typing, typing_at
from ampersat.context.kind import Offer
from ampersat.decoding import well_formed
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread

MAX_ITEMS = 30
_LONGEST_LABEL = 42
# Plain clients ask again only at a trigger, so every character of a path is one.
_TRIGGERS = [*'@#:>$?!~/.-_" ', *string.ascii_letters, *string.digits]
_KINDS = {
    "file": types.CompletionItemKind.File,
    "folder": types.CompletionItemKind.Folder,
    "symbol": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
    "text": types.CompletionItemKind.Text,
}
_ASK_AGAIN = types.Command(title="Go on", command="editor.action.triggerSuggest")


def register(server: Server) -> None:
    options = types.CompletionOptions(trigger_characters=_TRIGGERS, resolve_provider=True)

    @server.chat_request(types.TEXT_DOCUMENT_COMPLETION, options)
    async def complete(chat: OpenChat, params: types.CompletionParams) -> types.CompletionList | None:
        document = chat.document
        end = document.offset(params.position)
        typing = typing_at(chat.chat, document.line_span(document.line_of(end))[0], end)
        # Commands and front matter in another tool's prompt are that tool's.
        if typing is None or (chat.is_prompt and typing.what != "mention"):
            return None
        closes_itself = typing.text.count('"') % 2 and document.text[end : end + 1] == '"'
        covered = document.range((typing.start, end + bool(closes_itself)))
        offers = await _offers(chat, typing)
        if offers:
            chat.menu_may_be_open()
        return types.CompletionList(is_incomplete=True, items=_items(server, chat, typing, covered, offers))

    @server.feature(types.COMPLETION_ITEM_RESOLVE)
    async def resolve(item: types.CompletionItem) -> types.CompletionItem:
        from ampersat.prompt.explain.preview import preview

        match item.data:
            case [str(uri), str(mention)] if chat := server.chats.get(uri):
                scope = await chat.scope()
                if chat.snapshot and (text := await in_thread(preview, mention, scope, chat.snapshot)):
                    formats = server.client.can("text_document.completion.completion_item.documentation_format")
                    markup = types.MarkupContent(types.MarkupKind.Markdown, well_formed(text))
                    item.documentation = markup if markup.kind in (formats or ()) else markup.value
        return item


async def _offers(chat: OpenChat, typing: Typing) -> Sequence[Offer]:
    from ampersat.context.completion.chat_syntax import command_offers, mention_offers, option_offers

    if typing.what == "command":
        return command_offers(typing.text)
    scope = await chat.scope()
    if typing.what == "mention":
        return await in_thread(mention_offers, typing.text, scope, MAX_ITEMS)
    return await in_thread(option_offers, typing, scope, MAX_ITEMS)


def _items(
    server: Server, chat: OpenChat, typing: Typing, covered: types.Range, offers: Sequence[Offer]
) -> list[types.CompletionItem]:
    beside_label = server.client.can("text_document.completion.completion_item.label_details_support")
    asks_again = server.client.is_our_vscode
    items = []
    # A file name that is not Unicode cannot be typed, and some editors refuse the whole list for it.
    for rank, offer in enumerate(offer for offer in offers if well_formed(offer.text) == offer.text):
        detail = well_formed(offer.detail) or None
        items.append(
            types.CompletionItem(
                label=_shortened(offer.label or offer.text),
                label_details=types.CompletionItemLabelDetails(description=detail) if beside_label else None,
                kind=_KINDS[offer.kind],
                detail=detail,
                sort_text=f"{rank:03}",
                filter_text=typing.text,
                text_edit=types.TextEdit(covered, offer.text),
                command=_ASK_AGAIN if asks_again and _is_unfinished(offer) else None,
                data=[chat.uri, offer.text] if typing.what == "mention" else None,
            )
        )
    return items


def _is_unfinished(offer: Offer) -> bool:
    if offer.kind == "folder":
        return not offer.text.startswith("@:")
    return offer.kind == "keyword" and offer.text.endswith((*"#:>$?!~", ": "))


def _shortened(label: str) -> str:
    """Editors cut the end, which is the part of a path that matters."""
    first, _, rest = label.partition("/")
    at = rest.find("/", len(first) + len(rest) - _LONGEST_LABEL, -1) if len(label) > _LONGEST_LABEL else -1
    return f"{first}/…{rest[at:]}" if at > 0 else label
