import pytest

from ampersat import tools
from ampersat.backends.interface import ToolCall
from ampersat.tools.tool_context import ToolContext
from ampersat.workspace.buffers import Buffer


class Caller:
    def __init__(self, sandbox):
        self.sandbox, self.typed, self.room, self.stored, self.buffers = sandbox, [], 8000, {}, {}

    def __call__(self, tool, **arguments):
        scope = self.sandbox.scope()
        for name, text in self.buffers.items():
            path = self.sandbox.root / name
            scope.workspace.editor.put(Buffer(path.as_uri(), path, name, text, ""))
        context = ToolContext(scope, frozenset(self.sandbox.root / name for name in self.typed), self.room, self.stored)
        return tools.run(ToolCall("id", tool, arguments), context, tools.specs())


@pytest.fixture
def call(sandbox):
    return Caller(sandbox)
