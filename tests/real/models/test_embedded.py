"""The embedded model, for real."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from ampersat.backends.embedded import model as embedded
from ampersat.backends.interface import Text
from ampersat.errors import ModelError, WindowError
from ampersat.progress import Progress
from ampersat.settings.provider import STARTER_MODEL
from ampersat.settings.schema import Settings
from tests.real.models.servers import EMBEDDED_MODEL, hub_folder
from tests.support.releasing import released
from tests.support.sandbox import eventually
from tests.support.wire import asking, assistant, client, hear, model_for, only, words

QUESTION = "The name of my dog is Biscuit. What is the name of my dog?"
LONG = "The tide turns twice a day. " * 900


@pytest.fixture
def smol():
    hub_folder()
    yield model_for(EMBEDDED_MODEL, extra_body={"temperature": 0})
    eventually(lambda: not workers())


def workers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.Error):
            found += [child] if "ampersat.processes.worker" in " ".join(child.cmdline()) else []
    return found


async def answer(model, request):
    return [event async for event in client().stream(model, released(request))]


async def stop_at(sign, model, request):
    """Cancels the reply as an editor's Stop does, once a progress message holds `sign`."""
    seen, reached = [], asyncio.Event()

    async def listen():
        async for event in client().stream(model, released(request)):
            seen.append(event)
            if isinstance(event, Progress) and sign in event.message:
                reached.set()

    listening = asyncio.create_task(listen())
    await asyncio.wait([listening, asyncio.create_task(reached.wait())], return_when=asyncio.FIRST_COMPLETED)
    listening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await listening
    await asyncio.to_thread(eventually, lambda: not workers(), 10)
    return seen


def test_with_no_settings_the_starter_model_says_what_it_is(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    model = client().describe(Settings(), online=True)
    assert (model.id, model.embedded, model.tools) == (STARTER_MODEL, True, False) and not workers()
    assert all(part in model.caveat for part in ("starter model", "s to read", "727 MB", "ampersat setup model"))


async def test_it_answers_and_the_next_turn_reads_only_what_is_new(smol):
    first = await answer(smol, asking(QUESTION, max_output=40))
    assert "Biscuit" in words(first) and first[-1].reason == "stop"
    assert "which takes about" in only(Progress, first)[-1].message
    second = await answer(smol, asking(QUESTION, assistant(words(first)), "Write a poem about it.", max_output=3))
    assert "Loading" not in str(second) and second[-1].reason == "length"
    assert second[-1].usage.cached >= first[-1].usage.input
    await client().close()


async def test_stop_works_while_it_loads_and_while_it_reads_and_it_starts_again(smol):
    for sign in ("Loading", "is reading"):
        assert not only(Text, await stop_at(sign, smol, asking(LONG)))
    replies = await asyncio.gather(*(answer(smol, asking(QUESTION, max_output=2)) for _ in range(2)))
    assert words(replies[0]) == words(replies[1]) != "" and len(workers()) == 1
    assert sum("Waiting for" in str(reply[0]) for reply in replies) == 1
    await client().close()


async def test_it_may_use_every_core_sends_no_telemetry_and_is_unloaded_when_idle(smol, monkeypatch):
    monkeypatch.setattr(embedded, "IDLE_SECONDS", 2)
    for name in ("OMP_NUM_THREADS", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.delenv(name, raising=False)
    first = await answer(smol, asking(QUESTION, max_output=1))
    variables = workers()[0].environ()
    assert "OMP_NUM_THREADS" not in variables and variables["HF_HUB_DISABLE_TELEMETRY"] == "1"
    await asyncio.to_thread(eventually, lambda: not workers())
    second = await answer(smol, asking(QUESTION, max_output=1))
    assert "Loading" in str(second) and words(second) == words(first)
    await client().close()


def test_a_panic_in_the_engine_is_an_error_with_a_remedy(smol, tmp_path, monkeypatch):
    (tmp_path / "mistralrs.py").write_text("class Panic(BaseException): pass\nraise Panic('index out of bounds')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with pytest.raises(ModelError, match="failed: index out of bounds; send again"):
        hear(smol)


async def test_a_crash_is_an_error_with_a_remedy(smol):
    with pytest.raises(ModelError, match=r"its process ended .* send again"):
        async for _ in client().stream(smol, released(asking(LONG))):
            workers()[0].kill()


def test_a_folder_can_be_the_model_and_an_overflow_gives_its_window(smol, tmp_path):
    for file in hub_folder().iterdir():
        (tmp_path / file.name).symlink_to(file)
    model = model_for(f"local/{tmp_path}", context_window=100_000)
    assert (model.window, model.caveat) == (8192, None)
    with pytest.raises(WindowError) as refused:
        hear(model, asking(LONG * 2))
    assert refused.value.window == 8192


def test_a_folder_with_no_model_says_what_it_lacks(tmp_path):
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        hear(model_for(f"local/{tmp_path}"))


def test_it_ends_when_ampersat_is_killed(smol):
    code = f"""
from tests.support.wire import asking, hear, model_for
class Shown(list):
    def append(self, event): print(event, flush=True)
hear(model_for({EMBEDDED_MODEL!r}), asking({LONG!r}), into=Shown())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as ampersat:
        assert any("is reading" in line for line in ampersat.stdout)
        (worker,) = workers(ampersat.pid)
        ampersat.kill()

    def has_ended():
        with contextlib.suppress(psutil.NoSuchProcess):
            return worker.status() == psutil.STATUS_ZOMBIE
        return True

    eventually(has_ended, 10)


class _Hub(BaseHTTPRequestHandler):
    """It has one model, whose weights stall after their first part."""

    SIZE, COMMIT = 90_000_000, "c" * 40

    def log_message(self, *_):
        pass

    def do_GET(self):
        weights = {"type": "file", "path": "model.safetensors", "rfilename": "model.safetensors", "size": self.SIZE}
        found = "/some/model" in self.path
        listing = [weights | {"oid": "b" * 40}] if "/tree/" in self.path else {"id": "some/model", "sha": self.COMMIT}
        if isinstance(listing, dict):
            listing["siblings"] = [weights]
        body = json.dumps(listing).encode() if self.path.startswith("/api/") or not found else None
        self.send_response(200 if found else 404)
        self.send_header("Content-Length", str(len(body) if body else self.SIZE))
        self.send_header("ETag", f'"{"b" * 40}"')
        self.send_header("X-Repo-Commit", self.COMMIT)
        self.end_headers()
        if self.command == "GET":
            with contextlib.suppress(OSError):
                self.wfile.write(body or bytes(self.SIZE // 3))
                if not body:
                    self.connection.recv(1)

    do_HEAD = do_GET


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_CACHE", "HF_TOKEN", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield tmp_path / "hub"
        server.shutdown()


async def test_a_download_is_announced_shows_progress_and_leaves_nothing_when_cancelled(hub):
    announcement, progress, *_ = await stop_at(" of 90 MB", model_for("local/some/model"), asking())
    assert announcement.lasting and "some/model (90 MB)" in announcement.message
    assert 0 < progress.fraction < 0.4 and not progress.lasting
    assert list(hub.rglob("blobs")) and not list(hub.rglob("*.incomplete"))


def test_a_model_that_the_hub_lacks_is_an_error_with_a_remedy(hub):
    with pytest.raises(ModelError, match=r"absent/model cannot be downloaded .* check the name"):
        hear(model_for("local/absent/model"))
