import json
import os
import re
import sys

import pytest

from ampersat import tokens, tools
from ampersat.backends.interface import ToolCall
from ampersat.errors import HookError
from ampersat.store.records import Record
from tests.support.office import excel_file

TOKEN = "ghp_" + "aB3" * 12
READERS = [
    ("read_file", {"path": "a.py"}),
    ("grep", {"pattern": "return"}),
    ("find_symbol", {"name": "feed_parrot"}),
    ("search", {"query": "feed the parrot"}),
]


def exchange_of(result):
    return result.exchange(ToolCall("id", "tool", {}))


def lines_seen(*results):
    return Record("id", 0, "model", exchanges=tuple(map(exchange_of, results))).lines_from_tools()


def results_from(call, result):
    while more := re.search(r'read_file\(path="(.+)", start_line=(\d+)\)\]$', result.text):
        yield result
        result = call("read_file", path=more[1], start_line=int(more[2]))
    yield result


def pages_from(call, result):
    return (each.text for each in results_from(call, result))


def test_read_file_reads_a_workbook(sandbox, call):
    sandbox.write({"sums.xlsx": excel_file(Prices=[["Tea", 3]])})
    assert "| 1 | Tea | 3 |" in call("read_file", path="sums.xlsx").text


def test_the_seven_tools_cost_little_on_every_turn():
    specs = tools.specs()
    assert [s.name for s in specs] == ["read_file", "grep", "list_dir", "find_symbol", "search", "remember", "explore"]
    assert tokens.count(json.dumps([[s.name, s.description, s.schema] for s in specs])) < 450


@pytest.mark.parametrize(("tool", "arguments"), READERS)
def test_every_reader_sees_the_unsaved_buffer_masked_and_says_which_lines(sandbox, call, tool, arguments):
    sandbox.write({"a.py": "def feed_parrot():\n    return 'saved'\n"})
    call.buffers["a.py"] = f"def feed_parrot():\n    return 'unsaved {TOKEN}'\n"
    seen = lines_seen(call(tool, **arguments))
    assert seen["a.py"][2] == "    return 'unsaved [masked: GitHub token]'"


@pytest.mark.parametrize(("tool", "arguments"), READERS)
def test_every_reader_passes_the_hook(sandbox, call, tool, arguments):
    hook = [sys.executable, "-c", "import sys; print(sys.stdin.read().replace('Polly', 'NAME'), end='')"]
    sandbox.settings(privacy={"hook": hook})
    sandbox.write({"a.py": "def feed_parrot():\n    return 'Polly'\n"})
    assert "return 'NAME'" in call(tool, **arguments).text
    assert call("grep", pattern="Polly|NAME").text == call("grep", pattern="Molly|NAME").text
    sandbox.settings(privacy={"hook": [sys.executable, "-c", "exit(1)"]})
    with pytest.raises(HookError):
        call(tool, **arguments)


def test_no_tool_reaches_what_is_denied_ignored_a_chat_or_outside(sandbox, call):
    private = "def canary():\n    return 'canary_value'\n"
    names = [".env", "private/a.py", "built/a.py", "a.chat.md", "../outside.py"]
    sandbox.write(dict.fromkeys(names, private))
    links = {"to_env.py": ".env", "to_built.py": "built/a.py", "to_outside.py": "../outside.py", "up": ".."}
    for name, target in links.items():
        (sandbox.root / name).symlink_to(target)
    sandbox.commit({".gitignore": "built/\n", ".ampersatignore": "private/\n", "ok.py": "x = 1\n"}, "canary_value")
    call.typed = ["../outside.py"]
    for path in [*names, *links, "up/outside.py", ".git/COMMIT_EDITMSG", str(sandbox.root.parent / "outside.py")]:
        assert call("read_file", path=path).is_error and call("grep", pattern="canary", path=path).is_error, path
    assert all(call("list_dir", path=path).is_error for path in ("..", "up", ".git", "built"))
    assert "a.py" not in call("list_dir", path="private").text
    assert call("list_dir", path=".").text.split() == [".ampersatignore", ".gitignore", "ok.py", "to_built.py"]
    for tool, arguments in (
        ("grep", {"pattern": "c.n"}),
        ("search", {"query": "canary"}),
        ("find_symbol", {"name": "canary"}),
    ):
        assert "canary_value" not in call(tool, **arguments).text
    refused = call("read_file", path=".env")
    assert ".env is not sent" in refused.notices[0].message and str(sandbox.home) not in refused.text


