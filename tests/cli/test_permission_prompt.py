import os
import select
import subprocess

import pytest

from tests.support.agent import edit, shell, step
from tests.support.sandbox import AMPERSAT, eventually

pty = pytest.importorskip("pty")


def outcomes(agent):
    return [answer["result"]["outcome"].get("optionId") for answer in agent.logged("answer")]


def in_terminal(sandbox, answers, typed_ahead=b"", when_asked=lambda: None):
    """Sends a.chat.md in a terminal, types one of the answers at each question, and returns all that it showed."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def has_asked(times):
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65_536))
        return shown.count(b"Enter to refuse") >= times

    os.write(ours, typed_ahead)
    command = subprocess.Popen(
        [AMPERSAT, "send", "a.chat.md"], cwd=sandbox.root, stdin=theirs, stdout=theirs, stderr=theirs
    )
    try:
        for times, answer in enumerate(answers, 1):
            eventually(lambda times=times: has_asked(times))
            when_asked()
            os.write(ours, answer)
        eventually(lambda: has_asked(0) and command.poll() is not None)
        has_asked(0)
    finally:
        command.kill()
        command.wait()
        os.close(ours)
        os.close(theirs)
    return shown.decode()


def test_the_terminal_shows_the_command_or_the_diff_and_takes_a_number(agent, sandbox):
    sandbox.commit({"a.py": "A = 1\n", "a.chat.md": "Go\n"})
    agent.turn(shell("rm -r x\r\x1b[Kls \u202e"), edit("a.py", "A = 2\n", asks=True), shell("make"))
    shown = in_terminal(sandbox, [b"\n", b"7\n", b"1\n", b"3\n"], typed_ahead=b"1\n")
    assert "$ rm -r x<U+000D><U+001B>[Kls <U+202E>" in shown and "-A = 1" in shown and "+A = 2" in shown
    assert outcomes(agent) == ["no", "yes", "no"] and sandbox.read("a.py") == "A = 2\n"
    assert "> - Run: make\n> - Refused: make\n" in sandbox.read() and "Failed" not in sandbox.read()


def test_the_question_ends_when_the_agent_is_killed(agent, sandbox):
    sandbox.write({"a.chat.md": "Go\n"})
    agent.turn(shell("make"))
    assert "ended with code 137" in in_terminal(sandbox, [b""], when_asked=lambda: agent.running()[0].kill())


def test_with_nobody_to_ask_it_is_refused_and_the_turn_is_complete(agent, sandbox):
    agent.turn(shell("make"), step("end", result={"stopReason": "cancelled"}))
    assert "refused, with nobody to ask" in sandbox.send("Go").stderr
    assert outcomes(agent) == ["no"] and "incomplete" not in sandbox.read()
