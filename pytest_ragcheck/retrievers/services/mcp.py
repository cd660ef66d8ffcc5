"""A retriever that is a tool of an MCP server, called through the official SDK.

All calls share one session, which lives on our event loop. A session whose server has crashed or hung gives way to a
new one. On stdio the server is a `Process` of ours and not of the SDK, for its guard, its stderr and its limit on size.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.message import SessionMessage
from mcp.types import CallToolResult, Tool, jsonrpc_message_adapter

from ...core.description import Description
from ...core.errors import UnavailableError, at
from ...core.hits import Response
from ...settings.services import Command, Http, Mcp
from ...settings.templates import ABSENT, expanded, filled
from ...settings.values import Options, Settings
from ..loop import resolve
from ..responses import read_response
from .base import DEFAULT_TIMEOUT, MOST_BYTES, TOO_LARGE, ServiceError, ServiceRetriever
from .http import check_url, failed_request
from .mcp_tools import ResultReader, check_tool
from .processes import Process, Program, close_gently

# The SDK itself reads these statuses, to learn which version of the protocol a server speaks.
_PROTOCOL_STATUSES = (400, 404, 405)


class McpRetriever(ServiceRetriever):
    """Calls the tool for each search."""

    def __init__(self, service: Mcp, settings: Settings) -> None:
        super().__init__(service, settings, takes_anything=service.arguments is None)
        self._service = service
        self._reader = ResultReader(settings.hits, self._shown)
        self._server = self._with_values(service.server)
        # A short limit on searches is not meant for a server's start.
        self._patience = max(self._timeout, DEFAULT_TIMEOUT)
        self._session: _Session | None = None
        self._sessions: set[_Session] = set()

    def rag_describe(self, options: Options) -> Description:
        """The tool's name for reports, and the check against the server's offer that comes before any search."""
        return Description(self.name, prepare=self._check_tool)

    def close(self) -> None:
        """End every session."""
        resolve(self._close())

    def _with_values(self, server: Command | Http) -> Program | Http:
        lookup = self._values.__getitem__
        if isinstance(server, Command):
            return Program(server, lookup)
        url = expanded(server.url, lookup)
        check_url(url, server.url)
        return Http(url, headers={name: expanded(text, lookup) for name, text in server.headers.items()})

    def _check_tool(self, options: Options) -> None:
        with at(f"the MCP server {self._service.server_name}"):
            try:
                tools = resolve(self._request(_tools_of, self._patience))
            except ServiceError as error:
                raise UnavailableError(self._hidden(str(error))) from None
            check_tool(self._service, tools)

    def _search(self, values: Mapping[str, Any]) -> Response:
        arguments = filled(self._service.arguments, values, self._values.__getitem__)
        tool = str(self._service.tool)
        result: CallToolResult = resolve(
            self._request(
                lambda client: client.call_tool(tool, {} if arguments is ABSENT else arguments), self._timeout
            )
        )
        return read_response(self._reader.reply_in(result), values["k"], self._reader.paths)

    async def _request(self, send: Callable[[Client], Any], timeout: float) -> Any:
        """What `send` gets from the server, or ServiceError. This runs on the loop, so no lock is needed."""
        if self._session is None or self._session.is_retired:
            self._session = _Session(self._server)
            self._sessions = {each for each in self._sessions if not each.task.done()} | {self._session}
        session = self._session
        session.calls += 1
        limit = self._patience
        try:
            client = await asyncio.wait_for(asyncio.shield(session.client), limit)
            limit = timeout
            return await asyncio.wait_for(send(client), limit)
        except Exception as error:
            raise await self._failure(session, error, limit) from error
        finally:
            session.calls -= 1
            if session.is_retired and not session.calls:
                session.stop()

    async def _failure(self, session: "_Session", error: BaseException, limit: float) -> ServiceError:
        """The error of a request. Unless the server itself refused it, the session takes no further ones."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if type(error) is MCPError:
            problem = f"the server refused the request: {self._shown(str(error))}"
            if session.process is None and session.is_retired:
                problem += "; check that the URL is its endpoint for streamable HTTP, which often ends in /mcp"
            return ServiceError(problem)
        session.is_retired = True
        if isinstance(error, ConnectionClosedError):
            error = error.__cause__ or session.fault or error
        process = session.process
        if isinstance(error, TimeoutError):
            problem = f"the server gave no answer in {limit:g} s (--rag-timeout)"
        elif isinstance(error, ServiceError | _Refused):
            problem = str(error)
        elif isinstance(error, httpx2.HTTPError):
            problem = failed_request(error)
        elif isinstance(error, ConnectionClosedError):
            ending = await asyncio.to_thread(process.ending) if process else "closed the connection"
            problem = f"the server {ending} before it answered"
        else:
            problem = f"the server's answer cannot be used: {self._shown(f'{type(error).__name__}: {error}')}"
        return ServiceError(problem, *(process.last_errors(self._shown) if process else ()))

    async def _close(self) -> None:
        for session in self._sessions:
            session.stop()
        if self._sessions:
            await asyncio.wait([session.task for session in self._sessions], timeout=5)
        self._sessions = set()
        self._session = None


