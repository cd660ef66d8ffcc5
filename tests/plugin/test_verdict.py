"""The exit code, JUnit XML and every report tell the same story."""

import pytest

from pytest_ragcheck import Report
from pytest_ragcheck.core.errors import MissingError
from pytest_ragcheck.features.health.feature import CHECKS

from project import NO_HEALTH, XDIST, case

CASES = [case("hit"), case("miss")]
RANKINGS = {"hit": ["a"], "miss": ["x"]}
HOLDS = "--rag-gate=R@5 >= 0.5"
BREAKS = "--rag-gate=R@5 >= 0.9"
GATE = "test_gate[all-R@5]"
LATE_SKIP = """
    import pytest
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(item):
        if "miss" not in item.name:
            item.add_marker("skip")
"""
PASSING_HOOK = """
    def pytest_pyfunc_call(pyfuncitem):
        if "gate" in pyfuncitem.name:
            return True
"""
EXCUSING_HOOK = """
    import pytest
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport():
        report = yield
        report.outcome = "passed"
        return report
"""


def marking(name, mark):
    return f"""
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                if {name!r} in item.name:
                    item.add_marker(pytest.mark.{mark})
    """


def fixture_for(name, before="pass", after="pass"):
    return f"""
        import pytest
        @pytest.fixture(autouse=True)
        def around(request):
            if {name!r} in request.node.name: {before}
            yield
            if {name!r} in request.node.name: {after}
    """


# The conftest, the flags, and the items that fail.
STORIES = {
    "a covered miss": ("", [HOLDS], set()),
    "a deselected miss": ("", ["-k", "hit"], set()),
    "a gate marked xfail covers nothing": (marking("gate", "xfail"), [BREAKS], {"test_case[miss]"}),
    "a gate marked skip fails and covers nothing": (marking("gate", "skip"), [HOLDS], {"test_case[miss]", GATE}),
    "a gate that is not even run": (marking("gate", "xfail(run=False)"), [HOLDS, "-k", "not miss"], {GATE}),
    "a gate that a hook passes": (PASSING_HOOK, [BREAKS], {GATE}),
    "a gate whose failure a hook excuses": (EXCUSING_HOOK, [BREAKS], {GATE}),
    "a miss marked skip": (marking("miss", "skip"), [], set()),
    "all marked skip": (marking("test", "skip"), [], {"run"}),
    "a miss marked xfail": (marking("miss", "xfail"), [], set()),
    "all marked xfail": (marking("test", "xfail"), [BREAKS], set()),
    "a hit that was meant to fail": (marking("hit", "xfail(strict=True)"), [HOLDS], {"test_case[hit]"}),
    "a gate marked xfail too late": (fixture_for("gate", "request.applymarker(pytest.mark.xfail)"), [BREAKS], {GATE}),
    "a gate whose set-up fails": (fixture_for("gate", "1 / 0"), [HOLDS], {GATE}),
    "a case whose set-up fails": (fixture_for("hit", "1 / 0"), [HOLDS], {"test_case[hit]"}),
    "a gate whose teardown fails": (fixture_for("gate", after="1 / 0"), [HOLDS], {GATE}),
    "a gate under a condition that is false": (marking("gate", "skipif(False, reason='')"), [HOLDS], set()),
    "skipped under a condition that is false": (
        marking("gate", "skipif(False, reason='')") + fixture_for("gate", "pytest.skip('no database')"),
        [HOLDS],
        {GATE},
    ),
    "marked skip too late": (LATE_SKIP, [HOLDS], {"test_case[hit]", GATE}),
    "one item for all cases": ("", ["--rag-gates-only"], {"test_cases[unspecified]"}),
}


def run(project, *args):
    """The outcome, once it is sure that every output has the same verdict."""
    result = project.run(*args, "--rag-report=r.md", "--rag-report=r.html")
    passed = result.report["passed"]
    assert (project.path / "r.md").read_text().startswith("## ❌") != passed
    assert ('{"passed":true' in (project.path / "r.html").read_text()) == passed
    assert passed or result.failed
    assert Report.read(project.path / "report.json").passed == passed
    return result


@pytest.mark.parametrize("how", [(), XDIST], ids=["serial", "xdist"])
@pytest.mark.parametrize("story", STORIES)
def test_all_agree(project, story, how):
    conftest, flags, failed = STORIES[story]
    project.suite(CASES, RANKINGS)
    project.write("conftest.py", conftest)
    result = run(project, *NO_HEALTH, *flags, *how)
    assert (result.failed, result.code, result.report["passed"]) == (failed, bool(failed), not failed)
    fails = [each["id"] for each in result.report["cases"] if each["fails"]]
    assert fails == ["miss"] * bool(failed & {"test_case[miss]", "test_cases[unspecified]"})


def test_every_report_says_what_a_skip_kept_from_running(project):
    project.suite(CASES, RANKINGS)
    result = run(project, HOLDS, "--benchmark-only")
    assert (result.code, result.failed, result.report["partial"]) == (1, {GATE}, True)
    for text in (result.text, *((project.path / name).read_text() for name in ("r.md", "r.html", "report.json"))):
        assert "it did not run (Skipped: Skipping non-benchmark" in text
        assert f"a skip kept {len(CHECKS) + 2} selected tests from running" in text
    assert "it did not run" in result.messages[GATE]


