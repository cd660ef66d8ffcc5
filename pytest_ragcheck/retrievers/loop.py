"""The event loops on which async retrievers run. A client that was made on one loop breaks on any other.

So all retrievers share one loop of ours, except that of an async fixture, which stays on the loop that made it.
"""

import asyncio
import threading
from collections.abc import AsyncIterable, Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

Pending = Awaitable[Any] | AsyncIterable[Any]

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None


def resolve(pending: Pending, timeout: float | None = None) -> Any:
    """The awaited value, or a list of the items. Our loop has its own thread, so this works in an async test too."""
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            _run_in_thread(_loop)
    return _wait(pending, _loop, timeout)


class BorrowedLoop:
    """The loop of pytest-asyncio or anyio, which is idle between their fixtures and tests.

    It runs in a thread of ours while calls are made, and is idle again before its owner needs it.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._lock = threading.Lock()
        self._borrowers = 0
        self._thread: threading.Thread | None = None

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """A block in which `resolve` may be called. Blocks in several threads may overlap."""
        with self._lock:
            self._borrowers += 1
        try:
            yield
        finally:
            with self._lock:
                self._borrowers -= 1
                if not self._borrowers and self._thread is not None:
                    self._loop.call_soon_threadsafe(self._loop.stop)
                    self._thread.join()
                    self._thread = None

    def resolve(self, pending: Pending, timeout: float | None = None) -> Any:
        """The awaited value, or a list of the items."""
        with self._lock:
            # Not before: a sync retriever may run the loop itself. Nor for a call that a timeout has left behind.
            if self._borrowers and self._thread is None:
                if self._loop.is_running():
                    if asyncio.iscoroutine(pending):
                        pending.close()
                    raise RuntimeError(
                        "an async test is blocking the event loop that the retriever's async fixture needs; "
                        "make that test a plain def, or let it take rag_result"
                    )
                self._thread = _run_in_thread(self._loop)
        return _wait(pending, self._loop, timeout)


def _run_in_thread(loop: asyncio.AbstractEventLoop) -> threading.Thread:
    thread = threading.Thread(target=loop.run_forever, name="ragcheck-loop", daemon=True)
    thread.start()
    return thread


def _wait(pending: Pending, loop: asyncio.AbstractEventLoop, timeout: float | None) -> Any:
    future = asyncio.run_coroutine_threadsafe(_outcome(pending), loop)
    try:
        value, error = future.result(timeout)
    finally:
        future.cancel()
    if error is not None:
        raise error
    return value


async def _outcome(pending: Pending) -> tuple[Any, BaseException | None]:
    try:
        if isinstance(pending, AsyncIterable) and not isinstance(pending, Awaitable):
            return [item async for item in pending], None
        return await pending, None
    except BaseException as error:
        # Left to itself, SystemExit would stop the loop and hang every later call.
        return None, error
