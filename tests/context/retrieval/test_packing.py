import re

import pytest

from tests.support.shop import function


@pytest.fixture(autouse=True)
def searching(sandbox):
    sandbox.settings(sources=["search"])


def excerpts(sandbox, words):
    """The path, first line, last line and text of each piece, which must be exactly those lines of the file."""
    sent = re.findall(r'<file path="(.*?)" lines="(\d+)-(\d+)".*?>\n(.*?)</file>', sandbox.ask(words), re.DOTALL)
    for path, first, last, text in sent:
        assert text == "".join(sandbox.read(path).splitlines(keepends=True)[int(first) - 1 : int(last)])
    return [(path, int(first), int(last), text) for path, first, last, text in sent]


def test_a_files_pieces_go_together_and_in_order(sandbox):
    weak, strong = function("refund_all", "1"), function("refund", "'refund'")
    other = "".join(function(f"other_{n}", "0", 30) for n in range(4))
    sandbox.write({"a.py": weak + other + strong, "b.py": weak + other + strong + other + weak})
    sent = [(path, first) for path, first, *_ in excerpts(sandbox, "refund")]
    assert len(sent) == 5 and sent in (sorted(sent), sorted(sent, key=lambda each: (each[0] == "a.py", each)))


def test_a_small_gap_is_closed_and_a_large_one_is_not(sandbox):
    small = "".join(function(f"small_{n}", "0", 1) for n in range(3))
    large = "".join(function(f"other_{n}", "0", 30) for n in range(4))
    first, second, third = (function(f"refund_{name}", "1", 22) for name in "abc")
    sandbox.write({"a.py": first + small + second + large + third})
    top, bottom = (text for *_, text in excerpts(sandbox, "refund"))
    assert top.startswith((first + small + second).strip()) and bottom.endswith(f"{third.strip()}\n")


def test_a_function_of_several_passages_is_sent_whole(sandbox):
    sandbox.write({"a.py": function("other", "0") + function("settle", "'refund'", 150)})
    assert [text.strip() for *_, text in excerpts(sandbox, "refund")] == [function("settle", "'refund'", 150).strip()]


def test_a_piece_is_under_the_signatures_of_what_encloses_it(sandbox):
    methods = function("other", "0", 30, "    ") + function("settle", "'refund'", 400, "    ")
    sandbox.write({"a.py": f"class Till(Drawer):\n{methods}"})
    assert re.search(r'inside="class Till\(Drawer\):? / def settle\(value\):?"', sandbox.ask("refund"))


def test_joined_pieces_stay_under_the_limit(sandbox):
    sandbox.settings(sources=["search"], automatic_limit=700)
    sandbox.write({"a.py": "".join(function(f"refund_{n}", "1") for n in range(20))})
    sent = [item for item in sandbox.explain("refund")["items"] if item["source"] == "search" and item["tokens"]]
    assert len(sent) == 1 and 550 < sent[0]["tokens"] <= 700
