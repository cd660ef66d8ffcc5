"""What a small run imports, and how."""

import gc
import json
import sys

import pytest

from pytest_ragcheck.tools.main import main

from project import NO_HEALTH, case

# The first line does what pytest does for a plugin that was installed from a wheel.
PLUGIN = """
import json, sys
import pytest

pytest.register_assert_rewrite("pytest_ragcheck", "example_search")

def pytest_sessionfinish():
    loaders = {name: type(getattr(module, "__loader__", None)).__name__ for name, module in list(sys.modules.items())}
    with open("loaders.json", "w") as file:
        json.dump(loaders, file)
"""
UNUSED = [
    "markdown_it",
    "msgspec",
    "pytest_ragcheck.retrievers.adapters.langchain",
    "pytest_ragcheck.features.baseline.records",
    "pytest_ragcheck.checks.mutants",
    "pytest_ragcheck.features.variants.rivals",
    "pytest_ragcheck.checks.why",
    "pytest_ragcheck.readers.mapping.table",
    "pytest_ragcheck.report.html",
    "sqlite3",
    "yaml",
]


def test_a_small_run_imports_only_what_it_uses_and_rewrites_none_of_it(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    main(["init", "suite"])
    pytester.makepyfile(watcher=PLUGIN)
    result = pytester.runpytest_subprocess("-p", "watcher", "-p", "pytest_ragcheck.plugin", "--rag-cases=suite")
    assert result.ret == pytest.ExitCode.OK
    loaders = json.loads((pytester.path / "loaders.json").read_text())
    assert [name for name in UNUSED if name in loaders] == []
    rewritten = {name for name, loader in loaders.items() if loader == "AssertionRewritingHook"}
    ours = {name.removeprefix("pytest_ragcheck") for name in rewritten if name.startswith("pytest_ragcheck")}
    assert ours <= {"", ".plugin", ".session", ".session.importing"}
    assert "example_search" in rewritten


def test_a_run_leaves_the_import_system_and_the_collector_as_they_were(pytester):
    main(["init", "suite"])
    before = (list(sys.meta_path), gc.get_threshold())
    pytester.runpytest_inprocess("--rag-cases=suite")
    assert (sys.meta_path, gc.get_threshold()) == before
    assert gc.isenabled()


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
