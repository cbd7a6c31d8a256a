import json

import pytest

from tests.support.agent import edit, read, step
from tests.support.editor import running_editor, soon


@pytest.mark.parametrize(
    ("capabilities", "method"),
    [({"loadSession": True}, "session/load"), ({"sessionCapabilities": {"resume": {}}}, "session/resume")],
)
def test_after_a_restart_only_the_new_turn_is_explained_and_sent(agent, sandbox, capabilities, method):
    agent.set(capabilities=capabilities)
    sandbox.write({"a.py": "A = 1\n"})
    sandbox.send("First @a.py")
    sandbox.write({"a.chat.md": f"{sandbox.read()}Second"})
    explained = json.loads(sandbox.run("explain", "a.chat.md", "--json").stdout)
    sandbox.send("")
    assert explained["request"] == {"prompt": [{"type": "text", "text": "Second"}]} and agent.last == "Second"
    assert sum(item["tokens"] for item in explained["items"]) == explained["tokens"] < 20
    assert agent.sessions == [1, 1] and agent.logged(method) and "replayed" not in sandbox.read()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("First", "Edited"),
        lambda text: text.replace("Done.", "Not done.", 1),
        lambda text: text[: text.index("Second")],
    ],
    ids=["a question is edited", "a reply is edited", "a turn is deleted"],
)
def test_a_changed_history_gets_a_new_session(agent, sandbox, change):
    sandbox.write({"a.py": "A = 1\n"})
    sandbox.send("First @a.py")
    sandbox.send("Second")
    sandbox.write({"a.chat.md": change(sandbox.read())})
    sandbox.send("Third")
    assert agent.sessions == [1, 1, 2] and "A = 1" in agent.last and "<assistant>" in agent.last


@pytest.mark.parametrize("denied", ["sent.py", "read.py"])
def test_a_newly_denied_file_ends_the_session_that_saw_it(agent, sandbox, denied):
    sandbox.write({"sent.py": "SENT = 1\n", "read.py": "READ = 1\n", ".env": "A=1\n"})
    agent.turn(read("read.py"), read(".env"), "Seen.")
    sandbox.send("Look at @sent.py")
    sandbox.write({".ampersatignore": "other.py\n"})
    sandbox.send("More")
    sandbox.write({".ampersatignore": f"{denied}\n"})
    sandbox.send("And more")
    assert agent.sessions == [1, 1, 2] and ("SENT = 1" in agent.last) == (denied != "sent.py")


@pytest.mark.parametrize("capabilities", [{}, {"loadSession": True}], ids=["cannot load", "has lost it"])
def test_a_session_that_the_agent_lacks_is_replaced_by_one_with_the_history(agent, sandbox, capabilities):
    agent.set(capabilities=capabilities)
    agent.before("session/load", step("end", error={"code": -32002, "message": "Resource not found"}))
    sandbox.send("First")
    assert "a new one gets the history" in sandbox.send("Second").stderr
    assert agent.sessions == [1, 2] and "First" in agent.last


def test_the_agent_hears_once_of_its_files_that_were_changed_between_turns(agent, sandbox):
    sandbox.commit({"a.py": "A = 1\n", "b.py": "B = 1\n"})
    agent.turn(edit("a.py", "A = 2\n"))
    sandbox.send("Raise @a.py like @b.py")
    sandbox.send("Thanks")
    sandbox.run("apply", "a.chat.md", "--undo")
    sandbox.send("Why?")
    sandbox.send("So?")
    undone = '<changed note="changed since your last turn">\na.py\n</changed>\n\nWhy?'
    assert agent.prompts[1:] == ["Thanks", undone, "So?"]


def test_instructions_are_sent_once_and_not_if_the_agent_loads_them(agent, sandbox, monkeypatch):
    files = {"AGENTS.md": "RULE_A @docs/more.md", "docs/more.md": "RULE_MORE", "CLAUDE.md": "RULE_C @AGENTS.md"}
    sandbox.commit(files)
    agent.install("codex-acp", monkeypatch)
    agent.install("claude-agent-acp", monkeypatch)
    sandbox.settings(model="acp/codex", sources=["rules"])
    items = {item["label"]: item["why"] for item in sandbox.explain("Hi")["items"]}
    assert items["AGENTS.md"] == "acp/codex loads it itself"
    sandbox.send("Hi")
    sandbox.send("Again")
    sandbox.write({"CLAUDE.md": "RULE_NEW @AGENTS.md"})
    sandbox.send("Once more")
    sandbox.run("ask", "--model", "acp/claude", "Hi")
    rules = [[rule for rule in ("A ", "MORE", "C", "NEW") if f"RULE_{rule}" in prompt] for prompt in agent.prompts]
    assert rules == [["MORE", "C"], [], ["NEW"], []]


def test_a_copy_for_another_tool_has_the_whole_history(agent, sandbox):
    sandbox.send("First")
    assert "First" in sandbox.send("/copy\nSecond").stdout


def test_ask_continues_in_its_session(agent, sandbox):
    sandbox.run("ask", "First")
    sandbox.run("ask", "--continue", "Second")
    assert agent.sessions == [1, 1] and agent.last == "Second"


async def test_a_fork_gets_a_session_of_its_own_and_leaves_the_chats(agent, sandbox):
    sandbox.send("First")
    async with running_editor(sandbox.root) as editor:
        await editor.open(sandbox.read()).command("fork", 1)
    (fork,) = sandbox.home.rglob("*.chat.md")
    fork.write_text(f"{fork.read_text()}In the fork")
    sandbox.run("send", fork)
    sandbox.send("In the chat")
    assert agent.sessions == [1, 2, 1] and "First" in agent.prompts[1]


async def test_retry_goes_between_a_model_and_an_agent_with_the_instructions_that_each_needs(agent, sandbox):
    sandbox.commit({"AGENTS.md": "RULE_A", "a.py": "A = 1\n"})
    providers = {"test": agent.provider(agent_loads=["AGENTS.md"]), "plain": {"base_url": f"{sandbox.model.url}/v1"}}
    sandbox.settings(providers=providers, sources=["rules"])
    async with running_editor(sandbox.root) as editor:
        chat = editor.open("Look at @a.py")
        await chat.send()
        for count, model in enumerate(("plain/m", "test/scripted"), 2):
            await chat.command("retry", 1, model)
            await soon(lambda count=count: chat.text.count("chat:assistant") == count)
            await chat.idle()
        chat.type("More")
        await chat.send()
    assert "RULE_A" in sandbox.model.last and "A = 1" in sandbox.model.last
    assert agent.prompts[0] == agent.prompts[1] and "RULE_A" not in agent.prompts[1] and agent.sessions == [1, 2, 2]


def test_a_turn_by_another_model_ends_the_session(agent, sandbox):
    sandbox.settings(providers={"test": agent.provider(), "plain": {"base_url": f"{sandbox.model.url}/v1"}})
    sandbox.send("First")
    sandbox.write({"a.chat.md": f"{sandbox.read()}Second"})
    sandbox.run("send", "a.chat.md", "--model", "plain/m")
    sandbox.send("Third")
    assert agent.sessions == [1, 2] and "Second" in agent.last


async def test_a_running_agent_does_not_go_on_in_a_session_that_went_on_elsewhere(agent, sandbox):
    async with running_editor(sandbox.root) as editor:
        chat = editor.open("First")
        await chat.send()
        chat.save()
        sandbox.send("In a terminal")
        chat.replace(0, len(chat.text), f"{sandbox.read()}Third")
        await chat.send()
    assert agent.sessions == [1, 1, 2] and "In a terminal" in agent.last
