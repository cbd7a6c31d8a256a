"""A scripted Chat Completions server on loopback."""

import json
import select
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    """`held` maps a chunk's index to an event that it waits for; before index 0 not even headers are sent."""

    chunks: tuple = ("Understood.",)
    calls: tuple = ()
    finish: str | None = "stop"
    status: int = 200
    error: object = None
    gap: float = 0
    held: dict = field(default_factory=dict)
    usage: dict | None = None


def words_in(request):
    """All the text in a request's messages."""
    return "\n".join(map(message_text, request["messages"]))


def message_text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


class ModelServer(ThreadingHTTPServer):
    """Plays `answers` in order and then `usual`. `pages` maps a GET path to (content type, body).

    `posted` has the text of every POST, whatever its path. All texts get the same embedding.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers, self.usual = [], Answer()
        self.requests, self.arrivals, self.fetched, self.pages = [], [], [], {}
        self.posted, self.keys = [], []
        self.dropped = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    @property
    def last(self):
        """The text of the latest request."""
        return words_in(self.requests[-1])

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Exchange(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.fetched.append(self.path)
        kind, body = self.server.pages.get(self.path, ("text/plain", "not here"))
        self._begin(200 if self.path in self.server.pages else 404, kind)
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def do_POST(self):
        self.server.arrivals.append(time.perf_counter())
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posted.append(json.dumps(request, ensure_ascii=False))
        if self.path.endswith("/embeddings"):
            self._begin(200, "application/json")
            self.wfile.write(json.dumps({"data": [{"embedding": [1, 0]} for _ in request["input"]]}).encode())
            return
        if not self.path.endswith("/chat/completions"):
            self._begin(404, "text/plain")
            return
        answer = self.server.answers.pop(0) if self.server.answers else self.server.usual
        self.server.keys.append(self.headers.get("Authorization"))
        self.server.requests.append(request)
        try:
            self._play(answer)
        except OSError:
            self.server.dropped.set()

    def _play(self, answer):
        self._hold(answer.held.get(0))
        if answer.status != 200:
            self._begin(answer.status, "application/json")
            self.wfile.write(json.dumps({"error": answer.error}).encode())
            return
        self._begin(200, "text/event-stream")
        for index, chunk in enumerate(answer.chunks):
            self._hold(answer.held.get(index))
            self._emit(choices=[{"delta": {"content": chunk}}])
            time.sleep(answer.gap)
        for index, (name, arguments) in enumerate(answer.calls):
            function = {"name": name, "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments)}
            call = {"index": index, "id": f"c{len(self.server.requests)}-{index}", "function": function}
            self._emit(choices=[{"delta": {"tool_calls": [call]}}])
        if answer.finish:
            self._emit(choices=[{"delta": {}, "finish_reason": answer.finish}])
            if answer.usage:
                self._emit(choices=[], usage=answer.usage)
            self.wfile.write(b"data: [DONE]\n\n")

    def _hold(self, event):
        while event and not event.wait(0.02):
            if select.select([self.connection], [], [], 0)[0]:
                raise ConnectionResetError

    def _begin(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()

    def _emit(self, **event):
        self.wfile.write(b"data: " + json.dumps(event).encode() + b"\n\n")
