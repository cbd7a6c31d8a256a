"""Reads the secret values of a project's `.env` files, and finds them in any text. They are never stored."""

import base64
import functools
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus, unquote

from ampersat.decoding import decode_unchecked, with_line_feeds
from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets import find_secrets, looks_random

SHORTEST = 6
_MAX_BYTES = 1_000_000
# Only this many characters of a name or a value are judged, so that a cloned file cannot stall the patterns below.
_JUDGED = 200
# The value of such a name is a secret even if it is a plain word.
_SECRET_NAME = re.compile(
    r"(?:SECRET|PASS(?:W(?:OR)?D|PHRASE)?|PW|[A-Z_]PWD|TOKEN|SALT|PEPPER|MNEMONIC|SECRET_KEY_BASE"
    r"|(?:API|APP|ACCESS|SECRET|PRIVATE|MASTER|SIGNING|ENCRYPTION|LICENSE)_?KEY)"
    r"(?:_?(?:\d++|PROD(?:UCTION)?|LIVE|STAGING|DEV|TEST|OLD|NEW|ADMIN|ROOT))*$"
)
# That of such a name is one unless it reads as code, as in AUTH_STRATEGY=database and TOKEN_KEY=accessToken.
_DOUBTFUL_NAME = re.compile(
    r"SECRET|PASS|CREDENTIAL|(?:TOKEN|KEY)S?(?:_|\d*$)|(?:^|_)(?:AUTH|PIN|PAT|SK|SEED|SALT)(?:_|\d*$)"
)
_CODE = re.compile(
    r".{0,9}|[a-z]{1,11}|[A-Za-z]+-[A-Za-z]+|(?=.*[A-Z_.\\:])[A-Za-z_.\\:]+"
    r"|[\w./-]+\.[a-z]{2,4}|\w+://\S*|[a-z]+(?:,[a-z]+)+"
)
_IDENTITY_NAME = re.compile(r"(?:NAME|USER|DATABASE|DB|HOST|PROJECT)$")
# A name that ends so describes a secret and does not hold one, as TOKEN_URL does.
_DESCRIBING_NAME = re.compile(
    r"_(?:URL|URI|ENDPOINT|HOST|DOMAIN|PATH|FILE|DIR|NAME|USER(?:NAME)?|EMAIL|ID|TYPE|MODE|METHOD|PROVIDER|DRIVER"
    r"|BACKEND|HEADER|PREFIX|FIELD|ALG(?:ORITHM)?|TTL|TIMEOUT|LIFETIME|EXPIR[A-Z]+(?:_[A-Z]+)?|AGE|LENGTH|SIZE|LIMIT"
    r"|ENABLED|REQUIRED|ISSUER|AUDIENCE|SCOPES?|REGION|VERSION|SECONDS|MINUTES|MS)$"
    r"|(?:^|_)(?:CACHE|PARTITION|SORT)_KEY$"
)
_PUBLIC_NAME = re.compile(r"PUBLI(?:C|SHABLE)")
_ORDINARY = re.compile(
    r"(?i)(?:(?:my|super|top|not|so|a|the|db|app|api|jwt|key|token|secret|pass(?:word|wd)?|admin|root|user|guest"
    r"|default|postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|minio|elastic|docker|wordpress"
    r"|local(?:host)?|dev(?:elop(?:ment)?)?|prod(?:uction)?|staging|test(?:ing)?|true|false|none|null|undefined"
    r"|enabled|disabled|required|optional)[-_ ]?){1,5}"
    r"|.*(?:example|placeholder|change[-_ ]?(?:me|it|this)|replace[-_ ]?me|xxxx|\*\*\*).*"
    r"|your[-_ ].*(?:key|token|secret|pass|here).*"
    r"|\d{1,7}|\d+000|[\w./-]+\.(?:pem|key|json|p8|p12)|<.*>|\$\{.*\}|(?-i:\$[A-Z_]+|[.~]{0,2}/[a-z._-]+(?:/[\w.-]+)*)"
)
_GENERATED = re.compile(r"(?=.*[A-Za-z0-9]{12})[\w+/=-]{20,}")


def known_secrets(files: Iterable[Path]) -> tuple[str, ...]:
    """Returns the secret values of these files, each in the spellings that a program may print it in."""
    return tuple(sorted({spelling for file in files for spelling in _secrets_in(_content(file))}))


def find_known(text: str, secrets: Iterable[str]) -> Iterator[Secret]:
    for secret in secrets:
        end = 0
        while (start := text.find(secret, end)) >= 0:
            end = start + len(secret)
            yield Secret(start, end, "env value")


def _content(file: Path) -> bytes:
    """Returns nothing for what is no ordinary file: some password managers make `.env` a pipe, which would block."""
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_size <= _MAX_BYTES else b""
    except OSError:
        return b""


@functools.lru_cache(maxsize=256)
def _secrets_in(data: bytes) -> frozenset[str]:
    pairs = list(_assignments(with_line_feeds(decode_unchecked(data).text))) if data else []
    # DB_PASSWORD=shop beside DB_NAME=shop is a default for development, and masking it would garble the project.
    plain = {value for name, value in pairs if _IDENTITY_NAME.search(name) and not looks_random(value)}
    values = (secret for name, value in pairs for secret in _secrets_of(name, value))
    secrets = (v for v in values if len(v) >= SHORTEST and v not in plain and not _ORDINARY.fullmatch(v[:_JUDGED]))
    return frozenset(spelling for secret in secrets for spelling in _spellings(secret) if len(spelling) >= SHORTEST)


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    """Yields each name, as `UPPER_CASE`, with its value. One that is commented out counts too."""
    from dotenv.parser import parse_stream

    comments = re.findall(r"(?m)^[ \t]*#[# \t]*(\w+=.*)", text)
    for source in (text, *comments):
        for binding in parse_stream(io.StringIO(source)):
            if binding.key and binding.value:
                name = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", binding.key[-_JUDGED:]).upper()
                yield name, binding.value.strip().strip("`")


def _secrets_of(name: str, value: str) -> Iterator[str]:
    """Yields the value if its name or its look makes it a secret, and any secret in it, such as a URL's password."""
    if _PUBLIC_NAME.search(name) and "SECRET" not in name:
        return
    doubtful = _DOUBTFUL_NAME.search(name) and not _DESCRIBING_NAME.search(name)
    if _SECRET_NAME.search(name) or (doubtful and (looks_random(value) or not _CODE.fullmatch(value[:_JUDGED]))):
        yield value
    if name.endswith(("_ID", "_SHA", "_VERSION")) and not _DOUBTFUL_NAME.search(name):
        return
    # A key may stand in a URL or a list, or be printed with other line ends.
    pieces = re.split(r"[\s,]+|\\n" + "|[/?&=@:]" * ("://" in value), value)
    yield from (piece for piece in pieces if _GENERATED.fullmatch(piece) and looks_random(piece))
    for start, end, _ in find_secrets(value):
        yield from (value[start:end], unquote(value[start:end]))


def _spellings(secret: str) -> set[str]:
    encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
    in_table = " ".join(secret.split()).replace("|", r"\|")
    return {secret, quote(secret, safe=""), quote_plus(secret), json.dumps(secret)[1:-1], encoded, in_table}
