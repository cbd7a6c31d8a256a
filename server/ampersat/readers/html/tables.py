"""Lays out a table, so that each cell stays under its own heading."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from bs4 import Tag

from ampersat.readers.html.elements import HEADINGS, attribute, children, words

T = TypeVar("T")
_MAX_SPAN = 100
_MAX_REPEATED = 100


def table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def table_head(cells: list[str]) -> str:
    return f"{table_row(cells)}\n{table_row(['---'] * len(cells))}"


def unfold_layout_tables(content: Tag) -> None:
    """Turns a table into a series of blocks if its cells hold what a Markdown table cannot, such as lines of code."""
    for table in content.find_all("table"):
        has_code = any("\n" in block.get_text() for block in table.find_all("pre"))
        has_sections = any(cell.find(HEADINGS) for cell in table.find_all("td"))
        if not (has_code or has_sections or table.find("table") or table.get("role") == "presentation"):
            continue
        rows, grid = _rows(table), _grid(table, lambda cell, _: cell, None)
        if grid[1:] and _is_head(rows[0]):
            for row in grid[1:]:
                for heading, cell in zip(grid[0], row, strict=False):
                    if heading and cell and cell.name != "div" and words(heading):
                        cell.insert(0, f"{words(heading)}: ")
                        cell.name = "div"
            rows[0].extract()
        for element in (table, *rows, *(cell for row in rows for cell in children(row))):
            element.name = "div"


def markdown_table(table: Tag, text_of: Callable[[Tag], str]) -> str:
    """Returns a Markdown table. A cell that spans rows is repeated in each."""

    def shown(cell: Tag, is_repeated: bool) -> str:
        text = text_of(cell)
        return "(as above)" if is_repeated and len(text) > _MAX_REPEATED else text

    grid = _grid(table, shown, "")
    if not any(text.strip() for row in grid for text in row):
        return ""
    width = max(map(len, grid))
    rows = [row + [""] * (width - len(row)) for row in grid]
    head = rows.pop(0) if _is_head(_rows(table)[0]) else [""] * width
    return "\n".join([table_head(head), *(table_row(row) for row in rows if any(map(str.strip, row)))])


def _rows(table: Tag) -> list[Tag]:
    return [row for part in children(table) for row in (part, *children(part)) if row.name == "tr"]


def _is_head(row: Tag) -> bool:
    is_in_head = row.parent is not None and row.parent.name == "thead"
    return is_in_head or all(cell.name == "th" for cell in children(row) if words(cell))


def _grid(table: Tag, value: Callable[[Tag, bool], T], blank: T) -> list[list[T]]:
    """Returns the `value` of the cell at each place. Its second argument says that the cell began in an earlier row."""
    rows = _rows(table)
    places: list[dict[int, T]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while column in places[number]:
                column += 1
            width = _span(cell, "colspan")
            for below, taken in enumerate(places[number : number + _span(cell, "rowspan")]):
                taken.update(dict.fromkeys(range(column, column + width), blank))
                taken[column] = value(cell, below > 0)
    return [[taken.get(column, blank) for column in range(max(taken, default=-1) + 1)] for taken in places]


def _span(cell: Tag, name: str) -> int:
    span = attribute(cell, name).strip()
    count = int(span) if span.isdecimal() and len(span) < 6 else 1
    return min(count or 1, _MAX_SPAN) if name == "colspan" else count or 100_000
