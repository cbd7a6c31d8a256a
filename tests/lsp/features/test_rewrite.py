"""Rewriting a selection, and drafting a commit message."""

import pytest
from pygls.exceptions import JsonRpcException

from ampersat.chat.body import Body
from ampersat.conversation.commit_message import message_in
from ampersat.lsp.client import path_of
from tests.lsp.blocks import applied, edit, keep_all
from tests.support.agent import read
from tests.support.editor import running_editor
from tests.support.model_server import Answer


@pytest.fixture
async def editor(sandbox):
    sandbox.commit({"a.txt": "one\ntwo\nthree\n", ".env": "A=1\n"}, "Count to three")
    async with running_editor(sandbox.root, review=True) as running:
        yield running


async def opened(editor, path, lines=None, commit=False):
    created = await editor.request("ampersat/rewrite", uri=path.as_uri(), lines=lines, commit=commit, near=None)
    return editor.load(created.uri)


async def drafted(editor, chat):
    await chat.send()
    params, answer = await editor.question()
    answer({"applied": True})
    return params


async def test_each_reply_of_a_rewrite_opens_the_review_even_after_a_restart(sandbox, model, editor):
    model.answers = [Answer(("```\nTWO\n```",)), Answer(("Which?",)), Answer((edit("a.txt", "TWO", "2"),))]
    chat = await opened(editor, sandbox.root / "a.txt", [2, 2])
    assert chat.text.endswith("\n@a.txt:2 ") and not path_of(chat.uri).is_relative_to(sandbox.root)
    chat.type("in capitals")
    await chat.send()
    assert (await keep_all(editor)).inPlace
    await applied(editor)
    assert sandbox.read("a.txt") == "one\nTWO\nthree\n" and chat.text.split("\n")[2] in model.last
    async with running_editor(sandbox.root, review=True) as restarted:
        chat = restarted.open(f"{chat.text}Again\n", chat.uri)
        await chat.send()
        await restarted.says("the reply has no code to apply")
        chat.type("As a digit\n")
        await chat.send()
        assert (await keep_all(restarted)).files[0].after == "one\n2\nthree\n"
        await applied(restarted)


async def test_a_rewrite_that_could_not_be_applied_is_refused_at_once(sandbox, editor):
    with pytest.raises(JsonRpcException, match="save it first"):
        await editor.request("ampersat/rewrite", uri="untitled:1", lines=[1, 1], commit=False, near=None)
    with pytest.raises(JsonRpcException, match=r"\.env"):
        await opened(editor, sandbox.root / ".env")


async def test_a_commit_message_is_drafted_from_what_is_staged(sandbox, model, editor):
    message_file = sandbox.root / ".git" / "COMMIT_EDITMSG"
    sandbox.write({"a.txt": "staged\n"})
    with pytest.raises(JsonRpcException, match="nothing is staged"):
        await opened(editor, message_file, commit=True)
    sandbox.git("add", "a.txt")
    sandbox.write({"a.txt": "later\n"})
    model.answers = [Answer(("```text\nStage a\n\nBecause.\n```",)), Answer(('"Shorter"',))]
    chat = await opened(editor, message_file, commit=True)
    params = await drafted(editor, chat)
    assert (params.chat, params.uri, params.text) == (chat.uri, message_file.as_uri(), "Stage a\n\nBecause.")
    assert "+staged" in model.last and "+later" not in model.last and "Count to three" in model.last
    chat.type("Shorter, please\n")
    assert (await drafted(editor, chat)).text == "Shorter"


async def test_an_agents_last_words_are_the_commit_message(agent, sandbox, editor):
    sandbox.write({"a.txt": "staged\n"})
    sandbox.git("add", "a.txt")
    agent.turn("Let me look.", read("a.txt"), "Stage a")
    chat = await opened(editor, sandbox.root / ".git" / "COMMIT_EDITMSG", commit=True)
    assert (await drafted(editor, chat)).text == "Stage a"


async def test_commit_all_in_a_linked_worktree_describes_that_worktrees_changes(sandbox, model, editor):
    sandbox.git("worktree", "add", "-q", "../linked")
    folder = sandbox.root / ".git" / "worktrees" / "linked"
    sandbox.write({"a.txt": "here\n", "../linked/a.txt": "there\n", folder / "index.lock": ""})
    await drafted(editor, await opened(editor, folder / "COMMIT_EDITMSG", commit=True))
    assert "+there" in model.last and "+here" not in model.last
    sandbox.write({folder / "next-index-1.lock": ""})
    with pytest.raises(JsonRpcException, match="git commit PATH"):
        await opened(editor, folder / "COMMIT_EDITMSG", commit=True)


async def test_a_submodules_commit_describes_the_submodule(sandbox, model, editor):
    sandbox.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(sandbox.root), "sub")
    sandbox.write({"sub/a.txt": "inner\n"})
    sandbox.git("-C", "sub", "add", "a.txt")
    await drafted(editor, await opened(editor, sandbox.root / ".git/modules/sub/COMMIT_EDITMSG", commit=True))
    assert "+inner" in model.last and "gitmodules" not in model.last


async def test_a_chat_in_the_project_cannot_name_a_buffer_to_write_in(sandbox, editor):
    chat = editor.open(f"## You <!-- chat:user commit={(sandbox.root / 'a.txt').as_uri()} -->\n\nHello\n")
    await chat.send()
    await chat.lenses()
    assert "Understood." in chat.text and editor.questions.empty()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("Here is the message:\n\n```\nFix a\n```\n\nShall I shorten it?", "Fix a"),
        ("`Fix a`", "Fix a"),
        ("`a` now calls `b`", "`a` now calls `b`"),
        ("Fix a\n\nIt failed on:\n```\nb\n```", "Fix a\n\nIt failed on:\n```\nb\n```"),
    ],
)
def test_only_what_surrounds_the_whole_message_is_stripped(reply, message):
    assert message_in(Body(reply)) == message
