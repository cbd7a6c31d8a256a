"""The `ampersat apply` command, which makes a reply's changes to the files on disk, or takes them back."""

import contextlib
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import click

from ampersat.app import App
from ampersat.changes.agent.tracking import recover
from ampersat.changes.applying import journal, on_disk
from ampersat.changes.applying.earlier import earlier
from ampersat.changes.applying.journal import Entry
from ampersat.changes.applying.undo import reversal
from ampersat.changes.callers import with_callers
from ampersat.changes.change_set import ChangeSet, FileChange
from ampersat.changes.placing.evidence import evidence_for
from ampersat.changes.placing.placing import Outcome, place
from ampersat.changes.reading.blocks import Block, blocks_in
from ampersat.chat.file import Chat, Message, parse
from ampersat.cli import last_ask
from ampersat.cli.chat_file import read_chat
from ampersat.cli.control_characters import printable
from ampersat.cli.running import pass_app
from ampersat.cli.terminal import print_released
from ampersat.errors import AmpersatError, RefusedError
from ampersat.project.project import Project
from ampersat.wording import counted
from ampersat.workspace.roots import real

_INDEX_SECONDS = 10
_COLOURS = {"error": "red", "warning": "yellow"}


@click.command("apply")
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--turn", type=click.IntRange(min=1), metavar="N", help="Use the reply of turn N, counting from 1.")
@click.option("--dry-run", is_flag=True, help="Print the change as a diff, and change nothing.")
@click.option("--partial", is_flag=True, help="Make the changes that can be made, even if others cannot.")
@click.option("--undo", is_flag=True, help="Take back the last change from this chat, an agent's too.")
@pass_app
def command(app: App, file: Path | None, turn: int | None, dry_run: bool, partial: bool, undo: bool) -> None:
    """Apply the changes in a chat's last reply to the files on disk: all of them, or none.

    Without FILE, the chat is this project's last `ampersat ask`.
    """
    if file:
        chat, project = read_chat(file), app.project_of(file)
    else:
        project = app.current_project()
        file = last_ask.path_in(project.store)
        # An agent's changes can be undone even if `ask --no-keep` stored no conversation.
        if not (file.exists() or undo):
            raise RefusedError(f"no `ampersat ask` is kept for {project.root}; ask for a change, or name a chat file")
        chat = read_chat(file) if file.exists() else parse("")
    project.configure()
    run = _Run(project, file, chat, dry_run, partial)
    if not dry_run:
        on_disk.remove_leftovers(project)
    try:
        recover(project)
        is_complete = _undo(run, turn) if undo else _apply(run, _reply(run, turn))
    except AmpersatError as error:
        run.say("error", str(error))
        is_complete = False
    sys.exit(0 if is_complete else 1)


@dataclass(frozen=True)
class _Run:
    """One run of the command. All that it prints passes the gate, since it may quote a file or a reply."""

    project: Project
    file: Path
    chat: Chat
    dry_run: bool
    partial: bool

    def name_of(self, file: Path) -> str:
        return "`ampersat ask`" if real(file) == real(last_ask.path_in(self.project.store)) else str(file)

    def say(self, kind: str, message: str) -> None:
        label = click.style(kind, _COLOURS.get(kind), dim=kind == "note")
        click.echo(f"{label}: {printable(self.project.workspace.gate.mask(message))}", err=True)

    def say_of(self, reply: Message, block: Block, kind: str, message: str) -> None:
        line = self.chat.text.count("\n", 0, reply.span(*block.span)[0]) + 1
        self.say(kind, f"{self.file}:{line}: {message}")

    def report(self, verb: str, changes: ChangeSet) -> None:
        """Prints what was done, or in a dry run the diff."""
        text = self._diff(changes) if self.dry_run else f"{verb} {changes.summary}\n"
        print_released(self.project.workspace.gate.release(printable(text)))

    def _diff(self, changes: ChangeSet) -> str:
        """The texts are masked whole before they are compared, since a hunk may show only the middle of a key."""
        texts = self.project.workspace.gate.clean([(file.before, file.after) for file in changes.files])
        masked = [replace(file, before=old, after=new) for file, (old, new) in zip(changes.files, texts, strict=True)]
        for file, true in zip(masked, changes.files, strict=True):
            if ChangeSet((file,)).counts != ChangeSet((true,)).counts:
                self.say("warning", f"a masked secret in {file.relpath} changes, which the diff does not show")
        return "".join(file.diff() for file in masked)


def _reply(run: _Run, number: int | None) -> Message:
    turns, name = run.chat.all_turns, run.name_of(run.file)
    if number and number > len(turns):
        raise RefusedError(f"{name} has {counted(len(turns), 'turn')}; there is no turn {number}")
    replies = [turn.reply for turn in turns if turn.reply and number in (None, turn.number)]
    if not replies:
        raise RefusedError(f"{f'turn {number} of ' if number else ''}{name} has no reply; send it first")
    return replies[-1]


