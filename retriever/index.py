"""A built index, open for reading."""

from functools import cached_property
from pathlib import Path

from pytest_ragcheck.errors import InputError
from pytest_ragcheck.files import display_path
from pytest_ragcheck.model.corpus import Corpus, Partition

from .collection import Collection
from .embedding import NO_MODEL, Embedder
from .manifest import read_manifest


class Index:
    def __init__(self, folder: Path, embedder: Embedder | None = None) -> None:
        self.folder = folder.absolute()
        self.manifest = read_manifest(folder)
        self.paths = {name: self.folder / entry.path for name, entry in self.manifest.collections.items()}
        self.collections = {name: Collection(name, path) for name, path in self.paths.items()}
        for name, collection in self.collections.items():
            if collection.rows != (built := self.manifest.collections[name].rows):
                remedy = (
                    f"run: rag-index repair {display_path(folder)}"
                    if collection.rows > built
                    else "build the index again"
                )
                raise InputError(f"the collection {name!r} has {collection.rows:,} rows, not its {built:,}; {remedy}")
        self.embedder = embedder or Embedder.named(self.manifest.embedder)
        if (self.embedder.identity if self.embedder else NO_MODEL) != self.manifest.embedder_identity:
            raise _refusal(folder, "embedder", f"{self.manifest.embedder} has changed since the build")

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(passage for collection in self.collections.values() for passage in collection.passages)

    @classmethod
    def open_checked(
        cls, folder: Path, embedder: str | None, corpus: Corpus | None, partition: Partition | None
    ) -> "Index":
        """Open the index, and refuse it if it differs from any of these settings that is given."""
        built, wanted = read_manifest(folder), Embedder.named(embedder)
        if embedder is not None and (wanted.identity if wanted else NO_MODEL) != built.embedder_identity:
            name = wanted.name if wanted else NO_MODEL
            now = "whose files have changed" if name == built.embedder else f"and the settings ask for {name}"
            raise _refusal(folder, "embedder", f"it was built with {built.embedder}, {now}")
        if corpus is not None and corpus.fingerprint != built.corpus:
            raise _refusal(folder, "corpus", "the passages of the corpus are not those that it was built from")
        if partition and (partition.by, sorted(partition.collections)) != (built.partition, sorted(built.collections)):
            has, asked = ", ".join(built.collections), ", ".join(partition.collections)
            difference = f"it has {has} (by {built.partition}), and the settings name {asked} (by {partition.by})"
            raise _refusal(folder, "partition", difference)
        return cls(folder, wanted if embedder is not None else None)


def _refusal(folder: Path, what: str, difference: str) -> InputError:
    remedy = "build it again, or correct the settings"
    return InputError(f"the index {display_path(folder)} has another {what}: {difference}; {remedy}")
