"""The verdict on one origin's cases beside their records in the baseline.

Three things can fail it: gold that left the top k, a fall in mean nDCG, and unanswerable cases that now get hits. The
[tolerance] table sets how much of each is allowed, and a gain never pays for a loss.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ...core.cases import Gold
from ...core.hits import Hit
from ...core.naming import case_name, case_names, passage_name, passage_names
from ...core.verdicts import MissCause, Status, Verdict, Why
from ...core.wording import as_lines, clip, count, first_few, first_lines, one_line
from ...evaluation.results import Result, groups_of
from ...gold.matching import Judged
from ...measures.measures import Measure
from ...measures.moves import Move, move_of_abstention, move_of_gold
from ...measures.statistics import difference, stated, too_small
from ...readers.baseline import Record, gold_key
from ..gates.means import EPSILON, best_hit
from .moves import ACCEPT, Tally

# Losses beyond these are counted, and not shown.
_SHOWN = 10
_DEFAULT_ORDER = 0.02
_TIES = "gold was lost by a tie of scores; break ties by id"


@dataclass(frozen=True)
class Tolerance:
    """The [tolerance] table: how many cases may lose gold, and how far mean R@k (`drop`) and nDCG@k may fall."""

    lost: int | None = None
    drop: float | None = None
    order: float | None = None

    @property
    def allows_losses(self) -> bool:
        """Whether a limit on losses is set. Without one, any loss fails."""
        return self.lost is not None or self.drop is not None

    def allows(self, lost: int, drop: float) -> bool:
        """Whether so many lost cases, and this fall in a mean, are within every limit that is set."""
        if not self.allows_losses:
            return lost == 0
        if self.lost is not None and lost > self.lost:
            return False
        return self.drop is None or drop <= self.drop


@dataclass(frozen=True)
class Pair:
    """A case's record in the baseline, the record that this run would make, and the result behind that.

    If the case's gold has changed, both records have only the entries that it kept.
    """

    old: Record
    new: Record
    result: Result
    # The case's gold that is missing from the corpus.
    stale: Sequence[Gold] = ()

    @property
    def delta(self) -> float:
        """The change in recall."""
        return self.new.recall - self.old.recall

    @property
    def lost(self) -> list[str]:
        """The keys of the gold that was in the top k and now is not, whatever else was gained."""
        return [key for key, rank in self.old.ranks.items() if rank and not self.new.ranks.get(key)]

    @property
    def lost_as_stale(self) -> list[str]:
        """The lost gold that no retriever could return."""
        stale = set(map(gold_key, self.stale))
        return [key for key in self.lost if key in stale]

    @property
    def lost_gold(self) -> list[Gold]:
        """The entries behind the keys of `lost`."""
        lost = self.lost
        return [entry for entry in self.result.case.relevant if gold_key(entry) in lost]

    @property
    def move(self) -> Move:
        """Whether the case was won or lost."""
        if self.result.case.unanswerable:
            return move_of_abstention(bool(self.old.abstained), bool(self.new.abstained))
        new_ranks = [self.new.ranks.get(key) for key in self.old.ranks]
        return move_of_gold(list(self.old.ranks.values()), new_ranks, self.result.k)

    @property
    def slipped(self) -> bool:
        """Whether the case's gold moved down, though all that it had is still in the top k."""
        return not self.lost and self.move is Move.LOST

    def ndcg(self, ranks: Mapping[str, int | None]) -> float:
        """nDCG@k with the gold at these ranks. It takes today's grades, so a change of grade moves both sides alike."""
        grades = []
        credits: dict[int, tuple[int, ...]] = {}
        for entry in self.result.case.relevant:
            if gold_key(entry) not in self.old.ranks:
                continue
            grades.append(entry.grade)
            rank = ranks.get(gold_key(entry))
            if rank:
                credits[rank] = (*credits.get(rank, ()), entry.grade)
        k = self.result.k
        return Measure("nDCG", k)(Judged(tuple(sorted(credits.items())), tuple(grades), judged=(), returned=k))


