"""Checks the Neovim plugin's formatting. With `--fix` it formats instead."""

import subprocess
import sys
from pathlib import Path

import pytest

from scripts.programs import conda_prefix

PLUGIN = Path(__file__).parents[1] / "clients" / "neovim"


def main():
    try:
        stylua = conda_prefix("stylua", "stylua") / "bin" / "stylua"
    except pytest.skip.Exception as skipped:
        print(f"\n*** The Lua was NOT CHECKED. {skipped} ***\n", file=sys.stderr)
        return 0
    except pytest.fail.Exception as failed:
        return f"The Lua cannot be checked: {failed}"
    return subprocess.call([stylua, *(() if "--fix" in sys.argv else ("--check",)), "."], cwd=PLUGIN)


if __name__ == "__main__":
    sys.exit(main())
