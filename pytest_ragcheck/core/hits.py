"""What a retriever is asked, and what it responds: a `Request`, and a `Response` with its hits.

A run makes millions of hits, so they are built by shortcuts, and the rankings that a retriever made on the way to them
are kept as arrays.
"""

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

# Keys of a hit's metadata, for a library's hit with two ids or with several names of its document.
ALL_IDS = "_all_ids"
ALL_DOCS = "_all_docs"

# Further arguments of a search, each as a name and JSON text, so that a request can be a key.
PassedFields = tuple[tuple[str, str], ...]


class _NoMetadata(dict[str, Any]):
    """The empty metadata that most hits and passages share, and that therefore refuses changes."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a hit or a passage cannot be changed; give its metadata when it is made")

    __setitem__ = __ior__ = setdefault = update = _refuse


NO_METADATA = _NoMetadata()


@dataclass(frozen=True, slots=True, init=False)
class Hit:
    """A passage that a retriever returned. Only its id is needed.

    Attributes:
        id: The passage's id.
        score: The retriever's score.
        text: Its text, on which quotes are matched and tokens are counted.
        doc: The name of its document, on which `doc` gold is matched.
        collection: The collection that it came from.
        explanation: Why it is at its rank, in the retriever's own terms.
        page: Its page in that document.
        metadata: Its other fields. A report's file keeps only `title`.

    Example:
        def search(query, k):
            return [Hit(row.id, row.score, text=row.text, doc=row.path) for row in index.top(query, k)]
    """

    id: str
    score: float | None = None
    text: str | None = field(default=None, repr=False)
    doc: str | None = None
    collection: str | None = None
    explanation: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    page: int | None = None
    metadata: Mapping[str, Any] = field(compare=False, repr=False, default_factory=dict)

    def __init__(
        self,
        id: str,
        score: float | None = None,
        text: str | None = None,
        doc: str | None = None,
        collection: str | None = None,
        explanation: Mapping[str, Any] | None = None,
        page: int | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        # A run makes millions of hits, and this takes half the time of a frozen dataclass's own __init__.
        _set_id(self, id)
        _set_score(self, score)
        _set_text(self, text)
        _set_doc(self, doc)
        _set_collection(self, collection)
        _set_explanation(self, explanation)
        _set_page(self, page)
        _set_metadata(self, metadata or NO_METADATA)

    @property
    def title(self) -> str | None:
        """The text under "title" in its metadata. In a report, the corpus supplies one that the hit came without."""
        title = self.metadata.get("title")
        return title if isinstance(title, str) and title.strip() else None


_set_id = vars(Hit)["id"].__set__
_set_score = vars(Hit)["score"].__set__
_set_text = vars(Hit)["text"].__set__
_set_doc = vars(Hit)["doc"].__set__
_set_collection = vars(Hit)["collection"].__set__
_set_explanation = vars(Hit)["explanation"].__set__
_set_page = vars(Hit)["page"].__set__
_set_metadata = vars(Hit)["metadata"].__set__


class Hits(tuple[Hit, ...]):
    """A ranking. `in` also takes an id, so that `assert "x" not in hits` cannot pass by a mismatch of types."""

    __slots__ = ()

    def __contains__(self, item: object) -> bool:
        if isinstance(item, Hit):
            return super().__contains__(item)
        return any(hit.id == str(item) for hit in self)


class _UnfinishedHit:
    """The slots of a hit, while they can still be assigned to."""

    __slots__ = vars(Hit)["__slots__"]


def hits_of_ids(ids: Iterable[str]) -> Hits:
    """`Hit(id)` for each id, in a third of the time: plain assignment is far quicker than a frozen class's setters."""
    hits = []
    for id in ids:
        hit: Any = _UnfinishedHit()
        hit.id = id
        hit.score = hit.text = hit.doc = hit.collection = hit.explanation = hit.page = None
        hit.metadata = NO_METADATA
        hit.__class__ = Hit
        hits.append(hit)
    return Hits(hits)


class CompactHits(Sequence[Hit]):
    """A ranking of ids and scores. Each response may have hundreds, of which few are read, so hits are made on use."""

    __slots__ = ("ids", "scores")

    def __init__(self, ids: Iterable[str], scores: Iterable[float]) -> None:
        self.ids = tuple(ids)
        self.scores = array("d", scores)

    @classmethod
    def of(cls, scored: Sequence[tuple[str, float]]) -> "CompactHits":
        """The ranking of these pairs of an id and its score."""
        return cls([id for id, _ in scored], [score for _, score in scored])

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Hit]:
        return map(Hit, self.ids, self.scores)

    @overload
    def __getitem__(self, index: int) -> Hit: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[Hit, ...]: ...

    def __getitem__(self, index: int | slice) -> Hit | tuple[Hit, ...]:
        if isinstance(index, slice):
            return tuple(map(Hit, self.ids[index], self.scores[index]))
        return Hit(self.ids[index], self.scores[index])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CompactHits | tuple):
            return NotImplemented
        return tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return repr(tuple(self))


class TracedHits(list[Hit]):
    """A list of hits like any other, which also carries the rankings that led to it.

    Attributes:
        branches: The rankings that were made side by side, by name. Each is given as pairs of an id and its score.
        stages: The rankings that were made one after another, likewise.

    Example:
        >>> hits = TracedHits([Hit("a", 1.0)], {"fts": [("b", 7.5), ("a", 2.0)]}, {})
        >>> hits.branches["fts"][0].id
        'b'
    """

    def __init__(
        self,
        hits: Iterable[Hit],
        branches: Mapping[str, Sequence[tuple[str, float]]],
        stages: Mapping[str, Sequence[tuple[str, float]]],
    ) -> None:
        super().__init__(hits)
        self.branches = {name: CompactHits.of(ranking) for name, ranking in branches.items()}
        self.stages = {name: CompactHits.of(ranking) for name, ranking in stages.items()}


class Request(NamedTuple):
    """One search, as a case or a probe asks it. Equal requests share one response."""

    query: str
    scope: tuple[str, ...] | None = None
    fields: PassedFields = ()

    def unscoped(self) -> "Request":
        """The same search over all collections."""
        return Request(self.query, None, self.fields)

    def scoped(self, scope: tuple[str, ...] | None) -> "Request":
        """The same search in these collections."""
        return Request(self.query, scope, self.fields)

    def arguments(self) -> dict[str, Any]:
        """The fields, as keyword arguments."""
        return {name: json.loads(text) for name, text in self.fields}


@dataclass(frozen=True, slots=True)
class Response:
    """A retriever's hits for one request, or the error that came in their place."""

    hits: tuple[Hit, ...] = ()
    error: str | None = None
    # The hit that came after the k asked for, if any did.
    surplus: Hit | None = None
    # Rankings that the retriever made on the way: side by side, and one after another.
    branches: Mapping[str, Sequence[Hit]] = field(default_factory=dict, hash=False)
    stages: Mapping[str, Sequence[Hit]] = field(default_factory=dict, hash=False)
    # How often a call for it was repeated. The first response of a batch counts for all.
    retries: int = 0
