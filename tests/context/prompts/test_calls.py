"""Which file a line calls, and the text that is sent for it."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.chat.body import Body
from ampersat.context.prompts.call import read_call
from ampersat.context.prompts.catalog import prompt_files
from tests.support.reading import open_buffer

OURS, CLAUDE = ".ampersat/prompts/x.md", ".claude/commands/x.md"
COPILOT, GEMINI, SKILL = ".github/prompts/x.prompt.md", ".gemini/commands/x.toml", ".claude/skills/x/SKILL.md"


def call(sandbox, message, scope=None, **more):
    body = Body(message)
    return read_call(body.calls[0], body, scope or sandbox.scope(), **more)


def mentioned(reading):
    return [mention.typed[: mention.likeliest.length] for mention in reading.mentions]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    "text, lines",
    [
        ("/review the cart \r\nmore\r\n/git:commit", ["/review the cart", "/git:commit"]),
        ("/prüfen\u00a0dies", ["/prüfen\u00a0dies"]),
        ("/usr/bin/env is gone\n /review\nsee /review\n// a comment\n/review, please\n/", []),
        ("```\n/review\n```\n`\n/review\n`", []),
        ("/explain\n/explain this\n/compact fast", []),
    ],
)
def test_only_a_name_that_starts_a_line_outside_code_can_be_a_call(text, lines):
    assert [line.typed for line in Body(text).calls] == lines


def test_every_tools_files_are_found_in_the_project_and_at_home(sandbox):
    places = {
        ".ampersat/prompts/{}.md": "A",
        ".agents/skills/{}/SKILL.md": "A",
        ".claude/skills/{}/SKILL.md": "A",
        ".github/skills/{}/SKILL.md": "A",
        ".cursor/skills/{}/SKILL.md": "A",
        ".claude/commands/{}.md": "A",
        ".github/prompts/{}.prompt.md": "A",
        ".cursor/commands/{}.md": "A",
        ".gemini/commands/{}.toml": 'prompt = "A"',
    }
    for prefix, folder in (("p", sandbox.root), ("h", Path.home())):
        write(folder, {name.format(f"{prefix}{n}"): text for n, (name, text) in enumerate(places.items())})
    scope = sandbox.scope()
    assert [call(sandbox, f"/{p}{n}", scope).text for p in "ph" for n in range(len(places))] == ["A"] * 2 * len(places)


def test_the_projects_file_overrides_the_users_and_that_overrides_ours(sandbox):
    assert call(sandbox, "/review").about.endswith("built in")
    for folder, name in (
        (Path.home(), ".claude/commands"),
        (sandbox.home, "prompts"),
        (sandbox.root, ".cursor/commands"),
    ):
        write(folder, {f"{name}/Review.md": name})
        assert call(sandbox, "/review").text == name


def test_a_name_comes_from_the_path_or_the_header_and_never_hides_a_command(sandbox):
    sandbox.write(
        {
            ".gemini/commands/git/sync.toml": 'prompt = "A"',
            ".cursor/commands/my notes.md": "A",
            ".cursor/commands/README.md": "A",
            ".claude/commands/explain.md": "A",
            ".github/prompts/a.prompt.md": "---\nname: 'named'\nmetadata:\n  name: inner\n---\nA",
            ".github/prompts/b.prompt.md": "---\nname: With Spaces\n---\nA",
            "shared/linked/SKILL.md": "A",
            ".claude/skills/empty/notes.md": "A",
        }
    )
    (sandbox.root / ".claude/skills/linked").symlink_to("../../shared/linked")
    names = {name for name, file in prompt_files(sandbox.scope()).items() if file.owner == "project"}
    assert names == {"git:sync", "my-notes", "prompt:explain", "named", "b", "linked"}
    assert call(sandbox, "/linked").text == "A" and call(sandbox, "/tmp is full").state == "text"


@pytest.mark.parametrize(
    "header, description",
    [
        ("description: Cut a release: tag it\nargument-hint: [a] [b]", "Cut a release: tag it"),
        ('description: "Close issue #12" # ours', "Close issue #12"),
        ("description: >-\n  Two lines.\n  Example: this\nname: x", "Two lines. Example: this"),
        ("description: 'Don''t wait'", "Don't wait"),
        ("tools: ['a', *]\n\tdescription: After a tab", "After a tab"),
    ],
)
def test_a_header_need_not_be_valid_yaml(sandbox, header, description):
    sandbox.write({SKILL: f"\ufeff---\n{header}\n---\n\nBODY\n".replace("\n", "\r\n")})
    reading = call(sandbox, "/x it")
    assert (reading.text, reading.topic) == ("BODY\n\nit", f"{description} it")


@pytest.mark.parametrize(
    "name, text, arguments, sent",
    [
        (CLAUDE, "Audit $ARGUMENTS.", "the $1 cart", "Audit the $1 cart."),
        (CLAUDE, "Audit $ARGUMENTS.", "", "Audit ."),
        (CLAUDE, "Audit it.", "the cart", "Audit it.\n\nthe cart"),
        (CLAUDE, "From $0 to $1.", '"a b" c', "From a b to c."),
        (CLAUDE, "From $1 to $2.", "it's c", "From it's to c."),
        (CLAUDE, "Take $ARGUMENTS[1]", "a b", "Take b\n\na b"),
        (CLAUDE, "$1 costs $5, $0.50 or $1.50 in $HOME", "Tea", "Tea costs $5, $0.50 or $1.50 in $HOME"),
        (SKILL, "---\narguments: [old, new]\n---\n$new, not $old", "a b", "b, not a"),
        (SKILL, "Run ${CLAUDE_SKILL_DIR}/go.sh", "", "Run .claude/skills/x/go.sh"),
        (GEMINI, "prompt = 'Fix {{args}} for $1'", '"it" now', 'Fix "it" now for $1'),
        (COPILOT, "Make ${input:form:A name} ${input:form}", "log in", "Make log in log in"),
        (COPILOT, "${input:a} and ${input:b}", 'b="x y" a=1', "1 and x y"),
        (COPILOT, "${input:a} and ${input:b}", "1 2", "1 and 2"),
        (COPILOT, "${input:a} and ${input:b}", "b=2 quickly", "${input:a} and 2\n\nb=2 quickly"),
        (OURS, "Go. ${unless-words:Alone.}", "", "Go. Alone."),
        (OURS, "Go. ${unless-words:Alone.}", "\nbelow", "Go."),
        (OURS, "Go. ${unless-mentions:All.}", "fast", "Go. All.\n\nfast"),
        (OURS, "Go. ${unless-mentions:All.}", "@a.py", "Go.\n\n@a.py"),
    ],
)
def test_arguments_are_filled_in_as_each_tool_spells_them(sandbox, name, text, arguments, sent):
    sandbox.write({name: text})
    assert call(sandbox, f"/x {arguments}").text == sent


def test_no_word_of_the_arguments_is_ever_lost(sandbox):
    scope = sandbox.scope()
    pieces = st.sampled_from(
        ["$0", "$1", "$2", "$ARGUMENTS", "$ARGUMENTS[1]", "@", "`", " ", "\n", "!`", "${unless-words:"]
    )

    @given(st.lists(pieces, max_size=8), st.lists(st.sampled_from(["one", "$1", "@two", "a=b", "\\1"]), max_size=3))
    def check(template, words):
        sandbox.write({OURS: "Do " + "".join(template)})
        text = call(sandbox, f"/x {' '.join(words)}", scope).text
        assert all(word in text for word in words)

    check()


@pytest.mark.parametrize(
    "name, text, arguments, mentions",
    [
        (CLAUDE, "See @a.py, not `@b.py`, for $ARGUMENTS", "@c.py", ["@a.py"]),
        (CLAUDE, "See @$ARGUMENTS.", "a.py", ["@a.py"]),
        (CLAUDE, "See @$ARGUMENTS.", "@a.py", []),
        (SKILL, "See @forms.md and @a.py", "", ["@.claude/skills/x/forms.md", "@a.py"]),
        (GEMINI, "prompt = 'See @{docs/my notes.md} and @{docs}'", "", ['@"docs/my notes.md"', "@:docs"]),
        (
            COPILOT,
            "[Notes](../../docs/my%20notes.md#top) [out](new.md) [web](https://a.test)",
            "",
            ['@"docs/my notes.md"'],
        ),
        (COPILOT, "See #file:../../a.py, not `[a](../../a.py)`", "", ["@a.py"]),
        (COPILOT, "```\n${selection}\n```", "", ["@$selection"]),
    ],
)
def test_each_tools_way_to_name_a_file_is_a_mention(sandbox, name, text, arguments, mentions):
    sandbox.write({name: text, "a.py": "", "docs/my notes.md": "", ".claude/skills/x/forms.md": ""})
    reading = call(sandbox, f"/x {arguments}")
    assert mentioned(reading) == mentions and "@@" not in reading.text


def test_the_current_file_fills_copilots_variables_and_a_missing_value_is_named(sandbox):
    sandbox.write({COPILOT: "Test ${file} in ${fileDirname}/test_${fileBasename}"})
    scope = sandbox.scope()
    assert "no value for ${file}, ${fileDirname}" in call(sandbox, "/x", scope).notices[0].message
    open_buffer(scope, "src/a.py", "")
    reading = call(sandbox, "/x", scope)
    assert (reading.text, reading.notices) == ("Test @src/a.py in src/test_a.py", ())


@pytest.mark.parametrize(
    "name, text, sent",
    [
        (CLAUDE, "State: !`touch $ARGUMENTS`", "State: `touch ran` (this command was not run)"),
        (CLAUDE, "```!\ntouch $1\n```", "(this command was not run)\n```sh\ntouch ran\n```"),
        (GEMINI, "prompt = '!{touch {{args}}}'", "`touch ran` (this command was not run)"),
        (OURS, "!touch $1", "!touch ran"),
    ],
)
def test_a_shell_command_is_never_run_and_the_user_is_told(sandbox, name, text, sent):
    sandbox.write({name: text})
    done = sandbox.run("ask", "/x ran")
    assert sandbox.model.last.rstrip().endswith(sent) and not (sandbox.root / "ran").exists()
    assert "/x has shell commands, which are never run: `touch " in done.stderr


def test_a_skill_with_other_files_says_where_they_are(sandbox):
    sandbox.write({SKILL: "Run scripts/go.sh", ".claude/skills/x/scripts/go.sh": "SCRIPT"})
    assert call(sandbox, "/x").text == "Run scripts/go.sh\n\nThis skill's other files are in `.claude/skills/x/`."


@pytest.mark.parametrize(
    "name, content, cause",
    [
        (GEMINI, "prompt = “A”", "line 1 has the curly quote"),
        (GEMINI, 'description = "A"', "has no prompt"),
        (CLAUDE, "---\ndescription: A\n---\n\n", "has no prompt"),
        (CLAUDE, b"\x00\x01\x02" * 50, "binary"),
        (CLAUDE, "word " * 60_000, "over 256,000 characters"),
    ],
    ids=["toml", "no prompt", "empty", "binary", "huge"],
)
def test_a_file_that_holds_no_usable_prompt_is_named_with_the_cause(sandbox, name, content, cause):
    sandbox.write({name: content})
    reading = call(sandbox, "/x")
    [notice] = reading.notices
    assert reading.state == "unresolved" and name in notice.message and cause in notice.message


def test_our_prompts_bring_what_they_need_unless_the_user_does(sandbox):
    sandbox.commit({"a.py": "A = 1\n"})
    sandbox.write({"a.py": "A = 2\n"})
    brought = {name: mentioned(call(sandbox, name)) for name in ("/review", "/commit", "/tests", "/fix")}
    assert brought == {"/review": ["@$diff"], "/commit": ["@$diff"], "/tests": ["@$diff"], "/fix": ["@>fail"]}
    assert not any(call(sandbox, name, has_input=True).mentions for name in brought)
    assert not any(call(sandbox, f"{name} @a.py").mentions for name in brought)
    assert not any("${" in (reading := call(sandbox, name)).text or reading.notices for name in brought)
    sandbox.git("add", "a.py")
    assert mentioned(call(sandbox, "/commit to be even")) == ["@$staged"]
