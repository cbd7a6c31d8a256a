"""A machine that is full, read-only, shared or in flux."""

import json
import os
import re
import resource
import subprocess

from ampersat.chat.file import parse
from ampersat.store import record_store
from ampersat.store.folder import Store
from tests.support.model_server import Answer
from tests.support.raw_client import RawClient
from tests.support.sandbox import AMPERSAT, conversation, eventually

CODE = {"src/billing.py": "def compute_invoice_total(lines):\n    return sum(lines)\n"}


def with_room_for(size, sandbox, *arguments):
    """No file can grow past `size` bytes, which fails a write just as a full disk does."""
    done = subprocess.run(
        [AMPERSAT, *arguments],
        cwd=sandbox.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
    return done


def test_on_a_full_disk_the_chat_is_unchanged_and_the_reply_is_printed(sandbox):
    sandbox.write({"a.chat.md": (text := conversation("Question"))})
    done = with_room_for(0, sandbox, "send", "a.chat.md")
    assert done.returncode and "a.chat.md is unchanged" in done.stderr and done.stdout == "Understood.\n"
    assert sandbox.read() == text and [path.name for path in sandbox.root.iterdir()] == ["a.chat.md"]
    sandbox.send("Again")


def test_a_disk_that_fills_up_costs_the_record_but_not_the_reply_or_older_records(sandbox):
    sandbox.write({"a.py": "as_it_was = 1\n", "big.txt": "".join(f"{n**5}\n" for n in range(4000))})
    sandbox.send("First @a.py")
    sandbox.write({"a.chat.md": f"{sandbox.read()}Second @big.txt"})
    size = (Store(sandbox.root).folder / record_store.FILE_NAME).stat().st_size
    done = with_room_for(size, sandbox, "send", "a.chat.md")
    assert "this turn has no record" in done.stderr and len(parse(sandbox.read()).turns) == 2
    assert "as_it_was" in sandbox.run("explain", "a.chat.md", "--turn", "1").stdout


def test_without_room_for_an_index_a_question_is_still_answered(sandbox):
    sandbox.settings(sources=["search", "codemap", "graph"])
    sandbox.write(CODE)
    assert "free some space" in with_room_for(100, sandbox, "index").stderr
    assert with_room_for(100, sandbox, "ask", "Is @src/billing.py right?").stdout == "Understood.\n"


def test_state_and_cache_folders_that_cannot_be_made_cost_a_warning(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    sandbox.settings(sources=["search"])
    sandbox.write(CODE)
    # Modes do not bind the superuser, but a file in a folder's place binds everyone.
    for name in ("state", "cache"):
        (sandbox.home / name).touch()
    assert "cannot be written" in sandbox.send("Where is compute_invoice_total?").stderr
    assert "return sum(lines)" in sandbox.model.last and "Understood." in sandbox.read()


def test_two_editors_and_the_terminal_share_one_project(sandbox):
    sandbox.settings(sources=["search", "codemap"])
    sandbox.write({**CODE, **{f"m{n}.py": f"def other_{n}():\n    pass\n" for n in range(1500)}})
    sandbox.model.usual = Answer(("One ", "two."), gap=0.2)
    with RawClient(sandbox.root) as one, RawClient(sandbox.root) as other:
        for client in (one, other):
            client.open("Where is compute_invoice_total?")
            client.command("send")
        sandbox.send("Where is compute_invoice_total?")
        eventually(lambda: all("One two." in client.text and client.is_idle() for client in (one, other)))
    ids = [parse(text).turns[0].reply.id for text in (one.text, other.text, sandbox.read())]
    records = record_store.load(Store(sandbox.root), ids).values()
    assert [record.ending for record in records] == ["complete"] * 3
    assert all("return sum(lines)" in str(request) for request in sandbox.model.requests)


def test_a_branch_switch_that_changes_ten_thousand_files_is_followed(sandbox):
    def files(side):
        return {f"{side}/d{n % 100}/{side}_{n}.py": f"def {side}_job_{n}():\n    pass\n" for n in range(5000)}

    sandbox.commit(files("north"))
    sandbox.git("checkout", "-q", "--orphan", "south")
    sandbox.git("rm", "-rfq", ".")
    sandbox.commit(files("south"))
    with RawClient(sandbox.root) as client:
        client.open("")
        eventually(lambda: "@#south_job_4999" in client.offers("@#south_job_4999"))
        sandbox.git("checkout", "-q", "main")
        eventually(lambda: "@north/d99/north_4999.py" in client.offers("@north_4999"))
        eventually(lambda: "@#north_job_4999" in client.offers("@#north_job_4999"))
        eventually(lambda: not any("south" in offer for offer in client.offers("@south") + client.offers("@#south")))


def test_with_the_home_folder_as_root_only_a_part_is_indexed_and_nothing_hidden(sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(sandbox.root))
    sandbox.settings(sources=["search"])
    sandbox.write({f"photos/year/{n}.txt": "holiday" for n in range(2100)})
    sandbox.write({"todo.txt": "renew the passport", ".config/app/state.txt": "passport", ".bash_history": "passport"})
    done = sandbox.run("search", "--json", "passport")
    assert [hit["path"] for hit in json.loads(done.stdout)] == ["todo.txt"]
    assert "open a project's folder instead" in done.stderr


def test_a_piped_reply_is_utf_8_whatever_the_systems_code_page(sandbox):
    sandbox.model.usual = Answer(("日本語 → é",))
    ascii_system = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": ""}
    options = {"cwd": sandbox.root, "env": ascii_system, "stdin": subprocess.DEVNULL}
    assert subprocess.check_output([AMPERSAT, "ask", "Hello"], **options).decode() == "日本語 → é\n"


def test_a_huge_log_is_cut_and_its_size_is_called_an_estimate(sandbox):
    sandbox.write({"big.log": "".join(f"request {n} took {n % 900} ms\n" for n in range(200_000))})
    assert re.search(r"big.log has about 1\.\dM tokens", sandbox.run("ask", "See @big.log").stderr)
    assert "request 5 took" in sandbox.model.last and "0000 tokens omitted" in sandbox.model.last
