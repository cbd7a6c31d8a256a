"""Converts a PDF to text, page by page."""

import io
import re
from collections.abc import Iterator

from ampersat.decoding import with_line_feeds
from ampersat.errors import UnreadableError

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": "", "\f": "\n"})


def is_pdf(start: bytes) -> bool:
    """Returns whether data starts like a PDF.

    PDF readers allow junk before the header. We then also require the binary comment after it, so that source code
    which merely quotes the header does not count.
    """
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d|(?s:.{0,1000})%PDF-\d\.\d\s+%[\x80-\xff]{4}", start))


def pdf_parts(data: bytes, name: str) -> Iterator[str]:
    """Yields the text of each page."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    has_text = False
    try:
        pages = PdfReader(io.BytesIO(data)).pages
        for number, page in enumerate(pages, 1):
            text = with_line_feeds(page.extract_text()).translate(_LIGATURES).strip()
            has_text = has_text or bool(text)
            yield f"[page {number} of {len(pages)}]\n{text or '[no text on this page]'}\n"
    except (FileNotDecryptedError, DependencyError):
        raise UnreadableError(f"{name} is an encrypted PDF; save a copy without its password") from None
    except Exception as error:
        # On damaged input pypdf raises errors of every type.
        raise UnreadableError(f"{name} is a damaged PDF ({str(error)[:100]}); get a fresh copy") from None
    if not has_text:
        raise UnreadableError(f"{name} is a PDF with no text, like a scan; run OCR on it, or mention a page's image")
