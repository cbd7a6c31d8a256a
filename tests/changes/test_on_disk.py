import codecs
import errno
import os
import random
import shutil
import stat
import time
from pathlib import Path

import pytest

from ampersat.changes.applying import journal, on_disk
from ampersat.changes.applying.undo import ConflictError, onto_current, reversal
from ampersat.changes.change_set import ChangeSet, FileChange, Origin, lines_with_ends
from ampersat.decoding import decode_unchecked
from ampersat.errors import AmpersatError, StoreError
from ampersat.workspace.buffers import Buffer

FORMS = [
    ("utf-8", b"", "naïve 日本 😀"),
    ("utf-8", codecs.BOM_UTF8, "naïve"),
    ("utf-16-le", codecs.BOM_UTF16_LE, "naïve 😀"),
    ("utf-16-be", codecs.BOM_UTF16_BE, "naïve"),
    ("utf-32-le", codecs.BOM_UTF32_LE, "naïve"),
    ("cp1252", b"", "café à 5 €"),
    ("cp1251", b"", "Привет, это проверка кодировки"),
    ("shift_jis", b"", "これは日本語のテキストです"),
]


@pytest.fixture
def project(sandbox):
    return sandbox.project()


def change(project, name, after, origin=None):
    source = project.root / (origin or name)
    before = decode_unchecked(source.read_bytes()).text if source.is_file() else None
    return FileChange(project.root / name, name, before, after, origin and Origin(source, origin))


def apply(project, *files):
    return on_disk.apply(ChangeSet(files), project, project.root / "a.chat.md", "r1")


def undo(project):
    return on_disk.undo(journal.latest(project), project)


def tree(project):
    return {
        path.relative_to(project.root).as_posix(): (path.read_bytes(), path.stat().st_mode) if path.is_file() else None
        for path in project.root.rglob("*")
    }


def random_file(chance, path):
    encoding, bom, words = chance.choice(FORMS)
    ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    lines = [f"line {n} {words * (chance.random() < 0.3)}{chance.choice(ends)}" for n in range(chance.randint(1, 12))]
    text = "".join(lines).rstrip("\r\n" if chance.random() < 0.3 else "")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bom + text.encode(encoding))
    path.chmod(chance.choice([0o644, 0o600, 0o755, 0o664]))


def random_edit(chance, text):
    lines = lines_with_ends(text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(lines))
        lines[at : at + chance.choice([0, 1, 2, 20])] = [f"new {chance.random()}\n"] * chance.randint(0, 2)
    return "".join(lines)


def random_changes(chance, project, names):
    for name in names:
        before, place = change(project, name, None).before, f"made{chance.randint(0, 2)}/deep/{chance.random()}.txt"
        yield chance.choice(
            [
                change(project, name, random_edit(chance, before)),
                change(project, name, random_edit(chance, before)),
                change(project, name, None),
                change(project, place, before, name),
                change(project, place, random_edit(chance, before), name),
                change(project, place, chance.choice(["", "né\r\nw", "new\n"])),
            ]
        )


def test_apply_then_undo_restores_every_byte_mode_and_folder(project):
    chance, names = random.Random(14), ["a.txt", "b.txt", "src/c.txt", "src/d/e.txt"]
    for _ in range(150):
        for name in names:
            random_file(chance, project.root / name)
        before, changes = tree(project), list(random_changes(chance, project, names))
        apply(project, *changes)
        for file in (file for file in changes if file.after is not None and file.before is not None):
            data, mode = before[(file.origin or file).relpath]
            old = decode_unchecked(data)
            assert tree(project)[file.relpath] == (old.bom + file.after.encode(old.encoding), mode)
        undo(project)
        assert tree(project) == before


def test_later_edits_elsewhere_survive_undo(project):
    chance, path = random.Random(15), project.root / "a.txt"
    for _ in range(150):
        (encoding, bom, words), end = chance.choice(FORMS), chance.choice(["\n", "\r\n"])
        parts = [[f"part {part} line {n} {words}{end}" for n in range(chance.randint(1, 4))] for part in range(6)]

        def joined(ours, theirs, parts=parts, end=end):
            edited = ours | theirs
            return "".join("".join(edited.get(n, part)) + f"--- {n}{end}" for n, part in enumerate(parts))

        picked = chance.sample(range(6), 4)
        ours = {n: [*parts[n][1:], *[f"ours {n}{end}"] * chance.randint(0, 2)] for n in picked[:2]}
        theirs = {n: [*[f"theirs {n}{end}"] * chance.randint(0, 2), *parts[n][:-1]] for n in picked[2:]}
        path.write_bytes(bom + joined({}, {}).encode(encoding))
        if change(project, "a.txt", None).before != joined({}, {}):
            continue
        apply(project, change(project, "a.txt", joined(ours, {})))
        path.write_bytes(bom + joined(ours, theirs).encode(encoding))
        undo(project)
        assert path.read_bytes() == bom + joined({}, theirs).encode(encoding)


