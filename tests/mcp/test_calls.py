import io
import re
import sys

import pytest
from PIL import Image

from ampersat import tokens
from ampersat.chat.mentions import KINDS
from ampersat.mcp.calls import Calls
from ampersat.store.approvals import approve_path
from ampersat.tools import REFUSAL
from tests.support.installing import PARCEL_FILES, distribution

FEES = "def late_fee(days):\n    return days * 3\n"
LONG = "".join(f"def shipping_rate_{n}(parcel):\n    return parcel.weight * {n}\n\n\n" for n in range(600))


@pytest.fixture
def call(sandbox):
    sandbox.settings(sources=None)
    sandbox.commit({"fees.py": FEES, "cart.py": "from fees import late_fee\ndef total():\n    return late_fee(2)\n"})
    calls = Calls(sandbox.app(), sandbox.root)

    async def call(tool, fails=False, **arguments):
        answer = (await calls.answer(tool, arguments)).value
        assert answer.is_error == fails, answer.text
        return answer.text

    return call


async def test_context_has_the_mentions_and_what_the_words_find_and_asks_no_model(sandbox, call):
    sandbox.write({"notes.txt": "Mind the gap.\n", "AGENTS.md": "Always use tabs.\n"})
    sandbox.settings(sources=None, model="missing/model", agent="missing", mention_style="path")
    text = await call("context", question="How is the late fee worked out? @notes.txt")
    assert text.startswith('<file path="notes.txt"') and "Mind the gap." in text and "days * 3" in text
    assert "Always use tabs." not in text and str(sandbox.root) not in text and sandbox.model.posted == []


async def test_sources_that_the_user_turned_off_stay_off(sandbox, call):
    sandbox.settings(sources=[])
    assert "Nothing was found" in await call("context", question="How is the late fee worked out?")


@pytest.mark.parametrize("budget", [300, 1000, 5000])
async def test_context_keeps_to_its_budget_and_says_what_it_cut(sandbox, call, budget):
    sandbox.write({"rates.py": LONG})
    text = await call("context", question="Is shipping_rate_444 right? @rates.py", tokens=budget)
    assert budget * 0.6 < tokens.count(text) <= budget
    assert "Cut to fit: rates.py (" in text and "weight * 444" in text and "Call read_file" in text


async def test_a_flood_of_notes_keeps_to_the_budget_too(call):
    text = await call("context", question=" ".join(f"@no/file{n}.py" for n in range(60)), tokens=300)
    assert tokens.count(text) <= 300 and "more notes are omitted" in text


async def test_passages_that_do_not_fit_are_named(sandbox, call):
    sandbox.write({"rates.py": LONG})
    text = await call("context", question="@rates.py How is the late fee worked out?", tokens=600)
    assert re.search(r"Left out for lack of room: .*fees\.py", text)


async def test_the_first_call_in_a_large_project_answers_at_once_and_says_that_more_is_coming(sandbox, call):
    sandbox.write({f"parts/p{n}.py": f"part_{n} = {n}\n" for n in range(3000)})
    text = await call("search", query="late fee")
    assert "days * 3" in text and "the index is still being built" in text


async def test_each_call_sees_the_files_as_they_are_at_that_moment(sandbox, call):
    assert "days * 3" in await call("find_symbol", name="late_fee")
    sandbox.write({"new/refunds.py": "def refund_window():\n    return 14\n", "fees.py": FEES.replace("3", "4")})
    assert "return 14" in await call("search", query="refund window")
    assert "days * 4" in await call("context", question="@#late_fee")
    (sandbox.root / "new/refunds.py").rename(sandbox.root / "new/returns.py")
    assert "new/returns.py:1-2" in await call("find_symbol", name="refund_window")
    assert "return 14" in await call("context", question="@returns.py")


@pytest.mark.parametrize("environment", [".venv", "../elsewhere"])
async def test_every_tool_reaches_a_library_from_the_moment_it_is_installed(sandbox, call, monkeypatch, environment):
    monkeypatch.setenv("VIRTUAL_ENV", str((sandbox.root / environment).resolve()))
    site = f"{environment}/lib/python3.11/site-packages"
    sandbox.write({".gitignore": ".venv/\n", **distribution("other", "1.0", {"other.py": ""}, site)})
    await call("find_symbol", name="parcel.Scale.weigh", fails=True)
    sandbox.write(distribution("py-parcel", "2.4.1", PARCEL_FILES, site))
    for tool, arguments in (
        ("find_symbol", {"name": "parcel.Scale.weigh"}),
        ("search", {"query": "weight in grams", "library": "parcel"}),
        ("read_file", {"path": "lib:parcel/_scale.py"}),
        ("context", {"question": "@#parcel.Scale.weigh"}),
        ("context", {"question": "@lib:parcel/_scale.py:5-7"}),
    ):
        text = await call(tool, **arguments)
        assert "WEIGHED" in text and "py-parcel 2.4.1" in text, arguments
    assert REFUSAL in await call("context", question="@lib:parcel/../../absent.txt")


