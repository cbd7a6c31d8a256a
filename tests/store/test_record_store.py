import contextlib
import dataclasses
import json
import random
import sqlite3
import time
from pathlib import Path

import pytest

from ampersat.changes.placing.evidence import evidence_in
from ampersat.chat.file import parse
from ampersat.checks.findings import check
from ampersat.errors import StoreError
from ampersat.settings.schema import RecordLimits
from ampersat.store import record_store
from ampersat.store.folder import Store
from ampersat.store.quotes import Quote
from ampersat.store.records import Record, SentAttachment, SentMention, ToolExchange
from ampersat.store.released_texts import with_facts
from tests.support import releasing
from tests.support.model_server import words_in

# A project and its state as format 1 wrote them. Every later release must open them, so they never change.
SAMPLE = Path(__file__).parent / "samples" / "format-1"
# Also format 1, with tool calls, an outline, signatures, a codemap and diffs, but none of the facts about those texts.
SAMPLE_WITH_TOOLS = SAMPLE.with_name("format-1-tools")
DAY = 86_400


@pytest.fixture
def store(sandbox):
    return Store(sandbox.root)


def save(store, record):
    record_store.save(store, releasing.released((record, None)))


def record(name, age=0, text="x"):
    return Record(
        name, time.time() - age * DAY, "a/b", (SentMention("@a", (SentAttachment("a", text),)),), ending="complete"
    )


def opened(store):
    return contextlib.closing(sqlite3.connect(store.make() / record_store.FILE_NAME, isolation_level=None))


def install(folder, sandbox, store):
    files = (path for path in (folder / "project").rglob("*") if path.is_file())
    sandbox.write({path.relative_to(folder / "project"): path.read_bytes() for path in files})
    with opened(store) as db:
        db.executescript((folder / "records.sql").read_text("utf-8"))
    return sandbox


@pytest.fixture
def sample(sandbox, store):
    return install(SAMPLE, sandbox, store)


@pytest.fixture
def released(sandbox, store):
    """The records of the sample with tools, in the order of their turns."""
    ids = [turn.reply.id for turn in parse(install(SAMPLE_WITH_TOOLS, sandbox, store).read()).turns]
    loaded = record_store.load(store, ids)
    return [loaded[each] for each in ids]


def test_the_stored_sample_opens_whole(sample):
    sample.settings(sources=["rules", "memory"])
    done = sample.send("What was the timeout decision?")
    assert "no record" not in done.stderr and "warning" not in done.stderr
    for kept in ("TIMEOUT = 30", "+TIMEOUT = 45", "1 failed", "Timeouts are in seconds", "read_file(", "# Retries"):
        assert kept in sample.model.last
    first = json.loads(sample.run("explain", "a.chat.md", "--json", "--turn", "1").stdout)
    assert "TIMEOUT = 30" in words_in(first["request"]) and first["exchanges"][0]["name"] == "read_file"


def test_released_records_say_which_lines_the_model_saw(sandbox, released):
    seen = ["long.py:23", "read.py:2", "found.py:11", "named.py:1", "explored.py:11", "diffed.py:11", "changed.py:11"]
    unseen = ["long.py:37", "read.py:11", "found.py:2", "named.py:11", "unseen.py:1"]
    reply = " ".join(f"See src/{place}." for place in (*seen, *unseen))
    scope = sandbox.scope(sandbox.read().replace("Understood.", reply))
    body = scope.chat.all_turns[-1].reply.body.raw
    assert [body[slice(*finding.span)] for finding in check(scope)] == [f"src/{place}" for place in unseen]


def test_released_records_give_the_text_that_the_model_saw(released):
    seen = {relpath: [(v.start, *v.lines) for v in each.views] for relpath, each in evidence_in(released).items()}
    assert seen["src/read.py"] == [(0, "def read_value():", "    return 0")]
    assert seen["src/found.py"] == [(10, "FOUND_VALUE = 0")]
    assert seen["src/changed.py"] == [(0, "def changed_value():", "    return 50")]


def test_released_records_withhold_what_has_since_been_denied(sandbox, released):
    sandbox.settings(sources=["codemap"])
    sandbox.write({"src/added.py": "def added(): ...\n"})
    shown = ("1\tdef read_value", "FOUND_VALUE = 0", "did you mean", "It is 3", "  def found_value()")
    sent = words_in(sandbox.explain(f"{sandbox.read()}Go on")["request"])
    assert all(text in sent for text in shown) and "def added" not in sent
    sandbox.write({".ampersatignore": "read.py\nfound.py\nunseen.py\nexplored.py\n"})
    sent = words_in(sandbox.explain(f"{sandbox.read()}Go on")["request"])
    assert not any(text in sent for text in shown) and "def added" in sent


def test_a_released_record_keeps_its_facts_when_it_is_saved_again(store, released, monkeypatch):
    save(store, released[0])
    monkeypatch.delattr(record_store, "with_facts")
    assert record_store.load(store, [released[0].id]) == {released[0].id: released[0]}


