"""A retriever that is not Python, as the settings describe it: a URL, a command or an MCP tool.

These values contain templates, and nothing from the environment. So they can be shown, and sent to a Dask worker.
retrievers/services/ calls what they describe.
"""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import BadValueError, ConflictError, FormatError, MissingError, UnknownNameError, at, suggest
from ..core.files import display_path
from ..core.wording import first_few
from ..readers.decoding import read_utf8
from .templates import Placeholder, Variable, parts_in

if TYPE_CHECKING:
    from .parsing import Given

URL_EXAMPLE = "http://127.0.0.1:8000/search?q={query}&n={k}"

_URL_START = re.compile(r"\s*(https?://|\$\{)", re.IGNORECASE)
_FORMS = 'for a program, write command = ["node", "search.js"] under [retriever] in ragcheck.toml'
_EDITORS_FOLDERS = (".vscode", ".cursor")
_PROGRAM_KEYS = ("command", "env", "cwd")
# The keys of each kind of table. The first tells the kind.
_KINDS = (("url", "method", "headers", "params", "body"), _PROGRAM_KEYS, ("mcp", "tool", "arguments"))
_MCP_KINDS = (_PROGRAM_KEYS, ("url", "headers"), ("config", "server", "cwd"))
# A search is made hundreds of times, and may be repeated. These are the methods that search services read by.
_METHODS = ("GET", "POST", "QUERY")


@dataclass(frozen=True)
class Service:
    """A retriever that is not Python. As text, it is its name in reports."""

    @property
    def request(self) -> Any:
        """The templates that each search fills in."""
        return ()

    @property
    def connection(self) -> Any:
        """The templates that are filled in once, and so have only variables."""
        return ()

    @property
    def placeholders(self) -> list[str]:
        """The names of its placeholders."""
        return list(dict.fromkeys(part.name for part in parts_in(self.request) if isinstance(part, Placeholder)))

    @property
    def variables(self) -> list[Variable]:
        """The environment variables that it reads."""
        parts = [*parts_in(self.request), *parts_in(self.connection, has_placeholders=False)]
        return list(dict.fromkeys(part for part in parts if isinstance(part, Variable)))

    def environment(self) -> dict[str, str]:
        """The values of those variables that are set."""
        return {each.name: os.environ[each.name] for each in self.variables if os.environ.get(each.name)}


@dataclass(frozen=True)
class Http(Service):
    """An HTTP endpoint. `body` is None for a request without one."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    body: Any = None

    def __str__(self) -> str:
        return self.url

    @property
    def request(self) -> Any:
        """The URL, the headers, the parameters and the body."""
        return self.url, self.headers, self.params, self.body


@dataclass(frozen=True)
class Command(Service):
    """A program with its arguments, the folder that it runs in, and what is added to its environment."""

    words: tuple[str, ...]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def connection(self) -> Any:
        """The command's words and its environment."""
        return self.words, self.env


@dataclass(frozen=True)
class Mcp(Service):
    """A tool of an MCP server. Until the tool and its arguments are named, the server is only asked what it offers."""

    server: Command | Http
    server_name: str
    tool: str | None = None
    arguments: Mapping[str, Any] | None = None

    def __str__(self) -> str:
        return f"{self.tool or 'a tool'} of {self.server_name}"

    @property
    def request(self) -> Any:
        """The tool's arguments."""
        return self.arguments

    @property
    def connection(self) -> Any:
        """The server's command, or its URL and headers."""
        return self.server.request, self.server.connection


def is_url(text: str) -> bool:
    """Whether a retriever that is given as text is a URL, and not module:name or a file."""
    return _URL_START.match(text) is not None


def parse_retriever(given: Given) -> str | Service:
    """The module:name that is given, or the service that a URL or a table describes."""
    service: Service
    if isinstance(given.value, Mapping):
        parts = _one_kind(given, _KINDS)
        if "url" in parts:
            service = _http(parts)
        elif "command" in parts:
            service = _command(parts)
        else:
            service = _mcp(parts)
    elif isinstance(given.value, list):
        raise BadValueError(f"{given.name} is a list; {_FORMS}")
    elif is_url(text := given.filled_text()) or "{" in text or "://" in text:
        service = Http(_url(given))
    elif ":" not in text:
        raise FormatError(f"{given.name} {text!r} must read module:name, such as myapp.search:search; {_FORMS}")
    else:
        return text
    with at(given.name):
        _check_templates(service)
    return service


def _one_kind(given: Given, kinds: tuple[tuple[str, ...], ...]) -> dict[str, Given]:
    """The entries of a table that must be of exactly one of these kinds."""
    parts = given.keys({key for keys in kinds for key in keys})
    found = [keys for keys in kinds if keys[0] in parts]
    if not found:
        raise MissingError(f"{given.name} needs one of {', '.join(keys[0] for keys in kinds)}")
    strays = [key for key in parts if key not in found[0]]
    if strays:
        remedy = f"{found[0][0]} goes with {', '.join(found[0][1:])}"
        raise ConflictError(f"{given.name} has both {found[0][0]} and {strays[0]}; {remedy}")
    return parts


