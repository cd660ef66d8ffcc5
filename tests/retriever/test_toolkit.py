"""The public names that the reference retriever is built from, and its own."""

import re
from pathlib import Path

import pytest

import ragcheck_retriever
from pytest_ragcheck import toolkit

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("module", [toolkit, ragcheck_retriever], ids=lambda module: module.__name__)
def test_each_name_loads_and_is_in_the_stub(module):
    assert [getattr(module, name).__name__ for name in module.__all__] == module.__all__
    assert set(module.__all__) <= set(dir(module))
    assert not hasattr(module, "no_such_name")
    stub = Path(module.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r"import \w+ as (\w+)", stub)) == sorted(module.__all__)


def test_the_manual_lists_each_name_of_the_toolkit():
    section = (ROOT / "docs/reference/extending.md").read_text().partition("## The toolkit")[2]
    assert [name for name in toolkit.__all__ if not re.search(rf"`{name}\b", section)] == []
