import os
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.prompt.cutting import Rendering, cut
from ampersat.workspace.buffers import Buffer, Problem, Selection
from tests.support.reading import complaint, offered, open_buffer, read, sent

TOKEN = "ghp_" + "a1B2" * 9
SECRETS = "".join(f"BIRD_{n}=canary{n}\n" for n in range(10))


@pytest.fixture
def repository(sandbox):
    sandbox.commit({"a.py": "one = 1\n", "b.py": "two = 2\n", ".env": SECRETS}, "First commit")
    return sandbox


def scope_at(sandbox, folder):
    project = sandbox.project(folder)
    return replace(sandbox.scope(), project=project, settings=project.configure().settings, gate=project.workspace.gate)


def test_status_names_the_branch_and_the_changed_files(repository):
    repository.git("mv", "b.py", "c d.py")
    repository.write({"a.py": "changed\n", "文档.md": "", "new/x.py": "", "a.chat.md": "hi"})
    assert sent(repository.scope(), "@$git").split("\n") == [
        *("branch: main", " M a.py", "R  b.py -> c d.py", "?? new/", "?? 文档.md", ""),
    ]


def test_a_clean_detached_checkout_says_so(repository):
    repository.git("checkout", "-q", "--detach")
    head = repository.git("rev-parse", "HEAD")[:10]
    assert sent(repository.scope(), "@$git") == f"branch: detached at {head}\nnothing to commit\n"


def test_diff_holds_all_uncommitted_changes_and_staged_only_its_own(repository):
    repository.write({"a.py": "STAGED\n"})
    repository.git("add", "a.py")
    repository.write({"b.py": "UNSTAGED\n", "fresh.py": "UNTRACKED\n"})
    diff, staged = sent(repository.scope(), "@$diff"), sent(repository.scope(), "@$staged")
    assert "+STAGED" in diff and "+UNSTAGED" in diff and "fresh.py" in diff and "UNTRACKED" not in diff
    assert "+STAGED" in staged and "UNSTAGED" not in staged


def test_a_diff_with_a_ref_starts_from_the_merge_base(repository):
    repository.git("checkout", "-q", "-b", "feature/x")
    repository.commit({"a.py": "MINE\n"})
    repository.git("checkout", "-q", "main")
    repository.commit({"b.py": "THEIRS\n"})
    repository.git("checkout", "-q", "feature/x")
    repository.write({"a.py": "MINE\nUNSAVED\n"})
    scope = repository.scope()
    diff = sent(scope, "@$diff:main")
    assert "+MINE" in diff and "+UNSAVED" in diff and "THEIRS" not in diff
    assert "THEIRS" in sent(scope, "@$diff:main..feature/x") and "THEIRS" not in sent(scope, "@$diff:main...feature/x")
    assert sent(scope, "@$log:main..HEAD").count("\n") == 1


@pytest.mark.parametrize(
    "typed, mention",
    [
        ("@$diff.", "@$diff"),
        ("@$diff:", "@$diff"),
        ("@$diff:main?", "@$diff:main"),
        ("@$diff:main...", "@$diff:main"),
        ("@$diff:main's", "@$diff:main"),
        ("@$git,@$log", "@$git"),
        ("@$commit:HEAD).", "@$commit:HEAD"),
        ("@$commit:HEAD~1.", "@$commit:HEAD~1"),
        ("@$commit:HEAD~", "@$commit:HEAD~"),
        ("@$commit:HEAD^,", "@$commit:HEAD^"),
        ("@$commit:HEAD@{0}", "@$commit:HEAD@{0}"),
        ("@$Git。", "@$Git"),
    ],
)
def test_the_sentence_is_no_part_of_the_mention(repository, typed, mention):
    repository.commit({"a.py": "second\n"})
    reading = read(repository.scope(), typed)
    assert (reading.state, typed[: reading.length]) == ("read", mention)


def test_a_commit_sends_its_message_and_diff_even_if_it_is_the_first(repository):
    repository.commit({"a.py": "second\n"}, "Second\n\nWith a reason.")
    scope = repository.scope()
    assert "With a reason." in sent(scope, "@$commit") and "+second" in sent(scope, "@$commit:HEAD")
    first = sent(scope, "@$commit:HEAD~1")
    assert "First commit" in first and "+two = 2" in first and "canary" not in first and ".env" not in first
    assert [line.split(": ")[1] for line in sent(scope, "@$log").splitlines()] == ["Second", "First commit"]


