"""From a keystroke to fresh hints in a draft with ten mentions, beside a bare pygls server that gives none."""

import time

from benchmarks.measuring import BARE_PYGLS, milliseconds, p95, scratch
from tests.support.raw_client import RawClient
from tests.support.sandbox import AMPERSAT, conversation, eventually


def chat_of(turns, draft):
    """A turn is about 5 kB."""
    return conversation(*(t for n in range(turns) for t in (f"Question {n}", f"This is in reply {n}.\n" * 240)), draft)


def typing(root, command, turns):
    with RawClient(root, command) as client:
        client.open(chat_of(turns, "".join(f" @m{n}.py" for n in range(10))))
        start = client.text.index(" @m0.py")
        line = client.position(start)["line"]
        view = {"start": {"line": line - 5, "character": 0}, "end": {"line": line + 1, "character": 0}}
        eventually(lambda: command == BARE_PYGLS or len(client.about("inlayHint", range=view)) > 10)

        def press(column):
            at = {"line": line, "character": column}
            client.replace(start + column, start + column, "word "[column % 5], {"start": at, "end": at})
            places = [hint["position"] for hint in client.about("inlayHint", range=view)]
            assert command == BARE_PYGLS or {"line": line, "character": column + 1 + len(" @m0.py")} in places

        times = []
        for column in range(300):
            times.append(milliseconds(press, column))
            time.sleep(0.03)
        return p95(times)


def run():
    with scratch() as sandbox:
        sandbox.settings(window=1_000_000, sources=None)
        sandbox.write({f"m{n}.py": "".join(f"value_{n}_{k} = {k}\n" for k in range(500)) for n in range(10)})
        figures = {
            f"{name}p95_ms_{size}": typing(sandbox.root, command, turns)
            for name, command in (("", (AMPERSAT, "serve")), ("bare_pygls_", BARE_PYGLS))
            for size, turns in (("10kB", 2), ("1MB", 200))
        }
    return figures | {"growth": round(figures["p95_ms_1MB"] / figures["p95_ms_10kB"], 1)}
