import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.decoding import decode, decode_start, decode_unchecked, well_formed
from ampersat.errors import BinaryError

WESTERN = "# Le café est déjà prêt — « naïve »\r\nprix = 3\r\n"
RUSSIAN = "# Привет, мир! Это обычный комментарий на русском языке.\nx = 1\n"
JAPANESE = "# これは日本語のコメントです。設定ファイルを読み込みます。\nx = 1\n"


@pytest.mark.parametrize(
    ("text", "encoding", "bom", "guessed"),
    [
        (WESTERN, "utf-8", b"", False),
        (WESTERN, "utf-8", codecs.BOM_UTF8, False),
        (WESTERN, "utf-16-le", codecs.BOM_UTF16_LE, False),
        (WESTERN, "utf-16-be", codecs.BOM_UTF16_BE, False),
        (WESTERN, "utf-32-le", codecs.BOM_UTF32_LE, False),
        (RUSSIAN + JAPANESE, "utf-8", b"", False),
        ("# coding: latin-1\n# é\n", "utf-8", b"", False),
        (WESTERN, "cp1252", b"", True),
        ("El niño comió mañana\n", "cp1252", b"", True),
        ("Blåbærsyltetøy på brød\n", "cp1252", b"", True),
        ("café\n", "cp1252", b"", True),
        (RUSSIAN, "cp1251", b"", True),
        (JAPANESE, "cp932", b"", True),
        ("# coding: iso-8859-7\n# α\n", "iso-8859-7", b"", True),
        ("città però\n", "latin-1", b"", True),
    ],
)
def test_text_decodes_as_it_was_saved_and_a_guess_says_so(text, encoding, bom, guessed):
    data = bom + text.encode(encoding)
    decoded = decode(data, "a")
    assert (decoded.text, decoded.guessed) == (text, guessed)
    assert decoded.bom + decoded.text.encode(decoded.encoding) == data


@pytest.mark.parametrize(
    "data", [RUSSIAN.encode("koi8_r"), "Zażółć gęślą".encode("cp1250"), RUSSIAN.encode() + b"\xff"]
)
def test_any_other_text_is_reported_as_a_guess_or_as_damaged(data):
    decoded = decode(data, "a")
    assert decoded.guessed or decoded.damaged


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_valid_utf8_is_never_misread(text):
    decoded = decode_unchecked(text.encode())
    assert (decoded.text, decoded.guessed) == (text, False)


def test_a_declared_encoding_is_no_guess_unless_it_is_unknown():
    declared = decode(RUSSIAN.encode("koi8_r"), "a", "KOI8-R")
    assert (declared.text, declared.guessed) == (RUSSIAN, False)
    assert decode(RUSSIAN.encode("koi8_r"), "a", "klingon").guessed


def test_text_that_contradicts_its_byte_order_mark_is_damaged():
    assert decode(codecs.BOM_UTF8 + WESTERN.encode("cp1252"), "a").damaged


def test_an_empty_file_is_text_and_logs_nothing(caplog):
    assert decode(b"", "a").text == decode(codecs.BOM_UTF8, "a").text == "" and not caplog.records


@pytest.mark.parametrize("missing", [1, 2, 3])
def test_a_character_cut_off_at_the_end_does_not_spoil_the_rest(missing):
    assert decode_start(f"{RUSSIAN}😀".encode()[:-missing]).rstrip("?") == RUSSIAN


def test_utf16_without_a_byte_order_mark_is_refused():
    with pytest.raises(BinaryError):
        decode(WESTERN.encode("utf-16-le"), "a")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\x7fELF\x02\x01\x01" + bytes(50)])
def test_binary_data_is_refused_by_name(data):
    with pytest.raises(BinaryError, match="thing is a binary file"):
        decode(data, "thing")


def test_a_lone_surrogate_becomes_a_replacement_character():
    assert well_formed("a\ud83d b \ud83d\ude00") == "a\ufffd b 😀"