@pytest.mark.parametrize("status", ["diff", "commit", "log"])
@pytest.mark.parametrize(
    "ref", ["--output=made", "-p", "HEAD:.env", "main..--output=made", "^main", "a.py", "main..no"]
)
def test_a_ref_is_never_an_option_or_a_file(repository, status, ref):
    assert "is not a branch, tag or commit" in complaint(repository.scope(), f"@${status}:{ref}")
    assert not (repository.root / "made").exists()


def test_a_slip_gets_a_fix(repository):
    scope = repository.scope()
    for typed, fix in (("@$diff:mian.", "@$diff:main"), ("@$dif:main", "@$diff:main"), ("@$git:main", "@$git")):
        reading = read(scope, typed)
        assert reading.length == len(typed.rstrip(".")) and reading.notices[0].fixes[0].text == fix


@pytest.mark.parametrize("rewritten", ["", "".join(f"other_{n} = {n}\n" for n in range(40))])
def test_a_denied_file_stays_out_when_it_is_renamed(repository, rewritten):
    repository.git("mv", ".env", "settings.txt")
    repository.write({"settings.txt": SECRETS + rewritten, "a.py": "changed\n"})
    repository.git("add", "-A")
    readings = [read(repository.scope(), typed) for typed in ("@$diff", "@$staged")]
    repository.git("commit", "-qm", "Move")
    for reading in (*readings, read(repository.scope(), "@$commit")):
        text = reading.attachments[0].text
        assert "+changed" in text and "canary" not in text and ".env" not in text and "withheld" in text
        assert [notice.code for notice in reading.notices] == ["denied"]


def test_a_file_that_becomes_denied_stays_out(repository):
    repository.write({".ampersatignore": "private/\n", "private/x": ""})
    repository.git("mv", "b.py", "private/b.py")
    for typed in ("@$diff", "@$git"):
        text = sent(repository.scope(), typed)
        assert "two" not in text and "private" not in text


def test_odd_changes_keep_their_own_names(repository):
    repository.commit({"latin.txt": b"caf\xe9\n", 'a "b"\tc.txt': "x\n", "image.bin": b"\0\1", "z.py": "last\n"})
    repository.git("config", "diff.noprefix", "true")
    (repository.root / "a.py").unlink()
    (repository.root / "a.py").symlink_to("b.py")
    (repository.root / "b.py").chmod(0o755)
    os.utime(repository.root / ".env", (1, 1))
    changes = {'a "b"\tc.txt': "diff --git a/x b/x\n", "image.bin": b"\0\2", "z.py": f"key = '{TOKEN}'\r\n"}
    repository.write({"latin.txt": b"caf\xe9 cr\xe8me\n", **changes})
    parts = {part.name: part.text for part in read(repository.scope(), "@$diff").attachments[0].parts}
    assert list(parts) == ['a "b"\tc.txt', "a.py", "b.py", "image.bin", "latin.txt", "z.py"]
    assert "+café crème" in parts["latin.txt"] and "+++ b/z.py" in parts["z.py"] and "Binary" in parts["image.bin"]
    assert parts["z.py"].endswith("+key = '[masked: GitHub token]'\n")


def test_reading_leaves_the_index_alone(repository):
    os.utime(repository.root / "a.py", (1, 1))
    repository.write({"b.py": "changed\n"})
    index = (repository.root / ".git/index").read_bytes()
    assert "a.py" not in sent(repository.scope(), "@$diff") + sent(repository.scope(), "@$git")
    assert (repository.root / ".git/index").read_bytes() == index


@settings(max_examples=15)
@given(st.text(' "\\\t\n\x01\x7f:é文b-', min_size=1, max_size=6))
def test_any_file_name_keeps_its_patch(repository, name):
    repository.write({name: "new\n"})
    repository.git("add", "-A")
    assert [part.name for part in read(repository.scope(), "@$staged").attachments[0].parts] == [name]
    (repository.root / name).unlink()


