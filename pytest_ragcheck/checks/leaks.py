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
    """A phrase that a term shares with a case's query."""

    term: Term
    case: Case
    phrase: Words
    whole_query: bool
    in_corpus: bool


class LeakFinder:
    """Finds the queries that a term has words of.

    Queries are indexed once, so the work grows with the size of the terms and not with terms times queries.
    """

    def __init__(self, cases: Sequence[Case], corpus: Corpus | None, min_words: int) -> None:
        self._corpus = corpus
        self._min_words = min_words
        # min_words = 1 means any shared term, and nearly every term is in the corpus.
        self._corpus_excuses = min_words > 1
        self._cases = list(cases)
        self._queries = [words(case.query) for case in cases]
        # A whole query is matched without its spaces, so that "e-mail", "e mail" and "email" are one.
        self._numbers_by_letters: dict[str, list[int]] = {}
        # For each word and each pair of words: the number of a query that has it, and its position there.
        self._starts: dict[Words, list[tuple[int, int]]] = {}
        for number, query in enumerate(self._queries):
            self._index(number, query)
        self._most_letters = max(map(len, self._numbers_by_letters), default=0)
        self._phrase_in_corpus: dict[Words, bool] = {}

    def leaks(self, term: Term) -> Iterator[Leak]:
        """The term's leaks. At most one for each case: the worst that the term does to it."""
        tokens = words(term.text)
        found: dict[int, Leak] = {}
        for number, phrase in self._shared_runs(tokens):
            if number not in found and self._long_enough(phrase, tokens) and not self._excused(phrase):
                found[number] = Leak(term, self._cases[number], phrase, whole_query=False, in_corpus=False)
        for number in self._held_whole(tokens):
            query = self._queries[number]
            found[number] = Leak(term, self._cases[number], query, whole_query=True, in_corpus=self._excused(query))
        yield from found.values()

    def queries_with(self, term: Term) -> set[Words]:
        """The different queries in which the whole term occurs."""
        tokens = words(term.text)
        queries = set()
        for number, start in self._starts.get(tokens[:2], ()):
            query = self._queries[number]
            if query[start : start + len(tokens)] == tokens:
                queries.add(query)
        return queries

    def _index(self, number: int, query: Words) -> None:
        if word_count(query) >= min(WHOLE_QUERY_WORDS, self._min_words):
            self._numbers_by_letters.setdefault("".join(query), []).append(number)
        for start in range(len(query)):
            word = query[start : start + 1]
            self._starts.setdefault(word, []).append((number, start))
            pair = query[start : start + 2]
            if len(pair) == 2:
                self._starts.setdefault(pair, []).append((number, start))

    def _shared_runs(self, tokens: Words) -> Iterator[tuple[int, Words]]:
        """Each run of words that the term shares with a query and that cannot be made longer."""
        for term_start in range(len(tokens) - self._min_words + 1):
            rest = tokens[term_start:]
            for number, query_start in self._starts.get(rest[:2], ()):
                query = self._queries[number]
                begins_earlier = term_start and query_start and tokens[term_start - 1] == query[query_start - 1]
                if not begins_earlier:
                    yield number, _common_prefix(rest, query[query_start:])

    def _long_enough(self, phrase: Words, whole_term: Words) -> bool:
        if word_count(phrase) >= max(self._min_words, 2):
            return True
        return self._min_words <= 1 and phrase == whole_term

    def _held_whole(self, tokens: Words) -> Iterator[int]:
        """The number of each query whose letters are those of a run of the term's words."""
        letters = "".join(tokens)
        word_edges = [0, *accumulate(map(len, tokens))]
        for first, start in enumerate(word_edges):
            for last in range(first + 1, len(word_edges)):
                end = word_edges[last]
                if end - start > self._most_letters:
                    break
                yield from self._numbers_by_letters.get(letters[start:end], ())

    def _excused(self, phrase: Words) -> bool:
        """Whether the phrase counts as ordinary vocabulary, because the corpus has it too."""
        if not self._corpus_excuses:
            return False
        if phrase not in self._phrase_in_corpus:
            self._phrase_in_corpus[phrase] = _padded(phrase) in self._corpus_words
        return self._phrase_in_corpus[phrase]

    @cached_property
    def _corpus_words(self) -> str:
        if self._corpus is None:
            return ""
        return "\n".join(_padded(words(passage.content)) for passage in self._corpus)


def _common_prefix(first: Words, second: Words) -> Words:
    size = 0
    for word, other in zip(first, second, strict=False):
        if word != other:
            break
        size += 1
    return first[:size]


def _padded(phrase: Words) -> str:
    """The words with a space on both sides of each, so that a search for them matches only whole words."""
    return f" {' '.join(phrase)} "
