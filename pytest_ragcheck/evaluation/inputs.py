"""The dataset and the system that the settings name.

The tokenizer that the settings name.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TextIO

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.dataset import Dataset
from ..core.errors import InputError, InputWarning, at
from ..core.extensions import import_named
from ..core.files import display_path
from ..core.wording import clip
from ..features.variants.rivals import RivalSystem
from ..measures.tokens import ESTIMATE, Tokenizer
from ..readers.case_files import read_cases
from ..readers.terms import read_terms
from ..retrievers.cache import CachePart, ResponseCache
from ..retrievers.live import LiveSystem
from ..retrievers.loading import RetrieverSpec, instance_of, load_corpus
from ..retrievers.searcher import Searcher
from ..retrievers.systems import System
from ..settings.values import Settings, SystemSetting
from .runs import ignoring_own_ids


def read_dataset(settings: Settings, cases: Sequence[Case] | None = None, corpus: Corpus | None = None) -> Dataset:
    """The dataset in the settings' files. Cases or a corpus that are given here take the place of theirs."""
    if cases is None:
        cases = ()
        if settings.cases:
            cases = read_cases(settings.cases, settings.case_map)
    if settings.ignore_identical_ids:
        cases = ignoring_own_ids(cases, True)
    terms = read_terms(settings.terms)
    if corpus is None and settings.corpus:
        corpus = load_corpus(settings.corpus, settings.import_folders, settings.passages)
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

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        store: ResponseCache,
        progress: TextIO | None,
        rival: str | None = None,
    ) -> None:
        self._settings = settings
        self._dataset = dataset
        self._corpus = dataset.corpus
        self._store = store
        self._progress = progress
        # A worker is sent the recipe, and needs neither of these.
        sent = replace(settings, systems={}, tokenizer=None)
        self._recipe = RetrieverSpec(sent, dataset.terms.lists, tuple(settings.import_folders))
        self._cluster = None
        if settings.scheduler:
            from ..retrievers.cluster import Cluster

            self._cluster = Cluster(self._recipe, store.run, rival)
        self._rivals_makers: list[SystemMaker] = []

    def from_settings(self) -> System:
        """The stored run or the retriever that the settings name, or else the reference retriever."""
        if self._settings.run or self._settings.retriever:
            self._refuse_prompts()
        if self._settings.run:
            from ..retrievers.stored import StoredSystem

            return StoredSystem(self._settings.run, self._store, self._corpus)
        connect = self._cluster.connect if self._cluster else None
        return self._live(self._recipe.make(self._corpus, connect))

    def from_object(self, retriever: Any, name: str | None = None) -> LiveSystem:
        """A retriever that a fixture or a caller gave."""
        self._refuse_prompts()
        return self._live(Searcher.under(self._settings, retriever, name))

    def rivals(self, beside_object: bool) -> dict[str, RivalSystem]:
        """The rivals, by name. They stand `beside_object` if a fixture or a caller gave the full system."""
        settings = self._settings
        is_reference = not (beside_object or settings.retriever or settings.run)
        rivals = {}
        for name, setting in settings.systems.items():
            with at(f"the system {name}"):
                rivals[name] = self._rival(name, setting, is_reference)
        return rivals

    def close(self) -> None:
        """Disconnect from any cluster."""
        if self._cluster:
            self._cluster.close()
        for maker in self._rivals_makers:
            maker.close()

    def _rival(self, name: str, setting: SystemSetting, beside_reference: bool) -> RivalSystem:
        corpus = None
        passages = self._settings.passages if setting.passages is None else setting.passages
        if setting.corpus:
            corpus = load_corpus(setting.corpus, self._settings.import_folders, passages)
        options = {key: value for key, value in setting.options.items() if key != "k"}
        own = replace(self._settings, retriever=None, run=setting.run, index=None, options=options, prompts={})
        own = replace(own, hits=setting.hits, passages=passages)
        if isinstance(setting.retriever, str) or setting.run:
            maker = self._maker_of(name, replace(own, retriever=setting.retriever), corpus)
            return RivalSystem(maker.from_settings(), corpus)
        if setting.retriever is not None:
            if self._settings.scheduler:
                raise InputError('Dask workers cannot use a retriever of this process; name it as "module:name"')
            retriever = instance_of(setting.retriever, clip(repr(setting.retriever), 60))
            return RivalSystem(self._maker_of(name, own, corpus).from_object(retriever), corpus)
        if beside_reference and corpus is not None:
            options = {**self._settings.options, **options}
            own = replace(own, corpus=setting.corpus, options=options, prompts=self._settings.prompts)
            own = replace(own, like_index=self._settings.index)
            return RivalSystem(self._maker_of(name, own, corpus).from_settings(), corpus, shares_options=True)
        if self._settings.run:
            raise InputError("the stored run under test cannot be run again; give the system a retriever or a run")
        if not setting.options:
            raise InputError("a corpus alone does not change what your retriever searches; give a retriever or a set")
        return RivalSystem(None, corpus)

    def _maker_of(self, name: str, settings: Settings, corpus: Corpus | None) -> "SystemMaker":
        dataset = replace(self._dataset, corpus=corpus or self._corpus)
        maker = SystemMaker(settings, dataset, CachePart(self._store, name), self._progress, rival=name)
        self._rivals_makers.append(maker)
        return maker

    def _refuse_prompts(self) -> None:
        if self._settings.prompts:
            remedy = "drop [prompts] or --rag-prompt, and give them to your own model"
            raise InputError(f"prompts are for the reference retriever, which this run does not test; {remedy}")

    def _live(self, searcher: Searcher) -> LiveSystem:
        return LiveSystem(searcher, self._store, self._progress, self._settings.concurrency, self._cluster)


def load_tokenizer(settings: Settings) -> Tokenizer:
    """It is tried on a few texts, so that a wrong one is refused before the run."""
    given = settings.tokenizer
    if given is None:
        return ESTIMATE
    if isinstance(given, str) and ":" not in given:
        remedy = "name a function of yours that takes a text, such as myapp:tokens"
        raise InputError(f"the tokenizer {given!r} must read module:name; {remedy}")
    if isinstance(given, str):
        tokenizer = Tokenizer(import_named(given, "the tokenizer", settings.import_folders), given)
    else:
        tokenizer = Tokenizer(given, getattr(given, "__qualname__", type(given).__qualname__))
    tokenizer.check()
    return tokenizer