def test_a_submodule_is_one_line_of_a_diff(repository):
    repository.git("clone", "-q", ".", "inner")
    repository.commit({}, "Nest")
    repository.write({"inner/.env": "BIRD=canary\n"})
    repository.git("config", "diff.submodule", "diff")
    for typed in ("@$diff", "@$commit"):
        assert "+Subproject commit" in sent(repository.scope(), typed) and "canary" not in sent(
            repository.scope(), typed
        )


def test_a_merge_conflict_is_shown(repository):
    repository.git("checkout", "-q", "-b", "other")
    repository.commit({"a.py": "theirs\n"})
    repository.git("checkout", "-q", "main")
    repository.commit({"a.py": "ours\n"})
    with pytest.raises(Exception, match="exit status 1"):
        repository.git("merge", "-q", "other")
    scope = repository.scope()
    assert "+<<<<<<<" in sent(scope, "@$diff") and "UU a.py" in sent(scope, "@$git")
    assert "no staged changes" in sent(scope, "@$staged")


def test_a_long_diff_loses_whole_files_and_generated_ones_first(repository):
    names = ("api.gen", "package-lock.json", "src/x.py", "src/y.py")
    repository.commit({".gitattributes": "*.gen linguist-generated\n", **dict.fromkeys(names, "")})
    repository.write({name: "".join(f"line {n} of {name}\n" for n in range(50)) for name in names})
    text = cut(read(repository.scope(), "@$diff").attachments[0], 1200, Rendering()).text
    assert "line 49 of src/x.py" in text and "line 49 of src/y.py" in text and "of package" not in text
    assert "Left out: api.gen, package-lock.json" in text


def test_a_huge_patch_is_named_and_not_sent(repository):
    repository.write({"a.py": "many words in a line\n" * 60_000, "b.py": "small\n"})
    reading = read(repository.scope(), "@$diff")
    assert "+small" in reading.attachments[0].text and len(reading.attachments[0].text) < 1000
    assert "a.py" in reading.notices[0].message


def test_a_folder_inside_a_repository_hears_only_of_itself(repository):
    repository.commit({"web/x.ts": "old\n"}, "Web")
    repository.git("mv", ".env", "web/moved.txt")
    repository.write({"web/x.ts": "new\n", "a.py": "OUTSIDE\n"})
    scope = scope_at(repository, repository.root / "web")
    diff = sent(scope, "@$diff")
    assert "+++ b/x.ts" in diff and "OUTSIDE" not in diff and "canary" not in diff and "outside it" in diff
    assert " M x.ts" in sent(scope, "@$git") and "a.py" not in sent(scope, "@$git")
    assert "First commit" not in sent(scope, "@$log")


def test_a_worktree_describes_itself(repository, tmp_path):
    repository.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    (tmp_path / "side" / "a.py").write_text("IN_WORKTREE\n")
    repository.write({"b.py": "IN_MAIN\n"})
    scope = scope_at(repository, tmp_path / "side")
    assert sent(scope, "@$git") == "branch: side\n M a.py\n"
    assert "IN_WORKTREE" in sent(scope, "@$diff") and "IN_MAIN" not in sent(scope, "@$diff")


def test_before_the_first_commit_and_without_git(sandbox):
    for name in ("git", "diff", "staged", "log", "commit:HEAD"):
        assert "git init" in complaint(sandbox.scope(), f"@${name}")
    assert offered(sandbox.scope(), "@$diff:") == []
    sandbox.git("init", "-q")
    sandbox.write({"a.py": "first\n"})
    sandbox.git("add", "a.py")
    assert "+first" in sent(sandbox.scope(), "@$staged") and "+first" in sent(sandbox.scope(), "@$diff")
    assert "no commit yet" in complaint(sandbox.scope(), "@$log")


def test_names_and_refs_complete(repository):
    repository.git("branch", "feature/login")
    repository.git("tag", "v1.0")
    scope, short = repository.scope(), repository.git("rev-parse", "--short", "HEAD").strip()
    assert offered(scope, "@$gi") == ["@$git"] and offered(scope, "@$di") == ["@$diff", "@$diff:"]
    assert offered(scope, "@$diff:log") == ["@$diff:feature/login"]
    assert offered(scope, "@$diff:main..v") == ["@$diff:main..v1.0"]
    assert offered(scope, "@$commit:first") == [f"@$commit:{short}"]
    assert all(read(scope, text).state == "read" for text in offered(scope, "@$commit:"))


