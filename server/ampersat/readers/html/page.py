"""Reads a web page: its title, its content as Markdown, and where it sends the browser next."""

import contextlib
import re
from dataclasses import dataclass
from urllib.parse import urljoin

from ampersat.processes.worker import deadline
from ampersat.readers.html.content import remove_furniture, remove_unseen
from ampersat.readers.html.convert import as_markdown
from ampersat.readers.html.elements import attribute, parse, size, words
from ampersat.readers.html.maths import write_formulas

MAX_SECONDS = 20
# A later refresh is no redirect. It ends a session, or turns to the next slide.
MAX_REFRESH_DELAY = 30
_LITTLE_TEXT = 200
_REFRESH = re.compile(r"""(?is)\s*([\d.]{1,9})[\s;,]+(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.+))""")
_PLACEHOLDER = re.compile(
    r"(?i)\W*(?:loading|redirecting|please wait|just a moment)\b[^.…]{0,30}\W*"
    r"|.*\b(?:enable|requires?|needs?|turn on|without) javascript\b.*|.*\bjavascript is (?:required|disabled)\b.*"
)


@dataclass(frozen=True)
class Page:
    """`refresh` is the address that a `<meta>` tag leads to. `may_need_scripts` means scripts and little text."""

    title: str
    text: str
    refresh: str = ""
    may_need_scripts: bool = False


def read_page(html: str, url: str, is_xml: bool = False) -> Page:
    """Returns a page's content. Its text is empty if the page only asks the reader to wait for its scripts."""
    with deadline(MAX_SECONDS):
        page = parse(html, is_xml=is_xml)
        title = next((words(e) for e in page.find_all("title") if not e.find_parent("svg")), "")
        base = _joined(url, attribute(tag, "href")) if (tag := page.find("base", href=True)) else url
        refreshes = [
            (address, bool(meta.find_parent("noscript")))
            for meta in page.find_all("meta", attrs={"http-equiv": re.compile("(?i)^refresh$")})
            if (address := refresh_address(attribute(meta, "content"), base))
        ]
        write_formulas(page)
        has_scripts = page.find("script") is not None
        remove_unseen(page)
        remove_furniture(page)
        is_bare = size(page) < _LITTLE_TEXT
        refresh = next((address for address, if_no_scripts in refreshes if is_bare or not if_no_scripts), "")
        if has_scripts and is_bare and _PLACEHOLDER.fullmatch(words(page)):
            return Page(title, "", refresh, may_need_scripts=True)
        return Page(title, as_markdown(page, base), refresh, has_scripts and is_bare)


def refresh_address(instruction: str, url: str) -> str:
    """Returns the address that an instruction such as `0; url=/new` leads to soon, or an empty string."""
    found = _REFRESH.match(instruction)
    if not found or int(found[1].partition(".")[0] or 0) > MAX_REFRESH_DELAY:
        return ""
    return _joined(url, (found[2] or found[3] or found[4] or "").strip())


def _joined(url: str, address: str) -> str:
    with contextlib.suppress(ValueError):
        return urljoin(url, address)
    return url
