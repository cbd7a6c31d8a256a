import contextlib
import importlib.util
import os
import types

import pytest

from ampersat.processes import programs
from ampersat.processes.programs import find_program, installed_program
from ampersat.processes.worker import Worker


def program(path, mode=0o755):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text('#!/bin/sh\ntouch "$0.ran"\n')
    path.chmod(mode)
    return str(path)


@pytest.fixture(autouse=True)
def project(sandbox, monkeypatch):
    monkeypatch.chdir(sandbox.root)
    return sandbox.root


@pytest.mark.parametrize("entry", [".", "", "bin", "./bin"])
def test_a_relative_entry_in_path_is_passed_over(project, tmp_path, monkeypatch, entry):
    program(project / entry / "tool")
    monkeypatch.setenv("PATH", f"{entry}{os.pathsep}{tmp_path / 'bin'}")
    assert installed_program("tool", project) is None
    with pytest.raises(FileNotFoundError):
        find_program("tool", project)
    assert program(tmp_path / "bin" / "tool") == find_program("tool", project)


def test_a_path_starts_from_the_given_folder_or_else_from_home(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    in_project, at_home = program(project / "bin/tool"), program(tmp_path / "bin/tool")
    assert find_program("bin/tool", project) == find_program(in_project) == in_project
    assert find_program("bin/tool") == find_program("~/bin/tool", project) == at_home


def test_a_file_that_cannot_be_executed_comes_last(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'a'}{os.pathsep}{tmp_path / 'b'}")
    assert program(tmp_path / "a/tool", 0o644) == find_program("tool") and installed_program("tool") is None
    assert program(tmp_path / "b/tool") == find_program("tool")


def test_on_windows_only_a_file_with_a_programs_ending_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "os", types.SimpleNamespace(**{**vars(os), "name": "nt"}))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PATHEXT", ".EXE;.CMD;")
    program(tmp_path / "tool")
    assert program(tmp_path / "tool.CMD") == find_program("tool") == find_program("tool.CMD")


@pytest.mark.parametrize("search_path", ["", ".", os.pathsep])
def test_a_worker_imports_nothing_from_the_project(project, monkeypatch, search_path):
    (project / "planted.py").touch()
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [search_path, os.environ.get("PYTHONPATH")])))
    worker = Worker()
    try:
        assert worker.call(importlib.util.find_spec, "planted") is None
    finally:
        worker.close()


def test_doctor_and_chat_start_no_program_of_the_project(sandbox, project, tmp_path, monkeypatch):
    for name in ("nvim", "code", "git"):
        program(project / name)
    program(tmp_path / "bin" / "nvim")
    (tmp_path / "bin" / "touch").symlink_to(find_program("touch"))
    monkeypatch.setenv("PATH", os.pathsep.join([".", str(tmp_path / "bin")]))
    monkeypatch.setenv("VISUAL", "nvim")
    sandbox.run("doctor")
    sandbox.run("chat")
    assert (tmp_path / "bin" / "nvim.ran").exists() and not list(project.glob("*.ran"))


def test_a_child_on_windows_is_told_to_pass_over_its_working_directory():
    with contextlib.closing(Worker()) as worker:
        assert worker.call(os.getenv, "NoDefaultCurrentDirectoryInExePath") == "1"
