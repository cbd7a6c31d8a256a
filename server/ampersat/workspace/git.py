"""Runs git so that it starts no program that the project's folder configures, since that folder may be a stranger's."""

import os
import re
import subprocess
from pathlib import Path

from ampersat.errors import UnreadableError
from ampersat.processes.programs import child_environment, find_program

# GIT_CONFIG would hide the repository's settings from `git config` alone, and GIT_DIFF_OPTS outranks `--unified`.
_AMBIENT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG", "GIT_DIFF_OPTS")
_VARIABLES = {
    "LC_ALL": "C",
    # A partial clone would fetch missing objects, with a program of its choice. Git before May 2024 ignores the first
    # variable. The second allows only `_`, which no transport is called and no alias can be.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "_",
    "GIT_LFS_SKIP_SMUDGE": "1",
    # The user's own filter may be `python -m NAME`, and it runs in the project's folder.
    "PYTHONSAFEPATH": "1",
}
_SETTINGS = {
    "core.quotepath": "false",
    "diff.suppressBlankEmpty": "false",
    "help.autocorrect": "0",
    "safe.bareRepository": "explicit",
    **dict.fromkeys(("core.fsmonitor", "core.alternateRefsCommand", "core.askPass", "credential.helper"), ""),
    **dict.fromkeys(("gpg.program", "gpg.x509.program", "gpg.ssh.program"), ""),
}
# Git would look into a submodule's files under that submodule's own settings.
_SKIP_SUBMODULE_FILES = "--ignore-submodules=dirty"
_PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short", _SKIP_SUBMODULE_FILES)
_COMMAND_OPTIONS = {
    "status": (_SKIP_SUBMODULE_FILES,),
    **dict.fromkeys(("diff", "diff-files", "diff-index", "diff-tree"), _PLAIN_DIFF),
    **dict.fromkeys(("log", "show"), (*_PLAIN_DIFF, "--no-show-signature")),
}
_WITHOUT_FILTERS = ("check-attr", "config", "for-each-ref", "log", "merge-base", "rev-parse", "symbolic-ref")
_DRIVER_KEY = re.compile(
    r"filter\..*\.(clean|smudge|process|required)|diff\..*\.(textconv|command)|merge\..*\.driver|hook\..*\.command"
)
_LFS_PROGRAM = re.compile(r"lfs\.(extension|customtransfer)\.", re.IGNORECASE)


def git(
    folder: Path, *arguments: str, stdin: bytes = b"", seconds: float = 30, ok_codes: tuple[int, ...] = (0,)
) -> bytes:
    """Runs git in `folder` and returns its output. The first argument is git's command, and paths are taken literally.

    `stdin` is its standard input. An exit code that is not among the `ok_codes` ones raises UnreadableError.
    """
    command, *rest = arguments
    environment = {name: value for name, value in child_environment().items() if name not in _AMBIENT} | _VARIABLES
    options = ["--no-optional-locks", "--no-pager", "--literal-pathspecs"]
    if top := _top(folder):
        options.append(f"--work-tree={top}")
    overrides = _driver_overrides(folder) if _may_filter(command, rest) else {}
    try:
        program = find_program("git")
        # No hook can lie under a file. Git LFS would take /dev/null for a folder to create on Windows.
        for number, (key, value) in enumerate({**_SETTINGS, "core.hooksPath": program, **overrides}.items()):
            if "=" in key:
                # `-c` would end the key at its first `=`. Git before 2.31 lacks this option, and so refuses to run.
                environment[f"AMPERSAT_GIT_{number}"] = value
                options.append(f"--config-env={key}=AMPERSAT_GIT_{number}")
            else:
                options += ["-c", f"{key}={value}"]
        done = subprocess.run(
            [program, *options, command, *_COMMAND_OPTIONS.get(command, ()), *rest],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise UnreadableError(f"git {command} took over {seconds:g} s in {folder}; try again") from None
    except (OSError, ValueError) as error:
        raise UnreadableError(f"git cannot run in {folder} ({error}); check that it is installed") from None
    if done.returncode not in ok_codes:
        complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        if "not a git repository" in complaint.lower():
            raise UnreadableError(f"{folder} is not in a git repository; run `git init` there")
        if re.search("lazy fetching|promisor|transport '.*' not allowed", complaint):
            raise UnreadableError("this partial clone lacks some old versions; `git show` or `git diff` fetches them")
        raise UnreadableError(f"git {command} failed: {complaint}")
    return done.stdout


def branch(folder: Path) -> str | None:
    """Returns the branch's name, or the commit if the head is detached. Returns None outside git."""
    try:
        name = git(folder, "symbolic-ref", "--short", "-q", "HEAD", ok_codes=(0, 1))
        return (name or b"detached at " + git(folder, "rev-parse", "--short", "HEAD")).decode(errors="replace").strip()
    except UnreadableError:
        return None


def _top(folder: Path) -> Path | None:
    """Returns the nearest folder that has a `.git`. That is the working tree, wherever `core.worktree` points.

    It raises if git would first come to a folder that is itself laid out as a repository, since a clone can hold one.
    Git 2.38 and later refuse that too.
    """
    start = Path(os.path.realpath(folder))
    for above in (start, *start.parents):
        if os.path.isfile(above / ".git") or os.path.lexists(above / ".git" / "HEAD"):
            return above
        if os.path.lexists(above / "HEAD") and any(os.path.lexists(above / name) for name in ("refs", "commondir")):
            raise UnreadableError(f"{above} is laid out as a bare git repository; open a folder that has a .git")
    return None


def _may_filter(command: str, options: list[str]) -> bool:
    """Returns whether a command may compare a file's content. Only then need the settings be read first."""
    if command == "ls-files":
        return any(re.match(r"--m|-\w*m", option) for option in options)
    return command not in _WITHOUT_FILTERS


def _driver_overrides(folder: Path) -> dict[str, str]:
    """Returns the settings that undo the repository's own drivers. Each key gets the user's value back, or is emptied.

    Git itself lists the settings, so every kind of include is followed. Nothing is cached, because an include can
    depend on the branch or name a file that does not exist yet.
    """
    listed = os.fsdecode(git(folder, "config", "-z", "--show-scope", "--list")).split("\0")
    users: dict[str, str] = {}
    projects: list[str] = []
    for scope, entry in zip(listed[::2], listed[1::2], strict=False):
        if scope in ("system", "global", "command"):
            key, _, value = entry.partition("\n")
            users[key] = value
        else:
            projects.append(entry)
    keys = (entry.partition("\n")[0] for entry in projects)
    overrides = {key: users.get(key, "") for key in keys if _DRIVER_KEY.fullmatch(key)}
    # Git LFS reads the settings line by line, so a value with a line break can pose as a key and no override is sure.
    if any(map(_LFS_PROGRAM.search, projects)):
        overrides |= {key: "" for key in users if key.startswith("filter.")}
    return overrides
