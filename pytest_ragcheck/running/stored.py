"""A stored TREC run in the place of a retriever."""

import math
from collections.abc import Sequence
from pathlib import Path

from ..files import display_path
from ..formats.trec import Ranking, read_run, token
from ..model.cases import Case
from ..model.requests import Request, Response
from ..scoring.matching import Judged, judge_ids
from ..text.wording import first_few
from .profile import Profile
from .responses import read_response
from .store import Store
from .systems import System, Variant


class StoredSystem(System):
    """A ranking for each case, found by the case's id."""

    can_search = False

    def __init__(self, path: Path, store: Store) -> None:
        self._file_name = display_path(path)
        super().__init__(Profile(f"the stored run {self._file_name}"), store)
        self._rankings = read_run(path)

    def respond(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """Each case's ranking, or an error for a case that the run lacks."""
        responses = []
        for case in cases:
            response = self.response(case, variant.k)
            if response.error:
                self._store.put((Request(case.id), variant.key), response)
            responses.append(response)
        return responses

    def known(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response | None]:
        """Every ranking that the run holds. An error counts only if some check or test has asked for its case."""
        responses: list[Response | None] = []
        for case in cases:
            response = self.response(case, variant.k)
            if response.error:
                responses.append(self._store.get((Request(case.id), variant.key)))
            else:
                responses.append(response)
        return responses

    def response(self, case: Case, k: int) -> Response:
        """The first k hits of the case's ranking."""
        ranking = self._ranking(case)
        if ranking is None:
            how = f"which is matched by case id and holds {first_few(self._rankings, 2)}"
            return Response(error=f"the case is absent from {self._file_name}, {how}")
        ids = _as_the_case_spells(case, ranking.ids[: k + 1])
        return read_response(list(zip(ids, ranking.scores, strict=False)), k)

    def judged(self, case: Case, k: int) -> Judged | None:
        """The judgments alone, at a small part of the cost; None where only a whole response will do."""
        ranking = self._ranking(case)
        if ranking is None or math.isnan(ranking.scores[0]) or not all(entry.id for entry in case.gold):
            return None
        return judge_ids(case.gold, _as_the_case_spells(case, ranking.ids[:k]))

    def _ranking(self, case: Case) -> Ranking | None:
        return self._rankings.get(case.id) or self._rankings.get(token(case.id))


def _as_the_case_spells(case: Case, ids: list[str]) -> list[str]:
    """A TREC file cannot hold every id as it is, so those that the case names get their own spelling back."""
    names = list(case.forbidden)
    for entry in case.gold:
        for leaf in entry.leaves():
            names.append(leaf.id or leaf.doc or "")
    spellings = {token(name): name for name in names if token(name) != name}
    if not spellings:
        return ids
    return [spellings.get(id, id) for id in ids]
