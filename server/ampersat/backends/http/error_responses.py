"""Turns a provider's error response into an error that quotes it, gives a remedy, and says if a retry can help.

Providers share no error codes, so most cases are recognised by patterns in their text.
"""

import email.utils
import json
import math
import re
import time
from collections.abc import Mapping

from ampersat.backends.interface import Json, Model
from ampersat.backends.keys import Keys
from ampersat.backends.providers import display_address
from ampersat.errors import ApiKeyError, ModelError, RequestSizeError, RetryableError, WindowError
from ampersat.settings.home import config_file

MAX_EXCERPT_CHARS = 600


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"exceed_context_size|context_length_exceeded|prompt (is )?too long|maximum (context|model) length",
    r"exceeds? (the )?(model's |available )?context|input token count.*exceeds|exceeded model token limit",
    r"longer than the model's context|context length is only|\b1261$",
)
# The next two find the window's size and the prompt's size in the message of an overflow.
_WINDOW = _any_of(
    r"> (\d+) maximum",
    r"(?:context|model) (?:length|size|window|limit)(?: is| of|:)?(?: only)? \(?(\d+)\b(?! \+)",
    r"tokens allowed \((\d+)",
    r"token limit: (\d+)",
    r"\+ \d+ > (\d+)",
)
_PROMPT = _any_of(
    r"(\d+) tokens >",
    r"(?<!at least )\b(\d+) (?:in the messages|of text input|input tokens)",
    r"(?:resulted in|request \(|input \(|token count \(|requested: )\s?(\d+)",
    r"(\d+) \+ \d+ >",
)
_NO_CREDIT = _any_of(
    r"insufficient_quota|exceeded_current_quota|billing_error|credit balance|insufficient (balance|credits)"
)
_SPEND_LIMIT = _any_of(r"spend[_ ]limit|API usage limits")
# One request is over the account's limit for a whole minute, so no wait helps.
_OVER_RATE = _any_of(r"request too large.*? on tokens per min.*?limit (\d+)")
_MODERATION = _any_of(r"moderation|flagged|content_policy")
_BAD_KEY = _any_of(r"authentication_error|invalid_api_key|api key not valid|valid api key")
_RETRYABLE = _any_of(r"overloaded|rate_limit|server_error|api_error|timeout_error|unavailable")
# Servers answer 429 or 500 to these, though they would fail again.
_PERMANENT = _any_of(r"is not supported|failed to parse|jinja|requires more system memory|request too large")
_NO_TOOLS = _any_of(r"not support tool|tool.call.parser|enable-auto-tool-choice|support tool use|tools param requires")
_NO_IMAGES = _any_of(r"image.*not supported|not support (image|vision)|not a multimodal|support image input")
_OUTPUT_LIMIT = _any_of(r"max_(completion_|output_)?tokens|output tokens per")
_EFFORT = _any_of(r"effort|think|output_config|supported values are: '(none|minimal|low|medium|high)'")
_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?[hms][a-z]* ?)+)", re.IGNORECASE)
_SECONDS = {"ms": 1e-3, "mil": 1e-3, "s": 1, "m": 60, "h": 3600}


class StaleReasoningError(ModelError):
    """The provider refused earlier reasoning data, because the messages before it have changed."""


def provider_error(
    keys: Keys, model: Model, answer: Json, status: int | None = None, headers: Mapping[str, str] | None = None
) -> ModelError:
    """Returns the error to raise for a provider's answer.

    `answer` is the body of an error response or, without a `status`, an error event in mid-stream. If the key was
    refused, `keys` forgets it, so that its command runs again.
    """
    error = _unwrap(answer)
    message = excerpt(keys.redact(_message(error))).rstrip(".")
    if status is None and isinstance(code := error.get("code"), int) and 400 <= code < 600:
        status = code
    message_and_codes = " ".join([message, *_codes(error)])
    cause = f"{model.id} {f'answered {status}' if status else 'failed'}: {message or 'no reason given'}"
    place = f"under [providers.{model.provider}] in {config_file()}"
    if limit := _token_count(None, _OVER_RATE, message):
        cause = f"this account may send {model.id} only {limit:,} tokens a minute"
        return WindowError(f"{cause}; send less, or have the provider raise that limit", window=limit)
    if status != 429 and _OVERFLOW.search(message_and_codes):
        tokens, window = (
            _token_count(error.get("n_prompt_tokens"), _PROMPT, message),
            _token_count(error.get("n_ctx"), _WINDOW, message),
        )
        return WindowError(f"{cause}; send less, or correct context_window {place}", tokens=tokens, window=window)
    if status == 413 and not _OUTPUT_LIMIT.search(message):
        return RequestSizeError(f"{cause}; mention fewer or smaller files and images")
    if "bound to a different conversation" in message:
        return StaleReasoningError(f"{cause}; send again")
    if status == 402 or _NO_CREDIT.search(message_and_codes):
        other = f"set a lower max_output {place}" if _OUTPUT_LIMIT.search(message) else "choose another model"
        return ModelError(f"{cause}; add credit to the account, or {other}")
    if _SPEND_LIMIT.search(message_and_codes):
        return ModelError(f"{cause}; raise the account's spending limit, or choose another model")
    if status == 403 and _MODERATION.search(message_and_codes):
        return ModelError(f"{cause}; rephrase, or choose another model")
    if status in (401, 403) or _BAD_KEY.search(message_and_codes):
        remedy = f"check {keys.origin(model.provider, model.settings)}"
        keys.forget(model.settings)
        return ApiKeyError(cause, remedy, model.provider)
    retryable = status in (408, 409, 429) or status >= 500 if status else bool(_RETRYABLE.search(message_and_codes))
    server_advice = (headers or {}).get("x-should-retry")
    if server_advice == "true" or (server_advice != "false" and retryable and not _PERMANENT.search(message)):
        return RetryableError(cause, "try again later", retry_after=_retry_after(error, message, headers or {}))
    return ModelError(f"{cause}; {_remedy(model, message, status, place)}")


