"""Caches the web pages that the user fetched to look at, so that a send uses the copy that they saw."""

import time
from dataclasses import dataclass

KEEP_SECONDS = 15 * 60
_MAX_PAGES = 32


@dataclass(frozen=True)
class WebPage:
    """A web page as text. `url` is where its redirects ended, and `cut` says that it was over the size limit."""

    url: str
    title: str
    text: str
    cut: bool
    fetched_at: float
    guessed: str | None = None
    """The page's encoding, if that was a guess."""
    may_need_scripts: bool = False


class FetchedPages:
    """An in-memory cache of the latest pages, keyed by the URL that was typed. Pages expire after `KEEP_SECONDS`."""

    def __init__(self) -> None:
        self._pages: dict[str, WebPage] = {}

    def get(self, url: str) -> WebPage | None:
        page = self._pages.get(url)
        return page if page and time.time() - page.fetched_at < KEEP_SECONDS else None

    def put(self, url: str, page: WebPage) -> None:
        self._pages = dict([*self._pages.items(), (url, page)][-_MAX_PAGES:])

    def forget(self, url: str) -> None:
        self._pages.pop(url, None)
