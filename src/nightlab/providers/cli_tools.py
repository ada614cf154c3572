"""A script that offers nightlab's tools to a vendor's CLI over MCP, for one turn.

Its argument is the file that lists the tools.
It runs nothing. nightlab reads the calls from the CLI's output, journals them, and gives the results in the next run.
It starts for every turn, so it does without the mcp package, which takes a second to import.
"""

import json
import sys

_LATER = "Noted. Its result comes in the next message."


def main(listing: str) -> None:
    with open(listing) as file:
        tools = json.load(file)
    server = {"name": "nightlab", "version": "1"}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": server},
        "ping": {},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": _LATER}]},
    }
    for message in map(json.loads, sys.stdin.buffer):
        if "id" in message:
            result = results.get(message.get("method"))
            answer = {"error": {"code": -32601, "message": "No such method"}} if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