def test_a_migration_runs_once_and_keeps_every_record(sample, store, monkeypatch):
    with opened(store) as db:
        ids = [name for (name,) in db.execute("SELECT id FROM turns")]
    before = record_store.load(store, ids)
    steps = (*record_store.MIGRATIONS, ("ALTER TABLE texts ADD COLUMN size INTEGER",))
    monkeypatch.setattr(record_store, "MIGRATIONS", steps)
    assert record_store.load(store, ids) == record_store.load(store, ids) == before and len(before) == 2
    with opened(store) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(steps),)


def test_a_migration_that_fails_changes_nothing(store, monkeypatch):
    save(store, record("a"))
    before = (store.folder / record_store.FILE_NAME).read_bytes()
    monkeypatch.setattr(record_store, "MIGRATIONS", (*record_store.MIGRATIONS, ("DELETE FROM turns", "BROKEN")))
    with pytest.raises(StoreError):
        record_store.load(store, ["a"])
    assert (store.folder / record_store.FILE_NAME).read_bytes() == before


@pytest.mark.parametrize("cause", ["newer Ampersat", "is damaged"])
def test_a_store_that_cannot_be_used_is_left_untouched_and_the_chat_goes_on(sandbox, store, cause):
    sandbox.send("First")
    file = store.folder / record_store.FILE_NAME
    if cause == "is damaged":
        file.write_bytes(b"garbage" * 1000)
    else:
        with opened(store) as db:
            db.execute("PRAGMA user_version = 99")
    before = file.read_bytes()
    assert cause in sandbox.send("Second").stderr
    assert file.read_bytes() == before and sandbox.read().count("Understood.") == 2


def test_a_record_reads_back_and_only_the_user_can_read_it(store):
    saved = record("a", text="é😀\0" * 500)
    image = SentAttachment("b.png", "#not a hash", image=("image/png", b"\x89PNG" * 99, 2, 3), shown=((1, 2),))
    saved = dataclasses.replace(saved, changes=(image,), pile={"draft": 3}, price=0.5)
    save(store, saved)
    assert record_store.load(store, ["a", "unknown"]) == {"a": saved}
    assert [path.stat().st_mode & 0o077 for path in (store.folder, *store.folder.iterdir())] == [0, 0, 0, 0]


def test_the_facts_about_a_wide_search_read_back_and_take_less_room_than_its_text(store):
    chance = random.Random(1)
    found = [(f"src/part_{n}/file.py", chance.randrange(1, 900), chance.randbytes(16).hex()) for n in range(100)]
    plain = ToolExchange("grep", {}, "\n".join(f"{path}:{line}: {text}" for path, line, text in found))
    quotes = tuple(Quote(path, len(path) + 3, ((line, row, 1),)) for row, (path, line, _) in enumerate(found))
    sizes = []
    for exchange in (plain, dataclasses.replace(plain, quotes=quotes)):
        save(store, saved := Record("a", 0, "a/b", exchanges=(exchange,)))
        assert record_store.load(store, ["a"]) == {"a": saved}
        with opened(store) as db:
            sizes += db.execute("SELECT length(record) + (SELECT sum(length(data)) FROM texts) FROM turns").fetchone()
    assert sizes[1] < 1.6 * sizes[0]


def test_pruning_takes_the_old_and_then_the_oldest_but_spares_chats_that_exist(sandbox, store):
    bulk = {name: random.Random(name).randbytes(400_000).hex() for name in ("new", "newer", "newest")}
    records = [record("kept", 200), record("old", 200), record("orphan", 200)]
    records += [record(name, 3 - n, text) for n, (name, text) in enumerate(bulk.items())]
    for each in records:
        save(store, each)
    sandbox.write({"a.chat.md": ""})
    record_store.note_chat(store, sandbox.root / "a.chat.md", ["kept"])
    record_store.note_chat(store, sandbox.root / "deleted.chat.md", ["orphan"])
    record_store.prune(store, RecordLimits(max_days=90, max_megabytes=1))
    assert record_store.load(store, [each.id for each in records]).keys() == {"kept", "newer", "newest"}
    assert (store.folder / record_store.FILE_NAME).stat().st_size < 1_100_000


@pytest.mark.parametrize(
    ("tag", "label", "content"),
    [
        ("directory", "./", "hr/\n  old/\n    a.py\n  pay.py\nmain.py"),
        ("directory", "hr/", "pay.py"),
        ("git_status", "$git", "branch: main\n M hr/pay.py"),
        ("terminal", ">last", "$ git show HEAD:hr/pay.py\nx = 1"),
        ("terminal", ">last", "$ git grep -n x\nhr/pay.py:1:x = 1"),
    ],
)
def test_a_released_record_names_the_files_of_its_listings_and_output(tag, label, content):
    sent = SentAttachment(label, f"<{tag}>\n{content}\n</{tag}>", tag)
    [upgraded] = with_facts(Record("a", 0, "a/b", mentions=(SentMention("@x", (sent,)),))).parts
    assert "hr/pay.py" in upgraded.files