def _check_templates(service: Service) -> None:
    if Placeholder("query") in parts_in(service.connection) or Placeholder("k") in parts_in(service.connection):
        remedy = 'a command reads {"query": ..., "k": ...} from its input, and an MCP tool takes arguments'
        raise BadValueError(f"it is started once, so it cannot take {{query}} or {{k}} there; {remedy}")
    takes_placeholders = isinstance(service, Http) or (isinstance(service, Mcp) and service.arguments is not None)
    if takes_placeholders and "query" not in service.placeholders:
        example = URL_EXAMPLE if isinstance(service, Http) else 'arguments = { query = "{query}", limit = "{k}" }'
        raise MissingError(f"nothing in it takes the query; write {{query}} where that goes, as in {example}")


def _http(parts: Mapping[str, Given]) -> Http:
    body = parts["body"].value if "body" in parts else None
    if body is not None and not isinstance(body, Mapping | list):
        raise BadValueError('body must be a table, which is sent as JSON, such as { query = "{query}", limit = "{k}" }')
    method = "GET" if body is None else "POST"
    if "method" in parts:
        method = parts["method"].text().strip().upper()
    if method not in _METHODS:
        raise BadValueError(f"a search is not made with the method {method!r}; choose from {', '.join(_METHODS)}")
    params = parts["params"].table() if "params" in parts else {}
    return Http(_url(parts["url"]), method, _texts(parts.get("headers")), params, body)


def _url(given: Given) -> str:
    url = given.filled_text().strip()
    if not is_url(url):
        raise BadValueError(f"the URL {url!r} must start with http://, https:// or a variable such as ${{SEARCH_URL}}")
    if "#" in url:
        raise BadValueError(f"the URL {url!r} has a #, and what follows that is never sent; write it as %23")
    return url


def _texts(given: Given | None) -> dict[str, str]:
    """A table of headers or of environment variables, whose values can only be text."""
    texts = {}
    for name, entry in given.entries().items() if given else ():
        texts[name] = json.dumps(entry.value) if isinstance(entry.value, int | float) else entry.text()
    return texts


def _command(parts: Mapping[str, Given]) -> Command:
    given = parts["command"]
    if isinstance(given.value, str):
        try:
            example = json.dumps(shlex.split(given.value), ensure_ascii=False)
        except ValueError:
            example = '["node", "search.js"]'
        raise BadValueError(f"no shell reads the command, so give its words as a list: command = {example}")
    words = tuple(str(word.value) if type(word.value) is int else word.path_text() for word in given.items())
    if not words or not words[0].strip():
        raise MissingError('command is empty; give a program and its arguments, such as ["node", "search.js"]')
    cwd = parts["cwd"].path() if "cwd" in parts else given.source.path_of(".")
    return Command(words, cwd.absolute(), _texts(parts.get("env")))


def _mcp(parts: Mapping[str, Given]) -> Mcp:
    where = _one_kind(parts["mcp"], _MCP_KINDS)
    server: Command | Http
    if "config" in where:
        name, server = _configured_server(where)
    else:
        server = _http(where) if "url" in where else _command(where)
        name = str(server)
    tool = parts["tool"].filled_text() if "tool" in parts else None
    return Mcp(server, name, tool, parts["arguments"].table() if "arguments" in parts else None)


def _configured_server(where: Mapping[str, Given]) -> tuple[str, Command | Http]:
    """The name and the description of a server in a file of `mcpServers`, which VS Code calls `servers`."""
    path = where["config"].path()
    workspace = path.absolute().parent
    if workspace.name in _EDITORS_FOLDERS:
        workspace = workspace.parent
    text = read_utf8(path).replace("${workspaceFolder}", json.dumps(str(workspace))[1:-1])
    with at(display_path(path)):
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"not valid JSON: {error}") from None
        servers = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
        if not isinstance(servers, dict) or not servers:
            raise MissingError("it has no mcpServers; name the file that lists your MCP servers")
        if "server" not in where and len(servers) > 1:
            example = json.dumps(next(iter(servers)), ensure_ascii=False)
            raise MissingError(f"it has the servers {first_few(servers, 30)}; choose one, as in server = {example}")
        name = where["server"].text() if "server" in where else next(iter(servers))
        if name not in servers:
            raise UnknownNameError(f"it has no server {name!r}; {suggest(name, servers)}")
        source = replace(where["config"].source, path_of=workspace.joinpath)
        entry = replace(where["config"], value=servers[name], name=f"the server {name}", source=source)
        server = _server_in(entry.entries())
    if "cwd" in where and isinstance(server, Command):
        server = replace(server, cwd=where["cwd"].path().absolute())
    return name, server


def _server_in(entry: Mapping[str, Given]) -> Command | Http:
    """One entry of such a file. Its other keys are the editor's own."""
    if "type" in entry and entry["type"].value == "sse":
        raise BadValueError("the server uses the SSE transport; only stdio and streamable HTTP are supported")
    if "envFile" in entry:
        raise BadValueError("the server's envFile is not read; export its variables, and give the server's command")
    if "url" in entry:
        return Http(_url(entry["url"]), headers=_texts(entry.get("headers")))
    if "command" not in entry:
        raise MissingError("the server has neither a command nor a url")
    arguments = entry["args"].items() if "args" in entry else []
    words = [entry["command"].value, *(argument.value for argument in arguments)]
    return _command({**entry, "command": replace(entry["command"], value=words)})
