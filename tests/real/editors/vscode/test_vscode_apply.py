import shutil

from playwright.sync_api import expect

from tests.real.editors.vscode.conftest import FILES
from tests.support.model_server import Answer

ROUNDED = "def total(prices):\n    return round(sum(prices), 2)\n"


def accept(chat, model, fence):
    model.answers.append(Answer((f"```{fence}\n{ROUNDED}```",)))
    chat.type("Round the total in @src/cart.py please")
    chat.ask(model)
    chat.editor.locator(".view-line", has_text="round(").click(position={"x": 20, "y": 5})
    chat.act("Preview and apply this block")
    chat.wait_for_focus(".diff")
    chat.see("+    return round(sum(prices), 2)")
    chat.toasts.get_by_role("button", name="Apply").click()


def test_a_block_is_previewed_applied_and_undone(chat, model):
    accept(chat, model, "python")
    expect(chat.toasts.filter(has_text="applied to src/cart.py")).to_be_visible()
    chat.wait_for_focus("src/cart.py")
    assert chat.shown() == ROUNDED.replace("\n", "")
    assert chat.sandbox.read("src/cart.py") == FILES["src/cart.py"]
    chat.press("Control+z")
    chat.see("return sum(prices)")
    expect(chat.group.locator(".tab.dirty")).to_have_count(0)


def test_a_new_file_opens_with_the_blocks_text(chat, model):
    accept(chat, model, "python lib/rounded.py")
    expect(chat.toasts.filter(has_text="applied to new lib/rounded.py")).to_be_visible()
    chat.wait_for_focus("lib/rounded.py")
    assert chat.shown() == ROUNDED.replace("\n", "")
    expect(chat.group.locator(".tab.dirty")).to_have_count(1)
    chat.press("Control+s")
    expect(chat.group.locator(".tab.dirty")).to_have_count(0)
    assert chat.sandbox.read("lib/rounded.py") == ROUNDED
    shutil.rmtree(chat.sandbox.root / "lib")
