"""A user's tests, with every released fixture and marker. They run beside the suite."""

import pytest

from pytest_ragcheck import Case, Hit, InputError, Result, Run


def test_a_case_and_its_result(request, rag_case, rag_result):
    assert isinstance(rag_case, Case)
    assert isinstance(rag_result, Result)
    assert (rag_result.case, rag_result.k, rag_result.error) == (rag_case, 5, None)
    assert all(isinstance(hit, Hit) for hit in rag_result.hits)
    assert rag_result.ids == [hit.id for hit in rag_result.hits]
    assert "no such id" not in rag_result.hits
    assert rag_result.measure("hit_rate@5") == (rag_result.rank is not None)
    assert rag_result.missed == (rag_result.rank is None and not rag_case.unanswerable)
    assert rag_result.repeats == []
    for name in (rag_case.origin, *rag_case.tags):
        assert request.node.get_closest_marker(name)


def test_the_fields_of_a_case(rag_run):
    assert rag_run["archive"].case.meta == {"ticket": 41}
    assert rag_run["archive"].case.query == "Can past invoices be downloaded as PDF?"
    assert (rag_run["two-invoices"].case.within, rag_run["cheques"].case.group) == (3, "money")
    assert (rag_run["scoped"].case.scope, rag_run["vat"].case.tags) == (("devices",), ("by_doc",))
    assert [(gold.id, gold.grade) for gold in rag_run["cheques"].case.gold] == [("payments#1", 2), ("payments#2", 0)]
    assert [(gold.doc, gold.quote) for gold in rag_run["label"].case.gold] == [
        ("returns", "get a prepaid return label")
    ]
    assert [result.case.forbidden for result in rag_run if result.case.forbidden] == [("tax#1",)]


def test_a_run(rag_run):
    assert isinstance(rag_run, Run)
    assert (len(rag_run), len(list(rag_run)), rag_run.k, dict(rag_run.options)) == (14, 14, 5, {"b": 0.75})
    assert rag_run[7].rank == rag_run["7"].rank == 1
    assert list(rag_run["7"].gold_ranks.values()) == [1]
    assert "tracking#2" in rag_run["7"].hits
    hit = rag_run["7"].hits[0]
    assert (hit.id, hit.doc, hit.collection, hit.explanation) == ("tracking#2", "tracking", "shipping", None)
    assert hit.score > 0
    assert hit.text.startswith("A status of")
    assert [result.case.id for result in rag_run.cohort("scoped")] == ["scoped"]
    assert len(rag_run.cohort()) == 14
    assert rag_run.mean("R@1", cohort="scoped") == rag_run.mean(measure="recall@1", cohort="Scoped") == 1
    assert rag_run.mean("Success@5") == 11 / 13
    with pytest.raises(KeyError):
        rag_run["no such case"]
    with pytest.raises(InputError):
        rag_run.mean("R@50")


def test_other_runs(rag_run, rag_ablate, rag_no_boost, rag_zero_margin):
    assert rag_ablate(k=1)["7"].ids == ["tracking#2"]
    assert rag_ablate(kind="title").mean("R@5") < rag_run.mean("R@5")
    assert rag_no_boost["commercial-invoice"].ids != rag_run["commercial-invoice"].ids
    assert rag_zero_margin["deleted"].hits != rag_run["deleted"].hits
    with pytest.raises(RuntimeError):
        rag_ablate(kind="no such field").mean("R@5")


@pytest.mark.expert
@pytest.mark.manual_adversarial
@pytest.mark.rag_case
@pytest.mark.rag_gate
@pytest.mark.rag_baseline
@pytest.mark.rag_ablation
@pytest.mark.rag_leakage
@pytest.mark.rag_health
@pytest.mark.rag_sweep
@pytest.mark.rag_latency
def test_the_markers_are_registered(request):
    assert len(list(request.node.iter_markers())) == 10
