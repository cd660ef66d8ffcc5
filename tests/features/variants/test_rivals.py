"""Several systems in one run."""

import re
from itertools import count
from pathlib import Path

import pytest

from pytest_ragcheck import Description, InputError, Report, evaluate
from pytest_ragcheck.core.errors import BadValueError, ConflictError, FileAccessError, MissingError, UnknownNameError
from pytest_ragcheck.tools.main import main

from plain import check_of, evaluate_alone
from project import NO_HEALTH, XDIST, case

ROOT = Path(__file__).parents[3]
CASES = [case(f"q{n}", ["a", "b"], origin="expert" if n < 3 else "logs", tags=["odd"] * (n % 2)) for n in range(6)]
OLD = {"q0": "ab", "q1": "xab", "q2": "xa", "q3": "xxxa", "q4": "ab", "q5": "x"}
# In turn: gold moves down, moves up, and leaves; one entry leaves as another enters at the top; no change; gold enters.
NEW = {"q0": "axb", "q1": "ab", "q2": "x", "q3": "b", "q4": "ab", "q5": "b"}
WON = ["q1", "q5"]
LOST = ["q0", "q2", "q3"]


def old(query, k, new=False):
    return list((NEW if new else OLD)[query])[:k]


def new(query, k):
    return old(query, k, new=True)


def test_won_and_lost_mean_one_thing(tmp_path, capsys):
    settings = {"gates": ["R@5 >= 0"], "baseline": tmp_path / "b.jsonl"}
    others = {"systems": {"rival": new}, "ablations": {"ablated": {"set": {"new": True}}}}
    before = evaluate_alone(CASES, old, update_baseline=True, **settings, **others)
    for variant in before.variants.values():
        assert (list(variant.cohorts["all"].won), list(variant.cohorts["all"].lost)) == (WON, LOST)
    after = evaluate_alone(CASES, new, **settings)
    baselines = [check.data for check in after.checks if check.kind == "baseline"]
    assert sorted(id for data in baselines for id in data["won"]) == WON
    assert sorted(id for data in baselines for id in data["lost"] + data["slipped"]) == LOST
    before.write(tmp_path / "a.json")
    after.write(tmp_path / "b.json")
    main(["compare", str(tmp_path / "a.json"), str(tmp_path / "b.json")])
    text = capsys.readouterr().out
    assert [sorted(re.findall(rf"(?m)^{word} (q\d)", text)) for word in ("won", "lost")] == [WON, LOST]
    assert "all (n=6)" in text
    assert "odd (n=3)" in text


def test_a_rival_is_shown_on_the_origins_all_and_the_tags(tmp_path):
    report = evaluate_alone(CASES, old, systems={"next": {"retriever": new}}, gates=["R@5 >= 0"])
    assert report.passed
    for title in ("rivals on expert (n=3)", "rivals on all (n=6)", "rivals by tag"):
        assert title in report.summary(verbose=True)
    assert "rivals on all (n=6)" in str(report)
    report.write(tmp_path / "r.json")
    assert Report.read(tmp_path / "r.json") == report


def test_it_gets_its_own_options_and_not_those_of_the_full_system():
    systems = {"plain": new, "shallow": {"retriever": old, "set": {"k": 1}}, "same": {"set": {"k": 1}}}
    report = evaluate_alone(CASES, old, options={"new": True}, systems=systems)
    recall = {name: variant.cohorts["all"].measures["R@1"] for name, variant in report.variants.items()}
    assert recall == pytest.approx({"plain": 5 / 12, "shallow": 2 / 12, "same": 5 / 12})


@pytest.mark.parametrize(("expect", "status"), [("R@1 rises >= 0.2", "passed"), ("R@1 within 0.1", "failed")])
def test_an_expectation(expect, status):
    report = evaluate_alone(CASES, old, systems={"next": {"retriever": new, "expect": expect}})
    assert check_of(report, "system").status == status


def test_a_rival_that_meets_an_error_fails_the_run():
    report = evaluate_alone(CASES, old, systems={"down": lambda query, k: 1 / 0}, gates=["R@5 >= 0"])
    assert (report.passed, "ZeroDivisionError" in check_of(report, "system").message) == (False, True)


