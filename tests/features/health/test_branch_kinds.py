"""What is expected of a branch depends on its stated kind, or else on how it answers. Its name says nothing."""

import re

import pytest

from pytest_ragcheck import evaluate

CORPUS = [{"id": f"d{n}", "text": f"topic{n} is a subject of its own, number {n}"} for n in range(50)]
CASES = [{"id": f"q{n}", "query": f"topic{n}?", "gold": f"d{n}"} for n in range(20)]
FULL_TEXT = {"branch_alive": "plain BM25 on the same passages has"}
VECTOR = {"branch_alive": "the hybrid has", "self_retrieval": "against their own whole text"}


def search(query, k, part=None):
    """Its one branch finds a passage by its text, with a low score, and never by a question.

    With part="vectors", any further word changes the second hit, as it would a query's vector.
    """
    topic = re.search(r"topic(\d+)", query)
    number = int(topic[1]) if topic else 0
    if part and query.endswith("?"):
        return [(f"d{number + 25}", 0.1)]
    hits = [(f"d{number}", 0.3 + number / 500 if part else 10)]
    if part == "vectors":
        hits.append((f"d{(number + 1 + len(query) % 40) % 50}", 0.1))
    return hits


@pytest.mark.parametrize(
    ("branches", "failed"),
    [
        ({"dense": {"part": "words"}}, FULL_TEXT),
        ({"keyword": {"part": "vectors"}}, VECTOR),
        ({"first": {"kind": "fts", "set": {"part": "vectors"}}}, VECTOR | FULL_TEXT),
        ({"first": {"kind": "vector", "set": {"part": "vectors"}}}, VECTOR),
        ({"first": {"kind": "vector", "set": {"part": "words"}}}, {"branch_alive": "the hybrid has"}),
        ({"sparse_embedding": {"kind": "other", "set": {"part": "vectors"}}}, {}),
    ],
    ids=str,
)
def test_a_stated_kind_takes_the_place_of_the_experiment(branches, failed):
    report = evaluate(CASES, search, corpus=CORPUS, branches=branches)
    messages = {check.name: check.message for check in report.checks if check.status == "failed"}
    assert messages.keys() == failed.keys()
    for name, part in failed.items():
        assert part in messages[name]


def test_branches_whose_options_change_nothing_get_advice():
    report = evaluate(
        CASES, lambda query, k, mode=None: search(query, k), branches={"a": {"mode": 1}, "b": {"mode": 2}}
    )
    (check,) = (check for check in report.checks if check.name == "branch_alive")
    assert (check.status, "the branches a, b rank every query alike" in check.message) == ("advisory", True)
