"""Finding names from a few typed characters."""

from collections.abc import Sequence


class Matcher:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = list(names)

    def search(self, query: str, limit: int) -> list[str]:
        from rapidfuzz import fuzz, process

        if not query:
            return self._names[:limit]
        found = process.extract(
            query, self._names, scorer=fuzz.WRatio, processor=str.lower, limit=limit, score_cutoff=60
        )
        return [name for name, _, _ in found]
