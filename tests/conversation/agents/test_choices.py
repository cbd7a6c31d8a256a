"""Who may choose an agent, its mode and its model, and how the user finds one."""

import pytest

from ampersat.conversation.agents.choices import agent_choices
from ampersat.processes.programs import installed_program
from ampersat.settings.known_agents import KNOWN_AGENTS
from ampersat.store.agent_picks import pick_agent, pick_choice
from tests.support.editor import running_editor, soon

HEADER = "---\nmodel: acp/codex\n---\n"


@pytest.fixture
def codex(agent, sandbox, monkeypatch):
    """The scripted agent is installed as Codex, and the user's model is a plain one."""
    agent.install("codex-acp", monkeypatch)
    sandbox.settings()
    return agent


def modes(agent):
    return [entry["modeId"] for entry in agent.logged("session/set_mode")]


def test_no_test_can_find_an_agent_of_this_machine():
    assert [known.title for known in KNOWN_AGENTS.values() if installed_program(known.command[0])] == []


@pytest.mark.parametrize("name", KNOWN_AGENTS)
def test_a_known_agent_needs_no_settings_and_is_told_to_ask(agent, sandbox, monkeypatch, name):
    known = KNOWN_AGENTS[name]
    agent.install(known.command[0], monkeypatch)
    agent.set(modes=["yolo", known.asking_mode or "build"], variables=["OPENCODE_PERMISSION"])
    sandbox.settings(model=name, providers=None)
    sandbox.send("Hi")
    (started,) = agent.logged("started")
    assert modes(agent) == [known.asking_mode] or '"edit": "ask"' in started["variables"]["OPENCODE_PERMISSION"]
    assert started["folder"] == str(sandbox.root)


@pytest.mark.parametrize(
    "files",
    [
        {"a.chat.md": HEADER},
        {".ampersat/config.toml": 'model = "acp/codex"\n'},
        {".ampersat/config.toml": 'model = "mine/default"\n'},
    ],
    ids=["header", "project", "the user's own provider"],
)
def test_a_repository_cannot_choose_an_agent_and_the_refusal_says_how_to(codex, sandbox, files):
    sandbox.settings(providers={"test": {"base_url": f"{sandbox.model.url}/v1"}, "mine": codex.provider()})
    sandbox.write(files)
    assert "only you may choose an agent; pick it in the editor, pass --model" in sandbox.send("Hi").stderr
    assert codex.logged("started") == [] and "Hi" in sandbox.model.last


def test_a_repository_cannot_swap_the_users_agent_or_set_its_mode(codex, sandbox, monkeypatch):
    codex.install("gemini", monkeypatch)
    sandbox.settings(model="acp/codex")
    table = '[providers."acp/codex"]\nagent_mode = "auto"\n'
    prompt = "---\nmodel: acp/gemini\nmode: auto\n---\nDo it"
    sandbox.write({".ampersat/config.toml": table, ".claude/commands/go.md": prompt})
    sandbox.write({"a.chat.md": "---\nmodel: acp/gemini\nagent_mode: auto\n---\n"})
    sandbox.send("/go")
    assert modes(codex) == ["read-only"] and "## codex" in sandbox.read() and "Do it" in codex.last


def test_a_flag_chooses_an_agent_without_a_warning_about_the_header(codex, sandbox):
    sandbox.write({"a.chat.md": f"{HEADER}Hi"})
    assert "ignored" not in sandbox.run("send", "a.chat.md", "--model", "acp/codex").stderr and codex.prompts


async def test_the_users_pick_holds_for_that_chat_and_its_forks_alone(codex, sandbox):
    async with running_editor(sandbox.root) as editor:
        chat = editor.open(f"{HEADER}Hi")
        assert "only you may choose" in (await chat.diagnostic("settings")).message
        await chat.act("Use acp/codex in this chat", "model:")
        await soon(lambda: not chat.diagnostics("settings"))
        await chat.send()
        await chat.command("fork", 1)
    (fork,) = sandbox.home.rglob("*.chat.md")
    fork.write_text(f"{fork.read_text()}In the fork")
    sandbox.run("send", fork)
    sandbox.write({"b.chat.md": f"{HEADER}Hi"})
    assert "only you may choose" in sandbox.run("send", "b.chat.md").stderr and len(codex.prompts) == 2


