"""Reads `@>last`, `@>2` and `@>fail`: an earlier command with its exit code and output. It never runs anything."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ampersat.chat.file import Chat
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.notice import Fix, Notice
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.readers.terminal.output_buffer import OutputBuffer
from ampersat.readers.terminal.screen import clean
from ampersat.store import terminal_logs
from ampersat.store.records import FailedCommand
from ampersat.store.terminal_logs import RecordedRun
from ampersat.wording import age, counted, shortened
from ampersat.workspace.buffers import CommandRun

_NAME = re.compile(r"last|fail|[0-9]{1,6}")
_RECORDER = re.compile(r"""ampersat(?:\.exe)?["']?\s+run\s""")
_SAME_RUN_SECONDS = 30
_HOW_TO_RECORD = "run it as `ampersat run -- CMD`, or type `!CMD` on a line of the draft and choose Run"


@dataclass(frozen=True)
class CommandOutput(Attachment):
    """A CommandOutput is the attachment of a command. `failed` is set if it failed and can be run again."""

    failed: FailedCommand | None = None


def commands(project: Project) -> list[RecordedRun]:
    """Returns the stored runs and those that the editor captured, latest first, with their output cleaned."""
    logs = terminal_logs.load(project.store)
    roots = project.workspace.roots

    def belongs(run: CommandRun) -> bool:
        root = roots.holding(run.folder) if run.folder else None
        # The editor also sees `ampersat run`, which has stored the same run itself.
        logged = _RECORDER.search(run.command) and any(abs(x.ended_at - run.ended_at) < _SAME_RUN_SECONDS for x in logs)
        return not logged and (root is None or root.path.is_relative_to(project.store.root))

    captured = map(_cleaned, filter(belongs, project.workspace.editor.commands))
    return sorted([*captured, *logs], key=lambda run: -run.ended_at)


def lacks_output(project: Project, chat: Chat) -> bool:
    """Returns whether the draft mentions the last command and the editor could not capture its output."""
    names = [named[1] for m in chat.draft.body.mentions if m.sigil == ">" and (named := _named(m))]
    runs = commands(project) if names else []
    missing = bool(runs) and runs[0].output is None and runs[0] in map(_cleaned, project.workspace.editor.commands)
    return missing and any(_pick(name, runs) is runs[0] for name in names)


def _read(mention: Mention, scope: Scope) -> Reading:
    if (named := _named(mention)) is None:
        fixes = (Fix(f"Change to @>{name}", f"@>{name}") for name in ("last", "fail"))
        return unresolved(mention.likeliest.length, "a command is named as @>last, @>fail or a number like @>2", *fixes)
    length, name = named
    runs = commands(scope.project)
    if not runs:
        return unresolved(length, f"no command has been recorded in this project; {_HOW_TO_RECORD}")
    if (run := _pick(name, runs)) is None:
        known = counted(len(runs), "recorded command")
        cause = f"none of the {known} failed" if name == "fail" else f"there is no command {name} among the {known}"
        return unresolved(length, f"{cause}; @>last is the latest", Fix("Change to @>last", "@>last"))
    # More may have been denied since a log was stored, and what the editor captured is raw.
    screened = scope.gate.screen(run.output or "", run.folder or scope.project.root, run.command)
    if screened.withheld:
        run = replace(run, output=screened.text, withheld=True)
    names = tuple(map(scope.workspace.roots.relpath, screened.files))
    attachment = replace(_attachment(run, f">{name}", scope), names=names)
    return Reading(length, attachments=(attachment,), notices=tuple(_notices(run)), about=_about(run, scope))


def _notices(run: RecordedRun) -> Iterator[Notice]:
    if run.output is None:
        cause = run.note or "the editor could not capture it"
        yield Notice("uncaptured", f"the output of this command is missing: {cause}; {_HOW_TO_RECORD}")
    if run.cut:
        yield Notice("cut", "only the start and the end of this long output were kept", "info")
    if run.withheld:
        yield Notice("denied", "this output includes a denied file, whose lines are left out")
    if run.guessed:
        guess = f"some of this output is not UTF-8 and was read as {run.guessed}, which is a guess"
        yield Notice("encoding", guess, "info")


def _attachment(run: RecordedRun, label: str, scope: Scope) -> Attachment:
    attributes = [("exit_code", "unknown" if run.exit_code is None else str(run.exit_code))]
    if run.folder and run.folder != scope.project.root:
        attributes.append(("folder", scope.workspace.roots.relpath(run.folder)))
    if run.note:
        attributes.append(("note", run.note))
    output = "[output not captured]" if run.output is None else run.output.strip("\n").rstrip() or "[no output]"
    prompt = f"$ {run.command}\n" if run.command else ""
    text, failed = f"{prompt}{output}\n", _failed(run, scope)
    return CommandOutput("terminal", label, text, tuple(attributes), is_output=True, failed=failed)


def _failed(run: RecordedRun, scope: Scope) -> FailedCommand | None:
    """A redaction hook can change a stored command line without leaving a mark, so with one no line is trusted."""
    if not (run.exit_code and run.command and run.folder) or run.output is None or scope.gate.policy.hooks:
        return None
    return FailedCommand(run.command, str(run.folder))


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the commands whose name starts with what was typed, or whose command line contains it."""
    runs = commands(scope.project)

    def each() -> Iterator[Completion]:
        for name in ("last", "fail", *map(str, range(2, len(runs) + 1))):
            run = _pick(name, runs)
            if name.startswith(typed.lower()) or (run and not typed.isdigit() and typed.lower() in run.command.lower()):
                yield Completion(f"@>{name}", _about(run, scope) if run else "nothing recorded yet", "keyword")

    return sorted(each(), key=lambda completion: not completion.text.startswith(f"@>{typed}"))[:limit]


def _about(run: CommandRun, scope: Scope) -> str:
    ending = "exit code unknown" if run.exit_code is None else f"exit code {run.exit_code}"
    command = shortened(scope.workspace.gate.mask(run.command))
    return " · ".join(filter(None, [command, ending, age(run.ended_at), run.note]))


def _named(mention: Mention) -> tuple[int, str] | None:
    """Returns the mention's length and the name in it ("last", "fail" or a number), or None if it has no such name."""
    return next(((c.length, c.target.lower()) for c in mention.candidates() if _NAME.fullmatch(c.target.lower())), None)


def _pick(name: str, runs: list[RecordedRun]) -> RecordedRun | None:
    if name == "fail":
        return next((run for run in runs if run.exit_code), None)
    back = 1 if name == "last" else int(name)
    return runs[back - 1] if 0 < back <= len(runs) else None


@functools.lru_cache(maxsize=64)
def _cleaned(run: CommandRun) -> RecordedRun:
    """Cleans and limits a run that the editor captured, as a recording does."""
    if run.output is None:
        return RecordedRun(run.command, None, run.exit_code, run.ended_at, run.folder, run.note)
    buffer = OutputBuffer()
    buffer.add(run.output.encode(errors="replace"))
    output = buffer.read()
    return RecordedRun(clean(run.command), output.text, run.exit_code, run.ended_at, run.folder, run.note, output.cut)


KIND = Kind("A command's output: last, fail, or a number back", _read, _complete)