@pytest.mark.parametrize("knows_its_corpus", [True, False])
def test_gold_ids_do_not_carry_over_to_another_chunking(project, knows_its_corpus):
    chunk = {"id": "doc#2", "text": "quite another stretch of the same document"}
    project.write("other.jsonl", [chunk])
    rival = {"retriever": lambda query, k: [chunk]}
    if knows_its_corpus:
        rival["corpus"] = "other.jsonl"
    corpus = [{"id": "doc#2", "text": "returns are free within thirty days"}]
    report = evaluate_alone([case("q", "doc#2")], lambda query, k: ["doc#2"], corpus=corpus, systems={"r": rival})
    assert (report.passed, report.variants) == (False, {})
    assert "an id belongs to one chunking" in check_of(report, "system").message


TEXT = "returns are free within thirty days"
QUOTED = [case("q", {"quote": "thirty days"})]


@pytest.mark.parametrize(
    ("cases", "corpus", "hit", "reason"),
    [
        ([case("q", "1")], None, {"id": "1", "text": "quite another stretch"}, "name other text"),
        ([case("q", "1")], None, {"id": "3f2a-uuid", "text": TEXT}, "an id that the full system knows"),
        ([case("q", ["1", {"quote": "thirty days"}])], None, "1", "quote gold is matched on a hit's text"),
        ([case("q", {"doc": "a.md"})], [{"id": "1", "doc": "a.md", "text": TEXT}], "77", "give it its own corpus"),
        (QUOTED, None, "1", "quote gold is matched on a hit's text"),
        (QUOTED, [{"id": "1", "text": TEXT}], "77", "give it its own corpus"),
        (QUOTED, [{"id": "1", "text": TEXT}], {"id": "1", "snippet": "quite another stretch"}, "'snippet' is not in"),
    ],
)
def test_a_rival_cannot_meet_an_expectation_by_not_fitting_the_gold(cases, corpus, hit, reason):
    systems = {"r": {"retriever": lambda query, k: [hit], "expect": "R@5 within 1"}}
    report = evaluate_alone(cases, lambda query, k: [{"id": "1", "text": TEXT}], corpus=corpus, systems=systems)
    assert (report.passed, reason in check_of(report, "system").message) == (False, True)


@pytest.mark.parametrize("with_corpus", [True, False])
def test_another_chunking_shows_though_the_rival_never_returns_a_gold_id(with_corpus):
    passages = [{"id": "1", "text": TEXT}, {"id": "2", "text": "refunds take about a week"}]
    rival = {"retriever": lambda query, k: [{"id": "2", "text": TEXT}], "expect": "R@5 drops >= 0.1"}
    corpus = passages if with_corpus else None
    report = evaluate_alone([case("q", "1")], lambda query, k: passages, corpus=corpus, systems={"r": rival})
    assert (report.passed, report.variants) == (False, {})
    assert "an id belongs to one chunking" in check_of(report, "system").message


@pytest.mark.parametrize("hit", [{"id": "3f2a-uuid", "doc": "a.md"}, "a.md"])
def test_doc_gold_needs_no_text_and_none_of_our_ids(hit):
    corpus = [{"id": "1", "doc": "a.md", "text": TEXT}]
    systems = {"r": lambda query, k: [hit]}
    report = evaluate_alone([case("q", {"doc": "a.md"})], lambda query, k: ["1"], corpus=corpus, systems=systems)
    assert (report.passed, report.variants["r"].cohorts["all"].measures["R@1"]) == (True, 1)
    assert "give it a corpus" not in check_of(report, "system").message


@pytest.mark.parametrize("gold", [{"doc": "a.md"}, {"quote": "thirty days"}])
def test_what_a_rival_takes_from_the_full_systems_corpus_is_pointed_out(gold):
    corpus = [{"id": "1", "doc": "a.md", "text": TEXT}]
    systems = {"r": lambda query, k: ["1"]}
    report = evaluate_alone([case("q", gold)], lambda query, k: ["1"], corpus=corpus, systems=systems)
    assert (report.passed, "give it a corpus" in check_of(report, "system").message) == (True, True)


IN_A = [{"id": "1", "collection": "a"}]


@pytest.mark.parametrize(("full", "passed"), [(lambda query, k, scope: IN_A, False), (lambda query, k: IN_A, True)])
def test_a_rival_must_take_a_scope_if_the_full_system_does(full, passed):
    report = evaluate_alone([case("q", "1", scope=["a"])], full, systems={"r": lambda query, k: IN_A})
    assert (report.passed, "it takes no scope" in check_of(report, "system").message) == (passed, not passed)


