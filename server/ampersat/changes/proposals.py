"""Reads what a reply's code block proposes, and which files the reply names for it."""

import re
from dataclasses import dataclass

from ampersat.changes.diffs import is_diff
from ampersat.chat.body import Body, Fence, unescape
from ampersat.decoding import with_line_feeds
from ampersat.workspace.files import split_lines

_NOT_FOR_FILES = frozenset(
    {"console", "shell", "sh", "bash", "zsh", "powershell", "cmd", "text", "txt", "plaintext", "output", "log", ""}
)
_PATH = r"(?:[A-Za-z]:(?=[\\/]))?[\w.~@+\[\]$/\\-]{0,200}(?:\.[A-Za-z]\w{0,11}|[A-Z][a-z]{1,10}file)"
_RANGE = r"(?:(?::|#L?|,? \(?lines? )(?P<first>\d{1,9})(?:[-–]L?(?P<last>\d{1,9}))?\)?)?"
_NAMED = rf"(?P<path>{_PATH}){_RANGE}"
_LABEL = r"(?i:(?:new )?file(?: ?name| ?path)?|path)"
_INFO_FORMS = (
    re.compile(r"""(?:^|\s)(?:title|file|filename|path|name)=(["']?)(?P<path>[^"']*?\.\w+)\1(?:\s|$)"""),
    re.compile(rf"^(?P<first>\d{{1,9}}):(?P<last>\d{{1,9}}):(?P<path>{_PATH})$"),
    re.compile(rf"^(?:[\w+#-]+[:\s]\s*)??{_NAMED}$"),
)
_COMMENT = re.compile(rf"\s*(?:#|//|--|/\*|<!--|;)\s*(?:{_LABEL}:\s*)?{_NAMED}\s*(?:\*/|-->)?\s*")
_HEADING = re.compile(rf"[\s#*>\d.-]*?(?:{_LABEL}:[*\s]*)?[*`]*{_NAMED}[*`:\s]*")
_IN_PROSE = re.compile(rf"`(?P<quoted>[^`\n:]{{1,200}}\.\w{{1,12}})(?::[\d-]+)?`|(?<![\w./\\-])(?P<path>{_PATH})(?!\w)")
_CREATING = re.compile(r"(?i)\b(?:create|new file|save (?:this|it)|add a file)\b")
_PROSE_CHARACTERS = 600


@dataclass(frozen=True)
class Proposal:
    """A Proposal is one code block of a reply, with the hints about where it belongs.

    `path` is the file that the block is labelled with, and `lines` the slice of it that the label gives. `nearby` are
    what look like paths in the prose above, nearest first. `label_line` is a first line that holds only the path in a
    comment; it is not part of `block`.
    """

    block: tuple[str, ...]
    language: str = ""
    path: str | None = None
    lines: tuple[int, int] | None = None
    nearby: tuple[str, ...] = ()
    label_line: str | None = None
    whole: bool = True

    @property
    def is_diff(self) -> bool:
        return is_diff(self.language, self.block)

    @property
    def is_for_a_file(self) -> bool:
        """Whether the block is meant for a file. Commands and output are not, unless they are labelled with one."""
        unnamed_script = self.language in ("sh", "bash", "") and self.nearby
        meant = self.is_diff or self.path or self.language not in _NOT_FOR_FILES or unnamed_script
        return bool(meant) and any(map(str.strip, self.block))


def proposal_in(body: Body, fence: Fence) -> Proposal:
    block = _content(body, fence)
    earlier = max((other.span[1] for other in body.fences if other.span[1] <= fence.span[0]), default=0)
    prose = with_line_feeds(body.raw[earlier : fence.span[0]]).rstrip()[-_PROSE_CHARACTERS:].rpartition("\n\n")[2]
    found = (named["quoted"] or named["path"] for named in _IN_PROSE.finditer(prose))
    nearby = tuple(dict.fromkeys(reversed([name.removeprefix("@") for name in found])))
    comment = _COMMENT.fullmatch(block[0][:400]) if block else None
    in_info = next(filter(None, (form.search(fence.info[:400]) for form in _INFO_FORMS)), None)
    if comment and in_info and comment["path"] != in_info["path"]:
        comment = None
    label = in_info or comment or _HEADING.fullmatch(prose.rpartition("\n")[2])
    parts = label.groupdict() if label else {}
    if not label and len(nearby) == 1 and _CREATING.search(prose):
        parts = {"path": nearby[0]}
    first, last = int(parts.get("first") or 0), int(parts.get("last") or 0)
    language = re.split(r"[\s:{]", fence.info, maxsplit=1)[0].lower()
    label_line = block.pop(0) if comment else None
    if not is_diff(language, block):
        solid = [at for at, line in enumerate(block) if line.strip()]
        block = block[solid[0] : solid[-1] + 1] if solid else []
    # A fence inside the block that is as long as the block's own ends it early.
    inner_fences = sum(line.lstrip(" +").startswith("```") for line in block)
    whole = fence.closed and (inner_fences % 2 == 0 or body.raw[fence.content[1] : fence.span[1]].count("`") != 3)
    lines = (first - 1, last) if 0 < first <= last else None
    return Proposal(tuple(block), language, parts.get("path"), lines, nearby, label_line, whole)


def _content(body: Body, fence: Fence) -> list[str]:
    """Returns the block's lines, without the margin that it has in a list or a quotation."""
    opening = body.raw[fence.span[0] : fence.content[0]]
    margin = re.sub(r"[^\s>]", " ", re.split(r"[`~]", opening, maxsplit=1)[0])
    lines = split_lines(unescape(with_line_feeds(body.raw[slice(*fence.content)])))
    if all(line.startswith(margin) or not line.strip(" >\t") for line in lines):
        return [line[len(margin) :] for line in lines]
    return lines
