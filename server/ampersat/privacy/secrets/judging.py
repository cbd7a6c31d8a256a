"""Judges whether a value is a secret, and not a word, a message, a placeholder or code."""

from enum import IntEnum

from ampersat.privacy.secrets.patterns import BLANK, lazy
from ampersat.privacy.secrets.randomness import is_generated, is_scrambled, share_in_words, starts_with_a_term

# A value is judged by its beginning, which bounds the work for each.
JUDGED = 200


class Expect(IntEnum):
    """What the surroundings say that a value is. The more they say, the less the value itself has to show."""

    KEY = 1  # Perhaps a key: it has to be long and look generated.
    TOKEN = 2  # It has to look generated.
    MIXED = 3  # Perhaps a password: it has to have digits or punctuation.
    PASSWORD = 4  # Plain words count too, unless they read as a label.
    CERTAIN = 5  # Anything counts but a placeholder.


_SHORTEST = {Expect.KEY: 16, Expect.TOKEN: 10, Expect.MIXED: 6, Expect.PASSWORD: 5, Expect.CERTAIN: 4}
_STAND_IN = lazy(
    r"(?i)example|sample|dummy|fake|change[_ -]?(?:me|it|this)|replace[_ -]?(?:me|this|with)|placeholder|redacted"
    r"|(?<![a-z0-9])your[_ -]|^your|[_ -]here$|^test[a-z_-]*(?:\d|_\d+)?$|abcdefghijkl"
    r"|xxxx|\*\*\*|\.\.\.|…|••|\[masked"
    # A URL or a path says where a secret is.
    r"|://|^(?:[.~]{0,2}|[a-z]:)[/\\]+(?-i:[A-Z]?[a-z._-]{2,})[/\\]"
)
_TEMPLATE = lazy(
    # Variables of shells.
    r"\$\{(?:[A-Za-z_][\w.]*(?:[}:\[( -]|$)|\{)|\$\([a-zA-Z_][\w.-]*(?:[ )]|$)|^%\w+%$|^`.*`$"
    r"|^\$(?:\d|[A-Z_][A-Z_0-9]*|env:\w+|[a-z_]+(?:[A-Z][a-z]+)*\d?)$|\$[A-Z]{2,}_[A-Z]{2}"
    # Template languages.
    r"|\{\{[ .$-]|\{\{\w+(?:\}\}|[.|])|\{%[ -]|<%[= -]|<\?(?:php|=)|#\{[\w@]|^@[\w.]+@$|^__\w+__$"
    # Format strings.
    r"|(?:^|[ :/=_-])\{\w?\}|\{0\}|\{(?:[a-z_][a-z_.]+\d?|[A-Z_]{3,}|[a-z]+(?:[A-Z][a-z]+)+)(?:![rs])?\}"
    r"|^\{[a-z_][\w.]*[\[(]|%\(\w+\)[sdr]|(?:^|[ :/='_-])%[sdvq](?:$|[ :/'_.%-])"
    # Blanks to fill in, and references to a store.
    r"|^<[^<>]*>$|^<[A-Za-z_ -]+(?:>|$)|</[a-z]+>|^\[[A-Za-z_ -]+(?:[(=:].*)?\]$|^(?:ENC|vault|env|file)[(:\[]"
)
_GENERIC = lazy(
    r"(?i)[\W_]*(?:(?:my|new|old|the|a|some|no|bad|wrong|user|db|admin|other|invalid)[_ -]?)?"
    r"(?:pass(?:word|wd|phrase)?|pwd?|secret|token|key)s?_?\d?[\W_]*"
)
_SUBJECT = lazy(
    r"(?i:pass(?:word|wd|phrase)|secret|token|credential)|(?<![a-z])(?i:pass|pwd?|key|auth)(?![a-z])|Key|Pwd|Pass"
)
_PIECES = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_IDENTIFIER = lazy(r"[#.:@$/-]{0,2}[A-Za-z_][A-Za-z0-9]*(?:(?:[_./:\\-]+|\[)[A-Za-z0-9]+\]?)*[_/:.]?")
_PLAIN_WORD = lazy(
    r"""[(\["'¿¡]*(?:[A-Za-z\x80-\U0010ffff]+(?:['/.,:-][A-Za-z\x80-\U0010ffff]+)*|[\d.,-]*|\W)"""
    r"""[)\]"'.,:;!?*]*"""
)
_NOT_TEXT = lazy(
    # Numbers, versions, colours and addresses.
    r"[\d.:/ ,+-]*|-?0x[0-9a-fA-F]{1,8}[,;]?|[~^<>=v]+\d+\.[\dx.]+|#[0-9a-fA-F]{3,8}|\d+/[a-z][a-z/,\d]*"
    r"|[\w.+-]+@[\w-]+\.[a-z.]{2,}"
    # Validation rules, as in `required|min:8`.
    r"|[a-z_]{3,}(?::[\w,.]+)?(?:\|[a-z_]{3,}(?::[^|]+)?)+"
    # Regular expressions, and variables of style sheets.
    r"|/.*[\[(].*/[gimsu]*[,;]?|\^[\[(\\.].*\$|.*(?:\\[dwsDWS][+*{]|a-z|0-9\]).*|@[a-z-]+;"
)
_KEY = lazy(r"(?:base64:)?[\w+/.=-]+")
_SYMBOLS = lazy(r"^(?=.*[A-Z])(?=.*[a-z])(?=.*\w[!@#$%^&*]+\w)")
_FILE = lazy(r"[\w./~-]+\.(?:pem|key|crt|p12|pfx|jks|json|ya?ml|txt|html?|[jt]sx?|py|php|png|svg|gpg|conf|cfg|ini|xml)")
# What a setting or a schema says about a password, and its label in languages that write without accents.
_LABELS = frozenset(
    """true false null none nil undefined yes off auto default empty blank unset unknown string str text bytes
    boolean bool number integer object any array varchar required optional nullable hidden secure masked encrypted
    hashed plain plaintext enable disable enabled disabled always never prompt ask input field value login user username
    name email error invalid missing wrong incorrect omit include basic bearer scram trust current confirm change
    reset update create forgot stdin foo bar baz foobar passwort kennwort wachtwoord wachtwurd wagwoord salasana
    senha parola parole parol parool adgangskode kodeord passord heslo haslo geslo lozinka zaporka contrasena
    contrasenya contrasinal clave pasahitza cyfrinair nenosiri sandi laluan pasvorto mot passe""".split()  # noqa: SIM905
)
_GRAMMAR = frozenset(
    """the a an is are was be been not no to of for in on at or and with your you must cannot can should if this that
    it enter please from by as too does do will use used using when only""".split()  # noqa: SIM905
)


