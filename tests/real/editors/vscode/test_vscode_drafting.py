import re

from playwright.sync_api import expect

from tests.real.editors.vscode.replying import MODELS
from tests.real.editors.vscode.window import SEND


def test_one_key_opens_a_chat_beside_the_code_with_the_selection_mentioned(window, model):
    window.open("src/auth/session.py")
    window.press("Control+Home", *["ArrowDown"] * 3, "Shift+ArrowDown", "Shift+ArrowDown")
    window.new_chat()
    window.type("is this right?")
    window.saved(lambda text: text.endswith("@src/auth/session.py:4-5 is this right?"))
    expect(window.page.locator(".editor-group-container")).to_have_count(2)
    window.press(SEND)
    window.see("Understood.")
    assert "return age > LIFETIME" in model.last and "3600" not in model.last
    assert window.sandbox.git("status", "--porcelain") == ""


def test_a_mention_completes_becomes_a_chip_and_previews(chat):
    chat.type("Read @authsess")
    expect(chat.menu.first).to_contain_text("session.py")
    chat.press("Enter")
    chat.saved(lambda text: text.rstrip().endswith("Read @src/auth/session.py"))
    chat.until(lambda: chat.chips()[-1:] == ["@src/auth/session.py"])
    chat.until(lambda: re.search(r"session\.py\W*\d+", chat.shown()))
    expect(chat.status).to_contain_text(re.compile(r"scripted.*\d"))
    chat.press("Escape", "Home", *["ArrowRight"] * 9)
    expect(chat.hover()).to_contain_text("LIFETIME = 3600")


def test_a_prompt_file_completes_becomes_a_chip_and_previews(chat):
    chat.type("/rev")
    expect(chat.menu.first).to_contain_text("Review code for faults")
    chat.press("Enter")
    chat.until(lambda: chat.chips()[-1:] == ["/review"])
    chat.until(lambda: re.search(r"/review\W*\d+", chat.shown()))
    chat.press("Escape", "Home", "ArrowRight")
    expect(chat.hover()).to_contain_text("careful colleague")


def test_enter_after_a_fully_typed_mention_starts_a_new_line(chat):
    chat.type("Read @src/cart.p")
    expect(chat.menu.first).to_contain_text("cart.py")
    chat.type("y")
    chat.until(lambda: chat.chips()[-1:] == ["@src/cart.py"])
    expect(chat.menu.first).to_contain_text("cart.py")
    chat.type("\nand explain it")
    chat.saved(lambda text: text.endswith("Read @src/cart.py\nand explain it"))


def test_the_first_fix_for_a_cut_file_keeps_the_function_that_the_draft_names(window, model, work):
    work.write({"work/steps.py": "".join(f"def step{number}():\n    return {number}\n\n\n" for number in range(900))})
    window.sandbox.settings(window=4000)
    window.new_chat()
    window.type("What does step850 do in @work/steps.py ")
    window.press("ArrowLeft", "ArrowLeft")
    window.see("cut")
    window.act("step850", is_first=True)
    window.until(lambda: "cut" not in window.shown())
    window.ask(model)
    assert "return 850" in model.last


def test_going_over_the_budget_is_a_warning_before_sending(window, model):
    window.sandbox.settings(window=4000)
    window.new_chat()
    window.type("Summarise @long.txt please")
    expect(window.editor.locator(".squiggly-warning").first).to_be_attached()
    window.command("View: Focus Problems")
    expect(window.page.locator(".markers-panel")).to_contain_text("over the budget")
    window.press("Control+j")
    assert not model.requests


def test_files_are_added_from_the_editor_and_the_explorer(chat):
    chat.open("src/cart.py")
    chat.press("Control+k", "a")
    chat.wait_for_focus(chat.chat.name)
    chat.saved(lambda text: text.endswith("@src/cart.py "))
    chat.page.locator(".explorer-folders-view .monaco-list-row", has_text="notes.txt").click(button="right")
    chat.take_from_menu("Add to Ampersat Chat")
    chat.saved(lambda text: text.endswith("@src/cart.py @notes.txt "))


