import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.core.cases import Gold
from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.core.hits import Hit
from pytest_ragcheck.gold.documents import documents_of
from pytest_ragcheck.gold.locating import Locator, describe_stale
from pytest_ragcheck.gold.matching import meets
from pytest_ragcheck.gold.names import is_same_document
from pytest_ragcheck.report.evidence import evidence

CORPUS = Corpus(
    [
        Passage("p0", "Welcome.", doc="index.md"),
        Passage("p1", "Hello.", doc="a/index.md"),
        Passage("p2", "Ask us.", doc="a/faq.md"),
        Passage("p3", "Ask them.", doc="b/faq.md"),
        Passage("p4", "It cools.", doc="kb/kiln.pdf", page=3),
    ]
)


@pytest.mark.parametrize(
    ("found", "same"),
    [
        ("kb/billing/returns.md", True),
        ("/srv/kb/billing/./returns.md", True),
        ("C:\\kb\\billing\\returns.md", True),
        ("https://example.org/billing/returns.md", True),
        ("shop/returns.md", False),
        ("billing/old-returns.md", False),
        ("old-billing/returns.md", False),
        ("returns.md", False),
        (None, False),
    ],
)
def test_a_document_is_named_by_the_end_of_its_path(found, same):
    assert is_same_document("billing/returns.md", found) is same


def test_a_number_is_not_the_end_of_a_path():
    assert not meets(Hit("report/7"), Gold(doc="7"))
    assert not meets(Hit("report/intro", doc="report"), Gold(doc="intro"))


@pytest.mark.parametrize(
    ("named", "hit", "met"),
    [
        ("index.md", Hit("x", doc="/srv/docs/index.md"), True),
        ("index.md", Hit("x", doc="a/index.md"), False),
        ("index.md", Hit("x", doc="/srv/docs/a/index.md"), False),
        ("index.md", Hit("p1", doc="/tmp/index.md"), False),
        ("faq.md", Hit("x", doc="a/faq.md"), False),
        ("kiln.pdf", Hit("x", doc="/srv/kb/kiln.pdf"), True),
    ],
)
def test_the_corpus_tells_documents_apart(named, hit, met):
    assert meets(hit, Gold(doc=named), CORPUS) is met


@pytest.mark.parametrize(
    ("entry", "ids"),
    [(Gold(doc="index.md"), ["p0"]), (Gold(doc="kiln.pdf", page=3), ["p4"]), (Gold(doc="index.md", page=2), ["p0"])],
)
def test_locating(entry, ids):
    assert [passage.id for passage in Locator(CORPUS)(entry)] == ids


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        (Gold(doc="faq.md"), "fits 2 documents (a/faq.md, b/faq.md)"),
        (Gold(doc="C:\\docs\\Kiln.PDF"), "did you mean kb/kiln.pdf?"),
        (Gold(doc="kiln.pdf", page=4), "no passage has that page"),
        (Gold(doc="kiln.pdf", page=4, quote="it cools"), "the quote is on page 3"),
        (Gold(doc="index.md", quote="ask them"), "the quote is in b/faq.md"),
    ],
)
def test_a_stale_label_says_what_the_corpus_has(entry, hint):
    locator = Locator(CORPUS)
    assert not locator(entry)
    assert hint in describe_stale(entry, locator)


def test_without_a_corpus_a_name_that_fits_several_returned_documents_fails():
    hits = [{"id": "x", "doc": "a/index.md"}, {"id": "y", "doc": "index.md"}]
    report = evaluate([{"query": "q", "gold": {"doc": "index.md"}}], lambda query, k: hits[:k])
    (check,) = (each for each in report.checks if each.name == "gold_present")
    assert not report.passed
    assert "fits 2 returned documents: a/index.md, index.md" in check.message


@pytest.mark.parametrize(
    ("gold", "hint"),
    [
        ({"doc": "/home/me/kb/kiln.pdf"}, "the gold's doc is /home/me/kb/kiln.pdf and the hit's is kb/kiln.pdf"),
        ({"doc": "kiln.pdf", "page": 14}, "counts pages from 0"),
        ({"quote": "within 1.5 days"}, "only a part of the quote"),
        ({"quote": "15 days"}, "in another number"),
    ],
)
def test_a_near_miss_is_explained(gold, hint):
    hit = {"id": "x", "doc": "kb/kiln.pdf", "page": 13, "text": "1.5 days of cooling"}
    (case,) = evaluate([{"query": "q", "gold": gold}], lambda query, k: [hit]).cases
    assert hint in evidence(case)[-1]


PAGE = "https://example.org/help/gas kiln"


