"""Names the callers that a change leaves behind when it removes a definition, or deletes or renames a file.

Names are resolved in the project as it will be, but with the removed definitions put back. A name that then refers to
one of those is left behind. One whose import was updated, or that means a namesake, refers to something else.
"""

import posixpath
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from ampersat.changes.change_set import Caution, ChangeSet, FileChange, Origin
from ampersat.code.importers import broken_imports
from ampersat.code.resolving import DISTINCTIVE, Resolver
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.code.usages import SymbolUse, likely_users, usages
from ampersat.crashes import report_crash
from ampersat.decoding import with_line_feeds
from ampersat.errors import AmpersatError
from ampersat.index.symbols.languages import language_for
from ampersat.index.symbols.modules import bindings, family_of
from ampersat.index.symbols.parsed import FUNCTIONS, SECONDARY, Definition, Parsed
from ampersat.index.symbols.symbol_table import Symbol
from ampersat.project.project import Project
from ampersat.project.read_mode import ReadMode
from ampersat.project.scope import ProjectScope
from ampersat.wording import counted, list_some
from ampersat.workspace.files import File

MAX_CHECKED = 100
_MAX_NAMED = 8
_MAX_IMPORTERS = 200
_IMPORTING = ("python", "javascript", "rust")
_Version = tuple[File, Parsed]
_Place = tuple[str, int]


@dataclass(frozen=True)
class _Loss:
    """A definition that the file `relpath` no longer has, after the change at `index` in the change set.

    It is `with_file` if it goes only because that file is deleted or renamed.
    """

    index: int
    relpath: str
    definition: Definition
    with_file: bool

    @property
    def stand_in(self) -> Definition:
        """The definition without lines or code, to be put back among those of the changed file."""
        return replace(self.definition, first=0, line=0, last=0, uses="")


def with_callers(changes: ChangeSet, project: Project, wait_seconds: float = 2) -> ChangeSet:
    """Returns the changes with a Caution for each definition or file that goes while uses of it remain. It blocks.

    The lines that it names in changed files are those after the change. If something goes, it waits up to
    `wait_seconds` for the index. If that is not built by then, a Caution says that callers were not all checked.
    """
    try:
        found = list(_cautions(changes, project, wait_seconds))
    except AmpersatError as error:
        found = [(0, Caution(f"callers were not checked: {error}"))]
    return ChangeSet(
        tuple(
            replace(file, cautions=(*file.cautions, *(caution for at, caution in found if at == index)))
            for index, file in enumerate(changes.files)
        )
    )


def _cautions(changes: ChangeSet, project: Project, wait_seconds: float) -> Iterator[tuple[int, Caution]]:
    code = {n: file for n, file in enumerate(changes.files) if file.before is not None and _is_code(_source(file))}
    if not code:
        return
    gone = {n: file for n, file in code.items() if file.origin or file.after is None}
    versions = {_source(file).relpath: _version(_source(file), "", project) for file in gone.values()}
    versions |= {file.relpath: _version(file, file.after or "", project) for file in changes.files if _is_code(file)}
    losses = [loss for n, file in code.items() for loss in _losses(n, file, versions, project)]
    if not (losses or gone):
        return
    scope = ProjectScope(project, project.configure().settings, project.workspace.gate, ReadMode.QUICK)
    is_indexed = _is_indexed(project, wait_seconds)
    with symbol_view(scope, versions) as after:
        losses = [loss for loss in losses if not _is_replaced(loss, after, versions)]
        kept = {*project.paths.files()} - {_source(file).relpath for file in gone.values()}
        kept |= {file.relpath for file in changes.files if file.after is not None}
        of_files = {n: set(broken_imports(after, _source(file).relpath, kept)) for n, file in gone.items()}
    with symbol_view(scope, _with_stand_ins(versions, losses)) as view:
        for loss in losses[:MAX_CHECKED]:
            places, has_more = _left_behind(loss, view, code[loss.index])
            if loss.with_file:
                of_files[loss.index] |= places
            elif places:
                definition = loss.definition
                # The type of a value is not known, so a member is matched by little more than its name.
                verb = "seems to be" if definition.kind in ("method", "field") else "is"
                used = f"{verb} still used at {_listed(places)}{', and perhaps elsewhere' * has_more}"
                yield (
                    loss.index,
                    Caution(f"{definition.qualified} leaves {loss.relpath}, but {used}", definition.line - 1),
                )
    for n, places in of_files.items():
        if places:
            what = f"{_source(gone[n]).relpath} is {'renamed' if gone[n].origin else 'deleted'}"
            yield n, Caution(f"{what}, but is still used at {_listed(places)}")
    if unchecked := losses[MAX_CHECKED:]:
        rest = counted(len(unchecked), "more definition")
        yield unchecked[0].index, Caution(f"callers were not checked for {rest} that this change removes")
    if not is_indexed and (losses or gone):
        cause = project.catalog.error or "the index is not built yet; `ampersat index` builds it"
        yield (
            min([*gone, *(loss.index for loss in losses)]),
            Caution(f"callers in other files were not checked: {cause}"),
        )


