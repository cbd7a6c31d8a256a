import pytest

from ampersat.checks.findings import MAX_FINDINGS, check
from ampersat.store import record_store
from ampersat.store.quotes import Quote
from ampersat.store.records import Record, SentAttachment, SentMention, ToolExchange
from tests.support.editor import soon
from tests.support.model_server import Answer
from tests.support.releasing import released
from tests.support.sandbox import YOU

AUTH = (
    """\
from django.db import models
import requests


class Base:
    def close(self): ...


class Session(Base):
    def __init__(self):
        self.expires = 0

    def refresh(self):
        return self.expires


class Admin(Session):
    def promote(self): ...


class User(models.Model): ...


class Proxy:
    def __getattr__(self, name): ...


@attach_methods
class Plugin: ...
"""
    + "\n" * 30
    + "def late_helper():\n    pass\n"
)
FILES = {
    "src/auth.py": AUTH,
    "src/cache.py": "class Cache:\n    def evict(self): ...\n\ndef warm_up(): ...\n",
    "a/util.py": "\n",
    "b/util.py": "\n",
    ".gitignore": "src/made/\n",
    ".ampersatignore": "src/private.py\n",
    "src/private.py": "x = 1\n",
}
QUESTION = "About Session, User, Proxy and Plugin"


@pytest.fixture
def findings(sandbox):
    """The findings about a reply by a model that was sent the first 15 lines of src/auth.py."""
    sandbox.commit(FILES)

    def findings(reply, question=QUESTION, exchanges=(), recorded=True):
        scope = sandbox.scope(f"{YOU}\n\n{question}\n\n<!-- chat:assistant id=r1 -->\n\n{reply}\n\n{YOU}\n")
        text = "\n".join(AUTH.split("\n")[:15])
        sent = SentAttachment(
            "src/auth.py:1-15", text, path="src/auth.py", lines=(1, 15), total_lines=61, shown=((1, 15),)
        )
        if recorded:
            record = Record("r1", 0, "test", (SentMention("@src/auth.py:1-15", (sent,)),), exchanges=exchanges)
            record_store.save(scope.project.store, released((record, None)))
        body = scope.chat.all_turns[-1].reply.body.raw
        return [(each.code, body[slice(*each.span)], each.attach) for each in check(scope)]

    return findings


WRONG = {
    "The bug is in src/auths.py:41, where it is not renewed.": ("no-such-file", "src/auths.py:41", "@src/auth.py"),
    "See `src/billing/invoice.py`.": ("no-such-file", "src/billing/invoice.py", "@:src/"),
    "It fails at tokens.py:3.": ("no-such-file", "tokens.py:3", "@:./"),
    "Look at src/cache.py:400.": ("no-such-line", "src/cache.py:400", "@src/cache.py"),
    "It stops at `auth.py:60-61`.": ("never-seen", "auth.py:60-61", "@src/auth.py:40-61"),
    "See [this](src/cache.py#L2).": ("never-seen", "src/cache.py#L2", "@src/cache.py"),
    "It is in `src/cache.py`, line 4.": ("never-seen", "src/cache.py`, line 4", "@src/cache.py"),
    "`Session.renew()` does not check the time.": ("no-such-name", "Session.renew", "@#Session"),
    "Then `Session.evict` runs.": ("no-such-name", "Session.evict", "@#Session"),
    "It calls `check_token()` in `src/auth.py`.": ("no-such-name", "check_token", "@src/auth.py"),
    "It calls `warm_up()` from src/auth.py.": ("no-such-name", "warm_up", "@#warm_up"),
    "Use your `parse_token` function.": ("no-such-name", "parse_token", None),
}
RIGHT = [
    "It compares seconds in src/auth.py:14, `auth.py:9-40` and ./src/auth.py:17.",
    "`Session.refresh()`, `Session.close`, `Session.expires`, `Session.promote` and `Session.__repr__` run.",
    "`User.objects`, `Proxy.anything()` and `Plugin.start()` run.",
    "`Path.resolve()`, `json.loads()`, `Cache.delete()` and `sorted()` run.",
    "It runs requests' `Session.mount()`.",
    "It runs `Session.mount()` from requests.",
    "The library calls `Session.mount()`.",
    "Add `Session.renew()` and create `src/tokens.py`.",
    "There is no `Session.renew`. `Session.revoke` does not exist. Is it `Session.extend`?",
    "You could call it `Session.renew`.",
    "Then `Session.renew()` runs.\n\n```python\ndef renew(self): ...\n```",
    "**src/tokens.py**\n```python\nx = 1\n```\nIt is set at `src/tokens.py:1`.",
    "```\nsrc/gone.py:3 `Session.gone`\n```",
    "It fails in urllib3/connection.py:200 and /usr/lib/python3/ssl.py:9.",
    "Open example.com:8080, 127.0.0.1:80, Node.js:18 or https://example.org/src/gone.py:3.",
    "It is at util.py:9, `src/made/out.py`, src/private.py:1 and ../src/gone.py:1.",
    "Match `src/*.py` or `src/<name>.py`.",
    "It calls `warm_up()` in `src/cache.py`, and your `late_helper()`.",
]


def test_what_the_project_does_not_confirm_is_flagged_with_something_to_attach(findings):
    assert {reply: findings(reply) for reply in WRONG} == {reply: [finding] for reply, finding in WRONG.items()}


