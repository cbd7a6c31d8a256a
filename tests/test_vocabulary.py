import base64
import hashlib
import math
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat import vocabulary
from ampersat.vocabulary import Tokenizer
from scripts.vocabulary import table

BY_LOOK_UPS, BY_TIKTOKEN = Tokenizer(math.inf), Tokenizer(-1)


def test_the_file_is_the_published_vocabulary():
    ranks = sorted(vocabulary.all_ranks().items(), key=lambda entry: entry[1])
    text = b"".join(b"%s %d\n" % (base64.b64encode(token), rank) for token, rank in ranks)
    # tiktoken checks its download against this hash.
    assert hashlib.sha256(text).hexdigest() == "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"
    assert table(text) == vocabulary.FILE.read_bytes()


@given(st.text(st.characters()) | st.text(" \t\r\n\x1c\x85\xa0'/=aAsSlLé\u0301ǅʰ中1²😀"))
def test_look_ups_give_the_tokens_that_tiktoken_gives(text):
    assert BY_LOOK_UPS.split(text) == BY_TIKTOKEN.split(text)
    assert BY_LOOK_UPS.count(text) == BY_TIKTOKEN.count(text) == len(BY_TIKTOKEN.split(text))


def test_they_do_so_for_code_and_for_long_runs():
    code = [file.read_text("utf-8") for file in Path(vocabulary.__file__).parent.glob("*.py")]
    for text in (*code, "=" * 999, " " * 999 + "a", "ab" * 500, "語彙を読む" * 50):
        assert BY_LOOK_UPS.split(text) == BY_TIKTOKEN.split(text)


@pytest.mark.parametrize(
    ("text", "loads"),
    [("'A short question — in a café.'", False), ("'many words ' * 100_000", True), ("'=' * 30_000", True)],
)
def test_tiktoken_is_loaded_only_for_much_work(text, loads):
    count = f"from ampersat.vocabulary import TOKENIZER; TOKENIZER.count({text})"
    code = f"import sys; {count}; print('tiktoken' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == f"{loads}\n"
