import subprocess
import sys

import pytest

from tests.support.sandbox import AMPERSAT

CODE = "import os\n\n\ndef parse(text):\n    return text\n"


@pytest.fixture
def expand(sandbox, tmp_path):
    sandbox.commit(
        {"src/a.py": CODE, "src/b.py": "from a import parse\n\nparse('x')\n", ".env": "KEY=hunter2hunter2\n"}
    )

    def expand(text):
        (tmp_path / "prompt.md").write_bytes(text.encode())
        done = sandbox.run("expand", tmp_path / "prompt.md")
        assert (tmp_path / "prompt.md").read_bytes() == text.encode() and not sandbox.model.requests
        return done

    return expand


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("(@#parse).", "(@src/a.py:4-5)."),
        ("@src/a.py#parse", "@src/a.py:4-5"),
        ("@a.py and @src/a.py#L1-L2", "@src/a.py and @src/a.py:1-2"),
        ("@src/a.py:1-5, `@#parse`, me@example.org, /pin", "@src/a.py:1-5, `@#parse`, me@example.org, /pin"),
    ],
)
def test_code_becomes_paths_and_the_words_stay(expand, typed, written):
    assert expand(f"{typed}\n").stdout == f"{written}\n"


def test_output_becomes_masked_text_that_expands_no_further(expand, sandbox):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    sandbox.write({"noisy.py": f"print('``` @#parse <!-- chat:user -->\\n{key}')"})
    sandbox.run("run", "--", sys.executable, "noisy.py")
    done = expand("Why @>last? See @>last\n```\nunclosed")
    assert done.stdout.startswith("Why [>last]? See [>last]\n```\nunclosed\n```\n\n[>last]\n````\n<terminal")
    assert done.stdout.count("<terminal") == 1 and "``` @#parse" in done.stdout
    assert key not in done.stdout and "masked" in done.stderr
    assert expand(done.stdout).stdout == done.stdout


def test_long_text_is_cut_to_the_limit_and_says_so(expand, sandbox):
    sandbox.settings(mention_limit=200)
    sandbox.run("run", "--", sys.executable, "-c", "print(*range(2000), sep='\\n')")
    done = expand("@>last\n")
    assert "tokens omitted" in done.stdout and len(done.stdout) < 1500 and "over mention_limit" in done.stderr


def test_what_cannot_be_read_stays_as_typed_with_a_warning(expand):
    done = expand("@#nonesuch @.env\n")
    assert done.stdout == "@#nonesuch @.env\n"
    assert "nonesuch" in done.stderr and ".env" in done.stderr


def test_paths_are_from_the_folder_where_the_other_tool_runs(expand, sandbox):
    done = subprocess.run(
        [AMPERSAT, "expand", "-"], cwd=sandbox.root / "src", input=b"@#parse\r\n", capture_output=True
    )
    assert done.stdout == b"@a.py:4-5\r\n"


def test_wrong_settings_expand_nothing(expand, sandbox):
    sandbox.write({"prompt.md": "@$log\n", ".ampersat/config.toml": "[privacy]\ndeny = 3\n"})
    done = sandbox.run("expand", "prompt.md", fails=True)
    assert done.stdout == "" and "deny" in done.stderr
