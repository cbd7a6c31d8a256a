"""The `codemap` source lists the files that the rest of the project uses most, each with its main signatures."""

import heapq
import itertools
import posixpath
from collections import Counter
from collections.abc import Callable

from ampersat import tokens
from ampersat.code.readiness import Readiness
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.context.attachment import Attachment
from ampersat.context.retrieval.preparing import prepare_index
from ampersat.context.rules.effects import effects
from ampersat.context.source import Piece, Question, Source, SourceResult
from ampersat.gitignore import Patterns
from ampersat.index.symbols.centrality import CentralDefinition, central
from ampersat.index.symbols.parsed import SECONDARY, Definition

MAX_TOKENS = 1000
_SHARE_OF_WINDOW = 16
_LONGEST_SIGNATURE = 90
# Each line makes the next from the same file or folder worth less, so that the map covers the whole project.
_SAME_FILE = 0.8
_SAME_FOLDER = 0.97


def find(question: Question) -> SourceResult:
    """Returns the codemap as one piece, or a pending result while the index is being built."""
    scope = question.scope
    if prepare_index(question) is not Readiness.WHOLE:
        return SourceResult(pending=True)
    by_user, by_rule = Patterns(scope.settings.exclude), effects(question)
    room = min(MAX_TOKENS, (scope.settings.budget or scope.model.window) // _SHARE_OF_WINDOW)
    with symbol_view(scope) as view:
        files = _chosen(view, room, lambda relpath: by_user.matches(relpath) or by_rule.excludes(relpath))
    if not files:
        return SourceResult()
    text = "".join(
        f"{relpath}\n{''.join(line for _, line in sorted(lines))}" for relpath, lines in sorted(files.items())
    )
    attachment = Attachment("codemap", "codemap", text, names=tuple(sorted(files)))
    return SourceResult((Piece("codemap", attachment, "the files that the rest of the project uses most", "map"),))


def _chosen(view: SymbolView, room: int, is_excluded: Callable[[str], bool]) -> dict[str, list[tuple[int, str]]]:
    """Picks the signatures that fit in `room` tokens. Returns them by relpath, each with its line number."""
    files: dict[str, list[tuple[int, str]]] = {}
    taken: Counter[str] = Counter()
    listed: set[tuple[str, str]] = set()
    ranked = central(view.scope.project.catalog, view.db)
    shared = posixpath.commonprefix([each.relpath for each in ranked]).count("/")
    waiting = [(-each.score, position, each) for position, each in enumerate(ranked)]
    while waiting:
        queued_score, position, each = heapq.heappop(waiting)
        folders = list(itertools.accumulate(each.relpath.split("/")[:-1], posixpath.join))[shared:]
        crowding = sum(taken[folder] for folder in folders)
        score = each.score * _SAME_FILE ** len(files.get(each.relpath, ())) * _SAME_FOLDER**crowding
        if waiting and score < min(-queued_score, -waiting[0][0]):
            heapq.heappush(waiting, (-score, position, each))
            continue
        found = [s.definition for s in view.defined(each.name, each.parent) if s.relpath == each.relpath]
        # A compiled copy or a stub repeats its source's names under the same file name.
        twin = each.qualified, posixpath.basename(each.relpath).partition(".")[0]
        if not found or twin in listed or "\n" in each.relpath or is_excluded(each.relpath):
            continue
        listed.add(twin)
        definition = min(found, key=lambda d: (d.kind in SECONDARY, d.first - d.last))
        line = _line(definition, each)
        room -= tokens.count(line) + (0 if each.relpath in files else tokens.count(each.relpath) + 1)
        if room < 0:
            break
        taken.update([] if each.relpath in files else folders)
        files.setdefault(each.relpath, []).append((definition.line, line))
    return files


def _line(definition: Definition, ranked: CentralDefinition) -> str:
    methods = f" {{{', '.join(ranked.methods)}}}" if ranked.methods else ""
    return f"  {_shortened(definition.signature)}{methods}\n"


def _shortened(signature: str) -> str:
    if len(signature) <= _LONGEST_SIGNATURE:
        return signature
    start = signature[:_LONGEST_SIGNATURE]
    return f"{start.rpartition(', ')[0]}, …" if ", " in start else f"{start}…"


SOURCE = Source(find, for_embedded_model=False)
