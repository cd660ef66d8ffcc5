"""The passages and documents of a corpus, looked up by a name that a case gives."""

import bisect
import difflib
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from weakref import WeakKeyDictionary

from ..model.corpus import Corpus, Passage
from .documents import is_same_document
from .name_forms import may_be_piece, may_be_same, plain, with_letters_swapped, without_extension

# How many names on each side, in sorted order, are compared with one that is lacking.
_NEIGHBOURS = 300


class CorpusNames:
    """What a corpus has under a name. Get one from `names_of`, since its indexes take time to build."""

    def __init__(self, by_id: Mapping[str, Passage]) -> None:
        self.by_id = by_id
        self._respelt: dict[str, str | None] = {}

    def documents(self, name: str) -> list[str]:
        """The documents that the name means."""
        return [doc for doc in self._docs_by_key.get(_key(name), ()) if is_same_document(name, doc)]

    def passages(self, name: str) -> list[str]:
        """The ids that the name means: itself, or else paths that end in it."""
        if name in self.by_id:
            return [name]
        return [id for id in self._ids_by_key.get(_key(name), ()) if is_same_document(name, id)]

    def has(self, name: str) -> bool:
        """Whether some passage or document has this name."""
        return name in self.by_id or bool(self.documents(name) or self.passages(name))

    def is_passage(self, name: str) -> bool:
        """Whether the name is a passage's id, and not also that of a document with other passages."""
        ids = self.passages(name)
        for doc in self.documents(name):
            if self._ids_by_doc[doc] != ids:
                return False
        return bool(ids)

    def reach(self, name: str) -> list[Passage]:
        """Every passage that the name means, or may be meant to."""
        ids = list(self.passages(name))
        docs = self.documents(name)
        if not ids and not docs:
            key = _key(name)
            docs = [doc for doc in self._docs_by_key.get(key, ()) if may_be_same(name, doc)]
            ids = [id for id in self._ids_by_key.get(key, ()) if may_be_same(name, id)]
            ids += self._pieces_without_doc(name)
            respelt = self.respelt(name)
            if respelt:
                docs += self.documents(respelt)
                ids += self.passages(respelt)
        for doc in docs:
            ids += self._ids_by_doc[doc]
        return [self.by_id[id] for id in dict.fromkeys(ids)]

    def respelt(self, name: str) -> str | None:
        """The name that a lacking one plainly is, but for letter case, slashes, its extension or swapped letters."""
        if name not in self._respelt:
            self._respelt[name] = self._find_respelt(name)
        return self._respelt[name]

    def nearest(self, name: str) -> str | None:
        """The name in the corpus that is most like this one; None if none is much like it."""
        respelt = self.respelt(name)
        if respelt:
            return respelt
        middle = bisect.bisect(self._sorted, name)
        candidates = self._sorted[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]
        candidates += self._keyed(name)[:_NEIGHBOURS]
        matches = difflib.get_close_matches(name, candidates, n=1)
        if not matches:
            return None
        return matches[0]

    def _find_respelt(self, name: str) -> str | None:
        for spelling in (name, *with_letters_swapped(name)):
            wanted = without_extension(plain(spelling))
            for known in self._keyed(spelling):
                if is_same_document(wanted, without_extension(plain(known))):
                    return known
        return None

    def _keyed(self, name: str) -> list[str]:
        key = _key(name)
        return sorted(self._docs_by_key.get(key, ())) + sorted(self._ids_by_key.get(key, ()))

    def _pieces_without_doc(self, name: str) -> list[str]:
        key = _key(name)
        return [id for id, text in self._plain_ids_without_doc if key in text and may_be_piece(id, name)]

    @cached_property
    def _plain_ids_without_doc(self) -> list[tuple[str, str]]:
        return [(id, plain(id)) for id, passage in self.by_id.items() if not passage.doc]

    @cached_property
    def _ids_by_doc(self) -> dict[str, list[str]]:
        ids: dict[str, list[str]] = {}
        for passage in self.by_id.values():
            if passage.doc:
                ids.setdefault(passage.doc, []).append(passage.id)
        return ids

    @cached_property
    def _docs_by_key(self) -> dict[str, list[str]]:
        return _by_key(self._ids_by_doc)

    @cached_property
    def _ids_by_key(self) -> dict[str, list[str]]:
        return _by_key(self.by_id)

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted({*self.by_id, *self._ids_by_doc})


def _key(name: str) -> str:
    """What all spellings of a name share: its last part, in plain form and without an extension."""
    if re.fullmatch(r"[a-z0-9_#-]+", name):
        return name
    return without_extension(plain(name).rpartition("/")[2])


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for name in names:
        index.setdefault(_key(name), []).append(name)
    return index


_MADE: WeakKeyDictionary[Corpus, CorpusNames] = WeakKeyDictionary()


def names_of(corpus: Corpus) -> CorpusNames:
    """The corpus's names, indexed once for as long as it lives."""
    if corpus not in _MADE:
        _MADE[corpus] = CorpusNames(corpus.by_id)
    return _MADE[corpus]
