"""The privacy gate, which refuses denied files and masks secrets.

Text meets it twice. On the way in, `check`, `mask` and `clean` treat each text whole, before anything cuts it, so that
the editor shows what will be sent. On the way out, `release` treats all that is about to leave, and returns the only
type that a way out accepts.
"""

import copy
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import InitVar, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar, final

from ampersat.decoding import well_formed
from ampersat.errors import DeniedError
from ampersat.libraries.library import SCHEME, Library, without_version
from ampersat.privacy.denials import Denials, RootNames
from ampersat.privacy.fields import Quoting, Role, rewritten
from ampersat.privacy.hook import Hook, HookRunner
from ampersat.privacy.masks import Secret, masked, through_colours
from ampersat.privacy.patterns import MaskPatterns
from ampersat.privacy.sealed_names import is_sealed, sealed
from ampersat.settings.schema import Privacy

if TYPE_CHECKING:
    from ampersat.privacy.printed_files import Screened

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
_MAX_REMEMBERED = 50_000
_UNCHECKABLE = "it is gone and its name was masked, so it cannot be checked against the denied files"


class _Seal:
    """Only this module has one, so only the gate can make a Released."""


@final
@dataclass(frozen=True)
class Released(Generic[T_co]):
    """A value that may leave. Every function that sends, copies, prints or records text takes this type.

    `withheld` are the relpaths of the denied files whose parts were taken out of it.
    """

    value: T_co
    withheld: tuple[str, ...]
    seal: InitVar[_Seal]


@dataclass(frozen=True)
class Policy:
    """All that a gate is made from, apart from the rules that folders hold.

    `tops` are the root folders and the projects around them. `known` are the secrets from their `.env` files.
    """

    tops: tuple[Path, ...]
    privacy: Privacy = field(default_factory=Privacy)
    hooks: tuple[Hook, ...] = ()
    known: tuple[str, ...] = field(default=(), repr=False)


