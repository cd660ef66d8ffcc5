"""Gold that the corpus lacks, or whose ids have another form than the hits'."""

from collections.abc import Iterator

from ...model.verdicts import NotChecked, Verdict
from ...scoring.id_forms import id_mismatch, shape
from ...text.wording import count, first_few, first_lines
from ..cases import stale_gold
from .findings import advice, fault, fine
from .inspection import Inspection

_FEWEST_CASES = 5


def check(inspection: Inspection) -> Iterator[Verdict]:
    cases, corpus = inspection.dataset.cases, inspection.dataset.corpus
    stale = [(case, entry) for case in cases for entry in stale_gold(case, inspection.locator)]
    if stale and corpus:
        entries = count(sum(len(case.relevant) for case in cases), "gold entry")
        yield fault(
            f"stale labels: the corpus lacks {len(stale)} of {entries}",
            *first_lines((f"{case.place}: case {case.id} wants {entry}" for case, entry in stale), 5),
            id_mismatch(stale[0][0].relevant, corpus)
            or 'correct them; {"doc": ...} and {"quote": ...} gold survives re-chunking',
        )
        return
    gold = {leaf.id for case in cases for entry in case.relevant for leaf in entry.leaves() if leaf.id}
    returned = {hit.id for result in inspection.results for hit in result.hits}
    if gold and returned and gold.isdisjoint(returned):
        hints = [hint for each in inspection.sample if (hint := id_mismatch(each.case.relevant, each.hits))]
        unlike = len(cases) >= _FEWEST_CASES and {*map(shape, gold)}.isdisjoint(map(shape, returned))
        if len(hints) >= len(inspection.sample) / 3 or unlike or (corpus and returned.isdisjoint(corpus.by_id)):
            yield fault(
                "no gold id is ever a hit's id: "
                f"gold reads {first_few(sorted(gold), 2)}; hits read {first_few(sorted(returned), 2)}",
                hints[0] if hints else 'id mismatch: return the ids that the gold uses, or write {"doc": ...} gold',
            )
            return
    if corpus is None:
        unseen = any(len(result.judged.credits) < len(result.judged.grades) for result in inspection.results)
        if unseen or len(inspection.results) < len(cases):
            raise NotChecked("needs the passages to tell a miss from a stale label; give --rag-corpus")
    elif gold and (foreign := sorted(returned.difference(corpus.by_id))):
        remedy = "the index may be older than the corpus; build it again"
        yield advice(f"the corpus lacks {count(len(foreign), 'returned passage')}: {first_few(foreign)}", remedy)
    yield fine("all gold is present")
