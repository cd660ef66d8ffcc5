"""Cases set against their records in the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..formats.baseline import Record
from ..model.verdicts import Status, Verdict
from ..running.results import Result, groups_of
from ..scoring.statistics import Difference, difference, stated, too_small
from ..settings.values import Tolerance
from ..text.wording import clip, count, first_few, first_lines
from .gates import EPSILON

_LOCK_IN = "run pytest again with --rag-update-baseline"


@dataclass(frozen=True)
class Pair:
    """A case's record in the baseline, the record that this run would make, and the result behind that."""

    old: Record
    new: Record
    result: Result

    @property
    def delta(self) -> float:
        """The change in recall."""
        return self.new.recall - self.old.recall

    @property
    def slipped(self) -> bool:
        """Whether as much gold was found, but further down."""
        return self.delta == 0 and _summed_ranks(self.new) > _summed_ranks(self.old)


def _summed_ranks(record: Record) -> int:
    return sum(rank or 0 for rank in record.ranks.values())


def check_pairs(
    origin: str, pairs: Sequence[Pair], tolerance: Tolerance, uncompared: Mapping[str, Sequence[str]]
) -> Verdict:
    """Fails if more is lost than the tolerance allows. `uncompared` has the other cases' ids, by what befell them."""
    notes = []
    for reason, ids in uncompared.items():
        if ids:
            notes.append(f"{reason}, and not compared: {first_few(ids, 10)}")
    if not pairs:
        lines = [f"no {origin} case can be compared with the baseline; {_LOCK_IN}", *notes]
        return Verdict(Status.NOT_CHECKED, "\n".join(lines), uncompared)

    losses = [pair for pair in pairs if pair.delta < 0]
    lost = [pair.new.id for pair in losses]
    gained = [pair.new.id for pair in pairs if pair.delta > 0]
    slipped = [pair.new.id for pair in pairs if pair.slipped]
    found = difference([pair.delta for pair in pairs], groups_of([pair.result for pair in pairs]))
    tolerated = _is_tolerated(tolerance, len(lost), -found.mean)

    lines = [_headline(pairs, len(lost), len(gained), found), *first_lines(map(_loss, losses))]
    if lost and tolerance != Tolerance():
        lines += _against_tolerance(tolerance, tolerated, found)
    if gained:
        lines.append(f"gained: {first_few(gained, 10)}")
    if slipped:
        lines.append(f"gold moved down within the top k, which fails nothing: {first_few(slipped, 10)}")
    lines += notes
    data = {"lost": lost, "gained": gained, **uncompared}
    figures = {**data, "difference": found.mean, "interval": found.interval, "p": found.p}
    if not tolerated:
        lines.append(f"fix the retriever or, if the loss is meant, {_LOCK_IN}")
        return Verdict(Status.FAILED, "\n".join(lines), figures)
    if gained or notes:
        lines.append(f"to lock this in, {_LOCK_IN}")
    return Verdict(Status.PASSED, "\n".join(lines), figures)


def _is_tolerated(tolerance: Tolerance, lost: int, drop: float) -> bool:
    if tolerance == Tolerance():
        return lost == 0
    if tolerance.lost is not None and lost > tolerance.lost:
        return False
    return tolerance.drop is None or drop <= tolerance.drop + EPSILON


def _headline(pairs: Sequence[Pair], lost: int, gained: int, found: Difference) -> str:
    old = sum(pair.old.recall for pair in pairs) / len(pairs)
    # abs, or rounding could print -0.000.
    mean = f"R@{pairs[0].result.k} {old:.3f} -> {abs(old + found.mean):.3f}"
    headline = f"{lost} of {count(len(pairs), 'case')} lost gold, {gained} gained; {mean}"
    if lost or gained:
        return f"{headline}, {stated(found)}"
    return headline


def _against_tolerance(tolerance: Tolerance, tolerated: bool, found: Difference) -> list[str]:
    limits = ", ".join(f"{key} = {value:g}" for key, value in vars(tolerance).items() if value is not None)
    side = "within" if tolerated else "past"
    lines = [f"this is {side} the tolerance ({limits})"]
    if tolerance.drop:
        warning = too_small(found, tolerance.drop)
        if warning:
            lines.append(warning)
    return lines


def _loss(pair: Pair) -> str:
    result = pair.result
    lines = [f'lost {result.case.id}: "{clip(result.case.query)}"']
    for key, rank in pair.old.ranks.items():
        if rank and not pair.new.ranks.get(key):
            lines.append(f"  {clip(key)}: rank {rank} -> not in the top {result.k}")
    credited = dict(result.judged.credits)
    above = [hit.id for rank, hit in enumerate(result.hits, 1) if rank not in credited]
    lines.append(f"  now above it: {first_few(above, 5) or 'nothing was returned in its place'}")
    return "\n".join(lines)