def test_summaries_of_other_passages_are_no_other_chunking():
    def summaries(*ids):
        return lambda query, k: [{"id": id, "text": "a summary"} for id in ids]

    corpus = [{"id": "1", "text": TEXT}, {"id": "2", "text": "refunds take about one week"}]
    assert evaluate_alone([case("q", "1")], summaries("1"), corpus=corpus, systems={"r": summaries("2")}).passed


def test_a_summary_in_place_of_the_text_is_no_other_chunking():
    def search(query, k):
        return [{"id": "1", "text": "a summary"}]

    assert evaluate_alone([case("q", "1")], search, corpus=[{"id": "1", "text": TEXT}], systems={"r": search}).passed


@pytest.mark.parametrize("own_corpus", [True, False])
def test_a_passage_with_more_context_is_still_that_passage(project, own_corpus):
    chunk = {"id": "1", "text": f"This part of the shop's terms tells of sending goods back. {TEXT}"}
    rival = {"retriever": lambda query, k: [chunk]}
    if own_corpus:
        rival["corpus"] = project.write("other.jsonl", [chunk])
    corpus = [{"id": "1", "text": TEXT}]
    assert evaluate_alone([case("q", "1")], lambda query, k: ["1"], corpus=corpus, systems={"r": rival}).passed


@pytest.mark.parametrize(("alternative", "passed"), [({"quote": "thirty days"}, True), ("x", True), ("y", False)])
def test_an_id_may_be_absent_if_an_alternative_will_do(project, alternative, passed):
    rival = {"retriever": lambda query, k: ["x"], "corpus": project.write("other.jsonl", [{"id": "x", "text": TEXT}])}
    cases = [case("q", {"any": ["1", alternative]})]
    corpus = [{"id": id, "text": TEXT} for id in "1xy"]
    report = evaluate_alone(cases, lambda query, k: ["1"], corpus=corpus, systems={"r": rival})
    recalls = [variant.cohorts["all"].measures["R@1"] for variant in report.variants.values()]
    assert (report.passed, recalls) == (passed, [1] if passed else [])


@pytest.mark.slow
def test_another_corpus_beside_an_index_gets_the_embedder_of_that(project):
    from ragcheck_retriever.cli import main as rag_index

    project.write("corpus.jsonl", [{"id": "1", "text": TEXT}, {"id": "2", "text": "another passage"}])
    assert rag_index(["build", "corpus.jsonl", "--out", "index", "--embedder", "none"]) == 0
    report = evaluate_alone([case("thirty days", "1")], index="index", systems={"r": {"corpus": "corpus.jsonl"}})
    assert report.variants["r"].retriever == report.retriever == "the reference retriever (fts)"


@pytest.mark.slow
def test_another_corpus_beside_an_index_gets_the_partition_of_that(project):
    from ragcheck_retriever.cli import main as rag_index

    project.write("corpus.jsonl", [{"id": f"p{n}", "title": f"t{n}", "text": f"{TEXT} {n}"} for n in range(12)])
    assert rag_index(["build", "corpus.jsonl", "--out", "index", "--collections", "2", "--embedder", "none"]) == 0
    cases = [case(f"q{n}", f"p{n}", query="thirty days") for n in range(12)]
    settings = {"index": "index", "k": 5, "options": {"merge": "interleave"}, "gates": ["R@5 >= 0"]}
    report = evaluate_alone(cases, systems={"r": {"corpus": "corpus.jsonl"}}, **settings)
    compared = report.variants["r"].cohorts["all"]
    assert (list(compared.won), list(compared.lost)) == ([], [])


def test_an_option_that_is_ignored_fails_though_the_scores_jitter():
    noise = count()
    report = evaluate_alone(CASES, lambda query, k, **options: [("a", next(noise))], systems={"r": {"set": {"x": 1}}})
    assert (report.passed, "changed no ranking" in check_of(report, "system").message) == (False, True)


@pytest.mark.parametrize(("options", "passed"), [({}, False), ({"k": 4}, True)])
def test_a_limit_of_its_own_under_k_fails(options, passed):
    class Limited:
        search = staticmethod(new)

        def rag_describe(self, options):
            return Description(limits={"TOP_K": 4})

    report = evaluate_alone(CASES, old, gates=["R@5 >= 0"], systems={"r": {"retriever": Limited, "set": options}})
    assert report.passed == passed


