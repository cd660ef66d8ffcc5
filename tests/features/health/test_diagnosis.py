"""The diagnosis: one entry for each distinct fault, with a cause only if an experiment confirmed it."""

import json
import random
from pathlib import Path

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.features.health.causes import CAUSES, UNCONFIRMED
from pytest_ragcheck.features.health.findings import Cause, Symptom

import library
from library import CASES, CORPUS, engine, examined, leads, passage_words_in, sound

WITH_AND_WITHOUT_CASES = pytest.mark.parametrize(
    "cases", [pytest.param(CASES, marks=pytest.mark.slow), None], ids=["cases", "no cases"]
)
FOUR_FIFTHS = [each for n, each in enumerate(CORPUS) if n % 5]
lossy = engine(FOUR_FIFTHS)


def faults(report):
    return [(each.area, each.cause, each.branch) for each in report.diagnosis]


def written(report, folder):
    report.write(folder / "report.json")
    return json.loads((folder / "report.json").read_text())["diagnosis"]


def rrf(rankings, k):
    scores = {}
    for hits in rankings:
        for rank, hit in enumerate(hits, 1):
            scores[hit["id"]] = scores.get(hit["id"], 0) + 1 / (60 + rank)
    return sorted(scores.items(), key=lambda pair: -pair[1])[:k]


def test_every_cause_and_every_symptom_has_its_row():
    assert set(CAUSES) == set(Cause)
    assert set(UNCONFIRMED) == set(Symptom) - {Symptom.BROKEN_INVARIANT}


def test_a_green_run_has_an_empty_diagnosis(tmp_path):
    report, _ = examined(sound)
    assert (report.passed, report.diagnosis, written(report, tmp_path)) == (True, (), [])


def test_an_entry_has_five_keys_and_is_read_back(tmp_path):
    report, checks = examined(lossy, None)
    (entry,) = written(report, tmp_path)
    assert list(entry) == ["area", "cause", "branch", "checks", "evidence"]
    assert (entry["area"], entry["cause"], entry["branch"]) == ("storage", "missing_rows", None)
    assert entry["checks"] == [name for name, check in checks.items() if check.status == "failed"]
    assert "\nconfirmed: " in entry["evidence"]
    assert checks["self_retrieval"].data["causes"] == ["missing_rows"]
    assert "explanations" not in (tmp_path / "report.json").read_text()
    assert Report.read(tmp_path / "report.json").diagnosis == report.diagnosis


TWO_FAULTS = f"""
    import sys
    sys.path.append({str(Path(library.__file__).parent)!r})
    from library import CORPUS, engine
    search = engine([each for n, each in enumerate(CORPUS) if n % 5], indexed=lambda text: text[:400])
"""


@pytest.mark.slow
def test_two_faults_are_two_entries_also_under_xdist(project):
    project.suite(CASES, code=TWO_FAULTS, settings='corpus = "corpus.jsonl"')
    project.write("corpus.jsonl", CORPUS)
    diagnosis = project.run().report["diagnosis"]
    entries = [(each["area"], each["cause"], each["checks"][0]) for each in diagnosis]
    assert entries == [("storage", "missing_rows", "self_retrieval"), ("indexing", "partial_text", "passage_end")]
    assert project.run("-n", "2").report["diagnosis"] == diagnosis


@pytest.mark.parametrize("name", ["postgresql://app:SECRET@db.test/shop", "host=db.test password=SECRET"])
def test_the_evidence_loses_its_credentials_as_a_message_does(name, tmp_path):
    def search(query, k):
        return {"hits": sound(query, k), "branches": {"bm25": sound(query, 50), name: []}}

    report, checks = examined(search, None)
    (entry,) = written(report, tmp_path)
    assert entry["evidence"].split("\n")[0] == checks["branch_alive"].message.split("\n")[0]
    assert "db.test" in entry["evidence"]
    assert "SECRET" not in entry["evidence"] + report.diagnosis[0].evidence
    # A name, like an id, loses only the credentials of a URL.
    assert "app:SECRET" not in json.dumps(entry)


