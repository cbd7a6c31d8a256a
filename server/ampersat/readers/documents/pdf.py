"""Converts a PDF to text, page by page. This runs in a child process, since an unusual PDF can take any time."""

import contextlib
import hashlib
import io
import re

from ampersat.decoding import well_formed, with_line_feeds
from ampersat.errors import UnreadableError
from ampersat.processes.worker import Worker, WorkerEnded, deadline, send_message

MAX_SECONDS = 30
SNIFFED_BYTES = 1024
_MAX_CACHED = 16
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\0": "", "\f": "\n"})
_converted: dict[bytes, str | UnreadableError] = {}


def is_pdf(start: bytes) -> bool:
    """Returns whether data starts like a PDF.

    PDF readers allow junk before the header. We then also require the binary comment after it, so that source code
    which merely quotes the header does not count.
    """
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-\d|(?s:.{0,1000})%PDF-\d\.\d\s+%[\x80-\xff]{4}", start))


def pdf_text(data: bytes, name: str) -> str:
    """Returns a PDF's text. Results and failures are cached, since a draft's mentions are read again and again."""
    key = hashlib.sha256(name.encode(errors="replace") + data).digest()
    if (outcome := _converted.get(key)) is None:
        try:
            outcome = _convert(data, name)
        except UnreadableError as error:
            outcome = error
        if len(_converted) >= _MAX_CACHED:
            _converted.clear()
        _converted[key] = outcome
    if isinstance(outcome, UnreadableError):
        raise UnreadableError(str(outcome))
    return outcome


def _convert(data: bytes, name: str) -> str:
    pages: list[str] = []
    try:
        with contextlib.closing(Worker()) as worker:
            worker.call(_send_pages, data, name, on_message=pages.append)
    except WorkerEnded:
        if not pages:
            raise UnreadableError(f"{name} gave no text in {MAX_SECONDS} s; copy what matters to a file") from None
        pages.append(f"[... the later pages are omitted: reading took over {MAX_SECONDS} s ...]\n")
    return "\n".join(pages)


def _send_pages(data: bytes, name: str) -> None:
    """Runs in the child process, and sends each page as it is read, so that a timeout keeps the earlier pages."""
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    has_text = False
    try:
        with deadline(MAX_SECONDS):
            pages = PdfReader(io.BytesIO(data)).pages
            for number, page in enumerate(pages, 1):
                text = with_line_feeds(well_formed(page.extract_text())).translate(_LIGATURES).strip()
                has_text = has_text or bool(text)
                send_message(f"[page {number} of {len(pages)}]\n{text or '[no text on this page]'}\n")
    except (FileNotDecryptedError, DependencyError):
        raise UnreadableError(f"{name} is an encrypted PDF; save a copy without its password") from None
    except Exception as error:
        # On damaged input pypdf raises errors of every type.
        raise UnreadableError(f"{name} is a damaged PDF ({str(error)[:100]}); get a fresh copy") from None
    if not has_text:
        raise UnreadableError(f"{name} is a PDF with no text, like a scan; run OCR on it, or mention a page's image")
