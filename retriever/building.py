"""Writing an index so that its folder always holds the old one or the new one, whole."""

import hashlib
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.files import PARTIAL_SUFFIX, display_path, write_files
from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.running.executors import Executor
from pytest_ragcheck.text.wording import clip, first_few

from .collection import Collection, write_collection
from .embedding import NO_MODEL, Embedder
from .index import Index
from .manifest import FILE_NAME, CollectionEntry, Manifest, read_manifest

# The collection of a passage that names none.
DEFAULT_COLLECTION = "c0"

_MARKER = ".ragcheck-index"
_BUILD = re.compile(r"build-[0-9a-f]{12}")

# Further files to write with the manifest.
ExtraFiles = Callable[[Manifest], Mapping[Path, str]]


def with_default_collection(corpus: Corpus) -> Corpus:
    """The corpus with every passage in a collection."""
    if all(passage.collection for passage in corpus):
        return corpus
    return Corpus(each if each.collection else replace(each, collection=DEFAULT_COLLECTION) for each in corpus)


@dataclass
class Builder:
    folder: Path
    progress: TextIO | None = None
    executor: Executor | None = None
    extra_files: ExtraFiles = lambda manifest: {}

    def build(self, corpus: Corpus, embedder: Embedder | None, partition: str, source: Corpus | None = None) -> None:
        """Index `corpus`, which may be a pool drawn from `source`."""
        with self._locked():
            self._build(corpus, embedder, partition, source)

    def ensure(self, corpus: Corpus, embedder: Embedder | None) -> Index:
        """The index of this corpus, built only if the folder does not hold it already."""
        with self._locked():
            with suppress(InputError):
                index = Index(self.folder, embedder)
                whole = all(each.indexed_rows == each.rows for each in index.collections.values())
                if whole and index.manifest.corpus == corpus.fingerprint and bool(index.embedder) == bool(embedder):
                    return index
            self._build(corpus, embedder, "corpus", None)
            return Index(self.folder, embedder)

    def add(self, added: Corpus) -> None:
        """Insert or replace passages by id. Only the collections that change are written."""
        read_manifest(self.folder)
        with self._locked():
            index = Index(self.folder)
            manifest, held = index.manifest, index.corpus.by_id
            if manifest.partition == "title":
                new = list(added.partitioned(len(manifest.collections)))
            else:
                new = [_keep_collection(each, held.get(each.id), list(manifest.collections)) for each in added]
            changed = [each for each in new if held.get(each.id) != each]
            names = {each.collection for each in changed} | {held[e.id].collection for e in changed if e.id in held}
            names |= {name for name, each in index.collections.items() if each.indexed_rows < each.rows}
            passages = {**held, **{each.id: each for each in changed}}.values()
            if held.keys() <= added.by_id.keys():
                manifest = replace(manifest, corpus=added.fingerprint)
            elif changed:
                unsplit = (
                    replace(each, collection=None) if manifest.partition == "title" else each for each in passages
                )
                manifest = replace(manifest, corpus=Corpus(unsplit).fingerprint)
            members = {name: [each for each in passages if each.collection == name] for name in names if name}
            self._commit(manifest, members, index.embedder)

    def repair(self) -> list[str]:
        """Make each full-text index cover its rows, and clear what killed builds left. Returns what was mended."""
        read_manifest(self.folder)
        with self._locked():
            manifest, mended = read_manifest(self.folder), []
            entries = dict(manifest.collections)
            for name, entry in manifest.collections.items():
                collection = Collection(name, self.folder / entry.path)
                if collection.rows < entry.rows or len({each.id for each in collection.passages}) < collection.rows:
                    raise InputError(f"the collection {name!r} has lost or repeated rows; build the index again")
                if collection.indexed_rows < collection.rows or collection.rows > entry.rows:
                    collection.index_text()
                    entries[name] = replace(entry, rows=collection.rows)
                    mended.append(name)
            self._commit(replace(manifest, collections=entries), {}, None)
            return mended

    def _build(self, corpus: Corpus, embedder: Embedder | None, partition: str, source: Corpus | None) -> None:
        members: dict[str, list[Passage]] = {}
        for passage in corpus:
            members.setdefault(passage.collection or DEFAULT_COLLECTION, []).append(passage)
        name, identity = (embedder.name, embedder.identity) if embedder else (NO_MODEL, NO_MODEL)
        self._commit(Manifest(name, identity, (source or corpus).fingerprint, partition, {}), members, embedder)

    def _commit(self, manifest: Manifest, members: Mapping[str, list[Passage]], embedder: Embedder | None) -> None:
        build = f"build-{secrets.token_hex(6)}"
        entries = {name: entry for name, entry in manifest.collections.items() if name not in members}
        for name, passages in members.items():
            if passages:
                entries[name] = CollectionEntry(f"{build}/{_folder_name(name)}", len(passages))
            elif manifest.partition == "title":
                raise InputError(f"this would leave the collection {name!r} empty; build the index again instead")
        manifest = replace(manifest, collections=dict(sorted(entries.items())))
        files = {self.folder / FILE_NAME: manifest.dumps(), **self.extra_files(manifest)}
        try:
            for name, passages in members.items():
                if passages:
                    self._write(name, self.folder / entries[name].path, passages, embedder)
            write_files(files)
        finally:
            self._sweep(build)

    def _write(self, name: str, path: Path, passages: list[Passage], embedder: Embedder | None) -> None:
        if self.progress:
            print(f"indexing {len(passages):,} passages of {ascii(name)[1:-1]}", file=self.progress, flush=True)
        passages = sorted(passages, key=lambda passage: passage.id)
        texts = [passage.content for passage in passages] if embedder else []
        vectors = embedder.embed(texts, "document", self.progress, self.executor) if embedder else None
        write_collection(path, passages, vectors)

    def _sweep(self, latest: str) -> None:
        """Remove the databases that the manifest does not name."""
        try:
            kept = {self.folder / entry.path for entry in read_manifest(self.folder).collections.values()}
            builds = [path for path in self.folder.iterdir() if _BUILD.fullmatch(path.name)]
        except InputError:
            kept, builds = set(), [self.folder / latest]
        for build in builds:
            databases = set(build.glob("*"))
            for unused in databases - kept if databases & kept else [build]:
                shutil.rmtree(unused, ignore_errors=True)
        for draft in self.folder.glob(f".*{PARTIAL_SUFFIX}"):
            draft.unlink(missing_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # Listed before the marker is looked for, since another builder makes the marker before anything else.
            found = sorted(path.name for path in self.folder.iterdir())
            if found and not (self.folder / _MARKER).exists():
                raise InputError(
                    f"{display_path(self.folder)} holds other files ({first_few(found)}); name a new or empty folder"
                )
            (self.folder / _MARKER).touch()
            lock = FileLock(self.folder / ".lock")
            try:
                lock.acquire(timeout=1)
            except Timeout:
                if self.progress:
                    print(f"waiting for another build of {display_path(self.folder)}", file=self.progress, flush=True)
                lock.acquire()
            try:
                yield
            finally:
                lock.release()
        except (OSError, RuntimeError) as error:
            state = "any index that was there is unchanged; check the folder and its free space"
            raise InputError(
                f"cannot write the index {display_path(self.folder)} ({clip(str(error), 200)}); {state}"
            ) from None


def _keep_collection(passage: Passage, old: Passage | None, names: list[str]) -> Passage:
    if passage.collection:
        return passage
    if old is None and len(names) > 1:
        raise InputError(f'the new passage {passage.id!r} needs a "collection", such as {first_few(names)}')
    return replace(passage, collection=old.collection if old else names[0])


def _folder_name(collection: str) -> str:
    """The collection's name if every file system takes it as it is, else a safe part of it and a hash."""
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9_-]{1,40}", collection):
        return collection
    safe = re.sub(r"[^a-z0-9]+", "-", collection.lower())[:24].strip("-")
    return f"{safe or 'c'}-{hashlib.sha256(collection.encode()).hexdigest()[:16]}"
