"""What a branch says of its kind decides what is expected of it."""

import re

import pytest

from pytest_ragcheck import evaluate

CORPUS = [{"id": f"d{n}", "text": f"topic{n} is a subject of its own, number {n}"} for n in range(50)]
CASES = [{"id": f"q{n}", "query": f"topic{n}?", "gold": f"d{n}"} for n in range(20)]
FULL_TEXT = {"branch_alive": "plain BM25"}
VECTOR = {"branch_alive": "for the hybrid", "self_retrieval": "against its own whole text"}


def search(query, k, part=None):
    """Its one branch finds a passage by its text, with a low score, and never by a question."""
    number = int(re.search(r"topic(\d+)", query)[1])
    if part and query.endswith("?"):
        return [(f"d{number + 25}", 0.1)]
    return [(f"d{number}", 0.3 + number / 500)]


@pytest.mark.parametrize(
    ("branches", "failed"),
    [
        ({"first": {"part": 1}}, {"branch_alive": "for the hybrid"}),
        ({"keyword": {"part": 1}}, FULL_TEXT),
        ({"dense": {"part": 1}}, VECTOR),
        ({"first": {"kind": "fts", "set": {"part": 1}}}, FULL_TEXT),
        ({"first": {"kind": "vector", "set": {"part": 1}}}, VECTOR),
        ({"sparse_embedding": {"kind": "other", "set": {"part": 1}}}, {}),
    ],
    ids=str,
)
def test_a_stated_kind_takes_the_place_of_the_guess(branches, failed):
    report = evaluate(CASES, search, corpus=CORPUS, branches=branches)
    messages = {check.name: check.message for check in report.checks if check.status == "failed"}
    assert messages.keys() == failed.keys()
    for name, part in failed.items():
        assert part in messages[name]
