"""Removes the changes to denied files from any diff in a command's output, such as that of `git diff`."""

import re
from pathlib import Path

from ampersat.privacy.gate import Gate

_WITHHELD = "[a file's changes are withheld by the user's privacy settings]"
_PATCH = re.compile(
    r"^diff --(?:git|cc) (?P<names>.*)\n"
    r"(?:(?:[-+ @\\].*|(?:index|new|old|deleted|rename|copy|(?:dis)?similarity|Binary) .*|)(?:\n|\Z))*+",
    re.MULTILINE,
)


def without_denied(text: str, root: Path, gate: Gate) -> tuple[str, bool]:
    """Returns the text with each denied file's patch replaced by a note, and whether there was such a patch.

    `root` is the top of the repository, since the paths that git prints are relative to it.
    """
    withheld = False

    def replacement(patch: re.Match[str]) -> str:
        nonlocal withheld
        names = patch["names"].replace('"', "")
        # The prefixes, such as a/ and b/, may be other letters or missing.
        paths = {*re.split(r"(?:^| )[a-z12]/", names), *names.split(" ")} - {""}
        if not any(gate.refusal(root / path) for path in paths):
            return patch[0]
        withheld = True
        return f"{_WITHHELD}\n"

    filtered = _PATCH.sub(replacement, text) if "diff --" in text else text
    return filtered, withheld
