"""`forbidden` is checked, or says that it cannot be."""

import json
import uuid

import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.evaluation.results import Result
from pytest_ragcheck.evaluation.rules import faults, forbidden_notes
from pytest_ragcheck.readers.cases import parse_case
from pytest_ragcheck.retrievers.responses import read_response
from pytest_ragcheck.tools.main import main as rag_cases
from ragcheck_retriever.pool import draw_pool

UUIDS = [str(uuid.uuid5(uuid.NAMESPACE_DNS, name)) for name in "ab"]
CORPUS = Corpus(
    [
        Passage("c1", "Leave is 28 days.", doc="kb/hr/leave.md"),
        Passage("c2", "Salaries are secret.", doc="kb/hr/pay.md"),
        Passage("c3", "How to pay.", doc="pay.md"),
        Passage("doc#7", "Seven.", doc="doc"),
        Passage("loose-note", "No document."),
    ]
)


def result_of(forbidden, hits, corpus=None, gold=None, id="q"):
    case = parse_case({"id": id, "query": "q", "gold": gold or {"quote": "28 days"}, "forbidden": forbidden})
    return Result.of(case, read_response(hits, 10), 10, corpus)


def faults_of(forbidden, hits, corpus=None, gold=None):
    return "\n".join(faults(result_of(forbidden, hits, corpus, gold)))


@pytest.mark.parametrize("path", ["hr/pay.md", "kb/hr/pay.md", "/srv/kb/hr/pay.md", "C:\\kb\\hr\\pay.md"])
def test_a_forbidden_document_under_any_folder(path):
    assert faults_of("hr/pay.md", [{"id": "c", "doc": path}]) == "forbidden hits were returned: c"
    assert faults_of("hr/pay.md", [path]) == f"forbidden hits were returned: {path}"


@pytest.mark.parametrize("doc", ["shop/pay.md", "hr/old-pay.md", "hr/pay.pdf", "chr/pay.md"])
def test_another_document_is_not_forbidden(doc):
    assert faults_of("hr/pay.md", [{"id": f"{doc}#1", "doc": doc}]) == faults_of("hr/pay.md", [doc]) == ""


@pytest.mark.parametrize(
    ("name", "hit"),
    [
        ("hr/pay.md", {"id": "c", "doc": "pay.md"}),
        ("hr/pay.md", {"id": "c", "doc": "HR/Pay.md"}),
        ("hr/pay.md", {"id": "c", "doc": "hr/pay"}),
        ("hr/my pay.md", {"id": "c", "doc": "kb/hr/my%20pay.md"}),
        ("https://kb.test/pay", {"id": "c", "doc": "https://www.kb.test/pay/index.html"}),
        ("https://kb.test/pay#old", {"id": "c", "doc": "https://kb.test/pay#new"}),
        ("hr/pay.md", {"id": "hr/pay.md#3", "doc": "Salaries"}),
        ("hr/pay.md", "pay.md"),
        ("hr/pay.md", "hr/pay.md#3"),
        ("/hr/pay", {"id": "c", "doc": "/hr/pay#rates"}),
        ("pay.html", {"id": "c", "doc": "pay.html#rates"}),
        ("https://kb.test/pay", {"id": "c", "doc": "kb.test/pay?v=2"}),
        ("hr/pay.md", {"id": "c", "doc": "hr/old/../pay.md"}),
        ("hr/pay.md", "kb\\hr\\pay.md_intro"),
        ("hr/pay.md", "pay.md:3"),
        ("pay", "pay_3"),
        ("pay", "pay-chunk-3"),
        ("C++", "C++#3"),
        ("42", "42_0"),
        (UUIDS[0], f"{UUIDS[0]}:3"),
    ],
)
def test_a_hit_that_may_be_the_document_fails(name, hit):
    assert "may have been returned" in faults_of(name, [hit], gold=name + "x")


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("hr/pay.md", ["c1", "c2"]),
        ("hr/pay.md", ["hr/leave.md#1"]),
        ("hr/pay.md", ["chunks/12"]),
        ("hr/pay", ["leave"]),
        ("pay.md", ["faq.reset"]),
        ("pay.md", ["leave.md_3"]),
        ("main.py", ["leave-policy"]),
        ("pay", ["leave#1"]),
        ("pay", UUIDS),
        ("pay", ["17", "4"]),
        ("doc7", ["doc3_0"]),
        ("pay", ["leave_chunk_2"]),
    ],
)
def test_a_document_cannot_be_checked_on_bare_ids(name, ids):
    message = faults_of(name, ids)
    assert f"the forbidden {name} cannot be checked, as {ids[0]}" in message
    assert message.endswith("return doc with each hit, or give --rag-corpus")
    assert faults_of(name, []) == ""


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("tax#1", ["kb/display.md#12"]),
        ("tax#1", ["tax#10"]),
        ("old-refund-policy", ["faq-2", "shipping"]),
        ("refund", ["refund-policy"]),
        ("Mercury (planet)", ["Venus"]),
        ("7", ["71", "1234567"]),
        ("1984", ["Animal Farm"]),
        ("a3f9c2d1", ["90ab12ef"]),
        ("12345678", ["90ab12ef"]),
        ("aB", ["Ab"]),
        (UUIDS[0], [UUIDS[1].upper()]),
        ("822086267_0-412", ["502521937_296-544"]),
        ("pay.pdf", ["hr/leave 2.md"]),
        ("https://kb/a/pay.html", ["https://kb/leave"]),
    ],
)
def test_a_passage_is_checked_on_bare_ids(name, ids):
    assert faults_of(name, ids) == ""
    assert faults_of(name, [*ids, name]) == f"forbidden hits were returned: {name}"


