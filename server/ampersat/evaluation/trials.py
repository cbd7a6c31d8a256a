"""Plans and runs one question under one variant, through the same code as `ampersat ask`."""

import functools
import glob
import hashlib
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat import tokens
from ampersat.backends.interface import Usage
from ampersat.backends.models.prices import price, total_price
from ampersat.chat.body import escape
from ampersat.chat.edits import DRAFT_MARKER
from ampersat.chat.file import parse
from ampersat.conversation.transcript import Transcript
from ampersat.decoding import well_formed
from ampersat.errors import RefusedError, WindowError
from ampersat.evaluation.journal import Run
from ampersat.evaluation.tasks import Task, Variant
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import Plan, checked_plan
from ampersat.workspace.roots import real

USUAL_REPLY_TOKENS = 300


@dataclass(frozen=True)
class Trial:
    """One question under one variant, planned and ready to send.

    `tasks_file` holds the answers, so neither automatic context nor a tool may read it.
    """

    task: Task
    variant: Variant
    plan: Plan
    tasks_file: Path

    def key(self, repeat: int) -> str:
        """Returns the key under which the journal stores one repeat of this trial."""
        return f"{self._digest}-{repeat}"

    @functools.cached_property
    def _digest(self) -> str:
        """A hash of the model, the settings that are compared, the question, and whatever the question mentions."""
        snapshot = self.plan.snapshot
        mentioned = [attachment.text for mention in self.plan.mentions for attachment in mention.reading.attachments]
        settings = snapshot.settings.mention_style, snapshot.settings.sources, bool(snapshot.tools), self.plan.budget
        model = " ".join(filter(None, (self.plan.model.id, self.plan.model.effort)))
        what = model, snapshot.system, settings, self.variant.name, self.task.question, mentioned
        return hashlib.sha256(ascii(what).encode()).hexdigest()[:24]

    def likely_requests(self) -> list[Usage]:
        """Estimates the usage of each request.

        The `path` style needs two: the model asks for the file, and then the whole prompt is sent again with it.
        """
        first = Usage(self.plan.tokens, USUAL_REPLY_TOKENS)
        if self.plan.snapshot.settings.mention_style != "path":
            return [first]
        files = sum(tokens.count(a.text) for mention in self.plan.mentions for a in mention.reading.attachments)
        return [first, replace(first, input=min(first.input + self.plan.scaled(files), self.plan.ceiling))]

    def likely_price(self) -> float | None:
        return total_price([price(self.plan.model, usage) for usage in self.likely_requests()])


async def plan_trial(project: Project, tasks_file: Path, task: Task, variant: Variant, model: str | None) -> Trial:
    """Builds the Plan for a question under a variant. Raises RefusedError as `checked_plan` does."""
    tasks_file = real(tasks_file)
    exclude = [*project.configure().settings.exclude, f"/{glob.escape(project.workspace.roots.relpath(tasks_file))}"]
    flags = {"model": model, "mention_style": variant.style, "sources": variant.sources, "exclude": exclude}
    chat = parse(f"{DRAFT_MARKER}\n{escape(task.question)}")
    planned = checked_plan(await gather(project, chat, ReadOptions(ReadMode.THOROUGH, flags)))
    if planned.model.is_agent:
        raise RefusedError(
            f"{planned.model.id} is an agent, which finds its own context; give a plain model to --model"
        )
    return Trial(task, variant, planned, tasks_file)


async def run_trial(project: Project, trial: Trial, repeat: int, money: float, keep: Callable[[Run], None]) -> bool:
    """Runs a trial, and returns False if it stopped because another request would take it over `money` dollars.

    However the trial ends, `keep` is called with its Run, so that what it spent is recorded.
    """
    plan, transcript = trial.plan, Transcript()
    failure = plan.over_budget
    try:
        if not failure:
            async with aclosing(transcript.run(project, plan, lay_out(plan), frozenset({trial.tasks_file}))) as events:
                async for event in events:
                    if isinstance(event, Progress) and _one_more_would_cost(plan, transcript) > money:
                        return False
    except WindowError as error:
        failure = str(error)
    finally:
        run = _to_run(trial.key(repeat), plan, transcript, failure)
        if run.requests or run.finished:
            keep(run)
    return True


def _usages(plan: Plan, transcript: Transcript) -> list[Usage]:
    """Returns the usage of each request, with an estimate where the server reported none."""
    return [
        step.usage if step.usage.input else Usage(plan.tokens, plan.scaled(tokens.count(step.text)))
        for step in transcript.steps
    ]


def _one_more_would_cost(plan: Plan, transcript: Transcript) -> float:
    """Returns the turn's price after one more request like the last."""
    prices = [price(plan.model, usage) or 0 for usage in _usages(plan, transcript)]
    return sum(prices) + sum(prices[-1:])


def _to_run(key: str, plan: Plan, transcript: Transcript, failure: str | None) -> Run:
    """Builds the Run for a transcript. Only the last text that the model wrote counts as its answer."""
    usages = _usages(plan, transcript)
    texts = (well_formed(step.text).strip() for step in reversed(transcript.steps))
    early = f"the reply ended early ({transcript.reason})" if transcript.reason not in (None, "stop") else None
    return Run(
        key,
        reply=next(filter(None, texts), ""),
        usage=sum(usages, Usage()),
        requests=len(usages),
        price=total_price([price(plan.model, usage) for usage in (Usage(), *usages)]),
        finished=bool(failure or transcript.reason),
        stopped=failure or transcript.stopped or early,
        estimated=any(not step.usage.input for step in transcript.steps),
    )
