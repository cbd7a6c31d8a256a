"""Lists the sources of automatic context. Each one's code is the module of its name in `ampersat.context.sources`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceInfo:
    """What the settings, the budget and the token chart need to know of a source, without importing it."""

    name: str
    help: str
    priority: int
    """A source with a lower number gets room first, and so is dropped last."""
    share: float
    """The fraction of the room for automatic context that it may take when there are search results to fit too."""
    glyph: str
    """Its letter in the token chart."""
    colour: int
    """Its colour in the token chart, from a terminal's 256."""
    before_history: bool = False
    """Whether it is sent with the system prompt, where a provider can cache it."""


SOURCES = (
    SourceInfo("rules", "Instruction files, and the rules that apply to this turn.", 1, 1.0, "R", 141, True),
    SourceInfo("memory", "Memory notes that share words with the draft.", 6, 0.15, "m", 169),
    SourceInfo("search", "Passages found by the draft's words.", 8, 1.0, "s", 208),
    SourceInfo("vectors", "Passages found by the draft's meaning.", 9, 1.0, "v", 167),
    SourceInfo("graph", "Code that is linked to what is mentioned.", 7, 0.1, "g", 73),
    SourceInfo("codemap", "A short map of the project.", 2, 1.0, "C", 97, True),
    SourceInfo("environment", "The folder, the branch and the time.", 3, 1.0, "e", 137),
    SourceInfo("open_files", "The files that are open in the editor.", 5, 0.35, "o", 178),
    SourceInfo("recent_edits", "What you changed lately.", 4, 0.1, "r", 173),
)
SOURCE_NAMES = tuple(source.name for source in SOURCES)
BY_PRIORITY = tuple(sorted(SOURCES, key=lambda source: source.priority))
