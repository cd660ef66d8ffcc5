"""Whether a query is copied from a text. Any search by words finds such a query's passage, so it tests little."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from .folding import Words, fold_text, word_count, words

# Fewer words than this are keywords, which a passage may well hold in a row.
_FEWEST_WORDS = 5
_FEWEST_WORDS_IN_A_RUN = 4
_COPIED_SHARE = 0.75
# A run that stands in more texts than this is a stock phrase. The query's other runs lead to its source.
_MOST_TEXTS_FOR_A_RUN = 5


def is_copy(query: str, *texts: str) -> bool:
    """Whether three quarters of a query of five words or more stand in one text, in runs of four words or more."""
    tokens = words(query)
    size = word_count(tokens)
    if size < _FEWEST_WORDS:
        return False
    needed = _COPIED_SHARE * size
    for text in texts:
        if _may_hold(tokens, text, size - needed) and _words_in_runs(tokens, text) >= needed:
            return True
    return False


def copies_among(queries: Iterable[str], texts: Iterable[str]) -> set[str]:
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


def _may_hold(tokens: Words, text: str, spare: float) -> bool:
    """Most queries have more than `spare` words that the text lacks, which is seen without splitting it."""
    folded = fold_text(text)
    lacking = 0
    for token in tokens:
        # Other characters may be worth less than a word.
        if token not in folded and token.isascii():
            lacking += 1
            if lacking > spare:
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
