import base64
import hashlib
import os

import pytest

from ampersat.libraries.installed import Libraries
from tests.support.installing import SITE, distribution, package


@pytest.fixture
def found(sandbox):
    """Writes files, and gives each library's relpath with its name and version."""

    def found(files, root="."):
        sandbox.write({".git/HEAD": "", **files})
        found.installed = Libraries([(sandbox.root / root).resolve()]).current()
        return {library.relpath: library.title for library in found.installed.all}

    return found


def linked(found):
    return {library.name for library in found.installed.all if library.linked}


def test_python_libraries_are_named_as_they_are_imported(found):
    assert found(
        distribution("PyYAML", "6.0", {"yaml/__init__.py": "", "yaml/ext/a.py": "", "../../../bin/tool.py": ""})
        | distribution("types-PyYAML", "6.1", {"yaml-stubs/__init__.pyi": ""})
        | distribution("six", "1.16.0", {"six.py": "", "six.pyi": ""})
        | distribution("protobuf", "5.0", {"google/protobuf/__init__.py": ""})
        | distribution("google-auth", "2.0", {"google/auth/__init__.py": ""})
        | distribution("ujson", "5.1", {"ujson.cpython-311-darwin.so": ""})
    ) == {
        "lib:yaml/": "PyYAML 6.0",
        "lib:yaml-stubs/": "types-PyYAML 6.1",
        "lib:six.py": "six 1.16.0",
        "lib:google/protobuf/": "protobuf 5.0",
        "lib:google/auth/": "google-auth 2.0",
    }
    why = found.installed.why_missing
    assert "write lib:yaml" in why("lib:PyYAML/") and "is compiled" in why("lib:ujson")
    assert "did you mean lib:six.py?" in why("lib:six") and "without the standard libraries" in why("lib:json/")


def test_an_active_environment_counts_only_if_the_project_has_none(found, sandbox, monkeypatch):
    site = "../conda/lib/python3.12/site-packages"
    files = {f"{site}/old-1.0.egg-info/PKG-INFO": "Name: old\nVersion: 1.0\n", f"{site}/old/__init__.py": ""}
    sandbox.write(files)
    (sandbox.root / "../conda/lib/python3.1").symlink_to("python3.12")
    monkeypatch.setenv("CONDA_PREFIX", str(sandbox.root.parent / "conda"))
    assert found({}) == {"lib:old/": "old 1.0"} and not linked(found)
    assert found(distribution("own", "2", {"own.py": ""}, "api/env/lib/python3.11/site-packages")) == {
        "lib:own.py": "own 2"
    }


def test_a_conda_environment_is_found_by_the_name_in_its_file(found, sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(sandbox.root.parent))
    files = distribution("six", "1", {"six.py": ""}, "../envs/shop/lib/python3.12/site-packages")
    listed = {"../.conda/environments.txt": f"{sandbox.root.parent}/envs/shop\n", "environment.yml": "name: shop\n"}
    assert found(files | listed) == {"lib:six.py": "six 1"}


def test_poetrys_environment_is_found_by_the_hash_of_the_project(found, sandbox, monkeypatch):
    monkeypatch.setenv("POETRY_CACHE_DIR", str(sandbox.root.parent / "poetry"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(sandbox.root)).digest()).decode()[:8]
    site = "../poetry/virtualenvs/shop-{}-py3.11/lib/python3.11/site-packages".format
    files = distribution("ours", "1", {"ours.py": ""}, site(digest)) | distribution("b", "1", {"b.py": ""}, site("x"))
    assert found({"pyproject.toml": "", **files}) == {"lib:ours.py": "ours 1"}


def test_an_editable_install_is_the_projects_own_code_or_needs_approval(found, sandbox):
    above = sandbox.root.parent
    finder = f"raise SystemExit\nMAPPING: dict[str, str] = {{'flat': '{above}/flat/flat'}}\n"
    assert found(
        distribution("shop", "1", {"_shop.pth": f"{sandbox.root}/src\n"})
        | distribution("shed", "2", {"shed.pth": f"import os\n{above}/shed\n"})
        | distribution("flat", "3", {"__editable___flat_finder.py": finder})
        | {"src/shop/__init__.py": "", "../shed/shed/__init__.py": "", "../flat/flat/__init__.py": ""}
    ) == {"lib:shed/": "shed 2", "lib:flat/": "flat 3"}
    assert linked(found) == {"shed", "flat"}
    assert found.installed.why_missing("lib:shop/") == "shop is this project's own code; mention it in src/shop"


def test_packages_are_found_above_and_below_the_root_and_a_second_version_has_its_own_name(found, sandbox):
    assert found(
        package("left", "1.0.0", {})
        | package("@acme/ui", "2.0.0", {})
        | package("@types/acme__ui", "2.1.0", {})
        | package("left", "0.9.0", {}, "node_modules/@acme/ui/node_modules")
        | package("left", "3.0.0", {}, "apps/web/node_modules")
        | {"node_modules/broken/package.json": "{"},
        "apps",
    ) == {
        "lib:left/": "left 1.0.0",
        "lib:left@0.9.0/": "left 0.9.0",
        "lib:left@3.0.0/": "left 3.0.0",
        "lib:@acme/ui/": "@acme/ui 2.0.0",
        "lib:@types/acme__ui/": "@types/acme__ui 2.1.0",
    }
    imported = found.installed.imported
    assert imported("javascript", "left/pad", sandbox.root / "apps/web/a.ts")[0][0].version == "3.0.0"
    assert [each.name for each in imported("javascript", "@acme/ui", sandbox.root)[0]] == [
        "@acme/ui",
        "@types/acme__ui",
    ]


