"""Reads file mentions: `@path`, `@path:10-20` for some lines, and `@path#name` for a definition or section."""

import difflib
import os
import re
from dataclasses import replace
from pathlib import Path

from ampersat import tokens
from ampersat.chat.mentions import Candidate, Mention, spellings, write_mention
from ampersat.code.definitions import named, outline_of
from ampersat.code.readiness import is_ready
from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.completion.files import complete_file
from ampersat.context.kind import Kind, Location, Reading, unresolved
from ampersat.context.mentions import directory
from ampersat.errors import BinaryError, DeniedError, UnreadableError
from ampersat.libraries.library import SCHEME
from ampersat.notice import Fix, Notice
from ampersat.project.locate import locate
from ampersat.project.scope import Scope
from ampersat.readers.documents.convert import read_document
from ampersat.workspace.files import File
from ampersat.workspace.roots import real

_EXTENSION = re.compile(r"\.[A-Za-z]\w*\Z")
_SUGGESTIONS = 3


def read(mention: Mention, scope: Scope) -> Reading:
    """Reads the file that a mention names. If no such path exists, it looks for a file whose path ends that way."""
    candidates = list(mention.places())
    if mention.likeliest.target.startswith(SCHEME) and (reading := _read_in_library(mention, candidates, scope)):
        return reading
    return _read_among(mention, candidates, scope)


def _read_in_library(mention: Mention, candidates: list[Candidate], scope: Scope) -> Reading | None:
    """Reads `@lib:NAME/PATH`. Returns None if the project has a file of that name, as for line 12 in `@lib:12`."""
    installed = scope.workspace.roots.installed()
    found = next(filter(None, (installed.at(each) for c in candidates for each in spellings(c.target))), None)
    if not found:
        if any(locate(candidate.target, scope.project) for candidate in candidates):
            return None
        return unresolved(mention.likeliest.length, installed.why_missing(mention.likeliest.target))
    library, inside = found[0], scope.in_library(found[0])
    if any(map(os.path.isdir, locate(mention.likeliest.target, inside.project))):
        return directory.read(mention, scope)
    reading = _read_among(mention, [each for each in candidates if each.target.startswith(SCHEME)], inside)
    return replace(
        reading, about=f"Part of {library.title}." if reading.attachments else reading.about, may_be_prose=False
    )


def _read_among(mention: Mention, candidates: list[Candidate], scope: Scope) -> Reading:
    found = [(c, [path for path in locate(c.target, scope.project) if not os.path.isdir(path)]) for c in candidates]
    endings = [candidate for candidate in candidates if _EXTENSION.search(candidate.target)]
    if endings and not any(paths for _, paths in found):
        if scope.mode.waits_for_index:
            scope.project.paths.wait()
        elif not _is_listed(scope):
            return Reading(
                mention.likeliest.length,
                "pending",
                about=f"The files of {scope.workspace.roots.title} are still being listed.",
            )
        found = [(candidate, _by_ending(candidate.target, scope)) for candidate in endings]
    failures = []
    for candidate, paths in found:
        if paths:
            reading = _read_one(candidate, paths[0], scope) if len(paths) == 1 else _ambiguous(candidate, paths, scope)
            # A definition's name may run into the sentence after it, so the shorter candidates are tried too.
            if reading.state != "unresolved" or not candidate.name:
                return reading
            failures.append(reading)
    return failures[-1] if failures else _missing(mention, scope, listed=bool(endings))


def _is_listed(scope: Scope) -> bool:
    """Whether the files have been listed. Nothing lists a library's until they are needed."""
    if scope.workspace.roots.library:
        is_ready(scope)
    return scope.project.paths.ready


def read_text(path: Path, scope: Scope) -> File:
    """Returns the text of a file that the user named. A document is converted."""
    document = read_document(path, scope, typed=True) if os.path.isfile(path) else None
    return document or scope.workspace.read(path, typed=True)


def _by_ending(target: str, scope: Scope) -> list[Path]:
    """Returns the project's files whose paths end with `target`, as `src/app/a.py` ends with `app/a.py`."""
    relpaths = next(filter(None, map(scope.project.paths.ending_with, spellings(target))), [])
    return [path for path in map(scope.workspace.roots.path, relpaths[:50]) if os.path.lexists(path)]


def _fix(candidate: Candidate, relpath: str) -> Fix:
    """Returns a quick fix that points the mention at `relpath`, with the candidate's lines or name."""
    mention = write_mention(relpath, lines=candidate.lines, name=candidate.name or "")
    return Fix(f"Change to {mention}", mention)


def _ambiguous(candidate: Candidate, paths: list[Path], scope: Scope) -> Reading:
    relpaths = [scope.workspace.roots.relpath(path) for path in paths]
    some = ", ".join(relpaths[:_SUGGESTIONS]) + (" and more" if relpaths[_SUGGESTIONS:] else "")
    fixes = (_fix(candidate, relpath) for relpath in relpaths[:10])
    return unresolved(candidate.length, f"{candidate.target} could be {some}; choose one", *fixes)


def _missing(mention: Mention, scope: Scope, *, listed: bool) -> Reading:
    """Explains a mention that names no file. `listed` says that the project's list of files is known to be complete."""
    whole = mention.likeliest
    if not mention.is_deliberate:
        return Reading(whole.length, "text")
    candidate = next((c for c in reversed(list(mention.places())) if c.length == whole.length), whole)
    if folders := locate(candidate.target, scope.project):
        listing = write_mention(f"{scope.workspace.roots.relpath(folders[0]).rstrip('/') or '.'}/", sigil=":")
        message = f"{candidate.target} is a folder; {listing} sends its listing"
        return unresolved(candidate.length, message, Fix(f"Change to {listing}", listing))
    near = _similar(candidate.target, scope) if listed or scope.project.paths.ready else []
    advice = f"did you mean {near[0]}?" if near else "it is sent as plain text"
    message = f"{candidate.target} is not a file in {scope.workspace.roots.title}; {advice}"
    fixes = (_fix(candidate, relpath) for relpath in near)
    return replace(unresolved(candidate.length, message, *fixes), may_be_prose=True)