@pytest.mark.parametrize("search", [lossy, engine(indexed=lambda text: text[:400])], ids=["rows", "text"])
def test_the_diagnosis_quotes_no_passage_when_they_are_hidden(search, tmp_path):
    report, _ = examined(search, None, passages_in_reports=False)
    (entry,) = written(report, tmp_path)
    assert entry["cause"] in ("missing_rows", "partial_text")
    assert not passage_words_in(json.dumps(entry) + repr(report.diagnosis))


def test_a_cause_that_is_not_confirmed_is_null(tmp_path):
    """From outside, a search that is never sorted looks just like an index that covers no rows."""

    def unsorted(query, k):
        return sorted((hit["id"] for hit in sound(query, 300)), key=lambda id: int(id[1:]))[:k]

    report, checks = examined(unsorted, None)
    (entry,) = written(report, tmp_path)
    assert (report.passed, entry["cause"], checks[entry["checks"][0]].data["causes"]) == (False, None, [])
    for part in ("\nno cause is confirmed", "\nruled out: reversed_order (", "\nto tell: "):
        assert part in entry["evidence"]


@WITH_AND_WITHOUT_CASES
def test_scores_that_are_sorted_as_text_are_a_fault_of_ranking(cases):
    def search(query, k):
        return sorted(sound(query, 300), key=lambda hit: str(hit["score"]), reverse=True)[:k]

    assert faults(examined(search, cases)[0]) in ([("ranking", "lost_order", None)], [("ranking", None, None)])


@WITH_AND_WITHOUT_CASES
def test_the_right_order_with_the_scores_of_other_rows(cases):
    def search(query, k):
        hits = sound(query, k)
        stored = sorted(hits, key=lambda hit: int(hit["id"][1:]))
        return [hit | {"score": other["score"]} for hit, other in zip(hits, stored, strict=True)]

    assert faults(examined(search, cases)[0]) == [("ranking", "wrong_scores", None)]


def paged(query, k, offset=0):
    return sound(query, offset + k)[offset:]


def ignoring_offset(query, k, offset=0):
    return sound(query, k)


def joining_equal_pages(query, k):
    size = (k + 1) // 2
    return [hit for offset in (0, size) for hit in ignoring_offset(query, size, offset)][:k]


@WITH_AND_WITHOUT_CASES
@pytest.mark.parametrize("search", [ignoring_offset, joining_equal_pages])
def test_a_page_that_repeats_another(search, cases):
    assert faults(examined(search, cases)[0]) == [("ranking", "paging", None)]


def test_sound_pages_pass_and_a_search_with_no_offset_is_not_checked():
    report, checks = examined(paged, None)
    assert (report.passed, checks["paging"].status) == (True, "passed")
    assert examined(sound, None)[1]["paging"].status == "not_checked"


def hybrid(how, **parts):
    """A fusion, and the settings that make its branches known: they are named, or its responses carry them."""

    def search(query, k, mode=None):
        if mode:
            return parts[mode](query, k)
        rankings = {name: part(query, max(k, 50)) for name, part in parts.items()}
        return {"hits": rrf(rankings.values(), k), "branches": rankings if how == "carried" else {}}

    return search, {"branches": {name: {"mode": name} for name in parts}} if how == "named" else {}


@WITH_AND_WITHOUT_CASES
@pytest.mark.parametrize("how", ["named", "carried"])
def test_a_fault_in_one_branch_names_that_branch(how, cases):
    search, settings = hybrid(how, first=sound, second=engine(indexed=lambda text: text[:400]))
    report, checks = examined(search, cases, **settings)
    assert faults(report) == [("indexing", "partial_text", "second")]
    assert checks["passage_end"].message.startswith("the second branch finds")


