"""Reads `@$since`: the diff from the checkpoint of the chat's last turn to the files as they are now."""

from dataclasses import replace

from ampersat.context.kind import Reading, unresolved
from ampersat.context.mentions.status_git import diff_reading
from ampersat.notice import Fix, Notice
from ampersat.project.scope import Scope
from ampersat.readers.work_tree.diff import diff_since
from ampersat.store import checkpoints

_NO_START = (
    "@$since has no starting point: a turn notes one only if it goes to an agent, or once the chat mentions @$since. "
    "So it will work after this turn; for now, use @$diff or mention the files"
)


def since(scope: Scope, ref: str) -> Reading:
    """A checkpoint is found by its reply's id, so a copy or a fork of the chat has it too."""
    turns = {reply.id: turn for turn in scope.chat.all_turns for reply in turn.replies if reply.id}
    checkpoint = None
    if turns and checkpoints.exist(scope.project.store):
        with checkpoints.opened(scope.project.store) as stored:
            checkpoint = stored.latest(turns)
    if not checkpoint:
        return unresolved(0, _NO_START, Fix("Change to @$diff", "@$diff"))
    turn = turns[checkpoint.reply]
    is_last = turn is list(turns.values())[-1]
    what = f"changes since {'the last turn' if is_last else f'turn {turn.number}'} began"
    reading = diff_reading(diff_since(checkpoint, scope.project, scope.workspace), "$since", what, scope)
    if is_last:
        return reading
    notice = Notice("since", f"the later turns noted no starting point, so this sends the {what}", "info")
    return replace(reading, notices=(*reading.notices, notice))
