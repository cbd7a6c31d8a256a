"""Checks the Neovim plugin's formatting. With `--fix` it formats instead."""

import subprocess
import sys
from pathlib import Path

from scripts.programs import UnavailableError, conda_prefix, is_ci

PLUGIN = Path(__file__).parents[1] / "clients" / "neovim"


def main() -> int:
    try:
        stylua = conda_prefix("stylua", "stylua") / "bin" / "stylua"
    except UnavailableError as error:
        print(f"\n*** The Lua was NOT CHECKED: {error} ***\n", file=sys.stderr)
        return int(is_ci())
    return subprocess.call([stylua, *(() if "--fix" in sys.argv else ("--check",)), "."], cwd=PLUGIN)


if __name__ == "__main__":
    sys.exit(main())
