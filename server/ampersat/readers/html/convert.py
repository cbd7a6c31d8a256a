"""Writes a tree of HTML as Markdown. The library does most of that, and this mends what it would drop or misplace."""

import re
import textwrap
from urllib.parse import urljoin

from bs4 import Tag
from markdownify import MarkdownConverter

from ampersat.decoding import with_line_feeds
from ampersat.markdown import fenced
from ampersat.readers.html.code_blocks import flatten_code
from ampersat.readers.html.elements import attribute, words
from ampersat.readers.html.maths import mark_scripts
from ampersat.readers.html.tables import markdown_table, unfold_layout_tables

# The library runs the text of these together with that of their neighbours.
_BLOCKS = (
    *("address", "aside", "center", "details", "fieldset", "figure", "footer", "form", "header", "hgroup", "legend"),
    *("main", "noscript", "summary"),
)
_PERMALINK_SIGNS = ("#", "¶", "§", "🔗", "\u200b")


class _Converter(MarkdownConverter):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
        self._cells: dict[int, str] = {}

    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        code = element.get_text()
        if "_inline" in parent_tags:
            return f" {self.convert_code(element, code, parent_tags)} "
        return f"\n\n{fenced(code, attribute(element, 'lang'))}\n\n" if code else ""

    def convert_td(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        self._cells[id(element)] = text
        return ""

    convert_th = convert_td

    def convert_tr(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, element: Tag, caption: str, parent_tags: set[str]) -> str:
        return f"\n\n{caption.strip()}\n\n{markdown_table(element, lambda cell: self._cells[id(cell)])}\n\n"

    def convert_li(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        bullet = f"{attribute(element, 'data-bullet') or '-'} "
        return f"{bullet}{textwrap.indent(text.strip(), ' ' * len(bullet)).lstrip()}\n" if text.strip() else ""

    def convert_rt(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return f"({text})"

    def convert_button(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        return f"{text} " if element.next_sibling and not element.next_sibling.get_text()[:1].isspace() else text


def as_markdown(content: Tag, url: str = "") -> str:
    """Returns the element as Markdown, and spoils it in doing so. Its links are made absolute against `url`."""
    _describe_media(content, url)
    _simplify_links(content, url)
    mark_scripts(content)
    flatten_code(content)
    unfold_layout_tables(content)
    for numbered in content.find_all("ol"):
        _number(numbered)
    for element in content.find_all([*_BLOCKS, "strike"]):
        element.name = "del" if element.name == "strike" else "div"
    # Sphinx leaves the colon between a parameter and its type to a style sheet.
    for kind in content.find_all("span", class_="classifier"):
        if not kind.find_previous_sibling(class_="classifier-delimiter"):
            kind.insert(0, " : ")
    try:
        text = _Converter().convert_soup(content)
    except RecursionError:
        text = "\n".join(piece.strip("\n") for piece in content.strings if piece.strip())
    # Word processors put no-break spaces around a sign such as `=`, where the masks expect plain ones.
    return with_line_feeds(text).replace("\xad", "").replace("\xa0", " ").strip()


def _describe_media(content: Tag, url: str) -> None:
    """Puts a few words in the place of each picture, embedded page and checkbox."""
    for cell in content.find_all("td"):
        if not words(cell) and (icon := cell.select_one("[aria-label], [title]")) and not icon.get("alt"):
            cell.string = attribute(icon, "aria-label") or attribute(icon, "title")
    for element in content.find_all(["img", "svg", "iframe", "frame", "input"]):
        if element.name == "input":
            text = f"[{'x' if element.has_attr('checked') else ' '}]" if _is_task(element) else ""
        elif element.name.endswith("frame"):
            address = _absolute(attribute(element, "src"), url)
            text = address and f"[embedded page, not fetched: {address}]"
        else:
            label = attribute(element, "alt") or " ".join(map(words, element.find_all(["text", "foreignobject"])))
            text = label and f"[image: {label}]"
        element.replace_with(text)


def _is_task(field: Tag) -> bool:
    """Returns whether an input is a box that the author ticked or left empty, and not a switch for a menu."""
    return field.get("type") == "checkbox" and (field.has_attr("disabled") or not field.has_attr("id"))


def _simplify_links(content: Tag, url: str) -> None:
    """Makes links absolute. Drops links within the page, which cost tokens and lead nowhere."""
    for link in content.find_all("a"):
        address = attribute(link, "href")
        is_permalink = "#" in address or "headerlink" in attribute(link, "class")
        if is_permalink and (
            link.get_text().strip() in _PERMALINK_SIGNS or re.fullmatch("[\ue000-\uf8ff]", words(link))
        ):
            link.extract()
        link.attrs.pop("title", None)
        link["href"] = _absolute(address, url)


def _absolute(address: str, url: str) -> str:
    try:
        absolute = urljoin(url, address) if address and not address.startswith("#") else ""
    except ValueError:
        return ""
    return absolute if absolute.startswith(("http:", "https:")) else ""


def _number(numbered: Tag) -> None:
    """Gives each item of an ordered list the number or letter that a browser shows."""
    items, kind = numbered.find_all("li", recursive=False), attribute(numbered, "type")
    step = -1 if numbered.has_attr("reversed") else 1
    number = _integer(numbered, "start", 1 if step > 0 else len(items))
    for item in items:
        number = _integer(item, "value", number)
        item["data-bullet"] = f"{numeral(number, kind)}."
        number += step


def numeral(number: int, kind: str) -> str:
    """Writes a number in the style whose first is `kind`: a, A, i or I. Any other gives digits."""
    if kind in ("a", "A") and 0 < number <= 26:
        return chr(ord(kind) + number - 1)
    if kind in ("i", "I") and 0 < number < 90:
        tens = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx")[number // 10]
        roman = tens + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
        return roman.upper() if kind == "I" else roman
    return str(number)


def _integer(element: Tag, name: str, default: int) -> int:
    found = re.fullmatch(r"\s*(-?\d{1,9})\s*", attribute(element, name))
    return int(found[1]) if found else default
