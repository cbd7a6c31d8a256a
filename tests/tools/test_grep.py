import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ampersat.tools import grep
from ampersat.tools.pattern import compiled, required_literals
from ampersat.tools.tool import CallError


@pytest.mark.parametrize("form", ["{}", "{}|masked", r"(?={})|\[m", "^key.*({}|GitHub)", r"(?={})(.+)+\d{{9}}\1"])
def test_a_right_guess_at_a_secret_gets_the_same_result_as_a_wrong_one(sandbox, call, form):
    sandbox.write({"a.py": "key = 'ghp_" + "aB3" * 12 + "'\n"})
    right, wrong = (call("grep", pattern=form.format(guess)).text for guess in ("ghp_aB3", "ghp_zZ9"))
    assert right == wrong


def test_a_folder_a_file_or_a_glob_narrows_the_search(sandbox, call):
    sandbox.write(dict.fromkeys(["src/a.py", "src/b.txt", "src2/c.py", "[id]/d.ts"], "one\n"))

    def found(path):
        return [line.partition(":")[0] for line in call("grep", pattern="one", path=path).text.split("\n")]

    assert found("src/") == ["src/a.py", "src/b.txt"] and found("src/b.txt") == ["src/b.txt"]
    assert found("*.py") == ["src/a.py", "src2/c.py"] and found("[id]") == ["[id]/d.ts"]


def test_any_encoding_and_line_end_is_searched_and_binaries_are_not(sandbox, call):
    text = "x\r\nCafé ouvert\r\n"
    sandbox.write({"a.txt": text.encode("utf-16"), "b.txt": text.encode("cp1252"), "c.bin": bytes(50) + text.encode()})
    assert call("grep", pattern="(?i)^café OUVERT$").text == "a.txt:2: Café ouvert\nb.txt:2: Café ouvert"


def test_too_many_matches_or_too_little_time_is_said(sandbox, call, monkeypatch):
    sandbox.write({"a.txt": "a\n" * 2000})
    assert "The first 1000 matches" in call("grep", pattern="^").text
    monkeypatch.setattr(grep, "TOTAL_SECONDS", -1)
    assert "Out of time after 0 of 1 files" in call("grep", pattern="a").text


def test_usual_patterns_have_required_literals():
    assert required_literals(r"def get_\w+\(") == ("def get_",)
    assert required_literals(r"(?i)\b(TODO|fixme)\b") == ("todo", "fixme")
    assert required_literals(r"(?<!\w)save(?!\w)") == ("save",)
    assert required_literals(r"colou?r") == ("colo",) and not required_literals(r"save|\d+")


syntax = [
    "abc",
    "bca",
    "a",
    "B",
    "|",
    "(",
    ")",
    "(?:",
    "(?!",
    "(?i)",
    "?",
    "*",
    "+",
    "{0,2}",
    "{,1}",
    "{e<=1}",
    "[",
    "]",
]


@settings(max_examples=2000)
@example(["(", "abc", ")", "?", "a"], ["a"])
@given(
    st.lists(st.sampled_from([*syntax, "[ab]", ".", r"\.", r"\w", r"\x61", "^", "\\"]), max_size=7),
    st.lists(st.sampled_from(["abc", "bca", "a", "b", "B", "c", ".", "]"]), max_size=5),
)
def test_a_file_that_matches_is_never_skipped(pieces, words):
    pattern, text = "".join(pieces), "".join(words)
    try:
        matches = compiled(pattern).search(text)
    except CallError:
        return
    assert (
        not matches
        or not required_literals(pattern)
        or any(literal in text.lower() for literal in required_literals(pattern))
    )
