"""The `ampersat trust` command, which shows a project's redaction hook and lets the user allow it to run."""

import os
import shlex
import sys
from pathlib import Path

import click

from ampersat.errors import RefusedError
from ampersat.settings.layers import Layer, merge, project_layer
from ampersat.store import approvals
from ampersat.store.folder import Store
from ampersat.store.hook_files import hook_files
from ampersat.wording import list_some
from ampersat.workspace.roots import find_root, real

_SHOWN_BYTES = 20_000
_NOT_COVERED = (
    "It cannot cover programs outside the project, the project's top folder as a whole, data that a script reads, "
    "compiled Python, or files that are found only as the hook runs, as make, npm and uv find theirs."
)


@click.command("trust")
@click.option("--yes", "-y", is_flag=True, help="Trust it without asking.")
@click.option("--revoke", is_flag=True, help="Stop running this project's hook.")
def command(yes: bool, revoke: bool) -> None:
    """Let this project's redaction hook run.

    The trust ends when the hook's command changes, or a file of the project that it may run.
    """
    store = Store(find_root(Path.cwd()))
    if revoke:
        approvals.revoke(store)
        click.echo(f"No hook of {store.root} is trusted now.")
        return
    hooks = merge(Layer("user"), project_layer(store.root)).project_hooks
    if not hooks:
        click.echo(f"There is nothing to trust: {store.root / '.ampersat' / 'config.toml'} sets no privacy.hook.")
        return
    file, hook = hooks[0]
    shown = approvals.fingerprint(store.root, hook)
    click.echo(_describe_hook(file, hook, store))
    if approvals.is_trusted(store, hook):
        click.echo("It is already trusted. `ampersat trust --revoke` ends that.")
        return
    if not yes and not _confirmed():
        raise RefusedError("the hook is not trusted; answer y, or pass --yes")
    if approvals.fingerprint(store.root, hook) != shown:
        raise RefusedError("the hook changed while it was shown; run `ampersat trust` again")
    approvals.trust(store, hook)
    click.echo("Trusted until it changes. `ampersat trust --revoke` ends that.")


def _describe_hook(file: Path, hook: tuple[str, ...], store: Store) -> str:
    """Returns the text that the user is asked to approve: the hook's command, its files, and what is not covered."""
    lines = [f"{file} asks to run this, with your rights, on all outgoing text:", "", f"    {shlex.join(hook)}", ""]
    files = hook_files(store.root, hook)
    covered = dict.fromkeys((*files.arguments, *files.others))
    for script in covered:
        link = f" (a link to {real(script)})" if real(script) != Path(os.path.normpath(script)) else ""
        lines += [f"{script}{link}:", "", *_content(script), ""]
    names = ", ".join(os.path.relpath(script, store.root) for script in covered)
    lines.append(f"The trust covers the command{f' and {names}' if names else ', which names no file of the project'}.")
    if files.skipped:
        skipped = list_some([os.path.relpath(path, store.root) for path in files.skipped], 20)
        lines.append(f"There is too much to follow in {skipped}, so a change there may go unnoticed.")
    lines.append(_NOT_COVERED)
    # Control characters could hide part of what the user is asked to approve.
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in "\n".join(lines))


def _content(file: Path) -> list[str]:
    """Returns the lines that show a file, or the start of a long one."""
    with file.open("rb") as opened:
        data, size = opened.read(_SHOWN_BYTES), file.stat().st_size
    text = data.decode(errors="replace").replace("\r\n", "\n").rstrip("\n")
    rest = [f"[... {size - len(data):,} more bytes; read them in the file ...]"] if size > len(data) else []
    return [*(f"    {line}" for line in text.split("\n")), *rest]


def _confirmed() -> bool:
    click.echo("Trust it? [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
