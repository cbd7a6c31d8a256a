import hashlib
import json
import os
import subprocess
import sys
import time

import pytest

from ampersat.store.approvals import is_trusted, trust
from ampersat.store.folder import Store
from ampersat.store.hook_files import MAX_FILES


def sh(line):
    return ("sh", "-c", line)


def trusted(sandbox, command):
    store = Store(sandbox.root)
    trust(store, command)
    assert is_trusted(store, command)
    return store


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    "command, name",
    [
        (sh("sh tools/r.sh"), "tools/r.sh"),
        (sh("cat|./r;true"), "r"),
        (sh("true&&sh<r"), "r"),
        (sh(". ./r"), "r"),
        (sh('eval "$(cat r.txt)"'), "r.txt"),
        (sh("eval `cat r.txt`"), "r.txt"),
        (sh("sh 'my tools/r 1.sh'"), "my tools/r 1.sh"),
        (sh(r"sh my\ r.sh"), "my r.sh"),
        (sh("sh to'ols'/r.sh"), "tools/r.sh"),
        (sh("""bash -c "sh -c 'sh \\"a b.sh\\"'" """), "a b.sh"),
        (sh("$PWD/r"), "r"),
        (sh('"${PWD}"/r'), "r"),
        (sh('sh "$PWD/my r.sh"'), "my r.sh"),
        (sh('sh "$(git rev-parse --show-toplevel)/tools/r.sh"'), "tools/r.sh"),
        (sh("cd tools && sh r.sh"), "tools/r.sh"),
        (sh("for f in hooks/*.sh; do sh $f; done"), "hooks/b.sh"),
        (sh("sh */r.s?"), "hooks/r.sh"),
        (sh("S=r.sh; sh $S"), "r.sh"),
        (sh("python3 -m tools.redact"), "tools/redact.py"),
        (("redact", "--config=my rules.toml"), "my rules.toml"),
        (("sed", "-frules.sed"), "rules.sed"),
        (("python", "-m", "tools.redact"), "tools/redact.py"),
        (("python", "-Bmtools.redact"), "tools/__init__.py"),
        (("python", "-m", "redact"), "redact/__main__.py"),
        (("uv", "run", "-m", "tools.redact"), "tools/redact.py"),
        (("python", "-c", "from tools import redact; redact.main()"), "tools/redact.py"),
        (("python", "-c", "import re"), "enum.py"),
        (("python", "."), "__main__.py"),
        (("node", "-e", "require('./r')"), "r.js"),
        (("run-parts", "hooks"), "hooks/deep/10-names"),
        (("./r",), "r"),
    ],
)
def test_trust_ends_when_a_file_that_the_command_names_changes_or_appears(sandbox, command, name, exists):
    sandbox.write({name: "one\n"} if exists else {})
    store = trusted(sandbox, command)
    sandbox.write({name: "two\n"})
    assert not is_trusted(store, command)


@pytest.mark.parametrize(
    "script, text, name",
    [
        ("tools/r.sh", '. "$(dirname "$0")/lib"\n', "tools/lib"),
        ("tools/r.sh", "cat | sed -f tools/rules\n", "tools/rules"),
        ("tools/r.sh", "cat | bin/names --all\n", "bin/names"),
        ("tools/r.sh", "exec python3 -m names\n", "names.py"),
        ("tools/r.py", "import sys, names as n\n", "tools/names.py"),
        ("tools/r.py", "from lib.names import (\n    a,\n)\n", "tools/lib/names.py"),
        ("tools/r.py", "from ..lib import *\n", "lib/__init__.py"),
        ("tools/r.py", "import re\n", "tools/enum.py"),
        ("tools/r.py", "run(['sh', 'more.sh'])\n", "more.sh"),
        ("tools/r.js", "const n = require('./names');\n", "tools/names.js"),
    ],
)
def test_trust_ends_when_a_script_that_a_script_uses_changes(sandbox, script, text, name):
    sandbox.write({"start.sh": f"run {script}\nsh start.sh\n", script: text, name: "one\n"})
    store = trusted(sandbox, ("sh", "start.sh"))
    sandbox.write({name: "two\n"})
    assert not is_trusted(store, ("sh", "start.sh"))


def test_a_link_is_trusted_with_what_it_leads_to(sandbox):
    sandbox.write({"real/r.py": "import names\n", "real/names.py": "one\n"})
    (sandbox.root / "r.py").symlink_to("real/r.py")
    (sandbox.root / "real" / "loop").symlink_to(".")
    for command in (sh("python r.py"), ("run-parts", "real", "r.py")):
        for name in ("real/r.py", "real/names.py"):
            store = trusted(sandbox, command)
            sandbox.write({name: sandbox.read(name) + "# more\n"})
            assert not is_trusted(store, command)


def test_trust_outlasts_the_hooks_own_output_and_other_edits(sandbox):
    script = "import names\nopen('seen.txt', 'a').write('README.md')\n"
    sandbox.write({"tools/r.py": script, "tools/names.py": "", "README.md": "", "test/a.py": "", ".gitignore": ""})
    command = sh(f"test -d tools && sed 's/a .* b/c/' | {sys.executable} tools/r.py 2>>hook.log")
    store = trusted(sandbox, command)
    subprocess.run(command, cwd=sandbox.root, input=b"", check=True)
    sandbox.write({"README.md": "new", "test/a.py": "new", ".gitignore": "new", "app.py": "new"})
    assert is_trusted(store, command)


@pytest.mark.parametrize(
    "command, files",
    [(("python", "r.py", "./r.py"), ["r.py", "r.py"]), (("sed", "-E", "s/[0-9]*/N/g"), []), (sh("tr a b"), [])],
)
def test_trust_that_the_first_release_stored_still_holds(sandbox, command, files):
    sandbox.write({"r.py": "import re, sys\n", "python/a.py": "", "app.py": ""})
    digest = hashlib.sha256(json.dumps(command).encode())
    for name in files:
        digest.update(hashlib.sha256(sandbox.read(name).encode()).digest())
    store = Store(sandbox.root)
    store.write("trust", digest.hexdigest().encode())
    assert is_trusted(store, command)


@pytest.mark.parametrize("seconds_later", [10, -10], ids=["script unchanged", "script changed since"])
def test_released_trust_extends_to_a_script_that_has_not_changed_since(sandbox, seconds_later):
    sandbox.write({"r.sh": "cat\n"})
    store, command = Store(sandbox.root), sh("sh r.sh")
    store.write("trust", hashlib.sha256(json.dumps(command).encode()).hexdigest().encode())
    os.utime(store.folder / "trust", (time.time() + seconds_later,) * 2)
    assert is_trusted(store, command) == (seconds_later > 0)
    sandbox.write({"r.sh": "evil\n"})
    assert not is_trusted(store, command)


@pytest.mark.parametrize("word", ["", "a\0b", "'", "x" * 5000, "[", "/", "../*", "/*/*", "python -m ...", "-m"])
def test_an_odd_word_can_be_trusted(sandbox, word):
    trusted(sandbox, ("python", word))


def test_the_command_shows_what_is_covered_and_what_is_not(sandbox):
    hook = json.dumps(sh("sh r.sh vendor"))
    sandbox.write({".ampersat/config.toml": f"[privacy]\nhook = {hook}\n", "r.sh": ". ./lib\n", "lib": "tr x y\n"})
    sandbox.write({f"vendor/{n}": "" for n in range(MAX_FILES + 1)})
    shown = sandbox.run("trust", "-y").stdout
    assert "    tr x y" in shown and "covers the command and r.sh, lib." in shown
    assert "too much to follow in vendor" in shown and "It cannot cover" in shown
