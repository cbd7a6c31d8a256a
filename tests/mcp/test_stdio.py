import json
import signal
import subprocess
import sys

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.mcp_host import McpHost
from tests.support.sandbox import AMPERSAT

FEES = {"fees.py": "def late_fee(days):\n    return days * 3\n"}


async def test_the_official_client_lists_and_calls_the_tools_with_no_model_set_up(sandbox):
    sandbox.settings(model=None, providers=None, sources=None)
    sandbox.commit(FEES)
    started = StdioServerParameters(
        command=AMPERSAT, args=["mcp"], cwd=sandbox.root, env={"AMPERSAT_HOME": str(sandbox.home)}
    )
    async with Client(started) as client:
        listed = (await client.list_tools()).tools
        result = await client.call_tool("context", {"question": "How is the late fee worked out?"})
    assert [tool.name for tool in listed] == ["context", "search", "find_symbol", "read_file"]
    assert all(tool.annotations.read_only_hint for tool in listed)
    assert "days * 3" in result.content[0].text and not result.is_error


def test_nothing_is_indexed_before_the_first_call_and_no_port_is_ever_open(sandbox):
    sandbox.commit(FEES)
    with McpHost(sandbox.root) as host:
        assert "`context`" in host.hello["instructions"] and host.ask("tools/list")["result"]["tools"]
        assert [path.name for path in sandbox.home.iterdir()] == ["config.toml"] and not host.process.children()
        host.call("search", query="late fee")
        assert not any(process.net_connections() for process in (host.process, *host.process.children()))
    assert host.process.returncode == 0 and host.log == ""


def test_bad_messages_get_errors_and_the_server_goes_on(sandbox):
    sandbox.commit(FEES)
    with McpHost(sandbox.root) as host:
        for line in (b"", b"{", b"\xff\xfe", b"[]", b"12", b'{"jsonrpc": "2.0", "id": {}}', b"[" * 100_000):
            host.write(line)
        assert "error" in host.ask("no/such")
        assert "error" in host.ask("tools/call")
        assert "error" in host.ask("tools/call", name="search", arguments=[])
        assert "question is missing" in json.dumps(host.ask("tools/call", name="context"))
        assert "days * 3" in host.call("find_symbol", name="late_fee")


@pytest.mark.parametrize("ending", ["input", "signal", "hang-up"])
def test_it_ends_with_all_its_children_even_in_the_middle_of_a_call(sandbox, ending):
    sandbox.commit(FEES)
    with McpHost(sandbox.root) as host:
        host.call("context", question="@fees.py#late_fee")
        children = host.process.children(recursive=True)
        host.post("tools/call", id="last", params={"name": "search", "arguments": {"query": "late fee"}})
        if ending == "signal":
            host.process.send_signal(signal.SIGTERM)
            host.process.wait(60)
        elif ending == "hang-up":
            host.process.stdout.close()
    assert host.process.returncode == 0 and children and psutil.wait_procs(children, 30)[1] == []


def test_a_server_that_starts_in_the_home_folder_asks_for_the_projects_folder(sandbox, monkeypatch):
    sandbox.commit(FEES)
    monkeypatch.setenv("HOME", str(sandbox.root.parent))
    with McpHost(sandbox.root.parent) as host:
        assert "put the project's folder after `ampersat mcp`" in host.call("search", query="late fee", fails=True)
    with McpHost(sandbox.root.parent, "project") as host:
        assert "days * 3" in host.call("search", query="late fee")


def test_listing_the_commands_does_not_import_the_sdk():
    code = "import sys; from ampersat.cli.group import ampersat; ampersat.main(['--help'], standalone_mode=False)"
    printed = subprocess.check_output([sys.executable, "-c", f"{code}; print('mcp' in sys.modules)"], text=True)
    assert " mcp " in printed and printed.endswith("False\n")
