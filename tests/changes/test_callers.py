import threading

import pytest

from ampersat.changes.callers import with_callers
from ampersat.changes.change_set import Caution, ChangeSet, FileChange, Origin
from ampersat.workspace.buffers import Buffer

TAX = "def tax(amount):\n    return amount / 5\n"
CART = f"RATE = 2\n\n\n{TAX}\n\nclass Cart:\n    def total(self):\n        return tax(1)\n"
PAY = "from shop.cart import Cart, tax\n\n\ndef pay(cart: Cart):\n    return tax(cart.total())\n"
STAMP = "export function stamp(code) {\n  return code;\n}\n"
PAGE = "export default function Page() {\n  return 1;\n}\n"
WEIGH = "func weigh() int {\n\treturn 1\n}\n"
FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/pay.py": PAY,
    "shop/alias.py": "from .cart import RATE as rate\n",
    "shop/json.py": "def dump():\n    pass\n",
    "shop/count.py": "def size():\n    pass\n\n\ndef grow(size):\n    return size + 1\n",
    "other/cart.py": f"import json\n{TAX}\nclass Bag:\n    def total(self):\n        return tax(2)\nBag().total()\n",
    "other/sub.py": "class Base:\n    pass\nclass Sub(Base):\n    def run_all(self):\n        pass\nSub().run_all()\n",
    "web/post.js": STAMP,
    "web/page.js": PAGE,
    "web/app.js": 'import { stamp } from "./post";\nimport Page from "./page";\n\nstamp(Page());\n// stamp\n',
    "go/a.go": f"package post\n\n{WEIGH}",
    "go/b.go": "package post\n\nfunc Send() int {\n\treturn weigh()\n}\n",
    "c/sum.h": "int sum_all(void);\n",
    "c/sum.c": '#include "sum.h"\nint sum_all(void) { return 1; }\n',
    "c/main.c": '#include "sum.h"\nint main(void) { return sum_all(); }\n',
    "java/a/Box.java": "package a;\npublic class Box {\n}\n",
    "java/b/Use.java": "package b;\nimport a.Box;\nclass Use {\n  Box box;\n}\n",
}
MOVED = {"shop/cart.py": CART.replace(TAX, "").replace("tax(1)", "1"), "shop/tax.py": TAX}
RENAMED_CART = {"shop/basket.py": ("shop/cart.py", CART)}


def changes(project, texts):
    """A value is a file's new text, None to delete it, or its old name and its new text."""
    files = []
    for name, value in texts.items():
        old, after = value if isinstance(value, tuple) else (name, value)
        origin = Origin(project.root / old, old) if old != name else None
        files.append(FileChange(project.root / name, name, FILES.get(old), after, origin))
    return ChangeSet(tuple(files))


def cautions(project, texts, seconds=120):
    return [
        caution for file in with_callers(changes(project, texts), project, seconds).files for caution in file.cautions
    ]


@pytest.fixture
def project(sandbox):
    sandbox.write(FILES)
    project = sandbox.project()
    project.configure()
    return project


