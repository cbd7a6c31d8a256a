"""Every line of a private file holds the word `hush`, and every line of another file holds `open`."""

import random
import re
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.privacy.git_output import named_folders, printed_by, printed_matches, printed_patches

PRIVATE = ("conf/.env", "conf/my keys.txt", "conf/clé.txt", "conf/added.txt", "conf/gone.txt")
OPEN = ("app.py", "conf/b.py", "conf/z.py")
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
SETTINGS = ("-c", "user.name=Tests", "-c", "user.email=tests@example.org")
PATCH = "diff --git a/.env b/.env\nindex 1111111..2222222 100644\n--- a/.env\n+++ b/.env\n"
OTHER = PATCH.replace(".env", "app.py") + "@@ -1 +1 @@\n-open 1\n+open 2"
OMITTED = "[... 12 bytes of output omitted ...]"


def git(root, command, feed=""):
    done = subprocess.run(["git", *SETTINGS, *shlex.split(command)], cwd=root, input=feed.encode(), capture_output=True)
    assert done.returncode < 128, done.stderr
    return COLOUR.sub("", done.stdout.decode())


def edit(root, dice):
    for name in (*PRIVATE[:3], *OPEN):
        word, path = "hush" if name in PRIVATE else "open", root / name
        lines = path.read_text().splitlines() if path.exists() else []
        for _ in range(4 if lines else 30):
            at, start = dice.randint(0, len(lines)), dice.choice(["", "", "", "  ", "- ", "# ", "+", "-- "])
            added = [f"{start}{word}{dice.randrange(999)} = {word}{n}" for n in range(dice.randint(0, 3))]
            lines[at : at + dice.choice([0, 0, 1, 2])] = added + [""] * (dice.random() < 0.2)
        path.write_text("\n".join(lines) + dice.choice(["\n", "\n", ""]))


def make_history(root, seed):
    dice = random.Random(seed)

    def commit(message):
        edit(root, dice)
        git(root, "add -A")
        git(root, f"commit -qm 'open {message}'")

    (root / "conf").mkdir()
    git(root, "init -qb main")
    (root / "conf/gone.txt").write_text("hush gone\n\nhush too\n")
    commit("first")
    git(root, "checkout -qb side")
    commit("side")
    git(root, "checkout -q main")
    (root / "conf/gone.txt").unlink()
    (root / "conf/added.txt").write_text("hush added\n")
    commit("second")
    git(root, "merge -q --no-commit -X ours side")
    commit("merge")
    edit(root, dice)
    git(root, "stash -q")
    edit(root, dice)
    git(root, "add conf/.env app.py")
    edit(root, dice)
    return root


