"""Mutants, and the gates that a report suggests."""

import tomllib
from pathlib import Path

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.core.errors import UnknownNameError
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH, XDIST, case

ALWAYS = {"lose_5pct", "lose_20pct", "swap_top_two", "reverse", "half_k", "duplicate", "empty_10pct"}
# Of each four cases, two have their gold first, one third, and one just past the top 4.
RANKS = [1, 1, 3, 5] * 10
CASES = [case(f"q{n}", f"g{n}", origin="support") for n in range(len(RANKS))]
RANKINGS = {
    f"q{n}": [f"g{n}" if place == rank else f"x{n}-{place}" for place in range(1, 9)] for n, rank in enumerate(RANKS)
}
QUIET = {"k": 4, "health": {"calls": 0}}


def search(query, k):
    return RANKINGS[query][:k]


def mutate(cases=CASES, retriever=search, **settings):
    return evaluate(cases, retriever, mutate=True, **QUIET | settings)


def by_title(report):
    return {mutant.title: mutant for mutant in report.mutants}


def verdict(report):
    (check,) = (each for each in report.checks if each.kind == "mutants")
    return check


def test_a_gate_on_recall_lets_a_reversed_ranking_through():
    report = mutate(gates=["R@4 >= 0.6"])
    mutants = by_title(report)
    assert (set(mutants), report.passed) == (ALWAYS, True)
    assert {title for title, mutant in mutants.items() if mutant.noticed} == {"half_k", "duplicate"}
    assert mutants["half_k"].by == ("gate[all-R@4]",)
    assert mutants["half_k"].cost == pytest.approx({"R@4": 0.25, "nDCG@4": 0.125})
    assert mutants["empty_10pct"].cost["R@4"] == pytest.approx(3 / 40)
    for title, mutant in mutants.items():
        if not mutant.noticed:
            assert by_title(mutate(gates=["R@4 >= 0.6", mutant.gate]))[title].noticed


def test_hits_move_up_when_passages_are_lost():
    everywhere = {query: ["hub", *ranking] for query, ranking in RANKINGS.items()}

    def with_hub(query, k):
        return [{"id": id, "collection": "hub" if id == "hub" else "rest"} for id in everywhere[query][:k]]

    mutant = by_title(mutate(retriever=with_hub, k=5, gates=["R@5 >= 0.1"]))["lose_collection:hub"]
    assert (mutant.means["support"]["R@5"], mutant.noticed, mutant.gate) == (1, False, None)


def test_mutants_reach_neither_the_figures_nor_the_baseline(tmp_path):
    plain = evaluate(CASES, search, baseline=tmp_path / "plain", update_baseline=True, **QUIET)
    mutated = mutate(baseline=tmp_path / "mutated", update_baseline=True)
    assert (tmp_path / "plain").read_text() == (tmp_path / "mutated").read_text()
    assert plain.cohorts == mutated.cohorts
    assert [(each.hits, each.fails) for each in plain.cases] == [(each.hits, each.fails) for each in mutated.cases]
    assert not any(mutant.noticed for mutant in mutated.mutants)
    assert {mutant.by for mutant in mutate(baseline=tmp_path / "plain").mutants} == {("baseline[support]",)}


def test_an_advisory_gate_or_one_that_fails_anyway_notices_nothing():
    report = mutate(gates=["R@4 >= 0.9"], advisory=["nDCG@4 >= 0.6"])
    assert not any(mutant.noticed for mutant in report.mutants)
    assert "gate[all-R@4], which the real results fail too" in verdict(report).message


def test_the_rules_of_cases_notice():
    def scoped(query, k, scope=None):
        if query == "cars":
            return []
        hits = [
            {"id": "secret", "collection": "staff"},
            {"id": "a", "collection": "shop"},
            {"id": "b", "collection": "shop"},
        ]
        return [hit for hit in hits if not scope or hit["collection"] in scope][:k]

    cases = [case("q", scope="shop", within=1), {"query": "cars", "unanswerable": True}]
    mutants = by_title(mutate(cases, scoped, gates=["R@4 >= 0.1", "Abstain >= 1"]))
    assert mutants["ignore_scope"].by == mutants["swap_top_two"].by == ("case[q]",)
    assert (mutants["never_abstain"].by, mutants["never_abstain"].cost["Abstain"]) == (("gate[all-Abstain]",), 1)


def test_a_lost_branch_leaves_the_other():
    def hybrid(query, k):
        return {"hits": search(query, k), "branches": {"good": search(query, 8), "poor": search(query, 8)[::-1]}}

    mutants = by_title(mutate(retriever=hybrid, gates=["R@4 >= 0.6"]))
    assert (mutants["lose_branch:good"].means["all"]["R@4"], "lose_branch:poor" in mutants) == (0.25, False)


@pytest.mark.parametrize(
    ("name", "message"),
    [("reverse", 'the gate "support: nDCG@4 >= 0.585" would'), ("lose_branch", "does not apply or changes no hit")],
)
def test_a_mutant_that_must_be_noticed_fails_the_run(name, message):
    report = mutate(gates=["R@4 >= 0.6"], mutants={"must_notice": [name, "half_k"]})
    assert not report.passed
    assert message in verdict(report).message


