"""The dataset and the system that the settings name."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from ..errors import InputError, InputWarning
from ..files import display_path
from ..formats.cases import read_cases
from ..formats.terms import read_terms
from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.dataset import Dataset
from ..running.corpus_source import load_corpus
from ..running.dispatch import Dispatcher
from ..running.live import LiveSystem
from ..running.loading import Recipe
from ..running.searcher import Searcher
from ..running.store import Store
from ..running.stored import StoredSystem
from ..running.systems import System
from ..settings.values import Settings


def read_dataset(settings: Settings, cases: Sequence[Case] | None = None, corpus: Corpus | None = None) -> Dataset:
    """The dataset in the settings' files. Cases or a corpus that are given here take the place of theirs."""
    if cases is None:
        cases = ()
        if settings.cases:
            cases = read_cases(settings.cases, settings.passed)
    terms = read_terms(settings.terms)
    if corpus is None and settings.corpus:
        corpus = load_corpus(settings.corpus, settings.import_folders)
    for path in settings.lancedb:
        if not path.is_dir():
            raise InputError(f"{display_path(path)}: no such folder; --rag-lancedb names a LanceDB database")
    return Dataset(cases, corpus, terms)


@contextmanager
def warnings_as_notes() -> Iterator[list[str]]:
    """A list that, once the block ends, holds its warnings about input. They belong in the report."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield notes
    for warning in caught:
        if warning.category is InputWarning and str(warning.message) not in notes:
            notes.append(str(warning.message))


class SystemMaker:
    """Makes the system of one run, and holds what it needs until the run ends."""

    def __init__(self, settings: Settings, dataset: Dataset, store: Store, progress: TextIO | None) -> None:
        self._settings = settings
        self._corpus = dataset.corpus
        self._store = store
        self._progress = progress
        self._recipe = Recipe(settings, dataset.terms.lists, tuple(settings.import_folders))
        self._dispatcher = Dispatcher(self._recipe)

    def from_settings(self) -> System:
        """The stored run or the retriever that the settings name, or else the reference retriever."""
        if self._settings.run or self._settings.retriever:
            self._refuse_prompts()
        if self._settings.run:
            return StoredSystem(self._settings.run, self._store, self._corpus)
        connect = self._dispatcher.connect if self._settings.scheduler else None
        return self._live(self._recipe.make(self._corpus, connect))

    def from_object(self, retriever: Any, name: str | None = None) -> LiveSystem:
        """A retriever that a fixture or a caller gave."""
        self._refuse_prompts()
        return self._live(Searcher.under(self._settings, retriever, name))

    def close(self) -> None:
        """Disconnect from any cluster."""
        self._dispatcher.close()

    def _refuse_prompts(self) -> None:
        if self._settings.prompts:
            remedy = "drop [prompts] or --rag-prompt, and give them to your own model"
            raise InputError(f"prompts are for the reference retriever, which this run does not test; {remedy}")

    def _live(self, searcher: Searcher) -> LiveSystem:
        return LiveSystem(searcher, self._dispatcher, self._store, self._progress)
