"""Puts the text of each called prompt file into the draft's words, and pairs its mentions with their readings."""

from collections.abc import Iterator, Mapping

from ampersat.chat.body import Body
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Reading
from ampersat.context.prompts.call import Call
from ampersat.prompt.snapshot import resolve
from ampersat.store.records import SentCall


def calls_in(body: Body, readings: Mapping[str, Reading]) -> list[tuple[Mention, Reading]]:
    """Returns each line that is known to name a prompt file, with its reading. That is a Call if the file was read."""
    return list(resolve((line for line in body.calls if line.typed in readings), readings))


def words_of(body: Body, readings: Mapping[str, Reading]) -> str:
    """Returns a message's words as they are sent. They have not passed the gate."""
    return body.words_with({line: call.text for line, call in readings.items() if isinstance(call, Call)})


def topic_of(body: Body, readings: Mapping[str, Reading]) -> str:
    """Returns the words by which to find a message's context. A prompt's boilerplate would match unrelated code."""
    return body.words_with({line: call.topic for line, call in readings.items() if isinstance(call, Call)})


def sent_calls(body: Body, readings: Mapping[str, Reading]) -> Iterator[SentCall]:
    """Yields what the turn's record keeps of each line that could call a prompt file."""
    for line in body.calls:
        call = readings.get(line.typed)
        yield SentCall(line.typed, call.text, call.path) if isinstance(call, Call) else SentCall(line.typed)


def reading_key(call: Call, mention: Mention) -> str:
    """Returns the key in `Snapshot.readings` of a prompt's mention, which may be refused where a typed one is not."""
    return f"{call.path}\n{mention.typed}"


def mentions_of(call: Reading, readings: Mapping[str, Reading]) -> Iterator[tuple[Mention, Reading]]:
    """Yields each real mention in a called prompt with its reading.

    A record does not say which mention sent an attachment, so in a call that is sent again each counts as one.
    """
    if isinstance(call, Call):
        for attachment in call.attachments:
            yield Mention(0, attachment.label, "", None, ""), Reading(len(attachment.label), attachments=(attachment,))
        keys = ((mention.typed, reading_key(call, mention)) for mention in call.mentions)
        yield from resolve(call.mentions, {typed: readings[key] for typed, key in keys if key in readings})
