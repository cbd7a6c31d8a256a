import pytest
from pygls.exceptions import JsonRpcException

from ampersat.chat.file import parse
from ampersat.lsp.client import path_of
from ampersat.settings.schema import RecordLimits
from ampersat.store import record_store
from ampersat.store.folder import Store
from tests.support.editor import running_editor, soon
from tests.support.model_server import Answer


@pytest.fixture
async def ours(sandbox):
    sandbox.commit({"a.py": "x = 1\n"})
    async with running_editor(sandbox.root, ours=True) as editor:
        yield editor


def records_after_pruning(sandbox, text):
    store = Store(sandbox.root)
    record_store.prune(store, RecordLimits(max_days=0))
    return len(record_store.load(store, (message.id for message in parse(text).messages if message.id)))


async def test_a_search_reads_unsaved_text_and_gives_the_line(ours):
    chat = ours.load((await ours.request("ampersat/newChat", near=None, mention=None)).uri)
    chat.type("About rates\nAnd the nonce?")
    (found,) = await ours.request("ampersat/chats", near=None, query="NONCE")
    assert (found["uri"], found["line"], found["match"]) == (chat.uri, 4, "And the nonce?")
    assert await ours.request("ampersat/chats", near=None, query="zones") == []


async def test_a_renamed_chat_keeps_its_branch_and_its_records(ours, sandbox):
    chat = ours.load((await ours.request("ampersat/newChat", near=None, mention=None)).uri)
    chat.type("What is in @a.py?")
    await chat.send()
    new = path_of((await ours.request("ampersat/renameChat", uri=chat.uri, title=None)).uri)
    assert new.name == "what-is-in-a-py.chat.md" and not new.exists()
    chat.save()
    chat.close()
    path_of(chat.uri).rename(new)
    (listed,) = await ours.request("ampersat/chats", near=None)
    assert (listed["uri"], listed["branch"]) == (new.as_uri(), "main")
    assert records_after_pruning(sandbox, chat.text) == 1


async def test_a_renamed_chat_keeps_its_agent_and_its_session(agent, ours, sandbox):
    sandbox.settings(providers={"test": {"base_url": f"{sandbox.model.url}/v1"}, "mine": agent.provider()})
    chat = ours.load((await ours.request("ampersat/newChat", near=None, mention=None)).uri)
    chat.type("First")
    await chat.command("setModel", "mine/default")
    await soon(lambda: "model: mine/default" in chat.text)
    await chat.send()
    new = path_of((await ours.request("ampersat/renameChat", uri=chat.uri, title=None)).uri)
    new.write_text(f"{chat.text}Second")
    sandbox.run("send", new)
    assert agent.sessions == [1, 1]


async def test_a_renamed_chat_still_offers_the_note_that_its_reply_proposed(ours, sandbox):
    sandbox.settings(tools=True)
    sandbox.model.answers.append(Answer((), calls=(("remember", {"text": "Use tabs."}),)))
    chat = ours.load((await ours.request("ampersat/newChat", near=None, mention=None)).uri)
    chat.type("Tabs or spaces?")
    await chat.send()
    new = (await ours.request("ampersat/renameChat", uri=chat.uri, title=None)).uri
    chat.save()
    chat.close()
    path_of(chat.uri).rename(path_of(new))
    await ours.load(new).act("Remember", "<!-- chat:assistant")
    await ours.says("remembered in")


async def test_a_chat_that_was_moved_by_hand_keeps_its_records_once_it_is_opened(ours, sandbox):
    sandbox.send("What is in @a.py?")
    moved = (sandbox.root / "a.chat.md").rename(sandbox.root / "b.chat.md")
    chat = ours.load(moved.as_uri())
    await soon(lambda: moved in record_store.noted_chats(Store(sandbox.root)))
    assert records_after_pruning(sandbox, chat.text) == 1


async def test_only_a_chat_can_be_deleted_and_it_goes_to_the_trash(ours, sandbox):
    sandbox.write({"a.chat.md": "My notes"})
    uri = (sandbox.root / "a.chat.md").as_uri()
    kept = path_of((await ours.request("ampersat/deleteChat", uri=uri)).uri)
    assert kept.parent == Store(sandbox.root).folder / "trash" and kept.read_text() == "My notes"
    with pytest.raises(JsonRpcException, match="nothing to delete"):
        await ours.request("ampersat/deleteChat", uri=uri)
    with pytest.raises(JsonRpcException, match="not a chat"):
        await ours.request("ampersat/deleteChat", uri=(sandbox.root / "a.py").as_uri())
    assert sandbox.git("status", "--porcelain") == ""
