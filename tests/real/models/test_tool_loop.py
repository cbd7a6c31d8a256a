"""The tool loop against a real llama-server and a real Ollama."""

import pytest

from ampersat import tools
from ampersat.backends.interface import RequestMessage, ToolCall, ToolResult, Usage
from ampersat.conversation.tool_loop.loop import run_tool_loop
from ampersat.store.quotes import Quote
from ampersat.store.records import ToolExchange
from tests.support.wire import HTTP_APIS, asking, assistant, model_for, only, user, words


def example(path, owner):
    call = ToolCall(f"call_{owner}", "read_file", {"path": path})
    result = ToolResult(call.id, "read_file", f"{path}:1-1 of 1 lines\n1\tThe owner is {owner}.")
    return [
        user(f"Who owns {path}?"),
        assistant(call),
        RequestMessage("tool", (result,)),
        assistant(f"The owner is {owner}."),
    ]


@pytest.mark.parametrize("api", HTTP_APIS)
async def test_a_real_model_reads_a_file_through_the_loop_and_answers_from_it(sandbox, request, api):
    server = request.getfixturevalue("ollama" if api == "ollama" else "llama")
    sandbox.write({"d.py": "The owner is Violet.\n"})
    scope = sandbox.scope(model=model_for(online=True, **server.provider(api)))
    history = [*example("a.py", "Red"), *example("b.py", "Blue"), *example("c.py", "Green"), user("Who owns d.py?")]
    sent = asking(*history, tools=tools.specs(), max_output=80)
    events = [event async for event in run_tool_loop(scope, sent, 3500, frozenset())]
    await scope.project.models.close()
    assert only(ToolExchange, events) == [
        ToolExchange(
            "read_file",
            {"path": "d.py"},
            "d.py:1-1 of 1 lines\n1\tThe owner is Violet.",
            quotes=(Quote("d.py", 1, ((1, 1, 1),)),),
        )
    ]
    assert "Violet" in words(events)
    first, second = only(Usage, events)
    assert second.input > first.input and events[-1].reason == "stop"
