"""Steps, and what an index should contain after them. Nothing here calls an index.

A step is one call, with all that it writes. So any part of a sequence is a sequence too, which makes it easy to shrink.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Literal

import msgspec

from ...core.corpus import Passage
from ...core.errors import BadValueError, UnknownNameError
from ...core.wording import count, first_few
from .texts import Texts

# No real document has such an id. One starts with another, as does a collection's name, to show a match by prefix.
ID_PATTERN = r"ragcheck-\d+"
IDS = ("ragcheck-1", "ragcheck-10", "ragcheck-2", "ragcheck-3")
COLLECTIONS = ("north", "northeast")
# With fewer documents than this, BM25 may give a word no weight at all.
FEWEST_DOCUMENTS = 4
_FIRST_SHORT_ID = 400
_LISTED = 3


class Change(StrEnum):
    """What a step does to one document, or to the index."""

    ADD = "add"
    ADD_AGAIN = "add again unchanged"
    LENGTHEN = "replace by a longer text"
    SHORTEN = "replace by a shorter text"
    REWRITE = "replace by another text"
    MOVE = "move to another scope"
    DELETE = "delete"
    ADD_BACK = "add after a delete"
    REOPEN = "reopen"


@dataclass(frozen=True)
class Document:
    """A document, as the names of its paragraphs."""

    id: str
    paragraphs: tuple[str, ...]
    collection: str | None = None

    def passage(self, texts: Texts) -> Passage:
        """The document as the user's class gets it."""
        paragraphs = [texts.by_name[name] for name in self.paragraphs]
        text = "\n\n".join(paragraph.text for paragraph in paragraphs)
        title = f"Document {self.id.rpartition('-')[2]}"
        metadata = next((each.metadata for each in paragraphs if each.metadata), {})
        return Passage(self.id, text, title, self.id, self.collection, metadata=dict(metadata))


@dataclass(frozen=True)
class Step:
    """One call of the user's class."""

    call: Literal["upsert", "delete", "reopen"]
    documents: tuple[Document, ...] = ()
    ids: tuple[str, ...] = ()

    @classmethod
    def upsert(cls, documents: Iterable[Document]) -> Step:
        """The step that writes these documents in one batch."""
        return cls("upsert", tuple(documents))


Steps = tuple[Step, ...]


@dataclass(frozen=True, eq=False)
class Contents:
    """What an index should contain, and what it once did.

    Attributes:
        documents: The present documents, by id.
        versions: Every version of a document that was ever written, the latest last.
    """

    documents: Mapping[str, Document] = field(default_factory=dict)
    versions: tuple[Document, ...] = ()

    @classmethod
    def of(cls, steps: Iterable[Step]) -> Contents:
        """The contents of a new index after these steps."""
        contents = cls()
        for step in steps:
            contents = contents.after(step)
        return contents

    def after(self, step: Step) -> Contents:
        """The contents after one more step."""
        documents = {id: document for id, document in self.documents.items() if id not in step.ids}
        documents |= {document.id: document for document in step.documents}
        return Contents(documents, (*self.versions, *step.documents))

    def holders(self, paragraph: str, scope: Sequence[str] | None = None) -> list[Document]:
        """The present documents that have the paragraph, in these collections or in any."""
        holders = [document for document in self.documents.values() if paragraph in document.paragraphs]
        return [document for document in holders if scope is None or document.collection in scope]

    def change_to(self, document: Document) -> Change:
        """What it would do to write this document."""
        old = self.documents.get(document.id)
        if old is None:
            return Change.ADD_BACK if any(each.id == document.id for each in self.versions) else Change.ADD
        if old.paragraphs == document.paragraphs:
            return Change.ADD_AGAIN if old == document else Change.MOVE
        if set(old.paragraphs) < set(document.paragraphs):
            return Change.LENGTHEN
        return Change.SHORTEN if set(document.paragraphs) < set(old.paragraphs) else Change.REWRITE

    def changes_by(self, step: Step) -> set[Change]:
        """All that a step would do."""
        if step.call == "upsert":
            return set(map(self.change_to, step.documents))
        return {Change.DELETE if step.call == "delete" else Change.REOPEN}


def scope_of(document: Document) -> tuple[str, ...] | None:
    """The scope in which a document is searched for."""
    return (document.collection,) if document.collection else None


def short_documents(texts: Texts, number: int, is_scoped: bool) -> tuple[Document, ...]:
    """So many documents of one paragraph each. They take the last paragraphs, and leave the first to the others."""
    documents = []
    for position, name in enumerate([name for topic in texts.topics for name in topic][::-1][:number]):
        collection = COLLECTIONS[position % len(COLLECTIONS)] if is_scoped else None
        documents.append(Document(f"ragcheck-{_FIRST_SHORT_ID + position}", (name,), collection))
    return tuple(documents)


