"""`ampersat eval`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from ampersat import tokens
from ampersat.app import App
from ampersat.backends.models.prices import dollars
from ampersat.chat.file import parse
from ampersat.cli.options import model_option
from ampersat.cli.running import pass_app, run
from ampersat.cli.terminal import TerminalView, printable
from ampersat.errors import RefusedError
from ampersat.evaluation.journal import Journal, Run
from ampersat.evaluation.scores import Score, score, verdict
from ampersat.evaluation.tasks import Task, Tasks, load_tasks
from ampersat.evaluation.trials import Trial, plan_trial, run_trial, total_price
from ampersat.notice import Notice
from ampersat.progress import Progress
from ampersat.project.project import Project
from ampersat.wording import counted, shortened

PlannedRun = tuple[Trial, int]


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
    steps = _in_order(trials, tasks)
    done = journal.finished()
    waiting = [(trial, repeat) for trial, repeat in steps if trial.key(repeat) not in done]
    likely = total_price([trial.likely_price() for trial, _ in waiting])
    click.echo(_estimate(steps, waiting, likely, max_price), err=not estimate)
    if estimate:
        return
    if likely is None and not yes:
        advice = "set input_price and output_price for its provider, or pass --yes to run without a cap"
        raise RefusedError(f"the model's price is unknown, so the cap cannot be kept; {advice}")
    if likely and not yes and sys.stdin.isatty():
        click.confirm("Go on?", abort=True, err=True)
    try:
        run(app, _run_all(project, steps, journal, max_price, view))
    finally:
        view.clear()
        _report(steps, journal, as_json=as_json)


async def _plan(project: Project, tasks_file: Path, tasks: Tasks, model: str | None, view: TerminalView) -> list[Trial]:
    trials = []
    for number, task in enumerate(tasks.tasks, 1):
        view.progress(Progress(f"Reading question {number} of {len(tasks.tasks)}"))
        if task.is_answered_by(task.question):
            view.notify(Notice("eval", f"question {number} holds what it expects, so an echo of it counts as right"))
        for variant in tasks.variants:
            trial = await plan_trial(project, tasks_file, task, variant, model)
            if variant.style in ("path", "read") and not trial.plan.snapshot.tools:
                view.notify(Notice("eval", f"{variant.name} is left out: it needs tools, and this model gets none"))
                continue
            view.on_plan(trial.plan)
            trials.append(trial)
    view.clear()
    if not trials:
        raise RefusedError("no variant can run on this model; add `inline` to `styles`, or choose another model")
    return trials


def _in_order(trials: Sequence[Trial], tasks: Tasks) -> list[PlannedRun]:
    """Question by question, so that a part compares fairly. Variants take turns to go first, on a cold cache."""
    steps: list[PlannedRun] = []
    for number, task in enumerate(tasks.tasks):
        own = [trial for trial in trials if trial.task is task]
        turn = number % len(own)
        steps += [(trial, repeat) for repeat in range(tasks.repeats) for trial in own[turn:] + own[:turn]]
    return steps


def _estimate(steps: Sequence[PlannedRun], waiting: Sequence[PlannedRun], likely: float | None, cap: float) -> str:
    model = steps[0][0].plan.model.id
    kept = f"; {len(steps) - len(waiting):,} kept from before" if len(waiting) < len(steps) else ""
    if not waiting:
        return f"{model}: nothing to run{kept}. Pass --fresh to run them again."
    sent = sum(usage.input for trial, _ in waiting for usage in trial.likely_requests())
    money = f"about {dollars(likely)}, capped at ${cap:,.2f}" if likely else dollars(likely)
    return (
        f"{model}: {counted(len(waiting), 'run')}{kept}. "
        f"Estimate: {tokens.brief(sent)} tokens in, {money}. Tool calls and long replies add to it."
    )


async def _run_all(
    project: Project, steps: Sequence[PlannedRun], journal: Journal, cap: float, view: TerminalView
) -> None:
    keys, done = {trial.key(repeat) for trial, repeat in steps}, journal.finished()

    def spent() -> float:
        return sum(each.price or 0 for each in journal.runs if each.key in keys)

    for number, (trial, repeat) in enumerate(steps, 1):
        if trial.key(repeat) in done:
            continue
        heading = f"{number}/{len(steps)} {trial.variant.name}"
        view.progress(Progress(f"{heading}: {trial.task.question}"))
        money = cap - spent()
        if (trial.likely_price() or 0) > money or not await run_trial(project, trial, repeat, money, journal.add):
            advice = "run it again with a higher --max-price to go on from here"
            raise RefusedError(f"stopped at ${spent():.4f}, since more would pass the cap of ${cap:g}; {advice}")
        last = journal.runs[-1]
        mark = "right" if trial.task.is_answered_by(last.reply) else "wrong"
        view.progress(Progress(f"{heading}: {mark}: {shortened(last.stopped or last.reply, 70)}", lasting=True))


def _report(steps: Sequence[PlannedRun], journal: Journal, *, as_json: bool) -> None:
    """Only questions that every variant has finished count."""
    done = journal.finished()
    open_tasks = {trial.task for trial, repeat in steps if trial.key(repeat) not in done}
    runs = [(trial, done[trial.key(repeat)]) for trial, repeat in steps if trial.task not in open_tasks]
    answers: dict[str, dict[Task, list[Run]]] = {}
    for trial, each in runs:
        answers.setdefault(trial.variant.name, {}).setdefault(trial.task, []).append(each)
    scores = [score(name, own) for name, own in answers.items()]
    said = verdict(scores) if scores else "No question has been run in every variant yet."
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
        whole = {"complete": not open_tasks, "variants": list(map(asdict, scores)), "verdict": said, "runs": replies}
        click.echo(json.dumps({"model": steps[0][0].plan.model.id, **whole}, indent=2))
        return
    if scores:
        click.echo(printable(_table(scores)))
    click.echo(
        printable(said) + (f" Not counted: {counted(len(open_tasks), 'unfinished question')}." * bool(open_tasks))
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
