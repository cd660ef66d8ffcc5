"""Adapters that come from entry points."""

import re
import sqlite3
from pathlib import Path

import pytest

from pytest_ragcheck import InputError, evaluate
from pytest_ragcheck.core.errors import UserCodeError

from project import case, install

PAGE = (Path(__file__).parents[3] / "docs/reference/extending.md").read_text()
ADAPTER = re.search(r"<!-- file: ragcheck_sqlite.py -->\n```python\n(.*?)```", PAGE, re.DOTALL)[1]
ENTRY_POINT = "[pytest_ragcheck.adapters]\nsqlite = ragcheck_sqlite\n"
APP = """
    import sqlite3
    search = sqlite3.connect(":memory:")
    search.execute("CREATE VIRTUAL TABLE passages USING fts5(id, text)")
    search.execute("INSERT INTO passages VALUES ('a', 'Return a laptop in 30 days.'), ('b', 'Reset your password.')")
"""


def install_adapter(project, code=ADAPTER):
    project.pytester.syspathinsert(install(project.path / "site", "theirs", {"ragcheck_sqlite": code}, ENTRY_POINT))


def test_the_adapter_of_the_docs_makes_a_connection_a_retriever(project):
    project.suite([case("laptop", {"quote": "in 30 days"}), case("password", "b")], code=APP)
    install_adapter(project)
    result = project.run()
    assert (result.code, result.mean("R@1")) == (0, 1)
    assert result.report["cases"][0]["hit_details"][0]["score"] > 0


def test_an_adapter_may_refuse_an_object_of_its_library(project):
    install_adapter(project)
    with pytest.raises(InputError, match="no table called passages"):
        evaluate([case("q")], sqlite3.connect(":memory:"))


class Mine:
    def search(self, query, k):
        return ["a"]


def test_other_retrievers_are_left_as_they_are(project):
    install_adapter(project)
    assert evaluate([case("q")], Mine).passed


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("import nowhere", InputError, r"adapter sqlite \(ragcheck_sqlite\): Module.*the package theirs"),
        ("def adapt(target): return True", UserCodeError, "the adapter sqlite returned True"),
        ("def adpat(target): pass", UserCodeError, "neither adapt nor read_hit"),
        ("def adapt(target): return target.table", InputError, "sqlite.*AttributeError.*ragcheck_sqlite.py:1"),
    ],
)
def test_a_broken_adapter_is_named(project, code, kind, message):
    install_adapter(project, code)
    with pytest.raises(kind, match=message):
        evaluate([case("q")], Mine)


def test_an_adapter_that_cannot_read_a_hit_is_named_in_the_cases_error(project):
    install_adapter(project, "def read_hit(item): return item.row")
    (entry,) = evaluate([case("q")], lambda query, k: [object()]).cases
    assert entry.error.startswith("hit 1 cannot be read: the adapter sqlite raised AttributeError")
