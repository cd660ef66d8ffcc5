"""A baseline file matched with a run's cases: which record is whose, each origin's verdict, and the updated file.

Several cases files may share a baseline. A run answers only for the records of the files that it read and of files
that are gone, and leaves the others as they are.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.cases import NO_FILE, Case, Gold
from ...core.errors import StoredFileError
from ...core.files import display_path, relative_path
from ...core.naming import case_name, case_names
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import count
from ...evaluation.results import Result, errors_in
from ...evaluation.rules import stale_gold
from ...gold.locating import Locator
from ...measures.moves import Move
from ...readers.baseline import Baseline, Record, gold_key, label_of, ranks_still_gold, read_baseline
from ...report.data import OtherRanking
from .comparison import NO_EXPLANATION, Comparison, Explain, Pair, Tolerance, check_pairs


class BaselineRecords:
    """A baseline file, matched with the cases. When `updating`, it is to be recorded anew, and no loss fails."""

    def __init__(self, path: Path, cases: Sequence[Case], k: int, tolerance: Tolerance, updating: bool) -> None:
        self.path = path
        self.updating = updating
        self._k = k
        self._tolerance = tolerance
        self._stored = self._read()
        if self._stored.k != k and not updating:
            remedy = f"run with --rag-k={self._stored.k}, or record it again with --rag-update-baseline"
            raise StoredFileError(
                f"{display_path(path)} was made at k={self._stored.k}, and this run has k={k}; {remedy}"
            )
        self.passages = self._stored.passages
        self._cases = cases
        self._by_case_id = {case.id: case for case in cases}
        # Through a link, several projects may share one baseline, and each may have a cases.jsonl.
        self._folder = path.resolve().parent
        self._file_names = _names_from(self._folder, {case.file for case in cases})
        self._by_id: dict[str, list[Record]] = {}
        for record in self._stored.records:
            self._by_id.setdefault(record.id, []).append(record)
        self._ours = self._our_records(self._stored)
        self._removed = [record for record in self._ours if not self._still_has_its_case(record)]

    @property
    def origins(self) -> list[str]:
        """The origins that have a check. One whose cases were all removed keeps it, so that this is seen."""
        origins = {case.origin for case in self._cases}
        if not self.updating:
            origins.update(record.origin for record in self._removed)
        return sorted(origins)

    def covers(self, case: Case) -> bool:
        """Whether the baseline answers for a miss of this case."""
        return self.updating or self._record_of(case) is not None

    def lost_gold(self, result: Result) -> dict[Gold, int | None]:
        """The entries that the baseline has in the case's top k and this result does not, with their old ranks."""
        pair = None if self.updating or result.error else self._pair(result)
        if pair is None:
            return {}
        return {entry: pair.old.ranks[gold_key(entry)] for entry in pair.lost_gold}

    def recorded(self, result: Result) -> OtherRanking | None:
        """Where the baseline has the case's gold; None if the two are not compared."""
        pair = None if self.updating or result.error else self._pair(result)
        if pair is None:
            return None
        return OtherRanking(tuple(pair.old.ranks.get(gold_key(entry), "unknown") for entry in result.case.relevant))

    def check(
        self, origin: str, members: Sequence[Result], locator: Locator | None = None, explain: Explain = NO_EXPLANATION
    ) -> Verdict:
        """The verdict on the results of one origin. With a locator, a stale label is told from a loss."""
        errors = errors_in(members)
        if errors and self.updating:
            return Verdict(Status.FAILED, f"{errors}; their records are left as they were")
        answered = [result for result in members if not result.error]
        comparison = self._comparison(origin, answered, locator)
        if errors and not (comparison.pairs or comparison.unanswerable):
            return Verdict(Status.FAILED, errors)
        if self.updating:
            return self._recording(len(members), comparison)
        if self._is_left_out(comparison):
            raise NotChecked(
                f"{origin} has only unanswerable cases, and the baseline records none; --rag-update-baseline would"
            )
        verdict = check_pairs(comparison, self._tolerance, explain)
        if errors:
            data = {**verdict.data, "fails_anyway": verdict.status is Status.FAILED}
            return Verdict(Status.FAILED, f"{errors}\nof the others, {verdict.message}", data)
        has_no_record = comparison.changed["added"] or comparison.changed["relabelled"] or comparison.unrecorded
        if self._stored.missing and (has_no_record or not (comparison.pairs or comparison.unanswerable)):
            # With no remarks, the terminal shows it by itself.
            data = {key: value for key, value in verdict.data.items() if key != "remarks"}
            return Verdict(Status.FAILED, f"{self._cut_short()}\n{verdict.message}", data)
        return verdict

    def updated(
        self, results: Iterable[Result], complete: bool, passages: int | None = None
    ) -> tuple[Baseline, list[str]]:
        """The baseline with these results, and the ids of the removed cases whose records it drops.

        The file is read again, since another run may have updated it. Only a complete run drops any record,
        and only one with a result for every case changes the recorded number of `passages`.
        """
        fresh = {result.case.id: self._record(result) for result in results if not result.error}
        is_whole = complete and len(fresh) == len(self._cases)
        removed = set()
        if is_whole:
            removed = {record.key for record in self._removed}
        current = self._read()
        replaced = {record.key for record in fresh.values()}
        for record in self._ours:
            if record.id in fresh and self._still_has_its_case(record):
                replaced.add(record.key)
        kept = [record for record in current.records if record.key not in removed and record.key not in replaced]
        if kept and current.k != self._k:
            remedy = "run every case, with no error, to change its k"
            raise StoredFileError(
                f"{display_path(self.path)} was made at k={current.k} and is left as it was; {remedy}"
            )
        records = (*kept, *fresh.values())
        # Records that went missing stay so until they are made again, or nothing old is left.
        missing = 0
        if kept or not is_whole:
            made_again = len(records) + len(removed) - len(current.records)
            missing = max(0, current.missing - max(0, made_again))
        if kept and len(fresh) < len(self._cases):
            passages = current.passages
        elif kept and passages != current.passages:
            # The records of other cases files may be of another corpus.
            passages = None
        updated = Baseline(self._k, records, missing, current.has_abstention or not kept, passages=passages)
        return updated, sorted(id for id, _ in removed)

    def _read(self) -> Baseline:
        if self.updating and not self.path.exists():
            return Baseline(self._k, ())
        return read_baseline(self.path)

    def _comparison(self, origin: str, results: Sequence[Result], locator: Locator | None) -> Comparison:
        known_ids = {record.id for record in self._ours}
        pairs = []
        unanswerable = []
        added = []
        relabelled = []
        unrecorded = []
        for result in results:
            case = result.case
            pair = self._pair(result, locator)
            if pair is not None and case.unanswerable:
                unanswerable.append(pair)
            elif pair is not None:
                pairs.append(pair)
            if pair is not None and pair.old.label == pair.new.label:
                continue
            if case.id in known_ids:
                relabelled.append(case.id)
            elif case.unanswerable:
                unrecorded.append(case.id)
            else:
                added.append(case.id)
        removed = [record.id for record in self._removed if record.origin == origin]
        changed = {"added": added, "relabelled": relabelled, "removed": removed}
        has_answerable = any(not result.case.unanswerable for result in results)
        has_answerable |= any(record.origin == origin and record.abstained is None for record in self._ours)
        why_unchecked = self._stored.why_order_is_unchecked
        return Comparison(origin, pairs, changed, why_unchecked, unanswerable, unrecorded, has_answerable, self._name)

    def _name(self, id: str) -> str:
        """What a message calls a case. Of one that was removed, only the id is known."""
        return case_name(self._by_case_id[id]) if id in self._by_case_id else id

    def _is_left_out(self, comparison: Comparison) -> bool:
        """Whether the origin has only unanswerable cases, in a whole baseline that records just the answerable ones."""
        if self._stored.has_abstention or self._stored.missing or all(case.unanswerable for case in self._cases):
            return False
        return not (comparison.pairs or comparison.unanswerable or any(comparison.changed.values()))

    def _recording(self, cases: int, comparison: Comparison) -> Verdict:
        message = f"recording {count(cases, 'case')} in {display_path(self.path)}"
        lost = [pair.result.case for pair in comparison.pairs if pair.lost]
        if lost and self._stored.k == self._k:
            message += f", with the loss of gold in {case_names(lost)}"
        answered = [pair.result.case for pair in comparison.unanswerable if pair.move is Move.LOST]
        if answered:
            message += f", with hits now for the unanswerable {case_names(answered)}"
        if self._stored.missing:
            message += f", which was missing {count(self._stored.missing, 'record')}"
        return Verdict(Status.PASSED, message)

    def _cut_short(self) -> str:
        what = f"is missing {count(self._stored.missing, 'record')} that its first line counts"
        return f"{display_path(self.path)} {what}; restore the file, or run pytest again with --rag-update-baseline"

    def _pair(self, result: Result, locator: Locator | None = None) -> Pair | None:
        """The result beside its record, on the gold that both have. None if there is nothing to compare."""
        case = result.case
        new = self._record(result)
        same_file = [record for record in self._by_id.get(case.id, ()) if record.file == new.file]
        old = self._record_of(case) or next(iter(same_file), None)
        if old is None:
            return None
        if old.label != new.label:
            ranks = ranks_still_gold(old, case.relevant)
            if not ranks and result.missed and any(old.ranks.values()):
                # The new gold may be the old in other words, so to go from a find to a miss is still a loss.
                ranks = {gold_key(case.relevant[0]): min(filter(None, old.ranks.values()))}
            if not ranks and (old.abstained is None or new.abstained is None):
                return None
            old = replace(old, ranks=ranks)
            new = replace(new, ranks={key: new.ranks[key] for key in ranks})
        return Pair(old, new, result, stale_gold(case, locator))

    def _record_of(self, case: Case) -> Record | None:
        """The case's record under its own file, or else under another. A relabelled case has none."""
        if case.id not in self._by_id:
            return None
        label = label_of(case)
        alike = [record for record in self._by_id[case.id] if record.label == label]
        for record in alike:
            if record.file == self._file_names[case.file]:
                return record
        return next(iter(alike), None)

    def _still_has_its_case(self, record: Record) -> bool:
        """Whether the record's case is in this run: in the same file, or unchanged and moved from there."""
        case = self._by_case_id.get(record.id)
        if case is None:
            return False
        file = self._file_names[case.file]
        if record.file == file:
            return True
        return record.label == label_of(case) and all(other.file != file for other in self._by_id[case.id])

    def _our_records(self, baseline: Baseline) -> list[Record]:
        """The records of the files that this run read, and of files that are gone."""
        ours = set(self._file_names.values())
        for file in {record.file for record in baseline.records} - {*ours, str(NO_FILE)}:
            if not os.path.exists(self._folder / file) and not os.path.exists(self.path.parent / file):
                ours.add(file)
        return [record for record in baseline.records if record.file in ours]

    def _record(self, result: Result) -> Record:
        case = result.case
        ranks = {gold_key(entry): rank for entry, rank in result.gold_ranks.items()}
        abstained = None
        if case.unanswerable:
            abstained = result.abstained
        file = self._file_names[case.file]
        return Record(case.id, case.origin, dict(sorted(ranks.items())), label_of(case), file, abstained)


def _names_from(folder: Path, files: Iterable[Path]) -> dict[Path, str]:
    """What a baseline in this folder calls each cases file."""
    names = {}
    for file in files:
        if file == NO_FILE:
            names[file] = str(NO_FILE)
        else:
            names[file] = relative_path(file.resolve(), folder)
    return names
