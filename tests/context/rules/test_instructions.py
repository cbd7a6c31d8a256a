import pytest

from ampersat.context.rules.instructions import MAX_DEPTH, instructions
from tests.support.sandbox import YOU


def read(sandbox, *relpaths):
    return instructions(sandbox.scope(), relpaths)


def texts(sandbox, *relpaths):
    return [each.attachment.text.strip() for each in read(sandbox, *relpaths).texts]


def skipped(sandbox):
    return [(notice.file.name, notice.line, notice.message) for notice in read(sandbox).notices]


def test_each_tools_usual_files_are_always_sent_and_private_ones_come_last(sandbox):
    names = [".claude/CLAUDE.md", "GEMINI.md", ".cursorrules", ".claude/rules/web/style.md", "CLAUDE.local.md"]
    sandbox.commit({".gitignore": "CLAUDE.local.md\n", **{name: f"Text of {name}" for name in names}})
    assert texts(sandbox) == [f"Text of {name}" for name in names]


def test_an_override_replaces_the_agents_file_beside_it_unless_it_is_empty(sandbox):
    sandbox.write({"AGENTS.md": "TOP", "AGENTS.override.md": "\n", "a/AGENTS.md": "A", "a/AGENTS.override.md": "MINE"})
    assert texts(sandbox, "a/b.py") == ["TOP", "MINE"]
    assert read(sandbox, "a/b.py").notes == ("a/AGENTS.md is replaced by the AGENTS.override.md beside it",)


@pytest.mark.parametrize(
    "name, header, applies",
    [
        (".claude/rules/a.md", 'paths:\n  - "web/**"\n  - "api/**/*.{py,pyi}"', "to the file"),
        (".claude/rules/a.md", "paths: api/**/*.py, lib/*", "to the file"),
        (".claude/rules/a.md", "paths: web/**", "never"),
        (".claude/rules/a.md", "description: Style: brief", "always"),
        (".github/instructions/py/a.instructions.md", "applyTo: '**/*.ts,**/*.py'", "to the file"),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', "always"),
        (".github/instructions/a.instructions.md", "description: On request", "never"),
        (".github/instructions/README.md", 'applyTo: "**"', "never"),
        ("api/.cursor/rules/a.mdc", "alwaysApply: true", "to the file"),
        ("api/.cursor/rules/a.mdc", "globs: v1/*.py", "to the file"),
        ("api/.cursor/rules/a.mdc", "globs: api/v1/*.py", "to the file"),
        ("api/.cursor/rules/a.mdc", "globs: *.ts", "never"),
        ("web/.cursor/rules/a.mdc", "globs: *.py", "never"),
        ("api/.claude/rules/a.md", "description: Ours", "to the file"),
    ],
)
def test_a_header_says_which_files_a_rule_is_for(sandbox, name, header, applies):
    sandbox.write({name: f"---\n{header}\n---\nBODY\n"})
    found = [(each.attachment.text, each.applies_to) for each in read(sandbox, "web.rs", "api/v1/b.py").texts]
    expected = {"always": [("BODY\n", None)], "to the file": [("BODY\n", "api/v1/b.py")], "never": []}
    assert found == expected[applies]


def test_imports_are_relative_to_their_file_or_the_top_and_a_cycle_ends(sandbox):
    sandbox.write(
        {
            "CLAUDE.md": "See @docs/a.md, and (@README).",
            "README": "READ ME",
            "docs/a.md": "A @b.md#dates @docs/my\\ notes.md",
            "docs/b.md": "B @../CLAUDE.md @a.md",
            "docs/my notes.md": "NOTES",
            "b.md": "NOT THIS ONE",
        }
    )
    assert [text[:3] for text in texts(sandbox)] == ["See", "A @", "REA", "B @", "NOT"]
    assert texts(sandbox)[-1] == "NOTES" and not skipped(sandbox)


