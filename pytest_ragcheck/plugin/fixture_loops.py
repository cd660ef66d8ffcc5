"""The event loop on which a plugin ran an async fixture. A client that the fixture opened works only there.

This module imports asyncio, so it is itself imported only for a run with such a fixture.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, suppress
from functools import wraps
from types import MethodType
from typing import Any

from ..core.errors import ConflictError
from ..retrievers.loop import BorrowedLoop


def recording_loop(original: Any, name: str, loops: dict[str, asyncio.AbstractEventLoop]) -> Any:
    """An async fixture's function, wrapped so that it sets `loops[name]` if it is run on a loop of asyncio's."""
    function = getattr(original, "__func__", original)

    def record() -> None:
        with suppress(RuntimeError):
            loops[name] = asyncio.get_running_loop()

    @wraps(function)
    async def returning(*args: Any, **kwargs: Any) -> Any:
        record()
        return await function(*args, **kwargs)

    @wraps(function)
    async def yielding(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        record()
        async with aclosing(function(*args, **kwargs)) as values:
            async for value in values:
                yield value

    wrapper = yielding if inspect.isasyncgenfunction(function) else returning
    if inspect.ismethod(original):
        return MethodType(wrapper, original.__self__)
    return wrapper


def shared_loop(loops: Mapping[str, asyncio.AbstractEventLoop]) -> BorrowedLoop:
    """The one loop of these async fixtures, given by name."""
    loop, *others = set(loops.values())
    if others:
        raise ConflictError(
            f"the async fixtures {' and '.join(loops)} run on different event loops, and a retriever can use only "
            "one; give them the same loop_scope"
        )
    return BorrowedLoop(loop)
