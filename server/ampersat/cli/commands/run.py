"""The `ampersat run` command, which runs another command and records its output for `@>last`."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import click

from ampersat.app import App
from ampersat.cli.relay import relay
from ampersat.cli.running import pass_app
from ampersat.errors import AmpersatError
from ampersat.readers.terminal.recording import Recording


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="CMD...", type=click.UNPROCESSED)
@pass_app
def command(app: App, words: tuple[str, ...]) -> None:
    """Run a command and record its output for @>last.

    No shell reads the words. For a pipeline, use: ampersat run -- sh -c 'a | b'
    """
    typed = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    recording = Recording(app.current_project(), typed, Path.cwd())
    try:
        status = relay(words, recording)
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        advice = "no shell reads it, so use `sh -c '...'` for that" if " " in words[0] else "check its name and PATH"
        cause = (
            f"command not found; {advice}" if missing else f"{error.strerror}; check that it is an executable program"
        )
        click.echo(f"error: {words[0]}: {cause}", err=True)
        recording.output.add(os.fsencode(f"{words[0]}: {'command not found' if missing else error.strerror}\n"))
        status = 127 if missing else 126
    exit_code = 128 - status if status < 0 else status
    try:
        note = f"ended by a signal: {signal.strsignal(-status)}" if status < 0 else None
        recording.end(exit_code, note)
    except AmpersatError as error:
        click.echo(f"warning: the output was not recorded: {error}", err=True)
    if status == -signal.SIGINT:
        # A shell aborts its loop or script only if the command was killed by SIGINT. An exit code is not enough.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
    sys.exit(exit_code)
