"""The results of parsing a file. Lines are one-based and inclusive."""

from dataclasses import dataclass

TYPES = frozenset({"class", "interface", "struct", "enum", "trait", "type"})
"""The kinds that other definitions can inherit from."""

FUNCTIONS = frozenset({"function", "method"})
"""The kinds that can be called."""

SECONDARY = frozenset({"declaration", "extension"})
"""The kinds that repeat a name which is defined elsewhere: a C prototype, or a Rust `impl` block."""


@dataclass(frozen=True)
class Definition:
    """Something that a file defines, such as a class or a function.

    It spans the lines from `first`, which includes its comment and decorators, to `last`. `line` holds its name.
    `parent` is the qualified name of the definition around it.

    `kind` is one of `TYPES` or `SECONDARY`, or function, method, namespace, macro, variable, field or section. `uses`
    holds the dotted names in its code, separated by spaces, without those in nested definitions. A `local` one lies
    inside a function.
    """

    name: str
    parent: str
    kind: str
    first: int
    line: int
    last: int
    signature: str
    bases: tuple[str, ...] = ()
    uses: str = ""
    local: bool = False

    @property
    def qualified(self) -> str:
        return f"{self.parent}.{self.name}" if self.parent else self.name

    @property
    def is_private(self) -> bool:
        """Whether no other file can use it."""
        return self.local or self.signature.startswith(("local ", "defp ", "defmacrop "))

    def has_name(self, name: str) -> bool:
        """Returns whether `name` is its qualified name, or the last parts of that."""
        return f".{self.qualified}".endswith(f".{name}")


@dataclass(frozen=True)
class Import:
    """An import statement.

    `module` is spelled as in the file. `names` pairs each local name with its name in the module, so `from m import a
    as b` has `("b", "a")`.
    """

    module: str
    first: int
    last: int
    names: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Parsed:
    """All that parsing found in one file.

    `definitions` are in the file's order, the outer before the inner. `uses` holds the names in the code outside them.
    """

    definitions: tuple[Definition, ...] = ()
    imports: tuple[Import, ...] = ()
    uses: str = ""
