"""A small project in several languages, and edits to it."""

SHOP = '''import json
from decimal import Decimal

RATE = 2


class Shop:
    """Sells things."""

    def __init__(self, stock):
        self.stock = stock
        self.sold = []

    def sell(self, name):
        """Takes one from the stock."""
        price = self.stock.pop(name)
        self.sold.append(name)
        audit("sell", name)
        return price

    def dump(self):
        return json.dumps(self.sold)


def audit(*words):
    line = " ".join(words)
    print(line)


if __name__ == "__main__":
    Shop({}).dump()
'''
VIEW = """import { useState } from "react";

export function List({ items }) {
  const [open, setOpen] = useState(false);
  const sorted = [...items].sort();
  track("list", sorted.length);
  return (
    <ul className="list">
      <li>{sorted.join()}</li>
    </ul>
  );
}

export class Store {
  load(key) {
    return this.cache.get(key);
  }

  save(key, value) {
    this.cache.set(key, value);
  }
}
"""
GUIDE = "# Guide\n\nHello.\n\n## Install\n\nRun the installer once.\n\n## Use\n\nOpen the app.\n"
PACKAGE = (
    '{\n  "name": "shop",\n  "version": "1.0.0",\n  "scripts": {\n    "build": "tsc",\n    "test": "jest"\n  }\n}\n'
)
FILES = {
    "shop.py": SHOP,
    "ui/view.jsx": VIEW,
    "guide.md": GUIDE,
    "package.json": PACKAGE,
    "ci.yaml": "name: ci\njobs:\n  test:\n    image: python\n    retries: 1\n  lint:\n    image: node\n",
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.ruff]\nline-length = 80\n',
    "site.css": "body {\n  margin: 0;\n}\n\n.card {\n  color: red;\n  padding: 1px;\n}\n",
    "main.go": 'package main\n\nfunc run() error {\n\tif ready() {\n\t\tstart("server")\n\t}\n\treturn nil\n}\n',
    ".gitignore": "dist/\n",
    "Makefile": "all:\n\tcc main.c\n",
}


def texts(placement):
    assert [outcome.refusal.message for outcome in placement.refused] == []
    return {file.relpath: file.after for file in placement.changes.files}


def changed(name, *swaps):
    text = FILES[name]
    for old, new in zip(swaps[::2], swaps[1::2], strict=True):
        assert text.count(old) == 1
        text = text.replace(old, new)
    return {name: text}


def edit(old, new, marks=("<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE")):
    return f"{marks[0]}\n{old}\n{marks[1]}\n{new}\n{marks[2]}\n"


RATE = edit("RATE = 2", "RATE = 3")
GUARD = "        if name not in self.stock:\n            return None\n"
CLEAR = "    def clear(self):\n        self.sold = []\n"
