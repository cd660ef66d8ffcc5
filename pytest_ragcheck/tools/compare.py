"""rag-cases compare: two JSON reports, case by case.

Cases are paired by id, and only if their query and gold are the same in both. Every figure is worked out again from
those pairs, so a case that was added or relabelled moves no mean.
"""

import shlex
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from ..core.cases import ALL, counted_in
from ..core.errors import MissingError
from ..core.verdicts import MissCause
from ..core.wording import count, first_few, first_lines, one_line
from ..measures.measures import ABSTAIN, TOKENS, budgets_among, headline
from ..measures.moves import Move, Ranks, move_of_abstention, move_of_gold
from ..measures.statistics import Difference, difference, format_p, group_of, holm, too_small
from ..readers.baseline import gold_key
from ..report.data import AT_OWN_K, CaseReport, Change, ReportData
from ..report.plots import recall_ranks
from ..report.tables import (
    BY_TAG,
    aligned,
    key_measures,
    p_cells,
    p_header,
    p_notes,
    span,
    tokens_header,
    what_was_tested,
)


class NamedReport(NamedTuple):
    """A report, and what to call it."""

    name: str
    report: ReportData

    @property
    def cases(self) -> dict[str, CaseReport]:
        """The cases by id."""
        return {case.id: case for case in self.report.cases}

    def value(self, case: CaseReport, measure: str) -> float | None:
        """The value of a measure for one of the report's cases; None if the case has none."""
        if measure == str(ABSTAIN):
            return None if case.relevant else float(_abstained(case))
        if measure.endswith("@k"):
            measure = f"{measure[:-1]}{self.report.k}"
        return case.measures.get(measure)


class _CasePair(NamedTuple):
    """One case in both reports."""

    old: CaseReport
    new: CaseReport


class _Row(NamedTuple):
    """One measure on the cases that have it."""

    before: float
    after: float
    change: Difference


def comparison(before: NamedReport, after: NamedReport) -> Iterator[str]:
    """Lines on the change in the means of each origin, of all and of each tag, and on the cases won and lost."""
    for side in (before, after):
        if not side.report.has_cases:
            remedy = (
                f"compare runs made with --rag-cases, or see its checks with: rag-cases report {shlex.quote(side.name)}"
            )
            raise MissingError(f"{side.name} holds no cases, and reports are compared case by case; {remedy}")
    old_cases = before.cases
    new_cases = after.cases
    pairs = []
    relabelled = []
    for id, new in new_cases.items():
        if id in old_cases and old_cases[id].label == new.label:
            pairs.append(_CasePair(old_cases[id], new))
        elif id in old_cases:
            relabelled.append(id)
    tables = _Tables(before, after, pairs)
    yield f"before: {one_line(before.name)}, {what_was_tested(before.report)}"
    yield f"after:  {one_line(after.name)}, {what_was_tested(after.report)}"
    if before.report.k != after.report.k:
        yield f"{AT_OWN_K} counts all the hits of each; won and lost go by the top k that both have"
    yield ""
    yield from tables.lines()
    yield from _uncompared(f"only in {before.name}", [id for id in old_cases if id not in new_cases])
    yield from _uncompared(f"only in {after.name}", [id for id in new_cases if id not in old_cases])
    yield from _uncompared("relabelled", relabelled)
    for side in (before, after):
        if side.report.partial:
            yield f"{side.name} is of a partial run"
        errors = sum(1 for case in side.report.cases if case.error)
        if errors:
            yield f"in {side.name}, {count(errors, 'case')} met an error and count as 0"


