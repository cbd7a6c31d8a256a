import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.chat.body import Body
from ampersat.chat.mentions import being_typed, spellings, write_mention

PIECES = [*"aZ9._-/ \"'`@#:>$?!~()[],;*&\\é日😀“”\n", "L1", ":10", "::", ".py", "..."]
paths = st.lists(st.sampled_from(PIECES), min_size=1, max_size=10).map("".join)
ranges = st.tuples(st.integers(1, 50), st.integers(50, 99))


def read(text, existing):
    """As resolving does: the first candidate of the first mention that exists."""
    for candidate in Body(text).mentions[0].places():
        if existing in spellings(candidate.target) or candidate.target == f"./{existing}":
            return candidate
    return None


@settings(max_examples=1000)
@given(paths, st.none() | ranges, st.sampled_from(["{}", "see {} now", "({}).", "{}, then", "is it {}?", "看{}。"]))
def test_every_written_mention_reads_back_in_a_sentence(path, lines, sentence):
    written = write_mention(path, lines=lines)
    found = read(sentence.format(written), path)
    assert found and (found.length, found.lines) == (len(written), lines)


@pytest.mark.parametrize(
    ("typed", "lines", "name"),
    [
        (":10", (10, 10), None),
        (":10-20", (10, 20), None),
        ("#10-20", (10, 20), None),
        ("#L10-L20", (10, 20), None),
        (":10:4", (10, 10), None),
        ("#parse.", None, "parse"),
        ("::Case::test_x", None, "Case.test_x"),
    ],
)
def test_lines_and_names_follow_a_path(typed, lines, name):
    found = read(f"@a.py{typed}", "a.py")
    assert (found.lines, found.name) == (lines, name)


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        (r"@C:\work\a.py:2-3", "C:/work/a.py"),
        (r"@src\util.py", "src/util.py"),
        (r"@src/\_\_init\_\_.py", "src/__init__.py"),
        ("@src/**init**.py", "src/__init__.py"),
        ("@“Team Notes/plan.md”", "Team Notes/plan.md"),
        ("@why?.md", "why?.md"),
    ],
)
def test_a_path_survives_windows_formatters_and_smart_quotes(typed, path):
    assert read(typed, path)


@pytest.mark.parametrize("text", ["me@example.org", r"\@a.py", "`@a.py`", "```\n@a.py\n```", "~~~\n@a.py", "@", "@ a"])
def test_addresses_escapes_and_code_hold_no_mention(text):
    assert Body(text).mentions == ()


def test_only_what_looks_like_a_mention_is_deliberate():
    found = Body("@alice @property @a.py @src/x @#name").mentions
    assert [mention.is_deliberate for mention in found] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("line", "start"), [("see @", 4), ('@"a b', 0), ("@a.py ", None), ("x@y", None), ("@node_modules/@ty", 0)]
)
def test_the_mention_under_the_cursor_is_found(line, start):
    assert being_typed(line) == start


@pytest.mark.parametrize(
    "run", ["@" * 100_000, "@a," * 30_000, f"{'@' * 2000}\n```\n```\n" * 50], ids=["at", "a", "fenced"]
)
def test_a_run_of_at_signs_holds_little_text_and_hides_no_later_mention(run):
    mentions = Body(f"{run} @last.py").mentions
    assert sum(len(mention.typed) for mention in mentions) < 1_200_000 and mentions[-1].typed == "@last.py"


def test_each_mention_of_a_long_list_without_spaces_is_found():
    assert len(Body(",".join(f"@src/file{n}.py" for n in range(300))).mentions) == 300


def test_a_commands_argument_is_trimmed_and_may_hold_a_long_run_of_spaces():
    # A pattern that backtracks over the run would take hours.
    argument = f"a{' ' * 2_000_000}b"
    commands = Body(f"/remember \t{argument} \t\r\n/compact  \n/compacts\n").commands
    assert [(command.name, command.argument) for command in commands] == [("remember", argument), ("compact", "")]
