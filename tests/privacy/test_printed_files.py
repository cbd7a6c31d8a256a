"""Which files git's output is about, wherever it was printed. How that output is read is in test_git_output."""

import pytest

CANARY = "quokkamarmalade"


@pytest.fixture
def changed(sandbox):
    files = {"api/hr/pay.txt": f"one\n{CANARY}\n", "api/main.txt": "old\n", "pay.txt": "old\n"}
    sandbox.commit({".ampersatignore": "/api/hr/\n", "api/hr/gone.txt": CANARY, **files})
    sandbox.write({"api/hr/pay.txt": f"two\n{CANARY}\n", "api/main.txt": "kept\n", "pay.txt": "kept too\n"})
    (sandbox.root / "api/hr/gone.txt").unlink()
    return sandbox


@pytest.mark.parametrize(
    "command",
    [
        "git diff --word-diff",
        "git log -p --graph; git diff",
        "git diff --relative=api",
        "cd api && git diff --relative",
        "git -C api/hr diff --relative; echo; echo '$ ' kept",
        "git grep -n -e quokka -e kept",
    ],
)
def test_terminal_output_loses_denied_files_and_keeps_the_others(changed, command):
    changed.run("run", "--", "sh", "-c", command)
    done = changed.send("See @>last")
    assert CANARY not in changed.model.last and "kept" in changed.model.last
    assert "includes a denied file" in done.stderr


@pytest.mark.parametrize("command", ["git show HEAD:api/hr/pay.txt", "cd api/hr; git blame pay.txt"])
def test_output_is_withheld_when_only_its_command_names_the_denied_file(changed, command):
    changed.run("run", "--", "sh", "-c", command)
    assert CANARY not in changed.ask("See @>last")


@pytest.mark.parametrize("options", [[], ["--relative=api"], ["--color=always", "--word-diff"]])
def test_a_piped_or_pasted_or_saved_diff_loses_its_denied_files(changed, options):
    diff = changed.git("diff", *options)
    changed.write({"saved.patch": diff})
    for question, feed in (("Review", diff), (f"Review:\n```\n{diff}```\nWell?", None), ("Review @saved.patch", None)):
        done = changed.run("ask", question, feed=feed)
        assert CANARY not in changed.model.last and "kept" in changed.model.last
        assert "masked: lines of a denied file" in done.stderr


@pytest.mark.parametrize("place", [":", ":2:", ":2", ":1-2:"])
def test_a_remark_that_starts_with_a_denied_files_name_is_sent(changed, place):
    assert "why is this denied?" in changed.ask(f"api/hr/pay.txt{place} why is this denied?")


def test_output_that_was_cut_below_its_header_is_withheld_once_its_file_is_denied(sandbox):
    sandbox.settings(mention_limit=300)
    sandbox.commit({"a.txt": "", "z.txt": ""})
    sandbox.write({"a.txt": "filler words\n" * 500, "z.txt": f"{CANARY}\n" * 500})
    sandbox.run("run", "--", "git", "--no-pager", "diff")
    sandbox.send("See @>last")
    assert CANARY in sandbox.model.last and "z.txt" not in sandbox.model.last
    sandbox.write({".ampersatignore": "z.txt\n"})
    sandbox.send("And now?")
    assert CANARY not in sandbox.model.last


@pytest.mark.parametrize("middle", ["", "-a\n", "@@ -1 +1 @@\n-a\n", "@@ -1 +1 @@\n-a\n+b\n", "@@ -1,5 +1,5 @@\n-a\n"])
def test_a_patch_that_was_shortened_by_hand_is_still_masked(sandbox, middle):
    masked = sandbox.scope().gate.mask(f"diff --git a/.env b/.env\n{middle}+A={CANARY}\n\nIt fails.\n\nFix it.")
    assert CANARY not in masked and masked.endswith("\nIt fails.\n\nFix it.")


def test_a_quoted_turn_is_withheld_once_a_file_in_its_paste_is_denied(sandbox):
    sandbox.write({"pay.py": f"return '{CANARY}'\n"})
    for words in (f"See:\npay.py:1:return '{CANARY}'", "Again: @?1"):
        sandbox.send(words)
    sandbox.write({".ampersatignore": "pay.py\n"})
    sandbox.send("And now?")
    assert CANARY not in sandbox.model.last