def _apply(run: _Run, reply: Message) -> bool:
    """Applies a reply, and returns whether the files now have all of it."""
    project, blocks = run.project, blocks_in(reply.body)
    if any(entry.by_agent and entry.reply == reply.id for entry in journal.readable_entries(project)):
        raise RefusedError("that reply's agent has changed the files itself; --undo --dry-run shows what undo would do")
    if not blocks:
        raise RefusedError(f"that reply has no block that changes a file; {_other_turn(run.chat)}")
    if "incomplete" in reply.attributes and not run.partial:
        raise RefusedError("that reply was cut short; continue or retry it, or apply what it has with --partial")
    known = earlier(blocks, project, run.file, reply.id)
    if known.interrupted:
        run.say("note", "the files have only a part of this reply; the rest follows")
        (on_disk.check if run.dry_run else on_disk.write)(known.rest, project, known.interrupted)
        run.report("applied to", known.rest)
    records = project.records(message.id for message in run.chat.messages if message.id)
    placement = place([b for b in blocks if b not in known.applied], project, evidence_for(run.chat, reply, records))
    for outcome in placement.outcomes:
        _explain(run, reply, outcome)
    changes = _writable(run, placement.changes)
    is_complete = not placement.refused and changes == placement.changes
    if not (is_complete or run.partial):
        remedy = "; --partial applies the other blocks" * bool(changes)
        run.say("error", f"nothing {'more ' * bool(known.interrupted)}was changed{remedy}")
    elif changes:
        written = {file.path for file in changes.files}
        held = [o.block for o in placement.outcomes if o.changes and {file.path for file in o.changes.files} <= written]
        cautions = [
            caution for file in with_callers(changes, project, _INDEX_SECONDS).files for caution in file.cautions
        ]
        if not run.dry_run:
            on_disk.apply(changes, project, run.file, reply.id, held)
        for caution in cautions:
            run.say("warning", caution.message)
        run.report("applied to", changes)
    elif is_complete and not known.interrupted:
        if not (known.applied or any(outcome.is_applied for outcome in placement.outcomes)):
            raise RefusedError("that reply's blocks change nothing; ask the model for an exact edit")
        click.echo("this reply is already applied", err=run.dry_run)
    return is_complete


def _other_turn(chat: Chat) -> str:
    turn = next((turn for turn in reversed(chat.all_turns) if turn.reply and blocks_in(turn.reply.body)), None)
    return f"the last that has one is --turn {turn.number}" if turn else "ask the model for an edit"


def _explain(run: _Run, reply: Message, outcome: Outcome) -> None:
    """Says why a block changes nothing."""
    if refusal := outcome.refusal:
        relpath = refusal.relpath or outcome.block.path
        subject = f"the block for {relpath}" if relpath else "this block"
        run.say_of(reply, outcome.block, "error", f"{subject} is refused: {refusal.message}")
    elif not (outcome.changes or outcome.is_applied):
        run.say_of(reply, outcome.block, "note", "this block names no file and fits none, so it is left as an example")


def _writable(run: _Run, changes: ChangeSet, entry: Entry | None = None) -> ChangeSet:
    """Returns the changes to the files that can be written, and says why each of the others cannot."""
    with contextlib.suppress(AmpersatError):
        on_disk.check(changes, run.project, entry)
        return changes
    writable = ChangeSet()
    for file in changes.files:
        try:
            on_disk.check(more := ChangeSet((*writable.files, file)), run.project, entry)
            writable = more
        except AmpersatError as error:
            run.say("error", str(error))
    return writable


def _undo(run: _Run, turn: int | None) -> bool:
    """Undoes the last change from the chat, or from one of its turns, and returns whether all of it is gone."""
    project, entry = run.project, _last_entry(run, turn)
    for note in entry.notes:
        run.say("warning", note)
    try:
        changes = reversal(entry, project)
        on_disk.check(changes, project, entry)
    except AmpersatError:
        _undo_in_part(run, entry)
        return False
    if not run.dry_run:
        changes = on_disk.undo(entry, project)
    if changes:
        run.report("undone:", changes)
    else:
        further = "; --undo again goes further back" * (not run.dry_run and bool(journal.entry_ids(project)))
        click.echo(f"that change is already undone{further}", err=run.dry_run)
    return True


def _undo_in_part(run: _Run, entry: Entry) -> None:
    """Names each file that cannot be put back. With --partial it puts back the others, and keeps the entry."""
    files: list[FileChange] = []
    for file in entry.changes.files:
        try:
            files += reversal(replace(entry, changes=ChangeSet((file,))), run.project).files
        except AmpersatError as error:
            run.say("error", str(error))
    changes = _writable(run, ChangeSet(tuple(files)), entry)
    if not (run.partial and changes):
        run.say("error", f"nothing was undone{'; --partial undoes the other files' * bool(changes)}")
        return
    if not run.dry_run:
        on_disk.write(changes, run.project, entry)
    run.report("undone:", changes)


def _last_entry(run: _Run, turn: int | None) -> Entry:
    """A chat is known by its replies' ids too, since it may have been renamed."""
    replies = [_reply(run, turn)] if turn else run.chat.messages
    ids = {reply.id for reply in replies if reply.id}
    digests = set(map(journal.block_digest, blocks_in(replies[0].body) if turn else ()))
    for entry in journal.entries(run.project):
        if entry.reply in ids or (entry.chat == real(run.file) and (not turn or entry.blocks & digests)):
            return entry
    last = journal.latest(run.project)
    other = f"; the project's last change came from {run.name_of(last.chat)}" if last and last.chat and not turn else ""
    source = f"{f'turn {turn} of ' if turn else ''}{run.name_of(run.file)}"
    raise RefusedError(f"no change from {source} is left to undo{other}")
