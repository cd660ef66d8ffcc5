"""Recall against tokens, for systems whose chunks differ in size."""

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS

CASES = [{"query": f"{n}", "gold": {"quote": f"the answer to question {n} is here"}} for n in range(30)]


def chunked(words, rank_of):
    def search(query, k):
        answer = f"the answer to question {query} is here"
        return [
            {"id": f"{words}-{rank}", "text": f"{answer if rank == rank_of(int(query)) else rank} {'word ' * words}"}
            for rank in range(1, k + 1)
        ]

    return search


def compared(current, rival):
    report = evaluate(CASES, current, k=20, systems={"small": rival}, health={"off": list(CHECKS)})
    return report, report.variants["small"].by_tokens, " ".join(str(report).split())


def test_smaller_chunks_at_the_same_ranks_lead_at_every_budget():
    report, curve, text = compared(chunked(200, lambda n: 1 + n % 15), chunked(80, lambda n: 1 + n % 15))
    assert report.variants["small"].cohorts["all"].measures["R@20"] == report.cohorts["all"].measures["R@20"]
    assert all(rival > full for full, rival in zip(curve.full, curve.rival, strict=True))
    assert (list(curve.full), curve.rival[-1]) == (sorted(curve.full), 1)
    assert curve.change == pytest.approx((sum(curve.rival) - sum(curve.full)) / len(curve.budgets))
    assert curve.p < 0.01
    assert "small leads at every budget" in text


def test_curves_that_cross_have_no_leader():
    _, curve, text = compared(chunked(200, lambda n: 4), chunked(80, lambda n: 1 if n % 2 else 21))
    assert (curve.full[0], curve.rival[0], curve.full[-1], curve.rival[-1]) == (0, 0.5, 1, 0.5)
    assert "neither leads throughout" in text


def test_hits_with_no_text_have_no_curve():
    report = evaluate(
        [{"query": "q", "gold": "a"}], lambda query, k: ["a"], systems={"small": lambda query, k: ["b", "a"]}
    )
    assert report.variants["small"].by_tokens is None
