"""Reads `@!URL`: a web page as Markdown. It is fetched on send or by the user's action, never on typing or hover."""

import re

from ampersat.chat.mentions import Mention
from ampersat.context.attachment import Attachment
from ampersat.context.kind import Completion, Kind, Reading, unresolved
from ampersat.errors import DeniedError, UnreadableError
from ampersat.notice import Fix, Notice
from ampersat.privacy.gate import Gate
from ampersat.project.fetched_pages import WebPage
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.settings.schema import Settings
from ampersat.wording import age, shortened

FETCH_COMMAND = "ampersat.fetch"
_SCHEME = re.compile(r"([A-Za-z][\w+.-]*)://")
_BARE_HOST = re.compile(r"(?:(?P<local>localhost|[\d.]{7,15}|\[[\da-f:]+\])|(?:[\w-]+\.)+\w{2,})(?::\d+)?(?:[/?#]|\Z)")
_URL_IN_TEXT = re.compile(r"https?://[^\s<>`\"'()\[\]]*[\w/]")


def fetch_now(project: Project, url: str, settings: Settings) -> None:
    """Fetches a page for the Fetch now action, and keeps it for the send. It blocks, and raises AmpersatError."""
    project.pages.forget(url)
    project.pages.put(url, _fetch(url, settings, project.workspace.gate))


def _fetch(url: str, settings: Settings, gate: Gate) -> WebPage:
    _check_allowed(settings)
    from ampersat.readers.web.fetch import fetch

    return fetch(url, gate.mask)


def _check_allowed(settings: Settings) -> None:
    if not settings.web:
        raise DeniedError("pages are not fetched while the settings say web = false; paste the text, or change that")


def _read(mention: Mention, scope: Scope) -> Reading:
    typed = next(mention.candidates()) if mention.quoted else mention.likeliest
    length, url = typed.length, _address(typed.target)
    if url is None:
        return unresolved(
            length, f"{shortened(typed.target)} is not a web address; write it as @!https://example.com/page"
        )
    try:
        _check_allowed(scope.settings)
        if page := scope.project.pages.get(url):
            again = Fix("Fetch again", command=FETCH_COMMAND, arguments=(url,))
            return _reading(length, page, Notice("fetched", "this copy is what will be sent", "hint", fixes=(again,)))
        if scope.mode.fetches_pages:
            return _reading(length, _fetch(url, scope.settings, scope.gate))
    except (DeniedError, UnreadableError) as error:
        return Reading.failed(length, error)
    now = Fix("Fetch now", command=FETCH_COMMAND, arguments=(url,))
    notice = Notice("pending", "this page is fetched at send, so its cost is not known yet", "hint", fixes=(now,))
    return Reading(length, "pending", notices=(notice,), about="Fetched when you send, or by the Fetch now action.")


def _address(typed: str) -> str | None:
    """Returns the http or https URL that the typed text means, or None.

    The scheme may be left out, and a Markdown formatter may have added angle brackets or backslashes.
    """
    typed = re.sub(r"\\(?=[_*~&#()\[\]])", "", typed.strip().strip("<>"))
    if scheme := _SCHEME.match(typed):
        return typed if scheme[1].lower() in ("http", "https") and re.match(r"[^/?#]", typed[scheme.end() :]) else None
    host = _BARE_HOST.match(typed)
    return host and f"{'http' if host['local'] else 'https'}://{typed}"


def _reading(length: int, page: WebPage, *notices: Notice) -> Reading:
    if page.guessed:
        guess = f"this page is not UTF-8 and was read as {page.guessed}, which is a guess"
        notices += (Notice("encoding", guess, "info"),)
    if page.may_need_scripts:
        advice = "if more is drawn in a browser, save the page from there and mention the file"
        notices += (Notice("scripts", f"this page has little text, and its scripts were not run; {advice}"),)
    if page.cut:
        notices += (Notice("cut", "this page is very large, so only its start was fetched"),)
    attributes = (("url", page.url), *([("title", shortened(page.title, 200))] if page.title else []))
    about = " · ".join(filter(None, [shortened(page.title), f"fetched {age(page.fetched_at)}"]))
    return Reading(
        length, attachments=(Attachment("page", page.url, page.text, attributes),), notices=notices, about=about
    )


def _complete(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Offers the URLs that appear earlier in this chat, latest first."""
    earlier = _URL_IN_TEXT.findall(scope.chat.text[: scope.chat.draft.start][-200_000:])
    found = [url for url in dict.fromkeys(reversed(earlier)) if typed.lower() in url.lower()]
    completions = [Completion(f"@!{url}", "From this chat") for url in found]
    if "https://".startswith(typed) and typed != "https://":
        completions.append(Completion("@!https://", "Any page; it is fetched when you send", "keyword"))
    return completions[:limit]


KIND = Kind("A web page as Markdown, fetched when you send", _read, _complete)
