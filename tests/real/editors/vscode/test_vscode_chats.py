import re

from playwright.sync_api import expect

from tests.real.editors.vscode.replying import messages
from tests.real.editors.vscode.window import SEND
from tests.support.model_server import Answer


def test_new_shows_its_note_and_typing_goes_to_the_new_draft(chat, model):
    model.answers += [Answer(), Answer(("- Prices ", "are in cents."), gap=1)]
    chat.type("Use cents")
    chat.ask(model)
    chat.type("/new ")
    with chat.opening_a_chat():
        chat.press(SEND)
    chat.type("Go on")
    chat.saved(lambda text: re.fullmatch(r"@~\S+ Go on", *messages(text)))
    [note] = (chat.sandbox.root / ".ampersat").rglob("*.md")
    expect(chat.editor_of(note.name)).to_contain_text("cents.")
    expect(chat.toasts).to_contain_text(note.name)
    note.unlink()


def test_typing_after_a_fork_goes_to_its_draft(chat, model):
    chat.type("A fork in the road")
    chat.ask(model)
    chat.editor.locator(".view-line", has_text="Understood.").click(position={"x": 20, "y": 5})
    with chat.opening_a_chat():
        chat.act("Fork from here")
    chat.type("The other way")
    chat.saved(lambda text: messages(text) == ["A fork in the road", "Understood.", "The other way"])


def test_a_chat_takes_its_title_when_another_covers_it(chat, model):
    chat.type("Why do seals bark?")
    chat.ask(model)
    chat.type("Unsent")
    chat.new_chat()
    titled = chat.group.locator(".tab", has_text="why-do-seals-bark")
    expect(titled).to_be_visible()
    expect(chat.group.locator(".tab")).to_have_count(2)
    chat.type("Mine")
    chat.saved(lambda text: messages(text) == ["Mine"])
    with chat.opening_a_chat():
        titled.click()
    chat.press("Control+z")
    chat.type(" words")
    chat.saved(lambda text: messages(text) == ["Why do seals bark?", "Understood.", "Unsent words"])
    expect(chat.lens("Details")).to_be_visible()


def test_a_chat_is_found_by_a_reply_and_then_renamed_and_deleted(chat, model):
    model.answers.append(Answer(("Two reasons.\n\nThe $(walrus) pool is too small.",)))
    chat.type("Why the time-out?")
    chat.ask(model)
    chat.close_all()
    chat.wait_for_title("why-the-time-out")
    chat.command("Ampersat: Open Earlier Chat")
    row = chat.choices.filter(has_text="Why the time-out?")
    expect(row).to_contain_text("main")
    chat.type("small walrus")
    expect(row).to_contain_text("(walrus) pool is too small.")
    expect(chat.choices).to_have_count(2)
    with chat.opening_a_chat():
        chat.press("Enter")
    chat.type("Again")

    chat.command("Ampersat: Rename Chat")
    chat.answer("The chat's new name", "Pool size")
    chat.wait_for_title("pool-size")
    expect(chat.group.locator(".tab")).to_have_text([chat.chat.name])
    chat.wait_for_focus(chat.chat.name)
    chat.type(" and again")
    kept = chat.saved(lambda text: text.endswith("Again and again"))

    chat.command("Ampersat: Open Earlier Chat")
    row = chat.choices.filter(has_text="Pool size")
    row.hover()
    row.get_by_role("button", name="Delete").click()
    expect(chat.toasts).to_contain_text('Deleted "pool-size"')
    expect(chat.choices.first).to_be_visible()
    expect(row).to_have_count(0)
    [trashed] = chat.sandbox.home.rglob("*pool-size*.chat.md")
    assert trashed != chat.chat and trashed.read_text() == kept
