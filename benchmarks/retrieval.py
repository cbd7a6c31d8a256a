"""How often the right file is ranked high, with and without vectors, beside SQLite's BM25 over whole files.

AMPERSAT_CASES names a JSON Lines file. Each case has `package` (`pypi:NAME==VERSION` or `npm:NAME@VERSION`), `query`,
`relevant` (paths) and perhaps `fix_line`, a line of the first path that should reach the model. A follow-up also has
`earlier`, the questions and replies before it. AMPERSAT_NO_VECTORS skips the vectors, which take minutes a project.
"""

import asyncio
import contextlib
import json
import math
import os
import re
import sqlite3
import statistics
from collections import defaultdict
from pathlib import Path

from ampersat.chat.file import parse
from ampersat.context.retrieval.search import search
from ampersat.conversation.send import send
from ampersat.conversation.view import ChatView
from ampersat.index.vectors.builder import Embedder
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain.report import as_one_text, message_texts
from ampersat.prompt.gather.gather import ReadOptions, gather, scope_of
from ampersat.prompt.layout import lay_out
from ampersat.prompt.plan import plan
from ampersat.settings.sources import SOURCE_NAMES
from benchmarks.corpus import corpus
from benchmarks.measuring import WITHOUT_VECTORS, keep_vectors, scratch
from tests.support.model_server import Answer


def judged(paths, relevant):
    ranks = [rank for rank, path in enumerate(list(dict.fromkeys(paths))[:10]) if path in relevant]
    gain, ideal = (sum(1 / math.log2(rank + 2) for rank in each) for each in (ranks, range(min(10, len(relevant)))))
    return {"first": 0 in ranks, "top5": min(ranks, default=5) < 5, "ndcg10": gain / ideal}


async def chat_of(sandbox, project, case, flags):
    view, earlier = ChatView(parse("")), case.get("earlier", [])
    view.keeps_records = True
    for words, reply in zip(earlier[::2], earlier[1::2], strict=True):
        view.chat = parse(f"{view.chat.text}{words}\n")
        sandbox.model.answers.append(Answer((reply,)))
        await send(project, view, ReadOptions(ReadMode.SEND, flags))
    return parse(view.chat.text + case["query"])


async def ours(sandbox, project, case, sources):
    flags = {"sources": sources}
    snapshot = await gather(project, await chat_of(sandbox, project, case, flags), ReadOptions(ReadMode.EXPLAIN, flags))
    found, planned = search(case["query"], scope_of(project, snapshot, ReadMode.EXPLAIN), 100)[0], plan(snapshot)
    scores = {} if "earlier" in case else judged((hit.file.relpath for hit in found), case["relevant"])
    added = (fitted for piece, fitted in planned.fit.pieces if piece.source in ("search", "vectors", "graph"))
    scores["added_tokens"] = sum(fitted.tokens for fitted in added)
    if case.get("fix_line"):
        line = (project.root / case["relevant"][0]).read_text("utf-8", "replace").split("\n")[case["fix_line"] - 1]
        scores["fix_line_sent"] = line.strip() in as_one_text(message_texts(lay_out(planned)))
    return scores


def plain_bm25(project, cases):
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE files USING fts5(path, text)")
        texts = ((relpath, (project.root / relpath).read_text("utf-8", "replace")) for relpath in project.paths.files())
        db.executemany("INSERT INTO files VALUES (?, ?)", (row for row in texts if "\0" not in row[1]))
        for case in cases:
            query = " OR ".join(f'"{word}"' for word in set(re.findall(r"[^\W_]+", case["query"].lower())))
            rows = db.execute("SELECT path FROM files WHERE files MATCH ? ORDER BY rank LIMIT 10", [query])
            yield judged((path for (path,) in rows), case["relevant"])


def run():
    if "AMPERSAT_CASES" not in os.environ:
        return {"not run": "set AMPERSAT_CASES to a file of cases"}
    cases, results = defaultdict(list), defaultdict(list)
    for case in map(json.loads, Path(os.environ["AMPERSAT_CASES"]).read_bytes().splitlines()):
        cases[case["package"]].append(case)
    with scratch() as sandbox, asyncio.Runner() as runner:
        sandbox.settings(window=200_000)
        keep_vectors(sandbox)
        for package, group in cases.items():
            project = sandbox.project(corpus(package))
            with contextlib.closing(project.indexes):
                settings = project.configure().settings
                project.catalog.wait()
                results["plain BM25"] += plain_bm25(project, group)
                results["without vectors"] += (runner.run(ours(sandbox, project, c, WITHOUT_VECTORS)) for c in group)
                if "AMPERSAT_NO_VECTORS" not in os.environ:
                    project.indexes.vectors.build(Embedder.of(settings), lambda _progress: None)
                    results["with vectors"] += (runner.run(ours(sandbox, project, c, SOURCE_NAMES)) for c in group)
    return {
        name: {key: round(statistics.mean(row[key] for row in rows if key in row), 3) for key in max(rows, key=len)}
        for name, rows in results.items()
    }
