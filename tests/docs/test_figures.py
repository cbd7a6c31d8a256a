import re

from benchmarks.__main__ import benchmarks
from scripts.reference import DOCS


def test_every_benchmark_loads_and_is_named_with_its_figures():
    page = (DOCS / "figures.md").read_text("utf-8")
    assert [name for name in benchmarks() if not re.search(rf"[` ]{name}`", page)] == []
