"""Runs the benchmarks that are named, or all: each is a module here with a `run` that returns its figures."""

import importlib
import json
import pkgutil
import sys
from pathlib import Path


def benchmarks():
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parent)]) if found.name != "__main__"]
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
    return {name: module for name, module in modules.items() if hasattr(module, "run")}


def main(wanted):
    known = benchmarks()
    if unknown := [name for name in wanted if name not in known]:
        sys.exit(f"There is no benchmark called {unknown[0]}. Choose from: {', '.join(known)}")
    for name in wanted or known:
        print(f"{name}: {known[name].__doc__.splitlines()[0]}", flush=True)
        print(json.dumps(known[name].run(), indent=2), end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
