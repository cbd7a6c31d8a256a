"""Tells from a name, such as `DB_PASS` or `apiKeyProd`, what its value is likely to be."""

import functools
from typing import NamedTuple

from ampersat.privacy.secrets.judging import Expect
from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.randomness import is_generated, share_in_words


class Name(NamedTuple):
    """What a secret name leads one to expect, and the kind that the mask of its value gets."""

    expect: Expect
    kind: str


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORDS = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SUBJECT = lazy(
    r"(?P<before>[a-z]*?)(?P<subject>pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|cred(?:ential)?"
    r"|psk|auth(?:orization)?)"
    r"(?P<after>s?|key|base|value|prod|dev|test|string)"
)
_PRIVATE_KEYS = _set(
    "api access private priv account app application auth client consumer encryption enc crypto signing sign master "
    "license licence shared session service server subscription admin hmac aes jwt webhook deploy write storage "
    "secret"
)
_OTHER_KEYS = _set(
    "public pub publishable primary foreign cache sort partition row hash idempotency routing object bucket schema "
    "recv translation message data map index lookup site host gpg pgp unique group item node parent mon don tur hot"
)
_OWNERS = _set(
    "db database mysql mariadb postgres postgresql pg redis mongo mongodb rabbitmq rabbit amqp smtp mail email ftp "
    "sftp ldap bind root admin sa ssh ssl proxy keystore truststore store datasource jdbc wifi wpa mqtt elastic "
    "sudo become host superuser require master jwt"
)
# Before `password`, these make the name that of an action or a message.
_ACTIONS = _set(
    "forgot forgotten reset change changed show hide enter invalid wrong incorrect missing require required "
    "requires has is use ask get update edit label error err msg no generate toggle need needs allow confirm repeat "
    "retype"
)
# After the subject, these say only which secret it is.
_VARIANTS = _set(
    "prod production dev development staging stage test testing qa uat live local sandbox old new current previous "
    "primary secondary backup default base value val string str text plain raw b hex enc encoded admin root user ro "
    "rw readonly eu us main alt v key access"
)
# After the subject, these make the name that of something about the secret.
_ATTRIBUTES = _set(
    "id ids name names file files filename path dir url uri endpoint length len size type types kind label title "
    "field fields hint help placeholder prompt message msg error description desc regex pattern policy format "
    "algorithm alg method mode class param parameter header prefix suffix ref arn version count timeout ttl expiry "
    "expires expiration time date at fingerprint thumbprint alias selector chars characters alphabet template "
    "provider command cmd env var variable column attribute attr encoding hasher hashers model address sha checksum "
    "digest"
)


@functools.lru_cache(maxsize=4096)
def secret_name(name: str) -> Name | None:
    """Returns what a name says about its value, or None if it is not the name of a secret."""
    # Base64 holds short words by chance.
    if len(name) >= 12 and name.isalnum() and is_generated(name) and share_in_words(name) < 0.35:
        return None
    words = [word.lower() for word in _WORDS.findall(name)]
    best = Name(Expect.KEY, "secret") if words[-1:] == ["login"] else None
    for index, word in enumerate(words):
        if (found := _SUBJECT.fullmatch(word)) and not _ATTRIBUTES.intersection(words[index + 1 :]):
            before = [*words[:index], *filter(None, [found["before"]])]
            if found["subject"] in ("pass", "pw") and found["before"] not in ("", "user", "key", *_OWNERS):
                continue
            this = _by_subject(found["subject"], before, name)
            if this and not (_VARIANTS.issuperset(words[index + 1 :]) and found["after"] != "s"):
                # In capitals this is a setting, and otherwise more often the key of a message.
                limit = Expect.MIXED if this.expect >= Expect.PASSWORD and name.isupper() else Expect.TOKEN
                this = this._replace(expect=min(this.expect, limit))
            elif this and this.kind == "password" and "key" in words[index + 1 :]:
                this = this._replace(expect=Expect.MIXED)
            best = max(filter(None, (best, this)), default=None)
    return best


def _by_subject(subject: str, before: list[str], name: str) -> Name | None:
    last = before[-1] if before else ""
    if "public" in before[-2:] or last in ("publishable", "page", "next", "continuation", "cancellation"):
        return None
    if subject == "key":
        if last in _PRIVATE_KEYS:
            return Name(Expect.MIXED if name.isupper() else Expect.TOKEN, "secret")
        return None if last in _OTHER_KEYS else Name(Expect.KEY, "secret")
    if subject == "psk":
        return Name(Expect.PASSWORD, "password")
    if subject == "secret":
        return Name(Expect.PASSWORD if name.isupper() and before else Expect.MIXED, "secret")
    if subject.startswith("auth"):
        return Name(Expect.TOKEN, "secret") if last != "master" else Name(Expect.CERTAIN, "password")
    if not subject.startswith("p"):
        return Name(Expect.MIXED if name.isupper() and before else Expect.TOKEN, "secret")
    if name == "requirepass" or (last in _OWNERS and last != "require" and not _ACTIONS.intersection(before)):
        # In camel case, such a name is as often the key of a label.
        return Name(Expect.CERTAIN if name.isupper() or name == "requirepass" else Expect.PASSWORD, "password")
    if subject == "pass" and last in ("first", "second", "render", "low", "high"):
        return None
    vague = len(subject) < 5 or _ACTIONS.intersection(before)
    return Name(Expect.MIXED if vague else Expect.PASSWORD, "password")
