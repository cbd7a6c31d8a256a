"""Puts an agent's request to the user.

While it is open, it is in the chat's status, a diagnostic and the code actions. So every editor can answer it, none has
to interrupt the user, and it goes away by itself when the turn is stopped.
"""

import contextlib

from ampersat.backends.agents.interface import Permission, PermissionOption
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.question import Question
from ampersat.lsp.server import Server
from ampersat.processes.threads import in_thread


async def ask(server: Server, chat: OpenChat, permission: Permission) -> PermissionOption | None:
    """Waits for the user's answer, for as long as that takes."""
    client = server.client
    question = chat.question = Question(permission, chat.project.workspace.roots)
    server.spawn(server.publish(chat))
    # Neovim's own question would take the keys that the user is typing.
    if not client.has_agents and client.capability("window.show_message") and not client.is_neovim:
        server.spawn(_ask_with_buttons(server, chat, question))
    elif not client.has_agents:
        client.show_message(f"{question.title}; answer with a code action in the chat", "warning")
    try:
        return await question.answer
    finally:
        chat.question = None
        server.spawn(server.publish(chat))
        with contextlib.suppress(OSError):
            (chat.project.store.folder / _file_name(question)).unlink()


async def show(server: Server, chat: OpenChat, question: Question) -> None:
    """Opens the whole request as a private file, which is deleted once the request is answered."""
    await in_thread(chat.project.store.make, "previews")
    path = await in_thread(chat.project.store.write, _file_name(question), f"{question.text}\n".encode())
    await server.client.show_file(path)


def _file_name(question: Question) -> str:
    return f"previews/request-{question.id}.{question.language}"


async def _ask_with_buttons(server: Server, chat: OpenChat, question: Question) -> None:
    """If the user dismisses the message, the code actions remain."""
    choices = {fix.title: fix for fix in question.choices}
    while title := await server.client.ask(question.excerpt, *choices, severity="warning"):
        server.run_command(chat.uri, choices[title])
        if choices[title] in question.answers or chat.question is not question:
            return
