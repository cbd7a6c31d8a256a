"""Reads the status mentions that git answers: `@$git`, `@$log`, `@$diff`, `@$staged` and `@$commit`."""

import difflib
import re
from collections.abc import Sequence
from pathlib import Path

from ampersat.context.attachment import Attachment, AttachmentPart
from ampersat.context.kind import Reading
from ampersat.errors import UnreadableError
from ampersat.index.roles import Role, role_of
from ampersat.notice import Notice
from ampersat.project.scope import Scope
from ampersat.readers.git.checkout import Checkout, Diff, StatusEntry
from ampersat.readers.git.patch import GitPatch
from ampersat.wording import counted, list_some
from ampersat.workspace.git import git
from ampersat.workspace.roots import is_chat

LOG_LENGTH = 20
MAX_ENTRIES = 500
MAX_REFS = 2000
MAX_UNTRACKED = 50
_LOG = ("log", "--encoding=UTF-8", "--date=short")


class UnknownRefError(UnreadableError):
    """A typed ref names no commit. `near` holds the branches and tags to suggest instead."""

    def __init__(self, ref: str, checkout: Checkout) -> None:
        names = [name for name, _ in refs(checkout)]
        self.ref = ref
        self.near = difflib.get_close_matches(ref, names, n=3) or [n for n in ("main", "master") if n in names]
        advice = f"did you mean {self.near[0]}?" if self.near else "name a branch, tag or commit"
        super().__init__(f"{ref} is not a branch, tag or commit in this repository; {advice}")


def checkout_of(scope: Scope) -> Checkout:
    return Checkout.at(scope.project.root, scope.workspace)


def refs(checkout: Checkout) -> list[tuple[str, str]]:
    """Returns the name and commit subject of each branch and tag, latest first."""
    shape = ("--sort=-creatordate", f"--count={MAX_REFS}", "--format=%(refname:lstrip=2) %(subject)")
    return _named_lines(checkout.text("for-each-ref", *shape, "refs/heads", "refs/remotes", "refs/tags"))


def recent_commits(checkout: Checkout) -> list[tuple[str, str]]:
    """Returns the short hash and subject of the latest commits on this branch."""
    head = checkout.commit("HEAD")
    return _named_lines(checkout.text(*_LOG, "-n50", "--format=%h %s", head, "--")) if head else []


def status(scope: Scope, ref: str) -> Reading:
    """Reads the branch and the list of changed files."""
    checkout, relpath = checkout_of(scope), scope.workspace.roots.relpath
    branch, entries = checkout.status()
    if branch is None:
        branch = f"detached at {checkout.tree('HEAD')[:10]}"
    known = {entry.path for entry in entries}
    entries += [StatusEntry(" M", path) for path in checkout.edited_submodules() if path not in known]
    lines, listed, denied = [], [], []
    for entry in entries:
        if checkout.refuses(entry.path) or checkout.refuses(entry.before):
            denied.append(entry.path)
        elif not is_chat(entry.path.name):
            before = f"{relpath(entry.before)} -> " if entry.before else ""
            lines.append(f"{entry.code} {before}{relpath(entry.path)}{'/' if entry.path.is_dir() else ''}")
            listed.append(entry)
    more = [f"[... {counted(len(lines) - MAX_ENTRIES, 'more file')} omitted ...]"] if lines[MAX_ENTRIES:] else []
    body = [*lines[:MAX_ENTRIES], *more, *_withheld_remark(denied)] or ["nothing to commit"]
    text = "".join(f"{line}\n" for line in (f"branch: {branch}", *body))
    names = (relpath(path) for entry in listed[:MAX_ENTRIES] for path in (entry.before, entry.path) if path)
    attachment = Attachment("git_status", "$git", text, names=tuple(dict.fromkeys(names)))
    about = f"{branch} · {counted(len(lines), 'changed or new file')}"
    return Reading(0, attachments=(attachment,), notices=_denied_notice(denied, scope), about=about)


def log(scope: Scope, ref: str) -> Reading:
    """Reads the latest commits of this branch, of `ref`, or of a range such as `a..b`."""
    checkout = checkout_of(scope)
    start, dots, end = _range(ref)
    revisions = dots.join(_commit(checkout, side) for side in ((start, end) if dots else (start,)))
    within = () if checkout.root == checkout.top else (".",)
    text = checkout.text(*_LOG, f"-n{LOG_LENGTH}", "--format=%h %ad %an: %s", revisions, "--", *within)
    attachment = Attachment("git_log", f"$log:{ref}" if ref else "$log", f"{text or 'no commits'}\n")
    return Reading(0, attachments=(attachment,), about=f"the latest commits of {ref or 'this branch'}")


def diff(scope: Scope, ref: str) -> Reading:
    """Reads the uncommitted changes, the changes since this branch left `ref`, or those in a range such as `a..b`."""
    checkout = checkout_of(scope)
    start, dots, end = _range(ref)
    if dots:
        base = _merge_base(checkout, start, end) if dots == "..." else _commit(checkout, start)
        return diff_reading(checkout.diff(base, _commit(checkout, end)), f"$diff:{ref}", f"changes in {ref}", scope)
    changes = checkout.diff(_merge_base(checkout, ref, "HEAD") if ref else checkout.tree("HEAD"))
    new = (entry.path for entry in checkout.status("all")[1] if entry.untracked)
    names = [
        scope.workspace.roots.relpath(path) for path in new if not is_chat(path.name) and not checkout.refuses(path)
    ]
    what = f"changes since this branch left {ref}" if ref else "uncommitted changes"
    return diff_reading(changes, f"$diff:{ref}" if ref else "$diff", what, scope, untracked=names)


