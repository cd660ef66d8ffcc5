"""Which hits a forbidden name means.

Gold must fit one document for sure, but what is forbidden is all that the name may fit: a check that passes because of
a spelling protects nothing. So a hit is named, may be named, or cannot be cleared since its document is unknown.
"""

import re
from collections.abc import Collection
from functools import cached_property

from ..core.corpus import Corpus, Passage
from ..core.hits import ALL_DOCS, Hit
from ..readers.values import listed_names
from .documents import documents_of
from .mismatches import shape
from .names import (
    EXTENSIONS,
    PIECE_WORD,
    as_path,
    bare_name,
    is_file_name,
    is_same_document,
    is_url,
    may_be_piece,
    may_be_same,
    may_lie_under,
    plain,
    section_of,
    without_extension,
)

_PIECE_OF_FILE = re.compile(rf".#.|.\.(?:{EXTENSIONS})[\W_].", re.IGNORECASE)
_ANY_EXTENSION = re.compile(r"(?<=\w)\.[a-z][a-z0-9]{0,4}\Z")
_NUMBERED_PIECE = re.compile(rf"(.+?)[\W_]+{PIECE_WORD}[\W_]*\d+|(.*\d)[_:]+\d+", re.IGNORECASE)
_HEX = re.compile(r"[0-9a-f][0-9a-f-]{5,}", re.IGNORECASE)
_SEVERAL = 3


class ForbiddenName:
    """One forbidden name, and what the corpus has under it."""

    def __init__(self, name: str, corpus: Corpus | None) -> None:
        self.name = name
        self._corpus = corpus
        self._documents = documents = documents_of(corpus)
        ids = [name] if name in documents.by_id else documents.ids.same(name)
        paths = [] if name in documents.by_id and section_of(name) else documents.paths.same(name)
        # The files of which it is the stem, unless something has it as its name.
        self._files = [] if paths or ids else documents.fitting(name)
        of_documents = [passage for path in paths or self._files for passage in documents.passages[path]]
        self._is_document = any(passage.doc for passage in of_documents)
        if section_of(name):
            of_documents = [passage for passage in of_documents if self.names(passage)]
        self._ids = {*ids, *(passage.id for passage in of_documents)}
        self.is_known = bool(self._ids)
        # Whether it is a passage's id, and not also the name of a document with other passages.
        self.is_passage = bool(ids) and (len(self._ids) == len(ids) or not self._is_document)

    def passage_ids(self) -> set[str]:
        """The ids of the corpus's passages that the name means, or may be meant to."""
        if self.is_known:
            return self._ids
        last_part = bare_name(self.name)
        ids = set()
        for passage in self._corpus or ():
            if last_part in plain(passage.doc or passage.id) and self.may_name(passage):
                ids.add(passage.id)
        near_match = self.near_match()
        if near_match:
            ids |= ForbiddenName(near_match, self._corpus)._ids
        return ids

    def names(self, hit: Hit | Passage) -> bool:
        """Whether the hit is what is forbidden."""
        if hit.id == self.name:
            return True
        if self._is_another_chunk_of_a_page(hit):
            return False
        passage = self._documents.by_id.get(hit.id)
        docs = [hit.doc, passage.doc if passage else None]
        if passage is None or self.name not in self._documents.by_id or is_url(hit.id):
            docs.append(hit.id)
        return any(is_same_document(name, doc) for name in (self.name, *self._files) for doc in docs)

    def may_name(self, hit: Hit | Passage) -> bool:
        """Whether a hit that does not have the name could still be what it means."""
        name = self.name
        if may_lie_under(hit.doc or hit.id, name):
            return True
        if not self.is_known and any(part.names(hit) for part in self._listed):
            return True
        passage = self._documents.by_id.get(hit.id)
        if (passage is not None and self.is_passage) or self._is_another_chunk_of_a_page(hit):
            return False
        if not hit.doc:
            is_path = is_file_name(name) or is_file_name(hit.id) or "/" in plain(name)
            return may_be_piece(hit.id, name) or (is_path and may_be_same(name, hit.id))
        if passage is not None and passage.doc and self._is_document:
            # The corpus has both documents, and they are two.
            return False
        if may_be_same(name, hit.doc):
            return True
        # The doc may be a title or a key, while the id has the file's name.
        return is_file_name(name) and not is_file_name(hit.doc) and may_be_piece(hit.id, name)

    def needs_document_of(self, hit: Hit) -> bool:
        """Whether the hit's document is unknown, so that it cannot be cleared if the name is a document's."""
        if hit.doc and not _has_only_a_source(hit, self.name):
            return False
        # A corpus that says which passages the document has also says which it has not.
        return not (hit.id in self._documents.by_id and self._is_document)

    def near_match(self) -> str | None:
        """The corpus's name for a missing one: the same but for case, slashes, extension or two swapped letters."""
        if self.is_known or self._is_document:
            return None
        for spelling in (self.name, *_with_letters_swapped(self.name)):
            wanted = without_extension(plain(spelling))
            names = [
                *map(self._documents.name_of, self._documents.paths.alike(spelling)),
                *self._documents.ids.alike(spelling),
            ]
            for known in names:
                if is_same_document(wanted, without_extension(plain(known))):
                    return known
        return None

    @cached_property
    def _listed(self) -> list["ForbiddenName"]:
        """The names that this text would be as a list. Spaces part them only if the corpus has every one."""
        parts = [ForbiddenName(part, self._corpus) for part in self.name.split()]
        if all(part.is_known for part in parts):
            return parts
        return [ForbiddenName(part, self._corpus) for part in listed_names(self.name)]

    def _is_another_chunk_of_a_page(self, hit: Hit | Passage) -> bool:
        """Whether the name is a passage's id of the form URL#3, and the hit is URL#4."""
        sections = {section_of(self.name), section_of(hit.id)}
        if len(sections - {""}) < 2 or as_path(self.name) != as_path(hit.id):
            return False
        return self.name in self._documents.by_id or shape(self.name) == shape(hit.id)


