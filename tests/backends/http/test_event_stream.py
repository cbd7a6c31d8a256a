import contextlib
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.backends.http import event_stream
from ampersat.backends.http.event_stream import DONE, EventParser

awkward = st.sampled_from(["\u2028", "\u2029", "\x85", "\x0b\x0c\x1c", "\r\n", "data: ", "}", "[DONE]", "😀", "\ufeff"])
texts = st.lists(awkward | st.text(max_size=5), max_size=5).map("".join)
values = texts | st.none() | st.lists(st.dictionaries(texts, texts, max_size=2), max_size=2)
objects = st.dictionaries(texts, values, max_size=3)
cuts = st.lists(st.integers(0, 600))


def pieces(data, places):
    places = [0, *sorted(place % (len(data) + 1) for place in places), len(data)]
    return [data[start:end] for start, end in itertools.pairwise(places)]


def split(chunks):
    reader = EventParser()
    return [*(event for chunk in chunks for event in reader.feed(chunk)), *reader.finish()]


@settings(max_examples=300)
@given(
    events=st.lists(objects, max_size=4),
    prefix=st.sampled_from(["data: ", "data:", ""]),
    between=st.sampled_from(["\n", "\n\n", "\n\n: ping\n\n", "\n\nevent: delta\nid: 4\nretry: 1\n"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    indent=st.sampled_from([None, 1]),
    mark=st.sampled_from(["", "\ufeff"]),
    places=cuts,
)
def test_events_survive_any_framing_and_any_cuts(events, prefix, between, line_end, indent, mark, places):
    arguments_json = (json.dumps(event, ensure_ascii=False, indent=indent) for event in events)
    text = between.join(prefix + event.replace("\n", f"\n{prefix}") for event in arguments_json)
    assert split(pieces((mark + text.replace("\n", line_end)).encode(), places)) == events


@settings(max_examples=300)
@given(
    st.lists(st.binary(max_size=6) | st.sampled_from([b"\n", b"data:", b"{}", b'{"a":', b"}", b"[", b"[DONE]"])), cuts
)
def test_any_bytes_give_the_same_objects_however_they_are_cut(parts, places):
    def outcome(chunks):
        with contextlib.suppress(ValueError):
            return split(chunks)

    data = b"".join(parts)
    assert outcome(pieces(data, places)) == outcome([data])
    assert all(isinstance(event, dict) for event in outcome([data]) or ())


def test_an_event_is_given_out_without_waiting_for_the_blank_line():
    assert list(EventParser().feed(b'data: {"a": 1}\ndata: [DONE]\n')) == [{"a": 1}, DONE]


def test_a_broken_event_is_not_passed_over():
    with pytest.raises(ValueError, match="not JSON"):
        split([b'data: {"a": "lost\n\ndata: {"b": 2}\n\n'])


def test_a_line_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(event_stream, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="an event of over"):
        split([b"x" * 600, b"x" * 600])


def test_an_event_whose_lines_never_parse_is_refused_before_it_takes_quadratic_time(monkeypatch):
    monkeypatch.setattr(event_stream, "MAX_PARSED_BYTES", 10_000)
    with pytest.raises(ValueError, match="not JSON"):
        split([b'{"a":\n', b"]}\n" * 200])
