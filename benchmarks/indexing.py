"""CPU to index Django without vectors, cold and again, beside `ctags -R`."""

import shutil
import statistics
import subprocess

from benchmarks.measuring import WITHOUT_VECTORS, child_seconds, ctags, scratch


def run():
    with scratch(django=True) as sandbox:
        sandbox.settings(sources=WITHOUT_VECTORS)
        tagging, rounds = [ctags(), "-R", "-f", sandbox.home / "tags"], []
        for _ in range(3):
            shutil.rmtree(sandbox.home / "cache", ignore_errors=True)
            peer = child_seconds(subprocess.run, tagging, cwd=sandbox.root, capture_output=True, check=True)
            rounds.append((peer, child_seconds(sandbox.run, "index"), child_seconds(sandbox.run, "index")))
    peer, cold, warm = map(statistics.median, zip(*rounds, strict=True))
    figures = {
        "ctags_s": peer,
        "cold_s": cold,
        "warm_s": warm,
        "cold_over_ctags": cold / peer,
        "warm_share": warm / cold,
    }
    return {name: round(value, 2) for name, value in figures.items()}
