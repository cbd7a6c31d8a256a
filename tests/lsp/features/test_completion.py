from typing import get_args

import pytest
from lsprotocol import types

from ampersat.context.completion.option_help import VALUES
from ampersat.settings.provider import Effort, MentionStyle
from ampersat.settings.sources import SOURCE_NAMES
from tests.support.editor import running_editor, soon
from tests.support.sandbox import conversation


async def popup(chat, text):
    """The items once the chat is `text`, in which `|` is the cursor if that is not at the end."""
    chat.replace(0, len(chat.text), text.replace("|", ""))
    where = chat.position(text.index("|") if "|" in text else len(text))
    found = await chat.client.text_document_completion_async(types.CompletionParams(chat.id, where))
    return sorted(found.items, key=lambda item: item.sort_text) if found else []


async def offered(chat, text):
    return [item.text_edit.new_text for item in await popup(chat, text)]


async def first(chat, text):
    return (await soon(lambda: popup(chat, text)))[0]


async def preview(chat, text):
    return (await chat.client.completion_item_resolve_async(await first(chat, text))).documentation


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
async def test_items_leave_the_editor_nothing_to_filter_or_sort(sandbox, encoding):
    sandbox.write({"src/auth/session.ts": "", "src/auth/session.test.ts": ""})
    async with running_editor(sandbox.root, encoding=encoding) as editor:
        chat = editor.open()
        items = await soon(lambda: popup(chat, "one\r\n🙂 (@sesion| and more"))
        assert [item.text_edit.new_text for item in items] == ["@src/auth/session.ts", "@src/auth/session.test.ts"]
        assert {(chat.under(item.text_edit.range), item.filter_text) for item in items} == {("@sesion", "@sesion")}


async def test_a_bare_at_offers_open_files_then_the_other_kinds(sandbox, editor):
    sandbox.write({"a.py": "", "src/z.py": ""})
    editor.open("x = 1\n", "src/z.py", "python")
    items = await popup(editor.open(), "@")
    assert (items[0].text_edit.new_text, items[0].detail) == ("@src/z.py", "open, ~2 tokens")
    assert [item.text_edit.new_text for item in items[-7:]] == [f"@{sigil}" for sigil in "#:>$?!~"]
    assert all(item.detail for item in items)


async def test_every_kind_completes(sandbox, editor):
    sandbox.commit({"src/auth/a.py": "def getUser():\n    pass\n", ".ampersat/memory/decisions.md": "Cents.\n"})
    chat = editor.open()
    wanted = {"#getus": "#getUser", ":auth": ":src/auth/", ">l": ">last", "$diff:ma": "$diff:main", "?": "?1"}
    wanted |= {"!ex": "!https://example.org/a", "~dec": "~decisions", "a.py#g": "src/auth/a.py#getUser"}
    for typed, mention in wanted.items():
        item = await first(chat, conversation("see https://example.org/a", "Yes.", f"@{typed}|"))
        assert item.text_edit.new_text == f"@{mention}"


async def test_there_is_no_popup_in_words_code_or_replies_or_after_a_sentence_ends(sandbox, editor):
    sandbox.write({"auth.py": "", "auth_pyx.py": ""})
    chat = editor.open()
    assert await first(chat, "`code` and @auth")
    silent = ["", "auth", "pat@auth", r"\@auth", "`@auth", "`a @auth| b`", "```\n@auth", "~~~\n/ex", "a /ex", "/etc"]
    silent += ["@auth.py.", "@auth.py,", "(@auth.py)", "@auth.py:1", "/remember @auth", "/pin", "---\nx: 1\n---\nmo"]
    silent += [conversation("Hi", "see @auth|", ""), conversation("Hi", "/ex|", "")]
    assert [text for text in silent if await popup(chat, text)] == []


