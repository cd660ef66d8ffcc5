"""What a stale label should be, where that is certain.

A label is given another document only if that is the same one: the corpus spells its name otherwise, or git shows that
the file was renamed with no change. Similar names and shared sentences are no evidence, and are only suggested.
So a quote is followed within its own document alone: another document may have had the sentence all along.
"""

import hashlib
import json
import os
import subprocess
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path, PurePosixPath

from ...core.cases import Case, Gold
from ...core.corpus import Passage
from ...core.wording import count, first_few
from ...gold.chunks import Chunk
from ...gold.documents import documents_of
from ...gold.locating import Locator
from ...gold.mismatches import shape
from ...gold.names import as_path, is_file_name, plain, section_of, without_extension
from ...gold.quotes import holds_whole, join
from ...gold.readings import quote_readings
from ...readers.editing import to_text
from .nearest import SHARE_OF_A_VERSION, Nearest, document_of, place_of

_GIT_SECONDS = 20
_RENAMED = "git shows that the file was moved with no change"


@dataclass(frozen=True)
class Relocation:
    """What a stale label should be, and how that is known."""

    entry: Gold
    evidence: str


class Uncertain(Exception):
    """A stale label has no certain repair. The message says why."""


class Relocator:
    """Finds where stale labels have gone. `folder` is the corpus, if that is a folder of documents."""

    def __init__(self, locator: Locator, nearest: Nearest, cases: Sequence[Case], folder: Path | None) -> None:
        self._locator = locator
        self._cases = cases
        self._documents = documents_of(locator.corpus)
        self._nearest = nearest
        self._folder = folder
        self.history = History(folder, self._documents.passages)

    def relocate(self, leaf: Gold) -> Relocation:
        """The repair of an entry that is not `any`. Raises Uncertain if it has none."""
        if leaf.id is not None:
            return self._relocate_id(leaf, leaf.id)
        if leaf.doc is None:
            raise Uncertain("no passage has the quote as it is, and other words may give another answer")
        if leaf.quote is None:
            return self._relocate_document(leaf, leaf.doc)
        return self._relocate_quote(leaf, leaf.doc, leaf.quote)

    def _relocate_id(self, leaf: Gold, id: str) -> Relocation:
        passages = self._documents.passages.get(as_path(id))
        if passages and passages[0].doc and not section_of(id):
            if id.isdecimal() or shape(id) in self._shapes_of_ids:
                raise Uncertain(f"{id} names a document, but may as well be the id of a passage that is gone")
            name = self._documents.name_of(as_path(id))
            return Relocation(replace(leaf, id=None, doc=name), "that is a document's name")
        doc, mark, piece = id.rpartition("#")
        path = self.history.renamed_to(doc or id)
        if path is not None:
            name = self._documents.name_of(path)
            if not mark:
                return Relocation(replace(leaf, id=None, doc=name), _RENAMED)
            # Under another extension, the same bytes are cut into other passages.
            if Path(name).suffix == Path(doc).suffix:
                return Relocation(replace(leaf, id=f"{name}#{piece}"), _RENAMED)
        raise Uncertain("an id does not say which text it meant")

    def _relocate_document(self, leaf: Gold, doc: str) -> Relocation:
        fitting = self._documents.fitting(doc)
        if len(fitting) == 1:
            raise Uncertain("a page with no quote does not say which text it meant")
        successor = self._successor(doc)
        if successor is not None:
            name, evidence = successor
            return Relocation(replace(leaf, doc=name), evidence)
        candidates = fitting or self.history.same_content(doc) or self._documents.paths.same_file_name(doc)
        if len(candidates) > 1:
            raise Uncertain(f"it may be any of {count(len(candidates), 'document')}: {first_few(candidates)}")
        if not candidates:
            raise Uncertain("nothing shows which document took its place")
        name = self._documents.name_of(candidates[0])
        raise Uncertain(f'nothing shows that {name} is the same document; if it is, write "doc": {to_text(name)}')

    def _relocate_quote(self, leaf: Gold, doc: str, quote: str) -> Relocation:
        name, evidence = self._successor(doc) or (doc, "")
        passages = self._containing(name, quote)
        if not passages:
            raise Uncertain(self._suggestion(leaf, quote))
        entry = replace(leaf, doc=name)
        if leaf.page is None or self._locator(entry):
            return Relocation(entry, evidence)
        page = self._only_page(name, quote, passages)
        if page in (leaf.page - 1, leaf.page + 1) and not self._counts_pages_alike:
            doubt = f"the quote is on page {page}, but the suite and the retriever may count pages otherwise"
            raise Uncertain(f'{doubt}; if your hits have the corpus\'s pages, write "page": {page}')
        reasons = filter(None, [evidence, "the quote stands on that page and no other"])
        return Relocation(replace(entry, page=page), ", and ".join(reasons))

    def _containing(self, doc: str, quote: str) -> list[Passage]:
        """The passages of a document that contain every word of the quote, alone or together.

        Half of a long quote, or a cut word, may meet a label, but does not show where the quote is.
        """
        passages = self._locator.candidates(quote, doc)
        chunks = [Chunk(passage, self._locator.corpus) for passage in passages]
        for wanted in quote_readings(quote):
            indexes = [index for index, chunk in enumerate(chunks) if holds_whole(chunk, wanted)]
            if not indexes and len(chunks) > 1:
                indexes = list(join(chunks, wanted, strict=True))
            if indexes:
                return [passages[index] for index in indexes]
        return []

    def _only_page(self, doc: str, quote: str, passages: Sequence[Passage]) -> int | None:
        """The page of the passages that contain a quote. Raises Uncertain if another has it, or an edited form."""
        pages = {passage.page for passage in passages}
        if len(pages) > 1:
            raise Uncertain(f"the quote stands on the pages {first_few(sorted(map(str, pages)))} of {doc}")
        (page,) = pages
        for version in self._nearest.versions(doc, quote):
            passage = version.passage
            is_on_another_page = document_of(passage) == document_of(passages[0]) and passage.page != page
            if is_on_another_page and version.share >= SHARE_OF_A_VERSION:
                changed = first_few(version.differences) or "has nearly the same"
                raise Uncertain(f"the quote may have been edited, and an old copy kept: {place_of(passage)} {changed}")
        return page

    def _suggestion(self, leaf: Gold, quote: str) -> str:
        """What to tell the user of a quote that is missing from its document: where it is, and what to write."""
        likely = {document_of(each.passage) for each in self._nearest.versions(leaf.doc, quote)}
        found = {}
        for path in sorted(likely):
            passages = self._containing(path, quote)
            if passages:
                found[path] = passages[0]
        if not found:
            return "the quote was not found word for word, and other words may give another answer"
        if len(found) > 1:
            return f"the quote stands in {count(len(found), 'document')} or more: {first_few(found)}"
        (passage,) = found.values()
        if not passage.doc:
            return f"the quote is in the passage {passage.id}, which has no doc"
        fields = f'"doc": {json.dumps(passage.doc, ensure_ascii=False)}'
        if leaf.page is not None and passage.page is not None:
            fields += f', "page": {passage.page}'
        return f"{passage.doc} has the quote, but may have had it all along; if it moved there, write {fields}"

    def _successor(self, doc: str) -> tuple[str, str] | None:
        """The present name of a document that the corpus has under another, and the evidence."""
        if self._documents.fitting(doc):
            return None
        path = self.history.renamed_to(doc)
        if path is not None:
            return self._documents.name_of(path), _RENAMED
        # The name of a file that did exist is no misspelling of another's.
        if self.history.had(doc):
            return None
        spellings = self._by_spelling.get(plain(doc), [])
        if len(spellings) == 1:
            return self._documents.name_of(spellings[0]), "that is how the corpus spells the name"
        return None

    @cached_property
    def _by_spelling(self) -> dict[str, list[str]]:
        """Documents by their plain names, with and without the extension, and under the corpus's own folders."""
        prefixes = [""]
        if self._folder is not None:
            for folder in reversed(plain(str(self._folder.absolute())).split("/")):
                prefixes.append(f"{folder}/{prefixes[-1]}")
        found: dict[str, list[str]] = {}
        # Keys such as aB3 and Ab3 are two, but files seldom differ in letter case alone.
        for path in filter(is_file_name, self._documents.passages):
            names = [plain(path)]
            stem = without_extension(plain(path))
            if not is_file_name(stem):
                names.append(stem)
            for name in names:
                for prefix in prefixes:
                    found.setdefault(prefix + name, []).append(path)
        return found

    @cached_property
    def _counts_pages_alike(self) -> bool:
        """Whether some quote of the suite is on the page that its label gives, so both count from the same number."""
        for case in self._cases:
            for entry in case.relevant:
                for leaf in entry.leaves():
                    if leaf.quote and leaf.page is not None and leaf.page in {hit.page for hit in self._locator(leaf)}:
                        return True
        return False

    @cached_property
    def _shapes_of_ids(self) -> set[str]:
        return {shape(passage.id) for passage in self._locator.corpus if passage.id != passage.doc}


