"""Finds the blocks of a reply that are meant for files, and reads what each proposes. Nothing here reads a file."""

import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ampersat.changes.change_set import lines_with_ends
from ampersat.changes.indentation import trimmed
from ampersat.changes.reading import labels
from ampersat.changes.reading.diffs import git_commands, is_diff, patches
from ampersat.changes.reading.fences import Region, regions
from ampersat.changes.reading.labels import Label
from ampersat.changes.reading.patch import Patch
from ampersat.changes.splices import ApplyError, PlaceError
from ampersat.chat.body import Body, unescape
from ampersat.notice import Span

MAX_BLOCK_LINES = 5000
_SCRIPTS = ("sh", "bash", "shell", "zsh", "")
_NOT_FOR_FILES = (*_SCRIPTS, "console", "powershell", "cmd", "text", "txt", "plaintext", "output", "log", "mermaid")
_CREATING = re.compile(r"(?i)\b(?:create|new (?:file|module)|save (?:this|it)|add a (?:file|module))\b")
_PROSE_CHARACTERS = 600


@dataclass(frozen=True)
class Part:
    """A Part is what a block proposes for one file: an exact `patch`, or else loose `code`.

    `label_line` is a first line that holds only the label. It is not part of `code`.
    """

    label: Label | None
    patch: Patch | None = None
    code: tuple[str, ...] = ()
    label_line: str | None = None


@dataclass(frozen=True)
class Block:
    """A Block is a part of a reply that proposes a change: a fenced code block, or an edit outside any fence.

    `span` is its place in the reply's body. `prose` is the paragraph above it, and `label` is the file's name as the
    fence or that paragraph gives it.
    """

    span: Span
    lines: tuple[str, ...]
    language: str = ""
    prose: str = field(default="", repr=False)
    label: Label | None = None
    whole: bool = True

    @property
    def code(self) -> str:
        """What Copy and "insert at the cursor" take. Of an exact edit, that is its new lines."""
        try:
            lines = [line for part in self.parts for line in (*part.code, *_new_lines(part.patch))]
        except ApplyError:
            lines = []
        return "\n".join([*(lines or self.lines), ""])

    @property
    def path(self) -> str | None:
        """The first file that the reply names for the block, if any."""
        try:
            label = self.parts[0].label
        except ApplyError:
            label = self.label
        return label.name if label and label.is_firm else None

    @functools.cached_property
    def nearby(self) -> tuple[Label, ...]:
        """What look like file names in the prose above, nearest first."""
        return labels.in_prose(self.prose)

    @functools.cached_property
    def parts(self) -> tuple[Part, ...]:
        """What the block proposes for each file. Raises ApplyError if it cannot be read."""
        if not self.whole:
            raise PlaceError("the block is cut off, or a fence inside it ends it early", "ask for it again")
        if len(self.lines) > MAX_BLOCK_LINES:
            raise PlaceError(f"the block has over {MAX_BLOCK_LINES:,} lines")
        if self._is_exact:
            found = git_commands(self.lines) or patches(self.lines)
            return tuple(Part(Label(p.path, is_firm=True) if p.path else self.label, p) for p in found)
        return tuple(self._loose_parts())

    @property
    def _is_exact(self) -> bool:
        # A patch file's own text is a diff too.
        is_patch_file = self.label and self.label.is_firm and self.label.name.endswith((".diff", ".patch"))
        is_script = self.language in _SCRIPTS and not self.label
        return (is_diff(self.language, self.lines) and not is_patch_file) or (
            is_script and bool(git_commands(self.lines))
        )

    def _loose_parts(self) -> Iterator[Part]:
        """Splits the code where a comment names the next file, if the first line names one too."""
        lines = trimmed(self.lines)
        first = labels.in_comment(lines[0], self.language) or labels.alone(lines[0], self.language)
        if not first or len(lines) == 1 or not self._is_label(first):
            yield Part(self.label, code=lines)
            return
        starts = [(0, replace(self.label, lines=self.label.lines or first.lines) if self.label else first)]
        for at in range(2, len(lines) - 1):
            label = labels.in_comment(lines[at], self.language) if not lines[at - 1].strip() else None
            if label and label.is_firm and lines[at][:2] == lines[0][:2]:
                starts.append((at, label))
        for (start, label), end in zip(starts, [*(at for at, _ in starts[1:]), len(lines)], strict=True):
            if code := trimmed(lines[start + 1 : end]):
                yield Part(label, code=code, label_line=lines[start])

    def _is_label(self, first: Label) -> bool:
        """Returns whether the first line, which looks like a name, labels the block and is not its code."""
        if self.label and self.label.is_firm:
            ours, theirs = sorted((f"/{label.name}".replace("\\", "/") for label in (self.label, first)), key=len)
            return theirs.endswith(ours)
        return first.is_firm and (self.language not in _NOT_FOR_FILES or not self.lines[0].startswith(first.name))

    @property
    def is_for_a_file(self) -> bool:
        """Whether the block is meant for a file. Commands and output are not, unless they are labelled with one."""
        if not any(map(str.strip, self.lines)):
            return False
        is_unnamed_script = self.language in _SCRIPTS and any(
            labels.is_file_name(label.name, self.language) for label in self.nearby
        )
        return bool(self.language not in _NOT_FOR_FILES or self._is_exact or self.path or is_unnamed_script)


@functools.lru_cache(maxsize=1024)
def blocks_in(body: Body) -> tuple[Block, ...]:
    """Returns the blocks of a reply in order, without those that hold commands or output."""
    raw = lines_with_ends(body.raw)
    starts = [0, *itertools.accumulate(map(len, raw))]
    lines = [unescape(line.rstrip("\r\n")) for line in raw]
    found: list[Block] = []
    end = 0
    for region in regions(lines):
        above = "\n".join(lines[end : region.start]).rstrip()[-_PROSE_CHARACTERS:]
        found.append(_block(region, (starts[region.start], starts[region.end]), above, found[-1] if found else None))
        end = region.end
    return tuple(block for block in found if block.is_for_a_file)


def _block(region: Region, span: Span, above: str, before: Block | None) -> Block:
    language, label = labels.in_info(region.info)
    *earlier, prose = above.split("\n\n")
    block = Block(span, region.lines, language, prose, label, region.whole)
    if label and label.is_firm:
        return block
    headings = [
        prose.rpartition("\n")[2],
        *(line for line in "\n".join([*earlier, prose]).split("\n") if line[:1] == "#"),
    ]
    is_command = language in _NOT_FOR_FILES and language
    heading = labels.in_heading(headings[0], language)
    if not heading and not is_command and not any(labels.is_file_name(n.name, language) for n in block.nearby):
        heading = next((h for line in headings[:0:-1] if (h := labels.in_heading(line, language)) and h.is_firm), None)
    created = [near for near in block.nearby if f"`{near.name}`" in prose and labels.is_file_name(near.name, language)]
    if not heading and len(created) == 1 and _CREATING.search(prose):
        heading = replace(created[0], is_firm=True)
    # Edits that follow each other with no prose between them are for the same file.
    inherited = before.label if before and not above.strip() and is_diff(language, region.lines) else None
    return replace(block, label=heading or label or inherited)


def _new_lines(patch: Patch | None) -> list[str]:
    return [line for hunk in patch.hunks for line in hunk.new] if patch else []
