from dataclasses import replace

import pytest

from ampersat.chat.mentions import mention_at
from ampersat.code.definitions import look_up, named, outline_of
from ampersat.code.usages import MAX_FILES_READ
from ampersat.context.completion.symbols import complete_symbol
from ampersat.context.mentions import kind_of
from ampersat.context.mentions.symbol_attachments import MAX_USAGES
from ampersat.project.read_mode import ReadMode
from ampersat.workspace.buffers import Buffer
from tests.index.symbols.test_parsing import DEFINED, ROUNDING, text_of

AUTH = """\
class Session:
    # Call it hourly.
    def refresh(self):
        return RENEWED

    def close(self):
        self.refresh()


def get_user(id):
    return FOUND
"""


def read(typed, scope):
    mention = mention_at(typed, 0)
    return kind_of(mention.sigil).read(mention, scope)


def labels(reading):
    return [attachment.label for attachment in reading.attachments]


def offered(typed, scope):
    scope.project.catalog.wait()
    return [offer.text for offer in complete_symbol(typed, scope, 20)]


def edit(scope, name, text):
    path = scope.project.root / name
    scope.workspace.editor.put(Buffer(path.as_uri(), path, name, text, text))


@pytest.mark.parametrize("name", DEFINED)
def test_each_language_sends_a_definition_and_its_callers(sandbox, name):
    sandbox.write({name: text_of(name)})
    first, last, signature, lines = ROUNDING[name]
    word = next(word for word in ("round_cents", "roundCents", "RoundCents") if word in signature)
    reading = read(f"@#{word}", sandbox.scope())

    def sent(tag):
        return {line for a in reading.attachments if a.tag == tag for line in range(a.lines[0], a.lines[1] + 1)}

    assert set(range(first, last + 1)) <= sent("definition")
    assert {line for line in lines if line > last} <= sent("usage")
    assert not sent("definition") & sent("usage")


def test_usages_follow_the_definition_and_leave_out_prose_imports_and_namesakes(sandbox):
    sandbox.write(
        {
            "auth.py": AUTH,
            "view.py": "from auth import get_user\n\n# get_user is slow\n\ndef show():\n    a = 1\n    get_user(42)\n",
            "other.py": "from library import get_user\n\nget_user(7)\n",
            "notes.md": "get_user(8)\n",
            "web.js": "get_user(9)\n",
        }
    )
    reading = read("@#get_user", sandbox.scope())
    assert labels(reading) == ["auth.py:10-11", "view.py:5-7"]
    assert dict(reading.attachments[0].attributes) == {"name": "get_user", "usages": "1 shown of 1 in 1 file"}
    assert dict(reading.attachments[1].attributes) == {"in": "show"}
    assert (reading.location.path.name, reading.location.line) == ("auth.py", 10)


def test_a_call_on_a_value_of_unknown_type_comes_last_and_says_so(sandbox):
    sandbox.write({"auth.py": AUTH, "a.py": "def poll(thing):\n    thing.refresh()\n"})
    reading = read("@#Session.refresh", sandbox.scope())
    assert [(a.label, dict(a.attributes).get("match")) for a in reading.attachments] == [
        ("auth.py:2-4", None),
        ("auth.py:6-7", None),
        ("a.py", "name only"),
    ]


def test_usages_are_capped_and_counted_and_tests_come_last(sandbox):
    call = "from auth import get_user\n\nget_user(1)\n"
    sandbox.write({"auth.py": AUTH, "a_test.py": call, **{f"m{n}.py": call for n in range(MAX_FILES_READ + 4)}})
    definition, *used = read("@#get_user", sandbox.scope()).attachments
    assert len(used) == MAX_USAGES
    assert "a_test.py" not in [each.path for each in used]
    assert dict(definition.attributes)["usages"] == "8 shown of 20 in 20 files; up to 5 more files have it"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("@#get_user.", "@#get_user"),
        ("@#get_user?", "@#get_user"),
        ("@#get_user(42),", "@#get_user"),
        ("@#get_user's", "@#get_user"),
        ("@#get_user是什么", "@#get_user"),
        (r"@#get\_user", r"@#get\_user"),
        ("@#Session::refresh)", "@#Session::refresh"),
        ("@#Session#refresh", "@#Session#refresh"),
        ("@#auth.Session.refresh...", "@#auth.Session.refresh"),
    ],
)
def test_a_name_ends_where_the_sentence_goes_on(sandbox, typed, meant):
    sandbox.write({"auth.py": AUTH})
    reading = read(typed, sandbox.scope())
    assert (reading.state, typed[: reading.length]) == ("read", meant)


