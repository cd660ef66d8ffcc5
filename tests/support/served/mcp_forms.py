"""An MCP server with a tool for each form of result, and one that does what its query says. A port makes it HTTP."""

import json
import os
import sys
import time

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import EmbeddedResource, TextResourceContents

server = MCPServer("forms", log_level="ERROR")
HITS = [
    {"id": "a", "doc": "a.md", "text": "A laptop can be returned within thirty days.", "tags": ["returns"]},
    {"id": "b", "doc": "b.md", "text": "Express shipping arrives on the next working day.", "tags": []},
]


def first(query, limit):
    return [] if query == "nothing" else HITS[:limit] if query == "both" else HITS[:1]


@server.tool()
def structured_list(query: str, limit: int = 5) -> list[dict]:
    """Search the handbook."""
    return first(query, limit)


@server.tool()
def structured_object(query: str, limit: int = 5) -> dict[str, list]:
    return {"hits": first(query, limit)}


@server.tool()
def wrapped_json(query: str, limit: int = 5) -> str:
    return json.dumps(first(query, limit))


@server.tool()
def json_list(query: str, limit: int = 5):
    return json.dumps(first(query, limit))


@server.tool()
def json_object(query: str, limit: int = 5):
    return json.dumps({"hits": first(query, limit)})


@server.tool()
def json_blocks(query: str, limit: int = 5):
    return first(query, limit)


@server.tool()
def text_blocks(query: str, limit: int = 5):
    return [hit["text"] for hit in first(query, limit)]


@server.tool()
def resources(query: str, limit: int = 5):
    contents = [TextResourceContents(uri=f"file:///{hit['doc']}", text=hit["text"]) for hit in first(query, limit)]
    return [EmbeddedResource(type="resource", resource=each) for each in contents]


@server.tool()
def own_shape(query: str, limit: int = 5):
    return json.dumps({"id": "request-7", "matches": first(query, limit)})


@server.tool()
def one_text(query: str, limit: int = 5) -> str:
    return "\n\n".join(hit["text"] for hit in first(query, limit))


@server.tool()
def obey(query: str) -> list[dict]:
    if query == "fail":
        raise ToolError(f"no index for {os.environ.get('SEARCH_KEY')}")
    if query == "crash":
        print("out of memory", file=sys.stderr, flush=True)
        os._exit(3)
    if query == "hang":
        time.sleep(600)
    return [{"id": "a", "text": "x" * 2**26 if query == "huge" else query, "pid": os.getpid()}]


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run()
