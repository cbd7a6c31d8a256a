import threading

from playwright.sync_api import expect

from tests.lsp.blocks import edit
from tests.real.editors.vscode.reviewing import ACCEPT, REWRITE, UNDO
from tests.real.editors.vscode.window import SEND
from tests.support.model_server import Answer

PRICES = "RATE = 2\n\n\ndef total(prices):\n    return sum(prices)\n"
COMMENTS = "\n# Please enter the commit message for your changes.\n"


def test_a_selection_is_rewritten_in_place_and_a_follow_up_changes_it_again(window, model, review, work):
    work.write({"work/prices.py": PRICES})
    rounded = PRICES.replace("sum(prices)", "round(sum(prices))")
    typed = threading.Event()
    model.answers += [
        Answer(("```python\ndef total(prices):\n", "    return round(sum(prices))\n```"), gap=1),
        Answer(("Here.\n\n", edit("work/prices.py", "    return round(sum(prices))", "    return 0")), held={1: typed}),
    ]
    window.open("work/prices.py")
    window.press("Control+End", "Shift+ArrowUp", "Shift+ArrowUp", REWRITE)
    window.wait_for_focus(".chat.md")
    code, chat = window.editor_of("work/prices.py").bounding_box(), window.editor.bounding_box()
    assert chat["y"] > code["y"] and chat["height"] < code["height"]
    window.type("round it")
    window.press(SEND)
    review.wait_until_open("1 file")
    assert "round it" in model.last and "return sum(prices)" in model.last
    assert review.group.locator(".tab", has_text="prices.py").count() == 2
    window.press(ACCEPT)
    work.wait_for({"work/prices.py": rounded})
    review.wait_until_closed()
    window.wait_for_focus("work/prices.py")

    window.press(REWRITE)
    window.wait_for_focus(".chat.md")
    window.type("make it free")
    window.press(SEND)
    window.see("Here.")
    window.type("and")
    window.see("and")
    typed.set()
    expect(review.line("return 0")).to_be_visible()
    window.type(" then")
    window.see("and then")
    assert "round it" in model.last
    review.button.click()
    work.wait_for({"work/prices.py": PRICES.replace("sum(prices)", "0")})
    window.wait_for_focus("work/prices.py")
    window.press(*UNDO)
    work.wait_for({"work/prices.py": rounded})
    expect(window.toasts.filter(has_text="undid")).to_be_visible()


def test_the_same_key_drafts_a_commit_message_above_gits_comments(window, model, work):
    work.write({"work/prices.py": PRICES, ".git/COMMIT_EDITMSG": COMMENTS})
    window.sandbox.git("add", "work")
    model.answers += [Answer(("Add the ", "total of prices"), gap=1), Answer(("Add totals",))]
    window.open(".git/COMMIT_EDITMSG")
    window.press(REWRITE)
    buffer = window.editor_of("COMMIT_EDITMSG").locator(".view-lines")
    expect(buffer).to_contain_text("Add the total of prices")
    window.wait_for_focus("COMMIT_EDITMSG")
    assert "+    return sum(prices)" in model.last
    window.editor_of(".chat.md").click()
    window.press("Control+End")
    window.type("shorter")
    window.press(SEND)
    expect(buffer).to_contain_text("Add totals")
    buffer.click()
    window.press("Control+s")
    window.until(lambda: window.sandbox.read(".git/COMMIT_EDITMSG") == f"Add totals\n{COMMENTS}")
    window.press("Control+z")
    expect(buffer).to_contain_text("Add the total of prices")
    window.press("Control+s")
    expect(window.group.locator(".tab.dirty")).to_have_count(0)


def test_a_draft_in_source_control_keeps_what_the_user_typed(window, model, work):
    work.write({"work/prices.py": PRICES})
    window.sandbox.git("add", "work")
    model.answers += [Answer(("Add the total ", "of prices"), gap=1), Answer(("Mine, completed",))]
    window.configure({"git.enabled": True})
    try:
        window.press("Control+Shift+g")
        box = window.page.locator(".scm-editor .view-lines")
        box.click()
        window.type("Mine")
        window.press(REWRITE)
        expect(box.locator(".view-line")).to_have_text(["Mine", "", "Add the total of prices"])
        assert "+    return sum(prices)" in model.last
        expect(window.page.locator(".scm-editor .monaco-editor.focused")).to_be_visible()
        window.press("Control+z")
        expect(box).to_have_text("Mine")
        window.page.locator(".part.sidebar").get_by_role("button", name="Draft Commit Message").click()
        expect(box).to_have_text("Mine, completed")
    finally:
        window.configure({})
        window.command("View: Show Explorer")
