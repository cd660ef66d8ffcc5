"""The check of a log: every variant beside the full system on every query, in one pass."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from ...core.cases import ALL
from ...core.dataset import Dataset, LoggedQuery
from ...core.errors import BadValueError, FormatError, MissingError, ReplyError
from ...core.verdicts import Status, Verdict
from ...core.wording import count
from ...evaluation.evaluation import Evaluation
from ...evaluation.feature import Check, Feature, ReportParts
from ...evaluation.outcomes import Outcomes
from ...evaluation.runs import Run
from ...report.data import CaseReport
from ...settings.values import Placed, Settings
from ..gates.means import EPSILON, NUMBER
from ..variants import ABLATIONS, SWEEP, SWEEPS, SYSTEM, SYSTEMS, VARIANTS
from ..variants.comparison import Compared
from ..variants.feature import Variants
from ..variants.figures import bare_report
from ..variants.fit import why_asked_otherwise
from ..variants.sections import Noise
from ..variants.settings import is_about_overlap
from . import QUERIES
from .asking import Answer, answers, example, shuffled
from .likeness import basis_for
from .tally import Tally

# So many queries show how two systems chunk, and are asked again to see how the full system differs from itself.
_SAMPLE = 200
_MOST_CHANGED = 10
# A sweep may have a hundred points.
_MOST_CHANGED_OF_A_POINT = 3
_EXPECT = re.compile(rf"\s*overlap\s*@\s*(\d{{1,9}})\s*>=\s*({NUMBER})\s*", re.IGNORECASE)

_Row = tuple[LoggedQuery, list[Answer]]


class _Expectation(NamedTuple):
    """The least overlap that a variant's top so many should have."""

    cutoff: int
    least: float

    def __str__(self) -> str:
        return f"Overlap@{self.cutoff} >= {self.least:g}"


class Queries(Feature):
    """One check. It fails if a search meets an error, an overlap is not as expected, or an option does nothing."""

    def __init__(self, settings: Settings, dataset: Dataset) -> None:
        if not any([settings[SYSTEMS], settings[ABLATIONS], settings[SWEEPS]]):
            remedy = "give --rag-system NAME=module:name, --rag-ablate or --rag-sweep"
            raise MissingError(f"--rag-queries shows what another system changes, and there is none; {remedy}")
        self._log = shuffled(dataset.log.queries or [LoggedQuery(case) for case in dataset.cases])
        self._expectations: dict[str, list[_Expectation]] = {}
        for name, definition in {**settings[ABLATIONS], **settings[SYSTEMS]}.items():
            k = definition.options.get("k")
            k = min(k, settings.k) if type(k) is int else settings.k
            self._expectations[name] = [_parsed(each, k) for each in definition.expect if is_about_overlap(each.text)]
        self.checks = [Check(QUERIES, ALL, self._check)]

    def report(self, evaluation: Evaluation, outcomes: Outcomes, cases: Sequence[CaseReport]) -> ReportParts:
        """A note on how the log was read."""
        return ReportParts(notes=list(filter(None, [evaluation.dataset.log.account])))

    def _check(self, evaluation: Evaluation) -> Verdict:
        full = evaluation.run
        variants = evaluation.plan.feature(Variants).compared(evaluation)
        if not variants:
            return Verdict(Status.FAILED, "a stored run cannot be run with other options; give --rag-system")
        for name, variant in variants.items():
            if obstacle := why_asked_otherwise(full, variant.run, [logged.case for logged in self._log]):
                return Verdict(Status.FAILED, f"{name} cannot be compared with the full system: {obstacle}")
        errors: dict[str, list[tuple[LoggedQuery, str]]] = {}
        runs = [full, *(each.run for each in variants.values())]
        try:
            rows = _without_errors(answers(runs, self._log), runs, errors)
            sample = list(islice(rows, _SAMPLE))
            tallies = {name: self._tally(evaluation, name, variants, sample) for name in variants}
            for logged, (before, *others) in chain(sample, rows):
                for tally, after in zip(tallies.values(), others, strict=True):
                    tally.add(logged, before.hits, after.hits)
        except ReplyError as error:
            return Verdict(Status.FAILED, f"the systems cannot be compared: {error}")
        noise = _noise(evaluation, sample, errors)
        broken = [_error_line(name, failed, len(self._log)) for name, failed in errors.items()]
        if not sample:
            return Verdict(Status.FAILED, "\n".join(broken))
        if not any(answer.hits for _, each in sample for answer in each):
            broken.append(f"no system returns a hit for {count(len(sample), 'query')}, so nothing was compared")
        if not evaluation.dataset.cases:
            broken += _idle(full, variants, tallies)

        reports = {}
        lines = []
        for name, tally in tallies.items():
            reports[name] = replace(bare_report(variants[name]), queries=tally.as_changes(noise))
            for expectation in self._expectations.get(name, ()):
                found = tally.overlap_at(expectation.cutoff)
                if found >= expectation.least - EPSILON:
                    lines.append(f"{name}: expected {expectation}, and it is {found:.3f}")
                else:
                    broken.append(f"{name}: expected {expectation}, but it is {found:.3f}{_beside(noise, full.k)}")
        lines.insert(0, f"{count(len(variants), 'variant')} beside the full system on {count(len(self._log), 'query')}")
        status = Status.FAILED if broken else Status.PASSED
        return Verdict(status, "\n".join([*broken, *lines]), sections={VARIANTS.key: reports})

    def _tally(
        self, evaluation: Evaluation, name: str, variants: Mapping[str, Compared], sample: Sequence[_Row]
    ) -> Tally:
        variant = variants[name]
        position = list(variants).index(name) + 1
        return Tally(
            basis_for([(each[0].hits, each[position].hits) for _, each in sample]),
            min(evaluation.run.k, variant.run.k),
            [expectation.cutoff for expectation in self._expectations.get(name, ())],
            evaluation.plan.tokenizer,
            _MOST_CHANGED_OF_A_POINT if variant.kind is SWEEP else _MOST_CHANGED,
        )


