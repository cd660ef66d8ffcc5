"""A stored run in the place of a retriever. It has a ranking for each case, so it can answer nothing else.

A TREC file (stored_trec.py) has ids and scores. A JSONL file (stored_jsonl.py) has hits as a retriever returns them.
"""

from collections.abc import Sequence
from pathlib import Path

from ..core.cases import Case
from ..core.files import display_path
from ..core.hits import Request, Response
from ..gold.matching import Judged
from .cache import ResponseCache
from .systems import Profile, System, Variant


class StoredSystem(System):
    """A ranking for each case. A subclass has `response`."""

    can_search = False

    def __init__(self, path: Path, cache: ResponseCache) -> None:
        self._file_name = display_path(path)
        super().__init__(Profile(f"the stored run {self._file_name}"), cache)

    def response(self, case: Case, k: int) -> Response:
        """The first k hits of the case's ranking, or an error if the run has none."""
        raise NotImplementedError

    def judged(self, case: Case, k: int) -> Judged | None:
        """The judgments alone, at a small part of the cost; None where only a whole response will do."""
        return None

    def has_own_id(self, case: Case, k: int) -> bool:
        """Whether one of the case's first k hits has the case's id."""
        return any(hit.id == case.id for hit in self.response(case, k).hits)

    def respond(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """Each case's ranking, or an error for a case that is missing from the run."""
        responses = []
        for case in cases:
            response = self.response(case, variant.k)
            if response.error:
                self._cache.put((Request(case.id), variant.key), response)
            responses.append(response)
        return responses

    def known(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response | None]:
        """Every ranking in the run. An error counts only if some check or test has asked for its case."""
        responses: list[Response | None] = []
        for case in cases:
            response = self.response(case, variant.k)
            if response.error:
                responses.append(self._cache.get((Request(case.id), variant.key)))
            else:
                responses.append(response)
        return responses


def is_from_qrels(case: Case) -> bool:
    """`rag-cases score` makes a case of each query in a qrels file, which has no text and no line of its own."""
    return case.query == case.id and not case.line
