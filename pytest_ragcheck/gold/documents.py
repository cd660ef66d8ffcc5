"""Which documents of a corpus a name means. Gold, forbidden names, stale labels and coverage all ask here.

A name may be a document's whole path, the end of it, or its stem, and the corpus shows whether only one document fits.

A library may also give a hit two ids, or its document several names. `as_named` picks the one that the case or the
corpus uses. Each is the hit's own, so the choice can make no false hit.
"""

import bisect
import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from posixpath import splitext
from weakref import WeakKeyDictionary

from ..core.cases import Case, Gold
from ..core.corpus import Corpus, Passage
from ..core.hits import ALL_DOCS, ALL_IDS, Hit
from ..core.words import words
from .names import (
    as_path,
    bare_name,
    endings,
    is_file_name,
    is_path,
    is_same_document,
    is_url,
    is_whole_name,
    plain,
    search_keys,
    section_of,
    without_extension,
)

# How many names on each side, in sorted order, are compared with one that is missing.
_NEIGHBOURS = 300
_BY_CORPUS: WeakKeyDictionary[Corpus, "Documents"] = WeakKeyDictionary()
# A UUID, or a hash of the content.
_MADE_UP = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}")


def is_from_document(hit: Hit | Passage, named: str, corpus: Corpus | None = None) -> bool:
    """Whether a hit is of the named document. The corpus tells apart documents whose paths end alike."""
    documents = documents_of(corpus)
    found = hit.doc or hit.id
    if is_whole_name(named, found):
        return not documents.has_text_of_another(hit, named)
    if is_whole_name(named, hit.id) and as_path(named) != as_path(found):
        return not documents.is_only_a_chunks_id(hit, named)
    meant = documents.fitting(named)
    ends_alike = is_path(named) and is_same_document(named, found)
    if len(meant) != 1:
        return ends_alike and not meant
    if not ends_alike and not (documents.is_stem(named) and is_same_document(meant[0], found)):
        return False
    passage = documents.by_id.get(hit.id)
    if passage is not None and passage.doc:
        found = passage.doc
    return documents.longest_within(found) in (meant[0], None)


def documents_of(corpus: Corpus | None) -> "Documents":
    """The corpus's documents, gathered once. With no corpus there are none."""
    if corpus is None:
        return _NO_DOCUMENTS
    if corpus not in _BY_CORPUS:
        _BY_CORPUS[corpus] = Documents(corpus)
    return _BY_CORPUS[corpus]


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


def ids_of(hit: Hit) -> Sequence[str]:
    """The hit's id, or both if it has two."""
    ids: Sequence[str] = hit.metadata.get(ALL_IDS, (hit.id,))
    return ids


def looks_made_up(name: str) -> bool:
    """Whether a name has the form that libraries use when the user gives none. A user may choose such a name too."""
    return _MADE_UP.fullmatch(name) is not None


