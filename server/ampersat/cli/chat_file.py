"""Reads and updates a chat file for the command line."""

import os
from pathlib import Path

from ampersat.atomic import write_atomically
from ampersat.chat.edits import DisturbedError
from ampersat.chat.file import Chat, parse
from ampersat.cli.terminal import TerminalView
from ampersat.conversation.view import ChatChange, changed
from ampersat.decoding import Decoded, decode
from ampersat.errors import StoreError, UnreadableError
from ampersat.notice import Notice
from ampersat.workspace.files import read_regular
from ampersat.workspace.roots import real

_ATTEMPTS = 20


def read_chat(path: Path) -> Chat:
    return parse(decode(read_regular(path, str(path)), str(path)).text)


class FileView(TerminalView):
    """Shows a reply in the terminal and writes it to the chat file.

    The file keeps its encoding and is replaced atomically. Edits that another program makes meanwhile are kept.
    """

    keeps_records = True
    path: Path

    def __init__(self, path: Path) -> None:
        self.path = real(path)
        decoded = self._read()[1]
        if not os.access(self.path, os.W_OK) or not os.access(self.path.parent, os.W_OK):
            raise UnreadableError(f"{path} is read-only, so it cannot take a reply; make it and its folder writable")
        super().__init__(parse(decoded.text))
        if decoded.guessed:
            guess = f"{path} is not UTF-8 and was read as {decoded.encoding}, which is a guess"
            self.notify(Notice("encoding", guess, "info"))

    async def change(self, change: ChatChange) -> None:
        for _ in range(_ATTEMPTS):
            try:
                if self._try_change(change):
                    return
            except (DisturbedError, UnreadableError) as error:
                raise DisturbedError(f"{self.path} is unchanged: {error}. Any reply is on standard output") from None
            except OSError as error:
                raise StoreError(
                    f"{self.path} is unchanged: {error.strerror}. Any reply is on standard output"
                ) from None
        raise DisturbedError(f"{self.path} keeps changing, so it was left alone. Any reply is on standard output")

    def _read(self) -> tuple[bytes, Decoded]:
        data = read_regular(self.path, str(self.path))
        decoded = decode(data, str(self.path))
        if decoded.damaged or decoded.bom + decoded.text.encode(decoded.encoding, "replace") != data:
            raise UnreadableError(f"{self.path} has bytes that are not valid in its encoding; save it as UTF-8")
        return data, decoded

    def _try_change(self, change: ChatChange) -> bool:
        """Applies the change to the file as it is on disk. Returns False if the file changed before the write."""
        data, decoded = self._read()
        chat = changed(parse(decoded.text), change)
        new = decoded.bom + chat.text.encode(decoded.encoding, "xmlcharrefreplace")
        if new != data and not write_atomically(self.path, new, unless=lambda: self.path.read_bytes() != data):
            return False
        if new != decoded.bom + chat.text.encode(decoded.encoding, "replace"):
            advice = "so they are written as &#...; references; save the chat as UTF-8 to avoid that"
            self.notify(Notice("encoding", f"{decoded.encoding} lacks some of the reply's characters, {advice}"))
        self.chat = chat
        return True
