"""A built index, open for reading."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from pytest_ragcheck.core.corpus import Corpus, Partition
from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.core.files import display_path

from .collection import Collection
from .embedding import NO_MODEL, Embedder, identity_of, name_of, prompts_of
from .manifest import Manifest, read_manifest
from .prompts import Prompts, display_prompts
from .similarity import COSINE

# Of each collection in an earlier format, this many of the longest passages and of the others are embedded again.
_SAMPLE = 4
# Another processor or release of a library leaves a vector closer than this to the stored one.
_SAME_VECTOR = 0.995


class Index:
    """The collections of one folder and their embedder, checked against the folder's manifest."""

    def __init__(self, folder: Path, embedder: Embedder | None = None) -> None:
        self.folder = folder.absolute()
        self.manifest = read_manifest(folder)
        spec = self.manifest.spec
        similarity = spec.similarity if spec else COSINE
        self.paths: dict[str, Path] = {}
        self.collections: dict[str, Collection] = {}
        for name, entry in self.manifest.collections.items():
            self.paths[name] = self.folder / entry.path
            self.collections[name] = Collection(name, self.paths[name], similarity)
        for name, entry in self.manifest.collections.items():
            _check_rows(folder, self.collections[name], entry.rows)
        self.embedder = embedder or Embedder.named(self.manifest.embedder, self.manifest.prompts)
        if identity_of(self.embedder) != self.manifest.embedder_identity:
            raise _mismatch(folder, "embedder", f"{self.manifest.embedder} has changed since the build")
        _check_prompts(folder, self.manifest, prompts_of(self.embedder))
        if self.embedder:
            self.embedder = self.embedder.as_in_index(spec)

    @cached_property
    def checked_embedder(self) -> Embedder:
        """The embedder, once it is known to give the vectors that the index has."""
        assert self.embedder is not None
        if self.manifest.spec is None:
            for collection in self.collections.values():
                _check_vectors(self.folder, collection, self.embedder)
        return self.embedder

    @cached_property
    def corpus(self) -> Corpus:
        """The passages of all the collections."""
        passages = []
        for collection in self.collections.values():
            passages.extend(collection.passages)
        return Corpus(passages)

    @classmethod
    def open_checked(
        cls, folder: Path, embedder: str | None, corpus: Corpus | None, partition: Partition | None, prompts: Prompts
    ) -> "Index":
        """Open the index, and refuse it if it differs from any of these settings that is given."""
        manifest = read_manifest(folder)
        wanted = None
        if embedder is not None:
            wanted = Embedder.named(embedder)
            _check_embedder(folder, manifest, wanted)
        if wanted:
            wanted.prompts = manifest.prompts
        if prompts:
            _check_prompts(folder, manifest, prompts)
        if corpus is not None and corpus.fingerprint != manifest.corpus:
            _check_only_docs_differ(folder, manifest, corpus)
        if partition:
            _check_partition(folder, manifest, partition)
        index = cls(folder, wanted)
        if corpus is not None:
            _check_pages(folder, index.corpus, corpus)
        return index


def _check_only_docs_differ(folder: Path, manifest: Manifest, corpus: Corpus) -> None:
    """Documents are not indexed, so an index without them serves a corpus with them, unless they split it anew."""
    without_docs = Corpus(replace(passage, doc=None) for passage in corpus)
    if without_docs.fingerprint != manifest.corpus:
        raise _mismatch(folder, "corpus", "the passages of the corpus are not those that it was built from")
    partition = Partition(manifest.partition, tuple(manifest.collections))
    for passage, built in zip(corpus.split(partition), without_docs.split(partition), strict=True):
        if passage.collection != built.collection:
            problem = 'it was split into collections without the passages\' documents (doc = "" under [passages])'
            raise _mismatch(folder, "corpus", problem)


def _check_pages(folder: Path, stored: Corpus, corpus: Corpus) -> None:
    """A fingerprint leaves pages out, and a PDF that gains a blank page keeps its ids and texts."""
    for passage in stored:
        given = corpus.by_id.get(passage.id, passage)
        if None not in (given.page, passage.page) and given.page != passage.page:
            raise _mismatch(folder, "corpus", f"{passage.id!r} has moved from page {passage.page} to {given.page}")


def _check_vectors(folder: Path, collection: Collection, embedder: Embedder) -> None:
    """Formats 1 to 3 record no revision, and may have been built from a model that was missing a file."""
    passages = collection.passages
    # A wrong length limit shows only in long passages.
    rows = sorted(range(len(passages)), key=lambda row: -len(passages[row].content))
    sample = rows[:_SAMPLE] + rows[_SAMPLE :: max(1, len(rows) // _SAMPLE)]
    vectors = embedder.embed([passages[row].content for row in sample], "document")
    for row, vector in zip(sample, vectors, strict=True):
        stored = collection.vectors[row]
        if stored.shape != vector.shape or np.dot(stored, vector) < _SAME_VECTOR:
            problem = f"its vector of {passages[row].id!r} is not the one that {embedder.name} gives"
            cause = "the model has changed since the build, or was not whole then"
            raise InputError(
                f"the index {display_path(folder)} has another embedder: {problem}; {cause}; build it again"
            )


def _check_rows(folder: Path, collection: Collection, built_rows: int) -> None:
    if collection.rows == built_rows:
        return
    problem = f"the collection {collection.name!r} has {collection.rows:,} rows, not its {built_rows:,}"
    if collection.rows > built_rows:
        raise InputError(f"{problem}; run: rag-index repair {display_path(folder)}")
    raise InputError(f"{problem}; build the index again")


def _check_embedder(folder: Path, manifest: Manifest, wanted: Embedder | None) -> None:
    if identity_of(wanted) == manifest.embedder_identity:
        return
    built = f"it was built with {manifest.embedder}"
    if name_of(wanted) == manifest.embedder:
        raise _mismatch(folder, "embedder", f"{built}, whose files have changed")
    raise _mismatch(folder, "embedder", f"{built}, and the settings ask for {name_of(wanted)}")


def _check_prompts(folder: Path, manifest: Manifest, wanted: Prompts) -> None:
    if wanted == manifest.prompts:
        return
    built = f"it was built with {display_prompts(manifest.prompts)}"
    remedy = "build it again with --prompt, or correct the settings"
    if manifest.embedder == NO_MODEL:
        built = "it was built with no embedder"
        remedy = "drop the prompts, or build it again with --embedder and --prompt"
    difference = f"{built}, and the settings ask for {display_prompts(wanted)}"
    raise InputError(f"the index {display_path(folder)} has other prompts: {difference}; {remedy}")


def _check_partition(folder: Path, manifest: Manifest, wanted: Partition) -> None:
    if wanted.by == manifest.partition and sorted(wanted.collections) == sorted(manifest.collections):
        return
    built = f"{', '.join(manifest.collections)} (by {manifest.partition})"
    asked = f"{', '.join(wanted.collections)} (by {wanted.by})"
    raise _mismatch(folder, "partition", f"it has {built}, and the settings name {asked}")


def _mismatch(folder: Path, what: str, difference: str) -> InputError:
    remedy = "build it again, or correct the settings"
    return InputError(f"the index {display_path(folder)} has another {what}: {difference}; {remedy}")
