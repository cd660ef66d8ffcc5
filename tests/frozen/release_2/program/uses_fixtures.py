"""A user's tests, with the documented fixtures and markers. They run beside the suite."""

import pytest

from pytest_ragcheck import Case, Hit, Result, Run


def test_a_case_and_its_result(request, rag_case, rag_result):
    assert isinstance(rag_case, Case)
    assert isinstance(rag_result, Result)
    assert (rag_result.case, rag_result.error, rag_result.repeats) == (rag_case, None, [])
    assert all(isinstance(hit, Hit) for hit in rag_result.hits)
    assert rag_result.ids == [hit.id for hit in rag_result.hits]
    assert "no such id" not in rag_result.hits
    assert rag_result.measure("hit_rate@3") == (rag_result.rank is not None)
    assert rag_result.missed == (rag_result.rank is None and not rag_case.unanswerable)
    for name in (rag_case.origin, *rag_case.tags):
        assert request.node.get_closest_marker(name)


def test_the_fields_of_a_case(rag_run):
    cases = {result.case.id: result.case for result in rag_run.cohort("model_labelled")}
    assert (cases["archive"].query, cases["archive"].meta) == (
        "Can past invoices be downloaded as PDF?",
        {"ticket": 41},
    )
    assert (cases["two-invoices"].within, cases["cheques"].group) == (2, "money")
    assert (cases["scoped"].scope, cases["restocking"].tags) == (("billing",), ("by_doc",))
    assert [(gold.id, gold.grade) for gold in cases["cheques"].gold] == [("payments#1", 2), ("payments#2", 0)]
    (gold,) = cases["label"].gold
    assert (gold.doc, gold.page, gold.quote) == ("shipping/returns.pdf", 1, "get a prepaid return label")
    assert [gold.id for gold in cases["crushed"].gold[0].any] == ["damage#1", None]
    assert cases["f34c267478a4"].forbidden == ("tracking#3", "shipping/damage.pdf")
    assert list(cases["po-number"].every_hit) == ["plan"]


def test_a_run(rag_run):
    assert isinstance(rag_run, Run)
    result = rag_run["7"]
    assert (result.rank, list(result.gold_ranks.values()), "tracking#2" in result.hits) == (1, [1], True)
    hit = result.hits[0]
    assert (hit.id, hit.doc, hit.page, hit.collection) == ("tracking#2", "shipping/tracking.pdf", 1, "shipping")
    assert (hit.explanation, hit.metadata["plan"], hit.score > 0) == (None, "home", True)
    assert hit.text.startswith("A status of")
    assert rag_run.mean("R@1", cohort="scoped") == 1
    assert rag_run.mean("Success@3") == 14 / 16


def test_other_runs(rag_run, rag_ablate, rag_no_boost, rag_zero_margin):
    assert rag_ablate(k=1)["7"].ids == ["tracking#2"]
    assert rag_ablate(titles_only=True).mean("R@3") == 0.25
    assert rag_no_boost["wrong-item"].ids != rag_run["wrong-item"].ids
    assert rag_zero_margin["wrong-item"].ids == rag_run["wrong-item"].ids


@pytest.mark.rag_case
@pytest.mark.rag_gate
@pytest.mark.rag_baseline
@pytest.mark.rag_ablation
@pytest.mark.rag_system
@pytest.mark.rag_leakage
@pytest.mark.rag_health
@pytest.mark.rag_mutants
@pytest.mark.rag_sweep
@pytest.mark.rag_latency
def test_the_markers_are_registered(request):
    assert len(list(request.node.iter_markers())) == 10
