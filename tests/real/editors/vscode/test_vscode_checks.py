from playwright.sync_api import expect

from tests.support.model_server import Answer


def test_a_reply_about_unseen_lines_gets_a_hint_whose_fix_attaches_them(chat, model):
    model.answers += [Answer(("src/cart.py:2 rounds the total.",)), Answer(("It only adds.",))]
    chat.type("Why is the total wrong?")
    chat.ask(model)
    expect(chat.editor.locator(".squiggly-hint")).to_have_count(1)
    assert "sum(prices)" not in model.last
    chat.editor.locator(".view-line", has_text="rounds").click(position={"x": 20, "y": 5})
    chat.act("Attach @src/cart.py and retry")
    chat.see("It only adds.")
    assert "sum(prices)" in model.last
