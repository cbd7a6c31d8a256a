"""These tests pin what has been released. Later releases may add to it, but an expectation here never changes."""

import pytest

from tests.support.model_server import Answer


@pytest.fixture
def priced(sandbox, model):
    """A model with prices that reports its usage, and an evaluation of it in tasks.yaml."""
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000}
    sandbox.settings(provider=provider | {"input_price": 1, "cached_price": 1, "output_price": 1})
    tasks = "styles: [inline]\nsources: {few: [memory]}\ntasks: [{question: 'Which bird is in @a.py?', expect: heron}]"
    sandbox.write({"a.py": "bird = 'heron'\n", "tasks.yaml": tasks})
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 250}}
    model.usual = Answer(("A heron.",), usage=usage)
    return sandbox
