"""Lists the languages that can be parsed, with their grammars, queries, comments and strings."""

import posixpath
from dataclasses import dataclass, replace

_SLASHES = r"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_HASH = r"#[^\n]*"
_DOUBLE = r'"(?:[^"\\\n]++|\\[\s\S])*+"'
_SINGLE = r"'(?:[^'\\\n]++|\\[\s\S])*+'"
_CHARACTER = r"'(?:[^'\\\n]|\\[^'\n]*)'|'\\''"
_TRIPLE = r'"""[\s\S]*?(?:"""|\Z)'
_TRIPLE_SINGLE = r"'''[\s\S]*?(?:'''|\Z)"
_BACKTICKS = r"`(?:[^`\\]++|\\[\s\S])*+`"
_LONG_DOUBLE = r'"(?:[^"\\]++|\\[\s\S])*+"'
_SIGIL = r"~[a-zA-Z](?:\([^)]*\)|\[[^\]]*\]|\{[^}]*\}|\|[^|]*\||/(?:[^/\\]++|\\[\s\S])*+/)"


@dataclass(frozen=True, eq=False)
class Language:
    """How to parse and scan one language.

    `grammar` names a tree-sitter package and its function, and `queries` are files in queries/. The expression `prose`
    matches comments and plain strings. `template` matches a string with code in it, and `interpolation` matches that
    code.

    Definitions may refer to each other within a `family`. In an `explicit` language, a file imports every name that it
    uses from another. In a `component`, the code lies among markup.
    """

    name: str
    family: str
    extensions: str
    grammar: str
    queries: tuple[str, ...]
    prose: str
    template: str = ""
    interpolation: str = r"\{([^{}]*)\}"
    explicit: bool = False
    component: bool = False


def _script(name: str, extensions: str, grammar: str, *queries: str) -> Language:
    prose = f"{_SLASHES}|{_DOUBLE}|{_SINGLE}"
    return Language(name, "javascript", extensions, grammar, queries, prose, _BACKTICKS, r"\$\{([^{}]*)", explicit=True)


TYPESCRIPT = _script("typescript", ".ts .mts .cts", "typescript.language_typescript", "ecmascript", "typescript")
TSX = _script("tsx", ".tsx", "typescript.language_tsx", "ecmascript", "typescript")
_DOLLAR = r"\$((?<=\$)\w+|\{[^{}]*)"
_C = f"{_SLASHES}|{_DOUBLE}|{_CHARACTER}"
LANGUAGES = (
    Language(
        "python",
        "python",
        ".py .pyi .pyw",
        "python.language",
        ("python",),
        f"{_HASH}|{_TRIPLE}|{_TRIPLE_SINGLE}|{_DOUBLE}|{_SINGLE}",
        f"r?fr?(?:{_TRIPLE}|{_TRIPLE_SINGLE}|{_DOUBLE}|{_SINGLE})",
        explicit=True,
    ),
    _script("javascript", ".js .jsx .mjs .cjs", "javascript.language", "ecmascript", "javascript"),
    TYPESCRIPT,
    TSX,
    replace(TYPESCRIPT, name="vue", extensions=".vue", component=True),
    replace(TYPESCRIPT, name="svelte", extensions=".svelte", component=True),
    Language("go", "go", ".go", "go.language", ("go",), f"{_C}|`[^`]*`"),
    Language("rust", "rust", ".rs", "rust.language", ("rust",), f"{_SLASHES}|{_LONG_DOUBLE}|{_CHARACTER}"),
    Language("java", "java", ".java", "java.language", ("java",), f"{_TRIPLE}|{_C}"),
    Language(
        "kotlin",
        "java",
        ".kt .kts",
        "kotlin.language",
        ("kotlin",),
        f"{_SLASHES}|{_CHARACTER}",
        f"{_TRIPLE}|{_DOUBLE}",
        _DOLLAR,
    ),
    Language(
        "scala",
        "java",
        ".scala .sc .sbt",
        "scala.language",
        ("scala",),
        f"{_TRIPLE}|{_C}",
        f"(?:s|f|raw)(?:{_TRIPLE}|{_DOUBLE})",
        _DOLLAR,
    ),
    Language(
        "dart",
        "dart",
        ".dart",
        "dart.language",
        ("dart",),
        rf"""{_SLASHES}|r(?:{_TRIPLE}|{_TRIPLE_SINGLE}|"[^"\n]*"|'[^'\n]*')""",
        f"{_TRIPLE}|{_TRIPLE_SINGLE}|{_DOUBLE}|{_SINGLE}",
        _DOLLAR,
    ),
    Language(
        "elixir",
        "elixir",
        ".ex .exs",
        "elixir.language",
        ("elixir",),
        rf"{_HASH}|(?<!\w)\?\\?\S|{_SINGLE}|{_SIGIL}",
        f"{_TRIPLE}|{_LONG_DOUBLE}",
        r"#\{([^{}]*)",
    ),
    Language("c", "c", ".c", "c.language", ("c",), _C),
    # A header may hold either language, and the C++ grammar reads nearly all of C.
    Language("cpp", "c", ".h .cc .cpp .cxx .hh .hpp .hxx .cu .ino", "cpp.language", ("c", "cpp"), _C),
    Language("csharp", "csharp", ".cs", "c_sharp.language", ("csharp",), f"{_TRIPLE}|{_C}", rf"\${_DOUBLE}"),
    Language(
        "ruby", "ruby", ".rb .rake .gemspec", "ruby.language", ("ruby",), f"{_HASH}|{_SINGLE}", _DOUBLE, r"#\{([^{}]*)"
    ),
    Language("php", "php", ".php", "php.language_php", ("php",), rf"{_SLASHES}|#(?!\[)[^\n]*|{_SINGLE}", _DOUBLE),
    Language(
        "swift", "swift", ".swift", "swift.language", ("swift",), _SLASHES, f"{_TRIPLE}|{_DOUBLE}", r"\\\(([^)]*)"
    ),
    Language(
        "lua",
        "lua",
        ".lua",
        "lua.language",
        ("lua",),
        rf"(?:--)?\[=*\[[\s\S]*?(?:\]=*\]|\Z)|--[^\n]*|{_DOUBLE}|{_SINGLE}",
    ),
    Language(
        "bash", "bash", ".sh .bash", "bash.language", ("bash",), rf"(?<!\S){_HASH}|{_SINGLE}", _DOUBLE, r"\$[({]?(\w+)"
    ),
    Language("markdown", "markdown", ".md .markdown .mdx .mdc", "", (), ""),
)
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions.split()}


def language_for(relpath: str) -> Language | None:
    return _BY_EXTENSION.get(posixpath.splitext(relpath)[1].lower())