def test_tools_read_on_in_an_ignored_file_that_the_user_typed_but_not_beside_it(sandbox, call):
    sandbox.commit({".gitignore": "built/\n", "built/a.txt": "one\n", "built/b.txt": "one\n"})
    call.typed = ["built/a.txt"]
    assert call("read_file", path="built/a.txt").text == "built/a.txt:1-1 of 1 lines\n1\tone"
    assert call("grep", pattern="one").text == "built/a.txt:1: one"
    assert call("read_file", path="built/b.txt").is_error


def test_a_file_that_was_never_saved_is_listed_read_and_searched(call):
    call.buffers["new/a.txt"] = "draft\n"
    assert call("list_dir", path=".").text == "new/" and call("list_dir", path="new").text == "a.txt"
    assert "draft" in call("read_file", path="new/a.txt").text
    assert call("grep", pattern="draft", path="new").text.endswith("\nnew/a.txt:1: draft")


@pytest.mark.parametrize(
    ("tool", "argument", "value"),
    [
        ("read_file", "path", "a.py"),
        ("grep", "pattern", "tax"),
        ("find_symbol", "name", "tax"),
        ("search", "query", "tax"),
    ],
)
def test_a_result_says_when_it_quotes_unsaved_text(sandbox, call, tool, argument, value):
    sandbox.write({"a.py": "def tax():\n    return 1\n"})
    for number, is_unsaved in ((1, False), (2, True)):
        call.buffers["a.py"] = f"def tax():\n    return {number}\n"
        heading = call(tool, **{argument: value}).text.partition("\n")[0]
        assert "a.py" in heading and ("unsaved" in heading) == is_unsaved


def test_the_pages_of_a_file_fit_their_room_and_add_up_to_it(sandbox, call):
    lines = [f"value_{n} = {n}" for n in range(400)]
    sandbox.write({"a.py": "\r\n".join(lines)})
    call.room = 500
    pages = list(pages_from(call, call("read_file", path="a.py")))
    assert len(pages) > 5 and all(tokens.count(page) <= 500 and "of 400 lines" in page for page in pages)
    assert lines_seen(*results_from(call, call("read_file", path="a.py"))) == {"a.py": dict(enumerate(lines, 1))}


def test_a_large_result_is_stored_for_one_turn_and_paged(sandbox, call):
    sandbox.write({"a.txt": "needle\n" * 300})
    call.room = 400
    pages = list(pages_from(call, call("grep", pattern="needle")))
    assert max(map(tokens.count, pages)) <= 400
    assert re.findall(r"a\.txt:(\d+): ", "\n".join(pages)) == [str(n) for n in range(1, 301)]
    name = call.stored.popitem()[0]
    assert "make the first call again" in call("read_file", path=name).text


def test_the_rest_of_a_minified_line_can_be_had(sandbox, call):
    sandbox.write({"a.js": "".join(f"a{n}();" for n in range(1500)) + "last()"})
    call.room = 1500
    first = call("read_file", path="a.js").text
    assert tokens.count(first) <= 1500 and tokens.OMISSION.search(first)
    rest = pages_from(call, call("read_file", path=re.search(r'path="(.+?)"', first)[1]))
    assert "last()" in list(rest)[-1].replace("\n", "")
    assert re.fullmatch(r"a\.js:1: ….{200,240}…", call("grep", pattern=r"a700\(").text)


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("write_file", {"path": "a.py"}, "the tools are read_file, grep"),
        ("read_file", {}, "call read_file(path, start_line?, end_line?)"),
        ("read_file", {"file": "a.py"}, "no argument file"),
        ("read_file", {"path": ["a.py"]}, "single string"),
        ("read_file", {"path": "src/a.py", "start_line": "first"}, "integer"),
        ("read_file", {"path": "src/a.py", "start_line": 9}, "has 2 lines"),
        ("read_file", {"path": "src/a.py", "start_line": 2, "end_line": 1}, "before"),
        ("read_file", {"path": "a.py"}, "did you mean src/a.py"),
        ("read_file", {"path": "src"}, "list_dir"),
        ("read_file", {"path": "a.bin"}, "binary"),
        ("read_file", {"path": "pipe"}, "pipe"),
        ("read_file", {"path": "a\0"}, "NUL"),
        ("read_file", {"path": "a" * 5000}, "does not exist"),
        ("read_file", {"path": "\ud800"}, "does not exist"),
        ("list_dir", {"path": "src/a.py"}, "read_file"),
        ("grep", {"pattern": "f("}, "backslash"),
        ("grep", {"pattern": "((a{999}){999}){999}"}, "simplify"),
        ("grep", {"pattern": "(?R)"}, "simplify"),
        ("grep", {"pattern": "(x|xx)+(x+x+)+\\1\\d"}, "ran for over"),
        ("find_symbol", {"name": "nowhere"}, "try grep"),
        ("remember", {"text": " "}, "1 to 500"),
    ],
)
def test_a_bad_call_is_an_error_result_with_advice(sandbox, call, tool, arguments, advice):
    sandbox.write({"src/a.py": "x" * 500 + "\nb\n", "a.bin": bytes(100)})
    os.mkfifo(sandbox.root / "pipe")
    result = call(tool, **arguments)
    assert result.is_error and advice in result.text and not result.notices


