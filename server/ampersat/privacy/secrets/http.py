"""Finds credentials in URLs and in HTTP headers."""

import base64
from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.judging import Expect, is_placeholder, is_secret, looks_random
from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.views import Views

_HOST = r"(?=@(?:[\w.${}%-]++|\[[\da-fA-F:]+\])?(?:[/:?#,;)\]}>\s\"'`\\<(]|\Z))"
# A password may hold `@`, `/` or `#` unescaped, so it runs to the last `@` that a host follows.
_URL = lazy(
    r"://(?:[^\s/:'\"(\[]{0,100}+:(?!(?:\d{1,5}|%[dis])[/?#,]|\$?\{|//)(?P<password>(?:(?!://)[^\s\"`]){3,200})"
    rf"|(?P<token>[\w-]{{20,200}}+):?){_HOST}"
)
_DSN_HOST = lazy(r"@(?:tcp|unix)\(")
_DSN_LOGIN = lazy(r"""(?<![^\s"'`=+])[\w.-]++:([^\s"'`]++)\Z""")
_PATH = lazy(r"/[a-z]{2,}[/?]|\?[a-z_]+=|@[\w.-]+\.[a-z]{2,}[/:,]|',|'\)")
_PATTERN = lazy(r"\(\?:|\[\^|\\[SsWw][+*]|\.[+*]\)")
_SCHEME = lazy(r"B(?:earer|asic|EARER) +([\w.~+/|-]{8,}+=*)")
_HEADER = lazy(
    r"""uthorization["']?\]?[ \t]*(?:=>|[:=,])[ \t]*["'`]?[A-Za-z-]{3,20} +([\w.~+/:|-]{8,}+=*)(?![\w"=]\w)"""
)
_LOGIN = lazy(r"[\w.@-]+:[ -~]*")
_SIGNED = lazy(r"sig(?<=[?&;-]sig)(?:nature)?=")
_SIGNATURE = lazy(r"([\w%+/-]{24,1000}=*)")
_COOKIE = lazy(r"(?i)(?:sess|sid)[\w.-]{0,20}=([^\s;\"']{16,})")
# Bundler keeps the login for a gem server under a name that it makes from the host.
_BUNDLER = lazy(r"""BUNDLE_[A-Z0-9]{1,60}__\w{1,100}+ ?[:=] ?["']?[\w.@%-]{1,100}+:([^\s"';/]{6,})""")
_COOKIES = lazy(r"ookie: [^\n]{1,4000}")


def http_credentials(views: Views) -> Iterator[Secret]:
    """Finds the passwords and signatures of URLs, the values of Authorization headers, and session cookies."""
    text, lowered = views.text, views.lowered
    if "@" in text:
        yield from _user_info(text)
        yield from _data_source_names(text)
    headers = list(_SCHEME.finditer(text)) if "B" in text else []
    if "uthorization" in text:
        headers += _HEADER.finditer(text)
    if "&" in text and "?" in text:
        headers += (found for sign in _SIGNED.finditer(lowered) if (found := _SIGNATURE.match(text, sign.end())))
    if "BUNDLE_" in text:
        logins = (found for found in _BUNDLER.finditer(text) if is_secret(found[1], Expect.CERTAIN))
        yield from (Secret(*found.span(1), "password") for found in logins)
    if "ookie: " in text:
        headers += (found for line in _COOKIES.finditer(text) for found in _COOKIE.finditer(text, *line.span()))
    yield from (Secret(*found.span(1), "credential") for found in headers if _is_credential(found[1]))


def _is_credential(value: str) -> bool:
    return is_secret(value, Expect.TOKEN) or _is_encoded_login(value)


def _is_encoded_login(value: str) -> bool:
    try:
        return bool(_LOGIN.fullmatch(base64.b64decode(value, validate=True).decode("ascii")))
    except ValueError:
        return False


def _data_source_names(text: str) -> Iterator[Secret]:
    """Finds the password of `user:password@tcp(host)`, which is how Go's MySQL driver takes it."""
    for host in _DSN_HOST.finditer(text):
        found = _DSN_LOGIN.search(text, max(0, host.start() - 150), host.start())
        if found and is_secret(found[1], Expect.CERTAIN):
            yield Secret(*found.span(1), "password")


def _user_info(text: str) -> Iterator[Secret]:
    for found in _URL.finditer(text):
        if found["token"]:
            if looks_random(found["token"]):
                yield Secret(*found.span("token"), "credential")
            continue
        password = found["password"]
        if path := _PATH.search(password):
            # The last `@` belongs to the path or the query, so only one before it can end a password.
            password = password[: path.end()].rpartition("@")[0]
        if len(password) >= 3 and not is_placeholder(password) and not _PATTERN.search(password):
            yield Secret(found.start("password"), found.start("password") + len(password), "password")