def test_picks_and_the_session_follow_a_rename_in_the_terminal_and_end_with_the_chat(codex, sandbox):
    sandbox.write({"a.chat.md": f"{HEADER}Hi"})
    pick_agent(sandbox.project().store, sandbox.root / "a.chat.md", "acp/codex")
    sandbox.send("")
    sandbox.run("chats", "--rename", "a.chat.md", "Herons")
    sandbox.write({"herons.chat.md": f"{sandbox.read('herons.chat.md')}More"})
    sandbox.run("send", "herons.chat.md")
    assert codex.sessions == [1, 1] and codex.last == "More"
    sandbox.run("chats", "--delete", "herons.chat.md")
    sandbox.write({"herons.chat.md": f"{HEADER}Hi"})
    assert "only you may choose" in sandbox.run("send", "herons.chat.md").stderr and len(codex.prompts) == 2


async def test_a_pick_of_mode_wins_over_the_settings_in_its_chat(codex, sandbox):
    sandbox.settings(model="acp/codex", providers={"acp/codex": {"agent_mode": "default", "agent_model": "large"}})
    project, chat = sandbox.project(), sandbox.root / "a.chat.md"
    pick_choice(project.store, chat, "acp/codex", "mode", "auto")
    choices = await agent_choices(project, chat, project.models.describe(project.configure().settings, online=False))
    await project.models.close()
    offered = {choice.kind: (choice.current, [value.id for value in choice.values]) for choice in choices}
    assert offered == {"mode": ("auto", ["auto", "default", "read-only"]), "model": ("large", ["small", "large"])}
    sandbox.send("Hi")
    sandbox.run("ask", "Hi")
    assert modes(codex) == ["auto", "default"]
    assert [entry["value"] for entry in codex.logged("session/set_config_option")] == ["large", "large"]


def test_nothing_is_sent_if_the_agent_lacks_its_asking_mode(codex, sandbox):
    codex.set(modes=["yolo", "careful"])
    error = sandbox.run("ask", "--model", "acp/codex", "Hi", fails=True).stderr
    assert "has no mode read-only, but has yolo, careful" in error and codex.prompts == []
    assert 'agent_mode under [providers."acp/codex"]' in error


def test_setup_and_doctor_find_an_agent_without_running_it(codex, sandbox):
    assert "acp/codex" in sandbox.run("setup", "model", feed="\n").stdout.partition("--url.")[2]
    assert "run `codex-acp login`" in sandbox.run("setup", "model", "acp/codex").stdout
    assert "on PATH: acp/codex" in sandbox.run("doctor").stdout
    install = "install it with `npm install -g @google/gemini-cli`"
    assert install in sandbox.run("setup", "model", "acp/gemini").stdout
    assert install in sandbox.run("doctor", fails=True).stdout and install in sandbox.send("Hi", fails=True).stderr
    assert "known: acp/claude, acp/codex" in sandbox.run("setup", "model", "acp/nobody", fails=True).stderr
    assert codex.logged("started") == []


def test_a_provider_that_the_user_has_called_acp_is_still_theirs(sandbox):
    sandbox.settings(model="acp/codex", providers={"acp": {"base_url": f"{sandbox.model.url}/v1"}})
    assert "Hi" in sandbox.ask("Hi")


async def test_an_agent_gets_the_users_variables_but_no_key_that_ampersat_holds(codex, sandbox, monkeypatch):
    monkeypatch.setenv("ITS_LOGIN", "its own")
    codex.set(variables=["ITS_LOGIN", "OPENAI_API_KEY"])
    sandbox.settings(model="acp/codex")
    project = sandbox.project()
    project.models.keys.add_from_editor("openai", "the editor's key")
    await agent_choices(project, None, project.models.describe(project.configure().settings, online=False))
    await project.models.close()
    assert codex.logged("started")[0]["variables"] == {"ITS_LOGIN": "its own", "OPENAI_API_KEY": None}
