import pytest

from tests.support.model_server import Answer
from tests.support.sandbox import conversation
from tests.support.shop import CALLER, FILES, found, function

CITED = "the last reply cited it"
ASKED = ("How is the retry delay computed?", "It doubles, in `compute_retry_delay`.")


@pytest.fixture
def shop(sandbox):
    sandbox.settings(sources=["search"])
    sandbox.write(FILES)
    return sandbox


@pytest.mark.parametrize(
    "words",
    [
        "Our customers on slow connections have complained for weeks about waiting. Does it ever stop growing?",
        "I would rather not surprise anybody during the busy season, so could that become enormous after a while?",
        "and the upper bound?",
    ],
)
def test_a_follow_up_of_any_length_keeps_its_subject(shop, words):
    assert "shop/net.py" in found(shop, conversation(ASKED[0], "It doubles.", words))


@pytest.mark.parametrize(
    "words",
    [
        "When an item is added to the basket, is it prepared?",
        "Is it possible to call `addItemToBasket` twice?",
        "Different question: how is it that a basket gets items?",
    ],
)
def test_a_new_question_that_says_it_drops_the_old_subject(shop, words):
    assert list(found(shop, conversation(*ASKED, words))) == ["shop/cart.py"]


def test_a_follow_up_to_a_new_subject_does_not_return_to_the_old_one(shop):
    chat = conversation(*ASKED, "What does `apply_rate` do?", "It divides.", "why?")
    assert list(found(shop, chat)) == ["shop/tax.py"]


@pytest.mark.parametrize(
    "reply", ["See shop/tax.py:3.", "It is in `apply_rate()`.", "Look at `rates.apply_rate`.", "In tax.py#L14"]
)
def test_what_the_last_reply_cited_comes_first_though_no_search_found_it(shop, reply):
    assert next(iter(found(shop, conversation(ASKED[0], reply, "why?")).items())) == ("shop/tax.py", [CITED])


def test_old_citations_come_later_and_then_fade(shop):
    shop.settings(sources=["search"], automatic_limit=2000)
    turns = ["Why?", "Through `apply_rate`.", "and why?", "Through `addItemToBasket`."]
    recent = found(shop, conversation(*turns, "why?"))
    assert list(recent.items())[:2] == [("shop/cart.py", [CITED]), ("shop/tax.py", ["an earlier reply cited it"])]
    later = found(shop, conversation(*turns, *["why?", "Just so."] * 2, "why?"))
    assert "an earlier reply cited it" not in later.get("shop/tax.py", [])


def test_a_name_with_several_definitions_means_the_one_in_the_named_file(shop):
    shop.write({"shop/a.py": function("close", "'A'"), "shop/b.py": function("close", "'B'")})
    listed = found(shop, conversation("Why?", "Because of `close` in b.py.", "give me a diff"))
    assert listed == {"shop/b.py": [CITED]}


@pytest.mark.parametrize("words", ["give me diffs", "Put that in a table, please", "shorter, and in German"])
def test_a_message_about_the_reply_gets_what_it_cited_and_no_search(shop, words):
    shop.write({"LICENSE": "Give diffs in a table, in German.\n", "shop/diff.py": function("table_of_diffs", "1")})
    assert found(shop, conversation(*ASKED, words)) == {"shop/net.py": [CITED]}


def test_a_question_about_the_code_may_use_the_words_for_a_reply(shop):
    shop.write({"shop/diff.py": function("table_of_diffs", "1")})
    assert "shop/diff.py" in found(shop, conversation(*ASKED, "Where is the table of diffs?"))


def test_a_line_that_the_reply_quoted_is_found_where_it_stands_today(shop):
    shop.model.answers.append(Answer(("Change this:\n\n```\nParcels to Iceland travel by ferry.\n```",)))
    shop.send("How do parcels travel?")
    shop.write({"notes/shipping.txt": "Old news.\n" * 40 + FILES["notes/shipping.txt"]})
    shop.send("give me a diff")
    assert 'path="notes/shipping.txt" lines="33-41"' in shop.model.last


def test_asking_who_calls_it_sends_the_callers(shop):
    shop.write(CALLER)
    assert found(shop, conversation(*ASKED, "who calls that?"))["shop/client.py"] == ["it uses compute_retry_delay"]


@pytest.mark.parametrize("how", [{".ampersatignore": "tax.py\n"}, {".ampersat/config.toml": 'exclude = ["tax.py"]'}])
def test_a_reply_cannot_cite_its_way_into_a_file_that_is_kept_out(shop, how):
    shop.write(how)
    shop.write({".gitignore": "local.py\n", "local.py": function("hidden_rate", "1")})
    assert found(shop, conversation("Why?", "See shop/tax.py:3, `apply_rate` and local.py:2.", "give me a diff")) == {}
