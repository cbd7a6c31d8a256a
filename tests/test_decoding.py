import codecs

import pytest

from ampersat.decoding import decode, well_formed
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
        (WESTERN, "utf-16-le", b"", True),
        (WESTERN, "cp1252", b"", True),
        (RUSSIAN, "cp1251", b"", True),
        (JAPANESE, "cp932", b"", True),
        ("# coding: iso-8859-7\n# α\n", "iso-8859-7", b"", True),
    ],
)
def test_text_decodes_as_it_was_saved_and_a_guess_says_so(text, encoding, bom, guessed):
    data = bom + text.encode(encoding)
    decoded = decode(data, "a")
    assert (decoded.text, decoded.guessed) == (text, guessed)
    assert decoded.bom + decoded.text.encode(decoded.encoding) == data


def test_one_bad_byte_does_not_turn_utf8_into_a_legacy_encoding():
    decoded = decode(RUSSIAN.encode() + b"\xff", "a")
    assert decoded.text == f"{RUSSIAN}\ufffd" and decoded.damaged


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\x7fELF\x02\x01\x01" + bytes(50)])
def test_binary_data_is_refused_by_name(data):
    with pytest.raises(BinaryError, match="thing is a binary file"):
        decode(data, "thing")


def test_a_lone_surrogate_becomes_a_replacement_character():
    assert well_formed("a\ud83d b \ud83d\ude00") == "a\ufffd b 😀"