def test_the_gold_ids_also_show_the_form():
    assert faults_of("tax#1", ["intro"], gold="display#1") == ""


def test_the_corpus_says_what_a_name_is():
    returned = 'forbidden hits were returned: c2 "Salaries are secret."'
    assert faults_of("hr/pay.md", ["c2"], CORPUS) == returned
    assert faults_of("hr/pay.md", [{"id": "c2", "doc": "Salaries"}], CORPUS) == returned
    assert faults_of("hr/pay.md", ["c1", "c3", "loose-note"], CORPUS) == ""
    assert faults_of("doc#7", ["17"], CORPUS) == ""
    assert "doc cannot be checked, as new came with no doc" in faults_of("doc", ["c1", "new"], CORPUS)


def test_a_corpus_without_documents_clears_no_hit_of_one():
    corpus = Corpus([Passage("c1", "a"), Passage("c1-2", "b")])
    assert "came with no doc; return doc with each hit, or put it in the corpus" in faults_of(
        "hr/pay.md", ["c1"], corpus
    )
    assert faults_of("c1", ["c1-2"], corpus) == ""


@pytest.mark.parametrize("name", ["HR/Pay.md", "hr/Pay", "hr/pay.txt", "/hr//pay.md/", "hr/pya.md", "hr/pay.dm"])
def test_another_spelling_fails_the_case(name):
    expected = f"the forbidden {name} checks nothing: it is not in the corpus, which has kb/hr/pay.md"
    assert expected in faults_of(name, ["c1"], CORPUS)


@pytest.mark.parametrize("name", ["doc#8", "c21", "hr/old-pay.md"])
def test_what_was_deleted_is_noted_and_still_checked(name):
    assert faults_of(name, ["c1"], CORPUS) == ""
    assert faults_of(name, [name], CORPUS) == f"forbidden hits were returned: {name}"
    (note,) = forbidden_notes([result_of(name, ["c1"], CORPUS)], CORPUS)
    assert note.startswith(f"the corpus is missing 1 forbidden name: {name} in q (the nearest is ")


def test_the_old_file_of_a_gold_document_is_no_typo():
    assert faults_of("hr/leave.pdf", ["c1"], CORPUS, gold="c1") == ""
    assert faults_of(["hr/pay.pdf", "hr/pay.md"], ["c1"], CORPUS) == ""


def test_the_notes_say_when_only_ids_were_checked():
    results = [result_of("x", ["a"], id="bare"), result_of("x", [{"id": "a", "doc": "d"}]), result_of([], ["a"])]
    (note,) = forbidden_notes(results, None)
    assert note.startswith('forbidden was checked against ids alone in 1 case (bare "q"), because hits have no doc')
    assert forbidden_notes([result_of(["hr/pay.md", "c3"], ["c1"], CORPUS)], CORPUS) == []


def test_a_name_starts_no_line():
    result = result_of(["a\n::error::b.md"], ["c\n1"], CORPUS)
    (fault,) = faults(result)
    (note,) = forbidden_notes([result], CORPUS)
    assert "\n" not in fault + note


@pytest.mark.parametrize(("name", "passed"), [("hr/pay.md", True), ("hr/Pay.md", False), ("hr/gone.md", True)])
def test_evaluate_and_check_agree(tmp_path, capsys, name, passed):
    cases, corpus = tmp_path / "cases.jsonl", tmp_path / "corpus.jsonl"
    cases.write_text(json.dumps({"id": "q", "query": "leave", "gold": "c1", "forbidden": name}))
    corpus.write_text(json.dumps([passage.to_json() for passage in CORPUS]))
    report = evaluate(cases, lambda query, k: ["c1"], corpus=corpus)
    assert (report.cases[0].fails is None) == passed
    assert rag_cases(["check", str(cases), "--corpus", str(corpus)]) == int(not passed)
    printed = capsys.readouterr().out
    assert ("cases.jsonl:1: the forbidden hr/Pay.md checks nothing" in printed) != passed
    assert ("the corpus is missing 1 forbidden name" in printed) == (name != "hr/pay.md")
    assert rag_cases(["check", str(cases)]) == 0
    assert "forbidden names of 1 case were not looked for" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("c3", {"c3"}),
        ("hr/pay.md", {"c2", "c9"}),
        ("HR/pay.md", {"c2", "c9", "c3"}),
        ("/srv/doc", {"doc#7"}),
        ("tax.md", {"a/tax.md#1"}),
        ("gone", set()),
    ],
)
def test_a_pool_keeps_what_is_forbidden(name, kept):
    more = [Passage("c9", "More.", "Another title", "kb/hr/pay.md"), Passage("a/tax.md#1", "Tax.")]
    case = parse_case({"query": "q", "gold": "c1", "forbidden": name})
    assert set(draw_pool(Corpus([*CORPUS, *more]), [case], 1, 0).corpus.by_id) == {"c1", *kept}


