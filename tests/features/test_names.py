"""Messages name a case by its query and a passage by its title, and give only the advice that applies."""

import hashlib
import itertools
import re
import uuid

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.core.naming import distinct_names, passage_names, passage_with_id
from pytest_ragcheck.core.redaction import hiding
from pytest_ragcheck.gold.mismatches import near_miss
from pytest_ragcheck.readers.in_memory import cases_from

import library
from library import engine, passage_words_in
from plain import check_of, evaluate_alone

HASH = re.compile("[0-9a-f]{8}-[0-9a-f]{4}|[0-9a-f]{12}")
# The lines in which an id is the evidence, or what must be looked up in a store or a file.
ID_IS_THE_POINT = {
    "a copy under another id": r"returned \S+ .*and its copy \S+$",
    "a row to delete": r'^ *e\.g\. [0-9a-f-]{36} ".*" and \d+ more$',
    "a row with another text": r' reads ".*", and in the corpus ',
    "gold that is not in the corpus": r" wants \S+$",
    "a case that was removed": r"removed, and not compared: ",
}


def uuid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


CORPUS = [each | {"id": uuid_of(each["id"]), "title": f"Chapter {n // 3}"} for n, each in enumerate(library.CORPUS)]
CASES = [
    each | {"id": hashlib.sha256(each["id"].encode()).hexdigest()[:16], "gold": uuid_of(each["gold"])}
    for each in library.CASES
]
sound = engine(CORPUS)
calls = itertools.count()
GARBLED = [each | {"text": each["text"].replace(" ", "")} if n % 5 == 1 else each for n, each in enumerate(CORPUS)]


def each_case(**fields):
    return [each | fields for each in CASES]


def ids_alone(query, k):
    return [hit["id"] for hit in sound(query, k + 1)[1:]]


def skips_the_first(query, k):
    return sound(query, k + 1)[1:]


def ignores_the_scope(query, k, scope=None):
    return sound(query, k)


def unstable(query, k):
    return sound(query, k)[:: 1 if next(calls) % 3 else -1]


def fails_on_some(query, k):
    if len(query) % 4 == 0:
        raise TimeoutError("no answer")
    return sound(query, k)


def shallow(query, k):
    if k > 10:
        raise ValueError("k is at most 10")
    return skips_the_first(query, k)


def with_an_option(query, k, boost=1):
    return sound(query, k) if boost else skips_the_first(query, k)


def ties_at_the_cut(query, k):
    return [hit | {"score": 1 if rank else 2} for rank, hit in enumerate([CORPUS[-1], *sound(query, k)][:k])]


# A retriever, its settings, and a part of the message that it is there to bring about.
RUNS = {
    "the first hit is skipped": (skips_the_first, {}, 'should return "Chapter'),
    "only ids are returned": (ids_alone, {}, 'it returned "Chapter'),
    "rows were lost": (engine(CORPUS[40:]), {}, "missing_rows"),
    "only the start is indexed": (engine(CORPUS, indexed=lambda text: text[:200]), {}, "partial_text"),
    "one answer to all": (lambda query, k: CORPUS[:k], {}, '"Chapter 0: '),
    "ingested twice": (engine(CORPUS + CORPUS), {}, '" twice'),
    "ingested twice with new ids": (
        engine(CORPUS + [each | {"id": uuid_of(each["id"])} for each in CORPUS]),
        {},
        "and its copy",
    ),
    "deleted rows": (sound, {"corpus": [each for n, each in enumerate(CORPUS) if n % 7 != 1]}, "deleted_rows"),
    "old texts": (
        engine([each | {"text": f"old {each['text']}"} for each in CORPUS[:50]] + CORPUS[50:]),
        {},
        " reads ",
    ),
    "damaged texts": (engine(GARBLED), {"corpus": GARBLED}, 'e.g. in "Chapter'),
    "stale labels": (engine(CORPUS[1:]), {"corpus": CORPUS[1:]}, '" wants '),
    "a leak": (ignores_the_scope, {}, 'returned "Chapter'),
    "unstable": (unstable, {}, '" at rank 1, and then "'),
    "k is ignored": (lambda query, k: sound(query, 30), {}, 'it gave more for "about'),
    "ties": (ties_at_the_cut, {}, 'cases: "about'),
    "errors": (fails_on_some, {"gates": ["R@5 >= 0"], "mutate": True}, "met an error"),
    "no deeper requests": (shallow, {"why": True, "mutate": True}, "--rag-why met an error"),
}
# With no health checks, whose diagnosis would leave other failures only their headings.
RUNS_ALONE = {
    "misses": (skips_the_first, {"why": True}, 'missed "about'),
    "a gate": (skips_the_first, {"gates": ["R@5 >= 0.9"]}, '0 for 40 cases: "about'),
    "no abstention": (
        sound,
        {"cases": each_case(gold=[], unanswerable=True), "gates": ["Abstain >= 1"]},
        'got hits: "about',
    ),
    "scopes": (ignores_the_scope, {"cases": each_case(scope="c1")}, '" (in c0)'),
    "forbidden": (
        sound,
        {"cases": [CASES[0] | {"gold": CORPUS[1]["id"], "forbidden": CORPUS[0]["id"]}]},
        'd: "Chapter',
    ),
    "every_hit": (sound, {"cases": each_case(every_hit={"collection": "c1", "tenant": "t"})}, 'checked for "Chapter'),
    "a repeated hit": (lambda query, k: sound(query, 1) * 2, {}, 'earns nothing: "Chapter 0" in "about'),
    "an ablation": (with_an_option, {"ablations": {"no_boost": {"expect": "R@5 within 0.1"}}}, 'lost: "about'),
    "a rival that fails": (sound, {"systems": {"next": fails_on_some}}, 'met an error ("about'),
    "a rival with other texts": (
        sound,
        {"systems": {"next": {"retriever": ids_alone, "corpus": "rival.jsonl"}}},
        'the gold ids of 15 cases ("about',
    ),
    "a leaked query": (sound, {"terms": "terms.txt"}, 'query of case "about'),
    "a copied query": (sound, {"cases": [CASES[0] | {"query": CORPUS[0]["text"]}]}, 'copied from its gold ("'),
}