def _remedy(model: Model, message: str, status: int | None, place: str) -> str:
    if _NO_TOOLS.search(message):
        return f"set tools = false {place}"
    if _NO_IMAGES.search(message):
        return f"set vision = false {place}"
    if status == 404 and model.settings.api == "ollama" and "model" in message:
        return f"run `ollama pull {model.name}`"
    if status and (status in (404, 405) or status < 400):
        address = display_address(model.settings)
        return f"check the model's name, and that {address} is the right base_url for {model.settings.api}"
    if "anthropic-workspace-id" in message:
        return f'set extra_headers = {{ anthropic-workspace-id = "ID" }} {place}'
    if _OUTPUT_LIMIT.search(message):
        return f"set a lower max_output {place}"
    if model.effort and _EFFORT.search(message):
        return f"choose another effort than {model.effort}, or remove that setting"
    return f"send again, or check the model's name and the settings {place}"


def _unwrap(answer: Json) -> Mapping[str, Json]:
    """Returns the object that describes the error. Gemini wraps it in a list, and Ollama sends a bare string."""
    if isinstance(answer, list) and answer:
        answer = answer[0]
    if isinstance(answer, dict) and answer.get("error"):
        answer = {**answer, "message": answer["error"]} if isinstance(answer["error"], str) else answer["error"]
    return answer if isinstance(answer, dict) else {"message": answer}


def _codes(error: Mapping[str, Json]) -> list[str]:
    """Returns an error's codes. Anthropic has a finer one in `details`, and OpenRouter in `metadata`."""
    tables = (table for table in (error.get("details"), error.get("metadata"), error) if isinstance(table, dict))
    keys = ("error_code", "error_type", "type", "status", "code")
    return [str(table[key]) for table in tables for key in keys if table.get(key)]


def _message(error: Mapping[str, Json]) -> str:
    message = error.get("message") or error.get("detail") or ("" if "message" in error else error)
    text = message if isinstance(message, str) else json.dumps(message)
    # OpenRouter says only "Provider returned error", and keeps the reason here.
    if isinstance(metadata := error.get("metadata"), dict) and isinstance(metadata.get("raw"), str):
        text = f"{text}: {metadata['raw']}"
    return text


def excerpt(text: str) -> str:
    """Shortens a server's text to one line without control characters. Of an HTML page it keeps the title."""
    if title := re.search(r"<title>([^<]*)</title>", text, re.IGNORECASE):
        text = title[1]
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * MAX_EXCERPT_CHARS]).split())
    return text if len(text) <= MAX_EXCERPT_CHARS else f"{text[:MAX_EXCERPT_CHARS]}…"


def _token_count(given: Json, pattern: re.Pattern[str], message: str) -> int | None:
    """Returns the count that the server gave in a field, or else the one that `pattern` finds in its message."""
    if isinstance(given, int) and given > 0:
        return given
    found = pattern.search(re.sub(r"(?<=\d),(?=\d{3})", "", message))
    return int(next(filter(None, found.groups()))) or None if found else None


def _retry_after(error: Mapping[str, Json], message: str, headers: Mapping[str, str]) -> float | None:
    """Returns the seconds that the server asks us to wait, from the headers, Gemini's `retryDelay` or the message.

    An error in mid-stream has no headers, so OpenAI gives the wait only in words, as in "try again in 1m15.5s".
    """
    details = error.get("details")
    delays = [item.get("retryDelay") for item in details if isinstance(item, dict)] if isinstance(details, list) else []
    for value, unit in (
        (headers.get("retry-after-ms"), 1e-3),
        (headers.get("retry-after"), 1),
        *((d, 1) for d in delays),
    ):
        try:
            seconds = float(str(value).removesuffix("s")) * unit
        except ValueError:
            date = email.utils.parsedate_tz(str(value))
            seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
        if math.isfinite(seconds):
            return max(seconds, 0)
    if not (wait := _WAIT.search(message)):
        return None
    amounts = re.findall(r"([\d.]+) ?(ms|mil|[hms])", wait[1].lower())
    return sum(float(amount) * _SECONDS[unit] for amount, unit in amounts)
