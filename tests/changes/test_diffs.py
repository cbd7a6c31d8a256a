import contextlib
import difflib
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ampersat.changes.placing.hunks import place_hunks
from ampersat.changes.reading.diffs import patches
from ampersat.changes.splices import ApplyError, Splice, edited, edits_for
from ampersat.decoding import with_line_feeds
from ampersat.workspace.files import split_lines

SOURCE = "import os\n\ndef first():\n    x = 1\n    return x\n\ndef second():\n    x = 1\n    return x + 1\n"
MENDED = SOURCE.replace("x + 1", "x + 2")


def applied(text, diff, unchanged=False):
    (patch,) = patches(split_lines(diff))
    splices = place_hunks(split_lines(with_line_feeds(text)), patch.hunks, unchanged=unchanged)
    return edited(text, edits_for(text, splices, ends_open=patch.ends_open))


@pytest.mark.parametrize(
    "diff",
    [
        "diff --git a/a.py b/a.py\nindex 12ab..34cd 100644\n--- a/a.py\n+++ b/a.py\n@@ -8,2 +8,2 @@\n"
        "     x = 1\n-    return x + 1\n+    return x + 2\n",
        "@@ -70,9 +70,1 @@\n def second():\n     x = 1\n-    return x + 1\n+    return x + 2\n\n",
        "@@ ... @@\n-    return x + 1\n+    return x + 2\n",
        "     return x\n\n def second():\n     x = 1\n-    return x + 1\n+    return x + 2\n",
        "def second():\n    x = 1\n-    return x + 1\n+    return x + 2\n",
        "def second():\n    x = 1\n-   return x + 1\n+   return x + 2\n",
        "  def second():\n      x = 1\n-     return x + 1\n+     return x + 2\n",
        "- return x + 1\n+ return x + 2\n",
        " import os\n...\n-    return x + 1  \n+    return x + 2\n",
        "*** Begin Patch\n*** Update File: a.py\n@@ def second():\n-    return x + 1\n+    return x + 2\n*** End Patch",
        "a.py\n<<<<<<< SEARCH\n    x = 1\n    return x + 1\n=======\n    x = 1\n    return x + 2\n>>>>>>> REPLACE\n",
    ],
)
def test_a_diff_applies_however_it_is_written(diff):
    assert applied(SOURCE, diff) == MENDED


def test_equal_places_are_told_apart_only_by_a_heading_or_by_a_number_that_is_still_true():
    wanted = SOURCE.replace("1\n    return x + 1", "5\n    return x + 1")
    change = "\n-    x = 1\n+    x = 5\n"
    assert applied(SOURCE, "@@ def second():" + change) == wanted
    assert applied(SOURCE, "@@ -8 +8 @@" + change, unchanged=True) == wanted
    for heading, unchanged in (("@@ -8 +8 @@", False), ("@@ -7 +7 @@", True), ("@@", True)):
        with pytest.raises(ApplyError, match=r"ambiguous.*lines 4, 8"):
            applied(SOURCE, heading + change, unchanged)


def test_spaces_become_the_files_tabs():
    diff = "-    if a {\n-        b()\n+    if a {\n+        if c {\n+            b()\n+        }\n"
    assert applied("{\n\tif a {\n\t\tb()\n\t}\n}\n", diff) == "{\n\tif a {\n\t\tif c {\n\t\t\tb()\n\t\t}\n\t}\n}\n"


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("-    return y\n+    return z\n", "no line `return y`"),
        ("-    return x + 0\n+    return x + 1\n", "already"),
        ("+import os\n \n def first():\n", "already"),
        ("+print()\n", "ambiguous"),
        (" import os\n", "nothing"),
        ("@@\n-import os\n+import a\n@@\n-import os\n+import b\n", "both change line 1"),
        ("-def second():\n-x = 1\n+def second():\n+x = 2\n", "indented"),
        ("<<<<<<< SEARCH\nimport os\n=======\n", "cut off"),
    ],
)
def test_a_diff_that_does_not_fit_is_refused_with_the_cause(diff, cause):
    with pytest.raises(ApplyError, match=cause):
        applied(SOURCE, diff)


