"""Fetches a web page or a document as text."""

import contextlib
import re
import time
from collections.abc import Callable
from urllib.parse import urldefrag

import webencodings
from bs4.dammit import EncodingDetector

from ampersat.decoding import Decoded, decode, with_line_feeds
from ampersat.errors import BinaryError, UnreadableError
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.project.fetched_pages import WebPage
from ampersat.readers.documents.convert import SNIFFED_BYTES, document_text, may_be_binary_document
from ampersat.readers.html.page import Page, read_page, refresh_address
from ampersat.readers.web.addresses import DnsLookup, resolve
from ampersat.readers.web.download import MAX_BYTES, MAX_DOCUMENT_BYTES, SAVE_ADVICE, Download, Route

_HTML_START = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)?<(?:!doctype html|html|head|body)\b")


def fetch(url: str, mask: Callable[[str], str], resolver: DnsLookup = resolve) -> WebPage:
    """Downloads a page and converts it to text. It blocks. `mask` sees a notebook's outputs before they are cut.

    Raises UnreadableError, or DeniedError for a redirect from a public address to a private one.
    """
    route, target = Route(url, resolver), url
    with contextlib.closing(Worker()) as worker:
        while True:
            download = route.download(target)
            page, guessed = _read(download, mask, worker)
            target = refresh_address(download.response.headers.get("refresh", ""), download.url) or page.refresh
            if urldefrag(target).url in ("", download.url):
                break
    if not page.text.strip():
        cause = "is drawn by scripts, which are not run" if page.may_need_scripts else "has no text"
        raise UnreadableError(f"{url} {cause}; {SAVE_ADVICE}")
    ending = f"\n\n[... the page goes on past {MAX_BYTES // 1_000_000} MB ...]\n" if download.cut else "\n"
    text = page.text.rstrip() + ending
    return WebPage(download.url, page.title, text, download.cut, time.time(), guessed, page.may_need_scripts)


def _read(download: Download, mask: Callable[[str], str], worker: Worker) -> tuple[Page, str | None]:
    """Returns the text of a document, an HTML page or plain text, and its encoding if that was a guess."""
    url = download.url
    if download.cut and may_be_binary_document(download.body[:SNIFFED_BYTES]):
        raise UnreadableError(f"{url} is a file of over {MAX_DOCUMENT_BYTES // 1_000_000} MB; save it and mention that")
    if (document := document_text(download.body, url, mask)) is not None:
        return Page("", document), None
    kind = download.response.headers.get("content-type", "").partition(";")[0].strip().lower()
    decoded = _decoded(download, kind)
    text, guessed = with_line_feeds(decoded.text), decoded.encoding if decoded.guessed else None
    if "html" not in kind and not (kind in ("", "application/octet-stream") and _HTML_START.match(text[:2000])):
        return Page("", text), guessed
    try:
        return worker.call(read_page, text, url, kind.endswith("+xml")), guessed
    except WorkerEnded:
        raise UnreadableError(f"{url} is too complex to convert; copy the part that matters to a file") from None


def _decoded(download: Download, kind: str) -> Decoded:
    """Decodes a body by the charset in its header or its markup, taking each label as a browser does."""
    in_markup = EncodingDetector.find_declared_encoding(download.body, is_html=kind != "text/plain") or ""
    # A tag that could be read as ASCII is not in UTF-16, whatever it says.
    label = download.response.charset_encoding or ("" if in_markup.startswith("utf-16") else in_markup)
    encoding = webencodings.lookup(label)
    try:
        return decode(download.body, download.url, encoding.codec_info.name if encoding else None)
    except BinaryError:
        raise BinaryError(f"{download.url} is {kind or 'binary'}, not text; save it and mention the file") from None
