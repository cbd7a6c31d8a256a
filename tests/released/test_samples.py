"""Opens whole projects as Ampersat stored them. The files in `samples/` never change; a new format gets a new sample.

A sample has the folders `project`, `state` (the project's state folder) and maybe `home`. A database is kept as its SQL
dump. `/TOP` stands for the folder above the project, `/STATE` for the state folder and `http://MODEL` for the server.
"""

import contextlib
import json
import re
import sqlite3
import time
from pathlib import Path

import pytest

from ampersat.settings.home import project_id
from ampersat.store import identity, record_store
from ampersat.store.agent_sessions import session_of
from ampersat.store.folder import Store, projects_folder
from ampersat.store.marks import Mark
from tests.released.shapes import check
from tests.released.test_stored import turns
from tests.support.agent import ScriptedAgent
from tests.support.model_server import words_in
from tests.support.releasing import released

SAMPLES = Path(__file__).with_name("samples")
LIMIT = "the-limit.chat.md"


def install(name, sandbox):
    """Returns the state folder. It gets no identity.json, whose marks are those of folders on another disk."""
    state = projects_folder() / project_id(sandbox.root)
    for part, target in {"project": sandbox.root, "home": sandbox.home, "state": state}.items():
        for file in (SAMPLES / name / part).rglob("*"):
            if file.is_dir() or file.name == identity.FILE_NAME:
                continue
            text = file.read_text("utf-8").replace("http://MODEL", sandbox.model.url)
            for mark, path in (("/TOP", str(sandbox.root.parent)), ("/STATE", str(state))):
                text = text.replace(mark, path).replace(f"X'{mark.encode().hex().upper()}", f"X'{path.encode().hex()}")
            new = target / file.relative_to(SAMPLES / name / part)
            new.parent.mkdir(parents=True, exist_ok=True)
            if new.suffix == ".sql":
                with contextlib.closing(sqlite3.connect(new.with_suffix(""))) as db:
                    db.executescript(text)
            else:
                # A terminal log expires after a week.
                new.write_text(re.sub(r'(?<="ended_at":)[\d.]+', str(time.time()), text), "utf-8")
    return state


def go_on(sandbox, chat, words):
    """Sends more words in a chat, and returns the warnings."""
    chat.write_text(f"{chat.read_text('utf-8')}{words}\n", "utf-8")
    return sandbox.run("send", str(chat)).stderr


def listed(sandbox):
    return {chat["title"]: chat["branch"] for chat in json.loads(sandbox.run("chats", "--json").stdout)}


@pytest.fixture
def unnamed(sandbox):
    """The unnamed chat of a project that the first release stored."""
    (chat,) = install("first-release", sandbox).glob("chats/*.chat.md")
    return chat


@pytest.fixture
def later(sandbox):
    """The state folder of a project in which a model and then an agent have changed files."""
    return install("later-formats", sandbox)


def test_the_first_releases_chats_are_listed_with_their_branch(sandbox, unnamed):
    assert listed(sandbox) == {"Why does it fail? @cart.py @>last": "trunk", "What is the limit? @cart.py:1": None}
    assert identity.read_identity(unnamed.parents[1]).mark


def test_the_first_releases_records_replay_and_explain_what_was_sent(sandbox, unnamed):
    sandbox.write({"cart.py": sandbox.read("cart.py").replace("3", "4", 1)})
    assert "no record" not in go_on(sandbox, unnamed, "And now?")
    for kept in ("1| LIMIT = 3", "+LIMIT = 4", "1 failed: test_limit", "They are in cents."):
        assert kept in sandbox.model.last
    second = json.loads(sandbox.run("explain", str(unnamed), "--json", "--turn", "2").stdout)
    assert "1| Round half to even." in words_in(second["request"])


def test_the_first_releases_summary_still_stands_for_its_turns(sandbox, unnamed):
    assert go_on(sandbox, sandbox.root / "t.chat.md", "And then?") == ""
    assert "should be four." in sandbox.model.last and "It is three." not in sandbox.model.last