class Documents:
    """The documents of a corpus, each under its `as_path`. A passage without a `doc` is its own document."""

    def __init__(self, corpus: Corpus) -> None:
        self.by_id = corpus.by_id
        self.passages: dict[str, list[Passage]] = {}
        for passage in corpus:
            self.passages.setdefault(as_path(passage.doc or passage.id), []).append(passage)
        self.paths = _NameIndex(self.passages)
        self.ids = _NameIndex(self.by_id)
        self._longer: dict[str, list[str]] = {}
        self._stems: dict[str, list[str]] = {}
        self._words: dict[str, set[str]] = {}

    def fitting(self, named: str) -> list[str]:
        """The paths that a name fits: as a whole name, or else as the end of a path, or else as a stem."""
        path = as_path(named)
        if path in self.passages:
            return [path]
        return self._ending_in(named) or self._with_stem(named)

    def is_stem(self, named: str) -> bool:
        """Whether the name fits documents only once an extension is added, as kiln does kiln.md."""
        return as_path(named) not in self.passages and not self._ending_in(named) and bool(self._with_stem(named))

    def passages_of(self, named: str) -> list[Passage]:
        """The passages that gold with this `doc` means; none if the name fits several documents."""
        fitting = self.fitting(named)
        passages = self.passages[fitting[0]] if len(fitting) == 1 else []
        if "#" in named and not self.is_stem(named):
            passages = [passage for passage in passages if is_same_document(named, passage.doc or passage.id)]
        # A passage may have the name as its id, and a title as its doc.
        ids = self.ids.same(named) if is_url(named) and not fitting else self.by_id.keys() & {named}
        with_id = [self.by_id[id] for id in ids if self.by_id[id] not in passages]
        return passages + [each for each in with_id if each.doc and not self.is_only_a_chunks_id(each, named)]

    def name_of(self, path: str) -> str:
        """A document's name as the corpus writes it, less a URL's section."""
        first = self.passages[path][0]
        name = first.doc or first.id
        if section_of(name):
            return name.rpartition("#")[0]
        return name

    def longest_within(self, found: str) -> str | None:
        """The document that a retriever means by a name, which may have more folders than the corpus gives it."""
        path = as_path(found)
        for ending in (path, *endings(path)):
            if ending in self.passages:
                return ending
        return None

    def is_only_a_chunks_id(self, hit: Hit | Passage, named: str) -> bool:
        """Whether the hit's id is the name of another document: chunk 7 of document 3 is not document 7."""
        if hit.id.isdecimal() and (hit.doc or "").isdecimal():
            return True
        passage = self.by_id.get(hit.id)
        if passage is None or not (as_path(named) in self.passages or self.is_stem(named)):
            return False
        return as_path(passage.doc or passage.id) not in self.fitting(named)

    def has_text_of_another(self, hit: Hit | Passage, named: str) -> bool:
        """Whether a hit that says index.md has the words of a/index.md, since some loaders drop the folders."""
        path = as_path(named)
        if hit.id in self.by_id or not hit.text or path not in self.passages or as_path(hit.doc or "") != path:
            return False
        longer = self._ending_in(path)
        if not longer:
            return False
        own = set(words(hit.text))
        shared = len(own & self._words_of(path))
        return any(len(own & self._words_of(other)) > shared for other in longer)

    def _ending_in(self, named: str) -> list[str]:
        if not self.passages or not is_path(named):
            return []
        if named not in self._longer:
            # A path has no section, so a link to one is set against the names as they are written.
            self._longer[named] = [
                path
                for path in self.paths.alike(named)
                if path != as_path(named) and any(is_same_document(named, name) for name in self._spellings(path))
            ]
        return self._longer[named]

    def _with_stem(self, named: str) -> list[str]:
        if not self.passages or is_file_name(named):
            return []
        if named not in self._stems:
            files = filter(is_file_name, self.paths.alike(named))
            self._stems[named] = [path for path in files if is_same_document(as_path(named) + splitext(path)[1], path)]
        return self._stems[named]

    def _spellings(self, path: str) -> set[str]:
        return {passage.doc or passage.id for passage in self.passages[path]}

    def _words_of(self, path: str) -> set[str]:
        if path not in self._words:
            self._words[path] = set(words("\n".join(passage.content for passage in self.passages[path])))
        return self._words[path]


class _NameIndex:
    """Some names, such as a corpus's ids, looked up by another spelling. Each table is built when first needed."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def alike(self, name: str) -> list[str]:
        """The names that end in this one, but for the extension and what `plain` leaves out."""
        found: list[str] = []
        for key in search_keys(name):
            found += self._by_ending.get(key, ())
        return list(dict.fromkeys(found))

    def same(self, name: str) -> list[str]:
        """The names that are this one, under any folder."""
        return [known for known in self.alike(name) if is_same_document(name, known)]

    def same_file_name(self, name: str) -> list[str]:
        """The names with this one's last part, in any folder and with any extension."""
        return self._by_bare_name.get(bare_name(name), [])

    def nearest(self, name: str, cutoff: float = 0.6) -> list[str]:
        """The one name that is most like this one, if any is much like it."""
        middle = bisect.bisect(self._sorted, name)
        candidates = self._sorted[max(middle - _NEIGHBOURS, 0) : middle + _NEIGHBOURS]
        return difflib.get_close_matches(name, candidates + self.same_file_name(name)[:_NEIGHBOURS], 1, cutoff)

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self._names:
            path = without_extension(plain(name))
            for ending in (path, *endings(path)):
                index.setdefault(ending, []).append(name)
        return index

    @cached_property
    def _by_bare_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for name in self._names:
            index.setdefault(bare_name(name), []).append(name)
        return index

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._names)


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


_NO_DOCUMENTS = Documents(Corpus(()))