class History:
    """What git knows of a folder's former files. It only reads, and knows nothing without a folder or a repository."""

    def __init__(self, folder: Path | None, documents: Collection[str]) -> None:
        self._folder = folder
        self._documents = documents
        self._git = cache(self._run_git)
        self._tree = cache(self._read_tree)

    def had(self, doc: str) -> bool:
        """Whether a file of this name was ever committed."""
        return self._last_revision(as_path(doc)) is not None

    def same_content(self, doc: str) -> list[str]:
        """The documents that contain just what a file that is gone did when it was last committed."""
        gone = as_path(doc)
        if gone in self._documents:
            return []
        revision = self._last_revision(gone)
        content = revision and self._git("cat-file", "blob", f"{revision}:./{gone}")
        if not content:
            return []
        return self._by_content.get(_digest(content), [])

    def renamed_to(self, doc: str) -> str | None:
        """The one document that is this file under a new name. A duplicate that it had in its lifetime is not."""
        same = self.same_content(doc)
        if len(same) != 1:
            return None
        gone = as_path(doc)
        blobs, copies = self._tree(self._last_revision(gone))
        if same[0] in blobs or copies[blobs[gone]] > 1:
            return None
        return same[0]

    def _last_revision(self, name: str) -> str | None:
        """The latest commit that has the file: HEAD, or else the parent of the one that removed it."""
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not self._git("rev-parse", "HEAD"):
            return None
        if name in self._tree("HEAD")[0]:
            return "HEAD"
        commit = self._git("rev-list", "-1", "HEAD", "--", f"./{path}")
        if not commit:
            return None
        parent = f"{commit.decode().strip()}^"
        if name in self._tree(parent)[0]:
            return parent
        return None

    def _read_tree(self, revision: str) -> tuple[dict[str, bytes], Counter[bytes]]:
        """The blob id of each file of the folder at a commit, and how many files have each id."""
        blobs = {}
        for entry in self._git("ls-tree", "-rz", revision).split(b"\0")[:-1]:
            mode_type_and_id, _, name = entry.partition(b"\t")
            blobs[os.fsdecode(name)] = mode_type_and_id.split()[2]
        return blobs, Counter(blobs.values())

    @cached_property
    def _by_content(self) -> dict[bytes, list[str]]:
        assert self._folder is not None
        found: dict[bytes, list[str]] = {}
        for name in self._documents:
            with suppress(OSError):
                found.setdefault(_digest((self._folder / name).read_bytes()), []).append(name)
        return found

    def _run_git(self, *arguments: str) -> bytes:
        """The output of a git command, which is empty if the command fails."""
        if self._folder is not None:
            command = ["git", "--literal-pathspecs", "-C", str(self._folder), *arguments]
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                return subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS, check=True).stdout
        return b""


def _digest(content: bytes) -> bytes:
    # git may change line ends between the folder and the repository.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()
