"""Queries like a user's: those of the cases or, where those are few, questions made of passages' words."""

from collections.abc import Sequence
from typing import NamedTuple

from ...model.hits import Hit
from ...model.requests import Request
from ...model.verdicts import NotChecked
from ...running.results import answerable
from ...text.folding import opening
from .addressing import addressing_of
from .budget import QUESTIONS
from .inspection import Inspection
from .own_words import ask_for
from .survey import easily_found

_ENOUGH_CASES = 20
_QUESTIONS = 20
_WORDS_OF_PASSAGE = 10


class Asked(NamedTuple):
    """A request that has an answer in the corpus, and its hits."""

    request: Request
    hits: Sequence[Hit]


def case_questions(inspection: Inspection) -> list[Asked]:
    """The sample's answerable cases."""
    return [Asked(result.case.request, result.hits) for result in answerable(inspection.sample)]


def made_up_questions(inspection: Inspection) -> list[Asked]:
    """None if there are cases enough, or no passages to make them of. Each has words that its passage lacks."""
    if len(answerable(inspection.sample)) >= _ENOUGH_CASES:
        return []
    try:
        return inspection.shared(QUESTIONS, inspection.allowances[QUESTIONS], lambda: _ask(inspection))
    except NotChecked:
        return []


def _ask(inspection: Inspection) -> list[Asked]:
    queries = {}
    for trial in easily_found(inspection)[:_QUESTIONS]:
        queries[trial.passage] = f"Please explain {opening(trial.passage.content, _WORDS_OF_PASSAGE)}?"
    addressing = addressing_of(inspection)
    asked = []
    for passage, hits in ask_for(inspection, queries).items():
        asked.append(Asked(addressing.request(passage, queries[passage]), hits))
    return asked