def test_text_that_would_switch_an_option_on_is_refused():
    with pytest.raises(BadValueError, match="'False' for new"):
        evaluate_alone(CASES, old, sweeps={"new": ["True", "False"]})


def test_its_hits_take_their_text_from_its_own_corpus(project):
    project.write("other.jsonl", [{"id": "1", "text": "Returns are free within thirty days. " * 4}])
    systems = {"large": {"retriever": lambda query, k: ["1"], "corpus": "other.jsonl"}}
    cases = [case("q", {"quote": "thirty days"})]
    corpus = [{"id": "1", "text": "Returns are free"}, {"id": "2", "text": "within thirty days."}]
    report = evaluate_alone(cases, lambda query, k: ["1"], corpus=corpus, systems=systems)
    assert (report.mean("R@1"), report.variants["large"].cohorts["all"].measures["R@1"]) == (0, 1)
    assert "large takes 9.2 times the tokens; to compare at equal cost, name a budget" in str(report)


@pytest.mark.parametrize(
    ("system", "error", "evidence"),
    [
        ({}, MissingError, "give it a retriever, a run"),
        ({"corpus": ROOT / "cases/handbook/corpus.jsonl"}, MissingError, "a corpus alone"),
        ({"retriever": new, "set": {"typo": 1}}, InputError, "the system x: .*typo"),
        ({"retriever": "absent:search"}, InputError, "the system x: cannot import"),
        ({"run": "a.trec", "set": {"boost": 0}}, ConflictError, "remove its set"),
        ({"run": "a.trec", "retriever": "a:b"}, ConflictError, "run and retriever"),
        ("absent.trec", FileAccessError, "the system x: absent.trec"),
        ({"retreiver": "a:b"}, UnknownNameError, "did you mean 'retriever'"),
        (7, BadValueError, "module:name"),
    ],
)
def test_bad_systems_are_refused(project, system, error, evidence):
    with pytest.raises(error, match=evidence):
        evaluate_alone(CASES, old, systems={"x": system})


@pytest.mark.parametrize("how", [(), XDIST], ids=str)
def test_under_pytest_with_a_stored_run_and_a_retriever(project, how):
    project.suite(CASES, {query: list(ids) for query, ids in OLD.items()}, settings='gates = ["R@5 >= 0"]')
    project.write("rival.py", f"def search(query, k): return list({NEW}[query])")
    evaluate_alone(CASES, new).write("next.trec")
    result = project.run("--rag-system=live=rival:search", "--rag-system", "stored=next.trec", *NO_HEALTH, *how)
    assert (result.code, result.items["test_system[live]"]) == (0, "passed")
    assert [each["cohorts"]["all"]["lost"] for each in result.report["variants"].values()] == [LOST, LOST]
    assert len(project.calls()) == len(CASES)


@pytest.mark.slow
def test_a_corpus_alone_gives_the_reference_retriever_another_chunking(project):
    project.write("cases.jsonl", [case("thirty days", {"quote": "free within thirty days"})])
    project.write("small.jsonl", [{"id": "1", "text": "Returns are free"}, {"id": "2", "text": "within thirty days"}])
    project.write("large.jsonl", [{"id": "1", "text": "Returns are free within thirty days"}])
    settings = 'corpus = "large.jsonl"\nembedder = "none"\n[systems.small]\ncorpus = "small.jsonl"'
    project.write("ragcheck.toml", settings)
    result = project.run(*NO_HEALTH)
    assert (result.code, result.report["variants"]["small"]["cohorts"]["all"]["lost"]) == (0, ["thirty days"])


@pytest.mark.slow
def test_the_manual_gives_the_figures_of_three_chunk_sizes(project):
    report = evaluate(ROOT / "cases/chunk-sizes", mutate=True)
    sizes = {name: variant.cohorts["all"].measures for name, variant in report.variants.items()}
    sizes["full system"] = report.cohorts["all"].measures
    assert report.passed
    assert max(sizes, key=lambda name: sizes[name]["R@5"]) == "large"
    assert max(sizes, key=lambda name: sizes[name]["R@1500tok"]) != "large"
    manual = (ROOT / "docs/measurements.md").read_text()
    for measures in sizes.values():
        assert f"| {measures['R@5']:.3f} | {measures['Tokens@5']:,.0f} | {measures['R@1500tok']:.3f} |" in manual
