"""Makes HTTP requests to providers. It handles proxies, certificates and timeouts, and explains failures."""

import asyncio
import contextlib
import functools
import json
import os
import ssl
from collections.abc import AsyncGenerator
from typing import Any

import httpx

from ampersat.backends.http.error_responses import excerpt, provider_error
from ampersat.backends.http.event_stream import EventParser
from ampersat.backends.interface import Json, Model
from ampersat.backends.keys import Keys
from ampersat.backends.providers import display_address, is_loopback
from ampersat.errors import ModelError, RetryableError, RunawayError
from ampersat.processes.threads import in_thread
from ampersat.settings.provider import Provider

CONNECT_SECONDS = 10
# A server on a CPU sends nothing, not even headers, until it has read the whole prompt.
SILENT_SECONDS = 1800
MAX_ERROR_BYTES = 100_000
# A response may have this much, which is several times what an event of one token takes.
MAX_BYTES_PER_TOKEN = 1000
MIN_RESPONSE_LIMIT = 32_000_000

_CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_ANTHROPIC_VERSION = "2023-06-01"
# These mean only that the other side has sent nothing yet, or has hung up.
_NOT_TLS_FAILURES = (
    ssl.SSLWantReadError,
    ssl.SSLWantWriteError,
    ssl.SSLEOFError,
    ssl.SSLZeroReturnError,
    ssl.SSLSyscallError,
)


def headers(keys: Keys, name: str, provider: Provider) -> dict[str, str]:
    """Returns the headers for a request, with the key and `extra_headers`. It blocks while a key command runs."""
    own = {"User-Agent": "ampersat", "Content-Type": "application/json"} | keys.header(name, provider)
    if provider.api == "anthropic":
        own["anthropic-version"] = _ANTHROPIC_VERSION
    extra = provider.extra_headers
    return {header: value for header, value in own.items() if header.lower() not in extra} | extra


def options(provider: Provider) -> dict[str, Any]:
    """Returns the arguments for an httpx client. A request to this machine never uses a proxy."""
    secure = (provider.base_url or "").startswith("https:")
    named = tuple((name, os.environ[name]) for name in _CA_VARIABLES if os.environ.get(name))
    trust = _tls_context(named) if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return {"verify": trust, "trust_env": not is_loopback(provider)}


