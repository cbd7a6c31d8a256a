"""Recognises Office files by their content, and reads those of Word and Excel.

Since 2007 they are zip archives. Older ones, and any with a password, are OLE files.
"""

import io
import re
import zipfile
from collections.abc import Callable, Iterator

from ampersat.errors import UnreadableError

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
MAX_WORD_XML_BYTES = 40_000_000
MAX_EXCEL_XML_BYTES = 400_000_000
_OFFICE_PART = re.compile(rb"\[Content_Types\]\.xml|word/\w+\.xml|xl/\w+[./]|application/vnd\.oasis\.opendocument")
_SLIDES = "is a PowerPoint file, which cannot be read; export it as a PDF"
_UNREAD = {
    "EncryptedPackage": "is protected by a password; save a copy without it",
    "WordDocument": "is in the format of Word 97-2003, which cannot be read; save it as .docx",
    "PowerPoint Document": _SLIDES,
    "ppt/presentation.xml": _SLIDES,
    "xl/workbook.bin": "is a binary Excel workbook, which cannot be read; save it as .xlsx",
    "META-INF/manifest.xml": "is an OpenDocument file, which cannot be read; save it as .docx, .xlsx or PDF",
}


def may_be_office(start: bytes) -> bool:
    return start.startswith((_ZIP, _OLE))


def is_office(data: bytes) -> bool:
    """Returns whether data is an Office file, even a damaged one, and not some other archive."""
    if not data.startswith(_ZIP):
        return data.startswith(_OLE)
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return bool(_OFFICE_PART.search(data, 0, 100_000))
    is_open_document = "content.xml" in parts and "META-INF/manifest.xml" in parts
    return is_open_document or any(
        re.fullmatch(r"(?:word.document|xl.workbook|ppt.presentation)\d*\.(?:xml|bin)", p) for p in parts
    )


def office_parts(data: bytes, name: str) -> Iterator[str]:
    """Yields the text of a Word file, or that of each sheet of an Excel file."""
    try:
        yield from _reader(data, name)(data, name)
    except UnreadableError:
        raise
    except Exception as error:
        # On damaged input the libraries raise errors of every type.
        cause = str(error)[:100] or type(error).__name__
        raise UnreadableError(f"{name} is a damaged Office file ({cause}); repair it, or get a fresh copy") from None


def _reader(data: bytes, name: str) -> Callable[[bytes, str], Iterator[str]]:
    import olefile

    from ampersat.readers.documents.excel import old_workbook_parts, workbook_parts
    from ampersat.readers.documents.word import word_parts

    if data.startswith(_OLE):
        sizes = {stream[0]: 0 for stream in olefile.OleFileIO(io.BytesIO(data)).listdir()}
    else:
        sizes = {part.filename: part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()}
    if cause := next((cause for part, cause in _UNREAD.items() if part in sizes), None):
        raise UnreadableError(f"{name} {cause}")
    if data.startswith(_OLE):
        if not {"workbook", "book"} & set(map(str.lower, sizes)):
            raise UnreadableError(f"{name} is a binary file, but not one of Word or Excel; only text can be sent")
        return old_workbook_parts
    is_word = any(part.startswith("word") for part in sizes)
    limit = MAX_WORD_XML_BYTES if is_word else MAX_EXCEL_XML_BYTES
    if sum(size for part, size in sizes.items() if part.endswith((".xml", ".rels"))) > limit:
        raise UnreadableError(f"{name} unpacks to over {limit // 1_000_000} MB; copy what matters to a smaller file")
    return word_parts if is_word else workbook_parts