def test_unsaved_code_the_selection_and_problems_reach_the_model(window, model):
    window.sandbox.write({"broken.json": '{"a": 1 "b": 2}\n'})
    window.open("broken.json")
    expect(window.editor.locator(".squiggly-error").first).to_be_attached()
    window.open("notes.txt")
    window.press("Control+End")
    window.type("Or on Monday.")
    window.press("Control+Home", "Shift+End")
    window.new_chat()
    window.press("Shift+Home")
    window.type("See @$selection and @$problems now")
    window.ask(model)
    assert "Ship on Friday." in model.last and "Expected comma" in model.last and "Monday" not in model.last
    window.type("And @notes.txt too")
    window.ask(model)
    assert "Or on Monday." in model.last
    assert window.sandbox.read("notes.txt") == "Ship on Friday.\n"
    window.open("notes.txt")
    window.command("File: Revert File")
    (window.sandbox.root / "broken.json").unlink()


def test_a_long_open_file_sends_the_lines_around_the_cursor(window, model):
    window.sandbox.settings(sources=["open_files"], automatic_limit=500)
    window.open("long.txt")
    window.press("Control+End")
    window.new_chat()
    window.type("Why?")
    window.ask(model)
    assert "line 2999 of" in model.last and "line 1 of" not in model.last


def open_terminal(window):
    window.command("Terminal: Create New Terminal")
    screen = window.page.locator(".terminal-wrapper.active .xterm-rows")
    expect(screen).to_contain_text("ready$")
    return screen


def test_the_last_terminal_command_is_a_mention_however_quick(window, model):
    window.page.evaluate("navigator.clipboard.writeText('mine')")
    open_terminal(window)
    window.type("sh -c 'sleep 1; echo slow-$((6*7)); sleep 1; exit 3'\n")
    expect(window.page.locator(".terminal-command-decoration.error")).to_have_count(1)
    window.type("echo quick-$((6*7))\n")
    expect(window.page.locator(".terminal-command-decoration.success")).to_have_count(1)
    window.new_chat()
    window.type("Compare @>last with @>fail please")
    window.ask(model)
    assert "quick-42" in model.last and "slow-42" in model.last
    assert window.clipboard() == "mine"
    window.command("Terminal: Kill All Terminals")


def test_the_last_command_is_one_that_is_still_running(window, model):
    screen = open_terminal(window)
    window.type("echo earlier-$((6*7))\n")
    expect(window.page.locator(".terminal-command-decoration.success")).to_have_count(1)
    window.type("sh -c 'sleep 1; echo Traceback-$((6*7)); sleep 600'\n")
    expect(screen).to_contain_text("Traceback-42")
    window.new_chat()
    window.type("Explain @>last please")
    window.ask(model)
    assert "Traceback-42" in model.last and "running" in model.last and "earlier-42" not in model.last
    window.command("Terminal: Kill All Terminals")


def test_picking_a_model_writes_the_front_matter_and_typing_goes_on(chat, model):
    model.pages["/v1/models"] = MODELS
    chat.type("Before")
    # A click is lost if the item's text changes under the pointer.
    chat.saved(lambda text: text.endswith("Before"))
    chat.status.click()
    chat.choose("test/other")
    chat.type(" and after")
    chat.saved(lambda text: text.startswith("---\nmodel: test/other\n---\n") and text.endswith("Before and after"))
    expect(chat.status).to_contain_text("other")


def test_copy_puts_the_assembled_prompt_on_the_clipboard(chat, model):
    chat.type("Review @src/cart.py please\n/copy ")
    chat.press(SEND)
    chat.until(lambda: "return sum(prices)" in chat.clipboard())
    assert "Review @src/cart.py please" in chat.clipboard() and not model.requests


def test_another_tools_prompt_is_claimed_by_pattern_and_expands(window):
    window.configure({"ampersat.promptPatterns": ["agent-*.md"]})
    window.chat = window.sandbox.root.parent / "agent-1.md"
    window.chat.write_text("Fix @#is_expired please\n")
    window.open("../agent-1.md")
    expect(window.editor.locator(".squiggly-warning").first).to_be_attached()
    window.command("Ampersat: Expand Mentions")
    window.see("src/auth/session.py")
    window.press("Control+s")
    window.saved(lambda text: "@#" not in text and "src/auth/session.py" in text)
    window.configure({})


def test_a_known_agents_prompt_needs_no_setting_and_is_expanded_on_save(window):
    window.chat = window.sandbox.root.parent / "claude-1000" / "claude-prompt-1.md"
    window.chat.parent.mkdir()
    window.chat.write_text("")
    window.open("../claude-1000/claude-prompt-1.md")
    window.type("Fix @#is_expired please")
    window.press("Control+w")
    window.page.get_by_role("dialog").get_by_role("button", name="Save", exact=True).click()
    expect(window.page.locator(".editor-group-container .tab")).to_have_count(0)
    assert window.chat.read_text() == "Fix @src/auth/session.py:4-5 please"