def test_the_callers_that_a_change_leaves_behind_are_named(project):
    cases = {
        "tax leaves shop/cart.py, but is still used at shop/cart.py:10, shop/pay.py:1, shop/pay.py:5": {
            "shop/cart.py": CART.replace("def tax", "def vat")
        },
        "tax leaves shop/cart.py, but is still used at shop/pay.py:1, shop/pay.py:5": MOVED,
        "tax leaves shop/cart.py, but is still used at shop/new.py:3, shop/pay.py:1, shop/pay.py:5": MOVED
        | {"shop/new.py": "from shop import cart\ndef f():\n    tax = cart.tax(1)\n"},
        "Cart.total leaves shop/cart.py, but seems to be still used at shop/pay.py:5": {
            "shop/cart.py": CART.replace("total", "sum_up")
        },
        "Cart.total leaves shop/cart.py, but seems to be still used at shop/pay.py:6": {
            "shop/cart.py": CART.replace("total", "sum_up"),
            "shop/pay.py": PAY.replace("    return", "    print(total)\n    return"),
        },
        "Cart leaves shop/cart.py, but is still used at shop/pay.py:1, shop/pay.py:4": {
            "shop/cart.py": CART.replace("Cart", "Basket")
        },
        "RATE leaves shop/cart.py, but is still used at shop/alias.py:1": {"shop/cart.py": CART.replace("RATE", "R")},
        "shop/cart.py is deleted, but is still used at shop/alias.py:1, shop/pay.py:1": {"shop/cart.py": None},
        "shop/cart.py is renamed, but is still used at shop/alias.py:1": RENAMED_CART
        | {"shop/pay.py": PAY.replace("shop.cart", "shop.basket")},
        "stamp leaves web/post.js, but is still used at web/app.js:1, web/app.js:4": {
            "web/post.js": STAMP.replace("stamp", "label")
        },
        "web/post.js is renamed, but is still used at web/app.js:1": {"web/mail.js": ("web/post.js", STAMP)},
        "weigh leaves go/a.go, but is still used at go/b.go:4": {"go/a.go": "package post\n"},
        "go/a.go is deleted, but is still used at go/b.go:4": {"go/a.go": None},
        "c/sum.h is deleted, but is still used at c/main.c:1, c/sum.c:1": {"c/sum.h": None},
        "c/sum.c is deleted, but is still used at c/main.c:2": {"c/sum.c": None},
        "java/a/Box.java is deleted, but is still used at java/b/Use.java:2, java/b/Use.java:4": {
            "java/a/Box.java": None
        },
    }
    said = {message: [caution.message for caution in cautions(project, texts)] for message, texts in cases.items()}
    assert said == {message: [message] for message in cases}
    assert cautions(project, MOVED)[0].line == 3


def test_no_caution_is_given_where_every_caller_still_works(project):
    sub = FILES["other/sub.py"]
    cases = {
        "a body changes": {"shop/cart.py": CART.replace("/ 5", "/ 4")},
        "renamed everywhere": {"shop/cart.py": CART.replace("tax", "vat"), "shop/pay.py": PAY.replace("tax", "vat")},
        "moved, with its imports": MOVED | {"shop/pay.py": PAY.replace(", tax", "\nfrom shop.tax import tax")},
        "moved, and imported back": MOVED | {"shop/cart.py": f"from shop.tax import tax\n{MOVED['shop/cart.py']}"},
        "only namesakes are used": {"other/cart.py": None},
        "a library has the file's name": {"shop/json.py": None},
        "a parameter has the name": {"shop/count.py": "def grow(size):\n    return size + 1\n"},
        "moved to a base class": {
            "other/sub.py": "class Base:\n    def run_all(self):\n        pass\n"
            + sub[21:].replace("def run_all", "def x")
        },
        "a module becomes a package": {"shop/cart/__init__.py": ("shop/cart.py", CART)},
        "JavaScript becomes TypeScript": {"web/post.ts": ("web/post.js", STAMP)},
        "a default export is renamed": {"web/page.js": PAGE.replace("Page", "Home")},
        "moved within a Go package": {"go/a.go": "package post\n", "go/c.go": f"package post\n\n{WEIGH}"},
        "a Go file is renamed": {"go/weigh.go": ("go/a.go", FILES["go/a.go"])},
        "a C file is renamed": {"c/total.c": ("c/sum.c", FILES["c/sum.c"])},
        "the caller goes too": {"web/post.js": None, "web/app.js": None},
    }
    assert {name: found for name, texts in cases.items() if (found := cautions(project, texts))} == {}


def test_unsaved_callers_count_and_denied_ones_are_not_named(sandbox, project):
    sandbox.write({".ampersatignore": "alias.py\n"})
    text = f"# mine\n{PAY}"
    project.workspace.editor.put(Buffer("pay", project.root / "shop/pay.py", "pay.py", text, PAY))
    assert cautions(project, {"shop/cart.py": None}) == [
        Caution("shop/cart.py is deleted, but is still used at shop/pay.py:2")
    ]


def test_an_unbuilt_index_is_not_waited_for(project, monkeypatch):
    built = threading.Event()
    monkeypatch.setattr(project.catalog, "wait", built.wait)
    assert cautions(project, {"shop/cart.py": CART.replace("/ 5", "/ 4")}, seconds=10_000) == []
    found = cautions(project, {"shop/cart.py": CART.replace("def tax", "def vat")}, seconds=0)
    built.set()
    assert found[0].message.endswith("still used at shop/cart.py:10")
    assert found[1].message.startswith("callers in other files were not checked")
