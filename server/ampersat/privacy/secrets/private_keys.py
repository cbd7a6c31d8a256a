"""Finds private keys that are written out as blocks of text."""

from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.patterns import MARGIN, NEXT_LINE, lazy
from ampersat.privacy.secrets.views import Views

_LINE = r"[A-Za-z0-9+/=]{16,}+"
_HEADERS = rf"(?:{NEXT_LINE}(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{{0,200}}+)*+"
_BREAK = rf"(?:\r?\n{MARGIN}|\\[nr]|[^\w+/\n\x1a-]|[+/-](?!---)(?![A-Za-z0-9])){{1,60}}+"
# The body may be indented, quoted, commented or part of a diff, and its end may have been cut off.
_PEM = lazy(
    r"(?P<key>----[- ]BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}[- ]----"
    r"(?=(?:(?!----[- ](?:END|BEGIN))[\s\S]){0,400}?[A-Za-z0-9+/]{20})"
    r"(?:(?:[^-]|-(?!---[- ](?:END|BEGIN))){0,32000}+----[- ]END [A-Z0-9 ]{0,40}[- ]----"
    rf"|{_HEADERS}(?:{_BREAK}{_LINE})++(?:{_BREAK}[A-Za-z0-9+/]{{1,15}}=++)?))"
)
_PUTTY = lazy(rf"Private-Lines: \d+{NEXT_LINE}(?P<key>{_LINE}(?:{NEXT_LINE}[A-Za-z0-9+/=]++(?![-:]))*+)")
_OPENVPN = lazy(rf"-----BEGIN OpenVPN Static key V1-----{NEXT_LINE}(?P<key>{_LINE}(?:{NEXT_LINE}{_LINE})*+)")


def private_keys(views: Views) -> Iterator[Secret]:
    """Finds PEM, OpenSSH, PGP, PuTTY and OpenVPN keys."""
    for sign, block in (("PRIVATE KEY", _PEM), ("Private-Lines: ", _PUTTY), ("BEGIN OpenVPN Static", _OPENVPN)):
        if sign in views.text:
            yield from (Secret(*found.span("key"), "private key") for found in block.finditer(views.text))
