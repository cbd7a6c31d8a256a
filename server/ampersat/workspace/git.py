"""Runs git with options that keep a cloned repository from running its own commands."""

import os
import subprocess
from pathlib import Path

from ampersat.errors import UnreadableError

SAFE_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
_OPTIONS = ("--no-optional-locks", "--no-pager", "-c", "core.fsmonitor=false", "-c", "core.quotepath=false")
_AMBIENT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", seconds: float = 30, ok_codes: tuple[int, ...] = (0,)
) -> bytes:
    """Runs git in `folder` and returns its output. Paths among the arguments are taken literally.

    `stdin` is its standard input. An exit code that is not among the `ok_codes` ones raises UnreadableError.
    """
    environment = {name: value for name, value in os.environ.items() if name not in _AMBIENT} | {"LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", *_OPTIONS, "--literal-pathspecs", *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"git {arguments[0]} took over {seconds:g} s in {folder}; try again") from None
    except (OSError, ValueError) as error:
        raise UnreadableError(f"git cannot run in {folder} ({error}); check that it is installed") from None
    if done.returncode not in ok_codes:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        if "not a git repository" in complaint.lower():
            raise UnreadableError(f"{folder} is not in a git repository; run `git init` there")
        raise UnreadableError(f"git {arguments[0]} failed: {complaint}")
    return done.stdout


def branch(folder: Path) -> str | None:
    """Returns the branch's name, or the commit if the head is detached. Returns None outside git."""
    try:
        name = git(folder, "symbolic-ref", "--short", "-q", "HEAD", ok_codes=(0, 1))
        return (name or b"detached at " + git(folder, "rev-parse", "--short", "HEAD")).decode(errors="replace").strip()
    except UnreadableError:
        return None