class Gate:
    """Applies one Policy to paths and to text. Its answers never change: new settings make a new gate.

    `tracked` lists the files that git tracks under a folder. What the hooks printed for an `earlier` gate is kept.
    If the project's own rules cannot be read, `fault` says why, and all of its files are denied.
    """

    def __init__(
        self, roots: RootNames, policy: Policy, tracked: Callable[[Path], Iterable[Path]], earlier: "Gate | None" = None
    ) -> None:
        # The finders compile many patterns, which the server should not wait for when it starts.
        from ampersat.privacy.printed_files import PrintedFiles

        self.policy = policy
        self._roots = roots
        self._denials = Denials(roots, policy.privacy, policy.tops)
        self.fault = self._denials.fault
        self._patterns = MaskPatterns(policy.privacy.mask_patterns)
        self._printed = PrintedFiles(self._denials, policy.tops, tracked)
        same_hooks = earlier and earlier.policy.hooks == policy.hooks
        self._hooks: HookRunner = earlier._hooks if earlier and same_hooks else HookRunner(policy.hooks)
        self._without_secrets: set[tuple[int, int]] = set()
        self._for_libraries: dict[RootNames, Gate] = {}

    def for_library(self, roots: RootNames) -> "Gate":
        """Returns this gate for the roots of a library, whose files it also knows by their `lib:` relpaths."""
        if roots not in self._for_libraries:
            gate = copy.copy(self)
            gate._roots = roots
            self._for_libraries.setdefault(roots, gate)
        return self._for_libraries[roots]

    def is_for(self, policy: Policy) -> bool:
        """Returns whether a new gate for this policy would give the same answers, so that this one can be kept."""
        return policy == self.policy and self._denials.is_current()

    def refusal(self, path: Path) -> str | None:
        """Returns why an absolute path is refused, or None. It goes by the name alone, and follows no link."""
        reason = self._denials.refusal(path)
        return reason or self._refusal_in_library(self._roots.relpath(path)) if self._roots.library else reason

    def library_refusal(self, library: Library) -> str | None:
        """Returns why all of a library is refused, or None."""
        # A pattern such as `acme/` matches only what is inside the folder.
        name = library.only or "_"
        return self._denials.refusal(library.folder / name) or self._refusal_in_library(library.prefix + name)

    def _refusal_in_library(self, relpath: str) -> str | None:
        """Judges a `lib:` relpath as if it were the project's own, so that a rule holds wherever a library lies."""
        names = dict.fromkeys((relpath, without_version(relpath)) if relpath.startswith(SCHEME) else ())
        return next(
            filter(None, (self._denials.refusal(top / name) for top in self.policy.tops for name in names)), None
        )

    def check(self, path: Path) -> Path:
        """Returns the resolved path. Raises DeniedError if either that or the given path is refused."""
        resolved = Path(os.path.realpath(path))
        for name in dict.fromkeys((path, resolved)):
            if reason := self.refusal(name):
                target = "" if name == path else f" (a link to {self._roots.relpath(name)})"
                raise DeniedError(f"{self._roots.relpath(path)}{target} is not sent: {reason}")
        return resolved

    def denied_among(self, relpaths: Iterable[str]) -> dict[str, str]:
        """Returns those of the files that a text quotes which are denied, each with a message for the user."""
        reasons = {
            relpath: _UNCHECKABLE
            if is_sealed(relpath)
            else self.refusal(self._roots.path(relpath)) or self._refusal_in_library(relpath)
            for relpath in relpaths
        }
        return {relpath: f"{relpath} is not sent: {reason}" for relpath, reason in reasons.items() if reason}

    def mask(self, text: str) -> str:
        """Masks secrets and the patches of denied files. It keeps the number of lines, and runs no hook."""
        key = hash(text), len(text)
        if key in self._without_secrets:
            return text
        whole = well_formed(text)
        result = masked(whole, through_colours(whole, self._secrets))
        if len(self._without_secrets) >= _MAX_REMEMBERED:
            self._without_secrets.clear()
        if result == text:
            self._without_secrets.add(key)
        return result

    def mask_all(self, value: T) -> T:
        """Masks every string in a value, except the true names of files. It runs no hook."""
        return rewritten(value, lambda text, role: text if role is Role.FILE else self.mask(text))

    def screen(self, text: str, folder: Path | None = None, command: str = "") -> "Screened":
        """Masks all that git printed for denied files in text of unknown origin, and finds the other files it quotes.

        A program's output comes with the `folder` that it ran in, and its `command` if that is known. Text without a
        folder is the user's own, and may hold a paste.
        """
        return self._printed.screen(text, folder, command)

    def clean(self, value: T) -> T:
        """Masks every string in a value that has just been read, and runs the hooks once on those that are new."""
        return self._hooked(self.mask_all(value), self._hooks.whole)

    def release(self, value: T) -> Released[T]:
        """Lets a value leave: withholds the parts that quote denied files, masks every string, and runs the hooks.

        They run once, on the lines that did not pass them on the way in, such as those with paths.
        """
        withheld: dict[str, str] = {}

        def allowed(part: Quoting) -> Quoting:
            withheld.update(denied := self.denied_among(part.files))
            return part.withheld() if denied else part

        def mask(text: str, role: Role) -> str:
            return sealed(text, self.mask(text)) if role is Role.FILE else self.mask(text)

        value = self._hooked(rewritten(value, mask, allowed), self._hooks.new_lines)
        return Released(value, tuple(withheld), _Seal())

    def _hooked(self, value: T, hook: Callable[[Iterable[str]], dict[str, str]]) -> T:
        if not self.policy.hooks:
            return value
        texts: dict[str, None] = {}

        def collect(text: str, role: Role) -> str:
            if text and role is Role.TEXT:
                texts[text] = None
            return text

        rewritten(value, collect)
        outputs = hook(texts)
        return rewritten(value, lambda text, role: outputs[text] if text and role is Role.TEXT else text)

    def _secrets(self, text: str) -> Iterator[Secret]:
        from ampersat.privacy.known_secrets import find_known
        from ampersat.privacy.secrets import find_secrets

        yield from self._printed.denied_patches(text)
        if self.policy.privacy.mask:
            yield from find_secrets(text)
            yield from find_known(text, self.policy.known)
        yield from self._patterns.find(text)
