"""The process's one event loop. A client made on one loop breaks on the next, so all async retrievers share it."""

import asyncio
import threading
from collections.abc import AsyncIterable, Awaitable
from typing import Any

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def resolve(pending: Awaitable[Any] | AsyncIterable[Any], timeout: float | None = None) -> Any:
    """Wait for the value. The loop has its own thread, so this also works inside an async test."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="ragcheck-loop", daemon=True).start()
    future = asyncio.run_coroutine_threadsafe(_outcome(pending), _loop)
    try:
        value, error = future.result(timeout)
    finally:
        future.cancel()
    if error is not None:
        raise error
    return value


async def _outcome(pending: Awaitable[Any] | AsyncIterable[Any]) -> tuple[Any, BaseException | None]:
    try:
        if isinstance(pending, AsyncIterable) and not isinstance(pending, Awaitable):
            return [item async for item in pending], None
        return await pending, None
    except BaseException as error:
        # Left to itself, SystemExit would stop the loop and hang every later call.
        return None, error
