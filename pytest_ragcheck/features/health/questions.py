"""Queries like a user's: those of the cases or, where those are few, questions made of passages' words."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.hits import Hit, Request
from ...core.verdicts import NotChecked
from ...core.words import opening
from ...evaluation.results import answerable
from .addressing import addressing_of
from .budget import QUESTIONS
from .own_words import ask_for
from .prober import Prober
from .survey import easily_found

_ENOUGH_CASES = 20
_QUESTIONS = 20
_WORDS_OF_PASSAGE = 10


class Asked(NamedTuple):
    """A request that has an answer in the corpus, and its hits."""

    request: Request
    hits: Sequence[Hit]


def case_questions(prober: Prober) -> list[Asked]:
    """The sample's answerable cases."""
    return [Asked(result.case.request, result.hits) for result in answerable(prober.sample)]


def made_up_questions(prober: Prober) -> list[Asked]:
    """None if there are cases enough, or no passages to make them of. Each has words that its passage lacks."""
    if len(answerable(prober.sample)) >= _ENOUGH_CASES:
        return []
    try:
        return prober.shared(QUESTIONS, prober.allowances[QUESTIONS], lambda: _ask(prober))
    except NotChecked:
        return []


def _ask(prober: Prober) -> list[Asked]:
    queries = {}
    for trial in easily_found(prober)[:_QUESTIONS]:
        queries[trial.passage] = f"Please explain {opening(trial.passage.content, _WORDS_OF_PASSAGE)}?"
    addressing = addressing_of(prober)
    asked = []
    for passage, hits in ask_for(prober, queries).items():
        asked.append(Asked(addressing.request(passage, queries[passage]), hits))
    return asked
