"""Asking a server what it offers. Each API says it in its own place, and many say nothing."""

import contextlib
import re
from collections.abc import Callable, Iterator

import msgspec

from ampersat.backends.interface import Json
from ampersat.backends.json_values import number
from ampersat.backends.keys import Keys
from ampersat.backends.providers import endpoint, vendor
from ampersat.errors import ModelError
from ampersat.settings.provider import Provider

CONNECT_SECONDS = 2
READ_SECONDS = 5

Ask = Callable[..., Json]
"""Takes an address and perhaps a body to post. It gives the JSON object that came back, or else an empty one."""


class ModelInfo(msgspec.Struct, frozen=True, rename={"max_window": "most"}):
    """What a server says about one model. A field is None where the server does not say.

    `window` is the size that the model is set up with, and `max_window` the largest that it could be given.
    `is_ollama` marks an Ollama that is reached through its OpenAI-compatible API. `rename` gives a cache file's key.
    """

    name: str
    window: int | None = None
    max_window: int | None = None
    max_output: int | None = None
    tools: bool | None = None
    vision: bool | None = None
    free: bool = False
    is_ollama: bool = False


def list_models(keys: Keys, name: str, provider: Provider) -> tuple[ModelInfo, ...] | None:
    """The models that can chat, the likeliest first. None if the server cannot be asked."""
    with _asking(keys, name, provider) as ask:
        return _ollama_models(provider, ask) if provider.api == "ollama" else _listed(provider, ask)
    return None


def model_info(keys: Keys, name: str, provider: Provider, model: str) -> ModelInfo | None:
    """None if the server cannot be asked."""
    with _asking(keys, name, provider) as ask:
        if provider.api == "ollama":
            return _ollama_model(provider, ask, model)
        if vendor(provider) == "gemini":
            native = endpoint(provider, f"/models/{model}", under="/openai")
            said = ask(native, headers={"x-goog-api-key": keys.get(name, provider)})
            return ModelInfo(model, _first(said, "inputTokenLimit"), max_output=_first(said, "outputTokenLimit"))
        listed = _listed(provider, ask)
        # An alias stands for a dated model, and a server with one model answers to any name.
        alike = (
            o for o in listed if re.fullmatch(rf"{re.escape(model)}(-\d{{8}}|:latest)", o.name) or len(listed) == 1
        )
        found = next((o for o in listed if o.name == model), None) or next(alike, ModelInfo(model))
        return found if vendor(provider) else _with_properties(found, ask(endpoint(provider, "/props", under="/v1")))
    return None


@contextlib.contextmanager
def _asking(keys: Keys, name: str, provider: Provider) -> Iterator[Ask]:
    """Leaves the block at any failure, a missing key and an answer of the wrong shape included."""
    import httpx

    from ampersat.backends.http import connection

    def ask(url: str, body: Json = None, headers: Json = None) -> Json:
        fields = headers or connection.headers(keys, name, provider)
        with httpx.Client(timeout=timeout, **connection.options(provider)) as client:
            response = client.request("POST" if body else "GET", url, json=body, headers=fields)
        if response.status_code in (401, 429, 502, 503, 504):
            response.raise_for_status()
        with contextlib.suppress(ValueError):
            if response.is_success and isinstance(answer := response.json(), dict):
                return answer
        return {}

    timeout = httpx.Timeout(READ_SECONDS, connect=CONNECT_SECONDS)
    wrong_shape = (AttributeError, LookupError, TypeError, ValueError)
    with contextlib.suppress(httpx.HTTPError, httpx.InvalidURL, ModelError, ImportError, OSError, *wrong_shape):
        yield ask


def _first(said: Json, *places: str) -> int | None:
    return next(filter(None, (number(said, *place.split(".")) for place in places)), None)


def _flag(said: Json, *places: str) -> bool | None:
    for place in places:
        value = said
        for key in place.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, bool):
            return value
    return None


def _listed(provider: Provider, ask: Ask) -> tuple[ModelInfo, ...]:
    if provider.api == "anthropic":
        url = endpoint(provider, "/v1/models", under="/v1")
        url += "?limit=1000" if vendor(provider) else ""
    else:
        url = endpoint(provider, "/models")
    newest_first = sorted(ask(url).get("data") or (), key=lambda said: -number(said, "created"))
    return tuple(_entry(said) for said in newest_first if said.get("lifecycle") != "retired")


def _entry(said: Json) -> ModelInfo:
    parameters, inputs = said.get("supported_parameters"), (said.get("architecture") or {}).get("input_modalities")
    windows = ("meta.n_ctx", "max_model_len", "max_input_tokens", "context_length", "context_window")
    return ModelInfo(
        said["id"].removeprefix("models/"),
        window=_first(said, *windows),
        max_output=_first(said, "max_tokens", "top_provider.max_completion_tokens", "max_completion_tokens"),
        tools="tools" in parameters if parameters else None,
        vision="image" in inputs if inputs else _flag(said, "capabilities.image_input.supported", "supports_image_in"),
        free=said.get("owned_by") in ("llamacpp", "vllm", "sglang"),
        is_ollama=said.get("owned_by") == "library",
    )


def _with_properties(found: ModelInfo, said: Json) -> ModelInfo:
    """llama-server's `/props`. It silently drops tools that its chat template cannot show."""
    if not (window := _first(said, "default_generation_settings.n_ctx")):
        return found
    tools, vision = _flag(said, "chat_template_caps.supports_tools"), _flag(said, "modalities.vision")
    return msgspec.structs.replace(found, window=window, tools=tools, vision=vision, free=True)


def _is_cloud(name: str, said: Json) -> bool:
    return bool(said.get("remote_host")) or name.endswith((":cloud", "-cloud"))


def _ollama_models(provider: Provider, ask: Ask) -> tuple[ModelInfo, ...]:
    """One that is loaded comes first; Ollama lists the rest newest first."""
    loaded = {said["name"] for said in ask(endpoint(provider, "/api/ps", under="/v1")).get("models") or ()}
    pulled = ask(endpoint(provider, "/api/tags", under="/v1")).get("models") or ()
    return tuple(
        ModelInfo(said["name"].removesuffix(":latest"), free=not _is_cloud(said["name"], said))
        for said in sorted(pulled, key=lambda said: said["name"] not in loaded)
        if not re.search("embed|bert", f"{said['name']} {(said.get('details') or {}).get('family')}")
    )


def _ollama_model(provider: Provider, ask: Ask, model: str) -> ModelInfo:
    said = ask(endpoint(provider, "/api/show", under="/v1"), {"model": model})
    facts, able = said.get("model_info") or {}, said.get("capabilities")
    chosen = re.search(r"^num_ctx\s+(\d+)", said.get("parameters") or "", re.MULTILINE)
    return ModelInfo(
        model,
        window=int(chosen[1]) if chosen else None,
        max_window=number(facts, f"{facts.get('general.architecture')}.context_length") or None,
        tools="tools" in able if able else None,
        vision="vision" in able if able else None,
        free=not _is_cloud(model, said),
    )
