import contextlib
import sqlite3

import pytest

from ampersat import tokens
from ampersat.context.source import Question
from ampersat.context.sources.codemap import MAX_TOKENS, find
from ampersat.index.symbols import centrality, stored_ranking
from ampersat.project.read_mode import ReadMode

CORE = "class Ledger(Base):\n    def post(self, entry): ...\n    def _check(self): ...\n\ndef open_ledger(path): ...\n"


def mapped(scope):
    (piece,) = find(Question(scope, "hello")).pieces
    assert piece.role == "map"
    return piece.attachment.text


def test_a_small_project_is_listed_whole_without_its_tests_or_vendored_code(sandbox):
    others = dict.fromkeys(["tests/test_a.py", "vendor/lib.py"], "def other(): ...\n")
    sandbox.write({"core.py": CORE, "main.go": "package main\nfunc main() {}\n", **others})
    assert mapped(sandbox.scope()) == (
        "core.py\n  class Ledger(Base) {post}\n  def open_ledger(path)\nmain.go\n  func main()\n"
    )


def test_a_large_project_keeps_what_is_used_most(sandbox):
    user = "from z.core import open_ledger\n\ndef report_{}(year, month):\n    open_ledger(year)\n"
    sandbox.write({"z/core.py": CORE, "y/core.py": CORE, **{f"m{n}/a.py": user.format(n) for n in range(150)}})
    text = mapped(sandbox.scope())
    assert "z/core.py\n" in text
    assert "def open_ledger(path)" in text.partition("z/core.py")[2]
    assert "def open_ledger(path)" not in text.partition("z/core.py")[0]
    assert 0.9 * MAX_TOKENS < tokens.count(text) <= MAX_TOKENS


def test_denied_and_excluded_files_are_left_out(sandbox):
    sandbox.settings(exclude=["b.py"])
    sandbox.write({f"{name}.py": f"def {name}(): ...\n" for name in "abc"} | {".ampersatignore": "a.py\n"})
    assert mapped(sandbox.scope()) == "c.py\n  def c()\n"


def test_it_lists_its_files_as_data(sandbox):
    sandbox.write({"b.py": "def b(): ...\n", "src/a.py": "def a(): ...\n"})
    assert find(Question(sandbox.scope(), "")).pieces[0].attachment.names == ("b.py", "src/a.py")


def test_it_follows_edits(sandbox):
    sandbox.write({"a.py": "def before(): ...\n"})
    scope = sandbox.scope()
    assert "before" in mapped(scope)
    sandbox.write({"a.py": "def afterwards(): ...\n"})
    assert mapped(scope) == "a.py\n  def afterwards()\n"


def test_it_is_pending_at_first_and_empty_without_code(sandbox):
    sandbox.write({"README.md": "# Notes\n"})
    assert find(Question(sandbox.scope(mode=ReadMode.TYPING), "")).pending
    assert find(Question(sandbox.scope(), "")).pieces == ()


@pytest.fixture
def rankings(monkeypatch):
    """Grows by one whenever the definitions are ranked anew. Each `sandbox.scope()` starts as a new process does."""
    made, ranked = [], centrality._ranked
    monkeypatch.setattr(centrality, "_ranked", lambda *arguments: made.append(1) or ranked(*arguments))
    return made


def test_the_ranking_is_stored_until_code_changes(sandbox, rankings):
    sandbox.write({"core.py": CORE, "old.py": "def old(): ...\n"})
    first = mapped(sandbox.scope())
    sandbox.write({"notes.txt": "No code.\n"})
    assert mapped(sandbox.scope()) == first and len(rankings) == 1
    sandbox.write({"core.py": CORE.replace("post", "book")})
    assert mapped(sandbox.scope()) == first.replace("post", "book")
    sandbox.write({"new.py": "def new(): ...\n"})
    assert "def new()" in mapped(sandbox.scope()) and len(rankings) == 3


@pytest.mark.parametrize("restarted", [True, False])
def test_the_methods_of_a_newly_denied_file_leave_the_map_and_the_disk(sandbox, restarted):
    method = "package bank\nfunc (l *Ledger) Zanzibar() {}\n"
    sandbox.write({"a.go": method, "ledger.go": "package bank\ntype Ledger struct{}\n"})
    scope = sandbox.scope()
    assert "{Zanzibar}" in mapped(scope)
    sandbox.write({".ampersatignore": "a.go\n"})
    scope = sandbox.scope() if restarted else scope.with_current_gate()
    scope.project.catalog.wait()
    assert not any(b"Zanzibar" in file.read_bytes() for file in scope.project.catalog.file.parent.iterdir())
    assert mapped(scope) == "ledger.go\n  type Ledger struct{}\n"


@pytest.mark.parametrize("damage", ["x''", "x'c1ff'", "x'9101'", "substr(data, 1, 30)", "7", "'text'"])
def test_a_damaged_ranking_is_replaced(sandbox, rankings, damage):
    sandbox.write({"core.py": CORE})
    first = mapped(scope := sandbox.scope())
    with contextlib.closing(sqlite3.connect(scope.project.catalog.file)) as db, db:
        assert db.execute(f"UPDATE ranking SET data = {damage}").rowcount == 1
    assert mapped(sandbox.scope()) == mapped(sandbox.scope()) == first and len(rankings) == 2


def test_a_ranking_is_not_stored_while_or_after_another_process_writes(sandbox):
    sandbox.write({"core.py": CORE})
    catalog = sandbox.scope().project.catalog
    catalog.wait()
    with catalog.reading() as db, contextlib.closing(sqlite3.connect(catalog.file)) as other:
        other.execute("UPDATE state SET revision = revision + 1")
        assert centrality.central(catalog, db)
        other.commit()
        stored_ranking.store(db, b"of the earlier revision")
        assert stored_ranking.load(other) == b""
