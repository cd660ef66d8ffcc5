"""Gold that the corpus lacks, or whose ids have another form than the hits'."""

from collections.abc import Iterator

from ...model.gold import Gold
from ...model.verdicts import NotChecked, Verdict
from ...scoring.id_forms import gold_ids, id_mismatch, shape
from ...text.wording import count, first_few, first_lines
from ..cases import stale_gold
from .findings import advice, fault, fine
from .inspection import Inspection

_FEWEST_CASES = 5


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Look for the gold in the corpus, and then compare its ids with those of the hits."""
    finding = _stale_labels(inspection)
    if finding is not None:
        yield finding
        return

    gold = _all_gold_ids(inspection)
    returned = inspection.returned_ids
    finding = _mismatched_ids(inspection, gold, returned)
    if finding is not None:
        yield finding
        return

    corpus = inspection.dataset.corpus
    if corpus is None:
        if not _all_gold_returned(inspection):
            raise NotChecked("needs the passages to tell a miss from a stale label; give --rag-corpus")
    elif gold:
        foreign = sorted(returned.difference(corpus.by_id))
        if foreign:
            remedy = "the index may be older than the corpus; build it again"
            yield advice(f"the corpus lacks {count(len(foreign), 'returned passage')}: {first_few(foreign)}", remedy)
    yield fine("all gold is present")


def _stale_labels(inspection: Inspection) -> Verdict | None:
    """A fault if the corpus lacks some of the gold."""
    cases = inspection.dataset.cases
    corpus = inspection.dataset.corpus
    if not corpus:
        return None
    stale = []
    for case in cases:
        for entry in stale_gold(case, inspection.locator):
            stale.append((case, entry))
    if not stale:
        return None

    entries = sum(len(case.relevant) for case in cases)
    examples = []
    for case, entry in stale:
        examples.append(f"{case.place}: case {case.id} wants {entry}")
    first_case, _ = stale[0]
    remedy = id_mismatch(first_case.relevant, corpus)
    if remedy is None:
        remedy = 'correct them; {"doc": ...} and {"quote": ...} gold survives re-chunking'
    return fault(
        f"stale labels: the corpus lacks {len(stale)} of {count(entries, 'gold entry')}",
        *first_lines(examples, 5),
        remedy,
    )


def _all_gold_ids(inspection: Inspection) -> set[str]:
    entries: list[Gold] = []
    for case in inspection.dataset.cases:
        entries += case.relevant
    return set(gold_ids(entries))


def _mismatched_ids(inspection: Inspection, gold: set[str], returned: set[str]) -> Verdict | None:
    """A fault if no gold id is ever returned, and there is a sign that the form of the ids is the cause."""
    if not gold or not returned or not gold.isdisjoint(returned):
        return None
    hints = []
    for result in inspection.sample:
        hint = id_mismatch(result.case.relevant, result.hits)
        if hint:
            hints.append(hint)

    corpus = inspection.dataset.corpus
    many_hints = len(hints) >= len(inspection.sample) / 3
    other_shapes = len(inspection.dataset.cases) >= _FEWEST_CASES and _no_shape_in_common(gold, returned)
    outside_corpus = corpus and returned.isdisjoint(corpus.by_id)
    if not (many_hints or other_shapes or outside_corpus):
        return None

    if hints:
        remedy = hints[0]
    else:
        remedy = 'id mismatch: return the ids that the gold uses, or write {"doc": ...} gold'
    return fault(
        "no gold id is ever a hit's id: "
        f"gold reads {first_few(sorted(gold), 2)}; hits read {first_few(sorted(returned), 2)}",
        remedy,
    )


def _no_shape_in_common(gold: set[str], returned: set[str]) -> bool:
    gold_shapes = set(map(shape, gold))
    return gold_shapes.isdisjoint(map(shape, returned))


def _all_gold_returned(inspection: Inspection) -> bool:
    """Whether the hits alone show that all gold exists."""
    for result in inspection.results:
        if len(result.judged.credits) < len(result.judged.grades):
            return False
    # A case that met an error is not among the results, and its gold was not seen.
    return len(inspection.results) >= len(inspection.dataset.cases)
