"""Real changes between two releases of a project, written in each way that models write them, and then placed.

A block is applied rightly if the file becomes what the release made of that one change. It is wrong if the file becomes
anything else. No case is left out for having too little context, so some cannot be placed at all.
"""

import asyncio
import difflib
import os
import random
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from ampersat.app import App
from ampersat.changes.placing.evidence import Evidence, SeenLines
from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body
from ampersat.index.symbols.parsing import parse
from ampersat.markdown import fenced
from benchmarks.corpus import corpus

RELEASES = {
    "pypi:Django==": ("3.2", "4.0"),
    "pypi:rich==": ("12.0.0", "13.7.0"),
    "pypi:scrapy==": ("2.8.0", "2.11.0"),
    "npm:eslint@": ("8.20.0", "8.57.0"),
    "npm:mobx@": ("6.3.0", "6.12.0"),
}
FILES_EACH = 60
GAPS = ("... existing code ...", "der Rest bleibt gleich", "el resto no cambia", "ここは変更なし")


@dataclass(frozen=True)
class Change:
    """The lines `old[start:end]` of the file `name` become `added`."""

    name: str
    old: list
    start: int
    end: int
    added: list

    @property
    def new(self):
        return [*self.old[: self.start], *self.added, *self.old[self.end :]]

    def window(self, context, middle=None):
        above, below = self.old[max(self.start - context, 0) : self.start], self.old[self.end : self.end + context]
        return [*above, *(self.added if middle is None else middle), *below]

    def block(self, lines, place=""):
        return fenced("\n".join(lines), f"code {self.name}{place}")

    def gap(self, beside):
        mark = "#" if self.name.endswith(".py") else "//"
        return f"{beside[: len(beside) - len(beside.lstrip())]}{mark} {GAPS[self.start % len(GAPS)]}"

    def function(self):
        """The slice of the new lines that holds the innermost function around the change, if there is one."""
        grown = len(self.new) - len(self.old)
        found = [
            (d.first - 1, d.line, d.last + grown)
            for d in parse(self.name, "\n".join(self.old)).definitions
            if d.kind in ("function", "method") and d.line <= self.start and self.end <= d.last and not d.local
        ]
        return found[-1] if found else None


def exact_edit(change):
    old = change.window(3, change.old[change.start : change.end])
    return change.block(["<<<<<<< SEARCH", *old, "=======", *change.window(3), ">>>>>>> REPLACE"])


def three_lines_of_context(change):
    return change.block(change.window(3))


def one_line_of_context(change):
    return change.block(change.window(1))


def wrong_line_numbers(change):
    return change.block(change.window(2), f":{change.start + 1}-{change.end + 4}")


def no_context(change):
    return change.added and f"At `{change.name}:{change.start + 1}`:\n{change.block(change.added)}"


def whole_function(change):
    if not (span := change.function()):
        return None
    lines = change.new[span[0] : span[2]]
    margin = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    return all(line.startswith(margin) or not line for line in lines) and change.block(
        line.removeprefix(margin) for line in lines
    )


def function_with_gaps(change):
    span, end = change.function(), change.start + len(change.added)
    if not span or change.start - 2 <= span[1] + 1 or end + 2 >= span[2] - 1:
        return None
    body = next(line for line in change.new[span[1] :] if line.strip())
    closing = [] if change.name.endswith(".py") else [change.new[span[2] - 1]]
    return change.block(
        [change.new[span[1] - 1], change.gap(body), "", *change.window(2), "", change.gap(body), *closing]
    )


def whole_file(change):
    return change.block(change.new)


FORMS = (
    exact_edit,
    three_lines_of_context,
    one_line_of_context,
    wrong_line_numbers,
    no_context,
    whole_function,
    function_with_gaps,
    whole_file,
)


def changes_between(old_release, new_release, chooser):
    """Yields one change of at most 30 lines from each source file."""
    files = sorted(path for path in old_release.rglob("*") if path.suffix in (".py", ".js", ".ts"))
    chooser.shuffle(files)
    for file in files:
        name = file.relative_to(old_release)
        if {"dist", "tests", "locale", "vendor"} & set(name.parts) or not (new_release / name).is_file():
            continue
        old, new = ((root / name).read_text("utf-8", "replace").split("\n") for root in (old_release, new_release))
        if old[-1] or len(old) > 1000:
            continue
        old, new, found = old[:-1], new[:-1], []
        for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes():
            edits = [step for step in group if step[0] != "equal"]
            found.append(Change(name.as_posix(), old, edits[0][1], edits[-1][2], new[edits[0][3] : edits[-1][4]]))
        found = [c for c in found if 0 < len(c.added) <= 30 >= c.end - c.start and any(map(str.strip, c.added))]
        if found:
            yield chooser.choice(found)


def judged(releases=RELEASES, seed=5, forms=FORMS):
    """Yields the form, the verdict, the change, the reply and its placement, for each case."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AMPERSAT_HOME"] = str(Path(scratch, "home"))
        root, app = Path(scratch, "project").resolve(), App()
        (root / ".ampersat").mkdir(parents=True)
        project = app.project_at(root)
        for package, versions in releases.items():
            found = changes_between(*(corpus(package + version) for version in versions), random.Random(seed))
            for _, change in zip(range(FILES_EACH), found, strict=False):
                (root / change.name).parent.mkdir(parents=True, exist_ok=True)
                (root / change.name).write_text("\n".join([*change.old, ""]), "utf-8")
                shown = project.workspace.read(root / change.name).lines
                seen = {change.name: Evidence((SeenLines(0, 0, tuple(shown), is_whole=True),))}
                for form in forms:
                    if reply := form(change):
                        placement = place(blocks_in(Body(reply)), project, seen)
                        texts = [file.after for file in placement.changes.files]
                        verdict = (
                            "right" if texts == ["\n".join([*change.new, ""])] else "wrong" if texts else "refused"
                        )
                        yield form.__name__, verdict, change, reply, placement
        asyncio.run(app.close())


def run():
    counts = defaultdict(lambda: Counter(right=0, refused=0, wrong=0))
    for form, verdict, *_ in judged():
        counts[form.replace("_", " ")][verdict] += 1
    return counts
