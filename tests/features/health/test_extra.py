"""Users' own health checks."""

import sys
from contextlib import suppress

import numpy as np
import pytest

from pytest_ragcheck import NotChecked, Verdict, evaluate
from pytest_ragcheck.core.errors import DuplicateError, UserCodeError
from pytest_ragcheck.features.health.feature import CHECKS as BUILT_IN

from project import XDIST, case, install

CASES = [case("q"), case("r")]
CORPUS = [{"id": "a", "text": "the text", "collection": "hr"}]
CHECKS = """
    from pytest_ragcheck import Verdict
    def few_cases(context):
        return Verdict("failed", f"only {len(context.cases)} cases", {"n": len(context.cases)})
"""
ENTRY_POINT = "[pytest_ragcheck.health_checks]\nenough = their_checks:few_cases\n"


def search(query, k, scope=None, mode="both"):
    if query == "raise":
        raise ConnectionError("the service is down")
    return ["a", f"{query} {k} {scope} {mode}"]


def verdict_of(function, **settings):
    report = evaluate(CASES, search, health={"extra": [function]}, **settings)
    assert report.passed == (report.checks[-1].status != "failed")
    return report.checks[-1]


def test_the_context():
    def looks(context):
        assert (context.k, context.seed, [each.id for each in context.cases]) == (3, 0, ["q", "r"])
        assert {each.case.id for each in context.sample} == {each.case.id for each in context.results} == {"q", "r"}
        assert [each.text for each in context.corpus] == ["the text"]
        first, second = context.search("other", 7, scope="hr", **context.branches["one"].options)
        assert (first.text, second.id) == ("the text", "other 7 ['hr'] x")
        return Verdict("passed", "seen", {"share": np.float32(0.5), "ratio": float("nan")})

    off = {"off": ["branch_alive"], "extra": [looks]}
    report = evaluate(CASES, search, k=3, corpus=CORPUS, branches={"one": {"mode": "x"}}, health=off)
    found = report.checks[-1]
    assert (found.name, found.status, found.message, found.data) == (
        "looks",
        "passed",
        "seen",
        {"share": 0.5, "ratio": "NaN"},
    )


def test_its_searches_are_made_once_and_counted():
    def asks(context):
        context.search("q")
        return Verdict("passed", str(context.search("new") == context.search("new")))

    assert evaluate(CASES, search, health={"extra": [asks]}).probes == evaluate(CASES, search).probes + 1


def does_not_apply(context):
    raise NotChecked("needs dates")


def fails_and_then_stops(context):
    yield Verdict("passed", "fine")
    yield Verdict("failed", "wrong")
    raise NotChecked("needs dates")


def swallows(context):
    with suppress(Exception):
        context.search("raise")
    return Verdict("passed", "fine")


def circular(context):
    data = {}
    data["self"] = data
    return Verdict("passed", "fine", data)


def test_advisory_excuses_what_a_check_finds_and_not_that_it_breaks():
    assert not evaluate(CASES, search, health={"extra": [asserts], "advisory": ["asserts"]}).passed


def asserts(context):
    assert context.k == 99


@pytest.mark.parametrize(
    ("function", "status", "message"),
    [
        (lambda context: Verdict("advisory", "hm"), "advisory", "hm"),
        (lambda context: [Verdict("passed", "one"), Verdict("passed", "two")], "passed", "one; two"),
        (does_not_apply, "not_checked", "needs dates"),
        (lambda context: context.corpus, "not_checked", "give --rag-corpus"),
        (fails_and_then_stops, "failed", "wrong\nneeds dates"),
        (swallows, "failed", "the service is down"),
        (circular, "failed", "Circular"),
        (asserts, "failed", "the check raised AssertionError"),
        (lambda context: None, "failed", "gave no verdict"),
        (lambda context: [], "failed", "gave no verdict"),
        (lambda context: True, "failed", "the check gave True"),
        (lambda context: Verdict("pased", ""), "failed", "did you mean 'passed'"),
        (lambda context: Verdict("passed", "", [1]), "failed", "must be a mapping"),
        (lambda context: Verdict("failed", "", {"status": "passed"}), "failed", "cannot have the key 'status'"),
        (lambda context: pytest.skip("no key"), "failed", "Skipped"),
        (lambda context: sys.exit(0), "failed", "SystemExit"),
        (lambda context: context.search("raise"), "failed", "the service is down"),
        (lambda context: context.search("q", mod="x"), "failed", "did you mean 'mode'"),
        (lambda: Verdict("passed", ""), "failed", "TypeError"),
    ],
)
def test_only_a_verdict_passes(function, status, message):
    found = verdict_of(function)
    assert found.status == status
    assert message in found.message


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_a_check_in_the_settings_is_an_item(project, how):
    project.suite(CASES, {"q": ["a"], "r": ["a"]}, settings='[health]\nextra = ["my_checks:few_cases"]')
    project.write("my_checks.py", CHECKS)
    result = project.run(*how)
    assert (result.failed, result.check("few_cases")["n"]) == ({"test_health[few_cases]"}, 2)


