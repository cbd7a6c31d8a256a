"""An MCP host with no library in between, on the standard streams of a real `ampersat mcp`."""

import contextlib
import itertools
import json
import subprocess

import psutil

from tests.support.sandbox import AMPERSAT


class McpHost:
    """`heard` has every line that the server wrote. `log` is its standard error, once it has ended."""

    def __init__(self, folder, *arguments):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = psutil.Popen([AMPERSAT, "mcp", *arguments], cwd=folder, **pipes)
        self.heard, self.log, self._ids = [], "", itertools.count(1)
        client = {"name": "tests", "version": "1"}
        self.hello = self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)["result"]
        self.post("notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.log = self.process.communicate(timeout=60)[1].decode()
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                self.process.kill()
        assert "Traceback (most" not in self.log, self.log

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def post(self, method, **fields):
        self.write(json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode())

    def ask(self, method, **params):
        """The whole message that answers a request."""
        self.post(method, id=(key := next(self._ids)), params=params)
        for line in self.process.stdout:
            self.heard.append(line.decode())
            if (message := json.loads(line)).get("id") == key:
                return message
        raise AssertionError(f"the server has ended: {self.process.stderr.read()}")

    def call(self, tool, fails=False, **arguments):
        """The text of a tool's result. It must be an error exactly if `fails`, unless that is None."""
        result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
        assert fails in (None, result["isError"]), result
        return result["content"][0]["text"]
