"""Finds values that look like secrets, by their own form or by what stands around them."""

from collections.abc import Iterator

from ampersat.privacy.masks import MASK, Secret
from ampersat.privacy.secrets.commands import command_passwords
from ampersat.privacy.secrets.escapes import Unescaped
from ampersat.privacy.secrets.http import http_credentials
from ampersat.privacy.secrets.judging import looks_random
from ampersat.privacy.secrets.kubernetes import manifest_secrets
from ampersat.privacy.secrets.named_values import named_values
from ampersat.privacy.secrets.patterns import BLANK
from ampersat.privacy.secrets.private_keys import private_keys
from ampersat.privacy.secrets.tokens import tokens
from ampersat.privacy.secrets.views import Views

__all__ = ["find_secrets", "looks_random"]

_LAYERS_OF_ESCAPES = 3


def find_secrets(text: str) -> Iterator[Secret]:
    """Finds private keys, tokens of known forms, and the values of secret names, URLs, headers and options.

    The spans may overlap. A mask that the text has already is neither a name nor a value.
    """
    # Text that was copied from a page or a chat has no-break spaces.
    text = text.replace("\xa0", " ")
    if "[masked: " in text:
        text = MASK.sub(lambda mask: BLANK * len(mask[0]), text)
    # Where two spans are equal the first gives the kind, and a token's own form says more than its name does.
    return iter(sorted(_find(text, _LAYERS_OF_ESCAPES), key=lambda secret: secret.kind in ("secret", "password")))


def _find(text: str, layers: int) -> Iterator[Secret]:
    views = Views(text)
    for search in (private_keys, tokens, http_credentials, named_values, command_passwords, manifest_secrets):
        yield from search(views)
    if layers and (unescaped := Unescaped(views)).text:
        yield from unescaped.in_original(_find(unescaped.text, layers - 1))
