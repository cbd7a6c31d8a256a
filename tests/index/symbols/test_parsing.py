import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ampersat.index.symbols import symbol_table
from ampersat.index.symbols.languages import LANGUAGES, language_for
from ampersat.index.symbols.parsed import Parsed
from ampersat.index.symbols.parsing import MAX_SIGNATURE, parse
from ampersat.index.symbols.references import lines_using
from ampersat.index.symbols.syntax import error_line

SAMPLES = Path(__file__).with_name("samples")

# Every definition of each sample that is no field.
DEFINED = {
    "cart.py": "MAX_ITEMS round_cents Cart Cart.Meta Cart.is_full Cart.total Cart.total.price Cart.__str__",
    "cart.js": "MAX_ITEMS roundCents Cart Cart.total Cart.total.price Cart.onClear Cart.describe handlers "
    "handlers.add handlers.remove empty",
    "cart.ts": "Cents State Priced Priced.total roundCents roundCents Cart Cart.shipping Cart.total Legacy "
    "Legacy.convert",
    "cart.tsx": "Props roundCents Badge CartView CartView.toggle",
    "cart.go": "MaxItems ErrFull Cents Priced Priced.Total Cart roundCents Cart.Total",
    "cart.rs": "MAX_ITEMS round_cents Cart State Priced Priced.total Cart Cart.total cents tests tests.rounds_up",
    "Cart.java": "Cart Cart.Cart Cart.roundCents Cart.total Cart.total Cart.State Cart.Line Priced Priced.total",
    "Cart.kt": "MAX_ITEMS Cents roundCents Priced Priced.total Cart Cart.total Cart.empty State Till Till.open "
    "Cart.describe",
    "cart.c": "MAX_ITEMS TWICE cart_t cart state round_cents names round_cents cart_split",
    "cart.cpp": "shop shop.Cents shop.round_cents shop.Cart shop.Cart.Cart shop.Cart.~Cart shop.Cart.total "
    "shop.Cart.first shop.Cart.operator== shop.State shop.Cart.total",
    "Cart.cs": "IPriced IPriced.Total Cart Cart.Cart Cart.RoundCents Cart.Total Cart.ToString Line State",
    "cart.rb": "Shop Shop.Cart Shop.Cart.round_cents Shop.Cart.total Shop.Cart.empty? Shop.Cart.to_s",
    "Cart.php": "roundCents Priced Priced.total Cart Cart.total State",
    "Cart.swift": "maxItems Cents roundCents Priced Priced.total Cart Cart.init Cart.total State Cart",
    "cart.lua": "Cart Cart.MAX_ITEMS round_cents Cart.new Cart.total Cart.clear handlers handlers.add",
    "cart.sh": "MAX_ITEMS REGION round_cents cart-total",
    "cart.dart": "maxItems Cents roundCents Priced Priced.total State Cart Cart.Cart Cart.none Cart.of Cart.other "
    "Cart.isFull Cart.limit Cart.total Cart.total.price Cart.== Described Described.describe Sku nothing",
    "Cart.scala": "MaxItems Cents roundCents Priced Priced.total Cart Cart.total Cart.++ Cart Cart.empty State byCount "
    "describe",
    "cart.ex": "Shop.Cart Shop.Cart.t Shop.Cart.price Shop.Cart.round_cents Shop.Cart.total Shop.Cart.total "
    "Shop.Cart.empty? Shop.Cart.describe Shop.Cart.twice Shop.Cart.Line Shop.Cart.Line.size Shop.Described "
    "Shop.Described.describe Shop.Cart Shop.Cart.describe",
    "Cart.vue": "clear prices roundCents total",
    "Cart.svelte": "MAX_ITEMS prices roundCents total",
}
# A function of each sample: its lines with its comment, its signature, and the lines of code that have its name.
ROUNDING = {
    "cart.py": (14, 18, "def round_cents(amount: Money) -> Money", [16, 45, 48]),
    "cart.js": (7, 13, "export function roundCents(amount)", [10, 22, 31]),
    "cart.ts": (20, 22, "export function roundCents(amount: number | string): Cents", [19, 20, 35, 40]),
    "cart.tsx": (9, 10, "const roundCents = (amount: number) =>", [10, 22]),
    "cart.go": (30, 35, "func roundCents(amount float64) Cents", [32, 40]),
    "cart.rs": (10, 14, "pub fn round_cents(amount: f64) -> i64", [12, 34, 40, 48]),
    "Cart.java": (15, 20, "static long roundCents(double amount)", [18, 26]),
    "Cart.kt": (10, 11, "fun roundCents(amount: Double): Cents", [11, 24, 42]),
    "cart.c": (19, 27, "static long round_cents(double amount)", [16, 23, 34]),
    "cart.cpp": (9, 13, "Cents round_cents(Number amount)", [11, 33]),
    "Cart.cs": (24, 27, "static long RoundCents(double amount)", [27, 32, 35]),
    "cart.rb": (15, 19, "def self.round_cents(amount)", [17, 23, 30]),
    "Cart.php": (10, 16, "function roundCents(float $amount): int", [13, 36]),
    "Cart.swift": (8, 12, "func roundCents(_ amount: Double) -> Cents", [9, 29, 39]),
    "cart.lua": (9, 14, "local function round_cents(amount)", [11, 23]),
    "cart.sh": (10, 14, "round_cents()", [11, 18, 21]),
    "cart.dart": (10, 15, "Cents roundCents(double amount)", [12, 41, 48]),
    "Cart.scala": (10, 15, "def roundCents(amount: Double): Cents", [12, 25, 41]),
    "cart.ex": (17, 22, "def round_cents(amount) when is_float(amount)", [19, 20, 26, 29]),
    "Cart.vue": (21, 24, "function roundCents(amount: number): number", [3, 3, 22]),
    "Cart.svelte": (11, 14, "function roundCents(amount)", [12, 22]),
}
IMPORTED = {
    "cart.py": "json decimal .tax",
    "cart.js": "./storage.js ./tax",
    "cart.ts": "../geo ./tax ./coupon",
    "cart.tsx": "react @/components/Row",
    "cart.go": "fmt example.org/shop/tax",
    "cart.rs": "crate::tax std coupon",
    "Cart.java": "java.util org.example.tax",
    "Cart.kt": "org.example.tax.Levy",
    "cart.c": "stdlib.h tax.h",
    "cart.cpp": "vector shop/tax.hpp",
    "Cart.cs": "System.Linq Shop.Tax",
    "cart.rb": "json tax",
    "Cart.php": r"Shop\Tax\Levy Shop\Storage bootstrap.php",
    "Cart.swift": "Foundation",
    "cart.lua": "shop.tax",
    "cart.sh": "./lib/tax.sh",
    "cart.dart": "dart:math package:shop/tax.dart ../storage.dart cart.g.dart",
    "Cart.scala": "org.example.tax.Levy org.example.storage scala.math",
    "cart.ex": "Shop.Record Shop.Tax.Levy Shop Shop.Storage Enum",
    "Cart.vue": "./CartRow.vue @/tax",
    "Cart.svelte": "./CartRow.svelte $lib/tax",
}
BASES = {
    "cart.py": "storage.Record Generic",
    "cart.js": "Record",
    "cart.ts": "Store Priced",
    "cart.go": "Record",
    "cart.rs": "Priced",
    "Cart.java": "Record Priced Comparable",
    "Cart.kt": "Record Priced",
    "cart.cpp": "Record tax.Payer",
    "Cart.cs": "Record IPriced",
    "cart.rb": "Storage.Record Comparable",
    "Cart.php": "Record Priced Tracked",
    "Cart.swift": "Record Priced CustomStringConvertible",
    "cart.dart": "Record Priced Comparable",
    "Cart.scala": "Record Priced",
    "cart.ex": "Shop.Priced Shop.Record Shop.Described",
}


