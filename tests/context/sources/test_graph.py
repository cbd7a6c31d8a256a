import pytest

from ampersat import tokens
from ampersat.context.source import Question
from ampersat.context.sources.graph import MAX_TOKENS, find
from ampersat.project.read_mode import ReadMode
from tests.context.mentions.test_symbol import edit, read

SHOP = {
    "shop/tax.py": "def levy(amount, region=None):\n    return BODY\n\ndef unused_rate(): ...\n",
    "shop/old/tax.py": "def levy(wrong_one): ...\n",
    "shop/base.py": "class Record:\n    def total(self): ...\n    def store(self, force=False): ...\n",
    "shop/cart.py": """\
from .base import Record
from shop.tax import levy as tax_on


class Cart(Record):
    def total(self):
        self.store()
        return tax_on(1)
""",
    "shop/gift.py": "from shop import cart\n\nclass GiftCart(cart.Cart): ...\n\ndef pay(c):\n    cart.Cart.total(c)\n",
}
# A file that calls `levy`, the file that defines it, and one that has a namesake.
CALLS = {
    "typescript": (
        ("src/pay.ts", 'import * as tax from "./money/tax.js";\nexport function pay() { return tax.levy(1); }\n'),
        ("src/money/tax.ts", "export function levy(right: number) {}\n"),
        ("src/tax.ts", "export function levy(wrong: number) {}\n"),
    ),
    "commonjs": (
        ("pay.js", 'const levy = require("./tax").levy;\nfunction pay() { return levy(1); }\n'),
        ("tax/index.js", "exports.levy = function (right) {};\n"),
        ("old.js", "function levy(wrong) {}\n"),
    ),
    "go": (
        ("pay.go", 'package main\nimport "example.org/shop/tax"\nfunc pay() { tax.Levy(1) }\n'),
        ("tax/rates.go", "package tax\nfunc Levy(right int) {}\n"),
        ("old/rates.go", "package old\nfunc Levy(wrong int) {}\n"),
    ),
    "rust": (
        ("src/pay.rs", "use crate::tax::{levy};\nfn pay() { levy(1); }\n"),
        ("src/tax/mod.rs", "pub fn levy(right: i32) {}\n"),
        ("src/old.rs", "pub fn levy(wrong: i32) {}\n"),
    ),
    "java": (
        ("org/Pay.java", "import org.tax.Levy;\nclass Pay { void pay() { Levy.on(1); } }\n"),
        ("org/tax/Levy.java", "class Levy {\n static void on(int right) {}\n}\n"),
        ("org/old/Levy.java", "class Levy {\n static void on(int wrong) {}\n}\n"),
    ),
    "kotlin": (
        ("org/Pay.kt", "import org.tax.levy\nfun pay() { levy(1) }\n"),
        ("org/tax/Rates.kt", "fun levy(right: Int) {}\n"),
        ("org/old/Rates.kt", "fun levy(wrong: Int) {}\n"),
    ),
    "c": (
        ("pay.c", '#include "tax.h"\nint pay(void) { return levy(1); }\n'),
        ("include/tax.h", "int levy(int right);\n"),
        ("old.c", "static int levy(int wrong) { return 0; }\n"),
    ),
    "csharp": (
        ("Pay.cs", "using Shop.Tax;\nclass Pay { void Now() { Levy.On(1); } }\n"),
        ("Tax/Levy.cs", "class Levy {\n static void On(int right) {}\n}\n"),
        ("Old/Levy.cs", "class Levy {\n static void On(int wrong) {}\n}\n"),
    ),
    "php": (
        ("src/Pay.php", "<?php\nuse Shop\\Tax\\Levy;\nfunction pay() { Levy::on(1); }\n"),
        ("src/Tax/Levy.php", "<?php class Levy {\n static function on($right) {}\n}\n"),
        ("src/Old/Levy.php", "<?php class Levy {\n static function on($wrong) {}\n}\n"),
    ),
    "ruby": (
        ("lib/pay.rb", "def pay\n  Tax.levy(1)\nend\n"),
        ("lib/tax.rb", "module Tax\n  def self.levy(right); end\nend\n"),
        ("lib/old.rb", "module Old\n  def self.levy(wrong); end\nend\n"),
    ),
    "swift": (
        ("Pay.swift", "func pay() { Tax.levy(1) }\n"),
        ("Tax.swift", "enum Tax {\n static func levy(_ right: Int) {}\n}\n"),
        ("Old.swift", "enum Old {\n static func levy(_ wrong: Int) {}\n}\n"),
    ),
    "lua": (
        ("pay.lua", 'local tax = require("shop.tax")\nfunction pay() tax.levy(1) end\n'),
        ("shop/tax.lua", "local M = {}\nfunction M.levy(right) end\nreturn M\n"),
        ("shop/old.lua", "local M = {}\nfunction M.levy(wrong) end\nreturn M\n"),
    ),
    "dart": (
        ("lib/pay.dart", "import 'package:shop/src/tax.dart';\nvoid pay() { levy(1); }\n"),
        ("lib/src/tax.dart", "void levy(int right) {}\n"),
        ("lib/src/old.dart", "void levy(int wrong) {}\n"),
    ),
    "dart with a prefix": (
        ("lib/ui/pay.dart", "import '../tax.dart' as tax;\nvoid pay() { tax.levy(1); }\n"),
        ("lib/tax.dart", "void levy(int right) {}\n"),
        ("lib/ui/tax.dart", "void levy(int wrong) {}\n"),
    ),
    "scala": (
        ("org/Pay.scala", "import org.tax.{Levy => Duty}\nobject Pay { def pay() = Duty.on(1) }\n"),
        ("org/tax/Levy.scala", "object Levy {\n def on(right: Int) = 1\n}\n"),
        ("org/old/Levy.scala", "object Levy {\n def on(wrong: Int) = 1\n}\n"),
    ),
    **{
        f"elixir: {call}": (
            ("lib/pay.ex", f"defmodule Pay do\n  {statement}\n  def pay, do: {call}\nend\n"),
            ("lib/a.ex", "defmodule Shop.Tax do\n  def levy(right), do: 1\nend\n"),
            ("lib/b.ex", "defmodule Old.Tax do\n  def levy(wrong), do: 1\nend\n"),
        )
        for statement, call in [
            ("", "Shop.Tax.levy(1)"),
            ("alias Shop.Tax", "Tax.levy(1)"),
            ("alias Shop.Tax, as: Duty", "Duty.levy(1)"),
            ("import Shop.Tax", "levy(1)"),
        ]
    },
    "vue": (
        ("Pay.vue", '<script setup>\nimport { levy } from "./tax";\n</script>\n<template>{{ levy(1) }}</template>\n'),
        ("tax.ts", "export function levy(right) {}\n"),
        ("old.ts", "export function levy(wrong) {}\n"),
    ),
    "svelte": (
        ("Pay.svelte", '<script>\nimport { levy } from "./tax.svelte";\n</script>\n<p>{levy(1)}</p>\n'),
        ("tax.svelte.js", "export function levy(right) {}\n"),
        ("old.js", "export function levy(wrong) {}\n"),
    ),
    "bash": (
        ("pay.sh", 'source "$HERE/lib/right.sh"\npay() { levy 1; }\n'),
        ("lib/right.sh", "levy() { :; }\n"),
        ("lib/wrong.sh", "levy() { :; }\n"),
    ),
}


