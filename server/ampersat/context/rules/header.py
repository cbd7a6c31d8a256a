"""Parses the `---` header of an instruction file or an agent.

The header is not read as YAML, because Cursor writes `globs: *.py` there, which is not valid YAML.
"""

import re

_HEADER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*\n)*(?:[ \t]*(?:[\w-]+[ \t]*:|#).*\n(?:.*\n)*?)??)[ \t]*---[ \t]*(?:\n|\Z)"
)
_ENTRY = re.compile(r"^[ \t]*([\w-]+)[ \t]*:(.*(?:\n(?![ \t]*[\w-]+[ \t]*:).*)*)", re.MULTILINE)


def split_header(text: str) -> tuple[dict[str, str], str]:
    """Returns the header's values as they were typed, and the text after the header.

    Keys are in lower case without hyphens or underscores, so `always_apply` and `alwaysApply` are the same.
    """
    header = _HEADER.match(text)
    if not header:
        return {}, text
    entries = _ENTRY.findall(re.sub(r"(?m)(?:^|[ \t])#.*", "", header[1]))
    return {re.sub(r"[-_]", "", key.lower()): value.strip() for key, value in entries}, text[header.end() :]
