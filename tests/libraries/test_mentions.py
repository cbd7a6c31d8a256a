import shutil
import threading

import pytest
from lsprotocol import types

from ampersat.chat.mentions import being_typed
from ampersat.context.mentions import complete_mention
from ampersat.index.build.updating import Updater
from ampersat.project.read_mode import ReadMode
from tests.support.editor import soon
from tests.support.installing import PARCEL_FILES, SITE, WITH_PARCEL, distribution, package
from tests.support.model_server import Answer
from tests.support.reading import complaint, read, sent
from tests.support.sandbox import Sandbox, eventually


@pytest.fixture
def scope(sandbox):
    sandbox.commit(WITH_PARCEL | distribution("six", "1.16.0", {"six.py": "def wraps():\n    return 'WRAPPED'\n"}))
    return sandbox.scope()


def offered(scope, typed):
    return [each.text for each in complete_mention(typed, scope, 30)]


def labels(scope, mention):
    return [each.label for each in read(scope, mention).attachments]


def test_a_file_its_lines_and_a_listing_are_named_with_the_version(scope):
    for mention, label in {
        "@lib:parcel/_scale.py.": "lib:parcel/_scale.py",
        "@lib:parcel/_scale.py:5-7": "lib:parcel/_scale.py:5-7",
        "@lib:parcel/_scale.py#tare": "lib:parcel/_scale.py:9-10",
        "@lib:parcel@2.4.1/_base.py": "lib:parcel/_base.py",
        "@lib:parcel/": "lib:parcel/",
        "@:lib:parcel/testing": "lib:parcel/testing/",
    }.items():
        [attachment] = read(scope, mention).attachments
        assert (attachment.label, dict(attachment.attributes)["library"]) == (label, "py-parcel 2.4.1")
    assert sent(scope, "@lib:parcel/") == "testing/\n  fakes.py\n__init__.py\n_base.py\n_scale.py\n"
    assert sent(scope, "@lib:six.py:2") == "    return 'WRAPPED'\n"
    assert "not a file in py-parcel 2.4.1; did you mean lib:parcel/_scale.py?" in complaint(
        scope, "@lib:parcel/scale.py"
    )
    assert "did you mean lib:parcel/?" in complaint(scope, "@lib:parcle/a.py")


def test_the_projects_own_files_keep_their_labels_and_its_index_stays_its_own(scope, sandbox):
    sandbox.write({"lib": "one\ntwo\n"})
    assert sent(scope, "@lib:2") == "two\n" and "WEIGHED" in sent(scope, "@#parcel.Scale.weigh")
    assert read(scope, "@lib: is this ours?").length == len("@lib")
    assert labels(scope, f"@{SITE}/six.py") == [f"{SITE}/six.py"]
    assert scope.project.catalog.file_count() == 3


def test_a_python_name_is_followed_through_exports_aliases_and_bases(scope):
    for mention, body in {
        "@#parcel.Scale.weigh": "WEIGHED",
        "@#Scale.weigh": "WEIGHED",
        "@#parcel.Scale.close": "CLOSED",
        "@#parcel.plug_in": "PLUGGED",
        "@#parcel.testing.fakes.Scale.weigh": "FAKED",
        "@#Device.close": "CLOSED",
        "@#tare": "TARED",
        "@#six.wraps": "WRAPPED",
    }.items():
        assert body in sent(scope, mention), mention
    reading = read(scope, "@#Scale.weigh")
    assert [each.label for each in reading.attachments] == ["lib:parcel/_scale.py:5-7", "app.py:4-5"]
    assert "py-parcel 2.4.1" in reading.about and reading.location.path.name == "_scale.py"
    assert complaint(scope, "@#parcel.Scale.weight").endswith("py-parcel 2.4.1; did you mean @#parcel.Scale.weigh?")
    assert "write @lib:parcel/" in complaint(scope, "@#parcel")


def test_a_bare_name_needs_an_import_and_yields_to_the_projects_own(scope, sandbox):
    assert "not defined in this project" in complaint(scope, "@#wraps")
    sandbox.write({"own.py": "class Scale:\n    def weigh(self):\n        return 'OURS'\n"})
    scope = sandbox.scope()
    assert labels(scope, "@#Scale.weigh")[0] == "own.py:2-3"
    assert not list((sandbox.home / "cache").glob("index-v*/lib-*"))