class _Session:
    """One connection. The SDK needs a single task to open and to close it, which waits in between."""

    def __init__(self, server: Program | Http) -> None:
        self.client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.process: Process | None = None
        # Why we stopped reading from the process, if we did.
        self.fault: ServiceError | None = None
        self.calls = 0
        self.is_retired = False
        self._stopping = asyncio.Event()
        transport = self._stdio(server) if isinstance(server, Program) else _streamable_http(server)
        self.task = asyncio.create_task(self._run(transport))

    def stop(self) -> None:
        """Close the connection, and end the server if we started it."""
        self._stopping.set()
        if not self.client.done():
            self.task.cancel()

    async def _run(self, transport: AbstractAsyncContextManager[Any]) -> None:
        try:
            async with Client(transport, cache=None) as client:
                self.client.set_result(client)
                await self._stopping.wait()
        except Exception as error:
            if not self.client.done():
                self.client.set_exception(error)
        finally:
            self.is_retired = True

    @asynccontextmanager
    async def _stdio(self, program: Program) -> AsyncIterator[Any]:
        process = self.process = Process(program)
        loop = asyncio.get_running_loop()
        arriving, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, leaving = anyio.create_memory_object_stream[SessionMessage]()

        def read() -> None:
            try:
                for line in process.lines():
                    # As in the SDK, a line that is no message is passed over. Each answer has its request's id.
                    with suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
                        message = SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
                        asyncio.run_coroutine_threadsafe(arriving.send(message), loop).result()
            except ServiceError as error:
                self.fault = error
            loop.call_soon_threadsafe(arriving.close)

        async def write() -> None:
            async for each in leaving:
                line = each.message.model_dump_json(by_alias=True, exclude_unset=True)
                await asyncio.to_thread(process.write, line.encode())

        threading.Thread(target=read, name="ragcheck-stdout", daemon=True).start()
        writer = asyncio.create_task(write())
        try:
            with arriving, incoming, outgoing, leaving:
                yield incoming, outgoing
        finally:
            writer.cancel()
            await asyncio.to_thread(close_gently, [process])


async def _tools_of(client: Client) -> list[Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


@asynccontextmanager
async def _streamable_http(server: Http) -> AsyncIterator[Any]:
    """The SDK's transport, which follows a redirect only within the server's origin."""
    hooks = {"response": [_check_reply]}
    async with (
        httpx2.AsyncClient(headers=dict(server.headers), timeout=None, event_hooks=hooks) as client,
        streamable_http_client(
            server.url, http_client=client, max_sse_event_size=None, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _Refused(httpx2.RequestError):
    """A reply that we do not read. The SDK fails one request for an error of this class, and keeps it as the cause."""

    def __init__(self, message: str, reply: httpx2.Response | None = None) -> None:
        super().__init__(message)
        self.response = reply


async def _check_reply(reply: httpx2.Response) -> None:
    """The SDK drops a reply's status, which the retries need, and reads a body of any size."""
    if reply.request.method != "POST":
        return
    if reply.is_error and reply.status_code not in _PROTOCOL_STATUSES:
        raise _Refused(f"the server answered {reply.status_code} {reply.reason_phrase}", reply)
    reply.stream = _Limited(reply.stream)


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MOST_BYTES:
                raise _Refused(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
