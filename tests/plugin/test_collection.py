import subprocess
import sys

import pytest

from project import NO_HEALTH, case

ODD_IDS = ["a::b", "x[1]", "two words", "发票", "conv<::>2"]


@pytest.fixture
def mixed(project):
    project.suite([case("q")], {"q": ["a"]})
    project.write("tests/test_own.py", "def test_own(): assert True")
    return project


def test_typed_cases_run_alone_unless_paths_are_named(mixed):
    assert list(mixed.run(*NO_HEALTH).items) == ["test_case[q]"]
    assert set(mixed.run(*NO_HEALTH, "tests").items) == {"test_own", "test_case[q]"}


def test_cases_in_addopts_hide_nothing_from_any_folder(mixed, monkeypatch):
    mixed.write("pytest.ini", "[pytest]\naddopts = --rag-cases=cases.jsonl\ntestpaths = tests")
    assert set(mixed.run(*NO_HEALTH, cases=None).items) == {"test_own", "test_case[q]"}
    monkeypatch.chdir(mixed.path / "tests")
    assert set(mixed.run(*NO_HEALTH, cases=None).items) == {"test_own", "test_case[q]"}


def test_the_projects_naming_rules_and_strict_markers_do_not_matter(project):
    project.suite([case("q", origin="support_team", tags=["multi hop"])], {"q": ["a"]})
    project.write("pytest.ini", "[pytest]\npython_functions = check_*\naddopts = --strict-markers")
    project.write("conftest.py", 'pytest_plugins = ["pytest_ragcheck.plugin"]')
    assert project.run("-m", "support_team and multi_hop and rag_case").items == {"test_case[q]": "passed"}


@pytest.mark.parametrize("folder", ["build", ".hidden", "../outside"])
def test_cases_are_found_anywhere_and_rerun_by_lf(project, folder):
    project.suite([], {"good": ["a"], "bad": []})
    project.write("pytest.ini", "[pytest]")
    project.write(f"{folder}/cases.jsonl", [case("good"), case("bad")])
    project.write("test_own.py", "def test_own(): assert False")
    args = ("--rag-cases", f"{folder}/cases.jsonl", "--rag-retriever=app:search", "-c", "pytest.ini", "test_own.py")
    assert project.run(*args, cases=None).items["test_case[good]"] == "passed"
    assert project.run(*args, "--lf", cases=None).items == {"test_own": "failure", "test_case[bad]": "failure"}


@pytest.mark.parametrize("id", ODD_IDS)
def test_odd_ids_are_selectable_and_rerun_alone(project, id):
    project.suite([case(each) for each in ODD_IDS], {each: ["a"] * (each != id) for each in ODD_IDS})
    (name,) = project.run(*NO_HEALTH).failed
    assert list(project.run("--lf").items) == [name]
    for spelling in (name, f"test_case[{id}]"):
        assert list(project.run(f"cases.jsonl::{spelling}").items) == [name]


def test_an_unknown_node_id_is_not_green(mixed):
    result = mixed.run("cases.jsonl::test_case[nope]")
    assert result.code not in (0, 1)
    assert "not found" in result.text


def test_a_folder_means_its_settings_cases_or_else_its_cases_files(project):
    project.suite([], {id: ["a"] for id in "abc"})
    for name, id in (("cases.jsonl", "a"), ("cases-hard.jsonl", "b"), ("other.jsonl", "c")):
        project.write(f"suite/{name}", [case(id)])
    args = ("--rag-retriever=app:search", *NO_HEALTH)
    assert set(project.run(*args, "--rag-cases=suite/cases.jsonl", cases="suite").items) == {
        "test_case[a]",
        "test_case[b]",
    }
    project.write("suite/ragcheck.toml", 'cases = ["other.jsonl"]')
    assert set(project.run(*args, cases="suite").items) == {"test_case[c]"}
    assert set(project.run(*args, "--rag-config=suite/ragcheck.toml", cases=None).items) == {"test_case[c]"}


def test_collecting_retrieves_nothing(mixed):
    assert "test_case[q]" in mixed.run("--collect-only").text
    assert mixed.calls() == []


def test_without_cases_only_the_declarations_are_imported_and_nothing_changes(project):
    test = """
        import sys
        def test_light():
            ours = {name for name in sys.modules if name.startswith("pytest_ragcheck.")}
            # The plugin and the declarations, which have its flags.
            assert {name.split(".")[1] for name in ours} == {"_lazy", "plugin", "settings", "features", "toolkit"}
            assert len(ours) < 20
            retrievers = [name for name in sys.modules if name.startswith("ragcheck_retriever.")]
            assert retrievers == ["ragcheck_retriever.settings"]
            assert not {"numpy", "lancedb", "torch", "regex"} & set(sys.modules)
        def test_with_case(rag_case): assert False
        def test_with_run(rag_run): assert False
    """
    project.write("test_it.py", test)
    result = project.run("-rs", cases=None, apart=True)
    assert result.items == {"test_light": "passed", "test_with_case": "skipped", "test_with_run": "skipped"}
    assert "use --rag-cases" in result.text
    assert "ragcheck:" not in result.text


@pytest.mark.slow
def test_the_summary_survives_a_terminal_without_unicode(mixed, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    printed = subprocess.check_output([sys.executable, "-m", "pytest", "--rag-cases=cases.jsonl", "-v"], text=True)
    assert "1.000 ################" in printed


def test_a_typed_config_hides_nothing_when_the_cases_are_in_addopts(mixed):
    mixed.write("pytest.ini", "[pytest]\naddopts = --rag-cases=cases.jsonl")
    assert "test_own" in mixed.run("--rag-config=ragcheck.toml", cases=None).items
