"""Fills in a prompt file's placeholders, in the spelling of the tool that it was written for.

It is done in one pass, so nothing in the user's arguments is taken for a placeholder. No command is ever run.
"""

import functools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote

from ampersat.chat.body import Body
from ampersat.chat.mentions import Mention, mention_at, write_mention
from ampersat.context.prompts.arguments import Arguments
from ampersat.context.prompts.template import Template
from ampersat.errors import UnreadableError
from ampersat.project.scope import Scope
from ampersat.readers.git.checkout import Checkout
from ampersat.workspace.roots import is_chat

# Each group that stands at the top of an alternative names the method of `_Filler` that fills it in.
_CLAUDE = (
    r"(?P<shell>(?<!\S)!`[^`\n]+`)"
    r"|(?P<shell_block>^[ \t]*```![ \t]*\n.*)"
    r"|(?P<position>\$ARGUMENTS\[\d{1,2}\]|(?<![\w$\\])\$\d(?!\w|[.,]\d))"
    r"|(?P<whole>\$ARGUMENTS\b|\$\{ARGUMENTS\})"
    r"|(?P<variable>\$\{CLAUDE_(?:SKILL|PROJECT)_DIR\})"
    r"|(?P<named>\$[A-Za-z_]\w*)"
)
_SPELLINGS = {
    "claude": _CLAUDE,
    "skill": rf"{_CLAUDE}|(?P<beside>(?<![\w\\])@[\w./-]+\.\w+)",
    "ampersat": (
        rf"{_CLAUDE}|(?P<changes>\$\{{changes\}})"
        r"|(?P<unless> ?\$\{unless-(?:mentions|words):(?:[^{}]|\{\w+\})*\})"
    ),
    "copilot": (
        r"(?P<input>\$\{input:[\w-]+[^{}\n]*\})"
        r"|(?P<variable>\$\{(?:selection|selectedText|file(?:Dirname|Basename(?:NoExtension)?)?"
        r"|workspaceFolder(?:Basename)?)\})"
        r"|(?P<link>(?<!!)\[[^\[\]\n]*\]\([^\s()]+\))"
        r"|(?P<beside>#file:[^\s`'\")]*\w)"
    ),
    "gemini": (r"(?P<shell>!\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})|(?P<whole>\{\{args\}\})|(?P<path>@\{[^{}\n]+\})"),
}
# In Claude Code the first argument used to be `$1` and is now `$0`. Files of both ages are in use.
_FROM_ZERO = re.compile(r"\$0(?!\w|[.,]\d)|\$ARGUMENTS\[")
_INPUT = re.compile(r"\$\{input:([\w-]+)")
_NOT_RUN = "(this command was not run)"


@dataclass(frozen=True)
class Given:
    """What the user gave with a call. The last two are about the whole message, and piped input counts as both."""

    arguments: str = ""
    has_mentions: bool = False
    has_words: bool = False


@dataclass(frozen=True)
class Filled:
    """The text to send, with the file's own `mentions` in it. Those in the arguments belong to the user's message."""

    text: str
    mentions: tuple[Mention, ...]
    commands: tuple[str, ...]
    """The shell commands that the other tool would have run."""
    unfilled: tuple[str, ...]
    """The placeholders that got no value, and are sent as they are written."""


class _Part(NamedTuple):
    """A run of the text: the file's prose, what the user typed, or a mention that counts even inside code."""

    text: str
    kind: Literal["prose", "typed", "mention"] = "prose"


def fill(template: Template, given: Given, scope: Scope) -> Filled:
    """Fills in a template. Arguments that no placeholder takes are added at its end, so that none is lost."""
    filler = _Filler(template, given, scope)
    parts = list(filler.parts(template.text))
    if filler.arguments.has_unused:
        parts += [_Part("\n\n"), _Part(given.arguments, "typed")]
    text, typed, placed = "", set[int](), []
    for part in parts:
        # `@$ARGUMENTS` is how a file asks for a path, and the user may well give a mention.
        text = text.removesuffix("@") if part.kind == "typed" and part.text.startswith("@") else text
        if part.kind == "typed":
            typed.update(len(text) + found.start() for found in re.finditer("@", part.text))
        elif part.kind == "mention":
            placed.append(len(text))
        text += part.text
    body = Body(text := text.rstrip())
    starts = sorted({*placed, *(mention.start for mention in body.mentions)} - typed)
    mentions = tuple(filter(None, (mention_at(text, start) for start in starts)))
    runs = (run.argument for run in body.runs) if template.file.dialect == "ampersat" else ()
    return Filled(text, mentions, tuple(dict.fromkeys((*filler.commands, *runs))), tuple(filler.unfilled))


