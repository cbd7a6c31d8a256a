"""Fills in the facts that records from the first release lack, by parsing the texts that it stored.

That release stored what it sent to the model, but not which files and lines those texts showed. This is the only
module that reads such facts out of our own text. The formats here are that release's, so they never change, whatever
the tools and envelopes come to look like.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ampersat import tokens
from ampersat.store.quotes import as_quotes
from ampersat.store.records import Record, SentAttachment, SentPiece, ToolExchange

_PAGE_HEADING = re.compile(r"(.+):\d+-\d+ of \d+ lines")
_PAGE_LINE = re.compile(r"(\d+)\t(.*)")
_GREP_LINE = re.compile(r"(.+?):(\d+): (.*)")
_OUTLINE_LINE = re.compile(r"(?m)^\s*(\d+)(?:-(\d+))?:? ")
_PATH = re.compile(r"[\w.@+/-]*\w")
_LISTED = re.compile(r"(?m)^((?:  )*)(?! |\[\.\.\. |\(empty\))(.+)")
_STATUS_LINE = re.compile(r"(?m)^[ A-Z?]{2} (.+)")
_STORED_RESULT = "result:"
_REPLAYED_TOKENS = 60


def with_facts(record: Record) -> Record:
    """Returns the record with the fields that its release did not store."""
    return replace(
        record,
        mentions=tuple(replace(m, parts=tuple(map(_attachment, m.parts))) for m in record.mentions),
        automatic=tuple(map(_piece, record.automatic)),
        changes=tuple(map(_change, record.changes)),
        exchanges=tuple(map(_exchange, record.exchanges)),
        codemap_files=_codemap_files(record.codemap or ""),
        has_facts=True,
    )


def _attachment(sent: SentAttachment) -> SentAttachment:
    if sent.path is None:
        return replace(sent, has_diff="\n@@ " in sent.text, names=(*sent.names, *dict.fromkeys(_files_in(sent))))
    outlined = tuple((int(first), int(last or first)) for first, last in _OUTLINE_LINE.findall(sent.text))
    return replace(sent, outlined=outlined)


def _files_in(sent: SentAttachment) -> Iterator[str]:
    """Yields the paths that a folder's listing, git's status or a command's output may show."""
    from ampersat.privacy.git_output import printed_by, printed_matches, printed_patches

    content = _content(sent)
    if sent.tag == "directory":
        folders = [sent.label.removeprefix("./")]
        for indent, name in _LISTED.findall(content):
            folders[len(indent) // 2 + 1 :] = [name]
            yield "".join(folders) + "_" * name.endswith("/")
    elif sent.tag == "git_status":
        yield from (name for names in _STATUS_LINE.findall(content) for name in names.split(" -> "))
    elif sent.tag in ("terminal", "input"):
        command = content.partition("\n")[0].removeprefix("$ ")
        parts = (*printed_patches(content), *printed_by(command, content), *printed_matches(content))
        yield from (name for part in parts for name in part.names if not name.startswith(("/", "\\")))


def _piece(piece: SentPiece) -> SentPiece:
    sent = _attachment(piece.sent)
    return replace(piece, sent=replace(sent, names=_codemap_files(_content(sent))) if piece.role == "map" else sent)


def _change(sent: SentAttachment) -> SentAttachment:
    content = _content(sent)
    diff = content if content.startswith("@@ ") else ""
    return replace(sent, change_of=sent.label.removeprefix("changes to "), diff=diff)


def _content(sent: SentAttachment) -> str:
    """Returns what is inside the envelope, whose tags each have a line to themselves."""
    return "".join(f"{line}\n" for line in sent.text.split("\n")[1:-1])


def _codemap_files(codemap: str) -> tuple[str, ...]:
    """Returns the lines that are not indented, since the indented ones are signatures."""
    return tuple(line.rstrip(":") for line in codemap.split("\n") if line[:1].strip())


def _exchange(exchange: ToolExchange) -> ToolExchange:
    # A result names files in no fixed form, so every word that could be a path counts as one. Later turns repeat
    # only the start of a result, so the words after that cannot reveal a denied file.
    start = tokens.head(exchange.result, _REPLAYED_TOKENS)
    words = (str(exchange.arguments.get("path", "")), *start.replace(":", " ").replace('"', " ").split())
    exchange = replace(exchange, names=tuple(dict.fromkeys(word for word in words if "." in word or "/" in word)))
    if exchange.name == "explore":
        return replace(exchange, reported=tuple(dict.fromkeys(_paths_in(exchange.result))))
    return exchange if exchange.is_error else replace(exchange, quotes=as_quotes(_quoted(exchange.result)))


def _paths_in(report: str) -> Iterator[str]:
    """Yields each word that could be a file's path, and its endings: a helper may write `./src/a.py` for `src/a.py`."""
    for word in _PATH.findall(report):
        parts = word.split("/")
        yield from ("/".join(parts[start:]) for start in range(len(parts)) if "." in parts[-1])


def _quoted(result: str) -> Iterator[tuple[int, str, int, int]]:
    relpath = None
    for row, text in enumerate(result.split("\n")):
        if numbered := _PAGE_LINE.fullmatch(text):
            if relpath:
                yield row, relpath, int(numbered[1]), numbered.start(2)
        elif match := _GREP_LINE.fullmatch(text):
            yield row, match[1], int(match[2]), match.start(3)
        elif heading := _PAGE_HEADING.fullmatch(text):
            relpath = None if heading[1].startswith(_STORED_RESULT) else heading[1]
