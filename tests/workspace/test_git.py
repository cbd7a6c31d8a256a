"""Each trap is a setting that makes git touch a file. Plain git must spring it, and Ampersat must not."""

import os
import re
import shutil
import subprocess

import pytest

from ampersat.errors import UnreadableError
from ampersat.workspace.git import branch, git
from scripts.programs import conda_prefix
from tests.support.reading import complaint, read, sent

MENTIONS = ("@$git", "@$diff", "@$staged", "@$log", "@$commit")


@pytest.fixture
def mark(tmp_path):
    return tmp_path / "ran"


@pytest.fixture
def repository(sandbox):
    sandbox.commit({"a.py": "x = 1\n", ".gitattributes": "*.py filter=f diff=f\n"})
    sandbox.write({"a.py": "x = 2\n"})
    return sandbox


@pytest.fixture
def users_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    return tmp_path / "gitconfig"


def append(file, text):
    with file.open("a") as opened:
        opened.write(text)


def script(path, mark):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\ntouch {mark}\n")
    path.chmod(0o755)
    return path


def assert_only_plain_git_springs(sandbox, mark, *plain):
    for mention in MENTIONS:
        read(sandbox.scope(), mention)
    assert not mark.exists()
    subprocess.run(["git", *plain], cwd=sandbox.root, capture_output=True, input=b"")
    assert mark.exists(), "the trap does not work"


@pytest.mark.parametrize(
    "settings",
    [
        '[filter "f"]\nclean = "touch {mark}; cat"',
        '[filter "f"]\nclean = "touch {mark}; cat"\nrequired',
        '[FILTER.F]\nProcess = "touch {mark}"\nrequired = true',
        '[diff "f"]\ntextconv = "touch {mark}; cat"',
        '[diff "f"]\ncommand = "touch {mark};:"',
        '[diff]\nexternal = "touch {mark};:"',
        '[core]\nfsmonitor = "touch {mark};:"',
    ],
)
@pytest.mark.parametrize("place", ["config", "include", "conditional include", "config.worktree"])
def test_no_program_of_the_repositorys_settings_runs(repository, mark, settings, place):
    way_there = {
        "include": "[include]\npath = include\n",
        "conditional include": '[includeIf "onbranch:main"]\npath = conditional include\n',
        "config.worktree": "[core]\nrepositoryformatversion = 1\n[extensions]\nworktreeConfig = true\n",
    }
    append(repository.root / ".git/config", way_there.get(place, ""))
    assert "+x = 2" in sent(repository.scope(), "@$diff")
    append(repository.root / ".git" / place, settings.format(mark=mark) + "\n")
    assert "+x = 2" in sent(repository.scope(), "@$diff")
    assert_only_plain_git_springs(repository, mark, "diff")


@pytest.mark.parametrize("name", ["a=b", "a.b.clean", "Ünï", "it's", "", "-c"])
def test_a_filter_with_an_odd_name_does_not_run(repository, mark, name):
    append(repository.root / ".git/config", f'[filter "{name}"]\nclean = "touch {mark}; cat"\nrequired = true\n')
    repository.write({".git/info/attributes": f"*.py filter={name}\n"})
    assert "+x = 2" in sent(repository.scope(), "@$diff")
    assert_only_plain_git_springs(repository, mark, "diff")


@pytest.mark.parametrize("arguments", ["ls-files -zm", "ls-files --modified", "hash-object a.py", "blame a.py"])
def test_no_command_runs_the_repositorys_filter(repository, mark, arguments):
    repository.git("config", "filter.f.clean", f"touch {mark}; cat")
    git(repository.root, *arguments.split())
    assert_only_plain_git_springs(repository, mark, *arguments.split())


def test_git_config_in_the_environment_hides_no_filter(repository, mark, monkeypatch):
    repository.git("config", "filter.f.clean", f"touch {mark}; cat")
    monkeypatch.setenv("GIT_CONFIG", os.devnull)
    assert_only_plain_git_springs(repository, mark, "diff")


def test_the_users_own_filter_runs_even_if_the_repository_replaces_it(repository, mark, users_settings):
    users_settings.write_text('[filter "f"]\nclean = tr 2 7\nrequired = true\n')
    assert "+x = 7" in sent(repository.scope(), "@$diff")
    repository.git("config", "filter.f.clean", f"touch {mark}; cat")
    assert "+x = 7" in sent(repository.scope(), "@$diff")
    assert_only_plain_git_springs(repository, mark, "diff")


def test_no_program_comes_from_the_project_through_path(repository, mark, users_settings, monkeypatch):
    users_settings.write_text('[filter "f"]\nclean = cat\n')
    for name in ("git", "cat"):
        script(repository.root / name, mark)
    monkeypatch.chdir(repository.root)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    assert_only_plain_git_springs(repository, mark, "diff")


def test_a_submodules_filter_does_not_run_and_its_edits_still_show(repository, mark):
    repository.commit({})
    repository.git("clone", "-q", ".", "inner")
    repository.git("-C", "inner", "clone", "-q", ".", "deep")
    repository.git("-C", "inner", "-c", "advice.addEmbeddedRepo=false", "add", "deep")
    repository.git("-C", "inner", "commit", "-qm", "Nest")
    repository.commit({".gitmodules": '[submodule "inner"]\npath = inner\nignore = none\n'})
    repository.git("config", "diff.submodule", "diff")
    repository.git("-C", "inner/deep", "config", "filter.f.clean", f"touch {mark}; cat")
    assert "inner" not in sent(repository.scope(), "@$git")
    repository.write({"inner/deep/a.py": "x = 3\n"})
    assert " M inner/" in sent(repository.scope(), "@$git") and "-dirty\n" in sent(repository.scope(), "@$diff")
    assert_only_plain_git_springs(repository, mark, "status")


