"""Replies as models write them, from the text to the files that result."""

import pytest

from ampersat.changes.placing.evidence import Evidence, SeenLines
from ampersat.markdown import fenced
from tests.changes.shop import GUIDE, RATE, SHOP, changed, edit, texts


@pytest.mark.parametrize(
    "reply",
    [
        f"```python shop.py\n{RATE}```",
        f"shop.py\n```python\n{RATE}```",
        f"```\nshop.py\n{RATE}```",
        f"**shop.py**\n{RATE}\nThat is all.",
        f"Raise it:\n\n{RATE}",
        "shop.py\n" + edit("RATE = 2", "RATE = 3", ("------- SEARCH", "=======", "+++++++ REPLACE")),
        "shop.py\n" + edit("RATE = 2", "RATE = 3", ("<<<<<<< ORIGINAL", "=======", ">>>>>>> UPDATED")),
        edit("RATE = 2", "RATE = 3", ("<<<<<<< SEARCH shop.py", "=======", ">>>>>>> REPLACE")),
        "shop.py\n" + edit(":start_line:4\n-------\nRATE = 2", "RATE = 3"),
        "shop.py\n" + edit("4| RATE = 2", "4| RATE = 3"),
        "shop.py\n" + edit("= 2", "= 3"),
        "shop.py\n" + edit("\n\n\nRATE = 2", "\n\n\nRATE = 3"),
        "shop.py\n" + edit("import json\n# ...\nRATE = 2", "import json\n# ...\nRATE = 3"),
        "--- a/shop.py\n+++ b/shop.py\n@@ -3,3 +3,3 @@\n\n-RATE = 2\n+RATE = 3\n\n- It is higher now.\n- Done.",
        "*** Begin Patch\n*** Update File: shop.py\n@@\n-RATE = 2\n+RATE = 3\n*** End Patch\n",
        "```diff\n--- shop.py.orig\n+++ shop.py\n-RATE = 2\n+RATE = 3\n```",
        "```python shop.py\nRATE = 3\n```",
        "### shop.py\n\nThe rate goes up.\n\n```python\nRATE = 3\n```",
        "```python shop.py\n2| from decimal import Decimal\n3|\n4| RATE = 3\n```",
        "Change this:\n```python\nRATE = 2\n```\nto:\n```python\nRATE = 3\n```",
        "```python shop.py\nRATE = 3\n```\n\nThen try it:\n```python\nprint(total([1, 2]))\n```\n```sh\npytest\n```",
    ],
)
def test_every_notation_gives_the_same_change(placed, reply):
    assert texts(placed(reply)) == changed("shop.py", "RATE = 2", "RATE = 3")


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        ("```tsx app/(store)/[id]/page.tsx\nx\n```", "app/(store)/[id]/page.tsx"),
        ("```markdown docs/My Notes.md\nx\n```", "docs/My Notes.md"),
        ('```text title="My Notes"\nx\n```', "My Notes"),
        ("```sh bin/deploy\nx\n```", "bin/deploy"),
        ("```text LICENSE\nx\n```", "LICENSE"),
        ("```python lib/a.py (new file)\nx\n```", "lib/a.py"),
        ("**`Dockerfile`**\n```dockerfile\nx\n```", "Dockerfile"),
        ("```tsx\n// app/(store)/page.tsx\nx\n```", "app/(store)/page.tsx"),
        ("```js\nlib/a.js\nx\n```", "lib/a.js"),
        ("Create `.editorconfig`, which `res.json` ignores:\n```ini\nx\n```", ".editorconfig"),
        ("lib/a.js\n<<<<<<< SEARCH\n=======\nx\n>>>>>>> REPLACE", "lib/a.js"),
        ("```diff\n--- /dev/null\n+++ b/view.jsx\n+x\n```", "view.jsx"),
    ],
)
def test_a_new_file_has_any_name(placed, reply, name):
    assert texts(placed(reply)) == {name: "x\n"}


@pytest.mark.parametrize("word", ["JSON.stringify", "res.json", "console.log"])
def test_a_dotted_word_names_no_file(placed, word):
    for prose in (f"Create it with `{word}`:", f"**`{word}`**"):
        assert texts(placed(f"{prose}\n```js\nsend(1);\n```")) == {}


@pytest.mark.parametrize(
    "text",
    [
        "# Use\n\n```sh\nmake\n```\n\nDone.\n",
        "# Use\n\nType:\n```\nmake\n```\nDone.\n",
        "## Use\n```\nmake\n```\n\nOr:\n\n```\njust\n```\n",
    ],
)
def test_fences_inside_a_block_are_its_text(placed, text):
    reply = f"```markdown use.md\n{text}```\n\nAnd:\n\n```python shop.py\nRATE = 3\n```\n"
    assert texts(placed(reply)) == {"use.md": text, **changed("shop.py", "RATE = 2", "RATE = 3")}
    inside = edit("Open the app.", text.rstrip())
    assert texts(placed(f"```markdown guide.md\n{inside}```")) == changed("guide.md", "Open the app.\n", text)


