"""Marks the attachments that come from unsaved buffers, since a command or another tool would see other text."""

from dataclasses import replace

from ampersat.context.attachment import Attachment
from ampersat.prompt.snapshot import Snapshot
from ampersat.workspace.files import Workspace


def with_unsaved_marked(snapshot: Snapshot, workspace: Workspace) -> Snapshot:
    """Returns the Snapshot with `unsaved` set on its mentions and automatic context. It may block on the disk."""
    if not workspace.editor.buffers:
        return snapshot
    attachments = [attachment for reading in snapshot.readings.values() for attachment in reading.attachments]
    attachments += (piece.attachment for piece in snapshot.automatic.pieces)
    unsaved = workspace.unsaved_among(attachment.path for attachment in attachments if attachment.path)

    def marked(attachment: Attachment) -> Attachment:
        is_unsaved = attachment.path in unsaved and not (attachment.recorded or attachment.image)
        return attachment if attachment.unsaved == is_unsaved else replace(attachment, unsaved=is_unsaved)

    readings = {key: replace(r, attachments=tuple(map(marked, r.attachments))) for key, r in snapshot.readings.items()}
    pieces = tuple(replace(piece, attachment=marked(piece.attachment)) for piece in snapshot.automatic.pieces)
    return replace(snapshot, readings=readings, automatic=replace(snapshot.automatic, pieces=pieces))
