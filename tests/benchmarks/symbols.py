"""CPU to parse and store the symbols of Python's own library beside ctags, and to search a million names."""

import random
import resource
import shutil
import sqlite3
import statistics
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

from ampersat.index import symbol_table
from ampersat.index.fuzzy import Matcher
from ampersat.index.parsing import parse

NAMES = 1_000_000


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def parsing(files, folder):
    db = sqlite3.connect(folder / "symbols.sqlite")
    db.executescript(symbol_table.SCHEMA)
    started = time.process_time()
    for number, file in enumerate(files):
        symbol_table.insert(db, number, parse(file.name, file.read_text("utf-8", "replace")))
    db.commit()
    ours = time.process_time() - started
    names = db.execute("SELECT DISTINCT parent, name FROM definitions WHERE NOT local").fetchall()
    db.close()
    figures = {"files": len(files), "parse_and_store_s": round(ours, 2)}
    if shutil.which("ctags"):
        started = child_seconds()
        listing = "\n".join(map(str, files))
        subprocess.run(
            ["ctags", "-f", folder / "tags", "-L", "-"], input=listing.encode(), capture_output=True, check=True
        )
        ctags = child_seconds() - started
        figures |= {"ctags_s": round(ctags, 2), "over_ctags": round(ours / ctags, 1)}
    return figures, names


def searching(names):
    chance = random.Random(0)
    owners = sorted({parent for parent, _ in names if parent})
    many = list({f"{chance.choice(owners)}.{chance.choice(names)[1]}": None for _ in range(NAMES)})
    started = time.process_time()
    matcher = Matcher(many, ".")
    built = time.process_time() - started
    times = []
    for name in chance.sample(many, 100):
        last = name.rpartition(".")[2]
        for query in (last[:3], last.replace("_", "")[:8], name[: len(name) - len(last) // 2]):
            started = time.process_time()
            matcher.search(query, 30)
            times.append((time.process_time() - started) * 1000)
    p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    return {"names": len(many), "build_s": round(built, 1), "p50_ms": round(p50, 1), "p95_ms": round(p95, 1)}


def run() -> dict:
    library = Path(sysconfig.get_path("stdlib"))
    files = sorted(file for file in library.rglob("*.py") if "site-packages" not in file.parts)
    with tempfile.TemporaryDirectory() as folder:
        figures, names = parsing(files, Path(folder))
    return figures | searching(names)
