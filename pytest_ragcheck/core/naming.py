"""Cases and passages as messages name them: by words that a person recognises, a query or a title.

An id goes beside those words, unless it is a hash or a UUID, which tells a reader nothing.
"""

import re
from collections.abc import Iterable
from typing import Protocol

from .corpus import Corpus, Passage
from .hits import Hit
from .redaction import hides_passages
from .wording import clip, excerpt, first_few

_HASH = re.compile(r"(?=[a-f]{0,7}[0-9])[0-9a-f]{8}", re.IGNORECASE)


class _Asked(Protocol):
    """A case, or its entry in a report."""

    @property
    def id(self) -> str: ...

    @property
    def query(self) -> str: ...


def case_name(case: _Asked, width: int = 50) -> str:
    """The case's query in quotes, cut to this width, after its id if that is readable."""
    if case.id == case.query:
        return clip(case.id, width)
    return _beside_id(case.id, clip(case.query, width))


def case_names(cases: Iterable[_Asked], limit: int = 3) -> str:
    """The names of the first few cases, and how many were left out."""
    return first_few(cases, limit, case_name)


def passage_name(passage: Hit | Passage, corpus: Corpus | None = None) -> str:
    """The passage's title or else its first words, after its id if that is readable. The corpus may supply either."""
    stored = corpus.by_id.get(passage.id, passage) if corpus is not None else passage
    words = passage.title or stored.title or passage.text or stored.text
    if words and not hides_passages():
        return _beside_id(passage.id, excerpt(words, 40))
    doc = passage.doc or stored.doc
    if doc and is_opaque(passage.id):
        return f"{clip(passage.id, 160)} in {clip(doc, 80)}"
    return clip(passage.id, 160)


def passage_names(passages: Iterable[Hit | Passage], corpus: Corpus | None = None, limit: int = 3) -> str:
    """The names of the first few passages, and how many were left out."""
    return first_few(passages, limit, lambda passage: passage_name(passage, corpus))


def is_opaque(id: str) -> bool:
    """Whether the id has a hash, a UUID or a long number in it."""
    return _HASH.search(id) is not None


def _beside_id(id: str, words: str) -> str:
    if is_opaque(id):
        return f'"{words}"'
    return f'{clip(id, 160)} "{words}"'