def test_no_hook_runs_even_when_the_index_is_written(repository, mark):
    script(repository.root / ".git/hooks/post-index-change", mark)
    git(repository.root, "add", "a.py")
    repository.write({"a.py": "x = 3\n"})
    assert_only_plain_git_springs(repository, mark, "add", "a.py")


def test_no_signature_is_checked(repository, mark, tmp_path):
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----"
    (tmp_path / "commit").write_text(repository.git("cat-file", "commit", "HEAD").replace("\n\n", f"\n{signature}\n\n"))
    signed = repository.git("hash-object", "-w", "-t", "commit", str(tmp_path / "commit")).strip()
    repository.git("update-ref", "HEAD", signed)
    repository.git("config", "gpg.openpgp.program", str(script(tmp_path / "gpg", mark)))
    repository.git("config", "log.showSignature", "true")
    repository.git("config", "format.pretty", "%G?")
    git(repository.root, "log", ok_codes=(0, 128))
    assert_only_plain_git_springs(repository, mark, "log")


@pytest.mark.parametrize(
    "settings",
    [
        'url = .\nuploadpack = "touch {mark};:"',
        'url = ssh://localhost/x\n[core]\nsshCommand = "touch {mark};:"',
        'url = "ext::touch {mark}"\n[protocol "ext"]\nallow = always',
        'url = x\nvcs = x\n[protocol]\nallow = always\n[alias]\nremote-x = "!touch {mark};:"',
        'url = x\nvcs = _\n[help]\nautocorrect = -1\n[alias]\nremote-x = "!touch {mark};:"',
    ],
)
def test_a_partial_clone_fetches_nothing(repository, mark, settings, monkeypatch):
    blob = repository.git("rev-parse", "HEAD:a.py").strip()
    (repository.root / ".git/objects" / blob[:2] / blob[2:]).unlink()
    append(repository.root / ".git/config", f'[remote "origin"]\npromisor = true\n{settings.format(mark=mark)}\n')
    monkeypatch.setenv("GIT_NO_LAZY_FETCH", "0")
    assert re.search("partial clone|remote-_", complaint(repository.scope(), "@$diff"))
    assert_only_plain_git_springs(repository, mark, "diff")


def test_a_committed_folder_is_never_taken_for_a_repository(repository, mark):
    shutil.copytree(repository.root / ".git", repository.root / "app")
    settings = f'[core]\nrepositoryformatversion = 0\nworktree = .\n[filter "f"]\nclean = "touch {mark}; cat"\n'
    repository.commit({"app/config": settings, "app/a.py": "x = 3\n", "app/.gitattributes": "*.py filter=f\n"})
    repository.write({"app/.ampersat/config.toml": ""})
    repository.root /= "app"
    assert branch(repository.root) is None
    with pytest.raises(UnreadableError, match="bare git repository"):
        git(repository.root / ".ampersat", "status")
    assert_only_plain_git_springs(repository, mark, "-c", "safe.bareRepository=all", "diff")


def test_a_git_file_that_points_into_the_project_runs_nothing(repository, mark):
    repository.git("config", "filter.f.clean", f"touch {mark}; cat")
    (repository.root / ".git").rename(repository.root / "data")
    repository.write({".git": "gitdir: data\n"})
    assert "+x = 2" in sent(repository.scope(), "@$diff")
    assert_only_plain_git_springs(repository, mark, "diff")


def test_the_working_tree_cannot_be_pointed_at_another_folder(repository, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "a.py").write_text("PRIVATE\n")
    repository.git("config", "core.worktree", str(tmp_path / "elsewhere"))
    assert "PRIVATE" in repository.git("diff")
    diff = sent(repository.scope(), "@$diff")
    assert "+x = 2" in diff and "PRIVATE" not in diff


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        '[filter "lfs"]\nprocess = "touch {mark}"',
        '[lfs "extension.x"]\nclean = "touch {mark}"\nsmudge = cat\npriority = 0',
        '[any]\nthing = "x\\nlfs.extension.x.clean=touch {mark}\\nlfs.extension.x.priority=0"',
    ],
)
def test_the_users_lfs_works_and_runs_nothing_for_the_repository(sandbox, mark, users_settings, settings, monkeypatch):
    monkeypatch.setenv("PATH", str(conda_prefix("git-lfs", "git-lfs") / "bin"), prepend=os.pathsep)
    sandbox.git("lfs", "install", "--skip-repo")
    sandbox.commit({".gitattributes": "*.csv filter=lfs\n", "a.csv": "one\n"})
    sandbox.write({"a.csv": "two\n"})
    diff = sent(sandbox.scope(), "@$diff")
    assert "+oid sha256:" in diff and "two" not in diff
    append(sandbox.root / ".git/config", settings.format(mark=mark) + "\n")
    assert "a.csv" in sent(sandbox.scope(), "@$diff")
    assert_only_plain_git_springs(sandbox, mark, "diff")
