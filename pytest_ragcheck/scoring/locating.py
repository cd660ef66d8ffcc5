"""Where gold lies in a corpus."""

from collections.abc import Sequence

from ..model.corpus import Corpus, Passage
from ..model.gold import Gold
from .matching import meets
from .quotes import fold


class Locator:
    """Finds the passages of a corpus that meet a gold entry."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._found: dict[Gold, tuple[Passage, ...]] = {}
        self._by_doc: dict[str, list[Passage]] = {}
        self._letters: list[str] = []

    def __call__(self, entry: Gold) -> tuple[Passage, ...]:
        if entry.id is not None:
            passage = self._corpus.by_id.get(entry.id)
            if passage is None:
                return ()
            return (passage,)
        if entry.any:
            passages: list[Passage] = []
            for alternative in entry.any:
                passages += self(alternative)
            return tuple(passages)
        if entry not in self._found:
            passages = []
            for passage in self._candidates(entry):
                if meets(passage, entry):
                    passages.append(passage)
            self._found[entry] = tuple(passages)
        return self._found[entry]

    def _candidates(self, entry: Gold) -> Sequence[Passage]:
        if entry.doc is not None:
            return self._passages_of(entry.doc)
        return self._passages_with_part_of(entry.quote or "")

    def _passages_of(self, doc: str) -> Sequence[Passage]:
        if not self._by_doc:
            for passage in self._corpus:
                for name in {passage.doc or passage.id, passage.id}:
                    self._by_doc.setdefault(name, []).append(passage)
        return self._by_doc.get(doc, ())

    def _passages_with_part_of(self, quote: str) -> Sequence[Passage]:
        if not self._letters:
            self._letters = [fold(passage.text).letters for passage in self._corpus]
        # Any half of a quote that is in one piece holds its second or its third quarter.
        wanted = fold(quote).letters
        size = len(wanted)
        second_quarter = wanted[size // 4 + 1 : size // 2]
        third_quarter = wanted[size // 2 + 1 : 3 * size // 4]
        passages = []
        for passage, letters in zip(self._corpus, self._letters, strict=True):
            if second_quarter in letters or third_quarter in letters:
                passages.append(passage)
        return passages