class _Tables:
    """The tables of two reports' shared cases."""

    def __init__(self, before: NamedReport, after: NamedReport, pairs: Sequence[_CasePair]) -> None:
        self._before = before
        self._after = after
        self._pairs = pairs
        self._k = min(before.report.k, after.report.k)
        self._same_tokenizer = len({each.report.tokenizer or each.report.estimate for each in (before, after)}) == 1
        self._measures = [name for name in self._wanted_measures() if self._is_shared(name)]
        if not self._measures:
            raise MissingError(f"{before.name} and {after.name} share no case and measure; compare runs of one suite")

    def lines(self) -> Iterator[str]:
        """The table of each origin with its cases won and lost, then that of all, then that of the tags."""
        origins = sorted({pair.new.origin for pair in self._pairs})
        for origin in origins:
            pairs = [pair for pair in self._pairs if pair.new.origin == origin]
            yield from (*self._table(origin, pairs), *self._moves(pairs), "")
        if len(origins) > 1:
            yield from (*self._table(ALL, _counted_in(ALL, self._pairs)), "")
        yield from self._tags(origins)
        if not self._same_tokenizer:
            yield "the two runs counted tokens in different ways, so those are not compared"

    def _wanted_measures(self) -> list[str]:
        names = [*key_measures(self._k), f"R@{self._k}"]
        if self._before.report.k != self._after.report.k:
            names.append(AT_OWN_K)
        if self._same_tokenizer:
            names += budgets_among(self._after.report.cohorts[ALL].measures)
        return [*dict.fromkeys(names), str(ABSTAIN)]

    def _is_shared(self, measure: str) -> bool:
        pairs = _counted_by(measure, self._pairs)
        return bool(pairs) and all(self._values(pair, measure) for pair in pairs)

    def _values(self, pair: _CasePair, measure: str) -> tuple[float, float] | None:
        old = self._before.value(pair.old, measure)
        new = self._after.value(pair.new, measure)
        if old is None or new is None:
            return None
        return old, new

    def _row(self, measure: str, pairs: Sequence[_CasePair]) -> _Row | None:
        pairs = _counted_by(measure, pairs)
        values = list(filter(None, [self._values(pair, measure) for pair in pairs]))
        if not values or len(values) < len(pairs):
            return None
        groups = [group_of(pair.new.id, pair.new.group) for pair in pairs]
        change = difference([new - old for old, new in values], groups)
        return _Row(fmean(old for old, _ in values), fmean(new for _, new in values), change)

    def _table(self, cohort: str, pairs: Sequence[_CasePair]) -> Iterator[str]:
        found = {}
        for name in self._measures:
            row = self._row(name, pairs)
            if row is not None:
                found[name] = row
        if not found:
            return
        n = sum(1 for pair in pairs if pair.new.relevant) or len(pairs)
        table = [[f"{cohort} (n={n})", "before", "after", "change", "95% interval", *p_header(len(found))]]
        changes = {}
        for (name, row), p_corrected in zip(found.items(), holm([row.change.p for row in found.values()]), strict=True):
            changes[name] = Change(name, row.change.mean, row.change.interval, row.change.p, p_corrected)
            table.append([name, *_cells(row), *p_cells(changes[name], len(found))])
        tokens = self._row(f"{TOKENS}@k", pairs)
        if tokens is not None and self._same_tokenizer:
            header = tokens_header(self._before.report, self._after.report)
            table.append([header, f"{tokens.before:,.0f}", f"{tokens.after:,.0f}", f"{tokens.change.mean:+,.0f}"])
        yield from aligned(table)
        yield from p_notes(changes, len(found), "measures of this table")
        warning = too_small(next(iter(found.values())).change, 0)
        if warning:
            yield warning

    def _tags(self, origins: Sequence[str]) -> Iterator[str]:
        tags: set[str] = set()
        for pair in self._pairs:
            tags.update(pair.new.tags)
        leads = [*budgets_among(self._measures)[:1], str(headline(self._k)), str(ABSTAIN)]
        table = [["tag", "measure", "before", "after", "change", "95% interval", "p", "won", "lost"]]
        for tag in sorted(tags.difference(origins)):
            pairs = _counted_in(tag, [pair for pair in self._pairs if tag in pair.new.tags])
            moves = [self._move(pair) for pair in pairs]
            tally = [str(moves.count(Move.WON)), str(moves.count(Move.LOST))]
            for measure in leads:
                row = self._row(measure, pairs)
                if row is not None:
                    label = f"{tag} (n={len(_counted_by(measure, pairs))})"
                    table.append([label, measure, *_cells(row), format_p(row.change.p), *tally])
                    break
        if len(table) > 1:
            yield from (*aligned(table), BY_TAG, "")

    def _moves(self, pairs: Sequence[_CasePair]) -> Iterator[str]:
        for word, move in (("lost", Move.LOST), ("won", Move.WON)):
            moved = [pair for pair in pairs if self._move(pair) is move]
            # Gold that left the top k, or entered it, matters more than gold that moved within it.
            moved.sort(key=lambda pair: -abs(self._recall(pair.new) - self._recall(pair.old)))
            yield from first_lines([f"{word} {self._movement(pair)}" for pair in moved])

    def _move(self, pair: _CasePair) -> Move:
        old, new = pair
        if not new.relevant:
            return move_of_abstention(_abstained(old), _abstained(new))
        old_ranks = _known_ranks(old)
        new_ranks = _known_ranks(new)
        if len(old_ranks) < len(old.relevant) or len(new_ranks) < len(new.relevant):
            entries = len(new.relevant)
            return move_of_gold(_ranks_from_recall(old, entries), _ranks_from_recall(new, entries), self._k)
        return move_of_gold([old_ranks.get(key) for key in new_ranks], list(new_ranks.values()), self._k)

    def _recall(self, case: CaseReport) -> float:
        return case.measures.get(f"R@{self._k}", 0.0)

    def _movement(self, pair: _CasePair) -> str:
        old, new = pair
        if not new.relevant:
            return f"{one_line(new.id)}: unanswerable, {count(len(old.hits), 'hit')} -> {count(len(new.hits), 'hit')}"
        values = f"R@{self._k} {self._recall(old):.2f} -> {self._recall(new):.2f}"
        line = f"{one_line(new.id)}: {values}, first gold {old.rank or 'missed'} -> {new.rank or 'missed'}"
        if new.why is not None and new.why.cause is not MissCause.UNKNOWN:
            line += f"; {one_line(new.why.heading)}"
        return line