@pytest.mark.parametrize(
    ("settings", "status"), [("", "failed"), ('advisory = ["enough"]', "advisory"), ('off = ["enough"]', None)]
)
def test_an_installed_check_runs_unless_it_is_turned_off(project, settings, status):
    project.pytester.syspathinsert(install(project.path / "site", "theirs", {"their_checks": CHECKS}, ENTRY_POINT))
    project.suite(CASES, {"q": ["a"], "r": ["a"]}, settings=f"[health]\n{settings}")
    result = project.run()
    assert {each["name"]: each["status"] for each in result.report["checks"]}.get("enough") == status
    assert result.code == (status == "failed")


def test_an_installed_check_that_cannot_be_loaded_is_an_error_with_a_way_out(project):
    project.pytester.syspathinsert(install(project.path / "site", "theirs", {"their_checks": "1 / 0"}, ENTRY_POINT))
    with pytest.raises(UserCodeError, match=r'ZeroDivisionError.*add "enough" to \[health\] off'):
        evaluate(CASES, search)
    assert evaluate(CASES, search, health={"off": ["enough"]}).passed


def called(name):
    def check(context):
        return Verdict("passed", "mine")

    check.__name__ = name
    return check


@pytest.mark.parametrize("name", BUILT_IN)
def test_no_check_takes_the_name_of_a_built_in_one(name):
    for off in ([], [name]):
        with pytest.raises(DuplicateError, match=rf'rename your function.*add "{name}" to \[health\] off'):
            evaluate(CASES, search, health={"extra": [called(name)], "off": off})


def test_a_built_in_check_is_replaced_by_turning_it_off():
    report = evaluate(CASES, search, health={"extra": [called("my_ties")], "off": ["ties"]})
    assert [check.name for check in report.checks if check.name.endswith("ties")] == ["my_ties"]


def test_two_checks_cannot_share_a_name():
    with pytest.raises(DuplicateError, match="two health checks are called 'mine'"):
        evaluate(CASES, search, health={"extra": [called("mine"), called("mine")]})


def test_an_installed_check_with_a_built_in_name_is_an_error_with_a_way_out(project):
    entry_point = ENTRY_POINT.replace("enough", "ties")
    project.pytester.syspathinsert(install(project.path / "site", "theirs", {"their_checks": CHECKS}, entry_point))
    with pytest.raises(DuplicateError, match=r'their_checks:few_cases .*entry point.*"ties" to \[health\] off'):
        evaluate(CASES, search)
    assert "ties" not in [check.name for check in evaluate(CASES, search, health={"off": ["ties"]}).checks]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("my_checks:few_case", "ragcheck.toml:3: cannot import the health check my_checks:few_case"),
        ("my_checks", "must read module:name"),
        ("my_checks:LIMIT", "name a function"),
        ("my_checks:waits", "is async"),
        ("my_checks:ties", "'ties' of [health] extra has a built-in one's name; rename your function"),
    ],
)
def test_a_bad_name_is_a_usage_error(project, extra, message):
    project.suite(CASES, settings=f'[health]\nextra = ["{extra}"]')
    project.write("my_checks.py", "LIMIT = 3\ndef ties(context): pass\nasync def waits(context): pass")
    project.run().assert_usage_error(message)
