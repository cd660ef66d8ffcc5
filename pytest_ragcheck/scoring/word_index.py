"""The passages and documents that have some words, found without reading each."""

import math
from collections import Counter
from collections.abc import Iterable

from ..model.corpus import Corpus, Passage
from ..text.folding import words
from .documents import as_path

# What one look-up may read, however large the corpus is. Its rarest words come first.
_MOST_POSTINGS = 5_000


class WordIndex:
    """One pass over a corpus, for the words of the texts that will be looked up."""

    def __init__(self, corpus: Corpus, texts: Iterable[str]) -> None:
        self._corpus = corpus
        self._postings: dict[str, list[int]] = {}
        for text in texts:
            for word in words(text):
                self._postings[word] = []
        self._by_document: dict[str, dict[str, list[int]]] = {word: {} for word in self._postings}
        for position, passage in enumerate(corpus):
            path = document_of(passage)
            for word in self._postings.keys() & words(passage.content):
                self._postings[word].append(position)
                self._by_document[word].setdefault(path, []).append(position)

    def best(self, text: str, limit: int, document: str | None = None) -> list[Passage]:
        """The passages, of the corpus or of one document, that have the most of the text's rare words."""
        scores: Counter[int] = Counter()
        budget = _MOST_POSTINGS
        for word in self._rarest_first(text):
            postings = self._postings[word]
            weight = round(1000 * math.log(1 + len(self._corpus) / (1 + len(postings))))
            if document is not None:
                postings = self._by_document[word].get(document, [])
            # A part of a word's passages would favour those that stand first.
            if scores and len(postings) > budget:
                break
            for position in postings[:budget]:
                scores[position] += weight
            budget -= len(postings)
        return [self._corpus.passages[position] for position, _ in scores.most_common(limit)]

    def documents_with(self, text: str) -> list[str] | None:
        """The documents that have every word of the text; None if even its rarest is in too many to tell."""
        holders = sorted((self._by_document[word] for word in set(words(text))), key=len)
        if len(holders[0]) > _MOST_POSTINGS:
            return None
        return [path for path in holders[0] if all(path in others for others in holders)]

    def _rarest_first(self, text: str) -> list[str]:
        return sorted(set(words(text)), key=lambda word: (len(self._postings[word]), word))


def document_of(passage: Passage) -> str:
    """The name under which `Documents` has a passage."""
    return as_path(passage.doc or passage.id)