def test_pnpms_links_are_followed_within_its_store_only(found, sandbox):
    store = "node_modules/.pnpm/{}/node_modules".format
    sandbox.write(package("a", "1.0.0", {}, store("a@1.0.0")) | package("deep", "2.0.0", {}, store("deep@2.0.0")))
    sandbox.write(package("ui", "0.1.0", {}, "packages") | package("far", "1.0.0", {}, ".."))
    for name, target in {"a": f"{store('a@1.0.0')}/a", "ui": "packages/ui", "far": "../far"}.items():
        (sandbox.root / "node_modules" / name).symlink_to(sandbox.root / target)
    assert found({}) == {"lib:a/": "a 1.0.0", "lib:deep/": "deep 2.0.0", "lib:far/": "far 1.0.0"}
    assert linked(found) == {"far"} and "own code" in found.installed.why_missing("lib:ui/")


def test_plug_and_play_is_said_to_be_unsupported(found):
    assert found({".pnp.cjs": ""}) == {} and "Plug'n'Play" in found.installed.why_missing("lib:react/")


def test_crates_come_from_the_registry_a_checkout_or_vendor(found, sandbox, monkeypatch):
    monkeypatch.setenv("CARGO_HOME", str(sandbox.root.parent / "cargo"))
    crates = [("syn", "1.0.9", "registry+r"), ("syn", "2.0.1", "registry+r"), ("gone", "1.0.0", "registry+r")]
    crates += [("forked", "0.1.0", "git+file:///x#abcdef0123"), ("kept", "0.2.0", "registry+r")]
    lock = "[[package]]\nname = 'app'\nversion = '1'\ndependencies = ['syn 2.0.1']\n"
    lock += "".join("[[package]]\nname = '{}'\nversion = '{}'\nsource = '{}'\n".format(*crate) for crate in crates)
    manifest = "[package]\nname = '{}'\nversion = '{}'\n".format
    files = {
        "Cargo.lock": lock,
        "Cargo.toml": "[dependencies]\nnear = { path = '../near' }\n",
        "../near/Cargo.toml": manifest("near", "0.3.0"),
        "../cargo/registry/src/r/syn-1.0.9/src/lib.rs": "",
        "../cargo/registry/src/r/syn-2.0.1/src/lib.rs": "",
        "../cargo/git/checkouts/x-1/abcdef0/core/Cargo.toml": manifest("forked", "0.1.0"),
        "vendor/kept/Cargo.toml": manifest("kept", "0.2.0"),
    }
    titles = found(files)
    assert list(titles) == ["lib:syn/", "lib:syn@1.0.9/", "lib:forked/", "lib:kept/", "lib:near/"]
    assert titles["lib:syn/"] == "syn 2.0.1" and linked(found) == {"near"}
    assert "run `cargo check`" in found.installed.why_missing("lib:gone/")


def test_go_modules_follow_replace_and_vendor(found, sandbox, monkeypatch):
    monkeypatch.setenv("GOMODCACHE", str(sandbox.root.parent / "mod"))
    required = (
        "require (\n\tx.io/Big v1.0.0 // indirect\n\tx.io/old v1.0.0\n\tx.io/near v0.0.0\n)\nrequire x.io/gone v1.0.0\n"
    )
    replaced = "replace x.io/old v1.0.0 => y.io/fork v1.2.0\nreplace (\n\tx.io/near => ../near\n)\n"
    sources = ("../mod/x.io/!big@v1.0.0/a.go", "../mod/y.io/fork@v1.2.0/a.go", "../near/a.go")
    assert found({"go.mod": required + replaced, **dict.fromkeys(sources, "")}) == {
        "lib:x.io/Big/": "x.io/Big v1.0.0",
        "lib:x.io/old/": "y.io/fork v1.2.0",
        "lib:x.io/near/": "x.io/near local",
    }
    assert linked(found) == {"x.io/near"} and "go mod download" in found.installed.why_missing("lib:x.io/gone/a.go")
    assert list(found({"vendor/modules.txt": "", "vendor/x.io/near/a.go": ""})) == ["lib:x.io/near/"]
    assert not linked(found)


def test_damaged_manifests_hide_only_their_own_libraries(found):
    damaged = {"Cargo.lock": "package = [1, [", "Cargo.toml": "dependencies = 1", "go.mod": "require (\nreplace =>"}
    damaged |= {f"{SITE}/bad-1.dist-info/RECORD": b'\xff\0"', "node_modules/odd/package.json": "[]"}
    assert found(damaged | distribution("six", "1", {"six.py": ""})) == {"lib:six.py": "six 1"}


def test_the_search_is_made_again_only_after_an_install(sandbox):
    libraries = Libraries([sandbox.root])
    assert libraries.current() is libraries.current() and not libraries.current().all
    sandbox.write(distribution("six", "1", {"six.py": ""}))
    assert len(libraries.current().all) == 1
    sandbox.write(package("left", "1.0.0", {}))
    assert len(libraries.current().all) == 2


def test_a_linked_environment_or_node_modules_needs_one_approval_for_all_of_it(found, sandbox):
    sandbox.write(package("left", "1.0.0", {}, "../shared") | distribution("six", "1", {"six.py": ""}, f"../{SITE}"))
    (sandbox.root / "node_modules").symlink_to("../shared")
    (sandbox.root / ".venv").symlink_to("../.venv")
    assert list(found({})) == ["lib:six.py", "lib:left/"]
    assert [each.linked for each in found.installed.all] == [sandbox.root.parent / name for name in (SITE, "shared")]