def text_of(name):
    return (SAMPLES / name).read_text("utf-8")


def sample(name):
    return parse(name, text_of(name))


def test_every_language_has_a_sample():
    assert {language_for(name) for name in [*DEFINED, "cart.md"]} == set(LANGUAGES)


@pytest.mark.parametrize("name", DEFINED)
def test_definitions_have_qualified_names(name):
    assert [d.qualified for d in sample(name).definitions if d.kind != "field"] == DEFINED[name].split()


@pytest.mark.parametrize("name", DEFINED)
def test_a_definition_has_its_comment_and_signature_and_is_found_in_code_only(name):
    found = [d for d in sample(name).definitions if d.name.lower().replace("_", "") == "roundcents"][-1]
    lines = list(lines_using(language_for(name), text_of(name), found.name))
    assert (found.first, found.last, found.signature, lines) == ROUNDING[name]


@pytest.mark.parametrize("name", DEFINED)
def test_imports_are_found(name):
    assert [each.module for each in sample(name).imports] == IMPORTED[name].split()


@pytest.mark.parametrize("name", BASES)
def test_bases_are_found(name):
    assert [base for d in sample(name).definitions if d.name == "Cart" for base in d.bases] == BASES[name].split()


@pytest.mark.parametrize("name", sorted(set(DEFINED) - {"cart.tsx"}))
def test_a_definition_knows_the_names_that_it_uses(name):
    users = [d.name.lower() for d in sample(name).definitions if "levy" in d.uses.lower()]
    others = {"cart.c": "cart_split", "cart.sh": "cart-total", "cart.dart": "price", "cart.ex": "cart total"}
    assert users == others.get(name, "total").split()


