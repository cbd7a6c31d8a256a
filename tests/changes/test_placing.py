"""Replies as models write them, from the text to the files that result."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.changes.placing.evidence import Evidence, SeenLines
from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body
from ampersat.markdown import fenced

SHOP = '''import json
from decimal import Decimal

RATE = 2


class Shop:
    """Sells things."""

    def __init__(self, stock):
        self.stock = stock
        self.sold = []

    def sell(self, name):
        """Takes one from the stock."""
        price = self.stock.pop(name)
        self.sold.append(name)
        audit("sell", name)
        return price

    def dump(self):
        return json.dumps(self.sold)


def audit(*words):
    line = " ".join(words)
    print(line)


if __name__ == "__main__":
    Shop({}).dump()
'''
VIEW = """import { useState } from "react";

export function List({ items }) {
  const [open, setOpen] = useState(false);
  const sorted = [...items].sort();
  track("list", sorted.length);
  return (
    <ul className="list">
      <li>{sorted.join()}</li>
    </ul>
  );
}

export class Store {
  load(key) {
    return this.cache.get(key);
  }

  save(key, value) {
    this.cache.set(key, value);
  }
}
"""
GUIDE = "# Guide\n\nHello.\n\n## Install\n\nRun the installer once.\n\n## Use\n\nOpen the app.\n"
PACKAGE = (
    '{\n  "name": "shop",\n  "version": "1.0.0",\n  "scripts": {\n    "build": "tsc",\n    "test": "jest"\n  }\n}\n'
)
FILES = {
    "shop.py": SHOP,
    "ui/view.jsx": VIEW,
    "guide.md": GUIDE,
    "package.json": PACKAGE,
    "ci.yaml": "name: ci\njobs:\n  test:\n    image: python\n    retries: 1\n  lint:\n    image: node\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.ruff]\nline-length = 80\n',
    "site.css": "body {\n  margin: 0;\n}\n\n.card {\n  color: red;\n  padding: 1px;\n}\n",
    "main.go": 'package main\n\nfunc run() error {\n\tif ready() {\n\t\tstart("server")\n\t}\n\treturn nil\n}\n',
    ".gitignore": "dist/\n",
    "Makefile": "all:\n\tcc main.c\n",
}


@pytest.fixture
def placed(sandbox):
    """Places a reply in FILES, all of which the model has seen. `selected` is a file and the slice to rewrite."""
    sandbox.write(FILES)
    project = sandbox.project()

    def placed(reply, selected=None, **seen):
        whole = {name: Evidence((SeenLines(0, 0, tuple(text.splitlines()), True),)) for name, text in FILES.items()}
        if selected:
            whole[selected[0]] = Evidence(whole[selected[0]].views, selected[1], is_subject=True)
        return place(blocks_in(Body(reply)), project, whole | seen, rewriting=bool(selected))

    return placed


def texts(placement):
    assert [outcome.refusal.message for outcome in placement.refused] == []
    return {file.relpath: file.after for file in placement.changes.files}


def changed(name, *swaps):
    text = FILES[name]
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return {name: text}


def edit(old, new, marks=("<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE")):
    return f"{marks[0]}\n{old}\n{marks[1]}\n{new}\n{marks[2]}\n"


RATE = edit("RATE = 2", "RATE = 3")
GUARD = "        if name not in self.stock:\n            return None\n"
CLEAR = "    def clear(self):\n        self.sold = []\n"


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
    "gap",
    ["# ... existing code ...", "...", "# Rest of the method is unchanged", "# le reste ne change pas", "# 以下同文"],
)
def test_a_comment_stands_for_the_code_in_its_place(placed, gap):
    start = f'    def sell(self, name):\n        """Takes one from the stock."""\n{GUARD}        {gap}\n'
    wanted = changed("shop.py", "        price = self", f"{GUARD}        price = self")
    assert texts(placed(f"```python shop.py\n{start}```")) == wanted
    assert texts(placed(f"```python shop.py\n{start}        return price\n```")) == wanted
    assert texts(placed(f"```python shop.py\nclass Shop:\n    {gap}\n\n{start}\n    {gap}\n```")) == wanted


@pytest.mark.parametrize(
    ("name", "block", "swaps"),
    [
        ("shop.py", textwrap.dedent(CLEAR), ("dumps(self.sold)\n", f"dumps(self.sold)\n\n{CLEAR}")),
        ("shop.py", f"class Shop:\n    # ...\n\n{CLEAR}", ("dumps(self.sold)\n", f"dumps(self.sold)\n\n{CLEAR}")),
        (
            "shop.py",
            "def fee():\n    return RATE\n",
            ("print(line)\n", "print(line)\n\n\ndef fee():\n    return RATE\n"),
        ),
        (
            "shop.py",
            "def sell(self, name):\n    self.sold.append(name)\n    return self.stock.pop(name)\n",
            (
                "        price = self.stock.pop(name)\n",
                "",
                '        audit("sell", name)\n',
                "",
                "n price",
                "n self.stock.pop(name)",
            ),
        ),
        (
            "shop.py",
            "import time\nfrom decimal import Decimal, getcontext\n\n"
            "def audit(*words):\n    print(time.time(), *words)\n",
            (
                "t Decimal\n",
                "t Decimal, getcontext\nimport time\n",
                '    line = " ".join(words)\n',
                "",
                "(line)",
                "(time.time(), *words)",
            ),
        ),
        (
            "shop.py",
            "def __init__(self, stock):\n    self.stock = dict(stock)\n    self.sold = []\n\n"
            "def dump(self):\n    return ''\n",
            ("= stock\n", "= dict(stock)\n", "json.dumps(self.sold)", "''"),
        ),
        (
            "shop.py",
            "self.sold.append(name)\n# Nobody reads this.\nlog(name)\nreturn price\n",
            ('audit("sell", name)', "# Nobody reads this.\n        log(name)"),
        ),
        (
            "shop.py",
            "def audit(*words):\n    try:\n        # ... existing code ...\n    except OSError:\n        pass\n\n\n"
            'if __name__ == "__main__":\n',
            (
                '    line = " ".join(words)\n    print(line)\n',
                '    try:\n        line = " ".join(words)\n        print(line)\n    except OSError:\n        pass\n',
            ),
        ),
        (
            "ui/view.jsx",
            "export function List({ items }) {\n  // ...\n"
            '  return (\n    <ul className="list" id={id}>\n      {/* unchanged */}\n    </ul>\n  );\n}\n',
            ('"list">', '"list" id={id}>'),
        ),
        (
            "ui/view.jsx",
            "drop(key) {\n    this.cache.delete(key);\n}\n",
            ("value);\n  }\n", "value);\n  }\n\n  drop(key) {\n    this.cache.delete(key);\n  }\n"),
        ),
        (
            "ui/view.jsx",
            "export class Store {\n  save(key, value) {\n    this.cache.set(key, [value]);\n  }\n}\n",
            ("set(key, value)", "set(key, [value])"),
        ),
        (
            "main.go",
            'func run() error {\n    if ready() {\n        start("server")\n        wait()\n    }\n    return nil\n}\n',
            ('"server")\n', '"server")\n\t\twait()\n'),
        ),
        ("guide.md", "## Help\n\nAsk us.\n", ("app.\n", "app.\n\n## Help\n\nAsk us.\n")),
        ("guide.md", "## Install\n\nRun the installer twice.\n", ("once", "twice")),
        (
            "package.json",
            '{\n  "scripts": {\n    "lint": "eslint"\n  }\n}\n',
            ('"jest"\n', '"jest",\n    "lint": "eslint"\n'),
        ),
        ("package.json", '"scripts": {\n  "test": "vitest"\n}\n', ("jest", "vitest")),
        ("package.json", '"version": "1.1.0"\n', ("1.0.0", "1.1.0")),
        ("ci.yaml", "jobs:\n  lint:\n    retries: 2\n", ("node\n", "node\n    retries: 2\n")),
        ("pyproject.toml", '[project]\nlicense = "MIT"\n', ('"1"\n', '"1"\nlicense = "MIT"\n')),
        ("pyproject.toml", "[tool.mypy]\nstrict = true\n", ("80\n", "80\n\n[tool.mypy]\nstrict = true\n")),
        ("site.css", ".card {\n  color: blue;\n  padding: 1px;\n}\n", ("red", "blue")),
        ("site.css", "h1 {\n  margin: 0;\n}\n", ("1px;\n}\n", "1px;\n}\n\nh1 {\n  margin: 0;\n}\n")),
        (".gitignore", "dist/\n*.log\n", ("dist/\n", "dist/\n*.log\n")),
        ("Makefile", "clean:\n    rm a.out\n", ("main.c\n", "main.c\n\nclean:\n\trm a.out\n")),
    ],
)
def test_an_excerpt_changes_only_what_it_shows(placed, name, block, swaps):
    assert texts(placed(f"Add this:\n{fenced(block, f'code {name}')}")) == changed(name, *swaps)


@pytest.mark.parametrize(
    ("name", "block", "cause"),
    [
        ("shop.py", f"    def sell(self, name):\n{GUARD}", "only its start"),
        ("shop.py", "def audit(*words):\n    print(line, flush=True)\n", "sets line"),
        (
            "shop.py",
            "        self.sold.sort()\n\n    def dump(self, path):\n        return json.dumps(self.sold)\n",
            "body",
        ),
        ("shop.py", "# ...\nlog(1)\n# ...\n", "nothing"),
        ("shop.py", "def fee():\n    rate = 1\n    # ... existing code ...\n", "omission marker"),
        ("shop.py", edit("\n".join(SHOP.splitlines()[24:27]), "def audit(*words): ..."), "omission marker"),
        ("shop.py", "def audit(*words):\n    line = (1\n    print(line)\n", "syntax error"),
        ("shop.py", 'def trace(*words):\n    line = "-".join(words)\n    print(line)\n', "may be new, or a new name"),
        ("shop.py", edit("RATE = 2", "RATE = (2"), "syntax error"),
        ("shop.py", edit("RATE = 2", "RATE = 3\n<<<<<<< HEAD"), "marker of an edit"),
        ("shop.py", "RATE = 2\n<replace>\nRATE = 3\n</replace>\n\n\nclass Shop:\n", "marker of an edit"),
        ("ui/view.jsx", "export function List({ items }) { ... }\n", "omission marker"),
        ("package.json", edit('  "name": "shop",', '  "name": "store"'), "syntax error"),
        ("package.json", '{\n  "name": "shop",\n  "scripts": {\n    "test": "vitest"\n  }\n}\n', "leaves out"),
        ("ci.yaml", edit("name: ci", "name: [ci"), "syntax error"),
        ("pyproject.toml", edit('version = "1"', "version = "), "syntax error"),
        ("site.css", "body {\n  margin: 0;\n  a {\n}\n\n.card {\n", "unbalanced"),
    ],
)
def test_a_block_in_doubt_is_refused_with_its_file(placed, name, block, cause):
    placement = placed(fenced(block, f"code {name}"))
    (outcome,) = placement.refused
    assert cause in outcome.refusal.cause and outcome.refusal.relpath == name and outcome.refusal.can_ask_again
    assert not placement.changes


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


@pytest.mark.parametrize(
    ("lines", "block", "swaps"),
    [
        (
            (25, 27),
            "sys.stdout.write(str(words))",
            ('line = " ".join(words)\n    print(line)', "sys.stdout.write(str(words))"),
        ),
        ((16, 18), "self.sold.append(name)", ('        audit("sell", name)\n', "")),
        (
            (24, 27),
            "def note(text):\n    log(text)",
            ('audit(*words):\n    line = " ".join(words)\n    print(line)', "note(text):\n    log(text)"),
        ),
        ((26, 27), 'def audit(*words):\n    line = " ".join(words)\n    log(line)', ("print(line)", "log(line)")),
        ((9, 22), "def dump(self):\n    return ''", ("json.dumps(self.sold)", "''")),
    ],
)
def test_a_rewrite_replaces_the_selection_unless_it_shows_more_or_less(placed, lines, block, swaps):
    assert texts(placed(fenced(block, "python"), ("shop.py", lines))) == changed("shop.py", *swaps)


def test_only_a_citation_chooses_between_equal_places(sandbox, placed):
    step = "    prepare(order)\n    charge(order)\n    notify(order)\n"
    twice = f"def a(order):\n{step}\n\ndef b(order):\n{step}"
    sandbox.write({"two.py": twice})
    block = step.replace("charge", "bill")
    assert "fits at lines 2 and 8" in placed(fenced(block, "python two.py")).refused[0].refusal.cause
    assert texts(placed(fenced(block, "python two.py:9-11"))) == {"two.py": twice.removesuffix(step) + block}


PARSE = """KINDS = [
    1,
]


