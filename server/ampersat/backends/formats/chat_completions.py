"""Implements the wire format of OpenAI's Chat Completions API, which most servers support."""

import io
import itertools
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field

from ampersat.backends.formats.parts import (
    MAX_ARGUMENT_CHARACTERS,
    MAX_CALLS,
    arguments_json,
    cache_marks,
    function_spec,
    joined_text,
    opaque_data,
    tool_call,
    unfinished_error,
    with_price,
)
from ampersat.backends.formats.wire_format import ErrorEvent, HttpFormat
from ampersat.backends.http.event_stream import DONE
from ampersat.backends.images import data_url
from ampersat.backends.interface import (
    Event,
    Finished,
    FinishReason,
    Image,
    Json,
    Model,
    Opaque,
    Reasoning,
    Request,
    RequestMessage,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from ampersat.backends.json_values import number
from ampersat.backends.providers import endpoint, vendor
from ampersat.errors import RunawayError
from ampersat.settings.provider import Api, Effort

API: Api = "chat-completions"

_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
# Beside OpenAI's own reasons, these are the ones that other servers and gateways are known to pass on.
_REASONS: dict[str, FinishReason] = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "stop"),
    **dict.fromkeys(("length", "max_tokens"), "length"),
    **dict.fromkeys(("content_filter", "sensitive", "refusal"), "refusal"),
}


def url(model: Model) -> str:
    return endpoint(model.settings, "/chat/completions", under="/chat/completions")


def body(model: Model, request: Request) -> dict[str, Json]:
    """Builds the JSON of a request, with the changes that particular vendors need."""
    host = vendor(model.settings)
    # These vendors cache only what is marked, also behind OpenRouter.
    uses_marks = host == "openrouter" and model.name.startswith(("anthropic/", "qwen/"))
    marks = cache_marks(request) if uses_marks else set()
    messages = [{"role": "system", "content": _content(request.system, uses_marks)}] if request.system else []
    for index, message in enumerate(request.messages):
        messages += _messages(message, {part_index for at, part_index in marks if at == index})
    if host == "kimi":
        # Kimi refuses a tool call without reasoning, and the calls that the `read` mention style writes have none.
        messages = [{"reasoning_content": " ", **sent} if "tool_calls" in sent else sent for sent in messages]
    limit = "max_completion_tokens" if host in ("openai", "kimi") or model.exact else "max_tokens"
    fields: dict[str, Json] = {"model": model.name, "messages": messages, limit: request.max_output}
    fields |= {"stream": True, "stream_options": {"include_usage": True}}
    if request.tools:
        fields["tools"] = [{"type": "function", "function": function_spec(tool)} for tool in request.tools]
    if host == "openai" and request.cache_key:
        fields["prompt_cache_key"] = request.cache_key
    if host == "openrouter":
        # Otherwise OpenRouter silently cuts out the middle of a prompt for a model with a small window.
        fields["plugins"] = [{"id": "context-compression", "enabled": False}]
    return fields


def effort(model: Model, level: Effort) -> dict[str, Json]:
    """OpenRouter takes both spellings, but refuses this API's own beside a different `reasoning.effort`."""
    return {"reasoning": {"effort": level}} if vendor(model.settings) == "openrouter" else {"reasoning_effort": level}


def _content(text: str, mark: bool) -> Json:
    return [{"type": "text", "text": text, **_CACHE_MARK}] if mark else text


def _messages(message: RequestMessage, marks: set[int]) -> Iterator[dict[str, Json]]:
    blocks: list[Json] = []
    for part_index, part in enumerate(message.parts):
        if isinstance(part, ToolResult):
            yield {"role": "tool", "tool_call_id": part.call_id, "content": _content(part.text, part_index in marks)}
        elif isinstance(part, Text) and part.text:
            blocks.append({"type": "text", "text": part.text, **(_CACHE_MARK if part_index in marks else {})})
        elif isinstance(part, Image):
            blocks.append({"type": "image_url", "image_url": {"url": data_url(part)}})
    plain = all(block.keys() == {"type", "text"} for block in blocks)
    content = joined_text(message.parts) if plain else blocks
    if calls := [part for part in message.parts if isinstance(part, ToolCall)]:
        kept: Json = next(iter(opaque_data(message, API)), {"message": {}, "calls": {}})
        sent = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments_json(call)}}
            | kept["calls"].get(call.id, {})
            for call in calls
        ]
        yield {"role": "assistant", "content": content or None, "tool_calls": sent, **kept["message"]}
    elif content:
        yield {"role": "assistant" if message.role == "assistant" else "user", "content": content}


@dataclass
class _PartialCall:
    """A tool call whose pieces are still arriving. `extra` is vendor data that must be sent back with it.

    Its arguments come as pieces of `text`, or from some servers as one `value`.
    """

    index: int | None
    id: Json = None
    name: Json = None
    text: io.StringIO = field(default_factory=io.StringIO)
    value: Json = None
    extra: Json = None
    may_be_whole: bool = False

    def add(self, piece: Json) -> None:
        given = piece.get("function") or {}
        self.id, self.name = self.id or piece.get("id"), self.name or given.get("name")
        self.extra = piece.get("extra_content") or self.extra
        if not isinstance(arguments := given.get("arguments") or "", str):
            self.value, self.may_be_whole = arguments, True
        elif arguments:
            self.text.write(arguments)
            self.may_be_whole = arguments.rstrip().endswith("}") or (self.may_be_whole and arguments.isspace())

    def call(self, *, cut: bool = False) -> ToolCall:
        return tool_call(self.id, self.name, self.value or self.text.getvalue(), cut=cut)


