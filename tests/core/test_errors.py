import re
from pathlib import Path

import pytest

from pytest_ragcheck import InputError
from pytest_ragcheck.core import errors

ROOT = Path(__file__).parents[2]
KINDS = [kind for kind in InputError.__subclasses__() if kind.__module__ == errors.__name__]


def test_no_error_of_ours_goes_without_a_code():
    sources = [*ROOT.glob("pytest_ragcheck/**/*.py"), *ROOT.glob("retriever/*.py")]
    assert [path.name for path in sources if re.search(r"(raise|return) InputError\(", path.read_text())] == [
        "errors.py"
    ]


def test_a_place_and_a_list_of_problems_keep_the_code():
    problems = errors.Problems()
    problems.add("a:1", errors.DuplicateError("twice"))
    problems.add("a:2", errors.MissingError("absent"))
    with pytest.raises(InputError) as raised, errors.at("the suite"):
        problems.raise_any()
    assert (raised.value.code, str(raised.value)) == ("duplicate", "the suite: a:1: twice\na:2: absent")
