"""The cause of a miss."""

import pytest

from pytest_ragcheck import Report, evaluate
from pytest_ragcheck.features.health.feature import CHECKS

from library import CASES, CORPUS, engine, sound
from plain import check_of, evaluate_alone
from project import NO_HEALTH, XDIST, case

GOLD = CORPUS[0]
CASE = CASES[0]
OTHERS = [each["id"] for each in CORPUS[1:]]


def why_of(search, fields=(), corpus=CORPUS, **settings):
    report = evaluate_alone([CASE | dict(fields)], search, corpus=corpus, k=3, **settings)
    assert report.cases[0].missed
    return report.cases[0].why


def with_gold_at(rank):
    return [*OTHERS[: rank - 1], GOLD["id"], *OTHERS[rank - 1 : 20]]


def never_for_the_case(query, k):
    return OTHERS[:k] if query == CASE["query"] else sound(query, k)


def test_gold_that_the_corpus_lacks_is_stale():
    assert why_of(sound, {"gold": "gone"}).cause == "stale"


def test_one_stale_entry_does_not_hide_the_cause_of_another():
    why = why_of(never_for_the_case, {"gold": ["gone", "p0"]}, why=True)
    assert (why.cause, why.gold) == ("unmatched", "p0")


@pytest.mark.parametrize(
    "change", [str, str.upper, "A title\n{}".format, lambda text: text[30:], lambda text: text.replace(" ", " [1] ", 2)]
)
def test_a_copy_under_another_id_is_a_duplicate(change):
    why = why_of(lambda query, k: [{"id": "copy", "text": change(GOLD["text"])}])
    assert why.cause == "duplicate"
    assert why.message.startswith('copy "')
    assert '", at rank 1,' in why.message


def test_a_quote_in_another_document_is_a_duplicate():
    gold = {"gold": {"doc": "a.md", "quote": "within thirty days"}}
    hits = [{"id": "b#1", "doc": "b.md", "text": "Return it within thirty days."}]
    assert why_of(lambda query, k: hits, gold, corpus=None).cause == "duplicate"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("We do refunds. You can return a laptop", "cut"),
        ("thirty days of its delivery. Then it is late.", "cut"),
        ("Whatever you like, you can", "unknown"),
    ],
)
def test_a_part_of_the_quote_is_a_cut_unless_it_may_be_chance(text, cause):
    gold = {"gold": {"quote": "You can return a laptop within thirty days of its delivery"}}
    assert why_of(lambda query, k: [{"id": "x", "text": text}], gold, corpus=None).cause == cause


@pytest.mark.parametrize(
    ("branches", "stages", "cause", "stage"),
    [
        ({"vector": 3, "bm25": None}, {}, "dropped", "fusion"),
        ({"vector": 3, "bm25": None}, {"fused": 11, "reranked": 9}, "dropped", "fused"),
        ({"vector": 9}, {"fused": 2, "reranked": 9}, "dropped", "reranked"),
        ({"vector": 1}, {"fused": 7, "boosted": 3, "reranked": None}, "dropped", "reranked"),
        ({}, {"fused": 1}, "dropped", "hits"),
        ({"vector": 4}, {"fused": 8}, "ranked_low", None),
        ({"vector": None}, {"fused": None}, "unknown", None),
    ],
)
def test_the_steps_tell_the_cause_with_no_further_call(branches, stages, cause, stage):
    calls = []

    def rankings(ranks):
        return {name: with_gold_at(rank) if rank else OTHERS[:20] for name, rank in ranks.items()}

    def search(query, k):
        calls.append(query)
        return {"hits": OTHERS[:k], "branches": rankings(branches), "stages": rankings(stages)}

    why = why_of(search)
    assert (why.cause, why.stage, dict(why.ranks), len(calls)) == (cause, stage, branches | stages, 1)


def test_the_ranks_stand_on_one_line():
    steps = {"branches": {"vector": with_gold_at(3), "bm25": OTHERS}, "stages": {"fused": with_gold_at(11)}}
    assert why_of(lambda query, k: {"hits": OTHERS[:k], **steps}).trail == "p0: vector 3, bm25 -, fused 11"


def test_a_step_of_bare_ids_cannot_show_that_a_quote_is_absent():
    def search(query, k):
        return {"hits": [{"id": "x", "text": "other words"}], "branches": {"vector": ["x", "y"]}}

    assert why_of(search, {"gold": {"quote": "thirty days"}}, corpus=None).ranks == {}


