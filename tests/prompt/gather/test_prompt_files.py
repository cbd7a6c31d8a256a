"""A called prompt file on its way to the model: sent, explained, expanded, replayed and held to the gate."""

import contextlib
import json
import sqlite3

import pytest

from tests.support.editor import running_editor
from tests.support.sandbox import YOU, conversation

AUDIT = ".claude/commands/audit.md"
TOKEN = "ghp_" + "Zq8Xw3Vt6Rp1Nm4Lk7Jh2Gf5Ds9Ab0Cy3Eu6"


@pytest.fixture(autouse=True)
def audit(sandbox):
    sandbox.commit({AUDIT: "Audit $ARGUMENTS against @rules.md\n", "rules.md": "RULE_ONE\n", "a.py": "CODE = 1\n"})


def messages(sandbox, back=1):
    """The texts of a request's messages, without the system prompt."""
    return [str(message["content"]) for message in sandbox.model.requests[-back]["messages"][1:]]


def test_the_text_stands_in_the_lines_place_with_its_mentions_and_those_of_the_arguments(sandbox):
    sent = sandbox.ask("First this.\n/audit @a.py\n/pin\n/etc is text.")
    assert "First this.\nAudit @a.py against @rules.md\n/etc is text." in sent
    assert sent.count("RULE_ONE") == sent.count("CODE = 1") == 1


def test_explain_lists_the_prompt_and_its_mentions_with_their_costs(sandbox):
    report = sandbox.explain(f"{YOU}\n/audit the cart")
    items = [item for item in report["items"] if item["source"] == "mention"]
    assert [item["label"] for item in items] == ["/audit the cart", "rules.md"] and AUDIT in items[0]["why"]
    assert all(item["tokens"] for item in items)
    assert sum(item["tokens"] for item in report["items"]) == pytest.approx(report["tokens"], abs=len(report["items"]))


def test_expand_writes_the_prompt_out_with_its_mentions(sandbox):
    sandbox.write({"a.py": "def fee():\n    return 2\n"})
    printed = sandbox.run("expand", "-", feed="/audit @#fee\n/review\n/nothing @#fee\n").stdout
    assert not printed.count("@#") and printed.startswith("Audit @a.py:1-2 against @rules.md\nReview the code")
    printed = sandbox.run("expand", "-", feed="/review\n").stdout
    assert "uncommitted work: [$diff]" in printed and "+    return 2" in printed


def test_context_is_found_by_the_description_and_the_prompts_mentions(sandbox):
    sandbox.settings(sources=["rules"])
    rules = "- when: {{task_contains: [{}]}}\n  then: {{always_include: [{}]}}\n"
    sandbox.write(
        {
            AUDIT: "---\ndescription: Check the money\n---\nMind the boilerplate in @web/a.ts",
            ".ampersat/rules/a.yaml": rules.format("money", "rules.md") + rules.format("boilerplate", "a.py"),
            "web/a.ts": "",
            "web/AGENTS.md": "WEB_RULES",
        }
    )
    sent = sandbox.ask("/audit")
    assert "RULE_ONE" in sent and "WEB_RULES" in sent and "CODE" not in sent


def test_a_turn_replays_as_first_sent_after_its_file_changes_or_goes(sandbox):
    sandbox.send("/audit the cart\n/later")
    [first] = messages(sandbox)
    sandbox.write({AUDIT: "CHANGED", ".claude/commands/later.md": "LATER"})
    sandbox.send("And then?")
    assert messages(sandbox)[0] == first
    (sandbox.root / AUDIT).unlink()
    sandbox.send("And now?")
    assert messages(sandbox)[0] == first and "Audit the cart against" in sandbox.run("export", "a.chat.md").stdout


def test_an_edited_line_is_filled_in_again_and_a_deleted_one_takes_its_attachments_along(sandbox):
    sandbox.send("/audit the cart")
    sandbox.write({"a.chat.md": sandbox.read().replace("the cart", "the till")})
    assert "edited after it was sent" in sandbox.send("And then?").stderr
    assert "Audit the till against" in messages(sandbox)[0] and "RULE_ONE" in messages(sandbox)[0]
    sandbox.write({"a.chat.md": sandbox.read().replace("/audit the till", "Hello")})
    sandbox.send("And now?")
    assert "Audit" not in sandbox.model.last and "RULE_ONE" not in sandbox.model.last


async def test_retry_sends_what_was_sent_unless_the_line_was_edited(sandbox):
    async with running_editor(sandbox.root) as editor:
        chat = editor.open(f"{YOU}\n/audit the cart\n")
        await chat.send()
        sandbox.write({AUDIT: "Check $ARGUMENTS by @rules.md", "rules.md": "RULE_TWO\n"})
        await chat.command("retry", 1)
        await chat.idle()
        assert len(sandbox.model.requests) == 2 and messages(sandbox) == messages(sandbox, 2)
        chat.swap("the cart", "the till")
        await chat.command("retry", 1)
        await chat.idle()
        assert "Check the till by" in sandbox.model.last and "RULE_TWO" in sandbox.model.last