def parse(text):
    try:
        return loads(text)
    except ValueError:
        return loads(text.strip())
    except TypeError:
        return None


LIMIT = 1

# Writing
"""


@pytest.mark.parametrize(
    "block",
    [
        "]\n\n\ndef parse(text: str):\n    try:\n        return loads(text)\n\n\n# ...",
        "]\n\n\ndef parse(text):\n    try:\n        return loads(text)\n    except ValueError:\n        @cached",
        PARSE.replace("None", "0").replace("LIMIT = 1\n\n", ""),
    ],
)
def test_a_block_that_may_or_may_not_remove_what_follows_is_refused(sandbox, placed, block):
    sandbox.write({"parse.py": PARSE})
    assert placed(fenced(block, "python parse.py")).refused


def test_a_name_in_a_string_or_a_parameter_needs_no_line_that_sets_it(sandbox, placed):
    old = (
        "def run(args, path):\n    check(args)\n    names = args.names\n    path = str(path)\n    say('names', path)\n"
    )
    new = "def run(args, path):\n    check(args)\n    say('names', path)\n"
    sandbox.write({"run.py": old})
    assert texts(placed(fenced(new, "python run.py"))) == {"run.py": new}


def test_any_window_of_a_changed_file_is_applied_rightly_or_refused(placed):
    old, right = SHOP.splitlines(), []

    @settings(max_examples=120)
    @given(
        st.sampled_from([11, 15, 16, 17, 25, 26]),
        st.integers(0, 1),
        st.integers(1, 4),
        st.integers(1, 4),
        st.booleans(),
    )
    def check(at, removed, above, below, has_gaps):
        new = [*old[:at], old[at].removesuffix(old[at].lstrip()) + "check(1)", *old[at + removed :]]
        window = new[at - above : at + 1 + below]
        files = placed(
            fenced("\n".join(["# ...", *window, "# ..."] if has_gaps else window), "python shop.py")
        ).changes.files
        # With only blank lines below it, nothing says whether the new line replaces the last of its paragraph.
        if any(window[above + 1 :]):
            assert [file.after.splitlines() for file in files] in ([], [new])
            right.append(bool(files))

    check()
    assert sum(right) > 0.8 * len(right)
