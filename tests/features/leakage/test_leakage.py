import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ragcheck.core.cases import Case
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.dataset import Term
from pytest_ragcheck.features.leakage.leaks import LeakFinder
from pytest_ragcheck.tools.main import main as rag_cases

from project import NO_HEALTH

QUERY = "How long does the café keep my e-mail address?"
CASES = [
    {"id": "keep", "query": QUERY, "gold": "a", "origin": "expert"},
    {"id": "other", "query": "Who signs for parcels?", "gold": "a", "origin": "manual_adversarial"},
]
ALWAYS = "def search(query, k, boost=1): return ['a'] if boost or 'Who' in query else []"
LEAKAGE = "test_leakage[expert]"


def leaks(query, term, corpus=None, min_words=5):
    passages = corpus and Corpus([Passage("p", corpus)])
    return list(LeakFinder([Case("c", query)], passages, min_words).leaks([Term(term, "f", 1)]))


@given(
    st.sampled_from(
        [
            QUERY,
            "Straße zum Büro",
            "Где мой заказ сейчас?",
            "如何申请退款发票",
            "ขอคืนเงินค่าสินค้าได้อย่างไร",
            "كَيْفَ أسترد أموالي",
        ]
    ),
    st.sampled_from([str, str.upper, str.lower, str.title]),
    st.sampled_from(["NFC", "NFD", "NFKD"]),
    st.sampled_from([" ", "  ", "\t", "\u00a0", "-", "_", ", ", "", "\u200b"]),
    st.sampled_from(["{}", '"{}!"', "faq: {} (new)"]),
)
def test_a_pasted_query_is_caught_in_any_form(query, recase, form, space, frame):
    term = frame.format(unicodedata.normalize(form, recase(query)).replace(" ", space))
    assert [leak.whole_query for leak in leaks(query, term)] == [True]


@pytest.mark.parametrize(
    ("query", "term", "options", "leaked"),
    [
        (QUERY, "how long does the cafe keep my email address", {}, True),
        (QUERY, "so, long does the café keep it", {}, True),
        (QUERY, "long does the café", {}, False),
        (QUERY, "long does the café", {"min_words": 4}, True),
        (QUERY, "long does the café keep", {"corpus": "For how LONG does the cafe keep cakes?"}, False),
        (QUERY, "address", {"min_words": 1, "corpus": "address"}, True),
        (QUERY, "address book", {"min_words": 1}, False),
        ("credit note", "credit note", {}, False),
        ("请问我应该如何申请退款发票呢", "应该如何申请退款发票", {}, True),
        ("请问我应该如何申请退款发票呢", "退款发票", {}, False),
    ],
)
def test_what_counts_as_a_leak(query, term, options, leaked):
    assert bool(leaks(query, term, **options)) == leaked


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "t.jsonl",
            [{"name": "a", "terms": ["x"], "docs": ["a"]}, {"name": "b", "terms": ["y", QUERY], "docs": ["a"]}],
        ),
        ("t.jsonl", [{"term": "x"}, {"term": "y", "synonyms": [QUERY]}]),
        ("t.txt", f"x\n{QUERY}\n"),
        ("synonyms.txt", f"# Solr\nretention, {QUERY} => privacy\n"),
        ("t.csv", f'term;synonyms\nretention;"x|{QUERY}"\n'),
    ],
)
def test_a_leak_fails_its_origin_and_names_its_place(project, name, content):
    project.suite(CASES, code=ALWAYS)
    project.write(name, content)
    result = project.run(f"--rag-terms={name}", *NO_HEALTH)
    assert result.failed == {LEAKAGE}
    assert f'{name}:2: the term "{QUERY}" contains the whole query of case keep' in result.messages[LEAKAGE]


def test_a_whole_query_that_is_in_the_corpus_is_advisory(project):
    project.suite(CASES, code=ALWAYS)
    project.write("t.txt", QUERY)
    project.write("corpus.jsonl", [{"id": "a", "text": f"FAQ. {QUERY} A year."}])
    result = project.run("--rag-terms=t.txt", "--rag-corpus=corpus.jsonl", *NO_HEALTH)
    assert (result.code, result.check("expert")["status"]) == (0, "advisory")


def test_cases_found_only_through_a_leak_are_listed(project):
    project.suite(CASES, code=ALWAYS)
    project.write("t.txt", QUERY)
    message = project.run("--rag-terms=t.txt", "--rag-ablate=no_boost", "-m", "rag_leakage").messages[LEAKAGE]
    assert "found only because of a leaked term (missed under no_boost): keep" in message


def test_waivers(project):
    allow = (
        f'[leakage]\nallow = [\n{{term = "{QUERY.lower()}", reason = "a heading"}},\n{{term = "old", reason = "x"}}]'
    )
    project.suite(CASES, code=ALWAYS, settings=allow)
    project.write("t.txt", QUERY)
    result = project.run("--rag-terms=t.txt", *NO_HEALTH)
    assert result.code == 0
    assert "1 waived" in result.text
    assert "ragcheck.toml:5: the waiver for 'old' matches nothing" in result.text


def test_a_list_that_looks_written_from_the_queries_warns(project):
    project.suite(CASES, code=ALWAYS)
    project.write("t.txt", "café\ne-mail address\nparcels\nsigns\ninvoice\n")
    result = project.run("--rag-terms=t.txt", *NO_HEALTH)
    assert (result.code, result.check("expert")["status"]) == (0, "advisory")
    assert "4 of 5 terms each match exactly one query" in result.text


def test_an_independent_thesaurus_raises_no_failure(project, public_data, scifact, capsys):
    project.write("ragcheck.toml", f"terms = ['{public_data / 'disease-ontology/terms.jsonl'}']")
    corpus = public_data / "scifact/corpus.jsonl"
    assert rag_cases(["check", str(scifact), "--config", "ragcheck.toml", "--corpus", str(corpus)]) == 0
    assert "no expert query leaked into" in capsys.readouterr().out
