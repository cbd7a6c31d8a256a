from dataclasses import replace

import pytest

from ampersat.chat.file import parse
from ampersat.context.rules.agents import agent_prompt
from ampersat.context.rules.effects import effects
from ampersat.context.source import Question
from ampersat.context.sources.rules import find
from ampersat.errors import SettingsError
from ampersat.privacy import patterns
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.gather.gather import ReadOptions, gather
from tests.support.reading import open_buffer, read
from tests.support.sandbox import conversation

RULES = ".ampersat/rules/a.yaml"


@pytest.fixture(autouse=True)
def rules_on(sandbox):
    sandbox.settings(sources=["rules", "open_files"])


def question(sandbox, words="", chat=""):
    scope = sandbox.scope(chat)
    mentioned = (a for word in words.split() if word.startswith("@") for a in read(scope, word).attachments)
    return Question(scope, words, tuple(mentioned))


def texts(asked):
    return [(piece.role, piece.attachment.text.strip()) for piece in find(asked).pieces]


def including(*paths):
    return {RULES: "then:\n  always_include:\n" + "".join(f"    - path: '{path}'\n" for path in paths)}


@pytest.mark.parametrize(
    "words, fires",
    [
        *(("Why does AUTH fail?", True), ("fix auth_token", True), ("log\n in", True), ("in C++?", True)),
        *(("修复登录问题", True), ("auth模块", True), ("the author", False), ("oauth", False), ("login", False)),
    ],
)
def test_words_match_whole_and_in_any_case(sandbox, words, fires):
    sandbox.write(
        {RULES: "when: {task_contains: [auth, log in, c++, 登录]}\nthen: {always_include: a.md}", "a.md": "A"}
    )
    assert texts(question(sandbox, words)) == [("included", "A")] * fires


def test_both_conditions_must_hold_and_explain_says_why(sandbox):
    rule = "name: Guard\nwhen: {task_contains: auth, path_matches: 'src/*.{py,go}'}\nthen: {exclude: gen/}"
    sandbox.write({".codebolt/context-rules/g.yml": rule, "src/a.py": "", "b.py": ""})
    assert find(question(sandbox, "auth @b.py")).notes == find(question(sandbox, "@src/a.py")).notes == ()
    assert find(question(sandbox, "auth @src/a.py")).notes == (
        'rule Guard (.codebolt/context-rules/g.yml) fired: the draft says "auth" and src/a.py matches',
    )


def test_boosts_and_exclusions_hold_only_while_the_source_is_on(sandbox):
    boosts = "[{path: core/, weight: 3}, {path: '*.py', weight: 0.5}, {kg_entity: Ledger}]"
    sandbox.write({RULES: f"then:\n  boost: {boosts}\n  exclude: [gen/**, '!gen/keep.py']\n"})
    ruled = effects(question(sandbox))
    assert [ruled.weight(relpath) for relpath in ("core/a.go", "core/a.py", "b.go")] == [3, 1.5, 1]
    assert [ruled.excludes(relpath) for relpath in ("gen/x/a.py", "gen/keep.py", "a.py")] == [True, False, False]
    assert ruled.entities == {"Ledger": 2}
    sandbox.settings(sources=["search"])
    assert not effects(question(sandbox)).excludes("gen/a.py")


def test_an_exclusion_never_overrides_a_mention(sandbox):
    sandbox.write({RULES: "then: {exclude: gen/}", "gen/a.py": "MACHINE_MADE\n"})
    assert "MACHINE_MADE" in sandbox.ask("@gen/a.py")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_read_the_same(sandbox, encoding):
    files = {
        RULES: "when:\n  task_contains: [café]\nthen:\n  always_include: docs\\a.md\n",
        "docs/a.md": "Sécurité",
        ".cursor/rules/a.mdc": "---\nalwaysApply: True\n---\nRègle\n",
    }
    sandbox.write({name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()})
    assert texts(question(sandbox, "Café")) == [("instructions", "Règle"), ("included", "Sécurité")]


def test_a_fault_is_told_at_its_line_and_the_rest_go_on(sandbox):
    sandbox.write(
        {**including("missing.md", "docs/*.md", "more", "./docs/a.md"), ".ampersat/rules/b.yaml": "\nthen: [x\n"}
    )
    sandbox.write({"docs/a.md": "A", "docs/b.txt": "B", "more/c.txt": "C"})
    found = find(question(sandbox))
    assert [(notice.file.name, notice.line) for notice in found.notices] == [("b.yaml", 2), ("a.yaml", 3)]
    assert [piece.attachment.text for piece in found.pieces] == ["A", "C"]


def test_rules_and_links_never_lead_out_or_past_the_gate(sandbox, tmp_path):
    (tmp_path / "outside.md").write_text("canary")
    paths = (
        "../outside.md",
        tmp_path / "outside.md",
        "~/a",
        "link.md",
        "up/outside.md",
        ".env",
        ".git/config",
        "x.log",
    )
    sandbox.commit({**including(*paths), ".env": "canary", ".gitignore": "*.log\n", "x.log": "canary"})
    links = {"link.md": tmp_path / "outside.md", "AGENTS.md": "../outside.md", "CLAUDE.md": "x.log", "up": ".."}
    for name, target in {**links, ".ampersat/rules/b.yaml": tmp_path / "outside.md"}.items():
        (sandbox.root / name).symlink_to(target)
    found = find(question(sandbox))
    assert not found.pieces and len(found.notices) == len(paths) + 3
    assert not any("canary" in notice.message for notice in found.notices)


