"""The commands that set a chat's model, exclude or keep automatic context, and approve a path outside the project."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ampersat.chat import edits
from ampersat.chat.edits import Edit
from ampersat.chat.file import Chat
from ampersat.chat.mentions import write_mention
from ampersat.errors import RefusedError
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan
from ampersat.settings.home import config_file
from ampersat.settings.layers import names_model, user_settings
from ampersat.store.approvals import approve_path

_MAX_OFFERED = 8


def register(server: Server) -> None:
    @server.chat_command("ampersat.setModel")
    async def set_model(chat: OpenChat, model: str) -> None:
        if not names_model(await in_thread(user_settings), model):
            raise RefusedError(f"a chat may pick only what {config_file()} names; run `ampersat setup model {model}`")
        value = model if re.fullmatch(r"[\w./:@+-]*\w", model) else json.dumps(model)
        await place(server.client, chat, lambda now: edits.set_option(now, "model", value), "model")

    @server.chat_command("ampersat.exclude")
    async def exclude(chat: OpenChat, relpath: str) -> None:
        pattern = "/" + re.sub(r"([*?\[\]\\])", r"\\\1", relpath)

        def change(now: Chat) -> Edit | None:
            listed = now.options().get("exclude") or []
            listed = listed if isinstance(listed, list) else [listed]
            value = json.dumps([*listed, pattern], ensure_ascii=False)
            return None if pattern in listed else edits.set_option(now, "exclude", value)

        await place(server.client, chat, change, "exclude")

    @server.chat_command("ampersat.keep")
    async def keep(chat: OpenChat, mention: str) -> None:
        await place(server.client, chat, lambda now: edits.add_mentions(now, now.draft, mention), "keep")

    @server.chat_command("ampersat.approve")
    async def approve(chat: OpenChat, path: str) -> None:
        await in_thread(approve_path, chat.project.store, Path(path))
        chat.refresh_soon(0)

    server.action_providers.append(_automatic_context_actions)


def _automatic_context_actions(chat: OpenChat, plan: Plan, span: Span) -> Iterator[Fix]:
    """Offers Keep and Exclude for the files in the automatic context, if the cursor is on the draft's first line."""
    if not chat.draft_first_line[0] <= span[0] <= chat.draft_first_line[1]:
        return
    sent = [fitted.sent for piece, fitted in plan.fit.pieces if piece.role == "turn" and fitted.sent]
    for path, first in list({each.path: each for each in reversed(sent) if each.path}.items())[::-1][:_MAX_OFFERED]:
        lines = first.shown[0] if first.shown and (first.cut or not first.is_whole_file) else None
        mention = write_mention(path, lines=lines)
        yield Fix(f"Keep {mention} as a mention", command="ampersat.keep", arguments=(mention,))
        yield Fix(f"Exclude {path} from this chat's automatic context", command="ampersat.exclude", arguments=(path,))