def test_true_claims_proposals_and_libraries_pass_in_silence(findings):
    assert {reply: found for reply in RIGHT if (found := findings(reply))} == {}


def test_what_the_user_or_a_tool_told_the_model_is_not_flagged(findings):
    reply = "It fails at src/auth.py:60, src/cache.py:2 and `src/old.py:5`, in `Session.renew`."
    trace = 'File "src/auth.py", line 60\nsrc/old.py:5: Session.renew'
    grep = ToolExchange(
        "grep", {}, "src/cache.py:2: def evict(self): ...", quotes=(Quote("src/cache.py", 15, ((2, 0, 1),)),)
    )
    assert len(findings(reply)) == 4
    assert findings(reply, trace, (grep,)) == []


def test_without_a_record_nobody_knows_what_the_model_saw(findings):
    assert [code for code, *_ in findings("See src/cache.py:2 and src/gone.py:2.", recorded=False)] == ["no-such-file"]


def test_findings_are_few_and_each_is_said_once(findings):
    assert len(findings("src/gone.py:1. " * 5)) == 1
    assert len(findings(" ".join(f"src/gone{n}.py:1." for n in range(500)) + "a/" * 100_000)) == MAX_FINDINGS


@pytest.mark.parametrize(
    ("name", "code", "missing"),
    [
        ("a.go", "package a\ntype Cart struct{}\nfunc (c Cart) Total() {}\n", True),
        ("a.go", "package a\ntype Cart struct{ sync.Mutex }\n", False),
        ("a.rs", "#[derive(Debug)]\nstruct Cart;\nimpl Cart { fn total(&self) {} }\n", True),
        ("a.rs", "struct Cart;\nimpl Iterator for Cart {}\n", False),
        ("A.java", "class Cart { void total() {} }\n", True),
        ("A.java", "@Data\nclass Cart { }\n", False),
        ("a.ts", "export class Cart { total() {} }\n", True),
        ("a.js", "class Cart extends mix(A, B) { }\n", False),
        ("a.rb", "class Cart\n  def method_missing(name); end\nend\n", False),
    ],
)
def test_only_a_type_whose_members_are_all_known_can_lack_one(sandbox, findings, name, code, missing):
    sandbox.write({name: code})
    assert bool(findings("It calls `Cart.sum()`.", "About Cart")) == missing


async def test_a_hint_in_the_editor_attaches_and_retries(sandbox, editor):
    sandbox.write(FILES)
    sandbox.model.answers += [
        Answer(("It is in src/auth.py:14 and src/cache.py:2.",)),
        Answer(("See src/cache.py:2.",)),
    ]
    chat = editor.open("Why does @src/auth.py fail?")
    await chat.send()
    hint = await chat.diagnostic("never-seen")
    assert (chat.under(hint.range), hint.severity.name) == ("src/cache.py:2", "Hint")
    assert len(chat.diagnostics("never-seen")) == 1 and "def evict" not in sandbox.model.last

    chat.swap("Why", "Tell me:\nwhy")
    await soon(lambda: [chat.under(each.range) for each in chat.diagnostics("never-seen")] == ["src/cache.py:2"])
    await chat.act("Attach @src/cache.py and retry", "src/cache.py:2")
    await soon(lambda: "See src/cache.py:2." in chat.text)
    await chat.idle()
    assert "def evict" in sandbox.model.last

    chat.swap("See src/cache.py:2.", "See src/cache.py:2 and src/gone.py:1.")
    await chat.diagnostic("no-such-file")
    assert chat.diagnostics("never-seen") == []
    sandbox.write({"src/gone.py": "x = 1\n"})
    await soon(lambda: not chat.diagnostics("no-such-file"))


async def test_outlines_diffs_and_a_helpers_report_count_as_seen(sandbox, editor):
    sandbox.settings(mention_limit=200)
    long = "".join(f"def step_{n}(value):\n" + "    value = value * 2 + 1\n" * 9 for n in range(5)) + "\n" * 9
    sandbox.commit({"long.py": long, **dict.fromkeys(["diffed.py", "reported.py", "skipped.py"], "x = 1\n")})
    sandbox.write({"diffed.py": "x = 2\n"})
    sandbox.model.answers += [
        Answer((), (("explore", {"task": "Look."}),)),
        Answer((), (("grep", {"pattern": "x ="}),)),
        Answer(("It is set in reported.py.",)),
        Answer(("See long.py:45, long.py:58, diffed.py:1, reported.py:1 and skipped.py:1.",)),
    ]
    chat = editor.open("Why? @long.py @$diff")
    await chat.send()
    await chat.diagnostic("never-seen")
    assert [chat.under(each.range) for each in chat.diagnostics("never-seen")] == ["long.py:58", "skipped.py:1"]


async def test_signatures_count_as_seen_but_a_name_on_the_codemap_does_not(sandbox, editor):
    sandbox.settings(sources=["graph", "codemap"])
    sandbox.write(FILES)
    sandbox.model.answers.append(Answer(("It is in src/cache.py:4 and src/auth.py:60.",)))
    chat = editor.open("What is warm_up for?")
    await chat.send()
    await chat.diagnostic("never-seen")
    assert [chat.under(each.range) for each in chat.diagnostics("never-seen")] == ["src/auth.py:60"]
