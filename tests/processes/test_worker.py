import contextlib
import os
import queue
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from ampersat.processes.worker import Worker, WorkerEnded
from tests.processes import jobs
from tests.support.sandbox import eventually


@pytest.fixture
def new_worker(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(contextlib.closing(Worker(**options)))


def has_ended(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def interrupted(worker, interrupt, *call):
    """Calls `interrupt` with the job's first message, and returns the WorkerEnded that the call raises."""
    messages = queue.SimpleQueue()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(worker.call, *call, on_message=messages.put)
        interrupt(messages.get(timeout=30))
        with pytest.raises(WorkerEnded) as ended:
            result.result(timeout=30)
    return ended.value


def test_one_child_serves_calls_that_return_raise_print_and_send_messages(new_worker):
    worker, messages = new_worker(), []
    pid = worker.call(os.getpid)
    assert worker.call(jobs.count_to, 3, on_message=messages.append) == "done" and messages == [1, 2, 3]
    with pytest.raises(ValueError, match="invalid literal"):
        worker.call(int, "x")
    assert worker.call(os.write, 1, b"noise") == 5
    assert worker.call(os.getpid) == pid != os.getpid()


def test_a_crash_gives_its_exit_code_and_the_next_call_gets_a_new_child(new_worker):
    worker = new_worker()
    for call, code in (((os._exit, 3), 3), ((jobs.panic,), 1)):
        with pytest.raises(WorkerEnded) as ended:
            worker.call(*call)
        assert (ended.value.from_outside, ended.value.exit_code) == (False, code)
    assert worker.call(abs, -1) == 1


def test_an_idle_child_exits_and_starts_again_on_demand(new_worker):
    worker = new_worker(idle_seconds=0.5)
    pid = worker.call(os.getpid)
    eventually(lambda: has_ended(pid))
    assert worker.call(os.getpid) != pid


def test_only_a_silence_that_is_too_long_ends_a_call(new_worker):
    worker = new_worker(idle_seconds=0.5)
    assert worker.call(time.sleep, 0.7, silence=None) is None
    with pytest.raises(WorkerEnded) as ended:
        worker.call(time.sleep, 300, silence=0.1)
    assert not ended.value.from_outside


def test_a_deadline_ends_native_code(new_worker):
    with pytest.raises(WorkerEnded) as ended:
        new_worker().call(jobs.hold_the_gil, 0.1)
    assert not ended.value.from_outside


def test_an_environment_replaces_the_limit_of_one_thread(new_worker, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert new_worker().call(os.getenv, "OMP_NUM_THREADS") == "1"
    worker = new_worker(environment={"COLOUR": "red"})
    assert [worker.call(os.getenv, name) for name in ("OMP_NUM_THREADS", "COLOUR")] == [None, "red"]


def test_closing_ends_the_call_runs_its_cleanup_and_refuses_later_calls(new_worker, tmp_path):
    worker = new_worker(grace_seconds=30)
    worker.call(jobs.finish_a_file, tmp_path / "whole")
    assert interrupted(worker, lambda _: worker.close(), jobs.wait_with_a_file, tmp_path / "partial").from_outside
    assert (tmp_path / "whole").exists() and not (tmp_path / "partial").exists()
    with pytest.raises(WorkerEnded):
        worker.call(os.getpid)


def test_closing_kills_a_child_that_cannot_notice(new_worker):
    worker = new_worker(grace_seconds=0.1)
    assert interrupted(worker, lambda _: worker.close(), jobs.hold_the_gil, 300).from_outside


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signals to tell a kill by")
def test_a_kill_is_told_apart_from_a_crash(new_worker):
    ended = interrupted(new_worker(), lambda pid: os.kill(pid, signal.SIGKILL), jobs.hold_the_gil, 300)
    assert (ended.from_outside, ended.exit_code) == (True, -9)


@pytest.mark.usefixtures("new_worker")
def test_the_child_cleans_up_and_ends_when_its_parent_is_killed(tmp_path):
    code = """
import sys
from ampersat.processes.worker import Worker
from tests.processes import jobs
Worker().call(jobs.wait_with_a_file, sys.argv[1], on_message=lambda pid: print(pid, flush=True))
"""
    with subprocess.Popen([sys.executable, "-c", code, tmp_path / "partial"], stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        parent.kill()
    eventually(lambda: has_ended(pid))
    assert not (tmp_path / "partial").exists()


def test_requests_do_not_come_on_standard_input_where_they_would_hang_numpy_on_windows(new_worker):
    assert new_worker().call(jobs.has_empty_input)
