import os
import sys

import pytest

from ampersat.errors import DeniedError, HookError, OutsideError, UnreadableError


def workspace_of(sandbox):
    project = sandbox.project()
    project.configure()
    return project.workspace


@pytest.mark.parametrize("name", [".env", "app/.ENV.local", "id_rsa", "tls/site.pem", ".aws/credentials", "hr/pay.csv"])
def test_a_denied_file_is_refused_by_its_name_and_through_a_link(sandbox, name):
    sandbox.write({name: "x", ".ampersatignore": b"\xef\xbb\xbfhr/\r\n"})
    (sandbox.root / "harmless.txt").symlink_to(sandbox.root / name)
    for path in (name, "harmless.txt"):
        with pytest.raises(DeniedError, match="is not sent"):
            workspace_of(sandbox).read(sandbox.root / path, typed=True)


@pytest.mark.parametrize("name", [".env.example", "id_rsa.pub", "src/environment.py", "keys.py"])
def test_look_alikes_pass(sandbox, name):
    sandbox.write({name: "x"})
    assert workspace_of(sandbox).read(sandbox.root / name).text == "x"


def test_only_the_user_can_let_a_denied_file_through(sandbox):
    sandbox.write({".env": "x", ".ampersatignore": "!.env\n", ".ampersat/config.toml": 'privacy.deny = ["!.env"]'})
    with pytest.raises(DeniedError):
        workspace_of(sandbox).read(sandbox.root / ".env")
    sandbox.settings(privacy={"allow": [".env"]})
    assert workspace_of(sandbox).read(sandbox.root / ".env").text == "x"


def test_a_path_outside_needs_approval_and_a_link_never_leads_out(sandbox):
    outside = sandbox.root.parent / "notes.txt"
    outside.write_text("x")
    (sandbox.root / "link.txt").symlink_to(outside)
    workspace = workspace_of(sandbox)
    with pytest.raises(OutsideError):
        workspace.read(outside, typed=True)
    workspace.approved = frozenset([outside])
    assert workspace.read(outside, typed=True).text == "x"
    for path, typed in ((outside, False), (sandbox.root / "link.txt", True)):
        with pytest.raises(DeniedError):
            workspace.read(path, typed=typed)


def test_what_is_no_ordinary_file_is_refused_without_being_opened(sandbox):
    os.mkfifo(sandbox.root / "pipe")
    (sandbox.root / "loop").symlink_to("loop")
    with (sandbox.root / "huge").open("wb") as file:
        file.truncate(10**9)
    for name, cause in (("pipe", "is a pipe"), ("loop", "loops"), ("huge", "is over 32 MB"), ("gone", "not exist")):
        with pytest.raises(UnreadableError, match=cause):
            workspace_of(sandbox).read(sandbox.root / name)


def test_a_projects_patterns_and_the_users_hook_both_filter(sandbox):
    sandbox.settings(privacy={"hook": [sys.executable, "-c", "print(input().replace('Acme', 'X'))"]})
    sandbox.write({".ampersat/config.toml": "privacy.mask_patterns = ['EMP-\\d+']"})
    assert workspace_of(sandbox).gate.clean("EMP-12 at Acme") == "[masked: pattern] at X"


def test_a_failing_hook_stops_the_text_and_is_not_quoted(sandbox):
    sandbox.settings(privacy={"hook": [sys.executable, "-c", "exit(input())"]})
    with pytest.raises(HookError, match="exited with 1") as raised:
        workspace_of(sandbox).gate.clean("confidential")
    assert "confidential" not in str(raised.value)


@pytest.mark.parametrize(
    ("allow", "passes", "refused"),
    [
        ([], ".ssh/id_rsa.pub", ".ssh/config"),
        ([".ssh/config"], ".ssh/config", ".ssh/id_rsa"),
        (["tests/", "!real.pem"], "tests/fake.pem", "tests/real.pem"),
    ],
)
def test_an_exception_frees_only_what_it_names_inside_the_roots_and_outside(sandbox, allow, passes, refused):
    sandbox.settings(privacy={"allow": allow})
    gate = workspace_of(sandbox).gate
    assert not gate.refusal(sandbox.root / passes) and gate.refusal(sandbox.root / refused)
    assert gate.refusal(sandbox.root.parent / refused)


@pytest.mark.parametrize(
    "ignore_file",
    ["Gehälter.txt\nGröße.txt\n".encode() + b"# \xa9 2020\n", "Gehälter.txt\n".encode("cp1252")],
    ids=["UTF-8 with a stray byte", "cp1252"],
)
def test_an_ignore_file_in_a_guessed_encoding_still_denies(sandbox, ignore_file):
    sandbox.write({".ampersatignore": ignore_file, "Gehälter.txt": "private\n"})
    with pytest.raises(DeniedError):
        sandbox.scope().workspace.read(sandbox.root / "Gehälter.txt")