def test_git_itself_is_understood(sandbox):
    pairs = {"é.sql": ("-- a\nb", "++ c\nb\n"), "a b.txt": ("a\n", "a\nb"), "dos.txt": ("a\r\nb\r\n", "a\r\nc\r\n")}
    sandbox.commit({name: old for name, (old, _) in pairs.items()})
    sandbox.write({name: new for name, (_, new) in pairs.items()})
    found = patches(split_lines(sandbox.git("diff")))
    assert {patch.path for patch in found} == set(pairs)
    for name, (old, new) in pairs.items():
        assert applied(old, sandbox.git("diff", "--", name), unchanged=True) == new


awkward = [
    "",
    "a",
    "b",
    "  a",
    "\tb",
    "a ",
    "-- a",
    "++ b",
    "@@ x",
    "...",
    "é\u2028😀",
    "\f",
    "diff x",
    "\\ x",
    "-",
    "+",
]
files = st.lists(st.sampled_from(awkward), max_size=14)


def diff_of(old, new, context):
    return "\n".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm="")) + "\n"


@settings(max_examples=600)
@given(files, files, st.sampled_from(["\n", "\r\n", "\r"]), st.integers(0, 3), st.booleans())
def test_a_true_diff_gives_the_new_file_with_the_old_line_ends(old, new, newline, context, is_open):
    assume(old != new and len(old) > 1)
    is_open = is_open and old[-1] != ""

    def spelled(lines):
        return newline.join(lines) + newline * bool(lines and not is_open)

    assert applied(spelled(old), diff_of(old, new, context), unchanged=True) == spelled(new)


@settings(max_examples=300)
@given(st.data())
def test_a_sloppy_diff_is_applied_where_it_was_meant_in_a_file_that_has_moved(data):
    old = [f"    line {n}" if n % 4 else "" for n in range(1, 30)]
    new = list(old)
    for n in data.draw(st.sets(st.integers(0, 25), min_size=1, max_size=4)):
        new[n : n + data.draw(st.integers(0, 2))] = [f"    new {n}"]
    diff = diff_of(old, new, 3)
    diff = re.sub(r"(?m)^@@.*", data.draw(st.sampled_from(["@@", "@@ ... @@", "@@ -1,1 +1,90 @@", r"\g<0>"])), diff)
    diff = re.sub(r"(?m)^ $", "", diff) if data.draw(st.booleans()) else diff
    diff = re.sub(r"(?m)^([-+ ])    ", r"\1", diff) if data.draw(st.booleans()) else diff
    above = "added since\n" * data.draw(st.integers(0, 3))
    assert applied(above + "\n".join([*old, ""]), diff) == above + "\n".join([*new, ""])


@settings(max_examples=400)
@given(files, st.lists(st.tuples(st.sampled_from([" ", "-", "+", ""]), st.sampled_from(awkward)).map("".join)))
def test_any_text_as_a_diff_is_refused_or_removes_only_lines_that_it_marks(old, diff):
    with contextlib.suppress(ApplyError):
        for patch in patches(diff):
            for splice in place_hunks(old, patch.hunks, unchanged=False):
                marked = {line[1:].strip() for line in diff if line.startswith("-")}
                assert {line.strip() for line in old[splice.start : splice.end]} <= marked


def test_lines_that_stay_keep_their_own_ends_and_edits_are_small():
    text = "a\r\nb\nc\r\nd"
    edits = edits_for(text, [Splice(0, 1, ("x", "y")), Splice(4, 4, ("e",))])
    assert edited(text, edits) == "x\r\ny\r\nb\nc\r\nd\r\ne"
    assert [text[edit.start : edit.end] for edit in edits] == ["a\r\n", ""]
