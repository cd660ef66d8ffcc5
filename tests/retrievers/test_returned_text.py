"""What the retriever returned is scored. The corpus supplies a text only where a hit came with none."""

import pytest

import library
from plain import check_of, evaluate_alone
from project import NO_HEALTH, case

TEXT = "A laptop can be returned within thirty days of its delivery."
MOVED = "This page has moved"
CORPUS = [{"id": "a", "title": "Returns and refunds policy", "text": TEXT, "team": "The customer care team"}]
CASES = [case("q", {"quote": "within thirty days"})]


def scored(hit, cases=CASES, **settings):
    return evaluate_alone(cases, lambda query, k: [{"id": "a", **hit}], corpus=CORPUS, **settings)


@pytest.mark.parametrize("name", ["text", "content", "page_content", "pageContent", "body", "chunk", "passage"])
@pytest.mark.parametrize("nested_in", [None, "metadata", "payload"])
def test_text_under_a_usual_name_is_scored(name, nested_in):
    def hit(text):
        return {nested_in: {name: text}} if nested_in else {name: text}

    assert scored(hit(TEXT)).mean("R@5") == 1
    report = scored(hit(MOVED))
    assert (report.passed, report.mean("R@5"), report.cases[0].hits[0].text) == (False, 0, MOVED)
    assert report.mean("Tokens@5") == 5


@pytest.mark.parametrize(
    ("hit", "field"),
    [
        ({"snippet": MOVED}, "snippet"),
        ({"snippet": ""}, "snippet"),
        ({"blurb": MOVED}, "blurb"),
        ({"Content": MOVED}, "Content"),
        ({"document": MOVED}, "document"),
        ({"text": [MOVED]}, "text"),
        ({"content": MOVED.encode()}, "content"),
        ({"fields": {"abstract": "此页面已移动到别处"}}, "fields.abstract"),
    ],
    ids=str,
)
def test_the_corpus_never_stands_in_for_text_under_another_name(hit, field):
    report = scored(hit, gates=["R@5 >= 0"])
    assert (report.passed, report.mean("R@5")) == (False, 0)
    assert f"its field {field!r} is not in the corpus" in report.cases[0].error
    assert f"--rag-hit text={field} " in report.cases[0].error
    mapped = scored(hit, hits={"text": field})
    assert (mapped.mean("R@5"), mapped.cases[0].error) == (0, None)
    assert scored(hit, hits={"text": ""}).passed
    by_id = scored(hit, [case("q")], gates=["Tokens@1 <= 100"])
    assert (by_id.mean("R@5"), check_of(by_id, "gate").status) == (1, "failed")


@pytest.mark.parametrize(
    "hit",
    [
        {},
        {
            "chunk": "3",
            "author": "Jane Q. Doe",
            "date": "2024-01-02 10:00:00",
            "url": "https://shop.test/help/returns",
        },
        {"heading": "Returns and refunds policy", "owner": "The customer care team", "title": "A title of its own"},
        {
            "section": "Orders and delivery",
            "modified": "Tue, 02 Jan 2024 10:00:00 GMT",
            "file": "Über_die_neuen_Preise.md",
        },
        {"abstract": TEXT + " ", "summary": "How to return things"},
        {"context": "prod", "query": "how long can I return it"},
    ],
    ids=str,
)
def test_a_hit_with_no_other_text_gets_the_corpuss(hit):
    assert scored(hit).passed


def test_hits_that_all_have_one_wrong_text_fail_a_suite_of_ids_too():
    def search(query, k):
        return [{"id": hit["id"], "content": MOVED} for hit in library.sound(query, k)]

    report, checks = library.examined(search, library.CASES[:12])
    assert (report.mean("R@5"), report.passed) == (1, False)
    assert library.leads(checks) == {"stale_rows": "damaged_text"}


def test_text_that_is_a_property_is_scored():
    class Found:
        id = "a"
        page_content = property(lambda self: MOVED)

    assert evaluate_alone(CASES, lambda query, k: [Found()], corpus=CORPUS).cases[0].hits[0].text == MOVED


def test_a_map_chooses_the_text_and_must_match_one(project):
    code = f"def search(query, k): return [{{'id': 'a', 'content': 'text/html', 'parts': [{{'body': {TEXT!r}}}]}}]"
    project.suite(CASES, code=code)
    assert project.run(*NO_HEALTH).mean("R@5") == 0
    assert project.run(*NO_HEALTH, "--rag-hit", "text=parts.body").mean("R@5") == 1
    assert "has no text at 'body'" in project.run(*NO_HEALTH, "--rag-hit", "text=body").messages["test_case[q]"]
    project.run("--rag-hit", "txt=body").assert_usage_error("has no key 'txt'; did you mean 'text'?")


def test_a_rival_has_a_map_of_its_own():
    rival = {"retriever": by_size("excerpt"), "hits": {"text": "excerpt"}, "expect": "R@5 within 0"}
    assert evaluate_alone(CASES, by_size("snippet"), hits={"text": "snippet"}, systems={"r": rival}).passed


def by_size(field):
    def search(query, k, size=60):
        return [{"id": "a", field: TEXT[:size]}]

    return search


def test_a_sweep_of_chunk_size_scores_each_size():
    report = evaluate_alone(CASES, by_size("content"), corpus=CORPUS, sweeps={"size": [20, 50]})
    assert {name: each.cohorts["all"].measures["R@5"] for name, each in report.variants.items()} == {
        "size=20": 0,
        "size=50": 1,
    }
    assert report.passed


@pytest.mark.parametrize("settings", [{"sweeps": {"size": [20]}}, {"ablations": {"small": {"set": {"size": 20}}}}])
def test_a_chunking_that_the_corpus_lacks_gives_no_figures(settings):
    def search(query, k, size=None):
        return ["a" if size is None else "a-small-2"]

    report = evaluate_alone(CASES, search, corpus=CORPUS, **settings)
    assert (report.passed, report.variants, report.sweeps) == (False, {}, {})
    assert "return each hit's text" in str(report)
