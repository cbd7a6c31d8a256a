"""Reads mentions, each with the reader for its kind."""

from ampersat.chat.body import Body
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Reading, unresolved
from ampersat.context.mentions import kind_of
from ampersat.crashes import record_crash
from ampersat.errors import AmpersatError
from ampersat.project.scope import Scope

MAX_MENTIONS = 300


def read_mention(mention: Mention, scope: Scope) -> Reading:
    """Reads one mention. It blocks. A failure is returned as an unresolved or denied Reading, and is not raised.

    The caller passes the result through `Gate.clean`, together with whatever else it has read.
    """
    length = mention.likeliest.length
    try:
        # The `@` of a sentence such as "is it @?" does not start a mention.
        if not mention.likeliest.target and mention.sigil:
            return Reading(length, "text")
        return kind_of(mention.sigil).read(mention, scope)
    except AmpersatError as error:
        return Reading.failed(length, error)
    except Exception as error:
        return unresolved(length, record_crash(error, "reading a mention"))


def distinct(body: Body) -> list[Mention]:
    """Returns the mentions to read: each typed text once, and at most MAX_MENTIONS."""
    return list({mention.typed: mention for mention in body.mentions}.values())[:MAX_MENTIONS]
