import pytest
from playwright.sync_api import expect

from tests.lsp.changes.test_agents import LINES, changed
from tests.real.editors.vscode.reviewing import ACCEPT, APPLY
from tests.real.editors.vscode.window import SEND, STOP
from tests.support.agent import edit, pause, shell
from tests.support.sandbox import eventually


def is_below(lower, upper):
    """An element has no box while it is being drawn again."""
    boxes = lower.bounding_box(), upper.bounding_box()
    return all(boxes) and boxes[0]["y"] > boxes[1]["y"]


@pytest.mark.timeout(600)
def test_a_request_takes_no_keys_and_the_change_is_reviewed_and_undone(window, agent, review, work):
    def retype(line, text):
        window.press("Control+Home", *["ArrowDown"] * (line - 1), "Shift+End")
        window.type(text)

    name, request = "work/a.txt", window.page.locator('.monaco-editor[data-uri^="ampersat-request:"]')
    work.write({name: LINES})
    window.sandbox.settings(provider=agent.provider())
    last = changed(3, 11, l1="before", l5="saved")
    agent.turn(edit(name, changed(3, l1="before"), asks=True), pause(), edit(name, last), "Done.")
    window.open(name)
    retype(1, "before")
    window.new_chat()
    window.type("Change it")
    window.press(SEND)
    expect(request).to_contain_text("+agent 3")
    expect(window.status).to_contain_text("waiting for you")
    expect(window.lens("Reject")).to_be_visible()
    eventually(lambda: is_below(window.lens("Reject"), window.lens("Always allow")))
    window.type("y 1 allow\n")
    window.see("y 1 allow")
    assert work.texts() == {name: changed(l1="before")} and not agent.logged("answer")
    window.press("Control+Alt+y")
    window.answer("asks", "Allow")
    expect(request).to_have_count(0)
    expect(window.editor_of(name)).to_contain_text("agent 3")

    window.press("Control+1")
    window.wait_for_focus(name)
    retype(5, "saved")
    window.press("Control+s")
    work.wait_for({name: changed(3, l1="before", l5="saved")})
    retype(7, "unsaved")
    agent.go_on()
    window.see("unsavedline 8line 9line 10agent 11")
    window.press("Control+2")
    window.wait_for_focus(".chat.md")
    expect(window.lens("Review 1 file (+2 -2)")).to_be_visible()

    window.press(APPLY)
    expect(review.button).to_have_text("Keep 1 file")
    review.line("agent 3").click()
    window.press("Space")
    expect(review.button).to_have_text("Keep 1 file, 1 hunk to undo")
    window.press(ACCEPT)
    work.wait_for({name: changed(11, l1="before", l5="saved")})
    window.lens("Undo").click()
    work.wait_for({name: changed(l1="before", l5="saved")})
    window.press("Control+1")
    window.wait_for_focus(name)
    window.see(changed(l1="before", l5="saved", l7="unsaved").replace("\n", ""))
    window.command("File: Revert File")

    agent.turn(shell("rm -r build"))
    window.press("Control+2")
    window.wait_for_focus(".chat.md")
    window.command("Ampersat: Pick the Agent's Mode")
    window.answer("Which mode", "Read")
    # VS Code shows no toast for a message that closely follows three others, but always gives it to screen readers.
    expect(window.page.locator(".monaco-alert", has_text="uses the mode read-only")).to_have_count(1)
    window.press(SEND)
    expect(request).to_contain_text("rm -r build")
    window.press(STOP)
    expect(request).to_have_count(0)
    window.wait_for_sending(False)
    assert agent.logged("answer")[-1]["result"]["outcome"] == {"outcome": "cancelled"}
    # The agent ends with the server, which the other tests share.
    window.command("Ampersat: Restart Server")


@pytest.mark.timeout(600)
def test_a_file_with_unsaved_text_and_an_agents_edit_is_saved_with_both(window, agent, work):
    name = "work/b.txt"
    work.write({name: LINES})
    window.sandbox.settings(provider=agent.provider())
    agent.turn("Starting.", pause(), edit(name, changed(11)), "Done.")
    window.open(name)
    window.new_chat()
    window.type("Change it")
    window.press(SEND)
    window.see("Starting.")
    window.press("Control+1")
    window.wait_for_focus(name)
    window.press("Control+Home", "Shift+End")
    window.type("unsaved")
    agent.go_on()
    window.see("agent 11")
    expect(window.toasts.filter(has_text=f"overwrite when you save {name}")).to_be_visible()
    assert work.texts() == {name: changed(11)}
    window.press("Control+s")
    window.toasts.filter(has_text="file is newer").get_by_role("button", name="Overwrite").click()
    work.wait_for({name: changed(11, l1="unsaved")})
    expect(window.lens("Review 1 file (+1 -1)")).to_be_visible()
    window.lens("Undo").click()
    work.wait_for({name: changed(l1="unsaved")})
    window.command("Ampersat: Restart Server")