def test_instructions_at_the_top_are_always_on_and_go_once(sandbox):
    sandbox.commit({".gitignore": "CLAUDE.md\n", "AGENTS.md": "A\n", ".github/copilot-instructions.md": "A"})
    sandbox.write({"CLAUDE.md": "Private"})
    assert texts(question(sandbox)) == [("instructions", "A"), ("instructions", "Private")]


def test_nested_instructions_follow_the_files_in_play(sandbox):
    sandbox.commit({"web/AGENTS.md": "WEB", "web/ui/CLAUDE.md": "UI", "web/ui/a.ts": "", "api/b.py": ""})
    both = [("included", "WEB"), ("included", "UI")]
    assert texts(question(sandbox, "@web/ui/a.ts")) == both and texts(question(sandbox, "@api/b.py")) == []
    assert texts(question(sandbox, "why?", conversation("see @web/ui/a.ts:1.", "Seen.", "why?"))) == both
    sandbox.write({"web/ui/a.ts": "changed\n"})
    assert texts(question(sandbox, "@$diff")) == both
    asked = question(sandbox)
    open_buffer(asked.scope, "web/new.ts", "")
    assert texts(asked) == both[:1]


def test_a_dependencys_instructions_are_not_the_projects(sandbox):
    sandbox.commit({".gitignore": "node_modules/\n", "node_modules/x/AGENTS.md": "THEIRS", "node_modules/x/a.js": ""})
    assert texts(question(sandbox, "@node_modules/x/a.js")) == []


def test_a_folder_opened_inside_a_repository_has_the_instructions_above_it(sandbox):
    sandbox.commit(
        {"AGENTS.md": "TOP", "web/AGENTS.md": "WEB", "api/AGENTS.md": "API", **including("a.md"), "a.md": "A"}
    )
    asked = Question(replace(sandbox.scope(), project=sandbox.project("web")), "")
    assert texts(asked) == [("instructions", "TOP"), ("instructions", "WEB"), ("included", "A")]


@pytest.mark.parametrize(
    "header, role",
    [
        ("globs: *.py\nalwaysApply: false", "included"),
        ("description: Style: be brief\nglobs: *.ts, **/*.{go,py}", "included"),
        ('globs: ["*.ts", "api/**"]', "included"),
        ("globs:\n  - *.ts\n  - 'api/*.py' # ours", "included"),
        ("description:\nglobs:\nalwaysApply: true", "instructions"),
        ("globs: *.ts", None),
        ("description: On request\nglobs:\nalwaysApply: false", None),
    ],
)
def test_cursor_headers_are_read_as_cursor_writes_them(sandbox, header, role):
    sandbox.write({".cursor/rules/sub/a.mdc": f"---\n{header}\n---\nBODY\n---\nEND\n", "api/b.py": ""})
    assert texts(question(sandbox, "@api/b.py")) == [(role, "BODY\n---\nEND")] * bool(role)


def test_a_cursor_header_that_never_ends_is_named(sandbox):
    sandbox.write({".cursor/rules/a.mdc": "---\nalwaysApply: true\nBODY\n"})
    assert "never ends" in find(question(sandbox)).notices[0].message


def test_an_agent_is_a_system_prompt(sandbox):
    sandbox.write(
        {".ampersat/agents/reviewer.md": "\ufeff---\r\nname: x\r\n---\r\nBe harsh.\r\n", ".ampersat/agents/e.md": ""}
    )
    (sandbox.home / "agents").mkdir()
    (sandbox.home / "agents" / "tutor.md").write_text("Be kind.")

    def prompt(agent):
        sandbox.settings(agent=agent)
        return agent_prompt(sandbox.scope())

    assert [prompt(name) for name in (None, "Reviewer.md", "tutor")] == [None, "Be harsh.", "Be kind."]
    for name, cause in (("reviwer", "did you mean reviewer"), ("../../README", "no agent"), ("e", "empty")):
        with pytest.raises(SettingsError, match=cause):
            prompt(name)


async def test_a_pattern_that_is_too_slow_is_not_blamed_on_the_rule_files(sandbox, monkeypatch):
    monkeypatch.setattr(patterns, "PATTERN_SECONDS", 0.01)
    sandbox.settings(sources=["rules"], privacy={"mask_patterns": ["(a|aa)+$"]})
    slow = "a" * 80 + "!"
    sandbox.write({"AGENTS.md": slow, ".ampersat/rules/slow.yaml": f"# {slow}"})
    snapshot = await gather(sandbox.project(), parse("Hello"), ReadOptions(ReadMode.EXPLAIN))
    assert [notice.code for notice in snapshot.automatic.notices] == ["settings"]
