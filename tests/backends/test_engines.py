"""Ampersat on a platform that has no build of mistralrs or onnxruntime."""

import os
import subprocess
import sys

import pytest

WITHOUT_ENGINES = (
    "import sys; sys.modules.update(mistralrs=None, onnxruntime=None); from ampersat.cli import main; main()"
)


@pytest.fixture
def run(sandbox):
    def run(*arguments):
        command = [sys.executable, "-c", WITHOUT_ENGINES, *arguments]
        environment = os.environ | {"OLLAMA_HOST": sandbox.model.url}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, cwd=sandbox.root, env=environment, **options)

    return run


def test_search_goes_by_words_and_doctor_says_what_is_absent(sandbox, run):
    sandbox.settings(sources=["search", "vectors"])
    sandbox.commit({"birds.py": "def count_herons():\n    return 4711\n"})
    indexed = run("index")
    assert indexed.returncode == 0 and "needs onnxruntime" in indexed.stderr
    assert run("ask", "How are herons counted?").returncode == 0 and "4711" in sandbox.model.last
    report = run("doctor")
    assert report.returncode == 0 and "needs mistralrs" in report.stdout and "needs onnxruntime" in report.stdout


def test_the_embedded_model_is_refused_before_any_download(sandbox, run):
    sandbox.settings(model=None)
    asked = run("ask", "Hello")
    assert asked.returncode == 1 and "error: the embedded model needs mistralrs" in asked.stderr
    assert "ampersat setup model" in asked.stderr and "ownload" not in asked.stderr
    assert run("doctor").returncode == 1
