"""Time to take a checkpoint of Django, first and again, beside `git add -A` into an index of its own."""

import os
import subprocess
import time

from ampersat.readers.work_tree.checkpoint import CLOCK_SECONDS, differences, take
from ampersat.store.checkpoints import FILE_NAME
from benchmarks.measuring import median, milliseconds, scratch


def run():
    with scratch(django=True) as sandbox:
        project = sandbox.project()
        project.configure()
        # A file that has only just been written is always read again, by git too.
        time.sleep(CLOCK_SECONDS)
        subprocess.run(["git", "init", "-q", "--bare", sandbox.home / "peer"], check=True)
        variables = os.environ | {"GIT_DIR": str(sandbox.home / "peer"), "GIT_WORK_TREE": str(sandbox.root)}

        def peer():
            subprocess.run(["git", "add", "-A"], cwd=sandbox.root, env=variables, check=True)

        first, rounds = (milliseconds(take, project, "first"), milliseconds(peer)), []
        for number in range(7):
            start = take(project, f"before-{number}")
            sandbox.write({"django/shortcuts.py": f"EDIT = {number}\n"})
            comparing = milliseconds(differences, start, project, project.workspace.gate)
            rounds.append((milliseconds(take, project, f"after-{number}"), milliseconds(peer), comparing))
        again, peer_again, comparing = map(median, zip(*rounds, strict=True))
        sandbox.close()
        return {
            "files": len(start.files),
            "first_ms": round(first[0]),
            "git_first_ms": round(first[1]),
            "again_ms": again,
            "git_again_ms": peer_again,
            "comparing_ms": comparing,
            "stored_mb": round((project.store.folder / FILE_NAME).stat().st_size / 1e6, 1),
        }
