"""Decides which files belong in the index, and finds those that have changed since it was written."""

import hashlib
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ampersat.decoding import well_formed
from ampersat.libraries.library import Library
from ampersat.privacy.denials import rules_digest
from ampersat.privacy.gate import Policy
from ampersat.settings.home import cache_folder, config_file, memory_folder, state_folder
from ampersat.workspace.files import Workspace
from ampersat.workspace.roots import LibraryRoots, Roots, real

MAX_INDEXED_BYTES = 2_000_000
MAX_FILES = 100_000
MAX_FILES_AT_HOME = 2_000
_BATCH_FILES = 1000
_BATCH_BYTES = 4_000_000

# This list only saves opening these files. Other binary files are recognised by their content.
_BINARY = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".pdf", ".woff", ".woff2", ".ttf", ".otf", ".mp3", ".mp4"),
    *(".zip", ".gz", ".xz", ".bz2", ".jar", ".whl", ".pyc", ".class", ".o", ".a", ".so", ".dll", ".exe", ".wasm"),
    *(".mo", ".dylib", ".bin", ".sqlite", ".parquet", ".npy", ".onnx", ".safetensors", ".mov", ".wav", ".tar", ".7z"),
)
# Translations, drawings and source maps. A project that has many of one kind has more such text than code.
_BULK = ((".po", ".xlf", ".xliff"), (".svg",), (".map",))
MAX_OF_A_BULK_KIND = 200


def digest_of(text: str) -> str:
    """Returns the short hash by which the index recognises a file's text."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


@dataclass(frozen=True)
class ReadSettings:
    """What a child process needs to read files as the workspace does, apart from unsaved buffers.

    `fingerprint` changes when the gate would deny or mask any of the files differently.
    """

    folders: tuple[Path, ...]
    policy: Policy
    fingerprint: str
    library: Library | None = None

    @staticmethod
    def of(roots: Roots, policy: Policy, relpaths: Collection[str]) -> "ReadSettings":
        privacy, tops = policy.privacy, tuple(root.path for root in roots.all)
        parents = {relpath[: relpath.rfind("/") + 1] for relpath in relpaths}
        folders = (
            os.path.normpath(f"{root.path}/{parent[len(root.prefix) :]}")
            for root in roots.all
            for parent in parents
            if parent.startswith(root.prefix)
        )
        written = rules_digest([*folders, *map(str, policy.tops)] if roots.library else folders)
        rules = privacy.deny, privacy.allow, privacy.mask, privacy.mask_patterns, policy.known, written
        return ReadSettings(tops, replace(policy, hooks=()), digest_of(ascii(rules))[:8], roots.library)

    def workspace(self) -> Workspace:
        workspace = Workspace(LibraryRoots(self.library) if self.library else Roots(self.folders))
        workspace.follow(self.policy)
        return workspace


@dataclass(frozen=True)
class IndexChanges:
    """The work that would bring the index up to date.

    `stale` gives the stamp and size of each file to read. A stamp changes with the file and with the privacy settings.
    `gone` are the files to remove. `privacy_changed` says that some stale files were read under other privacy settings.
    """

    stale: Mapping[str, tuple[str, int]]
    gone: Sequence[str]
    privacy_changed: bool

    def batches(self) -> Iterator[dict[str, str]]:
        """Yields the stale files with their stamps, in batches of limited number and size."""
        batch: dict[str, str] = {}
        weight = 0
        for relpath, (stamp, size) in self.stale.items():
            batch[relpath] = stamp
            weight += size if size <= MAX_INDEXED_BYTES else 0
            if len(batch) >= _BATCH_FILES or weight >= _BATCH_BYTES:
                yield batch
                batch, weight = {}, 0
        if batch:
            yield batch


def choose_files(roots: Roots, relpaths: Sequence[str]) -> tuple[set[str], str | None]:
    """Returns the files to index, and a note for the user if there were too many."""
    own = [real(path) for path in (cache_folder(), state_folder(), memory_folder(), config_file())]
    inside = tuple(f"{roots.relpath(path)}/" for path in own if roots.holding(path))
    bulk = [relpath for relpath in relpaths if relpath.endswith(sum(_BULK, ()))]
    skipped = sum((kind for kind in _BULK if sum(each.endswith(kind) for each in bulk) > MAX_OF_A_BULK_KIND), _BINARY)
    chosen = [
        relpath
        for relpath in relpaths
        if not relpath.endswith(skipped) and not f"{relpath}/".startswith(inside) and well_formed(relpath) == relpath
    ]
    home = real(Path(os.path.expanduser("~")))
    limit, note = MAX_FILES, None
    if any(home.is_relative_to(root.path) for root in roots.all):
        # Programs keep their private state in a home's hidden files, and in these two on macOS and Windows.
        private = ("/.", "/Library/", "/AppData/")
        chosen = [relpath for relpath in chosen if not any(part in f"/{relpath}" for part in private)]
        limit = MAX_FILES_AT_HOME
    if len(chosen) > limit:
        remedy = "open a project's folder instead" if limit < MAX_FILES else "list the unwanted folders in .gitignore"
        note = f"only the {limit:,} files nearest the root are indexed, of {len(chosen):,}; {remedy}"
        chosen = sorted(chosen, key=lambda relpath: (relpath.count("/"), relpath))[:limit]
    return set(chosen), note


def compare(
    db: sqlite3.Connection, roots: Roots, read_settings: ReadSettings, chosen: set[str], touched: Collection[str] | None
) -> IndexChanges:
    """Compares the index with the disk. It checks only new and `touched` files, or all of them if that is None."""
    seen: dict[str, str] = dict(db.execute("SELECT relpath, stamp FROM seen"))
    to_check = chosen if touched is None else chosen.intersection(touched) | (chosen - seen.keys())
    stale: dict[str, tuple[str, int]] = {}
    gone = list(seen.keys() - chosen)
    for root in roots.all:
        folder = f"{root.path}{os.sep}"
        for relpath in sorted(relpath for relpath in to_check if relpath.startswith(root.prefix)):
            try:
                status = os.lstat(folder + relpath[len(root.prefix) :])
            except (OSError, ValueError):
                gone += [relpath] if relpath in seen else []
                continue
            stamp = f"{read_settings.fingerprint} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if seen.get(relpath) != stamp:
                stale[relpath] = stamp, status.st_size
    privacy_changed = any(
        not seen[relpath].startswith(read_settings.fingerprint) for relpath in stale if relpath in seen
    )
    return IndexChanges(stale, gone, privacy_changed)


def read_otherwise(db: sqlite3.Connection, fingerprint: str) -> frozenset[str]:
    """Returns the files that were last read under privacy settings with another fingerprint."""
    rows = db.execute("SELECT relpath FROM seen WHERE stamp NOT LIKE ? || ' %'", (fingerprint,))
    return frozenset(relpath for (relpath,) in rows)
