"""Makes the quick fixes that narrow a mention of a large file, whether that file is sent whole or is cut."""

import functools
import re
from collections.abc import Iterator, Sequence

from ampersat.chat.mentions import write_mention
from ampersat.code.definitions import TYPABLE, outline_entry
from ampersat.code.outline import OutlineEntry
from ampersat.context.attachment import Attachment
from ampersat.index.symbols.sections import sections
from ampersat.notice import Fix
from ampersat.prompt.budget.fitted import Fitted
from ampersat.prompt.plan import DraftMention, Plan

_MAX_PLACES = 4
_DOCUMENT = re.compile(r"\.(?:md|markdown|mdx)\Z|(?:\A|/)readme\Z", re.IGNORECASE)


def narrowing_fixes(plan: Plan, mention: DraftMention, part: Fitted) -> tuple[Fix, ...]:
    """Returns the fixes for one part of a mention. The first keeps whatever the draft names in the file."""
    file = part.attachment
    if not file.path or mention.sigil or file.image:
        return ()
    named = _named(entries_of(file), _words(plan), loosely=is_document(file))[:_MAX_PLACES]
    kept = list(dict.fromkeys(_mention_of(file.path, entry) for entry in named))
    places = list(dict.fromkeys((*kept, *_other_places(file.path, part, named))))[:_MAX_PLACES]
    texts = dict.fromkeys((" ".join(kept), *places))
    fixes = [Fix(f"Narrow to {text}", text) for text in texts if text not in ("", mention.typed)]
    if plan.snapshot.tools:
        fixes.append(Fix(f"Send the path only: {file.label}", as_code(file.label)))
    return tuple(fixes)


def as_code(name: str) -> str:
    """Returns a name as inline code, in which an `@` is no mention."""
    return f"`` {name} ``" if "`" in name else f"`{name}`"


def is_document(file: Attachment) -> bool:
    """Returns whether this is all of a Markdown file, which is narrowed by its sections."""
    return bool(_DOCUMENT.search(file.path or "")) and file.lines == (1, file.total_lines)


def entries_of(file: Attachment) -> tuple[OutlineEntry, ...]:
    return _sections(file.text) if is_document(file) else file.outline


def _other_places(path: str, part: Fitted, named: Sequence[OutlineEntry]) -> Iterator[str]:
    """Yields mentions of the lines that a cut keeps, or else of a document's first sections if none is named."""
    if part.sent and part.sent.cut:
        offered = {(entry.first, entry.last) for entry in named}
        yield from (write_mention(path, lines=lines) for lines in part.sent.shown if lines not in offered)
    if is_document(part.attachment) and not named:
        yield from (_mention_of(path, entry) for entry in entries_of(part.attachment))


def _words(plan: Plan) -> set[str]:
    """Returns the draft's words in lower case, without those in the paths that it mentions."""
    text = plan.snapshot.words
    for mention in (mention for mention in plan.mentions if not mention.sigil):
        text = text.replace(mention.typed, " ")
    return set(re.findall(r"\w{3,}", text.lower()))


def _named(entries: Sequence[OutlineEntry], words: set[str], *, loosely: bool) -> list[OutlineEntry]:
    """Returns the entries that the words name, the likeliest first.

    `Cart.total` means that method, and neither its class nor another class's `total`. A long name is less likely than
    a short one to be an ordinary word of the question.
    """
    stems = {word[:6] for word in words if len(word) > 4} if loosely else set()
    found = [e for e in entries if _short(e) in words or any(part[:6] in stems for part in _short(e).split("-"))]
    if loosely:
        return found
    owners = {entry.name.rpartition(".")[0] for entry in found}.intersection(entry.name for entry in found)
    qualified = {_short(entry) for entry in found if entry.name.rpartition(".")[0] in owners}
    meant = (
        entry
        for entry in found
        if entry.name not in owners and (entry.name.rpartition(".")[0] in owners or _short(entry) not in qualified)
    )
    return sorted(meant, key=lambda entry: -len(_short(entry)))


def _short(entry: OutlineEntry) -> str:
    return entry.name.rpartition(".")[2].lower()


def _mention_of(path: str, entry: OutlineEntry) -> str:
    by_name = TYPABLE.fullmatch(entry.name) and not entry.name[0].isdigit()
    return write_mention(path, name=entry.name, lines=None if by_name else (entry.first, entry.last))


@functools.lru_cache(maxsize=16)
def _sections(text: str) -> tuple[OutlineEntry, ...]:
    """Returns a document's sections, except any that is most of it, as a title's is, and so would narrow nothing."""
    lines = text.count("\n")
    return tuple(outline_entry(each) for each in sections(text) if each.last - each.first < 0.8 * lines)
