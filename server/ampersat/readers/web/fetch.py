"""Fetches a web page as text, within limits on size, time and redirects. No cookie or key is ever sent."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import httpx

from ampersat.decoding import decode, with_line_feeds, without_partial_character
from ampersat.errors import BinaryError, DeniedError, UnreadableError
from ampersat.processes.threads import in_thread
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.project.fetched_pages import WebPage
from ampersat.readers.documents.convert import document_text
from ampersat.readers.documents.pdf import SNIFFED_BYTES, is_pdf
from ampersat.readers.web.addresses import DnsLookup, may_follow, resolve

MAX_BYTES = 3_000_000
MAX_PDF_BYTES = 20_000_000
MAX_SECONDS = 20
MAX_REDIRECTS = 5
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Ampersat)",
    "Accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5",
}
_HTML_START = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)?<(?:!doctype html|html|head|body)\b")
# On the web, these names mean cp1252, which adds curly quotes and dashes to Latin-1.
_WEB_CHARSETS: dict[str | None, str] = {"iso-8859-1": "cp1252", "latin1": "cp1252"}
_SAVE_ADVICE = "save the page from a browser and mention the file"


def fetch(url: str, mask: Callable[[str], str], resolver: DnsLookup = resolve) -> WebPage:
    """Downloads a page and converts it to text. It blocks. `mask` sees a notebook's outputs before they are cut.

    Raises UnreadableError, or DeniedError for a redirect from a public address to a private one.
    """
    try:
        response, data, cut = asyncio.run(asyncio.wait_for(_download(url, resolver), MAX_SECONDS))
    except TimeoutError:
        raise UnreadableError(f"{url} did not arrive within {MAX_SECONDS} s; try again, or {_SAVE_ADVICE}") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ImportError) as error:
        cause = _cause(error)
        raise UnreadableError(f"{url} cannot be fetched ({cause}); check the address and the network") from None
    final = str(response.url.copy_with(userinfo=b"", fragment=None))
    title, text, guessed = _as_text(response, data, final, cut, mask)
    if not text.strip():
        raise UnreadableError(f"{url} has no text, as when scripts draw a page; {_SAVE_ADVICE}")
    ending = f"\n\n[... the page goes on past {MAX_BYTES // 1_000_000} MB ...]\n" if cut else "\n"
    return WebPage(final, title, text.rstrip() + ending, cut, time.time(), guessed)


def _cause(error: BaseException) -> str:
    """Describes the innermost cause of an error, since httpx wraps the system's plain reason in vaguer ones."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper.exceptions[0] if isinstance(deeper, BaseExceptionGroup) else deeper
    return "the connection was refused" if isinstance(error, ConnectionRefusedError) else str(error) or "no answer"


async def _download(url: str, resolver: DnsLookup) -> tuple[httpx.Response, bytes, bool]:
    """Follows redirects, and returns the last response, its body, and whether the body was cut."""
    target = httpx.URL(url)
    before: list[Sequence[str]] = []
    async with httpx.AsyncClient(headers=_HEADERS, timeout=None) as client:
        for _ in range(MAX_REDIRECTS + 1):
            if target.scheme not in ("http", "https"):
                raise UnreadableError(f"{url} leads to {target.scheme}:, and only http and https are fetched")
            if not 0 < (target.port or 80) < 65_536:
                raise UnreadableError(f"{url} names port {target.port}, which cannot exist; check the address")
            addresses = await in_thread(resolver, target.raw_host.decode())
            guard = _RedirectGuard(url, target, tuple(before))
            guard.check(addresses)
            before.append(addresses)
            async with client.stream("GET", target, extensions={"trace": guard.trace}) as response:
                before += guard.reached
                if response.next_request is None:
                    _check_status(url, response)
                    return response, *await _body(response)
                target = response.next_request.url
            client.cookies.clear()
    raise UnreadableError(f"{url} redirects more than {MAX_REDIRECTS} times; mention the address where it ends")


class _RedirectGuard:
    """Refuses a request to a private host that a public one redirected to.

    A name may resolve differently a moment later (DNS rebinding). So `trace` also checks the address that the socket
    connected to, before the request is sent.
    """

    def __init__(self, typed: str, target: httpx.URL, before: Sequence[Sequence[str]]) -> None:
        self._typed, self._target, self._before = typed, target, before
        self._direct = False
        self.reached: list[Sequence[str]] = []

    def check(self, addresses: Sequence[str]) -> None:
        if not may_follow(self._before, addresses):
            advice = "mention that address itself if you mean it"
            raise DeniedError(
                f"{self._typed} is public and redirects to {self._target.host}, which is private; {advice}"
            )

    async def trace(self, event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.started":
            self._direct = details["host"] == self._target.raw_host.decode()
        elif event == "connection.connect_tcp.complete" and self._direct:
            self.reached = [[details["return_value"].get_extra_info("server_addr")[0]]]
            try:
                self.check(self.reached[0])
            except DeniedError:
                await details["return_value"].aclose()
                raise


def _check_status(url: str, response: httpx.Response) -> None:
    if not response.is_success:
        status = response.status_code
        advice = (
            _SAVE_ADVICE
            if status in (401, 403)
            else "try later"
            if status == 429 or status >= 500
            else "check the address"
        )
        raise UnreadableError(
            f"{url} answered {status} {httpx.codes.get_reason_phrase(status)}".rstrip() + f"; {advice}"
        )


async def _body(response: httpx.Response) -> tuple[bytes, bool]:
    """Returns the body, and whether it was cut at the size limit, which counts bytes after decompression."""
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > (MAX_PDF_BYTES if is_pdf(bytes(data[:SNIFFED_BYTES])) else MAX_BYTES):
            end = data.rfind(b"\n", MAX_BYTES - 10_000, MAX_BYTES) + 1 or MAX_BYTES
            return without_partial_character(bytes(data[:end])), True
    return bytes(data), False


def _as_text(
    response: httpx.Response, data: bytes, url: str, cut: bool, mask: Callable[[str], str]
) -> tuple[str, str, str | None]:
    """Returns the title and text of a document, an HTML page or plain text, and its encoding if that was a guess."""
    if cut and is_pdf(data[:SNIFFED_BYTES]):
        raise UnreadableError(f"{url} is a PDF of over {MAX_PDF_BYTES // 1_000_000} MB; save it and mention the file")
    if (document := document_text(data, url, mask)) is not None:
        return "", document, None
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        decoded = decode(data, url, _WEB_CHARSETS.get(response.charset_encoding, response.charset_encoding))
    except BinaryError:
        raise BinaryError(f"{url} is {kind or 'binary'}, not text; save it and mention the file") from None
    text = with_line_feeds(decoded.text)
    if "html" not in kind and not (kind in ("", "application/octet-stream") and _HTML_START.match(text[:2000])):
        return "", text, decoded.encoding if decoded.guessed else None
    from ampersat.readers.web.html_content import as_markdown

    try:
        with contextlib.closing(Worker()) as worker:
            return worker.call(as_markdown, data, url, None if decoded.guessed else decoded.encoding)
    except WorkerEnded:
        raise UnreadableError(f"{url} is too complex to convert; copy the part that matters to a file") from None