def test_the_environment_holds_no_variables(repository, monkeypatch):
    monkeypatch.setenv("BIRD", "canary")
    text = sent(repository.scope(), "@$env")
    assert "main" in text and str(repository.root) in text and "canary" not in text


@pytest.mark.parametrize("name", ["problems", "selection", "open"])
def test_editor_state_says_when_it_is_missing(sandbox, name):
    assert "no editor has reported" in complaint(sandbox.scope(), f"@${name}")


def test_problems_come_errors_first_with_their_lines(repository):
    scope, root = repository.scope(), repository.root
    scope.workspace.editor.problems = ()
    assert "no problems" in sent(scope, "@$problems")
    scope.workspace.editor.problems = (
        Problem(root / "a.py", 1, "warning", "unused", "ruff"),
        Problem(root / ".env", 1, "error", "bad value canary0"),
        Problem(root / "b.py", 9, "error", "unexpected end"),
    )
    reading = read(scope, "@$problems")
    assert reading.attachments[0].text == "b.py:9: error: unexpected end\na.py:1: warning: unused (ruff)\n    one = 1\n"
    assert reading.notices[0].code == "denied"


def test_a_diff_says_which_changes_were_too_large_or_had_a_guessed_encoding(repository):
    repository.write({"a.py": "x = 1\n" * 200_000, "b.py": "café\n".encode("cp1252")})
    notices = {notice.code: notice.message for notice in read(repository.scope(), "@$diff").notices}
    assert "to a.py are too large" in notices["cut"] and "b.py (read as cp1252)" in notices["encoding"]


def test_a_file_that_quotes_the_omission_line_is_not_called_too_large(repository):
    repository.write({"a.py": "[... 9 bytes of changes omitted ...]\n"})
    assert not read(repository.scope(), "@$diff").notices


def test_part_of_a_secret_is_masked_in_a_selection_from_a_file_that_is_not_open(repository):
    repository.write({"a.py": f"key = '{TOKEN}'\n"})
    scope, path = repository.scope(), repository.root / "a.py"
    scope.workspace.editor.selection = Selection(path.as_uri(), path, 1, 1, TOKEN[4:])
    assert sent(scope, "@$selection") == "key = '[masked: GitHub token]'\n"


def test_a_selection_passes_the_gate(repository):
    scope = repository.scope()
    editor = scope.workspace.editor
    buffer = open_buffer(scope, "a.py", f"call(one, two)\nkey = '{TOKEN}'\n")
    editor.selection = Selection(buffer.uri, buffer.path, 1, 1, "one, two")
    assert sent(scope, "@$selection") == "one, two"
    editor.selection = Selection(buffer.uri, buffer.path, 2, 2, TOKEN[4:])
    assert sent(scope, "@$selection") == "key = '[masked: GitHub token]'\n"
    editor.selection = Selection((repository.root / ".env").as_uri(), repository.root / ".env", 1, 1, "canary0")
    assert ".env is not sent" in complaint(scope, "@$selection")
    editor.selection = Selection(f"git:{repository.root}/.env?ref=HEAD", None, 1, 1, "canary0")
    assert ".env is not sent" in complaint(scope, "@$selection")


def test_open_sends_the_tabs_through_the_gate(repository):
    scope = repository.scope()
    editor = scope.workspace.editor
    shown = [open_buffer(scope, "a.py", "UNSAVED\n"), open_buffer(scope, ".env", SECRETS)]
    open_buffer(scope, "hidden.py", "NO_TAB\n")
    editor.put(Buffer("untitled:1", None, "Untitled-1", "SCRATCH\n", ""))
    editor.tabs = (*(buffer.uri for buffer in shown), "untitled:1", (repository.root / "b.py").as_uri())
    assert sent(scope, "@$open") == "SCRATCH\nUNSAVED\ntwo = 2\n"
    assert [notice.code for notice in read(scope, "@$open").notices] == ["denied"]
