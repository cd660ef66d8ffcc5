"""A suite's inputs, and the runs made on them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from ..errors import InputError, Problems, suggest
from ..files import display_path
from ..formats.cases import read_cases
from ..formats.corpus import read_corpus
from ..formats.terms import read_terms
from ..formats.values import as_whole
from ..model.cases import Case
from ..model.corpus import Corpus
from ..model.gold import Gold
from ..model.terms import TermList
from ..scoring.locating import Locator
from ..settings.values import Options, Settings
from .answers import Answer, Question
from .description import Description
from .fetching import Fetcher, Variant
from .loading import Recipe
from .runs import Cohorts, Run
from .searcher import Searcher
from .store import Store
from .stored import StoredRun


class Runner:
    def __init__(self, settings: Settings, store: Store | None = None, progress: TextIO | None = None) -> None:
        self.settings = settings
        self.cohorts = Cohorts(read_cases(settings.cases))
        self.terms = read_terms(settings.terms)
        self.stored = StoredRun(settings.run) if settings.run else None
        self.base = Variant(settings.k, settings.options)
        self._recipe = Recipe(settings, self.terms.lists)
        self.fetcher = Fetcher(self._recipe, store or Store(), progress)
        self._given_corpus = read_corpus(settings.corpus) if settings.corpus else None
        self.corpus: Corpus | None = self._given_corpus and self._given_corpus.split(settings.partition)
        self._runs: dict[str, Run] = {}
        for path in settings.lancedb:
            if not path.is_dir():
                raise InputError(f"{display_path(path)}: no such folder; --rag-lancedb names a LanceDB database")

    def load_retriever(self) -> None:
        """Use the retriever that the settings name, or else the reference retriever."""
        self.use(self._recipe.make(self._given_corpus, self.fetcher.connect if self.settings.scheduler else None))

    def use(self, searcher: Searcher) -> None:
        searcher.check(self.base.options)
        self.fetcher.searcher = searcher
        if (own := searcher.description.corpus) is not None and own is not self.corpus:
            self.corpus = own
            vars(self).pop("locate", None)

    @property
    def description(self) -> Description:
        return self.fetcher.searcher.description if self.fetcher.searcher else Description()

    @property
    def name(self) -> str:
        if self.stored:
            return f"the stored run {self.stored.name}"
        return self.fetcher.searcher.name if self.fetcher.searcher else "the rag_retriever fixture"

    @property
    def branches(self) -> Mapping[str, Options]:
        return {} if self.stored else {**self.description.branches, **self.settings.branches}

    @property
    def databases(self) -> Mapping[str, Path | Any]:
        return {**self.description.databases(), **{display_path(path): path for path in self.settings.lancedb}}

    @cached_property
    def locate(self) -> Locator | None:
        return None if self.corpus is None else Locator(self.corpus)

    def stale(self, case: Case) -> list[Gold]:
        """The case's relevant gold that the corpus does not hold."""
        return [entry for entry in case.relevant if not self.locate(entry)] if self.locate else []

    def check_collections(self) -> None:
        """Raise InputError if a scope or a term list names a collection that the corpus lacks."""
        if self.corpus is None:
            return
        known, problems = self.corpus.collections, Problems()
        named: list[tuple[Case | TermList, str]] = [
            *((case, name) for case in self.cohorts.cases for name in case.scope or ()),
            *((each, each.collection) for each in self.terms.lists if each.collection),
        ]
        for holder, name in named:
            if name not in known:
                remedy = suggest(name, known) if known else 'give its passages a "collection"'
                problems.add(holder.place, f"the corpus has no collection {name!r}; {remedy}")
        problems.raise_any()

    def check(self, options: Options) -> None:
        """Raise InputError unless the base run can be changed by these options."""
        if "k" in options and type(options["k"]) is not int:
            raise InputError(f"k must be a whole number, not {options['k']!r}")
        variant = self.base.changed(options)
        as_whole(variant.k, "k", 1)
        if self.stored and options:
            raise InputError("a stored run cannot be run again with other options; give a retriever")
        if self.fetcher.searcher:
            self.fetcher.searcher.check(variant.options)

    def run(self, options: Options | None = None) -> Run:
        """The full system, or the variant with these options changed."""
        variant = self.base.changed(options) if options else self.base
        if (key := variant.key) not in self._runs:
            self._runs[key] = Run(self, variant)
        return self._runs[key]

    def answers(self, cases: Sequence[Case], variant: Variant, retrieve: bool) -> Sequence[Answer | None]:
        if self.stored:
            answers = [self.stored.answer(case, variant.k) for case in cases]
            if retrieve and any(answer.error for answer in answers):
                self.fetcher.store.settle("stored_error", True)
            return answers
        questions = [Question(case.query, case.scope) for case in cases]
        return (self.fetcher.ask if retrieve else self.fetcher.known)(questions, variant)
