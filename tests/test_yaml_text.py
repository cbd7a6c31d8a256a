import pytest

from ampersat.yaml_text import MAX_CHARACTERS, YamlError, load_yaml

LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LAUGHS, "expands to over"),
        ("a: &a [*a]", "expands to over"),
        ("[" * 5000, "nests deeper"),
        ("#" * (MAX_CHARACTERS + 1), "the limit is"),
        ("a:\n\tb: 1", "use spaces"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: 2024-13-45", "not valid YAML"),
    ],
    ids=["aliases", "cycle", "depth", "size", "tab", "object", "date"],
)
def test_yaml_past_a_limit_or_broken_is_refused_with_its_cause(text, cause):
    with pytest.raises(YamlError, match=cause):
        load_yaml(text)


def test_ordinary_aliases_work():
    assert load_yaml("a: &x [1]\nb: *x") == {"a": [1], "b": [1]}


@pytest.mark.parametrize(
    ("text", "bad_escape"),
    [(r'a: "src\gen"', True), (r'a: "C:\Users"', True), ('a: "unclosed', False), ("a: !escape b", False)],
    ids=["unknown escape", "missing hex digits", "open quote", "the word in another error"],
)
def test_an_error_says_whether_a_bad_escape_caused_it(text, bad_escape):
    with pytest.raises(YamlError) as raised:
        load_yaml(text)
    assert raised.value.bad_escape is bad_escape
