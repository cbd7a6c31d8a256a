import subprocess
import sys

SLOW_TO_IMPORT = {"pygls", "pygments", "rapidfuzz", "rich", "tiktoken", "tree_sitter"}
ASK = """
import atexit, sys
atexit.register(lambda: print(*sys.modules))
sys.argv = ["ampersat", "ask", "How is total_price worked out?"]
from ampersat.cli import main
main()
"""


def test_a_question_about_an_indexed_project_imports_no_slow_library_that_it_does_not_need(sandbox, model):
    sandbox.settings(sources=["rules", "memory", "search", "graph", "codemap", "environment", "recent_edits"])
    sandbox.write({"cart.py": "def total_price(items):\n    return sum(items)\n"})
    sandbox.run("index")
    printed = subprocess.check_output(
        [sys.executable, "-c", ASK], cwd=sandbox.root, stdin=subprocess.DEVNULL, text=True
    )
    assert "return sum(items)" in model.last
    assert "httpx" in printed.split() and SLOW_TO_IMPORT.intersection(printed.split()) == set()
