from dataclasses import replace

from pytest_ragcheck.core.corpus import Corpus, Passage
from pytest_ragcheck.features.suite_quality.coverage import coverage_of, unreached_documents
from pytest_ragcheck.features.suite_quality.report import coverage_line, coverage_table
from pytest_ragcheck.gold.locating import Locator
from pytest_ragcheck.readers.in_memory import cases_from

SIZES = {"shop/a.md": 1, "shop/b.md": 2, "shop/c.md": 3, "staff/d.md": 4}


def passages():
    for doc, size in SIZES.items():
        for n in range(size):
            yield Passage(f"{doc}#{n}", f"Part {n} of the file {doc}.", doc=doc, collection=doc.partition("/")[0])


LOCATOR = Locator(Corpus(passages()))


def with_gold(*golds):
    return cases_from([{"query": f"query {n}", "gold": gold} for n, gold in enumerate(golds)])


def test_every_kind_of_gold_reaches_its_document():
    cases = with_gold("shop/a.md#0", {"doc": "b.md"}, {"any": ["gone", {"quote": "Part 2 of the file shop/c.md"}]})
    assert unreached_documents(cases, LOCATOR) == ["staff/d.md"]
    coverage = coverage_of([*cases, *with_gold("staff/d.md#3")], LOCATOR)
    assert coverage_line(coverage) is None
    assert coverage_table(coverage) is None


def test_stale_and_irrelevant_gold_reach_nothing():
    stale = {"doc": "shop/c.md", "quote": "words that it never had"}
    cases = with_gold(["shop/a.md#0", {"doc": "staff/d.md", "grade": 0}], stale)
    assert unreached_documents(cases, LOCATOR) == ["staff/d.md", "shop/c.md", "shop/b.md"]
    assert coverage_line(coverage_of(cases, LOCATOR)) == (
        "no gold is in 1 of 2 collections (40% of the passages): staff; "
        "nor in 3 of 4 documents (90% of the passages): staff/d.md, shop/c.md, shop/b.md"
    )


def test_a_corpus_without_documents_goes_by_titles_or_else_by_passages():
    titled = Locator(Corpus([Passage("1", "x", "Kiln"), Passage("2", "x", "Kiln"), Passage("3", "x", "Clay")]))
    assert (
        coverage_line(coverage_of(with_gold("1"), titled)) == "no gold is in 1 of 2 titles (33% of the passages): Clay"
    )
    bare = Locator(Corpus([Passage("1", "x"), Passage("2", "x"), Passage("3", "longer")]))
    assert coverage_line(coverage_of(with_gold("1"), bare)) == "no gold is in 2 of 3 passages (67%): 3, 2"


def test_the_list_is_bounded_and_the_counts_are_whole():
    coverage = coverage_of(with_gold("0"), Locator(Corpus(Passage(str(n), "x" * n) for n in range(500))))
    assert (coverage.documents.unreached, len(coverage.documents.largest)) == (499, 20)
    assert coverage_line(coverage) == "no gold is in 499 of 500 passages (99%): 499, 498, 497 and 496 more"
    assert coverage_table(coverage).rows[1] == ["passage 499", "1", "<1%", "499"]


def test_a_stored_count_too_large_for_a_float_is_drawn():
    coverage = replace(coverage_of(with_gold("shop/a.md#0"), LOCATOR), passages=10**400)
    assert "3 of 4 documents (<1% of the passages)" in coverage_line(coverage)
