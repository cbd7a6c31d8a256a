"""Parses the files that a request reads, in a child process, since a grammar can crash or stall on odd input."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from ampersat.crashes import report_crash
from ampersat.index.build.staleness import digest_of
from ampersat.index.build.updating import run
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.parsed import Parsed
from ampersat.processes.worker import Worker, WorkerEnded
from ampersat.workspace.files import File

_MAX_PARSED = 256


class FileParser:
    """Parses in `worker`. `has_failed` says, of a relpath and a digest, whether indexing could not parse that text."""

    def __init__(self, worker: Worker, has_failed: Callable[[str, str], bool]) -> None:
        self._worker, self._has_failed = worker, has_failed
        self._parsed: OrderedDict[tuple[str, str], Parsed] = OrderedDict()
        self._parsing = threading.Lock()

    def parsed(self, file: File) -> Parsed:
        """Parses a file, and caches the result.

        The result is empty for a text that crashes or stalls the parser, which is not tried again.
        """
        if not language_for(file.relpath):
            return Parsed()
        key = file.relpath, digest_of(file.text)
        if (known := self._parsed.get(key)) is not None:
            return known
        with self._parsing:
            if key not in self._parsed:
                self._parsed[key] = Parsed() if self._has_failed(*key) else self._parse(file)
                if len(self._parsed) > _MAX_PARSED:
                    self._parsed.popitem(last=False)
            return self._parsed[key]

    def error_line(self, relpath: str, text: str) -> int | None:
        """Returns the line of a text's first syntax error, or None. One that crashes or stalls the parser has one."""
        try:
            line: int | None = self._worker.call_with_restart(run, "indexer.error_line_in_time", relpath, text)
        except WorkerEnded:
            return 1
        return line

    def _parse(self, file: File) -> Parsed:
        try:
            parsed: Parsed = self._worker.call_with_restart(run, "indexer.parse_in_time", file.relpath, file.text)
            return parsed
        except WorkerEnded:
            pass
        except Exception as error:
            report_crash(error, "parsing a file")
        return Parsed()