def test_must_notice_asks_for_the_mutants():
    report = evaluate(CASES, search, gates=["R@4 >= 0.6"], mutants={"must_notice": "reverse"}, **QUIET)
    assert (report.passed, verdict(report).status) == (False, "failed")
    assert "reverse must be noticed" in verdict(report).message
    with pytest.raises(UnknownNameError, match="'revers'; did you mean 'reverse'"):
        mutate(mutants={"must_notice": "revers"})


def test_an_error_in_the_deeper_request_fails_the_trial():
    def capped(query, k):
        assert k <= 4, "too deep"
        return search(query, k)

    assert "a deeper request for case q0 met an error" in verdict(mutate(retriever=capped)).message
    report = mutate(retriever=capped, gates=["R@4 >= 0.6"], health={"calls": 0, "off": ["depth"]})
    assert (report.passed, set(by_title(report))) == (True, ALWAYS)
    assert "left out: hits to replace lost ones" in verdict(report).message


def test_a_stored_run_has_the_same_mutants(tmp_path):
    evaluate(CASES, search, k=8).write(tmp_path / "run.trec")
    settings = {"gates": ["R@4 >= 0.6"]}
    assert mutate(retriever=None, run=tmp_path / "run.trec", **settings).mutants == mutate(**settings).mutants


@pytest.mark.parametrize("workers", [(), XDIST])
def test_under_pytest(project, workers):
    project.suite(CASES, RANKINGS, settings='k = 4\ngates = ["R@4 >= 0.6"]\n[mutants]\nmust_notice = ["reverse"]')
    result = project.run("--rag-mutate", "--rag-report=r.md", "--rag-report=r.html", *NO_HEALTH, *workers)
    assert (result.code, result.failed) == (1, {"test_mutants[all]"})
    assert len(project.calls()) == 2 * len(CASES)
    assert {"name": "half_k", "noticed": True, "by": ["gate[all-R@4]"]}.items() <= result.report["mutants"][4].items()
    assert Report.read("report.json").mutants == mutate(gates=["R@4 >= 0.6"]).mutants
    for text in (result.text, (project.path / "r.md").read_text(), (project.path / "r.html").read_text()):
        assert "2 of 7 mutants noticed" in text
        assert "the hits come worst first" in text


def suggested(report, tmp_path, capsys):
    report.write(tmp_path / "report.json")
    code = rag_cases(["gates", str(tmp_path / "report.json")])
    printed = capsys.readouterr()
    if code:
        return printed.err
    return tomllib.loads(printed.out)


@pytest.mark.parametrize("size", [4, 12, 40])
@pytest.mark.parametrize("origins", [1, 3])
def test_suggested_gates_pass_today_and_notice_every_loss_of_a_twentieth(tmp_path, capsys, size, origins):
    cases = [each | {"origin": f"o{n % origins}"} for n, each in enumerate(CASES[:size])]
    settings = suggested(mutate(cases), tmp_path, capsys)
    assert suggested(evaluate(cases, search, **QUIET), tmp_path, capsys) == {"gates": settings["gates"]}
    report = mutate(cases, **settings)
    assert [check.key for check in report.checks if check.status == "failed"] == []
    costly = [mutant for mutant in report.mutants if mutant.cost["nDCG@4"] >= 0.05]
    assert len(costly) > 3
    assert all(mutant.noticed for mutant in costly)


def test_suggested_gates_cover_order_and_abstention(tmp_path, capsys):
    cases = [*CASES, *({"query": f"none{n}", "unanswerable": True, "origin": "support"} for n in range(10))]
    report = evaluate(cases, lambda query, k: RANKINGS.get(query, [])[:k], **QUIET)
    gates = ["support: R@4 >= 0.695", "support: nDCG@4 >= 0.585", "support: Abstain >= 0.85"]
    assert suggested(report, tmp_path, capsys) == {"gates": gates}


@pytest.mark.parametrize(
    ("retriever", "error"),
    [
        (lambda query, k: ["x"], "every mean is 0"),
        (lambda query, k: ["g0"] if query == "q0" else 1 / 0, "39 cases met an error"),
        (lambda query, k: 1 / 0, "cases met an error"),
    ],
)
def test_no_gates_are_suggested_from_a_broken_run(tmp_path, capsys, retriever, error):
    assert error in suggested(evaluate(CASES, retriever, **QUIET), tmp_path, capsys)


def test_a_made_up_hit_breaks_no_rule_of_an_unanswerable_case():
    def scoped(query, k, scope=None):
        if query == "cars":
            return []
        return [{"id": "g", "collection": "staff"}]

    cases = [case("q", "g"), {"query": "cars", "unanswerable": True, "scope": "shop"}]
    mutant = by_title(mutate(cases, scoped))["never_abstain"]
    assert (mutant.by, mutant.gate) == ((), "unspecified: Abstain >= 0.5")


