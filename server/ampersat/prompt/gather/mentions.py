"""Reads mentions, each with the reader for its kind, and the prompt files that a draft calls."""

import asyncio
import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ampersat.chat.body import CALL, Body
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Reading, unresolved
from ampersat.context.mentions import kind_of
from ampersat.context.prompts.call import Call, read_call
from ampersat.crashes import record_crash
from ampersat.errors import AmpersatError, DeniedError
from ampersat.libraries.library import SCHEME
from ampersat.notice import Notice
from ampersat.processes.threads import in_thread
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import Scope
from ampersat.prompt.calls import reading_key
from ampersat.prompt.snapshot import Snapshot

MAX_MENTIONS = 300
_READER_THREADS = 4
# Prompts are full of decorators, packages and people's handles. Only what is written like a file is worth a warning.
_FILE_NAME = re.compile(r'@"?[\w./ ~-]+\.[A-Za-z]\w{0,4}"?(?:[:#].*)?')


def read_mention(mention: Mention, scope: Scope, *, has_input: bool = False) -> Reading:
    """Reads one mention, or one of the draft's calls. It blocks. A failure is returned as a Reading, and is not raised.

    The caller passes the result through `Gate.clean`, together with whatever else it has read. `has_input` says that
    there is piped input.
    """
    length = mention.likeliest.length
    try:
        if mention.sigil == CALL:
            return read_call(mention, scope.chat.draft.body, scope, has_input=has_input)
        # The `@` of a sentence such as "is it @?" does not start a mention.
        if not mention.likeliest.target and mention.sigil:
            return Reading(length, "text")
        return kind_of(mention.sigil).read(mention, scope)
    except AmpersatError as error:
        return Reading.failed(length, error)
    except Exception as error:
        return unresolved(length, record_crash(error, "reading a mention"))


async def read_draft(snapshot: Snapshot, scope: Scope, known: Mapping[str, Reading]) -> dict[str, Reading]:
    """Reads the draft's mentions and calls that are not `known` yet, and then the mentions in the called files."""
    read = functools.partial(read_mention, scope=scope, has_input=bool(snapshot.given))
    typed = distinct(scope.chat.draft.body, with_calls=snapshot.calls_prompts)
    readings = await _read_all({mention.typed: functools.partial(read, mention) for mention in typed}, known)
    return readings | await _read_all(readers_in(readings.values(), scope), known)


def readers_in(readings: Iterable[Reading], scope: Scope) -> dict[str, Callable[[], Reading]]:
    """Returns a function that reads each mention in the called prompt files, by its key in `Snapshot.readings`."""
    pairs = [(call, mention) for call in readings if isinstance(call, Call) for mention in call.mentions]
    return {reading_key(c, m): functools.partial(_read_in_prompt, m, c, scope) for c, m in pairs[:MAX_MENTIONS]}


def _read_in_prompt(mention: Mention, call: Call, scope: Scope) -> Reading:
    """Reads a prompt file's mention as a typed one, except that a project's file gets nothing that needs typing."""
    if call.is_projects and mention.sigil == "!" and scope.mode.fetches_pages:
        scope = replace(scope, mode=ReadMode.EXPLAIN)
    reading = read_mention(mention, scope)
    typed = mention.typed[: reading.length]
    if reading.may_be_prose and not _FILE_NAME.fullmatch(typed):
        return Reading(reading.length, "text")
    # A fix that rewrites the mention would be applied to the chat, where the mention does not stand.
    notices = [replace(n, fixes=tuple(fix for fix in n.fixes if fix.command)) for n in reading.notices]
    if call.is_projects and mention.sigil == "!" and reading.state == "pending":
        message = f"a project's prompt file fetches no page by itself; to send it, type {typed} in your message"
        return Reading(reading.length, "unresolved", notices=(Notice("prompt", message, fixes=notices[0].fixes),))
    if call.is_projects and _is_private(mention, reading, scope):
        message = f"{typed} is a chat or is ignored by git, so only a typed mention sends it"
        return Reading.failed(reading.length, DeniedError(message))
    return replace(reading, notices=tuple(notices))


def _is_private(mention: Mention, reading: Reading, scope: Scope) -> bool:
    """Whether a mention of a file or a folder reads what is off limits to all but the user. No library is."""
    if mention.sigil not in ("", ":"):
        return False
    relpaths = (attachment.path or attachment.label for attachment in reading.attachments)
    own = [scope.workspace.roots.path(relpath) for relpath in relpaths if not relpath.startswith(SCHEME)]
    return bool(scope.off_limits(own))


async def _read_all(readers: Mapping[str, Callable[[], Reading]], known: Mapping[str, Reading]) -> dict[str, Reading]:
    """Runs the readers whose keys are not `known` yet, in a few threads."""

    def read(keys: Sequence[str]) -> dict[str, Reading]:
        return {key: readers[key]() for key in keys}

    unread = [key for key in readers if key not in known]
    shares = filter(None, (unread[start::_READER_THREADS] for start in range(_READER_THREADS)))
    results = await asyncio.gather(*(in_thread(read, share) for share in shares))
    kept = {key: known[key] for key in readers if key in known}
    return kept | {key: reading for result in results for key, reading in result.items()}


def distinct(body: Body, *, with_calls: bool = False) -> list[Mention]:
    """Returns what to read for a message: each typed text once, with at most MAX_MENTIONS mentions."""
    mentions = list({mention.typed: mention for mention in body.mentions}.values())[:MAX_MENTIONS]
    return [*mentions, *body.calls] if with_calls else mentions
