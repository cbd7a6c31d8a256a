from ampersat import tokens
from ampersat.context.source import Question
from ampersat.context.sources.codemap import MAX_TOKENS, find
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
