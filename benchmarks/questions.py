"""Questions about Django, made from the first lines of its own docstrings."""

import random
import re

from benchmarks.corpus import DJANGO, corpus


def questions(count):
    """Each with the file that it came from."""
    top, found = corpus(DJANGO), []
    for path in sorted((top / "django").rglob("*.py")):
        for name, line in re.findall(r'def (\w+_\w+)\(.*\n +"""\s*([^"\n@]{40,})', path.read_text("utf-8")):
            found.append((f"Why does {name} not {line[0].lower()}{line[1:]}?", path.relative_to(top).as_posix()))
    return random.Random(0).sample(found, count)
