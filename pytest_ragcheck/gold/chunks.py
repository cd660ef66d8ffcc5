"""A hit or a passage as a part of its document: the headings above it, and which part follows which.

A quote may run across the cut between two chunks, or into a heading. A folder's passages have their headings only in
their titles, so the first passage under a heading is read with it, and no other is.
"""

import re
from collections.abc import Mapping
from enum import Enum, auto

from ..core.corpus import Corpus, Passage
from ..core.hits import Hit
from .names import as_path, is_file_name
from .readings import Reading, cut_readings, has_markup, readings_of

_NUMBERED = re.compile(r"(.*)#([0-9]{1,6})")
# The collections of `Corpus.partitioned`, which may part the chunks of one document.
_PARTITION = re.compile(r"c[0-9]+")
_NO_DOCUMENT = ("nothing", "")


class Order(Enum):
    """What is known of whether one chunk follows another."""

    NEXT = auto()
    UNKNOWN = auto()
    # Of one document, and not next. If chunks overlap by half or more, they may still touch.
    NOT_NEXT = auto()
    APART = auto()


class Chunk:
    """A hit or a passage with the readings of its text, and its title and place if the corpus has it."""

    def __init__(self, source: Hit | Passage, corpus: Corpus | None) -> None:
        self.source = source
        self._corpus = corpus
        self.title = source.title if isinstance(source, Passage) else None
        self._text_and_title = source.text or "", self.title
        if corpus is not None and source.id in corpus.by_id:
            passage = corpus.by_id[source.id]
            self._text_and_title = as_in_document(source.text or "", passage, corpus.by_id)
            if not isinstance(source, Passage):
                self.title = passage.title
        self.readings = readings_of(*self._text_and_title)

    def readings_for(self, quote: Reading, cut: bool = False) -> tuple[Reading, ...]:
        """The readings to compare with a quote; with `cut`, also the ones that can only be a piece of it.

        Where both have markup, that may be what they are about, so the quote's is not left out.
        """
        if quote.is_rendered and has_markup(self.source.text or ""):
            return ()
        if cut:
            return self.readings + cut_readings(*self._text_and_title)
        return self.readings

    @property
    def position(self) -> int | None:
        """The chunk's position in the corpus, or None if it is not there."""
        if self._corpus is None:
            return None
        return self._corpus.positions.get(self.source.id)

    def beside(self, step: int) -> "Chunk | None":
        """The corpus's passage that is so many places on, by the number in its id or else by the stored order."""
        position = self.position
        if self._corpus is None or position is None:
            return None
        numbered = _NUMBERED.fullmatch(self.source.id)
        if numbered:
            id = f"{numbered[1]}#{int(numbered[2]) + step}"
            if id in self._corpus.by_id:
                return Chunk(self._corpus.by_id[id], self._corpus)
        if not 0 <= position + step < len(self._corpus):
            return None
        return Chunk(self._corpus.passages[position + step], self._corpus)


def order_of(first: Chunk, second: Chunk) -> Order:
    """Whether `second` follows `first`. A corpus may be shuffled, so its order speaks only for that, never against."""
    if first.source.id == second.source.id and first.source.text == second.source.text:
        return Order.APART
    if from_different_documents(first, second):
        return Order.APART
    pages = _step(first.source.page, second.source.page)
    numbers = _step_in_ids(first.source.id, second.source.id)
    if numbers == 1 and (pages is None or pages in (0, 1)):
        return Order.NEXT
    if pages is not None and pages not in (0, 1):
        return Order.APART
    if numbers is not None:
        return Order.NOT_NEXT
    if _step(first.position, second.position) == 1:
        return Order.NEXT
    return Order.UNKNOWN


def neighbours_of(source: Hit | Passage, corpus: Corpus | None) -> tuple[Passage | None, Passage | None]:
    """The passages of the corpus before and after this one, where they are known to be of its document."""
    if corpus is None or source.id not in corpus.by_id:
        return None, None
    passage = corpus.by_id[source.id]
    numbered = _NUMBERED.fullmatch(passage.id)
    found = []
    for step in (-1, 1):
        position = corpus.positions[passage.id] + step
        other = corpus.passages[position] if 0 <= position < len(corpus) else None
        if numbered:
            other = corpus.by_id.get(f"{numbered[1]}#{int(numbered[2]) + step}")
        is_of_it = other is not None and document_mark(other) == document_mark(passage) != _NO_DOCUMENT
        found.append(other if is_of_it else None)
    return found[0], found[1]


def is_numbered_next_to(hit: Hit, id: str) -> bool:
    """Whether a hit such as guide.md#4 is the chunk before or after this id. If it names a doc, its id must too."""
    return _step_in_ids(hit.id, id) in (-1, 1) and hit.doc in (None, "", id.rpartition("#")[0])


def from_different_documents(first: Chunk, second: Chunk) -> bool:
    """Whether two chunks are of two documents, by their collections, docs or else their ids or titles."""
    one, other = first.source, second.source
    if one.collection and other.collection and one.collection != other.collection:
        partitioned = _PARTITION.fullmatch(one.collection) and _PARTITION.fullmatch(other.collection)
        if not partitioned:
            return True
    if one.doc and other.doc:
        return as_path(one.doc) != as_path(other.doc)
    one_id = _NUMBERED.fullmatch(one.id)
    other_id = _NUMBERED.fullmatch(other.id)
    if one_id and other_id:
        return one_id[1] != other_id[1]
    return bool(first.title and second.title and first.title != second.title)


def as_in_document(text: str, passage: Passage, by_id: Mapping[str, Passage]) -> tuple[str, str | None]:
    """The text of a passage, or of its hit, under the headings right above it; and the rest of its title."""
    doc, _, number = passage.id.rpartition("#")
    is_of_a_folder = doc == passage.doc and number.isdecimal() and is_file_name(doc)
    if not text or not passage.title or not is_of_a_folder or text.startswith(f"{passage.title}\n"):
        return text, passage.title
    previous = by_id.get(f"{doc}#{int(number) - 1}")
    earlier = (previous.title or "").split(" > ") if previous else []
    headings = passage.title.split(" > ")
    if headings == earlier:
        return text, passage.title
    shared = 0
    while shared < min(len(earlier), len(headings) - 1) and headings[shared] == earlier[shared]:
        shared += 1
    lines = [f"# {heading}" for heading in headings[shared:]]
    # A heading with nothing under it is its passage's text.
    if text != headings[-1]:
        lines.append(text)
    return "\n".join(lines), " > ".join(headings[:shared]) or None


def document_mark(passage: Passage) -> tuple[str, str]:
    """The field that tells a passage's document, and its value. Another value in that field is another document."""
    if passage.doc:
        return "doc", as_path(passage.doc)
    numbered = _NUMBERED.fullmatch(passage.id)
    if numbered:
        return "id", numbered[1]
    if passage.title:
        return "title", passage.title
    return _NO_DOCUMENT


def _step(first: int | None, second: int | None) -> int | None:
    if first is None or second is None:
        return None
    return second - first


def _step_in_ids(first: str, second: str) -> int | None:
    one = _NUMBERED.fullmatch(first)
    other = _NUMBERED.fullmatch(second)
    if one and other and one[1] == other[1] and first != second:
        return int(other[2]) - int(one[2])
    return None
