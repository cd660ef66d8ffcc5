"""A suite that plain BM25 already solves, and that so cannot show what a retriever adds to it."""

import random
from collections.abc import Sequence
from statistics import fmean

from ...core.cases import Case
from ...core.corpus import Corpus
from ...core.hits import Response
from ...core.wording import count, first_few
from ...evaluation.results import Result, groups_of, mean_of
from ...measures.measures import headline
from ...measures.statistics import FEWEST_GROUPS
from ...retrievers.bm25 import Bm25Baseline
from .repeats import later_repeats

# The most cases that BM25 is asked.
MOST_CASES = 500
_FEWEST_CASES = 30
# BM25 solves cases if its mean is this share of the most that can be reached with their gold.
_SOLVED = 0.95


def solved_advice(bm25_results: Sequence[Result], k: int, own: Sequence[Result] = ()) -> str | None:
    """A line on the origins that BM25 solves, if there are any. `own` are the retriever's results for those cases."""
    repeats = later_repeats(result.case for result in bm25_results)
    by_origin: dict[str, list[Result]] = {}
    distinct = [result for result in bm25_results if result.case.id not in repeats]
    for result in distinct:
        by_origin.setdefault(result.case.origin, []).append(result)
    names = [name for name in sorted(by_origin) if _is_solved(by_origin[name], k)]
    solved = [result for result in distinct if result.case.origin in names]
    if not names and _is_solved(distinct, k):
        solved = distinct
    if not solved:
        return None
    measure = headline(k)
    figures = f"{measure} {mean_of(measure, solved):.3f} on {count(len(solved), 'case')}"
    if own:
        ids = {result.case.id for result in solved}
        figures += f", and the retriever {mean_of(measure, [result for result in own if result.case.id in ids]):.3f}"
    what = f"plain BM25 already solves the {first_few(names)} cases"
    if len(solved) == len(distinct):
        what = "plain BM25 already solves the cases"
    remedy = "a dead vector branch could pass, so add queries in other words than their gold's"
    return f"advice: {what} ({figures}); {remedy}"


def solved_without_a_run(cases: Sequence[Case], corpus: Corpus, k: int) -> str | None:
    """The line of `solved_advice` for cases that have not run, from BM25's results on a sample of them."""
    sample = [case for case in cases if not case.unanswerable]
    if len(sample) < _FEWEST_CASES:
        return None
    if len(sample) > MOST_CASES:
        sample = random.Random(0).sample(sample, MOST_CASES)
    bm25 = Bm25Baseline(corpus)
    results = []
    for case in sample:
        hits = bm25.hits(case.query, headline(k).cutoff, case.scope)
        results.append(Result.of(case, Response(tuple(hits)), k, corpus))
    return solved_advice(results, k)


def _is_solved(results: Sequence[Result], k: int) -> bool:
    if len(results) < _FEWEST_CASES or len(set(groups_of(results))) < FEWEST_GROUPS:
        return False
    measure = headline(k)
    ceiling = fmean(measure.ceiling(result.judged.grades) for result in results)
    return mean_of(measure, results) >= _SOLVED * ceiling