def test_a_stub_stands_in_for_compiled_code_and_a_base_may_be_in_another_library(sandbox):
    fast = {"fast/__init__.py": "from parcel import Scale\nclass Quick(Scale): ...\n", "fast/core.so": ""}
    stubs = {"fast-stubs/core.pyi": "def dumps(value: object) -> str: ...\n"}
    sandbox.commit(WITH_PARCEL | distribution("fast", "1", fast) | distribution("types-fast", "2", stubs))
    scope = sandbox.scope()
    assert labels(scope, "@#fast.core.dumps") == ["lib:fast-stubs/core.pyi"]
    assert labels(scope, "@#fast.Quick.tare") == ["lib:parcel/_scale.py:9-10"]


def test_a_script_sends_its_declaration_and_its_code(sandbox):
    client = "export class Client {\n  send() { return 'SENT' }\n}\n"
    bundled = {
        "dist/index.d.ts": "export { _ as Client } from './chunk.js';\n",
        "dist/chunk.d.ts": "declare class Client {\n  send(): string;\n}\nexport { Client as _ };\n",
        "dist/chunk.js": client,
        "src/client.ts": client,
    }
    types = (
        "export = _;\ndeclare const _: _.Static;\ndeclare namespace _ {\n  interface Static {\n    pad(): 1;\n  }\n}\n"
    )
    sandbox.commit(
        {".gitignore": "node_modules/\ndist/\n", "a.ts": "import { Client } from '@acme/http';\n"}
        | package("@acme/http", "1.2.3", bundled, exports={".": {"types": "./dist/index.d.ts"}})
        | package("left", "1.0.0", {"pad.js": "function pad() {}\n", "b.js": "class B {\n  trim() {}\n}\n"})
        | package("@types/left", "1.1.0", {"index.d.ts": types})
    )
    scope = sandbox.scope()
    both = ["lib:@acme/http/dist/chunk.d.ts:2-2", "lib:@acme/http/src/client.ts:2-2"]
    assert labels(scope, "@#Client.send") == labels(scope, "@#acme.http.Client.send") == both
    assert labels(scope, "@#left.pad") == ["lib:@types/left/index.d.ts:5-5", "lib:left/pad.js"]
    assert "did you mean @#left.B.trim?" in complaint(scope, "@#left.trim")
    assert "SENT" in sandbox.ask("Explain @lib:@acme/http/src/client.ts, please")
    assert being_typed("see @lib:@ac") == 4 and offered(scope, "@lib:@ac")[0] == "@lib:@acme/http/"


def test_an_imported_name_means_what_the_importing_code_gets(sandbox):
    code = {"index.js": "export function pad() {}\n"}
    sandbox.commit(
        {".gitignore": "node_modules/\n", "web/a.js": "import { pad } from 'left';\nfunction cookies() {}\n"}
        | package("left", "1.0.0", code)
        | package("left", "2.0.0", code, "web/node_modules")
        | package("pad", "1.0.0", code)
        | package("cookie", "1.0.0", code)
    )
    scope = sandbox.scope()
    assert labels(scope, "@#pad") == ["lib:left@2.0.0/index.js"]
    assert labels(scope, "@#left.pad") == ["lib:left/index.js"]
    assert "did you mean @#cookies?" in complaint(scope, "@#cookie")


def test_rust_and_go_names_are_found_across_their_files(sandbox, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(sandbox.root.parent / "cargo"))
    monkeypatch.setenv("GOMODCACHE", str(sandbox.root.parent / "mod"))
    crate, module = "../cargo/registry/src/r/tiny-json-1.0.0/src", "../mod/x.io/web/v2@v2.1.0"
    sandbox.commit(
        {
            "Cargo.lock": "[[package]]\nname = 'tiny-json'\nversion = '1.0.0'\nsource = 'registry+r'\n",
            f"{crate}/lib.rs": "mod value;\nmod old;\npub use crate::value::Value;\n",
            f"{crate}/value.rs": "pub struct Value;\n",
            f"{crate}/old.rs": "pub struct Value;\n",
            f"{crate}/access.rs": "impl Value {\n    pub fn get(&self) {}\n}\n",
            "go.mod": "require x.io/web/v2 v2.1.0\n",
            "main.go": 'package main\nimport "x.io/web/v2/group"\n',
            f"{module}/engine.go": "package web\ntype Engine struct {\n\tRouter\n}\n",
            f"{module}/router.go": "package web\ntype Router struct{}\nfunc (r *Router) Get() {}\n",
            f"{module}/group/group.go": "package group\ntype Router struct{}\nfunc (r *Router) Get() {}\n",
        }
    )
    scope = sandbox.scope()
    assert labels(scope, "@#tiny_json::Value") == ["lib:tiny-json/src/value.rs"]
    assert labels(scope, "@#tiny_json::Value::get") == ["lib:tiny-json/src/access.rs:2-2"]
    assert labels(scope, "@#web.Engine.Get") == ["lib:x.io/web/v2/router.go:3-3"]
    assert (
        labels(scope, "@#group.Router.Get") == labels(scope, "@#Router.Get") == ["lib:x.io/web/v2/group/group.go:3-3"]
    )


