"""A loopback server that plays exact bytes, and short ways to drive a backend in process."""

import asyncio
import contextlib
import functools
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from ampersat.backends.client import ModelClient
from ampersat.backends.interface import Request, RequestMessage, Text
from ampersat.backends.request import request_body
from ampersat.settings.schema import Settings
from tests.support.releasing import released

HTTP_APIS = ("chat-completions", "responses", "anthropic", "ollama")


@functools.cache
def client():
    """The model client of the running test. The `home` fixture makes sure that each test gets a new one."""
    return ModelClient()


def settings_for(model="test/smol", **provider):
    return msgspec.convert({"model": model, "providers": {model.partition("/")[0]: provider}}, Settings)


def model_for(model="test/smol", *, online=False, **provider):
    return client().describe(settings_for(model, **provider), online=online)


def user(*parts):
    return RequestMessage("user", tuple(Text(part) if isinstance(part, str) else part for part in parts))


def assistant(*parts):
    return RequestMessage("assistant", user(*parts).parts)


def asking(*messages, system="Be brief.", **more):
    return Request(system, tuple(user(m) if isinstance(m, str) else m for m in messages or ["Hello"]), **more)


def body_of(model, request):
    return request_body(model, released(request))


def hear(model, request=None, into=None):
    """Every event of a reply, retries included. Those before a failure are left in `into`."""
    events = [] if into is None else into

    async def listen():
        try:
            async for event in client().stream(model, released(request or asking())):
                events.append(event)
        finally:
            await client().close()

    asyncio.run(listen())
    return events


def only(kind, events):
    return [event for event in events if isinstance(event, kind)]


def words(events, kind=Text):
    return "".join(event.text for event in only(kind, events))


def sse(*events):
    lines = (event if isinstance(event, str) else json.dumps(event, ensure_ascii=False) for event in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def ndjson(*events):
    return "".join(f"{json.dumps(event, ensure_ascii=False)}\n" for event in events).encode()


@dataclass
class Played:
    """`body` is bytes or JSON. A `broken` response is cut off, and a `silent` one never begins."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    bytewise: bool = False
    broken: bool = False
    silent: bool = False


@dataclass
class Received:
    path: str
    headers: object
    body: object
    port: int


class WireServer(ThreadingHTTPServer):
    """Answers a path in `pages` from there, and any other POST from `script`, whose last entry repeats."""

    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Player)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.script, self.pages, self.posts, self.questions = [], {}, [], []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def model(self, api="chat-completions", model="test/smol", **more):
        return model_for(
            model, api=api, base_url=self.url if api in ("anthropic", "ollama") else f"{self.url}/v1", **more
        )

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Player(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(
            self.path, self.headers, json.loads(data.decode()) if data else None, self.client_address[1]
        )
        script, page = self.server.script, self.server.pages.get(self.path)
        if page is None and data and script:
            self.server.posts.append(received)
            self._play(script.pop(0) if len(script) > 1 else script[0])
        else:
            self.server.questions.append(received)
            self._play(Played(b"Not found", 404) if page is None else page)

    do_GET = do_POST

    def _play(self, played):
        played = played if isinstance(played, Played) else Played(played)
        if played.silent:
            with contextlib.suppress(OSError):
                self.connection.recv(1)
            self.server.hung_up.set()
            self.close_connection = True
            return
        body = played.body if isinstance(played.body, bytes) else json.dumps(played.body).encode()
        self.send_response(played.status)
        for name, value in {"Transfer-Encoding": "chunked", **played.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in (bytes([byte]) for byte in body) if played.bytewise else filter(None, [body]):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if played.broken:
            self.connection.shutdown(socket.SHUT_WR)
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")
