"""The tool that shows where a name is defined and used."""

from ampersat.chat.mentions import mention_at
from ampersat.tools.reach import Reach
from ampersat.tools.tool import CallError, Definition, Result, spec


def run(reach: Reach, name: str) -> Result:
    from ampersat.context.mentions.symbol import KIND

    mention = mention_at(f"@#{name.strip()}", 0)
    reading = KIND.read(mention, reach.scope) if mention else None
    if not reading or not reading.attachments:
        raise CallError(f"no definition of {name} was found; try grep")
    return Result("\n".join(f"{attachment.label}\n{attachment.text}" for attachment in reading.attachments))


TOOL = Definition(
    spec("find_symbol", "Show the definition and uses of a name, such as parse or Session.refresh.", {"name": str}),
    "Finding",
    run,
)
