"""Downloads a web page, within limits on size, time and redirects. No cookie or key is ever sent."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx

from ampersat.decoding import without_partial_character
from ampersat.errors import DeniedError, UnreadableError
from ampersat.processes.threads import in_thread
from ampersat.readers.documents.convert import SNIFFED_BYTES, may_be_binary_document
from ampersat.readers.web.addresses import DnsLookup, may_follow

MAX_BYTES = 3_000_000
MAX_DOCUMENT_BYTES = 20_000_000
MAX_SECONDS = 20
MAX_REDIRECTS = 5
SAVE_ADVICE = "save the page from a browser and mention the file"
_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; Ampersat)",
    "Accept": "text/markdown, text/html;q=0.9, text/plain;q=0.8, */*;q=0.5",
}


@dataclass(frozen=True)
class Download:
    """The answer at the end of the redirects. `cut` says that its body was over the size limit."""

    url: str
    response: httpx.Response
    body: bytes
    cut: bool


class Route:
    """The way from the address that the user typed to its page. All its redirects share the limits and the checks."""

    def __init__(self, typed: str, resolver: DnsLookup) -> None:
        self._typed, self._resolver = typed, resolver
        self._before: list[Sequence[str]] = []
        self._requests = 0
        self._seconds_left: float = MAX_SECONDS

    def download(self, url: str) -> Download:
        """Takes the next step, and follows its redirects. It blocks.

        Raises UnreadableError, or DeniedError for a step from a public address to a private one.
        """
        typed, started = self._typed, time.monotonic()
        try:
            return asyncio.run(asyncio.wait_for(self._follow(httpx.URL(url)), self._seconds_left))
        except TimeoutError:
            raise UnreadableError(
                f"{typed} did not arrive within {MAX_SECONDS} s; try again, or {SAVE_ADVICE}"
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ImportError) as error:
            cause = _cause(error)
            raise UnreadableError(f"{typed} cannot be fetched ({cause}); check the address and the network") from None
        finally:
            self._seconds_left -= time.monotonic() - started

    async def _follow(self, target: httpx.URL) -> Download:
        typed = self._typed
        async with httpx.AsyncClient(headers=_HEADERS, timeout=None) as client:
            while self._requests <= MAX_REDIRECTS:
                self._requests += 1
                guard = await self._admit(target)
                async with client.stream("GET", target, extensions={"trace": guard.trace}) as response:
                    self._before += guard.reached
                    if response.next_request is None:
                        _check_status(typed, response)
                        url = str(response.url.copy_with(userinfo=b"", fragment=None))
                        return Download(url, response, *await _body(response))
                    target = response.next_request.url
                client.cookies.clear()
        raise UnreadableError(f"{typed} redirects more than {MAX_REDIRECTS} times; mention the address where it ends")

    async def _admit(self, target: httpx.URL) -> "_RedirectGuard":
        """Checks an address before it is requested, and returns the guard for that request."""
        if target.scheme not in ("http", "https"):
            raise UnreadableError(f"{self._typed} leads to {target.scheme}:, and only http and https are fetched")
        if not 0 < (target.port or 80) < 65_536:
            raise UnreadableError(f"{self._typed} names port {target.port}, which cannot exist; check the address")
        addresses = await in_thread(self._resolver, target.raw_host.decode())
        guard = _RedirectGuard(self._typed, target, tuple(self._before))
        guard.check(addresses)
        self._before.append(addresses)
        return guard


def _cause(error: BaseException) -> str:
    """Describes the innermost cause of an error, since httpx wraps the system's plain reason in vaguer ones."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper.exceptions[0] if isinstance(deeper, BaseExceptionGroup) else deeper
    return "the connection was refused" if isinstance(error, ConnectionRefusedError) else str(error) or "no answer"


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
            SAVE_ADVICE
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
        if len(data) > (MAX_DOCUMENT_BYTES if may_be_binary_document(bytes(data[:SNIFFED_BYTES])) else MAX_BYTES):
            end = data.rfind(b"\n", MAX_BYTES - 10_000, MAX_BYTES) + 1 or MAX_BYTES
            return without_partial_character(bytes(data[:end])), True
    return bytes(data), False
