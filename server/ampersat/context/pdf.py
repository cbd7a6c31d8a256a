"""A PDF as text, page by page."""

import hashlib
import io
import re
from collections.abc import Iterator

from ampersat.context.converting import MAX_SECONDS, convert, serve
from ampersat.decoding import well_formed, with_line_feeds
from ampersat.errors import UnreadableError

SNIFFED_BYTES = 1024
_MOST_REMEMBERED = 16
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": "", "\f": "\n"})
_converted: dict[bytes, str | UnreadableError] = {}


def is_pdf(start: bytes) -> bool:
    """Readers allow junk before the header, but source code that merely names it is no PDF."""
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d|(?s:.{0,1000})%PDF-\d\.\d\s+%[\x80-\xff]{4}", start))


def pdf_text(data: bytes, name: str) -> str:
    """Remembered, failures too, since a draft's mentions are read again and again."""
    key = hashlib.sha256(name.encode(errors="replace") + data).digest()
    if (outcome := _converted.get(key)) is None:
        try:
            pages, whole = convert("ampersat.context.pdf", data, name)
            late = [] if whole else [f"[... the later pages are omitted: reading took over {MAX_SECONDS} s ...]\n"]
            outcome = "\n".join(pages + late)
        except UnreadableError as error:
            outcome = error
        if len(_converted) >= _MOST_REMEMBERED:
            _converted.clear()
        _converted[key] = outcome
    if isinstance(outcome, UnreadableError):
        raise UnreadableError(str(outcome))
    return outcome


def _pages(data: bytes) -> Iterator[str]:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    has_text = False
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        for number, page in enumerate(pages, 1):
            text = with_line_feeds(well_formed(page.extract_text())).translate(_LIGATURES).strip()
            has_text = has_text or bool(text)
            yield f"[page {number} of {len(pages)}]\n{text or '[no text on this page]'}\n"
    except (FileNotDecryptedError, DependencyError):
        raise UnreadableError("is an encrypted PDF; save a copy without its password") from None
    if not has_text:
        raise UnreadableError("is a PDF with no text, as scans are; run OCR on it, or mention a page as an image")


if __name__ == "__main__":
    serve(_pages)
