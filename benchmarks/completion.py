"""A whole completion round trip over LSP, beside the time that fzf takes to match alone.

The paths are those of Django and of this Python's packages, repeated under other folders. The symbols are made of
their words.
"""

import itertools
import random
import re
import sys
from pathlib import Path

from benchmarks.corpus import DJANGO, corpus
from benchmarks.measuring import WITHOUT_VECTORS, fzf, fzf_milliseconds, milliseconds, p95, scratch, settle
from tests.support.raw_client import RawClient
from tests.support.sandbox import eventually


def real_paths():
    found = (path.relative_to(top) for top in (corpus(DJANGO), Path(sys.prefix)) for path in top.rglob("*.py"))
    return sorted({path.as_posix() for path in found if re.fullmatch(r"(\w[\w.-]*/)+\w+\.py", path.as_posix())})


def words_of(name):
    return re.findall(r"[a-z]+", name.rpartition("/")[2].removesuffix(".py").lower())


def ways_to_type(name):
    words, stem = words_of(name), name.rpartition("/")[2].removesuffix(".py")
    half = len(stem) // 2
    return [
        stem[: half + 3],
        "".join(word[:3] for word in words),
        stem[:half] + stem[half + 1] + stem[half] + stem[half + 2 :],
    ]


def is_indexing(client):
    reports = client.progress()
    return bool(reports) and reports[-1]["kind"] != "end"


def compare(sandbox, client, sigil, names, wanted):
    """Each target is typed in three ways, key by key."""
    listing = sandbox.home / "names"
    listing.write_text("\n".join(names))
    queries = [(typed, name) for name in wanted for typed in ways_to_type(name)]
    keystrokes = [typed[:length] for typed, _ in queries[::4] for length in range(1, min(len(typed), 10) + 1)]
    ours = p95([milliseconds(client.offers, f"@{sigil}{typed}") for typed in keystrokes])
    indexing = is_indexing(client)
    theirs = p95([fzf_milliseconds(listing, typed) for typed in keystrokes])
    top = sum(f"@{sigil}{name}" in client.offers(f"@{sigil}{typed}")[:5] for typed, name in queries)
    their_top = sum(name in fzf(listing, typed).split("\n", 5)[:5] for typed, name in queries)
    figures = {"p95_ms": ours, "fzf_p95_ms": theirs, "ratio": round(ours / theirs, 3), "indexing": indexing}
    return figures | {"top5": round(top / len(queries), 2), "fzf_top5": round(their_top / len(queries), 2)}


def paths(count, content):
    real = real_paths()
    copies = (f"copy{n}/{path}" if n else path for n in itertools.count() for path in real)
    names = list(itertools.islice(copies, count))
    wanted = random.Random(0).sample([path for path in real if len(words_of(path)) > 2], 20)
    with scratch() as sandbox:
        sandbox.settings(sources=WITHOUT_VECTORS)
        sandbox.write(dict.fromkeys([*names, "zzz/zzz/zzz/zzz/zzz/zzz/zzz/zzz/zzz/last_of_all.py"], content))
        with RawClient(sandbox.root) as client:
            client.open("")
            eventually(lambda: any("last_of_all" in offer for offer in client.offers("@last_of_all")), 600)
            eventually(lambda: any("Indexing" in str(message) for message in client.heard), 600)
            if not content:
                settle(client.process)
            return compare(sandbox, client, "", names, wanted)


def symbols(count):
    chance, words, names = random.Random(0), sorted({w for path in real_paths() for w in words_of(path)}), {}
    while len(names) < count:
        names["_".join(chance.choices(words, k=3))] = None
    names = list(names)
    with scratch() as sandbox:
        sandbox.settings(sources=WITHOUT_VECTORS)
        for at in range(0, count, 200):
            sandbox.write({f"d{at % 97}/m{at}.py": "".join(f"def {name}(): pass\n" for name in names[at : at + 200])})
        sandbox.run("index")
        with RawClient(sandbox.root) as client:
            client.open("")
            eventually(lambda: f"@#{names[-1]}" in client.offers(f"@#{names[-1].replace('_', '')}"), 600)
            settle(client.process)
            return compare(sandbox, client, "#", names, chance.sample(names, 20))


def run():
    code = "".join(f"def step_{n}(order):\n    return order.total + {n}\n" for n in range(20))
    return {
        "100,000 files, while indexing": paths(100_000, code),
        "1,000,000 paths": paths(1_000_000, ""),
        "1,000,000 symbols": symbols(1_000_000),
    }