def _similar(target: str, scope: Scope) -> list[str]:
    """Returns the few relpaths that are most like `target`, for "did you mean"."""
    path = target.replace("\\", "/")
    name = path.rpartition("/")[2]
    queries = dict.fromkeys(query for query in (path, name, _EXTENSION.sub("", name)) if query)
    relpaths = dict.fromkeys(relpath for query in queries for relpath in scope.project.paths.search(query[:200], 10))

    def similarity(relpath: str) -> float:
        ending = "/".join(relpath.split("/")[-path.count("/") - 1 :])
        pairs = (path, ending), (name, relpath.rpartition("/")[2])
        return sum(difflib.SequenceMatcher(None, a.lower(), b.lower()).ratio() for a, b in pairs) / 2

    return [relpath for relpath in sorted(relpaths, key=similarity, reverse=True) if similarity(relpath) > 0.6][
        :_SUGGESTIONS
    ]


def _read_one(candidate: Candidate, path: Path, scope: Scope) -> Reading:
    """Reads a file or an image. If the path is a link, a later denial of either name withholds it."""
    reading = _read_target(candidate, path, scope)
    link = () if real(path) == path else (scope.workspace.roots.relpath(path),)
    return replace(reading, attachments=tuple(replace(a, names=link) for a in reading.attachments))


def _read_target(candidate: Candidate, path: Path, scope: Scope) -> Reading:
    try:
        try:
            file = read_text(path, scope)
        except BinaryError:
            if image := _image(candidate, path, scope):
                return image
            raise
    except (DeniedError, UnreadableError) as error:
        return Reading.failed(candidate.length, error)
    reading = _definitions(candidate, file, scope) if candidate.name else _lines(candidate, file, scope)
    if file.guessed:
        guess = (
            f"{file.relpath} is not UTF-8 and was read as {file.guessed}, which is a guess; save it as UTF-8 to be sure"
        )
        reading = replace(reading, notices=(*reading.notices, Notice("encoding", guess, "info")))
    return reading


def _image(candidate: Candidate, path: Path, scope: Scope) -> Reading | None:
    """Reads a binary file as an image, or returns None if it is not one."""
    from ampersat.backends.images import load_image

    image = load_image(scope.workspace.read_bytes(path, typed=True))
    if image is None:
        return None
    relpath = scope.workspace.roots.relpath(real(path))
    if not scope.model.vision:
        advice = "choose a model that can, or set vision = true for its provider"
        return unresolved(candidate.length, f"{relpath} is an image and {scope.model.id} cannot see; {advice}")
    attachment = Attachment(
        "image", relpath, "", (("size", f"{image.width}x{image.height}"),), path=relpath, image=image
    )
    return Reading(candidate.length, attachments=(attachment,), location=Location(path))


def _lines(candidate: Candidate, file: File, scope: Scope) -> Reading:
    total = len(file.lines)
    first, last = candidate.lines or (1, total)
    if candidate.lines and first > last:
        swapped = _fix(replace(candidate, lines=(max(last, 1), first)), file.relpath)
        return unresolved(
            candidate.length, f"the range {first}-{last} runs backwards; put the lower line first", swapped
        )
    if candidate.lines and (first > total or last < 1):
        asked = f"{first}-{last}" if first != last else str(first)
        where = "past its end" if last else "before its first line, which is 1"
        whole = _fix(replace(candidate, lines=None), file.relpath)
        return unresolved(candidate.length, f"{file.relpath} has {total} lines; {asked} is {where}", whole)
    attachment = _with_outline(excerpt(file, max(first, 1), last), file, scope)
    return Reading(candidate.length, attachments=(attachment,), location=Location(file.path, max(first, 1)))


def _definitions(candidate: Candidate, file: File, scope: Scope) -> Reading:
    name = candidate.name or ""
    if found := named(file, name, scope):
        attachments = tuple(_with_outline(excerpt(file, entry.first, entry.last), file, scope) for entry in found)
        return Reading(candidate.length, attachments=attachments, location=Location(file.path, found[0].first))
    names = {entry.name.rpartition(".")[2].lower(): entry.name for entry in outline_of(file, scope)}
    near = [names[n] for n in difflib.get_close_matches(name.rpartition(".")[2].lower(), names, _SUGGESTIONS)]
    fixes = [_fix(replace(candidate, name=other), file.relpath) for other in (*near, "")]
    advice = f"did you mean {near[0]}?" if near else "name its lines instead"
    return unresolved(candidate.length, f"{file.relpath} has no definition or section {name}; {advice}", *fixes)


def _with_outline(attachment: Attachment, file: File, scope: Scope) -> Attachment:
    """Adds the outline that is used to cut an attachment. Text too small to be cut is not worth parsing for one."""
    safe_tokens = (
        min(scope.settings.mention_limit, scope.settings.budget or scope.model.window, scope.model.window) // 4
    )
    if not attachment.lines or tokens.estimate(attachment.text) < safe_tokens:
        return attachment
    first, last = attachment.lines
    return replace(attachment, outline=tuple(m for m in outline_of(file, scope) if first <= m.first <= last))


KIND = Kind("A file, some of its lines, or a definition in it", read, complete_file, rereadable=True)
