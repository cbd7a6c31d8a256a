"""Prepares a chat that drafts a commit message, and takes the message out of the model's reply."""

import os
import re
from pathlib import Path

from ampersat.chat.body import Body
from ampersat.chat.purpose import commit_text
from ampersat.errors import RefusedError
from ampersat.project.project import Project
from ampersat.readers.git.checkout import Checkout
from ampersat.workspace.git import git
from ampersat.workspace.roots import real

_QUOTED = re.compile(r'"""(.*)"""|"([^"]*)"|\'([^\']*)\'|`([^`]*)`|“([^“”]*)”', re.DOTALL)


def work_tree_of(message_file: Path) -> Path | None:
    """Returns the work tree whose git folder holds a file such as COMMIT_EDITMSG, if one does. It blocks."""
    folder = real(message_file).parent
    if folder.name == ".git":
        return folder.parent
    if ".git" not in folder.parts:
        return None
    try:
        # A linked worktree's folder names that worktree's `.git` file, and a submodule's has it in its settings.
        if (folder / "gitdir").is_file():
            return real(folder / os.fsdecode((folder / "gitdir").read_bytes().rstrip(b"\r\n"))).parent
    except OSError:
        return None
    above = next(parent.parent for parent in folder.parents if parent.name == ".git")
    named = git(above, "config", "--file", str(folder / "config"), "--get", "core.worktree", ok_codes=(0, 1))
    return real(folder / os.fsdecode(named.rstrip(b"\n"))) if named else None


def commit_chat(project: Project, uri: str, message_file: Path | None) -> str:
    """Returns the text of the chat. It blocks, and raises an AmpersatError if there is nothing to describe.

    `git commit -a` and `git commit PATH` stage their changes in an index of their own, which Ampersat does not read.
    Their lock files tell them from a plain `git commit`.
    """
    project.configure()
    checkout = Checkout.at(project.root, project.workspace)
    folder = message_file.parent if message_file else None
    is_staged = not (folder and (folder / "index.lock").exists())
    if folder and not is_staged and any(folder.glob("next-index-*.lock")):
        raise RefusedError("what `git commit PATH` commits is not staged; `git add` it, and run `git commit` alone")
    changes = checkout.diff(checkout.tree("HEAD"), staged=is_staged)
    if not changes.patches and changes.denied:
        raise RefusedError("only denied files are staged, so the model may see nothing; write this message yourself")
    if not changes.patches:
        raise RefusedError(f"nothing is staged in {project.root}; stage the changes with `git add`, and try again")
    return commit_text(uri, is_staged=is_staged, has_history=checkout.commit("HEAD") is not None)


def message_in(reply: Body) -> str:
    """Returns a reply without the code fence or the quotes that models put around a commit message."""
    body = Body(reply.text)
    text = body.raw
    if body.fences:
        before = text[: body.fences[0].span[0]].strip()
        # After a subject line and a body, a code block is part of the message.
        if not before or (before.endswith(":") and "\n" not in before):
            text = text[slice(*body.fences[0].content)]
    quoted = _QUOTED.fullmatch(text.strip())
    return (quoted[quoted.lastindex or 0] if quoted else text).strip()
