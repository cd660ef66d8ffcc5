"""The model fault on the real engine: a full-text index made over zero rows. CI runs this on lancedb 0.37.1 too."""

import json
import random
import re
import zlib

import lancedb
import numpy as np
import pytest

from library import examined, leads

# From 0.38 on, rows that the index lacks are searched slowly but correctly, and only the coverage shows the fault.
ANSWERS_WRONGLY = tuple(map(int, lancedb.__version__.split(".")[:2])) < (0, 38)
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*create_fts_index")]

SEARCH = """
    import lancedb
    from lancedb.query import MatchQuery
    table = lancedb.connect("db").open_table("chunks")
    def search(query, k):
        return [row["id"] for row in table.search(MatchQuery(query, "text"), query_type="fts").limit(k).to_list()]
"""
FIVE = [
    "Glaciers carve deep valleys as they move slowly downhill.",
    "A violin has four strings that are tuned in fifths.",
    "Sourdough bread rises because of wild yeast and bacteria.",
    "The moon's gravity causes two high tides each day.",
    "Honey bees dance to tell each other where flowers grow.",
]


def faulty_table(project, rows):
    table = lancedb.connect(project.path / "db").create_table("chunks", rows[:1])
    table = lancedb.connect(project.path / "db").create_table("chunks", schema=table.schema, mode="overwrite")
    table.create_fts_index("text")
    table.add(rows)
    return table


def health(project, *args):
    result = project.run("--rag-lancedb=db", "--rag-corpus=corpus.jsonl", *args, apart=True)
    return result.check("index_coverage"), result.check("self_retrieval")


@pytest.mark.parametrize("corpus", ["five documents", "shuffled ClapNQ passages"])
def test_the_fault_is_caught_and_optimize_cures_it(project, request, corpus):
    rows = [{"id": f"d{n}", "text": text} for n, text in enumerate(FIVE)]
    if "ClapNQ" in corpus:
        lines = (request.getfixturevalue("clapnq") / "corpus.jsonl").read_text().split("\n")[:-1]
        rows = [{key: json.loads(line)[key] for key in ("id", "text")} for line in lines]
        random.Random(0).shuffle(rows)
    project.suite([{"query": rows[3]["text"], "gold": rows[3]["id"]}], code=SEARCH)
    project.write("corpus.jsonl", rows)
    table = faulty_table(project, rows)
    files = sorted((project.path / "db").rglob("*"))

    coverage, found = health(project, "-k", "index_coverage or self_retrieval")
    assert coverage["status"] == "failed"
    assert f'table "chunks" has {len(rows):,} unindexed rows: run table.optimize()' in coverage["message"]
    assert found["status"] == ("failed" if ANSWERS_WRONGLY else "passed")
    assert sorted((project.path / "db").rglob("*")) == files

    table.optimize()
    assert [each["status"] for each in health(project)] == ["passed", "passed"]

    table.add([{"id": "new", "text": "one more row"}])
    assert health(project, "-k", "index_coverage")[0]["status"] == "advisory"


def hashed_words(text):
    """A vector that needs no model: each long word adds to one of 512 places."""
    vector = np.zeros(512, dtype="float32")
    for word in set(re.findall(r"\w{5,}", text.lower())):
        vector[zlib.crc32(word.encode()) % 512] += 1
    return vector / (np.linalg.norm(vector) or 1)


def test_in_a_hybrid_it_is_caught_with_no_branch_database_or_case(project, clapnq):
    lines = (clapnq / "corpus.jsonl").read_text().split("\n")[:-1]
    corpus = [{key: json.loads(line)[key] for key in ("id", "text")} for line in random.Random(0).sample(lines, 2000)]
    table = faulty_table(project, [each | {"vector": hashed_words(each["text"]).tolist()} for each in corpus])

    def search(query, k):
        hybrid = table.search(query_type="hybrid").vector(hashed_words(query)).text(" ".join(re.findall(r"\w+", query)))
        return [(row["id"], row["_relevance_score"]) for row in hybrid.limit(k).to_list()]

    if ANSWERS_WRONGLY:
        assert leads(examined(search, None, corpus)[1]) == {"branch_alive": "dead_index"}
    table.optimize()
    report, _ = examined(search, None, corpus)
    assert report.passed, str(report)


def test_empty_scalar_indexes_and_a_spare_table_are_no_fault(project):
    rows = [{"id": f"d{n}", "text": text} for n, text in enumerate(FIVE)]
    project.suite([{"query": FIVE[3], "gold": "d3"}], code=SEARCH)
    project.write("corpus.jsonl", rows)
    table = faulty_table(project, rows)
    table.optimize()
    for name, added in (("labels", rows), ("spare", [])):
        other = lancedb.connect(project.path / "db").create_table(name, schema=table.schema)
        other.create_scalar_index("id")
        if added:
            other.add(added)
    assert health(project, "-k", "index_coverage")[0]["status"] == "passed"
    other.create_fts_index("text")
    assert health(project, "-k", "index_coverage")[0]["status"] == "advisory"


def test_a_folder_without_tables_is_not_a_pass(project):
    project.suite([{"query": "q", "gold": "a"}], {"q": ["a"]})
    (project.path / "db").mkdir()
    assert project.run("--rag-lancedb=db").failed == {"test_health[index_coverage]"}
