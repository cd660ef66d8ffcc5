"""Hits that have their case's id. In sets such as ArguAna a query is itself a passage, and BEIR drops that hit.

The retriever is first asked for k hits, as in production. Only where one of them is dropped is it asked for one more.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..gold.aliases import ids_of
from ..model.cases import Case
from ..model.requests import Response
from ..text.wording import count, first_few
from .systems import Variant

Respond = Callable[[Sequence[Case], Variant], Sequence[Response | None]]


def ignoring_own_ids(cases: Sequence[Case], ignore: bool) -> tuple[Case, ...]:
    """The cases, each set to drop or to keep a hit with its own id."""
    return tuple(case if case.ignores_own_id == ignore else replace(case, ignores_own_id=ignore) for case in cases)


def responses_with_spares(cases: Sequence[Case], variant: Variant, respond: Respond) -> list[Response | None]:
    """Each case's response. One that is to lose a hit has the next as its surplus, or the error of asking for that."""
    responses = list(respond(cases, variant))
    short = {}
    for index, (case, response) in enumerate(zip(cases, responses, strict=True)):
        if not case.ignores_own_id or response is None or response.surplus is not None:
            continue
        if len(response.hits) == variant.k and any(case.id in ids_of(hit) for hit in response.hits):
            short[index] = response
    if not short:
        return responses
    one_more = variant.changed(variant.name, {"k": variant.k + 1})
    deeper = respond([cases[index] for index in short], one_more)
    for (index, response), longer in zip(short.items(), deeper, strict=True):
        if longer is None or longer.error:
            responses[index] = longer
        else:
            ids = {hit.id for hit in response.hits}
            responses[index] = replace(response, surplus=next((hit for hit in longer.hits if hit.id not in ids), None))
    return responses


def own_id_notes(case_ids: Sequence[str], flag: str) -> list[str]:
    """What to say of the cases that got a hit with their own id, if there are any and nothing says what to do."""
    if not case_ids:
        return []
    what = f"in {count(len(case_ids), 'case')} a hit has the query's own id ({first_few(case_ids)}), and is scored"
    remedy = f"for BEIR's figure give {flag}, or set ignore_identical_ids to true or false"
    return [f"{what} like any other; BEIR drops such a hit, so {remedy}"]


def is_other_than_its_gold(case: Case) -> bool:
    """Whether the case's id is not also that of its gold. Many suites give a case the id of its answer."""
    return all(case.id not in (leaf.id, leaf.doc) for entry in case.relevant for leaf in entry.leaves())