@pytest.mark.parametrize(
    ("named", "found", "same"),
    [
        (PAGE, "https://example.org/help/gas%20kiln/", True),
        (PAGE, "HTTP://Example.ORG:80/help/gas kiln#cooling", True),
        (PAGE, "https://me@example.org:443/x/../help//gas kiln/?", True),
        (PAGE, "example.org/help/gas kiln", True),
        (f"{PAGE}/#:~:text=cools", f"{PAGE}#loading", True),
        (f"{PAGE}#cooling", PAGE, True),
        (f"{PAGE}#cooling", f"{PAGE}/#cooling", True),
        ("https://bücher.test/é", "https://xn--bcher-kva.test/%c3%a9", True),
        ("https://x.test", "https://x.test/#/", True),
        ("https://x.test/#/kiln", "http://x.test#!/kiln/#cooling", True),
        ("https://x.test/a?q=gas+kiln", "https://x.test/a/?q=gas%20kiln#top", True),
        ("help/gas%20kiln", "https://example.org/help/gas%20kiln", True),
        ("/help/gas kiln#cooling", "https://example.org/help/gas%20kiln#cooling", True),
        ("example.org/help/gas kiln", f"{PAGE}/", True),
        ("kb/gas kiln.pdf", "file:///C:/kb/gas%20kiln.pdf#page=2", True),
        ("https://x.test/a?id=1&lang=de", "https://x.test./a?lang=de&id=1", True),
        ("file://kiln/kb/a.md", "\\\\kiln\\kb\\a.md", True),
        ("file://localhost/kb/a.md", "/kb/a.md", True),
        ("file://kiln/kb/a.md", "file://shop/kb/a.md", False),
        ("https://x.test/a?id=1&id=2", "https://x.test/a?id=2&id=1", False),
        (PAGE, f"{PAGE}?v=2", False),
        (PAGE, "https://example.org:8080/help/gas kiln", False),
        (PAGE, "https://example.org/Help/gas kiln", False),
        (PAGE, "https://example.org/help%2Fgas kiln", False),
        (PAGE, "https://docs.example.org/help/gas kiln", False),
        (PAGE, "https://reviews.test/example.org/help/gas kiln", False),
        (f"{PAGE}#cooling", f"{PAGE}#loading", False),
        ("help/kiln", "https://x.test/login?next=/help/kiln", False),
        ("https://x.test/#/kiln", "https://x.test/#/glaze", False),
        ("https://x.test/", "https://x.test/#!glaze", False),
        ("https://x.test/%E9", "https://x.test/%E8", False),
        ("s3://kb/issue #1.pdf", "s3://kb/issue #2.pdf", False),
        ("C#.md", "C#2.md", False),
    ],
)
def test_a_run_and_the_corpus_agree_on_what_a_url_names(named, found, same):
    corpus = Corpus([Passage("p", "It cools.", doc=found)])
    assert meets(Hit("x", doc=found), Gold(doc=named)) is same
    assert meets(Hit("x", doc=found), Gold(doc=named), corpus) is same
    assert bool(Locator(corpus)(Gold(doc=named))) is same


def test_the_sections_of_a_page_are_one_document():
    docs = ["http://x.test/kiln#cooling", "http://x.test/kiln/#loading", "http://x.test/glaze#a", "http://x.test/glaze"]
    corpus = [{"id": f"p{n}", "doc": doc, "text": "Text."} for n, doc in enumerate(docs)]
    report = evaluate([{"query": "q", "gold": {"doc": "https://x.test/kiln"}}], lambda query, k: ["p1"], corpus=corpus)
    assert report.cases[0].rank == 1
    assert report.coverage.documents.n == 2
    assert [(part.name, part.passages) for part in report.coverage.documents.largest] == [("http://x.test/glaze", 2)]


@pytest.mark.parametrize(
    ("name", "documents"),
    [
        ("kiln", ["kb/kiln.pdf"]),
        ("a/faq", ["a/faq.md"]),
        ("faq", ["a/faq.md", "b/faq.md"]),
        ("index", ["index.md", "a/index.md"]),
        ("index.md", ["index.md"]),
        ("Kiln", []),
        ("kiln.md", []),
        ("kb", []),
    ],
)
def test_a_stem_names_the_one_file_that_it_fits(name, documents):
    assert documents_of(CORPUS).fitting(name) == documents
    expected = [passage for passage in CORPUS if [passage.doc] == documents]
    assert list(Locator(CORPUS)(Gold(doc=name))) == expected
    for passage in CORPUS:
        assert meets(Hit("x", doc=f"/srv/{passage.doc}"), Gold(doc=name), CORPUS) is (passage in expected)
    if len(documents) > 1:
        assert "fits 2 documents" in describe_stale(Gold(doc=name), Locator(CORPUS))


def test_a_stem_needs_the_corpus_and_gives_way_to_a_whole_name():
    assert not meets(Hit("x", doc="kiln.md"), Gold(doc="kiln"))
    assert documents_of(Corpus([*CORPUS, Passage("p5", "A title.", doc="kiln")])).fitting("kiln") == ["kiln"]
