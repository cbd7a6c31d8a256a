"""A project with more than one batch of files, which a send does not wait for."""

import json
import os

import pytest

from ampersat.code.readiness import Readiness, readiness
from ampersat.code.symbol_view import symbol_view
from ampersat.index.build import database, scanning, updating
from ampersat.index.build.staleness import ReadSettings
from ampersat.index.build.wanted import Wanted
from ampersat.index.search.query import read_query
from ampersat.project.read_mode import ReadMode
from tests.support.sandbox import eventually

SLUG = 'def slugify(title):\n    """Turns spaces into dashes."""\n    return title.replace(" ", "-")\n'
FILES = {
    **{f"parts/p{n}.py": f"def filler_{n}():\n    return {n}\n" for n in range(1200)},
    "shop/text.py": SLUG,
    "shop/pages.py": "from shop.text import slugify\n\n\ndef address(page):\n    return slugify(page.title)\n",
    "shop/billing.py": "def compute_invoice_total(lines, account='acct-77'):\n    return sum(lines)\n",
}
NOTE = "the context comes from the files that match this message best"


@pytest.fixture
def large(sandbox):
    sandbox.settings(sources=["search", "graph", "codemap"])
    sandbox.write(FILES)
    for name in FILES:
        os.utime(sandbox.root / name, (1e9, 1e9))
    return sandbox


def indexed(sandbox):
    with sandbox.project().catalog.reading() as db:
        return {relpath for (relpath,) in db.execute("SELECT relpath FROM files")}


def test_the_first_question_is_answered_from_the_files_that_match_it(large):
    done = large.run("ask", "How does slugify treat spaces?")
    assert SLUG in large.model.last and "<codemap" not in large.model.last
    assert NOTE in done.stderr and "`ampersat index`" in done.stderr and " of 1,203 files" not in done.stderr


def test_the_next_run_goes_on_from_what_was_indexed(large):
    large.ask("How does slugify treat spaces?")
    before = indexed(large)
    assert {"shop/text.py", "shop/pages.py"} <= before
    assert len(before) == len(FILES) or f"of {len(FILES) - len(before):,} files" in large.run("index").stderr
    done = large.run("ask", "How is the invoice total computed?")
    assert "return sum(lines)" in large.model.last and "<codemap" in large.model.last and NOTE not in done.stderr


def test_a_small_project_is_indexed_whole_before_the_first_question(sandbox):
    sandbox.settings(sources=["search", "codemap"])
    sandbox.write({name: text for name, text in FILES.items() if name.startswith("shop/")})
    assert NOTE not in sandbox.run("ask", "How does slugify treat spaces?").stderr
    assert "<codemap" in sandbox.model.last and len(indexed(sandbox)) == 3


def test_search_and_explain_wait_for_the_whole_index(large):
    large.run("search", "slugify")
    assert indexed(large) == set(FILES)
    database.remove(large.project().catalog.file)
    assert "<codemap" in json.dumps(large.explain("How does slugify treat spaces?")["request"])


def test_a_mentioned_name_finds_its_definition_and_uses(large):
    large.settings(sources=[])
    sent = large.ask("Is @#slugify right?")
    assert SLUG in sent and "slugify(page.title)" in sent


def test_a_mentioned_name_with_a_second_definition_anywhere_is_not_guessed(large):
    large.write({"far/away/other.py": "def slugify(name):\n    return name\n".encode("utf-16")})
    assert "slugify has 2 definitions" in large.run("ask", "Is @#slugify right?").stderr


def test_the_rest_is_indexed_while_the_process_lives(large):
    scope = large.scope(mode=ReadMode.SEND)
    assert readiness(scope, lambda: Wanted.for_query(read_query("slugify"))) is Readiness.PARTIAL
    eventually(lambda: scope.project.catalog.ready)
    assert indexed(large) == set(FILES) and not scope.project.catalog.notes
    assert readiness(scope, pytest.fail) is Readiness.WHOLE


def test_what_was_indexed_under_other_privacy_settings_is_hidden_until_it_is_read_again(large):
    large.run("index")
    large.settings(privacy={"mask_patterns": ["acct-77"]})
    scope = large.scope(mode=ReadMode.SEND)
    catalog = scope.project.catalog
    with catalog._precedence.request():
        assert readiness(scope, lambda: Wanted.for_names(["slugify"])) is Readiness.PARTIAL
        with symbol_view(scope) as view:
            assert view.defined("slugify") and not view.defined("compute_invoice_total")
        assert "still being built" in catalog.notes[0]
    catalog.wait()
    with symbol_view(scope) as view:
        (symbol,) = view.defined("compute_invoice_total")
    assert "account='[masked" in symbol.definition.signature


def failing_scan(name, *arguments):
    return os.abort() if name.startswith("scanning.") else updating.run(name, *arguments)


def test_a_send_waits_for_the_whole_index_if_the_scan_fails(large, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)
    monkeypatch.setattr(updating, "run", failing_scan)
    assert readiness(large.scope(mode=ReadMode.SEND), lambda: Wanted.for_names(["slugify"])) is Readiness.WHOLE
    assert indexed(large) == set(FILES)


def first(sandbox, files, wanted):
    sandbox.write(files)
    project = sandbox.project()
    project.configure()
    sizes = {path.relative_to(sandbox.root).as_posix(): path.lstat().st_size for path in sandbox.root.rglob("*.*")}
    read_settings = ReadSettings.of(project.workspace.roots, project.workspace.gate.policy, sizes)
    wanted = Wanted.for_query(read_query(wanted)) if isinstance(wanted, str) else wanted
    return scanning.files_to_index_first(read_settings, sizes, wanted)


def test_the_scan_prefers_rare_words_and_source_files(sandbox):
    files = {"tests/test_a.py": "RetryPolicy", "a.py": "RetryPolicy", "b.py": "request", "c.py": "request", "d.py": "x"}
    found = first(sandbox, files | {"e.py": "requests", "f.py": "request"}, "Which policies retry a request?")
    assert found[:2] == ["a.py", "tests/test_a.py"] and sorted(found[2:]) == ["b.py", "c.py", "e.py", "f.py"]


def test_the_scan_takes_the_files_of_a_stack_trace_first(sandbox):
    files = {"app/io.py": "pass", "app/errors.py": "KeyError KeyError", "lib/io.py": "pass"}
    assert first(sandbox, files, 'KeyError\n  File "/srv/app/io.py", line 1')[:2] == ["app/io.py", "app/errors.py"]


def test_the_scan_for_words_is_bounded_but_that_for_a_name_is_not(sandbox):
    files = {f"f{n}.py": "walrus = 1\n" * 20_000 for n in range(10)} | {"other.py": "walruses = my_walrus\n"}
    assert len(first(sandbox, files, "the walrus")) < 8
    assert set(first(sandbox, {}, Wanted.for_names(["zoo.Walrus"]))) == set(files) - {"other.py"}


def test_the_scan_reads_no_denied_file_and_follows_no_link(sandbox, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("walrus")
    (sandbox.root / "link.txt").symlink_to(outside)
    files = {"prod.env": "walrus", "private/a.py": "walrus", ".ampersatignore": "private/\n", "a.py": "walrus"}
    assert first(sandbox, files, "walrus") == first(sandbox, {}, Wanted.for_names(["walrus"])) == ["a.py"]
