"""Where work runs: in this thread, in several, or on a Dask cluster.

Batches of queries and shards of passages to embed both go through an executor's `map`, which yields each task with its
value as they finish, and raises any exception of the work.
"""

import contextvars
import itertools
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from ..core.errors import InputError, UnavailableError
from ..core.wording import describe

Task = TypeVar("Task")
Value = TypeVar("Value")


class CallTimeout(TimeoutError):
    """A call took longer than it was allowed. A TimeoutError of the call's own is not one of these."""


class LocalExecutor:
    """Runs tasks in this process, with at most `concurrency` tasks in flight."""

    def __init__(self, concurrency: int = 1) -> None:
        self._concurrency = concurrency

    def map(self, work: Callable[[Task], Value], tasks: Sequence[Task]) -> Iterator[tuple[Task, Value]]:
        """Each task with its value, as they finish."""
        if self._concurrency == 1 or len(tasks) == 1:
            for task in tasks:
                yield task, work(task)
            return
        done: queue.SimpleQueue[tuple[Task, Any, BaseException | None]] = queue.SimpleQueue()
        waiting = iter(tasks)
        for task in itertools.islice(waiting, self._concurrency):
            _start(work, task, done)
        for _ in tasks:
            task, value, error = done.get()
            if error is not None:
                raise error
            for following in itertools.islice(waiting, 1):
                _start(work, following, done)
            yield task, value


class DaskExecutor:
    """Runs tasks on a Dask cluster, whose scheduler gives a dead worker's tasks to the others."""

    # How long to wait for the scheduler, and for it to have any worker.
    PATIENCE = 30

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UnavailableError("a scheduler needs Dask: install pytest-ragcheck with its [dask] extra") from None
        self._address = address
        try:
            self._client = Client(address, timeout=self.PATIENCE / 3, set_as_default=False)
        except Exception as error:
            remedy = "start it, or check the address (tcp://HOST:PORT)"
            raise UnavailableError(
                f"cannot reach the Dask scheduler at {address} ({describe(error)}); {remedy}"
            ) from None

    def map(self, work: Callable[[Task], Value], tasks: Sequence[Task], **where: Any) -> Iterator[tuple[Task, Value]]:
        """Each task with its value, as they finish. `where` is given to Dask's `submit`."""
        # Bound beforehand, since Dask looks inside plain arguments for tasks of its own.
        futures = {self._client.submit(partial(work, task), pure=False, **where): task for task in tasks}
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        try:
            while futures:
                try:
                    future = done.get(timeout=1)
                except queue.Empty:
                    self._client.wait_for_workers(1, timeout=self.PATIENCE)
                else:
                    yield futures.pop(future), future.result()
        except InputError:
            raise
        except Exception as error:
            remedy = "check that it has workers, and that they can import the retriever and read its files"
            raise UnavailableError(
                f"the Dask cluster at {self._address} failed ({describe(error)}); {remedy}"
            ) from None
        finally:
            if futures and self._client.status == "running":
                self._client.cancel(list(futures))

    def on_each_worker(self, work: Callable[[Task], Value], task: Task) -> list[Value]:
        """The task's value on every worker that there is now, one after another."""
        values = []
        for worker in self._client.nthreads():
            # If that worker has died, another takes the task, and nothing waits for good.
            values += [value for _, value in self.map(work, [task], workers=[worker], allow_other_workers=True)]
        return values

    def close(self) -> None:
        """Disconnect from the scheduler."""
        self._client.close()


def within(seconds: float, work: Callable[[], Value]) -> Value:
    """The value of `work`, or CallTimeout. A thread cannot be killed, so a call that hangs is left behind."""
    done: queue.SimpleQueue[tuple[None, Value, BaseException | None]] = queue.SimpleQueue()
    _start(lambda _: work(), None, done)
    try:
        _, value, error = done.get(timeout=min(seconds, threading.TIMEOUT_MAX))
    except queue.Empty:
        raise CallTimeout(f"no answer in {seconds:g} s (--rag-timeout)") from None
    if error is not None:
        raise error
    return value


def _start(work: Callable[[Task], Any], task: Task, done: queue.SimpleQueue[Any]) -> None:
    def run() -> None:
        try:
            done.put((task, work(task), None))
        except BaseException as error:
            done.put((task, None, error))

    # A retriever may read its tenant or user from a context variable, which a new thread would find unset.
    context = contextvars.copy_context()
    # Daemon threads, unlike a ThreadPoolExecutor's, let the process end while a call still hangs.
    threading.Thread(target=context.run, args=(run,), name="ragcheck-call", daemon=True).start()