@pytest.fixture(autouse=True)
def files(project):
    project.write("rival.jsonl", CORPUS[100:])
    project.write("terms.txt", CASES[0]["query"])


def report_of(name, **more):
    search, settings, _ = (RUNS | RUNS_ALONE)[name]
    settings = {"cases": CASES, "corpus": CORPUS, **settings, **more}
    return (evaluate if name in RUNS else evaluate_alone)(settings.pop("cases"), search, **settings)


def lines_with_a_hash(text):
    lines = [line for line in text.split("\n") if HASH.search(line)]
    return [line for line in lines if not any(re.search(pattern, line) for pattern in ID_IS_THE_POINT.values())]


def messages_of(report):
    return "\n".join([*(check.message for check in report.checks), *report.notes, *report.failures])


@pytest.mark.parametrize("name", RUNS | RUNS_ALONE)
def test_no_hash_is_shown_unless_the_id_is_the_point(name):
    report = report_of(name)
    text = f"{report}\n{messages_of(report)}"
    assert (RUNS | RUNS_ALONE)[name][2] in text
    assert lines_with_a_hash(text) == []


def test_no_hash_is_shown_against_a_baseline(tmp_path):
    settings = {"corpus": CORPUS, "baseline": tmp_path / "b.jsonl"}
    evaluate_alone(CASES[:-1], sound, update_baseline=True, **settings)
    report = evaluate_alone(CASES[1:], lambda query, k: sound(query, k)[::-1][len(query) % 2 * 9 :], **settings)
    text = f"{report}\n{messages_of(report)}"
    assert 'slipped "about' in text
    assert f"removed, and not compared: {CASES[0]['id']}" in text
    assert lines_with_a_hash(text) == []


def test_the_tables_of_variants_and_mutants_name_cases_and_their_data_has_ids():
    report = evaluate_alone(CASES, with_an_option, corpus=CORPUS, ablations={"no_boost": {}}, mutate=True)
    text = report.summary(verbose=True)
    assert 'no_boost lost 40: "about' in text
    assert 'case "about' in text
    assert lines_with_a_hash(text) == []
    assert check_of(report, "ablation").data["lost"] == [each["id"] for each in CASES]
    assert f"case[{CASES[0]['id']}]" in {key for mutant in report.mutants for key in mutant.by}


@pytest.mark.parametrize("name", [name for name in RUNS | RUNS_ALONE if name != "a copied query"])
def test_no_message_has_a_title_or_a_text_when_passages_are_hidden(name):
    report = report_of(name, passages_in_reports=False)
    text = f"{report.summary(verbose=True)}\n{report}\n{messages_of(report)}"
    assert "Chapter" not in text
    assert passage_words_in(text) <= passage_words_in(" ".join(each["query"] for each in CASES))


def test_passages_with_one_title_are_told_apart():
    texts = {"a": "Ask first.", "b": "Then go.", "c": "Then go."}
    corpus = Corpus([Passage(uuid_of(name), text, title="Leave") for name, text in texts.items()])
    a, b, c = (Hit(uuid_of(name)) for name in texts)
    assert distinct_names([a, a], corpus) == ['"Leave"', '"Leave"']
    assert passage_names([a, b, c], corpus, 2) == '"Leave: Ask first.", "Leave: Then go." and 1 more'
    assert distinct_names([b, c], corpus) == [f'{b.id} "Leave"', f'{c.id} "Leave"']
    with hiding([], passages=True):
        assert [*distinct_names([a, b], corpus), passage_with_id(c, corpus)] == [a.id, b.id, c.id]


def test_a_run_that_has_a_corpus_is_not_told_to_give_one():
    corpus = [CORPUS[0], *({"id": each["id"], "text": each["text"]} for each in CORPUS[1:])]

    def search(query, k, scope=None):
        return ids_alone(query, k)

    cases = [*CASES[1:], CASES[0] | {"scope": "c0", "every_hit": {"tenant": "t"}, "forbidden": "pay.md"}]
    report = evaluate(cases, search, corpus=corpus, why=True)
    assert "came with no collection" in report.cases[-1].fails
    assert "--rag-corpus" not in report.summary(verbose=True) + messages_of(report)
    assert "give hits a collection, or give --rag-corpus" in evaluate(cases, search).cases[-1].fails


@pytest.mark.parametrize("has_stages", [False, True])
def test_stages_are_asked_for_only_if_they_are_not_returned(has_stages):
    def search(query, k):
        hits = [{"id": hit["id"]} for hit in sound(query, 40)]
        hits = (hits[1:] + hits[:1] if query.startswith("about") else hits)[:k]
        return {"hits": hits, "stages": {"last": hits}} if has_stages else hits

    text = messages_of(evaluate(CASES, search, corpus=CORPUS))
    assert ("compare the stages" in text, "return the stages" in text) == (has_stages, not has_stages)


@pytest.mark.parametrize(("metadata", "is_named"), [({"file_path": "index.md"}, True), ({}, False)])
def test_haystack_is_named_only_for_a_hit_that_has_its_bare_file_path(metadata, is_named):
    (case,) = cases_from([{"query": "q", "gold": {"doc": "b/index.md"}}])
    hint = near_miss(case.relevant, [Hit("x", doc="index.md", metadata=metadata)])
    assert "keep the folders" in hint
    assert ("Haystack" in hint) == is_named
