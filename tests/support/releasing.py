"""For tests that call a way out directly."""

from pathlib import Path

from ampersat.privacy.gate import Gate, Policy
from ampersat.settings.schema import Privacy
from ampersat.workspace.roots import Roots


def released(value):
    """The value as a gate that masks nothing releases it."""
    return Gate(Roots([Path("/")]), Policy((), Privacy(mask=False)), lambda folder: ()).release(value)
