from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.context.rules.rule_format import Boost, Rule, parse_rules
from ampersat.yaml_text import YamlError

RULE = """\
when:
  task_contains: [auth, log in]
  path_matches: ["src/**"]
then:
  always_include:
    - path: docs/security.md
  boost:
    - kg_entity: Ledger
      weight: 1.5
  exclude:
    - path: generated/**
"""


def meaning(text):
    (rule,) = parse_rules(text)
    assert isinstance(rule, Rule), rule
    return replace(rule, line=0, includes=[include.path for include in rule.includes])


def test_a_rule_is_read():
    boosts = (Boost(1.5, entity="Ledger"),)
    assert meaning(RULE) == Rule(
        "", 0, ("auth", "log in"), ("src/**",), ["docs/security.md"], boosts, ("generated/**",)
    )


@pytest.mark.parametrize(
    "old, new",
    [
        ("[auth, log in]", "auth, log in"),
        ("[auth, log in]", "[“auth”, “log in”]"),
        ("[auth, log in]", "\n    - auth\n    - 'log in'"),
        ('["src/**"]', "src\\**"),
        ("- path: docs/", "- docs\\"),
        ("task_contains", "Task-Contains"),
        ("always_include", "alwaysInclude"),
        ("1.5", '"1.5"'),
        ("Ledger", "Ｌedger."),
        (RULE, f"```yaml\n{RULE}```\n"),
        ("  ", "\xa0\xa0"),
        ("\n", " \t\n"),
        ("when:", "---\n# A comment\ndescription: Any\nenabled: yes\nwhen:"),
    ],
)
def test_loose_typing_means_the_same(old, new):
    assert meaning(RULE.replace(old, new)) == meaning(RULE)


@pytest.mark.parametrize(
    "old, new, line, cause",
    [
        ("task_contains", "task_contain", 2, "did you mean task_contains?"),
        ("when", "wen", 1, "did you mean when?"),
        ("[auth, log in]", "\n    auth\n    login", 3, "dash and a space"),
        ("[auth, log in]", "[]", 2, "never fire"),
        ('["src/**"]', "*.py", 3, "needs quotes"),
        ('["src/**"]', '"src\\gen"', 3, "backslash"),
        ('["src/**"]', '"' + "*a" * 20 + '"', 3, "wildcards"),
        ('["src/**"]', '"' + "{a,b}" * 20 + '"', 3, "patterns"),
        ("  boost", "\tboost", 7, "tab"),
        ("1.5", "1,5", 9, "such as 1.5"),
        ("1.5", "-1", 9, "above 0"),
        ("1.5", ".nan", 9, "above 0"),
        ("      weight", "    - weight", 9, "names nothing"),
        ("  exclude:\n", "exclude:\n", 10, "indent"),
        ("  exclude", "  boost", 10, "twice"),
        ("- path: generated/**", "-generated", 11, "dash and a space"),
        ("path: generated/**", "path:generated/**", 11, "space after"),
    ],
)
def test_a_fault_names_its_line_and_cause(old, new, line, cause):
    (fault,) = parse_rules(RULE.replace(old, new))
    assert fault.line == line and cause in str(fault)


def test_several_rules_stand_or_fall_alone():
    parsed = parse_rules(
        "when: [unclosed\n---\n- then: {exclude: a}\n- when: {}\n---\nrules:\n  - then: {exclude: b}\n"
    )
    assert [(type(each), each.line) for each in parsed] == [(YamlError, 1), (Rule, 3), (YamlError, 4), (Rule, 7)]


def test_words_that_yaml_would_convert_stay_words():
    assert meaning(RULE.replace("auth, log in", "on, no, 404, 1.10, null")).words == ("on", "no", "404", "1.10", "null")


def test_empty_and_disabled_rules_are_no_fault():
    assert parse_rules("") == parse_rules("# later\n") == parse_rules(f"enabled: false\n{RULE}") == ()


@given(st.integers(0, len(RULE)), st.integers(0, 30), st.text(":-[]{}&*!|>'\"#<\n a1\t?", max_size=6))
def test_any_slip_gives_rules_or_faults(at, length, typed):
    text = RULE[:at] + typed + RULE[at + length :]
    assert all(1 <= each.line <= text.count("\n") + 1 for each in parse_rules(text))
