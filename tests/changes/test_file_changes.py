import pytest

from ampersat.changes.change_set import ChangeSet
from ampersat.changes.placing.evidence import evidence_in
from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body
from ampersat.errors import AmpersatError
from ampersat.store.quotes import Quote
from ampersat.store.records import Record, SentAttachment, SentMention, ToolExchange
from ampersat.workspace.buffers import Buffer

CART = '''import math
import os


class Cart:
    """What is being bought."""

    def add(self, item):
        self.items.append(item)

    @property
    def total(self):
        return sum(self.items)


def tax(amount):
    rate = 0.2
    rounded = math.ceil(amount)
    return rounded * rate


def shipping():
    return 5
'''
SHIPPING = "def shipping():\n    return 7\n"
TOKEN = "ghp_" + "aB3" * 12


def mentioned(label, text, first=1, total=None):
    count = text.count("\n")
    lines = first, first + count - 1
    sent = SentAttachment(label, "", path=label, lines=lines, total_lines=total or count, shown=(lines,), original=text)
    return Record("id", 0, "model", mentions=(SentMention(f"@{label}", (sent,)),))


@pytest.fixture
def changes(sandbox):
    sandbox.write({"src/cart.py": CART})
    project = sandbox.project()

    def changes(reply, *records):
        seen = evidence_in(records or [mentioned("src/cart.py", CART)])
        placement = place(blocks_in(Body(reply)), project, seen)
        if placement.refused:
            raise AmpersatError(placement.refused[0].refusal.message)
        return placement.changes.files

    return changes


@pytest.mark.parametrize(
    "reply",
    [
        f"```python\n{SHIPPING}```",
        f"```python src/cart.py\n{SHIPPING}```",
        f"```python:cart.py\n{SHIPPING}```",
        f'```python title="src/cart.py"\n{SHIPPING}```',
        f"```22:23:src/cart.py\n{SHIPPING}```",
        f"```python\n# File: src\\cart.py\n\n{SHIPPING}```",
        f"### 1. **`src/cart.py`**\n\n~~~\n{SHIPPING}~~~",
        f"`Cart.total` is fine, e.g. as is. In cart.py, do this:\n```py\n{SHIPPING}```",
        "1. Change it:\n   ```python\n   def shipping():\n       return 7\n   ```",
        "> ```diff\n> -    return 5\n> +    return 7\n> ```",
        f"```python\r\n{SHIPPING.replace(chr(10), chr(13) + chr(10))}```\r\n",
        f"```python\n{CART.replace('return 5', 'return 7')}```",
        f"```python\nimport math\n\n{SHIPPING}```",
    ],
)
def test_a_block_finds_its_file_and_place(changes, reply):
    (change,) = changes(reply)
    assert change.after == CART.replace("return 5", "return 7")
    assert ChangeSet((change,)).summary == "src/cart.py (+1 -1)" and not change.cautions


@pytest.mark.parametrize(
    ("block", "old", "new"),
    [
        ("def total(self):\n    return 0", "return sum(self.items)", "return 0"),
        ("class Cart:\n    def add(self, item):\n        pass", "self.items.append(item)", "pass"),
        (
            "class Cart:\n    def clear(self):\n        pass",
            "sum(self.items)\n",
            "sum(self.items)\n\n    def clear(self):\n        pass\n",
        ),
        ("import re\n\ndef shipping():\n    return 5", "import os\n", "import os\nimport re\n"),
        ("def fee():\n    pass\n\n\ndef shipping():\n    return 5", "def ship", "def fee():\n    pass\n\n\ndef ship"),
        ("def fee():\n    pass", "return 5\n", "return 5\n\n\ndef fee():\n    pass\n"),
        ("rate = 0.2\nrounded = round(amount)\nreturn rounded * rate", "math.ceil", "round"),
        ("    self.items.append(item)\n    log()\n\n@property", "append(item)\n", "append(item)\n        log()\n"),
        (CART.replace("import os\n", "").rstrip(), "import os\n", ""),
    ],
)
def test_only_what_the_block_speaks_of_changes(changes, block, old, new):
    assert changes(f"```python src/cart.py\n{block}\n```")[0].after == CART.replace(old, new)