def _counted_in(cohort: str, pairs: Sequence[_CasePair]) -> list[_CasePair]:
    return counted_in(cohort, pairs, lambda pair: pair.new.origin)


def _counted_by(measure: str, pairs: Sequence[_CasePair]) -> list[_CasePair]:
    return [pair for pair in pairs if bool(pair.new.relevant) != (measure == str(ABSTAIN))]


def _cells(row: _Row) -> list[str]:
    return [f"{row.before:.3f}", f"{row.after:.3f}", f"{row.change.mean:+.3f}", span(row.change.interval, "+")]


def _abstained(case: CaseReport) -> bool:
    return not case.hits and not case.error


def _known_ranks(case: CaseReport) -> dict[str, int | None]:
    """The rank of each relevant entry that the report tells of, by its key, as entries may be written in any order."""
    ranks = zip(case.relevant, case.gold_ranks, strict=True)
    return {gold_key(entry): rank for entry, rank in ranks if not isinstance(rank, str)}


def _ranks_from_recall(case: CaseReport, entries: int) -> Ranks:
    """The ranks at which the case's recall rises. They tell where its gold is, though not which entry is where."""
    recalls = {rank: case.measures[f"R@{rank}"] for rank in recall_ranks(case.measures)}
    ranks = []
    for found in range(1, entries + 1):
        ranks.append(next((rank for rank, recall in recalls.items() if recall * entries > found - 0.5), None))
    return ranks


def _uncompared(reason: str, ids: Sequence[str]) -> Iterator[str]:
    if ids:
        yield f"{reason}, and not compared: {first_few(ids, 10)}"