def in_words(steps: Steps) -> Iterator[str]:
    """Each step as a phrase."""
    contents = Contents()
    for step in steps:
        if step.call == "reopen":
            yield "reopen the index"
        elif step.call == "delete":
            yield f"delete {first_few(step.ids, _LISTED)}"
        elif len(step.documents) > _LISTED and contents.changes_by(step) == {Change.ADD}:
            yield f"add {count(len(step.documents), 'document')} in one batch"
        else:
            phrases = "; ".join(_phrase(document, contents) for document in step.documents)
            yield phrases if len(step.documents) == 1 else f"in one batch: {phrases}"
        contents = contents.after(step)


def _phrase(document: Document, contents: Contents) -> str:
    names = f"({first_few(document.paragraphs, _LISTED)})"
    place = f" in {document.collection}" if document.collection else ""
    phrases = {
        Change.ADD: f"add {document.id}{place} {names}",
        Change.ADD_AGAIN: f"add {document.id} again, unchanged",
        Change.LENGTHEN: f"replace {document.id} by a longer text{place} {names}",
        Change.SHORTEN: f"replace {document.id} by a shorter text{place} {names}",
        Change.REWRITE: f"replace {document.id} by another text{place} {names}",
        Change.MOVE: f"move {document.id} to {document.collection}",
        Change.ADD_BACK: f"add {document.id} back{place} {names}",
    }
    return phrases[contents.change_to(document)]


class _StoredDocument(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    id: str
    paragraphs: list[str]
    collection: str | None = None


class _StoredStep(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    call: Literal["upsert", "delete", "reopen"]
    documents: list[_StoredDocument] = []
    # In place of a long list: that many of `short_documents`.
    short_documents: int = 0
    ids: list[str] = []


def as_json(step: Step, texts: Texts) -> dict[str, Any]:
    """The step as the report has it, and as `replay` takes it."""
    documents = [_StoredDocument(each.id, list(each.paragraphs), each.collection) for each in step.documents]
    stored = _StoredStep(step.call, documents, ids=list(step.ids))
    number = len(documents)
    if number > _LISTED and step.documents == short_documents(texts, number, bool(documents[0].collection)):
        stored = _StoredStep(step.call, short_documents=number)
    data: dict[str, Any] = msgspec.to_builtins(stored)
    return data


def paragraphs_named(written: object) -> list[str]:
    """The paragraphs that steps from `as_json` name."""
    return [name for step in _stored(written) for document in step.documents for name in document.paragraphs]


def from_json(written: object, texts: Texts, is_scoped: bool) -> Steps:
    """The steps that `as_json` wrote, or that a user did."""
    for name in paragraphs_named(written):
        if name not in texts.by_name:
            source = "the built-in text" if texts.is_built_in else "the corpus"
            raise UnknownNameError(f"{source} has no paragraph {name!r}; give the corpus that the steps were made from")
    steps: list[Step] = []
    for step in _stored(written):
        documents = [Document(each.id, tuple(each.paragraphs), each.collection) for each in step.documents]
        documents += short_documents(texts, step.short_documents, is_scoped)
        if bool(documents) != (step.call == "upsert") or bool(step.ids) != (step.call == "delete"):
            raise BadValueError(f"step {len(steps) + 1}: an upsert has documents, a delete ids, and a reopen neither")
        if not all(document.paragraphs for document in documents):
            raise BadValueError(f"step {len(steps) + 1}: a document needs at least one paragraph")
        steps.append(Step(step.call, tuple(documents), tuple(step.ids)))
    return tuple(steps)


def _stored(written: object) -> list[_StoredStep]:
    try:
        steps = msgspec.convert(written, list[_StoredStep])
    except msgspec.ValidationError as error:
        raise BadValueError(f"the steps cannot be read: {error}; give them as a failed check prints them") from None
    if not steps:
        raise BadValueError("there are no steps, so nothing would be checked")
    return steps


def without(steps: Steps, ids: Iterable[str] = (), paragraphs: Iterable[str] = ()) -> Steps:
    """The steps less these documents and paragraphs, and less any that then have nothing to write or to delete."""
    ids, paragraphs = set(ids), set(paragraphs)
    kept = []
    present: set[str] = set()
    for step in steps:
        documents = []
        for document in step.documents:
            left = tuple(name for name in document.paragraphs if name not in paragraphs)
            if left and document.id not in ids:
                documents.append(replace(document, paragraphs=left))
        deleted = tuple(id for id in step.ids if id in present)
        present = present.difference(deleted).union(document.id for document in documents)
        if documents or deleted or step.call == "reopen":
            kept.append(Step(step.call, tuple(documents), deleted))
    return tuple(kept)