@pytest.mark.parametrize(
    ("name", "text", "block"),
    [
        ("a.ts", "class A {\n  b() {\n    return 1;\n  }\n\n  c() {\n    go();\n  }\n}\n", "b() {\n  return 2;\n}"),
        ("A.java", "class A {\n  int b() {\n    return 1;\n  }\n  int c() { go(); }\n}\n", "int b() {\n  return 2;\n}"),
        (
            "a.go",
            "package a\n\n// B is b.\nfunc (a A) B() int {\n\treturn 1\n}\n",
            "func (a A) B() int {\n\treturn 2\n}",
        ),
        ("a.rs", "struct A;\nimpl A {\n  fn b() -> u8 { 1 }\n  fn c() {}\n}\n", "impl A {\n  fn b() -> u8 { 2 }\n}"),
        ("a.md", "# A\n\nIntro.\n\n## B\n\nIt is 1.\n\n## C\n\nMore.\n", "## B\n\nIt is 2."),
        ("a.yaml", "a: x\nb:\n  c: 1\n  d: y\ne: z\nf: w\n", "b:\n  c: 2\n  d: y"),
    ],
)
def test_other_languages(sandbox, changes, name, text, block):
    sandbox.write({name: text})
    assert changes(f"```{name}\n{block}\n```")[0].after == text.replace("1", "2")


def test_a_block_like_the_mentioned_lines_replaces_them(changes):
    record = mentioned("src/cart.py", "    rounded = math.ceil(amount)\n", first=18, total=23)
    assert changes("```python\nrounded, _ = math.modf(amount)\n```", record)[0].after == CART.replace(
        "rounded = math.ceil", "rounded, _ = math.modf"
    )


def test_one_diff_changes_one_file_and_creates_another(changes):
    diff = (
        "--- a/src/cart.py\n+++ b/src/cart.py\n@@\n-import os\n--- /dev/null\n+++ b/lib/new.py\n@@ -0,0 +1 @@\n+a = 1\n"
    )
    found = changes(f"```diff\n{diff}```")
    assert ChangeSet(found).summary == "src/cart.py, new lib/new.py (+1 -1)" and found[1].after == "a = 1\n"
    assert "-import os\n" in ChangeSet(found).diff() and "+++ b/lib/new.py\n" in ChangeSet(found).diff()


def test_a_new_file_needs_a_label_or_the_word(changes):
    assert changes("Create `lib/new.py`:\n```python\na = 1\n```")[0].relpath == "lib/new.py"
    assert changes("Create it with `os.path`:\n```python\na = 1\n```") == ()


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("```python ../out.py\na = 1\n```", "outside the project"),
        ("```python\n# ~/out.py\na = 1\n```", "outside the project"),
        ("```diff\n--- /dev/null\n+++ /elsewhere/out.py\n+a\n```", "outside the project"),
        ("```python link/out.py\na = 1\n```", "outside the project"),
        ("```diff\n--- /dev/null\n+++ b/.git/hooks/pre-commit\n+a\n```", r"\.git"),
        ("```diff\n--- /dev/null\n+++ b/.env\n+a\n```", "secrets"),
        ("```diff\n--- /dev/null\n+++ b/src/cart.py\n+a\n```", "exists already"),
        ("```diff\n--- a/gone.py\n+++ b/gone.py\n-a\n+b\n```", "does not exist"),
        ('```python\ndef shipping():\n    return "[masked: secret]"\n```', "overwrite a secret"),
        ("```python\ndef shipping():\n[... 40 tokens omitted ...]\n```", "omission marker"),
        ("```python\ndef shipping():\n    ret", "cut off"),
    ],
)
def test_refusals(sandbox, changes, reply, cause):
    (sandbox.root / "link").symlink_to(sandbox.root.parent)
    with pytest.raises(AmpersatError, match=cause):
        changes(reply)


