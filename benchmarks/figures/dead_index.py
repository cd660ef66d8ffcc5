"""Recall from a full-text index made over zero rows, before and after optimize(). Run it with lancedb 0.37.1.

The argument is a folder that `rag-cases clapnq` wrote.
"""

import random
import sys
import tempfile
from pathlib import Path

import lancedb
import pyarrow as pa
from lancedb.query import MatchQuery

from pytest_ragcheck.gold.matching import judge_ids
from pytest_ragcheck.measures.measures import Measure, means
from pytest_ragcheck.readers.case_files import read_cases
from pytest_ragcheck.readers.corpus import read_corpus
from ragcheck_retriever.embedding import DEFAULT_MODEL, Embedder

suite, embedder = Path(sys.argv[1]), Embedder(DEFAULT_MODEL)
cases = [case for case in read_cases([suite / "cases.jsonl"]) if case.origin == "expert"]
queries = embedder.embed([case.query for case in cases], "query")
passages = list(read_corpus(suite / "corpus.jsonl"))
random.Random(0).shuffle(passages)
texts = [passage.content for passage in passages]
vectors = pa.FixedSizeListArray.from_arrays(embedder.embed(texts, "document").reshape(-1), queries.shape[1])
rows = pa.table({"id": [passage.id for passage in passages], "text": texts, "vector": vectors})

SEARCHES = {
    "full text": lambda table, text, vector: table.search(text, query_type="fts"),
    "hybrid": lambda table, text, vector: table.search(query_type="hybrid").vector(vector).text(text),
    "vector": lambda table, text, vector: table.search(vector),
}


def report(state, table):
    for name, search in SEARCHES.items():
        found = (search(table, MatchQuery(c.query, "text"), v).limit(5) for c, v in zip(cases, queries, strict=True))
        judged = [judge_ids(c.gold, each.to_arrow()["id"].to_pylist()) for c, each in zip(cases, found, strict=True)]
        print(f"lancedb {lancedb.__version__}, {state}, {name}: R@5 {means([Measure('R', 5)], judged)[0]:.3f}")


with tempfile.TemporaryDirectory() as folder:
    table = lancedb.connect(folder).create_table("chunks", schema=rows.schema)
    table.create_fts_index("text")
    table.add(rows)
    report("index made before its rows", table)
    table.optimize()
    report("after optimize()", table)