def test_libraries_their_files_and_their_names_complete(scope, sandbox):
    sandbox.write({f"{SITE}/parcel/__pycache__/a.pyc": ""})
    scope.project.catalog.wait()
    assert "@lib:" in offered(scope, "@lib") and offered(scope, "@lib:") == ["@lib:parcel/", "@lib:six.py"]
    assert offered(scope, "@lib:parcel/t")[0] == "@lib:parcel/testing/"
    assert "@lib:parcel/__pycache__/" not in offered(scope, "@lib:parcel/")
    assert eventually(lambda: offered(scope, "@lib:parcel/fak")) == ["@lib:parcel/testing/fakes.py"]
    assert offered(scope, "@lib:parcel/_scale.py#wei")[0] == "@lib:parcel/_scale.py#Scale.weigh"
    assert offered(scope, "@#par") == ["@#parcel."] and offered(scope, "@#parcel.Sc")[0] == "@#parcel.Scale"
    assert offered(scope, "@#parcel.Scale.") == [f"@#parcel.Scale.{name}" for name in ("close", "tare", "weigh")]


def test_typing_does_not_wait_for_a_librarys_index(sandbox, monkeypatch):
    sandbox.commit(WITH_PARCEL)
    scope, may_index, apply = sandbox.scope(mode=ReadMode.TYPING), threading.Event(), Updater.apply
    scope.project.catalog.wait()
    monkeypatch.setattr(Updater, "apply", lambda *arguments: may_index.wait() and apply(*arguments))
    assert read(scope, "@#parcel.Scale.weigh").about == "py-parcel 2.4.1 is still being indexed."
    assert eventually(lambda: offered(scope, "@#parcel.Sc")) == ["@#parcel.Sc"]
    assert "WEIGHED" in sent(scope, "@lib:parcel/_scale.py")
    may_index.set()
    assert eventually(lambda: read(scope, "@#tare").state == "read")


def test_projects_share_one_index_for_a_version(scope, sandbox):
    other = Sandbox(sandbox.root.parent / "other", sandbox.home, sandbox.model)
    other.commit(WITH_PARCEL)
    assert "WEIGHED" in sent(scope, "@#parcel.Scale.weigh") and "WEIGHED" in other.ask("@#parcel.Scale.weigh")
    assert len(list((sandbox.home / "cache").glob("index-v*/lib-py-parcel-2-4-1-*"))) == 1


async def test_an_editor_hovers_follows_and_checks_a_librarys_names(sandbox, editor):
    sandbox.commit(WITH_PARCEL)
    sandbox.model.answers.append(Answer(("Call `parcel.Scale.calibrate()` first. See `lib:parcel/_scale.py:6`.",)))
    chat = editor.open("Explain @#Scale.weigh\n")

    async def hovered():
        return "WEIGHED" in (text := await chat.hover("@#Scale") or "") and text

    async def target(needle):
        place = await editor.client.text_document_definition_async(types.DefinitionParams(chat.id, chat.at(needle)))
        return place.uri.rpartition("site-packages/")[2], place.range.start.line + 1

    assert "2.4.1" in await soon(hovered) and await target("@#Scale") == ("parcel/_scale.py", 5)
    await chat.send()
    assert await target("lib:parcel") == ("parcel/_scale.py", 6)
    assert (await chat.diagnostic("no-such-name")).message.endswith("Scale in py-parcel 2.4.1 has no calibrate")


def test_a_turn_replays_as_it_was_sent_after_an_upgrade_and_after_removal(sandbox):
    sandbox.commit(WITH_PARCEL)
    sandbox.send("Explain @#parcel.Scale.weigh")
    sandbox.send("Why?")
    assert "WEIGHED" in sandbox.model.last and "<changed" not in sandbox.model.last
    shutil.rmtree(sandbox.root / ".venv")
    newer = {name: text.replace("WEIGHED", "MEASURED") for name, text in PARCEL_FILES.items()}
    sandbox.write(distribution("py-parcel", "3.0", newer))
    sandbox.send("And now?")
    assert 'library="py-parcel 2.4.1"' in sandbox.model.last and '+        return "MEASURED"' in sandbox.model.last
    shutil.rmtree(sandbox.root / ".venv")
    sandbox.send("And now?")
    assert "WEIGHED" in sandbox.model.last and "deleted since" in sandbox.model.last
    sandbox.write({".ampersatignore": "lib:parcel/\n"})
    sandbox.send("And now?")
    assert "WEIGHED" not in sandbox.model.last
