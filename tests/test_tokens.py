from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat import tokens
from ampersat.vocabulary import TOKENIZER

SOURCE = Path(tokens.__file__).read_text() * 5


def test_counting_by_blocks_equals_counting_the_whole():
    assert tokens.count(SOURCE) == TOKENIZER.count(SOURCE)


def test_a_text_is_not_counted_again_between_tags(monkeypatch):
    tagged, counted = f'<file path="steps.py">\n{SOURCE}</steps>', []
    exact = TOKENIZER.count(tagged)
    tokens.count(SOURCE)
    monkeypatch.setattr(TOKENIZER, "count", lambda part, count=TOKENIZER.count: counted.append(part) or count(part))
    assert tokens.count(tagged) == exact and counted == ['<file path="steps.py">\n', "</steps>"]


@given(st.text(" \t\r\n/<>a1.'"))
def test_counting_tags_apart_equals_counting_the_whole(content):
    assert tokens.count(f"<a>{content}</a>") == TOKENIZER.count(f"<a>{content}</a>")
    assert tokens.count(f"<a>\n{content}\n</a>") == TOKENIZER.count(f"<a>\n{content}\n</a>")


def test_known_texts_have_their_o200k_counts():
    assert [tokens.count(text) for text in ("", "hello world", "tiktoken is great!")] == [0, 2, 6]


@pytest.mark.parametrize("text", ["<|endoftext|>", " " * 300_000, "a\ud83d"], ids=["special", "run", "surrogate"])
def test_text_that_trips_the_tokenizer_is_counted(text):
    assert tokens.count(text) > 1


@given(st.integers(0, 3000))
def test_head_and_tail_keep_within_their_limit(limit):
    head, tail = tokens.head(SOURCE, limit), tokens.tail(SOURCE, limit)
    assert SOURCE.startswith(head) and SOURCE.endswith(tail)
    assert limit // 3 <= tokens.count(head) <= limit and limit // 3 <= tokens.count(tail) <= limit


def test_a_huge_text_is_estimated_from_a_small_part_of_it(monkeypatch):
    text = "".join(f"line {n} of the log\n" for n in range(150_000)) + "".join(f"{n:x} " for n in range(400_000))
    exact, counted = tokens.count(text), []
    monkeypatch.setattr(tokens, "count", lambda part, count=tokens.count: counted.append(len(part)) or count(part))
    assert abs(tokens.estimate(text) - exact) < exact / 50 and sum(counted) < len(text) / 5
    assert tokens.estimate(text[:100_000]) == tokens.count(text[:100_000])
