"""An MCP tool as a search: whether the settings fit what the server offers, and where a result has its hits."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from mcp.types import CallToolResult, EmbeddedResource, ResourceLink, TextContent, TextResourceContents, Tool

from ...core.errors import InputError, MissingError, UnknownNameError, suggest
from ...core.wording import as_lines, clip, first_lines
from ...readers.field_paths import ITSELF, FieldPaths
from ...readers.values import key_of
from ...settings.services import Mcp
from ..hit_reading import to_hit
from ..responses import is_prose
from ..signature import COUNTS
from .base import ServiceError, json_or

# The Python SDK puts a value that is no object under this key.
_WRAPPER = "result"
_LISTED_TOOLS = 20


def check_tool(service: Mcp, tools: Sequence[Tool]) -> None:
    """Raise InputError, with the table to paste, unless the settings name one of the tools and fit its arguments."""
    by_name = {tool.name: tool for tool in tools}
    if service.tool not in by_name:
        lines = [line for tool in tools[:_LISTED_TOOLS] for line in _offer(tool)]
        lines += first_lines([tool.name for tool in tools[_LISTED_TOOLS:]], 200)
        paste = "add the lines of your search tool to the table that has mcp, and check its arguments:"
        if not tools:
            raise MissingError("it offers no tools")
        if service.tool is None:
            raise MissingError(as_lines([f"no tool is named; {paste}", *lines]))
        raise UnknownNameError(as_lines([f"it has no tool {service.tool!r}; {paste}", *lines]))
    tool = by_name[service.tool]
    if service.arguments is None:
        raise MissingError(
            as_lines([f"{tool.name} has no arguments in the settings; check and add these:", *_offer(tool)])
        )
    schema = tool.input_schema
    for name in service.arguments:
        # Most servers pass over an argument that they do not know, so a misspelt limit or filter would do nothing.
        if "properties" in schema and name not in schema["properties"] and not schema.get("additionalProperties"):
            problem = f"{tool.name} takes no argument {name!r}; {suggest(name, schema['properties'])}"
            raise UnknownNameError(as_lines([problem, *_offer(tool)]))
    for name in schema.get("required", ()):
        if name not in service.arguments:
            raise MissingError(as_lines([f"{tool.name} needs the argument {name!r}; add it", *_offer(tool)]))


def _offer(tool: Tool) -> list[str]:
    """A tool as lines of TOML, with its likely arguments. They are only ever proposed."""
    properties = tool.input_schema.get("properties", {})
    required = tool.input_schema.get("required", [])
    texts = [name for name in (*required, *properties) if '"string"' in json.dumps(properties.get(name))]
    queries = [name for name in texts if re.search(r"query|question|^q$", name, re.IGNORECASE)] or texts
    counts = [name for name in properties if key_of(name) in COUNTS]
    proposed = dict.fromkeys(queries[:1], "{query}") | dict.fromkeys(counts[:1], "{k}")
    proposed |= {name: "..." for name in required if name not in proposed}
    entries = ", ".join(f"{_toml_key(name)} = {json.dumps(value)}" for name, value in proposed.items())
    comment = f"{tool.name}({', '.join(properties)})"
    if tool.description:
        comment += f": {clip(tool.description, 100)}"
    return ["", f"# {comment}", f"tool = {json.dumps(tool.name, ensure_ascii=False)}", f"arguments = {{ {entries} }}"]


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


class ResultReader:
    """Takes a tool's reply out of its result: the structured content, the JSON of one block, or a hit in each block.

    Attributes:
        paths: The map `[hits]`, which then reads that reply.
    """

    def __init__(self, paths: FieldPaths, shown: Callable[[str], str]) -> None:
        self.paths = paths
        self._shown = shown

    def reply_in(self, result: CallToolResult) -> Any:
        """The reply, as a function would have returned it. Raises ServiceError if there is none."""
        if result.is_error:
            said = " ".join(block.text for block in result.content if isinstance(block, TextContent))
            raise ServiceError(f"the tool failed: {self._shown(said) or 'it does not say why'}")
        content = result.structured_content
        is_wrapped = isinstance(content, dict) and content.keys() == {_WRAPPER}
        if is_wrapped and self.paths.get("list", "").partition(".")[0] != _WRAPPER:
            content = content[_WRAPPER]
        if content is not None and not isinstance(content, str):
            return content
        items = [json_or(content, content)] if content else [self._item(block) for block in result.content]
        if len(items) == 1 and self._is_a_whole_reply(items[0]):
            return items[0]
        texts = [item for item in items if isinstance(item, str) and is_prose(item)]
        # Were several hits in one text, any gold among them would count as the first.
        if texts and ITSELF not in (self.paths.get("text"), self.paths.get("id")):
            raise ServiceError(
                f"the tool returned plain text, and a block may be one hit or all of them: {self._shown(texts[0])}",
                "if each block is exactly one hit, give --rag-hit text=. to say so; otherwise have it return JSON",
            )
        return items

    def _item(self, block: Any) -> Any:
        if isinstance(block, TextContent):
            value = json_or(block.text, block.text)
            # The id 1.10 is not the number 1.1.
            return value if isinstance(value, dict | list) and self.paths.get("text") != ITSELF else block.text
        if isinstance(block, ResourceLink):
            return {"doc": str(block.uri), "name": block.name}
        if isinstance(block, EmbeddedResource) and isinstance(block.resource, TextResourceContents):
            return {"doc": str(block.resource.uri), "text": block.resource.text}
        raise ServiceError(
            f"the tool returned a block of the type {block.type}, which has no text; return text or JSON"
        )

    def _is_a_whole_reply(self, item: Any) -> bool:
        """Whether the only block has all the hits, and is not itself the only hit."""
        if not isinstance(item, dict):
            return isinstance(item, list)
        if self.paths.get("list"):
            return self.paths["list"] != ITSELF
        try:
            hit = to_hit(item, {ours: path for ours, path in self.paths.items() if ours not in ("error", "ignore")})
        except InputError:
            return True
        # A reply may have an id or a text of its own. One that is taken for a reply by mistake is asked about.
        lists = [value for value in item.values() if isinstance(value, list)]
        has_records = any(isinstance(inner, dict) for value in lists for inner in value)
        return "hits" in item or "error" in item or has_records or (hit.text is None and bool(lists))
