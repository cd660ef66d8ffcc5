"""A built index: a folder of collections, and the manifest (index.json) that says what they were built from.

Replacing the manifest is what makes a build take effect. Opening an index checks it against the manifest and the run's
settings, so that queries are never embedded otherwise than the passages were.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ragcheck import InputError
from pytest_ragcheck.toolkit import Corpus, FileAccessError, Partition, StoredFileError, display_path, read_utf8

from .collection import Collection
from .embedding import (
    COSINE,
    NO_MODEL,
    SIMILARITIES,
    Embedder,
    VectorSpec,
    checked_prompts,
    display_prompts,
    identity_of,
    name_of,
    prompts_of,
)
from .hub import Revision
from .onnx_backend import uses_onnx
from .settings import Prompts

FORMAT = 1
# The first release knows no prompts and would search without them, so it must refuse such an index.
FORMAT_WITH_PROMPTS = 2
# Likewise for a release that knows no ONNX back end.
FORMAT_WITH_ONNX = 3
# Likewise for a release that would take any revision of the model, and the cosine.
FORMAT_WITH_SPEC = 4
MANIFEST_NAME = "index.json"

# Of each collection in an earlier format, this many of the longest passages and of the others are embedded again.
_SAMPLE = 4
# Another processor or release of a library leaves a vector closer than this to the stored one.
_SAME_VECTOR = 0.995
# On ONNX, the stored vector and today's are each rounded to 8 bits, and in different ways.
_SAME_ONNX_VECTOR = 0.98


@dataclass(frozen=True)
class CollectionEntry:
    """Where a collection's database is, and how many rows it was built with."""

    # Under the index's folder.
    path: str
    rows: int


@dataclass(frozen=True)
class Manifest:
    """What an index was built from, and the collections that it has."""

    # The model's name or folder with any ":onnx", and what tells it from any other; both are "none" without vectors.
    embedder: str
    embedder_identity: str
    # The fingerprint of the corpus that it was built from, before any pool was drawn.
    corpus: str
    # "title" or "corpus", as in [partition].
    partition: str
    collections: dict[str, CollectionEntry]
    # Those that were given at the build, by role.
    prompts: dict[str, str] = field(default_factory=dict)
    # None without vectors, and in the earlier formats.
    spec: VectorSpec | None = None

    @property
    def format(self) -> int:
        """The earliest format that can hold this index."""
        if self.spec:
            return FORMAT_WITH_SPEC
        if uses_onnx(self.embedder):
            return FORMAT_WITH_ONNX
        if self.prompts:
            return FORMAT_WITH_PROMPTS
        return FORMAT

    def dumps(self) -> str:
        """The text of index.json."""
        data: dict[str, Any] = {"format": self.format, **asdict(self)}
        if not self.prompts:
            del data["prompts"]
        if self.spec is None:
            del data["spec"]
        elif self.spec.revision:
            data["spec"]["revision"] = str(self.spec.revision)
        return json.dumps(data, indent=2) + "\n"


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the index in a folder, or InputError if there is none that this release can use."""
    path = folder / MANIFEST_NAME
    if not path.is_file():
        raise FileAccessError(
            f"{display_path(folder)} holds no finished index; make one with: rag-index build CORPUS --out DIR"
        )
    text = read_utf8(path)
    try:
        data = json.loads(text)
        version = data.pop("format")
        if version in (FORMAT, FORMAT_WITH_PROMPTS, FORMAT_WITH_ONNX, FORMAT_WITH_SPEC):
            manifest = _parse_manifest(data, folder)
            if manifest.format != version:
                raise ValueError("the embedder or the prompts do not fit the format")
            return manifest
    except (InputError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise StoredFileError(f"{display_path(path)} is damaged; build the index again") from None
    remedy = "upgrade pytest-ragcheck, or build the index again"
    problem = f"the index has format {version}, and this release reads up to {FORMAT_WITH_SPEC}"
    raise StoredFileError(f"{display_path(path)}: {problem}; {remedy}")


def _parse_manifest(data: dict[str, Any], folder: Path) -> Manifest:
    entries = {}
    for name, fields in data.pop("collections").items():
        entry = CollectionEntry(**fields)
        if not (folder / entry.path).resolve().is_relative_to(folder.resolve()):
            raise ValueError("a collection lies outside the folder")
        entries[name] = entry
    if not entries:
        raise ValueError("there are no collections")
    prompts = checked_prompts(data.pop("prompts", {}))
    spec = None
    if "spec" in data:
        spec = _parse_spec(data.pop("spec"))
    return Manifest(**data, collections=entries, prompts=prompts, spec=spec)


def _parse_spec(data: dict[str, Any]) -> VectorSpec:
    revision = None
    if data["revision"] is not None:
        revision = Revision.parse(data["revision"])
    prompts = checked_prompts(data["prompts"])
    if len(prompts) < 2 or data["similarity"] not in SIMILARITIES:
        raise ValueError("a role has no prompt, or the similarity is unknown")
    return VectorSpec(revision, prompts, data["similarity"])


class Index:
    """The collections of one folder and their embedder, checked against the folder's manifest."""

    def __init__(self, folder: Path, embedder: Embedder | None = None) -> None:
        self.folder = folder.absolute()
        self.manifest = read_manifest(folder)
        spec = self.manifest.spec
        similarity = spec.similarity if spec else COSINE
        self.paths = {name: self.folder / entry.path for name, entry in self.manifest.collections.items()}
        self.collections: dict[str, Collection] = {}
        for name, entry in self.manifest.collections.items():
            self.collections[name] = Collection(name, self.paths[name], similarity)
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
    """Refuse a corpus unless it is the index's with `doc` fields added, which move no passage to another collection."""
    without_docs = Corpus(replace(passage, doc=None) for passage in corpus)
    if without_docs.fingerprint != manifest.corpus:
        raise _mismatch(folder, "corpus", "the passages of the corpus are not those that it was built from")
    partition = Partition(manifest.partition, tuple(manifest.collections))
    for passage, built in zip(corpus.split(partition), without_docs.split(partition), strict=True):
        if passage.collection != built.collection:
            problem = 'it was split into collections without the passages\' documents (doc = "" under [passages])'
            raise _mismatch(folder, "corpus", problem)


