import pytest

from ampersat.chat.file import parse
from ampersat.conversation.send import send
from ampersat.conversation.view import ChatView
from ampersat.project.project import Project


@pytest.fixture
def readings(monkeypatch):
    """Grows by one whenever the settings are read."""
    made, configure = [], Project.configure
    monkeypatch.setattr(Project, "configure", lambda *arguments: made.append(1) or configure(*arguments))
    return made


async def test_each_send_reads_the_settings_once(sandbox, model, readings):
    sandbox.write({"plan.txt": "Open a shop in Zanzibar.\n"})
    project = sandbox.project()
    await send(project, ChatView(parse("Is @plan.txt sound?")))
    assert "Zanzibar" in model.last and len(readings) == 1
    sandbox.settings(privacy={"mask_patterns": ["Zanzibar"]})
    await send(project, ChatView(parse("Is @plan.txt sound?")))
    assert "Open a shop" in model.last and "Zanzibar" not in model.last and len(readings) == 2
    await project.models.close()
