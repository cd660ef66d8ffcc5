import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragcheck.core.cases import Case, Gold
from pytest_ragcheck.core.errors import ConflictError, FormatError, UnknownNameError
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.gold.matching import judge
from pytest_ragcheck.measures.measures import Measure, means, parse_measure, reported_measures
from pytest_ragcheck.readers.cases import parse_gold
from pytest_ragcheck.readers.trec import read_qrels
from pytest_ragcheck.retrievers.cache import ResponseCache
from pytest_ragcheck.retrievers.stored_trec import TrecRun

TREC_NAMES = {"recall": "R", "P": "P", "success": "Success", "ndcg_cut": "nDCG", "map_cut": "AP", "relative_P": "R_cap"}


def judged_run(qrels, path, k=1000):
    run = TrecRun(path, ResponseCache())
    cases = [Case(id, id, parse_gold(grades)) for id, grades in qrels.items()]
    judged = {case.id: Result.of(case, run.response(case, k), k).judged for case in cases}
    assert all(run.judged(case, k) in (None, judged[case.id]) for case in cases)
    return judged


def ours(trec_name):
    name, _, cutoff = trec_name.rpartition("_")
    if trec_name in ("recip_rank", "map", "ndcg"):
        return Measure({"recip_rank": "RR", "map": "AP", "ndcg": "nDCG"}[trec_name], 1000)
    return Measure(TREC_NAMES[name], int(cutoff)) if name in TREC_NAMES else None


@pytest.mark.parametrize(("run", "expected"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")])
def test_equal_to_trec_evals_own_expected_output(public_data, run, expected):
    folder = public_data / "trec_eval"
    judged = judged_run(read_qrels(folder / "qrels.test"), folder / run)
    rows = [line.split() for line in (folder / expected).read_text().splitlines()]
    rows = [(ours(name), query, value) for name, query, value in rows if ours(name)]
    assert len(rows) == 4 * 51
    for measure, query, value in rows:
        (found,) = means([measure], judged.values() if query == "all" else [judged[query]])
        assert f"{found:.4f}" == value, (measure, query)


@pytest.mark.parametrize("queries", ["rewrite", "lastturn"])
@pytest.mark.parametrize("system", ["bm25", "bge", "elser"])
def test_equal_to_the_published_clapnq_runs(public_data, system, queries):
    qrels = read_qrels(public_data / "mtrag/mtrag-human/retrieval_tasks/clapnq/qrels/dev.tsv")
    judged = judged_run(qrels, public_data / f"clapnq-runs/{system}-{queries}.trec")
    *_, published = csv.DictReader((public_data / f"clapnq-runs/{system}-{queries}.expected.csv").open())
    assert len(judged) == int(published["count"])
    for column, name in (("nDCG", "nDCG"), ("Recall", "R")):
        found = means([Measure(name, k) for k in (1, 3, 5, 10)], judged.values())
        assert found == pytest.approx(json.loads(published[column]), abs=2e-5)


DOCS = st.sampled_from([f"d{n}" for n in range(12)] + ["D1", "é", "d#1"])
SCORES = st.one_of(st.sampled_from([0.0, 1.0, 2.0]), st.floats(-100, 100, width=32, allow_subnormal=False))


@pytest.mark.extras
@given(
    st.dictionaries(DOCS, st.integers(-1, 3), min_size=1).filter(lambda grades: max(grades.values()) >= 1),
    st.dictionaries(DOCS, SCORES, min_size=1),
)
def test_equal_to_pytrec_eval_on_graded_tied_and_short_runs(tmp_path_factory, grades, scores):
    import pytrec_eval

    path = tmp_path_factory.getbasetemp() / "run.trec"
    path.write_text("".join(f"q Q0 {doc} 0 {score!r} x\n" for doc, score in scores.items()), encoding="utf-8")
    (judged,) = judged_run({"q": grades}, path).values()
    asked = {f"{name}.1,2,3,5,10,20" for name in TREC_NAMES} | {"recip_rank"}
    theirs = pytrec_eval.RelevanceEvaluator({"q": grades}, asked).evaluate({"q": scores})["q"]
    assert len(theirs) == 37
    assert {name: ours(name)(judged) for name in theirs} == pytest.approx(theirs, abs=1e-9)


@pytest.mark.extras
@given(st.dictionaries(DOCS, st.integers(0, 2), min_size=1), st.lists(DOCS, min_size=1, unique=True), st.integers(1, 9))
def test_judged_and_rr_equal_ir_measures(grades, ranking, k):
    import ir_measures

    judged = judge(parse_gold(grades), [Hit(id) for id in ranking])
    run = {"q": {id: float(-rank) for rank, id in enumerate(ranking)}}
    for name in (f"Judged@{k}", f"RR@{k}"):
        (theirs,) = ir_measures.calc_aggregate([ir_measures.parse_measure(name)], {"q": grades}, run).values()
        assert parse_measure(name, 10)(judged) == pytest.approx(theirs)


def scores(gold, hits, k):
    judged = judge(parse_gold(gold), [Hit(hit) if isinstance(hit, str) else hit for hit in hits])
    return {str(measure): measure(judged) for measure in reported_measures(k)}


def test_a_repeated_hit_uses_its_slot_and_earns_nothing():
    found = scores(["a"], ["a", "a"], 2)
    assert (found["R@2"], found["P@2"], max(found.values())) == (1, 0.5, 1)


def test_doc_gold_counts_once():
    assert scores({"doc": "p"}, [Hit("p#0", doc="p"), Hit("p#1", doc="p")], 2)["R@2"] == 1


@pytest.mark.parametrize("grade", [0, -1])
def test_a_low_grade_is_judged_and_not_relevant(grade):
    found = scores({"a": grade, "b": 1}, ["a", "x"], 2)
    assert (found["R@2"], found["nDCG@2"], found["Judged@2"]) == (0, 0, 0.5)


def test_any_gold_is_one_entry():
    assert scores([{"any": ["a", "b"]}, "c"], ["b", "a"], 2)["R@2"] == 0.5


def test_one_hit_that_holds_all_the_gold_is_a_perfect_ranking():
    found = scores([{"quote": "red fox"}, {"quote": "lazy dog"}], [Hit("p", text="A red fox met a lazy dog.")], 1)
    assert set(found.values()) == {1}


@pytest.mark.parametrize(
    ("text", "spelled"),
    [("recall@5", "R@5"), ("HIT_RATE@5", "Success@5"), ("Mrr@10", "RR@10"), ("map@10", "AP@10"), ("ndcg@3", "nDCG@3")],
)
def test_other_spellings(text, spelled):
    assert str(parse_measure(text, 10)) == spelled


@pytest.mark.parametrize(
    ("text", "error", "remedy"),
    [
        ("R@11", ConflictError, "--rag-k"),
        ("recal@5", UnknownNameError, "'recall'"),
        ("R@0", FormatError, "1 or more"),
        ("R", FormatError, "R@5"),
    ],
)
def test_bad_measures(text, error, remedy):
    with pytest.raises(error, match=remedy):
        parse_measure(text, 10)


def test_reported_ranks_thin_out_past_twenty():
    recalls = [each.cutoff for each in reported_measures(120) if each.name == "R"]
    assert recalls == [*range(1, 21), 50, 100, 120]


def test_the_ceiling_of_recall():
    assert Measure("R", 1).ceiling(each.grade for each in map(Gold, "abc")) == pytest.approx(1 / 3)
