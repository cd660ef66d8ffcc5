"""One case's own verdict."""

from collections.abc import Sequence

from ..model.gold import Gold
from ..running.runs import Result
from ..text.wording import clip, first_few
from .id_forms import id_mismatch

_SHOWN_HITS = 5


def faults(result: Result) -> list[str]:
    """What fails the case whatever gates there are."""
    case = result.case
    if result.error:
        return [result.error]
    found = []
    if case.within and (result.rank is None or result.rank > case.within):
        where = f"is at rank {result.rank}" if result.rank else f"is not in the top {result.k}"
        found.append(f"gold must be within rank {case.within}, and {where}")
    if case.forbidden and (
        returned := [h.id for h in result.hits if h.id in case.forbidden or h.doc in case.forbidden]
    ):
        found.append(f"forbidden hits were returned: {first_few(returned)}")
    if case.scope:
        scope = ", ".join(case.scope)
        if outside := [hit for hit in result.hits if hit.collection and hit.collection not in case.scope]:
            listed = first_few(f"{hit.id} (in {hit.collection})" for hit in outside)
            found.append(f"hits outside the scope ({scope}): {listed}; the retriever must take scope and filter by it")
        if unknown := [hit.id for hit in result.hits if not hit.collection]:
            remedy = "give hits a collection, or give --rag-corpus"
            found.append(
                f"the scope ({scope}) cannot be checked, as {first_few(unknown)} came with no collection; {remedy}"
            )
    return found


def miss_headline(result: Result, stale: Sequence[Gold]) -> str:
    if len(stale) == len(result.case.relevant):
        return f"stale label: the corpus does not hold {first_few(stale)}; correct the gold"
    return f"no gold in the top {result.k}"


def evidence(result: Result) -> list[str]:
    """The query, the gold, and what came instead."""
    case = result.case
    lines = [f"query: {clip(case.query, 200)}", f"gold:  {first_few(case.relevant, 5) or 'none (unanswerable)'}"]
    if result.error:
        return lines
    for rank, hit in enumerate(result.hits[:_SHOWN_HITS], 1):
        score = "" if hit.score is None else f" ({hit.score:.3g})"
        lines.append(
            f"{'got:' if rank == 1 else '':<7}{rank}. {clip(hit.id, 200)}{score}  {clip(hit.text or '', 70)}".rstrip()
        )
    if not result.hits:
        lines.append("got:   nothing")
    if result.repeats:
        lines.append(f"repeated hits, which earn nothing: {first_few(result.repeats)}")
    if result.missed and (hint := id_mismatch(case, result.hits) or _lacking(result)):
        lines.append(hint)
    return lines


def _lacking(result: Result) -> str | None:
    leaves = [leaf for entry in result.case.relevant for leaf in entry.leaves()]
    for gold_field, hit_field in (("quote", "text"), ("doc", "doc")):
        wanted = any(getattr(leaf, gold_field) for leaf in leaves)
        if wanted and result.hits and not any(getattr(hit, hit_field) for hit in result.hits):
            remedy = "return it, or give --rag-corpus"
            return f"{gold_field} gold is matched on a hit's {hit_field}, and none has one; {remedy}"
    return None


def failure(result: Result, stale: Sequence[Gold], covered: bool) -> str | None:
    """The message of a case that fails."""
    found = faults(result)
    uncovered = result.missed and not covered
    if not found and not uncovered:
        return None
    lines = [*(found or [miss_headline(result, stale)]), *evidence(result), f"case:  {result.case.place}"]
    if not found:
        gate = f'--rag-gate="{result.case.origin}: R@{result.k} >= 0.8"'
        lines.append(f"a miss fails unless a gate or a baseline selected in this run covers it, such as {gate}")
    return "\n".join(lines)