def has_form_of(name: str, ids: Collection[str]) -> bool:
    """Whether the name could be one of these ids, and is not that of a document which they are pieces of."""
    if "://" in name:
        return any("://" in id and ("#" in id) == ("#" in name) for id in ids)
    if is_file_name(name):
        return any(is_file_name(id) for id in ids)
    if shape(name) in map(shape, ids):
        return True
    if _is_a_word_among_serials(name, ids):
        return False
    if _ANY_EXTENSION.search(name) and not any("." in id for id in ids):
        return False
    families = _families(name)
    if name.isdecimal():
        # Among titles, 1984 is one too.
        families.add("slug")
    for id in ids:
        if families & _families(id) and not _is_piece_of_such(id, name):
            return True
    return False


def _has_only_a_source(hit: Hit, name: str) -> bool:
    """Whether a file is forbidden, and the hit's doc was taken from a field that names none, as "source": "wiki"."""
    if ALL_DOCS not in hit.metadata or not is_file_name(name):
        return False
    return not any(re.search(r"[./\\]", doc) for doc in hit.metadata[ALL_DOCS])


def _with_letters_swapped(name: str) -> list[str]:
    """Each spelling in which two neighbouring letters of a word have changed places. Digits never move."""
    spellings = []
    for word in re.finditer(r"[^\W\d_]{3,}|(?<=\.)[a-zA-Z]{2}", name):
        for at in range(word.start(), word.end() - 1):
            if name[at] != name[at + 1]:
                spellings.append(name[:at] + name[at + 1] + name[at] + name[at + 2 :])
    return spellings


def _is_a_word_among_serials(name: str, ids: Collection[str]) -> bool:
    """Whether several ids all have one numbered form, as p1, p17 and p20 do, and the name has no number."""
    shapes = set(map(shape, ids))
    return len(set(ids)) >= _SEVERAL and len(shapes) == 1 and "9" in min(shapes) and "9" not in shape(name)


def _families(id: str) -> set[str]:
    """The kinds of id that this one could be: a file, a piece, a path, a number, a hash or a slug."""
    if is_file_name(id):
        return {"file"}
    if _PIECE_OF_FILE.search(id):
        return {"piece"}
    if "/" in id or "\\" in id:
        return {"path"}
    families = set()
    if id.isdecimal():
        families.add("number")
    if _HEX.fullmatch(id):
        families.add("hash")
    # A short run of hex digits may as well be a word with a number.
    is_long_hash = "hash" in families and len(id) >= 16 and re.search("[a-fA-F]", id)
    if not id.isdecimal() and not is_long_hash:
        families.add("slug")
    return families


def _is_piece_of_such(id: str, name: str) -> bool:
    """Whether the id is a name of this form with a piece's number, as doc3_0 is beside doc7."""
    match = _NUMBERED_PIECE.fullmatch(id)
    return match is not None and shape(match[1] or match[2]) == shape(name)
