"""Runs the sync tests of langchain-tests' VectorStoreIntegrationTests on each application that has a VectorStore.

    PYTHONPATH=tests/support python -m applications.held_out.peer

The suite takes a store, so it does not reach the code around one. A fault is found if a test fails on its store and
passes on the store of the sound application on the same engine.
"""

import inspect
import sys
import tempfile
from functools import cache
from pathlib import Path

from . import APPLICATIONS
from shipped.running import installed

PIN = "langchain-tests==1.1.9"


@cache
def failures(store):
    """The names of the tests that fail on a class of store. Each test gets an empty one."""
    from langchain_tests.integration_tests import VectorStoreIntegrationTests

    suite, failed = VectorStoreIntegrationTests(), set()
    for name in dir(suite):
        if not name.startswith("test_") or inspect.iscoroutinefunction(test := getattr(suite, name)):
            continue
        if "vectorstore" in inspect.signature(test).parameters:
            with tempfile.TemporaryDirectory() as folder:
                empty = store(Path(folder), suite.get_embeddings())
                try:
                    test(empty)
                except Exception:
                    failed.add(name)
    return failed


def verdict(application):
    store = getattr(application.load(), "Store", None)
    if store is None:
        return "cannot run"
    if application.fault is None:
        return "false alarm" if failures(store) else "passes"
    twin = next(each for each in APPLICATIONS if each.engine == application.engine and each.fault is None)
    return "found" if failures(store) - failures(twin.load().Store) else "missed"


if __name__ == "__main__":
    sys.path.insert(0, str(installed(PIN)))
    for application in APPLICATIONS:
        print(application.name, verdict(application))
