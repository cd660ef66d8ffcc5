"""A scope that is applied after the cut, so that a scoped search returns too few hits."""

from collections import Counter
from collections.abc import Iterator

from ...running.answers import Question
from ...text.wording import clip, count
from ..verdict import Verdict
from .lab import Lab, NotChecked, fault, fine

_QUERIES = 12
# Deep enough to see past a retriever that fetches some multiple of k before it filters.
_VERY_DEEP = 1000


def check(lab: Lab) -> Iterator[Verdict]:
    lab.need_retriever()
    searcher = lab.runner.fetcher.live
    scoped = [each for each in lab.results if each.case.scope]
    if not (searcher.names_scope or (searcher.takes_scope and scoped)):
        raise NotChecked("needs a retriever that takes scope")
    # Scoped cases that came back short are the likeliest to show it.
    short = lab.shuffled((each for each in scoped if len(each.hits) < lab.k), lambda each: each.case.id)
    chosen = list({each.case.id: each for each in [*short[: _QUERIES // 2], *lab.sample]}.values())[:_QUERIES]
    unscoped = [Question(each.case.query) for each in chosen]
    try:
        deep = lab.probe(unscoped, {"k": max(_VERY_DEEP, lab.deep_k)})
    except NotChecked:
        deep = lab.probe(unscoped, {"k": lab.deep_k})
    questions, available = [], []
    for result, answer, plain in zip(chosen, deep, lab.probe(unscoped, {}), strict=True):
        held = Counter(name for _, name in {(hit.id, hit.collection) for hit in answer.hits} if name)
        if held:
            near = Counter(hit.collection for hit in answer.hits[: 5 * lab.k])
            # The collection that has matches to give, but the fewest of them near the top.
            hardest = min(held, key=lambda name: (near[name] - min(held[name], lab.k), name))
            scope = result.case.scope if result.case.scope and len(result.hits) < lab.k else (hardest,)
            questions.append(Question(result.case.query, scope))
            # A retriever that drops near-duplicates returns fewer than k with no scope too, and by no fixed number.
            room = lab.k if len(plain.hits) == min(lab.k, len(answer.hits)) else min(1, len(plain.hits))
            available.append(min(room, sum(held[name] for name in scope)))
    if not questions:
        raise NotChecked("needs hits with collections; give them one, or give --rag-corpus")
    trials = zip(questions, available, lab.probe(questions, {}), strict=True)
    starved = [(question, due, len(answer.hits)) for question, due, answer in trials if len(answer.hits) < due]
    # An approximate index may fall a little short now and then.
    if len(starved) >= len(questions) / 3 or sum(got <= due / 2 for _, due, got in starved) >= 2:
        question, due, got = max(starved, key=lambda each: each[1] - each[2])
        yield fault(
            f"{len(starved)} of {count(len(questions), 'scoped search')} returned fewer hits than the scope has",
            f'e.g. "{clip(question.query, 60)}" in {", ".join(question.scope or ())} returned {got}; '
            f"a deep search with no scope finds {due} or more there",
            "the filter is applied after the cut; filter first (in LanceDB, where(..., prefilter=True))",
        )
    else:
        yield fine(f"{len(questions) - len(starved)} of {count(len(questions), 'scoped search')} came back full")
