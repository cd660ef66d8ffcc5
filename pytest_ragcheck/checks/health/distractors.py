"""A pool so easy that recall says little. Small corpora are ordinary, so this only advises."""

from collections.abc import Iterator

from ...model.verdicts import Verdict
from ...text.wording import count
from .findings import advice, fine
from .inspection import Inspection


def check(inspection: Inspection) -> Iterator[Verdict]:
    corpus, locate = inspection.corpus, inspection.locator
    assert locate is not None
    entries = (entry for case in inspection.dataset.cases for entry in case.relevant)
    gold_titles = {passage.unit for entry in entries for passage in locate(entry)}
    distractors = sum(passage.unit not in gold_titles for passage in corpus)
    if not distractors:
        remedy = "that inflates recall; add other documents (rag-index build --budget)"
        yield advice(f"no distractors: each of the pool's {count(len(gold_titles), 'title')} holds gold, and {remedy}")
    if len(corpus) <= 3 * inspection.k:
        chance = f"chance alone has R@{inspection.k} {min(1, inspection.k / len(corpus)):.2f}"
        yield advice(f"the pool of {count(len(corpus), 'passage')} is hardly larger than k: {chance}; add more")
    yield fine(f"{distractors:,} of {count(len(corpus), 'passage')} are in titles without gold")