def staged(scope: Scope, ref: str) -> Reading:
    """Reads the changes that would be committed."""
    checkout = checkout_of(scope)
    return diff_reading(checkout.diff(checkout.tree("HEAD"), staged=True), "$staged", "staged changes", scope)


def commit(scope: Scope, ref: str) -> Reading:
    """Reads a commit's message and changes. A merge is compared with its first parent."""
    checkout = checkout_of(scope)
    name = _commit(checkout, ref or "HEAD")
    message = checkout.text(*_LOG, "-n1", "--format=commit %H%nAuthor: %an%nDate: %ad%n%n%B", name, "--")
    changes = checkout.diff(checkout.tree(f"{name}^"), name)
    return diff_reading(changes, f"$commit:{ref or 'HEAD'}", f"changes in commit {name[:10]}", scope, f"{message}\n\n")


def diff_reading(
    changes: Diff, label: str, what: str, scope: Scope, message: str = "", untracked: Sequence[str] = ()
) -> Reading:
    """Attaches a diff with one part for each file. Generated files come last, so they are the first to be cut."""
    remarks = _withheld_remark(changes.denied)
    if changes.partial:
        remarks.append("[the project is one folder of its repository, and changes outside it are omitted]")
    notices = _denied_notice(changes.denied, scope)
    if untracked:
        remarks.append(
            f"[new files that git does not track, so not shown: {list_some(list(untracked), MAX_UNTRACKED)}]"
        )
        advice = (
            f"git does not track {list_some(list(untracked))}, so the diff only names them; mention or `git add` them"
        )
        notices += (Notice("untracked", advice, "hint"),)
    if not changes.patches:
        remarks.append(f"[no {what}]")
        notices += (Notice("empty", f"there are no {what} to send", "info"),)
    opening = message + "".join(f"{remark}\n" for remark in remarks)
    generated = _generated(changes.patches, scope.project.root)
    wanted = sorted(changes.patches, key=lambda patch: patch.path in generated)
    relpath = scope.workspace.roots.relpath
    files = [AttachmentPart(relpath(patch.path), patch.text) for patch in wanted]
    if guessed := [f"{relpath(patch.path)} (read as {patch.guessed})" for patch in wanted if patch.guessed]:
        guess = f"the changes to {list_some(guessed)} are not UTF-8, so their encoding is a guess"
        notices += (Notice("encoding", guess, "info"),)
    if large := [relpath(patch.path) for patch in wanted if patch.too_large]:
        notices += (
            Notice("cut", f"the changes to {list_some(large)} are too large to send; mention their lines instead"),
        )
    parts = (AttachmentPart(label, opening), *files) if opening else tuple(files)
    quoted = (relpath(path) for patch in wanted for path in (patch.before, patch.path))
    names = tuple(dict.fromkeys((*quoted, *untracked[:MAX_UNTRACKED])))
    text = "".join(part.text for part in parts)
    attachment = Attachment("diff", label, text, (("of", what),), parts=parts, names=names)
    return Reading(0, attachments=(attachment,), notices=notices, about=f"{what} · {counted(len(files), 'file')}")


def _generated(patches: Sequence[GitPatch], root: Path) -> set[Path]:
    """Returns the generated files, known by the usual names and marks or by `linguist-generated` in .gitattributes."""
    if len(patches) < 2:
        return set()
    names = [patch.path.relative_to(root).as_posix() for patch in patches]
    stdin = "\0".join(names).encode(errors="replace")
    try:
        values = git(root, "check-attr", "-z", "--stdin", "linguist-generated", stdin=stdin).split(b"\0")[2::3]
    except UnreadableError:
        values = [b""] * len(names)
    return {
        patch.path
        for patch, name, value in zip(patches, names, values, strict=False)
        if value in (b"set", b"true") or role_of(name, patch.text) == Role.GENERATED
    }


def _range(ref: str) -> tuple[str, str, str]:
    """Splits `a..b` or `a...b` into its start, dots and end. A missing side is HEAD."""
    dots = re.search(r"\.\.\.?", ref)
    start, separator, end = ref.partition(dots[0]) if dots else (ref, "", "")
    return start or "HEAD", separator, end or "HEAD"


def _commit(checkout: Checkout, ref: str) -> str:
    if name := checkout.commit(ref):
        return name
    if ref == "HEAD":
        raise UnreadableError("this repository has no commit yet; @$diff sends what has been added")
    raise UnknownRefError(ref, checkout)


def _merge_base(checkout: Checkout, one: str, other: str) -> str:
    if base := checkout.text("merge-base", _commit(checkout, one), _commit(checkout, other), ok_codes=(0, 1)):
        return base
    raise UnreadableError(f"{one} and {other} share no commit here; fetch more history, or use @$diff:{one}..{other}")


def _withheld_remark(denied: Sequence[Path]) -> list[str]:
    return [f"[{counted(len(denied), 'file')} withheld by the user's privacy settings]"] if denied else []


def _denied_notice(paths: Sequence[Path], scope: Scope) -> tuple[Notice, ...]:
    if not paths:
        return ()
    reason = scope.workspace.gate.refusal(paths[0]) or "it was renamed from a denied file"
    relpaths = [scope.workspace.roots.relpath(path) for path in paths]
    return (Notice("denied", f"{list_some(relpaths)} {'is' if len(paths) == 1 else 'are'} left out: {reason}"),)


def _named_lines(text: str) -> list[tuple[str, str]]:
    return [(name, subject) for name, _, subject in (line.partition(" ") for line in text.split("\n")) if name]
