"""Writing an index so that its folder always contains the old one or the new one, whole.

Under a lock, each build writes its databases to a new subfolder, replaces the manifest, and then removes the databases
that the manifest no longer names.
"""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from pytest_ragcheck import InputError, Passage
from pytest_ragcheck.toolkit import (
    ConflictError,
    Corpus,
    DaskExecutor,
    FileAccessError,
    MissingError,
    OverwriteError,
    StoredFileError,
    UnknownNameError,
    clip,
    display_path,
    first_few,
    remove_drafts,
    suggest,
    write_files,
)

from .collection import Collection, write_collection
from .embedding import Embedder, identity_of, missing_prompts_error, name_of, prompts_of
from .index import MANIFEST_NAME, CollectionEntry, Index, Manifest, read_manifest

# The collection of a passage that names none.
DEFAULT_COLLECTION = "c0"

# Further files to write with the manifest.
ExtraFiles = Callable[[Manifest], Mapping[Path, str]]

_MARKER = ".ragcheck-index"
_BUILD_NAME = re.compile(r"build-[0-9a-f]{12}")


def with_default_collection(corpus: Corpus) -> Corpus:
    """The corpus with every passage in a collection."""
    if all(passage.collection for passage in corpus):
        return corpus
    return Corpus(replace(passage, collection=passage.collection or DEFAULT_COLLECTION) for passage in corpus)


