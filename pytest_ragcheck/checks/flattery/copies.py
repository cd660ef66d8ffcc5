"""Cases whose query is copied from their gold."""

from collections.abc import Iterator, Sequence

from ...gold.locating import Locator
from ...model.cases import Case
from ...model.gold import Gold
from ...running.results import Result
from ...text.copying import copies_among, is_copy


def copied_cases(cases: Sequence[Case], locator: Locator | None) -> list[Case]:
    """Without a run. Every document that is gold is read, once."""
    cases_of: dict[Gold, list[Case]] = {}
    for case in cases:
        for leaf in _leaves(case):
            cases_of.setdefault(leaf, []).append(case)
    copied: set[str] = set()
    for leaf, members in cases_of.items():
        copies = copies_among([case.query for case in members], _texts_of(leaf, locator))
        copied.update(case.id for case in members if case.query in copies)
    return [case for case in cases if case.id in copied]


def copied_in_run(results: Sequence[Result], locator: Locator | None) -> list[Case]:
    """Of a document that is gold, only the hits are read, so that the cost does not grow with the corpus."""
    copied = []
    for result in results:
        if is_copy(result.case.query, *_gold_texts(result, locator)):
            copied.append(result.case)
    return copied


def _leaves(case: Case) -> Iterator[Gold]:
    for entry in case.relevant:
        yield from entry.leaves()


def _texts_of(leaf: Gold, locator: Locator | None) -> Iterator[str]:
    if leaf.quote:
        yield leaf.quote
    if locator is not None:
        for passage in locator(leaf):
            yield passage.content


def _gold_texts(result: Result, locator: Locator | None) -> set[str]:
    texts: set[str] = set()
    needs_hits = locator is None
    for leaf in _leaves(result.case):
        if leaf.id or leaf.quote:
            texts.update(_texts_of(leaf, locator))
        else:
            needs_hits = True
    if needs_hits:
        texts.update(_texts_of_gold_hits(result, locator))
    return texts


def _texts_of_gold_hits(result: Result, locator: Locator | None) -> Iterator[str]:
    leaves = list(_leaves(result.case))
    names_passages = any(leaf.id or leaf.quote for leaf in leaves)
    names_pages = any(leaf.page is not None for leaf in leaves)
    for rank, _ in result.judged.credits:
        first = result.hits[rank - 1]
        hits = [first]
        # A document earns its credit once, and the query may be from a later hit of it.
        if first.doc and not names_passages:
            hits = [hit for hit in result.hits if hit.doc == first.doc and (hit.page == first.page or not names_pages)]
        for hit in hits:
            if locator is not None and hit.id in locator.corpus.by_id:
                yield locator.corpus.by_id[hit.id].content
            elif hit.text:
                yield hit.text
