import contextlib
import json
import os
import signal
import sqlite3
from pathlib import Path

import pytest

from ampersat.index.build import indexer, updating
from ampersat.index.build.staleness import MAX_OF_A_BULK_KIND
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually

FILES = {"billing.py": "def compute_invoice_total(lines):\n    return sum(lines)\n", "notes.txt": "walrus facts\n"}


@pytest.fixture
def shop(sandbox):
    sandbox.settings(sources=["search"])
    sandbox.write(FILES)
    for name in FILES:
        os.utime(sandbox.root / name, (1e9, 1e9))
    return sandbox


def found(sandbox, words):
    return [hit["path"] for hit in json.loads(sandbox.run("search", "--json", words).stdout)]


def index_file(sandbox):
    return next((sandbox.home / "cache").glob("index-v*/*/index.sqlite"))


def test_the_index_lies_outside_the_project_and_reads_only_what_changed(shop):
    assert "of 2 files" in shop.run("index").stderr and sorted(os.listdir(shop.root)) == sorted(FILES)
    assert "Indexing" not in shop.run("index").stderr
    shop.write({"billing.py": "def refund_order():\n    pass\n"})
    (shop.root / "notes.txt").unlink()
    assert "of 1 files" in shop.run("index").stderr
    assert [found(shop, words) for words in ("refund", "invoice", "walrus")] == [["billing.py"], [], []]


def test_a_change_that_keeps_size_and_time_is_seen(shop):
    shop.run("index")
    shop.write({"notes.txt": "marmot facts\n"})
    os.utime(shop.root / "notes.txt", (1e9, 1e9))
    assert found(shop, "marmot") == ["notes.txt"]


@pytest.mark.parametrize("damage", ["header", "truncated", "pages", "table"])
def test_a_corrupt_index_is_rebuilt(shop, damage):
    shop.run("index")
    file = index_file(shop)
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.execute("DROP TABLE seen" if damage == "table" else "PRAGMA wal_checkpoint(TRUNCATE)")
    data = file.read_bytes()
    spoilt = {"header": b"x" * len(data), "truncated": data[:5000], "pages": data[:4096] + b"x" * (len(data) - 4096)}
    file.write_bytes(spoilt.get(damage, data))
    assert found(shop, "invoice total") == ["billing.py"]


def test_a_file_that_is_denied_later_leaves_no_trace_in_the_index(shop):
    shop.run("index")
    assert b"compute_invoice_total" in b"".join(path.read_bytes() for path in index_file(shop).parent.iterdir())
    shop.write({".ampersatignore": "billing.py\n"})
    assert found(shop, "invoice") == []
    assert b"compute_invoice_total" not in b"".join(path.read_bytes() for path in index_file(shop).parent.iterdir())


def misbehave(name, *arguments):
    """Runs in the worker, whose parser now crashes on one file and never ends on another."""

    def parse(relpath, text, sound=indexer.parse):
        if relpath == "crash.py":
            os.abort()
        while relpath == "stall.py":
            pass
        return sound(relpath, text)

    indexer.parse, indexer.PARSE_SECONDS = parse, 0.3
    return updating.run(name, *arguments)


def test_a_file_that_crashes_or_stalls_the_parser_loses_only_its_symbols(shop, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    monkeypatch.setattr(updating, "run", misbehave)
    shop.write({"crash.py": "def ocelot():\n    pass\n", "stall.py": "def sloth():\n    pass\n"})
    project = shop.project()
    project.configure()
    project.catalog.wait()
    assert (project.catalog.error, project.catalog.unparsed()) == (None, ["crash.py", "stall.py"])
    assert found(shop, "ocelot") == ["crash.py"] and "return sum(lines)" in shop.ask("@#compute_invoice_total")


def killed_once(name, *arguments):
    with contextlib.suppress(FileExistsError):
        Path(os.environ["KILLED"], name).touch(exist_ok=False)
        os.kill(os.getpid(), signal.SIGKILL)
    return updating.run(name, *arguments)


def test_a_worker_that_is_killed_in_any_step_is_started_again(shop, monkeypatch, pytestconfig, tmp_path):
    shop.write({"old.py": "def ocelot():\n    pass\n"})
    shop.run("index")
    (shop.root / "old.py").rename(shop.root / "new.py")
    (killed := tmp_path / "killed").mkdir()
    monkeypatch.setenv("KILLED", str(killed))
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    monkeypatch.setattr(updating, "run", killed_once)
    project = shop.project()
    project.configure()
    project.catalog.wait()
    assert (project.catalog.error, project.catalog.unparsed()) == (None, [])
    assert {step.name for step in killed.iterdir()} == {"indexer.forget", "indexer.index_files", "indexer.tidy"}
    assert found(shop, "ocelot") == ["new.py"]


def test_the_editor_is_shown_progress_that_ends(shop):
    with RawClient(shop.root) as client:
        client.open("")
        eventually(lambda: any(value["kind"] == "end" for value in client.progress()))
        assert any("Indexing" in value.get("message", "") for value in client.progress())


def test_translations_are_indexed_unless_the_project_has_hundreds(shop):
    shop.write({"locale/de.po": 'msgid "Invoice"\nmsgstr "Rechnung"\n', "logo.svg": "<svg><title>Ocelot</title></svg>"})
    assert found(shop, "Rechnung") == ["locale/de.po"]
    shop.write({f"locale/l{n}.po": 'msgid "Invoice"\n' for n in range(MAX_OF_A_BULK_KIND)})
    assert (found(shop, "Rechnung"), found(shop, "ocelot")) == ([], ["logo.svg"])
    assert "Rechnung" in shop.ask("@locale/de.po")
