"""Drives `hindlog mcp` with the official Python client: three sessions to L5, over both transports.

usage: mcp_client.py HINDLOG
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import Implementation, TextContent

HINDLOG = sys.argv[1]


async def call(client: Client, tool: str, **arguments: Any) -> str:
    result = await client.call_tool(tool, arguments)
    block = result.content[0]
    assert isinstance(block, TextContent) and not result.is_error, result
    return block.text


async def close_the_loop(server: str | StdioServerParameters, agent: str, mode: str) -> None:
    async with Client(server, client_info=Implementation(name=agent, version="1"), mode=mode) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        assert tools[0] == "halo_observe" and "history_route" in tools, tools

        async def log(kind: str, session: str, *uses: str, **members: str) -> str:
            text = await call(client, f"halo_{kind}", summary=f"a {kind}", session=session, uses=uses, **members)
            reply = json.loads(text)
            assert reply["agent"] == agent, reply
            return str(reply["id"])

        memory = await log("remember", "one", await log("observe", "one"))
        act = await log("act", "two", await log("recall", "two", memory), trigger="self")
        lesson = await log("remember", "two", act, await log("outcome", "two", about=act))
        revision = await log("revise", "two", lesson, target="schedule", made_by="agent", governance="approved")
        await log("act", "three", revision, trigger="request")

        assert (await client.call_tool("halo_recall", {"summary": "x", "uses": ["e0"]})).is_error
        assert len((await call(client, "halo_trace")).splitlines()) == 8
        report = await call(client, "halo_report")
        assert "supports L5" in report and "Connected chain" in report, report


def hindlog(*arguments: str) -> None:
    subprocess.run([HINDLOG, *arguments], check=True, stdout=subprocess.DEVNULL)


def drive(servers: dict[str, str | StdioServerParameters]) -> None:
    for transport, server in servers.items():
        # `auto` takes the protocol without a handshake, and `legacy` the one with it.
        for mode in ("auto", "legacy"):
            agent = f"{transport}-{mode}"
            asyncio.run(close_the_loop(server, agent, mode))
            hindlog("halo", "report", agent, "--min-level", "5")
            print(f"{agent}: L5")


with tempfile.TemporaryDirectory() as folder:
    os.environ.update(HINDLOG_STORE=f"{folder}/store", HINDLOG_STATE=f"{folder}/state", NO_PROXY="127.0.0.1")
    os.environ.pop("HALO_TOKEN", None)
    hindlog("init")
    stdio = StdioServerParameters(command=HINDLOG, args=["mcp"], env=dict(os.environ))
    with subprocess.Popen([HINDLOG, "--json", "mcp", "--http", "--port", "0"], stdout=subprocess.PIPE) as http:
        try:
            assert http.stdout
            url = json.loads(http.stdout.readline())["url"]
            assert url.endswith(f"/{Path(folder, 'store/mcp-token').read_text().strip()}/mcp"), url
            drive({"stdio": stdio, "http": url})
        finally:
            http.terminate()
    assert http.returncode == 0, http.returncode
    hindlog("checkpoint")
    hindlog("verify")
