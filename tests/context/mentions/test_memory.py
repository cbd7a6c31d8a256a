import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ampersat.context.memory.notes import new_note, remember
from ampersat.context.source import Question
from ampersat.context.sources.memory import find
from ampersat.errors import RefusedError, StoreError
from tests.support.reading import complaint, offered, read, sent
from tests.support.sandbox import conversation

TOKEN = "ghp_" + "a1B2" * 9
NOTES = {
    "decisions.md": "We keep money in integer cents.\n",
    "ci.md": "Builds run nightly, and we deploy on Tuesdays.\n",
    "team/Q3 plan.md": "发票使用整数。\n",
}


@pytest.fixture
def noted(sandbox):
    sandbox.write({f".ampersat/memory/{name}": text for name, text in NOTES.items()})
    (sandbox.home / "memory").mkdir()
    (sandbox.home / "memory" / "style.md").write_bytes("I prefer café tabs.\r\n".encode("utf-16"))
    return sandbox


def recalled(sandbox, words, chat="", mentioned=()):
    return [piece.attachment.text for piece in find(Question(sandbox.scope(chat), words, mentioned)).pieces]


def test_a_note_is_mentioned_by_name_or_by_words(noted):
    scope = noted.scope()
    for typed in ("@~decisions.", "@~Decisions.md", "@~cent,", '@~"integer money"', "@~money-cents"):
        assert sent(scope, typed) == NOTES["decisions.md"]
    assert sent(scope, "@~deploys") == NOTES["ci.md"] and sent(scope, "@~style") == "I prefer café tabs.\n"
    assert read(scope, "@~cent,").length == 6


def test_every_offer_reads_back(noted):
    scope = noted.scope()
    assert offered(scope, "@~de") == ["@~decisions", "@~ci"] and offered(scope, "@~stlye") == ["@~style"]
    assert sorted(sent(scope, text) for text in offered(scope, "@~")) == sorted(
        [*NOTES.values(), "I prefer café tabs.\n"]
    )


def test_each_failure_has_its_cause(noted):
    noted.write({".ampersat/memory/blank.md": "\n"})
    scope = noted.scope()
    assert "did you mean @~decisions?" in complaint(scope, "@~decisoins") and "empty" in complaint(scope, "@~blank")
    assert "no note is named" in complaint(scope, '@~"money Tuesdays"')


def test_without_notes_the_remedy_is_given(sandbox):
    assert "/remember" in complaint(sandbox.scope(), "@~anything")


def test_notes_never_lead_out_of_the_project_or_to_denied_files(noted, tmp_path):
    (tmp_path / "outside.md").write_text("canary")
    noted.write({".env": "canary"})
    (noted.root / ".ampersat/memory/out.md").symlink_to(tmp_path / "outside.md")
    (noted.root / ".ampersat/memory/env.md").symlink_to(noted.root / ".env")
    assert "leads out" in complaint(noted.scope(), "@~out") and "not sent" in complaint(noted.scope(), "@~env")
    found = find(Question(noted.scope(), "canary"))
    assert (len(found.pieces), len(found.notices)) == (0, 2)


def test_remembering_never_replaces_a_note(sandbox):
    project = sandbox.project()
    first = remember(project, "Deploys happen on Tuesdays.")
    assert first == sandbox.root / ".ampersat/memory/deploys-happen-on-tuesdays.md"
    assert remember(project, "Deploys happen on Tuesdays.") == first
    assert new_note(project, "Deploys happen on Tuesdays", "Other.").name == "deploys-happen-on-tuesdays-2.md"
    assert first.read_text() == "Deploys happen on Tuesdays.\n"
    assert "a1b2" not in remember(project, f"use {TOKEN}").name
    with pytest.raises(RefusedError):
        remember(project, " ")


@settings(max_examples=40)
@given(title=st.text() | st.sampled_from(["../../x", "con", "a/b\\c", "長" * 300, "\ud800"]))
def test_any_title_gives_a_note_that_can_be_mentioned(sandbox, title):
    path = new_note(sandbox.project(), title, "Kept.")
    assert path.parent == sandbox.root / ".ampersat/memory" and sent(sandbox.scope(), f"@~{path.stem}") == "Kept.\n"


def test_nothing_is_written_through_a_link_that_leads_out(sandbox, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (sandbox.root / ".ampersat").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(StoreError, match="leads out"):
        remember(sandbox.project(), "A fact.")
    assert not list((tmp_path / "elsewhere").iterdir())


def test_the_source_follows_the_task(noted):
    assert recalled(noted, "how should Money round?") == [NOTES["decisions.md"]]
    assert recalled(noted, "发票怎么算") == [NOTES["team/Q3 plan.md"]]
    assert recalled(noted, "tab or space?") == ["I prefer café tabs.\n"]
    assert recalled(noted, "what do we do in this, and on that?") == recalled(noted, "see @ci/builds/x.py") == []
    assert recalled(noted, "and why?", conversation("when is the deploy?", "Soon.", "")) == [NOTES["ci.md"]]
    assert recalled(noted, "money", mentioned=read(noted.scope(), "@~decisions").attachments) == []


def test_a_long_note_gives_only_its_matching_passages(sandbox):
    facts = "".join(f"- Service {n} listens on port {8000 + n}.\n" for n in range(40))
    sandbox.write(
        {".ampersat/memory/all.md": f"# Facts\n\n{facts}- Invoices hold cents.\n\n## Refunds\n\nAsk first.\n"}
    )
    assert recalled(sandbox, "refund an invoice") == [
        "- Invoices hold cents.\n\n## Refunds\nAsk first.\n\n[... the rest of the note is omitted ...]\n"
    ]