class _Thinking:
    """Collects reasoning. Each field keeps the name that the server gave it, since it must be sent back under that."""

    def __init__(self) -> None:
        self._texts: defaultdict[str, list[str]] = defaultdict(list)
        self._details: list[Json] = []

    def add(self, delta: Json) -> Reasoning | None:
        """Adds a delta's reasoning, and returns the event to show for it, if it has any."""
        self._details += (details := delta.get("reasoning_details") or [])
        for name in ("reasoning_content", "reasoning"):
            if isinstance(text := delta.get(name), str) and text:
                self._texts[name].append(text)
                return Reasoning(text)
        texts = [piece.get("text") or piece.get("summary") or "" for piece in details]
        return Reasoning("".join(texts)) if texts else None

    def fields(self) -> dict[str, Json]:
        """Returns the fields to send back. Neighbouring details of one type and index are merged, unless encrypted."""
        details = []
        for (kind, _), run in itertools.groupby(self._details, lambda piece: (piece.get("type"), piece.get("index"))):
            pieces = list(run)
            details += pieces if kind == "reasoning.encrypted" else [_merged_detail(pieces)]
        texts = {name: "".join(pieces) for name, pieces in self._texts.items()}
        return texts | {"reasoning_details": details} if details else texts


def _merged_detail(pieces: list[Json]) -> Json:
    merged = pieces[0] | {key: value for piece in pieces for key, value in piece.items() if value}
    texts = (key for key in ("text", "summary") if merged.get(key))
    return merged | {key: "".join(piece.get(key) or "" for piece in pieces) for key in texts}


async def read(model: Model, events: AsyncIterator[Json]) -> AsyncIterator[Event]:
    """Translates the server's events into the events of a reply."""
    calls: list[_PartialCall] = []
    thinking, reason, usage, refused = _Thinking(), None, None, False
    async for event in events:
        if event is DONE:
            reason = reason or "stop"
            break
        if event.get("error") or event.get("object") == "error":
            raise ErrorEvent(event)
        choice = (event.get("choices") or [{}])[0]
        usage = _usage(event.get("usage") or choice.get("usage")) or usage
        delta = choice.get("delta") or choice.get("message") or {}
        if reasoning := thinking.add(delta):
            yield reasoning
        if text := delta.get("content") or delta.get("refusal"):
            yield Text(text if isinstance(text, str) else "".join(block.get("text", "") for block in text))
        refused = refused or bool(delta.get("refusal"))
        for piece in delta.get("tool_calls") or ():
            _add_call_piece(model, calls, piece)
        reason = choice.get("finish_reason") or reason
        if reason in ("error", "network_error", "abort"):
            raise ErrorEvent(choice.get("error") or {"message": "the reply broke off", "type": "server_error"})
    if reason is None:
        raise unfinished_error(model)
    finished = _finished("refusal" if refused else reason, usage)
    complete = [raw.call(cut=finished.reason != "stop" and raw is calls[-1]) for raw in calls]
    extras = {call.id: {"extra_content": raw.extra} for call, raw in zip(complete, calls, strict=True) if raw.extra}
    if complete and ((fields := thinking.fields()) or extras):
        yield Opaque(API, {"message": fields, "calls": extras})
    for call in complete:
        yield call
    yield finished


def _finished(given: str, usage: Usage | None) -> Finished:
    """Judges a finish reason. Gemini adds a detail to it, as in `content_filter: RECITATION`."""
    kind, _, detail = given.partition(":")
    reason = _REASONS.get(kind.lower(), "other")
    return Finished(reason, usage, given if reason == "other" else detail.strip())


def _add_call_piece(model: Model, calls: list[_PartialCall], piece: Json) -> None:
    """Adds a streamed piece to the tool call that it belongs to, or starts a new call.

    Gemini may leave out the index or the id, or give every call the same index.
    """
    index, call_id, name = piece.get("index"), piece.get("id"), (piece.get("function") or {}).get("name")
    call = next((call for call in reversed(calls) if index in (None, call.index)), None)
    if call and call_id and call.id:
        call = next((call for call in calls if call.id == call_id and index in (None, call.index)), None)
    elif call and call.name and name and call.may_be_whole and not call.call().error:
        call = None
    if call is None:
        calls.append(call := _PartialCall(index))
    call.add(piece)
    if len(calls) > MAX_CALLS:
        raise RunawayError(model.id, f"{MAX_CALLS} tool calls")
    if call.text.tell() > MAX_ARGUMENT_CHARACTERS:
        raise RunawayError(model.id, f"{MAX_ARGUMENT_CHARACTERS:,} characters in one tool call")


def _usage(usage: Json) -> Usage | None:
    if not (prompt := number(usage, "prompt_tokens")):
        return None
    # Gemini counts reasoning in the total only.
    output = max(number(usage, "completion_tokens"), number(usage, "total_tokens") - prompt)
    cached = number(usage, "prompt_tokens_details", "cached_tokens") or number(usage, "cached_tokens")
    written = number(usage, "prompt_tokens_details", "cache_write_tokens")
    return with_price(Usage(prompt, output, cached, written), usage)


FORMAT = HttpFormat(body, url, read, effort)
