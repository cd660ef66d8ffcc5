"""Finding queries, or long runs of their words, in the terms of a term list.

A term leaks if it contains a whole query, or shares a run of `min_words` words with one. A phrase that the corpus has
too may be the field's own vocabulary, so such a run is excused, and such a whole query is marked.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ...core.cases import Case
from ...core.corpus import Corpus
from ...core.dataset import Term
from ...core.words import Words, word_count, words

# The number of a query, and the position of a word in it.
_Start = tuple[int, int]


_FEWEST_WORDS_OF_WHOLE_QUERY = 3


@dataclass(frozen=True)
class Leak:
    """A phrase that a term shares with a case's query. One that is also `in_corpus` is ordinary vocabulary."""

    term: Term
    case: Case
    phrase: Words
    whole_query: bool
    in_corpus: bool


class _PhraseTree:
    """A lazy suffix trie of the queries. Each node has the places at which one phrase starts."""

    def __init__(self, queries: Sequence[Words], size: int, starts: list[_Start]) -> None:
        self._queries = queries
        self._size = size
        self.starts = starts

    @classmethod
    def of(cls, queries: Sequence[Words]) -> "_PhraseTree":
        """The root, whose phrase is empty and starts at every word."""
        starts: list[_Start] = []
        for number, query in enumerate(queries):
            starts += [(number, position) for position in range(len(query))]
        return cls(queries, 0, starts)

    def followed_by(self, word: str) -> "_PhraseTree | None":
        """The tree of the phrase with one more word; None if no query has that."""
        return self._branches.get(word)

    def starts_not_followed_by(self, word: str | None) -> list[_Start]:
        """The places at which the phrase goes on with another word, or ends its query."""
        starts = []
        for following, branch in self._branches.items():
            if following is None or following != word:
                starts += branch.starts
        return starts

    @cached_property
    def _branches(self) -> "dict[str | None, _PhraseTree]":
        """The child nodes by the word that follows, which is None at the end of a query."""
        branches: dict[str | None, _PhraseTree] = {}
        for start in self.starts:
            number, position = start
            query = self._queries[number]
            following = None
            if position + self._size < len(query):
                following = query[position + self._size]
            if following not in branches:
                branches[following] = _PhraseTree(self._queries, self._size + 1, [])
            branches[following].starts.append(start)
        return branches


@dataclass(frozen=True, slots=True)
class _Match:
    """What a term has of the queries, before the corpus is asked."""

    term: Term
    tokens: Words
    # Each run of the term's words that is long enough and in some query: its start, its end, and its places there.
    runs: list[tuple[int, int, _PhraseTree]]
    # The numbers of the queries that it contains whole.
    whole_queries: list[int]


