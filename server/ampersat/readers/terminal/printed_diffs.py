"""A command's output may hold a diff, as that of `git diff` does, and a denied file must stay out of that too."""

import re
from pathlib import Path

from ampersat.privacy.gate import Gate

WITHHELD = "[a file's changes are withheld by the user's privacy settings]"
_PATCH = re.compile(
    r"^diff --(?:git|cc) (?P<names>.*)\n"
    r"(?:(?:[-+ @\\].*|(?:index|new|old|deleted|rename|copy|(?:dis)?similarity|Binary) .*|)(?:\n|\Z))*+",
    re.MULTILINE,
)


def without_denied(text: str, root: Path, gate: Gate) -> str:
    """Git prints paths from the top of the repository, which is `root`."""

    def judged(patch: re.Match[str]) -> str:
        names = patch["names"].replace('"', "")
        # The prefixes, such as a/ and b/, may be other letters or missing.
        paths = {*re.split(r"(?:^| )[a-z12]/", names), *names.split(" ")} - {""}
        return f"{WITHHELD}\n" if any(gate.refusal(root / path) for path in paths) else patch[0]

    return _PATCH.sub(judged, text) if "diff --" in text else text
