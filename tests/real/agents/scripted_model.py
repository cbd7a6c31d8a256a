"""A scripted model for real agents, which speaks the Responses format and Gemini's."""

import contextlib
import itertools
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    """A call of one of the agent's tools. A tool that takes free text has a string for `arguments`."""

    name: str
    arguments: dict | str
    namespace: str | None = None


@dataclass(frozen=True)
class Unfinished:
    """A reply that begins with `text`, and then stalls until the agent hangs up."""

    text: str


class ScriptedModel(ThreadingHTTPServer):
    """Plays `steps` in order. Each is a reply's text, a Call or an Unfinished reply.

    Agents also ask for titles and the like. Such a request offers no tools, takes no step and is not in `requests`.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps, self.requests, self.ids = [], [], itertools.count(1)
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    @property
    def last(self):
        """The latest request, as JSON."""
        return json.dumps(self.requests[-1])

    def stream(self, path, step):
        """Yields the events that carry a step, in the format of this path."""
        return _response_events(step, next(self.ids)) if path.endswith("/responses") else _gemini_events(step)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Exchange(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request, model = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server
        step = "{}"
        if request.get("tools"):
            model.requests.append(request)
            step = model.steps.pop(0) if model.steps else "The script has ended."
        is_streamed = request.get("stream") or "alt=sse" in self.path
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
            self.end_headers()
            for event in model.stream(self.path, step):
                self.wfile.write((f"data: {json.dumps(event)}\n\n" if is_streamed else json.dumps(event)).encode())
            if isinstance(step, Unfinished):
                self.rfile.read(1)
        if isinstance(step, Unfinished):
            model.hung_up.set()


def _response_events(step, number):
    yield {"type": "response.created", "response": {"id": f"response-{number}"}}
    if isinstance(step, Call):
        item = {"call_id": f"call-{number}", "name": step.name, "namespace": step.namespace}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    else:
        text = step.text if isinstance(step, Unfinished) else step
        item = {"type": "message", "id": f"message-{number}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "delta": text}
        item = item | {"content": [{"type": "output_text", "text": text}]}
    if not isinstance(step, Unfinished):
        usage = {"input_tokens": 900, "output_tokens": 12, "total_tokens": 912}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": f"response-{number}", "usage": usage}}


def _gemini_events(step):
    if isinstance(step, Unfinished):
        yield {"candidates": [{"content": {"role": "model", "parts": [{"text": step.text}]}}]}
        return
    part = {"functionCall": {"name": step.name, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 900, "candidatesTokenCount": 12, "totalTokenCount": 912},
    }
