"""Writes the value of a spreadsheet's cell as its number format shows it."""

import datetime
import re

from xlfmt import format_value

# These formats stand for the short date of whoever opens the file, in which 03-01 may be January or March.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}
# The library takes the dots in `dd.mm.yyyy` for decimal points, and drops them.
_DOT_IN_DATE = re.compile(r'("[^"]*"|\\.|\[[^\]]*\])|(?<=[dmyhDMYH])\.')


def shown(value: object, number_format: str | None, from_1904: bool) -> str:
    """Returns a cell's text. Without a format, or where that would show nothing, a number has all of its digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    if not isinstance(value, int | float | datetime.date | datetime.time):
        return "" if value is None else str(value)
    plain = f"{value:.15g}" if isinstance(value, float) else str(value)
    if not number_format or number_format.lower() in ("general", "@"):
        return plain
    code = _DOT_IN_DATE.sub(lambda found: found[1] or r"\.", _LOCAL_DATES.get(number_format, number_format))
    try:
        text = str(format_value(value, code, date1904=from_1904)).strip()
    except (ValueError, ArithmeticError):
        return plain
    return text if text.strip("#") else plain