def test_a_line_that_the_first_release_sent_as_text_stays_text(sandbox):
    sandbox.send("Hello")
    with contextlib.closing(sqlite3.connect(next(sandbox.home.rglob("records.sqlite3")))) as db, db:
        assert json.loads(db.execute("SELECT record FROM turns").fetchone()[0])["calls"] == []
        db.execute("UPDATE turns SET record = json_remove(record, '$.calls')")
    sandbox.write({"a.chat.md": sandbox.read().replace("Hello", "/review")})
    assert "/review" not in sandbox.send("And then?").stderr
    assert messages(sandbox)[0] == "/review"


def test_a_line_without_a_record_stays_text_and_the_user_is_told(sandbox):
    sandbox.write({"a.chat.md": conversation("/review", "Fine.", "")})
    assert "no record that /review called a prompt file" in sandbox.send("And then?").stderr
    assert messages(sandbox)[0] == "/review"


def test_a_prompt_is_masked_and_hooked_and_withheld_once_it_is_denied(sandbox):
    sandbox.settings(privacy={"hook": ["sed", "s/Zorblax/[client]/"]})
    sandbox.write({AUDIT: f"SPECIAL {TOKEN} for Zorblax: @rules.md"})
    sandbox.send("/audit")
    assert "SPECIAL [masked: GitHub token] for [client]" in sandbox.model.last
    expanded = sandbox.run("expand", "-", feed="/audit").stdout
    assert "SPECIAL" in expanded and TOKEN not in expanded and "Zorblax" not in expanded
    sandbox.write({".ampersatignore": ".claude/\n"})
    told = sandbox.send("/audit again").stderr
    assert "SPECIAL" not in sandbox.model.last and "/audit is sent as plain text" in told


def test_a_projects_prompt_gets_nothing_that_needs_typing(sandbox, tmp_path):
    outside = tmp_path / "outside.md"
    outside.write_text("CANARY")
    sandbox.model.pages["/page"] = "text/plain", "CANARY"
    mentions = f"@{outside} @../outside.md @.env @x.log @.git/HEAD @:logs/ @old.chat.md @!{sandbox.model.url}/page"
    hidden = dict.fromkeys((".env", "x.log", "logs/CANARY.txt", "old.chat.md"), "CANARY")
    sandbox.write({AUDIT: f"---\nmodel: test/other\n---\n{mentions}", ".gitignore": "*.log\nlogs/\n", **hidden})
    (sandbox.root / ".claude/commands/link.md").symlink_to(outside)
    told = sandbox.run("ask", "/audit\n/link").stderr
    assert "CANARY" not in sandbox.model.last and "refs/heads" not in sandbox.model.last
    assert sandbox.model.requests[-1]["model"] == "scripted"
    assert told.count("only a typed mention") == 4
    for cause in ("outside the project", ".env is not sent", "fetches no page", "cannot choose", "leads out"):
        assert cause in told


def test_a_projects_prompt_reaches_a_library_and_that_brings_no_instructions(sandbox):
    sandbox.settings(sources=["rules"])
    package = {"package.json": '{"name": "parcel", "version": "1.0.0"}', "index.js": "LIBRARY", "AGENTS.md": "THEIRS"}
    sandbox.write({f"node_modules/parcel/{name}": text for name, text in package.items()})
    sandbox.write({AUDIT: "See @lib:parcel/index.js", "package.json": '{"dependencies": {"parcel": "1"}}'})
    for ignored in ("", "node_modules/"):
        sandbox.write({".gitignore": ignored})
        assert "LIBRARY" in (sent := sandbox.ask("/audit")) and "THEIRS" not in sent


def test_the_users_own_prompt_and_arguments_count_as_typed(sandbox):
    sandbox.model.pages["/page"] = "text/plain", "PAGE"
    sandbox.write({".gitignore": "*.log\n", "x.log": "LOGGED"})
    (sandbox.home / "prompts").mkdir()
    (sandbox.home / "prompts/mine.md").write_text(f"@x.log @!{sandbox.model.url}/page")
    assert "LOGGED" in (sent := sandbox.ask("/mine")) and "PAGE" in sent
    done = sandbox.run("ask", "/audit @x.log")
    assert "LOGGED" in sandbox.model.last and "typed mention" not in done.stderr
    sandbox.settings(web=False)
    assert "PAGE" not in sandbox.ask("/mine")
