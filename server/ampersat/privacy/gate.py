"""The privacy gate, which refuses denied files and masks secrets before anything is sent."""

import functools
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ampersat.decoding import decode, well_formed, with_line_feeds
from ampersat.errors import BinaryError, DeniedError, HookError, SettingsError
from ampersat.gitignore import Patterns
from ampersat.privacy.masks import Secret, masked
from ampersat.privacy.secrets import find_secrets
from ampersat.settings.home import config_file
from ampersat.settings.schema import Privacy

DENY_LIST = (
    *(".env*", "*.env", "!.env*.example", "!.env*.sample", "!.env*.template", "!example.env", "!sample.env"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", "!id_*.pub", "*.pem", "*.key", "*.ppk", "*.p8"),
    *("*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", ".gnupg/", ".password-store/", "*.tfstate", "*.tfstate.*"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".vault-token"),
    *("**/.aws/credentials", "**/.docker/config.json", "**/.kube/config", "**/.config/gh/hosts.yml"),
    *("**/.cargo/credentials*", "**/.gem/credentials", "credentials.json", "application_default_credentials.json"),
)
_HOOK_SECONDS = 20
_PATTERN_SECONDS = 2
_MAX_REMEMBERED = 20_000


class PathNames(Protocol):
    """Gives the name by which a refusal refers to a file. A workspace's `Roots` does that."""

    def relpath(self, path: Path) -> str: ...


@dataclass(frozen=True)
class Hook:
    """A command that redacts text from its standard input to its standard output. It runs in `folder`."""

    command: tuple[str, ...]
    folder: Path


def ignore_file_lines(root: Path) -> tuple[str, ...]:
    """Returns the lines of a folder's `.ampersatignore`. Raises SettingsError if it exists but is unreadable."""
    file = root / ".ampersatignore"
    try:
        data = file.read_bytes() if file.is_file() else b""
        if not data:
            return ()
        decoded = decode(data, str(file))
    except (OSError, BinaryError) as error:
        raise SettingsError(f"{file} cannot be read, so nothing is sent: {error}") from None
    # A wrong guess must not lift a denial, and one stray byte makes a UTF-8 file a guess. So both readings count.
    as_utf8 = data.decode("utf-8-sig", "replace") if decoded.uncertain_encoding else ""
    return tuple(with_line_feeds(f"{decoded.text}\n{as_utf8}" if as_utf8 else decoded.text).split("\n"))


class Gate:
    """Applies one set of privacy settings to paths and to text.

    Paths are compared without case, since `.ENV` opens `.env` on most desktops.
    """

    def __init__(
        self, roots: PathNames, privacy: Privacy, hooks: tuple[Hook, ...], ignored: Mapping[Path, tuple[str, ...]]
    ) -> None:
        """`ignored` holds the lines of .ampersatignore for each root, and for each repository that holds a root."""
        self._roots = roots
        self.privacy = privacy
        self.hooks = hooks
        self.ignore_lines = ignored
        self._built_in = Patterns(DENY_LIST)
        self._allowed = Patterns(line.lower() for line in privacy.allow)
        # A project adds to the user's list, so it must not be able to take from it with `!`.
        self._denied = Patterns(line.lower() for line in privacy.deny if not line.startswith("!"))
        self._ignored = {top: Patterns(map(str.lower, lines)) for top, lines in ignored.items()}
        self._without_secrets: set[tuple[int, int]] = set()
        self._filtered = functools.lru_cache(maxsize=1024)(self._filter)

    def is_for(self, privacy: Privacy, hooks: tuple[Hook, ...], ignored: Mapping[Path, tuple[str, ...]]) -> bool:
        """Returns whether this gate was made from these settings, and so can be kept."""
        return (privacy, hooks, ignored) == (self.privacy, self.hooks, self.ignore_lines)

    def refusal(self, path: Path) -> str | None:
        """Returns why an absolute path is refused, or None. It goes by the name alone, and follows no link."""
        within = {top: path.relative_to(top).as_posix().lower() for top in self._ignored if path.is_relative_to(top)}
        names = list(within.values()) or [path.as_posix().lower().lstrip("/")]
        if any(self._ignored[top].matches(name) for top, name in within.items()):
            return "it is listed in .ampersatignore"
        if any(map(self._denied.matches, names)):
            return "it matches privacy.deny"
        if any(map(self._built_in.matches, names)) and not any(map(self._allowed.matches, names)):
            return f"files of this kind hold secrets; privacy.allow in {config_file()} lets it through"
        return None

    def check(self, path: Path) -> Path:
        """Returns the resolved path. Raises DeniedError if either that or the given path is refused."""
        resolved = Path(os.path.realpath(path))
        for name in dict.fromkeys((path, resolved)):
            if reason := self.refusal(name):
                target = "" if name == path else f" (a link to {self._roots.relpath(name)})"
                raise DeniedError(f"{self._roots.relpath(path)}{target} is not sent: {reason}")
        return resolved

    def mask(self, text: str) -> str:
        """Masks secrets. It is pure, keeps the number of lines, and changes nothing in text that it has masked."""
        key = hash(text), len(text)
        if key in self._without_secrets:
            return text
        result = self._mask(text)
        if len(self._without_secrets) >= _MAX_REMEMBERED:
            self._without_secrets.clear()
        if result == text:
            self._without_secrets.add(key)
        return result

    def clean(self, text: str) -> str:
        """Prepares text for sending: masks it, then runs the hooks on it. It blocks while a hook runs."""
        text = self.mask(text)
        return self._filtered(text) if self.hooks and text else text

    def _mask(self, text: str) -> str:
        text = well_formed(text)
        if self.privacy.mask:
            text = masked(text, find_secrets(text))
        for pattern in self.privacy.mask_patterns:
            text = _mask_pattern(pattern, text)
        return text

    def _filter(self, text: str) -> str:
        for hook in self.hooks:
            text = _run(hook, text)
        return text


def _mask_pattern(pattern: str, text: str) -> str:
    """Masks the matches of one of the user's patterns, except inside existing masks."""
    import regex

    try:
        matches = regex.finditer(pattern, text, flags=regex.MULTILINE, timeout=_PATTERN_SECONDS)
        return masked(text, (Secret(*found.span(), "pattern") for found in matches))
    except regex.error as error:
        raise SettingsError(f"privacy.mask_patterns: {pattern} is not a valid regular expression ({error})") from None
    except TimeoutError:
        raise SettingsError(f"privacy.mask_patterns: {pattern} ran for {_PATTERN_SECONDS} s; simplify it") from None


def _run(hook: Hook, text: str) -> str:
    """Passes text through a hook. Its error output may quote a secret, so that is never shown."""
    failed = f"nothing was sent: the redaction hook `{' '.join(hook.command)}`"
    try:
        done = subprocess.run(
            hook.command, cwd=hook.folder, input=text.encode(), capture_output=True, timeout=_HOOK_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise HookError(f"{failed} ran for over {_HOOK_SECONDS} s; fix it or remove privacy.hook") from None
    except (OSError, ValueError) as error:
        raise HookError(f"{failed} cannot start ({error}); fix it or remove privacy.hook") from None
    if done.returncode:
        raise HookError(f"{failed} exited with {done.returncode}; run it by hand to see why")
    filtered = with_line_feeds(done.stdout.decode(errors="replace"))
    return filtered if text.endswith("\n") else filtered.removesuffix("\n")
