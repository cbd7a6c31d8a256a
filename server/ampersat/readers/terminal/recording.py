"""Records a command's output for `@>last`. It is limited in size, cleaned, passed through the gate and stored."""

import contextlib
import threading
import time
from dataclasses import replace
from pathlib import Path

from ampersat.errors import AmpersatError
from ampersat.privacy.gate import Released
from ampersat.project.project import Project
from ampersat.readers.terminal.output_buffer import Output, OutputBuffer
from ampersat.store import terminal_logs
from ampersat.store.terminal_logs import RecordedRun
from ampersat.workspace.buffers import STILL_RUNNING

FOLLOW_SECONDS = 3


class Recording:
    """Records one run of a command. The caller adds to `output`, and calls `end` when the command exits."""

    def __init__(self, project: Project, command: str, folder: Path) -> None:
        self.output = OutputBuffer()
        self._project, self._command, self._folder = project, command, folder
        self._started_at = time.time()
        self._ended = threading.Event()
        self._save_lock = threading.Lock()
        self._log: Path | None = None

    def follow(self) -> None:
        """Starts saving the output every few seconds, so that a running server's output can be mentioned."""
        threading.Thread(target=self._save_periodically, daemon=True).start()

    def end(self, exit_code: int, note: str | None = None) -> None:
        """Stores the finished run.

        If the gate fails, the run is stored without its text before the error is raised, so that `@>last` never means
        an earlier command.
        """
        self._ended.set()
        run = self._run(self.output.read(), exit_code, time.time(), note)
        with self._save_lock:
            try:
                released = self._released(run)
            except AmpersatError:
                terminal_logs.save_without_text(self._project.store, run, replacing=self._log)
                raise
            terminal_logs.save(self._project.store, released, replacing=self._log)

    def _save_periodically(self) -> None:
        """Saves the unfinished run, dated by its start: otherwise a busy server would always be the last command."""
        stored = 0
        while not self._ended.wait(FOLLOW_SECONDS):
            if (size := self.output.size) == stored:
                continue
            stored, output = size, self.output.read()
            whole_lines = replace(output, text=output.text.rpartition("\n")[0])
            run = self._run(whole_lines, None, self._started_at, STILL_RUNNING)
            with self._save_lock, contextlib.suppress(AmpersatError):
                if not self._ended.is_set():
                    self._log = terminal_logs.save(self._project.store, self._released(run), replacing=self._log)

    def _run(self, output: Output, exit_code: int | None, at: float, note: str | None) -> RecordedRun:
        return RecordedRun(
            self._command, output.text, exit_code, at, self._folder, note, output.cut, guessed=output.guessed
        )

    def _released(self, run: RecordedRun) -> Released[RecordedRun]:
        self._project.configure()
        gate = self._project.workspace.gate
        screened = gate.screen(run.output or "", self._folder, self._command)
        return gate.release(gate.clean(replace(run, output=screened.text, withheld=screened.withheld)))
