"""Asks a server about its models. Each API keeps the facts in a different place, and many give none."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence

import msgspec

from ampersat.backends.interface import Json, Rates
from ampersat.backends.json_values import number
from ampersat.backends.keys import Keys
from ampersat.backends.models.listed_prices import listed_rates
from ampersat.backends.providers import endpoint, is_ollama_cloud, vendor, without_variant
from ampersat.errors import ModelError
from ampersat.settings.provider import Provider

CONNECT_SECONDS = 2
READ_SECONDS = 5

FetchJson = Callable[..., Json]
"""A function that requests a URL, posting a body if given one. It returns the response's JSON object, or else {}."""


class ModelInfo(msgspec.Struct, frozen=True, rename={"max_window": "most"}):
    """What a server says about one model. A field is None where the server does not say.

    `window` is the size that the model is set up with, and `max_window` the largest that it could be given.
    `is_ollama` marks an Ollama that is reached through its OpenAI-compatible API. `rename` gives a cache file's key.
    `takes_effort` says whether it can be told how hard to think.
    """

    name: str
    window: int | None = None
    max_window: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    vision: bool | None = None
    free: bool = False
    is_ollama: bool = False
    takes_effort: bool | None = None
    rates: Rates | None = None


def list_models(keys: Keys, name: str, provider: Provider) -> tuple[ModelInfo, ...] | None:
    """Returns the server's chat models, with the likeliest choice first, or None if it cannot be asked."""
    with _fetching(keys, name, provider) as fetch:
        return _ollama_models(provider, fetch) if provider.api == "ollama" else _listed_models(provider, fetch)
    return None


def model_info(keys: Keys, name: str, provider: Provider, model: str) -> ModelInfo | None:
    """Returns what the server says about one model, or None if it cannot be asked."""
    with _fetching(keys, name, provider) as fetch:
        if provider.api == "ollama":
            return _ollama_model(provider, fetch, model)
        if vendor(provider) == "gemini":
            native = endpoint(provider, f"/models/{model}", under="/openai")
            data = fetch(native, headers={"x-goog-api-key": keys.get(name, provider)} | provider.extra_headers)
            return ModelInfo(
                model,
                _first_number(data, "inputTokenLimit"),
                max_output=_first_number(data, "outputTokenLimit"),
                takes_effort=_first_flag(data, "thinking"),
            )
        found = entry_for(model, _listed_models(provider, fetch)) or ModelInfo(model)
        return found if vendor(provider) else _with_properties(found, fetch(endpoint(provider, "/props", under="/v1")))
    return None


def entry_for(model: str, listed: Sequence[ModelInfo]) -> ModelInfo | None:
    """Finds a model in a server's list.

    A name may be a variant or an alias of a listed one, and a server with only one model accepts any name.
    """
    alike = re.compile(rf"{re.escape(without_variant(model))}(-\d{{8}}|:latest)?")
    similar = (info for info in listed if alike.fullmatch(info.name) or len(listed) == 1)
    return next((info for info in listed if info.name == model), None) or next(similar, None)


@contextlib.contextmanager
def _fetching(keys: Keys, name: str, provider: Provider) -> Iterator[FetchJson]:
    """Provides the function that makes requests. Any failure ends the block silently.

    That includes a missing key, and an answer of the wrong shape.
    """
    import httpx

    from ampersat.backends.http import connection

    def fetch(url: str, body: Json = None, headers: Json = None) -> Json:
        fields = headers or connection.headers(keys, name, provider)
        with httpx.Client(timeout=timeout, **connection.options(provider)) as client:
            response = client.request("POST" if body else "GET", url, json=body, headers=fields)
        # A vendor's answer is kept for a day, so its refusal, as for a missing header, must not pass for one.
        if response.status_code in (401, 429, 502, 503, 504, *((400, 403, 500) if vendor(provider) else ())):
            response.raise_for_status()
        with contextlib.suppress(ValueError):
            if response.is_success and isinstance(answer := response.json(), dict):
                return answer
        return {}

    timeout = httpx.Timeout(READ_SECONDS, connect=CONNECT_SECONDS)
    wrong_shape = (AttributeError, LookupError, TypeError, ValueError)
    with contextlib.suppress(httpx.HTTPError, httpx.InvalidURL, ModelError, ImportError, OSError, *wrong_shape):
        yield fetch