@dataclass
class Builder:
    """Builds, changes and repairs the index in one folder. `executor` embeds, if that is not done in this process."""

    folder: Path
    progress: TextIO | None = None
    executor: DaskExecutor | None = None
    extra_files: ExtraFiles = lambda manifest: {}

    def build(self, corpus: Corpus, embedder: Embedder | None, partition: str, source: Corpus | None = None) -> None:
        """Index `corpus`, which may be a pool drawn from `source`."""
        _require_prompts(embedder)
        with _locked(self.folder, self.progress):
            self._build(corpus, embedder, partition, source)

    def ensure(self, corpus: Corpus, embedder: Embedder | None) -> Index:
        """The index of this corpus, built only if the folder does not have it already."""
        _require_prompts(embedder)
        with _locked(self.folder, self.progress):
            with suppress(InputError):
                index = Index(self.folder, embedder)
                if _is_reusable(index, corpus, embedder):
                    return index
            self._build(corpus, embedder, "corpus", None)
            return Index(self.folder, embedder)

    def add(self, added: Corpus, source: Path | None = None) -> None:
        """Insert or replace passages by id. If their `source` is a folder, its documents are replaced whole."""
        self._require_index()
        with _locked(self.folder, self.progress):
            index = Index(self.folder)
            documents = _documents_in(source, added, index.corpus) if source and source.is_dir() else set()
            passages = {passage.id: passage for passage in index.corpus if passage.doc not in documents}
            passages |= {passage.id: passage for passage in _assign_collections(added, index)}
            self._change(index, passages, added.fingerprint if passages.keys() <= added.by_id.keys() else None)

    def remove(self, names: Iterable[str]) -> None:
        """Take out each passage that has one of these names as its id or as its document."""
        self._require_index()
        with _locked(self.folder, self.progress):
            index = Index(self.folder)
            known = {name for passage in index.corpus for name in (passage.id, passage.doc) if name}
            unwanted = dict.fromkeys(names)
            for name in unwanted:
                if name not in known:
                    raise UnknownNameError(f"the index has no passage or document {name!r}; {suggest(name, known)}")
            passages = {each.id: each for each in index.corpus if each.id not in unwanted and each.doc not in unwanted}
            if not passages:
                raise ConflictError(f"an index cannot be empty; delete the folder {display_path(self.folder)} instead")
            self._change(index, passages, None)

    def _change(self, index: Index, passages: Mapping[str, Passage], fingerprint: str | None) -> None:
        """Make the index have just these passages. Only the collections that change are written."""
        stored = index.corpus.by_id
        changed = set(stored.values()) ^ set(passages.values())
        manifest = index.manifest
        if changed or fingerprint:
            corpus = fingerprint or _source_fingerprint(passages.values(), manifest.partition)
            manifest = replace(manifest, corpus=corpus)
        by_collection = _group_by_collection(passages.values())
        to_write = {name: by_collection.get(name, []) for name in _outdated_collections(index, changed)}
        self._commit(manifest, to_write, index.embedder and index.checked_embedder)

    def repair(self) -> list[str]:
        """Make each full-text index cover its rows, and clear what killed builds left. Returns the repaired names."""
        self._require_index()
        with _locked(self.folder, self.progress):
            manifest = read_manifest(self.folder)
            entries = dict(manifest.collections)
            repaired = []
            for name, entry in manifest.collections.items():
                collection = Collection(name, self.folder / entry.path)
                if collection.rows < entry.rows or _repeats_an_id(collection):
                    raise StoredFileError(f"the collection {name!r} has lost or repeated rows; build the index again")
                if collection.indexed_rows < collection.rows or collection.rows > entry.rows:
                    collection.index_text()
                    entries[name] = replace(entry, rows=collection.rows)
                    repaired.append(name)
            self._commit(replace(manifest, collections=entries), {}, None)
            return repaired

    def _require_index(self) -> None:
        """Refuse a folder that has no index, before taking the lock would create and mark it."""
        read_manifest(self.folder)

    def _build(self, corpus: Corpus, embedder: Embedder | None, partition: str, source: Corpus | None) -> None:
        manifest = Manifest(
            embedder=name_of(embedder),
            embedder_identity=identity_of(embedder),
            corpus=(source or corpus).fingerprint,
            partition=partition,
            collections={},
            prompts=prompts_of(embedder),
            spec=embedder.spec if embedder else None,
        )
        self._commit(manifest, _group_by_collection(corpus), embedder)

    def _commit(self, manifest: Manifest, to_write: Mapping[str, list[Passage]], embedder: Embedder | None) -> None:
        """Write these collections anew, then the manifest that names them. One without passages is dropped."""
        build = f"build-{secrets.token_hex(6)}"
        entries = dict(manifest.collections)
        for name, passages in to_write.items():
            if passages:
                entries[name] = CollectionEntry(f"{build}/{_database_name(name)}", len(passages))
            elif manifest.partition == "title":
                raise ConflictError(f"this would leave the collection {name!r} empty; build the index again instead")
            else:
                entries.pop(name, None)
        manifest = replace(manifest, collections=dict(sorted(entries.items())))
        files = {self.folder / MANIFEST_NAME: manifest.dumps(), **self.extra_files(manifest)}
        try:
            for name, passages in to_write.items():
                if passages:
                    self._write(name, self.folder / entries[name].path, passages, embedder)
            write_files(files)
        finally:
            remove_unused(self.folder, build)

    def _write(self, name: str, path: Path, passages: list[Passage], embedder: Embedder | None) -> None:
        if self.progress:
            escaped_name = ascii(name)[1:-1]
            print(f"indexing {len(passages):,} passages of {escaped_name}", file=self.progress, flush=True)
        passages = sorted(passages, key=lambda passage: passage.id)
        vectors = None
        if embedder:
            texts = [passage.content for passage in passages]
            vectors = embedder.embed(texts, "document", self.progress, self.executor)
        write_collection(path, passages, vectors)


def _documents_in(folder: Path, added: Corpus, stored: Corpus) -> set[str]:
    """The documents of a folder's passages, and the stored ones whose files there are now blank."""
    documents = {passage.doc for passage in added if passage.doc}
    for name in {passage.doc for passage in stored if passage.doc} - documents:
        with suppress(OSError, ValueError):
            if not (folder / name).read_bytes().strip():
                documents.add(name)
    return documents


def _require_prompts(embedder: Embedder | None) -> None:
    """Ask for prompts that the model is known to need and does not state, unless a stored index has settled them."""
    if embedder and not embedder.is_from_index and embedder.missing_prompts():
        raise missing_prompts_error(embedder.model, embedder.missing_prompts())


def _is_reusable(index: Index, corpus: Corpus, embedder: Embedder | None) -> bool:
    for collection in index.collections.values():
        if collection.indexed_rows != collection.rows:
            return False
    if embedder and index.manifest.spec != embedder.spec:
        return False
    return index.manifest.corpus == corpus.fingerprint and bool(index.embedder) == bool(embedder)


