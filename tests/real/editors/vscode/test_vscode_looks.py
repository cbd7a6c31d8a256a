import re

from playwright.sync_api import expect

from tests.real.editors.vscode.replying import start_reply
from tests.real.editors.vscode.window import STOP
from tests.support.model_server import Answer

RENDER = "Control+Shift+v"
_WIDTH = "span => span.getBoundingClientRect().width"


def test_a_reply_that_is_inside_a_fence_does_not_colour_the_next_turn(chat, model):
    start_reply(chat, model, "plain", ("```python\n", "import os\n", "x = '''open", "never sent"))
    chat.type("lambda")
    chat.until(lambda: chat.colour("import") != chat.colour("plain") != chat.colour("open"))
    chat.until(lambda: chat.colour("lambda") == chat.colour("plain"))
    chat.press(STOP)
    chat.wait_for_sending(False)
    assert chat.colour("lambda") == chat.colour("plain")


def test_markers_show_only_under_the_cursor_and_a_folded_turn_shows_its_question(chat, model):
    chat.type("Why is it slow?")
    chat.ask(model)
    marker = chat.editor.locator(".view-line span span", has_text="chat:assistant")
    chat.until(lambda: marker.evaluate(_WIDTH) < 2)
    chat.press("Control+Home", *["ArrowDown"] * 4)
    chat.until(lambda: marker.evaluate(_WIDTH) > 100)
    expect(chat.lens("Details")).to_be_visible()
    chat.press("Control+k", "Control+0")
    chat.until(lambda: "Why is it slow?" in chat.asides())
    assert "Understood." not in chat.shown()


def test_a_cost_never_wraps_in_the_middle(window, work):
    work.write({f"work/{number}": "some words\n" * 1000 for number in range(8)})
    window.configure({"[ampersat]": {"editor.wordWrap": "wordWrapColumn", "editor.wordWrapColumn": 30}})
    try:
        window.new_chat()
        window.page.keyboard.insert_text("".join(f"{'x' * (14 + number)} @work/{number} \n" for number in range(8)))

        def rows():
            return [row.strip() for row in window.editor.locator(".view-line").all_text_contents()]

        window.until(lambda: "".join(rows()).count("~") == 8 and any(row.endswith("@work/") for row in rows()))
        assert all(re.search(r"~\d\.\dk\stok", row) for row in rows() if "~" in row)
    finally:
        window.configure({})


def test_one_key_shows_the_chat_rendered_as_it_streams_and_fetches_nothing(chat, model):
    image = f"![chart]({model.url}/chart.png)"
    chunks = ("**Bold** ", f"{image}\n\n| a |\n|---|\n", "| cell |", "\n\n```python\nimport os\n```")
    release = start_reply(chat, model, "Is <i>this</i> a List<T>?", chunks)
    chat.press(RENDER)
    expect(chat.panel.locator("td")).to_have_text("cell")
    expect(chat.panel.locator(".user p")).to_have_text("Is <i>this</i> a List<T>?")
    release.set()
    expect(chat.panel.locator("pre .hljs-keyword")).to_have_text("import")
    expect(chat.panel.locator("img")).to_have_count(0)
    chat.press(RENDER)
    chat.wait_for_focus(chat.chat.name)
    chat.type("Next")
    chat.saved(lambda text: text.endswith("Next"))


def test_details_list_what_was_cut_first_and_open_to_each_text_and_source(window, model):
    window.sandbox.settings(mention_limit=300)
    window.new_chat()
    model.answers.append(Answer((), calls=[("read_file", {"path": "notes.txt"})], finish="tool_calls"))
    window.type("<b>bold</b> @src/auth/session.py:4-5 and @long.txt please")
    window.ask(model)
    window.lens("Read notes.txt").click()
    panel, pieces = window.panel, window.panel.locator(".piece")
    expect(pieces.first.locator("summary")).to_contain_text(re.compile(r"long\.txt\s+cut\s+\d+\s+mention · \w"))
    panel.locator(".step summary").click()
    expect(panel.get_by_text("Ship on Friday.")).to_be_visible()
    expect(pieces.filter(has_text="<b>bold</b>")).to_have_count(1)
    expect(panel.locator("b")).to_have_count(0)
    lines = pieces.filter(has=panel.locator(".label", has_text="session.py"))
    lines.locator("summary").click()
    expect(lines.get_by_text("return age > LIFETIME")).to_be_visible()
    lines.get_by_text("Open the source").click()
    window.wait_for_focus("src/auth/session.py")
    expect(window.page.locator(".statusbar")).to_contain_text("Ln 4,")


def test_explain_charts_every_turn_and_links_to_the_report(chat, model):
    chat.type("<b>bold</b> @src/cart.py please")
    chat.ask(model)
    chat.type("And then?")
    chat.command("Ampersat: Explain What Is Sent")
    expect(chat.panel.locator("svg.pile")).to_have_count(3)
    expect(chat.panel.locator("ul")).to_contain_text("history")
    expect(chat.panel.locator("b")).to_have_count(0)
    chat.panel.get_by_text("Open the full report").click()
    expect(chat.editor).to_have_attribute("data-uri", re.compile(r"(?<!\.chat)\.md$"))
