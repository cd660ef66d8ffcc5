"""Which name a hit goes by, where a library gave it two ids or its document several names.

Each is the hit's own, so the choice can make no false hit. It falls on the name that the case or the corpus uses.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.gold import Gold
from ..model.hits import ALL_DOCS, ALL_IDS, Hit
from .documents import is_from_document
from .names import is_same_document

# A UUID, or a hash of the content.
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")


def looks_made_up(name: str) -> bool:
    """Whether a name has the form that libraries use when the user gives none. A user may choose such a name too."""
    return _MADE_UP.fullmatch(name) is not None


def ids_of(hit: Hit) -> Sequence[str]:
    """The hit's id, or both if it has two."""
    ids: Sequence[str] = hit.metadata.get(ALL_IDS, (hit.id,))
    return ids


def as_named(hit: Hit, case: Case | None, corpus: Corpus | None) -> Hit:
    """The hit under the id and the document's name that the case uses, or else the corpus."""
    leaves: list[Gold] = []
    forbidden: Sequence[str] = ()
    if case is not None:
        forbidden = case.forbidden
        for entry in sorted(case.gold, key=lambda entry: not entry.relevant):
            leaves.extend(entry.leaves())
    if ALL_IDS in hit.metadata:
        hit = replace(hit, id=_chosen_id(hit, leaves, forbidden, corpus))
    if ALL_DOCS in hit.metadata:
        hit = replace(hit, doc=_chosen_doc(hit, leaves, forbidden, corpus))
    return hit


def _chosen_id(hit: Hit, leaves: Sequence[Gold], forbidden: Sequence[str], corpus: Corpus | None) -> str:
    ids = ids_of(hit)
    # What is forbidden comes first, so that the other name cannot hide it.
    for name in (*forbidden, *(leaf.id or leaf.doc for leaf in leaves)):
        if name is not None and name in ids:
            return name
    if corpus is not None:
        for id in ids:
            if id in corpus.by_id:
                return id
    # A hit that is not gold is still shown in the form of the gold's ids.
    for leaf in leaves:
        for id in ids:
            if leaf.id is not None and looks_made_up(id) == looks_made_up(leaf.id):
                return id
    return hit.id


def _chosen_doc(hit: Hit, leaves: Sequence[Gold], forbidden: Sequence[str], corpus: Corpus | None) -> str | None:
    docs: list[str] = list(hit.metadata[ALL_DOCS])
    if corpus is not None and hit.id in corpus.by_id:
        known = corpus.by_id[hit.id].doc
        if known and not any(is_same_document(known, doc) for doc in docs):
            docs.append(known)
    for name in forbidden:
        for doc in docs:
            if is_same_document(name, doc):
                return doc
    for leaf in leaves:
        for doc in docs:
            if leaf.doc and is_from_document(Hit(hit.id, doc=doc), leaf.doc, corpus):
                return doc
    return hit.doc
