"""Removes what a reader would not see or not read: scripts, hidden text, and the menus and margins around the content.

Where it is unclear whether something is content, it stays. A stray menu costs a few tokens, and a lost answer misleads.
"""

import re

from bs4 import Tag

from ampersat.readers.html.elements import HEADINGS, attribute, children, is_named, remove, size, words

_UNSEEN = ("head", "title", "script", "style", "dialog", "select", "datalist", "rp")
_HIDING_STYLE = re.compile(r"(?i)(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_FOLDED = re.compile(r"(?i)(?:.*[-_])?(?:tab(?:s|bed)?[-_]?(?:pane|content|item|block)|spoiler|collaps|accordion).*")
_FURNITURE_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_MENU = re.compile(
    r"(?i)(?:site-?|page-?|left-?|right-?|sphinx)?(?:side-?bar|nav|navbar|navigation|footer|breadcrumbs?)"
)
_NOTICE = re.compile(r"(?i)cookie-?(?:banner|consent|notice|bar)|mw-editsection|skip-link")
_FOOTER = re.compile(r"(?i)(?:site-?|page-?)?footer")
_POST = re.compile(r"(?i)(?:.*[-_])?(?:comment|answer|repl(?:y|ie)|post|message)s?(?:[-_].*|\d+)?")
_MAIN = ("main, [role=main]", "div#content, div#main, div#main-content, .markdown-body")
_BLOCKS = ("p", "pre", "table", "dl", "article", "blockquote", *HEADINGS)
_POINTERS = ("href", "onclick", "data-target", "data-bs-target")
_PARAGRAPH = 200


def remove_unseen(page: Tag) -> None:
    """Removes what a browser does not show. The other tabs of a page, and what a click unfolds, stay."""
    targets = _click_targets(page)
    remove(page.find_all(_UNSEEN))
    remove(page.find_all("template", shadowrootmode=False))
    # A short one asks for JavaScript. A long one is the page as a forum serves it without that.
    remove(e for e in page.find_all("noscript") if size(e) < _PARAGRAPH and not _has_content(e))
    remove(e for e in page.find_all("button") if not _is_label(e))
    total = size(page)
    hidden = (e for e in page.find_all(_is_hidden) if not _opens_on_click(e, targets))
    # Some pages hide all of their content until a script has run.
    remove(e for e in hidden if size(e) < total and not _holds_content(e, total))


def _is_hidden(element: Tag) -> bool:
    return (
        element.get("hidden", "until-found") != "until-found"
        or element.get("aria-hidden") == "true"
        or bool(_HIDING_STYLE.search(attribute(element, "style")))
    )


def _click_targets(page: Tag) -> set[str]:
    """Returns the ids that the page's links and buttons name."""
    values = (
        attribute(element, name) for element in page.find_all(True) for name in _POINTERS if element.has_attr(name)
    )
    return set(re.findall(r"[#'\"]([\w-]+)", " ".join(values))) | {
        target for element in page.select("[aria-controls]") for target in attribute(element, "aria-controls").split()
    }


def _opens_on_click(element: Tag, targets: set[str]) -> bool:
    is_named_so = element.get("role") == "tabpanel" or is_named(element, _FOLDED)
    return is_named_so or attribute(element, "id") in targets or element.find("pre") is not None


def _is_label(button: Tag) -> bool:
    """Returns whether a button's text is part of the content, as is a question that unfolds its answer."""
    around = button.parent
    if around and (around.name == "p" or (around.name in ("dt", "th", *HEADINGS) and words(around) == words(button))):
        return True
    return button.get("role") == "tab" or is_named(button, _FOLDED) or _opens_text(button)


def _opens_text(button: Tag) -> bool:
    return button.has_attr("aria-expanded") and " " in words(button) and not button.has_attr("aria-haspopup")


def _has_content(element: Tag) -> bool:
    return element.name in ("main", "body") or bool(element.select_one("h1, main, article, [role=main]"))


def _holds_content(element: Tag, total: int) -> bool:
    return _has_content(element) and size(element) > total / 10


def remove_furniture(page: Tag) -> None:
    """Removes menus, banners and the page's margins."""
    total = size(page)
    remove(e for e in page.find_all(_is_furniture) if not _holds_content(e, total))
    main = _main(page)
    inside = set(map(id, main.find_all(True))) if main else set()
    remove(
        e for e in page.find_all(["div", "aside", "section", "ul", "ol", "table", "td"]) if _is_menu(e, id(e) in inside)
    )
    total = size(page)
    remove(e for e in page.find_all(["header", "footer", "div"]) if id(e) not in inside and _is_margin(e, total))
    while main and (around := main.parent):
        remove(e for e in children(around) if e is not main and not _is_worth_reading(e))
        main = around


def _is_furniture(element: Tag) -> bool:
    if element.name == "nav" or element.get("role") in _FURNITURE_ROLES:
        return True
    return element.name in ("div", "aside", "span", "a") and is_named(element, _NOTICE) and not _is_titled(element)


def _is_menu(element: Tag, is_in_main: bool) -> bool:
    """Returns whether an element is named like a menu and is mostly links. A section of that name has a heading."""
    is_aside = element.name == "aside" and not is_in_main and not element.find_parent(["article", "section"])
    if not (is_aside or is_named(element, _MENU) or element.get("role") == "complementary"):
        return False
    is_section = (is_in_main or element.name == "section") and element.find(HEADINGS)
    return not is_section and _is_links(element) and not _has_content(element)


def _is_titled(element: Tag) -> bool:
    """Returns whether an element's id was made from its heading, as a section's is."""
    heading = element.find(HEADINGS)
    return heading is not None and "-".join(re.findall(r"\w+", words(heading).lower())) == element.get("id")


def _main(page: Tag) -> Tag | None:
    """Returns the innermost element around all that the page marks as its main content."""
    total = size(page)
    for selector in _MAIN:
        marked = [element for element in page.select(selector) if size(element)]
        if marked:
            around_last = set(map(id, (marked[-1], *marked[-1].parents)))
            main = next(element for element in (marked[0], *marked[0].parents) if id(element) in around_last)
            if size(main) > total / 10:
                return main
    return None


def _is_links(element: Tag) -> bool:
    return sum(map(size, element.find_all("a", href=True))) * 2 >= size(element)


def _is_margin(element: Tag, total: int) -> bool:
    """Returns whether it is the header or footer of the whole page, and not that of a post or a section."""
    if element.name == "div" and (not is_named(element, _FOOTER) or _is_titled(element)):
        return False
    around = element.parent
    if around is None or around.name in ("article", "section", "blockquote", "figure") or _has_content(element):
        return False
    is_last = not any(map(size, element.find_next_siblings()))
    is_post = around.name != "body" and is_named(around, _POST)
    return size(around) > 0.8 * total and size(element) < total and not is_post and (is_last or element.name != "div")


def _is_worth_reading(element: Tag) -> bool:
    """Returns whether something beside the main content belongs with it, as a title or the answers to a question do."""
    parts = [element, *element.find_all(True)]
    if any(part.name in ("h1", "pre") or (is_named(part, _POST) and part.find("p")) for part in parts):
        return True
    if element.name in ("aside", "a") or is_named(element, _MENU) or _is_links(element):
        return False
    return size(element) > _PARAGRAPH or any(part.name in _BLOCKS or is_named(part, _POST) for part in parts)
