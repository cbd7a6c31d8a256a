"""Neovim in a terminal. Keys go through its input queue, and its state is read over its socket."""

import contextlib
import shlex
import subprocess
from pathlib import Path

import pynvim

from scripts.programs import conda_prefix
from tests.real.editors.terminal import Terminal, user_environment
from tests.support.sandbox import AMPERSAT

REPOSITORY = Path(__file__).parents[3]
RELEASES = {"newest": ("neovim", "nvim>=0.12"), "oldest": ("neovim-oldest", "nvim=0.11")}


def program(release="newest"):
    return conda_prefix(*RELEASES[release]) / "bin" / "nvim"


class Neovim(Terminal):
    def __init__(self, sandbox, release="newest"):
        self.program = program(release)
        super().__init__()
        self.sandbox, self.user = sandbox, sandbox.root.parent / "user"
        self.rpc = None

    def open(self, *arguments, init="", plugin=True, on_path=True, size=(160, 45), started_by=()):
        """`plugin` is installed as a user would install it, and `init` is their init.lua.

        `started_by` is a command that runs Neovim as its $EDITOR.
        """
        environment = user_environment(self.user, self.program, on_path=on_path)
        if plugin:
            subprocess.run([AMPERSAT, "setup", "neovim"], env=environment, check=True, capture_output=True)
        (self.user / ".config" / "nvim").mkdir(parents=True, exist_ok=True)
        # A message that waits for Enter would block the socket too.
        (self.user / ".config" / "nvim" / "init.lua").write_text(f"vim.o.cmdheight = 6\n{init}")
        socket = self.sockets / "nvim"
        command = [str(part) for part in (self.program, "--listen", socket, *arguments)]
        if started_by:
            environment["GIT_EDITOR"], command = shlex.join(command), started_by
        self.start(command, self.sandbox.root, environment, *size)
        self.wait(lambda: self._connect(socket))
        self.wait(lambda: self.lua("vim.v.vim_did_enter"))

    def quit(self, keys="<Esc>:qall<CR>"):
        """Ends Neovim as a user does, after which it can be opened again."""
        # Neovim does not wait for a server to end, and one that is left over could write to the sandbox at any time.
        self.lua("vim.tbl_map(function(client) client:stop() end, vim.lsp.get_clients())")
        self.wait(lambda: not self.servers())
        with contextlib.suppress(EOFError, OSError):
            self.keys(keys)
        self.rpc.close()
        self.rpc = None
        self.wait_for_exit()

    def _connect(self, socket):
        with contextlib.suppress(OSError):
            self.rpc = pynvim.attach("socket", path=str(socket)) if socket.exists() else None
        return self.rpc

    def keys(self, keys):
        """In the notation of mappings."""
        self.rpc.input(keys)

    def lua(self, expression):
        self.wait(lambda: not self.rpc.api.get_mode()["blocking"])
        return self.rpc.exec_lua(f"return {expression}")

    @property
    def text(self):
        return "\n".join(self.lua("vim.api.nvim_buf_get_lines(0, 0, -1, true)"))

    @property
    def path(self):
        return Path(self.lua("vim.api.nvim_buf_get_name(0)"))

    @property
    def buffer(self):
        """Unlike its path, this stays the same when a chat is named after its first words."""
        return self.lua("vim.api.nvim_get_current_buf()")

    @property
    def status(self):
        return self.lua("vim.b.ampersat_status") or {}

    @property
    def menu(self):
        items = self.lua("vim.fn.pumvisible() == 1 and vim.fn.complete_info({'items'}).items or {}")
        return [item["word"] for item in items]

    @property
    def messages(self):
        return self.lua("vim.fn.execute('messages')")

    def holds(self, text):
        self.wait(lambda: text in self.text)

    def flags(self, code):
        """Waits for a diagnostic of the current buffer."""
        found = self.wait(lambda: [d for d in self.lua("vim.diagnostic.get(0)") if d.get("code") == code])
        return found[0]

    def choose(self, words):
        """Answers `vim.ui.select` with the first item that has the words."""
        line = self.wait(lambda: next((x for x in self.screen.split("\n") if words in x and x[:1].isdigit()), None))
        self.keys(f"{line.partition(':')[0]}<CR>")

    def pick(self, title, words, key="<CR>"):
        """Types the words into the plugin's own list, which has that title, and takes the first match."""
        self.wait(lambda: title in str(self.lua("vim.api.nvim_win_get_config(0).title")))
        self.keys(words + key)

    def close(self):
        if self.rpc:
            self.rpc.close()
        super().close()
