import os

from ampersat.store import checkpoints
from tests.support.editor import soon
from tests.support.sandbox import YOU

TOKEN = "ghp_" + "R4nd0mT0k3nV4lu3" * 2 + "Zq7x"
KEY = "".join(f"{n}MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cK\n" for n in range(9))
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY}-----END PRIVATE KEY-----\n"


def begin(sandbox, files):
    """A chat whose first turn has noted a starting point."""
    sandbox.write({**files, "a.chat.md": f"{YOU}\n\n"})
    return sandbox.send("Watch @$since")


def since(sandbox):
    sandbox.send("And now? @$since")
    return sandbox.model.last.rpartition("<diff")[2]


def test_an_ordinary_send_copies_nothing_and_the_first_mention_names_the_remedy(sandbox):
    sandbox.write({"a.py": "A = 1\n", "a.chat.md": f"{YOU}\n\n"})
    sandbox.send("Hello")
    assert not checkpoints.exist(sandbox.project().store)
    warning = sandbox.send("What changed? @$since").stderr
    assert "no starting point" in warning and "@$diff" in warning
    sandbox.write({"a.py": "A = 2\n"})
    assert "-A = 1\n+A = 2\n" in since(sandbox)


def test_a_word_that_only_starts_like_it_copies_nothing(sandbox):
    sandbox.send("Yours @$sincerely")
    assert not checkpoints.exist(sandbox.project().store)


def test_a_prompt_file_that_mentions_it_works_from_its_second_call(sandbox):
    sandbox.write({"a.py": "A = 1\n", ".ampersat/prompts/check.md": "Check @$since\n"})
    sandbox.send("/check")
    sandbox.write({"a.py": "A = 2\n"})
    sandbox.send("/check")
    assert "-A = 1\n+A = 2\n" in sandbox.model.last


def test_it_shows_every_kind_of_change_since_the_last_turn_only(sandbox):
    files = {"a.py": "A = 1\n", "gone.py": "G = 1\n", "old.py": "moved = True\n", "run.sh": "ls\n", "b.bin": b"\0\0"}
    begin(sandbox, files)
    sandbox.write({"a.py": "A = 2\r\n", "new.py": "N = 1\n", "b.bin": b"\0\0\0", "empty.py": ""})
    (sandbox.root / "gone.py").unlink()
    (sandbox.root / "run.sh").chmod(0o700)
    os.rename(sandbox.root / "old.py", sandbox.root / "moved.py")
    diff = since(sandbox)
    parts = ("-A = 1\n+A = 2\n", "+++ b/new.py\n@@ -0,0 +1 @@\n+N = 1", "+++ /dev/null\n@@ -1 +0,0 @@\n-G = 1")
    for part in (*parts, "rename from old.py", "new mode 100700", "Binary files differ", "+++ b/empty.py"):
        assert part in diff
    assert "a.chat.md" not in diff
    assert "[no changes since the last turn began]" in since(sandbox)


def test_secrets_are_masked_whole_and_denied_files_are_withheld_under_any_name(sandbox):
    begin(sandbox, {"notes.txt": PEM, ".env": "PLACE=first-place\n", ".env.local": "PLACE=second-place\n"})
    sandbox.write({"notes.txt": PEM.replace("4MII", "4XII"), "t.py": f"T = '{TOKEN}'\n", ".env": "PLACE=third-place\n"})
    os.rename(sandbox.root / ".env.local", sandbox.root / "harmless.txt")
    diff = since(sandbox)
    assert "[a masked secret changed]" in diff and "2 files withheld" in diff and "+T = '[masked" in diff
    assert not any(secret in diff for secret in (TOKEN, "ADANBg", "-place"))


async def test_it_is_completed_and_its_hover_has_unsaved_text(sandbox, editor):
    begin(sandbox, {"a.py": "A = 1\n"})
    chat = editor.open(sandbox.read() + "@$sin")
    assert (await chat.complete())[0].text_edit.new_text == "@$since"
    editor.open("A = 1\n", "a.py").type("UNSAVED = 1\n")
    chat.type("ce!")

    async def hover():
        return "+UNSAVED = 1" in (text := await chat.hover("$since!")) and text

    assert "since the last turn began · 1 file" in await soon(hover)
    assert len(chat.text) - 1 in dict(await chat.hints())
