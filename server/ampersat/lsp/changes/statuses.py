"""Works out where a reply's blocks stand: placed, refused or applied. Every function here may block."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ampersat.changes.agent.tracking import recover
from ampersat.changes.applying import journal
from ampersat.changes.placing.evidence import Evidence
from ampersat.changes.placing.placing import Placement
from ampersat.errors import StoreError
from ampersat.lsp.changes.proposed import Proposed
from ampersat.project.project import Project
from ampersat.prompt.plan import Plan
from ampersat.stamps import stamp_of
from ampersat.wording import counted


@dataclass(frozen=True)
class Status:
    """A reply's blocks as they were last placed, with all that the placing depended on.

    `titles` has a summary of each block's own change, and `counts` are those of all together. `stamp` is what `paths`
    and the gate were like, so a different one calls for placing again.
    """

    placement: Placement
    titles: tuple[str, ...]
    counts: str
    seen: Mapping[str, Evidence]
    paths: tuple[Path, ...]
    stamp: object


@dataclass(frozen=True)
class AgentChange:
    """An agent's entry in the journal. `size` is its numbers of files and lines, in words."""

    id: str
    size: str
    summary: str


@dataclass(frozen=True)
class Applied:
    """What the project's journal holds. `ids` are latest first, and `blocks` has the blocks' digests by reply id.

    `last_reply`, `last_blocks` and `last_summary` describe the change that Undo would reverse. `by_agents` has each
    reply's latest change that its agent made.
    """

    ids: tuple[str, ...] = ()
    blocks: Mapping[str | None, set[str]] = field(default_factory=dict)
    last_reply: str | None = None
    last_blocks: frozenset[str] = frozenset()
    last_summary: str | None = None
    by_agents: Mapping[str, AgentChange] = field(default_factory=dict)


def status_of(proposed: Proposed, project: Project, plan: Plan, before: Status | None) -> Status:
    """Places the blocks, unless nothing has changed since they were placed `before`."""
    roots = project.workspace.roots
    seen = before.seen if before else proposed.evidence(project, plan)
    named = (*seen, *(block.path for block in proposed.blocks if block.path))
    paths = before.paths if before else tuple(dict.fromkeys(map(roots.path, named)))
    stamp = _stamp(paths, project)
    if before and before.stamp == stamp:
        return before
    placement = proposed.place(project, plan, seen)
    changed = (place.path for file in placement.changes.files for place in (file, file.origin or file))
    refused = (roots.path(each.refusal.relpath) for each in placement.outcomes if each.refusal and each.refusal.relpath)
    titles = tuple(outcome.changes.summary for outcome in placement.outcomes)
    # If a file is new to `paths`, the stamp lacks it, so the next call places again and misses no change to it.
    paths = tuple(dict.fromkeys((*paths, *changed, *refused)))
    return Status(placement, titles, placement.changes.counts, seen, paths, stamp)


def applied_in(project: Project, before: Applied) -> Applied:
    """Reads the journal, unless it has the same entries as `before`. A turn that was killed is added first."""
    with contextlib.suppress(StoreError):
        recover(project)
    if (ids := journal.entry_ids(project)) == before.ids:
        return before
    if not (entries := list(journal.readable_entries(project))):
        return Applied(ids)
    blocks: dict[str | None, set[str]] = {}
    by_agents: dict[str, AgentChange] = {}
    for entry in entries:
        if entry.by_agent and entry.reply and entry.reply not in by_agents:
            size = f"{counted(len(entry.changes.files), 'file')} ({entry.changes.counts})"
            by_agents[entry.reply] = AgentChange(entry.id, size, entry.changes.summary)
        blocks.setdefault(entry.reply, set()).update(entry.blocks)
    return Applied(ids, blocks, entries[0].reply, entries[0].blocks, entries[0].changes.summary, by_agents)


def _stamp(paths: tuple[Path, ...], project: Project) -> object:
    texts = {buffer.path: buffer.text for buffer in project.workspace.editor.buffers.values()}
    return project.workspace.gate, [texts[path] if path in texts else stamp_of(path) for path in paths]
