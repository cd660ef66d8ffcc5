"""A retriever that reads only the start of a query, or caches answers under it."""

from collections.abc import Iterator, Sequence

from ...model.causes import Cause
from ...model.corpus import Passage
from ...model.verdicts import NotChecked, Verdict
from ...text.folding import opening
from .addressing import addressing_of
from .findings import advice, fault, fine
from .inspection import Inspection
from .own_words import ask_for
from .probes import TOO_FEW_CALLS
from .recognizing import OPENING_WORDS
from .survey import easily_found

_PREAMBLE = "hello there I have been looking for this all day and would be glad to know what the documents say about"
_SHORTER_PREAMBLES = (14, 8, 4)
_QUERIES = 3
# Many users write queries of this many words.
_COMMON_LENGTH = 14
_MANY_CASES = 0.1


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Ask for different passages after one and the same preamble. The answers must differ."""
    passages = _passages_at_one_address(inspection)
    if inspection.log.room < len(passages):
        raise NotChecked(TOO_FEW_CALLS)
    length = len(_PREAMBLE.split())
    rankings = _rankings(inspection, passages, length)
    if rankings == {()}:
        raise NotChecked("needs answers to queries with words that a passage lacks; see empty_answers")
    if len(rankings) != 1:
        yield fine(f"what follows the first {length} words of a query changes its hits")
        return
    for shorter in _SHORTER_PREAMBLES:
        if inspection.log.room < 2 or len(_rankings(inspection, passages[:2], shorter)) != 1:
            break
        length = shorter
    lines = [
        f"queries that differ only after their first {length} words get the same hits",
        f'e.g. "{opening(_PREAMBLE, length)} ..."',
        "the rest is not read; look for a cut at some length, or a cache whose key is a part of the query",
    ]
    cases = inspection.dataset.cases
    longer = sum(len(case.query.split()) > length for case in cases)
    if length <= _COMMON_LENGTH or longer > _MANY_CASES * len(cases):
        yield fault(*lines, causes=[Cause.PARTIAL_QUERY])
    else:
        yield advice(*lines)


def _passages_at_one_address(inspection: Inspection) -> list[Passage]:
    """A few passages whose first words get different answers, though their scope and fields are the same."""
    found = easily_found(inspection)
    addressing = addressing_of(inspection)
    by_address: dict[object, dict[str, Passage]] = {}
    for trial in found:
        by_first_hit = by_address.setdefault(addressing.request(trial.passage, ""), {})
        by_first_hit.setdefault(trial.hits[0].id, trial.passage)
    passages = list(max(by_address.values(), key=len).values())[:_QUERIES]
    if len(passages) < _QUERIES:
        raise NotChecked(f"needs {_QUERIES} passages that their first words find, under one scope")
    return passages


def _rankings(inspection: Inspection, passages: Sequence[Passage], length: int) -> set[tuple[str, ...]]:
    """The different rankings that came; none unless every query was answered."""
    queries = {}
    for passage in passages:
        queries[passage] = f"{opening(_PREAMBLE, length)} {opening(passage.content, OPENING_WORDS - length)}"
    answers = ask_for(inspection, queries)
    if len(answers) < len(queries):
        return set()
    return {tuple(hit.id for hit in hits) for hits in answers.values()}
