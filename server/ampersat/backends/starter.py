"""The embedded model, as far as it can be known without loading it."""

from ampersat.backends.interface import Model
from ampersat.backends.providers import EMBEDDED
from ampersat.settings.provider import Provider


def embedded_model(name: str, provider: Provider) -> Model:
    return Model(EMBEDDED, name, 4096, "the default", 1024, embedded=True, settings=provider, free=True)
