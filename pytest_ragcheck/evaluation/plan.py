"""The plan of a run: the features that its settings turn on, and their checks. Making it calls no retriever."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pkgutil import resolve_name
from typing import TypeVar

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.dataset import Dataset
from ..core.errors import ConflictError, MissingError, Problems
from ..core.files import display_path
from ..core.wording import count
from ..measures.measures import Measure, reported_measures, token_counts
from ..measures.tokens import Tokenizer
from ..retrievers.systems import System
from ..settings.declarations import declarations
from ..settings.values import Settings
from .feature import Check, Feature
from .inputs import SystemMaker, load_tokenizer
from .run_info import start_time

SomeFeature = TypeVar("SomeFeature", bound=Feature)


@dataclass(frozen=True)
class Plan:
    """The settings, the dataset, and what is to be checked."""

    settings: Settings
    dataset: Dataset
    features: tuple[Feature, ...]
    checks: tuple[Check, ...]
    tokenizer: Tokenizer
    started: datetime
    # In a run with no retriever, the name of what its one feature tests.
    alone: str | None = None

    def feature(self, kind: type[SomeFeature]) -> SomeFeature:
        """The feature of this class, which must be on."""
        return next(feature for feature in self.features if isinstance(feature, kind))

    @cached_property
    def named_measures(self) -> list[Measure]:
        """The measures that the settings name, as in gates and expectations."""
        return [measure for feature in self.features for measure in feature.measures]

    def measures_at(self, k: int) -> list[Measure]:
        """The measures that the report has for a run at this k, as far as the hits allow."""
        return reported_measures(k, [*token_counts(k), *self.named_measures])

    def shrinkage(self, corpus: Corpus | None) -> str | None:
        """What to say of stale labels, in place of blaming them, if the corpus is smaller than at the baseline."""
        before = max((feature.passages_before or 0 for feature in self.features), default=0)
        if corpus is None or len(corpus) >= before:
            return None
        return (
            f"the corpus shrank from {before:,} to {count(len(corpus), 'passage')} since the baseline; "
            "look at the ingest first (source_text shows lost text, given --rag-sources) or, if that is meant, "
            "move or drop the gold that is gone, and run pytest with --rag-update-baseline"
        )

    def system(self, maker: SystemMaker) -> System:
        """The system that the settings name. If a feature runs alone, it is one that answers nothing."""
        return maker.from_settings() if self.alone is None else maker.stand_in(self.alone)

    def load(self, maker: SystemMaker, object_is_tested: bool) -> None:
        """Let each feature load its own systems, once in each process."""
        for feature in self.features:
            feature.load(maker, object_is_tested)


def make_plan(settings: Settings, dataset: Dataset, object_is_tested: bool = False) -> Plan:
    """The plan, or InputError for settings that do not fit. `object_is_tested` if a caller gave the retriever."""
    _refuse_idle_settings(settings)
    if not dataset.cases:
        _refuse_what_needs_cases(settings)
    _check_within(dataset.cases, settings.k)
    on = [each for each in declarations() if each.feature and each.is_on(settings)]
    has_retriever = dataset.cases or object_is_tested or settings.retriever or settings.index or settings.queries
    alone = [each for each in on if each.can_run_alone and not has_retriever]
    features: list[Feature] = [resolve_name(str(each.feature))(settings, dataset) for each in alone or on]
    checks = [check for feature in features for check in feature.checks]
    checks.sort(key=lambda check: check.kind.position)
    if not checks and not dataset.cases:
        raise MissingError(
            "nothing would be checked: there are no cases, and [health] off names every check; "
            "give --rag-cases, or turn a check on"
        )
    subject = features[0].subject if alone else None
    return Plan(settings, dataset, tuple(features), tuple(checks), load_tokenizer(settings), start_time(), subject)


def _refuse_idle_settings(settings: Settings) -> None:
    for setting, _ in settings.non_empty():
        if setting.needs and not settings[setting.needs]:
            names = [each.flag.name if each.flag else each.key for each in (setting, setting.needs)]
            raise MissingError(f"{names[0]} ({setting.key}) does nothing without {names[1]}; give that, or drop it")


def _refuse_what_needs_cases(settings: Settings) -> None:
    """To leave out what was asked for would pass a run that never checked it."""
    asked: list[str] = []
    for setting, value in settings.non_empty():
        if setting.needs_cases and not (setting.takes_queries and settings.queries):
            asked += setting.needs_cases(value)
    if not asked:
        return
    lines = [f"{what} needs cases" for what in dict.fromkeys(asked)]
    remedy = "this run has no cases; give --rag-cases or, to run the health checks alone, drop what needs them"
    if settings.file:
        remedy += f", or name other settings than {display_path(settings.file)} with --rag-config"
    raise MissingError("\n".join([*lines, remedy]))


def _check_within(cases: Sequence[Case], k: int) -> None:
    problems = Problems()
    for case in cases:
        if case.within and case.within > k:
            problem = f"within is {case.within}, past the {k} hits asked for; lower it or raise k"
            problems.add(case.place, ConflictError(problem))
    problems.raise_any()
