"""Asks the user to pick from a list or to type a line, in the editor's own dialogs."""

from collections.abc import Sequence

from ampersat.errors import RefusedError
from ampersat.lsp.client import Client

Option = tuple[str, str]
"""A label and a short description."""

_MAX_BUTTONS = 8


def can_pick(client: Client) -> bool:
    return client.has_dialogs or client.capability("window.show_message") is not None


async def pick(client: Client, title: str, options: Sequence[Option]) -> str | None:
    """Returns the label that the user chose, if any. A client without dialogs shows the first few as buttons."""
    if not can_pick(client):
        raise RefusedError("this editor cannot show a list to pick from; use the code actions instead")
    if not client.has_dialogs:
        return await client.ask(title, *(label for label, _ in options[:_MAX_BUTTONS]))
    items = [{"label": label, "detail": detail} for label, detail in options]
    answer = await client.request("ampersat/pick", {"title": title, "items": items})
    index = answer.get("index") if isinstance(answer, dict) else None
    return options[index][0] if isinstance(index, int) and 0 <= index < len(options) else None


async def line(client: Client, title: str, prompt: str, *, secret: bool = False) -> str:
    """Returns what the user typed, which is empty if they cancelled. The client must have dialogs."""
    answer = await client.request("ampersat/input", {"title": title, "prompt": prompt, "secret": secret})
    text = answer.get("text") if isinstance(answer, dict) else None
    return text.strip() if isinstance(text, str) else ""