def _parsed(placed: Placed, k: int) -> _Expectation:
    match = _EXPECT.fullmatch(placed.text)
    if not match:
        raise FormatError(f'{placed.place}: {placed.text!r} must read as "Overlap@10 >= 0.9", with no cohort')
    expectation = _Expectation(int(match[1]), float(match[2]))
    if not 1 <= expectation.cutoff <= k:
        raise BadValueError(f"{placed.place}: {placed.text!r} needs a rank from 1 to {k}, the hits that are asked for")
    if not 0 < expectation.least <= 1:
        raise BadValueError(f"{placed.place}: {placed.text!r} needs a share that is over 0 and at most 1")
    return expectation


def _without_errors(
    rows: Iterator[_Row], runs: Sequence[Run], errors: dict[str, list[tuple[LoggedQuery, str]]]
) -> Iterator[_Row]:
    """The rows that every system answered. The errors of the others are added to `errors`, by system."""
    for logged, each in rows:
        for run, answer in zip(runs, each, strict=True):
            if answer.error:
                errors.setdefault(run.variant.name, []).append((logged, answer.error))
        if not any(answer.error for answer in each):
            yield logged, each


def _error_line(name: str, failed: Sequence[tuple[LoggedQuery, str]], total: int) -> str:
    what = f"{name} met an error on {len(failed):,} of {count(total, 'query')}, which the figures leave out"
    return f"{what}, {example(*failed[0])}"


def _noise(
    evaluation: Evaluation, sample: Sequence[_Row], errors: dict[str, list[tuple[LoggedQuery, str]]]
) -> Noise | None:
    """How the full system differs from itself when it is asked again. A stored run cannot be."""
    full = evaluation.run
    if not evaluation.system.can_search:
        return None
    requests = list(dict.fromkeys(logged.case.request for logged, _ in sample))
    again = dict(zip(requests, evaluation.system.search_all_again(requests, full.variant), strict=True))
    rows = [(logged, [each[0], Answer.of(again[logged.case.request], full)]) for logged, each in sample]
    rows = list(_without_errors(iter(rows), [full, full], errors))
    basis = basis_for([(first.hits, second.hits) for _, (first, second) in rows])
    tally = Tally(basis, full.k, (), evaluation.plan.tokenizer, 0)
    for logged, (first, second) in rows:
        tally.add(logged, first.hits, second.hits)
    return tally.as_noise() if rows else None


def _beside(noise: Noise | None, k: int) -> str:
    if noise is None or noise.overlap == 1:
        return ""
    return f"; asked again, the full system has an Overlap@{k} of {noise.overlap:.3f} with itself"


def _idle(full: Run, variants: Mapping[str, Compared], tallies: Mapping[str, Tally]) -> Iterator[str]:
    """A line for each ablation, sweep or `set` that changes nothing. With cases, their own checks would say so."""
    changed: dict[str, int] = {}
    for name, variant in variants.items():
        if variant.kind is not SYSTEM or variant.run.variant.system is full.variant.system:
            what = f"the sweep of {next(iter(variant.options))}" if variant.kind is SWEEP else name
            changed[what] = changed.get(what, 0) + tallies[name].changed
    for what, number in changed.items():
        if not number:
            yield f"{what} changed no ranking; either the retriever ignores the option, or no query exercises it"
