"""Cases and passages as messages name them: by words that a person recognises, a query or a title.

An id goes beside those words, unless it is a hash or a UUID, which tells a reader nothing. Even that is shown where it
is the evidence, or what the reader must look up in a store: see `passage_with_id`.
"""

import re
from collections.abc import Iterable, Sequence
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
    words = _words_of(passage, corpus)
    if words:
        return _beside_id(passage.id, words)
    doc = passage.doc or _stored(passage, corpus).doc
    if doc and is_opaque(passage.id):
        return f"{clip(passage.id, 160)} in {clip(doc, 80)}"
    return clip(passage.id, 160)


def passage_names(passages: Iterable[Hit | Passage], corpus: Corpus | None = None, limit: int = 3) -> str:
    """The names of the first few passages, and how many were left out."""
    passages = list(passages)
    names = iter(distinct_names(passages[:limit], corpus))
    return first_few(passages, limit, lambda passage: next(names))


def passage_with_id(passage: Hit | Passage, corpus: Corpus | None = None) -> str:
    """The passage's id, even if it is a hash, and then its title or first words if they may be shown."""
    words = _words_of(passage, corpus)
    return f'{clip(passage.id, 200)} "{words}"' if words else clip(passage.id, 200)


def distinct_names(passages: Sequence[Hit | Passage], corpus: Corpus | None = None) -> list[str]:
    """A name for each of a few passages. Those that share a title are told apart by their texts, or else their ids."""
    names = [passage_name(passage, corpus) for passage in passages]
    for longer_name in (_with_first_words, passage_with_id):
        ids: dict[str, set[str]] = {}
        for name, passage in zip(names, passages, strict=True):
            ids.setdefault(name, set()).add(passage.id)
        for position, passage in enumerate(passages):
            if len(ids[names[position]]) > 1:
                names[position] = longer_name(passage, corpus)
    return names


def is_opaque(id: str) -> bool:
    """Whether the id has a hash, a UUID or a long number in it."""
    return _HASH.search(id) is not None


def _stored(passage: Hit | Passage, corpus: Corpus | None) -> Hit | Passage:
    return corpus.by_id.get(passage.id, passage) if corpus is not None else passage


def _words_of(passage: Hit | Passage, corpus: Corpus | None) -> str | None:
    """The passage's title or else its first words; None if neither is known, or if passages are hidden."""
    stored = _stored(passage, corpus)
    words = passage.title or stored.title or passage.text or stored.text
    return excerpt(words, 40) if words and not hides_passages() else None


def _with_first_words(passage: Hit | Passage, corpus: Corpus | None) -> str:
    stored = _stored(passage, corpus)
    title, text = passage.title or stored.title, passage.text or stored.text
    if not title or not text or hides_passages():
        return passage_name(passage, corpus)
    return _beside_id(passage.id, f"{excerpt(title, 40)}: {excerpt(text, 30)}")


def _beside_id(id: str, words: str) -> str:
    if is_opaque(id):
        return f'"{words}"'
    return f'{clip(id, 160)} "{words}"'
