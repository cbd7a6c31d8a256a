import codecs
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.errors import SettingsError
from ampersat.settings.layers import Layer, merge, user_layer
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings

USER = Layer("user", {"model": "work/a", "web": False, "providers": {"work": {"base_url": "http://127.0.0.1:1"}}})


def test_later_layers_win():
    origins = ("project", "editor", "front matter", "flags")
    layers = [Layer(origin, {"budget": 1000 + n}) for n, origin in enumerate(origins)]
    assert [merge(USER, *layers[:n]).settings.budget for n in range(5)] == [None, 1000, 1001, 1002, 1003]


@pytest.mark.parametrize("origin", ["project", "editor", "front matter"])
@pytest.mark.parametrize(
    "values",
    [
        {"providers": {"work": {"base_url": "http://127.0.0.1:2"}}},
        {"providers": {"own": {"api": "command", "command": ["true"]}}},
        {"model": "openai/gpt-5"},
        {"model": "local/stranger/model"},
        {"embeddings": "openai/text-embedding-3-small"},
        {"web": True},
        {"max_turn_price": 500.0},
        {"privacy": {"mask": False}},
        {"privacy": {"allow": [".env"]}},
    ],
    ids=str,
)
def test_what_comes_with_a_project_cannot_loosen_or_redirect(origin, values):
    merged = merge(USER, Layer(origin, values))
    assert merged.settings == merge(USER).settings
    assert ["is ignored here" in notice.message for notice in merged.notices] == [True]


def test_a_project_may_tighten_privacy_and_pick_among_the_users_providers():
    user = Layer("user", {**USER.values, "privacy": {"deny": ["a"]}})
    merged = merge(user, Layer("project", {"model": "work/b", "tools": False, "privacy": {"deny": ["b"]}}))
    assert (merged.settings.model, merged.settings.tools, merged.settings.privacy.deny) == ("work/b", False, ("a", "b"))
    assert not merged.notices


def test_a_providers_style_yields_to_the_chats():
    user = Layer("user", {"model": "work/a", "providers": {"work": {"mention_style": "numbered"}}})
    assert merge(user).settings.mention_style == "numbered"
    assert merge(user, Layer("front matter", {"mention_style": "path"})).settings.mention_style == "path"


def saved(home, data):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_bytes(data.encode() if isinstance(data, str) else data)
    return merge(user_layer())


@pytest.mark.parametrize(("bom", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_settings_saved_on_windows_are_read(home, bom, encoding):
    assert saved(home, bom + '# é\r\nmodel = "a/b"\r\n'.encode(encoding)).settings.model == "a/b"


@pytest.mark.parametrize(
    ("text", "advice"), [('modle = "a/b"', "did you mean model?"), ("[records]\nweb = false", "move it above")]
)
def test_an_unknown_key_gets_advice(home, text, advice):
    assert advice in saved(home, text).notices[0].message


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = “a/b”", "the curly quote “; use straight quotes"),
        ('model =\xa0"a/b"', "line 1 has the invisible character U+00A0 (no-break space)"),
        ("web = true\nmodel = ollama/qwen3", 'line 2 has an unexpected "o" at column 9'),
        ("model = a  # the “best” one", 'unexpected "a"'),
        ('model: "a/b"', 'unexpected ":"'),
        ('model = "a/b', "line 1 ends too soon"),
        ('sources = ["rules",\n', "never closed"),
        ('exclude = ["C:\\Users"]', "single quotes"),
        ("[providers.work]\n[providers.work]", "line 2 defines [providers.work] a second time"),
        ("web = true\nweb = false", "defines web a second time"),
        ('[providers.a]\n[providers.work]\napi = "openai"', 'providers.work.api is wrong: there is no "openai"'),
        ('[providers.work]\ncontext_window = "8k"', "work.context_window is wrong: expected a whole number above 0"),
        ('[providers.work]\ncommand = "llm -m x"', "work.command is wrong: expected a list, but it is text; write it"),
        ("[providers.work]\nextra_headers = { x-team = 7 }", "work.extra_headers.x-team is wrong: expected text"),
        ('[providers]\nwork = "x"', "providers.work is wrong: expected a table"),
        ('mention_style = "path\u200b"', 'there is no "path<U+200B>"'),
        ('```toml\nmodel = "a/b"\n```', "remove the lines of backticks"),
        ('model = "qwen3"', 'as in "ollama/qwen3"'),
        ('tools = "yes"', "tools is wrong: expected true or false"),
        ('sources = ["serach"]', "the choices are rules, memory, search"),
        ("budget = -1", "budget is wrong"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_value_is_an_error_that_names_the_file_and_the_cause(home, text, cause):
    with pytest.raises(SettingsError) as raised:
        saved(home, text)
    assert cause in str(raised.value) and str(home / "config.toml") in str(raised.value)


def test_a_settings_file_in_a_guessed_encoding_is_reported(home):
    home.mkdir()
    (home / "config.toml").write_bytes("# café\nbudget = 900\n".encode("cp1252"))
    merged = merge(user_layer())
    assert merged.settings.budget == 900 and ["read as cp1252" in n.message for n in merged.notices] == [True]


@pytest.mark.parametrize("line", ['api_key_command = "echo SECRET"', 'extra_headers = "SECRET"', 'base_url = "SECRET'])
def test_an_error_quotes_no_text_that_may_be_a_key(home, line):
    with pytest.raises(SettingsError) as raised:
        saved(home, f"[providers.work]\n{line}")
    assert "SECRET" not in str(raised.value)


anything = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 500) | st.floats() | st.text("a/ ", max_size=3) | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([1, "deny", *Provider.__struct_fields__]), inner, max_size=2)
    ),
)


@given(st.sampled_from(Settings.__struct_fields__), anything)
def test_any_value_is_taken_or_refused_by_its_name_in_plain_words(key, value):
    try:
        merge(Layer("user", {key: value}))
    except SettingsError as error:
        assert key in str(error) and not re.search(r"`|\$|\b(str|int|null|array|object)\b", str(error))
