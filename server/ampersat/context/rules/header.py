"""Parses the `---` header of an instruction file, a prompt file or an agent.

The header is not read as YAML, because Cursor writes `globs: *.py` there, and people write a colon in a
description. Neither is valid YAML.
"""

import re

_HEADER = re.compile(
    r"\s*---[ \t]*\n((?:[ \t]*\n)*(?:[ \t]*(?:[\w-]+[ \t]*:|#).*\n(?:.*\n)*?)??)[ \t]*---[ \t]*(?:\n|\Z)"
)
# A value runs to the next key. If it starts on a line of its own, keys that are indented under it are part of it.
_ENTRY = re.compile(
    r"^([ \t]*)([\w-]+)[ \t]*:((?:[ \t]*(?:[|>][+-]?)?(?:\n+\1(?: {2}|\t).*)+|.*)(?:\n(?![ \t]*[\w-]+[ \t]*:).*)*)",
    re.MULTILINE,
)
_QUOTED_OR_COMMENT = re.compile(r"""(:[ \t]*(?:"[^"\n]*"|'[^'\n]*'))|(?:^|[ \t])#.*""", re.MULTILINE)


def split_header(text: str) -> tuple[dict[str, str], str]:
    """Returns the header's values as they were typed, and the text after the header.

    Keys are in lower case without hyphens or underscores, so `always_apply` and `alwaysApply` are the same.
    """
    header = _HEADER.match(text)
    if not header:
        return {}, text
    entries = _ENTRY.findall(_QUOTED_OR_COMMENT.sub(r"\1", header[1]))
    return {re.sub(r"[-_]", "", key.lower()): value.strip() for _, key, value in entries}, text[header.end() :]


def scalar(value: str) -> str:
    """Returns a header's value as one line of text, without its quotes or the `|` or `>` that starts a block."""
    line = " ".join(re.sub(r"\A[|>][+-]?[ \t]*\n", "", value).split())
    if line[1:] and line[0] == line[-1] and line[0] in "\"'":
        return line[1:-1].replace("''" if line[0] == "'" else '\\"', line[0])
    return line
