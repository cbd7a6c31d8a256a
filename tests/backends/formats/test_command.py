import asyncio
import contextlib
import subprocess
import sys

import psutil
import pytest

from ampersat.backends.interface import Finished
from ampersat.errors import ModelError
from tests.support.releasing import released
from tests.support.sandbox import eventually
from tests.support.wire import asking, assistant, body_of, client, hear, model_for, words

WITH_A_CHILD = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
os.write(1, f"{os.getpid()} {child.pid}\\n".encode())
child.wait()
"""


def running(code, *arguments):
    return model_for(command=[sys.executable, "-c", code, *arguments])


def have_ended(pids):
    def is_alive(pid):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE

    return len(pids) == 2 and eventually(lambda: not any(map(is_alive, pids)))


def test_the_conversation_goes_in_and_the_reply_comes_out():
    model = running("import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")
    request = asking("Größe? " * 50_000, assistant("Large."), "Why?")
    events = hear(model, request)
    assert body_of(model, request)["input"].startswith(words(events)) and not model.tools
    assert words(hear(model, asking("One", assistant("Two"), "Three"))) == (
        "Be brief.\n\n<user>\nOne\n</user>\n\n<assistant>\nTwo\n</assistant>\n\n<user>\nThree\n</user>\n"
    )


def test_no_shell_reads_the_arguments_and_the_prompt_may_go_unread():
    model = running("import sys; print(sys.argv[1:], end='')", "$HOME; *")
    assert words(hear(model, asking("x" * 1_000_000))) == "['$HOME; *']"


def test_output_is_decoded_across_reads():
    code = "import os, time\nfor byte in 'é\\r\\n'.encode() + b'\\xff': os.write(1, bytes([byte])); time.sleep(0.02)"
    assert words(hear(running(code))) == "é\n\ufffd"


def test_a_failure_keeps_the_text_and_shows_the_programs_words():
    with pytest.raises(ModelError, match="exited with code 1: no key is set"):
        hear(running("print('So far'); exit('no key is set')"), into=(events := []))
    assert words(events) == "So far\n"
    with pytest.raises(ModelError, match=r"absent-x cannot run .* install it"):
        hear(model_for(command=["absent-x"]))


def test_a_program_that_never_ends_is_cut_off():
    assert hear(running("while True: print('y' * 99)"))[-1] == Finished("length")


async def test_stop_ends_the_program_and_its_children():
    async with contextlib.aclosing(client().stream(running(WITH_A_CHILD), released(asking()))) as events:
        pids = (await anext(events)).text.split()
    assert await asyncio.to_thread(have_ended, pids)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups to end")
def test_the_program_ends_when_ampersat_is_killed():
    code = f"""
import sys
from tests.support.wire import hear, model_for
class Shown(list):
    def append(self, event): print(event.text, flush=True)
hear(model_for(command=[sys.executable, "-c", {WITH_A_CHILD!r}]), into=Shown())
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as ampersat:
        pids = ampersat.stdout.readline().split()
        ampersat.kill()
    assert have_ended(pids)
