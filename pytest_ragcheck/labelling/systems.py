"""The system whose hits are pooled, made as a run would make it, and the cases that it misses."""

from ..checks.cases import stale_gold
from ..console.commands import say, warn
from ..errors import InputError
from ..evaluation.inputs import SystemMaker
from ..gold.locating import Locator
from ..model.corpus import Corpus
from ..model.dataset import Dataset
from ..running.results import errors_in
from ..running.runs import Run
from ..running.systems import Variant
from ..settings.values import Settings
from ..text.wording import count
from .worklist import Task


def tested_variant(maker: SystemMaker, settings: Settings, of_suite: bool, needed: bool) -> Variant | None:
    """The full system; None if BM25 is to stand alone. A stored run holds nothing for new queries."""
    if settings.retriever or settings.index or (settings.run and of_suite):
        return _variant(maker, settings)
    if settings.corpus is None:
        raise InputError("there are no passages to label; give --corpus PATH, and --retriever MODULE:NAME")
    if not of_suite:
        return None
    say("the settings name no retriever, so the reference retriever is asked, as by pytest; --retriever names yours")
    try:
        return _variant(maker, settings)
    except InputError as error:
        if needed:
            raise
        warn(error)
        return None


def _variant(maker: SystemMaker, settings: Settings) -> Variant:
    system = maker.from_settings()
    system.check(settings.options)
    system.prepare(settings.options)
    return Variant("the full system", system, settings.k, settings.options)


def searched_corpus(dataset: Dataset, settings: Settings, variant: Variant | None) -> Corpus | None:
    """The passages that a run would set the hits against."""
    if variant is not None and variant.system.profile.corpus is not None:
        return variant.system.profile.corpus
    if dataset.corpus is not None:
        return dataset.corpus.split(settings.partition)
    if variant is None:
        return None
    return variant.system.profile.default_corpus.get()


def misses_of(dataset: Dataset, variant: Variant) -> list[Task]:
    """A case that met an error is among them, since it is not known to be a hit. So is one with a stale label."""
    run = Run(dataset, variant)
    results = list(run)
    say(f"{count(sum(result.missed for result in results), 'miss')} in {count(len(results), 'case')} at k={run.k}")
    errors = errors_in(results)
    if errors:
        warn(errors)
    stale = _with_stale_labels(dataset)
    if stale:
        say(f"{count(len(stale), 'case')} with a stale label")
    return [Task(result.case) for result in results if result.missed or result.error or result.case.id in stale]


def _with_stale_labels(dataset: Dataset) -> set[str]:
    """The cases' ids. Such a case fails a run even if its other gold is found."""
    if dataset.corpus is None:
        return set()
    locator = Locator(dataset.corpus)
    return {case.id for case in dataset.cases if stale_gold(case, locator)}
