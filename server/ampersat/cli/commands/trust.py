"""The `ampersat trust` command, which shows a project's redaction hook and lets the user allow it to run."""

import shlex
import sys
from pathlib import Path

import click

from ampersat.errors import RefusedError
from ampersat.settings.layers import Layer, merge, project_layer
from ampersat.store import approvals
from ampersat.store.folder import Store
from ampersat.workspace.roots import find_root

_SHOWN_BYTES = 20_000


@click.command("trust")
@click.option("--yes", "-y", is_flag=True, help="Trust it without asking.")
@click.option("--revoke", is_flag=True, help="Stop running this project's hook.")
def command(yes: bool, revoke: bool) -> None:
    """Let this project's redaction hook run.

    The trust ends when the hook's command changes, or a file of the project that it names.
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
    shown = _describe_hook(file, hook, store)
    click.echo(shown)
    if approvals.is_trusted(store, hook):
        click.echo("It is already trusted. `ampersat trust --revoke` ends that.")
        return
    if not yes and not _confirmed():
        raise RefusedError("the hook is not trusted; answer y, or pass --yes")
    if _describe_hook(file, hook, store) != shown:
        raise RefusedError("the hook changed while it was shown; run `ampersat trust` again")
    approvals.trust(store, hook)
    click.echo("Trusted until it changes. `ampersat trust --revoke` ends that.")


def _describe_hook(file: Path, hook: tuple[str, ...], store: Store) -> str:
    """Returns the text that the user is asked to approve: the hook's command, and the project files that it names."""
    lines = [f"{file} asks to run this, with your rights, on all outgoing text:", "", f"    {shlex.join(hook)}", ""]
    for script in approvals.hook_files(store.root, hook):
        data = script.read_bytes()
        text = data[:_SHOWN_BYTES].decode(errors="replace").replace("\r\n", "\n").rstrip("\n")
        rest = (
            [f"[... {len(data) - _SHOWN_BYTES:,} more bytes; read them in the file ...]"] if data[_SHOWN_BYTES:] else []
        )
        lines += [f"{script}:", "", *(f"    {line}" for line in text.split("\n")), *rest, ""]
    # Control characters could hide part of what the user is asked to approve.
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in "\n".join(lines))


def _confirmed() -> bool:
    click.echo("Trust it? [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
