"""Knows whether the packages that run models on this machine are installed. Some platforms have no build of them."""

import importlib.util
from dataclasses import dataclass

from ampersat.errors import ModelError


@dataclass(frozen=True)
class Engine:
    """A package that Ampersat can do without. `purpose` is what needs it, and `remedy` is what to use instead."""

    package: str
    purpose: str
    remedy: str

    @property
    def absence(self) -> str | None:
        """The message that says what is absent and what to do, or None if the package is installed."""
        if importlib.util.find_spec(self.package):
            return None
        return f"{self.purpose} needs {self.package}, which is not installed (some platforms lack it); {self.remedy}"

    def require(self) -> None:
        """Raises ModelError if the package is not installed."""
        if absence := self.absence:
            raise ModelError(absence)


CHAT_ENGINE = Engine("mistralrs", "the embedded model", "choose another model with `ampersat setup model`")
EMBEDDING_ENGINE = Engine(
    "onnxruntime",
    "the embedding model",
    "set `embeddings` to a provider's model, or take `vectors` out of `sources`",
)