def _source(file: FileChange) -> FileChange | Origin:
    return file.origin or file


def _is_code(file: FileChange | Origin) -> bool:
    language = language_for(file.relpath)
    return bool(language and language.grammar)


def _version(place: FileChange | Origin, text: str, project: Project) -> _Version:
    file = File(place.path, place.relpath, project.workspace.gate.mask(with_line_feeds(text)))
    return file, project.catalog.parser.parsed(file) if text else Parsed()


def _is_indexed(project: Project, wait_seconds: float) -> bool:
    """Brings the index up to date, and returns whether it is ready in time. If not, that work goes on."""

    def update() -> None:
        try:
            project.catalog.wait()
        except Exception as error:
            report_crash(error, "updating the index")

    thread = threading.Thread(target=update, daemon=True)
    thread.start()
    thread.join(wait_seconds)
    return project.catalog.ready and not project.catalog.error


def _losses(index: int, change: FileChange, versions: Mapping[str, _Version], project: Project) -> Iterator[_Loss]:
    """Yields the outermost definitions that go. Of overloads it yields the first."""
    old, before = _version(_source(change), change.before or "", project)
    new, after = versions.get(change.relpath) or _version(change, "", project)
    remaining = {d.qualified for d in after.definitions if d.kind not in SECONDARY}
    lost: set[str] = set()
    for definition in before.definitions:
        if definition.local or definition.kind in (*SECONDARY, "namespace") or definition.qualified in lost:
            continue
        head = old.lines[definition.line - 1]
        # A line that is still there was only missed by the parser, as happens near a syntax error.
        is_missed = not definition.parent and new.lines.count(head) >= old.lines.count(head)
        is_kept = definition.qualified in remaining or is_missed
        if is_kept and not change.origin:
            continue
        with_file = is_kept or change.after is None
        # Where each name is imported, the imports of a file that goes are all that needs to be named.
        if with_file and family_of(old.relpath) in ("python", "javascript"):
            continue
        if definition.parent not in lost:
            yield _Loss(index, old.relpath if with_file else new.relpath, definition, with_file)
        if not is_kept:
            lost.add(definition.qualified)


def _is_replaced(loss: _Loss, after: SymbolView, versions: Mapping[str, _Version]) -> bool:
    """Whether the definition's callers will find another in its place, without being changed."""
    definition, family, resolver = loss.definition, family_of(loss.relpath), Resolver(after)
    owner = resolver.owner(loss.relpath, definition) if definition.parent else None
    if owner and (member := resolver.member(owner, definition.name)) and member.definition.kind not in SECONDARY:
        return True
    if family in _IMPORTING:
        text, name = versions[loss.relpath][0].text, re.escape(definition.name)
        if definition.parent:
            return bool(re.search(rf"\b(?:self|this)\.{name}\s*(?::[^=\n]+)?=(?!=)", text))
        is_imported = resolver.import_of(loss.relpath, definition.name) is not None
        return is_imported or bool(resolver.resolve(loss.relpath, None, definition.name))
    others = [
        symbol.relpath
        for symbol in after.defined(definition.name)
        if symbol.definition.qualified == definition.qualified and symbol.definition.kind not in SECONDARY
    ]
    if family in ("go", "java"):
        return posixpath.dirname(loss.relpath) in map(posixpath.dirname, others)
    return any(relpath in versions and family_of(relpath) == family for relpath in others)