def test_an_issue_number_is_no_mention(sandbox):
    assert read("@#123", sandbox.scope()).state == "text"


def test_namesakes_are_told_apart_and_each_fix_reads_back(sandbox):
    files = ["a/job.py", "b/job.py", "c/task.py", "c/task.rb", "odd name/job.py", "odd  name/job.py"]
    sandbox.write(dict.fromkeys(files, "def run():\n    pass\n") | {"c/task.rb": "def run\nend\n"})
    sandbox.write({"d.py": "class Task:\n    def run(self): ...\n"})
    scope = sandbox.scope()
    reading = read("@#run", scope)
    assert (reading.state, reading.attachments) == ("unresolved", ())
    fixes = [fix.text for fix in reading.notices[0].fixes]
    assert {"@#a.job.run", "@#Task.run", "@c/task.rb#run", '@"odd name/job.py"#run'} < set(fixes)
    assert sorted(read(fix, scope).attachments[0].path for fix in fixes) == sorted([*files, "d.py"])
    assert offered("run", scope) == fixes


def test_a_prototype_a_constructor_a_field_or_a_vendored_copy_makes_no_name_ambiguous(sandbox):
    sandbox.write(
        {
            "tax.h": "int levy(int);\nstruct bill { int levy; };\n",
            "tax.c": "int levy(int x) { return x; }\n",
            "vendor/old.c": "int levy(int x) { return 0; }\n",
            "Cart.java": "class Cart {\n  Cart() {}\n}\n",
        }
    )
    scope = sandbox.scope()
    assert labels(read("@#levy", scope)) == ["tax.c"]
    assert labels(read("@#Cart", scope)) == ["Cart.java"]
    assert [symbol.relpath for symbol in look_up("old.levy", scope)] == ["vendor/old.c"]


@pytest.mark.parametrize(
    ("typed", "fix"),
    [
        ("@#get_usr", "@#get_user"),
        ("@#getUser", "@#get_user"),
        ("@#Session.refersh", "@#Session.refresh"),
        ("@#Admin.refresh", "@#Session.refresh"),
        ("@#zebra", None),
    ],
)
def test_a_name_that_is_not_defined_gets_the_nearest(sandbox, typed, fix):
    sandbox.write({"auth.py": f"{AUTH}\nclass Admin(Session): ...\n"})
    (notice,) = read(typed, sandbox.scope()).notices
    assert notice.code == "unresolved"
    assert next((fix.text for fix in notice.fixes), None) == fix


@pytest.mark.parametrize(
    ("typed", "first"), [("getus", "@#get_user"), ("Session.r", "@#Session.refresh"), ("Sesion", "@#Session")]
)
def test_the_popup_puts_source_before_tests(sandbox, typed, first):
    sandbox.write({"auth.py": AUTH, "tests/t.py": "def get_users(): ...\nclass Sessions:\n    def r1(self): ...\n"})
    assert offered(typed, sandbox.scope())[0] == first


def test_the_popup_follows_the_disk(sandbox):
    sandbox.write({"a.py": "def old_name(): ...\ndef kept_name(): ...\n"})
    scope = sandbox.scope()
    assert sorted(offered("name", scope)) == sorted(offered("", scope)) == ["@#kept_name", "@#old_name"]
    sandbox.write({"a.py": "def newer_name(): ...\ndef kept_name(): ...\n"})
    assert sorted(offered("name", scope)) == ["@#kept_name", "@#newer_name"]


def test_unsaved_buffers_stand_in_for_their_files(sandbox):
    sandbox.write({"auth.py": AUTH})
    scope = sandbox.scope()
    assert read("@#get_user", scope).state == "read"
    edit(scope, "auth.py", "def find_user():\n    return UNSAVED\n")
    edit(scope, "never_saved.py", "from auth import find_user\n\nfind_user()\n")
    assert labels(read("@#find_user", scope)) == ["auth.py", "never_saved.py:3-3"]
    assert read("@#get_user", scope).state == "unresolved"
    assert offered("user", scope) == ["@#find_user"]
    scope.workspace.editor.close((sandbox.root / "auth.py").as_uri())
    assert read("@#get_user", scope).state == "read"


