"""Libraries in tools, stack traces, checked answers and Apply, and the limits that the gate sets for them."""

import os
from dataclasses import replace

import pytest

from ampersat import tools
from ampersat.backends.interface import ToolCall
from ampersat.chat.file import parse
from ampersat.checks.findings import check
from ampersat.code.libraries.frames import library_frames
from ampersat.context.mentions import complete_mention
from ampersat.tools.tool_context import ToolContext
from tests.support.installing import PARCEL_FILES, SITE, WITH_PARCEL, distribution, package
from tests.support.model_server import Answer
from tests.support.reading import complaint, sent
from tests.support.sandbox import conversation


def call(scope, tool, **arguments):
    return tools.run(ToolCall("id", tool, arguments), ToolContext(scope), tools.specs()).text


@pytest.fixture
def scope(sandbox):
    sandbox.commit(WITH_PARCEL | distribution("six", "1.16.0", {"six.py": "WEIGHED = 6\n"}))
    return sandbox.scope()


def test_every_reading_tool_reaches_a_library(scope):
    heading = "lib:parcel/_scale.py:5-7 of 14 lines [py-parcel 2.4.1]"
    assert call(scope, "read_file", path="lib:parcel/_scale.py", start_line=5, end_line=7).startswith(heading)
    assert call(scope, "list_dir", path="lib:") == "lib:parcel/  py-parcel 2.4.1\nlib:six.py  six 1.16.0"
    assert call(scope, "list_dir", path="lib:parcel") == "testing/\n__init__.py\n_base.py\n_scale.py"
    for path in ("lib:parcel/", "lib:parcel/*.py", "lib:parcel@2.4.1/_scale.py"):
        assert call(scope, "grep", pattern="WEIGHED", path=path) == 'lib:parcel/_scale.py:7:         return "WEIGHED"'
    assert call(scope, "grep", pattern="WEIGHED") == "No matches."
    found = call(scope, "find_symbol", name="Scale.weigh")
    assert found.startswith(heading) and "app.py:5:" in found
    assert "WEIGHED" in call(scope, "search", query="weight in grams", library="parcel")
    assert "did you mean lib:parcel/_base.py" in call(scope, "read_file", path="lib:parcel/base.py")
    assert "not an installed library" in call(scope, "search", query="weight", library="requests")


def test_no_link_or_path_leads_out_of_a_library(scope, sandbox):
    sandbox.write({"../outside.py": "def stray():\n    return 'STRAY'\n", "notes.txt": "STRAY\n"})
    for name, target in {"out.py": "../outside.py", "own.txt": "notes.txt", "up": ".."}.items():
        (sandbox.root / SITE / "parcel" / name).symlink_to(sandbox.root / target)
    for path in ("lib:parcel/out.py", "lib:parcel/own.txt", "lib:parcel/up/outside.py", "lib:parcel/../six.py"):
        assert "py-parcel 2.4.1" in complaint(scope, f"@{path}")
        assert "STRAY" not in (text := call(scope, "read_file", path=path)) and "WEIGHED" not in text
    assert not complete_mention("@lib:parcel/up/outs", scope, 30)
    assert "leads out" in complaint(scope, "@lib:parcel/up/") and "not defined" in complaint(scope, "@#parcel.stray")
    assert call(scope, "grep", pattern="STRAY", path="lib:parcel/") == "No matches."


def test_a_library_that_only_the_project_points_to_needs_approval(sandbox):
    sandbox.commit(package("far", "1.0.0", {"index.js": "function go() { return 'FAR' }\n"}, "..") | {"a.js": ""})
    (sandbox.root / "node_modules").mkdir()
    (sandbox.root / "node_modules/far").symlink_to(sandbox.root.parent / "far")
    scope = sandbox.scope()
    assert "approve it" in complaint(scope, "@lib:far/index.js") and "approve it" in complaint(scope, "@#far.go")
    assert "FAR" not in call(scope, "read_file", path="lib:far/index.js")
    sandbox.write({"a.chat.md": "Explain @#far.go\n"})
    sandbox.run("send", "a.chat.md", "--allow", str(sandbox.root.parent / "far"))
    assert "FAR" in sandbox.model.last


