import os
import time

import pytest

from ampersat.atomic import write_atomically


def test_a_write_removes_old_leftovers_of_ours_and_nothing_else(tmp_path):
    ours = [".ampersat-0123456789abcdef.tmp", ".ampersat-apply-0123456789abcdef.tmp"]
    others = [".ampersat-notes.tmp", "a.tmp"]
    for name in ours + others:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - 600,) * 2)
    (under_way := tmp_path / ".ampersat-fedcba9876543210.tmp").touch()
    write_atomically(tmp_path / "a.chat.md", b"new")
    assert sorted(os.listdir(tmp_path)) == sorted([*others, under_way.name, "a.chat.md"])


@pytest.fixture
def open_elsewhere(tmp_path, monkeypatch):
    """Returns a file that cannot be replaced so many times, with the error that Windows gives."""

    def held(times):
        refusals = iter(range(times))

        def replace(source, target, real=os.replace):
            if next(refusals, None) is None:
                return real(source, target)
            error = PermissionError(13, "Access is denied")
            error.winerror = 5
            raise error

        monkeypatch.setattr(os, "replace", replace)
        (tmp_path / "a.txt").write_bytes(b"old")
        return tmp_path / "a.txt"

    return held


def test_a_file_that_windows_holds_open_for_a_moment_is_replaced(open_elsewhere):
    assert write_atomically(file := open_elsewhere(2), b"new") and file.read_bytes() == b"new"


def test_a_change_during_the_wait_still_cancels_the_write(open_elsewhere):
    assert not write_atomically(file := open_elsewhere(1), b"new", unless=iter([False, True]).__next__)
    assert file.read_bytes() == b"old"


def test_a_file_that_stays_open_is_kept_and_the_cause_is_given(open_elsewhere, tmp_path):
    with pytest.raises(PermissionError, match="open in another program"):
        write_atomically(file := open_elsewhere(1000), b"new")
    assert file.read_bytes() == b"old" and os.listdir(tmp_path) == ["a.txt"]
