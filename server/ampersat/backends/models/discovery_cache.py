"""Caches what servers say about their models, so that typing never waits for the same answer twice."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from ampersat.backends import cache
from ampersat.backends.keys import Keys
from ampersat.backends.models import discovery
from ampersat.backends.models.discovery import ModelInfo
from ampersat.backends.providers import is_loopback, vendor
from ampersat.settings.provider import Provider

# How long an answer, or a failure to get one, is cached. A server on this machine is quick to ask and often restarted.
LOOPBACK_SECONDS = 5
REMOTE_SECONDS = 60
VENDOR_SECONDS = 24 * 3600


class _Answer(msgspec.Struct, frozen=True, rename={"models": "offers", "received_at": "heard_at"}):
    """What a server said. `rename` gives the keys that the cache files have."""

    models: tuple[ModelInfo, ...]
    received_at: float


@dataclass(frozen=True)
class _Attempt:
    """The last try at asking a server. If it `failed`, `answer` is from an earlier try."""

    answer: _Answer | None
    made_at: float
    failed: bool
    had_key: bool


class DiscoveryCache:
    """Asks servers about their models, and remembers the answers in memory and on disk."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._attempts: dict[tuple[object, ...], _Attempt] = {}
        self._locks: dict[tuple[object, ...], threading.Lock] = {}

    def model_info(self, name: str, provider: Provider, model: str, *, online: bool) -> ModelInfo | None:
        """Returns what the server says about a model. While it is down, its last answer is used."""

        def ask() -> tuple[ModelInfo, ...] | None:
            found = discovery.model_info(self._keys, name, provider, model)
            return (found,) if found else None

        answer = self._latest(name, provider, model, ask, online=online).answer
        return answer.models[0] if answer and answer.models else None

    def list_models(self, name: str, provider: Provider, *, online: bool) -> tuple[ModelInfo, ...]:
        """Returns the server's chat models, or none while it is down."""
        attempt = self._latest(
            name, provider, None, lambda: discovery.list_models(self._keys, name, provider), online=online
        )
        return attempt.answer.models if attempt.answer and not attempt.failed else ()

    def _latest(
        self,
        name: str,
        provider: Provider,
        model: str | None,
        ask: Callable[[], tuple[ModelInfo, ...] | None],
        *,
        online: bool,
    ) -> _Attempt:
        """Returns the last attempt, after making a new one if it is stale and `online` is set.

        A remote server that this process has already asked is asked again in the background, unless a key has come or
        gone since.
        """
        cache_key = (provider.api, provider.base_url, model)
        slot = (name, *cache_key)
        loopback = is_loopback(provider)

        def has_key() -> bool:
            return self._keys.known(name, provider) is not None

        def is_fresh(attempt: _Attempt) -> bool:
            if attempt.failed and has_key() != attempt.had_key:
                return False
            if attempt.failed and provider.api_key_command and not has_key():
                # The key command may prompt for a password. Once the user has declined, only a send runs it again.
                return True
            lifetime = (
                LOOPBACK_SECONDS
                if loopback
                else VENDOR_SECONDS
                if vendor(provider) and not attempt.failed
                else REMOTE_SECONDS
            )
            return 0 <= time.time() - attempt.made_at < lifetime

        def current() -> _Attempt:
            if slot in self._attempts:
                return self._attempts[slot]
            answer = cache.load(_Answer, *cache_key)
            return _Attempt(answer, answer.received_at if answer and not loopback else 0, failed=False, had_key=False)

        def renew() -> _Attempt:
            with self._locks.setdefault(slot, threading.Lock()):
                if not is_fresh(before := current()):
                    models, now = ask(), time.time()
                    answer = before.answer if models is None else _Answer(models, now)
                    self._attempts[slot] = _Attempt(answer, now, models is None, has_key())
                    if models is not None and not (loopback and before.answer and before.answer.models == models):
                        cache.store(answer, *cache_key)
                return current()

        attempt = current()
        if not online or is_fresh(attempt):
            return attempt
        if slot in self._attempts and not loopback and attempt.had_key == has_key():
            if not self._locks[slot].locked():
                threading.Thread(target=renew, daemon=True).start()
            return attempt
        return renew()
