"""Tells generated text from words and from names in code."""

import itertools

from ampersat.privacy.secrets.patterns import lazy

# The letters that commonly follow each letter in English and in code. Fewer than half of all pairs are here.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aceijlorsuy c:acehiklmorstu d:abdefilnorstu e:abcdefgiklmnopqrstvwxy f:aefilorstu "
    "g:aehilnorsu h:aeiort i:abcdefglmnoprstvxz j:u k:eilsw l:acdeilopstuy m:abdeimopstu n:acdefgiklnopstuvy "
    "o:abcdfgiklmnoprstuvw p:adefiloprstuy q:u r:abcdefgiklmnoprstuvwy s:acdefghiklmnoprstuwy t:acdefhilmnoprstuwy "
    "u:abcdefgilmnoprst v:aeio w:aehinors x:ceipt y:einpst z:e "
)
_PAIRS = frozenset((row[0], letter) for row in _FOLLOWERS.split() for letter in row[2:])
_VOWELS = frozenset("aeiouy")
_PIECES = lazy(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# A long capitalised word of any language has no great heap of consonants.
_SYLLABLES = lazy(r"(?=[A-Z][a-z]{5})(?i:[^aeiouy]{0,2}(?:[aeiouy]{1,2}+[^aeiouy]{0,3}+){2,8})")
_RUNS = lazy(r"[A-Za-z0-9+/]{16,}")
_HEX = lazy(r"[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{4,}")
_SCRAMBLED = lazy(r"[A-Za-z][0-9]+[A-Za-z]|[0-9][A-Za-z]{1,2}[0-9]")
_TERM = lazy(
    r"(?i)base64|b64|sha\d+|md5|utf-?\d+|x509|oauth\d|pbkdf2|argon2|[il]1[08]n|k8s|e2e|2fa|u2f|ipv\d|int\d+|v\d"
)


def is_generated(value: str) -> bool:
    """Returns whether a value looks generated.

    Words and identifiers seldom switch between digits, capitals and small letters; generated values often do, and
    those that do not still cannot be read out.
    """
    if _HEX.fullmatch(value) and len(set(value)) > 6 and not value.replace("-", "").isdigit():
        return True
    readable = share_in_words(value)
    classes = ["9" if c.isdigit() else "A" if c.isupper() else "a" for c in value if c.isalnum()]
    switches = sum(a != b and (a, b) != ("A", "a") for a, b in itertools.pairwise(classes))
    if switches >= max(4, len(classes) / 5 if "9" in classes else len(classes) / 4 + 1):
        return readable < 0.55
    if switches >= 2 and {"a", "A"} <= set(classes) and len(classes) >= 10 and "_" not in value and "." not in value:
        return readable < 0.35
    return readable < 0.3 and any(len(set(run)) > 9 and not run.isdigit() for run in _RUNS.findall(value))


def share_in_words(value: str) -> float:
    """Returns how much of a value's letters and digits is in pieces that could be words, from 0 to 1."""
    words = (
        piece for piece in _PIECES.findall(value) if _could_be_a_word(piece.lower()) or _SYLLABLES.fullmatch(piece)
    )
    return sum(map(len, words)) / max(1, sum(map(str.isalnum, value)))


def _could_be_a_word(piece: str) -> bool:
    if len(piece) < 3 or _VOWELS.isdisjoint(piece):
        return False
    return len(set(itertools.pairwise(piece)) - _PAIRS) <= len(piece) // 8


def is_scrambled(value: str) -> bool:
    """Returns whether a value has digits among its letters, as names in code hardly ever do."""
    return bool(_SCRAMBLED.search(value) and _SCRAMBLED.search(_TERM.sub("_", value)))


def starts_with_a_term(value: str) -> bool:
    """Returns whether a value begins with a technical term that has digits, such as `sha256`."""
    return bool(_TERM.match(value))
