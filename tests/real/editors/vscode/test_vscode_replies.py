import threading

import pytest
from playwright.sync_api import expect

from tests.real.editors.vscode.replying import MODELS, REPLY, WORDS, messages, send_slowly, start_reply
from tests.real.editors.vscode.window import SEND, STOP
from tests.support.model_server import Answer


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


def test_what_is_typed_straight_after_send_is_the_next_draft(chat, model):
    first_token = send_slowly(chat, model)
    chat.type("And the next")
    chat.until(lambda: any(aside.endswith("…") for aside in chat.asides()))
    chat.type(" question")
    first_token.set()
    chat.page.keyboard.type(", typed while it streams", delay=100)
    chat.saved(lambda text: messages(text) == ["A question", REPLY, "And the next question, typed while it streams"])
    assert "And the" not in model.last


def test_typing_after_a_click_on_send_reaches_the_next_draft(chat, model):
    chat.type("A question")
    chat.press("Home")
    chat.group.locator(".editor-actions .codicon-send").click()
    chat.see("Understood.")
    chat.type("Next")
    chat.saved(lambda text: messages(text) == ["A question", "Understood.", "Next"])


def test_undo_during_a_reply_takes_back_the_typo_and_leaves_the_reply_whole(chat, model):
    more, end = threading.Event(), threading.Event()
    model.answers.append(Answer(WORDS, gap=0.03, held={3: more, 60: end}))
    chat.type("A question")
    chat.press(SEND)
    chat.see("word2")
    chat.type("tyop")
    more.set()
    chat.see("word59")
    chat.press("Control+z")
    chat.until(lambda: "tyop" not in chat.shown())
    end.set()
    chat.saved(lambda text: messages(text) == ["A question", REPLY, ""] and "incomplete" not in text)


def test_an_undo_that_cuts_a_finished_reply_marks_it_incomplete(chat, model):
    release = start_reply(chat, model)
    chat.type("tyop")
    release.set()
    chat.saved(lambda text: messages(text) == ["A question", REPLY, "tyop"] and "incomplete" not in text)
    chat.press("Control+z")
    chat.saved(lambda text: "word119" not in text and "incomplete" in text)
    expect(chat.lens("Continue")).to_be_visible()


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
    chat.saved(lambda text: "incomplete" in text and messages(text) == ["A question", "word0 word1 word2", ""])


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
    release = start_reply(chat, model, question="Behind a tab")
    chat.open("src/cart.py")
    release.set()
    chat.wait_for_title("behind-a-tab")
    chat.saved(lambda text: messages(text) == ["Behind a tab", REPLY, ""])
    chat.wait_for_focus("src/cart.py")


def test_the_cursor_is_in_the_draft_on_coming_back_to_a_reply_that_grew_unseen(chat, model):
    release, end = threading.Event(), threading.Event()
    send_slowly(chat, model, chunks=[f"Line {n}.\n" for n in range(9)], held={2: release, 8: end}).set()
    chat.see("Line 1.")
    chat.open("src/cart.py")
    release.set()
    chat.until(lambda: chat.page.locator(".tab.dirty").count() or "Line 7." in chat.chat.read_text())
    chat.group.locator(".tab", has_text=chat.chat.name).click()
    chat.see("Line 7.")
    expect(chat.page.locator(".statusbar")).to_contain_text("Ln 18, Col 1")
    end.set()
    chat.type("Next")
    chat.saved(lambda text: messages(text)[-1] == "Next" and "Line 8." in text)


def test_a_chat_with_crlf_keeps_its_line_ends(window, model):
    model.answers.append(Answer(("One\n", "two\n", "three"), gap=0.1))
    window.chat = window.sandbox.root.parent / "windows.chat.md"
    window.chat.write_bytes(b"First line\r\nsecond line\r\n")
    window.open("../windows.chat.md")
    window.ask(model)
    assert "\n" not in window.saved(lambda text: "One\r\ntwo\r\nthree" in text).replace("\r\n", "")