@pytest.mark.parametrize("pattern", [".venv/", "lib:parcel/", "lib:parcel/_scale.py", "_scale.py"])
def test_a_denial_holds_by_the_real_path_or_the_lib_path(sandbox, pattern):
    sandbox.commit(WITH_PARCEL | {".ampersatignore": pattern})
    scope = sandbox.scope()
    assert ".ampersatignore" in complaint(scope, "@lib:parcel/_scale.py")
    results = [call(scope, "find_symbol", name="tare"), call(scope, "grep", pattern="TARED", path="lib:parcel/")]
    assert "TARED" not in str(results) and complaint(scope, "@#parcel.Scale.tare")
    assert not library_frames("lib:parcel/_scale.py:10", scope, 3)
    assert not any(b"tare" in file.read_bytes() for file in (sandbox.home / "cache").rglob("*.sqlite*"))


def test_a_denial_by_name_covers_every_version_wherever_it_lies(sandbox):
    sandbox.commit(package("left", "2.0.0", {"a.js": "A"}, "../node_modules") | package("left", "1.0.0", {}))
    assert sent(sandbox.scope(), "@lib:left@2.0.0/a.js") == "A"
    sandbox.write({".ampersatignore": "lib:left/\n"})
    assert ".ampersatignore" in complaint(sandbox.scope(), "@lib:left@2.0.0/a.js")


def test_frames_resolve_from_any_machine_unless_their_version_differs(sandbox, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(sandbox.root.parent / "cargo"))
    monkeypatch.setenv("GOMODCACHE", str(sandbox.root.parent / "mod"))
    others = {
        "Cargo.lock": "[[package]]\nname = 'tiny-json'\nversion = '1.0.0'\nsource = 'registry+r'\n",
        "../cargo/registry/src/r/tiny-json-1.0.0/src/lib.rs": "fn get() {\n}\n",
        "go.mod": "require x.io/Web v1.1.0\n",
        "../mod/x.io/!web@v1.1.0/a.go": "package web\nfunc Get() {}\n",
    }
    sandbox.commit(WITH_PARCEL | others | package("@acme/ui", "1.0.0", {"a.js": "\nfunction draw() {\n}\n"}))
    scope, script = sandbox.scope(), [("lib:@acme/ui/a.js", (2, 3))]
    for trace, expected in {
        f'File "{sandbox.root}/{SITE}/parcel/_scale.py", line 7': [("lib:parcel/_scale.py", (5, 7))],
        r'File "C:\a b\Lib\site-packages\parcel\_scale.py", line 10, in tare': [("lib:parcel/_scale.py", (9, 10))],
        'File "/usr/lib/site-packages/parcel/_scale.py", line 10, in moved': [],
        "at draw (file:///app/node_modules/@acme/ui/a.js:2:5)": script,
        "at /app/node_modules/.pnpm/@acme+ui@1.0.0_react@18.0.0/node_modules/@acme/ui/a.js:2:5": script,
        "at draw (/app/node_modules/.pnpm/@acme+ui@2.0.0/node_modules/@acme/ui/a.js:2:5)": [],
        "at /ci/.cargo/registry/src/x/tiny-json-1.0.0/src/lib.rs:2:1": [("lib:tiny-json/src/lib.rs", (1, 2))],
        "\t/ci/go/pkg/mod/x.io/!web@v1.1.0/a.go:2 +0x1d": [("lib:x.io/Web/a.go", (2, 2))],
        "\t/ci/go/pkg/mod/x.io/!web@v1.0.0/a.go:2 +0x1d": [],
        f'File "{SITE}/parcel/_scale.py", line 700\nFile "app.py", line 5': [],
    }.items():
        assert [(frame.file.relpath, frame.lines) for frame in library_frames(trace, scope, 3)] == expected, trace


