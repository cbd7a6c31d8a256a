import random
import subprocess

import pytest

from ampersat.errors import SettingsError
from ampersat.gitignore import Patterns

GLOBS = [
    *("a", "b", "ab", "*", "**", "***", "a*", "*b*", "?", "*.c", "x.c", "#a", r"\#a", r"\!a", r"\a", "a ", r"a\ "),
    *("[ab]", "[!a]", "[^b]*", "[^/]", "[a-c]", "[b-a]", "[]a]", r"[\]]", "[a-]", "[a", r"\*"),
    *("[[:digit:]]", "[[:punct:]]*"),
]
FOLDERS = ["a", "b", "a/a", "a/b", "b/a", "a/b/a"]
NAMES = ["ab", "x.c", "d", "7", "]", "-", "*", "#a", "!a", "a ", "[a"]
FILES = [f"{folder}/{name}".lstrip("/") for folder in ("", *FOLDERS) for name in NAMES]


def some_lines(chance, starts):
    def line():
        globs = chance.choices(GLOBS, [6] * 5 + [1] * (len(GLOBS) - 5), k=chance.choice([1, 1, 2, 3]))
        return chance.choice(starts) + "/".join(globs) + chance.choice(["", "", "/"])

    return [line() for _ in range(chance.randint(1, 5))]


def settings_lines(chance, starts):
    return [line for line in some_lines(chance, starts) if not line.endswith("/**/")]


@pytest.fixture
def ask_git(tmp_path):
    """Gives the paths that git ignores under some lines. Those of folders have no slash at the end."""
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run(["git", "config", "core.ignorecase", "false"], cwd=tmp_path, check=True)
    for folder in FOLDERS:
        (tmp_path / folder).mkdir()

    def ask(lines):
        (tmp_path / ".gitignore").write_text("\n".join(lines))
        command, paths = ["git", "check-ignore", "-z", "--stdin"], "\0".join(FILES + FOLDERS)
        return set(
            subprocess.run(command, cwd=tmp_path, input=paths, capture_output=True, text=True).stdout.split("\0")
        )

    return ask


def test_a_list_without_exceptions_matches_what_git_ignores(ask_git):
    chance = random.Random(1)
    for _ in range(200):
        lines = settings_lines(chance, ["", "", "/"])
        assert set(filter(Patterns(lines).matches, FILES)) == ask_git(lines).intersection(FILES), lines


def test_exceptions_differ_from_git_only_inside_an_ignored_folder(ask_git):
    chance = random.Random(2)
    for _ in range(200):
        lines = settings_lines(chance, ["", "", "/", "!", "!/"])
        by_git, matched = ask_git(lines), set(filter(Patterns(lines).matches, FILES))
        assert matched <= by_git, lines
        assert all(file.rpartition("/")[0] in by_git - {""} for file in by_git.intersection(FILES) - matched), lines


@pytest.mark.parametrize(
    ("lines", "spared", "matched"),
    [
        (["gen/", "!gen/keep.py"], "gen/keep.py", "gen/other.py"),
        (["gen/**", "!gen/deep/keep.py"], "gen/deep/keep.py", "gen/deep/other.py"),
        (["src/**", "!src/gen/**"], "src/gen/a.py", "src/lib/a.py"),
        (["*.log", "src/", "!src/gen/"], "src/gen/a.py", "src/gen/a.log"),
        (["*", "!*.py"], "src/a.py", "src/a.js"),
        (["!keep.py", "gen/"], "keep.py", "gen/keep.py"),
    ],
)
def test_only_a_later_line_makes_an_exception_inside_a_matched_folder(lines, spared, matched):
    assert not Patterns(lines).matches(spared) and Patterns(lines).matches(matched)


@pytest.mark.parametrize("line", ["gen", "gen/", "/gen/", "gen/**", "gen/**/", "gen/\t"])
def test_a_path_that_ends_with_a_slash_is_a_folder(line):
    assert Patterns([line]).matches("gen/") and not Patterns([line]).matches("general/")
    assert Patterns([line]).matches("gen") == (line == "gen")


@pytest.mark.parametrize("line", ["!", "secrets\\", "a/b\\"])
def test_an_invalid_pattern_is_an_error(line):
    with pytest.raises(SettingsError, match="path pattern is not valid"):
        Patterns(["fine", line])


def test_many_wildcards_and_deep_paths_do_not_stall_a_match():
    assert not Patterns(["*a" * 40 + "b", "**/a/" * 20 + "b"]).matches("a/" * 1500 + "a" * 200)