def _check_pages(folder: Path, stored: Corpus, corpus: Corpus) -> None:
    """Refuse a corpus in which a passage is on another page. The fingerprint leaves pages out."""
    for passage in stored:
        given = corpus.by_id.get(passage.id, passage)
        if None not in (given.page, passage.page) and given.page != passage.page:
            raise _mismatch(folder, "corpus", f"{passage.id!r} has moved from page {passage.page} to {given.page}")


def _check_vectors(folder: Path, collection: Collection, embedder: Embedder) -> None:
    """Refuse a collection if a sample of its vectors is not the embedder's. Formats 1 to 3 record no revision."""
    passages = collection.passages
    # A wrong length limit shows only in long passages.
    rows = sorted(range(len(passages)), key=lambda row: -len(passages[row].content))
    sample = rows[:_SAMPLE] + rows[_SAMPLE :: max(1, len(rows) // _SAMPLE)]
    vectors = embedder.embed([passages[row].content for row in sample], "document")
    min_cosine = _SAME_ONNX_VECTOR if uses_onnx(embedder.name) else _SAME_VECTOR
    for row, vector in zip(sample, vectors, strict=True):
        stored = collection.vectors[row]
        if stored.shape != vector.shape or np.dot(stored, vector) < min_cosine:
            problem = f"its vector of {passages[row].id!r} is not the one that {embedder.name} gives"
            cause = "the model has changed since the build, or was not whole then"
            raise StoredFileError(
                f"the index {display_path(folder)} has another embedder: {problem}; {cause}; build it again"
            )


def _check_rows(folder: Path, collection: Collection, built_rows: int) -> None:
    if collection.rows == built_rows:
        return
    problem = f"the collection {collection.name!r} has {collection.rows:,} rows, not its {built_rows:,}"
    if collection.rows > built_rows:
        raise StoredFileError(f"{problem}; run: rag-index repair {display_path(folder)}")
    raise StoredFileError(f"{problem}; build the index again")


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
    raise StoredFileError(f"the index {display_path(folder)} has other prompts: {difference}; {remedy}")


def _check_partition(folder: Path, manifest: Manifest, wanted: Partition) -> None:
    if wanted.by == manifest.partition and sorted(wanted.collections) == sorted(manifest.collections):
        return
    built = f"{', '.join(manifest.collections)} (by {manifest.partition})"
    asked = f"{', '.join(wanted.collections)} (by {wanted.by})"
    raise _mismatch(folder, "partition", f"it has {built}, and the settings name {asked}")


def _mismatch(folder: Path, what: str, difference: str) -> InputError:
    remedy = "build it again, or correct the settings"
    return StoredFileError(f"the index {display_path(folder)} has another {what}: {difference}; {remedy}")
