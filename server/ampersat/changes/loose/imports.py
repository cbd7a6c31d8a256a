"""Puts the imports that a block shows beside its definitions among those of the file."""

import re

from ampersat.changes.loose.resemblance import share_kept
from ampersat.changes.loose.setting import Setting
from ampersat.changes.splices import Splice

_IMPORT = re.compile(r"(?:import|from \S+ import|use|using|#include)\s[^({]*(?:[({].*[)}].*)?|.* = require\(.*\);?")
_MODULE = re.compile(r"""(?:from |require\()["']?([^\s"']+)""")


def is_import(line: str) -> bool:
    return bool(_IMPORT.fullmatch(line[:400]))


def imported(line: str, setting: Setting) -> Splice:
    """Adds a one-line import after the file's last. It replaces one from the same module if it only adds names."""
    lines = setting.lines
    bodies = [d.first - 1 for d in setting.definitions if d.line < d.last]
    found = [at for at in range(min(bodies, default=len(lines))) if is_import(lines[at])]
    for at in found:
        if _MODULE.findall(lines[at]) == _MODULE.findall(line) != []:
            if share_kept([lines[at]], [line]) == 1:
                return Splice(at, at + 1, (line,))
            if share_kept([line], [lines[at]]) == 1:
                return Splice(at, at, ())
    if found:
        at = found[0] if "__future__" in line else found[-1] + 1
        return Splice(at, at, (line,))
    at = min((d.first - 1 for d in setting.definitions), default=0)
    return Splice(at, at, (line, ""))