@functools.cache
def _tls_context(named: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """Returns a context that trusts the system's certificate authorities, and those in the (variable, path) pairs."""
    import truststore

    context = ssl.create_default_context() if named else truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for name, path in named:
        try:
            folder = name == "SSL_CERT_DIR" or os.path.isdir(path)
            context.load_verify_locations(None if folder else path, path if folder else None)
        except OSError as error:
            raise ModelError(f"{name} names {path}, which holds no certificates ({error}); correct it") from None
    return context


def _new_client(provider: Provider) -> httpx.AsyncClient:
    try:
        return httpx.AsyncClient(timeout=httpx.Timeout(SILENT_SECONDS, connect=CONNECT_SECONDS), **options(provider))
    except ImportError:
        raise ModelError("a SOCKS proxy is set, which needs one more package; run `pip install socksio`") from None
    except (ValueError, httpx.InvalidURL):
        raise ModelError("the proxy's address is not valid; check HTTPS_PROXY, ALL_PROXY and NO_PROXY") from None


class Connections:
    """The HTTP clients that are kept open between requests, one for each provider's address."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._clients: dict[str | None, httpx.AsyncClient] = {}

    async def post(self, model: Model, url: str, body: Json) -> AsyncGenerator[Json, None]:
        """Posts a request and yields the events of its response. Closing the generator closes the connection."""
        keys, address = self._keys, model.settings.base_url
        fields = await in_thread(headers, keys, model.provider, model.settings)
        content = await in_thread(lambda: json.dumps(body, ensure_ascii=False).encode())
        if address not in self._clients:
            self._clients.setdefault(address, await in_thread(_new_client, model.settings))
        parser, has_events = EventParser(), False
        room = limit = max(model.max_output * MAX_BYTES_PER_TOKEN, MIN_RESPONSE_LIMIT)
        try:
            async with self._clients[address].stream("POST", url, content=content, headers=fields) as response:
                if not response.is_success:
                    answer = await _error_body(response)
                    raise provider_error(keys, model, answer, response.status_code, response.headers)
                async for data in response.aiter_bytes():
                    if (room := room - len(data)) < 0:
                        raise RunawayError(model.id, f"{limit // 10**6} MB")
                    for event in parser.feed(data):
                        has_events = True
                        yield event
                for event in parser.finish():
                    has_events = True
                    yield event
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError) as error:
            raise _connection_error(keys, model, error) from None
        except ValueError as error:
            sent = excerpt(keys.redact(str(error)))
            raise ModelError(f"{model.id} sent {sent}; check its base_url and api") from None
        if not has_events and parser.unparsed and not parser.unparsed.startswith("{"):
            sent = excerpt(keys.redact(parser.unparsed))
            raise ModelError(
                f"{display_address(model.settings)} did not answer as a model does ({sent}); check base_url"
            )

    async def close(self) -> None:
        """Closes every client. It must run on the event loop that made the requests."""
        while self._clients:
            await self._clients.popitem()[1].aclose()


async def _error_body(response: httpx.Response) -> Json:
    """Reads an error response, within limits of size and time. Returns its JSON, or else its text."""
    data = b""
    with contextlib.suppress(httpx.HTTPError, TimeoutError):
        async with asyncio.timeout(CONNECT_SECONDS):
            async for piece in response.aiter_bytes():
                data += piece
                if len(data) > MAX_ERROR_BYTES:
                    break
    try:
        return json.loads(data.removeprefix(b"data:"))
    except (ValueError, RecursionError):
        return data.decode(errors="replace") or response.reason_phrase


def _connection_error(keys: Keys, model: Model, error: Exception) -> ModelError:
    """Turns a network failure into an error with a remedy. It is a RetryableError if a retry may help."""
    address, cause = display_address(model.settings), excerpt(keys.redact(str(error))).rstrip(".")
    tls_error = _tls_error(error)
    if isinstance(tls_error, ssl.SSLCertVerificationError):
        return ModelError(f"{address} is not trusted ({cause}); name your authority's certificate in SSL_CERT_FILE")
    if tls_error:
        return ModelError(f"{address} does not speak TLS as expected ({cause}); check whether base_url starts https")
    if isinstance(error, httpx.ProxyError):
        return ModelError(f"the proxy refused to reach {address} ({cause}); check HTTPS_PROXY and NO_PROXY")
    if isinstance(error, httpx.InvalidURL):
        return ModelError(f"{address} is not a valid address; check base_url")
    if isinstance(error, httpx.ReadTimeout):
        return ModelError(f"{model.id} was silent for {SILENT_SECONDS // 60} minutes; check its server")
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
        remedy = "start its server, or check base_url" if is_loopback(model.settings) else "check the network and proxy"
        if model.settings.api == "ollama":
            remedy = "start Ollama (`ollama serve`), or check OLLAMA_HOST"
        return RetryableError(f"{model.id} cannot be reached at {address} ({cause or 'no answer'})", remedy)
    return RetryableError(f"the connection to {model.id} broke ({cause or 'it was reset'})", "send again")


def _tls_error(error: BaseException | None) -> ssl.SSLError | None:
    """Finds the TLS failure that led to an error. A connection that only stalled or was cut off has none."""
    while error:
        if isinstance(error, ssl.SSLError):
            # Some versions of Python raise a plain SSLError for a connection that was cut off.
            cut_off = getattr(error, "reason", None) == "UNEXPECTED_EOF_WHILE_READING"
            return None if cut_off or isinstance(error, _NOT_TLS_FAILURES) else error
        # httpcore raises its errors again `from None`, which leaves the cause only in the context.
        error = error.__cause__ or error.__context__
    return None
