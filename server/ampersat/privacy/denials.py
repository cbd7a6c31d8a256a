"""Decides which paths are denied, by the built-in list, the settings and the rules of each folder on the way down."""

import contextlib
import hashlib
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from ampersat.decoding import decode, with_line_feeds
from ampersat.errors import BinaryError, SettingsError
from ampersat.gitignore import Patterns, Rules
from ampersat.libraries.library import Library
from ampersat.settings.home import config_file
from ampersat.settings.layers import Layer, merge, project_layer
from ampersat.settings.schema import Privacy

ENV_FILES = (".env*", "*.env", "!.env*.example", "!.env*.sample", "!.env*.template", "!example.env", "!sample.env")
DENY_LIST = (
    *ENV_FILES,
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", "!id_*.pub", "*.pem", "*.key", "*.ppk", "*.p8"),
    *("*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", ".gnupg/", ".password-store/", "*.tfstate", "*.tfstate.*"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token"),
    *("**/.aws/credentials", "**/.docker/config.json", "**/.kube/config", "**/.config/gh/hosts.yml"),
    *("**/.cargo/credentials*", "**/.gem/credentials", "credentials.json", "application_default_credentials.json"),
)
_IGNORE_FILE = ".ampersatignore"
_SETTINGS_FILE = os.path.join(".ampersat", "config.toml")
_MAX_BYTES = 1_000_000


class RootNames(Protocol):
    """Converts between absolute paths and the relpaths that users and records have. A workspace's `Roots` does that."""

    @property
    def library(self) -> Library | None: ...

    def relpath(self, path: Path) -> str: ...

    def path(self, relpath: str) -> Path: ...


@dataclass(frozen=True)
class _Written:
    """The rules that one folder holds: its ignore file's lines, its `privacy.deny`, or why they cannot be read."""

    ignored: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    fault: str = ""


@dataclass(frozen=True)
class _Folder:
    """The rules for the entries of one folder, or else the `reason` why all of them are denied.

    A pattern's rank is the index in `sources` of the folder that it is written in. Settings are kept apart from ignore
    files, so that no `!` line can take from them.
    """

    ignored: Rules = field(default_factory=Rules)
    denied: Rules = field(default_factory=Rules)
    sources: tuple[str, ...] = ()
    reason: str | None = None


_NOTHING = _Written()


class Denials:
    """Says why a path is denied. Case does not count, since `.ENV` opens `.env` on most desktops.

    A folder's rules are read when they are first needed and then kept, so the answer for a path never changes. The
    lists in `privacy` are relative to each of the `tops`. `fault` says why a top is denied as a whole, if its rules
    or those above it cannot be read.
    """

    def __init__(self, roots: RootNames, privacy: Privacy, tops: tuple[Path, ...]) -> None:
        self._roots = roots
        self._tops = tuple(f"{_folded(top.as_posix()).rstrip('/')}/" for top in tops)
        self._built_in = Patterns(DENY_LIST)
        self._allowed = Patterns(map(_folded, privacy.allow))
        self._denied = Patterns(_denying(privacy.deny))
        self._written: dict[str, _Written] = {}
        self._folders: dict[str, _Folder] = {}
        for top in tops:
            self._folder(str(top))
        self.fault = next((written.fault for written in self._written.values() if written.fault), None)

    def refusal(self, path: Path) -> str | None:
        """Returns why an absolute path is denied, or None. It goes by the name alone, and follows no link."""
        normal = os.path.normpath(path)
        folder, name = os.path.split(normal)
        if reason := self._refusal_in(self._folder(folder), name, is_folder=False):
            return reason
        whole = _folded(normal.replace(os.sep, "/"))
        names = [f"{whole}/"[len(top) : -1] for top in self._tops if f"{whole}/".startswith(top)] or [whole]
        if any(map(self._denied.matches, names)):
            return "it matches privacy.deny"
        if any(map(self._built_in.matches, names)) and not any(map(self._allowed.matches, names)):
            return f"files of this kind hold secrets; privacy.allow in {config_file()} lets it through"
        return None

    def is_current(self) -> bool:
        """Returns whether the rules that have been read are still those on disk."""
        return all(_read(folder) == written for folder, written in list(self._written.items()))

    def _refusal_in(self, folder: _Folder, name: str, *, is_folder: bool) -> str | None:
        if folder.reason:
            return folder.reason
        kinds = (
            (folder.ignored, "it is listed in", _IGNORE_FILE),
            (folder.denied, "it matches privacy.deny in", _SETTINGS_FILE),
        )
        for rules, verb, file in kinds:
            if (pattern := rules.last_match(_folded(name), is_folder=is_folder)) and pattern.ignores:
                return f"{verb} {self._roots.relpath(Path(folder.sources[pattern.rank], file))}"
        return None

    def _folder(self, path: str) -> _Folder:
        unknown = []
        while path not in self._folders:
            unknown.append(path)
            if path == (path := os.path.dirname(path)):
                break
        folder = self._folders.get(path)
        for below in reversed(unknown):
            folder = self._folders.setdefault(below, self._entered(folder, below))
        return folder or _Folder()

    def _entered(self, parent: _Folder | None, path: str) -> _Folder:
        """Returns a folder's rules, given its parent's. As in git, nothing can be freed below a denied folder."""
        folder, name = _Folder(), os.path.basename(path)
        if parent:
            if reason := self._refusal_in(parent, name, is_folder=True):
                return _Folder(reason=reason)
            folder = _Folder(parent.ignored.inside(_folded(name)), parent.denied.inside(_folded(name)), parent.sources)
        written = self._written.setdefault(path, _read(path))
        if written.fault:
            return _Folder(reason=written.fault)
        if written == _NOTHING:
            return folder
        rank = len(folder.sources)
        ignored, denied = (
            folder.ignored.adding_strictly(written.ignored, rank),
            folder.denied.adding_strictly(written.denied, rank),
        )
        return _Folder(ignored, denied, (*folder.sources, path))


def rules_digest(folders: Iterable[str]) -> str:
    """Returns a hash of the rules that are now written in these folders and in those above them."""
    seen: set[str] = set()
    for folder in folders:
        while folder not in seen:
            seen.add(folder)
            folder = os.path.dirname(folder)
    found = sorted((folder, ascii(written)) for folder in seen if (written := _read(folder)) is not _NOTHING)
    return hashlib.sha256(ascii(found).encode()).hexdigest()


def _folded(text: str) -> str:
    """Removes the differences of case and of accents, which macOS stores as separate characters."""
    if text.isascii():
        return text.lower()
    # In an ASCII locale, Python gives the bytes of a UTF-8 name as surrogates.
    with contextlib.suppress(UnicodeError):
        text = text.encode(errors="surrogateescape").decode()
    return unicodedata.normalize("NFC", text.lower())


def _denying(patterns: Iterable[str]) -> tuple[str, ...]:
    """Drops the `!` lines of `privacy.deny`, since a project must not be able to take from the user's list."""
    return tuple(_folded(line) for line in patterns if not line.startswith("!"))


def _read(folder: str) -> _Written:
    ignore_file, settings_file = f"{folder}{os.sep}{_IGNORE_FILE}", f"{folder}{os.sep}{_SETTINGS_FILE}"
    # `os.access` is the quickest way to learn that a file is missing, and nearly all of these are.
    if "\0" in folder or not (os.access(ignore_file, os.F_OK) or os.access(settings_file, os.F_OK)):
        return _NOTHING
    try:
        layer = Layer("project") if Path(folder, _SETTINGS_FILE) == config_file() else project_layer(Path(folder))
        denied = _denying(merge(Layer("user"), layer).settings.privacy.deny)
        written = _Written(_ignore_lines(Path(folder, _IGNORE_FILE)), denied)
    except SettingsError as error:
        return _Written(fault=str(error))
    for lines, name in ((written.ignored, _IGNORE_FILE), (written.denied, _SETTINGS_FILE)):
        try:
            Rules().adding_strictly(lines, 0)
        except SettingsError as error:
            return _Written(fault=f"in {Path(folder, name)}, {error}")
    return _NOTHING if written == _NOTHING else written


def _ignore_lines(file: Path) -> tuple[str, ...]:
    try:
        if not file.is_file():
            return ()
        if file.stat().st_size > _MAX_BYTES:
            raise SettingsError(f"{file} is over {_MAX_BYTES:,} bytes; deny whole folders instead")
        data = file.read_bytes()
        decoded = decode(data, str(file))
    except (OSError, BinaryError) as error:
        raise SettingsError(f"{file} cannot be read: {error}") from None
    # A wrong guess must not lift a denial, and one stray byte makes a UTF-8 file a guess. So both readings count.
    as_utf8 = data.decode("utf-8-sig", "replace") if decoded.uncertain_encoding else ""
    return tuple(_folded(with_line_feeds(f"{decoded.text}\n{as_utf8}")).split("\n"))
