"""Writes any text into Markdown so that it shows exactly as it is."""

import re


def fenced(text: str, language: str = "text") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max(3, max(map(len, re.findall(r"`{3,}", text)), default=0) + 1)
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def plain(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    return re.sub(r"([\\`*\[\]<>|&]|(?<!\w)_|_(?!\w)|~(?=~))", r"\\\1", " ".join(text.split()))
