"""Writes the parts of the manual and the VS Code manifest that come from the source. `./dev docs` runs it."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import click
from msgspec import NODEFAULT, inspect

from ampersat.cli.group import ampersat
from ampersat.settings.layers import FRONT_MATTER_KEYS, SHARED_KEYS
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings
from ampersat.settings.sources import SOURCE_NAMES

DOCS = Path(__file__).parents[1] / "docs"
MANIFEST = DOCS.parent / "clients" / "vscode" / "package.json"
_SOURCES_ENUM = re.compile(r'("sources": \{[^\]]*"enum": \[\n)[^\]]*"')
_START, _END = "<!-- made by ./dev docs -->\n", "<!-- end -->"


def _rows(struct: type, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Yields each setting's name, default and meaning."""
    for field in cast(inspect.StructType, inspect.type_info(struct)).fields:
        kind = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        if isinstance(kind, inspect.StructType):
            yield from _rows(kind.cls, f"{field.name}.")
        elif isinstance(kind, inspect.Metadata):
            choices = kind.type.values if isinstance(kind.type, inspect.LiteralType) else ()
            meaning = (kind.extra_json_schema or {})["description"]
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}." * bool(choices)
            unset = field.default in (None, (), NODEFAULT)
            default = "" if unset else "all" if field.default == SOURCE_NAMES else f"`{json.dumps(field.default)}`"
            yield prefix + field.name, default, meaning


def _who(key: str) -> str:
    if key in FRONT_MATTER_KEYS:
        return "project, chat"
    return "project" if key.partition(".")[0] in SHARED_KEYS and key != "privacy.allow" else ""


def settings() -> list[str]:
    return [
        "## Keys\n",
        "| Key | Default | Meaning | Also set by |\n|---|---|---|---|",
        *(f"| `{key}` | {default} | {meaning} | {_who(key)} |" for key, default, meaning in _rows(Settings)),
        "\n## Keys of `[providers.NAME]`\n",
        "| Key | Meaning |\n|---|---|",
        *(f"| `{key}` | {meaning} |" for key, _, meaning in _rows(Provider)),
    ]


def commands(group: click.Group = ampersat, parent: click.Context | None = None) -> Iterator[str]:
    context = parent or click.Context(group, info_name="ampersat", terminal_width=100)
    for name in group.list_commands(context):
        command = cast(click.Command, group.get_command(context, name))
        inner = click.Context(command, context, name, help_option_names=[])
        if isinstance(command, click.Group):
            yield from commands(command, inner)
        else:
            yield f"## {inner.command_path}\n\n```text\n{command.get_help(inner)}\n```\n"


def pages() -> Iterator[tuple[Path, str]]:
    """Yields each file with the text that it should have."""
    for name, lines in (("settings.md", settings()), ("command-line.md", commands())):
        made = "\n".join(lines).rstrip()
        before, _, rest = (DOCS / name).read_text("utf-8").partition(_START)
        yield DOCS / name, f"{before}{_START}\n{made}\n\n{_END}{rest.partition(_END)[2]}"
    names = ",\n".join(f'{" " * 18}"{name}"' for name in SOURCE_NAMES)
    yield MANIFEST, _SOURCES_ENUM.sub(rf"\g<1>{names}", MANIFEST.read_text("utf-8"))


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