@pytest.mark.parametrize(
    ("name", "gold"),
    [("install.md", "v2/install.md"), ("sku-100", "sku-100-2"), ("https://x.test/a", "https://x.test/a/b")],
)
def test_a_hit_that_the_gold_names_exactly_is_not_forbidden_by_a_likeness(name, gold):
    assert faults_of(name, [gold], gold=gold) == faults_of(name, [{"id": "c", "doc": gold}], gold={"doc": gold}) == ""
    assert "were returned" in faults_of(name, [{"id": gold, "doc": name}], gold=gold)


@pytest.mark.parametrize(
    ("name", "doc"),
    [("hr/pay.md", "https://x.test/hr/pay.md?v=2"), ("hr/", "kb/hr/pay.md"), ("hr/*.md", "hr/pay.md")],
)
def test_an_address_a_folder_or_a_pattern_is_not_passed_over(name, doc):
    assert "may have been returned" in faults_of(name, [{"id": "c", "doc": doc}])
    assert faults_of(name, [{"id": "c", "doc": "shop/faq.md"}]) == ""


def test_a_word_among_serial_numbers_is_a_document():
    assert "cannot be checked" in faults_of("salaries", ["p1", "p17", "p20"])


def test_a_source_that_is_no_file_clears_no_hit_of_one():
    assert "cannot be checked" in faults_of("hr/pay.md", [{"id": "c2", "source": "wiki"}])
    assert "were returned" in faults_of("hr/pay.md", [{"id": "c2", "source": "https://wiki.test/2"}], CORPUS)
    assert faults_of("hr/pay.md", [{"id": "c1", "source": "wiki"}], CORPUS) == ""


@pytest.mark.parametrize(
    "url", ["http://x.test/my%20pay", "https://X.test:443/my pay/", "https://x.test/my%20pay#rates"]
)
def test_a_forbidden_page_under_any_spelling_of_its_url(url):
    name = "https://x.test/my%20pay"
    assert faults_of(name, [{"id": "c", "doc": url}]) == faults_of(url, [{"id": "c", "doc": name}])
    assert faults_of(name, [{"id": "c", "doc": url}]) == "forbidden hits were returned: c"
    assert "were returned" in faults_of(name, [url])
    assert "were returned" in faults_of(name, ["c"], Corpus([Passage("c", "Secret.", doc=url)]))
    assert "were returned" in faults_of(name, [{"id": "c", "doc": url}], gold={"doc": url})


@pytest.mark.parametrize(("name", "doc"), [("?id=1", "?id=2"), ("#/pay", "#/leave"), ("", "#/leave")])
def test_another_query_or_route_is_not_forbidden(name, doc):
    assert faults_of(f"https://x.test/{name}", [{"id": "c", "doc": f"https://x.test/{doc}"}]) == ""


def test_a_forbidden_chunk_of_a_page_leaves_its_other_chunks():
    page = "https://x.test/pay"
    corpus = Corpus([Passage(f"{page}#{n}", "Text.", doc=page) for n in (3, 4)])
    for known in (None, corpus):
        assert faults_of(f"{page}#3", [{"id": f"{page}#4", "doc": page}], known) == ""
        assert "were returned" in faults_of(f"{page}#3", [{"id": f"{page}#3", "doc": page}], known)


def test_a_chunks_id_is_not_a_link_to_its_page():
    assert faults_of("pay.md#3", [{"id": "pay.md#4", "doc": "https://x.test/pay.md"}]) == ""


def test_a_stem_forbids_each_file_that_it_fits():
    returned = 'forbidden hits were returned: c2 "Salaries are secret.", c3 "How to pay."'
    assert faults_of("pay", ["c1", "c2", "c3"], CORPUS) == returned
    assert faults_of("hr/pay", ["c1", "c3"], CORPUS) == ""


def test_a_section_that_the_corpus_lacks_is_told():
    page = "https://x.test/pay"
    corpus = Corpus([Passage(part, "Text.", doc=f"{page}#{part}") for part in ("rates", "dates")])
    assert faults_of(f"{page}#rates", ["dates"], corpus) == faults_of(f"{page}#old", ["dates"], corpus) == ""
    assert "were returned" in faults_of(f"{page}#Rates", ["rates"], corpus)
    assert forbidden_notes([result_of(f"{page}#rates", [], corpus)], corpus) == []
    (note,) = forbidden_notes([result_of(f"{page}#old", [], corpus)], corpus)
    assert f"is missing 1 forbidden name: {page}#old" in note