def _first_number(data: Json, *paths: str) -> int | None:
    """Returns the first positive number at any of the dotted paths, such as "meta.n_ctx"."""
    return next(filter(None, (number(data, *path.split(".")) for path in paths)), None)


def _first_flag(data: Json, *paths: str) -> bool | None:
    for path in paths:
        value = data
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, bool):
            return value
    return None


def _listed_models(provider: Provider, fetch: FetchJson) -> tuple[ModelInfo, ...]:
    if provider.api == "anthropic":
        url = endpoint(provider, "/v1/models", under="/v1")
        url += "?limit=1000" if vendor(provider) else ""
    else:
        url = endpoint(provider, "/models")
    newest_first = sorted(fetch(url).get("data") or (), key=lambda data: -number(data, "created"))
    return tuple(_parse_entry(data) for data in newest_first if data.get("lifecycle") != "retired")


def _parse_entry(data: Json) -> ModelInfo:
    parameters, inputs = data.get("supported_parameters"), (data.get("architecture") or {}).get("input_modalities")
    windows = ("meta.n_ctx", "max_model_len", "max_input_tokens", "context_length", "context_window")
    return ModelInfo(
        data["id"].removeprefix("models/"),
        window=_first_number(data, *windows),
        max_output=_first_number(data, "max_tokens", "top_provider.max_completion_tokens", "max_completion_tokens"),
        tools="tools" in parameters if parameters else None,
        vision="image" in inputs
        if inputs
        else _first_flag(data, "capabilities.image_input.supported", "supports_image_in"),
        free=data.get("owned_by") in ("llamacpp", "vllm", "sglang"),
        is_ollama=data.get("owned_by") == "library",
        takes_effort=not {"reasoning", "reasoning_effort"}.isdisjoint(parameters)
        if parameters
        else _first_flag(data, "capabilities.effort.supported"),
        rates=listed_rates(data.get("pricing")),
    )


def _with_properties(found: ModelInfo, data: Json) -> ModelInfo:
    """Adds the facts from llama-server's `/props`. That server silently drops tools if its chat template lacks them."""
    if not (window := _first_number(data, "default_generation_settings.n_ctx")):
        return found
    tools, vision = _first_flag(data, "chat_template_caps.supports_tools"), _first_flag(data, "modalities.vision")
    return msgspec.structs.replace(found, window=window, tools=tools, vision=vision, free=True)


def _is_cloud(provider: Provider, name: str, data: Json) -> bool:
    return bool(data.get("remote_host")) or is_ollama_cloud(provider, name)


def _ollama_models(provider: Provider, fetch: FetchJson) -> tuple[ModelInfo, ...]:
    """Lists Ollama's chat models. Loaded ones come first, and the rest stay in Ollama's order, newest first."""
    loaded = {data["name"] for data in fetch(endpoint(provider, "/api/ps", under="/v1")).get("models") or ()}
    pulled = fetch(endpoint(provider, "/api/tags", under="/v1")).get("models") or ()
    return tuple(
        ModelInfo(data["name"].removesuffix(":latest"), free=not _is_cloud(provider, data["name"], data))
        for data in sorted(pulled, key=lambda data: data["name"] not in loaded)
        if not re.search("embed|bert", f"{data['name']} {(data.get('details') or {}).get('family')}")
    )


def _ollama_model(provider: Provider, fetch: FetchJson, model: str) -> ModelInfo:
    data = fetch(endpoint(provider, "/api/show", under="/v1"), {"model": model})
    facts, capabilities = data.get("model_info") or {}, data.get("capabilities")
    chosen = re.search(r"^num_ctx\s+(\d+)", data.get("parameters") or "", re.MULTILINE)
    return ModelInfo(
        model,
        window=int(chosen[1]) if chosen else None,
        max_window=number(facts, f"{facts.get('general.architecture')}.context_length") or None,
        tools="tools" in capabilities if capabilities else None,
        vision="vision" in capabilities if capabilities else None,
        free=not _is_cloud(provider, model, data),
        takes_effort="thinking" in capabilities if capabilities else None,
    )
