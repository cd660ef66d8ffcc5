"""The dataset, the system and the tokenizer that the settings name."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.dataset import Dataset, Log
from ..core.errors import ConflictError, FormatError, InputWarning
from ..core.extensions import import_named
from ..core.wording import clip
from ..measures.tokens import ESTIMATE, Tokenizer
from ..readers.case_files import read_cases
from ..readers.terms import read_terms
from ..retrievers.cache import CachePart, ResponseCache
from ..retrievers.live import LiveSystem
from ..retrievers.loading import RetrieverSpec, instance_of, load_corpus, stored_run
from ..retrievers.searcher import Searcher
from ..retrievers.systems import Profile, System
from ..settings.values import Settings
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
    log = Log()
    if settings.queries:
        from ..readers.logs import read_log

        # With cases, the map is theirs.
        column = None if cases else next(iter(settings.fields.get("query", ())), None)
        log = read_log(settings.queries, column, settings.passed)
    return Dataset(cases, corpus, terms, log)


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
        cache: ResponseCache,
        progress: TextIO | None,
        rival: str | None = None,
        built_like: Path | None = None,
    ) -> None:
        """For a `rival`, `built_like` is the index under test, which the reference retriever builds its own like."""
        self._settings = settings
        self._dataset = dataset
        self._corpus = dataset.corpus
        self._cache = cache
        self._progress = progress
        self._is_rival = rival is not None
        # A Dask worker is sent these, and counts no tokens.
        sent = settings.replace(tokenizer=None)
        self._spec = RetrieverSpec(sent, dataset.terms.lists, tuple(settings.import_folders), built_like)
        self._cluster = None
        if settings.scheduler:
            from ..retrievers.cluster import Cluster

            self._cluster = Cluster(self._spec, cache.run, rival)
        self._rivals_makers: list[SystemMaker] = []
        self._searchers: list[Searcher] = []

    def from_settings(self) -> System:
        """The stored run or the retriever that the settings name, or else the reference retriever."""
        if self._settings.run or self._settings.retriever:
            self._refuse_reference_settings()
        if self._settings.run:
            return stored_run(self._settings.run, self._cache, self._dataset, self._settings.hits)
        connect = self._cluster.connect if self._cluster else None
        return self._live(self._spec.make(self._corpus, connect))

    def stand_in(self, name: str) -> System:
        """A system that is never asked, for a run that has no retriever."""
        return System(Profile(name), self._cache)

    def from_object(self, retriever: Any, name: str | None = None) -> LiveSystem:
        """A retriever that a fixture or a caller gave."""
        self._refuse_reference_settings()
        return self._live(Searcher.under(self._settings, retriever, name))

    def from_argument(self, retriever: Any) -> LiveSystem:
        """A function, object or class that was passed to `evaluate()`. It exists in this process alone."""
        if self._settings.scheduler:
            raise ConflictError('Dask workers cannot use a retriever of this process; name it as "module:name"')
        return self.from_object(instance_of(retriever, clip(repr(retriever), 60)))

    def for_rival(
        self, name: str, settings: Settings, corpus: Corpus | None, built_like: Path | None = None
    ) -> "SystemMaker":
        """The maker of another system in the same run, with its own settings and perhaps its own corpus."""
        dataset = replace(self._dataset, corpus=corpus or self._corpus)
        cache = CachePart(self._cache, name)
        maker = SystemMaker(settings, dataset, cache, self._progress, rival=name, built_like=built_like)
        self._rivals_makers.append(maker)
        return maker

    def end_services(self) -> str | None:
        """End every service's connections and processes. Returns why one's answers cannot be trusted, if that is so."""
        faults = [searcher.close() for searcher in self._searchers]
        if self._cluster:
            faults.append(self._cluster.release())
        faults += [maker.end_services() for maker in self._rivals_makers]
        return next(filter(None, faults), None)

    def close(self) -> None:
        """End any service, and disconnect from any cluster."""
        self.end_services()
        if self._cluster:
            self._cluster.close()
        for maker in self._rivals_makers:
            maker.close()

    def _refuse_reference_settings(self) -> None:
        # A rival's settings start as the full system's, and its own retriever never sees these.
        if self._is_rival:
            return
        for setting, _ in self._settings.non_empty():
            if setting.reference_only:
                raise ConflictError(setting.reference_only)

    def _live(self, searcher: Searcher) -> LiveSystem:
        self._searchers.append(searcher)
        return LiveSystem(searcher, self._cache, self._progress, self._settings.concurrency, self._cluster)


def load_tokenizer(settings: Settings) -> Tokenizer:
    """The tokenizer that the settings name. It is tried on a few texts, so a wrong one is refused before the run."""
    given = settings.tokenizer
    if given is None:
        return ESTIMATE
    if isinstance(given, str) and ":" not in given:
        remedy = "name a function of yours that takes a text, such as myapp:tokens"
        raise FormatError(f"the tokenizer {given!r} must read module:name; {remedy}")
    if isinstance(given, str):
        tokenizer = Tokenizer(import_named(given, "the tokenizer", settings.import_folders), given)
    else:
        tokenizer = Tokenizer(given, getattr(given, "__qualname__", type(given).__qualname__))
    tokenizer.check()
    return tokenizer
