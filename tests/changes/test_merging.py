import random

import pytest

from ampersat.changes.applying.merging import OverlapError, merged


def text(words, end="\n"):
    """One line for each word. `_` is a blank line, and `>` an indent."""
    return "".join(word.replace("_", "").replace(">", "    ") + end for word in words.split())


@pytest.mark.parametrize(
    ("base", "wanted", "current", "result"),
    [
        pytest.param("a b c d", "a B c d", "x a b c D", "x a B c D", id="far apart"),
        pytest.param("a b c", "a B c", "A b C", "A B C", id="both neighbours edited"),
        pytest.param("a b c", "a B c", "a x b y c", "a x B y c", id="lines added on both sides"),
        pytest.param("a b c", "a c", "a b", "a", id="neighbour deleted"),
        pytest.param("a c", "a b c", "A c", "A b c", id="added below an edit"),
        pytest.param("a c", "a b c", "a C", "a b C", id="added above an edit"),
        pytest.param("a b c d", "A b c D", "A b c d x", "A b c D x", id="one hunk is already there"),
        pytest.param("a b c", "a B c", "a B C", "a B C", id="already there beside an edit"),
        pytest.param("a x x b c", "a x b c", "z a x b C", "z a x b C", id="one of two equal lines is already gone"),
        pytest.param("f _ g >1", "f", "f _ u >2 _ g >1", "f _ u >2", id="a function above one that goes"),
        pytest.param("f _ g >1", "f", "f _ g >1 _ u >2", "f _ u >2", id="a function below one that goes"),
        pytest.param("g >1", "h >2", "g >1 >3", "h >2 >3", id="a line added to a block that stays"),
    ],
)
def test_edits_to_different_lines_are_both_kept(base, wanted, current, result):
    assert merged(text(base), text(wanted), text(current)) == text(result)


@pytest.mark.parametrize(
    ("base", "wanted", "current", "line"),
    [
        pytest.param("a b c", "a B c", "x y a Q c", 4, id="the same line"),
        pytest.param("a b c", "a B c", "a c", 2, id="deleted"),
        pytest.param("a b c d", "a d", "a b x c d", 3, id="added among lines that go"),
        pytest.param("a c", "a b c", "a x c", 2, id="added at the same place"),
        pytest.param("f >0 _ g >1", "f >0", "f >0 _ g >1 >2", 6, id="added to a function that goes"),
    ],
)
def test_an_overlap_is_refused_with_its_line_in_the_current_text(base, wanted, current, line):
    with pytest.raises(OverlapError) as caught:
        merged(text(base), text(wanted), text(current))
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("base", "wanted", "current", "result"),
    [
        ("a\r\nb\nc\r\n", "a\r\nB\nc\r\n", "a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n"),
        ("a\r\nb\r\n", "a\r\nB\r\n", "a\nb\nc\n", "a\nB\nc\n"),
        ("a\nb\n", "a\nB\r\n", "x\na\nb\n", "x\na\nB\r\n"),
        ("a\nb", "a\nB", "a\nb\n", "a\nB\n"),
        ("a\nb\nc\n", "a\nb", "x\na\nb\nc\n", "x\na\nb"),
        ("a\nb", "a\nb\nc", "x\na\nb", "x\na\nb\nc"),
        ("a\nb\nc\n", "a\nb", "a\nb\n", "a\nb\n"),
        ("", "a\n", "\n", "a\n"),
    ],
)
def test_line_ends_that_an_editor_changed_are_no_conflict_and_stay(base, wanted, current, result):
    assert merged(base, wanted, current) == result


def test_edits_on_either_side_of_a_unique_line_always_merge_in_repetitive_text():
    chance = random.Random(1)

    def edited(lines, mark):
        at = chance.randint(0, len(lines))
        return [*lines[:at], *[f"{mark}{n}" for n in range(chance.randint(0, 2))], *lines[at + chance.randint(0, 2) :]]

    for _ in range(2000):
        top, bottom = (chance.choices(["_", "}", "x"], k=chance.randint(0, 8)) for _ in "12")
        ours, theirs = edited(top, "ours"), edited(bottom, "theirs")
        versions = [(top, bottom), (ours, bottom), (top, theirs), (ours, theirs)]
        base, wanted, current, both = (text(" ".join([*above, "m1 m2 m3", *below])) for above, below in versions)
        assert merged(base, wanted, current) == both == merged(base, current, wanted)
