"""Fields of the cases reach the retriever, in cases, batches, baselines and probes."""

import datetime
import json
from pathlib import Path

import pytest

from pytest_ragcheck import InputError, Verdict, evaluate
from pytest_ragcheck.core.errors import AmbiguousError, BadValueError, DuplicateError, UnknownNameError
from pytest_ragcheck.features.health.feature import CHECKS
from pytest_ragcheck.tools.main import main as rag_cases

import tenants
from project import XDIST
from tenants import CASES, CORPUS

NO_CHECKS = {"off": list(CHECKS)}
ONE_QUERY = [{"query": "refunds", "gold": name, "tenant": name} for name in tenants.TENANTS]


def by_tenant(query, k, tenant="nobody"):
    return [tenant]


def health(report, name):
    return next(check for check in report.checks if check.name == name)


def test_three_tenants_with_one_query_are_three_cases_and_three_calls():
    report = evaluate(ONE_QUERY, by_tenant, pass_="tenant", health=NO_CHECKS)
    assert (report.passed, [case.ids for case in report.cases]) == (True, [[name] for name in tenants.TENANTS])
    with pytest.raises(DuplicateError, match="--rag-pass tenant"):
        evaluate(ONE_QUERY, by_tenant)


def test_only_the_cases_that_have_a_field_pass_it_and_each_call_has_its_own_copy():
    calls = []

    def search(query, k, **given):
        calls.append(json.loads(json.dumps(given)))
        given.get("history", []).append(query)
        return ["a"]

    cases = [{"history": ["one"], "note": "x"}, {"history": []}, {"history": None, "User Id": 0}, {}]
    cases = [{"query": f"q{n}", "gold": "a", **fields} for n, fields in enumerate(cases)]
    assert evaluate(cases, search, **{"pass": ["history", "user_id"]})
    assert calls[:4] == [{"history": ["one"]}, {"history": []}, {"user_id": 0}, {}]
    assert all(call in calls[:4] for call in calls)


def test_a_batch_always_has_a_list():
    calls = []

    class Mine:
        def search_batch(self, queries, k, history=None):
            calls.append(history)
            return [["a"]] * len(queries)

    assert evaluate([{"query": "q", "gold": "a", "history": ["h"]}, {"query": "r", "gold": "a"}], Mine, pass_="history")
    assert (calls[0], [None] in calls, None in calls) == ([["h"], None], True, False)


def test_a_passed_field_is_never_taken_for_k():
    def search(query, tenant, top_k=3):
        return [tenant] * (top_k == 7)

    assert evaluate(ONE_QUERY, search, k=7, pass_="tenant", health=NO_CHECKS)


@pytest.mark.parametrize(
    ("settings", "error", "evidence"),
    [
        ({"pass_": "gold"}, BadValueError, "never passed"),
        ({"pass_": "relevantIds"}, BadValueError, "never passed"),
        ({"pass_": "every_hit"}, BadValueError, "never passed"),
        ({"pass_": "scope"}, BadValueError, "remove scope"),
        ({"pass_": "tenant,note"}, BadValueError, "one field's name each time"),
        ({"pass_": "tenatn"}, UnknownNameError, "did you mean 'tenant'"),
        ({"pass_": "note"}, InputError, r"does not take the passed field 'note'; add a keyword argument"),
        ({"pass_": "limit"}, InputError, "does not take the passed field 'limit'"),
        (
            {"pass_": "tenant", "options": {"tenant": "acme"}},
            InputError,
            "both passed from the cases and set as an option",
        ),
        ({"pass_": "day"}, BadValueError, "<list>:1: day .*JSON"),
    ],
    ids=str,
)
def test_what_cannot_be_passed(settings, error, evidence):
    case = ONE_QUERY[0] | {"note": "x", "limit": 3, "day": datetime.date(2020, 1, 1)}
    with pytest.raises(error, match=evidence):
        evaluate([case], lambda query, limit, tenant=None: [], **settings)


def test_a_parameter_that_the_cases_have_must_be_passed_or_ignored():
    with pytest.raises(AmbiguousError, match="--rag-pass filters"):
        evaluate(CASES, tenants.open_to_all, health=NO_CHECKS)
    ignoring = evaluate(CASES, tenants.open_to_all, fields={"ignore": "filters"}, health=NO_CHECKS)
    assert "see --rag-pass" in ignoring.cases[0].fails
    assert evaluate(CASES, tenants.open_to_all, pass_="filters", health=NO_CHECKS).passed