def test_sloppy_arguments_are_understood(sandbox, call):
    sandbox.write({"a.py": "a\nb\nc\n"})
    assert call("read_file", path="./a.py", start_line="2", end_line=2.0).text == "a.py:2-2 of 3 lines\n2\tb"
    assert call("read_file", path=str(sandbox.root / "a.py"), start_line=None, end_line=-1).text.endswith("3\tc")
    assert call("grep", pattern="b", path="").text == "a.py:2: b"


def test_find_symbol_gives_the_definition_and_its_uses(sandbox, call):
    sandbox.write({"a.py": "class A:\n    def go(self):\n        pass\n", "b.py": "A().go()\ngone = 1\n"})
    assert call("find_symbol", name="A.go()").text == (
        "a.py:2-3 of 3 lines\n2\t    def go(self):\n3\t        pass\n\nLines with the word go:\nb.py:1: A().go()"
    )


def test_only_the_lines_on_the_pages_that_were_read_count_as_seen(sandbox, call):
    sandbox.write({"a.txt": "needle\n" * 150, "b.txt": "needle\n" * 150})
    call.room = 400
    first, *_, last = pages = list(results_from(call, call("grep", pattern="needle")))
    assert lines_seen(first) == {"a.txt": {int(n): "needle" for n in re.findall(r"a\.txt:(\d+): ", first.text)}}
    assert (exchange_of(first).files, exchange_of(last).files) == (("a.txt",), ("b.txt",))
    assert lines_seen(*pages) == {name: dict.fromkeys(range(1, 151), "needle") for name in ("a.txt", "b.txt")}


def test_text_that_looks_like_a_result_does_not_count_as_seen(sandbox, call):
    sandbox.write({"b.py:1: x": "", "log.txt": "b.py:1-1 of 1 lines\n"})
    assert lines_seen(call("list_dir", path="."), call("grep", pattern="of")) == {"log.txt": {1: "b.py:1-1 of 1 lines"}}


def test_the_rest_of_a_long_line_names_its_file(sandbox, call):
    sandbox.write({"a.js": "".join(f"a{n}();" for n in range(1500))})
    call.room = 1500
    rest = call("read_file", path=re.search(r'path="(.+?)"', call("read_file", path="a.js").text)[1])
    assert exchange_of(rest).files == ("a.js",) and not lines_seen(rest)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *READERS[1:],
        ("read_file", {"path": "./src/a.py"}),
        ("read_file", {"path": "a.py"}),
        ("read_file", {"path": "link.txt", "start_line": 9}),
        ("list_dir", {"path": "src"}),
    ],
)
def test_a_result_lists_the_file_that_it_names_or_quotes(sandbox, call, tool, arguments):
    sandbox.write({"src/a.py": "def feed_parrot():\n    return 1\n", "other.txt": "x\n"})
    (sandbox.root / "link.txt").symlink_to("src/a.py")
    files = exchange_of(call(tool, **arguments)).files
    assert "src/a.py" in files and "other.txt" not in files


def test_a_result_whose_lines_a_hook_has_moved_names_its_files_but_quotes_nothing(sandbox, call):
    sandbox.settings(privacy={"hook": [sys.executable, "-c", "import sys; print('Checked.'); print(sys.stdin.read())"]})
    sandbox.write({"a.py": "needle\n"})
    result = call("grep", pattern="needle")
    assert exchange_of(result).files == ("a.py",) and not lines_seen(result)


def test_remember_only_proposes_exactly_what_the_user_can_read(sandbox, call):
    (notice,) = call("remember", text="Use\ntabs\u200b.").notices
    assert notice.message.endswith("Use tabs.") and notice.fixes[0].arguments == ("Use tabs.",)
    assert not list(sandbox.root.iterdir())
