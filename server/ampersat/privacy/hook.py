"""Runs the redaction hooks, once for all the texts that they have not seen yet."""

import hashlib
import itertools
import math
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ampersat.decoding import with_line_feeds
from ampersat.errors import HookError
from ampersat.processes.programs import child_environment, find_program

HOOK_SECONDS = 20
_CHARACTERS_PER_TIME_LIMIT = 100_000
_MAX_TEXTS = 50_000
_MAX_LINES = 1_000_000
_DIVIDER = "=-=-=-=-=-=-=-=-="
# What Ampersat puts before a line that it quotes: a line number, or the sign of a diff.
_LINE_PREFIX = re.compile(r"\d{1,7}(?:\t|\| )|[-+ ]")
_WORD = re.compile(r"\w")


@dataclass(frozen=True)
class Hook:
    """A command that redacts text from its standard input to its standard output. It runs in `folder`."""

    command: tuple[str, ...]
    folder: Path

    def named_paths(self) -> set[Path]:
        """Returns every path that the command may name, also inside a line for a shell."""
        names = {*self.command, *re.findall(r"""[^\s"'`;|&<>()=]+""", " ".join(self.command))}
        return {self.folder / os.path.expandvars(os.path.expanduser(name)) for name in names if "\0" not in name}


class HookRunner:
    """Passes texts through some hooks, and remembers what they printed. It blocks while one runs.

    It forgets when a file that a hook names has changed, unless the hook wrote that file itself, as it may a log.
    """

    def __init__(self, hooks: tuple[Hook, ...]) -> None:
        self.hooks = hooks
        self._outputs: dict[bytes, str | None] = {}
        self._printed_lines: set[int] = set()
        self._running = threading.Lock()
        self._versions = {path: _changed_at(path) for hook in hooks for path in hook.named_paths()}
        self._written: set[Path] = set()

    def whole(self, texts: Iterable[str]) -> dict[str, str]:
        """Returns what the hooks make of each text. They see all of it, so they can match across its lines."""
        with self._running:
            self._forget_if_due()
            return self._filtered(texts, divided=False)

    def new_lines(self, texts: Iterable[str]) -> dict[str, str]:
        """Like `whole`, for texts that are put together from earlier output. The hooks see only what was added.

        A hook that gives out pseudonyms would otherwise rename its own pseudonyms.
        """
        with self._running:
            self._forget_if_due()
            runs = {text: list(self._runs(text)) for text in texts}
            new = self._filtered((run for each in runs.values() for run, is_new in each if is_new), divided=True)
            outputs = {text: "".join(new[r] if is_new else r for r, is_new in each) for text, each in runs.items()}
            self._outputs.update(dict.fromkeys(map(_key, outputs.values())))
            return outputs

    def _runs(self, text: str) -> Iterator[tuple[str, bool]]:
        """Splits a text into runs of lines, and says of each whether it is new to the hooks."""
        if self._outputs.get(_key(text), text) is None:
            yield text, False
            return
        is_new = False

        def judge(line: str) -> bool:
            nonlocal is_new
            # A blank line or a lone bracket has been seen before, but must not cut a new text in two.
            is_new = not self._was_printed(line.removesuffix("\n")) if _WORD.search(line) else is_new
            return is_new

        for new, lines in itertools.groupby(re.findall(r".*\n|.+", text), judge):
            yield "".join(lines), new

    def _was_printed(self, line: str) -> bool:
        prefix = _LINE_PREFIX.match(line)
        return hash(line) in self._printed_lines or bool(prefix and hash(line[prefix.end() :]) in self._printed_lines)

    def _filtered(self, texts: Iterable[str], *, divided: bool) -> dict[str, str]:
        keys = {text: _key(text) for text in texts}
        new = [text for text, key in keys.items() if key not in self._outputs]
        outputs = self._run_hooks(new, divided=divided) if new else []
        for text, output in zip(new, outputs, strict=True):
            # None stands for "unchanged", which saves keeping a copy of nearly every text.
            self._outputs[keys[text]] = None if output == text else output
            self._outputs.setdefault(_key(output), None)
            self._printed_lines.update(map(hash, output.split("\n")))
        return {text: text if (known := self._outputs[key]) is None else known for text, key in keys.items()}

    def _run_hooks(self, texts: list[str], *, divided: bool) -> list[str]:
        before = {path: _changed_at(path) for path in self._versions}
        for hook in self.hooks:
            texts = _run_on_all(hook, texts) if divided or texts[1:] else [_run(hook, texts[0])]
        self._written = {path for path, version in before.items() if _changed_at(path) != version}
        return texts

    def _forget_if_due(self) -> None:
        versions = self._versions | {path: _changed_at(path) for path in self._versions.keys() - self._written}
        if versions != self._versions or len(self._outputs) > _MAX_TEXTS:
            self._outputs.clear()
        if versions != self._versions or len(self._printed_lines) > _MAX_LINES:
            self._printed_lines.clear()
        self._versions = versions


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _changed_at(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns if path.is_file() else 0
    except (OSError, ValueError):
        return 0


def _run_on_all(hook: Hook, texts: Sequence[str]) -> list[str]:
    """Runs a hook once, with a divider line around each text. If it disturbs those lines, it gets each text alone."""
    lengths = [len(line) for text in texts if _DIVIDER in text for line in text.split("\n") if _DIVIDER in line]
    divider = _DIVIDER.ljust(max(lengths, default=0) + 1, "=") + "\n"
    joined = divider + "".join(text.removesuffix("\n") + "\n" + divider for text in texts)
    pieces = re.split(rf"(?m)^{divider}", _run(hook, joined))
    if len(pieces) != len(texts) + 2 or pieces[0] or pieces[-1].strip():
        return [text and _run(hook, text) for text in texts]
    return list(map(_ended_like, texts, pieces[1:]))


def _ended_like(text: str, output: str) -> str:
    return output if text.endswith("\n") else output.removesuffix("\n")


def _run(hook: Hook, text: str) -> str:
    """Passes text through a hook. Its error output may quote a secret, so that is never shown."""
    failed = f"nothing was sent: the redaction hook `{' '.join(hook.command)}`"
    seconds = HOOK_SECONDS * max(1, math.ceil(len(text) / _CHARACTERS_PER_TIME_LIMIT))
    try:
        command = [find_program(hook.command[0], hook.folder), *hook.command[1:]]
        done = subprocess.run(
            command, cwd=hook.folder, env=child_environment(), input=text.encode(), capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired:
        raise HookError(f"{failed} ran for over {seconds} s; fix it or remove privacy.hook") from None
    except (OSError, ValueError) as error:
        raise HookError(f"{failed} cannot start ({error}); fix it or remove privacy.hook") from None
    if done.returncode:
        raise HookError(f"{failed} exited with {done.returncode}; run it by hand to see why")
    return _ended_like(text, with_line_feeds(done.stdout.decode(errors="replace")))
