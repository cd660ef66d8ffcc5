"""The verdict on one origin's cases beside their records in the baseline.

Three things can fail it: gold that left the top k, a fall in mean nDCG, and unanswerable cases that now get hits. The
[tolerance] table sets how much of each is allowed, and a gain never pays for a loss.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from ...core.cases import Gold
from ...core.hits import Hit
from ...core.verdicts import Status, Verdict, Why, worst
from ...core.wording import clip, count, first_few, first_lines, one_line
from ...evaluation.results import Result, groups_of
from ...gold.matching import Judged
from ...measures.measures import Measure
from ...measures.moves import Move, move_of_abstention, move_of_gold
from ...measures.statistics import Difference, difference, stated, too_small
from ...readers.baseline import Record, gold_key
from ..gates.means import EPSILON, best_hit

_LOCK_IN = "run pytest again with --rag-update-baseline"

# Losses beyond these are counted, and not shown.
_SHOWN = 10
_DEFAULT_ORDER = 0.02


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
        remedy = f"restore the baseline or the cases or, if the change is meant, {_LOCK_IN}"
        return Verdict(Status.FAILED, "\n".join([headline, *notes, remedy]), data)

    lost_in_all = sum(bool(pair.lost) for pair in pairs)
    lost_in_all += sum(pair.move is Move.LOST for pair in comparison.unanswerable)
    parts = []
    lost_too_much = False
    if pairs:
        losses = _check_losses(pairs, tolerance, lost_in_all, explain)
        lost_too_much = losses.status is Status.FAILED
        parts += [losses, _check_order(comparison, tolerance, not lost_too_much)]
    if comparison.unanswerable:
        parts.append(_check_abstention(comparison.unanswerable, tolerance, lost_in_all))
    status = worst(part.status for part in parts)
    lines = []
    for part in sorted(parts, key=lambda part: part.status is not Status.FAILED):
        data.update(part.data)
        if part.message:
            lines.append(part.message)
    data["won"] = [pair.new.id for pair in (*pairs, *comparison.unanswerable) if pair.move is Move.WON]
    data["slipped"] = [pair.new.id for pair in pairs if pair.slipped]
    lines += _tally(comparison, data) + notes
    if status is Status.FAILED:
        lines += _remedies(pairs, tolerance, lost_too_much, lost_in_all, explain.shrinkage)
    if comparison.changed["removed"]:
        status = Status.FAILED
        gone = count(len(comparison.changed["removed"]), "recorded case")
        lines.insert(0, f"the suite no longer has {gone}; restore the cases or, if that is meant, {_LOCK_IN}")
    elif status is Status.PASSED and (data.get("gained") or data.get("abstention", {}).get("won") or notes):
        lines.append(f"to lock this in, {_LOCK_IN}")
    return Verdict(status, "\n".join(lines), data)


def _notes_on_changes(comparison: Comparison) -> list[str]:
    notes = []
    for change, ids in comparison.changed.items():
        if ids:
            how = "compared on any gold that was kept" if change == "relabelled" else "not compared"
            notes.append(f"{change}, and {how}: {first_few(ids, 10)}")
    if comparison.unrecorded:
        notes.append(f"unanswerable, with no record to compare with: {first_few(comparison.unrecorded)}")
    return notes


def _tally(comparison: Comparison, data: Mapping[str, Any]) -> list[str]:
    """The cases won and lost as every other table counts them, if they are more than those that gained or lost gold."""
    won = len(data["won"])
    lost = sum(pair.move is Move.LOST for pair in (*comparison.pairs, *comparison.unanswerable))
    if not comparison.pairs or (won, lost) == (len(data["gained"]), len(data["lost"])):
        return []
    return [f"counting every move: {won} won, {lost} lost"]


def _check_losses(pairs: Sequence[Pair], tolerance: Tolerance, lost_in_all: int, explain: Explain) -> Verdict:
    losses = [pair for pair in pairs if pair.lost]
    lost = [pair.new.id for pair in losses]
    gained = [pair.new.id for pair in pairs if pair.delta > 0]
    found = difference([pair.delta for pair in pairs], groups_of([pair.result for pair in pairs]))
    tolerated = not lost or tolerance.allows(lost_in_all, -found.mean - EPSILON)

    lines = [_headline(pairs, len(lost), len(gained), found)]
    described = []
    for number, pair in enumerate(losses):
        # A tie is worth a further call only for a loss that is shown, and that fails the run.
        described.append(_lost_gold(pair, explain, look_for_ties=number < _SHOWN and not tolerated))
    lines += first_lines(described, _SHOWN)
    if lost and tolerance.allows_losses:
        lines += _against_tolerance(tolerance, tolerated, found)
    if gained:
        lines.append(f"gained: {first_few(gained, 10)}")
    figures = {"lost": lost, "gained": gained, "difference": found.mean, "interval": found.interval, "p": found.p}
    return Verdict(Status.PASSED if tolerated else Status.FAILED, "\n".join(lines), figures)


def _headline(pairs: Sequence[Pair], lost: int, gained: int, found: Difference) -> str:
    old = sum(pair.old.recall for pair in pairs) / len(pairs)
    # abs, or rounding could print -0.000.
    mean = f"R@{pairs[0].result.k} {old:.3f} -> {abs(old + found.mean):.3f}"
    headline = f"{lost} of {count(len(pairs), 'case')} lost gold, {gained} gained; {mean}"
    if lost or gained:
        return f"{headline}, {stated(found)}"
    return headline


def _against_tolerance(tolerance: Tolerance, tolerated: bool, found: Difference) -> list[str]:
    limits = []
    if tolerance.lost is not None:
        limits.append(f"lost = {tolerance.lost}")
    if tolerance.drop is not None:
        limits.append(f"drop = {tolerance.drop:g}")
    side = "within" if tolerated else "past"
    lines = [f"this is {side} the tolerance ({', '.join(limits)} under [tolerance])"]
    if tolerance.drop:
        warning = too_small(found, tolerance.drop)
        if warning:
            lines.append(warning)
    return lines


def _lost_gold(pair: Pair, explain: Explain, look_for_ties: bool) -> str:
    result = pair.result
    lines = [f'lost {one_line(result.case.id)}: "{clip(result.case.query)}"']
    stale = pair.lost_as_stale
    for entry in pair.lost_gold:
        key = gold_key(entry)
        now = f"not in the top {result.k}"
        if key in stale and explain.shrinkage:
            now = "no longer in the corpus"
        elif key in stale:
            now = "a stale label: the corpus no longer holds it"
        elif look_for_ties:
            winner = explain.tie(result, entry)
            if winner is not None:
                now += f", by a tie with {clip(winner.id, 160)} (score {winner.score:.6g}); break ties by id"
        lines.append(f"  {clip(str(entry), 160)}: rank {pair.old.ranks[key]} -> {now}")
    if stale != pair.lost:
        credited = dict(result.judged.credits)
        above = [hit.id for rank, hit in enumerate(result.hits, 1) if rank not in credited]
        lines.append(f"  now above it: {first_few(above, 5) or 'nothing was returned in its place'}")
        why = explain.why(result)
        if why is not None:
            lines.append(f"  why: {one_line(str(why))}")
    return "\n".join(lines)


def _check_order(comparison: Comparison, tolerance: Tolerance, losses_are_tolerated: bool) -> Verdict:
    """The verdict on mean nDCG@k. Its message is empty if there is nothing to tell."""
    pairs = comparison.pairs
    measure = f"nDCG@{pairs[0].result.k}"
    before = fmean(pair.ndcg(pair.old.ranks) for pair in pairs)
    after = fmean(pair.ndcg(pair.new.ranks) for pair in pairs)
    slipped = first_few([pair.new.id for pair in pairs if pair.slipped], 10)
    moved = f"{measure} {before:.3f} -> {after:.3f}"
    limit = _DEFAULT_ORDER if tolerance.order is None else tolerance.order
    lines = []
    if comparison.why_order_is_unchecked:
        if slipped:
            lines.append(f"gold moved down within the top k, which fails nothing: {slipped}; {moved}")
        lines.append(
            f"the order is not checked, as {comparison.why_order_is_unchecked}; --rag-update-baseline would add that: "
            f"mean {measure} could then fall by {limit:g} at most ([tolerance] order)"
        )
        return Verdict(Status.PASSED, "\n".join(lines))

    fall = before - after
    if tolerance.order is None and losses_are_tolerated:
        # The default must not take back what the user's own lost and drop allow.
        fall = fmean(pair.ndcg(_ranks_less_losses(pair)) for pair in pairs) - after
    status = Status.PASSED
    if fall > limit + EPSILON:
        status = Status.FAILED
        lines.append(f"{moved}, which is more than the fall of {limit:g} that [tolerance] order allows")
    elif slipped:
        lines.append(f"{moved}, which [tolerance] order allows")
    if slipped:
        lines.append(f"gold moved down within the top k: {slipped}")
    return Verdict(status, "\n".join(lines), {"order": {"measure": measure, "before": before, "after": after}})


def _ranks_less_losses(pair: Pair) -> Mapping[str, int | None]:
    """The recorded ranks, without the lost gold if the case's recall fell."""
    if pair.delta >= 0:
        return pair.old.ranks
    return {**pair.old.ranks, **dict.fromkeys(pair.lost)}


