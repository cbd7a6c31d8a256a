import codecs

import pytest

from ampersat.errors import SettingsError
from ampersat.settings.layers import Layer, merge, user_layer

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
        ("model = “a/b”", "straight quotes"),
        ('model =\xa0"a/b"', "invisible character U+00A0"),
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
