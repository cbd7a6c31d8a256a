import random
import subprocess
import threading
import unicodedata

import pytest

from ampersat.errors import DeniedError, OutsideError, SettingsError
from ampersat.privacy.denials import Denials
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import ProjectScope
from ampersat.settings.schema import Privacy
from ampersat.workspace.roots import Roots
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer
from tests.support.sandbox import eventually
from tests.test_gitignore import FILES, FOLDERS, settings_lines

CANARY = "numbatcrumble"


def refusal(sandbox, name, root="."):
    project = sandbox.project(root)
    project.configure()
    return project.workspace.gate.refusal(sandbox.root / name)


def test_ignore_files_in_many_folders_deny_what_git_would_ignore(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    chance = random.Random(3)
    for folder in FOLDERS:
        (tmp_path / folder).mkdir()
    for _ in range(150):
        written = {folder: settings_lines(chance, ["", "", "/", "!", "!", "!/"]) for folder in ("", "a", "a/b")}
        for folder, lines in written.items():
            for name in (".gitignore", ".ampersatignore"):
                (tmp_path / folder / name).write_text("\n".join(lines))
        command = ["git", "check-ignore", "-z", "--stdin"]
        by_git = subprocess.run(command, cwd=tmp_path, input="\0".join(FILES), capture_output=True, text=True).stdout
        denials = Denials(Roots([tmp_path]), Privacy(), (tmp_path,))
        assert {file for file in FILES if denials.refusal(tmp_path / file)} == set(by_git.split("\0")) - {""}, written


@pytest.mark.parametrize("root", [".", "api", "api/hr", "other"])
@pytest.mark.parametrize(
    "rule",
    [
        {".ampersatignore": "/api/hr/\n"},
        {".ampersatignore": "hr/\n", "api/.ampersatignore": "!pay.md\n"},
        {"api/hr/.ampersatignore": "pay.md\n"},
        {".ampersat/config.toml": 'privacy.deny = ["api/hr/"]', "api/.ampersatignore": "!hr/\n"},
        {"api/.ampersat/config.toml": 'privacy.deny = ["/hr/*.md"]'},
    ],
)
def test_a_denial_holds_whichever_folder_is_the_root(sandbox, root, rule):
    marks = {f"{folder}/.ampersat/config.toml": "" for folder in ("api", "api/hr", "other")}
    sandbox.commit(marks | rule)
    assert refusal(sandbox, "api/hr/pay.md", root) and not refusal(sandbox, "api/main.py", root)


def test_a_subfolder_with_its_own_settings_keeps_the_repositorys_other_protections(sandbox):
    sandbox.settings(privacy={"deny": ["/api/hr/"]})
    sandbox.commit({".ampersat/config.toml": "privacy.mask_patterns = ['EMP-\\d+']", "api/.ampersat/config.toml": ""})
    sandbox.write({".env": "MAIL_PASSWORD=lilac-otter-lamp\n"})
    project = sandbox.project("api")
    project.configure()
    assert project.workspace.gate.refusal(sandbox.root / "api/hr/pay.md")
    assert project.workspace.gate.mask("EMP-1 lilac-otter-lamp") == "[masked: pattern] [masked: env value]"


@pytest.mark.parametrize(("written", "named"), [("NFC", "NFD"), ("NFD", "NFC")])
@pytest.mark.parametrize(
    ("file", "text"), [(".ampersatignore", "Gehälter/"), (".ampersat/config.toml", 'privacy.deny = ["Gehälter/"]')]
)
def test_accents_match_however_they_are_stored(sandbox, file, text, written, named):
    sandbox.write({file: unicodedata.normalize(written, text)})
    assert refusal(sandbox, unicodedata.normalize(named, "GEHÄLTER/a.txt"))


def test_a_name_that_an_ascii_locale_leaves_as_bytes_still_matches(sandbox):
    sandbox.write({".ampersatignore": "Gehälter/\n"})
    assert refusal(sandbox, "Gehälter/a.txt".encode().decode("ascii", "surrogateescape"))


def test_a_refusal_names_the_file_that_denies(sandbox):
    sandbox.write({".ampersatignore": "*.csv\n", "web/.ampersatignore": "a.txt\n"})
    assert refusal(sandbox, "web/a.txt") == "it is listed in web/.ampersatignore"
    assert refusal(sandbox, "web/a.csv") == "it is listed in .ampersatignore"


@pytest.mark.parametrize(("name", "text"), [(".ampersatignore", "a\\"), (".ampersat/config.toml", "privacy.deny = [")])
def test_rules_that_cannot_be_read_deny_their_folder_and_stop_a_project_inside_it(sandbox, name, text):
    sandbox.write({f"web/{name}": text})
    assert f"web/{name}" in refusal(sandbox, "web/a.txt") and not refusal(sandbox, "a.txt")
    with pytest.raises(SettingsError, match=f"web/{name}"):
        refusal(sandbox, "web/a.txt", "web")


@pytest.mark.parametrize("line", ["*a" * 300 + "b", "**/" * 300 + "b", "**/a*/" * 100 + "b", "[" * 3000, "a/**" * 800])
def test_no_ignore_pattern_stalls_the_gate(sandbox, line):
    sandbox.write({".ampersatignore": line})
    assert not refusal(sandbox, "aaaa/" * 40 + "a" * 200)


def test_a_gate_keeps_its_answers_and_is_replaced_when_a_nested_rule_appears(sandbox):
    scope = sandbox.scope()
    assert not scope.gate.refusal(sandbox.root / "web/a.txt") and scope.with_current_gate().gate is scope.gate
    sandbox.write({"web/.ampersatignore": "a.txt\n"})
    assert scope.with_current_gate().gate.refusal(sandbox.root / "web/a.txt")
    assert not scope.gate.refusal(sandbox.root / "web/a.txt")


def test_a_nested_rule_that_git_ignores_erases_its_file_from_the_index(sandbox):
    sandbox.commit({".gitignore": ".ampersatignore\n", "web/a.py": f"def {CANARY}(): pass\n"})

    def is_indexed():
        sandbox.run("index")
        return any(CANARY.encode() in file.read_bytes() for file in sandbox.home.rglob("*") if file.is_file())

    assert is_indexed()
    sandbox.write({"web/.ampersatignore": "a.py\n"})
    assert not is_indexed()


def test_a_path_approved_for_one_root_is_not_admitted_for_another(sandbox):
    sandbox.write({"one/.ampersat/config.toml": "", "two/.ampersat/config.toml": "", "outside.txt": "x"})
    app, outside = sandbox.app(), sandbox.root / "outside.txt"
    app.set_folders([sandbox.root / "one", sandbox.root / "two"])
    one, two = (app.project_at(sandbox.root / name) for name in ("one", "two"))
    one.also_approved = frozenset([outside])
    second, first = (ProjectScope(p, p.configure().settings, p.workspace.gate, ReadMode.SEND) for p in (two, one))
    assert first.workspace.read(outside, typed=True).text == "x"
    with pytest.raises(OutsideError):
        second.workspace.read(outside, typed=True)
    with pytest.raises(DeniedError):
        first.workspace.read(outside)


async def test_a_turn_sent_from_a_subfolder_is_checked_against_later_denials_from_the_top(sandbox):
    sandbox.commit({"api/pay.txt": CANARY})
    async with running_editor(sandbox.root / "api") as editor:
        chat = editor.open("See @pay.txt")
        await chat.send()
        sandbox.write({"a.chat.md": chat.text})
    sandbox.send("And?")
    assert CANARY in sandbox.model.last and "<changed" not in sandbox.model.last
    sandbox.write({".ampersatignore": "/api/pay.txt\n"})
    sandbox.send("And now?")
    assert CANARY not in sandbox.model.last


async def test_files_denied_in_mid_turn_leave_the_rest_of_that_turn(sandbox, editor):
    sandbox.settings(sources=["rules"])
    sandbox.write({name: f"{CANARY} {name}\n" for name in ("AGENTS.md", "a.txt", "b.txt", "c.txt")} | {"d.txt": "kept"})
    go = threading.Event()
    sandbox.model.answers += [
        Answer((), [("read_file", {"path": "b.txt"})], "tool_calls"),
        Answer(
            ("Next.",), [("read_file", {"path": "c.txt"}), ("grep", {"pattern": "numbat"})], "tool_calls", held={0: go}
        ),
    ]
    chat = editor.open("See @a.txt and @d.txt")
    await chat.command("send")
    await soon(lambda: len(sandbox.model.requests) == 2)
    assert sandbox.model.last.count(CANARY) == 3
    sandbox.write({".ampersatignore": "[abc].txt\nAGENTS.md\n"})
    go.set()
    eventually(lambda: len(sandbox.model.requests) == 3)
    await chat.idle()
    assert CANARY not in sandbox.model.last and "kept" in sandbox.model.last
    await soon(lambda: any("withheld from the rest of this turn" in found.message for found in chat.diagnostics()))


def test_files_whose_names_are_masked_alike_replay_as_they_were_sent(sandbox):
    sandbox.settings(privacy={"mask_patterns": [r"EMP-\d+"]})
    sandbox.write({"EMP-1.txt": "first text\n", "EMP-2.txt": "second text\n"})
    sandbox.send("See @EMP-1.txt and @EMP-2.txt")
    sandbox.send("And?")
    assert sandbox.model.last.count("first text") == sandbox.model.last.count("second text") == 1
    sandbox.write({".ampersatignore": "EMP-1.txt\n"})
    sandbox.send("And now?")
    assert "second text" in sandbox.model.last and "first text" not in sandbox.model.last
    assert "EMP-" not in sandbox.model.last and "<changed" not in sandbox.model.last
    (sandbox.root / "EMP-1.txt").unlink()
    assert "cannot be checked" in sandbox.send("And now?").stderr and "first text" not in sandbox.model.last


@pytest.mark.parametrize("denied", ["pay.txt", "store/"])
def test_a_file_sent_through_a_link_is_withheld_once_either_name_is_denied(sandbox, denied):
    sandbox.write({"store/2024.txt": CANARY})
    (sandbox.root / "pay.txt").symlink_to("store/2024.txt")
    sandbox.send("See @pay.txt")
    assert CANARY in sandbox.model.last
    sandbox.write({".ampersatignore": denied})
    sandbox.send("And now?")
    assert CANARY not in sandbox.model.last


@pytest.mark.parametrize("content", ["a\\", b"\0\0\1"])
async def test_an_unreadable_ignore_file_gives_one_error_in_the_editor_until_it_is_corrected(sandbox, editor, content):
    sandbox.write({".ampersatignore": content, "a.txt": CANARY})
    chat = editor.open("See @a.txt")
    assert ".ampersatignore" in (await chat.diagnostic("settings")).message and len(chat.diagnostics("settings")) == 1
    await chat.send()
    assert not sandbox.model.requests
    sandbox.write({".ampersatignore": ""})
    await chat.send()
    assert CANARY in sandbox.model.last
