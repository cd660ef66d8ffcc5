"""Whether a name in a case and a name from a retriever are those of one document."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from weakref import WeakKeyDictionary

from ..model.corpus import Corpus, Passage
from ..model.hits import Hit
from ..text.folding import words

_IDLE_STEPS = re.compile(r"/(?:\.?/)+")
_FOLDER_OR_EXTENSION = re.compile(r"[/\\]|\.[A-Za-z]\w{0,9}\Z")


def is_same_document(named: str, found: str | None) -> bool:
    """True if `found` is the document that a case has `named`, perhaps under more folders or with backslashes."""
    if found is None:
        return False
    if found == named:
        return True
    path = as_path(found)
    wanted = as_path(named)
    if path == wanted:
        return True
    # Document 7 is not report/7, which is more likely the seventh chunk of a report.
    return path.endswith(f"/{wanted}") and not wanted.isdigit()


@lru_cache(maxsize=65_536)
def as_path(name: str) -> str:
    """A name with forward slashes, without steps that lead nowhere, and in the Unicode form that macOS does not use."""
    path = unicodedata.normalize("NFC", name).replace("\\", "/")
    return _IDLE_STEPS.sub("/", path).removeprefix("./")


def is_from_document(hit: Hit | Passage, named: str, corpus: Corpus | None = None) -> bool:
    """Whether a hit is of the named document. The corpus tells apart documents whose paths end alike."""
    if named == hit.doc:
        return corpus is None or not _has_a_namesakes_text(hit, named, corpus)
    if named == hit.id:
        return not _is_only_a_chunks_id(hit, corpus)
    found = hit.doc or hit.id
    if not is_same_document(named, found):
        return False
    if not _is_path(named):
        return as_path(found) == as_path(named)
    if corpus is None or as_path(found) == as_path(named):
        return True
    documents = documents_of(corpus)
    meant = documents.fitting(named)
    if len(meant) != 1:
        return not meant
    passage = corpus.by_id.get(hit.id)
    if passage is not None and passage.doc:
        found = passage.doc
    return documents.longest_within(found) in (meant[0], None)


def _is_only_a_chunks_id(hit: Hit | Passage, corpus: Corpus | None) -> bool:
    """Whether the hit is of one document and its id names another, as chunk 7 of document 3 does."""
    if not hit.doc:
        return False
    if hit.id.isdecimal() and hit.doc.isdecimal():
        return True
    if corpus is None:
        return False
    passages = documents_of(corpus).passages.get(as_path(hit.id), [])
    return (
        bool(passages) and all(passage.doc and passage.id != hit.id for passage in passages) and hit.id in corpus.by_id
    )


def _has_a_namesakes_text(hit: Hit | Passage, named: str, corpus: Corpus) -> bool:
    """Some loaders drop the folders, so a hit that says index.md may be of a/index.md. Its words tell."""
    if hit.id in corpus.by_id or not hit.text:
        return False
    documents = documents_of(corpus)
    namesakes = documents.ending_in(named)
    if not namesakes or as_path(named) not in documents.passages:
        return False
    own = set(words(hit.text))
    shared = len(own & documents.words_of(as_path(named)))
    return any(len(own & documents.words_of(path)) > shared for path in namesakes)


class Documents:
    """The documents of a corpus, found by the ends of their paths. A passage without a `doc` is its own document."""

    def __init__(self, corpus: Corpus) -> None:
        self.passages: dict[str, list[Passage]] = {}
        for passage in corpus:
            self.passages.setdefault(as_path(passage.doc or passage.id), []).append(passage)
        self._words: dict[str, set[str]] = {}
        self._by_ending: dict[str, list[str]] = {}
        for path in self.passages:
            for ending in _endings(path):
                self._by_ending.setdefault(ending, []).append(path)

    def fitting(self, named: str) -> list[str]:
        """The document of exactly this name, or else all those whose paths end in it."""
        path = as_path(named)
        if path in self.passages:
            return [path]
        return self.ending_in(path)

    def ending_in(self, named: str) -> list[str]:
        """The documents whose paths are this one under more folders."""
        if not _is_path(named):
            return []
        return self._by_ending.get(as_path(named), [])

    def words_of(self, path: str) -> set[str]:
        """The words of one document."""
        if path not in self._words:
            self._words[path] = set(words("\n".join(passage.content for passage in self.passages[path])))
        return self._words[path]

    def longest_within(self, found: str) -> str | None:
        """The document that a retriever means by a name, which may have more folders than the corpus gives it."""
        path = as_path(found)
        for ending in (path, *_endings(path)):
            if ending in self.passages:
                return ending
        return None


_KNOWN: WeakKeyDictionary[Corpus, Documents] = WeakKeyDictionary()


def documents_of(corpus: Corpus) -> Documents:
    """The corpus's documents, gathered once."""
    if corpus not in _KNOWN:
        _KNOWN[corpus] = Documents(corpus)
    return _KNOWN[corpus]


def _is_path(name: str) -> bool:
    """Whether a name has a folder or an extension. A title such as IP has neither, and is not the end of TCP/IP."""
    return _FOLDER_OR_EXTENSION.search(name) is not None


def _endings(path: str) -> Iterator[str]:
    """The path without its first folder, without its first two, and so on."""
    while "/" in path:
        path = path.partition("/")[2]
        yield path