def test_unanswerable_cases_alone_have_a_mutant_and_a_gate(tmp_path, capsys):
    cases = [{"query": f"none{n}", "unanswerable": True} for n in range(10)]
    settings = suggested(mutate(cases, lambda query, k: []), tmp_path, capsys)
    assert settings == {"gates": ["unspecified: Abstain >= 0.85"], "mutants": {"must_notice": ["never_abstain"]}}
    assert mutate(cases, lambda query, k: [], **settings).passed


@pytest.mark.parametrize("rule", [{"scope": "shop"}, {"every_hit": {"tenant": "acme"}}, {"forbidden": "old.md"}])
def test_the_bare_ids_of_a_branch_break_no_rule_and_no_gate_on_tokens(rule):
    def hybrid(query, k, scope=None):
        hits = [{"id": id, "text": "words", "collection": "shop", "tenant": "acme", "doc": "new.md"} for id in "ga"]
        return {"hits": hits, "branches": {"one": ["g", "a"], "other": ["g", "b"]}}

    report = mutate([case("q", "g", **rule)], hybrid, gates=["Tokens@4 <= 100"])
    assert (report.passed, by_title(report)["lose_branch:one"].by) == (True, ())


def test_a_branch_that_is_filtered_later_leaks_nothing_when_the_other_is_lost():
    def hybrid(query, k, scope=None):
        hits = [{"id": id, "collection": name} for id, name in (("g", "shop"), ("a", "shop"), ("secret", "staff"))]
        allowed = [hit for hit in hits if not scope or hit["collection"] in scope]
        return {"hits": allowed, "branches": {"one": ["g", "a"], "other": ["secret", "a", "g"]}}

    mutant = by_title(mutate([case("q", "g", scope="shop")], hybrid))["lose_branch:one"]
    assert (mutant.by, mutant.means["all"]["R@4"]) == ((), 1)


def test_a_small_collection_is_lost_if_it_is_named_and_else_said_to_be_left_out():
    def spread(query, k):
        return [{"id": id, "collection": f"c{int(query[1:]) % 10}"} for id in search(query, k)]

    report = mutate(retriever=spread, gates=["R@4 >= 0.75"], mutants={"must_notice": "lose_collection:c9"})
    assert (report.passed, by_title(report)["lose_collection:c9"].noticed) == (True, True)
    assert "left out: the loss of 1 smaller collection (c8)" in verdict(report).message


def test_the_verdict_says_that_no_hit_could_move_up_and_that_the_baseline_took_no_part(tmp_path):
    report = mutate(retriever=lambda query, k: search(query, 4), baseline=tmp_path / "b", update_baseline=True)
    assert "left out: hits to replace lost ones, as no case gets more than 4" in verdict(report).message
    assert "left out: the baseline" in verdict(report).message


def test_a_survivors_gate_holds_where_an_origin_is_also_a_tag():
    cases = [case(f"q{n}", f"g{n}", origin="easy") for n in (0, 1, 4, 5)]
    cases += [case(f"q{n}", f"g{n}", origin="hard", tags=["easy"]) for n in (2, 6, 10, 14)]
    report = mutate(cases)
    assert [each.means["easy"]["R@4"] for each in report.mutants if each.name == "half_k"] == [0.5]
    gates = {mutant.gate for mutant in report.mutants if mutant.gate}
    assert evaluate(cases, search, gates=sorted(gates), **QUIET).passed


@pytest.mark.parametrize("k", [1, 3, 20])
def test_suggestions_paste_whatever_the_names_and_k(tmp_path, capsys, k):
    def named(query, k):
        collections = ['a "b"\\ #c:\x7f\x85é', "no gold"]
        return [{"id": id, "collection": collections[id.startswith("x")]} for id in search(query, k)]

    cases = [each | {"origin": ["Été 1", "a.b/c+d"][n % 2]} for n, each in enumerate(CASES[:8])]
    cases.append(case("q11", "g11", origin="a.b/c+d"))
    settings = suggested(mutate(cases, named, k=k), tmp_path, capsys)
    report = mutate(cases, named, k=k, **settings)
    assert {check.status for check in report.checks if check.kind != "health"} == {"passed"}


def test_a_report_of_the_first_release_suggests_gates(capsys):
    assert rag_cases(["gates", str(Path(__file__).parents[2] / "frozen/release_1/reports/suite.json")]) == 0
    assert "model_labelled: R@5 >= 0.85" in tomllib.loads(capsys.readouterr().out)["gates"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), XDIST, ("--rag-gates-only",), ("-m", "rag_mutants")])
def test_a_fixtures_retriever_has_the_same_mutants_however_it_is_run(project, flags):
    project.write("cases.jsonl", CASES)
    project.write("ragcheck.toml", 'k = 4\ngates = ["R@4 >= 0.6"]')
    fixture = f"@pytest.fixture\ndef rag_retriever():\n    return lambda query, k: {RANKINGS!r}[query][:k]"
    project.write("conftest.py", f"import pytest\n\n{fixture}\n")
    result = project.run("--rag-mutate", *NO_HEALTH, *flags)
    assert (result.code, Report.read("report.json").mutants) == (0, mutate(gates=["R@4 >= 0.6"]).mutants)
