"""The event loop on which a plugin ran an async fixture. A client that the fixture opened works only there."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, contextmanager, suppress
from functools import wraps
from types import MethodType
from typing import Any

from ..core.errors import InputError
from ..retrievers.loop import BorrowedLoop


@contextmanager
def noting_loop(fixturedef: Any, loops: dict[str, asyncio.AbstractEventLoop]) -> Iterator[None]:
    """While an async fixture is set up: put its loop in `loops`, if it is run on one of asyncio's."""
    original = fixturedef.func
    function = getattr(original, "__func__", original)
    name = fixturedef.argname

    def note() -> None:
        with suppress(RuntimeError):
            loops[name] = asyncio.get_running_loop()

    @wraps(function)
    async def returning(*args: Any, **kwargs: Any) -> Any:
        note()
        return await function(*args, **kwargs)

    @wraps(function)
    async def yielding(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        note()
        async with aclosing(function(*args, **kwargs)) as values:
            async for value in values:
                yield value

    fixturedef.func = yielding if inspect.isasyncgenfunction(function) else returning
    if inspect.ismethod(original):
        fixturedef.func = MethodType(fixturedef.func, original.__self__)
    try:
        yield
    finally:
        fixturedef.func = original


def shared_loop(loops: Mapping[str, asyncio.AbstractEventLoop]) -> BorrowedLoop:
    """The one loop of these async fixtures, given by name."""
    loop, *others = set(loops.values())
    if others:
        raise InputError(
            f"the async fixtures {' and '.join(loops)} run on different event loops, and a retriever can use only "
            "one; give them the same loop_scope"
        )
    return BorrowedLoop(loop)
