import base64
import random
import re
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.context.source import Question
from ampersat.context.sources.recent_edits import find
from ampersat.readers.git.patch import SECRET_CHANGED
from tests.support.reading import open_buffer, read, sent

KEY_LINES = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(25)]
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
KEY = "\n".join([BEGIN, *KEY_LINES, END])
TOKEN, OTHER_TOKEN = "ghp_" + "a1B2" * 9, "ghp_" + "c3D4" * 9
FILLER = "".join(f"    step({n})\n" for n in range(10))


def change(sandbox, old, new):
    """The uncommitted diff of one file."""
    sandbox.commit({"a.py": old})
    sandbox.write({"a.py": new})
    return sent(sandbox.scope(), "@$diff")


def recent_edits(scope):
    return "".join(piece.attachment.text for piece in find(Question(scope, "", ())).pieces)


@pytest.mark.parametrize("encoding, line_end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r")])
def test_an_edit_next_to_a_key_shows_none_of_it_by_any_route(sandbox, encoding, line_end):
    old, new = (f'A = {n}\nKEY = """\n{KEY}"""\nB = {n} # é\n'.replace("\n", line_end).encode(encoding) for n in (1, 2))
    texts = [change(sandbox, old, new), recent_edits(sandbox.scope())]
    sandbox.git("add", "-A")
    texts.append(sent(sandbox.scope(), "@$staged"))
    sandbox.commit({})
    for text in (*texts, sent(sandbox.scope(), "@$commit")):
        assert "+A = 2\n" in text and "+B = 2 # é\n" in text
        assert not any(line[:20] in text for line in KEY_LINES) and SECRET_CHANGED not in text


def test_a_hunk_header_quotes_a_masked_line(sandbox):
    line = f"def connect(host, port, user, database, timeout, retries, key='{TOKEN}'):\n"
    diff = change(sandbox, f"{line}{FILLER}    a\n", f"{line}{FILLER}    b\n")
    assert f"@@ {line.replace(TOKEN, '[masked: GitHub token]')}" in diff


@pytest.mark.parametrize("swap", [False, True])
def test_a_line_that_is_a_secret_in_one_version_is_masked_in_both(sandbox, swap):
    sandbox.settings(privacy={"mask_patterns": [r"(?s)<hide>.*</hide>"]})
    versions = ["<hide>\nplum\npear\n</hide>\n", "<hid>\nplum\npear\n</hide>\n"]
    assert "plum" not in change(sandbox, *versions[:: -1 if swap else 1])


def test_a_change_inside_a_secret_is_reported(sandbox):
    diff = change(sandbox, f"key = '{TOKEN}'\n", f"key = '{OTHER_TOKEN}'\n")
    assert diff == f"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n{SECRET_CHANGED}"
    assert recent_edits(sandbox.scope()) == SECRET_CHANGED
    sandbox.write({"a.py": f"key = '{OTHER_TOKEN}'\nmore\n"})
    assert f"{SECRET_CHANGED}@@ -1 +1,2 @@\n" in sent(sandbox.scope(), "@$diff")


def test_a_change_inside_a_secret_is_reported_for_a_buffer(sandbox):
    scope = sandbox.scope()
    open_buffer(scope, "a.py", f"key = '{OTHER_TOKEN}'\n", f"key = '{TOKEN}'\n", edited_at=time.time())
    assert recent_edits(scope) == SECRET_CHANGED


def test_a_key_at_the_very_end_of_a_file_is_masked(sandbox):
    diff = change(sandbox, f"a\n{KEY}", f"b\n{KEY}")
    assert "-a\n+b\n" in diff and KEY_LINES[0] not in diff


@pytest.mark.parametrize("autocrlf", ["true", "false"])
def test_new_line_ends_are_no_change_to_each_line(sandbox, autocrlf):
    sandbox.commit({"a.py": f"{FILLER}a\n"})
    sandbox.git("config", "core.autocrlf", autocrlf)
    sandbox.write({"a.py": f"{FILLER}b\n".replace("\n", "\r\n")})
    assert re.findall(r"(?m)^[-+](?![-+]).*", sent(sandbox.scope(), "@$diff")) == ["-a", "+b"]
    sandbox.write({"a.py": f"{FILLER}a\n".replace("\n", "\r\n")})
    assert ("no uncommitted" if autocrlf == "true" else "only the line ends") in sent(sandbox.scope(), "@$diff")


def test_nothing_is_read_through_a_link(sandbox, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "b.py").write_text("PRIVATE\n")
    sandbox.commit({"a.py": "a\n", "lib/b.py": "b\n"})
    sandbox.git("rm", "-q", "a.py", "lib/b.py")
    sandbox.git("reset", "-q")
    (sandbox.root / "a.py").symlink_to(tmp_path / "outside" / "b.py")
    (sandbox.root / "lib").symlink_to(tmp_path / "outside")
    diff = sent(sandbox.scope(), "@$diff")
    assert "-a\n" in diff and "new file mode 120000" in diff and "-b\n" in diff and "PRIVATE" not in diff


def test_the_environment_cannot_narrow_what_is_masked(sandbox, monkeypatch):
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u3")
    diff = change(sandbox, f"{KEY}\na\n", f"{KEY}\nb\n")
    assert "+b" in diff and KEY_LINES[-1] not in diff


def test_a_small_change_to_a_long_file_is_sent(sandbox):
    lines = "".join(f"line {n} of many\n" for n in range(100_000))
    diff = change(sandbox, f"a\n{lines}a\n", f"b\n{lines}b\n")
    assert diff.count("-a\n+b\n") == 2 and len(diff) < 500


def test_an_attachment_names_each_file_that_it_quotes_or_lists(sandbox):
    sandbox.commit({"a.py": "a\n", "old.py": FILLER, ".env": "A=1\n"})
    sandbox.git("mv", "old.py", "new.py")
    sandbox.write({"a.py": "b\n", ".env": "A=2\n", "fresh.py": ""})
    for mention in ("@$diff", "@$git"):
        assert read(sandbox.scope(), mention).attachments[0].names == ("a.py", "old.py", "new.py", "fresh.py")


_texts = st.lists(st.sampled_from(["def a\n", "b\n", " c\n", " d\n", "\n", "-\n", "+ \n", "\\\n", "@@ e"]), max_size=40)


@settings(max_examples=40)
@given(_texts.map("".join), _texts.map("".join))
def test_a_diff_without_secrets_applies_with_git(sandbox, tmp_path, old, new):
    sandbox.commit({"a.py": old, "count": str(time.time_ns())})
    sandbox.write({"a.py": new})
    if old != new:
        (tmp_path / "patch").write_text(sent(sandbox.scope(), "@$diff"))
        sandbox.git("apply", "--reverse", "--whitespace=nowarn", str(tmp_path / "patch"))
        assert sandbox.read("a.py") == old