def test_one_block_holds_several_files(placed):
    assert texts(placed("```python\n# lib/a.py\na = 1\n\n# lib/b.py\nb = 2\n```")) == {
        "lib/a.py": "a = 1\n",
        "lib/b.py": "b = 2\n",
    }


@pytest.mark.parametrize(
    "block",
    [
        "diff\ndiff --git a/guide.md b/docs/g.md\nsimilarity index 100%\nrename from guide.md\nrename to docs/g.md\n"
        "diff --git a/site.css b/site.css\ndeleted file mode 100644\n",
        "diff\nrename from guide.md\nrename to docs/g.md\n--- a/site.css\n+++ /dev/null\n",
        "\n*** Begin Patch\n*** Update File: guide.md\n*** Move to: docs/g.md\n"
        "*** Delete File: site.css\n*** End Patch\n",
        "sh\nmkdir -p docs\ngit mv guide.md docs/g.md\ngit rm site.css\n",
    ],
)
def test_files_are_renamed_and_deleted(placed, block):
    placement = placed(f"```{block}```\nThen:\n```markdown docs/g.md\n{edit('Hello.', 'Hi.')}```")
    assert texts(placement) == {"docs/g.md": GUIDE.replace("Hello", "Hi"), "site.css": None}
    assert [file.name for file in placement.changes.files] == ["guide.md → docs/g.md", "deleted site.css"]


def test_a_rename_or_a_deletion_loses_nothing(sandbox, placed):
    (sandbox.root / "link.md").symlink_to("guide.md")
    sandbox.write({"site.css": "a {}\n"})
    causes = {"rm link.md": "symbolic link", "mv guide.md shop.py": "exists already", "rm site.css": "has changed"}
    for command, cause in causes.items():
        placement = placed(f"```sh\ngit {command}\n```")
        assert cause in placement.refused[0].refusal.message and not placement.changes


def test_the_blocks_of_one_file_add_up_and_each_has_its_own_count(placed):
    blocks = [RATE, "def dump(self):\n    log()\n    return ''\n", edit("RATE = 3", "RATE = 4")]
    placement = placed("\n".join(fenced(block, "python shop.py") for block in blocks))
    assert texts(placement) == changed(
        "shop.py", "= 2", "= 4", "return json.dumps(self.sold)", "log()\n        return ''"
    )
    assert [outcome.changes.counts for outcome in placement.outcomes] == ["+1 -1", "+2 -1", "+1 -1"]


def test_two_versions_of_the_same_lines_are_not_both_applied(placed):
    placement = placed("```python shop.py\nRATE = 3\n```\nOr:\n```python shop.py\nRATE = 4\n```")
    assert "earlier block" in placement.outcomes[1].refusal.cause and "RATE = 3" in placement.changes.files[0].after


def test_blocks_may_parse_only_together_and_one_that_breaks_a_file_is_named(placed):
    halves = [edit("RATE = 2", "RATE = ("), edit("class Shop:", "2)\nclass Shop:")]
    assert texts(placed("\n".join(fenced(half, "python shop.py") for half in halves)))
    placement = placed(f"shop.py\n{RATE}\n{edit('    print(line)', '  print(line)')}")
    assert [bool(outcome.refusal) for outcome in placement.outcomes] == [False, True]


def test_only_a_grammars_doubt_about_an_exact_edit_is_a_caution(placed):
    (file,) = placed(fenced(edit("  );\n}", "  );"), "jsx ui/view.jsx")).changes.files
    assert "syntax error" in file.cautions[0].message


def test_an_exact_edit_in_lines_that_the_model_never_saw_is_named(placed):
    top = Evidence((SeenLines(0, 0, tuple(SHOP.splitlines()[:5])),))
    (file,) = placed(f"shop.py\n{RATE}{edit('    print(line)', '    log(line)')}", **{"shop.py": top}).changes.files
    assert [(caution.line, caution.message) for caution in file.cautions] == [(26, "The model never saw shop.py:27.")]


def test_a_misquoted_edit_points_to_the_true_lines(placed):
    (outcome,) = placed("shop.py\n" + edit("        price = self.stock.get(name)", "        price = 1")).refused
    assert outcome.refusal.lines == (16, 16)


def test_a_quotation_is_no_change_even_after_the_file_has_changed(sandbox, placed):
    sandbox.write(changed("shop.py", "RATE = 2", "RATE = 3"))
    quotation, change = placed("Change this:\n```python\nRATE = 2\n```\nto:\n```python\nRATE = 3\n```").outcomes
    assert not (quotation.changes or quotation.refusal or quotation.is_applied) and change.is_applied
