"""Recognises notebooks, PDFs and Office files by their content, and converts them to text."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

from ampersat.decoding import decode, decode_start
from ampersat.privacy.gate import Gate
from ampersat.project.scope import Scope
from ampersat.readers.documents.in_parts import read_in_parts
from ampersat.readers.documents.notebook import may_be_notebook, notebook_text
from ampersat.readers.documents.office import is_office, may_be_office, office_parts
from ampersat.readers.documents.pdf import is_pdf, pdf_parts
from ampersat.stamps import Stamp, stamp_of
from ampersat.workspace.files import File, read_regular

SNIFFED_BYTES = 1024


def read_document(path: Path, scope: Scope, *, typed: bool) -> File | None:
    """Returns a document as masked text, or None for any other file. Its lines are not those of the file."""
    workspace = scope.workspace
    target = workspace.admit(path, typed=typed)
    relpath = workspace.roots.relpath(target)
    buffer = workspace.editor.at(target)
    if buffer and may_be_notebook(buffer.text[:SNIFFED_BYTES]):
        text = _text_of_buffer(buffer.text, workspace.gate.mask)
    elif buffer and not is_binary_document(target):
        return None
    elif _may_be_document(read_regular(target, relpath, SNIFFED_BYTES)):
        text = _text_of_file(target, relpath, stamp_of(target), workspace.gate)
    else:
        return None
    return None if text is None else File(target, relpath, text)


def document_text(data: bytes, name: str, mask: Callable[[str], str]) -> str | None:
    """Returns the masked text of a document that is given as bytes, or None for other data."""
    start = data[:SNIFFED_BYTES]
    if may_be_office(start):
        return mask(read_in_parts(office_parts, data, name)) if is_office(data) else None
    if is_pdf(start):
        return mask(read_in_parts(pdf_parts, data, name))
    return _notebook(decode(data, name).text, mask) if _may_be_document(start) else None


def may_be_binary_document(start: bytes) -> bool:
    """Returns whether data starts like a PDF or an Office file, of which no part can be read without the rest."""
    return is_pdf(start) or may_be_office(start)


def is_binary_document(path: Path) -> bool:
    """Returns whether the file on disk starts so. An editor's buffer of it holds noise, or a list of its parts."""
    return os.path.isfile(path) and may_be_binary_document(read_regular(path, path.name, SNIFFED_BYTES))


def _notebook(source: str, mask: Callable[[str], str]) -> str | None:
    text = notebook_text(source, mask)
    return text and mask(text)


def _may_be_document(start: bytes) -> bool:
    return may_be_binary_document(start) or (b"{" in start[:64] and may_be_notebook(decode_start(start)))


@functools.lru_cache(maxsize=32)
def _text_of_file(path: Path, relpath: str, stamp: Stamp | None, gate: Gate) -> str | None:
    """Converts and masks a file. `stamp` is only part of the cache's key, so that a changed file is read again."""
    return document_text(read_regular(path, relpath), relpath, gate.mask)


_text_of_buffer = functools.lru_cache(maxsize=4)(_notebook)
