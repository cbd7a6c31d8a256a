from pathlib import Path

import pytest

from ampersat.workspace.buffers import Buffer


def opened(project, name, text):
    project.workspace.editor.put(Buffer(name, project.root / name, name, text, text))
    return [buffer.name for buffer in project.workspace.unsaved()]


@pytest.mark.parametrize(
    ("saved", "text", "is_unsaved"),
    [
        (b"a\n", "a\n", False),
        (b"a\n", "b\n", True),
        (b"a\r\nb", "a\nb\n", False),
        (b"", "\n", False),
        ("é\n".encode("utf-16"), "é\n", False),
        ("é\n".encode(), "è\n", True),
        ("čaj\n".encode("cp1250"), "čaj\n", False),
        (None, "new\n", True),
        (None, "", False),
    ],
)
def test_a_buffer_is_unsaved_if_its_lines_differ_from_the_disk(sandbox, saved, text, is_unsaved):
    sandbox.write({} if saved is None else {"a.py": saved})
    assert opened(sandbox.project(), "a.py", text) == ["a.py"] * is_unsaved


def test_the_file_is_read_again_only_after_a_save(sandbox, monkeypatch):
    sandbox.write({"a.py": "a\n"})
    project, reads, read_bytes = sandbox.project(), [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: reads.append(path.name) or read_bytes(path))
    assert [opened(project, "a.py", text) for text in ("ab\n", "abc\n", "abcd\n")] == [["a.py"]] * 3
    sandbox.write({"a.py": "abcd\n"})
    assert project.workspace.unsaved() == [] and reads.count("a.py") == 2