def test_a_stage_of_bare_ids_takes_its_text_from_a_branch():
    gold, other = {"id": "g", "text": "within thirty days"}, {"id": "x", "text": "other words"}
    stages = {"fused": ["g", "x"], "reranked": ["x", "y", "z", "g"]}
    returned = {"hits": [other], "branches": {"vector": [gold, other]}, "stages": stages}
    assert why_of(lambda query, k: returned, {"gold": {"quote": "thirty days"}}, corpus=None).stage == "reranked"


@pytest.mark.parametrize("hit", ["g", {"id": "g", "text": GOLD["text"]}], ids=["no text", "no doc"])
def test_hits_that_lack_a_field_are_neither_copies_nor_signs_of_a_lost_passage(hit):
    gold = {"gold": {"doc": "a.md", "quote": " ".join(GOLD["text"].split()[:10])}}
    why = why_of(lambda query, k: [hit], gold, corpus=None, why=True)
    assert (why.cause, "and none has one" in why.message) == ("unknown", True)


def test_documents_that_share_a_footer_are_no_duplicates():
    texts = {"a": [CORPUS[1]["text"], GOLD["text"]], "b": [CORPUS[2]["text"], GOLD["text"]]}
    corpus = [{"id": f"{doc}{n}", "doc": doc, "text": text} for doc in texts for n, text in enumerate(texts[doc])]
    assert why_of(lambda query, k: ["b1"], {"gold": {"doc": "a"}}, corpus=corpus).cause == "unknown"


def test_one_lost_alternative_does_not_make_the_gold_unindexed():
    longest, other = sorted(CORPUS[:2], key=lambda each: -len(each["text"]))

    def search(query, k):
        return [other["id"]] if query[:40] == other["text"][:40] else OTHERS[5:][:k]

    assert why_of(search, {"gold": {"any": [longest["id"], other["id"]]}}, why=True).cause == "unmatched"


def test_text_that_is_indexed_under_another_id_is_named():
    renamed = engine([GOLD | {"id": "uuid"}, *CORPUS[1:]])
    why = why_of(lambda query, k: OTHERS[:k] if query == CASE["query"] else renamed(query, k), why=True)
    assert (why.cause, "only under the id uuid" in why.message) == ("not_indexed", True)


def test_a_quote_on_another_page_is_said_to_be():
    hits = [{"id": "x", "doc": "a.pdf", "page": 2, "text": "within thirty days"}]
    why = why_of(lambda query, k: hits, {"gold": {"doc": "a.pdf", "page": 3, "quote": "thirty days"}}, corpus=None)
    assert "on page 2 and not 3" in why.message


