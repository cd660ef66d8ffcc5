"""Making a failure small: fewer steps, then fewer documents, then fewer paragraphs.

Each try builds several real indexes, so the tries must be few. They go by what steps are made of, where Hypothesis's
own shrinker would work on the choices behind them.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from .indexes import Failure
from .steps import Step, Steps, without

_Item = TypeVar("_Item")
_Smaller = Callable[[Steps], Iterator[Steps]]

_MOST_TRIES = 120


def shrink(failure: Failure, failure_in: Callable[[Steps], Failure | None], passes: Sequence[_Smaller]) -> Failure:
    """The smallest failure with the same symptom that these passes lead to."""
    tried = {(), failure.steps}
    before = None
    while failure is not before:
        before = failure
        for smaller in passes:
            candidates = smaller(failure.steps)
            while (steps := next(candidates, None)) is not None and len(tried) < _MOST_TRIES:
                if steps in tried:
                    continue
                tried.add(steps)
                found = failure_in(steps)
                if found is not None and found.symptom is failure.symptom:
                    failure = found
                    candidates = smaller(failure.steps)
    return failure


def fewer_steps(steps: Steps) -> Iterator[Steps]:
    """The steps less some, from the last on; and with each two upserts as one."""
    for part in _parts(range(len(steps))[::-1]):
        yield without(tuple(step for position, step in enumerate(steps) if position not in part))
    for position, (first, second) in enumerate(pairwise(steps)):
        if first.call == second.call == "upsert":
            documents = {document.id: document for document in (*first.documents, *second.documents)}
            yield (*steps[:position], Step.upsert(documents.values()), *steps[position + 2 :])


def fewer_documents(steps: Steps) -> Iterator[Steps]:
    """The steps less some documents: in all of them, and then in one."""
    ids = dict.fromkeys(document.id for step in reversed(steps) for document in reversed(step.documents))
    for part in _parts(list(ids)):
        yield without(steps, ids=part)
    for position, step in enumerate(steps):
        for id in step.ids:
            yield (*steps[:position], Step("delete", ids=(id,)), *steps[position + 1 :])
        for document in step.documents if len(step.documents) <= 4 else ():
            yield without((*steps[:position], *without((step,), ids=[document.id]), *steps[position + 1 :]))


def fewer_paragraphs(steps: Steps) -> Iterator[Steps]:
    """The steps less some paragraphs of the documents that have several."""
    documents = [document for step in steps for document in step.documents if len(document.paragraphs) > 1]
    for part in _parts(list(dict.fromkeys(name for document in documents for name in document.paragraphs))[::-1]):
        yield without(steps, paragraphs=part)


def _parts(items: Sequence[_Item]) -> Iterator[Sequence[_Item]]:
    """Halves, quarters and so on, down to single items. A long list stops at eighths, which keeps the tries few."""
    size = len(items)
    while size > max(1, len(items) // 8 if len(items) > 24 else 1):
        size = (size + 1) // 2
        for start in range(0, len(items), size):
            yield items[start : start + size]
