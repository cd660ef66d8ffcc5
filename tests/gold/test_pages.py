import json
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.hits import Hit, Request, Response
from pytest_ragcheck.readers.cases import parse_gold
from pytest_ragcheck.readers.corpus import read_corpus
from pytest_ragcheck.report.evidence import evidence
from pytest_ragcheck.retrievers.adapters.documents import document_hit
from pytest_ragcheck.retrievers.cache import SharedCache
from pytest_ragcheck.retrievers.hit_reading import to_hit

CASE = {"query": "How long does the kiln cool?", "gold": [{"doc": "kiln.pdf", "page": 14}]}


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ({"doc": "a.pdf", "page": "14"}, [Gold(doc="a.pdf", page=14)]),
        ({"doc": 7, "page": 0}, [Gold(doc="7", page=0)]),
        ([{"doc": "a", "page": 1}, {"doc": "a", "page": 2}], [Gold(doc="a", page=1), Gold(doc="a", page=2)]),
        ({"doc": 1, "faq": 2}, [Gold("doc"), Gold("faq", grade=2)]),
        ({"page": "1", "faq": "2"}, [Gold("page"), Gold("faq", grade=2)]),
    ],
)
def test_gold_is_read_and_written_back(written, read):
    assert list(parse_gold(written)) == read
    assert list(parse_gold([entry.to_json() for entry in read])) == read


@pytest.mark.parametrize("gold", [{"page": 14}, {"id": "a", "page": 1}, {"doc": "a", "page": "iv"}])
def test_a_page_is_a_number_in_a_document(gold):
    with pytest.raises(InputError, match="a gold page"):
        parse_gold(gold)


@pytest.mark.parametrize(
    "item",
    [
        {"id": "x", "doc": Path("a.pdf"), "page": np.int64(14)},
        SimpleNamespace(id=Path("x"), doc=PureWindowsPath("a.pdf"), page=14.0),
        document_hit("x", None, {"source": Path("a.pdf"), "page": 14}),
        document_hit("x", None, {"file_name": "a.pdf", "page_label": "14"}),
        document_hit("x", None, {"file_path": "a.pdf", "page_number": 14}),
    ],
)
def test_a_hit_keeps_its_page_and_path(item):
    assert to_hit(item) == Hit("x", doc="a.pdf", page=14)


@pytest.mark.parametrize(("page", "rank"), [(14, 1), (1, None), (None, None)])
def test_only_that_page_meets_it(page, rank, tmp_path):
    report = evaluate([CASE], lambda query, k: [{"id": "x", "doc": "kiln.pdf", "page": page}])
    report.write(tmp_path / "report.json")
    (case,) = Report.read(tmp_path / "report.json").cases
    assert (case.rank, case.hits[0].page) == (rank, page)
    if page is None:
        assert "matched on a hit's page" in evidence(case)[-1]


def test_the_corpus_fills_in_the_page():
    corpus = [{"id": "x", "doc": Path("kiln.pdf"), "page": 14, "text": "It cools."}]
    assert evaluate([CASE], lambda query, k: ["x"], corpus=corpus).cases[0].rank == 1


@pytest.mark.parametrize("page", [14, "https://example.org/a", ["x"], 1.5, -1, True, None])
def test_a_page_column_neither_breaks_a_corpus_nor_changes_its_fingerprint(page, tmp_path):
    (tmp_path / "with.jsonl").write_text(json.dumps({"id": "a", "text": "t", "page": page}))
    (tmp_path / "without.jsonl").write_text(json.dumps({"id": "a", "text": "t"}))
    corpus = read_corpus(tmp_path / "with.jsonl")
    assert corpus.fingerprint == read_corpus(tmp_path / "without.jsonl").fingerprint
    assert corpus.by_id["a"].page == (14 if page == 14 else None)


def test_the_page_crosses_the_shared_store(tmp_path):
    key = (Request("q"), "")
    writer, reader = SharedCache(tmp_path), SharedCache(tmp_path)
    writer.put(key, Response((Hit("x", page=14),)))
    assert reader.get(key).hits[0].page == 14
    writer.close()
    reader.close()
