import pytest

from ampersat.chat.mentions import mention_at
from ampersat.context.mentions import directory


def read(typed, sandbox):
    return directory.read(mention_at(typed, 0), sandbox.scope())


@pytest.mark.parametrize("typed", ["@:src/", "@:src", "@:src/.", "@:src/),", '@:"src/"'])
def test_a_listing_is_a_tree_of_names(sandbox, typed):
    sandbox.commit({"src/auth/login.py": "CONTENT", "src/b.py": "", "src/c.log": "", ".gitignore": "*.log\n"})
    reading = read(typed, sandbox)
    assert reading.attachments[0].text == "auth/\n  login.py\nb.py\n"
    assert reading.attachments[0].label == "src/" and reading.length == len(typed.rstrip(".),"))


def test_the_root_an_empty_folder_and_an_ignored_one_can_be_listed(sandbox):
    sandbox.commit({".gitignore": "scratch/\n", "scratch/todo.md": ""})
    (sandbox.root / "new").mkdir()
    texts = [read(typed, sandbox).attachments[0].text for typed in ("@:./", "@:new/", "@:scratch/")]
    assert texts == ["new/\n.gitignore\n", "(empty)\n", "todo.md\n"]


def test_a_large_folder_keeps_its_top_and_counts_what_is_left_out(sandbox, monkeypatch):
    monkeypatch.setattr(directory, "MAX_ENTRIES", 4)
    sandbox.write(dict.fromkeys(["d/top.py", "d/a/1", "d/a/2", "d/a/3", "d/b/deep/4"], ""))
    reading = read("@:d/", sandbox)
    expected = "a/\n  1\n  [... 2 files omitted ...]\nb/\n  [... 1 folder omitted ...]\ntop.py\n"
    assert reading.attachments[0].text == expected and [notice.code for notice in reading.notices] == ["cut"]


def test_denied_names_are_withheld(sandbox):
    sandbox.write({"d/a.py": "", "d/.env": "", "d/clients/acme.txt": "", ".ampersatignore": "clients/\n"})
    reading = read("@:d/", sandbox)
    assert reading.attachments[0].text == "a.py\n" and "2 denied" in reading.notices[0].message
    assert read("@:d/clients/", sandbox).state == "denied"


def test_a_folder_outside_needs_approval_and_a_link_never_leads_out(sandbox):
    sandbox.write({"../near/a.py": ""})
    (sandbox.root / "link").symlink_to(sandbox.root.parent / "near")
    assert read("@:../near/", sandbox).notices[0].fixes[0].command == "ampersat.approve"
    assert read("@:link/", sandbox).state == "denied"


@pytest.mark.parametrize(
    ("typed", "fix"), [("@:auth/", "@:src/auth/"), ("@:src/atuh/", "@:src/auth/"), ("@:a.py", "@a.py")]
)
def test_what_is_no_folder_gets_a_fix(sandbox, typed, fix):
    sandbox.write({"src/auth/login.py": "", "a.py": ""})
    assert read(typed, sandbox).notices[0].fixes[0].text == fix


@pytest.mark.parametrize(
    ("typed", "texts"),
    [("auth", ["@:src/auth/"]), ("src/", ["@:src/", "@:src/auth/"]), ("", ["@:./", "@:src/", "@:src/auth/"])],
)
def test_folders_complete(sandbox, typed, texts):
    sandbox.write({"src/auth/login.py": "", "auth.py": ""})
    scope = sandbox.scope()
    scope.project.paths.wait()
    assert [offer.text for offer in directory.complete(typed, scope, 9)] == texts