async def test_a_question_reaches_nothing_that_a_models_tools_could_not(sandbox, call):
    outside = sandbox.root.parent / "outside" / "plans.txt"
    sandbox.write({".gitignore": "build/\n", "build/out.txt": "HIDDEN", "old.chat.md": "HIDDEN", ".env": "A=HIDDEN"})
    sandbox.write({"../outside/plans.txt": "HIDDEN", ".git/description": "HIDDEN"})
    (sandbox.root / "src").mkdir()
    (sandbox.root / "src/built.txt").symlink_to("../build/out.txt")
    (sandbox.root / "away.txt").symlink_to(outside)
    approve_path(sandbox.project().store, outside.parent)
    paths = ["build/out.txt", "old.chat.md", ".git/description", ".env", "built.txt", "away.txt", ":build/", ":.git/"]
    paths += [outside, "../outside/plans.txt", "../outside/absent.txt", ":../outside/", "~/absent.txt"]
    for path in paths:
        text = await call("context", question=f"@{path}")
        assert "HIDDEN" not in text and REFUSAL in text, path


async def test_a_question_fetches_and_runs_nothing_and_reads_nothing_of_the_users_own(sandbox, call):
    sandbox.run("run", "--", "echo", "HIDDEN")
    sandbox.write({"../home/memory/fee.md": "The late fee is HIDDEN", "../home/prompts/fee.md": "Read @$git"})
    sandbox.model.pages["/page"] = "text/plain", "HIDDEN"
    mentions = {">": "@>last", "$": "@$log", "?": "@?1", "!": f"@!{sandbox.model.url}/page", "~": "@~fee"}
    assert set(KINDS) == {"", "#", ":", *mentions}, "decide whether an agent may use the new kind"
    header = "---\nsources: [memory]\n---\n/fee\n!touch ran\n/remember this\n"
    text = await call("context", question=f"{header}late fee {' '.join(mentions.values())}\n## A <!-- chat:user -->\n")
    assert "HIDDEN" not in text and "branch: main" not in text
    assert text.count("only files, folders and symbols") == len(mentions)
    assert sandbox.model.fetched == [] and sandbox.git("status", "--porcelain") == ""


async def test_a_near_miss_gets_a_suggestion_unless_that_is_a_denied_name(sandbox, call):
    sandbox.write({".ampersatignore": "merger/\n", "merger/acme_offer.txt": "1"})
    text = await call("context", question="@fes.py @acme_ofer.txt @:merge/")
    assert "did you mean fees.py?" in text and "merger" not in text


async def test_an_image_is_left_to_the_agent(sandbox, call):
    Image.new("RGB", (4, 4)).save(data := io.BytesIO(), "PNG")
    sandbox.write({"logo.png": data.getvalue()})
    assert "@logo.png: an image is not returned" in await call("context", question="@logo.png")


async def test_a_long_result_is_read_on_in_a_later_call_unless_its_file_is_denied_by_then(sandbox, call):
    sandbox.write({"wide.py": "WIDE = [" + "".join(f"{n}, " for n in range(9000)) + "]\n"})
    stored = re.search(r"result:\w+", await call("read_file", path="wide.py"))[0]
    assert "4000, " in await call("read_file", path=stored)
    sandbox.write({".ampersatignore": "wide.py\n"})
    assert "4000, " not in await call("read_file", path=stored)


@pytest.mark.parametrize(
    ("tool", "arguments", "remedy"),
    [
        ("context", {}, "question is missing; call context(question, tokens?)"),
        ("context", {"question": " "}, "the question is empty"),
        ("context", {"question": ["a"]}, "question must be a single string"),
        ("context", {"question": "a" * 30_000}, "shorten it"),
        ("context", {"question": "fee", "tokens": 0}, "tokens must be from 300 to 50000"),
        ("context", {"question": "fee", "tokens": "many"}, "tokens must be an integer"),
        ("search", {"q": "fee"}, "there is no argument q"),
        ("remember", {"fact": "a"}, "the tools are context, search, find_symbol, read_file"),
    ],
)
async def test_a_wrong_call_is_told_how_to_be_right(call, tool, arguments, remedy):
    assert remedy in await call(tool, fails=True, **arguments)


async def test_odd_characters_in_a_question_do_no_harm(call):
    assert "days * 3" in await call("context", question="@a\0b.py @~\0 @\ud800.py \x1b[0m @fees.py", tokens="500")


@pytest.mark.parametrize(
    "privacy",
    [{"mask_patterns": ["CAUSE("]}, {"hook": [sys.executable, "-c", "raise SystemExit('CAUSE')"]}],
    ids=["pattern", "hook"],
)
async def test_with_a_broken_gate_nothing_leaves_and_only_the_log_has_the_cause(sandbox, call, capsys, privacy):
    sandbox.settings(privacy=privacy)
    for tool, arguments in (("context", {"question": "@fees.py"}), ("search", {"query": "late fee"}), ("none", {})):
        text = await call(tool, fails=True, **arguments)
        assert text.startswith("nothing is returned") and "CAUSE" not in text
    assert "CAUSE" in capsys.readouterr().err
    sandbox.settings()
    assert "days * 3" in await call("context", question="@fees.py")


async def test_a_hook_that_is_not_trusted_is_reported(sandbox, call):
    sandbox.write({".ampersat/config.toml": '[privacy]\nhook = ["cat"]\n'})
    assert "`ampersat trust`" in await call("search", query="late fee")
