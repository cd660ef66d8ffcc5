"""--rag-improve on retrievers that each have one thing to gain, and on some that have none."""

import math

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from project import NO_HEALTH, XDIST

N = 40
CASES = [{"id": f"q{n}", "query": f"word{n} question", "gold": f"d{n}.md#1"} for n in range(N)]
CORPUS = [
    {"id": f"d{n}.md#{chunk}", "doc": f"d{n}.md", "text": f"{word}{n} is the text of chunk {chunk}"}
    for n in range(N)
    for chunk, word in enumerate(("start", "word", "end"))
]
# The check that is named after deeper requests stays on, as they would be forbidden without it.
QUIET = {"off": [name for name in CHECKS if name != "depth"]}

HELPERS = f"""
def number(query):
    return int(query.split()[0].removeprefix("word"))

def gold(query):
    return [f"d{{number(query)}}.md#1"]

def others(query, n=20):
    return [f"d{{(number(query) + step) % {N}}}.md#2" for step in range(1, n + 1)]
"""
exec(HELPERS, namespace := {})
gold, others, number = namespace["gold"], namespace["others"], namespace["number"]
BAD_FUSION = f"""{HELPERS}
def search(query, k):
    with open("calls.log", "a") as log:
        log.write(f'["{{query}}", {{k}}]\\n')
    branches = {{"vector": others(query) + gold(query), "bm25": gold(query) + others(query)[::-1]}}
    return {{"hits": branches["vector"][:k], "branches": branches}}
"""


def found(search, **settings):
    return evaluate(CASES, search, **{"k": 5, "improve": True, "health": QUIET, **settings})


def message(report):
    (search,) = (each for each in report.measurements if each.kind == "improve")
    return search.message


def test_a_better_fusion_is_offered_with_its_gain_and_how_to_build_it(project):
    project.suite(CASES, code=BAD_FUSION, settings="k = 5")
    outcome = project.run("--rag-improve", *NO_HEALTH)
    (fusion,) = outcome.report["improvements"]
    assert (fusion["name"], fusion["measure"], fusion["gain"], fusion["tokens"]) == ("fusion", "nDCG@5", 1, 1)
    assert (len(fusion["won"]), fusion["lost"]) == (N, [])
    assert fusion["interval"][0] > 0.5
    assert fusion["setting"]["weights"]["bm25"] > 0.5
    assert "what to try next" in outcome.text
    recalls = {each["name"]: each["recall"] for each in outcome.report["branch_recall"]}
    assert recalls == {"full system": 0, "vector": 0, "bm25": 1}
    assert Report.read(project.path / "report.json").improvements[0].how == fusion["how"]


@pytest.mark.parametrize("more", [(), XDIST])
@pytest.mark.parametrize(("gate", "code"), [("R@5 >= 0", 0), ("R@5 >= 0.5", 1)])
def test_it_changes_no_verdict_and_adds_one_call_a_case(project, gate, code, more):
    project.suite(CASES, code=BAD_FUSION, settings=f'k = 5\ngates = ["{gate}"]')
    without = project.run(*NO_HEALTH)
    calls = project.calls()
    outcome = project.run("--rag-improve", *NO_HEALTH, *more)
    assert (outcome.code, without.code) == (code, code)
    assert (outcome.failed, outcome.report["cohorts"]) == (without.failed, without.report["cohorts"])
    assert outcome.report["improvements"]
    assert sorted(project.calls()) == sorted(calls + [(case["query"], 100) for case in CASES])


def test_a_stage_that_harms_is_skipped():
    def search(query, k):
        fused = gold(query) + others(query)
        return {"hits": fused[::-1][:k], "stages": {"fused": fused, "reranked": fused[::-1]}}

    first = found(search).improvements[0]
    assert (first.name, first.gain) == ("skip_stage", 1)
    assert first.how == "return the ranking of the stage fused, and skip reranked"


