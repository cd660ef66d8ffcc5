import pytest

from pytest_ragcheck import evaluate
from pytest_ragcheck.gold.documents import is_same_document
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.gold.matching import meets
from pytest_ragcheck.gold.stale import describe_stale
from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.model.gold import Gold
from pytest_ragcheck.model.hits import Hit
from pytest_ragcheck.reports.evidence import evidence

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
