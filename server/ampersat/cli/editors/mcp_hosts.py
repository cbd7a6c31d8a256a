"""The lines that add `ampersat mcp` to the programs that run coding agents, which MCP calls hosts."""

import json
import os
import shlex
import subprocess

from ampersat.cli.editors.snippet import config_home

HOSTS = ("claude", "codex", "gemini", "copilot", "vscode", "cursor", "opencode")


def lines(host: str, program: str) -> str:
    """Returns a comment that says what to do, and under it a command or a file's text."""
    server = [program, "mcp"]
    # An editor may start a server in any folder, so it is told which one.
    in_editor = {"type": "stdio", "command": program, "args": ["mcp", "${workspaceFolder}"]}
    return {
        "claude": _command("Claude Code", "claude mcp add --scope user ampersat --", server),
        "codex": _command("Codex", "codex mcp add ampersat --", server),
        "gemini": _command("Gemini CLI", "gemini mcp add --scope user ampersat", server),
        "copilot": _command("GitHub Copilot CLI", "copilot mcp add ampersat --", server),
        "vscode": _file("Copilot in VS Code", "the project's .vscode/mcp.json", "servers", in_editor),
        "cursor": _file("Cursor", "the project's .cursor/mcp.json", "mcpServers", in_editor),
        "opencode": _file(
            "opencode", str(config_home() / "opencode" / "opencode.json"), "mcp", {"type": "local", "command": server}
        ),
    }[host]


def _command(title: str, adding: str, server: list[str]) -> str:
    return f"# {title}: run\n{adding} {subprocess.list2cmdline(server) if os.name == 'nt' else shlex.join(server)}"


def _file(title: str, file: str, key: str, entry: object) -> str:
    return f"# {title}: add to {file}\n{json.dumps({key: {'ampersat': entry}}, ensure_ascii=False)}"
