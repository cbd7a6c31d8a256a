"""Places a block at the user's cursor, for when it has no place of its own."""

from ampersat import tokens
from ampersat.changes.change_set import ChangeSet, FileChange, lines_with_ends
from ampersat.changes.placing.placing import Outcome, Placement
from ampersat.changes.placing.targets import target_named
from ampersat.changes.reading.blocks import Block
from ampersat.changes.splices import ApplyError
from ampersat.lsp.client import path_of
from ampersat.privacy.masks import MASK
from ampersat.project.project import Project
from ampersat.workspace.roots import real


def place_at_cursor(block: Block, project: Project) -> Placement:
    """Inserts the block's code below the cursor's line, or above it if that is blank. It blocks, and may raise."""
    if marker := MASK.search(block.code) or tokens.OMISSION.search(block.code):
        raise ApplyError(f"the block contains {marker[0]}, which stands for text that the model did not see; copy it")
    relpath, line = _cursor(project)
    target = target_named(relpath, project)
    lines = lines_with_ends(target.text)
    at = min(line, len(lines))
    at -= bool(at) and not lines[at - 1].strip()
    newline = "\r\n" if "\r\n" in target.text else "\n"
    code, above = block.code.replace("\n", newline), "".join(lines[:at])
    if above and not above.endswith(("\r", "\n")):
        code = newline + code.removesuffix(newline)
    before = target.text if target.exists else None
    changes = ChangeSet((FileChange(target.path, target.relpath, before, above + code + "".join(lines[at:])),))
    return Placement((Outcome(block, changes),), changes)


def _cursor(project: Project) -> tuple[str, int]:
    """Returns the cursor's file and line, from one. A standard client reports no cursor, so its last edit counts."""
    editor, relpath = project.workspace.editor, project.workspace.roots.relpath
    if editor.cursor:
        if not (path := path_of(editor.cursor[0])):
            raise ApplyError("the cursor is in a buffer that has no file; save it, or copy the block")
        return relpath(real(path)), editor.cursor[1]
    edited = [buffer for buffer in editor.buffers.values() if buffer.edited_at and not editor.reports]
    latest = max(edited, key=lambda buffer: buffer.edited_at or 0, default=None)
    if latest and latest.path and latest.edited_line:
        return relpath(latest.path), latest.edited_line
    how = "put the cursor" if editor.reports else "type a space"
    raise ApplyError(f"no cursor in a code file is known; {how} where the block belongs, or copy it")
