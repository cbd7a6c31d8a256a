"""Calling a mention kind or a source in process."""

from ampersat.chat.mentions import mention_at
from ampersat.context.mentions import kind_of
from ampersat.prompt.gather.mentions import read_mention
from ampersat.workspace.buffers import Buffer


def read(scope, text):
    """What the mention at the start of `text` means, through the gate."""
    return read_mention(mention_at(text, 0), scope)


def sent(scope, text):
    reading = read(scope, text)
    assert reading.state == "read", reading
    return "".join(attachment.text for attachment in reading.attachments)


def complaint(scope, text):
    """The one diagnostic of a mention that sends nothing."""
    reading = read(scope, text)
    assert reading.state in ("unresolved", "denied") and not reading.attachments, reading
    (notice,) = reading.notices
    return notice.message


def offered(scope, typed):
    return [offer.text for offer in kind_of(typed[1]).complete(typed[2:], scope, 50)]


def open_buffer(scope, name, text, opened_text=None, **more):
    path = scope.project.root / name
    buffer = Buffer(path.as_uri(), path, path.name, text, text if opened_text is None else opened_text, **more)
    scope.workspace.editor.put(buffer)
    return buffer