def test_a_pasted_or_printed_trace_brings_the_librarys_lines_and_so_does_a_citation(sandbox):
    sandbox.settings(sources=["search"])
    sandbox.commit(WITH_PARCEL)
    trace = f'Traceback:\n  File "{sandbox.root}/{SITE}/parcel/_scale.py", line 7, in weigh\nValueError'
    assert "WEIGHED" in (pasted := sandbox.ask(f"Why?\n\n{trace}")) and "py-parcel 2.4.1" in pasted
    sandbox.run("run", "--", "echo", trace)
    sandbox.model.answers.append(Answer(("It fails in `lib:parcel/_scale.py:10`.",)))
    sandbox.send("Fix @>last")
    assert "WEIGHED" in sandbox.model.last and "TARED" not in sandbox.model.last
    sandbox.send("Why is that?")
    assert "TARED" in sandbox.model.last


def test_a_checked_answer_knows_what_this_version_lacks_and_leaves_open_classes_alone(sandbox):
    open_classes = (
        "import threading\nclass Worker(threading.Thread): ...\nclass Filled: ...\n"
        "class Maker:\n    def __new__(cls): ...\nfor verb in VERBS:\n    setattr(Filled, verb, None)\n"
    )
    more = distribution("py-parcel", "2.4.1", PARCEL_FILES | {"parcel/more.py": open_classes})
    patching = {"patch.py": "from parcel import Scale\nScale.patched = None\n"}
    sandbox.commit(WITH_PARCEL | more | patching)
    scope = sandbox.scope()

    def findings(reply):
        return [each.message for each in check(replace(scope, chat=parse(conversation("How?", reply))))]

    lacking = ["no such method: Scale in py-parcel 2.4.1 has no calibrate"]
    assert findings("Call `Scale.calibrate()`.") == findings("The library has `parcel.Scale.calibrate`.") == lacking
    assert findings("See lib:parcel/_scale.py:90.") == ["no such line: lib:parcel/_scale.py has 14 lines"]
    assert findings("See `lib:parcel/gone.py`.") == ["no such file: lib:parcel/gone.py is not in py-parcel 2.4.1"]
    for name in ("Scale.close", "Scale.patched", "Lazy.any", "more.Worker.any", "more.Filled.any", "more.Maker.any"):
        assert findings(f"Call `parcel.{name}()`.") == [], name
    assert findings("See `Scale._abc_impl` and `Scale.register()`.") == []
    assert findings("Version 3 has `Scale.calibrate()`.") == findings("Call `Device.calibrate()`.") == []


def test_apply_refuses_a_librarys_file_however_it_is_named(sandbox):
    vendored = {"vendor/modules.txt": "", "vendor/x.io/a/a.py": 'return "TARED"\n'}
    sandbox.commit(WITH_PARCEL | vendored | package("left", "1.0.0", {"a.py": 'return "TARED"\n'}))
    (sandbox.root / "alias").symlink_to(f"{SITE}/parcel")
    sandbox.send("Look at @lib:parcel/_scale.py")
    before = sandbox.read()
    names = ("lib:parcel/_scale.py", f"{SITE}/parcel/_scale.py", "alias/_scale.py", "parcel/_scale.py", "_scale.py")
    for name in (*names, "lib:parcel/new.py", "node_modules/left/a.py", "vendor/x.io/a/a.py", ""):
        edit = f'```python {name}\n<<<<<<< SEARCH\nreturn "TARED"\n=======\nreturn 0\n>>>>>>> REPLACE\n```'
        sandbox.write({"a.chat.md": before.replace("Understood.", edit)})
        refusal = sandbox.run("apply", "a.chat.md", fails=True).stderr
        assert "installed library" in refusal or not name, refusal
    assert "TARED" in sandbox.read(f"{SITE}/parcel/_scale.py") and not os.path.exists(sandbox.root / "parcel")
