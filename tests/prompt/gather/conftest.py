import pytest

from ampersat.chat.file import parse
from ampersat.conversation.send import resend, send
from ampersat.conversation.view import ChatView
from ampersat.prompt.gather.past_turn import Resend


class Chatter:
    """A chat in memory that keeps records. Each method returns the text that the model was sent."""

    def __init__(self, sandbox):
        self.sandbox, self.view = sandbox, ChatView(parse(""))
        self.view.keeps_records = True

    async def send(self, words):
        self.view.chat = parse(f"{self.view.chat.text}{words}\n")
        return await self._run(send)

    async def resend(self, action, number, **options):
        return await self._run(resend, Resend(action, number), **options)

    async def _run(self, function, *arguments, **options):
        project = self.sandbox.project()
        try:
            self.record = await function(project, self.view, *arguments, **options)
        finally:
            await project.models.close()
        return self.sandbox.model.last


@pytest.fixture
def chat(sandbox):
    return Chatter(sandbox)
