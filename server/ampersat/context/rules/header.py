"""The header of an instruction file or agent. Cursor writes `globs: *.py` there, so it is not read as YAML."""

import re

_HEADER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*\n)*(?:[ \t]*(?:[\w-]+[ \t]*:|#).*\n(?:.*\n)*?)??)[ \t]*---[ \t]*(?:\n|\Z)"
)
_ENTRY = re.compile(r"^[ \t]*([\w-]+)[ \t]*:(.*(?:\n(?![ \t]*[\w-]+[ \t]*:).*)*)", re.MULTILINE)


def split_header(text: str) -> tuple[dict[str, str], str]:
    """The header's values as typed, under keys of lower-case letters alone, and the text after it."""
    header = _HEADER.match(text)
    if not header:
        return {}, text
    entries = _ENTRY.findall(re.sub(r"(?m)(?:^|[ \t])#.*", "", header[1]))
    return {re.sub(r"[-_]", "", key.lower()): value.strip() for key, value in entries}, text[header.end() :]
