"""Finds passwords that are given to a program by a short option, or to a database by a statement."""

from collections.abc import Iterator

from ampersat.privacy.masks import Secret
from ampersat.privacy.secrets.judging import Expect, is_secret
from ampersat.privacy.secrets.patterns import lazy
from ampersat.privacy.secrets.values import string_value, word_value
from ampersat.privacy.secrets.views import Views

_LONGEST_COMMAND = 500
_MYSQL = r"mysql(?:dump|admin|import|check|show|pump|sh|binlog)?|mariadb(?:-\w+)?"
# A short option means a password only to some programs: to others, `-p` is a port and `-u` a user.
_PROGRAMS = {
    option: lazy(rf"(?<![\w.])(?<!\w-)(?:{programs})(?:\.exe)?(?![\w./:=-])")
    for option, programs in {
        "-p": (
            r"sshpass|(?:docker|podman|buildah|skopeo|nerdctl|oras|registry|az|oc|cf)\W{1,4}login|unzip|7za?|rar|unrar"
            rf"|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|useradd|usermod|{_MYSQL}"
        ),
        "-P": r"sqlcmd|bcp|osql|isql|ipmitool|mosquitto_[ps]ub|zip|unzip",
        "-a": r"(?:redis|valkey|keydb)-(?:cli|benchmark)|https?|xh",
        "-w": r"ldap(?:search|add|modify|delete|whoami|passwd)|add-generic-password",
        "-k": r"openssl",
        "-pass": r"openssl",
        "-N": r"ssh-keygen",
        "-b": r"htpasswd",
        "-u": r"curl|lftp",
        "-U": r"curl|smbclient|rpcclient",
        "--user": r"curl",
        "--proxy-user": r"curl",
        "--auth": r"https?|xh",
    }.items()
}
_OPTION = lazy(
    r"""-(?<![^\s"']-)(?P<option>pass(?:in|out|word)? pass:|[pPawkNU]|[sSfLkvi]{0,4}u"""
    r"""|[cBmsn]{0,3}b[cBmsn]{0,3}(?= )|-(?:proxy-)?user\b|-auth\b)"""
    r"""(?P<gap>["'],[ \t]*|[ \t]+|=|)(?=[^\s-])"""
)
_END_OF_COMMAND = lazy(r"(?s).*(?:(?<![\\,^`\r])\r?\n(?![ \t]+-)|\s(?:&&|\|\|?)\s|;\s)")
_JOINED_ONLY = lazy(rf"{_MYSQL}|7za?|rar|unrar")
_USER = lazy(r"""(?:\$\{\{[^}\n]*\}\}|\$\{[^}\n]*\}|[^:%,\n]){0,100}+[:%,]["']?""")
_LAST_WORD = lazy(r"(?:[^\s|>;&]+ +){1,3}?(?=\S+[ \t]*(?:[\r\n|>;&]|\Z))")
_SECURE_STRING = lazy(r"""convertto-securestring (?:-\w{1,20} ){0,3}(?=["'])""")
_IDENTIFIED = lazy(r"identified (?:with \w+ )?(?:by|as) (?:password )?")
_PIPED = lazy(r"""echo (?:-n )?(?=[^\n|]{4,200}\| ?(?:sudo -S|(?:sudo )?(chpasswd)|[^\n|]{0,200}--password-stdin))""")


def command_passwords(views: Views) -> Iterator[Secret]:
    """Finds passwords on command lines."""
    text = views.text
    for start, end in (*_options(text), *_piped(views), *_secure_strings(views)):
        if is_secret(text[start:end], Expect.CERTAIN):
            yield Secret(start, end, "password")
    for found in _IDENTIFIED.finditer(views.lowered) if "identified " in views.lowered else ():
        if text.startswith("{", found.end()):
            continue
        expect = Expect.CERTAIN if text[found.start()] == "I" or text.startswith("'", found.end()) else Expect.MIXED
        yield from (Secret(*span, "password") for span in string_value(text, found.end(), expect))
        start, end = word_value(text, found.end())
        if start == found.end() and text[start - 3 : start] == "BY " and is_secret(text[start:end], Expect.MIXED):
            yield Secret(start, end, "password")


def _options(text: str) -> Iterator[tuple[int, int]]:
    done = 0
    # Where each option last stood, and for which program, so that no part of a long line is searched twice for it.
    last: dict[str, tuple[int, str | None]] = {}
    for found in _OPTION.finditer(text):
        option = _option(found["option"])
        if found.start() < done:
            continue
        program = _program(text, found.start(), option, *last.get(option, (0, None)))
        last[option] = found.start(), program
        if not program:
            continue
        if not found["gap"] and option in ("-k", "-w", "-N"):
            continue
        if option == "-p" and found["gap"] and _JOINED_ONLY.fullmatch(program):
            # These ask for the password, and take the next word as a database or an archive.
            start, end = word_value(text, found.end())
            if is_secret(text[start:end], Expect.TOKEN):
                yield start, end
            continue
        at = found.end()
        if option == "-b" and (skipped := _LAST_WORD.match(text, at, at + 400)):
            at = skipped.end()
        start, done = word_value(text, at)
        if program in ("curl", "lftp", "smbclient", "rpcclient", "http", "https", "xh"):
            yield from _after_user(text, start, done)
        else:
            yield start, done


def _option(letters: str) -> str:
    """Returns the option that matters in what follows a dash, which may be several short ones run together."""
    if letters.startswith(("-", "pass")):
        return "-pass" if letters[0] == "p" else f"-{letters}"
    return "-b" if "b" in letters else f"-{letters[-1]}"


def _program(text: str, position: int, option: str, start: int, earlier: str | None) -> str | None:
    """Returns the program that takes a password by this option, if the command is one of its.

    The text has been searched up to `start`, where the program was `earlier`.
    """
    if position - start > _LONGEST_COMMAND:
        start, earlier = position - _LONGEST_COMMAND, None
    if ended := _END_OF_COMMAND.match(text, start, position + 1):
        start, earlier = ended.end(), None
    programs = list(_PROGRAMS[option].finditer(text, start, position))
    if not programs:
        return None if earlier == "sshpass" else earlier
    # The options that follow those of sshpass belong to the program that it runs.
    if programs[-1][0] == "sshpass" and text[programs[-1].end() : position].strip(" \t\r\n\\\"',v-"):
        return None
    return programs[-1][0].removesuffix(".exe")


def _after_user(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields the password of `user:password`. Some services take a key as the user, with no password."""
    if user := _USER.match(text, start, end):
        if user.end() < end:
            yield user.end(), end - (user[0][-1] in "\"'" and text[end - 1] == user[0][-1])
        elif is_secret(user[0][:-1], Expect.TOKEN):
            yield start, end - 1


def _secure_strings(views: Views) -> Iterator[tuple[int, int]]:
    if "convertto-securestring" in views.lowered:
        yield from (word_value(views.text, found.end()) for found in _SECURE_STRING.finditer(views.lowered))


def _piped(views: Views) -> Iterator[tuple[int, int]]:
    text = views.text
    if "|" in text and "echo " in text:
        for found in _PIPED.finditer(text):
            span = word_value(text, found.end())
            yield from _after_user(text, *span) if found[1] else [span]
