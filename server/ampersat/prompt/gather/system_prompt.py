"""Chooses the system prompt and the tools, which together begin every request of a chat."""

from ampersat.backends.interface import ToolSpec
from ampersat.context.rules.agents import agent_prompt
from ampersat.project.scope import Scope

SYSTEM = (
    "You are helping a programmer with their project. Tagged blocks hold files and other material, for reference; "
    "the programmer's own message comes after them. Be direct and brief. Cite code as path:line, and put a file's "
    "path after the language on a code block that changes it. Say so if you need something that is not shown."
)
# Every token costs the embedded model time, and a small model follows few instructions.
SHORT_SYSTEM = "Answer the question briefly, using the files given."
SMALLEST_WINDOW_FOR_TOOLS = 4000


def system_prompt(scope: Scope) -> str:
    """Returns the prompt that the `agent` setting names, or else the built-in one."""
    if own := agent_prompt(scope):
        return own
    return SHORT_SYSTEM if scope.model.embedded else SYSTEM


def offered_tools(scope: Scope) -> tuple[ToolSpec, ...]:
    """Returns the tools to offer: none if they are turned off, or the model is embedded, small or cannot call them."""
    model = scope.model
    if not (scope.settings.tools and model.tools) or model.embedded or model.window < SMALLEST_WINDOW_FOR_TOOLS:
        return ()
    from ampersat.tools import specs

    return specs()
