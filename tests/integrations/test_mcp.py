"""The official client against the real server process."""

import asyncio
import json
import os
import runpy
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import anyshell
from anyshell.integrations.mcp import as_functions, as_server

SERVER = ["-m", "anyshell", "mcp"]
TOKEN = {"Authorization": "Bearer made-up"}


async def bash(client, command, **options):
    return await client.call_tool("bash", {"command": command}, **options)


async def test_the_example(runtime):
    work = runpy.run_path(Path(__file__).parents[2] / "examples/mcp_client.py")["work"]
    assert await work(runtime) == {"stdout": "7\n", "stderr": "", "exitCode": 0}


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_progress_errors_and_cancellation_over_stdio(mode):
    server = StdioServerParameters(command=sys.executable, args=SERVER, env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert listed["read"].annotations.read_only_hint and listed["bash"].output_schema
        bad = await client.call_tool("bash", {"cmd": "ls"})
        assert bad.is_error and "unknown argument" in bad.content[0].text
        assert (await bash(client, "cat")).structured_content["stdout"] == ""

        messages = asyncio.Queue()

        async def progress(done, total, message):
            messages.put_nowait(message)

        script = "kept=yes; echo begun; sleep 60; touch late"
        call = asyncio.create_task(bash(client, script, progress_callback=progress))
        assert await messages.get() == "begun\n"
        call.cancel()
        await asyncio.wait([call])
        after = await asyncio.wait_for(bash(client, "echo $kept; ls"), 30)
        assert after.structured_content["stdout"] == "yes\n"


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_files_are_resources(mode):
    files = {f"d{n % 3}/{n}": "" for n in range(600)} | {".git/config": "", "d1.txt": "é"}
    with anyshell.open(files=files) as box:
        async with Client(as_server(box), mode=mode) as client:
            assert client.server_info.version == anyshell.__version__
            with pytest.raises(MCPError, match="Unknown tool: fly") as refused:
                await client.call_tool("fly", {})
            assert refused.value.code == -32602
            _, link = (await bash(client, r"printf '\377' > 'a b#é.png'")).content
            assert (link.name, link.mime_type) == ("a b#é.png", "image/png")
            assert (await client.read_resource(link.uri)).contents[0].blob == "/w=="
            assert (await client.read_resource("file:///workspace/d1.txt")).contents[0].text == "é"
            first = await client.list_resources()
            last = await client.list_resources(cursor=first.next_cursor)
            names = [it.name for it in first.resources + last.resources]
            assert sorted(names) == sorted({*files, link.name} - {".git/config"})
            for uri in ("file:///workspace/none", "file:///workspace/../etc/passwd", "x://d1.txt"):
                with pytest.raises(MCPError):
                    await client.read_resource(uri)


async def test_a_servers_tools_are_functions(runtime):
    from mcp.server.mcpserver import MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    shop = MCPServer("shop")

    @shop.tool(name="look-up")
    def look_up(items: list[str], each: int = 3) -> dict[str, int]:
        """What they cost."""
        if not items:
            raise ToolError("name something")
        return dict.fromkeys(items, each)

    code = "from host import *\nprint(look_up(['pen']), look_up(['ink'], each=1))\nlook_up([])"
    async with Client(shop) as client:
        with anyshell.open(runtime, functions=await as_functions(client)) as box:
            repl = anyshell.tools.python_repl(box)
            assert "look_up(items: list, each: int = None)\n    What they cost." in repl.description
            done = await repl.aio(code=code)
    assert done["output"] == "{'pen': 3} {'ink': 1}\n" and "name something" in done["error"]


def ended_by(ending, command, *words):
    """Runs a command through a server of its own, and gives what it printed."""
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "t", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "bash", "arguments": {"command": command}},
        },
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *SERVER, *map(str, words)], **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline()) if "id" in message else None
        ending(server)
        assert server.wait(60) in (0, -signal.SIGKILL)
    (block,) = answer["result"]["content"]  # that revision has no links
    return json.loads(block["text"])["stdout"]


def test_work_outlasts_the_server_however_it_ends(repo, tmp_path):
    state = tmp_path / "state.tar"
    kept = "--dir", repo, "--state", state

    def kill_once_saved(server):
        while not state.exists():
            time.sleep(0.05)
        server.kill()

    ended_by(kill_once_saved, "echo 1 > new; A=one", *kept)
    assert ended_by(lambda it: it.stdin.close(), "echo 2 >> new; echo $A", *kept) == "one\n"
    assert not (repo / "new").exists()
    ended_by(lambda it: it.terminate(), "echo 3 >> new", *kept, "--apply")
    assert (repo / "new").read_text() == "1\n2\n3\n"


async def test_a_shared_http_server_applies_when_it_stops(repo):
    with http_server("--shared", "--dir", str(repo), "--apply") as url:
        async with connected(url) as client:
            await bash(client, "echo 1 > new")
    assert (repo / "new").read_text() == "1\n"


@contextmanager
def http_server(*words):
    command = [sys.executable, *SERVER, "--http", "--port", "0", *words]
    env = {**os.environ, "ANYSHELL_MCP_TOKEN": "made-up"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stderr.readline().split()[-1]
        finally:
            process.terminate()


@asynccontextmanager
async def connected(url, **headers):
    async with (
        httpx2.AsyncClient(headers=TOKEN | headers, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client


async def sees_the_others_file(url, **headers):
    async with connected(url, **headers) as first, connected(url, **headers) as second:
        await bash(first, "touch mine")
        assert (await bash(first, "ls")).structured_content["stdout"] == "mine\n"
        return (await bash(second, "ls")).structured_content["stdout"] == "mine\n"


async def test_http_needs_a_token_checks_origin_and_keeps_clients_apart():
    with http_server("--max-clients", "3") as url:
        assert url.startswith("http://127.0.0.1:")
        for _ in range(3):  # those that left do not count against the limit
            assert not await sees_the_others_file(url)
        assert await sees_the_others_file(url, **{"anyshell-sandbox": "team"})
        for headers, status in [
            ({}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            (TOKEN | {"Origin": "https://elsewhere.test"}, 403),
            (TOKEN | {"Host": "elsewhere.test"}, 421),
        ]:
            assert httpx.post(url, json={}, headers=headers, trust_env=False).status_code == status


async def test_http_shares_when_told_and_reclaims_when_idle():
    with http_server("--shared", "--idle-timeout", "2") as url:
        assert await sees_the_others_file(url)
        await asyncio.sleep(3.5)
        async with connected(url) as client:
            assert "idle too long" in (await bash(client, "ls")).content[0].text
            assert (await bash(client, "ls")).structured_content["stdout"] == ""
