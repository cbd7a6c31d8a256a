"""Defines the result of a tool call: lines of text for the model, each with the files that it comes from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ampersat.backends.interface import ToolCall
from ampersat.notice import Notice
from ampersat.privacy.gate import Gate
from ampersat.store.quotes import as_quotes
from ampersat.store.records import ToolExchange
from ampersat.wording import list_some
from ampersat.workspace.files import Workspace

UNSAVED = "unsaved, differs from disk"
_MAX_UNSAVED_NAMED = 20


@dataclass(frozen=True)
class Line:
    """A Line is one line of a result, with the relpaths of the `files` that it names or quotes.

    If it has a `number`, it quotes that line of its one file, after a prefix of `prefix_length` characters.
    """

    text: str
    files: tuple[str, ...] = ()
    number: int | None = None
    prefix_length: int = 0


def quoted(relpath: str, number: int, prefix: str, text: str) -> Line:
    """Returns a line that shows `text`, which is line `number` of a file, after `prefix`."""
    return Line(prefix + text, (relpath,), number, len(prefix))


def paragraphs(groups: Iterable[Iterable[Line]]) -> tuple[Line, ...]:
    """Joins groups of lines with a blank line between them. Empty groups are left out."""
    return tuple(line for group in filter(None, map(tuple, groups)) for line in (Line(""), *group))[1:]


@dataclass(frozen=True)
class ToolOutput:
    """A ToolOutput is what a tool call returns: `lines` for the model and `notices` for the user.

    `paged` says that the lines have passed the privacy gate and fit the token limit. `names` are files that the result
    as a whole draws on, and `reported` are those of them that a helper's report discusses.
    """

    lines: tuple[Line, ...]
    is_error: bool = False
    notices: tuple[Notice, ...] = ()
    paged: bool = False
    names: tuple[str, ...] = ()
    reported: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def exchange(self, call: ToolCall) -> ToolExchange:
        """Returns the call with this result, as the model is sent it and as the turn's record keeps it."""
        quotes = as_quotes(self._quoted())
        names = dict.fromkeys((*self.names, *(relpath for line in self.lines for relpath in line.files)))
        in_quotes = {quote.path for quote in quotes}
        others = tuple(relpath for relpath in names if relpath not in in_quotes)
        text = f"Error: {self.text}" if self.is_error else self.text
        return ToolExchange(call.name, dict(call.arguments), text, self.is_error, quotes, others, self.reported)

    def _quoted(self) -> Iterator[tuple[int, str, int, int]]:
        row = 0
        for line in self.lines:
            if line.number is not None:
                yield row, line.files[0], line.number, line.prefix_length
            # A file's name can contain a line feed.
            row += line.text.count("\n") + 1


def message(text: str, *notices: Notice) -> ToolOutput:
    """Returns a result that is plain text and quotes no file."""
    return ToolOutput(tuple(map(Line, text.split("\n"))), notices=notices)


def failure(text: str, *notices: Notice) -> ToolOutput:
    """Returns an error result."""
    return replace(message(text, *notices), is_error=True)


def with_unsaved_named(output: ToolOutput, workspace: Workspace) -> ToolOutput:
    """Starts a result with a line that names the unsaved files that it quotes, if there are any."""
    unsaved = workspace.unsaved_among(line.files[0] for line in output.lines if line.number is not None)
    note = Line(f"[{UNSAVED}: {list_some(unsaved, _MAX_UNSAVED_NAMED)}]", tuple(unsaved))
    return replace(output, lines=(note, *output.lines)) if unsaved else output


def gated(output: ToolOutput, gate: Gate) -> ToolOutput:
    """Passes a result through the privacy gate as one text, since a secret can span lines.

    A redaction hook can rewrite, add or drop lines. A line that cannot be traced back then counts as quoting nothing,
    but as naming every file of the result, so that it is withheld if any of them is denied later.
    """
    texts = gate.release(output.text).value.split("\n")
    files = tuple(dict.fromkeys(relpath for line in output.lines for relpath in line.files))
    if len(texts) != len(output.lines):
        return replace(output, lines=tuple(Line(text, files) for text in texts))

    def traced(line: Line, text: str) -> Line:
        start = line.text if line.number is None else line.text[: line.prefix_length]
        return replace(line, text=text) if text.startswith(start) else Line(text, files)

    return replace(output, lines=tuple(map(traced, output.lines, texts)))
