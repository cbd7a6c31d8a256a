"""The same few replies, as each API spells them."""

from tests.support.wire import ndjson, sse


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": piece} for piece in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def ending(reason="end_turn", **usage):
    return [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}, {"type": "message_stop"}]


def item(**fields):
    return {"type": "response.output_item.done", "item": fields}


def completed(**fields):
    return {"type": "response.completed", "response": {"status": "completed", **fields}}


def opening(api, *texts):
    if api == "ollama":
        return ndjson(*({"message": {"content": text}, "done": False} for text in texts))
    if api == "anthropic":
        usage = {"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}
        pieces = block(0, {"type": "text", "text": ""}, *({"type": "text_delta", "text": text} for text in texts))
        return sse({"type": "message_start", "message": {"usage": usage}}, {"type": "ping"}, *pieces)
    if api == "responses":
        return sse(*({"type": "response.output_text.delta", "delta": text} for text in texts))
    return b": keep-alive\n\n" + sse(delta(content=None), *(delta(content=text) for text in texts))


def reply(api, *texts):
    """It reports 100 tokens in and 7 out."""
    cached = {"cached_tokens": 60}
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": cached}
    endings = {
        "ollama": ndjson({"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 7}),
        "anthropic": sse(*ending(output_tokens=7, input_tokens=None)),
        "responses": sse(completed(usage={"input_tokens": 100, "output_tokens": 7, "input_tokens_details": cached})),
        "chat-completions": sse(delta("stop"), {"choices": [], "usage": usage}, "[DONE]"),
    }
    return opening(api, *texts) + endings[api]


def overloaded(api):
    error = {"code": "server_error", "message": "We are overloaded"}
    return {
        "ollama": ndjson({"error": error["message"]}),
        "anthropic": sse({"type": "error", "error": {"type": "overloaded_error", "message": error["message"]}}),
        "responses": sse({"type": "response.failed", "response": {"status": "failed", "error": error}}),
        "chat-completions": sse({"error": error}),
    }[api]
