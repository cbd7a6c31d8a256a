"""Writes any text into Markdown so that it shows exactly as it is, and turns Markdown back into text."""

import re


def fenced(text: str, language: str = "text") -> str:
    """Returns `text` as a code block, with a fence so long that nothing in `text` can close it."""
    fence = "`" * max(3, max(map(len, re.findall(r"`{3,}", text)), default=0) + 1)
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def plain(text: str) -> str:
    """Returns `text` on one line, with the characters that Markdown would interpret escaped."""
    return re.sub(r"([\\`*\[\]<>|&]|(?<!\w)_|_(?!\w)|~(?=~))", r"\\\1", " ".join(text.split()))


def without_markup(markdown: str) -> str:
    """Returns the text that Markdown shows, with a blank line between its paragraphs and code blocks."""
    from markdown_it import MarkdownIt

    blocks = (token for token in MarkdownIt().parse(markdown) if token.content)
    return "\n\n".join(
        "".join("\n" if part.type.endswith("break") else part.content for part in block.children or [block]).rstrip(
            "\n"
        )
        for block in blocks
    )
