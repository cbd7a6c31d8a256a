"""Defines an agent's request for permission, as it is put to the user."""

import asyncio
import functools
from dataclasses import dataclass, field, replace
from pathlib import Path

from ampersat.backends.agents.interface import Permission, PermissionOption
from ampersat.conversation.reply import new_id
from ampersat.notice import Fix
from ampersat.wording import counted, shortened, spelled_out
from ampersat.workspace.roots import Roots

_KINDS = ("allow_once", "allow_always", "reject_once", "reject_always")
_EXCERPT_LINES = 12


@dataclass(eq=False)
class Question:
    """A request that waits for its `answer`. Every answer names the `id`, so a late one cannot reach the next request.

    Its texts are not masked, since the user must see exactly what would be done. They go only to the editor.
    """

    permission: Permission
    roots: Roots
    id: str = field(default_factory=new_id)
    answer: asyncio.Future[PermissionOption | None] = field(default_factory=asyncio.Future)

    @property
    def title(self) -> str:
        return f"{self.permission.agent} asks: {spelled_out(shortened(self.permission.title, 120))}"

    @functools.cached_property
    def text(self) -> str:
        """The command, the diff and the details, with any invisible character spelled out."""
        edits = (replace(edit, path=Path(self.roots.relpath(edit.path))) for edit in self.permission.edits)
        diff = replace(self.permission, edits=tuple(edits)).diff().replace("\r\n", "\n").removesuffix("\r")
        text = "\n\n".join(filter(None, (self.permission.command, diff, self.permission.details)))
        lines = (text or self.permission.title).split("\n")
        return "\n".join("\t".join(map(spelled_out, line.split("\t"))) for line in lines)

    @property
    def excerpt(self) -> str:
        """The title and the first lines of the text."""
        lines = self.text.split("\n")
        rest = len(lines) - _EXCERPT_LINES
        return "\n".join([self.title, *lines[:_EXCERPT_LINES], *[f"… and {counted(rest, 'more line')}"] * (rest > 0)])

    @property
    def language(self) -> str:
        return "diff" if self.permission.edits else "sh" if self.permission.command else "text"

    @property
    def answers(self) -> list[Fix]:
        """The agent's options, with a way to refuse even if it offers none."""
        options = sorted(self.permission.options, key=lambda option: _KINDS.index(option.kind))
        named = [(_label(option), option.id) for option in options]
        named += [("Reject", "")] * (not any(option.kind.startswith("reject") for option in options))
        return [Fix(title, command="ampersat.answer", arguments=(self.id, key)) for title, key in named]

    @property
    def choices(self) -> list[Fix]:
        """What a menu offers. The first is harmless, since a stray Enter takes it."""
        return [Fix("Show the whole request", command="ampersat.showRequest", arguments=(self.id,)), *self.answers]


def _label(option: PermissionOption) -> str:
    """An agent words its options freely, so the label says at its start what the option does."""
    verb, name = option.kind.partition("_")[0].capitalize(), spelled_out(shortened(option.name))
    return name if verb.lower() in name.lower().split()[:2] else f"{verb}: {name}"
