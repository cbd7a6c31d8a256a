"""What the editor shows before anything is sent."""

import re

from lsprotocol import types

from tests.support.editor import running_editor, soon
from tests.support.sandbox import conversation

LONG = "".join(f"value_{n} = {n}\n" for n in range(3000))


async def test_hover_shows_exactly_what_the_model_then_gets(sandbox, editor):
    sandbox.write({"a.py": "one = 1\ntwo = '```'\nthree = 3\n"})
    chat = editor.open("Explain @a.py:2-3.")
    shown = re.search(r"````python\n(.*)\n````", await chat.hover("@a.py"), re.DOTALL)[1]
    await chat.send()
    assert shown in sandbox.model.last and "three" in shown and "one" not in shown


async def test_hints_give_each_mentions_cost_and_the_total_that_explain_gives(sandbox, editor):
    sandbox.settings(window=1000)
    sandbox.write({"a.py": "x = 1\n" * 20})
    text = conversation("see @a.py, please")
    explained = sandbox.explain(text)
    cost = next(item["tokens"] for item in explained["items"] if item["source"] == "mention")
    hints = dict(await editor.open(text).hints())
    assert hints[text.index(",")] == f"~{cost} tok"
    assert hints[text.index("\n")].startswith(f"~{explained['tokens']} / {explained['budget']} tokens")


async def test_a_mention_is_coloured_and_leads_to_its_lines_as_does_a_citation(sandbox, editor):
    sandbox.write({"src/a.py": "x\n" * 50})
    chat = editor.open(conversation("q", "It is in src/a.py:41.", "😀 @src/a.py:7"))
    colours = await editor.client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(chat.id))
    assert tuple(colours.data[-4:-2]) == (3, len("@src/a.py:7"))
    for needle, line in (("@src", 6), ("a.py:41", 40)):
        found = await editor.client.text_document_definition_async(types.DefinitionParams(chat.id, chat.at(needle)))
        assert (found.uri, found.range.start.line) == ((sandbox.root / "src/a.py").as_uri(), line)


async def test_of_two_namesakes_the_popup_prefers_the_typed_file_and_then_the_open_one(sandbox, editor):
    code = "def slugify(value):\n    pass\n"
    sandbox.write({"filters.py": code, "text.py": code})
    chat = editor.open("")

    async def first(typed):
        chat.replace(0, len(chat.text), typed)
        return (await soon(chat.complete))[0].text_edit.new_text

    await first("@#slugify")
    assert await first("@#text.slugif") == "@#text.slugify"
    editor.open(code, "text.py", "python")
    assert [await first(typed) for typed in ("@#slugif", "@#filters.slugif")] == ["@#text.slugify", "@#filters.slugify"]


async def test_did_you_mean_mends_a_typo(sandbox, editor):
    sandbox.write({"src/session.py": "x = 1\n"})
    chat = editor.open("Is @src/sesion.py:1 right?")
    await chat.act("Change to @src/session.py", "@src")
    assert chat.text == "Is @src/session.py:1 right?"
    await soon(lambda: not chat.diagnostics("unresolved"))


async def test_a_file_over_the_budget_is_cut_and_can_be_narrowed(sandbox, editor):
    sandbox.settings(window=4000)
    sandbox.write({"long.txt": LONG})
    chat = editor.open("@long.txt")
    assert chat.under((await chat.diagnostic("cut")).range) == "@long.txt"
    await chat.act("Narrow to @long.txt:1-", "@long")
    assert re.fullmatch(r"@long\.txt:1-\d+", chat.text)
    await soon(lambda: not chat.diagnostics("cut"))


async def test_a_large_mention_can_become_its_path_alone(sandbox, editor):
    sandbox.settings(mention_limit=500)
    sandbox.write({"long.txt": LONG})
    chat = editor.open("Read @long.txt")
    await chat.act("Send the path only", "@long")
    await chat.send()
    assert "long.txt" in sandbox.model.last and "value_1" not in sandbox.model.last


async def test_words_that_cannot_fit_are_an_error_and_are_not_sent(sandbox, editor):
    sandbox.settings(window=2000)
    chat = editor.open(LONG)
    assert (await chat.diagnostic("over-budget")).severity == types.DiagnosticSeverity.Error
    await chat.send()
    assert chat.text == LONG and not sandbox.model.requests


async def test_a_paste_full_of_at_signs_gets_few_diagnostics(editor):
    chat = editor.open("\n".join(f"@types/package{n} @decorator" for n in range(200)))
    await chat.diagnostic("unresolved")
    assert len(chat.diagnostics("unresolved")) <= 5


async def test_open_files_go_latest_first_and_a_closed_or_denied_one_does_not(sandbox, editor):
    sandbox.settings(sources=["open_files"])
    for name in ("older.py", "newer.py", ".env"):
        sandbox.write({name: ""})
        editor.open(f"text of {name}\n", name, "python")
    editor.open("scratch words", "untitled:Untitled-1", "plaintext").close()
    await editor.open("Hello").send()
    sent = sandbox.model.last
    assert sent.index("text of newer.py") < sent.index("text of older.py")
    assert "text of .env" not in sent and "scratch words" not in sent


async def test_an_automatic_piece_is_listed_on_the_total_and_can_be_excluded(sandbox, editor):
    sandbox.settings(sources=["open_files"])
    sandbox.write({"open.py": ""})
    editor.open("in_view = 1\n", "open.py", "python")
    chat = editor.open(conversation("Hello"))

    async def listed():
        return "open.py" in await chat.hover("## You")

    await soon(listed)
    await chat.act("Exclude open.py", "## You")
    await soon(lambda: "exclude:" in chat.text)
    await chat.send()
    assert "in_view" not in sandbox.model.last


async def test_a_name_in_two_roots_is_ambiguous_until_a_root_is_named(sandbox):
    sandbox.write({"api/README.md": "about the api", "web/README.md": "about the web"})
    async with running_editor(sandbox.root, folders=[sandbox.root / "api", sandbox.root / "web"]) as editor:
        chat = editor.open("@README.md", "untitled:Untitled-1", "ampersat")
        await chat.act("Change to @web/README.md", "@READ")
        await chat.send()
    assert "about the web" in sandbox.model.last and "about the api" not in sandbox.model.last


async def test_a_file_outside_is_sent_once_it_is_approved(sandbox, editor):
    (outside := sandbox.root.parent / "notes.txt").write_text("private notes")
    chat = editor.open(f"@{outside}")
    await chat.diagnostic("denied")
    await chat.act("Allow", "@/")
    await soon(lambda: not chat.diagnostics("denied"))
    await chat.send()
    assert "private notes" in sandbox.model.last
