"""The passages that have some words, found without reading each."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from ..model.corpus import Corpus, Passage
from ..text.folding import words
from .names import as_path

# What one look-up may read, however large the corpus is. Its rarest words come first.
_MOST_POSTINGS = 5_000


class WordIndex:
    """One pass over a corpus, for the words of the texts that will be looked up."""

    def __init__(self, corpus: Corpus, texts: Iterable[str]) -> None:
        self._corpus = corpus
        self._postings: dict[str, array[int]] = {}
        for text in texts:
            for word in words(text):
                self._postings[word] = array("i")
        # The document of each passage, and for each document the stretches of the corpus that it fills.
        self._paths: list[str] = []
        self._stretches: dict[str, list[range]] = {}
        for position, passage in enumerate(corpus):
            self._note_document(position, document_of(passage))
            for word in self._postings.keys() & words(passage.content):
                self._postings[word].append(position)

    def best(self, text: str, limit: int, document: str | None = None) -> list[Passage]:
        """The passages, of the corpus or of one document, that have the most of the text's rare words."""
        positions = array("i")
        weights = array("i")
        budget = _MOST_POSTINGS
        for word in self._rarest_first(text):
            postings: Sequence[int] = self._postings[word]
            weight = round(1000 * math.log(1 + len(self._corpus) / (1 + len(postings))))
            if document is not None:
                postings = self._postings_in(word, document)
            # A part of a word's passages would favour those that stand first.
            if positions and len(postings) > budget:
                break
            read = postings[:budget]
            positions.extend(read)
            weights += array("i", [weight]) * len(read)
            budget -= len(postings)
        found, first, groups = np.unique(positions, return_index=True, return_inverse=True)
        # Of two with one score, the passage with the rarer word is first.
        order = np.lexsort((first, -np.bincount(groups, weights)))
        return [self._corpus.passages[position] for position in found[order[:limit]]]

    def _note_document(self, position: int, path: str) -> None:
        stretches = self._stretches.setdefault(path, [])
        if stretches and stretches[-1].stop == position:
            stretches[-1] = range(stretches[-1].start, position + 1)
        else:
            stretches.append(range(position, position + 1))
        self._paths.append(path)

    def _postings_in(self, word: str, path: str) -> Sequence[int]:
        postings = self._postings[word]
        stretches = self._stretches.get(path, [])
        # In a shuffled corpus, a long document has more stretches than a rare word has passages.
        if len(postings) < len(stretches):
            return [position for position in postings if self._paths[position] == path]
        found = array("i")
        for stretch in stretches:
            found += postings[bisect_left(postings, stretch.start) : bisect_left(postings, stretch.stop)]
        return found

    def _rarest_first(self, text: str) -> list[str]:
        return sorted(set(words(text)), key=lambda word: (len(self._postings[word]), word))


def document_of(passage: Passage) -> str:
    """The name under which `Documents` has a passage."""
    return as_path(passage.doc or passage.id)
