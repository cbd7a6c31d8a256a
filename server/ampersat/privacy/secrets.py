"""Finds values that look like secrets."""

import itertools
import re
from collections.abc import Iterator

from ampersat.privacy.masks import Secret

# A format is searched for only in text that holds one of its prefixes, which keeps ordinary text cheap.
_FORMATS = [
    (kind, prefixes, re.compile(rf"(?=[{''.join({prefix[0] for prefix in prefixes})}])(?<![A-Za-z0-9])(?:{pattern})"))
    for kind, prefixes, pattern in (
        ("GitHub token", ("gh", "github_pat_"), r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}"),
        ("GitLab token", ("glpat-",), r"glpat-[\w-]{20,}"),
        ("AWS key", ("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}\b"),
        ("API key", ("sk-",), r"sk-(?=[\w-]{0,80}[A-Za-z0-9_]{16})(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,}"),
        ("Stripe key", ("sk_", "rk_", "whsec_"), r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}"),
        ("Slack token", ("xox", "xapp-"), r"(?:xox[abeprs]|xapp)-\d[A-Za-z0-9-]{10,}"),
        ("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/T\w+/B\w+/\w{16,}"),
        ("Google key", ("AIza", "GOCSPX-", "ya29."), r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}|ya29\.[\w-]{30,}"),
        ("API token", ("npm_", "hf_", "gsk_", "xai-"), r"(?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{32,}"),
        ("PyPI token", ("pypi-AgE",), r"pypi-AgE[\w-]{40,}"),
        ("SendGrid key", ("SG.",), r"SG\.[\w-]{20,24}\.[\w-]{40,}"),
        ("JWT", ("eyJ",), r"(?<![-_])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    )
]
# The body may be indented, quoted, commented or part of a diff, and its last line may have been cut off.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----"
    r"(?=[\s\S]{0,200}?[A-Za-z0-9+/]{20})"
    r"(?:(?:[^-]|-(?!----)){0,16000}+-----END [A-Z ]{0,40}-----|(?:(?:\\n|\W){1,40}+[A-Za-z0-9+/=]{16,}+)+)"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@'\"]{0,100}:)([^\s/@'\"]{3,200})(?=@[\w\[])")
_AUTHORIZATION = re.compile(r"(B(?:earer|asic) )([\w.~+/-]{16,}=*)")
# Searches that each begin with fixed letters are together several times faster than one that has alternatives.
_NAMES = [re.compile(name) for name in ("secret", "token", "pass(?:word|wd|phrase)", "pwd", "credential", "key")]
_KINDS_OF_KEY = tuple(
    kind + separator for kind in ("api", "access", "private", "account") for separator in ("", "_", "-")
)
_ASSIGNED = re.compile(
    r"""(?i:s|[_-]?(?:key|base|value|access[_-]key)){0,2}\\?["']?\]?(?:: ?(?:str|string|String))?[ \t]*(?::=|=>|[:=])"""
    r"""[ \t]*(?:b?\\?(["'`])(?P<quoted>[^\s"'`\\]{8,500})\\?\1|(?P<bare>[\w+/=!@#%^*~.-]{8,500}+)(?=[\s;&"']|\Z))"""
)
_PLACEHOLDER = re.compile(
    r"(?i)example|sample|dummy|fake|changeme|placeholder|your[_-]|xxxx|\*\*\*|\.\.\.|^test|^<|^\$\w+$|\$[{(]"
    r"|\{\w*\}|\{\{|%\(|^%s$|^\[masked|://|^[.~]?/[a-z]+/|^(?:my|new|old)?_?(?:pass(?:word|wd)?|pwd|secret)\d*$"
)
_CODE = re.compile(r"[A-Za-z_][\w]*(?:\.[A-Za-z_]\w*)+|_\w+")


def find_secrets(text: str) -> Iterator[Secret]:
    """Finds private keys, tokens of known formats, passwords in URLs, and values assigned to secret names."""
    if "PRIVATE KEY" in text:
        yield from (Secret(*found.span(), "private key") for found in _PRIVATE_KEY.finditer(text))
    for kind, prefixes, pattern in _FORMATS:
        if any(prefix in text for prefix in prefixes):
            yield from (Secret(*found.span(), kind) for found in pattern.finditer(text))
    yield from (Secret(*m.span(2), "password") for m in _URL_PASSWORD.finditer(text) if not _PLACEHOLDER.search(m[2]))
    yield from (Secret(*m.span(2), "credential") for m in _AUTHORIZATION.finditer(text) if looks_random(m[2]))
    yield from _assignments(text)


def _secret_names(text: str) -> Iterator[tuple[int, int, bool]]:
    """Yields the start and end of each word such as `token` or `api_key`, and whether it names a password."""
    # U+0130 is the one character whose lower case is longer, which would shift every offset after it.
    lowered = text.replace("\u0130", "I").lower()
    for pattern in _NAMES:
        for name in pattern.finditer(lowered):
            if name[0] != "key" or lowered.endswith(_KINDS_OF_KEY, 0, name.start()):
                yield name.start(), name.end(), name[0][0] == "p"


def _assignments(text: str) -> Iterator[Secret]:
    done = 0
    for start, end, password in sorted(_secret_names(text)):
        assigned = _ASSIGNED.match(text, end) if start >= done else None
        if not assigned:
            continue
        group = "quoted" if assigned["quoted"] else "bare"
        value = assigned[group]
        spaced = assigned[0].startswith(" ") or text[start].islower()
        if group == "bare" and (
            _CODE.fullmatch(value) or (spaced and value.isidentifier() and not looks_random(value))
        ):
            continue
        if looks_random(value) or (password and _like_a_password(value)):
            yield Secret(*assigned.span(group), "password" if password else "secret")
            done = assigned.end(group)


def _like_a_password(value: str) -> bool:
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"[\d!@#^&*]", value)
    return bool(mixed) and not _PLACEHOLDER.search(value)


def looks_random(value: str) -> bool:
    """Returns whether a value looks generated.

    Words and identifiers seldom switch between digits, capitals and small letters; generated values often do.
    """
    classes = ["9" if c.isdigit() else "A" if c.isupper() else "a" for c in value if c.isalnum()]
    switches = sum(a != b and (a, b) != ("A", "a") for a, b in itertools.pairwise(classes))
    needed = len(classes) / 5 if "9" in classes else len(classes) / 4 + 1
    return len(value) >= 12 and switches >= max(4, needed) and not _PLACEHOLDER.search(value)
