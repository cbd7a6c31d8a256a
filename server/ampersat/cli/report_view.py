"""Prints the Explain report in a terminal.

The user's text is always passed to rich as `Text`, so that none of it is read as markup.
"""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from ampersat.cli.control_characters import printable
from ampersat.prompt.explain.chart import COLOURS, legend, text_bars
from ampersat.prompt.explain.report import Report, full_texts

_STATE_STYLES = {"sent": "", "cut": "yellow", "compressed": "yellow", "denied": "red", "unresolved": "red"}


def _colour(source: str) -> str:
    return f"color({COLOURS.get(source, 245)})"


def show(report: Report, *, full: bool) -> None:
    """Prints the token chart, the table of items and the notes. With `full`, the text that is sent follows."""
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    console.print(Text.assemble((report.title, "bold"), "  ", printable(report.headline), "\n"))
    console.print(
        _coloured_chart(report) if console.color_system and not console.no_color else Text(text_bars(report.bars))
    )
    table = Table(box=None, pad_edge=False)
    for name in ("source", "what", "tokens", "state", "why"):
        table.add_column(name, justify="right" if name == "tokens" else "left", overflow="fold")
    for item in report.items:
        source, state = Text(item.source, _colour(item.source)), Text(item.state, _STATE_STYLES.get(item.state, "dim"))
        table.add_row(source, Text(printable(item.label)), f"{item.tokens:,}", state, Text(printable(item.why), "dim"))
    console.print("", table, "", *(Text(printable(note)) for note in report.notes), sep="\n")
    for title, text in full_texts(report) if full else ():
        console.print(Text(f"\n── {title} ──", "bold"))
        console.file.write(f"{printable(text)}\n")


def _coloured_chart(report: Report) -> Text:
    """Returns the token chart in colour, with its legend."""
    chart = Text()
    for bar in report.bars:
        chart.append(f"{bar.label:>9} ")
        for source, cached in bar.cells():
            chart.append("·" if not source else "▒" if cached else "█", _colour(source) if source else "dim")
        chart.append(f" {bar.caption}\n")
    for source in legend(report.bars):
        chart.append("█", _colour(source)).append(f" {source}  ")
    return chart.append("▒ cached" if any(bar.cached for bar in report.bars) else "")
