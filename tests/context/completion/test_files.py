from dataclasses import replace

import pytest

from ampersat.chat.mentions import mention_at
from ampersat.context.completion.files import complete_file
from ampersat.context.mentions import directory
from ampersat.prompt.gather.mentions import read_mention
from ampersat.store.chats import new_chat
from ampersat.workspace.buffers import Buffer
from tests.support.sandbox import conversation

CODE = "class Session:\n    def refresh(self):\n        pass\n\n\ndef parse():\n    pass\n"


def offered(typed, scope, kind=complete_file):
    scope.project.paths.wait()
    return [offer.text for offer in kind(typed, scope, 30)]


def opened(scope, relpath):
    path = scope.project.root / relpath
    scope.workspace.editor.put(Buffer(path.as_uri(), path, path.name, "", ""))


def test_nothing_typed_offers_open_files_then_those_mentioned_lately(sandbox):
    sandbox.write(dict.fromkeys(["src/a.py", "src/b.py", "src/c.py", "src/d.py", "README.md"], "x\n"))
    scope = sandbox.scope(conversation("@src/a.py:1 and @gone.py", "Yes.", "(@b.py).", "Yes.", "@"))
    new_chat(scope.project.store, "about @src/d.py")
    opened(scope, "src/c.py")
    assert offered("", scope) == ["@src/c.py", "@src/b.py", "@src/a.py", "@src/d.py", "@README.md", "@src/"]


def test_an_open_file_beats_other_matches_but_not_an_exact_name(sandbox):
    sandbox.write(dict.fromkeys(["users.py", "a/b/user_settings_page.py", "x/y/z/user.py"], ""))
    scope = sandbox.scope()
    opened(scope, "a/b/user_settings_page.py")
    assert offered("user", scope) == ["@x/y/z/user.py", "@a/b/user_settings_page.py", "@users.py"]


def test_an_ignored_folder_is_reached_only_by_typing_its_path(sandbox):
    sandbox.commit({".gitignore": "scratch/\n", "scratch/todo.md": "", "scratch/old/plan.md": ""})
    scope = sandbox.scope()
    assert offered("todo", scope) == offered("scr", scope) == []
    assert offered("scratch/", scope) == ["@scratch/todo.md", "@scratch/old/"]
    assert offered("scratch/tdoo", scope) == offered("./scratch/t", scope)[:1] == ["@scratch/todo.md"]


def test_a_typed_path_needs_no_index(sandbox):
    sandbox.write({"src/a.py": ""})
    scope = sandbox.scope()
    assert [offer.text for offer in complete_file("src/", scope, 5)] == ["@src/a.py"] and not scope.project.paths.ready


def test_paths_outside_keep_the_form_in_which_they_were_typed(sandbox, monkeypatch):
    sandbox.write({"../near/notes.md": "", "notes.py": ""})
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(sandbox.root.parent / "near"))
    scope = sandbox.scope()
    assert offered("../near/no", scope) == ["@../near/notes.md"]
    assert offered("~/", scope) == ["@~/notes.md"]


@pytest.mark.parametrize("typed", ["q3", '"Team No', '"Team Notes/q', '"Team Notes/"q', "“team notes/q3 p"])
def test_a_path_with_spaces_is_offered_in_quotes(sandbox, typed):
    sandbox.write({"Team Notes/q3 plan.md": ""})
    assert offered(typed, sandbox.scope())[0] == '@"Team Notes/q3 plan.md"'


@pytest.mark.parametrize("name", ["$id.tsx", "a#b.py", "why?.md", "x:12", "[id].tsx", "~old.txt", "C#/a.cs", "end."])
def test_every_offer_reads_back(sandbox, name):
    sandbox.write({name: "CONTENT\n"})
    scope = sandbox.scope()
    [text] = offered(name.strip("$[~")[:1], scope)[:1]
    assert read_mention(mention_at(text, 0), scope).attachments[0].text == "CONTENT\n"


def test_several_roots_insert_different_mentions(sandbox):
    sandbox.write({"api/README.md": "", "web/README.md": "", "api/src/a.py": "", "web/src/b.js": ""})
    app = sandbox.app()
    app.set_folders([sandbox.root / "api", sandbox.root / "web"])
    scope = replace(sandbox.scope(), project=app.current_project())
    assert offered("read", scope) == ["@api/README.md", "@web/README.md"]
    assert offered("src/", scope) == ["@api/src/a.py", "@web/src/b.js"]
    assert offered("src", scope, directory.complete) == ["@:api/src/", "@:web/src/"]
    [notice] = directory.read(mention_at("@:src/", 0), scope).notices
    assert [fix.text for fix in notice.fixes] == ["@:api/src/", "@:web/src/"]


def test_names_in_a_file_complete_after_a_hash(sandbox):
    sandbox.write({"src/auth.py": CODE, "README.md": "# Tool\n\n## Getting started\n\nx\n"})
    scope = sandbox.scope()
    assert offered("src/auth.py#", scope) == [f"@src/auth.py#{n}" for n in ("Session", "Session.refresh", "parse")]
    assert offered("auth#ref", scope) == offered("src/auth.py::Session::r", scope) == ["@src/auth.py#Session.refresh"]
    assert offered("README.md#start", scope) == ["@README.md#getting-started"]


@pytest.mark.parametrize("typed", ["a1.py:", "a1.py:1", "a1.py:1-", "a1.py#L1-L2"])
def test_line_numbers_close_the_popup(sandbox, typed):
    sandbox.write({"a1.py": CODE})
    assert offered(typed, sandbox.scope()) == []


def test_a_denied_file_shows_neither_its_size_nor_its_names(sandbox):
    sandbox.write({"secret.py": CODE, "second.py": "x" * 4000, ".ampersatignore": "secret.py\n"})
    scope = sandbox.scope()
    scope.project.paths.wait()
    assert {o.text: o.detail for o in complete_file("sec", scope, 5)} == {
        "@secret.py": "denied",
        "@second.py": "~1.0k tokens",
    }
    assert not any("Session" in text for text in offered("secret.py#", scope))
