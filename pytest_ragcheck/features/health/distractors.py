"""A pool so easy that recall says little. Small corpora are ordinary, so this only advises."""

from collections.abc import Iterator

from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count
from .findings import advice, fine
from .prober import Prober
from .probes import NEEDS_CASES

_SMALL_MULTIPLE_OF_K = 3


def check(prober: Prober) -> Iterator[Verdict]:
    """Count the passages in titles that hold no gold, and compare the size of the pool with k."""
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    corpus = prober.corpus
    k = prober.k
    gold_titles = _gold_titles(prober)
    distractors = 0
    for passage in corpus:
        if passage.unit not in gold_titles:
            distractors += 1
    if not distractors:
        remedy = "that inflates recall; add other documents (rag-index build --budget)"
        yield advice(f"no distractors: each of the pool's {count(len(gold_titles), 'title')} holds gold, and {remedy}")
    if len(corpus) <= _SMALL_MULTIPLE_OF_K * k:
        recall_by_chance = min(1, k / len(corpus))
        chance = f"chance alone has R@{k} {recall_by_chance:.2f}"
        yield advice(f"the pool of {count(len(corpus), 'passage')} is hardly larger than k: {chance}; add more")
    yield fine(f"{distractors:,} of {count(len(corpus), 'passage')} are in titles without gold")


def _gold_titles(prober: Prober) -> set[str]:
    locate = prober.locator
    assert locate is not None
    titles = set()
    for case in prober.dataset.cases:
        for entry in case.relevant:
            for passage in locate(entry):
                titles.add(passage.unit)
    return titles