@dataclass(frozen=True)
class Explain:
    """Tells why a result lost gold, and the hit to which an entry lost by a tie."""

    why: Callable[[Result], Why | None]
    tie: Callable[[Result, Gold], Hit | None]
    # What to say of lost gold that is missing from the corpus, if the corpus has shrunk.
    shrinkage: str | None = None


NO_EXPLANATION = Explain(lambda result: None, lambda result, entry: None)


@dataclass(frozen=True)
class Comparison:
    """One origin's cases beside the baseline."""

    origin: str
    # The answerable cases that have a record.
    pairs: Sequence[Pair]
    # The ids of the cases that were added, relabelled and removed since the baseline was recorded.
    changed: Mapping[str, Sequence[str]]
    # Why gold that moves down within the top k fails nothing; None if it may fail.
    why_order_is_unchecked: str | None
    # The unanswerable cases that have a record.
    unanswerable: Sequence[Pair]
    # The ids of the unanswerable cases that have no record.
    unrecorded: Sequence[str]
    # Whether any of the origin's cases or records is answerable.
    has_answerable: bool
    # What a message calls the case with an id.
    name: Callable[[str], str] = str


@dataclass
class _Findings:
    """What the parts of a comparison have found, in the order in which the message gives it."""

    data: dict[str, Any]
    # The means beside those of the baseline.
    figures: list[str] = field(default_factory=list)
    cases: list[str] = field(default_factory=list)
    # What was allowed and what was left out, in words that are the same for any origin.
    remarks: list[str] = field(default_factory=list)
    lost_too_much: bool = False
    fails: bool = False


def check_pairs(comparison: Comparison, tolerance: Tolerance, explain: Explain) -> Verdict:
    """The origin's verdict, which fails if nothing can be compared, a recorded case is gone, or too much was lost."""
    pairs = comparison.pairs
    notes = _notes_on_changes(comparison)
    data: dict[str, Any] = {**comparison.changed, "unrecorded": comparison.unrecorded}
    # Unanswerable cases alone are no substitute for answerable ones that were to be compared.
    if not pairs and (comparison.has_answerable or not comparison.unanswerable):
        cases = f"{comparison.origin} case"
        if comparison.unanswerable:
            cases = f"answerable {cases}"
        headline = f"nothing was compared: no {cases} has a record of its query and gold in the baseline"
        restore = f"restore the baseline or the cases or, if the change is meant, {ACCEPT}"
        return Verdict(Status.FAILED, "\n".join([headline, *notes, restore]), data)

    data["won"] = [pair.new.id for pair in (*pairs, *comparison.unanswerable) if pair.move is Move.WON]
    data["slipped"] = [pair.new.id for pair in pairs if pair.slipped]
    lost_in_all = sum(bool(pair.lost) for pair in pairs)
    lost_in_all += sum(pair.move is Move.LOST for pair in comparison.unanswerable)
    found = _Findings(data)
    if pairs:
        _check_losses(found, pairs, tolerance, lost_in_all, explain)
        _check_order(found, comparison, tolerance)
    if comparison.unanswerable:
        _check_abstention(found, comparison.unanswerable, tolerance, lost_in_all)
    tally = Tally.of(data)
    remedy = []
    if found.fails:
        remedy = _remedy(found, pairs, lost_in_all, explain.shrinkage)
        if remedy and tally.lost and not tolerance.allows_losses:
            found.remarks.append("any loss fails; to allow some, set lost or drop under [tolerance]")
    found.remarks += notes
    if comparison.changed["removed"]:
        found.fails = True
        gone = count(len(comparison.changed["removed"]), "recorded case")
        found.remarks.append(f"the suite no longer has {gone}")
        remedy.append(f"restore the cases or, if that is meant, {ACCEPT}")
    elif not found.fails and (tally.gained or notes):
        remedy.append(f"to lock this in, {ACCEPT}")
    data["remarks"] = found.remarks
    headline = tally.net_effect((pairs or comparison.unanswerable)[0].result.k)
    lines = [headline, *found.figures, *found.cases, *found.remarks, *remedy]
    return Verdict(Status.FAILED if found.fails else Status.PASSED, "\n".join(lines), data)


