"""Calling a retriever that is not Python: a URL (http.py), a command (command.py) or an MCP tool (mcp.py).

Each is a `ServiceRetriever` (base.py), which a `Searcher` calls as it would a function. So the cache, the concurrency,
the retries and every check are the same for all. Each module is imported only for a run that names its kind.
"""

from ...core.errors import UnavailableError
from ...settings.services import Command, Http, Mcp, Service
from ...settings.values import Settings
from .base import ServiceRetriever


def retriever_of(service: Service, settings: Settings) -> ServiceRetriever:
    """The retriever that calls a service. Nothing is started or sent yet."""
    if isinstance(service, Http):
        from .http import HttpRetriever

        return HttpRetriever(service, settings)
    if isinstance(service, Command):
        from .command import CommandRetriever

        return CommandRetriever(service, settings)
    assert isinstance(service, Mcp)
    try:
        from .mcp import McpRetriever
    except ImportError as error:
        remedy = "install pytest-ragcheck with its [mcp] extra"
        raise UnavailableError(f"an MCP tool needs version 2 of the MCP SDK ({error}); {remedy}") from None
    return McpRetriever(service, settings)
