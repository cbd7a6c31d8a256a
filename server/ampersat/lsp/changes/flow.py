"""Takes blocks through placing, the review and the edit, and tells the user how that ended."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ampersat.changes.callers import with_callers
from ampersat.changes.change_set import ChangeSet
from ampersat.changes.placing.placing import Outcome, Placement
from ampersat.changes.splices import ApplyError
from ampersat.chat.purpose import is_rewrite
from ampersat.errors import AmpersatError
from ampersat.lsp.changes import applying
from ampersat.lsp.changes.proposed import Proposed, proposed_in
from ampersat.lsp.changes.review import Review, ask_by_hunk, ask_whole, show_diff
from ampersat.lsp.open_chat import OpenChat
from ampersat.lsp.rerun import rerun_fix
from ampersat.lsp.server import Server
from ampersat.notice import Fix
from ampersat.processes.threads import in_thread
from ampersat.project.project import Project
from ampersat.prompt.plan import Plan
from ampersat.wording import list_some

_EXAMPLE = (
    "it only quotes a file, or names no file and fits none; write a path after its ```, or insert it at the cursor"
)


@dataclass(frozen=True)
class Previewed:
    """Blocks, what became of each, and the review that the user was shown."""

    proposed: Proposed
    placement: Placement
    review: Review


_previews: WeakKeyDictionary[OpenChat, dict[str, Previewed]] = WeakKeyDictionary()


def previews(chat: OpenChat) -> dict[str, Previewed]:
    """Returns the changes that a client without a review has shown for this chat and not yet applied, by key."""
    return _previews.setdefault(chat, {})


async def review_blocks(server: Server, chat: OpenChat, plan: Plan, proposed: Proposed) -> None:
    """Places the blocks in the files as they are now, and reviews those that have a place."""
    whole = proposed_in(plan.chat, proposed.reply) or proposed
    if len(proposed.blocks) > 1 and chat.is_streaming(proposed.reply):
        raise ApplyError("this reply is still being written; wait for it, or stop it")
    chat.reviewed = proposed.reply
    chat.refresh_soon(0)
    if proposed.key == whole.key:
        placement = await in_thread(whole.place, chat.project, plan)
    else:
        placement = await in_thread(_placed_alone, chat.project, plan, whole, whole.keys.index(proposed.key))
    await review_placement(server, chat, proposed, placement)


def _placed_alone(project: Project, plan: Plan, whole: Proposed, index: int) -> Placement:
    """Places one block without the changes above it. It blocks.

    A block just above that changes nothing is placed with it, since that may quote the code that this one replaces.
    """
    seen = whole.evidence(project, plan)

    def placed_from(first: int) -> Placement:
        some = slice(first, index + 1)
        return Proposed(whole.reply, whole.blocks[some], whole.keys[some]).place(project, plan, seen)

    placement = placed_from(max(index - 1, 0))
    if index and placement.outcomes[0].changes:
        placement = placed_from(index)
    if index and placement.outcomes[-1].refusal and placed_from(0).outcomes[-1].changes:
        raise ApplyError("not applied: this block builds on one above it; apply that first, or choose Apply all")
    return Placement(placement.outcomes[-1:], placement.changes)


async def review_placement(server: Server, chat: OpenChat, proposed: Proposed, placement: Placement) -> None:
    """Shows the change, and applies what the user keeps of it. Raises an AmpersatError that says why it did not."""
    client, project = server.client, chat.project
    with failing("not applied", project):
        if not placement.changes:
            raise ApplyError(_why_nothing_changes(placement))
        notes = (f"Left out: {refusal}" for refusal in _refusals(placement))
        changes = await in_thread(with_callers, placement.changes, project)
        review = Review(changes, tuple(map(project.workspace.gate.mask, notes)), is_rewrite(chat.chat))
    previewed = Previewed(proposed, placement, review)
    if client.has_review:
        if kept := await ask_by_hunk(client, chat.uri, review):
            await apply_previewed(server, chat, previewed, kept)
        elif kept is not None:
            client.show_message("nothing was kept, so no file has changed")
        return
    previews(chat)[proposed.key] = previewed
    diff_file = await show_diff(client, project, review)
    if await ask_whole(client, project, review):
        await apply_previewed(server, chat, previewed, review.changes)
    elif previews(chat).get(proposed.key) is previewed:
        what = "this" if client.can_show_files else f"the change in {diff_file}"
        where = "the block" if len(proposed.blocks) == 1 else "the reply's heading"
        client.show_message(f"to accept {what}, choose Apply the previewed change on {where}")


async def apply_previewed(server: Server, chat: OpenChat, previewed: Previewed, kept: ChangeSet) -> None:
    """Applies the part of a reviewed change that the user kept."""
    proposed, placement = previewed.proposed, previewed.placement
    shown = {file.path: file.after for file in placement.changes.files}
    whole = {file.path for file in kept.files if file.after == shown[file.path]}
    paths = [{file.path for file in outcome.changes.files} for outcome in placement.outcomes]
    in_full = [block for block, own in zip(proposed.blocks, paths, strict=True) if own and own <= whole]
    with failing("not applied", chat.project):
        # The review judged the whole change. A hunk that was skipped may be the one that updated a caller.
        checked = kept if whole == shown.keys() else await in_thread(with_callers, kept, chat.project)
        entry = await applying.apply(server, chat, kept, proposed.reply.id, in_full)
    known = {caution.message for file in previewed.review.changes.files for caution in file.cautions}
    for caution in (caution for file in checked.files for caution in file.cautions if caution.message not in known):
        server.client.show_message(caution.message, "warning")
    previews(chat).pop(proposed.key, None)
    touched = {file.path for file in kept.files}
    chat.applied |= {key: entry.id for key, own in zip(proposed.keys, paths, strict=True) if own & touched}
    left_out = list(dict.fromkeys(map(_file_of, placement.refused)))
    without = f", without what was refused for {list_some(left_out)}" if left_out else ""
    message = f"applied to {entry.changes.summary}{without}"
    rerun = None if chat.closed else rerun_fix(chat, await chat.plan(), proposed.reply.id)
    next_steps = [rerun, Fix("Undo", command="ampersat.undo", arguments=(entry.id,))]
    await _announce(server, chat, message, list(filter(None, next_steps)))


async def undo(server: Server, project: Project, entry_id: str | None, chat_uri: str | None) -> None:
    """Undoes the project's last change, and says so. Raises an AmpersatError that says why it did not."""
    with failing("not undone", project):
        server.client.show_message(await applying.undo(server, project, entry_id, chat_uri))


