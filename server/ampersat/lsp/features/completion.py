"""The popup. Editors filter and sort by rules of their own, so the items are shaped to leave them nothing to do."""

import string
from collections.abc import Sequence

from lsprotocol import types

from ampersat.chat.cursor import Typing, typing_at
from ampersat.chat.mentions import SIGILS
from ampersat.context.kind import Completion
from ampersat.decoding import well_formed
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread

MAX_ITEMS = 30
_LONGEST_LABEL = 42
# Plain clients ask again only at a trigger, so every character of a path is one.
_TRIGGERS = ["@", *SIGILS, *'/.-_" ', *string.ascii_letters, *string.digits]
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
        completions = await _completions(chat, typing)
        if completions:
            chat.menu_may_be_open()
        return types.CompletionList(is_incomplete=True, items=_items(server, chat, typing, covered, completions))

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


async def _completions(chat: OpenChat, typing: Typing) -> Sequence[Completion]:
    from ampersat.context.completion.chat_syntax import complete_command, complete_option
    from ampersat.context.mentions import complete_mention

    if typing.what == "command":
        return complete_command(typing.text)
    scope = await chat.scope()
    if typing.what == "mention":
        return await in_thread(complete_mention, typing.text, scope, MAX_ITEMS)
    return await in_thread(complete_option, typing, scope, MAX_ITEMS)


def _items(
    server: Server, chat: OpenChat, typing: Typing, covered: types.Range, completions: Sequence[Completion]
) -> list[types.CompletionItem]:
    beside_label = server.client.can("text_document.completion.completion_item.label_details_support")
    asks_again = server.client.is_our_vscode
    items = []
    # A file name that is not Unicode cannot be typed, and some editors refuse the whole list for it.
    for rank, completion in enumerate(
        completion for completion in completions if well_formed(completion.text) == completion.text
    ):
        detail = well_formed(completion.detail) or None
        items.append(
            types.CompletionItem(
                label=_shortened(completion.label or completion.text),
                label_details=types.CompletionItemLabelDetails(description=detail) if beside_label else None,
                kind=_KINDS[completion.kind],
                detail=detail,
                sort_text=f"{rank:03}",
                filter_text=typing.text,
                text_edit=types.TextEdit(covered, completion.text),
                command=_ASK_AGAIN if asks_again and _is_unfinished(completion) else None,
                data=[chat.uri, completion.text] if typing.what == "mention" else None,
            )
        )
    return items


def _is_unfinished(completion: Completion) -> bool:
    if completion.kind == "folder":
        return not completion.text.startswith("@:")
    return completion.kind == "keyword" and completion.text.endswith((*SIGILS, ": "))


def _shortened(label: str) -> str:
    """Editors cut the end, which is the part of a path that matters."""
    first, _, rest = label.partition("/")
    at = rest.find("/", len(first) + len(rest) - _LONGEST_LABEL, -1) if len(label) > _LONGEST_LABEL else -1
    return f"{first}/…{rest[at:]}" if at > 0 else label
