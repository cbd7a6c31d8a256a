"""Extracts the main content of an HTML page as Markdown. It runs in a child process, so that it can be stopped."""

import re
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from ampersat.decoding import with_line_feeds
from ampersat.markdown import fenced
from ampersat.processes.worker import deadline

MAX_SECONDS = 20
_NON_CONTENT = "head, title, script, style, template, svg, canvas, iframe, object, dialog, button, select, input"
_NAVIGATION_OR_HIDDEN = (
    "nav, noscript, [role=navigation], [role=banner], [role=contentinfo], [role=search], [role=dialog],"
    " [aria-hidden=true]:not([role=tabpanel]), [hidden]:not([role=tabpanel], [hidden=until-found])"
)
_PAGE_MARGINS = "header, footer, aside, [role=complementary]"
_BOILERPLATE_NAME = re.compile(
    r"(?i)(?:site-?|page-?|left-?|right-?|sphinx)?(?:side-?bar|nav|navbar|navigation|footer|breadcrumbs?)"
    r"|cookie-?(?:banner|consent|notice|bar)|headerlink|hash-link|mw-editsection|skip-link|linenos?|line-numbers-rows"
)
_MAIN = ("main, [role=main]", "#content, #main, #main-content, .markdown-body", "article")
_LINE_ENDS = ("\n", "\r")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#]+)")


class _Converter(MarkdownConverter):  # type: ignore[misc]
    def convert_pre(self, element: Tag, text: str, parent_tags: set[str]) -> str:
        """Converts a code block to a fenced one, with a fence longer than any run of backticks in the code.

        Syntax highlighters put each line in an element of its own, so the line ends are restored first.
        """
        for line_end in element.find_all("br"):
            line_end.replace_with("\n")
        for line in element.select("div, code:has(+ code)"):
            ended = line.get_text().endswith(_LINE_ENDS) or str(line.next_sibling).startswith(_LINE_ENDS)
            if not ended and not line.find("div"):
                line.append("\n")
        code = with_line_feeds(element.get_text()).strip("\n").rstrip()
        return f"\n\n{fenced(code, _language(element))}\n\n" if code else ""


def as_markdown(html: bytes, url: str, encoding: str | None = None) -> tuple[str, str, str | None]:
    """Returns the page's title, its main content as Markdown, and its encoding if that was a guess.

    Without an `encoding`, the parser uses the one in the page's <meta> tag, or else guesses.
    """
    with deadline(MAX_SECONDS):
        page = BeautifulSoup(html, "html.parser", from_encoding=encoding)
        guessed = None if encoding or page.original_encoding == page.declared_html_encoding else page.original_encoding
        title = " ".join(page.title.get_text().split()) if page.title else ""
        content = _main_content(page)
        _simplify_links(content, url)
        converter = _Converter(heading_style="ATX", bullets="-", escape_underscores=False, escape_asterisks=False)
        try:
            text = converter.convert_soup(content).strip()
        except RecursionError:
            text = content.get_text("\n", strip=True)
        return title, with_line_feeds(text), guessed


def _main_content(page: BeautifulSoup) -> Tag:
    """Removes scripts, navigation and other boilerplate from the page, and returns the element with its content."""
    # If <head> is never closed, html.parser leaves the body inside it, so elements that hold content stay.
    _remove([element for element in page.select(_NON_CONTENT) if not element.find(["body", "p", "pre"])])
    _remove(page.select("template, dialog"))
    size = len(page.get_text(strip=True))
    # A wrapper of the whole page may have a class such as "sidebar", so a large element with main content stays.
    boilerplate = [
        *page.select(_NAVIGATION_OR_HIDDEN),
        *page.find_all(class_=_is_boilerplate),
        *page.find_all(id=_is_boilerplate),
    ]
    _remove([e for e in boilerplate if not e.select_one("h1, main, article, [role=main]") or _is_small(e, size)])
    size = len(page.get_text(strip=True))
    for selector in _MAIN:
        best = max(page.select(selector), key=lambda element: len(element.get_text(strip=True)), default=None)
        if best and len(best.get_text(strip=True)) > size * (0.6 if selector == "article" else 0.1):
            return best
    _remove([e for e in page.select(_PAGE_MARGINS) if not e.find("h1") and not e.find_parent("article")])
    return page


def _is_boilerplate(name: str | None) -> bool:
    return bool(name and _BOILERPLATE_NAME.fullmatch(name))


def _is_small(element: Tag, size: int) -> bool:
    return len(element.get_text(strip=True)) < size * 0.1


def _remove(elements: list[Tag]) -> None:
    for element in elements:
        element.extract()


def _simplify_links(content: Tag, url: str) -> None:
    """Makes links absolute. Drops image sources and links within the page, which cost tokens and lead nowhere."""
    for image in content.find_all("img"):
        image.replace_with(f"[image: {image['alt']}]" if image.get("alt") else "")
    for link in content.find_all("a"):
        address = str(link.get("href", "#"))
        if "#" in address and link.get_text().strip() in ("#", "¶", "§", "\u200b"):
            link.extract()
        try:
            absolute = "" if address.startswith("#") else urljoin(url, address)
        except ValueError:
            absolute = ""
        link.attrs = {"href": absolute} if absolute.startswith(("http:", "https:")) else {}


def _language(block: Tag) -> str:
    """Returns the language that a highlighter's class or attribute gives a code block, or an empty string."""
    for element in (block, *block.find_all("code", limit=1), *list(block.parents)[:2]):
        classes = f"{' '.join(element.get_attribute_list('class'))} lang-{element.get('data-language', '')}"
        if (found := _LANGUAGE.search(classes)) and found[1] not in ("default", "none"):
            return found[1]
    return ""