async def _announce(server: Server, chat: OpenChat, message: str, next_steps: list[Fix]) -> None:
    """Says that a change was applied. Only VS Code gets buttons, since a question interrupts the user elsewhere."""
    client = server.client
    if not (client.has_review and client.is_our_vscode):
        client.show_message(f"{message}; Undo takes it back")
        return
    choice = await client.ask(f"Ampersat: {message}", *(fix.title for fix in next_steps))
    for fix in next_steps:
        if fix.title == choice:
            server.run_command(chat.uri, fix)


def _refusals(placement: Placement) -> Iterator[str]:
    """Yields why each refused block was, with its number if there are several."""
    for number, outcome in enumerate(placement.outcomes, 1):
        if outcome.refusal:
            yield f"block {number}, " * (len(placement.outcomes) > 1) + outcome.refusal.message


def _file_of(outcome: Outcome) -> str:
    return (outcome.refusal and outcome.refusal.relpath) or outcome.block.path or "an unnamed file"


def _why_nothing_changes(placement: Placement) -> str:
    if placement.refused:
        return ". ".join(_refusals(placement))
    if applied := [outcome.block.path or "its file" for outcome in placement.outcomes if outcome.is_applied]:
        return f"this change is already in {list_some(list(dict.fromkeys(applied)))}"
    if any(outcome.changes for outcome in placement.outcomes):
        return "the blocks cancel each other out; apply one of them alone"
    return f"{'this' if len(placement.outcomes) == 1 else 'each'} block is an example: {_EXAMPLE}"


@contextlib.contextmanager
def failing(result: str, project: Project) -> Iterator[None]:
    """Puts the result in front of an error's message, and masks any line of a file that it quotes."""
    try:
        yield
    except AmpersatError as error:
        raise ApplyError(project.workspace.gate.mask(f"{result}: {error}")) from None