def test_plain_bm25_is_added_and_stands_beside_the_branches():
    report = found(lambda query, k: (others(query) + gold(query))[:k], corpus=CORPUS)
    assert [each.name for each in report.improvements] == ["add_bm25"]
    assert [(each.name, each.recall, each.plain_bm25) for each in report.branch_recall] == [("full system", 0, 1)]


def test_copies_are_dropped():
    def search(query, k):
        return ([{"id": f"copy{n}", "text": "all rights reserved"} for n in range(12)] + gold(query))[:k]

    (change,) = found(search).improvements
    assert (change.name, change.gain) == ("deduplicate", pytest.approx(1 / math.log2(3)))


def test_the_hits_of_one_document_are_capped():
    def search(query, k):
        return ([{"id": f"long{n}", "doc": "long.md", "text": f"part {n}"} for n in range(12)] + gold(query))[:k]

    assert found(search).improvements[0].setting == {"per_document": 1}


def test_neighbours_are_added_at_no_more_hits_and_each_miss_says_so():
    report = found(lambda query, k: [f"d{number(query)}.md#0", *others(query)][:k], corpus=CORPUS)
    (change,) = (each for each in report.improvements if each.name == "neighbours")
    assert (change.gain, change.tokens) == (pytest.approx(1 / math.log2(3)), pytest.approx(1, abs=0.05))
    assert {case.why.neighbour_rank for case in report.cases} == {1}
    assert f"{N} had the chunk next to the gold" in " ".join(str(report).split())
    assert "the chunk next to the gold is at rank 1" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("hit", "rank"),
    [
        ("a.md#3", 2),
        ("a.md#5", 2),
        ("a.md#6", None),
        ("b.md#3", None),
        ("a.md#40", None),
        ({"id": "a.md#5", "doc": "x"}, None),
    ],
)
def test_a_neighbour_is_known_by_its_number_with_no_corpus(hit, rank):
    report = evaluate(
        [{"query": "q", "gold": "a.md#4"}], lambda query, k: [{"id": "x"}, hit], health={"off": list(CHECKS)}
    )
    assert report.cases[0].why.neighbour_rank == rank


def test_the_last_passage_of_another_document_is_no_neighbour():
    corpus = [{"id": id, "doc": doc, "text": f"text of {id}"} for id, doc in zip("xyz", "abb", strict=True)]
    for hit, rank in (("x", None), ("z", 1)):
        report = evaluate([{"query": "q", "gold": "y"}], lambda query, k, hit=hit: [hit], corpus=corpus, health=QUIET)
        assert report.cases[0].why.neighbour_rank == rank


def test_a_larger_k_shows_its_price():
    (change,) = found(lambda query, k: (others(query, 6) + gold(query) + others(query)[6:])[:k]).improvements
    assert (change.name, change.measure, change.tokens, len(change.won)) == ("raise_k", "nDCG@10", 2, N)
    assert "from 0.000 to 1.000" in change.how


def test_what_a_deeper_request_gains_is_credited_to_it_alone():
    def search(query, k):
        pool = (others(query, 15) + gold(query) + others(query)[15:])[: 2 * k]
        return sorted(pool, key=lambda id: id not in gold(query))[:k]

    (change,) = found(search).improvements
    assert (change.name, change.setting, change.gain, change.tokens) == ("raise_k", {"ask": 21, "k": 5}, 1, 1)


def test_neighbours_stay_in_the_scope():
    corpus = [passage | {"collection": "ours" if passage["id"][-1] != "1" else "theirs"} for passage in CORPUS]
    cases = [case | {"scope": ["ours"], "gold": {"any": [case["gold"], "d0.md#0"]}} for case in CASES]

    def search(query, k, scope):
        return [f"d{number(query)}.md#0"]

    assert evaluate(cases, search, corpus=corpus, improve=True, health=QUIET).improvements == ()


