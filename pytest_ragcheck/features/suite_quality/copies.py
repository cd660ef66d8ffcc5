"""Cases whose query is copied from their gold.

Any lexical search finds such a query's passage, so the case tests little. A query counts as copied if most of it occurs
in the passage in runs of several words.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ...core.cases import Case, Gold
from ...core.words import Words, fold_text, word_count, words
from ...evaluation.results import Result
from ...gold.locating import Locator

# Fewer words than this are keywords, which a passage may well have in a row.
_FEWEST_WORDS = 5
_FEWEST_WORDS_IN_A_RUN = 4
_COPIED_SHARE = 0.75
# A run that occurs in more texts than this is a stock phrase. The query's other runs lead to its source.
_MOST_TEXTS_FOR_A_RUN = 5


def is_copy(query: str, *texts: str) -> bool:
    """Whether three quarters of a query of five words or more occur in one text, in runs of four words or more."""
    tokens = words(query)
    size = word_count(tokens)
    if size < _FEWEST_WORDS:
        return False
    needed = _COPIED_SHARE * size
    for text in texts:
        if _may_contain(tokens, text, size - needed) and _words_in_runs(tokens, text) >= needed:
            return True
    return False


def copied_cases(cases: Sequence[Case], locator: Locator | None) -> list[Case]:
    """The cases whose query is copied from their gold. It needs no run, and reads each gold document once."""
    cases_of: dict[Gold, list[Case]] = {}
    for case in cases:
        for leaf in _leaves(case):
            cases_of.setdefault(leaf, []).append(case)
    copied: set[str] = set()
    for leaf, members in cases_of.items():
        copies = _copies_among([case.query for case in members], _texts_of(leaf, locator))
        copied.update(case.id for case in members if case.query in copies)
    return [case for case in cases if case.id in copied]


def copied_in_run(results: Sequence[Result], locator: Locator | None) -> list[Case]:
    """The cases whose query is copied from their gold, among those that ran.

    Of a document that is gold only the hits are read, so that the cost does not grow with the corpus.
    """
    copied = []
    for result in results:
        if is_copy(result.case.query, *_gold_texts(result, locator)):
            copied.append(result.case)
    return copied


def _copies_among(queries: Iterable[str], texts: Iterable[str]) -> set[str]:
    """The queries that are a copy of any of the texts. Each text is read once, however many queries there are."""
    runs_of = {query: set(_shortest_runs(words(query))) for query in queries}
    wanted: set[Words] = set().union(*runs_of.values())
    if not wanted:
        return set()
    sources: dict[Words, list[str]] = {}
    for text in texts:
        for run in wanted.intersection(_shortest_runs(words(text))):
            known = sources.setdefault(run, [])
            if len(known) < _MOST_TEXTS_FOR_A_RUN:
                known.append(text)
    copies = set()
    for query, runs in runs_of.items():
        candidates: set[str] = set()
        for run in runs:
            candidates.update(sources.get(run, ()))
        if is_copy(query, *candidates):
            copies.add(query)
    return copies


def _may_contain(tokens: Words, text: str, spare: float) -> bool:
    """Whether at most `spare` of the words are missing from the text. It rules most texts out without splitting."""
    folded = fold_text(text)
    missing = 0
    for token in tokens:
        # Other characters may be worth less than a word.
        if token not in folded and token.isascii():
            missing += 1
            if missing > spare:
                return False
    return True


def _words_in_runs(tokens: Words, text: str) -> float:
    source = _spaced(text)
    in_a_run: set[int] = set()
    end = 0
    for start in range(len(tokens)):
        # What is left of a run without its first word is in the text too, so the search goes on from its end.
        end = max(end, start)
        while end < len(tokens) and f" {' '.join(tokens[start : end + 1])} " in source:
            end += 1
        if word_count(tokens[start:end]) >= _FEWEST_WORDS_IN_A_RUN:
            in_a_run.update(range(start, end))
    return word_count(tokens[index] for index in in_a_run)


def _shortest_runs(tokens: Words) -> Iterator[Words]:
    return zip(*(tokens[start:] for start in range(_FEWEST_WORDS_IN_A_RUN)), strict=False)


@lru_cache(maxsize=20_000)
def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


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