def found(scope, words):
    mentioned = [each for word in words.split() if word[0] == "@" for each in read(word, scope).attachments]
    return find(Question(scope, words, tuple(mentioned)))


def sent(scope, words):
    return "".join(f"{piece.attachment.path}\n{piece.attachment.text}" for piece in found(scope, words).pieces)


def test_a_mentioned_file_gets_the_signatures_of_what_it_uses_and_of_its_heirs(sandbox):
    sandbox.write(SHOP)
    text = sent(sandbox.scope(), "is @shop/cart.py right?")
    assert "shop/tax.py\n1: def levy(amount, region=None)  [used by cart.py]\n" in text
    assert "1: class Record  [base of Cart]\n3: def store(self, force=False)  [in Record; used by cart.py]\n" in text
    assert "3: class GiftCart(cart.Cart)  [inherits from Cart]\n" in text
    assert not any(word in text for word in ("BODY", "wrong_one", "unused_rate", "shop/cart.py"))


def test_a_name_in_the_words_brings_itself_its_callers_and_what_it_overrides(sandbox):
    sandbox.write(SHOP)
    scope = sandbox.scope()
    text = sent(scope, "why is Cart.total negative?")
    assert found(scope, "why is Cart.total negative?").pieces[0].why.startswith("Cart.total: named in the question")
    assert "def total(self)  [in Record; overridden by Cart.total]" in text
    assert "def pay(c)  [uses total]" in text
    assert "def levy(amount, region=None)  [used by total]" in text


