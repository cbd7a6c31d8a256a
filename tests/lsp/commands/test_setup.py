"""Choosing a provider, a key and a model in an editor."""

import tomllib

import pytest

from ampersat.settings.provider import STARTER_MODEL
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer


@pytest.fixture
async def editor(sandbox):
    sandbox.model.pages["/v1/models"] = ("application/json", '{"data": [{"id": "small"}, {"id": "large"}]}')
    async with running_editor(sandbox.root, dialogs=True) as running:
        yield running


def settings(sandbox):
    return tomllib.loads((sandbox.home / "config.toml").read_text())


async def test_a_provider_a_key_and_a_model_are_chosen_and_used(sandbox, editor):
    sandbox.settings(provider={"base_url": f"{sandbox.model.url}/v1", "api_key_env": "UNSET_KEY"}, model=None)
    chat = editor.open("---\nmodel: test/small\n---\nQuestion")
    await chat.command("chooseModel")
    assert (await editor.pick("test"))[:2] == ["test", "anthropic"]
    assert (await editor.enter(" typed-in-the-editor ")).secret
    await editor.pick("test/large")
    await soon(lambda: "model: test/large" in chat.text)
    await chat.send()
    assert (sandbox.model.requests[0]["model"], sandbox.model.keys) == ("large", ["Bearer typed-in-the-editor"])
    assert settings(sandbox)["model"] == "test/large" and "typed-in" not in str(settings(sandbox))
    (stored,) = (params for method, params in editor.heard if method == "ampersat/storeKey")
    assert (stored.provider, stored.key) == ("test", "typed-in-the-editor")


async def test_another_server_is_added_by_its_address(sandbox, editor):
    await editor.open("").command("chooseModel")
    await editor.pick("Another server…")
    await editor.enter(f"{sandbox.model.url}/v1")
    await editor.enter("work")
    await editor.pick("Another model…")
    await editor.enter("unlisted")
    await editor.says("your model is work/unlisted")
    assert settings(sandbox)["providers"]["work"] == {"base_url": f"{sandbox.model.url}/v1"}


async def test_an_agent_can_be_chosen_and_says_how_to_install_it(sandbox, editor):
    await editor.open("").command("chooseModel")
    await editor.pick("A coding agent…")
    await editor.pick("acp/qwen")
    await editor.says("npm install -g @qwen-code/qwen-code")
    assert settings(sandbox)["model"] == "acp/qwen"


async def test_a_name_that_is_taken_changes_nothing(sandbox, editor):
    before = settings(sandbox)
    await editor.open("").command("chooseModel")
    await editor.pick("Another server…")
    await editor.enter(f"{sandbox.model.url}/v1")
    await editor.enter("openai")
    assert await editor.says("cannot be called openai") and settings(sandbox) == before


async def test_a_refused_key_gives_a_short_message_whose_button_sets_another(sandbox, editor):
    sandbox.model.answers.append(Answer(status=401, error={"message": "key was revoked"}))
    chat = editor.open("Question")
    await chat.send()
    question, choose = await editor.question()
    assert question.message == "Ampersat: test/scripted answered 401: key was revoked"
    assert [action.title for action in question.actions] == ["Set API Key", "Choose Model"]
    await chat.diagnostic("send-failed")
    choose(question.actions[0])
    await editor.enter("a-better-key")
    await soon(lambda: not chat.diagnostics("send-failed"))
    await chat.send()
    assert sandbox.model.keys[-1] == "Bearer a-better-key" and "Understood." in chat.text


async def test_the_starter_model_is_not_downloaded_unless_the_user_agrees(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("HF_ENDPOINT", sandbox.model.url)
    sandbox.settings(model=STARTER_MODEL)
    async with running_editor(sandbox.root, dialogs=True) as editor:
        chat = editor.open("Question")
        await chat.command("send")
        question, choose = await editor.question()
        assert "727 MB" in question.title
        choose(None)
        failure, dismiss = await editor.question()
        assert [action.title for action in failure.actions] == ["Choose Model"]
        dismiss(None)
        assert "nothing was downloaded" in (await chat.diagnostic("send-failed")).message
        assert chat.text == "Question" and not sandbox.model.fetched


async def test_a_plain_editor_is_sent_to_the_terminal(sandbox):
    async with running_editor(sandbox.root) as editor:
        await editor.open("").command("chooseModel")
        assert await editor.says("ampersat setup model")
