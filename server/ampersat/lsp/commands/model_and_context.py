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
from ampersat.lsp import dialogs
from ampersat.lsp.chat_edits import place
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.server import Server
from ampersat.notice import Fix, Span
from ampersat.processes.threads import in_thread
from ampersat.prompt.plan import Plan
from ampersat.settings.home import config_file
from ampersat.settings.known_agents import is_agent
from ampersat.settings.layers import names_model, user_settings
from ampersat.store.agent_picks import pick_agent
from ampersat.store.approvals import approve_path

_MAX_OFFERED = 8
_CHOOSE_CONTEXT = Fix("Keep or exclude automatic context…", command="ampersat.chooseContext")


def register(server: Server) -> None:
    @server.chat_command("ampersat.setModel")
    async def set_model(chat: OpenChat, model: str) -> None:
        await set_chat_model(server, chat, model)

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

    @server.chat_command("ampersat.chooseContext")
    async def choose_context(chat: OpenChat) -> None:
        fixes = {fix.title: fix for fix in _automatic_context_fixes(await chat.plan())}
        if title := await dialogs.pick(server.client, "Automatic context", [(title, "") for title in fixes]):
            server.run_command(chat.uri, fixes[title])

    def actions(chat: OpenChat, plan: Plan, span: Span) -> list[Fix]:
        """A client with dialogs gets one action for all the files, which keeps its menu short."""
        if not chat.draft_first_line[0] <= span[0] <= chat.draft_first_line[1]:
            return []
        fixes = list(_automatic_context_fixes(plan))
        return [_CHOOSE_CONTEXT] if fixes and server.client.has_dialogs else fixes[: 2 * _MAX_OFFERED]

    server.action_providers.append(actions)


async def set_chat_model(server: Server, chat: OpenChat, model: str) -> None:
    """Writes the model into the chat's front matter. An agent counts there only if noted as the user's pick."""
    settings = await in_thread(user_settings)
    if is_agent(settings, model):
        await in_thread(pick_agent, chat.project.store, chat.path, model)
        chat.refresh_soon(0)
    elif not names_model(settings, model):
        raise RefusedError(f"a chat may pick only what {config_file()} names; run `ampersat setup model {model}`")
    value = model if re.fullmatch(r"[\w./:@+-]*\w", model) else json.dumps(model)
    await place(server.client, chat, lambda now: edits.set_option(now, "model", value), "model")


def _automatic_context_fixes(plan: Plan) -> Iterator[Fix]:
    """Yields Keep and Exclude for each file in the automatic context."""
    sent = [fitted.sent for piece, fitted in plan.fit.pieces if piece.role == "turn" and fitted.sent]
    for path, first in list({each.path: each for each in reversed(sent) if each.path}.items())[::-1]:
        lines = first.shown[0] if first.shown and (first.cut or not first.is_whole_file) else None
        mention = write_mention(path, lines=lines)
        yield Fix(f"Keep {mention} as a mention", command="ampersat.keep", arguments=(mention,))
        yield Fix(f"Exclude {path} from this chat's automatic context", command="ampersat.exclude", arguments=(path,))
