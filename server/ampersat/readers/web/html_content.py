"""The main content of an HTML page as Markdown. It runs in a child process."""

import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from ampersat.decoding import with_line_feeds
from ampersat.markdown import fenced
from ampersat.processes.worker import deadline

MAX_SECONDS = 20
_NEVER_READ = "head, title, script, style, template, svg, canvas, iframe, object, dialog, button, select, input"
_AROUND = (
    "nav, noscript, [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=dialog],"
    " [aria-hidden=true]:not([role=tabpanel]), [hidden]:not([role=tabpanel], [hidden=until-found])"
)
_AROUND_THE_BODY = "header, footer, aside, [role=complementary]"
_FURNITURE = re.compile(
    r"(?i)(?:site-?|page-?|left-?|right-?|sphinx)?(?:side-?bar|nav|navbar|navigation|footer|breadcrumbs?)"
    r"|cookie-?(?:banner|consent|notice|bar)|headerlink|hash-link|mw-editsection|skip-link|linenos?|line-numbers-rows"
)
_MAIN = ("main, [role=main]", "#content, #main, #main-content, .markdown-body", "article")
_LINE_ENDS = ("\n", "\r")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#]+)")


class _Converter(MarkdownConverter):  # type: ignore[misc]
    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """Highlighters put each line in an element of its own. The fence outruns any backticks in the code."""
        for line_end in element.find_all("br"):
            line_end.replace_with("\n")
        for line in element.select("div, code:has(+ code)"):
            ended = line.get_text().endswith(_LINE_ENDS) or str(line.next_sibling).startswith(_LINE_ENDS)
            if not ended and not line.find("div"):
                line.append("\n")
        code = with_line_feeds(element.get_text()).strip("\n").rstrip()
        return f"\n\n{fenced(code, _language(element))}\n\n" if code else ""


def as_markdown(html: bytes, url: str, encoding: str | None = None) -> tuple[str, str, str | None]:
    """The page's title and its content."""
    with deadline(MAX_SECONDS):
        page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
        guessed = None if encoding or page.original_encoding == page.declared_html_encoding else page.original_encoding
        title = " ".join(page.title.get_text().split()) if page.title else ""
        content = _content(page)
        _plain_links(content, url)
        converter = _Converter(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
        try:
            text = converter.convert_soup(content).strip()
        except RecursionError:
            text = content.get_text("\n", strip=True)
        return title, with_line_feeds(text), guessed


def _content(page: BeautifulSoup) -> Tag:
    # This parser leaves the body inside a head that is never closed.
    _remove([element for element in page.select(_NEVER_READ) if not element.find(["body", "p", "pre"])])
    _remove(page.select("template, dialog"))
    size = len(page.get_text(strip=True))
    # A wrapper of the whole page may be named after the sidebar that it also holds.
    around = [*page.select(_AROUND), *page.find_all(class_=_is_furniture), *page.find_all(id=_is_furniture)]
    _remove([e for e in around if not e.select_one("h1, main, article, [role=main]") or _is_small(e, size)])
    size = len(page.get_text(strip=True))
    for selector in _MAIN:
        best = max(page.select(selector), key=lambda element: len(element.get_text(strip=True)), default=None)
        if best and len(best.get_text(strip=True)) > size * (0.6 if selector == "article" else 0.1):
            return best
    _remove([e for e in page.select(_AROUND_THE_BODY) if not e.find("h1") and not e.find_parent("article")])
    return page


def _is_furniture(name: str | None) -> bool:
    return bool(name and _FURNITURE.fullmatch(name))


def _is_small(element: Tag, size: int) -> bool:
    return len(element.get_text(strip=True)) < size * 0.1


def _remove(elements: list[Tag]) -> None:
    for element in elements:
        element.extract()


def _plain_links(content: Tag, url: str) -> None:
    """Links become whole addresses. Images and links within the page would cost tokens and lead nowhere."""
    for image in content.find_all("img"):
        image.replace_with(f"[image: {image['alt']}]" if image.get("alt") else "")
    for link in content.find_all("a"):
        address = str(link.get("href", "#"))
        if "#" in address and link.get_text().strip() in ("#", "¶", "§", "\u200b"):
            link.extract()
        try:
            whole = "" if address.startswith("#") else urljoin(url, address)
        except ValueError:
            whole = ""
        link.attrs = {"href": whole} if whole.startswith(("http:", "https:")) else {}


def _language(block: Tag) -> str:
    for element in (block, *block.find_all("code", limit=1), *list(block.parents)[:2]):
        classes = f"{' '.join(element.get_attribute_list('class'))} lang-{element.get('data-language', '')}"
        if (found := _LANGUAGE.search(classes)) and found[1] not in ("default", "none"):
            return found[1]
    return ""
