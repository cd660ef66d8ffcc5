"""The passages that a retriever searches, and how they are split into collections."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any


@dataclass(frozen=True, slots=True)
class Passage:
    """A piece of text that a retriever can return.

    Attributes:
        id: The id by which hits and gold name it.
        text: Its text.
        title: Its title or headings, which are indexed with the text.
        doc: The name of the document that it is a part of.
        collection: The collection that a scope finds it in.
        page: Its page in that document.
        metadata: Its other fields. They are not indexed, and are no part of `to_json` or of a corpus's fingerprint.

    Example:
        >>> Passage("kiln.md#0", "It cools for two days.", title="The kiln", doc="kiln.md").unit
        'The kiln'
    """

    id: str
    text: str
    title: str | None = None
    doc: str | None = None
    collection: str | None = None
    page: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def content(self) -> str:
        """What is indexed: the text, under its title unless it already begins with it."""
        if self.title and not self.text.startswith(self.title):
            return f"{self.title}\n{self.text}"
        return self.text

    @property
    def unit(self) -> str:
        """The name of the whole that the passage is a part of, which pools and partitions never split."""
        return self.title or self.doc or self.id

    def to_json(self) -> dict[str, Any]:
        """The passage as a line of a corpus file."""
        fields: dict[str, Any] = {"id": self.id}
        for key in ("title", "doc", "collection"):
            if getattr(self, key):
                fields[key] = getattr(self, key)
        if self.page is not None:
            fields["page"] = self.page
        fields["text"] = self.text
        return fields


@dataclass(frozen=True)
class Partition:
    """How an index was split: by a hash of each `title`, or as the `corpus` says."""

    by: str
    collections: tuple[str, ...]


class Corpus:
    """Passages in their stored order, found by id.

    Attributes:
        passages: The passages, in order.
        by_id: Each passage by its id.

    Example:
        >>> Corpus([Passage("a", "Glaze runs.", collection="faq")]).collections
        ('faq',)
    """

    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = tuple(passages)
        self.by_id = {passage.id: passage for passage in self.passages}

    def __len__(self) -> int:
        return len(self.passages)

    def __iter__(self) -> Iterator[Passage]:
        return iter(self.passages)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each id in the stored order."""
        return {passage.id: position for position, passage in enumerate(self)}

    @cached_property
    def texts(self) -> frozenset[str]:
        """The distinct texts of the passages."""
        return frozenset(passage.text for passage in self)

    @cached_property
    def collections(self) -> tuple[str, ...]:
        """The names of the collections, sorted."""
        return tuple(sorted({passage.collection for passage in self if passage.collection is not None}))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content alone: the file's format and order do not change it."""
        digest = hashlib.sha256()
        for _, passage in sorted(self.by_id.items()):
            fields = passage.to_json()
            # Pages are not indexed, so an index serves its corpus with or without them.
            fields.pop("page", None)
            digest.update(json.dumps(fields).encode())
        return digest.hexdigest()

    def split(self, partition: Partition | None) -> "Corpus":
        """The corpus in the collections that a partition gives it."""
        if partition and partition.by == "title":
            return self.partitioned(len(partition.collections))
        return self

    def partitioned(self, n: int) -> "Corpus":
        """The corpus in `n` collections, by a hash of each title."""
        return Corpus(replace(passage, collection=f"c{collection_of(passage.unit, n)}") for passage in self)


def collection_of(title: str, n: int) -> int:
    """Which of `n` collections a title belongs to. It is the same in every process, as `hash()` is not."""
    return int.from_bytes(hashlib.sha256(title.encode("utf-8")).digest(), "big") % n
