"""What sixty turns about Django cost, beside a client that keeps every turn's context for good.

Both have a perfect prefix cache and are billed by the character: 0.1 for a prefix seen before, and 1.25 for the rest.
`reuse` is the share of the text before the draft that came from the cache.
"""

import json
import os

from benchmarks.measuring import WITHOUT_VECTORS, scratch
from benchmarks.questions import questions
from tests.support.model_server import Answer, message_text, words_in

REPLY = "It depends on how the value is prepared, which happens before the query is run. " * 16


def run():
    with scratch(django=True) as sandbox:
        sandbox.settings(window=128_000, sources=WITHOUT_VECTORS)
        sandbox.model.usual = Answer((REPLY,))
        billed = hoarded = peer = reused = past = 0
        texts = [""]
        for turn, (question, path) in enumerate(questions(60)):
            sandbox.send(question + f" See @{path}:1-400" * (turn % 3 == 0))
            for request in sandbox.model.requests[len(texts) - 1 :]:
                text, draft = (
                    json.dumps(request.get("tools")) + words_in(request),
                    message_text(request["messages"][-1]),
                )
                cached = max(len(os.path.commonprefix([text, earlier])) for earlier in texts[-3:])  # noqa: RUF071
                texts.append(text)
                billed += 0.1 * cached + 1.25 * (len(text) - cached)
                past, reused = past + len(text) - len(draft), reused + min(cached, len(text) - len(draft))
            new = len(draft) + len(REPLY) if turn else len(text)
            peer, hoarded = peer + 0.1 * hoarded + 1.25 * new, hoarded + new
    return {"reuse": round(reused / past, 3), "saving": round(1 - billed / peer, 3)}