@pytest.mark.parametrize(
    ("name", "qualified", "first", "signature"),
    [
        ("cart.py", "Cart", 21, "class Cart(storage.Record, Generic[Item], metaclass=Tracked)"),
        ("cart.py", "Cart.total", 36, 'async def total(self, region: str = "#eu") -> Money'),
        ("cart.ts", "Cart", 24, "export abstract class Cart<T> extends Store<T> implements Priced"),
        ("Cart.java", "Cart.total", 22, "public long total(String region) throws TaxException"),
        ("Cart.cs", "Cart", 11, "public class Cart : Record<long>, IPriced"),
        ("Cart.php", "Cart", 23, "final class Cart extends Record implements Priced"),
        ("Cart.swift", "Cart.total", 26, "func total(in region: Region) -> Cents"),
        ("cart.go", "Cart.Total", 37, "func (c *Cart[T]) Total(region string) Cents"),
    ],
)
def test_decorators_belong_to_the_definition_but_not_to_its_one_line_signature(name, qualified, first, signature):
    found = next(d for d in sample(name).definitions if d.qualified == qualified)
    assert (found.first, found.signature) == (first, signature)


def test_an_alias_keeps_the_name_that_it_stands_for():
    assert [each.names for each in sample("cart.py").imports][1:] == [
        (("Money", "Decimal"),),
        (("levy", "levy"), ("rates", "rates")),
    ]


@pytest.mark.parametrize(
    ("name", "statement", "names"),
    [
        ("a.dart", "import 'b.dart' deferred as b show c, d hide e;", [(("b", "_"), ("c", "c"), ("d", "d"))]),
        ("a.dart", "import 'b.dart' if (dart.library.io) 'c.dart';", [()]),
        ("a.scala", "import a.{B => C, _}, d.E, f.G as H", [(("C", "B"), ("*", "*")), (), (("H", "G"),)]),
        ("a.ex", "alias A.{B, C}\nalias A.D, as: E", [(("B", "B"), ("C", "C")), (("E", "_"),)]),
        ("a.ex", "import A, only: [b: 1]\nuse C, :controller", [(("*", "*"),), ()]),
    ],
)
def test_the_words_of_an_import_are_not_taken_for_its_names(name, statement, names):
    assert [each.names for each in parse(name, f"{statement}\n").imports] == names


def test_an_indented_definition_ends_before_the_comment_of_the_next():
    text = "class A:\n  def one =\n    1\n\n  /** Two. */\n  def two =\n    2\n\n// B.\nclass B\n"
    found = [(d.name, d.first, d.last) for d in parse("a.scala", text).definitions]
    assert found == [("A", 1, 7), ("one", 2, 3), ("two", 5, 7), ("B", 9, 10)]


@pytest.mark.parametrize(
    "head",
    [
        "class GUI_EXPORT Dial",
        "struct API Dial final",
        "class Qt_EXPORT Dial : public ui::Knob<int>",
        'class API DEPRECATED("use Knob") Dial',
        "template <class T>\nclass _LIB_VISIBLE\nDial",
    ],
)
def test_a_class_behind_an_export_macro_has_its_name_and_members(head):
    text = f"{head} {{\npublic:\n  void turn() {{}}\n}};\n"
    dial, turn = parse("a.h", text).definitions
    assert (dial.name, turn.qualified, error_line("a.h", text)) == ("Dial", "Dial.turn", None)
    assert dial.signature.endswith(" ".join(head.split()).rpartition("> ")[2])


def test_a_type_named_in_capitals_is_not_taken_for_a_macro():
    text = "class URL final {};\nstruct POINT origin{0, 0};\nvoid f() { for (struct POINT p : all) {} }\n"
    assert [d.name for d in parse("a.cpp", text).definitions] == ["URL", "origin", "f"]


