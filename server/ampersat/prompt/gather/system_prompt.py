"""Chooses the system prompt and the tools, which together begin every request of a chat.

They depend on the settings, the model and where replies go, never on the turn, so that a provider can cache them.
"""

from collections.abc import Sequence

from ampersat.backends.interface import ToolSpec
from ampersat.context.rules.agents import agent_prompt
from ampersat.project.scope import Scope

# Below this, there is no room for tools or for the rarer kinds of edit.
SMALLEST_FULL_WINDOW = 4000
# Every token costs the embedded model time, and a small model follows few instructions.
SHORT_SYSTEM = "Answer the question briefly, using the files given."

_ROLE = (
    "You are helping a programmer with their project. Tagged blocks hold files and other material, for reference; "
    "the programmer's own message comes after them. Be direct and brief."
)
_BRIEF_ROLE = "Help a programmer, briefly. Tagged blocks are reference material."
_EDIT = """A program applies your edits. Write each like this, with the file's path on the opening line:

```python src/a.py
<<<<<<< SEARCH
old lines, copied exactly, enough to be unique
=======
new lines
>>>>>>> REPLACE
```"""
_OTHER_EDITS = (
    "A unified diff also works. A new file is a block with its path and whole text. Delete a file with a diff to "
    "/dev/null; rename one with `rename from` and `rename to` lines in a diff block. Use a longer fence around text "
    "that has fences. Never copy line numbers or [masked] placeholders into an edit. Put no path on a mere example."
)
_PIPED = (
    "This reply goes to a pipe or a file exactly as you write it. Give only what is asked for, with no preamble or "
    "closing remark. If that is one text, such as a commit message or a file's content, put no fence around it."
)
_FOR_AGENTS = (
    "Tagged blocks hold files and other material from the programmer's editor, for reference; their own message comes "
    "after them. A [masked] placeholder stands for a secret, so never write one into a file."
)
_BRIEF_PIPED = "Your reply goes to a pipe or a file, so give only the answer."


def built_in_prompt(tools: Sequence[ToolSpec] = (), *, is_numbered: bool = False) -> str:
    """Returns the usual system prompt. `is_numbered` says that mentions are sent with line numbers, as tools' are."""
    looking = "Say so if you need something that is not shown."
    if tools:
        names = ", ".join(tool.name for tool in tools)
        looking = f"Your tools are {names}. Look things up with them and do not guess; read code before you change it."
    citing = "Cite code by its path and name."
    if tools or is_numbered:
        citing = "Cite code as path:line only where you were shown line numbers, and otherwise by path and name."
    return f"{_ROLE} {looking} {citing}\n\n{_EDIT}\n\n{_OTHER_EDITS}"


def system_prompt(scope: Scope, tools: Sequence[ToolSpec], *, to_pipe: bool = False) -> str:
    """Returns the prompt that the `agent` setting names, word for word, or else a built-in one for the model.

    With `to_pipe`, a built-in one says that the reply is written to a pipe or a file.
    """
    if own := agent_prompt(scope):
        return own
    if scope.model.is_agent:
        prompt, piped = _FOR_AGENTS, _PIPED
    elif scope.model.embedded or scope.model.window < SMALLEST_FULL_WINDOW:
        prompt, piped = SHORT_SYSTEM if scope.model.embedded else f"{_BRIEF_ROLE} {_EDIT}", _BRIEF_PIPED
    else:
        prompt, piped = built_in_prompt(tools, is_numbered=scope.settings.mention_style == "numbered"), _PIPED
    return f"{prompt}\n\n{piped}" if to_pipe else prompt


def offered_tools(scope: Scope) -> tuple[ToolSpec, ...]:
    """Returns the tools to offer: none if they are turned off, or the model is embedded, small or cannot call them."""
    model = scope.model
    if not (scope.settings.tools and model.tools) or model.embedded or model.window < SMALLEST_FULL_WINDOW:
        return ()
    from ampersat.tools import specs

    return specs()
