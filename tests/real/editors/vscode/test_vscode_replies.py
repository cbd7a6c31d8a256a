import threading

from playwright.sync_api import expect

from ampersat.chat.file import parse
from tests.real.editors.vscode.window import SEND, STOP
from tests.support.model_server import Answer

WORDS = tuple(f"word{number} " for number in range(120))
REPLY = "".join(WORDS).strip()


def messages(text):
    return [message.body.text.strip() for message in parse(text).messages]


def start_reply(chat, model, chunks=WORDS, gap=0.02):
    """Sends a question. The reply shows its first three chunks, and the rest once the event that it gives is set."""
    release = threading.Event()
    model.answers.append(Answer(chunks, gap=gap, held={3: release}))
    chat.type("A question")
    chat.press(SEND)
    chat.see(chunks[2].strip())
    chat.wait_for_sending(True)
    return release


def test_a_reply_streams_in_and_the_cursor_waits_in_the_next_draft(chat, model):
    model.answers.append(Answer(("A hard break  \n", "and ", "😀 more.")))
    chat.type("A question")
    chat.press("Home")
    chat.ask(model)
    chat.type("Next ")
    saved = chat.saved(lambda text: text.endswith("Next "))
    assert messages(saved) == ["A question", "A hard break  \nand 😀 more.", "Next"]


def test_an_undisturbed_reply_is_one_undo_step_however_slow(chat, model):
    model.answers.append(Answer(("One ", "two ", "three."), gap=1.5))
    chat.type("A question")
    before = chat.saved(lambda text: text.endswith("A question"))
    chat.ask(model)
    chat.saved(lambda text: "One two three." in text)
    chat.press("Control+z")
    chat.saved(lambda text: text == before)


def test_typing_above_and_below_a_streaming_reply_loses_nothing(chat, model):
    start_reply(chat, model, gap=0.05).set()
    chat.type("typed below while it streams")
    chat.press("Control+Home", "ArrowDown")
    chat.type("typed above while it streams")
    expected = ["typed above while it streams\nA question", REPLY, "typed below while it streams"]
    chat.saved(lambda text: messages(text) == expected)


def test_undoing_what_was_typed_during_a_reply_leaves_the_reply(chat, model):
    release = start_reply(chat, model)
    chat.type("mine")
    chat.see("mine")
    chat.press("Control+z")
    release.set()
    chat.saved(lambda text: messages(text) == ["A question", REPLY, ""])


def test_the_completion_menu_stays_open_while_a_reply_arrives(chat, model):
    release = start_reply(chat, model)
    chat.type("@authse")
    expect(chat.menu.first).to_contain_text("session.py")
    release.set()
    chat.page.keyboard.type("ssion", delay=300)
    expect(chat.menu.first).to_contain_text("session.py")
    chat.press("Enter")
    chat.saved(lambda text: messages(text) == ["A question", REPLY, "@src/auth/session.py"])


def test_stop_closes_the_connection_and_keeps_what_came(chat, model):
    start_reply(chat, model)
    chat.press(STOP)
    chat.until(model.dropped.is_set)
    saved = chat.saved(lambda text: "incomplete" in text)
    assert messages(saved) == ["A question", "word0 word1 word2", ""]


def test_the_view_follows_until_the_user_scrolls_away(chat, model):
    first, second = threading.Event(), threading.Event()
    model.answers.append(Answer([f"Line {n}.\n" for n in range(200)], gap=0.01, held={100: first, 150: second}))
    chat.type("A question")
    chat.press(SEND)
    chat.see("Line 99.")
    assert "A question" not in chat.shown()
    chat.editor.hover()
    chat.until(lambda: chat.page.mouse.wheel(0, -1000) or "A question" in chat.shown())
    first.set()
    second.set()
    chat.saved(lambda text: "Line 199." in text)
    assert "A question" in chat.shown()


def test_a_reply_goes_on_behind_another_tab(chat, model):
    release = start_reply(chat, model)
    chat.open("src/cart.py")
    release.set()
    chat.saved(lambda text: messages(text) == ["A question", REPLY, ""])
    chat.wait_for_focus("src/cart.py")


def test_a_chat_with_crlf_keeps_its_line_ends(window, model):
    model.answers.append(Answer(("One\n", "two\n", "three"), gap=0.1))
    window.chat = window.sandbox.root.parent / "windows.chat.md"
    window.chat.write_bytes(b"First line\r\nsecond line\r\n")
    window.open("../windows.chat.md")
    window.ask(model)
    assert "\n" not in window.saved(lambda text: "One\r\ntwo\r\nthree" in text).replace("\r\n", "")


def test_closing_in_mid_reply_stops_it_without_a_question_and_keeps_the_text(chat, model):
    start_reply(chat, model)
    # Opening the palette would start a save, and VS Code may ask about a tab that is closed during one.
    chat.press("Control+k", "w")
    chat.until(model.dropped.is_set)
    chat.saved(lambda text: "word0 word1 word2" in text)
    expect(chat.page.locator(".editor-group-container .tab")).to_have_count(0)
    chat.command("Ampersat: Open Earlier Chat")
    chat.choose("A question")
    chat.wait_for_focus(chat.chat.name)
    chat.type("Once more")
    chat.ask(model)
    chat.see("Understood.")


def test_a_refusal_by_the_provider_is_shown_and_the_draft_stays(chat, model):
    model.answers.append(Answer(status=400, error={"message": "no such walrus"}))
    chat.type("A question")
    chat.press(SEND)
    expect(chat.toasts).to_contain_text("no such walrus")
    chat.saved(lambda text: messages(text) == ["A question"])
