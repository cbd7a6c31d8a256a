import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.readers.terminal.output_buffer import HEAD_BYTES, TAIL_BYTES, OutputBuffer
from ampersat.readers.terminal.screen import clean

PLAIN = st.text(st.characters(exclude_categories=["Cc", "Cs"], include_characters="\t"), max_size=20)
CODES = [
    "\x1b",
    "\x1b[",
    "\x1b]",
    "\r",
    "\n",
    "\b",
    "\a",
    "\0",
    "\x9b",
    ";",
    "?1049",
    "999999999",
    *"12ABCDGHJKMhlmsu78",
]
NOISE = st.lists(st.sampled_from(CODES) | PLAIN | st.from_regex(r"\x1b\[\d{0,3}[A-K]", fullmatch=True)).map("".join)


@pytest.mark.parametrize(
    "raw, screen",
    [
        ("\x1b[1;31mFAIL\x1b[0m \x1b[38:2:1:2:3mt1\x1b(B\x1b[m\r\n", "FAIL t1\n"),
        ("10%\r55%\r100%\n", "100%\n"),
        ("downloading 99%\rdone\n", "done\n"),
        ("working\r", "working"),
        ("kept\r\r\nnext\n", "kept\nnext\n"),
        ("spinning\x1b[2K\x1b[1Gok\n", "ok\n"),
        ("wait |\b/\b-\bok\n", "wait ok\n"),
        ("a 1%\nb 1%\n\x1b[2A\x1b[Ka 100%\n\x1b[Kb 100%\n", "a 100%\nb 100%\n"),
        ("top\nx\ny\n\x1b[2F\x1b[Jdone\n", "top\ndone\n"),
        ("\x1b]0;title\x07\x1b]8;;http://x\x1b\\link\x1b]8;;\x1b\\\n", "link\n"),
        ("\x1b]133;unended\nstill here\n", "\nstill here\n"),
        ("before\n\x1b[?1049h\x1b[Hpager\x1b[?1049lafter\n", "before\nafter\n"),
        ("first run\n\x1b[H\x1b[2J\x1b[3Jsecond run\n", "first run\nsecond run\n"),
        ("\x1b[?25lN\bNA\bAME\x1b[?25h\x07\n", "NAME\n"),
        ("a\x1b[3Cb\n", "a   b\n"),
        ("step \x1b71/2\x1b82/2\n", "step 2/2\n"),
        ("cut off \x1b[3", "cut off"),
    ],
)
def test_what_stays_on_the_screen(raw, screen):
    assert clean(raw) == screen


@given(NOISE)
def test_any_output_comes_out_plain_and_settled(raw):
    text = clean(raw)
    assert not re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)
    assert clean(text) == text and len(text) <= 1001 * len(raw)


@given(st.lists(st.tuples(st.lists(PLAIN, max_size=3), PLAIN.filter(str.strip), st.integers(0, 107))))
def test_colours_and_redraws_leave_each_line_as_last_drawn(lines):
    raw = "".join("".join(f"{old}\r" for old in olds) + f"\x1b[{c}m{last}\x1b[0m\x1b[K\r\n" for olds, last, c in lines)
    assert clean(raw) == "".join(f"{last.rstrip(' ')}\n" for _, last, _ in lines)


@given(st.lists(PLAIN))
def test_plain_text_is_untouched(lines):
    assert clean("\n".join(lines)) == "\n".join(lines)


def recorded(*chunks):
    buffer = OutputBuffer()
    for chunk in chunks:
        buffer.add(chunk)
    return buffer.read().text


@given(st.lists(st.binary()))
def test_any_bytes_give_text_that_can_be_stored(chunks):
    assert b"\x1b" not in recorded(*chunks).encode()


def test_long_output_keeps_whole_lines_of_its_head_and_tail():
    lines = recorded(*(b"line-%d\n" % n for n in range(400_000))).splitlines()
    assert lines[0] == "line-0" and lines[-1] == "line-399999"
    assert [
        bool(re.fullmatch(r"\[\.\.\. \d+ bytes of output omitted \.\.\.\]", line))
        for line in lines
        if not re.fullmatch(r"line-\d+", line)
    ] == [True]
    assert sum(map(len, lines)) < HEAD_BYTES + TAIL_BYTES


def test_a_key_that_the_gap_beheads_is_dropped():
    key = b"-----BEGIN PRIVATE KEY-----\n" + b"KEYBODY0123456789abcdefghij\n" * 40 + b"-----END PRIVATE KEY-----\n"
    assert "KEYBODY" not in recorded(b"x\n" * HEAD_BYTES, key, b"y\n" * (TAIL_BYTES // 2 - 300))


def test_other_encodings_and_binary_output():
    assert recorded("Größe überschritten\r\n".encode("cp1252")) == "Größe überschritten\n"
    assert recorded("é".encode()[:1], "é".encode()[1:]) == "é"
    assert recorded(bytes(range(256)) * 4) == "[1024 bytes of binary output]\n"


def test_a_character_that_is_cut_off_at_the_end_spoils_nothing_else():
    line = "привет\n".encode()
    assert recorded(line, line[:5]) == "привет\nпр?"


@pytest.mark.parametrize("shift", range(3))
def test_cutting_one_long_line_splits_no_character(shift):
    first, _, last = recorded(b"x" * shift, "語".encode() * 400_000, b"x" * shift).split("\n")
    assert set(first + last) <= set("x語?")


def test_names_separated_by_nuls_are_lines_but_unmarked_utf16_is_binary():
    assert recorded(b"./a.py\0./b.py\0") == "./a.py\n./b.py\n"
    assert recorded("secret".encode("utf-16-le")) == "[12 bytes of binary output]\n"
    assert recorded("secret".encode("utf-16")) == "secret"