@pytest.mark.parametrize("language", CALLS)
def test_a_call_leads_to_the_definition_that_it_means(sandbox, language):
    sandbox.write(dict(CALLS[language]))
    text = sent(sandbox.scope(), f"@{CALLS[language][0][0]}")
    assert "right" in text
    assert "wrong" not in text


@pytest.mark.parametrize("words", ["thanks!", "Record the total and pay the levy", "see https://example.org/GiftCart"])
def test_plain_words_add_nothing(sandbox, words):
    sandbox.write(SHOP)
    assert found(sandbox.scope(), words).pieces == ()


def test_a_library_is_not_taken_for_the_projects_namesake(sandbox):
    sandbox.write({**SHOP, "a.py": "from money import levy\nimport os\n\ndef f():\n    levy(os.unused_rate())\n"})
    assert sent(sandbox.scope(), "@a.py") == ""


def test_rules_boost_and_exclude(sandbox):
    sandbox.settings(sources=["rules", "graph"])
    sandbox.write(SHOP)
    assert found(sandbox.scope(), "@shop/cart.py").pieces[0].attachment.path == "shop/base.py"
    rule = """\
then:
  boost:
    - {path: shop/gift.py, weight: 20}
    - {kg_entity: unused_rate, weight: 1.5}
  exclude:
    - path: shop/base.py
"""
    sandbox.write({".ampersat/rules/a.yaml": rule})
    text = sent(sandbox.scope(), "@shop/cart.py")
    assert text.startswith("shop/gift.py\n")
    assert "def unused_rate()  [boosted by a rule]" in text
    assert "shop/base.py" not in text


def test_it_follows_unsaved_buffers_and_skips_denied_files(sandbox):
    sandbox.write({**SHOP, ".ampersatignore": "base.py\n"})
    scope = sandbox.scope()
    assert "region=None" in sent(scope, "@shop/cart.py")
    edit(scope, "shop/tax.py", "def levy(unsaved): ...\n")
    assert "def levy(unsaved)" in sent(scope, "@shop/cart.py")
    assert "force" not in sent(scope, "@shop/cart.py")


def test_it_stays_small_and_survives_circular_inheritance(sandbox):
    names = [f"step_{n}" for n in range(200)]
    sandbox.write(
        {
            "steps.py": "from a import A\nclass B(A): ...\n" + "".join(f"def {name}(x, y): ...\n" for name in names),
            "a.py": "from steps import *\nclass A(B):\n def f(self):\n  self.g(" + ", ".join(names) + ")\n",
        }
    )
    assert MAX_TOKENS / 2 < tokens.count(sent(sandbox.scope(), "@a.py")) <= MAX_TOKENS


def test_it_is_pending_only_if_there_is_something_to_look_up(sandbox):
    scope = sandbox.scope(mode=ReadMode.TYPING)
    assert found(scope, "what is get_user?").pending
    assert not found(scope, "hello").pending
