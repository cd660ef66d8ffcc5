"""The zoo gives the outcomes that the docs report. benchmarks/figures/zoo.py runs all of it, and records those."""

from collections import Counter
from functools import cache
from pathlib import Path
from statistics import median

import pytest

from zoo.catalog import ZOO
from zoo.further.catalog import FURTHER
from zoo.held_out.catalog import HELD_OUT
from zoo.measuring import examine, failures, figures_of, has_area, read_record, verdict_of
from zoo.specimen import load

SETS = {"zoo": ZOO, "further": FURTHER, "held-out": HELD_OUT}
ROOT = Path(__file__).parents[3]
# The slow tier runs every first and held-out retriever on SciFact, and this share of the other runs.
ONE_IN = 8


def runs_in_ci():
    runs = [each for each in read_record() if each.seed == 0 and each.counts]
    whole = [each for each in runs if each.corpus == "scifact" and each.set != "further"]
    return whole + [each for each in runs if each not in whole][::ONE_IN]


@pytest.fixture(scope="module")
def data(public_data, postgres, tmp_path_factory):
    return cache(lambda name: load(name, public_data, tmp_path_factory.mktemp(name), lambda: postgres))


def test_the_zoo_has_sound_and_faulty_retrievers_on_six_engines():
    faulty = Counter(specimen.engine for specimen in ZOO.values() if specimen.cause)
    sound = Counter(specimen.engine for specimen in ZOO.values() if not specimen.cause)
    assert faulty.keys() == sound.keys() == {"faiss", "tantivy", "fts5", "chroma", "lancedb", "pgvector"}
    assert (faulty.total() >= 40, sound.total() >= 20) == (True, True)


def test_the_record_has_every_retriever_on_each_of_its_corpora():
    due = {(name, corpus, each.name) for name, zoo in SETS.items() for each in zoo.values() for corpus in each.corpora}
    assert {each[:3] for each in read_record()} == due


def test_the_docs_report_the_record():
    page = (ROOT / "docs/measurements.md").read_text()
    record = read_record()
    for name in SETS:
        assert f"| {figures_of([each for each in record if each.set == name])} |" in page
    probes = [each.probes for each in record if each.verdict.endswith("alarm")]
    assert f"a median of {median(probes):.0f} probes, and at most {max(probes)}" in page


@pytest.mark.model
@pytest.mark.parametrize("corpus", ["scifact", "clapnq"])
@pytest.mark.parametrize("name", SETS)
def test_the_outcomes_are_those_of_the_record(data, name, corpus):
    """Some engines build another index each time, so one fault of a set may end otherwise. No alarm may be false."""
    changed = {}
    for run in runs_in_ci():
        if (run.set, run.corpus) == (name, corpus):
            specimen = SETS[name][run.specimen]
            report = examine(specimen.on(data(corpus)))
            verdict = verdict_of(specimen, report)
            assert verdict != "false alarm" or verdict == run.verdict, (run.specimen, failures(report))
            if (verdict, has_area(specimen, report)) != (run.verdict, run.has_area):
                changed[run.specimen] = (run.verdict, verdict, report.diagnosis)
    assert len(changed) <= 1, changed


@pytest.mark.model
@pytest.mark.parametrize(
    "name", ["fts5_snippets", "faiss_mmr", "chroma_cosine", "pgvector_scope_required", "hybrid_min_max"]
)
def test_a_sound_retriever_fails_nothing_with_no_cases(data, name):
    report = examine(ZOO[name].on(data("scifact")), with_cases=False)
    assert failures(report) == []
    assert report.probes < 500
