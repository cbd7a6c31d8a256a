"""Works out what the model had seen of each file when it replied, from the records of the turns."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ampersat.changes.placing.hunks import place_hunks
from ampersat.changes.reading.diffs import patches
from ampersat.changes.splices import ApplyError, occurrences, spliced
from ampersat.chat.file import Chat, Message
from ampersat.store.records import Record, SentAttachment
from ampersat.workspace.files import split_lines

_EDGE = "\n"


@dataclass(frozen=True)
class SeenLines:
    """SeenLines are a run of a file's lines, with `start` lines before it, as the model saw them in that `turn`."""

    turn: int
    start: int
    lines: tuple[str, ...]
    is_whole: bool = False

    def is_true_of(self, lines: Sequence[str]) -> bool:
        return self.lines == tuple(lines if self.is_whole else lines[self.start : self.start + len(self.lines)])


@dataclass(frozen=True)
class Evidence:
    """Evidence is all that the model saw of one file.

    `mentioned` is the slice of the file that the user last asked about, if it was not the whole. `is_subject` says that
    this is the first file that the user mentioned in the chat.
    """

    views: tuple[SeenLines, ...] = ()
    mentioned: tuple[int, int] | None = None
    is_subject: bool = False

    def is_unchanged(self, lines: Sequence[str]) -> bool:
        """Whether the file is as it was last seen."""
        latest = [view for view in self.views if view.turn == self.views[-1].turn]
        return bool(latest) and all(view.is_true_of(lines) for view in latest)

    def unseen(self, lines: Sequence[str]) -> set[int]:
        """The indexes of the lines that the model has not seen where they are now."""
        true = (view for view in self.views if view.is_true_of(lines))
        return set(range(len(lines))).difference(*(range(v.start, v.start + len(v.lines)) for v in true))

    def holds(self, lines: Sequence[str], start: int, end: int) -> bool:
        """Whether the model saw those lines as they are now, with the same neighbours if it saw the whole file."""
        framed = (_EDGE, *lines, _EDGE)[start : end + 2]
        return any(
            occurrences((_EDGE, *view.lines, _EDGE), framed)
            if view.is_whole
            else occurrences(view.lines, lines[start:end])
            for view in self.views
        )


def evidence_for(chat: Chat, reply: Message, records: Mapping[str, Record]) -> dict[str, Evidence]:
    """Returns what the model had seen when it wrote `reply`, by relpath. `records` are the chat's, by reply id."""
    earlier = [turn.reply.id for turn in chat.all_turns if turn.reply and turn.end <= reply.start]
    return evidence_in([records[key] for key in (*earlier, reply.id) if key and key in records])


def evidence_in(records: Sequence[Record]) -> dict[str, Evidence]:
    """Returns the evidence by relpath. `records` are those of the reply's turn and the ones before it, in order."""
    views: dict[str, list[SeenLines]] = {}
    mentioned: dict[str, tuple[int, int] | None] = {}
    outdated = set()
    for turn, record in enumerate(records):
        for sent in record.parts:
            # Each turn carries the whole diff since the mention anew, so only the last turn's counts.
            if sent.path and sent.tag == "changed" and record is records[-1]:
                views[sent.path] = [_updated(view, sent, turn) for view in views.get(sent.path, [])]
                if mentioned.get(sent.path):
                    outdated.add(sent.path)
            elif sent.path and sent.tag != "changed":
                found = list(_views_of(sent, turn))
                views[sent.path] = found if found and found[0].is_whole else [*views.get(sent.path, []), *found]
        for relpath, numbered in record.lines_from_tools().items():
            views.setdefault(relpath, []).extend(_runs(numbered, turn))
        for sent in (part for mention in record.mentions for part in mention.parts):
            if sent.path and sent.lines:
                mentioned[sent.path] = None if sent.is_whole_file else (sent.lines[0] - 1, sent.lines[1])
                outdated.discard(sent.path)
    subject = next(iter(mentioned), None)
    # Lines that have changed since they were mentioned may have other numbers now.
    mentioned = {relpath: lines for relpath, lines in mentioned.items() if relpath not in outdated}
    return {
        relpath: Evidence(
            tuple(sorted(found, key=lambda view: view.turn)),
            mentioned.get(relpath),
            relpath == subject and subject in mentioned,
        )
        for relpath, found in views.items()
    }


def _views_of(sent: SentAttachment, turn: int) -> Iterator[SeenLines]:
    lines, start = tuple(split_lines(sent.original or "")), sent.lines[0] - 1 if sent.lines else 0
    for first, last in sent.shown if sent.original else ():
        yield SeenLines(turn, first - 1, lines[first - 1 - start : last - start], sent.is_whole_file and not sent.cut)


def _updated(view: SeenLines, change: SentAttachment, turn: int) -> SeenLines:
    """Returns the view with the diff in `change` applied. Without a diff that fits, the view stays as it was."""
    try:
        patch = patches(split_lines(change.diff))[0]
        hunks = [replace(hunk, at=(hunk.at or 0) - view.start) for hunk in patch.hunks]
        lines = spliced(view.lines, place_hunks(view.lines, hunks, unchanged=True))
    except ApplyError:
        return view
    return replace(view, turn=turn, lines=tuple(lines))


def _runs(numbered: dict[int, str], turn: int) -> Iterator[SeenLines]:
    for _, run in itertools.groupby(enumerate(sorted(numbered)), key=lambda pair: pair[1] - pair[0]):
        numbers = [number for _, number in run]
        yield SeenLines(turn, numbers[0] - 1, tuple(numbered[number] for number in numbers))
