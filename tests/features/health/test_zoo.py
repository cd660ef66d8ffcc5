"""A slice of the zoo: each engine, and most causes. benchmarks/figures/zoo.py runs all of it."""

from collections import Counter
from functools import cache

import pytest

from zoo.catalog import ZOO
from zoo.measuring import examine, must_be_found, quality_of
from zoo.specimen import load

FAULTS = [
    ("scifact", "fts5_implicit_and"),
    ("scifact", "fts5_syntax_errors_swallowed"),
    ("scifact", "tantivy_batches_lost"),
    ("scifact", "tantivy_queries_unstemmed"),
    ("scifact", "tantivy_titles_only"),
    ("scifact", "tantivy_constant_scores"),
    ("scifact", "tantivy_spaces_dropped"),
    ("scifact", "faiss_foreign_threshold"),
    ("scifact", "faiss_nprobe_1"),
    ("scifact", "hybrid_branch_ignores_scope"),
    ("scifact", "hybrid_rrf_vectors_zero"),
    ("scifact", "reranker_takes_distance_for_score"),
    ("scifact", "chroma_edits_ignored"),
    ("scifact", "chroma_deletes_not_synced"),
    ("scifact", "lancedb_hybrid_index_over_no_rows"),
    ("scifact", "lancedb_added_twice"),
    ("scifact", "pgvector_filtered_outside_subquery"),
    ("clapnq", "faiss_ids_off_by_one"),
    ("clapnq", "faiss_quota_per_collection"),
    ("clapnq", "hybrid_raw_scores_added"),
    ("clapnq", "tantivy_ingested_twice"),
]
SOUND = [
    ("scifact", "fts5_snippets"),
    ("scifact", "faiss_mmr"),
    ("scifact", "chroma_cosine"),
    ("scifact", "lancedb_empty_scalar_index"),
    ("scifact", "pgvector_scope_required"),
    ("clapnq", "tantivy_one_per_title"),
    ("clapnq", "hybrid_min_max"),
]


@pytest.fixture(scope="module")
def data(public_data, postgres, tmp_path_factory):
    return cache(lambda name: load(name, public_data, tmp_path_factory.mktemp(name), lambda: postgres))


def test_the_zoo_has_sound_and_faulty_retrievers_on_six_engines():
    faulty = Counter(specimen.engine for specimen in ZOO.values() if specimen.cause)
    sound = Counter(specimen.engine for specimen in ZOO.values() if not specimen.cause)
    assert faulty.keys() == sound.keys() == {"faiss", "tantivy", "fts5", "chroma", "lancedb", "pgvector"}
    assert (faulty.total() >= 40, sound.total() >= 20) == (True, True)


@pytest.mark.model
@pytest.mark.parametrize(("corpus", "name"), FAULTS)
def test_a_fault_has_one_leading_finding_that_names_its_cause(data, corpus, name):
    specimen = ZOO[name]
    built = specimen.on(data(corpus))
    assert must_be_found(specimen, quality_of(built), quality_of(ZOO[specimen.twin].on(data(corpus))))
    findings = examine(built)
    assert findings.causes[:1] == [specimen.cause], [check.message for check in findings.leads]


@pytest.mark.model
@pytest.mark.parametrize("with_cases", [True, False], ids=["cases", "no cases"])
@pytest.mark.parametrize(("corpus", "name"), SOUND)
def test_a_sound_retriever_fails_nothing(data, corpus, name, with_cases):
    findings = examine(ZOO[name].on(data(corpus)), with_cases=with_cases)
    assert [check.message for check in findings.failed] == []
    assert findings.probes < 500