def _check_abstention(pairs: Sequence[Pair], tolerance: Tolerance, lost_in_all: int) -> Verdict:
    """The verdict on cases that returned nothing and now get hits. `lost_in_all` also counts those that lost gold."""
    lost = [pair for pair in pairs if pair.move is Move.LOST]
    won = [pair.new.id for pair in pairs if pair.move is Move.WON]
    before = sum(bool(pair.old.abstained) for pair in pairs) / len(pairs)
    after = sum(bool(pair.new.abstained) for pair in pairs) / len(pairs)
    cases = count(len(pairs), "unanswerable case")
    lines = [f"{len(lost)} of {cases} lost, {len(won)} won; Abstain {before:.3f} -> {after:.3f}"]
    lines += first_lines(map(_lost_abstention, lost))
    if won:
        lines.append(f"now return nothing: {first_few(won, 10)}")
    status = Status.PASSED
    if lost and not tolerance.allows(lost_in_all, before - after - EPSILON):
        status = Status.FAILED
        if tolerance.allows_losses:
            lines.append("this is past the tolerance (lost and drop under [tolerance])")
    figures = {"before": before, "after": after, "lost": [pair.new.id for pair in lost], "won": won}
    return Verdict(status, "\n".join(lines), {"abstention": figures})


def _lost_abstention(pair: Pair) -> str:
    result = pair.result
    got = f"{count(len(result.hits), 'hit')} ({one_line(best_hit(result.hits))})"
    return f'lost {one_line(result.case.id)}: "{clip(result.case.query)}"\n  nothing -> {got}'


def _remedies(
    pairs: Sequence[Pair], tolerance: Tolerance, lost_too_much: bool, lost_in_all: int, shrinkage: str | None
) -> list[str]:
    losses = [pair for pair in pairs if pair.lost]
    stale = [pair for pair in losses if pair.lost_as_stale]
    lines = []
    if stale:
        remedy = f"for a stale label, put the passage back in the corpus, or correct the gold and {_LOCK_IN}"
        lines.append(shrinkage or remedy)
    if lost_too_much and lost_in_all == len(losses) and all(pair.lost_as_stale == pair.lost for pair in losses):
        return lines
    lines.append(f"fix the retriever or, if the loss is meant, {_LOCK_IN}")
    if lost_in_all and not tolerance.allows_losses:
        lines.append(f"a gain pays for no loss; to allow some, set lost = {lost_in_all}, or drop, under [tolerance]")
    return lines
