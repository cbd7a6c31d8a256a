"""Checks the latest reply against the index and what the model was sent. It prefers a missed error to a false alarm."""

import contextlib
import difflib
import itertools
import os
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ampersat.chat.mentions import write_mention
from ampersat.checks.claims import Claim, claims, proposed
from ampersat.checks.library_members import type_without
from ampersat.checks.members import has_word, lacks_member
from ampersat.code.definitions import dotted, find_definitions, unique_mention
from ampersat.code.libraries.views import StillIndexing, Views
from ampersat.code.readiness import is_ready
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.errors import DeniedError
from ampersat.index.symbols.languages import language_for
from ampersat.libraries.library import SCHEME
from ampersat.notice import Span
from ampersat.project.scope import Scope
from ampersat.store.records import Record
from ampersat.workspace.files import File

MAX_CLAIMS = 100
MAX_FINDINGS = 10
# Models miscount lines that come without numbers.
_SLACK = 3
_AROUND = 20
_LONGEST_ATTACHED = 200


@dataclass(frozen=True)
class Finding:
    """A Finding is a claim that failed its check.

    `span` is its place in the reply's body. `attach` is a mention that would let the model answer better.
    """

    code: str
    message: str
    span: Span
    attach: str | None


@dataclass(frozen=True)
class _Known:
    """_Known is what the model had: `text` is all that it was sent, and `code` is what it proposed itself.

    `records` is None if any turn has no record, since then it is not known what the model saw.
    """

    text: str
    code: str
    records: Sequence[Record] | None


def check(scope: Scope) -> list[Finding]:
    """Returns the findings for the latest reply, or none while the index is incomplete.

    Earlier replies are not checked, since the project may have changed since them.
    """
    reply = scope.chat.all_turns[-1].reply if scope.chat.all_turns else None
    found = list(itertools.islice(claims(reply.body), MAX_CLAIMS)) if reply else []
    if not found or not is_ready(scope):
        return []
    known = _known(scope)
    findings: dict[str, Finding] = {}
    with symbol_view(scope) as view:
        for claim in found:
            checker = _check_member if claim.owner else _check_name if claim.name else _check_place
            if claim.path and claim.path.startswith(SCHEME):
                checker = _check_library_place
            if verdict := checker(view, claim, known):
                code, message, attach = verdict
                findings.setdefault(message, Finding(code, message, claim.span, attach))
    return sorted(findings.values(), key=lambda finding: finding.span)[:MAX_FINDINGS]


def _known(scope: Scope) -> _Known:
    turns = scope.chat.all_turns
    ids = [turn.reply.id or "" for turn in turns if turn.reply]
    records = list(scope.project.records(ids).values())
    texts = [turn.message.body.text for turn in turns]
    for record in records:
        texts += [record.codemap or "", *(part.text for part in record.parts)]
        texts += [exchange.result for exchange in record.exchanges if not exchange.is_error]
    code = "\n".join(proposed(turn.reply.body) for turn in turns if turn.reply)
    return _Known("\n".join(texts), code, records if len(records) == len(ids) else None)


_Verdict = tuple[str, str, str | None] | None
"""The code, the message and the mention of a Finding, or None if the claim passes."""