def test_it_is_pending_until_the_index_is_built_and_the_popup_still_answers(sandbox):
    sandbox.write({"auth.py": AUTH})
    scope = sandbox.scope(mode=ReadMode.TYPING)
    edit(scope, "open.py", "def get_open(): ...\n")
    assert read("@#get_user", scope).state == "pending"
    assert [offer.text for offer in complete_symbol("get", scope, 5)] == ["@#get_open"]
    assert read("@#get_user", replace(scope, mode=ReadMode.EXPLAIN)).state == "read"


@pytest.mark.parametrize("is_open", [False, True])
def test_nothing_comes_from_denied_or_ignored_files_or_chats(sandbox, is_open):
    code = "from auth import get_user\n\ndef hidden():\n    get_user(1)\n"
    hidden = dict.fromkeys(["private/a.py", "scratch/a.py", "a.chat.md"], code)
    sandbox.commit({"auth.py": AUTH, ".ampersatignore": "private/\n", ".gitignore": "scratch/\n", **hidden})
    scope = sandbox.scope()
    for name in hidden if is_open else ():
        edit(scope, name, code)
    assert labels(read("@#get_user", scope)) == ["auth.py:10-11"]
    assert read("@#hidden", scope).notices[0].fixes == ()
    assert offered("hidden", scope) == []


def test_a_file_that_is_denied_later_leaves_the_popup_before_the_index_knows(sandbox):
    sandbox.write({"auth.py": AUTH})
    scope = sandbox.scope()
    assert offered("getus", scope) == ["@#get_user"]
    sandbox.write({".ampersatignore": "auth.py\n"})
    assert complete_symbol("getus", replace(scope.with_current_gate(), mode=ReadMode.TYPING), 5) == []


@pytest.mark.parametrize(
    ("file", "name", "lines"),
    [
        ("cart.py", "Cart.total", [(36, 45)]),
        ("cart.py", "Cart::is_full", [(32, 34)]),
        ("cart.py", "cart", [(21, 48)]),
        ("cart.c", "round_cents", [(19, 27)]),
        ("Cart.java", "total", [(22, 27), (29, 31), (39, 39)]),
        ("cart.rs", "Cart", [(16, 19), (30, 36)]),
        ("cart.md", "Install", [(11, 20)]),
        ("cart.md", "café-tax", [(27, 30)]),
        ("cart.md", "missing", []),
    ],
)
def test_a_name_in_a_file_means_its_definitions_or_section(sandbox, file, name, lines):
    sandbox.write({file: text_of(file)})
    scope = sandbox.scope()
    assert [(m.first, m.last) for m in named(scope.workspace.read(sandbox.root / file), name, scope)] == lines


def test_an_outline_comes_from_the_index_only_for_the_text_that_was_indexed(sandbox, monkeypatch):
    sandbox.write({name: text_of(name) for name in DEFINED} | {"cart.md": text_of("cart.md"), "a.py": "def a(): ..."})
    scope = sandbox.scope()

    def outlines(*names):
        return [outline_of(scope.workspace.read(sandbox.root / name), scope) for name in names]

    code = [name for name in DEFINED if not name.endswith(".md")]
    by_parsing = outlines("cart.md", *code)
    scope.project.catalog.wait()
    sandbox.write({"a.py": "def b(): ..."})
    assert outlines("cart.md") == by_parsing[:1] and [entry.name for entry in outlines("a.py")[0]] == ["b"]
    monkeypatch.setattr(scope.project.catalog, "parser", None)
    assert all(by_parsing) and outlines(*code) == by_parsing[1:]


def test_an_outline_has_no_fields(sandbox):
    sandbox.write({"a.py": "class A:\n    size = 1\n    def f(self): ...\n"})
    scope = sandbox.scope()
    assert [mark.name for mark in outline_of(scope.workspace.read(sandbox.root / "a.py"), scope)] == ["A", "A.f"]