def _repeats_an_id(collection: Collection) -> bool:
    ids = {passage.id for passage in collection.passages}
    return len(ids) < collection.rows


def _group_by_collection(passages: Iterable[Passage]) -> dict[str, list[Passage]]:
    groups: dict[str, list[Passage]] = {}
    for passage in passages:
        groups.setdefault(passage.collection or DEFAULT_COLLECTION, []).append(passage)
    return groups


def _assign_collections(added: Corpus, index: Index) -> list[Passage]:
    """The added passages, each in the collection that it is to have in this index."""
    names = list(index.manifest.collections)
    if index.manifest.partition == "title":
        return list(added.partitioned(len(names)))
    stored = index.corpus.by_id
    passages = []
    for passage in added:
        if passage.collection:
            passages.append(passage)
        elif passage.id in stored:
            passages.append(replace(passage, collection=stored[passage.id].collection))
        elif len(names) == 1:
            passages.append(replace(passage, collection=names[0]))
        else:
            raise MissingError(f'the new passage {passage.id!r} needs a "collection", such as {first_few(names)}')
    return passages


def _outdated_collections(index: Index, changed: Iterable[Passage]) -> set[str]:
    """The collections that the changed passages enter or leave, and those with unindexed rows."""
    names = {passage.collection for passage in changed if passage.collection}
    for name, collection in index.collections.items():
        if collection.indexed_rows < collection.rows:
            names.add(name)
    return names


def _source_fingerprint(passages: Iterable[Passage], partition: str) -> str:
    """The fingerprint of these passages as a corpus file would have them, before any partition by title."""
    if partition != "title":
        return Corpus(passages).fingerprint
    return Corpus(replace(passage, collection=None) for passage in passages).fingerprint


def _database_name(collection: str) -> str:
    """The collection's name if every file system takes it as it is, else a safe part of it and a hash."""
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_-]{1,40}", collection):
        return collection
    safe = re.sub(r"[^a-z0-9]+", "-", collection.lower())[:24].strip("-")
    digest = hashlib.sha256(collection.encode()).hexdigest()
    return f"{safe or 'c'}-{digest[:16]}"


@contextmanager
def _locked(folder: Path, progress: TextIO | None) -> Iterator[None]:
    """Keep other builders out of the folder, and turn a failure to write in it into an InputError."""
    try:
        _mark_as_index(folder)
        lock = FileLock(folder / ".lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            if progress:
                print(f"waiting for another build of {display_path(folder)}", file=progress, flush=True)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
    except (OSError, RuntimeError) as error:
        state = "any index that was there is unchanged; check the folder and its free space"
        raise FileAccessError(
            f"cannot write the index {display_path(folder)} ({clip(str(error), 200)}); {state}"
        ) from None


def _mark_as_index(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # Listed before the marker is looked for, since another builder makes the marker before anything else.
    found = sorted(os.listdir(folder))
    if found and not (folder / _MARKER).exists():
        raise OverwriteError(
            f"{display_path(folder)} holds other files ({first_few(found)}); name a new or empty folder"
        )
    (folder / _MARKER).touch()


def remove_unused(folder: Path, latest_build: str) -> None:
    """Remove the databases that the manifest does not name, and any half-written files."""
    try:
        manifest = read_manifest(folder)
    except InputError:
        # Without a manifest, only the latest build is known to be of no use.
        _remove_databases(folder / latest_build, in_use=set())
    else:
        in_use = {folder / entry.path for entry in manifest.collections.values()}
        for name in os.listdir(folder):
            if _BUILD_NAME.fullmatch(name):
                _remove_databases(folder / name, in_use)
    remove_drafts(folder)


def _remove_databases(build: Path, in_use: set[Path]) -> None:
    databases = set(build.glob("*"))
    if databases.isdisjoint(in_use):
        shutil.rmtree(build, ignore_errors=True)
        return
    for database in databases - in_use:
        shutil.rmtree(database, ignore_errors=True)
