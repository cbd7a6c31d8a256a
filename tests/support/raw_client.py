"""A blocking LSP client with no library in between, for malformed messages, killed servers and timing."""

import contextlib
import itertools
import json
import subprocess
import threading
from concurrent.futures import Future

import psutil

from tests.support.sandbox import AMPERSAT


class RawClient:
    """It has one chat, in ASCII with line feeds, and places text in it as our own clients do."""

    def __init__(self, root, command=(AMPERSAT, "serve"), *, initialize=True):
        self.root, self.uri = root, (root / "open.chat.md").as_uri()
        self.text, self.version, self.heard = "", 0, []
        self._ids, self._waiting, self._lock = itertools.count(1), {}, threading.RLock()
        self.process = psutil.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()
        if initialize:
            capabilities = {"experimental": {"ampersat": {"version": 1}}, "window": {"workDoneProgress": True}}
            self.request("initialize", processId=None, rootUri=root.as_uri(), capabilities=capabilities)
            self.notify("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(OSError):
            self.process.stdin.close()
        self.process.wait(30)
        self._listener.join()
        self.process.stdout.close()

    def write(self, body):
        with self._lock, contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            self.process.stdin.flush()

    def exchange(self, body, key):
        """The whole message that answers to `key`."""
        self._waiting[key] = answer = Future()
        self.write(body)
        return answer.result(120)

    def ask(self, method, params):
        key = next(self._ids)
        return self.exchange(self._encoded(id=key, method=method, params=params), key)

    def request(self, method, **params):
        return self.ask(method, params)["result"]

    def notify(self, method, **params):
        self.write(self._encoded(method=method, params=params))

    def open(self, text):
        self.text = text
        item = {"uri": self.uri, "languageId": "markdown", "version": self.version, "text": text}
        self.notify("textDocument/didOpen", textDocument=item)

    def position(self, offset):
        return {"line": self.text.count("\n", 0, offset), "character": offset - self.text.rfind("\n", 0, offset) - 1}

    def replace(self, start, end, text, where=None):
        """`where` saves working the range out, which takes a while in a long chat."""
        with self._lock:
            change = {"range": where or {"start": self.position(start), "end": self.position(end)}, "text": text}
            self.text, self.version = self.text[:start] + text + self.text[end:], self.version + 1
            document = {"uri": self.uri, "version": self.version}
            self.notify("textDocument/didChange", textDocument=document, contentChanges=[change])

    def type(self, text):
        with self._lock:
            self.replace(len(self.text), len(self.text), text)

    def command(self, name):
        self.request("workspace/executeCommand", command=f"ampersat.{name}", arguments=[self.uri])

    def about(self, method, **params):
        return self.request(f"textDocument/{method}", textDocument={"uri": self.uri}, **params)

    def progress(self):
        return [message["params"]["value"] for message in self.heard if message["method"] == "$/progress"]

    def is_idle(self):
        return any(lens["command"]["title"] == "Send" for lens in self.about("codeLens"))

    def offers(self, typed):
        """What the popup lists, in order, when the chat is just this."""
        self.replace(0, len(self.text), typed)
        items = (self.about("completion", position=self.position(len(typed))) or {"items": []})["items"]
        return [item["textEdit"]["newText"].strip() for item in sorted(items, key=lambda item: item["sortText"])]

    def _encoded(self, **message):
        return json.dumps({"jsonrpc": "2.0", **message}).encode()

    def _listen(self):
        stream, length = self.process.stdout, 0
        for line in stream:
            if line.startswith(b"Content-Length"):
                length = int(line.partition(b":")[2])
            elif not line.strip() and len(body := stream.read(length)) == length:
                self._take(json.loads(body))

    def _take(self, message):
        if "method" not in message:
            self._waiting.pop(message["id"]).set_result(message)
            return
        self.heard.append(message)
        if "id" in message:
            result = {"applied": self._place(**message["params"])} if message["method"] == "ampersat/place" else None
            self.write(self._encoded(id=message["id"], result=result))

    def _place(self, version, range, text, **_):
        with self._lock:
            if fresh := version == self.version:
                lines = self.text.split("\n")
                start, end = (
                    sum(map(len, lines[: at["line"]])) + at["line"] + at["character"]
                    for at in (range["start"], range["end"])
                )
                self.replace(start, end, text)
            return fresh
