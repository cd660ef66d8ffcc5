"""The paragraphs that documents are made of, and how to tell which of them a hit contains.

An application may chunk a document in any way, and give the chunks any ids. So a hit is traced by its words: each run
of a few words belongs to one paragraph. The same few texts and queries recur, so their embeddings can be cached.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from itertools import pairwise
from typing import Any

from ...core.corpus import Corpus, Passage
from ...core.words import HTML_TAG, Words, closing, fold_text, opening, words
from ..health.passages import is_usable, runs_of, sample_passages

_RUN = 5
_QUERY_WORDS = 12
_RARE_WORDS = 8
# Words that start alike for this long may have one stem.
_STEM = 5

_PARAGRAPH_WORDS = 60
_FEWEST_WORDS = 8
_MOST_PARAGRAPHS = 125
_FEWEST_PARAGRAPHS = 16
_FEWEST_TOPICS = 8
_TOPIC_SIZE = 5

# One takes the other's place in a document, which changes a single word, and not the length.
NOTES = {
    "note-1": "The password for the side gate is marigold until further notice is given.",
    "note-2": "The password for the side gate is asphodel until further notice is given.",
}


@dataclass(frozen=True)
class Paragraph:
    """A few sentences, under the name by which steps refer to them."""

    name: str
    text: str
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def is_long(self) -> bool:
        """Whether no application could drop it for being short."""
        return is_usable(self.text, _PARAGRAPH_WORDS // 2)

    @cached_property
    def queries(self) -> tuple[str, str, str]:
        """Its first words, its last words and its whole text. Each should find it."""
        return opening(self.text, _QUERY_WORDS), closing(self.text, _QUERY_WORDS), self.text


class Texts:
    """Paragraphs by name.

    Attributes:
        topics: The names in groups of up to five that belong together. A new document is one group.
        is_built_in: Whether they are our own, and not the corpus's.
    """

    def __init__(self, paragraphs: Sequence[Paragraph], is_built_in: bool) -> None:
        self.is_built_in = is_built_in
        names = tuple(paragraph.name for paragraph in paragraphs)
        paragraphs = [*paragraphs, *(Paragraph(name, text) for name, text in NOTES.items())]
        self.by_name = {paragraph.name: paragraph for paragraph in paragraphs}
        size = min(_TOPIC_SIZE, len(names) // _FEWEST_TOPICS)
        self.topics = [names[start : start + size] for start in range(0, len(names), size)]
        # A run that several paragraphs share has no owner.
        self._owners: dict[Words, str | None] = {}
        for paragraph in paragraphs:
            for run in runs_of(words(paragraph.text), _RUN):
                self._owners[run] = None if run in self._owners else paragraph.name
        self._traced: dict[str, frozenset[str]] = {}

    def join(self, names: Sequence[str]) -> None:
        """Take note that these paragraphs follow one another. A run across a join may by chance be a third one's."""
        for first, second in pairwise(words(self.by_name[name].text) for name in names):
            for run in runs_of((*first[1 - _RUN :], *second[: _RUN - 1]), _RUN):
                if self._owners.get(run):
                    self._owners[run] = None
                    self._traced.clear()

    def paragraphs_in(self, text: str) -> frozenset[str]:
        """The names of the paragraphs of which the text has a part."""
        if text not in self._traced:
            self._traced[text] = frozenset(filter(None, map(self._owners.get, runs_of(_words(text), _RUN))))
        return self._traced[text]

    def is_foreign(self, text: str) -> bool:
        """Whether the text is too long to be a scrap of our paragraphs, and has nothing of any."""
        found = _words(text)
        return len(found) >= 3 * _RUN and self._owners.keys().isdisjoint(runs_of(found, _RUN))

    def rare_queries(self, name: str) -> list[str]:
        """Queries of words that only this paragraph has: two single words, and several together.

        Their rankings do not depend on how often a word occurs, which engines may miscount until a merge.
        """
        own = [word for word in _long_words(self.by_name[name].text) if self._stems[_stem(word)] == 1]
        longest = sorted(own, key=len, reverse=True)[:_RARE_WORDS]
        return list(dict.fromkeys(filter(None, [*longest[:2], " ".join(longest)])))

    def common_words(self, number: int) -> list[str]:
        """The words that most paragraphs have, and that any other text in the language is likely to."""
        counts = Counter(word for each in self.by_name.values() for word in dict.fromkeys(words(each.text)))
        return [word for word, _ in counts.most_common(number)]

    @cached_property
    def _stems(self) -> Counter[str]:
        return Counter(stem for each in self.by_name.values() for stem in set(map(_stem, _long_words(each.text))))


def texts_of(corpus: Corpus | None, wanted: Collection[str] = ()) -> Texts:
    """Paragraphs from all over the corpus, with the `wanted` among them. If it has too few, the built-in ones."""
    if corpus is not None:
        paragraphs = _distinct(_paragraphs_of(corpus, wanted))
        if len(paragraphs) >= _FEWEST_PARAGRAPHS:
            return Texts(paragraphs, is_built_in=False)
    paragraphs = []
    for topic, text in tomllib.loads((files(__package__) / "texts.toml").read_text(encoding="utf-8")).items():
        for number, lines in enumerate(text.split("\n\n"), 1):
            paragraphs.append(Paragraph(f"{topic}-{number}", " ".join(lines.split())))
    return Texts(paragraphs, is_built_in=True)


def _paragraphs_of(corpus: Corpus, wanted: Collection[str]) -> Iterator[Paragraph]:
    """The wanted paragraphs, and then those of a sample. A long passage gives up to a topic's worth."""
    for name in wanted:
        passage = corpus.by_id.get(name.rpartition("-")[0])
        if passage is not None:
            yield from (paragraph for paragraph in _cut(passage) if paragraph.name == name)
    if sum(is_usable(passage.text) for passage in corpus.passages[:1000]) > 1:
        for passage in sample_passages(corpus, 4 * _MOST_PARAGRAPHS, seed=0):
            yield from _cut(passage)


def _cut(passage: Passage) -> Iterator[Paragraph]:
    rest = " ".join(passage.text.split())
    for number in range(1, _TOPIC_SIZE + 1):
        text = opening(rest, _PARAGRAPH_WORDS)
        rest = rest.removeprefix(text).lstrip(" .,;")
        if is_usable(text, _FEWEST_WORDS):
            yield Paragraph(f"{passage.id}-{number}", text, passage.metadata)


def _distinct(paragraphs: Iterator[Paragraph]) -> list[Paragraph]:
    """The first of those that share no run of words, as overlapping chunks and copies do."""
    kept = []
    seen: set[Words] = set()
    for paragraph in paragraphs:
        runs = runs_of(words(paragraph.text), _RUN)
        if seen.isdisjoint(runs):
            kept.append(paragraph)
            seen |= runs
        if len(kept) == _MOST_PARAGRAPHS:
            break
    return kept


def _words(text: str) -> Words:
    """The words of a hit, less any tags that highlight some."""
    return words(HTML_TAG.sub("", text))


def _long_words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"[^\W\d_]{{{_STEM},}}", text)))


def _stem(word: str) -> str:
    return fold_text(word)[:_STEM]
