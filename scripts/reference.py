"""The parts of the manual that are made from the source. `./dev docs` writes them."""

import json
import re
from pathlib import Path

import click
from msgspec import inspect

from ampersat.cli.group import ampersat
from ampersat.settings.layers import FRONT_MATTER_KEYS, SHARED_KEYS
from ampersat.settings.provider import Provider
from ampersat.settings.schema import Settings
from ampersat.settings.sources import SOURCE_NAMES

DOCS = Path(__file__).parents[1] / "docs"
_MADE = re.compile(r"(?s)(<!-- made by ./dev docs -->\n).*(<!-- end -->)")


def _rows(struct, prefix=""):
    for field in inspect.type_info(struct).fields:
        kind = field.type.types[0] if isinstance(field.type, inspect.UnionType) else field.type
        if isinstance(kind, inspect.StructType):
            yield from _rows(kind.cls, f"{field.name}.")
        elif isinstance(kind, inspect.Metadata):
            choices = kind.type.values if isinstance(kind.type, inspect.LiteralType) else ()
            meaning = kind.extra_json_schema["description"]
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}." * bool(choices)
            unset = field.default in (None, (), inspect.NODEFAULT)
            default = "" if unset else "all" if field.default == SOURCE_NAMES else f"`{json.dumps(field.default)}`"
            yield prefix + field.name, default, meaning


def _who(key):
    if key in FRONT_MATTER_KEYS:
        return "project, chat"
    return "project" if key.partition(".")[0] in SHARED_KEYS and key != "privacy.allow" else ""


def settings():
    return [
        "## Keys\n",
        "| Key | Default | Meaning | Also set by |\n|---|---|---|---|",
        *(f"| `{key}` | {default} | {meaning} | {_who(key)} |" for key, default, meaning in _rows(Settings)),
        "\n## Keys of `[providers.NAME]`\n",
        "| Key | Meaning |\n|---|---|",
        *(f"| `{key}` | {meaning} |" for key, _, meaning in _rows(Provider)),
    ]


def commands(group=ampersat, parent=None):
    context = parent or click.Context(group, info_name="ampersat", terminal_width=100)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = click.Context(command, context, name, help_option_names=[])
        if isinstance(command, click.Group):
            yield from commands(command, inner)
        else:
            yield f"## {inner.command_path}\n\n```text\n{command.get_help(inner)}\n```\n"


def pages():
    """Each page as it should be."""
    for name, lines in (("settings.md", settings()), ("command-line.md", commands())):
        made = "\n".join(lines).rstrip()
        yield DOCS / name, _MADE.sub(lambda m, made=made: f"{m[1]}\n{made}\n\n{m[2]}", (DOCS / name).read_text("utf-8"))


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