def test_a_waived_gate_is_shown_and_still_keeps_the_baseline_from_being_written(project):
    project.suite(CASES, RANKINGS)
    project.write("conftest.py", marking("gate", "xfail"))
    result = run(project, BREAKS, "--rag-baseline=b.jsonl", "--rag-update-baseline")
    assert (result.check("all-R@5")["status"], result.check("all-R@5")["waived"]) == ("advisory", True)
    assert (result.code, result.report["passed"], (project.path / "b.jsonl").exists()) == (1, False, False)


def test_an_error_fails_even_under_xfail(project):
    project.suite(CASES, RANKINGS | {"miss": "raise"})
    project.write("conftest.py", marking("miss", "xfail"))
    result = run(project, *NO_HEALTH)
    assert (result.code, result.report["passed"], result.failed) == (1, False, {"run"})
    assert "met an error on 1 case" in result.messages["run"]


def test_a_case_that_fails_under_xfail_is_named(project):
    project.suite([case("hit", forbidden=["x"])], {"hit": ["a", "x"]})
    project.write("conftest.py", marking("hit", "xfail"))
    assert run(project, *NO_HEALTH).code == 0
    assert "1 case failed as an xfail mark expects: hit" in (project.path / "r.md").read_text()


def test_an_error_in_teardown_leaves_the_verdict_as_it_was(project):
    project.suite(CASES, RANKINGS)
    project.write("conftest.py", fixture_for("gate", after="1 / 0"))
    result = run(project, BREAKS, *NO_HEALTH)
    assert (result.check("all-R@5")["value"], GATE in result.report["failures"][0]) == (0.5, True)


def test_a_fixture_that_is_asked_for_by_name_makes_a_test_a_part_of_the_run(project):
    project.suite(CASES, RANKINGS)
    project.write("test_mine.py", "def test_mine(request): assert request.getfixturevalue('rag_run')['miss'].rank")
    assert not run(project, HOLDS, *NO_HEALTH, "test_mine.py").report["passed"]


@pytest.mark.parametrize("how", [("--continue-on-collection-errors",), XDIST], ids=str)
def test_a_file_that_cannot_be_collected_fails_the_run(project, how):
    project.suite(CASES, RANKINGS)
    project.write("test_mine.py", "import nowhere")
    result = run(project, HOLDS, *NO_HEALTH, "test_mine.py", *how)
    assert (result.code, result.report["failures"]) == (1, ["pytest could not collect test_mine.py"])


def test_a_broken_rule_of_a_deselected_case_is_shown_and_fails_nothing(project):
    project.suite([case("hit"), case("miss", forbidden=["x"])], RANKINGS)
    result = run(project, HOLDS, "-m", "rag_gate")
    entry = result.report["cases"][1]
    assert (result.code, result.report["passed"], entry["fails"]) == (0, True, None)
    assert entry["faults"] == ["forbidden hits were returned: x"]
    assert "1 case broke a rule" in result.text


@pytest.mark.parametrize(("arguments", "passed"), [("rag_run", False), ("rag_result", False), ("", True)])
def test_a_users_test_counts_if_it_takes_our_fixtures(project, arguments, passed):
    project.suite(CASES, RANKINGS)
    project.write("test_mine.py", f"def test_mine({arguments}): assert False")
    result = run(project, HOLDS, *NO_HEALTH, "test_mine.py")
    assert (result.code, result.report["passed"]) == (1, passed)
    assert "test_mine" in str(result.report["notes" if passed else "failures"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "flags", "code"),
    [
        ("def test_first(): assert False", ["-x"], 1),
        ("def test_first(): raise KeyboardInterrupt", [], 2),
        ("import pytest\ndef test_first(): pytest.exit('enough', 0)", [], 1),
        ("import nowhere", [], 2),
        ("", ["-k", "nothing"], 5),
    ],
    ids=["-x", "interrupted", "pytest.exit", "collection error", "nothing selected"],
)
def test_a_run_that_ends_before_its_items_has_not_passed(project, test, flags, code):
    project.suite(CASES, RANKINGS)
    project.write("test_mine.py", test)
    result = project.run(HOLDS, "test_mine.py", *flags, apart="Keyboard" in test)
    assert (result.code, result.report["passed"], result.report["partial"]) == (code, False, True)
    with pytest.raises(MissingError, match="did not run"):
        Report.read(project.path / "report.json").mean("R@5")


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-only", "--setup-plan"])
def test_a_listing_writes_no_report(project, flag):
    project.suite(CASES, RANKINGS)
    result = project.run(flag)
    assert (result.code, result.report, project.calls()) == (0, None, [])


@pytest.mark.slow
def test_a_fixture_that_describes_its_corpus_gives_the_same_report_under_xdist(project):
    project.write("cases.jsonl", [case("hit"), case("stale", "gone")])
    conftest = """
        import pytest
        from pytest_ragcheck import Description

        class Mine:
            def search(self, query, k):
                return ["a"]
            def rag_describe(self, options):
                return Description(corpus=[{"id": "a", "text": "the text"}], notes=["a note"])

        @pytest.fixture
        def rag_retriever():
            return Mine()
    """
    project.write("conftest.py", conftest)
    serial = project.run(*NO_HEALTH).report
    assert (serial["cases"][1]["status"], serial["notes"][0]) == ("stale", "a note")
    assert project.run(*NO_HEALTH, "-n", "2").report == serial
