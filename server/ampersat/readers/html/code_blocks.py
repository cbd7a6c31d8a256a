"""Finds a page's blocks of code, and leaves each as a `<pre>` that holds only its text.

Highlighters draw code as a table or as an element for each line, often with line numbers beside it.
"""

import re

from bs4.element import NavigableString, Tag

from ampersat.readers.html.elements import HEADINGS, attribute, children, is_named, remove

_CODE = re.compile(
    r"(?i)(?:.*[-_])?(?:code|codeblock|highlight|hljs|fragment|chroma|diff)(?:[-_].*)?|cm-content|view-lines"
)
_LINE = re.compile(r"(?i)(?:.*[-_])?(?:code)?line(?:[-_]?(?:content|inner))?|cl")
_NUMBER = re.compile(r"(?i).*(?:line-?(?:no|num).*|gutter|blob-num|ln-numbers)|lnt?")
_KEEPS_SPACES = re.compile(r"white-space\s*:\s*(?:pre(?!-line)|break-spaces)")
_INDENTED = re.compile(r"(?m)^[ \t\xa0]{2,}\S|^\t")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#]+)")
_PROSE = ("pre", "p", "table", "ul", "ol", *HEADINGS)


def flatten_code(content: Tag) -> None:
    for table in content.find_all("table"):
        _untable(table)
    for element in content.find_all(["div", "code", "textarea", "xmp", "listing"]):
        if _is_block_of_code(element) and not element.find_parent("pre"):
            _drop_source_line_ends(element)
            element.name = "pre"
    for block in content.find_all("pre"):
        if not block.find_parent("pre"):
            block.attrs = {"lang": _language(block)}
            block.string = _code(block)


def _untable(table: Tag) -> None:
    """Rewrites a table whose last column is code, and whose other columns only number its lines."""
    rows = [cells for row in table.find_all("tr") if (cells := row.find_all(["td", "th"], recursive=False))]
    if (
        not rows
        or table.find("table")
        or not all(_is_gutter(cell, n) for n, r in enumerate(rows, 1) for cell in r[:-1])
    ):
        return
    lines = [row[-1] for row in rows]
    is_numbered_block = len(rows[0]) > 1 and all(cell.find("pre") for cell in lines)
    is_code = is_named(table, _CODE) or all(is_named(cell, _CODE) or is_named(cell, _LINE) for cell in lines)
    if not is_numbered_block and not (is_code and not table.find(["p", *HEADINGS])):
        return
    table.clear()
    table.name = "pre"
    for line in lines:
        marked = line if line.has_attr("data-code-marker") else line.select_one("[data-code-marker]")
        line.insert(0, attribute(marked, "data-code-marker") if marked else "")
        line.name = "div"
        table.append(line)


def _is_gutter(cell: Tag, row_number: int) -> bool:
    text = cell.get_text(" ").split()
    counts = text == [str(n) for n in range(row_number, row_number + len(text))]
    return counts or (all(map(str.isdigit, text)) and is_named(cell, _NUMBER))


def _is_block_of_code(element: Tag) -> bool:
    """Returns whether a page shows the element as it would a `<pre>`."""
    if element.name == "code":
        text, around = element.get_text().strip(), element.parent or element
        return bool(element.find(["br", "div"])) or ("\n" in text and around.get_text().strip() == text)
    if element.name != "div":
        return True
    keeps_spaces = _KEEPS_SPACES.search(attribute(element, "style"))
    if not (keeps_spaces or is_named(element, _CODE)) or element.find(_PROSE):
        return False
    if sum(is_named(line, _LINE) for line in element.find_all(["div", "span"])) > 1:
        return True
    if keeps_spaces:
        return bool(_INDENTED.search(element.get_text("\n")))
    return bool(element.find("span") and _INDENTED.search(element.get_text().strip()))


def _drop_source_line_ends(block: Tag) -> None:
    """Outside a `<pre>`, a line end after `<br>` is only the layout of the page's source."""
    for line_end in block.find_all("br"):
        if isinstance(after := line_end.next_sibling, NavigableString) and after.startswith("\n"):
            after.replace_with(after[1:])


def _code(block: Tag) -> str:
    remove(e for e in block.find_all(True) if _is_line_number(e))
    for line_end in block.find_all("br"):
        line_end.replace_with("\n")
    is_one_line = "\n" not in block.get_text().strip()
    lines = [e for e in block.find_all(True) if _is_line(e, is_one_line)]
    for line in reversed(lines):
        if line.name != "span":
            _drop_layout_around(line)
        after = line.next_sibling.get_text() if isinstance(line.next_sibling, NavigableString) else ""
        if not line.get_text().endswith("\n") and not after.startswith("\n"):
            line.append("\n")
    for line in lines:
        before = line.previous_sibling
        if line.name == "div" and isinstance(before, NavigableString) and before.strip(" ")[-1:] not in ("", "\n"):
            line.insert(0, "\n")
    return block.get_text().replace("\xa0", " ").replace("\u200b", "").strip("\n").rstrip()


def _is_line(element: Tag, is_one_line: bool) -> bool:
    """Returns whether the element is a line of code. A `<span>` counts only where nothing else ends the lines."""
    if element.name == "span":
        return is_one_line and (is_named(element, _LINE) or element.has_attr("data-line"))
    if element.name == "code":
        return element.parent is not None and [e.name for e in children(element.parent)[:2]] == ["code", "code"]
    return element.name in ("div", "li", "p", "tr", "pre")


def _drop_layout_around(line: Tag) -> None:
    """Removes the white space that only sets the elements of two lines apart in the page's source."""
    for space in (line.previous_sibling, line.next_sibling):
        if isinstance(space, NavigableString) and space.isspace() and space.count("\n") == 1:
            space.extract()


def _is_line_number(element: Tag) -> bool:
    is_marked = is_named(element, _NUMBER) or element.has_attr("data-nosnippet")
    return is_marked and not element.get_text().strip("0123456789 \n\xa0")


def _language(block: Tag) -> str:
    """Returns the language that a highlighter's class or attribute gives a code block, or an empty string."""
    for element in (block, *block.find_all("code", limit=1), *list(block.parents)[:2]):
        classes = f"{attribute(element, 'class')} lang-{attribute(element, 'data-language')}"
        if (found := _LANGUAGE.search(classes)) and found[1] not in ("default", "none"):
            return found[1]
    return ""
