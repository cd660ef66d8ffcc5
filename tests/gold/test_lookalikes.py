"""Names and fields that only look like the gold's."""

from collections import namedtuple

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.features.health.feature import CHECKS

CORPUS = [
    {"id": "c1", "doc": "index.md", "text": "Welcome to the shop."},
    {"id": "c2", "doc": "a/index.md", "text": "Reset your password here."},
    {"id": "c3", "doc": "c2", "text": "A document that is called like a chunk."},
]


def rank(gold, hit, corpus=None):
    report = evaluate(
        [{"query": "q", "gold": gold}], lambda query, k: [hit], corpus=corpus, health={"off": list(CHECKS)}
    )
    return report.cases[0].rank


def test_a_chunks_id_is_not_another_document():
    assert rank({"doc": 7}, {"id": 7, "doc": 3}) is None
    assert rank({"doc": "c2"}, "c2", CORPUS) is None
    assert rank({"doc": 7}, {"id": 7}) == rank({"doc": "c1"}, "c1", CORPUS) == 1


@pytest.mark.parametrize(("text", "expected"), [("Reset your password", None), ("Welcome to the shop", 1)])
def test_a_hit_that_lost_its_folders_is_told_by_its_text(text, expected):
    assert rank({"doc": "index.md"}, {"id": "x", "doc": "index.md", "text": text}, CORPUS) == expected


@pytest.mark.parametrize(
    "hit",
    [{"id": "c2", "chunk": "3"}, namedtuple("Pair", "doc score")("c2", 1.0)],
    ids=str,
)
def test_a_hit_with_no_text_gets_the_corpuss(hit):
    assert rank({"doc": "a/index.md", "quote": "your password"}, hit, CORPUS) == 1
