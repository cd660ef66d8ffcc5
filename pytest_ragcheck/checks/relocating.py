"""What a stale label should be, where that is certain."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

from ..formats.history import History
from ..model.cases import Case
from ..model.gold import Gold
from ..scoring.documents import as_path, documents_of
from ..scoring.id_forms import shape
from ..scoring.locating import Locator
from ..scoring.moved_quotes import FEWEST_WORDS, MovedQuotes, Relocation, Uncertain
from ..scoring.name_forms import is_file_name, plain, without_extension
from ..scoring.nearest import Nearest
from ..scoring.word_index import document_of
from ..text.folding import word_count, words
from ..text.wording import count, first_few

_SAME_CONTENT = "git shows that the file was moved with no change"


class Relocator:
    """Follows stale labels. `folder` is that of the documents, if the corpus is one."""

    def __init__(self, locator: Locator, nearest: Nearest, cases: Iterable[Case], folder: Path | None) -> None:
        self._locator = locator
        self._nearest = nearest
        self._documents = documents_of(locator.corpus)
        self._moved_quotes = MovedQuotes(locator, nearest)
        self._folder = folder
        self._history = None
        if folder is not None:
            self._history = History(folder, self._documents.passages)
        self._quoted: dict[str, list[Gold]] = {}
        # The documents that labels name, and that are therefore not new.
        self._labelled: set[str] = set()
        for case in cases:
            for entry in case.relevant:
                for leaf in entry.leaves():
                    self._note(leaf)
        self._by_quotes: dict[str, bool] = {}
        # For a document that is gone, the share of its quotes that went with it.
        self._vanished: dict[str, float] = {}

    def relocate(self, leaf: Gold) -> Relocation:
        """The repair of an entry that is not `any`. Raises Uncertain if it has none."""
        if leaf.id is not None:
            return self._relocate_id(leaf, leaf.id)
        if leaf.doc is None:
            raise Uncertain("no passage has the quote as it is, and other words may give another answer")
        if leaf.quote is None:
            return self._relocate_document(leaf, leaf.doc)
        successor = self._successor(leaf.doc)
        if successor is not None:
            path, evidence = successor
            with suppress(Uncertain):
                return Relocation(self._moved_quotes.within(leaf, path, leaf.quote), evidence)
        moved = self._moved_quotes.relocate(leaf, leaf.doc, leaf.quote)
        if moved.entry.doc != leaf.doc:
            self._refuse_an_old_copy(as_path(leaf.doc), as_path(moved.entry.doc or ""), leaf.quote)
        return moved

    def same_content(self, doc: str) -> list[str]:
        """The documents that git shows to be a file which is gone."""
        if self._history is None or as_path(doc) in self._documents.passages:
            return []
        return self._history.same_content(as_path(doc))

    def _note(self, leaf: Gold) -> None:
        if leaf.id in self._locator.corpus.by_id:
            self._labelled.update(map(document_of, self._locator(leaf)))
        if leaf.doc is None:
            return
        fitting = self._documents.fitting(leaf.doc)
        if len(fitting) == 1:
            self._labelled.update(fitting)
        if leaf.quote in self._nearest.texts:
            self._quoted.setdefault(as_path(leaf.doc), []).append(leaf)

    def _refuse_an_old_copy(self, doc: str, target: str, quote: str) -> None:
        """A sentence that two documents shared has not moved when one of them loses it."""
        if self._history is not None:
            sharer = self._history.sharer(doc, quote)
            if sharer:
                raise Uncertain(f"git shows that {sharer} had the quote already, so it may speak of something else")
        if self._documents.fitting(doc):
            if self._history is not None and self._history.is_old_copy(target, doc):
                raise Uncertain(f"git shows that {target} is a copy of {doc} as it was, which now says something else")
            return
        if doc not in self._vanished:
            quotes = {leaf.quote or "" for leaf in self._quoted.get(doc, [])}
            self._vanished[doc] = fmean(self._moved_quotes.has_vanished(doc, each) for each in quotes)
        if self._vanished[doc] > 0.5 or (self._vanished[doc] > 0 and self._has_a_past(target, doc)):
            deleted = f"{doc} seems to have been deleted, as other quotes of it are nowhere"
            raise Uncertain(f"{deleted}, and {target} may have had this one already")

    def _has_a_past(self, target: str, doc: str) -> bool:
        """Whether labels name the target, or it has the quotes of some other document than this one."""
        return target in self._labelled or bool(self._sources.get(target, set()) - {doc})

    def _relocate_id(self, leaf: Gold, id: str) -> Relocation:
        fitting = self._documents.fitting(id)
        if len(fitting) == 1 and self._documents.passages[fitting[0]][0].doc:
            if id.isdecimal() or shape(id) in self._shapes_of_ids:
                raise Uncertain(f"{id} names a document, but may as well be the id of a passage that is gone")
            return Relocation(replace(leaf, id=None, doc=self._name(fitting[0])), "that is a document's name")
        doc, mark, piece = id.rpartition("#")
        moved = self.same_content(doc or id)
        if len(moved) == 1:
            name = self._name(moved[0])
            if not mark:
                return Relocation(replace(leaf, id=None, doc=name), _SAME_CONTENT)
            # Under another extension, the same bytes are cut into other passages.
            if Path(name).suffix == Path(doc).suffix:
                return Relocation(replace(leaf, id=f"{name}#{piece}"), _SAME_CONTENT)
        raise Uncertain("an id does not say which text it meant")

    def _relocate_document(self, leaf: Gold, doc: str) -> Relocation:
        fitting = self._documents.fitting(doc)
        if len(fitting) == 1:
            raise Uncertain("a page with no quote does not say which text it meant")
        successor = self._successor(doc)
        if successor is not None:
            path, evidence = successor
            return Relocation(replace(leaf, doc=self._name(path)), evidence)
        candidates = fitting or self.same_content(doc) or self._nearest.namesakes(doc)
        if len(candidates) > 1:
            raise Uncertain(f"it may be any of {count(len(candidates), 'document')}: {first_few(candidates)}")
        if not candidates:
            raise Uncertain("nothing shows which document took its place")
        (path,) = candidates
        if leaf.page is None and self._has_its_quotes(doc, path):
            evidence = "that is the one file of the name, and has all that the suite quotes from the old one"
            return Relocation(replace(leaf, doc=self._name(path)), evidence)
        raise Uncertain(f"{path} has its name, but nothing shows that it has the same text")

    def _successor(self, doc: str) -> tuple[str, str] | None:
        """The one document that is the named one under another name, and the evidence."""
        if self._documents.fitting(doc):
            return None
        moved = self.same_content(doc)
        if len(moved) == 1:
            return moved[0], _SAME_CONTENT
        respelt = [path for path in self._nearest.namesakes(doc) if self._is_spelling_of(doc, path)]
        if len(respelt) == 1 and not moved:
            return respelt[0], "that is how the corpus spells the name"
        return None

    def _is_spelling_of(self, doc: str, path: str) -> bool:
        """Whether the name is the path in other letters, without its extension, or with the corpus's own folder."""
        name = plain(doc)
        spelling = plain(path)
        if not is_file_name(name):
            spelling = without_extension(spelling)
        if name == spelling:
            # Keys such as aB3 and Ab3 are two, but files seldom differ in letter case alone.
            return is_file_name(path)
        if self._folder is None or not name.endswith(f"/{spelling}"):
            return False
        return f"/{plain(str(self._folder.absolute()))}/{spelling}".endswith(f"/{name}")

    def _has_its_quotes(self, doc: str, path: str) -> bool:
        """Whether the suite's quotes of a document, one of them too long for chance, all moved to this one."""
        if doc not in self._by_quotes:
            leaves = self._quoted.get(as_path(doc), [])
            is_telling = any(word_count(words(leaf.quote or "")) >= FEWEST_WORDS for leaf in leaves)
            try:
                targets = {as_path(self.relocate(leaf).entry.doc or "") for leaf in leaves}
            except Uncertain:
                targets = set()
            self._by_quotes[doc] = is_telling and targets == {path}
        return self._by_quotes[doc]

    def _name(self, path: str) -> str:
        """A document's name as the corpus writes it."""
        return self._documents.passages[path][0].doc or self._documents.passages[path][0].id

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        """For each document, those whose stale quotes are nearest to it."""
        sources: dict[str, set[str]] = {}
        for doc, leaves in self._quoted.items():
            for leaf in leaves:
                versions = self._nearest.versions(leaf.doc, leaf.quote or "")
                if versions and not self._moved_quotes.has_vanished(doc, leaf.quote or ""):
                    sources.setdefault(document_of(versions[0].passage), set()).add(doc)
        return sources

    @cached_property
    def _shapes_of_ids(self) -> set[str]:
        return {shape(passage.id) for passage in self._locator.corpus if passage.id != passage.doc}
