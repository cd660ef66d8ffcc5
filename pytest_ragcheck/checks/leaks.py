"""Finding queries, or long runs of their words, in terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.terms import Term
from ..text.folding import Words, word_count, words

WHOLE_QUERY_WORDS = 3


@dataclass(frozen=True)
class Leak:
    term: Term
    case: Case
    phrase: Words
    whole_query: bool
    in_corpus: bool


class LeakFinder:
    """Queries are indexed once, so the work grows with the size of the terms and not with terms times queries."""

    def __init__(self, cases: Sequence[Case], corpus: Corpus | None, min_words: int) -> None:
        self._corpus = corpus
        self._min_words = min_words
        self._queries = [(case, words(case.query)) for case in cases]
        # A whole query is matched without its spaces, so that "e-mail", "e mail" and "email" are one.
        self._whole: dict[str, list[int]] = {}
        self._starts: dict[Words, list[tuple[int, int]]] = {}
        for number, (_, tokens) in enumerate(self._queries):
            if word_count(tokens) >= min(WHOLE_QUERY_WORDS, min_words):
                self._whole.setdefault("".join(tokens), []).append(number)
            for start in range(len(tokens)):
                for key in {tokens[start : start + 1], tokens[start : start + 2]}:
                    self._starts.setdefault(key, []).append((number, start))
        self._longest = max(map(len, self._whole), default=0)
        self._phrases: dict[Words, bool] = {}

    def leaks(self, term: Term) -> Iterator[Leak]:
        """At most one for each case: the worst that the term does to it."""
        tokens = words(term.text)
        found: dict[int, Leak] = {}
        # min_words = 1 means any shared term, and nearly every term is in the corpus.
        excusable = self._min_words > 1
        for number, phrase in self._shared_runs(tokens):
            long_enough = word_count(phrase) >= max(self._min_words, 2) or (not excusable and phrase == tokens)
            if long_enough and number not in found and not (excusable and self._in_corpus(phrase)):
                found[number] = Leak(term, self._queries[number][0], phrase, False, False)
        for number in self._held_whole(tokens):
            case, query = self._queries[number]
            found[number] = Leak(term, case, query, True, excusable and self._in_corpus(query))
        yield from found.values()

    def queries_with(self, term: Term) -> set[Words]:
        """The different queries in which the whole term occurs."""
        tokens = words(term.text)
        starts = ((self._queries[number][1], start) for number, start in self._starts.get(tokens[:2], ()))
        return {query for query, start in starts if query[start : start + len(tokens)] == tokens}

    def _shared_runs(self, tokens: Words) -> Iterator[tuple[int, Words]]:
        """Each run of words that the term shares with a query and that cannot be made longer."""
        for first in range(len(tokens) - self._min_words + 1):
            for number, start in self._starts.get(tokens[first : first + 2], ()):
                query = self._queries[number][1]
                if first and start and tokens[first - 1] == query[start - 1]:
                    continue
                pairs = zip(tokens[first:], query[start:], strict=False)
                size = next(
                    (n for n, (a, b) in enumerate(pairs) if a != b), min(len(tokens) - first, len(query) - start)
                )
                yield number, tokens[first : first + size]

    def _held_whole(self, tokens: Words) -> Iterator[int]:
        letters, edges = "".join(tokens), [0, *accumulate(map(len, tokens))]
        for first, start in enumerate(edges):
            for last in range(first + 1, len(edges)):
                if edges[last] - start > self._longest:
                    break
                yield from self._whole.get(letters[start : edges[last]], ())

    def _in_corpus(self, phrase: Words) -> bool:
        if phrase not in self._phrases:
            self._phrases[phrase] = f" {' '.join(phrase)} " in self._corpus_words
        return self._phrases[phrase]

    @cached_property
    def _corpus_words(self) -> str:
        return "\n".join(f" {' '.join(words(passage.content))} " for passage in self._corpus or ())