def close(chat):
    # Opening the palette would start a save, and VS Code may ask about a tab that is closed during one.
    chat.press("Control+k", "w")
    expect(chat.page.locator(".editor-group-container .tab")).to_have_count(0)
    chat.wait_for_title("cut-off-by-close")
    chat.find_chat("cut off by close")


def reload(chat):
    chat.reload()
    chat.wait_for_focus(chat.chat.name)


def rename(chat):
    chat.page.locator(".explorer-folders-view .monaco-list-row", has_text=chat.chat.name).click(button="right")
    chat.take_from_menu("Rename")
    chat.chat = chat.chat.with_name("renamed.chat.md")
    chat.page.locator(".explorer-folders-view input").fill(chat.chat.name)
    chat.press("Enter")
    expect(chat.editor_of(chat.chat.name)).to_be_visible()


@pytest.mark.parametrize("interrupt", [close, reload, rename])
def test_a_reply_that_is_cut_off_is_incomplete_and_can_be_continued(window, model, interrupt):
    if interrupt is rename:
        window.chat = window.sandbox.root / "mine.chat.md"
        window.chat.write_text("")
        window.open("mine.chat.md")
    else:
        window.new_chat()
    start_reply(window, model, question=f"Cut off by {interrupt.__name__}")
    interrupt(window)
    window.until(model.dropped.is_set)
    window.until(lambda: "incomplete" in window.asides())
    model.answers.append(Answer((" and ", "the ", "rest."), gap=0.1))
    window.lens("Continue").click()
    window.saved(lambda text: "word0 word1 word2 and the rest." in messages(text) and "incomplete" not in text)
    window.close_all()
    window.chat.unlink()


def test_a_dropped_connection_offers_to_continue(chat, model):
    model.answers += [Answer(("The first ", "half"), gap=0.5, finish=None), Answer((" and the rest.",))]
    chat.type("A question")
    chat.press(SEND)
    chat.toasts.get_by_role("button", name="Continue").click()
    chat.see("and the rest.")
    chat.type("Thanks")
    chat.saved(lambda text: messages(text) == ["A question", "The first half and the rest.", "Thanks"])


def test_a_note_is_remembered_before_the_first_text(chat, model):
    model.answers.append(Answer((), calls=[("remember", {"text": "Prices are in cents."})], finish="tool_calls"))
    first_token = send_slowly(chat, model)
    chat.until(lambda: len(model.requests) == 2)
    chat.editor.locator(".view-line", has_text="scripted").click(position={"x": 5, "y": 5})
    chat.act("Remember this note")
    expect(chat.toasts).to_contain_text("remembered in")
    first_token.set()
    chat.saved(lambda text: messages(text) == ["A question", REPLY, ""] and "incomplete" not in text)
    [note] = (chat.sandbox.root / ".ampersat").rglob("*.md")
    assert "Prices are in cents." in note.read_text()
    note.unlink()


def test_retry_asks_for_the_model(chat, model):
    model.pages["/v1/models"] = MODELS
    model.answers += [Answer(("First try.",)), Answer(("Second ", "try."), gap=0.3)]
    chat.type("A question")
    chat.ask(model)
    chat.lens("Retry").click()
    chat.choose("test/other")
    chat.see("Second try.")
    chat.type("Better")
    chat.saved(lambda text: messages(text) == ["A question", "First try.", "Second try.", "Better"])
    assert model.requests[-1]["model"] == "other"


def test_a_refusal_by_the_provider_is_shown_as_text_and_both_drafts_stay(chat, model):
    refusal = threading.Event()
    model.answers.append(Answer(status=400, error={"message": "no such [walrus](command:a)"}, held={0: refusal}))
    chat.type("A question")
    chat.press(SEND)
    chat.see("scripted")
    chat.type("and more")
    refusal.set()
    expect(chat.toasts).to_contain_text("no such [walrus]")
    expect(chat.toasts.get_by_role("button", name="Choose Model")).to_be_visible()
    chat.type(" still")
    chat.saved(
        lambda text: [message.split() for message in messages(text)] == [["A", "question", "and", "more", "still"]]
    )