class _Filler:
    """Fills in one template for one call. A placeholder whose method returns no parts stays as it is written."""

    def __init__(self, template: Template, given: Given, scope: Scope) -> None:
        self._template, self._given, self._scope = template, given, scope
        self._folder = template.file.path.parent
        self._pattern = re.compile(_SPELLINGS[template.file.dialect], re.MULTILINE)
        self._first_position = 0 if _FROM_ZERO.search(template.text) else 1
        self._inputs = list(dict.fromkeys(_INPUT.findall(template.text)))
        self._body = Body(template.text)
        self.arguments = Arguments(given.arguments)
        self.commands: list[str] = []
        self.unfilled: dict[str, None] = {}

    def parts(self, text: str) -> Iterator[_Part]:
        done = 0
        for found in self._pattern.finditer(text):
            yield _Part(text[done : found.start()])
            yield from getattr(self, f"_{found.lastgroup}")(found) or [_Part(found[0])]
            done = found.end()
        yield _Part(text[done:])

    def _whole(self, _found: re.Match[str]) -> list[_Part]:
        return _typed(self.arguments.whole())

    def _position(self, found: re.Match[str]) -> list[_Part]:
        """A `$2` without its argument gets no notice, since it may be a price or part of a script."""
        return _typed(self.arguments.at(int(re.sub(r"\D", "", found[0])) - self._first_position))

    def _named(self, found: re.Match[str]) -> list[_Part]:
        if found[0][1:] not in (names := self._template.argument_names):
            return []
        return _typed(self.arguments.at(names.index(found[0][1:]))) or self._no_value(found)

    def _input(self, found: re.Match[str]) -> list[_Part]:
        return _typed(self.arguments.for_input(_INPUT.findall(found[0])[0], self._inputs)) or self._no_value(found)

    def _variable(self, found: re.Match[str]) -> list[_Part]:
        name, relpath = found[0][2:-1], self._scope.workspace.roots.relpath
        if name in ("selection", "selectedText"):
            return [_Part("@$selection", "mention")]
        root = self._scope.project.root
        values = {"CLAUDE_SKILL_DIR": relpath(self._folder), "workspaceFolderBasename": root.name}
        values |= dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR"), relpath(root))
        if name.startswith("file") and (path := self._current_file()):
            if name == "file":
                return [self._mention(path)]
            values |= {"fileDirname": relpath(path.parent), "fileBasename": path.name}
            values["fileBasenameNoExtension"] = path.stem
        return [_Part(values[name])] if name in values else self._no_value(found)

    def _current_file(self) -> Path | None:
        """Returns the file that the user last had in the editor, unless it is denied."""
        paths = (buffer.path for buffer in self._scope.workspace.editor.shown())
        path = next((path for path in paths if path and not is_chat(path.name)), None)
        return None if not path or self._scope.gate.refusal(path) else path

    def _no_value(self, found: re.Match[str]) -> list[_Part]:
        self.unfilled[found[0]] = None
        return []

    def _link(self, found: re.Match[str]) -> list[_Part]:
        """A link that leads to no file stays as it is: most of those are examples, or files still to be written."""
        label, _, target = found[0][1:-1].partition("](")
        path = self._file_at(unquote(target.partition("#")[0]), found)
        return [_Part(f"{label} ("), self._mention(path), _Part(")")] if path else []

    def _beside(self, found: re.Match[str]) -> list[_Part]:
        path = self._file_at(found[0].removeprefix("@").removeprefix("#file:"), found)
        return [self._mention(path)] if path else []

    def _file_at(self, target: str, found: re.Match[str]) -> Path | None:
        """Returns the file at a path that is relative to the prompt file, unless the path is inside code."""
        path = Path(os.path.normpath(self._folder / target.lstrip("/\\")))
        is_in_reach = self._template.file.owner != "project" or path.is_relative_to(self._scope.project.store.root)
        return path if is_in_reach and os.path.isfile(path) and not self._body.in_code(found.start()) else None

    def _path(self, found: re.Match[str]) -> list[_Part]:
        typed = found[0][2:-1].strip()
        is_folder = os.path.isdir(self._scope.project.root / typed.lstrip("/\\"))
        return [_Part(write_mention(typed, sigil=":" * is_folder), "mention")]

    def _mention(self, path: Path) -> _Part:
        return _Part(write_mention(self._scope.workspace.roots.relpath(path)), "mention")

    def _shell(self, found: re.Match[str]) -> list[_Part]:
        self.commands.append(command := found[0][2:-1].strip())
        return [_Part("`"), *self.parts(command), _Part(f"` {_NOT_RUN}")]

    def _shell_block(self, found: re.Match[str]) -> list[_Part]:
        opening, _, first = found[0].partition("\n")
        self.commands.append(first.strip())
        return [_Part(f"{_NOT_RUN}\n{opening.replace('!', 'sh')}\n"), *self.parts(first)]

    def _unless(self, found: re.Match[str]) -> list[_Part]:
        space, _, placeholder = found[0].partition("${")
        what, _, text = placeholder[:-1].partition(":")
        is_given = self._given.has_mentions if what == "unless-mentions" else self._given.has_words
        return [_Part("")] if is_given else [_Part(space), *self.parts(text)]

    def _changes(self, _found: re.Match[str]) -> list[_Part]:
        return [_Part("@$staged" if self._has_staged_changes else "@$diff", "mention")]

    @functools.cached_property
    def _has_staged_changes(self) -> bool:
        try:
            checkout = Checkout.at(self._scope.project.root, self._scope.workspace)
            return bool(checkout.text("diff-index", "--cached", "--name-only", checkout.tree("HEAD"), "--", "."))
        except UnreadableError:
            # Reading the mention reports this.
            return False


def _typed(value: str | None) -> list[_Part]:
    return [] if value is None else [_Part(value, "typed")]
