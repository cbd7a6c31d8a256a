"""Leaves out the images of the oldest turns, once all the images together have more bytes than a request may.

The token budget does not prevent that, since an image of several megabytes takes only a few thousand tokens.
"""

from dataclasses import replace

from ampersat.notice import Notice
from ampersat.prompt.envelope import placeholder
from ampersat.prompt.snapshot import Memo, OldMention, Snapshot
from ampersat.store.records import SentAttachment


def with_images_fitted(snapshot: Snapshot) -> Snapshot:
    """Gives the model's room for images to the draft first, then to pinned turns, and then to the latest turns."""
    history = snapshot.history
    attached = (a for reading in (*snapshot.readings.values(), *snapshot.given) for a in reading.attachments)
    room = snapshot.model.max_image_bytes - sum(len(a.image.data) for a in attached if a.image)

    def fitted(old: OldMention) -> OldMention:
        nonlocal room
        size = sum(len(sent.image[1]) for sent in old.parts if sent.image)
        room -= size
        return _without_images(old) if size and room < 0 else old

    turns = list(history.turns)
    for index in sorted(range(len(turns)), key=lambda index: (not turns[index].turn.pinned, -index)):
        if (mentions := tuple(map(fitted, turns[index].mentions))) != turns[index].mentions:
            turns[index] = replace(turns[index], mentions=mentions)
    return snapshot if room >= 0 else replace(snapshot, history=replace(history, turns=tuple(turns), memo=Memo()))


def _without_images(old: OldMention) -> OldMention:
    why = "removed to keep the request small enough"
    parts = (SentAttachment(s.label, placeholder(s.label, why), "omitted") if s.image else s for s in old.parts)
    message = (
        f"{old.typed} is no longer sent, since the chat's images are too large together; mention it again to send it"
    )
    return replace(old, parts=tuple(parts), notices=(*old.notices, Notice("cut", message, "info", old.span)))
