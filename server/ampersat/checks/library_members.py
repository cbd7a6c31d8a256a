"""Decides whether the installed version of a library surely lacks a member that a reply names."""

import re

from ampersat.checks.members import lacks_member
from ampersat.code.libraries.exports import Exports, Found, is_declaration
from ampersat.code.libraries.imports import imported
from ampersat.code.libraries.lookup import at_places
from ampersat.code.libraries.views import Views
from ampersat.code.symbol_view import SymbolView

# Each of these may give a class members from outside its body, or make its instances of another class.
_ADDS_MEMBERS = ("setattr", "prototype", "__new__", "defineProperty", "assign")
# Python adds these to abstract and generic classes.
_FROM_THE_INTERPRETER = re.compile(r"_\w+|register")
_MAKES_ANOTHER = re.compile(r"\b__new__\b|\[\w+: string\]")


def type_without(views: Views, project: SymbolView, owner: list[str], name: str) -> Found | None:
    """Returns the library's type that `owner` means, if it surely has no member `name`.

    `owner` must start with a library's name or with one that the project imports, since any `Path` could be meant.
    """
    if _FROM_THE_INTERPRETER.fullmatch(name):
        return None
    found = at_places(views, imported(views.scope).places(owner))
    # The project's own code may attach the member.
    if len(found) != 1 or project.users(owner[-1], name) or project.defined(name, owner[-1], 1):
        return None
    return found[0][0] if all(_lacks(views, each, name) for each in found[0]) else None


def _lacks(views: Views, owner: Found, name: str) -> bool:
    library, definition = owner.library, owner.symbol.definition
    # Any crate may add methods through a trait, and any package through an interface of the same name.
    if library.family == "rust" or (library.family == "javascript" and definition.kind != "class"):
        return False
    view = views.of(library)
    if view.users(name) or view.scope.project.catalog.notes or not lacks_member(view, owner.symbol, name, ""):
        return False
    for holder in Exports(views, types=is_declaration(owner.symbol.relpath)).lineage(owner):
        view, definition = views.of(holder.library), holder.symbol.definition
        file = view.read(holder.symbol.relpath)
        if not file or _MAKES_ANOTHER.search(file.between(definition.first, definition.last)):
            return False
        if any(view.users(definition.name, word) for word in _ADDS_MEMBERS):
            return False
    return True
