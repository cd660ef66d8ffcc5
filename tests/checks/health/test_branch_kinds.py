"""What a branch says of its kind decides what is expected of it."""

import pytest

from pytest_ragcheck import evaluate

CORPUS = [{"id": f"d{n}", "text": f"topic{n} is a subject of its own, number {n}"} for n in range(50)]
CASES = [{"id": f"q{n}", "query": f"topic{n}?", "gold": f"d{n}"} for n in range(20)]


def search(query, k, part=None):
    """Its one branch finds a passage by its text, with a low score, and never by a question."""
    number = int(query.split()[0].removeprefix("topic").removesuffix("?"))
    if part and query.endswith("?"):
        return [(f"d{number + 25}", 0.1)]
    return [(f"d{number}", 0.3 + number / 500)]


@pytest.mark.parametrize(
    ("branches", "failed"),
    [
        ({"first": {"part": 1}}, set()),
        ({"keyword": {"part": 1}}, {"branch_alive"}),
        ({"dense": {"part": 1}}, {"self_retrieval"}),
        ({"first": {"kind": "fts", "set": {"part": 1}}}, {"branch_alive"}),
        ({"first": {"kind": "vector", "set": {"part": 1}}}, {"self_retrieval"}),
        ({"sparse_embedding": {"kind": "other", "set": {"part": 1}}}, set()),
    ],
    ids=str,
)
def test_a_stated_kind_takes_the_place_of_the_guess(branches, failed):
    report = evaluate(CASES, search, corpus=CORPUS, branches=branches)
    assert {check.name for check in report.checks if check.status == "failed"} == failed