def _notes_on_changes(comparison: Comparison) -> list[str]:
    notes = []
    for change, ids in comparison.changed.items():
        if ids:
            how = "compared on any gold that was kept" if change == "relabelled" else "not compared"
            notes.append(f"{change}, and {how}: {first_few(ids, 3, comparison.name)}")
    if comparison.unrecorded:
        names = first_few(comparison.unrecorded, 3, comparison.name)
        notes.append(f"unanswerable, with no record to compare with: {names}")
    return notes


def _check_losses(
    found: _Findings, pairs: Sequence[Pair], tolerance: Tolerance, lost_in_all: int, explain: Explain
) -> None:
    """Find the cases that lost or gained gold, and whether the losses are allowed."""
    losses = [pair for pair in pairs if pair.lost]
    gains = [pair for pair in pairs if pair.delta > 0]
    change = difference([pair.delta for pair in pairs], groups_of([pair.result for pair in pairs]))
    found.lost_too_much = found.fails = bool(losses) and not tolerance.allows(lost_in_all, -change.mean - EPSILON)
    found.data.update(
        lost=[pair.new.id for pair in losses],
        gained=[pair.new.id for pair in gains],
        difference=change.mean,
        interval=change.interval,
        p=change.p,
        recall={
            "n": len(pairs),
            "before": fmean(pair.old.recall for pair in pairs),
            "after": fmean(pair.new.recall for pair in pairs),
        },
    )
    if losses or gains:
        found.figures.append(f"over {count(len(pairs), 'case')}, R@{pairs[0].result.k} moved by {stated(change)}")
    found.cases += [_lost_gold(found, pair, explain) for pair in losses[:_SHOWN]]
    if len(losses) > _SHOWN:
        found.cases.append(f"... and {len(losses) - _SHOWN:,} more")
    if gains:
        found.cases.append(f"gained: {case_names([pair.result.case for pair in gains])}")
    if losses and tolerance.allows_losses:
        found.remarks.append(_against_tolerance(tolerance, found.lost_too_much))
        warning = too_small(change, tolerance.drop) if tolerance.drop else None
        if warning:
            found.figures.append(warning)


def _against_tolerance(tolerance: Tolerance, is_past: bool) -> str:
    limits = []
    if tolerance.lost is not None:
        limits.append(f"lost = {tolerance.lost}")
    if tolerance.drop is not None:
        limits.append(f"drop = {tolerance.drop:g}")
    return f"the losses are {'past' if is_past else 'within'} the tolerance ({', '.join(limits)} under [tolerance])"


def _lost_gold(found: _Findings, pair: Pair, explain: Explain) -> str:
    result = pair.result
    lines = [f"lost {case_name(result.case, 80)}"]
    stale = pair.lost_as_stale
    for entry in pair.lost_gold:
        key = gold_key(entry)
        now = f"not in the top {result.k}"
        if key in stale and explain.shrinkage:
            now = "no longer in the corpus"
        elif key in stale:
            now = "a stale label: the corpus no longer has it"
        # A tie is worth a further call only for a loss that fails the run.
        elif found.lost_too_much and (winner := explain.tie(result, entry)):
            now += f", by a tie with {passage_name(winner, result.corpus)} (score {winner.score:.6g})"
            if _TIES not in found.remarks:
                found.remarks.append(_TIES)
        lines.append(f"  {_gold_name(entry, result)}: rank {pair.old.ranks[key]} -> {now}")
    if stale != pair.lost:
        credited = dict(result.judged.credits)
        above = passage_names([hit for rank, hit in enumerate(result.hits, 1) if rank not in credited], result.corpus)
        lines.append(f"  now above it: {above or 'nothing was returned in its place'}")
        why = explain.why(result)
        if why is not None and why.cause is not MissCause.UNKNOWN:
            lines.append(f"  why: {why.in_brief}")
    return as_lines(lines)


def _gold_name(entry: Gold, result: Result) -> str:
    if result.corpus is not None and entry.id in result.corpus.by_id:
        return passage_name(result.corpus.by_id[entry.id])
    return clip(str(entry), 160)


