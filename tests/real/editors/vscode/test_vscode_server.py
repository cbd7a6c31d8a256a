import json

from playwright.sync_api import expect

from tests.real.editors.vscode.test_vscode_replies import start_reply
from tests.real.editors.vscode.window import SEND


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
    window.choose("Another provider")
    window.answer("The NAME of", "test")
    window.answer("API key for test", "made-up")
    expect(window.page.locator(".statusbar")).to_contain_text("The key for test is stored")
    window.type("Hello")
    window.ask(model)
    window.command("Ampersat: Forget API Key")
    window.choose("test")
    expect(window.page.locator(".statusbar")).to_contain_text("The key for test is forgotten")
    window.type("Hello again")
    window.press(SEND)
    expect(window.toasts).to_contain_text("UNSET_KEY")
    assert len(model.requests) == 1
