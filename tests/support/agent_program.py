"""A coding agent that speaks ACP and follows a script. `tests.support.agent` writes the script and reads the log.

It is run as a program, with the folder that holds both as its argument.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(sys.argv[1])
OPTIONS = [
    {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
    {"optionId": "always", "name": "Always allow", "kind": "allow_always"},
    {"optionId": "no", "name": "Reject", "kind": "reject_once"},
]
requests, answers, cancelled = queue.Queue(), queue.Queue(), threading.Event()


class Ended(Exception):
    """Ends a turn with this answer."""


def script():
    return json.loads((FOLDER / "script.json").read_text())


def logged(event):
    return [entry for entry in map(json.loads, (FOLDER / "log").read_text().splitlines()) if entry["event"] == event]


def log(event, **fields):
    with (FOLDER / "log").open("a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **fields}) + "\n")


def post(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Turn:
    """Each method is a step that a script can name."""

    def __init__(self, session):
        self.session, self.calls = session, 0

    def update(self, **fields):
        post(method="session/update", params={"sessionId": self.session, "update": fields})

    def request(self, method, **params):
        post(id="asked", method=method, params={"sessionId": self.session, **params})
        answer = answers.get()
        log("answer", method=method, **{key: answer[key] for key in ("result", "error") if key in answer})
        return answer.get("result")

    def say(self, text):
        self.update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": text})

    def tool(self, title, kind="other", asks=False, fails=False, **fields):
        """Returns whether it was allowed. Like Codex, it gives the details before the request."""
        self.calls += 1
        key = f"call-{self.calls}"
        self.update(sessionUpdate="tool_call", toolCallId=key, title=title, kind=kind, status="pending", **fields)
        answer = asks and self.request("session/request_permission", toolCall={"toolCallId": key}, options=OPTIONS)
        is_allowed = not asks or answer["outcome"].get("optionId") in ("yes", "always")
        self.update(
            sessionUpdate="tool_call_update",
            toolCallId=key,
            status="completed" if is_allowed and not fails else "failed",
        )
        return is_allowed

    def edit(self, path, text, asks=False, through_client=False):
        file = Path(path).absolute()
        before = file.read_text() if file.exists() else None
        diff = {"type": "diff", "path": str(file), "oldText": before, "newText": text or ""}
        if not self.tool("Editing", "edit", asks, content=[diff]):
            return
        if through_client:
            self.request("fs/write_text_file", path=str(file), content=text)
        elif text is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

    def pause(self, deaf=False):
        log("paused")
        while not (FOLDER / "go").exists():
            if cancelled.is_set() and not deaf:
                raise Ended({"result": {"stopReason": "cancelled"}})
            time.sleep(0.02)
        (FOLDER / "go").unlink()

    def leave_daemon(self):
        """Starts a grandchild that has left the process group, has lost its parent, and ignores SIGTERM."""
        sleeper = "import signal, time; signal.signal(15, signal.SIG_IGN); time.sleep(600)"
        starter = (
            "import subprocess as s, sys; "
            f"print(s.Popen([sys.executable, '-c', {sleeper!r}], start_new_session=True, stdout=s.DEVNULL).pid)"
        )
        log("daemon", daemon=int(subprocess.check_output([sys.executable, "-c", starter])))

    def print(self, text, times=1, to="stdout"):
        print(text * times, file=getattr(sys, to), flush=True)

    def exit(self, code):
        os._exit(code)

    def end(self, **answer):
        raise Ended(answer)


def play(turn, steps):
    try:
        for name, arguments in steps:
            getattr(turn, name)(**arguments)
    except Ended as ended:
        return ended.args[0]
    return None


def offers():
    modes = [{"id": name, "name": name.title()} for name in script()["modes"]]
    models = [{"value": name, "name": name.title()} for name in ("small", "large")]
    option = {"id": "model", "name": "Model", "category": "model", "type": "select", "currentValue": "small"}
    listed = {"currentModeId": modes[0]["id"], "availableModes": modes} if modes else None
    return {"modes": listed, "configOptions": [{**option, "options": models}]}


def answer(method, params):
    if early := play(Turn(params.get("sessionId")), script()["before"].get(method, [])):
        return early
    if method == "initialize":
        return {"result": {"protocolVersion": 1, "agentCapabilities": script()["capabilities"]}}
    if method == "session/new":
        return {"result": {"sessionId": f"session-{len(logged(method))}", **offers()}}
    if method == "session/load":
        Turn(params["sessionId"]).say("A replayed reply.")
    if method in ("session/load", "session/resume"):
        return {"result": offers()}
    if method == "session/prompt":
        number, turns = len(logged(method)), script()["turns"]
        steps = turns.get(str(number), [["say", {"text": "Done."}]])
        return play(Turn(params["sessionId"]), steps) or {"result": {"stopReason": "end_turn"}}
    return {"result": {}}


def listen():
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            log("session/cancel")
            cancelled.set()
        elif message.get("method") == "session/prompt":
            cancelled.clear()
        if "id" in message:
            (requests if "method" in message else answers).put(message)
    os._exit(0)


log("started", folder=os.getcwd(), variables={name: os.environ.get(name) for name in script()["variables"]})
threading.Thread(target=listen, daemon=True).start()
while True:
    message = requests.get()
    log(message["method"], **message["params"])
    post(id=message["id"], **answer(message["method"], message["params"]))
