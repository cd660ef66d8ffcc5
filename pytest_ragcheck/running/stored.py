"""A stored TREC run in the place of a retriever."""

import math
from pathlib import Path

from ..files import display_path
from ..formats.trec import Ranking, read_run, token
from ..model.cases import Case
from ..scoring.matching import Judged, judge_ids
from ..text.wording import first_few
from .answers import Answer, read_answer


class StoredRun:
    def __init__(self, path: Path) -> None:
        self.name = display_path(path)
        self._rankings = read_run(path)

    def answer(self, case: Case, k: int) -> Answer:
        if (ranking := self._ranking(case)) is None:
            held = first_few(self._rankings, 2)
            return Answer(error=f"the case is absent from {self.name}, which is matched by case id and holds {held}")
        ids = _spelled(case, ranking.ids[: k + 1])
        return read_answer(list(zip(ids, ranking.scores, strict=False)), k)

    def judged(self, case: Case, k: int) -> Judged | None:
        """The judgments alone, at a small part of the cost; None where only a whole answer will do."""
        ranking = self._ranking(case)
        if ranking is None or math.isnan(ranking.scores[0]) or not all(entry.id for entry in case.gold):
            return None
        return judge_ids(case.gold, _spelled(case, ranking.ids[:k]))

    def _ranking(self, case: Case) -> Ranking | None:
        return self._rankings.get(case.id) or self._rankings.get(token(case.id))


def _spelled(case: Case, ids: list[str]) -> list[str]:
    """The ids as the case spells them, where a TREC file could not."""
    named = [*case.forbidden, *(leaf.id or leaf.doc for entry in case.gold for leaf in entry.leaves())]
    spellings = {written: name for name in named if name and (written := token(name)) != name}
    return [spellings.get(id, id) for id in ids] if spellings else ids
