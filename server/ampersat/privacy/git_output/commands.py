"""Reads a command line for the files that git prints without naming them, and for the folders that it works in."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise, takewhile
from typing import NamedTuple

from ampersat.privacy.git_output.lines import Lines, Printed
from ampersat.privacy.git_output.names import unquoted

_MAX_NESTING = 4
_OPERATORS = "();|&`\n<>"
_GIT = re.compile(r"(?:^|[/\\])git(?:\.exe)?$")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c|eval|-Command|/[cC]")
_OBJECT = re.compile(r"(?::[0-3]|(?:[^:{]|\{[^}]*+\})*+):(?P<path>[^/].*)")
_TAKES_VALUE = {
    "git": {"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"},
    "blame": {"-L", "-S", "--date", "--since", "--ignore-rev", "--ignore-revs-file"},
    "grep": {"-e", "-f", "-A", "-B", "-C", "-m", "--max-count", "--max-depth", "--threads"},
}


class _GitCall(NamedTuple):
    options: list[str]
    action: str
    arguments: list[str]


def printed_by(command: str, output: str) -> Iterator[Printed]:
    """Yields the whole output as one part, if the command has git print a file's lines without its name on each.

    The names are as they were typed, so they may be relative to one of `named_folders`.
    """
    calls = filter(None, map(_git_call, _simple_commands(command)))
    if output.strip() and (names := [name for call in calls for name in _printed_files(call, output)]):
        lines = Lines(output)
        yield lines.part(0, len(lines), names)


def named_folders(command: str) -> tuple[str, ...]:
    """Returns the folders that a command line makes paths relative to, each alone and joined to those before it."""
    folders: list[str] = []
    current = ""
    for words in _simple_commands(command):
        if call := _git_call(words):
            folder = current
            for option, value in pairwise(call.options):
                if option == "-C":
                    folder = posixpath.join(folder, value)
                    folders += [value, folder]
            folders += [word.partition("=")[2] for word in words if word.startswith(("--relative=", "--work-tree="))]
        elif words[0] in ("cd", "pushd") and (operands := _operands(words[1:], set())):
            current = posixpath.join(current, operands[0])
            folders += [operands[0], current]
    return tuple(dict.fromkeys(filter(None, folders)))


def _simple_commands(command: str, depth: int = 0) -> Iterator[list[str]]:
    """Yields the words of each command, without redirections. The commands of a quoted script are included."""
    words: list[str] = []
    for previous, word in pairwise(["", *_tokens(command), ";"]):
        if word and not word.strip(_OPERATORS):
            if words and not _is_redirection(word):
                yield words
                words = []
        elif depth < _MAX_NESTING and _is_script(word, previous, words):
            yield from _simple_commands(word, depth + 1)
        elif not _is_redirection(previous) and (words or word not in ("{", "then", "do", "else")):
            words.append(word)


def _is_script(word: str, previous: str, words: list[str]) -> bool:
    return "$(" in word or "`" in word or bool(_SCRIPT_FOLLOWS.fullmatch(previous) and not _git_call(words[-50:]))


def _is_redirection(token: str) -> bool:
    return token in ("<", ">", ">>", ">&", "&>", "<<", "<<<")


def _tokens(command: str) -> list[str]:
    # A file descriptor's number would otherwise be read as an operand.
    command = re.sub(r"(?<=\s)\d(?=>)|\\\n", "", command)
    lexer = shlex.shlex(command, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        return list(lexer)
    except ValueError:
        return re.findall(r"[();|&`\n]|[^\s();|&`'\"]+", command)


def _git_call(words: list[str]) -> _GitCall | None:
    """Finds git among the words, since it may follow `sudo`, `env` or the like."""
    start = next((at + 1 for at, word in enumerate(words) if _GIT.search(word)), None)
    if start is None:
        return None
    at = start
    while at < len(words) and words[at].startswith("-"):
        at += 1 + (words[at] in _TAKES_VALUE["git"])
    return _GitCall(words[start:at], words[at] if at < len(words) else "", words[at + 1 :])


def _operands(arguments: list[str], takes_value: set[str]) -> list[str]:
    return [word for before, word in pairwise(["", *arguments]) if word[:1] != "-" and before not in takes_value]


def _printed_files(call: _GitCall, output: str) -> list[str]:
    arguments = list(takewhile(lambda word: word != "--", call.arguments))
    paths = call.arguments[len(arguments) + 1 :]
    if call.action in ("show", "cat-file") and not (call.action == "cat-file" and {"-e", "-s", "-t"} & {*arguments}):
        return [named["path"] for word in _operands(arguments, set()) if (named := _OBJECT.match(word))]
    if call.action in ("blame", "annotate"):
        return paths or _operands(arguments, _TAKES_VALUE["blame"])
    if call.action != "grep":
        return []
    letters = {letter for word in arguments if re.fullmatch(r"-[A-Za-z]+\d*", word) for letter in word[1:]}
    if "h" in letters:
        operands = _operands(arguments, _TAKES_VALUE["grep"])
        return paths or operands[0 if letters & {"e", "f"} else 1 :]
    if "--heading" in arguments and "n" not in letters and "--line-number" not in arguments:
        # Without line numbers, any line may be a heading.
        return [unquoted(name) for line in Lines(output) for name in (line, line.partition(":")[2])]
    return []
