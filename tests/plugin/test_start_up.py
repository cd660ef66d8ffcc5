"""What a small run imports, and what it leaves as pytest and Python have it."""

import gc
import json
from importlib.util import find_spec

import pytest

from pytest_ragcheck.tools.main import main

from project import NO_HEALTH, case

PLUGIN = """
import json, sys

def pytest_sessionfinish():
    with open("modules.json", "w") as file:
        json.dump(list(sys.modules), file)
"""
UNUSED = [
    "markdown_it",
    "msgspec",
    "pytest_ragcheck.features.baseline.feature",
    "pytest_ragcheck.features.leakage.feature",
    "pytest_ragcheck.features.mutants.feature",
    "pytest_ragcheck.features.mutants.report",
    "pytest_ragcheck.features.variants.feature",
    "pytest_ragcheck.features.variants.report",
    "pytest_ragcheck.features.why.explainer",
    "pytest_ragcheck.readers.mapping.table",
    "pytest_ragcheck.report.html",
    "pytest_ragcheck.retrievers.adapters.langchain",
    "sqlite3",
    "yaml",
]


def test_a_small_run_imports_only_what_it_uses(pytester, monkeypatch):
    assert all(map(find_spec, UNUSED))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    main(["init", "suite"])
    pytester.makepyfile(watcher=PLUGIN)
    result = pytester.runpytest_subprocess("-p", "watcher", "-p", "pytest_ragcheck.plugin", "--rag-cases=suite")
    assert result.ret == pytest.ExitCode.OK
    imported = json.loads((pytester.path / "modules.json").read_text())
    assert [name for name in UNUSED if name in imported] == []


def test_a_run_touches_neither_the_import_system_nor_the_garbage_collector(project):
    project.suite([case("q")], {"q": ["a"]})
    conftest = f"""
        import gc, sys

        def pytest_runtest_call():
            assert (gc.isenabled(), gc.get_threshold()) == (True, {gc.get_threshold()})
            assert not [finder for finder in sys.meta_path if type(finder).__module__.startswith("pytest_ragcheck")]
    """
    project.write("conftest.py", conftest)
    assert project.run(*NO_HEALTH).items == {"test_case[q]": "passed"}


def test_a_hook_finds_the_request_among_a_cases_arguments(project):
    project.suite([case("q")], {"q": ["a"]})
    project.write("conftest.py", 'def pytest_runtest_call(item):\n    assert item.funcargs["request"].node is item')
    assert project.run(*NO_HEALTH).items == {"test_case[q]": "passed"}


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="pytest has had subtests since version 9")
def test_a_second_report_on_a_case_does_not_fail_it(project):
    project.suite([case("q")], {"q": ["a"]})
    conftest = """
        import pytest

        @pytest.fixture(autouse=True)
        def afterwards(subtests):
            yield
            with subtests.test("the index is untouched"):
                pass
    """
    project.write("conftest.py", conftest)
    assert project.run(*NO_HEALTH).code == 0