def test_a_name_that_two_files_or_two_definitions_have_is_ambiguous(sandbox, changes):
    sandbox.write({"old/cart.py": CART, "two.py": "class A:\n    def f(s): 1\nclass B:\n    def f(s): 2\n"})
    for reply in (f"```cart.py\n{SHIPPING}```", "```two.py\ndef f(s): 3\n```"):
        with pytest.raises(AmpersatError, match="ambiguous"):
            changes(reply, Record("id", 0, "model"))
    assert changes(f"```cart.py\n{SHIPPING}```")[0].relpath == "src/cart.py", "the model saw only this one"
    with pytest.raises(AmpersatError, match=r"fits (src|old)/cart\.py, (src|old)/cart\.py"):
        changes(f"```python\n{SHIPPING}```", mentioned("src/cart.py", CART), mentioned("old/cart.py", CART))


def test_a_secret_is_never_replaced_by_what_the_model_made_up_for_it(sandbox, changes):
    sandbox.write({"key.py": f'def key():\n    return "{TOKEN}"\n'})
    with pytest.raises(AmpersatError, match="line 2 is masked"):
        changes('```key.py\ndef key():\n    return "YOUR_TOKEN"\n```')


READ = Record(
    "id",
    0,
    "m",
    exchanges=(
        ToolExchange(
            "read_file",
            {},
            "src/cart.py:22-23 of 23 lines\n22\tdef shipping():\n23\t    return 5",
            quotes=(Quote("src/cart.py", 1, ((22, 1, 2),)),),
        ),
    ),
)


@pytest.mark.parametrize("record", [mentioned("src/cart.py", CART), READ])
def test_unsaved_work_in_the_replaced_lines_is_refused_and_elsewhere_it_is_kept(sandbox, changes, record):
    path, editor = sandbox.root / "src/cart.py", sandbox.apps[0].editor
    editor.put(Buffer(path.as_uri(), path, "cart.py", CART.replace("return 5", "return 6"), CART))
    with pytest.raises(AmpersatError, match="lines 22-23 have changed since the model saw them"):
        changes(f"```python\n{SHIPPING}```", record)
    editor.put(Buffer(path.as_uri(), path, "cart.py", f"# Mine.\n{CART}", CART))
    (change,) = changes(f"```python\n{SHIPPING}```", record)
    assert (
        change.after == "# Mine.\n" + CART.replace("return 5", "return 7")
        and "other places" in change.cautions[0].message
    )


def test_a_whole_file_is_refused_after_any_change(sandbox, changes):
    sandbox.write({"src/cart.py": CART.removeprefix("import math\n")})
    with pytest.raises(AmpersatError, match="have changed"):
        changes(f"```python\n{CART.replace('return 5', 'return 7')}```")


def test_a_change_that_a_later_turn_told_the_model_about_is_no_obstacle(sandbox, changes):
    sandbox.write({"src/cart.py": CART.replace("return 5", "return 6")})
    told = SentAttachment("", "", "changed", path="src/cart.py", diff="@@ -23 +23 @@\n-    return 5\n+    return 6\n")
    later = Record("id", 0, "model", mentions=(SentMention("", (told,)),))
    (change,) = changes(f"```python\n{SHIPPING}```", mentioned("src/cart.py", CART), later)
    assert change.after.endswith("return 7\n") and not change.cautions


def test_without_a_record_the_preview_says_so(changes):
    assert (
        ChangeSet(changes(f"```src/cart.py\n{SHIPPING}```", Record("id", 0, "model"))).diff().startswith("# No record")
    )


def test_lines_that_were_cut_from_the_mention_are_not_replaced_unseen(changes):
    cut = SentAttachment(
        "", "", cut=True, path="src/cart.py", lines=(1, 23), total_lines=23, shown=((1, 22),), original=CART
    )
    record = Record("id", 0, "model", mentions=(SentMention("", (cut,)),))
    with pytest.raises(AmpersatError, match="line 23, which the model never saw"):
        changes(f"```python\n{SHIPPING}```", record)
    assert changes(f"```python\n{SHIPPING}```", record, READ)[0].after.endswith("return 7\n")
