"""Runs the MCP server on standard input and output."""

import asyncio
import contextlib
import functools
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ampersat import __version__
from ampersat.app import App
from ampersat.crashes import record_crash
from ampersat.mcp.descriptions import INSTRUCTIONS, SPECS
from ampersat.privacy.gate import Released

if TYPE_CHECKING:
    from ampersat.mcp.calls import Answer, Calls

# Hosts use these to run a call without asking the user.
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)


def serve(folder: Path | None) -> None:
    """Serves the project around `folder`, or the working directory, until the input ends or a signal comes."""
    asyncio.run(_run(App(), folder))


async def _run(app: App, folder: Path | None) -> NoReturn:
    serving, stopped = asyncio.create_task(_serve(_server(app, folder))), asyncio.Event()
    serving.add_done_callback(lambda _: stopped.set())
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    await stopped.wait()
    await app.close()
    if error := serving.done() and serving.exception():
        print(f"error: {record_crash(error, 'serving MCP')}", file=sys.stderr, flush=True)
    # After a signal, a thread of the SDK is still blocked on the host's pipe, and a normal exit would wait for it.
    os._exit(bool(error))


async def _serve(server: Server[Any]) -> None:
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* ConnectionError:
        # The host has gone without waiting for an answer.
        pass


def _server(app: App, folder: Path | None) -> Server[Any]:
    @functools.cache
    def calls() -> "Calls":
        """A host starts its servers with every session, so nothing is loaded or indexed before the first call."""
        from ampersat.mcp.calls import Calls

        return Calls(app, folder)

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=s.name, description=s.description, input_schema=dict(s.schema), annotations=_READ_ONLY)
                for s in SPECS
            ]
        )

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        return _result(await calls().answer(params.name, params.arguments or {}))

    return Server(
        "ampersat", version=__version__, instructions=INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _result(answer: Released["Answer"]) -> types.CallToolResult:
    """This is the only way out to the agent for anything of the user's."""
    return types.CallToolResult(content=[types.TextContent(text=answer.value.text)], is_error=answer.value.is_error)
