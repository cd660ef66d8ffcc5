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
            return (passage,) if (passage := self._corpus.by_id.get(entry.id)) else ()
        if entry.any:
            return tuple(passage for each in entry.any for passage in self(each))
        if entry not in self._found:
            self._found[entry] = tuple(passage for passage in self._candidates(entry) if meets(passage, entry))
        return self._found[entry]

    def _candidates(self, entry: Gold) -> Sequence[Passage]:
        if entry.doc is not None:
            if not self._by_doc:
                for passage in self._corpus:
                    for name in {passage.doc or passage.id, passage.id}:
                        self._by_doc.setdefault(name, []).append(passage)
            return self._by_doc.get(entry.doc, ())
        self._letters = self._letters or [fold(passage.text).letters for passage in self._corpus]
        # Any half of a quote that is in one piece holds its second or its third quarter.
        quote = fold(entry.quote or "").letters
        size = len(quote)
        second, third = quote[size // 4 + 1 : size // 2], quote[size // 2 + 1 : 3 * size // 4]
        pairs = zip(self._corpus, self._letters, strict=True)
        return [passage for passage, letters in pairs if second in letters or third in letters]
