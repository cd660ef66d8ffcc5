"""What a stale label should be, where that is certain.

A label is given another document only if that is the same one: the corpus spells its name otherwise, or git shows that
the file was renamed with no change. Similar names and shared sentences are no evidence, and are only suggested.

What git knows of the files that a folder used to have.
"""

import hashlib
import os
import subprocess
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from ...core.cases import Case, Gold
from ...core.wording import count, first_few
from ...gold.documents import documents_of
from ...gold.locating import Locator
from ...gold.mismatches import shape
from ...gold.names import as_path, is_file_name, plain, section_of, without_extension
from ...readers.editing import to_text
from .nearest import MovedQuotes, Nearest, Uncertain

_SECONDS = 20


class History:
    """The past of a folder of documents. It only reads, and knows nothing if there is no git or no repository."""

    def __init__(self, folder: Path, documents: Collection[str]) -> None:
        self._folder = folder
        self._documents = documents
        self._trees: dict[str, tuple[dict[str, bytes], Counter[bytes]]] = {}
        self._answers: dict[tuple[str, ...], bytes | None] = {}

    def had(self, name: str) -> bool:
        """Whether a file of this name was ever committed."""
        return self._last_revision(name) is not None

    def same_content(self, gone: str) -> list[str]:
        """The documents that contain just what this file did when it was last committed."""
        revision = self._last_revision(gone)
        if revision is None:
            return []
        content = self._git("cat-file", "blob", f"{revision}:./{gone}")
        if not content:
            return []
        return self._by_content.get(_digest(content), [])

    def renamed_to(self, gone: str) -> str | None:
        """The one document that is this file under a new name. A duplicate that it had in its lifetime is not."""
        revision = self._last_revision(gone)
        same = self.same_content(gone)
        if revision is None or len(same) != 1:
            return None
        blobs, copies = self._tree(revision)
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

    def _tree(self, revision: str) -> tuple[dict[str, bytes], Counter[bytes]]:
        """The blob id of each file of the folder at a commit, and how many files have each id."""
        if revision not in self._trees:
            blobs = {}
            for entry in (self._git("ls-tree", "-rz", revision) or b"").split(b"\0")[:-1]:
                mode_type_and_id, _, name = entry.partition(b"\t")
                blobs[os.fsdecode(name)] = mode_type_and_id.split()[2]
            self._trees[revision] = blobs, Counter(blobs.values())
        return self._trees[revision]

    @cached_property
    def _by_content(self) -> dict[bytes, list[str]]:
        found: dict[bytes, list[str]] = {}
        for name in self._documents:
            with suppress(OSError):
                found.setdefault(_digest((self._folder / name).read_bytes()), []).append(name)
        return found

    def _git(self, *arguments: str) -> bytes | None:
        if arguments not in self._answers:
            self._answers[arguments] = None
            command = ["git", "--literal-pathspecs", "-C", str(self._folder), *arguments]
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=True)
                self._answers[arguments] = done.stdout
        return self._answers[arguments]


def _digest(content: bytes) -> bytes:
    # git may change line ends between the folder and its store.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).digest()


_RENAMED = "git shows that the file was moved with no change"


@dataclass(frozen=True)
class Relocation:
    """What a stale label should be, and how that is known."""

    entry: Gold
    evidence: str


class Relocator:
    """Follows stale labels. `folder` is that of the documents, if the corpus is one."""

    def __init__(self, locator: Locator, nearest: Nearest, cases: Sequence[Case], folder: Path | None) -> None:
        self._locator = locator
        self._cases = cases
        self._documents = documents_of(locator.corpus)
        self._quotes = MovedQuotes(locator, nearest)
        self._folder = folder
        self._history = None
        if folder is not None:
            self._history = History(folder, self._documents.passages)

    def relocate(self, leaf: Gold) -> Relocation:
        """The repair of an entry that is not `any`. Raises Uncertain if it has none."""
        if leaf.id is not None:
            return self._relocate_id(leaf, leaf.id)
        if leaf.doc is None:
            raise Uncertain("no passage has the quote as it is, and other words may give another answer")
        if leaf.quote is None:
            return self._relocate_document(leaf, leaf.doc)
        return self._relocate_quote(leaf, leaf.doc, leaf.quote)

    def same_content(self, doc: str) -> list[str]:
        """The documents with the content that git has for a file which is gone."""
        if self._history is None or as_path(doc) in self._documents.passages:
            return []
        return self._history.same_content(as_path(doc))

    def _relocate_id(self, leaf: Gold, id: str) -> Relocation:
        passages = self._documents.passages.get(as_path(id))
        if passages and passages[0].doc and not section_of(id):
            if id.isdecimal() or shape(id) in self._shapes_of_ids:
                raise Uncertain(f"{id} names a document, but may as well be the id of a passage that is gone")
            return Relocation(
                replace(leaf, id=None, doc=self._documents.name_of(as_path(id))), "that is a document's name"
            )
        doc, mark, piece = id.rpartition("#")
        path = self._renamed_to(doc or id)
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
        candidates = fitting or self.same_content(doc) or self._documents.paths.same_file_name(doc)
        if len(candidates) > 1:
            raise Uncertain(f"it may be any of {count(len(candidates), 'document')}: {first_few(candidates)}")
        if not candidates:
            raise Uncertain("nothing shows which document took its place")
        name = self._documents.name_of(candidates[0])
        raise Uncertain(f'nothing shows that {name} is the same document; if it is, write "doc": {to_text(name)}')

    def _relocate_quote(self, leaf: Gold, doc: str, quote: str) -> Relocation:
        name, evidence = self._successor(doc) or (doc, "")
        holding = self._quotes.holding(name, quote)
        if not holding:
            raise Uncertain(self._quotes.suggestion(leaf, quote))
        entry = replace(leaf, doc=name)
        if leaf.page is None or self._locator(entry):
            return Relocation(entry, evidence)
        page = self._quotes.only_page(name, quote, holding)
        if page in (leaf.page - 1, leaf.page + 1) and not self._counts_pages_alike:
            doubt = f"the quote is on page {page}, but the suite and the retriever may count pages otherwise"
            raise Uncertain(f'{doubt}; if your hits have the corpus\'s pages, write "page": {page}')
        reasons = filter(None, [evidence, "the quote stands on that page and no other"])
        return Relocation(replace(entry, page=page), ", and ".join(reasons))

    def _successor(self, doc: str) -> tuple[str, str] | None:
        """The present name of a document that the corpus has under another, and the evidence."""
        if self._documents.fitting(doc):
            return None
        path = self._renamed_to(doc)
        if path is not None:
            return self._documents.name_of(path), _RENAMED
        # The name of a file that did exist is no misspelling of another's.
        if self._history is not None and self._history.had(as_path(doc)):
            return None
        spellings = self._by_spelling.get(plain(doc), [])
        if len(spellings) == 1:
            return self._documents.name_of(spellings[0]), "that is how the corpus spells the name"
        return None

    def _renamed_to(self, doc: str) -> str | None:
        if self._history is None or as_path(doc) in self._documents.passages:
            return None
        return self._history.renamed_to(as_path(doc))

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
