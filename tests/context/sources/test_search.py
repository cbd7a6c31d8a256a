import json

import pytest

from tests.support.editor import soon
from tests.support.model_server import Answer, words_in
from tests.support.shop import FILES, RETRY, found, function


@pytest.fixture
def shop(sandbox):
    sandbox.settings(sources=["search"])
    sandbox.write(FILES)
    return sandbox


def hits(sandbox, words):
    return json.loads(sandbox.run("search", "--json", "--", words).stdout)


@pytest.mark.parametrize(
    ("words", "path"),
    [
        ("how is the retry delay computed?", "shop/net.py"),
        ("adding items to a basket", "shop/cart.py"),
        ("which test covers the retry delay?", "tests/test_net.py"),
        ("what does test_net.py say of the retry delay?", "tests/test_net.py"),
        ("ferries", "notes/shipping.txt"),
        ('Traceback:\n  File "/srv/app/shop/tax.py", line 14, in x\nZeroDivisionError', "shop/tax.py"),
        ('"basket" OR NEAR( * -- \\', "shop/cart.py"),
    ],
)
def test_the_right_file_comes_first(shop, words, path):
    assert hits(shop, words)[0]["path"] == path


def test_a_hit_is_a_whole_definition_and_vendored_copies_come_last(shop):
    first, *_, last = hits(shop, "compute_retry_delay")
    lines = FILES[first["path"]].split("\n")[first["start_line"] - 1 : first["end_line"]]
    assert "\n".join(lines).strip() == RETRY.strip() and last["path"] == "vendor/net.py"


def test_each_hit_says_why_and_all_stay_under_the_cap(shop):
    shop.settings(sources=["search"], automatic_limit=300)
    listed = [item for item in shop.explain("Is compute_retry_delay right?")["items"] if item["source"] == "search"]
    assert "defines compute_retry_delay" in listed[0]["why"] and 0 < sum(item["tokens"] for item in listed) <= 300


@pytest.mark.parametrize("words", ["Thanks!", "ok, go ahead", "Hello"])
def test_a_message_with_nothing_to_look_up_adds_nothing(shop, words):
    assert "<file" not in shop.ask(words)


def test_lines_that_are_mentioned_are_not_sent_twice(shop):
    assert shop.ask("Is the basket right? @shop/cart.py").count("def addItemToBasket") == 1


def test_what_is_mentioned_says_what_the_other_words_are_about(shop):
    shop.write({"tests/test_cart.py": function("test_basket", "1"), "tests/test_tax.py": function("test_rate", "1")})
    listed = shop.explain("Is @shop/tax.py tested?")["items"]
    assert next(item["label"] for item in listed if item["source"] == "search").startswith("tests/test_tax.py")


def test_a_follow_up_keeps_the_subject_of_the_turn_before(shop):
    shop.send("How is the retry delay computed?")
    shop.send("and why?")
    *history, draft = shop.model.requests[-1]["messages"]
    assert "2 ** value" in words_in({"messages": [draft]}) and "2 ** value" not in words_in({"messages": history})


def test_code_that_the_last_reply_drew_on_is_carried_into_the_next_turn(shop):
    shop.model.answers.append(Answer(("It doubles, in `compute_retry_delay`.",)))
    shop.send("How is the retry delay computed?")
    listed = shop.explain(f"{shop.read()}Would parcels to Iceland be affected by a ferry strike?")["items"]
    assert [item["label"].partition(":")[0] for item in listed if "cited it" in item["why"]][:1] == ["shop/net.py"]


async def test_a_hit_is_read_from_the_unsaved_buffer(shop, editor):
    editor.open("\n" * 30 + FILES["shop/net.py"].replace("2 ** value", "3 ** value"), "shop/net.py", "python")
    chat = editor.open("How is the retry delay computed?")
    await soon(chat.hints)
    await chat.send()
    assert "3 ** value" in shop.model.last


@pytest.mark.parametrize(
    ("words", "path", "text"),
    [
        ("How is a slug produced?", "shop/text.py", function("slugify", "value.lower()")),
        ("Where is a receipt written?", "shop/text.py", function("write_out", "'receipt'")),
        ("Are C# files handled?", "shop/csharp.py", function("handle", "1")),
    ],
)
def test_another_form_of_a_word_is_found(shop, words, path, text):
    shop.write({path: text, "shop/other.py": function("handle", "'receipt receipt'")})
    assert hits(shop, words)[0]["path"] == path


def test_declarations_rank_below_the_code_that_they_describe(shop):
    declared = "/** Rounds a price. The price is rounded. */\nexport function roundPrice(price: number): number;\n"
    shop.write({"a.d.ts": declared, "a.js": "export function roundPrice(p) {\n  return Math.floor(p);\n}\n"})
    assert [hit["path"] for hit in hits(shop, "how is a price rounded?")] == ["a.js", "a.d.ts"]


def test_one_long_file_does_not_fill_the_results(shop):
    shop.write({"long.py": "".join(function(f"refund_{n}", "'refund'") for n in range(120))})
    shop.write({"short.py": function("undo", "'refund'")})
    listed = json.loads(shop.run("search", "--json", "--limit", "100", "refund").stdout)
    assert {hit["path"] for hit in listed} == {"long.py", "short.py"}


def test_weak_matches_are_left_out_though_there_is_room(shop):
    shop.write({f"shop/job{n}.py": function(f"job_{n}", "'compute'") for n in range(20)})
    assert list(found(shop, "How is the retry delay computed?")) == ["shop/net.py"]


def test_a_mentioned_file_does_not_crowd_out_what_the_other_words_find(shop):
    shop.write({"wanted.txt": "".join(f"line {n} of the wanted file\n" for n in range(450))})
    shop.write({f"shop/job{n}.py": function(f"parse_invoice_{n}", "1") for n in range(30)})
    assert any(path.startswith("shop/job") for path in found(shop, "parse invoice, as in @wanted.txt"))
