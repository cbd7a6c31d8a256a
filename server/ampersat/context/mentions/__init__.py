"""Holds one module for each kind of mention. Each defines a `KIND`, and is listed in `ampersat.chat.mentions`."""

import importlib

from ampersat.chat.mentions import KINDS, SIGILS, sigil_of
from ampersat.context.kind import Completion, Kind
from ampersat.errors import AmpersatError
from ampersat.project.scope import Scope

_FILES_BEFORE_KINDS = 6


def kind_of(sigil: str) -> Kind:
    """Returns the kind of mention that a sigil stands for. Its module is imported on first use."""
    kind: Kind = importlib.import_module(f"{__name__}.{KINDS[sigil]}").KIND
    return kind


def complete_mention(typed: str, scope: Scope, limit: int) -> list[Completion]:
    """Returns the popup's items for text that starts with `@`. A bare `@` gets a few files, and then the kinds."""
    from ampersat.index.fuzzy.words import fold

    sigil = sigil_of(typed)
    rest = typed[1 + len(sigil) :]
    try:
        found = list(kind_of(sigil).complete(rest, scope, limit if typed != "@" else _FILES_BEFORE_KINDS))
    except AmpersatError:
        found = []
    if typed == "@":
        return found + [Completion(f"@{s}", kind_of(s).help, "keyword", f"@{s} {KINDS[s]}") for s in SIGILS]
    # Punctuation usually ends the sentence. If the popup stayed open, the next Enter would change the mention, so
    # only the items that really contain it are kept.
    if rest.endswith((*",;!?)'*", *"." * (sigil != "#"))):
        return [completion for completion in found if fold(rest.lstrip('"')) in fold(completion.text)]
    return found