# The second seed makes git leave the graph out of a word diff's last lines.
@pytest.fixture(scope="module", params=[0, 36])
def history(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
        for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"):
            patch.delenv(name, raising=False)
        return make_history(tmp_path_factory.mktemp("history"), request.param)


def without(text, parts, names=PRIVATE):
    kept, at = [], 0
    for part in parts:
        if set(part.names) & set(names):
            kept.append(text[at : max(at, part.start)])
            at = max(at, part.end)
    return "".join(kept) + text[at:]


def assert_only_private_lines_go(text, find=printed_patches, names=PRIVATE):
    left = without(text, find(text), names)
    assert "hush" in text and "hush" not in left
    assert left.count("open") == text.count("open")


def parts(text, find=printed_patches):
    return [(text[part.start : part.end], part.names) for part in find(text)]


COUNTED = [
    "diff",
    "diff -U0",
    "diff -W",
    "diff -R",
    "diff --no-prefix",
    "diff --src-prefix=before/ --dst-prefix=after/",
    "diff --src-prefix=old: --dst-prefix=new:",
    "diff --line-prefix='log 1: '",
    "diff --output-indicator-new='>' --output-indicator-old='<' --output-indicator-context='='",
    "diff --output-indicator-new='>'",
    "diff --word-diff=porcelain",
    "-c diff.mnemonicPrefix diff HEAD",
    "-c diff.suppressBlankEmpty -c core.quotePath=false diff",
    "show -c",
    "show --cc",
    "show --cc -U0",
    "show -c --combined-all-paths",
    "log -p --stat",
    "log -p --oneline",
    "log -p --graph --cc",
    "log -p --graph -m --oneline",
    "log -p --graph --word-diff=porcelain",
    "log -L1,9:conf/.env -L1,9:app.py",
    "stash show -p",
    "format-patch --stdout --root",
    "status -vv",
    "range-diff --creation-factor=999 side~..side main~2..main~",
]
UNCOUNTED = [
    "diff --word-diff",
    "diff --word-diff -U0",
    "diff --color-words",
    "diff --color-words=. -W",
    "diff --output-indicator-new=N --output-indicator-old=O",
    "log -p --word-diff --oneline",
    "log -p --graph --word-diff",
    "log -p --graph --color-words --oneline",
]
PASTES = {
    "as printed": lambda number, line: line,
    "trimmed": lambda number, line: line.rstrip(),
    "crlf": lambda number, line: f"{line}\r",
    "indented": lambda number, line: f"    {line}".rstrip(),
    "quoted": lambda number, line: f"> {line}".rstrip(),
    "timestamped": lambda number, line: f"2025-01-02T03:04:{number * 0.37:.2f}Z {line}",
}


@pytest.mark.parametrize("command", COUNTED + UNCOUNTED)
def test_a_files_part_has_all_its_lines_and_no_others_however_it_is_pasted(history, command):
    lines = git(history, command).splitlines()
    for paste in PASTES.values():
        assert_only_private_lines_go("".join(f"{paste(*numbered)}\n" for numbered in enumerate(lines)))


@pytest.mark.parametrize("command", COUNTED)
def test_whatever_follows_a_counted_patch_survives(history, command):
    text = git(history, command) + "next output\n+ more\n"
    assert without(text, printed_patches(text), PRIVATE + OPEN).endswith("\nnext output\n+ more\n")


@pytest.mark.parametrize("command", UNCOUNTED)
@pytest.mark.parametrize("sequel", ["```\nExplain.\n", "\nWhy does this fail?\n", "me@box:~/app$ ls\napp.py\n"])
def test_a_fence_a_question_or_a_prompt_survives_a_word_diff(history, command, sequel):
    text = git(history, command) + sequel
    assert without(text, printed_patches(text), PRIVATE + OPEN).endswith(sequel)


@pytest.mark.parametrize("command", ["diff", "diff --word-diff", "diff --word-diff=porcelain", "show --cc --graph"])
def test_a_patch_that_is_cut_off_or_has_a_gap_is_still_covered(history, command):
    lines = git(history, f"{command.replace('show', 'log -1')} -- conf/.env").splitlines()
    start = next(at for at, line in enumerate(lines) if "@@" in line)
    for at in range(start, len(lines)):
        for text in ("\n".join(lines[:at]), "\n".join([*lines[:at], OMITTED, *lines[at + 3 :], OTHER])):
            left = without(text, printed_patches(text))
            assert "hush" not in left, text
            assert left.endswith(OTHER) == text.endswith(OTHER), text


@pytest.mark.parametrize("sequel", ["```\n- Explain.", "\nExplain this.", "Explain this.", OTHER])
def test_what_follows_a_hunk_that_is_cut_short_survives(sequel):
    cut = f"{PATCH}@@ -1,9 +1,9 @@\n a\n-b\n+c"
    assert parts(f"{cut}\n{sequel}")[0] == (cut, (".env",))


def test_a_merges_hunk_that_git_miscounts_is_covered():
    text = "diff --cc .env\nindex 1111,2222..3333\n@@@ -35,0 -33,2 +41,0 @@@\n- a\n+ a\n -b\n -c"
    assert parts(f"{text}\n{OTHER}") == [(text, (".env",)), (OTHER, ("app.py",))]


def test_a_wrapped_line_does_not_end_the_part():
    text = f"{PATCH}@@ -1,3 +1,3 @@\n a\n-b\n+a long\nline\n d"
    assert parts(text) == [(text, (".env",))]


def test_a_paste_may_start_in_the_middle_of_a_line():
    text = f"Look: {PATCH}@@ -1 +1 @@\n-a\n+b"
    assert parts(text) == [(text, (".env",))]


@pytest.mark.parametrize("answers", ["n\n" * 40, "s\n?\nn\ng\n1\n" + "n\n" * 60])
def test_prompts_between_hunks_do_not_end_the_part(history, answers):
    text = git(history, "add -p", answers)
    assert_only_private_lines_go(text)
    assert_only_private_lines_go(text.replace("]? ", "]? n\n"))


def test_relative_names_are_given_as_printed(history):
    assert [names for _, names in parts(git(history, "diff --relative=conf -- conf/.env"))] == [(".env",)]


def test_an_ordinary_header_gives_one_name(history):
    for command in ("diff", "diff --no-prefix", "-c diff.mnemonicPrefix diff", "show -c"):
        assert sorted(names for _, names in parts(git(history, command))) == sorted((n,) for n in PRIVATE[:3] + OPEN)


@pytest.mark.parametrize("options", ["", "--no-prefix", "--src-prefix=x --dst-prefix=y"])
def test_a_rename_or_copy_has_both_names(sandbox, options):
    sandbox.commit({"a b/old": "one\n" * 9, "kept": "two\n" * 9})
    sandbox.git("mv", "a b/old", 'n "é"')
    sandbox.commit({"copy b/c": "two\n" * 9 + "more\n"})
    found = parts(git(sandbox.root, f"show -C -C {options}"))
    assert [names for _, names in found] == [("kept", "copy b/c"), ("a b/old", 'n "é"')]


def test_a_binary_patch_is_covered_to_its_last_line(sandbox):
    sandbox.commit({"a.txt": "open\n"})
    (sandbox.root / "my blob").write_bytes(b"\0" + random.Random(0).randbytes(300))
    sandbox.git("add", "-A")
    text = git(sandbox.root, "diff --cached --binary")
    assert parts(f"{text}Thanks\n") == [(text.rstrip(), ("my blob",))]


@pytest.mark.parametrize("style", ["", "-U0", "--word-diff", "--word-diff=porcelain", "--color-words"])
def test_a_header_in_a_files_own_lines_does_not_end_its_part(sandbox, style):
    sandbox.commit({"conf/.env": f"hush 1\n{OTHER.replace('open', 'hush')}\n-- a/x\nhush 2\n", "z.py": "open 1\n"})
    sandbox.commit({"conf/.env": f"hush 3\n{OTHER.replace('open', 'hush')}\n++ b/x\nhush 4\n", "z.py": "open 2\n"})
    assert_only_private_lines_go(git(sandbox.root, f"log -p {style}"))


def test_a_patch_that_another_patch_quotes_is_found_inside_it(sandbox):
    sandbox.commit({"fix.patch": f"open\n{PATCH}@@ -1 +1 @@\n-hush 1\n+hush 2\nopen\n"})
    assert_only_private_lines_go(git(sandbox.root, "show"), names=[".env"])


def test_a_submodules_files_are_named_from_the_top(sandbox):
    inner = sandbox.root / "conf"
    sandbox.write({"conf/.env": "hush 1\n"})
    for command in ("init -q", "add -A", "commit -qm one"):
        git(inner, command)
    sandbox.commit({"z.py": "open 1\n"})
    sandbox.write({"conf/.env": "hush 2\n", "z.py": "open 2\n"})
    assert_only_private_lines_go(git(sandbox.root, "diff --submodule=diff"))


@pytest.mark.parametrize("command", ["git diff --no-index old conf", "diff -ru old conf", "diff -u old/.env conf/.env"])
def test_files_compared_outside_a_repository_are_named(sandbox, command):
    sandbox.write({"old/.env": "hush 1\n", "conf/.env": "hush 2\n", "old/z": "open 1\n", "conf/z": "open 2\n"})
    text = subprocess.run(command.split(), cwd=sandbox.root, capture_output=True, text=True).stdout
    assert_only_private_lines_go(text)
    assert_only_private_lines_go(text, names=["old/.env"])


@pytest.mark.parametrize(
    "text", ["", "What does diff --git a/.env b/.env mean?\nOr @@?", "      ## .env ##\n      a @@"]
)
def test_talk_of_patches_is_not_a_patch(text):
    assert parts(text) == []


FRAGMENTS = [*PATCH.splitlines(), "@@ -1,2 +1, @@", "@@@ -1 -1 +1 @@@", "@@", "    @@ a", "+a", "-", "~", "", OMITTED]


@given(st.lists(st.tuples(st.sampled_from(["", "", "> ", "1 "]), st.sampled_from(FRAGMENTS) | st.text(max_size=9))))
def test_parts_of_any_text_are_whole_lines_in_order(lines):
    text = PATCH + "\n".join(margin + line for margin, line in lines)
    for found in (list(printed_patches(text)), list(printed_matches(text))):
        assert [part.start for part in found] == sorted(part.start for part in found)
        for start, end, _ in found:
            assert start <= end and text[start - 1 : start] in "\n" and text[end : end + 1] in "\r\n"


@pytest.mark.parametrize(
    "options",
    ["", "-n", "-n --column", "-C2", "-n -C1 -p", "--heading -n -C1", "--heading --break -n"],
)
@pytest.mark.parametrize("revision", ["", "HEAD"])
def test_the_matches_of_a_file_are_found_with_their_context(history, options, revision):
    lines = git(history, f"grep {options} -e '= ....1' {revision}").splitlines()
    for paste in PASTES.values():
        text = "".join(f"{paste(*numbered)}\n" for numbered in enumerate(lines))
        assert_only_private_lines_go(text, printed_matches)


def test_consecutive_matches_of_a_file_are_one_part():
    run = ".env-1-a\n.env:2:URL=http://b\n--\n.env:9:c"
    assert (run, (".env",)) in parts(f"app.py:1:x\n--\n{run}\ndone\n", printed_matches)


def test_the_line_that_a_whitespace_check_quotes_is_found(sandbox):
    sandbox.commit({"conf/.env": "", "z.py": ""})
    sandbox.write({"conf/.env": "hush 1 \n \thush 2 \n", "z.py": "open \n"})
    assert_only_private_lines_go(git(sandbox.root, "diff --check"), printed_matches)


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("git show HEAD~2:conf/.env", ["conf/.env"]),
        ("git show :.env :2:b 'main@{1 day ago 10:00}:my keys'", [".env", "b", "my keys"]),
        ("git -C app -c a=b --no-pager cat-file -p HEAD:.env 2>&1 | head -3", [".env"]),
        ("git cat-file blob HEAD:.env", [".env"]),
        ("cd app && /usr/bin/git blame -L 1,5 .env 2>/dev/null", [".env"]),
        ("git annotate HEAD -- .env", [".env"]),
        ("git grep -ih KEY -- .env b", [".env", "b"]),
        ("git grep -h -A 2 KEY .env", [".env"]),
        ("git grep --heading KEY", ["one", "two"]),
        ("sudo bash -lc 'ls; sh -c \"git show HEAD:.env\" | cat'", [".env"]),
        ('echo "$(git show HEAD:.env)"', [".env"]),
        ("ls\ngit show HEAD:.env # it's here", [".env"]),
        ("cat .env", []),
        ("git show --format=a:b HEAD -- .env", []),
        ("git cat-file -s HEAD:.env", []),
        ("git grep KEY -- .env", []),
        ("git commit -m 'git blame .env'", []),
        ("git", []),
    ],
)
def test_output_is_about_the_files_that_its_command_has_git_print(command, names):
    assert list(printed_by(command, "one\ntwo\n")) == ([(0, 7, tuple(names))] if names else [])


@pytest.mark.parametrize(
    ("command", "folders"),
    [
        ("git -C 'my app' diff -C --relative=conf", ("my app", "conf")),
        ("cd a && git -C b diff", ("a", "b", "a/b")),
        ("sh -c '(cd a; git diff)'", ("a",)),
        ("git grep -C 3 cd", ()),
    ],
)
def test_the_folders_of_a_command_are_those_that_its_paths_start_from(command, folders):
    assert named_folders(command) == folders
