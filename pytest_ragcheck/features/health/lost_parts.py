"""The part of a corpus that has lost too many passages: all of it, a collection, or a stretch."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...evaluation.results import answerable
from .addressing import reachable_passages
from .prober import Prober
from .sampling import is_usable
from .shares import is_clearly_over
from .survey import LOST_THROUGHOUT, Trial, ordinary_loss, run_trials
from .targets import Target

_SEVERAL = 3
_TOO_MANY_LOST = 1 / 8
_TOO_MANY_IN_A_ROW = 5
_FOLLOWED_UP = 3


@dataclass(frozen=True)
class LostPart:
    """A part's trials, and the lost among them."""

    # Words to follow "passages" in a message; none for the whole corpus.
    where: str
    trials: Sequence[Trial]
    lost: Sequence[Trial]
    # Whether passages that follow each other in the corpus are lost together.
    in_stretches: bool = False

    @property
    def is_everything(self) -> bool:
        """Whether nearly all of the corpus is lost."""
        return not self.where and len(self.lost) >= LOST_THROUGHOUT * len(self.trials)


def lost_part(prober: Prober, target: Target, trials: Sequence[Trial]) -> LostPart | None:
    """The part that has lost too many, if one has. Where a passage is lost, those beside it are tried too."""
    lost = [trial for trial in trials if trial.rank is None]
    whole_corpus = LostPart("", trials, lost)
    if prober.dataset.corpus is None:
        # A hit's text may be a summary or a snippet, and so not what was indexed.
        cases = answerable(prober.results)
        finds_gold = sum(result.rank == 1 for result in cases) > len(cases) / 2
        if len(lost) >= max(_SEVERAL, len(trials) / 2) and not finds_gold:
            return whole_corpus
        return None
    # One lost passage is never enough.
    if len(lost) >= 2 and whole_corpus.is_everything:
        return whole_corpus
    collection = _lost_collection(trials)
    if collection is not None:
        return collection
    stretch = _lost_stretch(prober, target, lost)
    is_large = len(lost) >= max(_SEVERAL, _TOO_MANY_LOST * len(trials)) or len(lost) >= max(2, len(trials) / 2)
    if is_large or (len(lost) >= _SEVERAL and is_clearly_over(len(lost), len(trials), ordinary_loss(prober))):
        return LostPart("", trials, lost, in_stretches=stretch is not None)
    return stretch


def _lost_collection(trials: Sequence[Trial]) -> LostPart | None:
    """The first of several collections to have lost two thirds of its passages."""
    by_collection: dict[str | None, list[Trial]] = {}
    for trial in trials:
        by_collection.setdefault(trial.passage.collection, []).append(trial)
    if len(by_collection) < 2:
        return None
    # A collection stands out only if some other is sound.
    if not any(sum(trial.rank is None for trial in members) <= len(members) / 4 for members in by_collection.values()):
        return None
    for name, members in by_collection.items():
        lost = [trial for trial in members if trial.rank is None]
        fewest = max(2, min(_SEVERAL, len(members)))
        if len(lost) >= fewest and len(lost) >= len(members) * 2 / 3:
            return LostPart(f" of the collection {name}", members, lost)
    return None


def _lost_stretch(prober: Prober, target: Target, lost: Sequence[Trial]) -> LostPart | None:
    """The first long row of lost passages that starts or ends at one of these."""
    if not lost:
        return None
    corpus = reachable_passages(prober)
    for trial in lost[:_FOLLOWED_UP]:
        row = [trial]
        position = corpus.positions[trial.passage.id]
        for step in (1, -1):
            beside = position + step
            while len(row) < _TOO_MANY_IN_A_ROW and 0 <= beside < len(corpus) and prober.log.room >= 2:
                if not is_usable(corpus.passages[beside]):
                    break
                tried = run_trials(prober, [corpus.passages[beside]], target)
                if not tried or tried[0].rank is not None:
                    break
                row += tried
                beside += step
        if len(row) == _TOO_MANY_IN_A_ROW:
            row.sort(key=lambda each: corpus.positions[each.passage.id])
            return LostPart(f" between {row[0].passage.id} and {row[-1].passage.id}", row, row, in_stretches=True)
    return None
