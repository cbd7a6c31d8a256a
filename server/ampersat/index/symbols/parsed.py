"""What parsing finds in a file. Lines are one-based and inclusive."""

from dataclasses import dataclass

TYPES = frozenset({"class", "interface", "struct", "enum", "trait", "type"})
"""The kinds that other definitions can inherit from."""

SECONDARY = frozenset({"declaration", "extension"})
"""The kinds that repeat a name which is defined elsewhere: a C prototype, or a Rust `impl` block."""


@dataclass(frozen=True)
class Definition:
    """`first` takes in its comment and decorators, and `line` holds its name. `parent` is a qualified name.

    `kind` is one of `TYPES` or `SECONDARY`, or function, method, namespace, macro, variable, field or section.
    `uses` holds the dotted names in its code, apart from those of the definitions inside it, between spaces.
    A `local` one lies inside a function.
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
        return self.local or self.signature.startswith("local ")

    def answers_to(self, name: str) -> bool:
        """Whether `name` is its qualified name, or the end of that."""
        return f".{self.qualified}".endswith(f".{name}")


@dataclass(frozen=True)
class Import:
    """`module` is as the file spells it. `names` pairs each name that it brings in with the name it has there."""

    module: str
    first: int
    last: int
    names: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Parsed:
    """`definitions` are in the file's order, the outer before the inner. `uses` is for the code outside them."""

    definitions: tuple[Definition, ...] = ()
    imports: tuple[Import, ...] = ()
    uses: str = ""
