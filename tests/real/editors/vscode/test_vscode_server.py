import json

from playwright.sync_api import expect

from tests.real.editors.vscode.replying import MODELS, messages, start_reply
from tests.real.editors.vscode.window import SEND
from tests.support.model_server import Answer
from tests.support.sandbox import AMPERSAT


def test_a_crashed_server_restarts_and_knows_the_open_chat(chat, model):
    start_reply(chat, model)
    [crashed] = chat.servers()
    crashed.kill()
    chat.wait_for_sending(False)
    chat.saved(lambda text: "word0 word1 word2" in text)
    expect(chat.status).to_contain_text("scripted")
    chat.type("Still there?")
    chat.ask(model)
    assert "word2" in model.last and "Still there?" in model.last
    [restarted] = chat.servers()
    assert restarted.pid != crashed.pid


def test_a_missing_server_says_how_to_install_it(window):
    program = window.folder / "bin" / "ampersat"
    hidden = program.rename(program.with_name("hidden"))
    try:
        window.command("Ampersat: Restart Server")
        expect(window.toasts).to_contain_text("pipx install")
    finally:
        hidden.rename(program)
    assert not window.servers()
    window.toasts.get_by_text("Try Again").click()
    window.new_chat()


def test_the_setting_comes_before_the_path_and_a_failed_start_is_one_message(chat):
    broken = chat.folder / "broken"
    broken.write_text("#!/bin/sh\nexit 1\n")
    broken.chmod(0o755)
    chat.configure({"ampersat.serverPath": str(broken)})
    try:
        expect(chat.toasts).to_contain_text(f'"{broken} serve" did not start')
    finally:
        chat.configure({})
    expect(chat.status).to_contain_text("scripted")


def test_a_send_while_the_server_starts_is_kept_and_so_is_the_typing_after_it(chat, model):
    slow, waiting, go = (chat.folder / name for name in ("slow", "waiting", "go"))
    slow.write_text(f'#!/bin/sh\ntouch "{waiting}"\nuntil [ -e "{go}" ]; do sleep 0.1; done\nexec "{AMPERSAT}" "$@"\n')
    slow.chmod(0o755)
    chat.configure({"ampersat.serverPath": str(slow)})
    try:
        chat.until(waiting.exists)
        chat.type("question")
        chat.press(SEND)
        chat.type("Next")
        chat.press("Home")
        chat.type("A ")
        go.touch()
        chat.saved(lambda text: messages(text) == ["A question", "Understood.", "Next"])
        [started] = chat.servers()
    finally:
        go.touch()
        chat.configure({})
    chat.until(lambda: set(chat.servers()) - {started})


def test_a_workspace_can_set_the_budget_but_not_the_server(chat):
    settings = {"ampersat.serverPath": "/nowhere/ampersat", "ampersat.settings": {"budget": 777}}
    chat.sandbox.write({".vscode/settings.json": json.dumps(settings)})
    try:
        expect(chat.status).to_contain_text("777")
        [before] = chat.servers()
        chat.command("Ampersat: Restart Server")
        chat.until(lambda: set(chat.servers()) - {before})
        expect(chat.status).to_contain_text("777")
    finally:
        (chat.sandbox.root / ".vscode" / "settings.json").unlink()
    expect(chat.status).not_to_contain_text("777")


def test_a_key_from_secret_storage_is_used_until_it_is_forgotten(window, model):
    provider = {"api": "chat-completions", "base_url": f"{model.url}/v1", "context_window": 64_000}
    window.sandbox.settings(provider={**provider, "api_key_env": "UNSET_KEY"})
    window.new_chat()
    window.command("Ampersat: Set API Key")
    window.choose("test")
    window.answer("API key for test", "made-up")
    expect(window.page.locator(".statusbar")).to_contain_text("The key for test is stored")
    window.type("Hello")
    window.ask(model)
    window.command("Ampersat: Forget API Key")
    window.choose("test")
    expect(window.page.locator(".statusbar")).to_contain_text("The key for test is forgotten")
    window.type("Hello again")
    window.press(SEND)
    expect(window.toasts.get_by_role("button", name="Set API Key")).to_be_visible()
    assert len(model.requests) == 1


def test_a_rejected_key_is_replaced_from_the_message(chat, model):
    model.answers.append(Answer(status=401, error={"message": "that key has expired"}))
    chat.type("A question")
    chat.press(SEND)
    expect(chat.toasts).to_contain_text("that key has expired")
    chat.toasts.get_by_role("button", name="Set API Key").click()
    chat.answer("API key for test", "made-up-too")
    expect(chat.toasts).to_contain_text("the key for test is set")
    chat.ask(model)
    assert model.keys[-1] == "Bearer made-up-too"
    chat.command("Ampersat: Forget API Key")
    chat.choose("test")


def test_a_new_user_is_led_from_the_walkthrough_to_a_first_reply(window, model):
    assert "Ampersat is ready" in window.first_message and "Get Started" in window.first_message
    window.sandbox.settings(model=None, providers=None)
    model.pages["/v1/models"] = MODELS
    window.command("Ampersat: Get Started")
    expect(window.panel.get_by_text("Use any model")).to_be_attached()
    window.group.get_by_text("Choose Provider and Model").click()
    window.choose("Another server")
    window.answer("The server's address", f"{model.url}/v1")
    window.answer("A name for the server", "work")
    window.choose("work/other")
    expect(window.toasts).to_contain_text("your model is work/other")
    with window.opening_a_chat():
        window.page.locator('[id="ampersat.ampersat.entrance"]').click()
    window.until(lambda: window.asides() == ["Type @ to mention, / for commands. Ctrl+Enter sends"])
    window.type("Hello")
    window.until(lambda: not window.asides())
    window.ask(model)
    assert model.requests[-1]["model"] == "other"
