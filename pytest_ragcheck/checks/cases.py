"""One case's own outcome."""

from collections.abc import Sequence

from ..gold.locating import Locator
from ..model.cases import Case
from ..model.gold import Gold
from ..running.results import Result
from ..text.wording import first_few
from .every_hit import every_hit_faults


def why_it_fails(result: Result, locator: Locator | None, covered: bool) -> str | None:
    """Why the case fails, or None if it passes. A miss is `covered` if a gate or the baseline answers for it."""
    found = faults(result)
    if found:
        return "\n".join(found)
    if covered or not result.missed:
        return None
    stale = stale_gold(result.case, locator)
    if len(stale) == len(result.case.relevant):
        return f"stale label: the corpus does not hold {first_few(stale)}; correct the gold"
    return f"no gold in the top {result.k}"


def stale_gold(case: Case, locator: Locator | None) -> list[Gold]:
    """The case's relevant gold that the corpus does not hold; none if there is no corpus to look in."""
    if locator is None:
        return []
    return [entry for entry in case.relevant if not locator(entry)]


def faults(result: Result) -> list[str]:
    """What fails the case whatever gates there are: an error, or a rule that its hits break."""
    if result.error:
        return [result.error]
    case = result.case
    found = []
    if case.within and result.rank is None:
        found.append(f"gold must be within rank {case.within}, and is not in the top {result.k}")
    elif case.within and result.rank and result.rank > case.within:
        found.append(f"gold must be within rank {case.within}, and is at rank {result.rank}")
    if case.forbidden:
        from .forbidden import forbidden_faults

        found += forbidden_faults(result)
    if case.every_hit:
        found += every_hit_faults(result)
    if case.scope:
        found += _scope_faults(result, case.scope)
    return found


def _scope_faults(result: Result, scope: Sequence[str]) -> list[str]:
    outside = []
    unknown = []
    for hit in result.hits:
        if not hit.collection:
            unknown.append(hit.id)
        elif hit.collection not in scope:
            outside.append(f"{hit.id} (in {hit.collection})")
    names = first_few(scope, len(scope))
    found = []
    if outside:
        remedy = "the retriever must take scope and filter by it"
        found.append(f"hits outside the scope ({names}): {first_few(outside)}; {remedy}")
    if unknown:
        remedy = "give hits a collection, or give --rag-corpus"
        found.append(
            f"the scope ({names}) cannot be checked, as {first_few(unknown)} came with no collection; {remedy}"
        )
    return found
