"""Blocks that do not say what they replace."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.markdown import fenced
from tests.changes.shop import CLEAR, GUARD, SHOP, changed, edit, texts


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


def method(name, error="Unsupported"):
    doc = '        """Only text pages have this,\n        so others raise.\n        """\n'
    return f'    def {name}(self):\n{doc}        raise {error}("the page is not text")\n\n'


def test_a_new_method_that_repeats_its_neighbours_removes_none_of_them(sandbox, placed):
    above, below = f"class Page:\n{method('text', 'AttributeError')}{method('css')}", method("xpath").rstrip() + "\n"
    sandbox.write({"page.py": above + below})
    for context in (2, 3):
        block = [*above.splitlines()[-context:], *method("json").splitlines(), *below.splitlines()[:context]]
        assert texts(placed(fenced("\n".join(block), "python page.py"))) == {"page.py": above + method("json") + below}


def option(name):
    return f'parser.add_argument(\n    "--{name}",\n    default=None,\n    help="Sets the {name}",\n)\n'


def test_context_that_the_file_repeats_does_not_decide_what_is_removed(sandbox, placed):
    sandbox.write({"cli.py": "".join(map(option, ("width", "theme", "lexer"))) + "args = parser.parse_args()\n"})
    placement = placed(fenced(f")\n{option('padding')}args = parser.parse_args()", "python cli.py"))
    assert "may add to lines" in placement.refused[0].refusal.cause and not placement.changes


def test_a_block_never_leaves_two_versions_of_a_definition(sandbox, placed):
    hour, second, zone = (f'    r"(?P<{name}>[0-9]+)"\n' for name in ("hour", "second", "zone"))
    old = f"TIME = compile(\n{hour}{second})\n\nSTAMP = compile(\n{hour}{second}{zone})\n"
    sandbox.write({"times.py": old})
    block = f"{hour}{second.replace(')', ')$')})\n\nSTAMP = compile(\n{hour}{second}{zone.replace(')', ')?')})"
    assert "define STAMP twice" in placed(fenced(block, "python times.py")).refused[0].refusal.cause


def test_a_new_constant_does_not_join_the_variables_of_the_main_block(sandbox, placed):
    main = '\n\nif __name__ == "__main__":\n    console = Console()\n    console.print(SQUARE)\n'
    sandbox.write({"box.py": "SQUARE = 1\n" + main})
    assert texts(placed("Add:\n```python box.py\nROUND = Box(2)\n```")) == {
        "box.py": "SQUARE = 1\nROUND = Box(2)\n" + main
    }


def test_a_closing_bracket_is_too_little_context_to_overrule_a_citation(sandbox, placed):
    short = "function end(change) {\n  if (!enabled) return\n  report(change)\n}\n"
    long = "function listen() {\n  if (!enabled) {\n    warn()\n  } else {\n    add()\n  }\n}\n"
    sandbox.write({"spy.js": f"{short}\n{long}"})
    block = "  if (!enabled) {\n    skip()\n  } else {\n    report(change)\n  }"
    assert "points to line 2" in placed(fenced(block, "js spy.js:2")).refused[0].refusal.cause
