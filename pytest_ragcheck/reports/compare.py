"""Two reports, case by case."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from ..errors import InputError
from ..scoring.grouping import group_of
from ..scoring.statistics import difference, holm, too_small
from ..text.wording import count, first_few, first_lines, one_line
from .contents import CaseReport, Change, Contents
from .significance import p_cells, p_header, p_notes
from .tables import aligned, key_measures, span


class NamedReport(NamedTuple):
    """A report, and what to call it."""

    name: str
    report: Contents

    @property
    def scored(self) -> dict[str, CaseReport]:
        """The cases that have measures, by id."""
        return {case.id: case for case in self.report.cases if case.measures}


class _CasePair(NamedTuple):
    """One case in both reports."""

    old: CaseReport
    new: CaseReport

    def change(self, measure: str) -> float:
        """How far the measure rose."""
        return self.new.measures[measure] - self.old.measures[measure]


def comparison(before: NamedReport, after: NamedReport) -> Iterator[str]:
    """Lines on the change in each origin's means, and on the cases lost and gained."""
    for side in (before, after):
        if not side.report.has_cases:
            remedy = f"compare runs made with --rag-cases, or see its checks with: rag-cases report {side.name}"
            raise InputError(f"{side.name} holds no cases, and reports are compared case by case; {remedy}")
    old_cases = before.scored
    new_cases = after.scored
    pairs = []
    relabelled = []
    for id, new in new_cases.items():
        if id in old_cases and old_cases[id].label == new.label:
            pairs.append(_CasePair(old_cases[id], new))
        elif id in old_cases:
            relabelled.append(id)
    measures = _shared_measures(pairs, min(before.report.k, after.report.k))
    if not pairs or not measures:
        raise InputError(f"{before.name} and {after.name} share no case and measure; compare runs of one suite")
    for origin in sorted({pair.new.origin for pair in pairs}):
        yield from _origin(origin, [pair for pair in pairs if pair.new.origin == origin], measures)
    yield from _uncompared(f"only in {before.name}", [id for id in old_cases if id not in new_cases])
    yield from _uncompared(f"only in {after.name}", [id for id in new_cases if id not in old_cases])
    yield from _uncompared("relabelled", relabelled)
    for side in (before, after):
        if side.report.partial:
            yield f"{side.name} is of a partial run"
        errors = sum(1 for case in side.scored.values() if case.error)
        if errors:
            yield f"in {side.name}, {count(errors, 'case')} met an error and count as 0"


def _shared_measures(pairs: Sequence[_CasePair], k: int) -> list[str]:
    shared = []
    for name in dict.fromkeys([*key_measures(k), f"R@{k}"]):
        if all(name in pair.old.measures and name in pair.new.measures for pair in pairs):
            shared.append(name)
    return shared


def _uncompared(reason: str, ids: Sequence[str]) -> Iterator[str]:
    if ids:
        yield f"{reason}, and not compared: {first_few(ids, 10)}"


def _origin(origin: str, pairs: Sequence[_CasePair], measures: Sequence[str]) -> Iterator[str]:
    groups = [group_of(pair.new.id, pair.new.group) for pair in pairs]
    differences = []
    for name in measures:
        differences.append(difference([pair.change(name) for pair in pairs], groups))
    corrected = holm([found.p for found in differences])
    changes = {}
    for name, found, p_corrected in zip(measures, differences, corrected, strict=True):
        changes[name] = Change(name, found.mean, found.interval, found.p, p_corrected)
    rows = [[f"{origin} (n={len(pairs)})", "before", "after", "change", "95% interval", *p_header(len(measures))]]
    for name, change in changes.items():
        old = fmean(pair.old.measures[name] for pair in pairs)
        new = fmean(pair.new.measures[name] for pair in pairs)
        row = [name, f"{old:.3f}", f"{new:.3f}", f"{change.mean:+.3f}", span(change.interval, "+")]
        rows.append(row + p_cells(change, len(measures)))
    yield from aligned(rows)
    yield from p_notes(changes, len(measures), "measures of this table")
    warning = too_small(differences[0], 0)
    if warning:
        yield warning
    recall = _deepest_recall(measures)
    yield from first_lines(f"lost {_movement(pair, recall)}" for pair in pairs if pair.change(recall) < 0)
    yield from first_lines(f"gained {_movement(pair, recall)}" for pair in pairs if pair.change(recall) > 0)
    yield ""


def _deepest_recall(measures: Sequence[str]) -> str:
    for name in reversed(measures):
        if name.startswith("R@"):
            return name
    return measures[0]


def _movement(pair: _CasePair, recall: str) -> str:
    old, new = pair
    values = f"{recall} {old.measures[recall]:.2f} -> {new.measures[recall]:.2f}"
    return f"{one_line(new.id)}: {values}, first gold {old.rank or 'missed'} -> {new.rank or 'missed'}"
