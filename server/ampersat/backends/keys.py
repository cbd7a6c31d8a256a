"""API keys: from the editor, a command or the environment. They are held here and go only into headers."""

import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from ampersat.backends.providers import HOSTED, vendor
from ampersat.errors import ModelError
from ampersat.settings.home import config_file
from ampersat.settings.provider import Provider

# Long enough to unlock a password manager.
COMMAND_SECONDS = 120
# Local servers take any word for a key, and hiding a word such as "none" would garble their messages.
_SHORTEST_SECRET = 8
_OTHER_VARIABLES = {
    "GEMINI_API_KEY": ("GOOGLE_API_KEY",),
    "MOONSHOT_API_KEY": ("KIMI_API_KEY",),
    "ZAI_API_KEY": ("GLM_API_KEY", "ZHIPUAI_API_KEY"),
}

_given: dict[str, str] = {}
_printed: dict[tuple[str, ...], str] = {}
_used: set[str] = set()
_asking = threading.Lock()


def set_keys(keys: Mapping[str, str]) -> None:
    """The keys that the editor holds, by provider. They replace those given before."""
    _given.clear()
    _given.update({name: key.strip() for name, key in keys.items() if isinstance(key, str) and key.strip()})


def known_key(name: str, provider: Provider) -> str | None:
    """The key, if it is known without running anything."""
    if name in _given:
        return _given[name]
    if provider.api_key_command:
        return _printed.get(provider.api_key_command)
    variables = (provider.api_key_env, *_OTHER_VARIABLES.get(provider.api_key_env, ())) if provider.api_key_env else ()
    return next(filter(None, (os.environ.get(variable, "").strip() for variable in variables)), None)


def key_for(name: str, provider: Provider) -> str | None:
    """None if the provider needs no key. It blocks while a key command runs."""
    key = known_key(name, provider)
    if key is None and provider.api_key_command:
        with _asking:
            key = _printed.get(provider.api_key_command) or _run(provider.api_key_command)
            _printed[provider.api_key_command] = key
    if key is None:
        # A built-in provider that was pointed at a gateway may need none.
        inherited = name in HOSTED and provider.api_key_env == HOSTED[name].api_key_env
        if vendor(provider) or (provider.api_key_env and not inherited):
            how = f"set {provider.api_key_env}, or add" if provider.api_key_env else "add api_key_env or"
            raise ModelError(f"{name} needs a key; {how} api_key_command under [providers.{name}] in {config_file()}")
        return None
    _used.add(key)
    if not (key.isascii() and key.isprintable()):
        raise ModelError(f"{origin(name, provider)} has characters that no key has; copy the key again")
    return key


def _run(command: tuple[str, ...]) -> str:
    """What it prints may be secret even when it fails, so none of that is repeated."""
    failure = f"api_key_command ({command[0]})"
    try:
        done = subprocess.run(
            [os.path.expanduser(command[0]), *command[1:]],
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


def forget(provider: Provider) -> None:
    """A refused key may have expired, so its command runs again for the next request."""
    _printed.pop(provider.api_key_command, None)


def origin(name: str, provider: Provider) -> str:
    if name in _given:
        return f"the key for {name} that the editor holds"
    if provider.api_key_command:
        return "the key that api_key_command prints"
    if known_key(name, provider):
        return f"the key in {provider.api_key_env}"
    return f"api_key_env under [providers.{name}] in {config_file()}"


def without_keys(text: str) -> str:
    """Servers repeat a refused key in their messages."""
    for key in sorted(_used, key=len, reverse=True):
        if len(key) >= _SHORTEST_SECRET:
            text = text.replace(key, "[key]")
    return text
