"""Classifies files as source, tests, docs and so on, by conventions that hold across languages."""

import enum
import re
from collections.abc import Sequence


class Role(enum.IntEnum):
    """What a file is for. The lower the value, the likelier a question is to be about such a file."""

    SOURCE = 0
    OTHER = 1
    DOCS = 2
    EXAMPLE = 3
    TEST = 4
    GENERATED = 5


# The next two are for text in lower case, which is several times faster than a search that ignores case.
_GENERATED = re.compile(
    r"(^|/)(node_modules|bower_components|_?vendor(ed)?|third[_-]?party|site-packages|dist|_*generated_*|\.?venv"
    r"|__snapshots__|[^/]+\.(egg|dist)-info)/"
    r"|([.-]min\.(js|css)|\.(map|lock|snap|svg|pot?|xliff?|pb\.\w+|g\.dart|designer\.cs)|_pb2(_grpc)?\.pyi?|[._]generated\.\w+"
    r"|-lock\.(json|yaml)|(^|/)(go\.sum|pkg-info))$"
)
_MADE_BY_A_TOOL = re.compile(
    r"(?m)@generated|\bdo not edit\b|^\W*(this file (is|was) )?(auto-?|automatically |code )?generated (by|from|file)"
)
# A folder named `test` counts only at the top or in `src`. Elsewhere it is as often a testing library.
_TEST = re.compile(
    r"(^|/)(tests|specs?|__tests__|__mocks__|e2e|test[-_]?data|fixtures|\w+[_.-][Tt]ests|Tests)/|(^|(^|/)src/)test(ing)?/"
    r"|(^|/)(test_[^/]+|tests\.\w+|conftest\.py)$|([._-](test|spec|unittest)|[a-z]Tests?)\.\w+$"
)
_EXAMPLE = re.compile(r"(?i)(^|/)(examples?|samples?|demos?|bench(es|marks?)?|docs?[_-]src)/(?!(?<=com/example/))")
_DOCS = re.compile(
    r"(?i)(^|/)(docs?|documentation)/|\.(md|mdx|markdown|rst|adoc|org|tex)$"
    r"|(^|/)(readme|change(s|log)|history|news|authors|licen[sc]e|copying|notice)(\.txt)?$"
)
_CODE = re.compile(
    r"\.(pyx?|[cm]?[jt]sx?|go|rs|java|kts?|swift|[ch](pp|xx)?|cc|hh|mm?|cs|fs|vb|rb|php|lua|(ba|z)?sh|ps1|pl|pm|scala"
    r"|dart|exs?|erl|hs|mli?|clj[sc]?|el|lisp|jl|[rR]|zig|nim|sql|vue|svelte|groovy|sol|cu|f90|vim)$"
)
_COMPILES_TO = {"ts": "js", "tsx": "js", "mts": "js", "coffee": "js", "pyx": "c", "scss": "css", "less": "css"}
_SOURCE_ENDINGS = tuple(f".{ending}" for ending in _COMPILES_TO)
_OUTPUT = re.compile(r"\.(?:(?P<js>[cm]?js|d\.[cm]?ts)|(?P<c>c|cpp)|(?P<css>css))$")
_OUTPUT_FOLDER = re.compile(r"(^|/)(?:lib|build|out|esm?|cjs)/")
_DECLARATION = re.compile(r"\.(?:d\.([cm]?)ts|pyi)$")
_HEAD = 600
_MINIFIED_LINE = 500


def role_of(relpath: str, text: str) -> Role:
    """Returns a file's role, judged by its path. Its text only shows whether it is generated or minified."""
    minified = len(text) > 4 * _MINIFIED_LINE and len(text) > _MINIFIED_LINE * (text.count("\n") + 1)
    head = text[:_HEAD].lower()
    says_so = ("generated" in head or "do not edit" in head) and _MADE_BY_A_TOOL.search(head)
    if says_so or _GENERATED.search(relpath.lower()) or (minified and not _DOCS.search(relpath)):
        return Role.GENERATED
    for role, pattern in ((Role.TEST, _TEST), (Role.EXAMPLE, _EXAMPLE), (Role.DOCS, _DOCS), (Role.SOURCE, _CODE)):
        if pattern.search(relpath):
            return role
    return Role.OTHER


def compiled(relpaths: Sequence[str]) -> list[bool]:
    """Returns, for each file, whether it was compiled from another of them, as `lib/a.js` is from `src/a.ts`.

    The source lies beside it, or at the same place under `src`.
    """
    sources: set[tuple[str, str | None]] = set()
    for relpath in relpaths:
        if relpath.endswith(_SOURCE_ENDINGS) and ".d." not in relpath:
            stem, ending = relpath.rsplit(".", 1)
            sources.update((name, _COMPILES_TO[ending]) for name in (stem, re.sub(r"(^|/)src/", r"\1", stem)))

    def has_source(relpath: str) -> bool:
        if not (output := _OUTPUT.search(relpath)):
            return False
        stem = relpath[: output.start()]
        return any((name, output.lastgroup) in sources for name in (stem, _OUTPUT_FOLDER.sub(r"\1", stem)))

    return [bool(sources) and has_source(relpath) for relpath in relpaths]


def declarations(relpaths: Sequence[str]) -> list[bool]:
    """Returns, for each file, whether it only declares the types of a file beside it, as `a.d.ts` does for `a.js`."""
    known = set(relpaths)
    codes = (_DECLARATION.sub(lambda found: ".py" if found[1] is None else f".{found[1]}js", each) for each in relpaths)
    return [code != relpath and code in known for code, relpath in zip(codes, relpaths, strict=True)]