def _check_order(found: _Findings, comparison: Comparison, tolerance: Tolerance) -> None:
    """Find the cases that slipped, and whether mean nDCG@k fell too far."""
    pairs = comparison.pairs
    measure = f"nDCG@{pairs[0].result.k}"
    before = fmean(pair.ndcg(pair.old.ranks) for pair in pairs)
    after = fmean(pair.ndcg(pair.new.ranks) for pair in pairs)
    if abs(before - after) > EPSILON:
        found.figures.append(f"{measure} {before:.3f} -> {after:.3f}")
    slipped = [pair for pair in pairs if pair.slipped]
    found.cases += first_lines([_slipped(pair) for pair in slipped], _SHOWN)
    limit = _DEFAULT_ORDER if tolerance.order is None else tolerance.order
    if comparison.why_order_is_unchecked:
        found.remarks.append(
            f"the order is not checked, as {comparison.why_order_is_unchecked}; --rag-update-baseline would add that: "
            f"mean {measure} could then fall by {limit:g} at most ([tolerance] order)"
        )
        return
    found.data["order"] = {"measure": measure, "before": before, "after": after}
    fall = before - after
    if tolerance.order is None and not found.lost_too_much:
        # The default must not take back what the user's own lost and drop allow.
        fall = fmean(pair.ndcg(_ranks_less_losses(pair)) for pair in pairs) - after
    if fall > limit + EPSILON:
        found.fails = True
        found.remarks.append(f"an origin's {measure} fell by more than the {limit:g} that [tolerance] order allows")


def _slipped(pair: Pair) -> str:
    moves = [(old, pair.new.ranks.get(key)) for key, old in pair.old.ranks.items()]
    old, new = next((old, new) for old, new in moves if old and new and new > old)
    return one_line(f"slipped {case_name(pair.result.case, 80)}: rank {old} -> {new}")


def _ranks_less_losses(pair: Pair) -> Mapping[str, int | None]:
    """The recorded ranks, without the lost gold if the case's recall fell."""
    if pair.delta >= 0:
        return pair.old.ranks
    return {**pair.old.ranks, **dict.fromkeys(pair.lost)}


def _check_abstention(found: _Findings, pairs: Sequence[Pair], tolerance: Tolerance, lost_in_all: int) -> None:
    """Find the cases that returned nothing and now get hits. `lost_in_all` also counts those that lost gold."""
    lost = [pair for pair in pairs if pair.move is Move.LOST]
    won = [pair for pair in pairs if pair.move is Move.WON]
    before = sum(bool(pair.old.abstained) for pair in pairs) / len(pairs)
    after = sum(bool(pair.new.abstained) for pair in pairs) / len(pairs)
    found.figures.append(f"over {count(len(pairs), 'unanswerable case')}, Abstain {before:.3f} -> {after:.3f}")
    found.cases += first_lines(map(_lost_abstention, lost))
    if won:
        found.cases.append(f"now return nothing: {case_names([pair.result.case for pair in won])}")
    if lost and not tolerance.allows(lost_in_all, before - after - EPSILON):
        found.fails = True
        if tolerance.allows_losses:
            found.remarks.append("the unanswerable cases that now get hits are past the tolerance under [tolerance]")
    ids = {"lost": [pair.new.id for pair in lost], "won": [pair.new.id for pair in won]}
    found.data["abstention"] = {"before": before, "after": after, **ids}


def _lost_abstention(pair: Pair) -> str:
    result = pair.result
    got = f"{count(len(result.hits), 'hit')} ({best_hit(result)})"
    return as_lines([f"lost {case_name(result.case, 80)}", f"  nothing -> {got}"])


def _remedy(found: _Findings, pairs: Sequence[Pair], lost_in_all: int, shrinkage: str | None) -> list[str]:
    """The last line of a failure, unless stale labels are all that was lost. Their own remedy is a remark."""
    losses = [pair for pair in pairs if pair.lost]
    if any(pair.lost_as_stale for pair in losses):
        remedy = f"for a stale label, put the passage back in the corpus, or correct the gold and {ACCEPT}"
        found.remarks.append(shrinkage or remedy)
    if found.lost_too_much and lost_in_all == len(losses) and all(pair.lost_as_stale == pair.lost for pair in losses):
        return []
    return [f"fix the retriever or, if the change is meant, {ACCEPT}"]
