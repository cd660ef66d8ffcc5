"""The baseline check, and bringing the baseline up to date."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from ..files import display_path
from ..formats.baseline import Baseline, Record, gold_key, label_of, read_baseline
from ..model.cases import Case
from ..running.runner import Runner
from ..running.runs import Result, answerable, groups_of
from ..scoring.statistics import difference, stated, too_small
from ..settings.values import Tolerance
from ..text.wording import clip, count, first_few, first_lines
from .verdict import EPSILON, Verdict, errors_in

_LOCK_IN = "run pytest again with --rag-update-baseline"


@dataclass(frozen=True)
class Pair:
    old: Record
    new: Record
    result: Result

    @property
    def delta(self) -> float:
        return self.new.recall - self.old.recall

    @property
    def slipped(self) -> bool:
        return self.delta == 0 and sum(filter(None, self.new.ranks.values())) > sum(
            filter(None, self.old.ranks.values())
        )


class BaselineCheck:
    def __init__(self, runner: Runner, path: Path, update: bool) -> None:
        self.path = path
        self._runner = runner
        self._update = update
        self._k = runner.base.k
        self._stored = Baseline(self._k, {}) if update and not path.exists() else read_baseline(path)
        if self._stored.k != self._k and not update:
            remedy = f"run with --rag-k={self._stored.k}, or record it again with --rag-update-baseline"
            raise InputError(
                f"{display_path(path)} was made at k={self._stored.k}, and this run has k={self._k}; {remedy}"
            )
        folder = path.parent.resolve()
        self._files = {f: Path(os.path.relpath(f.resolve(), folder)).as_posix() for f in runner.settings.cases}
        self._cases = {case.id: case for case in runner.cohorts.cases if not case.unanswerable}

    @property
    def origins(self) -> list[str]:
        removed = () if self._update else self._removed()
        return sorted({case.origin for case in self._cases.values()} | {record.origin for record in removed})

    def covers(self, case: Case) -> bool:
        return self._update or self._recorded(case)

    def _recorded(self, case: Case) -> bool:
        """A case that is new or relabelled has no record to be held to."""
        record = self._stored.records.get(case.id)
        return record is not None and record.label == label_of(case)

    def check(self, origin: str) -> Verdict:
        members = self._runner.run().results([case for case in self._runner.cohorts.cases if case.origin == origin])
        results, records = answerable(members), self._stored.records
        if errors := errors_in(members):
            return Verdict("failed", errors + ("; their records are left as they were" if self._update else ""))
        pairs = [Pair(records[each.case.id], self._record(each), each) for each in results if self._recorded(each.case)]
        if self._update:
            lost = [each.new.id for each in pairs if each.delta < 0 and self._stored.k == self._k]
            accepted = f", with the loss of gold in {first_few(lost, 10)}" if lost else ""
            return Verdict("passed", f"recording {count(len(results), 'case')} in {display_path(self.path)}{accepted}")
        uncompared = [each.case.id for each in results if not self._recorded(each.case)]
        changes = {
            "added": [id for id in uncompared if id not in records],
            "relabelled": [id for id in uncompared if id in records],
            "removed": [record.id for record in self._removed() if record.origin == origin],
        }
        notes = [f"{word}, and not compared: {first_few(ids, 10)}" for word, ids in changes.items() if ids]
        if not pairs:
            lines = [f"no {origin} case can be compared with the baseline; {_LOCK_IN}", *notes]
            return Verdict("not_checked", "\n".join(lines), changes)
        return _compare(pairs, self._runner.settings.tolerance, notes, changes)

    def updated(self, complete: bool) -> Baseline:
        """The baseline with this run's results. Only a complete run drops the records of removed cases."""
        known = self._runner.run().results(list(self._cases.values()), retrieve=False)
        fresh = {each.case.id: self._record(each) for each in known if not each.error}
        kept = {id: record for id, record in self._stored.records.items() if id not in fresh}
        if complete and len(fresh) == len(self._cases):
            for record in self._removed():
                del kept[record.id]
        if kept and self._stored.k != self._k:
            remedy = "run every case, with no error, to change its k"
            raise InputError(
                f"{display_path(self.path)} was made at k={self._stored.k} and is left as it was; {remedy}"
            )
        return Baseline(self._k, kept | fresh)

    def _removed(self) -> list[Record]:
        gone = [record for record in self._stored.records.values() if record.id not in self._cases]
        unread = {
            r.file for r in gone if r.file not in self._files.values() and os.path.exists(self.path.parent / r.file)
        }
        return [record for record in gone if record.file not in unread]

    def _record(self, result: Result) -> Record:
        case = result.case
        ranks = dict(sorted((gold_key(entry), rank) for entry, rank in result.gold_ranks.items()))
        return Record(case.id, case.origin, ranks, label_of(case), self._files[case.file])


def _compare(pairs: Sequence[Pair], tolerance: Tolerance, notes: list[str], changes: dict[str, list[str]]) -> Verdict:
    lost, gained = [each for each in pairs if each.delta < 0], [each for each in pairs if each.delta > 0]
    found = difference([each.delta for each in pairs], groups_of([each.result for each in pairs]))
    allowed = 0 if tolerance == Tolerance() else tolerance.lost
    too_many = allowed is not None and len(lost) > allowed
    too_far = tolerance.drop is not None and -found.mean > tolerance.drop + EPSILON
    old = sum(each.old.recall for each in pairs) / len(pairs)
    mean = f"R@{pairs[0].result.k} {old:.3f} -> {abs(old + found.mean):.3f}"
    summary = f"{len(lost)} of {count(len(pairs), 'case')} lost gold, {len(gained)} gained; {mean}"
    lines = [f"{summary}, {stated(found)}" if lost or gained else summary]
    lines += first_lines(map(_loss, lost))
    if lost and tolerance != Tolerance():
        limits = ", ".join(f"{key} = {value:g}" for key, value in vars(tolerance).items() if value is not None)
        lines.append(f"this is {'past' if too_many or too_far else 'within'} the tolerance ({limits})")
        lines += filter(None, [too_small(found, tolerance.drop) if tolerance.drop else None])
    if gained:
        lines.append(f"gained: {first_few((each.new.id for each in gained), 10)}")
    if slipped := [each.new.id for each in pairs if each.slipped]:
        lines.append(f"gold moved down within the top k, which fails nothing: {first_few(slipped, 10)}")
    lines += notes
    if too_many or too_far:
        lines.append(f"fix the retriever or, if the loss is meant, {_LOCK_IN}")
    elif gained or notes:
        lines.append(f"to lock this in, {_LOCK_IN}")
    data = {"lost": [each.new.id for each in lost], "gained": [each.new.id for each in gained], **changes}
    data_with_test = {**data, "difference": found.mean, "interval": found.interval, "p": found.p}
    return Verdict("failed" if too_many or too_far else "passed", "\n".join(lines), data_with_test)


def _loss(pair: Pair) -> str:
    result = pair.result
    lines = [f'lost {result.case.id}: "{clip(result.case.query)}"']
    for key, rank in pair.old.ranks.items():
        if rank and not pair.new.ranks.get(key):
            lines.append(f"  {clip(key)}: rank {rank} -> not in the top {result.k}")
    credited = {rank for rank, _ in result.judged.credits}
    above = [hit.id for rank, hit in enumerate(result.hits, 1) if rank not in credited]
    return "\n".join([*lines, f"  now above it: {first_few(above, 5) or 'nothing was returned in its place'}"])
