"""Parses HTML, and answers simple questions about its elements."""

import re
from collections.abc import Iterable

from bs4 import BeautifulSoup, Tag
from selectolax.lexbor import LexborHTMLParser

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def parse(html: str, *, is_xml: bool = False) -> BeautifulSoup:
    """Returns the tree that a browser would build, with all of its white space."""
    # Python's parser knows nothing of optional end tags, so an HTML5 parser writes them in first.
    complete = html if is_xml else LexborHTMLParser(html).html or ""
    return BeautifulSoup(complete, "html.parser", preserve_whitespace_tags={"html"}, string_containers={})


def attribute(element: Tag, name: str) -> str:
    value = element.get(name) or ""
    return value if isinstance(value, str) else " ".join(value)


def is_named(element: Tag, pattern: re.Pattern[str]) -> bool:
    """Returns whether `pattern` matches the whole of the element's id or of one of its classes."""
    return any(map(pattern.fullmatch, f"{attribute(element, 'class')} {attribute(element, 'id')}".split()))


def children(element: Tag) -> list[Tag]:
    return [child for child in element.children if isinstance(child, Tag)]


def words(element: Tag) -> str:
    """Returns the element's text on one line."""
    return " ".join(element.get_text().split())


def size(element: Tag) -> int:
    return len(element.get_text(strip=True))


def remove(elements: Iterable[Tag]) -> None:
    for element in list(elements):
        element.extract()
