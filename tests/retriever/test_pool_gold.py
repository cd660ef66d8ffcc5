"""Gold of every kind is in a pool, and in its index, as it is in the corpus."""

import json

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.readers.cases import parse_case
from ragcheck_retriever.cli import main as rag_index
from ragcheck_retriever.pool import draw_pool

CORPUS = Corpus(
    [
        Passage("k1", "Mind the heat. A full kiln needs", "Firing", "kb/kiln.pdf", page=13),
        Passage("k2", "twelve hours before it is opened.", "Cooling", "kb/kiln.pdf", page=14),
        Passage("k3", "Shelves crack.", "Shelves", "kb/kiln.pdf", page=15),
        Passage("a1", "Glaze runs.", doc="a/faq.md"),
        Passage("b1", "Clay shrinks.", doc="b/faq.md"),
    ]
)


@pytest.mark.parametrize(
    ("gold", "kept"),
    [
        ({"quote": "A full kiln needs twelve hours"}, "k1 k2"),
        ({"doc": "kiln.pdf", "quote": "A full kiln needs twelve hours"}, "k1 k2"),
        ({"doc": "kiln.pdf"}, "k1 k2 k3"),
        ({"doc": "kiln.pdf", "page": 14}, "k2"),
        ({"any": ["k3", {"quote": "clay shrinks"}]}, "k3 b1"),
        ({"doc": "faq.md"}, "a1 b1"),
    ],
)
def test_the_smallest_pool_locates_gold_as_the_corpus_does(gold, kept):
    case = parse_case({"query": "q", "gold": gold})
    pool = draw_pool(CORPUS, [case], 1, 0).corpus
    assert list(pool.by_id) == kept.split()
    assert Locator(pool)(case.gold[0]) == Locator(CORPUS)(case.gold[0])


@pytest.mark.extras
def test_a_built_pool_keeps_pages_pieces_and_forbidden_documents(tmp_path):
    cases = [
        {"query": "twelve hours", "gold": {"doc": "kiln.pdf", "page": 14}},
        {"query": "kiln hours", "gold": {"quote": "A full kiln needs twelve hours"}},
        {"query": "twelve glaze", "gold": "k2", "forbidden": "a/faq.md"},
    ]
    (tmp_path / "cases.jsonl").write_text(json.dumps(cases))
    (tmp_path / "corpus.jsonl").write_text(json.dumps([passage.to_json() for passage in CORPUS]))
    build = ["build", f"{tmp_path}/corpus.jsonl", "--out", f"{tmp_path}/index", "--embedder", "none"]
    assert rag_index([*build, "--cases", f"{tmp_path}/cases.jsonl", "--budget", "1"]) == 0
    report = evaluate(cases, config=tmp_path / "index/ragcheck.toml")
    assert report.mean("R@10") == 1
    assert [case.fails for case in report.cases] == [None, None, 'forbidden hits were returned: a1 "Glaze runs."']
