"""A real terminal, in a tmux of its own, for the editors that run in one."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psutil

from scripts.programs import conda_prefix
from tests.support.sandbox import AMPERSAT, eventually

PATIENCE = 40


def user_environment(folder, *programs, on_path=True):
    """That of a user with no editor settings. HOME moves, but the hub's cache of models stays where it is."""
    folder.mkdir(exist_ok=True)
    (folder / "bin").mkdir(exist_ok=True)
    for program in (*programs, *[Path(AMPERSAT)] * on_path):
        if not (folder / "bin" / program.name).exists():
            (folder / "bin" / program.name).symlink_to(program)
    others = [part for part in os.get_exec_path() if not shutil.which("ampersat", path=part)]
    ambient = ("XDG_", "NVIM", "VIM", "TMUX", "EDITOR", "VISUAL", "DISPLAY", "WAYLAND_", "HELIX_")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return {name: value for name, value in os.environ.items() if not name.startswith(ambient)} | {
        "HOME": str(folder),
        "HF_HOME": os.environ.get("HF_HOME") or str(cache / "huggingface"),
        "PATH": os.pathsep.join([str(folder / "bin"), *others]),
        "SHELL": shutil.which("bash"),
        "LANG": "C.UTF-8",
        "LC_ALL": "C.UTF-8",
    }


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Terminal:
    def __init__(self):
        # A socket's path must be short, which pytest's folders are not.
        self.sockets = Path(tempfile.mkdtemp(prefix="ampersat-"))
        tmux = shutil.which("tmux") or conda_prefix("tmux", "tmux") / "bin" / "tmux"
        self._tmux = [tmux, "-u", "-f", os.devnull, "-S", self.sockets / "tmux"]
        self._process = None

    def start(self, command, folder, environment, columns=160, rows=45):
        session = ["new-session", "-d", "-P", "-F", "#{pid}", "-x", str(columns), "-y", str(rows), "-c", folder]
        setting = ["set", "-g", "remain-on-exit", "on", ";", "set", "-s", "escape-time", "0", ";"]
        started = subprocess.check_output([*self._tmux, *setting, *session, "env", *command], env=environment)
        self._process = psutil.Process(int(started))

    def wait_for_exit(self):
        """Waits for the command to end, and ends its tmux."""
        self.wait(lambda: all(map(_has_ended, self._process.children())))
        subprocess.run([*self._tmux, "kill-server"], check=True)
        eventually(lambda: _has_ended(self._process))
        self._process = None

    def press(self, *keys):
        """Keys by tmux's names for them."""
        subprocess.run([*self._tmux, "send-keys", *keys], check=True)

    def write(self, text):
        self.press("-l", "--", text)

    @property
    def screen(self):
        return subprocess.check_output([*self._tmux, "capture-pane", "-p"], encoding="utf-8")

    def wait(self, probe, seconds=PATIENCE):
        try:
            return eventually(probe, seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}, and the screen shows:\n{self.screen}") from None

    def shows(self, text, seconds=PATIENCE):
        self.wait(lambda: text in self.screen, seconds)

    def servers(self):
        """The language servers that the editor is running."""
        found = []
        for process in self._process.children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if process.cmdline()[-1:] == ["serve"] and process.parent().cmdline()[-1:] != ["serve"]:
                    found.append(process)
        return found

    def close(self):
        for process in (*self._process.children(recursive=True), self._process) if self._process else ():
            with contextlib.suppress(psutil.Error):
                process.kill()
        shutil.rmtree(self.sockets, ignore_errors=True)
