"""Opens the indexes of libraries as a look-up reaches them."""

import contextlib

from ampersat.code.readiness import is_ready
from ampersat.code.symbol_view import SymbolView, symbol_view
from ampersat.errors import AmpersatError
from ampersat.libraries.library import Library
from ampersat.project.scope import ProjectScope


class StillIndexing(AmpersatError):
    """The read mode allows no waiting, and a library's index is not ready. It is being built."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is still being indexed.")


class Views(contextlib.ExitStack):
    """The indexes that one look-up has opened. Use it in a `with` statement."""

    def __init__(self, scope: ProjectScope) -> None:
        super().__init__()
        self.scope = scope
        self.installed = scope.workspace.roots.installed()
        self._views: dict[Library, SymbolView] = {}

    def of(self, library: Library) -> SymbolView:
        """Returns a view of a library's index, which is built if need be. Raises StillIndexing or DeniedError."""
        if library not in self._views:
            scope = self.scope.in_library(library)
            if not is_ready(scope):
                raise StillIndexing(library.title)
            self._views[library] = self.enter_context(symbol_view(scope))
        return self._views[library]
