"""Converts an Excel file to text: a table for each sheet, with its row numbers and column letters."""

import io
import itertools
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import openpyxl
import xlrd
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from ampersat.errors import UnreadableError
from ampersat.readers.documents.cell_formats import shown
from ampersat.readers.html.tables import table_head, table_row

MAX_CELLS = 100_000
"""A sheet is cut after the row in which it reaches this many values."""

_Row = dict[int, str]
"""A row's texts, by the number of their column."""

_LEFT_OUT = {
    "images": r"xl/media/",
    "charts": r"xl/charts/",
    "drawings": r"xl/drawings/drawing",
    "comments": r"xl/(?:comments|threadedComments)",
}


def workbook_parts(data: bytes, name: str) -> Iterator[str]:
    """Yields each sheet of an .xlsx file, after a line that says what is left out."""
    values, formulas = (
        openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=data_only, keep_links=False)
        for data_only in (True, False)
    )
    if not values.sheetnames:
        raise UnreadableError(f"{name} is in the Strict Open XML format, which cannot be read; save it as plain .xlsx")
    parts = zipfile.ZipFile(io.BytesIO(data)).namelist()
    if left_out := [kind for kind, start in _LEFT_OUT.items() if any(re.match(start, part) for part in parts)]:
        yield f"[Left out: {', '.join(left_out)}.]\n"
    for number, title in enumerate(values.sheetnames, 1):
        sheet = values[title]
        rows = _rows(sheet, formulas[title], values.epoch == CALENDAR_MAC_1904) if sheet in values.worksheets else ()
        yield _sheet(f"{number} of {len(values.sheetnames)}: {title}", sheet.sheet_state != "visible", rows)


def _rows(values: Any, formulas: Any, from_1904: bool) -> Iterator[_Row]:
    """Yields every row. A formula stands for its value in a file that no spreadsheet program has yet calculated."""
    # The size that a file declares is often wrong.
    values.reset_dimensions()
    formulas.reset_dimensions()
    for row, sources in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        yield {
            cell.column: _formula(source)
            if _is_uncalculated(cell)
            else shown(cell.value, cell.number_format, from_1904)
            for cell, source in zip(row, sources, strict=True)
            if source.value is not None
        }


def _is_uncalculated(cell: Any) -> bool:
    return cell.value is None and cell.data_type != "str"


def _formula(cell: Any) -> str:
    return str(getattr(cell.value, "text", cell.value))


def old_workbook_parts(data: bytes, name: str) -> Iterator[str]:
    """Yields each sheet of an .xls file."""
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" not in str(error):
            raise
        raise UnreadableError(f"{name} is protected by a password; save a copy without it") from None
    yield "[Any images, charts and comments are left out.]\n"
    for number, sheet in enumerate(book.sheets(), 1):
        rows = ({column: _old_cell(book, cell) for column, cell in enumerate(row, 1)} for row in sheet.get_rows())
        yield _sheet(f"{number} of {book.nsheets}: {sheet.name}", bool(sheet.visibility), rows)


def _old_cell(book: Any, cell: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    form = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    value = bool(cell.value) if cell.ctype == xlrd.XL_CELL_BOOLEAN else cell.value
    return shown(value, form and form.format_str, bool(book.datemode))


def _sheet(label: str, is_hidden: bool, rows: Iterable[_Row]) -> str:
    """Returns a sheet as a table, without its empty rows and columns."""
    filled = ((n, {column: text for column, text in row.items() if text.strip()}) for n, row in enumerate(rows, 1))
    remaining = ((number, row) for number, row in filled if row)
    kept, cells = {}, 0
    for number, row in remaining:
        kept[number] = row
        cells += len(row)
        if cells >= MAX_CELLS:
            break
    columns = sorted(set(itertools.chain.from_iterable(kept.values())))
    lines = [
        f"[sheet {label}{' (hidden)' if is_hidden else ''}]",
        table_head(["", *map(get_column_letter, columns)]) if kept else "[no cells]",
    ]
    for number, row in kept.items():
        lines.append(table_row([str(number), *(row.get(c, "") for c in columns[: columns.index(max(row)) + 1])]))
    if after := next(remaining, None):
        lines.append(f"[... the rows from {after[0]} on are omitted: the sheet has over {MAX_CELLS:,} values ...]")
    return "\n".join(lines) + "\n"
