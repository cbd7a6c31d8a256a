import contextlib
import os
import select
import signal
import stat
import subprocess
import sys
import termios

import pytest

from tests.support.reading import read, sent
from tests.support.sandbox import AMPERSAT, eventually

TOKEN = "ghp_" + "a1B2" * 9
PATIENT = "import time\ntry:\n print('ready', flush=True); time.sleep(600)\nfinally:\n print('tidied')"


def python(code):
    return ["run", "--", sys.executable, "-c", code]


def output(sandbox):
    return sent(sandbox.scope(), "@>last").rpartition("'\n")[2]


class Terminal:
    """An interactive shell in a pseudo-terminal."""

    def __init__(self, folder):
        self.near, self.far = os.openpty()
        termios.tcsetwinsize(self.near, (30, 111))
        start = "import os; os.login_tty(0); os.execvp('bash', ['bash', '--norc', '--noediting', '-i'])"
        environment = {**os.environ, "PS1": "[$?]> ", "HISTFILE": os.devnull, "A": AMPERSAT, "P": sys.executable}
        self.shell = subprocess.Popen([sys.executable, "-c", start], stdin=self.far, cwd=folder, env=environment)
        self.unread = b""
        self.expect("[0]> ")

    def type(self, keys):
        os.write(self.near, keys.encode())

    def expect(self, text):
        """What was shown up to the text."""
        while text.encode() not in self.unread:
            assert select.select([self.near], [], [], 90)[0], self.unread
            self.unread += os.read(self.near, 65_536)
        before, _, self.unread = self.unread.partition(text.encode())
        return before.decode()

    def close(self):
        os.close(self.near)
        os.close(self.far)
        self.shell.kill()
        self.shell.wait()


@pytest.fixture
def terminal(sandbox):
    with contextlib.closing(Terminal(sandbox.root)) as terminal:
        yield terminal


def test_streams_input_and_exit_code_are_the_commands_own(sandbox):
    code = "import sys; print(input().upper()); print('warned', file=sys.stderr); sys.exit(173)"
    done = sandbox.run(*python(code), fails=True, feed="typed\n")
    assert (done.returncode, done.stdout, done.stderr) == (173, "TYPED\n", "warned\n")
    assert sorted(output(sandbox).split()) == ["TYPED", "warned"]
    assert "exit code 173 · just now" in read(sandbox.scope(), "@>fail").about


def test_options_after_the_command_are_its_own(sandbox):
    assert sandbox.run("run", "echo", "--help", "--", "$HOME").stdout == "--help -- $HOME\n"


def test_a_command_that_cannot_start_ends_as_in_a_shell(sandbox):
    sandbox.write({"plain.txt": ""})
    assert sandbox.run("run", "--", "./plain.txt", fails=True).returncode == 126
    done = sandbox.run("run", "--", "no-such-program --flag", fails=True)
    assert done.returncode == 127 and "sh -c" in done.stderr and "command not found" in output(sandbox)


def test_the_log_is_private_and_holds_only_gated_text(sandbox):
    sandbox.settings(
        privacy={"hook": [sys.executable, "-c", "import sys; print(sys.stdin.read().replace('Ada', 'X'))"]}
    )
    assert sandbox.run("run", "--", "echo", TOKEN, "Ada").stdout == f"{TOKEN} Ada\n"
    (log,) = sandbox.home.glob("state/projects/*/terminal/*")
    assert (
        TOKEN not in log.read_text() and "Ada" not in log.read_text() and "[masked: GitHub token] X" in log.read_text()
    )
    assert stat.S_IMODE(log.stat().st_mode) == 0o600 and stat.S_IMODE(log.parent.stat().st_mode) == 0o700


def test_a_denied_file_stays_out_of_a_printed_diff(sandbox):
    sandbox.commit({".env": "A=1\n\nB=2\n", "my dir/id_rsa": "old\n", "z.py": "old\n"})
    sandbox.write({".env": "A=canary\n\nB=canary\n", "my dir/id_rsa": "canary", "z.py": "shown\n"})
    assert "canary" in sandbox.run("run", "--", "git", "diff", "--color").stdout
    (log,) = sandbox.home.glob("state/projects/*/terminal/*")
    assert "canary" not in log.read_text() and "+shown" in log.read_text()
    assert read(sandbox.scope(), "@>last").notices[0].code == "denied"


