import pytest
from playwright.sync_api import expect

from tests.lsp.blocks import edit
from tests.real.editors.vscode.reviewing import ACCEPT, APPLY, UNDO, propose

STEPS = "".join(f"def step{number}():\n    return {number}\n\n\n" for number in range(40))
BEFORE = {
    "work/steps.py": STEPS,
    # The user's settings trim trailing spaces on saving, which must not happen to lines that were not reviewed.
    "work/windows.py": "\ufeffNAME = 'old'\r\nSIZE = 1  \r\n",
    "work/gone.py": "\ufeffUNUSED = 1\r\nALSO = 2\r\n",
    "work/moved.py": "PLACE = 'here'\n",
}
FIRST, SECOND = (edit("work/steps.py", f"    return {n}", f"    return {n} + 100") for n in (30, 35))
WINDOWS = edit("work/windows.py", "NAME = 'old'", "NAME = 'new'")
NEW = "```ini work/made/fresh.ini\nFRESH = True\n```\n\n"
DELETED = "```diff\n--- a/work/gone.py\n+++ /dev/null\n@@ -1,2 +0,0 @@\n-UNUSED = 1\n-ALSO = 2\n```\n\n"
RENAMED = (
    "```diff\ndiff --git a/work/moved.py b/work/there.py\nrename from work/moved.py\nrename to work/there.py\n"
    "--- a/work/moved.py\n+++ b/work/there.py\n@@ -1 +1 @@\n-PLACE = 'here'\n+PLACE = 'there'\n```\n\n"
)
WARNING_LEFTS = """message => [...message.textContent.matchAll(/⚠/g)].map(({ index }) => {
    const range = new Range();
    range.setStart(message.firstChild, index);
    range.setEnd(message.firstChild, index + 1);
    return range.getBoundingClientRect().left;
})"""


@pytest.fixture(autouse=True)
def files(work):
    work.write(BEFORE)


def test_five_files_are_accepted_in_two_clicks_and_undone_after_a_reload(window, model, review, work):
    window.open("work/windows.py")
    window.new_chat()
    propose(window, model, FIRST, WINDOWS, NEW, DELETED, RENAMED)
    window.press("Control+Home")
    expect(review.lens("Apply to work/steps.py (+1 -1)")).to_be_visible()
    expect(review.lens("Copy").first).to_be_visible()
    inputs = window.record_inputs()
    review.lens("Apply all: 5 files").click()
    review.wait_until_open("5 files")
    review.see_mark("hunk kept")
    for name in ("new work/made/fresh.ini", "deleted work/gone.py", "work/moved.py → work/there.py"):
        expect(review.box(name)).to_be_checked()
    expect(window.editor_of(window.chat.name)).to_be_visible()
    review.group.get_by_role("button", name="Accept Review").click()
    work.wait_for(
        {
            "work/steps.py": STEPS.replace("return 30", "return 30 + 100"),
            "work/windows.py": "\ufeffNAME = 'new'\r\nSIZE = 1  \r\n",
            "work/made/fresh.ini": "FRESH = True\n",
            "work/there.py": "PLACE = 'there'\n",
        }
    )
    review.wait_until_closed()
    window.wait_for_focus("work/steps.py")
    window.see("return 30 + 100")
    expect(window.editor_of(window.chat.name)).to_be_visible()
    expect(review.lens("Applied").first).to_be_visible()
    assert inputs() == ["click", "click"]

    window.close_all()
    window.reload()
    window.press(*UNDO)
    work.wait_for(BEFORE)
    window.until(lambda: not (window.sandbox.root / "work" / "made").exists())


def test_hunks_and_files_are_skipped_by_key_and_by_check_box(chat, model, review, work):
    propose(chat, model, FIRST, SECOND, WINDOWS, NEW, edit("work/moved.py", "NOWHERE = 0", "NOWHERE = 1"))
    chat.press(APPLY)
    review.wait_until_open("3 files")
    expect(review.view.locator(".message")).to_contain_text("work/moved.py")
    review.line("return 30 + 100").click(position={"x": 20, "y": 5})
    chat.press("Shift+Space")
    expect(review.button).to_have_text("Accept 2 of 3 files")
    chat.press("Space")
    expect(review.button).to_have_text("Accept 3 files, 1 hunk skipped")
    review.see_mark("hunk skipped")
    expect(review.box("Line 142")).not_to_be_checked()
    review.box("work/windows.py").click()
    expect(review.button).to_have_text("Accept 2 of 3 files, 1 hunk skipped")
    expect(review.view.get_by_role("tree")).to_be_focused()
    chat.press(ACCEPT)
    changed = {"work/steps.py": STEPS.replace("return 30", "return 30 + 100"), "work/made/fresh.ini": "FRESH = True\n"}
    work.wait_for(BEFORE | changed)
    review.wait_until_closed()
    chat.wait_for_focus("work/steps.py")


def test_escape_and_closing_the_tab_cancel_and_a_newer_review_replaces_an_open_one(chat, model, review, work):
    caller = {"work/caller.py": "from work.steps import step7\n\nstep7()\n"}
    work.write(caller)
    propose(chat, model, edit("work/steps.py", "def step7():", "def seventh():"), WINDOWS)
    chat.press(APPLY)
    review.wait_until_open("2 files")
    review.see_mark("work/caller.py:1")
    expect(review.view.locator(".message")).to_contain_text("work/caller.py:1")
    lefts = review.view.locator(".message").evaluate(WARNING_LEFTS)
    assert len(lefts) > 1 and len(set(lefts)) == 1
    chat.press("Escape")
    review.wait_until_closed()
    chat.wait_for_focus(chat.chat.name)
    chat.press(APPLY)
    review.wait_until_open("2 files")
    review.lens("Apply to work/windows.py").click()
    review.wait_until_open("1 file")
    expect(review.tab).to_have_text("Review: work/windows.py (+1 -1)")
    review.tab.click(button="middle")
    review.wait_until_closed()
    chat.wait_for_focus(chat.chat.name)
    expect(chat.page.locator(".tab")).to_have_count(1)
    work.wait_for(BEFORE | caller)


def test_unsaved_text_stays_unsaved_and_a_setting_turns_saving_off(window, model, review, work):
    work.write({"work/windows.py": "NAME = 'old'\r\nSIZE = 1  \r\n"})
    window.open("work/moved.py")
    window.type("# Mine\n")
    window.new_chat()
    propose(window, model, edit("work/moved.py", "PLACE = 'here'", "PLACE = 'there'"), WINDOWS)
    window.press(APPLY)
    review.wait_until_open("2 files")
    window.press(ACCEPT)
    saved = BEFORE | {"work/windows.py": "NAME = 'new'\r\nSIZE = 1  \r\n"}
    work.wait_for(saved)
    window.wait_for_focus("work/moved.py")
    window.see("# MinePLACE = 'there'")
    expect(window.page.locator(".tab.dirty")).to_have_text(["moved.py"])

    window.configure({"ampersat.saveAfterApply": False, "workbench.statusBar.visible": False})
    try:
        expect(window.page.locator(".part.statusbar")).to_be_hidden()
        window.command("Ampersat: Undo Last Change")
        expect(window.toasts.filter(has_text="undid")).to_be_visible()
        window.see("# MinePLACE = 'here'")
        expect(window.page.locator(".tab.dirty")).to_have_count(2)
        work.wait_for(saved)
    finally:
        window.configure({})
        window.command("File: Save All Files")
    expect(window.page.locator(".part.statusbar")).to_be_visible()
    expect(window.page.locator(".tab.dirty")).to_have_count(0)
