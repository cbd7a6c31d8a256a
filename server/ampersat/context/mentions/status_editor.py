"""Reads the status mentions that only an editor can answer: `@$problems`, `@$selection` and `@$open`."""

import itertools
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ampersat.context.attachment import Attachment, AttachmentPart, excerpt
from ampersat.context.kind import Location, Reading
from ampersat.decoding import decode_unchecked, with_line_feeds
from ampersat.errors import DeniedError, UnreadableError
from ampersat.notice import Notice
from ampersat.project.scope import Scope
from ampersat.readers.documents.convert import read_document
from ampersat.wording import counted, list_some, shortened
from ampersat.workspace.buffers import Problem, Selection
from ampersat.workspace.files import File
from ampersat.workspace.roots import is_chat, real

MAX_PROBLEMS = 200
MAX_OPEN_FILES = 20
_SEVERITIES = ("error", "warning")
_REPORTERS = "Ampersat's VS Code and Neovim clients do"


def problems(scope: Scope, ref: str) -> Reading:
    """Reads the editor's diagnostics, errors first, each with the line of code that it is about."""
    reported = scope.workspace.editor.problems
    if reported is None:
        raise UnreadableError(f"no editor has reported its problems ({_REPORTERS}); run the checker and use @>last")
    allowed, denied = set(), []
    for path in dict.fromkeys(problem.path for problem in reported if not is_chat(problem.path.name)):
        try:
            scope.workspace.admit(path, typed=True)
            allowed.add(path)
        except DeniedError:
            denied.append(scope.workspace.roots.relpath(path))
    wanted = sorted((p for p in reported if p.path in allowed), key=lambda p: (_rank(p), p.path, p.line))
    groups = itertools.groupby(wanted[:MAX_PROBLEMS], key=lambda problem: problem.path)
    parts = [_problems_in(path, list(group), scope) for path, group in groups]
    names, notices = tuple(part.name for part in parts), []
    if denied:
        notices.append(
            Notice("denied", f"problems in {list_some(denied)} are left out: denied, or outside the project")
        )
    if rest := wanted[MAX_PROBLEMS:]:
        parts.append(AttachmentPart("$problems", f"[... {counted(len(rest), 'more problem')} omitted ...]\n"))
        notices.append(Notice("cut", f"only the first {MAX_PROBLEMS} of {len(wanted):,} problems are sent", "info"))
    text = "".join(part.text for part in parts) or "The editor reports no problems.\n"
    attachment = Attachment("problems", "$problems", text, parts=tuple(parts), names=names)
    return Reading(0, attachments=(attachment,), notices=tuple(notices), about=counted(len(wanted), "problem"))


def selection(scope: Scope, ref: str) -> Reading:
    """Reads the text that is selected in the editor."""
    editor, gate = scope.workspace.editor, scope.workspace.gate
    chosen = editor.selection
    if chosen is None and not editor.reports:
        raise UnreadableError(f"no editor has reported a selection ({_REPORTERS}); mention lines, as in @a.py:10-20")
    if chosen is None or not chosen.text.strip():
        raise UnreadableError("nothing is selected; select some text in another file")
    text, lines = with_line_feeds(chosen.text), f"{chosen.first}-{chosen.last}"
    file = _open_file(chosen.uri, chosen.path, scope)
    around = file.between(chosen.first, chosen.last)
    # The masks do not recognise part of a secret. So if the selection may overlap one, its masked lines are sent.
    if around.strip() == text.strip() or (text.strip() not in around and _has_secrets(chosen, scope)):
        text = around
    attachment = Attachment("selection", f"{file.relpath}:{lines}", gate.mask(text), (("lines", lines),), file.relpath)
    attachment = replace(attachment, selected=(chosen.first, chosen.last))
    location = Location(chosen.path, chosen.first) if chosen.path else None
    return Reading(0, attachments=(attachment,), location=location, about=f"selected in {attachment.label}")


