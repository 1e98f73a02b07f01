"""The official MCP client against `anyshell mcp`, as an editor or a desktop app would start it.

python examples/mcp_client.py
"""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def work(runtime="memory"):
    words = ["-m", "anyshell", "mcp", "--runtime", runtime]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    async with Client(server) as client:
        await client.call_tool("write", {"path": "numbers.txt", "content": "3\n4\n"})
        added = await client.call_tool("bash", {"command": "awk '{n += $1} END {print n}' *.txt"})
        return added.structured_content


if __name__ == "__main__":
    print(asyncio.run(work()))