def test_repeated_undo_goes_further_back_also_after_a_restart(sandbox, project):
    sandbox.write({"a.py": "1\n"})
    for text in ("2\n", "3\n"):
        apply(project, change(project, "a.py", text))
    for text in ("2\n", "1\n"):
        undo(sandbox.project())
        assert sandbox.read("a.py") == text
    assert journal.latest(project) is None


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"b.py": "top\nx\nmine\n"}, "b.py:3 has been edited since"),
        ({"new/c.py": "c\nmine\n"}, "new/c.py:2 has been edited since, so the file is not deleted"),
        ({"gone.py": "another\n"}, "gone.py exists now"),
    ],
)
def test_a_conflict_is_named_and_nothing_is_undone(sandbox, project, edit, message):
    sandbox.write({"a.py": "1\n", "b.py": "x\ny\n", "gone.py": "g\n"})
    texts = {"a.py": "2\n", "b.py": "x\nY\n", "new/c.py": "c\n", "gone.py": None}
    entry = apply(project, *(change(project, *pair) for pair in texts.items()))
    sandbox.write(edit)
    before = tree(project)
    with pytest.raises(ConflictError, match=message):
        undo(project)
    assert tree(project) == before and journal.latest(project) == entry


def test_undo_skips_files_that_are_back_and_keeps_a_folder_that_is_in_use(sandbox, project):
    sandbox.write({"a.py": "1\n", "b.py": "1\n"})
    apply(project, *(change(project, name, "2\n") for name in ("a.py", "b.py", "new/deep/c.py")))
    sandbox.write({"a.py": "1\n", "new/mine.py": ""})
    assert undo(project).summary == "b.py, deleted new/deep/c.py (+1 -2)"
    assert sorted(tree(project)) == ["a.py", "b.py", "new", "new/mine.py"]


def test_a_renamed_file_takes_its_later_edits_back_with_it(sandbox, project):
    sandbox.write({"a.py": "1\n2\n"})
    apply(project, change(project, "b.py", "1\nTWO\n", "a.py"))
    sandbox.write({"b.py": "mine\n1\nTWO\n"})
    undo(project)
    assert list(tree(project)) == ["a.py"] and sandbox.read("a.py") == "mine\n1\n2\n"


@pytest.mark.parametrize("second", [("a.sh", "b\n", "b.sh"), ("a.sh", "fresh\n")], ids=["swapped", "made anew"])
def test_a_name_that_a_renaming_frees_can_be_taken(sandbox, project, second):
    is_swap = len(second) == 3
    sandbox.write({"a.sh": "é\n".encode("utf-16"), **({"b.sh": "b\n"} if is_swap else {})})
    (project.root / "a.sh").chmod(0o755)
    before = tree(project)
    other = change(project, *second) if is_swap else FileChange(project.root / "a.sh", "a.sh", None, second[1])
    apply(project, change(project, "b.sh", "é\n", "a.sh"), other)
    assert tree(project)["b.sh"] == before["a.sh"] and sandbox.read("a.sh") == second[1]
    undo(project)
    assert tree(project) == before


def test_an_open_buffer_counts_and_one_left_by_a_deleted_file_does_not(sandbox, project):
    sandbox.write({"a.py": "1\n", "gone.py": "g\n"})
    entry = apply(project, change(project, "a.py", "2\n"), change(project, "gone.py", None))
    for name, text in {"a.py": "mine\n2\n", "gone.py": "g\n"}.items():
        project.workspace.editor.put(Buffer(name, project.root / name, name, text, text))
    texts = [(file.before, file.after) for file in reversal(entry, project).files]
    assert texts == [("mine\n2\n", "mine\n1\n"), (None, "g\n")]


def test_a_change_is_carried_onto_a_file_that_was_edited_meanwhile(sandbox, project):
    sandbox.write({"a.py": "1\n2\n", "b.py": "1\n"})
    changes = ChangeSet((change(project, "a.py", "1\nTWO\n"), change(project, "b.py", "2\n")))
    sandbox.write({"a.py": "0\r\n1\r\n2\r\n", "b.py": "2\n"})
    assert [file.after for file in onto_current(changes, project).files] == ["0\r\n1\r\nTWO\r\n"]