async def test_a_quote_that_the_editor_closed_is_replaced_too(sandbox, editor):
    sandbox.write({"Team Notes/q3 plan.md": ""})
    chat = editor.open()
    assert chat.under((await first(chat, 'read @"q3 p|" now')).text_edit.range) == '@"q3 p"'


async def test_a_preview_has_the_cost_that_the_hint_will_show(sandbox, editor):
    sandbox.write({"src/limits.py": "".join(f"LIMIT_{n} = {n}\n" for n in range(90))})
    chat = editor.open()
    shown = await preview(chat, "@limi")
    assert "LIMIT_3 = 3" in shown and "LIMIT_80" not in shown
    assert "limits.py" in await preview(chat, "@./sr")
    chat.replace(0, len(chat.text), "@src/limits.py")
    cost = shown.split("**")[1].removesuffix("ens")

    async def hinted():
        return cost in [label for _, label in await chat.hints()]

    await soon(hinted)


async def test_a_preview_passes_the_gate(sandbox, editor):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    sandbox.write({".env": "WORD=canary\n", "keys.py": f'TOKEN = "{token}"\n', "../near/a.txt": "canary\n"})
    (sandbox.root / "link.txt").symlink_to(".env")
    sandbox.write({"dump.sql": "canary\n" * 200_000})
    chat = editor.open()
    for typed, cause in {".env": "not sent", "link": "not sent", "../near/a": "outside", "dump": "no preview"}.items():
        shown = await preview(chat, f"@{typed}")
        assert cause in shown and "canary" not in shown
    shown = await preview(chat, "@keys")
    assert "TOKEN" in shown and token not in shown


async def test_the_popup_follows_the_disk(sandbox, editor):
    sandbox.write({"old.py": ""})
    chat = editor.open()
    assert await first(chat, "@old")
    (sandbox.root / "old.py").rename(sandbox.root / "fresh.py")
    assert (await first(chat, "@fresh")).label == "@fresh.py" and await offered(chat, "@old") == []


async def test_commands_keys_and_values_complete(sandbox, editor):
    sandbox.write({".ampersat/agents/reviewer.md": "Review.\n"})
    chat = editor.open()
    for text, wanted in {
        "why?\n/co": ["/compact", "/compact fast", "/copy"],
        "/compact f": ["/compact fast"],
        "---\nmention_limit: 500\nme": ["mention_style: "],
        "---\r\nm|\r\nmodel: x\r\n---\r\n": ["mention_style: ", "mention_limit: "],
        "---\nmention_style: num|\n---\n": ["numbered"],
        "---\nsources: [rules, r|]\n---\n": ["recent_edits"],
        "---\nsources:\n  - rules\n  - vec|\n---\n": ["vectors"],
        "---\neff|\n---\n": ["effort: "],
        "---\neffort: |\n---\n": ["none", "minimal", "low"],
        "---\nagent: |\n---\n": ["reviewer"],
        "---\nmodel: scrip|\n---\n": ["test/scripted"],
    }.items():
        assert (await offered(chat, text))[: len(wanted)] == wanted, text


async def test_another_tools_prompt_gets_mentions_only(sandbox, editor):
    sandbox.write({"auth.py": ""})
    prompt = editor.open("", "prompt.md", "ampersat-prompt")
    assert await first(prompt, "@auth") and await offered(prompt, "/co") == []


async def test_commands_keys_and_values_have_hovers(editor):
    chat = editor.open("---\nmodel: test/scripted\nsources: [rules, graph]\n---\n\nwhy\n/no-compact\n")
    assert "provider/name" in await chat.hover("model")
    assert "64k window" in await chat.hover("scripted")
    assert VALUES["sources"]["graph"] in await chat.hover("graph")
    assert "rather than shrink" in await chat.hover("/no-compact")


def test_every_value_has_its_line_of_help():
    assert {key: tuple(values) for key, values in VALUES.items()} == {
        "effort": get_args(Effort),
        "mention_style": get_args(MentionStyle),
        "sources": SOURCE_NAMES,
    }