def test_the_first_releases_log_approval_notes_and_rules_are_used(sandbox, unnamed):
    sandbox.write({"../outside.txt": "The warehouse closes at six.\n"})
    sent = sandbox.ask("Are the prices right? @>last @../outside.txt @~spelling")
    assert "1 failed: test_limit" in sent and "closes at six" in sent
    assert "Prices are in cents." in sent and "British spelling" in sent
    assert "Round half to even." in sent and "Indent with tabs." in sent and "You review a shop's code." in sent


def test_the_first_releases_settings_and_trusted_hook_still_guard(sandbox, unnamed):
    sent = sandbox.ask("See @cart.py and @customers/list.txt")
    assert "2| OWNER = '[masked: pattern]'\n3| CLIENT = 'a client'" in sent and "a private list" not in sent


def test_stored_titles_and_branches_are_listed_but_not_the_trash(sandbox, later):
    assert listed(sandbox) == {"The limit!": None, "Ideas: later": "trunk"}


def test_every_field_of_a_stored_record_is_read(sandbox, later):
    store, stored = Store(sandbox.root), turns(sandbox)
    for record in record_store.load(store, [record["id"] for record, _ in stored]).values():
        record_store.save(store, released((record, record_store.load_details(store, record))))
    check(turns(sandbox), stored)
    (plain, _), (by_agent, _), (asked, _) = turns(sandbox)
    assert plain["calls"] and plain["failed"] and by_agent["agent"] and asked["given"]


def test_stored_picks_choose_the_agent_and_its_mode_and_a_call_keeps_its_text(sandbox, later, tmp_path):
    agent = ScriptedAgent(tmp_path / "agent")
    with (sandbox.home / "config.toml").open("a") as settings:
        settings.write(f'\n[providers.coder]\napi = "acp"\ncommand = {json.dumps(agent.command)}\n')
    sandbox.write({".ampersat/prompts/check.md": "Something else\n"})
    go_on(sandbox, sandbox.root / LIMIT, "More")
    assert [entry["modeId"] for entry in agent.logged("session/set_mode")] == ["read-only"]
    assert "Check the rate against" in agent.last and "Something else" not in agent.last


def test_a_stored_session_is_read(sandbox, later):
    project = sandbox.project()
    session = session_of(project.store, sandbox.root / LIMIT, project.workspace.roots)
    assert (session.id, len(session.version), session.files) == ("session-1", 16, ("cart.py", "new.py", "tax.py"))
    assert {seen.relpath: seen.state[0] for seen in session.stamps} == {"cart.py": 10, "new.py": 6, "tax.py": 10}


def test_a_stored_checkpoint_gives_the_changes_since(sandbox, later):
    sent = words_in(sandbox.explain(f"{sandbox.read(LIMIT)}@$since")["request"])
    diff = sent.rpartition("<diff")[2].partition("</diff>")[0]
    assert "-LIMIT = 3\n+LIMIT = 4" in diff and "+N = 1" in diff and "RATE" not in diff


def test_the_stored_journal_undoes_the_agents_change_and_then_the_models(sandbox, later):
    assert "agent has changed the files itself" in sandbox.run("apply", LIMIT, fails=True).stderr
    sandbox.run("apply", LIMIT, "--undo")
    assert (sandbox.read("cart.py"), sandbox.read("tax.py")) == ("LIMIT = 3\n", "RATE = 20\n")
    assert not (sandbox.root / "new.py").exists()
    sandbox.run("apply", LIMIT, "--undo")
    assert sandbox.read("tax.py") == "RATE = 19\n"


def test_the_stored_last_ask_goes_on_with_its_piped_input(sandbox, later):
    sandbox.run("ask", "--continue", "And @>last?")
    assert all(kept in sandbox.model.last for kept in ("piped\nwords", "Two lines.", "1 failed"))


def test_a_stored_identity_is_read():
    read = identity.read_identity(SAMPLES / "later-formats" / "state")
    assert (read.path, read.mark) == ("/TOP/project", Mark(2630947, 1798686166777995473))
    assert (len(read.above), read.commit[:8], read.cloned_at) == (4, "3c45d1a3", 1798686166784710146)
