"""Decides whether a type surely lacks a member. Most types can gain members in ways that the index cannot see."""

import re

from ampersat.code.resolving import Resolver
from ampersat.code.symbol_view import SymbolView
from ampersat.index.symbols.modules import family_of, target
from ampersat.index.symbols.symbol_table import Symbol

_MAX_USERS = 40
_CLOSED_KINDS = ("class", "struct", "interface", "trait")
_HARMLESS_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "Serializable", "Sendable"})
_HARMLESS_DECORATORS = re.compile(r"(?:@|#\[)(?:dataclasses\.)?(?:dataclass|derive|final|Deprecated|SuppressWarnings)")
_DYNAMIC = re.compile(
    r"__getattr|setattr\(|metaclass=|method_missing|define_method|\b(?:def_)?delegat|__call\b|__callStatic|__get\b"
    r"|new Proxy|Object\.(?:assign|definePropert)|dynamicMemberLookup|\bpartial (?:class|struct)|macro_rules!"
)
# What every object has in some language, or gets from the usual derived traits.
_UNIVERSAL = re.compile(
    r"(?i)__\w+|new|init|default|clone|copy|dup|class|name|self|this|prototype|constructor|call|apply|bind|length|mro"
    r"|equals?|eq|ne|cmp|partial_cmp|hash|hashCode|GetHashCode|GetType|getClass|valueOf|inspect|fmt|drop|send|freeze|tap"
    r"|let|also|run|wait|notify\w*|(?:try_)?(?:from|into)\w*|to_?\w+|as_\w+|(?:de)?serialize|Companion|component\d|\w+\?"
)


def has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w$]){re.escape(word)}(?!\w)", text) is not None


def lacks_member(view: SymbolView, owner: Symbol, name: str, sentence: str) -> bool:
    """Returns True only if the type `owner` surely has no member `name`.

    `sentence` is where the reply names it, which may show that it means a library's type of the same name.
    """
    resolver = Resolver(view)
    if owner.definition.kind not in _CLOSED_KINDS or _UNIVERSAL.fullmatch(name) or resolver.member(owner, name):
        return False
    lineage = [owner, *resolver.ancestors(owner)]
    if not all(_is_closed(resolver, each, name) for each in lineage):
        return False
    for member in view.defined(name, None, _MAX_USERS):
        holder = resolver.owner(member.relpath, member.definition)
        if member.definition.signature.count("(this ") or (holder and owner in resolver.ancestors(holder)):
            return False
    # Code that has both names may attach the member, or use a library's type that has it.
    return not view.users(owner.definition.name, name)[:1] and not _may_be_from_a_library(resolver, owner, sentence)


def _is_closed(resolver: Resolver, holder: Symbol, name: str) -> bool:
    """Returns whether all the members of a type are visible in its source, and `name` does not occur there."""
    definition, file = holder.definition, resolver.view.read(holder.relpath)
    same = [
        s.definition for s in resolver.view.within(holder.relpath) if s.definition.qualified == definition.qualified
    ]
    names = dict.fromkeys(base for each in same for base in each.bases)
    unknown = [base for base, found in zip(names, resolver.bases(holder), strict=False) if found is None]
    if not file or any(base.rpartition(".")[2] not in _HARMLESS_BASES for base in unknown):
        return False
    if definition.signature.count(" extends ") > len(names):
        return False
    text = "".join(file.between(each.first, each.last) for each in same)
    decorators = re.findall(r"(?m)^\s*((?:@|#\[|\[)\w.*)", file.between(definition.first, definition.line))
    # A Kotlin property or a Ruby attribute is called by other names than it is declared with.
    stem = re.sub(r"\A(?:[gs]et|is)(?=[A-Z])", "", name) if holder.relpath.endswith(".kt") else name
    if has_word(text.lower(), stem.lower()) or _DYNAMIC.search(text):
        return False
    return all(map(_HARMLESS_DECORATORS.match, decorators))


def _may_be_from_a_library(resolver: Resolver, owner: Symbol, sentence: str) -> bool:
    """Returns whether a library's type may be meant.

    That is so if the project also imports that name from a library, or the sentence names one that its users import.
    """
    view, name = resolver.view, owner.definition.name
    ours = set(owner.relpath.replace(".", "/").split("/"))
    for relpath in (owner.relpath, *(relpath for _, relpath in view.users(name)[:_MAX_USERS])):
        if family_of(relpath) != family_of(owner.relpath):
            continue
        if resolver.import_of(relpath, name) and not resolver.resolve(relpath, None, name):
            return True
        paths = (target(relpath, each.module) for each in view.parsed(relpath).imports)
        libraries = {path[0] for path, is_relative in paths if path and not is_relative} - ours
        if any(
            re.search(rf"(?i)\b(?:in|from|by|with) `?{re.escape(each)}\b(?![./]\w)", sentence) for each in libraries
        ):
            return True
    return False