def _check_place(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Checks a claim about a file or its lines."""
    path = claim.path or ""
    relpaths = _relpaths(view, path)
    if not relpaths:
        return _no_file(view, claim, known)
    return _check_lines(view, view.read(relpaths[0]) if len(relpaths) == 1 and claim.lines else None, claim, known)


def _check_library_place(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Checks a claim about a `lib:` path or its lines. A library that is not installed or is denied has no verdict."""
    path, roots = claim.path or "", view.scope.workspace.roots
    found = roots.installed().at(path)
    if claim.name or not found or not view.scope.allows_library(found[0]):
        return None
    if os.path.lexists(found[1]):
        with symbol_view(view.scope.in_library(found[0])) as inside:
            return _check_lines(inside, inside.read(path), claim, known)
    if not claim.states_a_fact_of_any_version or path in known.text:
        return None
    return "no-such-file", f"no such file: {path} is not in {found[0].title}", write_mention(found[0].relpath)


def _check_lines(view: SymbolView, file: File | None, claim: Claim, known: _Known) -> _Verdict:
    if not file or not claim.lines or _was_cited(file.relpath, claim.lines, known):
        return None
    (first, last), total = claim.lines, len(file.lines)
    if first > total + _SLACK:
        sizes = (part.total_lines or 0 for r in known.records or () for part in r.parts if part.path == file.relpath)
        if (claim.path or "") in known.code or first <= max(sizes, default=0) or not claim.states_a_fact:
            return None
        return "no-such-line", f"no such line: {file.relpath} has {total} lines", write_mention(file.relpath)
    if known.records is None or _was_shown(file.relpath, claim.lines, known.records):
        return None
    cited = f"{first}-{last}" if first != last else first
    message = f"the model never saw these lines: {file.relpath}:{cited} was not sent to it"
    return "never-seen", message, _around(view, file, min(max(first, 1), total), min(last, total))


def _relpaths(view: SymbolView, path: str) -> list[str]:
    """Returns the files that a path in a reply may mean, including denied ones.

    A reply may name a file by the end of its path, or from a folder above the project.
    """
    workspace, paths = view.scope.workspace, view.scope.project.paths
    parts = posixpath.normpath(path).split("/")
    for start in range(min(2, max(1, len(parts) - 1))):
        ending = "/".join(parts[start:])
        for place in (workspace.roots.path(ending), *(root.path / ending for root in workspace.roots.all)):
            if ".." in parts or os.path.lexists(place) or workspace.editor.at(place):
                return [workspace.roots.relpath(place)]
        if found := paths.ending_with(ending):
            return found
    return []


def _no_file(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Reports a path that matches no file, if it clearly refers to this project."""
    path, roots = claim.path or "", view.scope.workspace.roots
    folder, name = posixpath.split(path)
    if not claim.states_a_fact or path in known.text or path in known.code:
        return None
    top = path.partition("/")[0]
    in_our_folder = bool(folder) and any(
        os.path.isdir(p) for p in (roots.path(top), *(r.path / top for r in roots.all))
    )
    relpaths = view.scope.project.paths.files()
    extension = posixpath.splitext(name)[1]
    same_type = [relpath for relpath in relpaths if relpath.endswith(extension)]
    # A bare name with a line counts only if it looks like a source file: `example.com:80` and `Node.js:18` do not.
    is_ours = in_our_folder or (claim.lines and language_for(name) and top in (name, "src") and not name.istitle())
    if not is_ours or not same_type or view.scope.off_limits([roots.path(path)]):
        return None
    near = [
        relpath
        for relpath in view.scope.project.paths.search(name, 20)
        if relpath in same_type and view.allows(relpath)
    ]
    best = next(iter(difflib.get_close_matches(path, near, 1, 0.7)), None)
    best = best or next((relpath for relpath in near if posixpath.basename(relpath) == name), None)
    while folder and not os.path.isdir(roots.path(folder)):
        folder = posixpath.dirname(folder)
    attach = write_mention(best) if best else write_mention(f"{folder or '.'}/", sigil=":")
    return "no-such-file", f"no such file: {path}" + (f"; the nearest is {best}" if best else ""), attach


def _was_cited(relpath: str, lines: tuple[int, int], known: _Known) -> bool:
    """Returns whether the file and line were cited to the model, as in a stack trace or the user's words."""
    name = re.escape(posixpath.basename(relpath))
    numbers = re.findall(rf"{name}(?:[:(]|#L?|\W{{1,3}}lines? )(\d{{1,9}})", known.text)
    return any(lines[0] <= int(number) <= lines[1] for number in numbers)


def _was_shown(relpath: str, lines: tuple[int, int], records: Sequence[Record]) -> bool:
    """Returns whether any turn showed the model one of these lines, or a line close to them."""
    first, last = lines[0] - _SLACK, lines[1] + _SLACK
    for record in records:
        spans = [(line, line) for line in record.lines_from_tools().get(relpath, ())]
        spans += [span for part in record.parts if part.path == relpath for span in (*part.shown, *part.outlined)]
        # A diff or a helper's report does not record which lines it showed, so it counts for the whole file.
        if any(change.path == relpath for change in record.changes):
            return True
        if any(part.has_diff and relpath in part.text for part in record.parts):
            return True
        if any(relpath in exchange.reported for exchange in record.exchanges):
            return True
        if any(start <= last and first <= end for start, end in spans):
            return True
    return False


def _around(view: SymbolView, file: File, first: int, last: int) -> str:
    """Returns a mention of the definition that contains these lines, or else of the lines around them."""
    holders = [d for d in view.parsed(file.relpath).definitions if d.first <= first and last <= d.last]
    fitting = next((d for d in holders if _AROUND // 4 <= d.last - d.first <= _LONGEST_ATTACHED), None)
    lines = (
        (fitting.first, fitting.last) if fitting else (max(1, first - _AROUND), min(len(file.lines), last + _AROUND))
    )
    return write_mention(file.relpath, lines=None if lines in ((1, len(file.lines)), (1, 0)) else lines)


def _check_member(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Checks a claim that a type has a member."""
    owner, name = claim.owner or "", claim.name or ""
    types = [meaning[0] for meaning in find_definitions(view, f"{claim.module}.{owner}")]
    if not types:
        return _check_library_member(view, claim, known)
    # If the model was never sent this type's name, it means a library's type, even if the project has one too.
    if not claim.states_a_fact or not has_word(known.text, owner) or _is_quoted(name, known):
        return None
    if not all(lacks_member(view, each, name, f"{claim.before} {claim.after}") for each in types):
        return None
    message = f"no such method: {owner} in {types[0].relpath} has no {name}"
    return "no-such-name", message, unique_mention(view, types[0])


def _check_library_member(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Checks a claim that a library's type has a member. It has no verdict until that library is indexed."""
    owner, name = dotted(f"{claim.module}.{claim.owner}"), claim.name or ""
    if not claim.states_a_fact_of_any_version or _is_defined_in(known.code, name):
        return None
    with contextlib.suppress(StillIndexing, DeniedError), Views(view.scope) as views:
        if found := type_without(views, view, owner.split("."), name):
            message = f"no such method: {claim.owner} in {found.library.title} has no {name}"
            return "no-such-name", message, f"@#{owner}"
    return None


def _is_defined_in(code: str, name: str) -> bool:
    """Returns whether the model's own code defines or assigns the name. If it only calls it, that is the mistake."""
    return re.search(rf"\b(?:def|func|function) {re.escape(name)}\b|\b{re.escape(name)} = ", code) is not None


def _is_quoted(name: str, known: _Known) -> bool:
    """Returns whether the name appeared as a member or a function in what was sent, or in the model's own code."""
    defined_then = re.search(rf"(?:[.:#>]|\b(?:def|fn|func|fun|function) ){re.escape(name)}(?!\w)", known.text)
    return bool(defined_then) or has_word(known.code, name)


def _check_name(view: SymbolView, claim: Claim, known: _Known) -> _Verdict:
    """Checks a claim that a function or a class exists, in a given file or anywhere in the project."""
    name = claim.name or ""
    if not claim.states_a_fact or has_word(known.text, name) or has_word(known.code, name):
        return None
    if not claim.path:
        if view.defined(name, None, 1) or view.users(name):
            return None
        return "no-such-name", f"no such function: {name} is not in this project", None
    relpaths = _relpaths(view, claim.path)
    file = view.read(relpaths[0]) if len(relpaths) == 1 and language_for(relpaths[0]) else None
    if not file or has_word(file.text, name) or re.search(r"(?:import|export) \*|::\*", file.text):
        return None
    elsewhere = find_definitions(view, name)
    if len(elsewhere) == 1:
        message = f"no such function: {name} is not in {file.relpath}, but in {elsewhere[0][0].relpath}"
        return "no-such-name", message, unique_mention(view, elsewhere[0][0])
    return "no-such-name", f"no such function: {name} is not in {file.relpath}", write_mention(file.relpath)
