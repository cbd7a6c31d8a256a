"""Completes mentions, slash commands, prompt files and front matter.

Editors filter and sort items by their own rules. To keep the server's ranking, each item's filter text is what the user
typed, and its sort text is its rank.
"""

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
# Standard clients request completions again only at a trigger character, so every character of a path is one.
_TRIGGERS = ["@", *SIGILS, *'/.-_" ', *string.ascii_letters, *string.digits]
_KINDS = {
    "file": types.CompletionItemKind.File,
    "folder": types.CompletionItemKind.Folder,
    "symbol": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
    "text": types.CompletionItemKind.Text,
}
# In Neovim all items are of one kind: blink.cmp adds `()` to a function, and nvim-cmp sorts by kind before rank.
_NEOVIM_KIND = types.CompletionItemKind.Reference
_REOPEN_MENU = types.Command(title="Go on", command="editor.action.triggerSuggest")


def register(server: Server) -> None:
    options = types.CompletionOptions(trigger_characters=_TRIGGERS, resolve_provider=True)

    @server.chat_request(types.TEXT_DOCUMENT_COMPLETION, options)
    async def complete(chat: OpenChat, params: types.CompletionParams) -> types.CompletionList | None:
        document = chat.document
        end = document.offset(params.position)
        typing = typing_at(chat.chat, document.line_span(document.line_of(end))[0], end)
        # In another tool's prompt, slash commands and front matter belong to that tool.
        if typing is None or (chat.is_external_prompt and typing.what != "mention"):
            return None
        before_closing_quote = typing.text.count('"') % 2 and document.text[end : end + 1] == '"'
        replaced = document.range((typing.start, end + bool(before_closing_quote)))
        completions = await _completions(chat, typing)
        if completions:
            chat.menu_may_be_open()
        return types.CompletionList(is_incomplete=True, items=_items(server, chat, typing, replaced, completions))

    @server.feature(types.COMPLETION_ITEM_RESOLVE)
    async def resolve(item: types.CompletionItem) -> types.CompletionItem:
        from ampersat.prompt.explain.preview import preview

        match item.data:
            case [str(uri), str(mention)] if chat := server.chats.get(uri):
                scope = await chat.scope()
                if chat.snapshot and (text := await in_thread(preview, mention, scope, chat.snapshot)):
                    formats = server.client.capability("text_document.completion.completion_item.documentation_format")
                    markup = types.MarkupContent(types.MarkupKind.Markdown, well_formed(text))
                    item.documentation = markup if markup.kind in (formats or ()) else markup.value
        return item


async def _completions(chat: OpenChat, typing: Typing) -> Sequence[Completion]:
    from ampersat.context.completion.chat_syntax import complete_command, complete_option
    from ampersat.context.mentions import complete_mention

    scope = await chat.scope()
    if typing.what == "command":
        return await in_thread(complete_command, typing.text, scope, MAX_ITEMS)
    if typing.what == "mention":
        return await in_thread(complete_mention, typing.text, scope, MAX_ITEMS)
    return await in_thread(complete_option, typing, scope, MAX_ITEMS)


def _items(
    server: Server, chat: OpenChat, typing: Typing, replaced: types.Range, completions: Sequence[Completion]
) -> list[types.CompletionItem]:
    has_label_details = server.client.capability("text_document.completion.completion_item.label_details_support")
    can_reopen_menu = server.client.is_our_vscode
    items = []
    # A file name that is not valid Unicode cannot be typed, and makes some editors reject the whole list.
    for rank, completion in enumerate(
        completion for completion in completions if well_formed(completion.text) == completion.text
    ):
        detail = well_formed(completion.detail) or None
        items.append(
            types.CompletionItem(
                label=_shortened(completion.label or completion.text),
                label_details=types.CompletionItemLabelDetails(description=detail) if has_label_details else None,
                kind=_NEOVIM_KIND if server.client.is_neovim else _KINDS[completion.kind],
                # Neovim would repeat it above the preview, which starts with the exact cost.
                detail=None if has_label_details and server.client.is_neovim else detail,
                sort_text=f"{rank:03}",
                filter_text=typing.text,
                text_edit=types.TextEdit(replaced, completion.text),
                command=_REOPEN_MENU if can_reopen_menu and _is_unfinished(completion) else None,
                data=[chat.uri, completion.text] if typing.what in ("mention", "command") else None,
            )
        )
    return items


def _is_unfinished(completion: Completion) -> bool:
    """Returns whether more must be typed after this completion, so that the menu should open again."""
    if completion.kind == "folder":
        return not completion.text.startswith("@:")
    return completion.kind == "keyword" and completion.text.endswith((*SIGILS, ": "))


def _shortened(label: str) -> str:
    """Shortens a long path by leaving out folders in its middle. Editors would cut the end, which matters most."""
    first, _, rest = label.partition("/")
    at = rest.find("/", len(first) + len(rest) - _LONGEST_LABEL, -1) if len(label) > _LONGEST_LABEL else -1
    return f"{first}/…{rest[at:]}" if at > 0 else label
