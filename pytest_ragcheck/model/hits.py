"""One returned passage."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

# Keys of a hit's metadata, for a library's hit with two ids or with several names of its document.
ALL_IDS = "_all_ids"
ALL_DOCS = "_all_docs"


class _NoMetadata(dict[str, Any]):
    """Most hits and passages have none and share this, so nothing may be put in it."""

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError("a hit or a passage cannot be changed; give its metadata when it is made")

    __setitem__ = __ior__ = setdefault = update = _refuse


NO_METADATA = _NoMetadata()


@dataclass(frozen=True, slots=True, init=False)
class Hit:
    """A passage that a retriever returned. Only its id is needed."""

    id: str
    score: float | None = None
    text: str | None = field(default=None, repr=False)
    doc: str | None = None
    collection: str | None = None
    # Why the hit stands where it does, in the retriever's own terms.
    explanation: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    page: int | None = None
    # Its other fields.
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