def test_a_passed_field_is_part_of_the_label_and_the_order_of_its_keys_is_not(tmp_path):
    def compared(filters, **settings):
        cases = [{"id": "q", "query": "q", "gold": "a", "filters": filters}]
        settings |= {"pass_": "filters", "baseline": tmp_path / "b.jsonl", "health": NO_CHECKS}
        return evaluate(cases, lambda query, k, filters: ["a"], **settings).checks[0]

    compared({"a": 1, "b": 2}, update_baseline=True)
    assert compared({"b": 2, "a": 1}).status == "passed"
    assert compared({"a": 1, "b": 3}).data["relabelled"] == ["q"]


@pytest.mark.parametrize("name", ["requiring", "closed", "open_to_all", "one_by_default", "Batched"])
def test_a_sound_retriever_that_filters_passes_its_health_checks(name):
    report = evaluate(CASES, getattr(tenants, name), corpus=CORPUS, pass_="filters")
    assert report.passed, str(report)
    assert health(report, "self_retrieval").message == "the retriever finds 120 of 120 passages from their own words"


def test_probes_find_what_a_retriever_that_filters_has_lost():
    def search(query, k, filters):
        return tenants.rank(query, k, tenants.of(filters, CORPUS[:100]))

    report = evaluate(CASES, search, corpus=CORPUS, pass_="filters")
    assert (report.mean("R@1"), health(report, "self_retrieval").status) == (1, "failed")


@pytest.mark.parametrize("extra", [{}, {"year": 2024}], ids=["no metadata", "a filter that the corpus does not tell"])
def test_passages_that_no_fields_are_known_to_reach_are_named_and_not_probed(extra):
    corpus = CORPUS if extra else [{"id": each["id"], "text": each["text"]} for each in CORPUS]
    cases = [case | {"filters": case["filters"] | extra} for case in CASES]

    def search(query, k, filters):
        return tenants.rank(query, k, tenants.of(filters, CORPUS[:100]))

    check = health(evaluate(cases, search, corpus=corpus, pass_="filters"), "self_retrieval")
    assert check.status == "passed"
    assert "of 150 passages, which no case's passed fields are known to reach" in check.data["missing"][0]


def test_a_users_check_can_pass_a_field():
    def keeps_apart(context):
        hits = context.search(CASES[0]["query"], filters={"tenant": "globex"})
        return Verdict("passed", str({hit.metadata["tenant"] for hit in hits}))

    report = evaluate(CASES, tenants.closed, pass_="filters", health=NO_CHECKS | {"extra": [keeps_apart]})
    assert report.checks[0].message == "{'globex'}"


@pytest.mark.parametrize("how", [(), XDIST, ("--rag-concurrency=3",)], ids=str)
def test_pytest_and_the_commands_give_the_report_of_evaluate(project, how):
    cases = [{key: value for key, value in case.items() if key != "id"} for case in CASES]
    cases.append(cases[0] | {"filters": {"tenant": "globex"}})
    project.suite(cases, code=Path(tenants.__file__).read_bytes())
    project.write("corpus.jsonl", CORPUS)
    project.write("ragcheck.toml", 'retriever = "app:Batched"\ncorpus = "corpus.jsonl"\npass = ["filters"]')
    result = project.run("--rag-report=run.trec", *how)
    evaluate("cases.jsonl").write("direct.json")
    assert result.report == json.loads((project.path / "direct.json").read_text())
    assert [bool(case["fails"]) for case in result.report["cases"]] == [False] * 12 + [True]
    assert (
        project.run("--rag-run=run.trec", "-m", "rag_case").report["cases"][12]["fails"]
        == result.report["cases"][12]["fails"]
    )
    assert rag_cases(["score", "cases.jsonl", "run.trec"]) == rag_cases(["check", "cases.jsonl"]) == 0


def test_a_field_that_only_search_takes_must_be_passed_too():
    class Mine:
        search = staticmethod(tenants.open_to_all)

        def search_batch(self, queries, k):
            return [self.search(query, k) for query in queries]

    with pytest.raises(AmbiguousError, match="--rag-pass filters"):
        evaluate(CASES, Mine, health=NO_CHECKS)
    with pytest.raises(UnknownNameError, match=r"def search_batch\(queries, k, \*, filters=None\)"):
        evaluate(CASES, Mine, pass_="filters")
