"""Fetches embedding vectors from a provider's API."""

from collections.abc import Sequence

import httpx
import msgspec

from ampersat.backends import providers
from ampersat.backends.http import connection
from ampersat.backends.http.error_responses import excerpt
from ampersat.backends.keys import Keys
from ampersat.errors import ModelError, RetryableError
from ampersat.privacy.gate import Released
from ampersat.settings.provider import Provider


class _Item(msgspec.Struct):
    embedding: list[float]
    index: int | None = None


class _Answer(msgspec.Struct):
    """The body of a response. OpenAI's form has `data`, and Ollama's has `embeddings`."""

    data: list[_Item] = []
    embeddings: list[list[float]] = []


def embed(
    keys: Keys, name: str, provider: Provider, model: str, released: Released[Sequence[str]], seconds: float
) -> list[list[float]]:
    """Returns one vector for each text. It blocks.

    `name` is the provider's name, and `seconds` is the timeout.
    """
    if provider.api in ("anthropic", "command", "acp"):
        raise ModelError(f"{name} has no embeddings endpoint; name another provider in `embeddings`")
    # Servers refuse an empty text.
    texts = [" ".join(text.split()) or "-" for text in released.value]
    url = providers.endpoint(provider, *(["/api/embed"] if provider.api == "ollama" else ["/embeddings"]))
    try:
        with httpx.Client(timeout=seconds, **connection.options(provider)) as client:
            body = msgspec.json.encode({"model": model, "input": texts})
            response = client.post(url, content=body, headers=connection.headers(keys, name, provider))
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, ValueError) as error:
        cause = excerpt(keys.redact(str(error))) or "no answer"
        raise ModelError(
            f"{providers.display_address(provider)} gave no embeddings ({cause}); check its server"
        ) from None
    if not response.is_success:
        message = f"{name}/{model} answered {response.status_code}: {excerpt(keys.redact(response.text))}"
        if response.status_code == 429 or response.is_server_error:
            raise RetryableError(message, "try again later")
        raise ModelError(f"{message}; check `embeddings`")
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except msgspec.MsgspecError:
        answer = _Answer()
    vectors = answer.embeddings or [item.embedding for item in sorted(answer.data, key=lambda item: item.index or 0)]
    if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
        raise ModelError(f"{name}/{model} did not answer with a vector for each text; check `embeddings`")
    return vectors