def test_a_new_file_gets_the_mode_that_the_umask_gives(project):
    earlier = os.umask(0o027)
    try:
        apply(project, change(project, "new.py", "x\n"))
    finally:
        os.umask(earlier)
    assert stat.S_IMODE((project.root / "new.py").stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("latin.txt", r"latin.txt is in cp1252, which cannot hold the '→' \(U\+2192\) that line 2 would have"),
        ("damaged.txt", "damaged.txt has bytes that would not survive"),
        ("locked.txt", "locked.txt is read-only"),
        ("a.py/b.py", "a.py is a file"),
        ("folder", "folder is a folder"),
        ("../outside.txt", "outside the project"),
        ("link/b.py", "leads out of the project"),
        (".env", r"\.env is not sent"),
        (".git/hooks/pre-commit", "part of .git"),
        ("other.chat.md", "is a chat"),
    ],
)
def test_a_file_that_cannot_be_written_stops_the_change_before_any_write(sandbox, project, tmp_path, name, message):
    damaged = codecs.BOM_UTF8 + b"caf\xe9 \x81\n"
    sandbox.write({"a.py": "1\n", "latin.txt": b"caf\xe9\n", "damaged.txt": damaged, "locked.txt": "", "folder/x": ""})
    (project.root / "locked.txt").chmod(0o444)
    (project.root / "link").symlink_to(tmp_path)
    before = tree(project)
    with pytest.raises(AmpersatError, match=message):
        apply(project, change(project, "a.py", "2\n"), change(project, name, "x\n→\n"))
    assert tree(project) == before and journal.latest(project) is None


@pytest.mark.parametrize(("name", "message"), [("a.py", "has changed since"), ("new.py", "already exists")])
def test_a_file_that_changed_after_it_was_read_is_left_alone(sandbox, project, name, message):
    sandbox.write({"a.py": "1\n"})
    late = change(project, name, "2\n")
    sandbox.write({name: "mine\n"})
    with pytest.raises(AmpersatError, match=message):
        apply(project, late)
    assert sandbox.read(name) == "mine\n"


def test_a_write_that_fails_midway_is_rolled_back(sandbox, project, monkeypatch):
    sandbox.write({"a.py": "1\n", "old.py": "o\n", "z.py": "1\n"})
    before, rename = tree(project), os.replace

    def full_disk(source, target):
        if Path(target).name == "z.py":
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    changes = [("a.py", "2\n"), ("new/b.py", "o\n", "old.py"), ("z.py", "2\n")]
    with pytest.raises(AmpersatError, match=r"z.py cannot be written \(No space left"):
        apply(project, *(change(project, *step) for step in changes))
    assert tree(project) == before and journal.latest(project) is None


def test_a_temporary_file_that_a_kill_left_is_deleted_by_the_next_undo(sandbox, project):
    apply(project, change(project, "new/a.py", "1\n"))
    sandbox.write({"new/.ampersat-apply-0123.tmp": "half"})
    undo(project)
    assert tree(project) == {}


def test_undo_asks_the_gate_again(sandbox, project):
    sandbox.write({"a.py": "1\n"})
    apply(project, change(project, "a.py", "2\n"))
    sandbox.write({".ampersatignore": "a.py\n"})
    with pytest.raises(AmpersatError, match="make it by hand"):
        undo(sandbox.project())


def test_the_journal_is_private_and_pruned_by_count_and_age(project):
    for n in range(journal.MAX_ENTRIES + 2):
        journal.record(ChangeSet((change(project, "a.py", f"{n} \ud83d"),)), project, None, None)
    files = sorted((project.store.folder / journal.FOLDER).iterdir())
    assert len(files) == journal.MAX_ENTRIES and not any(file.stat().st_mode & 0o077 for file in files)
    for file in files[:-1]:
        os.utime(file, (0, time.time() - (journal.MAX_DAYS + 1) * 86_400))
    assert [entry.changes.files[0].after for entry in journal.entries(project)] == ["51 \ud83d"]


@pytest.mark.parametrize(("content", "message"), [('{"format": 2}', "later release"), ('{"for', "cannot be read")])
def test_an_entry_that_cannot_be_read_stops_undo_but_not_apply(project, content, message):
    (project.store.make(journal.FOLDER) / f"{1:020}.json").write_text(content)
    apply(project, change(project, "a.py", "1\n"))
    undo(project)
    with pytest.raises(StoreError, match=message):
        undo(project)


def test_an_entry_in_format_1_can_still_be_undone(sandbox, project):
    sandbox.write({"menu.txt": "tea\r\n", "lib/deep/b.py": "b = 2\n", "lib/new.py": "new\n"})
    sample = Path(__file__).with_name("samples") / "applied-format-1.json"
    shutil.copyfile(sample, project.store.make(journal.FOLDER) / f"{1:020}.json")
    entry = journal.latest(project)
    assert (entry.chat, entry.reply) == (project.root / "a.chat.md", "r1")
    undo(project)
    assert {name: data for name, (data, _) in tree(project).items()} == {
        "menu.txt": b"caf\xe9\r\n",
        "a.py": b"b = 1\n",
        "run.sh": codecs.BOM_UTF8 + b"echo\n",
    }
    assert os.access(project.root / "run.sh", os.X_OK)
