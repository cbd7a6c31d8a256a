import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.index.fuzzy.matcher import Matcher

_WORDS = ["use", "router", "order", "store", "cache", "test", "session", "card", "summary", "util", "auth", "list"]
_RANDOM = random.Random(1)
CROWD = sorted(
    {
        "/".join(["vendor", *_RANDOM.sample(_WORDS, 2), "_".join(_RANDOM.sample(_WORDS, 4)) + f"_{n % 50}.js"])
        for n in range(6000)
    }
)
WANTED = [
    *("pkg/a/b/c/user.ts", "src/auth/session.ts", "src/OrderSummaryCard.tsx", "文档/设计.md", "docs/Résumé.md"),
    *("src/billing/index.ts", "src/shipping/index.ts", "lib/HTTPServerPool.java", "app/UserService.kt", ".gitignore"),
    *(
        "routes/+page.svelte",
        "pkg/__init__.py",
        "Team Notes/q3 plan.md",
        "src/webhook_dispatcher.py",
        "заметки/План.md",
    ),
    *("assets/logo.png", "web/components/logo.tsx", "Makefile"),
]


@pytest.fixture(scope="module")
def matcher():
    return Matcher(CROWD + WANTED)


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("user.ts", "pkg/a/b/c/user.ts"),
        ("ordersumm", "src/OrderSummaryCard.tsx"),
        ("OSC", "src/OrderSummaryCard.tsx"),
        ("hsp", "lib/HTTPServerPool.java"),
        ("ordsumca", "src/OrderSummaryCard.tsx"),
        ("serverpool", "lib/HTTPServerPool.java"),
        ("user_service", "app/UserService.kt"),
        ("usrsvc", "app/UserService.kt"),
        ("authsess", "src/auth/session.ts"),
        ("shipind", "src/shipping/index.ts"),
        ("bill/ind", "src/billing/index.ts"),
        ("s/a/sess", "src/auth/session.ts"),
        ("billing", "src/billing/index.ts"),
        ("shipping/", "src/shipping/index.ts"),
        ("sesion", "src/auth/session.ts"),
        ("sessoin", "src/auth/session.ts"),
        ("xession.ts", "src/auth/session.ts"),
        ("sesssion", "src/auth/session.ts"),
        ("dispacther", "src/webhook_dispatcher.py"),
        ("spatch", "src/webhook_dispatcher.py"),
        ("设", "文档/设计.md"),
        ("计", "文档/设计.md"),
        ("план", "заметки/План.md"),
        ("resume", "docs/Résumé.md"),
        ("Re\u0301sume\u0301.md", "docs/Résumé.md"),
        (".giti", ".gitignore"),
        ("+page", "routes/+page.svelte"),
        ("__in", "pkg/__init__.py"),
        ("team q3", "Team Notes/q3 plan.md"),
        ("logo", "web/components/logo.tsx"),
        ("makefile", "Makefile"),
    ],
)
def test_the_wanted_name_comes_first(matcher, typed, first):
    assert matcher.search(typed, 20)[:1] == [first]


@pytest.mark.parametrize("typed", ["zzqqzz", "a" * 5000, "\ud800\0", "???"])
def test_what_resembles_nothing_finds_nothing(matcher, typed):
    assert matcher.search(typed, 20) == []


def test_an_exact_path_is_found_among_thousands_of_its_name():
    labels = [f"packages/p{n}/src/index.ts" for n in range(5000)]
    assert Matcher(labels).search("p4321/src/index.ts", 5)[0] == "packages/p4321/src/index.ts"


def test_a_name_in_many_folders_leaves_room_for_other_names():
    labels = [*(f"p{n}/index.ts" for n in range(50)), "deep/down/here/indentation.ts"]
    assert labels[-1] in Matcher(labels).search("ind", 5)


def test_symbols_are_matched_within_what_holds_them():
    matcher = Matcher(["Session.refresh", "Cache.refresh", "user", "User", "getUser"], ".")
    assert matcher.search("sess.ref", 1) == matcher.search("sessref", 1) == ["Session.refresh"]
    assert matcher.search("User", 3) == ["User", "user", "getUser"]


NAMES = st.text("abAB1é设_-. +", min_size=1, max_size=12)
LABELS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)


@given(st.lists(LABELS, min_size=1, max_size=40, unique=True))
def test_an_exact_name_always_comes_first(labels):
    name = labels[0].rpartition("/")[2]
    matcher = Matcher(labels)
    assert matcher.search(name, 5)[0].rpartition("/")[2] == name
    assert labels[0] in matcher.named(name)


@given(st.lists(st.text("abcdef", min_size=2, max_size=6), min_size=1, max_size=5), st.data())
def test_no_prefix_word_start_or_single_typo_is_sieved_out(words, data):
    candidate, whole = "src/" + "_".join(words) + ".py", "".join(words)
    at = data.draw(st.integers(0, len(whole) - 2))
    typed = [whole[: at + 1], "".join(word[: 1 + at % 3] for word in words), whole[at:]]
    if len(whole) > 4:
        before, after = whole[:at], whole[at + 2 :]
        typed += [before + middle + after for middle in (whole[at + 1], "z" + whole[at + 1], whole[at + 1] + whole[at])]
        typed.append(before + "z" + whole[at:])
    matcher = Matcher([candidate])
    assert [query for query in typed if matcher.search(query, 1) != [candidate]] == []


@given(st.lists(st.sets(st.integers(0, 30)), max_size=8))
def test_a_changed_matcher_holds_exactly_the_current_names(states):
    matcher, names = Matcher(), set()
    for state in states:
        now = {f"file{n}.py" for n in state}
        matcher, names = matcher.changed(now - names, names - now), now
        assert sorted(matcher.search("", 99)) == sorted(matcher.tidied().search("fil", 99)) == sorted(names)
