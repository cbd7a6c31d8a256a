"""The `ampersat chats` command, which lists, searches, renames and deletes a project's chats."""

import json
import os
import shlex
from pathlib import Path

import click

from ampersat.chat.file import parse
from ampersat.cli.control_characters import printable
from ampersat.errors import RefusedError
from ampersat.store import chats
from ampersat.store.chat_search import SavedChat, saved_chats
from ampersat.store.folder import Store, project_root_of
from ampersat.store.merging import left_behind, open_store, take_over
from ampersat.wording import counted
from ampersat.workspace.roots import find_root, real

_MAX_HINTS = 5
_PATH = click.Path(path_type=Path)


@click.command("chats")
@click.argument("words", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--rename", type=_PATH, metavar="CHAT", help="Make WORDS this chat's title, and name its file after it.")
@click.option("--delete", type=_PATH, metavar="CHAT", help="Move this chat to the trash in the state folder.")
@click.option("--from", "old_root", type=_PATH, help="First take over what was stored for this project's old path.")
def command(
    words: tuple[str, ...], as_json: bool, rename: Path | None, delete: Path | None, old_root: Path | None
) -> None:
    """List this project's chats, or those in which all of WORDS were said.

    CHAT is a chat's path. For one in the state folder, its file name is enough.
    """
    if delete and (rename or words):
        raise click.UsageError("--delete takes one chat, and neither WORDS nor --rename")
    store = open_store(find_root(Path.cwd()))
    if old_root:
        take_over(store, real(old_root))
    if name := rename or delete:
        path = _chat_named(name, store)
        owner = open_store(project_root_of(path) or store.root)
        new = _renamed(owner, path, " ".join(words) or None) if rename else chats.delete_chat(owner, path)
        click.echo(json.dumps({"path": str(new)}) if as_json else printable(str(new)))
    else:
        _print_list(store, " ".join(words), as_json=as_json)


def _chat_named(name: Path, store: Store) -> Path:
    """Returns the chat file that the user means, without following it if it is a link."""
    for folder in (Path.cwd(), store.folder / chats.FOLDER):
        if os.path.isfile(path := folder / name):
            return chats.check_is_chat(real(path.parent) / path.name)
    raise RefusedError(f"there is no chat {name}; `ampersat chats` lists them")


def _renamed(store: Store, path: Path, title: str | None) -> Path:
    return path.rename(chats.prepare_rename(store, path, parse(chats.read_text(path)), title))


def _print_list(store: Store, query: str, *, as_json: bool) -> None:
    found = saved_chats(store, query)
    if as_json:
        click.echo(json.dumps([{"path": str(chat.path), **chat.fields, "changed": chat.changed} for chat in found]))
    elif found:
        click.echo("\n\n".join(map(_entry, found)))
    else:
        advice = "no chat has all these words; try fewer" if query else "no chats yet; start one with `ampersat chat`"
        click.echo(advice, err=True)
    if not found:
        others = sorted(left_behind(store), key=lambda other: other.root.name != store.root.name)
        for other in others[:_MAX_HINTS]:
            amount, root = counted(len(chats.unnamed_chats(other)), "chat"), printable(str(other.root))
            remedy = f"if that was this project, run: ampersat chats --from {shlex.quote(root)}"
            click.echo(f"note: the project that was at {root} left {amount}; {remedy}", err=True)


def _entry(chat: SavedChat) -> str:
    """Returns a chat's lines in the list. Its place is written as editors and terminals can open it."""
    here = real(Path.cwd())
    place = f"{chat.path.relative_to(here) if chat.path.is_relative_to(here) else chat.path}"
    facts = printable(" · ".join(filter(None, (chat.age, chat.branch))))
    lines = [f"{click.style(chat.title, bold=True)}  {click.style(facts, dim=True)}", chat.match]
    lines.append(click.style(printable(f"{place}:{chat.line}" if chat.line else place), dim=True))
    return "\n  ".join(filter(None, lines))
