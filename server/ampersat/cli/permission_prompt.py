"""Asks in the terminal whether an agent may do something."""

import asyncio
import os
import select
import sys
from collections.abc import Iterator
from typing import IO

import click

from ampersat.backends.agents.interface import Permission, PermissionOption
from ampersat.processes.threads import in_thread
from ampersat.wording import spelled_out

_POLL_SECONDS = 0.05
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_KINDS = {
    "allow_once": "allow once",
    "allow_always": "allow from now on",
    "reject_once": "refuse",
    "reject_always": "refuse from now on",
}


def keyboard() -> IO[bytes] | None:
    """Opens the terminal, or returns None if nobody is at one. Standard input may be a pipe that held the question."""
    if not sys.stderr.isatty():
        return None
    try:
        if sys.stdin and sys.stdin.isatty():
            return open(os.dup(sys.stdin.fileno()), "rb", buffering=0)
        return open("CONIN$" if sys.platform == "win32" else "/dev/tty", "rb", buffering=0)
    except OSError:
        return None


async def ask(permission: Permission, keys: IO[bytes]) -> PermissionOption | None:
    """Shows the request, and returns the option whose number the user types. An empty line refuses."""
    if sys.platform != "win32":
        import termios

        # What was typed before the question is no answer to it.
        termios.tcflush(keys, termios.TCIFLUSH)
    click.echo("\n".join(_lines(permission)), err=True)
    by_number = {str(number): option for number, option in enumerate(permission.options, 1)}
    while True:
        click.echo("A number, or Enter to refuse: ", err=True, nl=False)
        if not (typed := (await _line(keys)).decode(errors="replace").strip()) or typed in by_number:
            return by_number.get(typed)


def _lines(permission: Permission) -> Iterator[str]:
    """Yields the request in full, with every hidden character spelled out, so that it cannot pass for another."""
    title = "run this" if permission.title == permission.command else spelled_out(permission.title)
    yield click.style(f"{permission.agent} asks: {title}", bold=True)
    yield from (f"  $ {line}" for line in _visible(permission.command or ""))
    yield from (click.style(f"  {line}", _DIFF_COLOURS.get(line[:1])) for line in _visible(permission.diff()))
    yield from (f"  {line}" for line in _visible(permission.details))
    for number, option in enumerate(permission.options, 1):
        yield f"{number}  {spelled_out(option.name)} {click.style(f'({_KINDS[option.kind]})', dim=True)}"


def _visible(text: str) -> list[str]:
    return [spelled_out(line.removesuffix("\r").expandtabs(4)) for line in text.split("\n")] if text else []


async def _line(keys: IO[bytes]) -> bytes:
    """Reads a line without a thread where it can, since after a cancelled question that would take the next answer."""
    if sys.platform == "win32":
        return await in_thread(keys.readline)
    # On macOS the event loop cannot watch /dev/tty.
    while not select.select([keys], [], [], 0)[0]:
        await asyncio.sleep(_POLL_SECONDS)
    return keys.readline()
