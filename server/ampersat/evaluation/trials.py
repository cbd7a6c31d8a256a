"""One question under one variant: planned as `ask` would plan it, and run through the same loop."""

import functools
import glob
import hashlib
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat import tokens
from ampersat.backends.interface import Finished, Progress, Text, Usage
from ampersat.backends.models.prices import price
from ampersat.chat.body import escape
from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import parse
from ampersat.conversation.send import SENDING, checked
from ampersat.conversation.tool_loop.loop import run_tool_loop
from ampersat.decoding import well_formed
from ampersat.errors import WindowError
from ampersat.evaluation.journal import Run
from ampersat.evaluation.tasks import Task, Variant
from ampersat.notice import Notice
from ampersat.project.project import Project
from ampersat.prompt.gather.gather import gather, scope_of
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan
from ampersat.workspace.roots import real

USUAL_REPLY_TOKENS = 300


@dataclass(frozen=True)
class Trial:
    """`tasks_file` holds the answers, so neither automatic context nor a tool may reach it."""

    task: Task
    variant: Variant
    plan: Plan
    tasks_file: Path

    def key(self, repeat: int) -> str:
        return f"{self._digest}-{repeat}"

    @functools.cached_property
    def _digest(self) -> str:
        """It changes with the model, the settings compared, the question, and whatever the question mentions."""
        snapshot = self.plan.snapshot
        mentioned = [attachment.text for mention in self.plan.mentions for attachment in mention.reading.attachments]
        settings = snapshot.settings.mention_style, snapshot.settings.sources, bool(snapshot.tools), self.plan.budget
        what = self.plan.model.id, snapshot.system, settings, self.variant.name, self.task.question, mentioned
        return hashlib.sha256(ascii(what).encode()).hexdigest()[:24]

    def likely_requests(self) -> list[Usage]:
        """With a path alone the model must ask for the file, and is then sent it all again."""
        first = Usage(self.plan.tokens, USUAL_REPLY_TOKENS)
        if self.plan.snapshot.settings.mention_style != "path":
            return [first]
        files = sum(tokens.count(a.text) for mention in self.plan.mentions for a in mention.reading.attachments)
        return [first, replace(first, input=min(first.input + self.plan.scaled(files), self.plan.ceiling))]

    def likely_price(self) -> float | None:
        return total_price([price(self.plan.model, usage) for usage in self.likely_requests()])


def total_price(prices: list[float | None]) -> float | None:
    return None if None in prices else sum(filter(None, prices))


async def plan_trial(project: Project, tasks_file: Path, task: Task, variant: Variant, model: str | None) -> Trial:
    tasks_file = real(tasks_file)
    exclude = [*project.configure().settings.exclude, f"/{glob.escape(project.workspace.roots.relpath(tasks_file))}"]
    flags = {"model": model, "mention_style": variant.style, "sources": variant.sources, "exclude": exclude}
    chat = parse(f"{DRAFT_MARKER}\n{escape(task.question)}")
    return Trial(task, variant, checked(await gather(project, chat, replace(SENDING, flags=flags))), tasks_file)


async def run_trial(project: Project, trial: Trial, repeat: int, money: float, keep: Callable[[Run], None]) -> bool:
    """Whether it finished within `money`. However it ends, what it spent is kept."""
    plan = trial.plan
    run = Run(trial.key(repeat), price=price(plan.model, Usage()), stopped=plan.over_budget)
    if plan.over_budget:
        keep(replace(run, finished=True))
        return True
    typed = frozenset(real(m.reading.location.path) for m in plan.mentions if m.reading.location and not m.sigil)
    scope = scope_of(project, plan.snapshot, SENDING)
    steps = run_tool_loop(scope, lay_out(plan), plan.ceiling, typed, frozenset({trial.tasks_file}))
    last_price, said = 0.0, ""
    try:
        async with aclosing(steps):
            async for step in steps:
                if isinstance(step, Text):
                    said += step.text
                elif isinstance(step, Usage):
                    usage = step if step.input else Usage(plan.tokens, plan.scaled(tokens.count(said)))
                    run = _with_request(run, usage, price(plan.model, usage), well_formed(said).strip())
                    run = replace(run, estimated=run.estimated or not step.input)
                    last_price, said = price(plan.model, usage) or 0, ""
                elif isinstance(step, Progress) and run.requests and (run.price or 0) + last_price > money:
                    return False
                elif isinstance(step, Notice) and step.code == "stopped":
                    run = replace(run, stopped=step.message)
                elif isinstance(step, Finished):
                    cut = None if step.reason == "stop" else f"the reply ended early ({step.reason})"
                    run = replace(run, finished=True, stopped=run.stopped or cut)
    except WindowError as error:
        run = replace(run, finished=True, stopped=str(error))
    finally:
        if run.requests or run.finished:
            keep(run)
    return True


def _with_request(run: Run, usage: Usage, cost: float | None, said: str) -> Run:
    """Only the last thing that the model said is its answer."""
    total = total_price([run.price, cost])
    return replace(run, reply=said or run.reply, usage=run.usage + usage, requests=run.requests + 1, price=total)
