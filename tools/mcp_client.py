"""Makes the tool calls that arrive on stdin, one a line, with the official Python client."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult


async def confirm(context: object, params: object) -> ElicitResult:
    return ElicitResult(action="accept", content={"answer": "The goal as the user put it"})


async def main(program: str) -> None:
    server = StdioServerParameters(command=program, args=["mcp", "serve"], env=dict(os.environ))
    async with Client(server, elicitation_callback=confirm) as client:
        await client.list_tools()
        print(f"protocol {client.protocol_version}", file=sys.stderr)
        while line := await asyncio.to_thread(sys.stdin.readline):
            result = await client.call_tool(**json.loads(line))
            print(result.model_dump_json(by_alias=True), flush=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