def test_a_command_can_be_mentioned_while_it_runs(sandbox):
    command = [AMPERSAT, "run", "--", "sh", "-c", "echo serving; read line; echo done"]
    with subprocess.Popen(command, cwd=sandbox.root, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
        eventually(lambda: "still running" in read(sandbox.scope(), "@>last").about)
        assert output(sandbox) == "serving\n"
    assert output(sandbox) == "serving\ndone\n" and read(sandbox.scope(), "@>2").state == "unresolved"


def test_a_failing_gate_costs_the_record_and_not_the_run(sandbox):
    sandbox.run("run", "--", "echo", "earlier")
    sandbox.settings(privacy={"hook": ["false"]})
    done = sandbox.run("run", "--", "echo", "private")
    assert done.stdout == "private\n" and "not recorded" in done.stderr
    sandbox.settings()
    assert sent(sandbox.scope(), "@>last") == "$ (not recorded)\n[output not captured]\n"


def test_an_endless_command_ends_when_its_reader_does(sandbox):
    done = subprocess.run(f"'{AMPERSAT}' run -- yes | head -1", shell=True, cwd=sandbox.root, capture_output=True)
    assert (done.stdout, done.stderr) == (b"y\n", b"")


def test_a_daemon_that_keeps_the_output_open_is_not_waited_for(sandbox):
    daemon = int(sandbox.run("run", "--", "sh", "-c", "sleep 600 & echo $!").stdout)
    os.kill(daemon, signal.SIGKILL)
    assert output(sandbox) == f"{daemon}\n"


@pytest.mark.parametrize("number, status", [(signal.SIGINT, -2), (signal.SIGTERM, 143)])
def test_a_signal_reaches_the_command_and_the_run_is_recorded(sandbox, number, status):
    command = [AMPERSAT, *python(PATIENT)]
    with subprocess.Popen(
        command,
        cwd=sandbox.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as run:
        assert run.stdout.readline() == b"ready\n"
        run.send_signal(number)
        assert run.wait() == status
    assert f"exit code {128 + number}" in read(sandbox.scope(), "@>last").about and "ready" in output(sandbox)


def test_in_a_terminal_the_command_has_one_too(sandbox, terminal):
    script = """\
import getpass, os
print("\\x1b[32mtty\\x1b[0m", all(map(os.isatty, (0, 1, 2))), os.get_terminal_size().columns)
print("hello", input("name? "), len(getpass.getpass("word? ")), os.get_terminal_size().columns)
raise SystemExit(7)
"""
    sandbox.write({"t.py": script})
    modes = termios.tcgetattr(terminal.far)
    terminal.type("$A run -- $P t.py\n")
    assert "\x1b[32mtty\x1b[0m True 111\r\n" in terminal.expect("name? ")
    termios.tcsetwinsize(terminal.near, (30, 90))
    terminal.type("Ada\r")
    terminal.expect("word? ")
    terminal.type("hidden\r")
    terminal.expect("[7]> ")
    assert sent(sandbox.scope(), "@>last").endswith("\ntty True 111\nname? Ada\nword? \nhello Ada 6 90\n")
    assert termios.tcgetattr(terminal.far) == modes


@pytest.mark.parametrize("redirect", ["", "< /dev/null"])
def test_ctrl_c_interrupts_once_and_ctrl_z_suspends(sandbox, terminal, redirect):
    sandbox.write({"t.py": PATIENT})
    terminal.type(f"$A run -- $P t.py {redirect}\n")
    terminal.expect("ready\r\n")
    terminal.type("\x1a")
    assert "Stopped" in terminal.expect("[148]> ")
    terminal.type("fg\n")
    eventually(lambda: os.tcgetpgrp(terminal.near) != terminal.shell.pid)
    eventually(lambda: redirect or not termios.tcgetattr(terminal.far)[3] & termios.ISIG)
    terminal.type("\x03")
    terminal.expect("[130]> ")
    text = sent(sandbox.scope(), "@>last")
    assert "tidied" in text and text.count("KeyboardInterrupt") == 1
