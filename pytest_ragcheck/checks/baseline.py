"""The baseline check, and bringing the baseline up to date."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import display_path
from ..formats.baseline import Baseline, Record, gold_key, label_of, read_baseline
from ..model.cases import NO_FILE, Case
from ..model.verdicts import Status, Verdict
from ..running.results import Result, answerable, errors_in
from ..settings.values import Tolerance
from ..text.wording import count, first_few
from .regression import Pair, check_pairs


class BaselineCheck:
    """A baseline file, matched with the cases. When `updating`, it is to be recorded anew and holds them to nothing."""

    def __init__(self, path: Path, cases: Sequence[Case], k: int, tolerance: Tolerance, updating: bool) -> None:
        self.path = path
        self.updating = updating
        self._k = k
        self._tolerance = tolerance
        if updating and not path.exists():
            self._stored = Baseline(k, {})
        else:
            self._stored = read_baseline(path)
        if self._stored.k != k and not updating:
            remedy = f"run with --rag-k={self._stored.k}, or record it again with --rag-update-baseline"
            raise InputError(f"{display_path(path)} was made at k={self._stored.k}, and this run has k={k}; {remedy}")
        self._answerable = {case.id: case for case in cases if not case.unanswerable}
        self._file_names = _names_from(path.parent, {case.file for case in cases})
        self._removed = self._records_of_removed_cases()

    @property
    def origins(self) -> list[str]:
        """The origins that have a check. One whose cases were all removed keeps it, so that this is seen."""
        origins = {case.origin for case in self._answerable.values()}
        if not self.updating:
            origins.update(record.origin for record in self._removed)
        return sorted(origins)

    def covers(self, case: Case) -> bool:
        """Whether the baseline answers for a miss of this case."""
        return self.updating or self._is_recorded(case)

    def check(self, origin: str, members: Sequence[Result]) -> Verdict:
        """The verdict on the results of one origin."""
        errors = errors_in(members)
        if errors and self.updating:
            return Verdict(Status.FAILED, f"{errors}; their records are left as they were")
        if errors:
            return Verdict(Status.FAILED, errors)
        results = answerable(members)
        pairs = []
        added = []
        relabelled = []
        for result in results:
            id = result.case.id
            if self._is_recorded(result.case):
                pairs.append(Pair(self._stored.records[id], self._record(result), result))
            elif id in self._stored.records:
                relabelled.append(id)
            else:
                added.append(id)
        if self.updating:
            return self._recording(len(results), pairs)
        removed = [record.id for record in self._removed if record.origin == origin]
        uncompared = {"added": added, "relabelled": relabelled, "removed": removed}
        return check_pairs(origin, pairs, self._tolerance, uncompared)

    def updated(self, results: Iterable[Result], complete: bool) -> Baseline:
        """The baseline with these results. Only a complete run drops the records of removed cases."""
        fresh = {result.case.id: self._record(result) for result in answerable(results) if not result.error}
        kept = {id: record for id, record in self._stored.records.items() if id not in fresh}
        if complete and len(fresh) == len(self._answerable):
            for record in self._removed:
                del kept[record.id]
        if kept and self._stored.k != self._k:
            remedy = "run every case, with no error, to change its k"
            raise InputError(
                f"{display_path(self.path)} was made at k={self._stored.k} and is left as it was; {remedy}"
            )
        return Baseline(self._k, kept | fresh)

    def _recording(self, cases: int, pairs: Sequence[Pair]) -> Verdict:
        message = f"recording {count(cases, 'case')} in {display_path(self.path)}"
        lost = [pair.new.id for pair in pairs if pair.delta < 0]
        if lost and self._stored.k == self._k:
            message += f", with the loss of gold in {first_few(lost, 10)}"
        return Verdict(Status.PASSED, message)

    def _is_recorded(self, case: Case) -> bool:
        """A case that is new or relabelled has no record to be held to."""
        record = self._stored.records.get(case.id)
        return record is not None and record.label == label_of(case)

    def _records_of_removed_cases(self) -> list[Record]:
        """A record whose file is still there, but was not read in this run, may well have its case."""
        files_read = set(self._file_names.values())
        removed = []
        for record in self._stored.records.values():
            if record.id in self._answerable:
                continue
            if record.file in files_read or not os.path.exists(self.path.parent / record.file):
                removed.append(record)
        return removed

    def _record(self, result: Result) -> Record:
        case = result.case
        ranks = {gold_key(entry): rank for entry, rank in result.gold_ranks.items()}
        return Record(case.id, case.origin, dict(sorted(ranks.items())), label_of(case), self._file_names[case.file])


def _names_from(folder: Path, files: Iterable[Path]) -> dict[Path, str]:
    """What a baseline in this folder calls each cases file."""
    names = {}
    for file in files:
        if file == NO_FILE:
            names[file] = str(NO_FILE)
        else:
            names[file] = Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    return names
