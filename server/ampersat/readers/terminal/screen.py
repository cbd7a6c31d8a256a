"""Converts raw terminal output to the text that stays on the screen: no colours, and only the last of each redraw."""

import re

_MAX_COLUMN = 1000
_CONTROL = re.compile(
    r"(?:\x1b\[|\x9b)(?P<numbers>[0-?]{0,100})[ -/]{0,8}(?P<action>[@-~]|\Z)"
    r"|\x1b[\]PX^_][^\x07\x1b\x9c\n]*(?:\x07|\x9c|\x1b\\)?"
    r"|\x1b[ -/]{0,8}[0-~]?"
    r"|[\x00-\x08\x0a-\x1f\x7f-\x9f]"
)
_COLOUR = re.compile(r"\x1b\[[0-9;:]{0,100}m")
_NOT_PLAIN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_ALTERNATE_SCREEN = ("?1049", "?1047", "?47")


class _Screen:
    """A minimal terminal emulator. It has no width or height, so lines stay whole and clearing it loses nothing."""

    def __init__(self) -> None:
        self.lines = [""]
        self.row = self.column = self.top = 0
        self.saved = (0, 0)
        self.after_return = False

    def write(self, text: str) -> None:
        # Text after a carriage return replaces the whole line. The leftover end of a longer line would mislead.
        line = "" if self.after_return else self.lines[self.row]
        self.lines[self.row] = line[: self.column].ljust(self.column) + text + line[self.column + len(text) :]
        self.column += len(text)
        self.after_return = False

    def move(self, row: int, column: int) -> None:
        self.row = max(self.top, min(row, len(self.lines)))
        if self.row == len(self.lines):
            self.lines.append("")
        self.column = max(0, min(column, max(_MAX_COLUMN, len(self.lines[self.row]))))
        self.after_return = False

    def control(self, code: str) -> None:
        """Applies a control character or a short escape sequence. Unknown ones are ignored."""
        if code in ("\n", "\v", "\f", "\x85"):
            self.move(self.row + 1, 0)
        elif code == "\r":
            self.column, self.after_return = 0, True
        elif code == "\b":
            self.move(self.row, self.column - 1)
        elif code == "\x1bM":
            self.move(self.row - 1, self.column)
        elif code in ("\x1b7", "\x1b[s"):
            self.saved = self.row, self.column
        elif code in ("\x1b8", "\x1b[u"):
            self.move(*self.saved)

    def apply_csi(self, action: str, numbers: list[int]) -> None:
        """Applies a sequence that moves the cursor or erases. For `ESC [ 2 K`, `action` is "K" and `numbers` is [2]."""
        steps = max(1, numbers[0])
        moves = {
            "A": (self.row - steps, self.column),
            "B": (self.row + steps, self.column),
            "C": (self.row, self.column + steps),
            "D": (self.row, self.column - steps),
            "E": (self.row + steps, 0),
            "F": (self.row - steps, 0),
            "G": (self.row, steps - 1),
        }
        line = self.lines[self.row]
        if action in moves:
            self.move(*moves[action])
        elif action in "Hf":
            # We cannot know which line is the screen's top, so an absolute move starts a new line and overwrites none.
            self.move(len(self.lines) - (not self.lines[-1]), numbers[1] - 1 if numbers[1:] else 0)
        elif action == "K":
            self.lines[self.row] = {0: line[: self.column], 1: " " * self.column + line[self.column :]}.get(
                numbers[0], ""
            )
        elif action == "J" and numbers[0] == 0:
            self.lines[self.row :] = [line[: self.column]]
        elif action == "J":
            self.move(len(self.lines) - (not self.lines[-1]), 0)
            self.top = self.row


def clean(raw: str) -> str:
    """Returns the text that raw output leaves on the screen. Text without control characters is returned unchanged."""
    text = _COLOUR.sub("", raw).replace("\r\n", "\n")
    if not _NOT_PLAIN.search(text):
        return text
    main = screen = _Screen()
    at = 0
    for found in _CONTROL.finditer(text):
        if found.start() > at:
            screen.write(text[at : found.start()])
        at = found.end()
        numbers, action = found["numbers"], found["action"]
        if numbers in _ALTERNATE_SCREEN and action in ("h", "l"):
            # What a pager or an editor shows is gone once it ends.
            screen = _Screen() if action == "h" else main
        elif action and action not in "su" and re.fullmatch(r"[0-9;]*", numbers):
            screen.apply_csi(action, [int(number or 0) for number in numbers.split(";")])
        else:
            screen.control(found[0])
    if at < len(text):
        screen.write(text[at:])
    lines = main.lines if screen is main else main.lines + screen.lines
    return "\n".join(line.rstrip(" ") for line in lines)
