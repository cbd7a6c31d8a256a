"""The `ampersat eval` command, which runs a file of questions in several variants and compares the results."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from ampersat import tokens
from ampersat.app import App
from ampersat.backends.models.prices import dollars, total_price
from ampersat.chat.file import parse
from ampersat.cli.control_characters import printable
from ampersat.cli.options import model_option
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView
from ampersat.errors import RefusedError
from ampersat.evaluation.journal import Journal, Run
from ampersat.evaluation.scores import Score, score, verdict
from ampersat.evaluation.tasks import Task, Tasks, load_tasks
from ampersat.evaluation.trials import Trial, plan_trial, run_trial
from ampersat.notice import Notice
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.wording import counted, shortened

PlannedRun = tuple[Trial, int]
"""A trial, and which of its repeats this is."""


@click.command("eval")
@click.argument("tasks_file", metavar="TASKS.yaml", type=click.Path(path_type=Path))
@model_option
@click.option("--max-price", type=click.FloatRange(min=0), default=1.0, show_default=True, help="The cap, in dollars.")
@click.option("--estimate", is_flag=True, help="Show the estimate, and run nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before spending.")
@click.option("--fresh", is_flag=True, help="Forget earlier runs of this file.")
@click.option("--json", "as_json", is_flag=True, help="Give the results as JSON, with every reply.")
@pass_app
def command(
    app: App,
    tasks_file: Path,
    model: str | None,
    max_price: float,
    estimate: bool,
    yes: bool,
    fresh: bool,
    as_json: bool,
) -> None:
    """Compare mention styles or sets of sources on your own questions."""
    tasks, view = load_tasks(tasks_file), TerminalView(parse(""))
    project = app.current_project()
    project.working_folder = Path.cwd()
    trials = run(app, _plan(project, tasks_file, tasks, model, view))
    journal = Journal(project.store, tasks_file, fresh=fresh)
    planned_runs = _in_order(trials, tasks)
    done = journal.finished()
    waiting = [(trial, repeat) for trial, repeat in planned_runs if trial.key(repeat) not in done]
    estimated_price = total_price([trial.likely_price() for trial, _ in waiting])
    click.echo(_estimate(planned_runs, waiting, estimated_price, max_price), err=not estimate)
    if estimate:
        return
    if estimated_price is None and not yes:
        advice = "set input_price and output_price for its provider, or pass --yes to run without a cap"
        raise RefusedError(f"the model's price is unknown, so the cap cannot be kept; {advice}")
    if estimated_price and not yes and sys.stdin.isatty():
        click.confirm("Go on?", abort=True, err=True)
    try:
        run(app, _run_all(project, planned_runs, journal, max_price, view))
    finally:
        view.clear_progress()
        _report(planned_runs, journal, as_json=as_json)


async def _plan(project: Project, tasks_file: Path, tasks: Tasks, model: str | None, view: TerminalView) -> list[Trial]:
    """Returns a trial for each question in each variant that the model can run."""
    trials = []
    for number, task in enumerate(tasks.tasks, 1):
        view.progress(Progress(f"Reading question {number} of {len(tasks.tasks)}"))
        if task.is_answered_by(task.question):
            view.notify(
                Notice(
                    "eval",
                    f"question {number} contains its expected answer, so an echo of it counts as right",
                )
            )
        for variant in tasks.variants:
            trial = await plan_trial(project, tasks_file, task, variant, model)
            if variant.style in ("path", "read") and not trial.plan.snapshot.tools:
                view.notify(Notice("eval", f"{variant.name} is left out: it needs tools, and this model gets none"))
                continue
            view.on_plan(trial.plan)
            trials.append(trial)
    view.clear_progress()
    if not trials:
        raise RefusedError("no variant can run on this model; add `inline` to `styles`, or choose another model")
    return trials


def _in_order(trials: Sequence[Trial], tasks: Tasks) -> list[PlannedRun]:
    """Returns every run in the order in which to make them.

    They go question by question, so that an unfinished evaluation still compares the variants fairly. The variants take
    turns to go first, since the first one finds the provider's cache cold.
    """
    planned_runs: list[PlannedRun] = []
    for number, task in enumerate(tasks.tasks):
        own = [trial for trial in trials if trial.task is task]
        first = number % len(own)
        planned_runs += [(trial, repeat) for repeat in range(tasks.repeats) for trial in own[first:] + own[:first]]
    return planned_runs


def _estimate(
    planned_runs: Sequence[PlannedRun], waiting: Sequence[PlannedRun], estimated_price: float | None, cap: float
) -> str:
    """Returns a line that gives the number of runs left, and their likely tokens and price."""
    model = planned_runs[0][0].plan.model.id
    kept = f"; {len(planned_runs) - len(waiting):,} kept from before" if len(waiting) < len(planned_runs) else ""
    if not waiting:
        return f"{model}: nothing to run{kept}. Pass --fresh to run them again."
    sent = sum(usage.input for trial, _ in waiting for usage in trial.likely_requests())
    money = f"about {dollars(estimated_price)}, capped at ${cap:,.2f}" if estimated_price else dollars(estimated_price)
    return (
        f"{model}: {counted(len(waiting), 'run')}{kept}. "
        f"Estimate: {tokens.brief(sent)} tokens in, {money}. Tool calls and long replies add to it."
    )


async def _run_all(
    project: Project, planned_runs: Sequence[PlannedRun], journal: Journal, cap: float, view: TerminalView
) -> None:
    """Makes each run that the journal lacks. Raises RefusedError if going on would cost more than `cap`."""
    keys, done = {trial.key(repeat) for trial, repeat in planned_runs}, journal.finished()

    def spent() -> float:
        return sum(each.price or 0 for each in journal.runs if each.key in keys)

    for number, (trial, repeat) in enumerate(planned_runs, 1):
        if trial.key(repeat) in done:
            continue
        heading = f"{number}/{len(planned_runs)} {trial.variant.name}"
        view.progress(Progress(f"{heading}: {trial.task.question}"))
        left = cap - spent()
        if (trial.likely_price() or 0) > left or not await run_trial(project, trial, repeat, left, journal.add):
            advice = "run it again with a higher --max-price to continue from here"
            raise RefusedError(f"stopped at ${spent():.4f}, since more would pass the cap of ${cap:g}; {advice}")
        last = journal.runs[-1]
        mark = "right" if trial.task.is_answered_by(last.reply) else "wrong"
        view.progress(Progress(f"{heading}: {mark}: {shortened(last.stopped or last.reply, 70)}", lasting=True))


def _report(planned_runs: Sequence[PlannedRun], journal: Journal, *, as_json: bool) -> None:
    """Prints the scores. Only the questions that every variant has finished are counted."""
    done = journal.finished()
    unfinished_tasks = {trial.task for trial, repeat in planned_runs if trial.key(repeat) not in done}
    runs = [(trial, done[trial.key(repeat)]) for trial, repeat in planned_runs if trial.task not in unfinished_tasks]
    answers: dict[str, dict[Task, list[Run]]] = {}
    for trial, each in runs:
        answers.setdefault(trial.variant.name, {}).setdefault(trial.task, []).append(each)
    scores = [score(name, own) for name, own in answers.items()]
    conclusion = verdict(scores) if scores else "No question has been run in every variant yet."
    if as_json:
        replies = [
            {
                "question": t.task.question,
                "variant": t.variant.name,
                "right": t.task.is_answered_by(r.reply),
                **asdict(r),
            }
            for t, r in runs
        ]
        whole = {
            "complete": not unfinished_tasks,
            "variants": list(map(asdict, scores)),
            "verdict": conclusion,
            "runs": replies,
        }
        click.echo(json.dumps({"model": planned_runs[0][0].plan.model.id, **whole}, indent=2))
        return
    if scores:
        click.echo(printable(_table(scores)))
    click.echo(
        printable(conclusion)
        + (f" Not counted: {counted(len(unfinished_tasks), 'unfinished question')}." * bool(unfinished_tasks))
    )


def _table(scores: Sequence[Score]) -> str:
    rows = [("variant", "right", "95% interval", "stopped", "tokens in", "out", "cached", "round trips", "price")]
    for each in scores:
        about = "~" * each.estimated
        rows.append(
            (
                each.variant,
                f"{each.right}/{each.runs}",
                f"{each.interval[0]:.0%} to {each.interval[1]:.0%}",
                str(each.stopped),
                f"{about}{each.input_tokens:,.0f}",
                f"{about}{each.output_tokens:,.0f}",
                f"{each.cached_share:.0%}",
                f"{each.round_trips:.1f}",
                dollars(each.price),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    return "\n".join([*lines, "", "Tokens, round trips and price are the means of one run."])
