"""Reads a call: a line such as `/review the cart`, which is sent as the text of the prompt file that it names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from ampersat.chat.body import Body, unescape
from ampersat.chat.mentions import Mention
from ampersat.context.kind import Location, Reading
from ampersat.context.prompts.catalog import SKILL, PromptFile, folded, prompt_files
from ampersat.context.prompts.placeholders import Filled, Given, fill
from ampersat.context.prompts.template import Template, read_template
from ampersat.errors import DeniedError, UnreadableError
from ampersat.notice import Notice
from ampersat.privacy.fields import FileNames, Local, Verbatim
from ampersat.project.scope import Scope
from ampersat.wording import list_some, shortened


@dataclass(frozen=True)
class Call(Reading):
    """The reading of a line that calls a prompt file. Its `length` covers the slash and the name.

    Only a call that is sent again from its record has `attachments`. In any other, they come from its `mentions`.
    """

    text: str = ""
    """What is sent in the line's place."""
    path: FileNames[str | None] = None
    """The relpath of the prompt file, unless it comes with Ampersat."""
    topic: Local[str] = ""
    """What the call is about, for automatic context: the description and the arguments, without the boilerplate."""
    mentions: Verbatim[tuple[Mention, ...]] = ()
    """The file's own mentions. Their offsets are into `written`."""
    written: Verbatim[str] = ""
    """`text` as it was before the gate, which may change its length. It must be released before it leaves."""
    is_projects: bool = False
    """Whether the file is the project's, and so may have come with a cloned repository."""


def name_of(line: Mention) -> str:
    """Returns the name that a line calls, with its slash."""
    return line.typed.split()[0]


def file_called(line: Mention, scope: Scope) -> PromptFile | None:
    return prompt_files(scope).get(folded(name_of(line)[1:]))


def read_call(line: Mention, body: Body, scope: Scope, *, has_input: bool = False) -> Reading:
    """Reads one of `body.calls`. It is text if no file has its name. `has_input` says that there is piped input."""
    name = name_of(line)
    if not (file := file_called(line, scope)):
        return Reading(len(name), "text")
    try:
        template = read_template(file, scope)
    except (DeniedError, UnreadableError) as error:
        state = Reading.failed(len(name), error).state
        notice = Notice(state, f"{name} is sent as plain text: {error}")
        return Reading(len(name), state, notices=(notice,), location=Location(file.path))
    arguments = unescape(line.typed[len(name) :].strip())
    has_mentions = has_input or any(mention.is_deliberate for mention in body.mentions)
    filled = fill(template, Given(arguments, has_mentions, has_input or body.words != name), scope)
    text = filled.text + _where_its_files_are(file, scope)
    usage = template.argument_hint and f"{name} {shortened(template.argument_hint)}"
    return Call(
        len(name),
        notices=tuple(_notices(name, template, filled)),
        location=Location(file.path),
        about=" · ".join(filter(None, (shortened(template.description, 300), usage, template.relpath or "built in"))),
        text=text,
        path=template.relpath,
        topic=f"{template.description} {arguments}".strip() if template.description else filled.text,
        mentions=filled.mentions,
        written=text,
        is_projects=file.owner == "project",
    )


def _where_its_files_are(file: PromptFile, scope: Scope) -> str:
    """A skill names its other files by paths relative to itself, and expects the model to read those that it needs."""
    folder = file.path.parent
    if file.dialect != "skill" or not scope.workspace.roots.holding(folder):
        return ""
    _, folders, names = next(os.walk(folder), ("", [], [SKILL]))
    relpath = scope.workspace.roots.relpath(folder)
    return f"\n\nThis skill's other files are in `{relpath}/`." if folders or names != [SKILL] else ""


def _notices(name: str, template: Template, filled: Filled) -> Iterator[Notice]:
    if filled.commands:
        commands = list_some([f"`{shortened(command, 40)}`" for command in filled.commands], 3)
        advice = "to send a command's output, mention it, as with @$diff or @>last"
        yield Notice("prompt", f"{name} has shell commands, which are never run: {commands}; {advice}")
    if filled.unfilled:
        placeholders = list_some([shortened(each, 40) for each in filled.unfilled])
        how = "add name=value to the line" if template.file.dialect == "copilot" else "add its arguments"
        advice = "open or mention the file" if all(p.startswith("${file") for p in filled.unfilled) else how
        yield Notice("prompt", f"{name} has no value for {placeholders}, and sends that as written; {advice}", "info")
    if template.model not in ("", "inherit"):
        model = shortened(template.model, 40)
        yield Notice("prompt", f"{name} asks for the model {model}, but a prompt file cannot choose one", "info")