class LeakFinder:
    """Finds the queries that a term has words of.

    Queries are indexed once and the corpus is read once, so the work grows with the size of the terms and with the
    leaks, however many queries start alike.
    """

    def __init__(self, cases: Sequence[Case], corpus: Corpus | None, min_words: int) -> None:
        self._corpus = corpus
        self._min_words = min_words
        self._cases = list(cases)
        self._queries = [words(case.query) for case in cases]
        self._tree = _PhraseTree.of(self._queries)
        # A whole query is matched without its spaces, so that "e-mail", "e mail" and "email" are one.
        self._numbers_by_letters: dict[str, list[int]] = {}
        for number, query in enumerate(self._queries):
            if word_count(query) >= min(_FEWEST_WORDS_OF_WHOLE_QUERY, min_words):
                self._numbers_by_letters.setdefault("".join(query), []).append(number)
        self._most_letters = max(map(len, self._numbers_by_letters), default=0)

    def leaks(self, terms: Sequence[Term]) -> Iterator[Leak]:
        """The leaks of each term in turn. A term has at most one for each case: the worst that it does to it."""
        matches = [self._match(term) for term in terms]
        excused = self._excused(matches)
        for match in matches:
            found: dict[int, Leak] = {}
            for number, phrase in self._longest_runs(match, excused):
                if number not in found:
                    found[number] = Leak(match.term, self._cases[number], phrase, whole_query=False, in_corpus=False)
            for number in match.whole_queries:
                query = self._queries[number]
                in_corpus = query in excused
                found[number] = Leak(match.term, self._cases[number], query, whole_query=True, in_corpus=in_corpus)
            yield from found.values()

    def is_in_one_query(self, term: Term) -> bool:
        """Whether the whole term occurs in exactly one of the different queries."""
        tokens = words(term.text)
        path = list(self._path(tokens))
        if not tokens or len(path) < len(tokens):
            return False
        starts = path[-1].starts
        first, _ = starts[0]
        return all(self._queries[number] == self._queries[first] for number, _ in starts)

    def _match(self, term: Term) -> _Match:
        tokens = words(term.text)
        runs = []
        for start in range(len(tokens) - self._min_words + 1):
            for end, tree in enumerate(self._path(tokens[start:]), start + 1):
                if end - start >= self._min_words and self._long_enough(tokens[start:end], tokens):
                    runs.append((start, end, tree))
        return _Match(term, tokens, runs, list(self._whole_queries_in(tokens)))

    def _path(self, tokens: Words) -> Iterator[_PhraseTree]:
        """The tree of the first word, of the first two, and so on for as long as some query has them."""
        tree = self._tree
        for word in tokens:
            branch = tree.followed_by(word)
            if branch is None:
                return
            tree = branch
            yield tree

    def _longest_runs(self, match: _Match, excused: set[Words]) -> list[tuple[int, Words]]:
        """Each run that is not excused and cannot be made longer, with its query's number, in the term's order."""
        tokens = match.tokens
        runs = []
        for start, end, tree in match.runs:
            phrase = tokens[start:end]
            if phrase in excused:
                continue
            following = None
            if end < len(tokens):
                following = tokens[end]
            for number, query_start in tree.starts_not_followed_by(following):
                query = self._queries[number]
                begins_earlier = start > 0 and query_start > 0 and tokens[start - 1] == query[query_start - 1]
                if not begins_earlier:
                    runs.append((start, number, query_start, phrase))
        return [(number, phrase) for _, number, _, phrase in sorted(runs)]

    def _long_enough(self, phrase: Words, whole_term: Words) -> bool:
        if word_count(phrase) >= max(self._min_words, 2):
            return True
        return self._min_words <= 1 and phrase == whole_term

    def _whole_queries_in(self, tokens: Words) -> Iterator[int]:
        """The number of each query whose letters are those of a run of the term's words."""
        letters = "".join(tokens)
        word_edges = [0, *accumulate(map(len, tokens))]
        for first, start in enumerate(word_edges):
            for last in range(first + 1, len(word_edges)):
                end = word_edges[last]
                if end - start > self._most_letters:
                    break
                yield from self._numbers_by_letters.get(letters[start:end], ())

    def _excused(self, matches: Sequence[_Match]) -> set[Words]:
        """The shared phrases that count as ordinary vocabulary, because the corpus has them too."""
        # min_words = 1 means any shared term, and nearly every term is in the corpus.
        if self._corpus is None or self._min_words <= 1:
            return set()
        phrases: set[Words] = set()
        for match in matches:
            phrases.update(match.tokens[start:end] for start, end, _ in match.runs)
            phrases.update(self._queries[number] for number in match.whole_queries)
        return _phrases_in((passage.content for passage in self._corpus), phrases)


def _phrases_in(texts: Iterable[str], phrases: Iterable[Words]) -> set[Words]:
    """The phrases, none of them empty, that occur in some text. Each text is read once, and none is kept."""
    unseen = set(phrases)
    if not unseen:
        return set()
    shortest = min(map(len, unseen))
    beginnings: set[Words] = set()
    for phrase in unseen:
        beginnings.update(phrase[:size] for size in range(shortest, len(phrase) + 1))
    found: set[Words] = set()
    for text in texts:
        tokens = words(text)
        runs = zip(*(tokens[start:] for start in range(shortest)), strict=False)
        if beginnings.isdisjoint(runs):
            continue
        for start in range(len(tokens)):
            end = start + shortest
            while end <= len(tokens) and tokens[start:end] in beginnings:
                if tokens[start:end] in unseen:
                    unseen.remove(tokens[start:end])
                    found.add(tokens[start:end])
                end += 1
        if not unseen:
            break
    return found