@WITH_AND_WITHOUT_CASES
@pytest.mark.parametrize("how", ["named", "carried"])
def test_a_shard_need_not_find_the_passages_of_another(how, cases):
    def shard(parity):
        return lambda query, k: [hit for hit in sound(query, 300) if int(hit["id"][1:]) % 2 == parity][:k]

    def search(query, k, mode=None):
        if mode:
            return shard(mode == "odd")(query, k)
        rankings = {"even": shard(0)(query, k), "odd": shard(1)(query, k)}
        return {"hits": sound(query, k), "branches": rankings if how == "carried" else {}}

    branches = {name: {"mode": name} for name in ("even", "odd") if how == "named"}
    report, checks = examined(search, cases, branches=branches)
    assert (report.passed, report.diagnosis) == (True, ()), str(report)
    assert "the odd branch is alive" in checks["branch_alive"].message


def zeroing(query, k, scope=None):
    hits = [hit | {"score": hit["score"] * (not scope or hit["collection"] in scope)} for hit in sound(query, 300)]
    return sorted(hits, key=lambda hit: -hit["score"])[:k]


@WITH_AND_WITHOUT_CASES
def test_a_filter_that_only_zeroes_scores_is_a_leak_unless_those_hits_are_then_dropped(cases):
    assert faults(examined(zeroing, cases)[0]) == [("filtering", "leak", None)]

    def dropping(query, k, scope=None):
        return [hit for hit in zeroing(query, k, scope) if hit["score"]]

    report, checks = examined(dropping, cases)
    assert (report.passed, checks["scope_leak"].status) == (True, "passed"), str(report)


@WITH_AND_WITHOUT_CASES
def test_four_hits_whatever_is_asked_for(cases):
    report, _ = examined(lambda query, k: sound(query, min(k, 4)), cases)
    assert (report.passed, faults(report)) == (False, [("ranking", "limit", None)])


class Service:
    """It refuses a request for more than 50 hits."""

    def __init__(self, search=sound):
        self.depths = set()
        self._search = search

    def search(self, query, k, scope=None):
        self.depths.add(k)
        if k > 50:
            raise ValueError("k is at most 50")
        return [hit for hit in self._search(query, 300) if not scope or hit["collection"] in scope][:k]


def test_the_max_k_that_a_refusal_names_is_enough():
    report, _ = examined(Service())
    assert not report.passed
    assert "set [health] max_k" in str(report)
    service = Service()
    report, checks = examined(service, health={"max_k": 50})
    assert (report.passed, checks["depth"].status, max(service.depths)) == (True, "passed", 50), str(report)


def test_max_k_holds_for_why_and_for_the_mutants():
    def search(query, k):
        hits = [hit | {"score": None} for hit in sound(query, k)]
        if query == CASES[0]["query"]:
            return hits[1:14] + hits[:1] + hits[14:]
        return hits[1:] if query == CASES[1]["query"] else hits

    service = Service(search)
    report, _ = examined(service, k=5, health={"max_k": 50}, why=True, mutate=True, gates=["R@5 >= 0.9"])
    assert (report.passed, max(service.depths)) == (True, 50), str(report)
    assert {case.id: case.why.cause for case in report.cases if case.missed} == {"q0": "ranked_low", "q1": "unmatched"}
    assert any(mutant.noticed for mutant in report.mutants)


def test_a_fault_gets_its_cause_within_max_k():
    service = Service(lossy)
    report, _ = examined(service, health={"max_k": 50}, why=True)
    assert (faults(report), max(service.depths)) == ([("storage", "missing_rows", None)], 50)
    assert {case.why.cause for case in report.cases if case.missed} == {"not_indexed"}


PAGES = {f"page{n}.md": CORPUS[n * 10 : n * 10 + 10] for n in range(30)}
WITHOUT_LAST_CHUNKS = [chunk for chunks in PAGES.values() for chunk in chunks[:-1]]
KEPT_CASES = [case for case in CASES if not case["gold"].endswith("9")]


@pytest.fixture
def sources(project):
    for name, chunks in PAGES.items():
        project.write(f"docs/{name}", "\n\n".join(chunk["text"] for chunk in chunks))
    return project.path / "docs"


