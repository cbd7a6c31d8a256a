"""Builds the token chart, which has one bar for each turn and shows its tokens by source against the budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ampersat import tokens
from ampersat.prompt.plan import Plan
from ampersat.settings.sources import BY_PRIORITY

WIDTH = 48
_MAX_BARS = 40
# Each part of a prompt, in the order in which it is sent, with its letter and its terminal colour.
_PARTS = (
    ("system", "S", 245),
    *((source.name, source.glyph, source.colour) for source in BY_PRIORITY if source.before_history),
    ("history", "H", 33),
    ("mention", "@", 35),
    *((source.name, source.glyph, source.colour) for source in BY_PRIORITY if not source.before_history),
    ("draft", "W", 45),
)
GLYPHS = {name: glyph for name, glyph, _ in _PARTS}
COLOURS = {name: colour for name, _, colour in _PARTS}


@dataclass(frozen=True)
class Bar:
    """One turn's bar. `sources` gives its tokens by source, and `cached` is how many the provider had cached."""

    label: str
    budget: int
    cached: int
    sources: Mapping[str, int]

    @property
    def total(self) -> int:
        return sum(self.sources.values())

    @property
    def caption(self) -> str:
        cached = f", {tokens.brief(self.cached)} cached" if self.cached else ""
        return f"{tokens.brief(self.total)} / {tokens.brief(self.budget)}{cached}"

    def cells(self) -> Iterator[tuple[str | None, bool]]:
        """Yields each column's source, or None for unused budget, and whether that column was cached."""
        whole = max(self.budget, self.total, 1)
        present = [name for name in GLYPHS if self.sources.get(name)]
        # Every source gets a column, however small it is.
        columns = [name for name in present for _ in range(max(1, round(self.sources[name] * WIDTH / whole)))]
        while len(columns) > WIDTH:
            columns.remove(max(present, key=columns.count))
        cached = round(len(columns) * min(self.cached, self.total) / max(self.total, 1))
        for column in range(WIDTH):
            yield columns[column] if column < len(columns) else None, column < cached


def bars(plan: Plan, upto: int | None = None) -> list[Bar]:
    """Returns a bar for each of the latest turns that have a record, up to turn number `upto`."""
    records = plan.snapshot.history.records
    found = [(turn, records.get(turn.reply.id or "")) for turn in plan.chat.all_turns[:upto] if turn.reply]
    return [Bar(f"turn {turn.number}", r.budget, r.cached, r.pile) for turn, r in found if r][-_MAX_BARS:]


def legend(shown: Sequence[Bar]) -> list[str]:
    """Returns the names of the sources that appear in the bars, in the order of the prompt."""
    return [name for name in GLYPHS if any(bar.sources.get(name) for bar in shown)]


def text_bars(shown: Sequence[Bar]) -> str:
    """Draws the chart with letters, for a place that cannot show colours."""
    lines = []
    for bar in shown:
        cells = list(bar.cells())
        lines.append(f"{bar.label:>9} {''.join(GLYPHS[name] if name else '·' for name, _ in cells)} {bar.caption}")
        if bar.cached:
            lines.append(f"{'':>9} {'^' * sum(cached for _, cached in cells)}")
    key = [f"{GLYPHS[name]} {name}" for name in legend(shown)] + ["^ cached"] * any(bar.cached for bar in shown)
    return "\n".join([*lines, "", "  ".join(key)])
