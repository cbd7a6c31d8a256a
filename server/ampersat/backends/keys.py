"""Finds API keys in the editor, a command's output or the environment. They are only ever sent in headers."""

import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from ampersat.backends.providers import HOSTED, vendor
from ampersat.errors import ApiKeyError, ModelError
from ampersat.processes.programs import find_program
from ampersat.settings.home import config_file
from ampersat.settings.provider import Provider

# Long enough to unlock a password manager.
COMMAND_SECONDS = 120
# Local servers take any word for a key, and hiding a word such as "none" would garble their messages.
_SHORTEST_SECRET = 8
# The SDKs send the tokens in these as `Authorization: Bearer`, even on Anthropic's API.
_BEARER_VARIABLES = ("ANTHROPIC_AUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_KEY_HEADERS = {"authorization", "x-api-key", "api-key"}
_OTHER_VARIABLES = {
    "ANTHROPIC_API_KEY": ("ANTHROPIC_AUTH_TOKEN",),
    "GEMINI_API_KEY": ("GOOGLE_API_KEY",),
    "MOONSHOT_API_KEY": ("KIMI_API_KEY",),
    "ZAI_API_KEY": ("GLM_API_KEY", "ZHIPUAI_API_KEY"),
}


class Keys:
    """The API keys that this process knows. They stay in memory. Methods take a provider's name and its settings."""

    def __init__(self) -> None:
        self._from_editor: dict[str, str] = {}
        self._from_commands: dict[tuple[str, ...], str] = {}
        self._used: set[str] = set()
        self._running_command = threading.Lock()

    def set_from_editor(self, keys: Mapping[str, object]) -> None:
        """Replaces the keys that the editor holds, which are given by provider."""
        self._from_editor = {name: key.strip() for name, key in keys.items() if isinstance(key, str) and key.strip()}

    def add_from_editor(self, name: str, key: str) -> None:
        self.set_from_editor({**self._from_editor, name: key})

    def known(self, name: str, provider: Provider) -> str | None:
        """Returns the key if it is known without running a command."""
        if key := self._from_editor.get(name):
            return key
        if provider.api_key_command:
            return self._from_commands.get(provider.api_key_command)
        variable = self._variable(name, provider)
        return os.environ[variable].strip() if variable else None

    def _variable(self, name: str, provider: Provider) -> str | None:
        """Returns the environment variable that the key comes from, if it does."""
        usual = provider.api_key_env or ("OLLAMA_API_KEY" if name == "ollama" else None)
        if not usual or name in self._from_editor or provider.api_key_command:
            return None
        variables = (usual, *_OTHER_VARIABLES.get(usual, ()))
        return next((variable for variable in variables if os.environ.get(variable, "").strip()), None)

    def header(self, name: str, provider: Provider) -> dict[str, str]:
        """Returns the header that carries the key, if there is one. It blocks while a key command runs."""
        if not (key := self.get(name, provider)):
            return {}
        # The version of Anthropic's API that we use, which servers that imitate it know too, has a header of its own.
        if provider.api == "anthropic" and self._variable(name, provider) not in _BEARER_VARIABLES:
            return {"x-api-key": key}
        return {"Authorization": f"Bearer {key}"}

    def get(self, name: str, provider: Provider) -> str | None:
        """Returns the key, or None if the provider needs none. It blocks while a key command runs."""
        # A server may repeat a header's whole value, or only the token in `Bearer TOKEN`.
        self._used |= {part for value in provider.extra_headers.values() for part in (value, value.rpartition(" ")[2])}
        key = self.known(name, provider)
        if key is None and provider.api_key_command:
            with self._running_command:
                key = self._from_commands.get(provider.api_key_command) or _run(provider.api_key_command)
                self._from_commands[provider.api_key_command] = key
        if key is None:
            # A built-in provider that was pointed at a gateway may need none.
            inherited = name in HOSTED and provider.api_key_env == HOSTED[name].api_key_env
            needed = vendor(provider) or (provider.api_key_env and not inherited)
            if needed and not _KEY_HEADERS & provider.extra_headers.keys():
                how = f"set {provider.api_key_env}, or add" if provider.api_key_env else "add api_key_env or"
                place = f"under [providers.{name}] in {config_file()}"
                raise ApiKeyError(f"{name} needs a key", f"{how} api_key_command {place}", name)
            return None
        self._used.add(key)
        if not (key.isascii() and key.isprintable()):
            raise ApiKeyError(
                f"{self.origin(name, provider)} has characters that no key has", "copy the key again", name
            )
        return key

    def forget(self, provider: Provider) -> None:
        """Makes the key command run again for the next request, since a key that was refused may have expired."""
        self._from_commands.pop(provider.api_key_command, None)

    def origin(self, name: str, provider: Provider) -> str:
        """Says where the key comes from, for an error message."""
        if _KEY_HEADERS & provider.extra_headers.keys():
            return f"the key among the extra headers of {name}"
        if name in self._from_editor:
            return f"the key for {name} that the editor holds"
        if provider.api_key_command:
            return "the key that api_key_command prints"
        if variable := self._variable(name, provider):
            return f"the key in {variable}"
        return f"api_key_env under [providers.{name}] in {config_file()}"

    def redact(self, text: str) -> str:
        """Removes every key and extra header that has been used from a text. Servers repeat those that they refuse."""
        for key in sorted(self._used, key=len, reverse=True):
            if len(key) >= _SHORTEST_SECRET:
                text = text.replace(key, "[key]")
        return text


def _run(command: tuple[str, ...]) -> str:
    """Runs a key command and returns its first line. Errors never quote its output, which may be secret."""
    failure = f"api_key_command ({command[0]})"
    try:
        done = subprocess.run(
            [find_program(command[0]), *command[1:]],
            cwd=Path.home(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=COMMAND_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"{failure} took over {COMMAND_SECONDS} s; run it in a terminal to see why") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it is not a valid command"
        raise ModelError(f"{failure} cannot run ({cause}); correct it in {config_file()}") from None
    lines = done.stdout.decode("utf-8-sig", "replace").strip().splitlines()
    if done.returncode or not lines:
        cause = f"exited with code {done.returncode}" if done.returncode else "printed nothing"
        raise ModelError(f"{failure} {cause}; run it in a terminal to see why")
    return lines[0].strip()