@pytest.mark.parametrize("cases", [KEPT_CASES, None], ids=["cases", "no cases"])
def test_the_sources_show_a_dropped_last_chunk(sources, cases):
    report, checks = examined(engine(WITHOUT_LAST_CHUNKS), cases, WITHOUT_LAST_CHUNKS, sources=sources)
    assert (leads(checks), faults(report)) == ({"source_text": "missing_text"}, [("storage", "missing_text", None)])


def test_sources_that_were_ingested_whole_pass(sources):
    assert examined(sound, None, sources=sources, health={"calls": 0})[1]["source_text"].status == "passed"
    assert examined(sound, None, health={"calls": 0})[1]["source_text"].status == "not_checked"


SEARCH_OF_THE_CORPUS = f"""
    import json, sys
    sys.path.append({str(Path(library.__file__).parent)!r})
    from library import engine
    with open("corpus.jsonl") as file:
        search = engine([json.loads(line) for line in file])
"""


@pytest.mark.slow
@pytest.mark.parametrize("cases", ["cases.jsonl", None])
def test_the_flag_for_the_sources(project, sources, cases):
    project.suite(KEPT_CASES, code=SEARCH_OF_THE_CORPUS, settings='corpus = "corpus.jsonl"')
    project.write("corpus.jsonl", WITHOUT_LAST_CHUNKS)
    given = [] if cases else ["--rag-config=ragcheck.toml", "--rag-report=report.json"]
    result = project.run("--rag-sources=docs", *given, cases=cases)
    assert (result.code, result.failed) == (1, {"test_health[source_text]"})
    assert [(each["cause"], each["checks"]) for each in result.report["diagnosis"]] == [
        ("missing_text", ["source_text"])
    ]


def test_gold_that_went_as_the_corpus_shrank_is_not_blamed_on_the_labels(tmp_path):
    baseline = tmp_path / "baseline.jsonl"
    evaluate(CASES, sound, corpus=CORPUS, baseline=baseline, update_baseline=True, health={"calls": 0})
    report, checks = examined(lossy, corpus=FOUR_FIFTHS, baseline=baseline)
    assert faults(report) == [("storage", "missing_text", None)]
    assert "shrank from 300 to 240 passages" in checks["gold_present"].message
    assert faults(examined(lossy, corpus=FOUR_FIFTHS)[0]) == [(None, "labels", None)]


def test_a_branch_of_random_hits_is_no_shard_however_few_it_shares():
    def search(query, k, mode=None):
        if mode == "noise":
            return [each["id"] for each in random.Random(query).sample(CORPUS[150:], k)]
        return half(query, k)

    half = engine(CORPUS[:150])
    _, checks = examined(search, None, branches={"noise": {"mode": "noise"}, "words": {"mode": "words"}})
    assert "the noise branch finds" in checks["self_retrieval"].message
    assert "whether the noise branch has lost rows" not in checks["self_retrieval"].message


def test_a_hybrid_that_was_compared_with_no_branch_does_not_pass():
    def search(query, k, mode=None):
        return sound(query, k)

    _, checks = examined(search, branches={"a": {"mode": "a"}}, health={"calls": 0})
    assert checks["fusion_loss"].status == "not_checked"


def test_a_branch_whose_hits_cannot_be_recognized_is_a_missing_part():
    def search(query, k, mode=None):
        return [f"other-{hit['id']}" if mode else hit["id"] for hit in sound(query, k)]

    _, checks = examined(search, None, branches={"a": {"mode": "a"}})
    assert checks["self_retrieval"].data["missing"][0].startswith("the a branch")


def test_a_check_that_is_off_is_no_experiment_either():
    lossy = engine(CORPUS[:200])

    def search(query, k, scope=None):
        assert scope is None
        return lossy(query, k)

    report, _ = examined(search, health={"off": ["scope_leak", "scope_starvation"]})
    assert [(entry.cause, entry.checks[0]) for entry in report.diagnosis] == [("missing_rows", "self_retrieval")]
    assert "met an error" not in str(report)