def open_files(scope: Scope, ref: str) -> Reading:
    """Reads the files that are open in the editor's tabs, except chats."""
    editor = scope.workspace.editor
    tabs = {buffer.uri: buffer.path for buffer in editor.shown()}
    # An editor may load a restored tab only once the user looks at it.
    tabs |= {uri: path for uri in editor.tabs or () if uri not in tabs and (path := _path_of(uri))}
    wanted = [(uri, path) for uri, path in tabs.items() if not (path and is_chat(path.name))]
    if not wanted:
        cause = "no other file is open" if editor.reports else "no editor has reported an open file"
        raise UnreadableError(f"{cause}; open one, or mention it by its path")
    attachments = []
    notices: list[Notice] = []
    for uri, path in wanted[:MAX_OPEN_FILES]:
        try:
            whole = excerpt(_open_file(uri, path, scope))
            attachments.append(
                whole if path else replace(whole, path=None, shown_path=None, lines=None, total_lines=None)
            )
        except (DeniedError, UnreadableError) as error:
            notices += Reading.failed(0, error).notices
    if wanted[MAX_OPEN_FILES:]:
        notices.append(Notice("cut", f"only the latest {MAX_OPEN_FILES} of {len(wanted)} open files are sent", "info"))
    about = list_some([attachment.label for attachment in attachments])
    return Reading(0, "read" if attachments else "denied", tuple(attachments), tuple(notices), about=about)


def _open_file(uri: str, path: Path | None, scope: Scope) -> File:
    """Returns the masked text of a tab, which may have no file on disk. Raises DeniedError if the gate refuses it."""
    workspace = scope.workspace
    buffer = workspace.editor.buffers.get(uri)
    if buffer:
        # The name in the tab counts too: `.env` may be a link to a file with a harmless one.
        workspace.gate.check((path.parent if path else scope.project.root) / buffer.name)
    if path:
        return (read_document(path, scope, typed=True) if path.is_file() else None) or workspace.read(path, typed=True)
    # A view such as a file's older version has no path, but its URI ends in one.
    workspace.gate.check(scope.project.root / unquote(urlsplit(uri).path).replace("\0", ""))
    name, text = (buffer.name, buffer.text) if buffer else ("untitled", "")
    return File(scope.project.root / name, name, workspace.gate.mask(with_line_feeds(text)))


def _has_secrets(chosen: Selection, scope: Scope) -> bool:
    """Returns whether masking changes anything in the file that the selection is in."""
    workspace = scope.workspace
    if buffer := workspace.editor.buffers.get(chosen.uri):
        text = buffer.text
    else:
        text = decode_unchecked(workspace.read_bytes(chosen.path, typed=True)).text if chosen.path else ""
    text = with_line_feeds(text)
    return workspace.gate.mask(text) != text


def _path_of(uri: str) -> Path | None:
    from urllib.request import url2pathname

    parts = urlsplit(uri)
    return Path(url2pathname(parts.path.replace("%3A", ":"))) if parts.scheme == "file" and not parts.netloc else None


def _rank(problem: Problem) -> int:
    return _SEVERITIES.index(problem.severity) if problem.severity in _SEVERITIES else len(_SEVERITIES)


def _problems_in(path: Path, found: list[Problem], scope: Scope) -> AttachmentPart:
    relpath = scope.workspace.roots.relpath(real(path))
    try:
        lines = scope.workspace.read(path, typed=True).lines
    except UnreadableError:
        lines = []
    text = ""
    for problem in found:
        source = f" ({problem.source})" if problem.source else ""
        text += f"{relpath}:{problem.line}: {problem.severity}: {with_line_feeds(problem.message).strip()}{source}\n"
        if 0 < problem.line <= len(lines) and lines[problem.line - 1].strip():
            text += f"    {shortened(lines[problem.line - 1], 200)}\n"
    return AttachmentPart(relpath, text)
