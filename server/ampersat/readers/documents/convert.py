"""Recognises notebooks and PDFs by their content, and converts them to text."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

from ampersat.decoding import decode, decode_start
from ampersat.privacy.gate import Gate
from ampersat.project.scope import Scope
from ampersat.readers.documents.notebook import may_be_notebook, notebook_text
from ampersat.readers.documents.pdf import SNIFFED_BYTES, is_pdf, pdf_text
from ampersat.workspace.files import File, read_regular


def read_document(path: Path, scope: Scope, *, typed: bool) -> File | None:
    """Returns a notebook or PDF as masked text, or None for any other file. Its lines are not those of the file."""
    workspace = scope.workspace
    target = workspace.admit(path, typed=typed)
    relpath = workspace.roots.relpath(target)
    buffer = workspace.editor.at(target)
    if buffer and may_be_notebook(buffer.text[:SNIFFED_BYTES]):
        text = _text_of_buffer(buffer.text, workspace.gate.mask)
    elif buffer and not (is_pdf(buffer.text[:SNIFFED_BYTES].encode(errors="replace")) and target.exists()):
        return None
    elif _may_be_document(read_regular(target, relpath, SNIFFED_BYTES)):
        status = os.stat(target)
        text = _text_of_file(target, relpath, (status.st_mtime_ns, status.st_ctime_ns, status.st_size), workspace.gate)
    else:
        return None
    return None if text is None else File(target, relpath, text)


def document_text(data: bytes, name: str, mask: Callable[[str], str]) -> str | None:
    """Returns the masked text of a notebook or PDF that is given as bytes, or None for other data."""
    if not _may_be_document(data[:SNIFFED_BYTES]):
        return None
    return mask(pdf_text(data, name)) if is_pdf(data[:SNIFFED_BYTES]) else _notebook(decode(data, name).text, mask)


def _notebook(source: str, mask: Callable[[str], str]) -> str | None:
    text = notebook_text(source, mask)
    return text and mask(text)


def _may_be_document(start: bytes) -> bool:
    return is_pdf(start) or (b"{" in start[:64] and may_be_notebook(decode_start(start)))


@functools.lru_cache(maxsize=32)
def _text_of_file(path: Path, relpath: str, version: tuple[int, ...], gate: Gate) -> str | None:
    """Converts and masks a file. `version` is only part of the cache's key, so that a changed file is read again."""
    return document_text(read_regular(path, relpath), relpath, gate.mask)


_text_of_buffer = functools.lru_cache(maxsize=4)(_notebook)
