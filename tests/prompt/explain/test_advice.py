import sys

import pytest

from ampersat.chat.file import parse
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain.advice import advice
from ampersat.prompt.explain.notices import notices
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import plan
from ampersat.workspace.buffers import CommandRun

OUTPUT = "".join(f"FAILED test_{n}\n  assert {n} == 0\n" for n in range(8))
RUNS = [CommandRun("ls", "a.py\n", 0, 2.0), CommandRun("pytest -x", OUTPUT, 1, 1.0)]


async def fixed(sandbox, draft):
    """For each hint, the draft after its first fix."""
    planned = plan(await gather(sandbox.project(), parse(draft), ReadOptions(ReadMode.EXPLAIN)))
    return [draft[: hint.span[0]] + hint.fixes[0].text + draft[hint.span[1] :] for hint in advice(planned, RUNS)]


async def test_a_whole_readme_is_narrowed_to_the_section_that_the_draft_is_about(sandbox):
    prose = "Some words about it.\n" * 200
    sandbox.write({"README.md": f"# Tool\n\n## Usage\n\n{prose}\n## Installation\n\n{prose}", "short.md": "# A\n\nb\n"})
    assert await fixed(sandbox, "install by @README.md, please") == ["install by @README.md#installation, please"]
    assert await fixed(sandbox, "@README.md#usage and @short.md") == []


async def test_a_very_large_file_is_narrowed_to_the_definition_that_the_draft_names(sandbox):
    sandbox.write({"big.py": "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(900))})
    assert await fixed(sandbox, "is step_77 in @big.py right?") == ["is step_77 in @big.py#step_77 right?"]
    assert await fixed(sandbox, "@big.py:1-3000") == []


async def test_the_same_thing_twice_becomes_a_name(sandbox):
    sandbox.write({"src/a.py": "x = 1\n" * 9})
    assert await fixed(sandbox, "@src/a.py, and @a.py") == ["@src/a.py, and `a.py`"]
    assert await fixed(sandbox, "@src/a.py:2-3 of @src/a.py") == ["`src/a.py:2-3` of @src/a.py"]
    assert await fixed(sandbox, "@src/a.py:2-3 and @src/a.py:3-4") == []


@pytest.mark.parametrize("paste", [OUTPUT, f"```\n~/app $ pytest -x\n{OUTPUT}```\n", OUTPUT.replace("\n", "\r\n")])
async def test_a_paste_of_recorded_output_becomes_its_mention(sandbox, paste):
    [draft] = await fixed(sandbox, f"why?\n{paste}thanks")
    assert draft.split() == ["why?", "@>2", "thanks"]


@pytest.mark.parametrize("paste", [OUTPUT[:90], OUTPUT.replace("FAILED", "PASSED"), f"```\nmy own note\n{OUTPUT}```"])
async def test_a_short_or_altered_paste_is_left_alone(sandbox, paste):
    assert await fixed(sandbox, f"why?\n{paste}") == []


async def test_advice_reaches_the_editor_as_a_hint_with_a_fix(sandbox, editor):
    sandbox.run("run", "--", sys.executable, "-c", f"print({OUTPUT!r})")
    chat = editor.open(f"why?\n{OUTPUT}")
    assert (await chat.diagnostic("advice")).severity == 4
    await chat.act("Replace the paste", "test_3")
    assert chat.text == "why?\n@>last\n"


def methods(owner):
    return f"class {owner}:\n" + "".join(f"    def step_{n}(self):\n        return {n}\n\n" for n in range(300))


async def cut_fixes(sandbox, draft):
    sandbox.settings(mention_limit=600)
    sandbox.write({"shop.py": methods("Cart") + methods("Order"), "log.txt": "A line of the log.\n" * 900})
    planned = plan(await gather(sandbox.project(), parse(draft), ReadOptions(ReadMode.EXPLAIN)))
    return [fix for notice in notices(planned) if notice.code == "cut" for fix in notice.fixes]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("Is Order.step_250 right?", "@shop.py#Order.step_250"),
        ("Is step_250 right?", "@shop.py#Cart.step_250 @shop.py#Order.step_250"),
        ("Does Cart.step_9 call step_250?", "@shop.py#Cart.step_250 @shop.py#Cart.step_9"),
    ],
)
async def test_the_first_fix_for_a_cut_file_keeps_what_the_draft_names(sandbox, question, first):
    assert (await cut_fixes(sandbox, f"{question} @shop.py"))[0].text == first
    assert await cut_fixes(sandbox, f"{question} {first}") == []


async def test_fixes_for_cut_files_name_their_file_and_do_not_repeat(sandbox):
    titles = [fix.title for fix in await cut_fixes(sandbox, "Is step_250 in @shop.py the cause of @log.txt?")]
    assert len(set(titles)) == len(titles) and all(("shop.py" in title) != ("log.txt" in title) for title in titles)
    assert titles[-2].startswith("Narrow to @log.txt:1-") and titles[-1] == "Send the path only: log.txt"
