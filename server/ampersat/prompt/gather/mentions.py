"""Reads mentions, each with the reader for its kind, and passes the results through the privacy gate."""

from dataclasses import replace

from ampersat import tokens
from ampersat.chat.body import Body
from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment, AttachmentPart
from ampersat.context.kind import Reading, unresolved
from ampersat.context.mentions import kind_of
from ampersat.crashes import record_crash
from ampersat.errors import AmpersatError
from ampersat.privacy.gate import Gate
from ampersat.project.scope import Scope

MAX_MENTIONS = 300


def gated(attachment: Attachment, gate: Gate) -> Attachment:
    """Returns the attachment after the privacy gate. It also caches the token count, to spare the event loop."""
    passed = replace(
        attachment,
        label=gate.mask(attachment.label),
        text=gate.clean(attachment.text),
        attributes=tuple((name, gate.clean(value)) for name, value in attachment.attributes),
        parts=tuple(AttachmentPart(gate.mask(part.name), gate.clean(part.text)) for part in attachment.parts),
        names=tuple(map(gate.mask, attachment.names)),
    )
    if attachment.outline:
        signatures = gate.clean("\n".join(" ".join(mark.signature.split()) for mark in attachment.outline)).split("\n")
        pairs = zip(attachment.outline, signatures, strict=False) if len(signatures) == len(attachment.outline) else ()
        passed = replace(passed, outline=tuple(replace(mark, signature=signature) for mark, signature in pairs))
    tokens.count(passed.text)
    return passed


def read_mention(mention: Mention, scope: Scope) -> Reading:
    """Reads one mention. It blocks. A failure is returned as an unresolved or denied Reading, and is not raised."""
    length = mention.likeliest.length
    try:
        # The `@` of a sentence such as "is it @?" does not start a mention.
        if not mention.likeliest.target and mention.sigil:
            return Reading(length, "text")
        reading = kind_of(mention.sigil).read(mention, scope)
        return replace(reading, attachments=tuple(gated(a, scope.workspace.gate) for a in reading.attachments))
    except AmpersatError as error:
        return Reading.failed(length, error)
    except Exception as error:
        return unresolved(length, record_crash(error, "reading a mention"))


def distinct(body: Body) -> list[Mention]:
    """Returns the mentions to read: each typed text once, and at most MAX_MENTIONS."""
    return list({mention.typed: mention for mention in body.mentions}.values())[:MAX_MENTIONS]
