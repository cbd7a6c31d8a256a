"""Reads `@$name` and `@$name:REF`: the state of git, of the files, of the editor or of the environment."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.context.mentions import status_editor, status_git, status_since
from ampersat.context.sources.environment import describe
from ampersat.errors import AmpersatError, UnreadableError
from ampersat.notice import Fix
from ampersat.project.scope import Scope
from ampersat.wording import shortened

_FORM = re.compile(r"(?P<name>[A-Za-z]+)(?::(?P<ref>.+))?")
_MAX_TRIES = 4


@dataclass(frozen=True)
class Status:
    """One name that may follow `@$`, with its help for the popup. Only one that has `ref_help` accepts `:REF`.

    `read` is given the ref, or an empty string. It returns a reading of length 0, and this module sets the real length.
    """

    read: Callable[[Scope, str], Reading]
    help: str
    ref_help: str | None = None


def _environment(scope: Scope, ref: str) -> Reading:
    return Reading(0, attachments=(Attachment("environment", "$env", describe(scope.project)),))


STATUSES = {
    "git": Status(status_git.status, "The branch and the changed files"),
    "diff": Status(status_git.diff, "Uncommitted changes, staged or not", "Changes since this branch left another"),
    "since": Status(status_since.since, "What has changed since the last turn began, by anyone"),
    "staged": Status(status_git.staged, "What would be committed"),
    "log": Status(status_git.log, "The latest commits", "The latest commits of a branch"),
    "commit": Status(status_git.commit, "The last commit with its diff", "One commit with its diff"),
    "problems": Status(status_editor.problems, "The editor's errors and warnings"),
    "selection": Status(status_editor.selection, "The text selected in the editor"),
    "open": Status(status_editor.open_files, "The files that are open in the editor"),
    "env": Status(_environment, "Folder, branch and time; never environment variables"),
}


def is_since(mention: Mention) -> bool:
    return any(name == "since" for _, name, _ in _forms(mention))


def _read(mention: Mention, scope: Scope) -> Reading:
    failure = None
    for length, name, ref in _forms(mention)[:_MAX_TRIES]:
        try:
            return replace(STATUSES[name].read(scope, ref), length=length)
        except status_git.UnknownRefError as error:
            written = (f"@${name}:{ref.replace(error.ref, near, 1)}" for near in error.near)
            failure = unresolved(length, str(error), *(Fix(f"Change to {text}", text) for text in written))
        except AmpersatError as error:
            return Reading.failed(length, error)
    return failure or _unknown(mention)


def _forms(mention: Mention) -> list[tuple[int, str, str]]:
    """Returns each way to read the mention as (length, name, ref), longest first.

    An unknown ref never falls back to part of itself or to no ref: `@$diff:v1.9` is not read as `@$diff:v1`.
    """
    forms = []
    whole = mention.likeliest
    for candidate in mention.candidates():
        after = mention.typed[candidate.length : whole.length]
        form = _FORM.fullmatch(candidate.target)
        closing = candidate.length > whole.length and not candidate.target.endswith("~")
        if not form or closing or re.match(r"[:.]|--(?!\w*\Z)", after):
            continue
        name, ref = form["name"].lower(), form["ref"] or ""
        if name in STATUSES and (STATUSES[name].ref_help or not ref):
            forms.append((candidate.length, name, ref))
    return forms


def _unknown(mention: Mention) -> Reading:
    typed = mention.likeliest
    name, _, ref = typed.target.partition(":")
    if name.lower() in STATUSES:
        return unresolved(typed.length, f"@${name} takes nothing after it", Fix(f"Change to @${name}", f"@${name}"))
    near = ["git"] if name in ("status", "branch") else difflib.get_close_matches(name.lower(), STATUSES, n=2)
    advice = f"did you mean @${near[0]}?" if near else f"the choices are {', '.join(STATUSES)}"
    written = (f"@${other}:{ref}" if ref and STATUSES[other].ref_help else f"@${other}" for other in near)
    fixes = (Fix(f"Change to {text}", text) for text in written)
    return unresolved(typed.length, f"{shortened(name)} is not a status; {advice}", *fixes)


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    name, colon, ref = typed.partition(":")
    name = name.lower()
    if colon:
        return _complete_ref(name, ref, scope)[:limit] if name in STATUSES and STATUSES[name].ref_help else []
    names = [other for other in STATUSES if other.startswith(name)] or difflib.get_close_matches(name, STATUSES)
    completions = [Completion(f"@${other}", STATUSES[other].help, "keyword") for other in names]
    completions += (
        Completion(f"@${other}:", about, "keyword") for other in names if (about := STATUSES[other].ref_help)
    )
    return completions[:limit]


def _complete_ref(name: str, typed: str, scope: Scope) -> list[Completion]:
    """Offers the refs whose name contains what was typed, and the commits whose subject does."""
    try:
        checkout = status_git.checkout_of(scope)
        named, commits = status_git.refs(checkout), status_git.recent_commits(checkout)
    except UnreadableError:
        return []
    before, dots, wanted = typed.rpartition("..")
    wanted = wanted.lower()
    subjects = {ref for ref, subject in commits if wanted in subject.lower()}
    known = commits + named if name == "commit" else named + commits
    found = [(ref, subject) for ref, subject in known if wanted in ref.lower() or ref in subjects]
    found.sort(key=lambda pair: (pair[0].lower() != wanted, not pair[0].lower().startswith(wanted)))
    return [Completion(f"@${name}:{before}{dots}{ref}", shortened(subject)) for ref, subject in found if "`" not in ref]


KIND = Kind("Git status, diffs and commits, or the editor's state", _read, _complete)