def _with_stand_ins(versions: Mapping[str, _Version], losses: list[_Loss]) -> dict[str, _Version]:
    def restored(relpath: str, parsed: Parsed) -> Parsed:
        stand_ins = (loss.stand_in for loss in losses if loss.relpath == relpath)
        return replace(parsed, definitions=(*stand_ins, *parsed.definitions))

    return {relpath: (file, restored(relpath, parsed)) for relpath, (file, parsed) in versions.items()}


def _left_behind(loss: _Loss, view: SymbolView, change: FileChange) -> tuple[set[_Place], bool]:
    """Returns the places that still use a definition, and whether some files were left unread."""
    symbol, name = Symbol(loss.relpath, view.role(loss.relpath), loss.stand_in), loss.definition.name
    uses = usages(view, [symbol])
    is_unique = bool(DISTINCTIVE.search(name)) and all(s == symbol for s in view.defined(name))
    likely = (use for use in uses.found if use.sure or is_unique)
    places = {(use.file.relpath, use.line) for use in likely if not _is_local(use, loss.definition)}
    places.update(_imports_of(symbol, view))
    # A default export is imported under any name, so it may be renamed freely.
    default = rf"\bexport\s+default\s+(?:(?:async|abstract|function\*?|class)\s+)*{re.escape(name)}\b"
    if re.search(default, change.before or "") and "export default" in (change.after or ""):
        return {place for place in places if place[0] == loss.relpath}, False
    return places, uses.unread > 0


def _is_local(use: SymbolUse, definition: Definition) -> bool:
    """Whether the name is a parameter or a variable of the function around the use. The index records neither."""
    name, within = rf"{re.escape(definition.name)}(?![\w$])", use.within
    is_qualified = re.search(rf"(?:\.|::|->)#?{name}", use.file.lines[use.line - 1])
    if is_qualified or not (within and within.kind in FUNCTIONS):
        return False
    if definition.kind in ("method", "field") and family_of(use.file.relpath) in ("python", "javascript"):
        return True
    word = rf"(?<![\w.$]){name}"
    parameter = rf"[(,]\s*\**{word}\s*[,:=)]"
    assigned = rf"{word}\s*:?=(?![=>])|\b(?:for|let|const|var)\s+(?:\w+,\s*)*{word}"
    code = use.file.between(within.line, within.last)
    return bool(re.search(parameter, within.signature) or re.search(assigned, code))


def _imports_of(symbol: Symbol, view: SymbolView) -> Iterator[_Place]:
    """Yields the statements that import a definition by its name. They fail even if nothing calls it."""
    resolver = Resolver(view)
    for relpath in likely_users(view, symbol)[:_MAX_IMPORTERS]:
        for statement in view.parsed(relpath).imports:
            for local, (_, original) in bindings(relpath, statement):
                if original == symbol.definition.name and resolver.resolve(relpath, None, local) == [symbol]:
                    yield relpath, statement.first


def _listed(places: set[_Place]) -> str:
    """Lists places with one line of each file first, so that as many files as possible are named."""
    first_lines = dict(sorted(places, reverse=True))
    ranked = sorted(places, key=lambda place: (first_lines[place[0]] != place[1], place))
    in_order = [*sorted(ranked[:_MAX_NAMED]), *ranked[_MAX_NAMED:]]
    return list_some([f"{relpath}:{line}" for relpath, line in in_order], _MAX_NAMED)
