"""Reads agents, which are named system prompts in the project or the user's folder. The `agent` setting picks one."""

import difflib
from pathlib import Path

from ampersat.context.rules.header import split_header
from ampersat.errors import SettingsError
from ampersat.project.config_files import files_in, read_project_file, read_user_file
from ampersat.project.project import Project
from ampersat.project.scope import Scope
from ampersat.settings.home import config_folder


def agents(project: Project) -> dict[str, Path]:
    """Returns each agent's file by its name. A project's agent overrides the user's agent of the same name."""
    folders = (_user_folder(), project.store.root / ".ampersat" / "agents")
    return {f.relative_to(top).with_suffix("").as_posix(): f for top in folders for f in files_in(top, ".md")}


def agent_prompt(scope: Scope) -> str | None:
    """Returns the chosen agent's system prompt, or None if none is chosen.

    Raises SettingsError if the agent does not exist or its file is empty.
    """
    if not (name := (scope.settings.agent or "").strip()):
        return None
    known = agents(scope.project)
    path = known.get(name) or {key.casefold(): file for key, file in known.items()}.get(
        name.casefold().removesuffix(".md")
    )
    if path is None:
        near = difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {near[0]}?" if near else f"write its prompt in .ampersat/agents/{Path(name).stem}.md"
        raise SettingsError(f"there is no agent {name}; {advice}")
    file = read_user_file(path, scope) if path.is_relative_to(_user_folder()) else read_project_file(path, scope)
    if not (prompt := split_header(file.text)[1].strip()):
        raise SettingsError(f"{file.relpath} is empty; write the agent's system prompt in it")
    return prompt


def _user_folder() -> Path:
    return config_folder() / "agents"