def test_code_comments_packages_and_addresses_import_nothing(sandbox):
    text = "`@a.md`\n```\n@a.md\n```\n<!-- @a.md -->\nAsk me@a.md or @alice about @types/node, @$diff and @./docs."
    sandbox.write({"AGENTS.md": text, "a.md": "A", "docs/b.md": "B"})
    assert texts(sandbox) == [text] and not skipped(sandbox)


def test_imports_stop_at_a_depth_and_say_so(sandbox):
    sandbox.write({"CLAUDE.md": "TOP @1.md", **{f"{n}.md": f"{n}\n@{n + 1}.md" for n in range(1, 9)}})
    assert len(texts(sandbox)) == MAX_DEPTH + 1
    [(name, line, message)] = skipped(sandbox)
    assert (name, line) == ("5.md", 2) and "only 5 deep" in message


def test_an_import_never_leads_out_or_past_the_gate_and_each_refusal_is_shown(sandbox, tmp_path):
    (tmp_path / "outside.md").write_text("canary")
    causes = {
        "../outside.md": "outside the project",
        str(tmp_path / "outside.md"): "outside the project",
        "~/notes.md": "outside the project",
        "link.md": "leads out of the project",
        ".env": "is not sent",
        "x.log": "git ignores it",
        ".git/HEAD": "",
        "a.chat.md": "is a chat",
        "gone.md": "does not exist",
    }
    (sandbox.root / "link.md").symlink_to(tmp_path / "outside.md")
    text = "\n".join(f"@{path}" for path in causes)
    sandbox.commit(
        {"CLAUDE.md": text, ".gitignore": "*.log\n", **dict.fromkeys((".env", "x.log", "a.chat.md"), "canary")}
    )
    assert texts(sandbox) == [text]
    for number, (cause, (_, line, message)) in enumerate(zip(causes.values(), skipped(sandbox), strict=True), 1):
        assert line == number and cause in message


def test_a_private_file_may_import_another_and_be_imported(sandbox):
    files = {"CLAUDE.md": "OURS @CLAUDE.local.md", "CLAUDE.local.md": "MINE @me.local.md", "me.local.md": "ME"}
    sandbox.commit({".gitignore": "*.local.md\n", **files})
    assert texts(sandbox) == list(files.values()) and not skipped(sandbox)


def test_a_text_is_sent_once_and_knows_every_way_to_it(sandbox):
    sandbox.write({"AGENTS.md": "Be kind.\n", "CLAUDE.md": "@AGENTS.md\n", ".cursorrules": "Be kind."})
    sandbox.write({".cursor/rules/a.mdc": "---\nglobs: *.py\n---\nBe kind.\n"})
    (sandbox.root / "GEMINI.md").symlink_to("AGENTS.md")
    [only] = read(sandbox, "a.py").texts
    routes = ("AGENTS.md",), ("CLAUDE.md", "AGENTS.md"), ("GEMINI.md",), (".cursorrules",), (".cursor/rules/a.mdc",)
    assert (only.attachment.path, only.applies_to, only.routes) == ("AGENTS.md", None, routes)


def test_an_import_goes_with_its_importer_and_explain_names_that(sandbox):
    sandbox.settings(sources=["rules"])
    sandbox.write({"web/CLAUDE.md": "WEB @style.md", "web/style.md": "STYLE", "web/a.ts": ""})
    assert texts(sandbox) == []
    items = {item["label"]: item["why"] for item in sandbox.explain(f"{YOU}\n@web/a.ts")["items"]}
    assert items["web/style.md"] == "instructions for web/a.ts, imported by web/CLAUDE.md"


def test_an_import_that_no_file_could_be_named_is_prose(sandbox):
    sandbox.settings(sources=["rules"])
    sandbox.write({"AGENTS.md": "Indent with tabs, and wrap the lines of the manual. " * 9 + "@a\0b.md\n"})
    assert "Indent with tabs" in sandbox.ask("Hello")
