"""Runs a search query: ranks passages by words and vectors, then reads each hit's file through the privacy gate."""

import functools
from collections.abc import Generator
from dataclasses import dataclass

from ampersat.context.attachment import Attachment, excerpt
from ampersat.context.rules.effects import RuleEffects
from ampersat.errors import DeniedError, ModelError, SettingsError, StoreError, UnreadableError
from ampersat.gitignore import Patterns
from ampersat.index.build.staleness import digest_of
from ampersat.index.search.passages import LONGEST, cut
from ampersat.index.search.query import Query
from ampersat.index.search.ranking import Boosts, Lookup, Order, Ranked, rank
from ampersat.index.search.similarity import Similarity
from ampersat.index.vectors.builder import Embedder
from ampersat.project.scope import ProjectScope
from ampersat.settings.schema import SourceName
from ampersat.workspace.files import File

_LONGEST_HIT = 4 * LONGEST


@dataclass(frozen=True)
class Hit:
    """One search result, which is some `lines` of `file`. `why` tells the user what matched."""

    file: File
    lines: tuple[int, int]
    score: float
    source: SourceName
    why: str

    @property
    def attachment(self) -> Attachment:
        return excerpt(self.file, *self.lines)


def similarity_to(query: Query, scope: ProjectScope) -> tuple[Similarity | None, tuple[str, ...]]:
    """Compares the query with the stored vectors. Returns the result, if any, and a note if vectors are missing.

    The query is sent to an embeddings provider only if the read mode allows that.
    """
    catalog = scope.project.catalog
    vectors = scope.project.indexes.vectors
    try:
        embedder = Embedder.of(scope.settings)
        if embedder.endpoint and not scope.mode.sends_draft:
            return None, (f"vectors: {scope.settings.embeddings} is asked when you send, which may change the hits",)
        similarity = vectors.compare(embedder, query.text) if vectors.exist(embedder) else None
    except (ModelError, SettingsError, StoreError) as error:
        return None, (f"vectors are not used: {error}",)
    if similarity and len(similarity.cosines) == similarity.wanted:
        return similarity, ()
    remedy = vectors.error or ("they are being built" if catalog.started else "run `ampersat index` to build them")
    if similarity and len(similarity.cosines):
        return similarity, (
            f"vectors cover only {len(similarity.cosines):,} of {similarity.wanted:,} passages: {remedy}",
        )
    return None, (f"vectors are not ready: {remedy}",)


def keep_vectors_updated(scope: ProjectScope) -> None:
    """Has the vectors built and updated in the background while the `vectors` source is on."""
    try:
        embedder = Embedder.of(scope.settings) if "vectors" in scope.settings.sources else None
    except (ModelError, SettingsError):
        embedder = None
    scope.project.indexes.vectors.build_in_background(embedder)


def boosts_of(effects: RuleEffects) -> Boosts:
    """Returns the ranking weights that follow from the fired rules and the `exclude` setting. Zero excludes a file."""
    excluded = Patterns(effects.scope.settings.exclude)
    if not (effects.fired or effects.scope.settings.exclude):
        return Boosts()
    return Boosts(
        lambda relpath: 0.0 if excluded.matches(relpath) or effects.excludes(relpath) else effects.weight(relpath),
        effects.entities,
    )


def hits(lookup: Lookup, scope: ProjectScope, order: Order) -> Generator[Hit, None, None]:
    """Yields the search results, best first. A file is read only when one of its hits is reached."""

    @functools.cache
    def read(relpath: str) -> tuple[File, str] | None:
        file = read_hit(relpath, scope)
        return (file, digest_of(file.text)) if file else None

    yielded: set[tuple[str, tuple[int, int]]] = set()
    with scope.project.catalog.reading() as db:
        for ranked in rank(db, lookup, order):
            if not (found := read(ranked.relpath)):
                continue
            file, digest = found
            lines = (ranked.first, ranked.last) if digest == ranked.digest else _relocate(ranked, file, scope)
            if lines and (file.relpath, lines) not in yielded and len(file.between(*lines)) <= _LONGEST_HIT:
                yielded.add((file.relpath, lines))
                yield Hit(file, lines, ranked.score, ranked.source, ranked.why)


def read_hit(relpath: str, scope: ProjectScope) -> File | None:
    """Reads an indexed file. Returns None if it is gone, is denied, or has become a link to another file."""
    try:
        file = scope.workspace.read(scope.workspace.roots.path(relpath))
    except (DeniedError, UnreadableError):
        return None
    return file if file.relpath == relpath else None


def _relocate(ranked: Ranked, file: File, scope: ProjectScope) -> tuple[int, int] | None:
    """Finds a passage in a file that was edited after indexing, as the nearest passage of the same definition."""
    same_name = [p for p in cut(file.lines, scope.project.catalog.parser.parsed(file)) if p.name == ranked.name]
    nearest = min(same_name, key=lambda passage: abs(passage.first - ranked.first), default=None)
    return (nearest.first, nearest.last) if nearest else None
