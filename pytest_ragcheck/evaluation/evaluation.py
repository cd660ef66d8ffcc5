"""A plan, run on a system. pytest and `evaluate()` both ask here for a case's outcome and a check's verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ..core.cases import Case
from ..core.dataset import Dataset
from ..core.errors import AmbiguousError, BadValueError, ConflictError, at
from ..core.hits import Request
from ..core.verdicts import NotChecked, Status, Verdict, Why
from ..core.words import opening
from ..gold.locating import Locator
from ..readers.mapping.field_map import IGNORE
from ..readers.values import as_k, key_of
from ..retrievers.systems import System, Variant
from ..settings.values import Options
from .feature import Check
from .plan import Plan
from .results import Result
from .rules import why_it_fails
from .runs import Run

Shared = TypeVar("Shared")
_Item = TypeVar("_Item")

_WORDS_TO_TRY = 6


class Evaluation:
    """The runs of one system, each made when a case or a check first needs it.

    Attributes:
        run: The cases under the settings' own k and options. Reports call this the full system.
        dataset: The plan's dataset, with the passages that the system really searches.
        locator: Finds gold among those passages; None if they are not known.
        shrinkage: If they are fewer than at the baseline, the line that takes the place of blaming stale labels.
        branches: The branches of a hybrid, by name.
        under_xdist: Whether other processes run items of the same run at the same time.
    """

    def __init__(self, plan: Plan, system: System, under_xdist: bool = False) -> None:
        self.plan = plan
        self.settings = plan.settings
        self.system = system
        self.under_xdist = under_xdist
        self.dataset = _with_searched_corpus(plan, system)
        self.locator = None if self.dataset.corpus is None else Locator(self.dataset.corpus)
        self.shrinkage = plan.shrinkage(self.dataset.corpus)
        self.branches = {}
        if system.can_search:
            self.branches = {**system.profile.branches, **self.settings.branches}
        full = Variant("the full system", system, self.settings.k, self.settings.options)
        self.run = Run(self.dataset, full, plan.tokenizer)
        self._runs = {full.key: self.run}
        self._shared: dict[Callable[..., Any], Any] = {}

    @property
    def known_results(self) -> list[Result]:
        """The full system's results for the cases that have been retrieved so far, in any process."""
        return self.run.known_results(self.dataset.cases)

    def shared(self, make: Callable[["Evaluation"], Shared]) -> Shared:
        """The value of `make(evaluation)`, which is called only the first time. It is how checks share their work."""
        if make not in self._shared:
            self._shared[make] = make(self)
        value: Shared = self._shared[make]
        return value

    def validate(self) -> None:
        """Raise InputError for anything in the plan that the system or its corpus cannot serve."""
        self.system.check(self.run.options)
        for feature in self.plan.features:
            feature.validate(self)
        self.dataset.check_collections()
        self._require_inputs_to_be_passed()
        for variant in self._other_variants():
            with at(variant.name):
                _validate(variant)

    def prepare(self) -> None:
        """Let the systems do their slow work, such as building an index, before anything waits for them."""
        for variant in (self.run.variant, *self._other_variants()):
            variant.system.prepare(variant.options)

    def watch_for_outage(self, cases: Sequence[Case]) -> None:
        """Have the system raise Outage if it answers nothing. It is tried on a few of these cases, or else passages."""
        requests = [case.request for case in _a_few(cases)]
        if not cases and self.dataset.corpus is not None:
            for passage in _a_few(self.dataset.corpus.passages):
                # Some retrievers serve nobody without a scope.
                scope = (passage.collection,) if passage.collection and self.system.profile.names_scope else None
                requests.append(Request(opening(passage.content, _WORDS_TO_TRY), scope))
        self.system.watch(requests, self.run.variant)

    def failure(self, result: Result, checks: Sequence[Check]) -> str | None:
        """Why a case fails, or None if it passes. `checks` are sure to give their verdicts, and may cover its miss."""
        covered = result.missed and any(check.covers and check.covers(result.case) for check in checks)
        return why_it_fails(result, self.locator, covered, self.shrinkage)

    def verdict(self, check: Check) -> Verdict:
        """Make one check."""
        try:
            return check.run(self)
        except NotChecked as reason:
            return Verdict(Status.NOT_CHECKED, str(reason))

    def after_cases(self, cases: Sequence[Case]) -> None:
        """Let the features make their further searches for these cases, while the retriever is there."""
        for feature in self.plan.features:
            feature.after_cases(self, cases)

    def why(self, result: Result, may_search: bool = True) -> Why | None:
        """Why the case missed or lost gold; None if it did neither."""
        if len(result.judged.credits) == len(result.judged.grades):
            return None
        for feature in self.plan.features:
            why = feature.explain(self, result, may_search)
            if why is not None:
                return why
        return None

    def run_with(self, name: str, options: Options) -> Run:
        """The run of the system with these options changed. `name` is what an error calls it."""
        variant = self.run.variant.changed(name, options)
        if variant.key not in self._runs:
            self._runs[variant.key] = Run(self.dataset, variant, self.plan.tokenizer)
        return self._runs[variant.key]

    def users_run(self, options: Options) -> Run:
        """A run with changed options for a user's own test. It raises on an error, which no check would report."""
        if options and not self.system.can_search:
            raise ConflictError("a stored run cannot be run again with other options; give a retriever")
        variant = self.run.variant.changed("a test's variant", options)
        _validate(variant)
        return Run(self.dataset, variant, self.plan.tokenizer, strict=True)

    def _other_variants(self) -> list[Variant]:
        variants = [variant for feature in self.plan.features for variant in feature.variants(self)]
        for name, branch in self.branches.items():
            variants.append(self.run.variant.changed(f"the branch {name}", branch.options))
        return variants

    def _require_inputs_to_be_passed(self) -> None:
        """A filter or a user that the cases have, and the retriever takes, is one that production would give it."""
        settings = self.settings
        accounted_for = {
            key_of(name) for name in (*settings.passed, *settings.options, *settings.fields.get(IGNORE, ()))
        }
        unused = {key_of(name): name for name in self.system.profile.parameters if key_of(name) not in accounted_for}
        if not unused:
            return
        for case in self.dataset.cases:
            for field, value in case.meta.items():
                name = unused.get(key_of(field))
                if name is not None and value is not None:
                    remedy = f"give --rag-pass {name} or, if production does not pass it, --rag-field ignore={name}"
                    raise AmbiguousError(f"{case.place}: the case has {field}, which the retriever takes; {remedy}")


def _a_few(items: Sequence[_Item]) -> list[_Item]:
    """Up to six from all over the list. Two are neighbours, since a file's rows may alternate between kinds.

    The first is among them, so that no xdist worker stops a run that would go on in one process.
    """
    size = len(items)
    positions = dict.fromkeys([0, size - 1, size // 2, size // 2 + 1, size // 4, size * 3 // 4])
    return [items[position] for position in positions if 0 <= position < size]


def _with_searched_corpus(plan: Plan, system: System) -> Dataset:
    """The dataset with the passages that the system says it searches, or else the given ones in their collections."""
    corpus = system.profile.corpus
    if corpus is None and plan.dataset.corpus is not None:
        corpus = plan.dataset.corpus.split(plan.settings.partition)
    if corpus is None:
        corpus = system.profile.default_corpus.get()
    if corpus is plan.dataset.corpus:
        return plan.dataset
    return replace(plan.dataset, corpus=corpus)


def _validate(variant: Variant) -> None:
    if type(variant.k) is not int:
        raise BadValueError(f"k must be a whole number, not {variant.k!r}")
    as_k(variant.k, "k")
    variant.system.check(variant.options)
