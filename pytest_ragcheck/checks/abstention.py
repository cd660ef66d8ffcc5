"""Unanswerable cases set against their records in the baseline."""

from collections.abc import Sequence

from ..model.verdicts import Status, Verdict
from ..scoring.moves import Move
from ..settings.values import Tolerance
from ..text.wording import clip, count, first_few, first_lines, one_line
from .gates import EPSILON, best_hit
from .pairs import Pair


def check_abstention(pairs: Sequence[Pair], tolerance: Tolerance, lost_in_all: int) -> Verdict:
    """Fails if cases that returned nothing now get hits. `lost_in_all` also counts those that lost gold."""
    lost = [pair for pair in pairs if pair.move is Move.LOST]
    won = [pair.new.id for pair in pairs if pair.move is Move.WON]
    before = sum(bool(pair.old.abstained) for pair in pairs) / len(pairs)
    after = sum(bool(pair.new.abstained) for pair in pairs) / len(pairs)
    cases = count(len(pairs), "unanswerable case")
    lines = [f"{len(lost)} of {cases} lost, {len(won)} won; Abstain {before:.3f} -> {after:.3f}"]
    lines += first_lines(map(_loss, lost))
    if won:
        lines.append(f"now return nothing: {first_few(won, 10)}")
    status = Status.PASSED
    if lost and not tolerance.allows(lost_in_all, before - after - EPSILON):
        status = Status.FAILED
        if tolerance.allows_losses:
            lines.append("this is past the tolerance (lost and drop under [tolerance])")
    figures = {"before": before, "after": after, "lost": [pair.new.id for pair in lost], "won": won}
    return Verdict(status, "\n".join(lines), {"abstention": figures})


def _loss(pair: Pair) -> str:
    result = pair.result
    got = f"{count(len(result.hits), 'hit')} ({one_line(best_hit(result.hits))})"
    return f'lost {one_line(result.case.id)}: "{clip(result.case.query)}"\n  nothing -> {got}'