@pytest.mark.parametrize(("flag", "name"), [("reranker", "rerank"), ("embedder", "embedder")])
def test_a_model_that_cannot_be_loaded_fails_nothing(project, flag, name):
    project.suite(CASES, code=BAD_FUSION, settings='gates = ["R@5 >= 0"]')
    project.write("corpus.jsonl", CORPUS)
    flags = ("--rag-improve", f"--rag-improve-{flag}=./no-model", "--rag-corpus=corpus.jsonl")
    outcome = project.run(*flags, *NO_HEALTH)
    assert outcome.code == 0
    assert any(part.startswith(f"{name}, which met an error") for part in outcome.report["measurements"][0]["missing"])


def test_a_hit_that_the_retriever_filters_out_is_not_brought_back():
    def search(query, k):
        return {"hits": others(query)[:k], "branches": {"vector": others(query), "bm25": gold(query) + others(query)}}

    assert found(search).improvements == ()


def test_nothing_found_says_what_could_have_shown():
    def search(query, k):
        mine, theirs = gold(query) + others(query), others(query, 1) + gold(query) + others(query)[1:]
        if number(query) % 2:
            mine, theirs = theirs, mine
        return {"hits": mine[:k], "branches": {"a": mine, "b": theirs}}

    report = found(search)
    assert report.improvements == ()
    assert message(report).startswith("nothing found among")
    assert "a gain of under about 0.1" in message(report)
    assert "not tried: neighbours, add_bm25, which need the chunks" in message(report)


def test_a_retriever_that_refuses_deep_requests_fails_nothing():
    def search(query, k):
        if k > 5:
            raise ValueError("k is at most 5")
        return (gold(query) + others(query))[:k]

    report = found(search, health={"off": QUIET["off"]}, corpus=CORPUS)
    assert "k is at most 5" in message(report)
    assert all(case.error is None for case in report.cases)


def test_too_few_cases_are_said_to_be_so(project):
    project.suite(CASES[:3], code=BAD_FUSION, settings='gates = ["R@5 >= 0"]')
    outcome = project.run("--rag-improve", *NO_HEALTH)
    assert (outcome.code, outcome.report["improvements"]) == (0, [])
    assert "independent cases" in outcome.text


def test_a_stored_run_is_improved_from_the_hits_that_it_has(project):
    lines = [
        f"{case['id']} Q0 {id} {rank} {-rank} run"
        for case in CASES
        for rank, id in enumerate(others(case["query"], 6) + gold(case["query"]) + others(case["query"])[6:], 1)
    ]
    report = found(None, run=project.write("run.trec", "\n".join(lines)))
    assert [each.name for each in report.improvements] == ["raise_k"]


def test_a_model_needs_the_flag(project):
    project.suite(CASES, code=BAD_FUSION)
    project.run("--rag-improve-reranker=some/model").assert_usage_error("--rag-improve")


@pytest.mark.model
@pytest.mark.parametrize("name", ["rerank", "embedder"])
def test_real_models(name):
    from pytest_ragcheck.features.lifecycle.texts import texts_of
    from ragcheck_retriever.embedding import DEFAULT_MODEL
    from ragcheck_retriever.reranking import DEFAULT_RERANKER

    texts = [each.text for each in texts_of(None).by_name.values()][:18]
    corpus = [{"id": f"p{n}", "text": text} for n, text in enumerate(texts)]
    cases = [{"query": " ".join(text.split()[:10]), "gold": f"p{n}"} for n, text in enumerate(texts)]
    model = {"improve_reranker": DEFAULT_RERANKER} if name == "rerank" else {"improve_embedder": DEFAULT_MODEL}

    def search(query, k):
        return [each["id"] for each in corpus][:k]

    report = evaluate(cases, search, corpus=corpus, k=5, improve=True, health=QUIET, **model)
    (change,) = (each for each in report.improvements if each.name == name)
    assert change.gain > 0.3
    assert next(iter(model.values())).split("/")[-1] in change.how
