import tempfile
from pathlib import Path

import pytest

from ampersat.workspace.prompt_files import is_agents_prompt


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (f"{tempfile.gettempdir()}/claude-prompt-1f2e.md", True),
        ("/scratch/claude-1000/claude-prompt-1f2e.md", True),
        ("/home/a/.codex/editor/Xy12.md", True),
        ("/opt/agent-home/editor/Xy12.md", True),
        ("/scratch/gemini-edit-Ab3/buffer.txt", True),
        ("/scratch/qwen-edit-Ab3/buffer.txt", True),
        ("/project/docs/claude-prompt-tips.md", False),
        ("/project/editor/README.md", False),
        ("/project/buffer.txt", False),
        (f"{tempfile.gettempdir()}/tmp1234.md", False),
    ],
)
def test_only_the_files_that_agents_open_count_as_their_prompts(monkeypatch, path, expected):
    monkeypatch.setenv("CODEX_HOME", "/opt/agent-home")
    assert is_agents_prompt(Path(path)) is expected
