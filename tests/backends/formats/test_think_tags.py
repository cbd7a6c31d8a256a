import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.backends.formats.think_tags import ThinkSplitter
from ampersat.backends.interface import Finished, Reasoning, Retracted, Text
from tests.backends.http.test_event_stream import cuts, pieces, texts
from tests.backends.streams import reply
from tests.support.wire import Played, hear, only, words

TAGS = [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[THINK]", "[/THINK]")]


async def sort(chunks, reason="stop", **options):
    """The thinking, and the text that is left after any retraction."""

    async def events():
        for chunk in chunks:
            yield chunk if isinstance(chunk, Reasoning) else Text(chunk)
        yield Finished(reason)

    sorted_events = [event async for event in ThinkSplitter(**options).split(events())]
    retracted = sum(event.characters for event in only(Retracted, sorted_events))
    return words(sorted_events, Reasoning), words(sorted_events)[retracted:]


@given(st.sampled_from(TAGS), texts, texts, cuts)
async def test_a_leading_think_block_is_reasoning_wherever_it_is_cut(tags, thought, answer, places):
    text = f"\n{tags[0]}{thought}</ {tags[1]}\n\nSo {answer}<think>"
    assert await sort(pieces(text, places)) == (f"{thought}</ ", f"So {answer}<think>")


@given(st.sampled_from(["", " ", "<", "<thin", "<thinker>", "a<think>", "[THINK", "a</thi"]), texts, cuts)
async def test_any_other_text_passes_unchanged(start, rest, places):
    assert await sort(pieces(f"{start} {rest}", places)) == ("", f"{start} {rest}")


@given(st.booleans(), texts, texts, cuts)
async def test_text_before_a_lone_closing_tag_is_reasoning_wherever_it_is_cut(expected, thought, answer, places):
    chunks = pieces(f"Hm {thought}\n</think>\n\nSo {answer}", places)
    assert await sort(chunks, starts_thinking=expected) == (f"Hm {thought}\n", f"So {answer}")


@pytest.mark.parametrize(
    "text",
    [
        "Strip `</think>` first.",
        "It ends with </think>.",
        "```\nx\n</think>\n```",
        "Like so:\n<think>\nx\n</think>\nDone",
    ],
)
async def test_a_reply_about_the_closing_tag_keeps_all_its_text(text):
    assert await sort(text) == ("", text)


async def test_a_server_that_separates_thinking_itself_has_nothing_retracted():
    assert await sort([Reasoning("Hm."), "A.\n</think>\nB"], starts_thinking=True) == ("Hm.", "A.\n</think>\nB")


@pytest.mark.parametrize("reason, text", [("stop", "It is four."), ("length", "")])
async def test_expected_thinking_that_is_never_closed_is_the_reply_only_if_it_ended_well(reason, text):
    assert (await sort(["It is ", "four."], reason, starts_thinking=True))[1] == text


def test_a_lone_closing_tag_is_expected_next_time_until_it_stays_away(wire):
    thinking, plain = (Played(reply("chat-completions", *texts)) for texts in (("Hm.", "</think>Four"), ("Fo", "ur")))
    wire.script = [thinking, thinking, plain, plain]
    shown = [[event.text for event in only(Text, hear(wire.model()))] for _ in range(4)]
    assert shown == [["Hm.", "Four"], ["Four"], ["Four"], ["Fo", "ur"]]


async def test_an_emoji_in_two_events_is_joined_and_half_of_one_is_replaced():
    assert await sort(["a\ud83d", "\ude00", "b\ud83d"]) == ("", "a😀b\ufffd")