@pytest.mark.parametrize("corpus_has_pages", [True, False])
def test_another_page_of_the_document_is_no_copy_though_it_has_the_same_footer(corpus_has_pages):
    texts = []
    for each in CORPUS[:4]:
        texts += [each["text"], "Copyright of the company, all rights reserved, for internal use only"]
    hits = [{"id": f"x{n}", "doc": "a.pdf", "page": n // 2 + 1, "text": text} for n, text in enumerate(texts)]
    corpus = hits if corpus_has_pages else [hit | {"page": None} for hit in hits]
    why = why_of(lambda query, k: hits[:k], {"gold": {"doc": "a.pdf", "page": 4}}, corpus=corpus, why=True)
    assert why.cause == "ranked_low"


def test_a_page_that_stands_twice_is_a_duplicate():
    hits = [{"id": f"x{page}", "doc": "a.pdf", "page": page, "text": GOLD["text"]} for page in (1, 4)]
    why = why_of(lambda query, k: hits[:1], {"gold": {"doc": "a.pdf", "page": 4}}, corpus=hits)
    assert (why.cause, "on page 1 and not 4" in why.message) == ("duplicate", True)


def test_a_passage_that_came_with_an_empty_text_is_said_to_have():
    why = why_of(lambda query, k: [{"id": GOLD["id"], "text": ""}], {"gold": {"quote": GOLD["text"]}}, why=True)
    assert (why.cause, "came with an empty text" in why.message) == ("cut", True)


def test_steps_with_other_ids_are_pointed_out():
    why = why_of(lambda query, k: {"hits": OTHERS[:k], "branches": {"vector": [17, 4]}})
    assert "give them the same ids" in why.message


def test_named_branches_are_asked_alone():
    def search(query, k, mode="both"):
        return (with_gold_at(2) if mode == "vector" else OTHERS)[:k]

    why = why_of(search, why=True, branches={"vector": {"mode": "vector"}, "fts": {"mode": "fts"}})
    assert (why.cause, why.stage, dict(why.ranks)) == ("dropped", "fusion", {"vector": 2, "fts": None})


def test_gold_outside_the_scope_is_filtered_for_free():
    why = why_of(lambda query, k, scope=None: ["p1"], {"scope": ["c1"]})
    assert (why.cause, "the gold is in c0" in why.message) == ("filtered", True)


def test_the_field_that_filters_is_named_though_another_is_required():
    def search(query, k, tenant=None, year=None):
        if tenant is None:
            raise PermissionError("no tenant")
        return OTHERS[:k] if year else sound(query, k)

    why = why_of(search, {"tenant": "a", "year": 2020}, why=True, pass_=["tenant", "year"])
    assert (why.cause, why.error) == ("filtered", None)
    assert "without the case's year it is at rank 1" in why.message


def test_a_filter_is_not_taken_for_a_lost_passage_where_the_query_misses_too():
    def search(query, k, year=None):
        return OTHERS[:k] if year else never_for_the_case(query, k)

    assert why_of(search, {"year": 2020}, why=True, pass_=["year"]).cause == "filtered"


@pytest.mark.parametrize(
    ("search", "cause", "most_calls"),
    [
        (lambda query, k: with_gold_at(14)[:k], "ranked_low", 1),
        # A deeper request, three queries of its own words, and the control.
        (engine(CORPUS[1:]), "not_indexed", 5),
        (never_for_the_case, "unmatched", 2),
    ],
)
def test_further_calls_are_few_and_only_made_when_asked_for(search, cause, most_calls):
    calls = []

    def counted(query, k):
        calls.append(query)
        return search(query, k)

    why = why_of(counted)
    assert (why.cause, why.message, len(calls)) == ("unknown", "--rag-why would tell", 1)
    assert (why_of(counted, why=True).cause, len(calls) - 2) == (cause, most_calls)


@pytest.mark.parametrize(
    "search",
    [lambda query, k: sound(query, 300)[::-1][:k], lambda query, k: sound(query, k + 1)[1:]],
    ids=["distances are sorted as similarities", "the first hit is skipped"],
)
@pytest.mark.parametrize("form", [dict, lambda hit: hit["id"]], ids=["mappings", "ids"])
def test_a_passage_that_is_ranked_badly_is_not_called_unindexed(search, form):
    report = evaluate_alone(CASES, lambda query, k: list(map(form, search(query, k))), corpus=CORPUS, why=True)
    causes = [each.why.cause for each in report.cases if each.missed]
    assert len(causes) > 30
    assert "not_indexed" not in causes


def test_a_row_that_is_missing_is_called_unindexed():
    report = evaluate_alone(CASES, engine(CORPUS[15:]), corpus=CORPUS, why=True)
    causes = {each.id: each.why.cause for each in report.cases if each.missed}
    assert causes == dict.fromkeys(["q0", "q1", "q2"], "not_indexed")


def test_what_the_health_checks_asked_is_used():
    report = evaluate(CASES, lambda query, k: (OTHERS[100:113] + sound(query, k))[:k], corpus=CORPUS)
    assert "ranked_low" in {each.why.cause for each in report.cases if each.missed}


def test_with_no_text_of_the_gold_the_message_asks_for_the_corpus():
    why = why_of(never_for_the_case, corpus=None, why=True)
    assert (why.cause, "give --rag-corpus" in why.message) == ("unknown", True)


def test_an_error_in_a_further_call_fails_the_run_unless_such_calls_are_off():
    def search(query, k):
        if k > 10:
            raise ValueError("k is at most 10")
        return never_for_the_case(query, k)

    off = [name for name in CHECKS if name != "depth"]
    settings = {"corpus": CORPUS, "why": True, "gates": ["R@5 >= 0"]}
    report = evaluate([CASE], search, health={"off": off}, **settings)
    assert '--rag-why met an error on 1 case (q0 "about ' in report.failures[0]
    report = evaluate_alone([CASE], search, **settings)
    assert (report.passed, report.cases[0].why.cause) == (True, "unknown")


def test_the_causes_are_counted_with_what_they_are_worth(tmp_path):
    fused = {"found": 1, "low": 5, "dropped-1": 2, "dropped-2": 3, "nowhere": None}

    def search(query, k):
        before = with_gold_at(fused[query]) if fused[query] else OTHERS[:20]
        after = before if query == "found" else OTHERS[:20]
        return {"hits": after[:k], "stages": {"fused": before, "reranked": after}}

    report = evaluate_alone([case(id, "p0") for id in fused], search, k=3)
    counts = [(each.heading, each.n, each.worth) for each in report.misses.causes]
    assert counts == [("dropped at reranked", 2, 0.4), ("ranked_low", 1, 0.2), ("unknown", 1, 0.2)]
    for name in ("r.md", "r.html", "r.json"):
        report.write(tmp_path / name)
    assert "4 of 5 cases missed: 2 dropped at reranked, 1 ranked_low, 1 unknown" in str(report)
    for text in (report.summary(verbose=True), (tmp_path / "r.md").read_text(), (tmp_path / "r.html").read_text()):
        assert "why 4 of 5 cases missed" in text
        assert "a perfect order of the top 21 would give R@3 0.800; it is 0.200" in text
    assert Report.read(tmp_path / "r.json") == report


def test_a_case_that_lost_one_of_two_entries_is_explained(tmp_path):
    quote = " ".join(CORPUS[1]["text"].split()[:12])
    cases = [case("two", ["p0", {"quote": quote}])]
    settings = {"corpus": CORPUS, "baseline": tmp_path / "b.jsonl", "k": 2}
    evaluate_alone(cases, lambda query, k: ["p0", "p1"], update_baseline=True, **settings)
    worse = {"hits": ["p0", "p5"], "stages": {"fused": ["p0", "p1"], "reranked": ["p0", "p5", "p1"]}}
    report = evaluate_alone(cases, lambda query, k: worse, **settings)
    for text in (str(report), check_of(report, "baseline").message):
        assert f"why: {report.cases[0].why.in_brief}" in text
    assert "fused 2, reranked 3" in report.cases[0].why.in_brief
    assert (report.cases[0].why.stage, report.misses) == ("reranked", None)
    report.write(tmp_path / "r.md")
    markdown = (tmp_path / "r.md").read_text()
    for part in (
        "### Lost gold against the baseline (1)",
        quote,
        "in the baseline: rank 2",
        "**dropped at reranked**",
        "fused 2, reranked 3",
    ):
        assert part in markdown
    assert '{"quote"' not in markdown


FIXTURE = """
    import pytest

    @pytest.fixture(scope="session")
    def rag_retriever():
        alive = [True]

        def search(query, k):
            assert alive
            return [*(f"x{n}" for n in range(13)), "a"][:k]

        yield search
        alive.clear()
"""


@pytest.mark.slow
@pytest.mark.parametrize("how", [NO_HEALTH, ("-m", "rag_gate"), ("--rag-gates-only", *NO_HEALTH), XDIST], ids=str)
def test_the_calls_are_made_while_a_fixture_lives(project, how):
    project.write("cases.jsonl", [case("q1"), case("q2")])
    project.write("conftest.py", FIXTURE)
    result = project.run("--rag-why", "--rag-gate=R@5 >= 0", "-k", "not health", *how)
    assert result.code == 0
    for each in result.report["cases"]:
        assert (each["why"]["cause"], each["why"]["ranks"]) == ("ranked_low", {"deeper": 14})


@pytest.mark.slow
def test_an_update_under_xdist_makes_no_call_where_the_fixture_is_not(project):
    project.write("cases.jsonl", [case("q1"), case("q2", "x0")])
    project.write("conftest.py", FIXTURE)
    flags = ["--rag-why", "--rag-gate=R@5 >= 0", "--rag-baseline=b.jsonl", "--rag-update-baseline"]
    assert project.run(*flags, "-m", "rag_baseline", "-n", "2").code == 0


def test_a_failed_item_shows_the_cause_and_a_green_summary_is_brief(project):
    project.suite([case("q1")], {"q1": [*"bcdefghijklmn", "a"]})
    failed = project.run("--rag-why", *NO_HEALTH)
    assert "why:   ranked_low; a: deeper 14" in failed.messages["test_case[q1]"]
    green = project.run("--rag-why", "--rag-gate=R@5 >= 0", *NO_HEALTH).text
    assert "why 1 of 1 case missed\ncause       cases  R@5 if fixed\nranked_low      1        +1.000\n" in green
    assert "query:" not in green
    assert green.index("wrote report.json") < green.index("passed      gate")
    assert "why:   ranked_low; a: deeper 14\n" in project.run("-v", "--rag-why", "--rag-gate=R@5 >= 0", *NO_HEALTH).text
