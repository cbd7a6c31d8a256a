"""The rules of a lending library."""

from datetime import date, timedelta

BRANCH = "Harbour Street"
LOAN_DAYS = 21
MAX_BOOKS = 7
FINE_CENTS_PER_DAY = 35


class TooManyBooksError(Exception):
    pass


def due_date(borrowed_on: date) -> date:
    return borrowed_on + timedelta(days=LOAN_DAYS)


def late_fee(due: date, returned_on: date) -> int:
    return max((returned_on - due).days, 0) * FINE_CENTS_PER_DAY


def lend(books: list[str], title: str) -> None:
    if len(books) >= MAX_BOOKS:
        raise TooManyBooksError(title)
    books.append(title)