def test_an_arrow_function_in_an_object_is_its_member():
    text = 'const api = {\n  list: () => get(),\n  "find": async (id) =>\n    get(id),\n  "/a.b": () => 1,\n};\n'
    found = [(d.qualified, d.last) for d in parse("a.ts", text).definitions]
    assert found == [("api", 6), ("api.list", 2), ("api.find", 4)]


@pytest.mark.parametrize("name", ["cart.dart", "Cart.scala", "cart.ex", "Cart.vue", "Cart.svelte"])
def test_a_syntax_error_is_found_only_once_it_is_made(name):
    text, line = text_of(name), ROUNDING[name][1] - 1
    lines = text.split("\n")
    lines[line - 1] += " ) ]"
    assert (error_line(name, text), error_line(name, "\n".join(lines))) == (None, line)


def test_a_components_script_is_read_in_the_language_that_it_names():
    assert [d.name for d in parse("a.vue", '<script lang="tsx">const A = () => <b>it</b></script>').definitions] == [
        "A"
    ]
    assert error_line("a.vue", '<script lang="coffee">\nsquare = (x) -> x * x\n</script>') is None


def test_a_comment_after_code_or_before_a_gap_belongs_to_nothing():
    found = parse("a.py", "x = 1  # of x\ndef f(): ...\n# alone\n\ndef g(): ...\n").definitions
    assert [(d.name, d.first) for d in found] == [("x", 1), ("f", 2), ("g", 5)]


def test_one_function_may_have_two_names():
    found = parse("a.js", "res.set =\nres.header = function () {};\nvar sep = require('path').sep;\n").definitions
    assert [d.qualified for d in found] == ["res.set", "res.header"]


def test_sections_run_to_the_next_heading_of_their_level():
    assert [(d.name, d.first, d.last) for d in sample("cart.md").definitions] == [
        ("cart", 6, 30),
        ("install", 11, 20),
        ("on-windows-with-pip", 18, 20),
        ("install-1", 22, 25),
        ("café--tax", 27, 30),
    ]


def test_lines_are_counted_as_an_editor_does_in_any_script():
    (found,) = parse("a.py", '"""\x0c\u2028\udc80"""\ndef größe():\n    return 设计\n').definitions
    assert (found.name, found.line, found.last, found.uses) == ("größe", 2, 3, "设计")


def test_code_that_is_half_typed_keeps_its_other_definitions():
    found = parse("a.py", "def before():\n    pass\n\ndef broken():\n    x = = 1\n\ndef after():\n    pass\n")
    assert [d.name for d in found.definitions] == ["before", "broken", "after"]


def test_other_languages_and_minified_code_have_no_definitions():
    assert parse("a.txt", "def f(): ...") == parse("a.js", "function f(){};" * 2000) == Parsed()


@given(st.sampled_from([*DEFINED, "cart.md"]), st.integers(0, 900), st.integers(0, 200), st.text(max_size=6))
def test_damaged_code_gives_lines_inside_the_file(name, start, length, noise):
    text = text_of(name)[:start] + noise + text_of(name)[start + length :]
    for d in parse(name, text).definitions:
        assert 1 <= d.first <= d.line <= d.last <= text.count("\n") + 1
        assert "\n" not in d.signature
        assert len(d.signature) <= MAX_SIGNATURE


def test_the_table_gives_back_what_was_stored_and_forgets_what_was_deleted():
    db = sqlite3.connect(":memory:")
    db.executescript(f"CREATE TABLE files(id INTEGER PRIMARY KEY, relpath, role); {symbol_table.SCHEMA}")
    for number, name in enumerate(["cart.py", "cart.rb"], 1):
        db.execute("INSERT INTO files VALUES (?, ?, 0)", (number, name))
        symbol_table.insert(db, number, sample(name))
    assert symbol_table.parsed(db, "cart.py") == (0, sample("cart.py"))
    assert symbol_table.users(db, "round_cents") == [(0, "cart.py"), (0, "cart.rb")]
    symbol_table.delete(db, 1)
    assert symbol_table.users(db, "round_cents") == [(0, "cart.rb")]
    assert [symbol.relpath for symbol in symbol_table.defined(db, "total", "Cart")] == ["cart.rb"]
    assert symbol_table.users(db, 'x" OR "y', "*") == []