def looks_random(value: str) -> bool:
    """Returns whether a value is long, looks generated and is no placeholder."""
    value = value[:JUDGED]
    return len(value) >= 12 and is_generated(value) and not is_placeholder(value)


def is_placeholder(value: str) -> bool:
    """Returns whether a value only stands for a secret: a variable, a template, a path, an example or a mask."""
    return BLANK in value or bool(_STAND_IN.search(value) or _TEMPLATE.search(value) or _GENERIC.fullmatch(value))


def names_a_secret(value: str) -> bool:
    """Returns whether a value holds a word such as `password`, as the name of a field or a variable does."""
    return bool(_SUBJECT.search(value))


def is_secret(value: str, expect: Expect) -> bool:
    """Returns whether a literal value is a secret, given what its surroundings lead one to expect."""
    value = value[:JUDGED].strip()
    if len(value) < _SHORTEST[expect] or is_placeholder(value) or _FILE.fullmatch(value):
        return False
    if " " in value or "\t" in value:
        return expect >= Expect.MIXED and _is_phrase(value, expect)
    if _NOT_TEXT.fullmatch(value) and not (len(value) > 12 and is_scrambled(value) and "a-z" not in value):
        return expect >= Expect.PASSWORD and value.isdigit() and len(set(value)) > 1
    if value.isascii() and is_generated(value):
        return expect > Expect.KEY or bool(_KEY.fullmatch(value))
    if expect is Expect.TOKEN:
        return value.isascii() and bool(_SYMBOLS.search(value)) and share_in_words(value) < 0.35
    return expect >= Expect.MIXED and _is_password(value, expect)


def _is_password(value: str, expect: Expect) -> bool:
    """Judges a value that has no spaces and that a person may have thought up."""
    if not value.isascii() and sum(map(str.isascii, value)) < len(value) * 0.6:
        return False
    if _PLAIN_WORD.fullmatch(value) or (_IDENTIFIER.fullmatch(value) and not any(map(str.isdigit, value))):
        words = _PIECES.findall(value)
        if value.lower().strip(".:!?*") in _LABELS or (len(words) > 1 and names_a_secret(value)):
            return False
        lower_case = value.isascii() and value.replace("-", "").isalpha() and value.islower()
        return expect is Expect.CERTAIN or (expect is Expect.PASSWORD and lower_case)
    if _IDENTIFIER.fullmatch(value) and not is_scrambled(value):
        numbered = "." not in value and (
            value[-2:].isdigit() or (value.isalnum() and value[0].isupper() and len(value) <= 20)
        )
        if starts_with_a_term(value) or (names_a_secret(value) and not numbered):
            return False
        return expect >= Expect.PASSWORD or value.isalnum() or numbered
    return any(map(str.isalnum, value))


def _is_phrase(value: str, expect: Expect) -> bool:
    """Tells a password with spaces from a message."""
    words = value.split()
    odd = [word for word in words if word.isascii() and not _PLAIN_WORD.fullmatch(word)]
    if any(map(is_scrambled, odd)) and len(odd) * 3 >= len(words):
        return True
    if expect < Expect.PASSWORD or not value.isascii() or names_a_secret(value):
        return False
    plain = {word.lower().strip(".,:!?") for word in words}
    if plain & _LABELS:
        return False
    if odd or any(map(str.isdigit, words)):
        return not plain & _GRAMMAR
    return not plain & _GRAMMAR and (expect is Expect.CERTAIN or (len(words) > 2 and value.islower()))
