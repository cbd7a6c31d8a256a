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
    assert users == [{"cart.c": "cart_split", "cart.sh": "cart-total"}.get(name, "total")]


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
