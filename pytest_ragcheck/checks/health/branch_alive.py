"""A branch that returns nothing or the same for every query, or a full-text branch far under plain BM25."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.branches import Branch
from ...model.hits import Hit
from ...model.requests import Response
from ...model.verdicts import NotChecked, Verdict
from ...running.control import Bm25
from ...running.results import Result, answerable, errors_in
from ...settings.options import format_options
from ...text.wording import clip, first_few
from .findings import advice, fault, fine
from .inspection import Inspection
from .losses import clear_loss, require_enough
from .own_words import own_word_responses

_FEWEST_QUERIES = 5
_FEWEST_QUERIES_TO_COMPARE = 10
_NEARLY_ALL = 0.9
# Tokenizers and parameters move BM25 by a few points; half of it is another matter.
_FAR_UNDER = 0.1
_REBUILD = "check that its index covers the rows, and that the query reaches it"

# In a few rankings, or in rankings drawn from few passages, some passages recur by chance.
_FEWEST_RANKINGS = 20
_FEWEST_PASSAGES_PER_SLOT = 4
# A passage that is gold for this share of the queries has reason to be returned for all of them.
_OFTEN_GOLD = 1 / 4
_FEWEST_CONSTANT_PASSAGES = 2
_FEWEST_DISPLACED_HITS = 2
_MOSTLY_DISPLACING = 0.8


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Run each branch alone. If none is named, look for the signs of a dead one in the retriever's own hits."""
    if inspection.branches:
        yield from _check_branches(inspection)
    else:
        yield _check_whole_retriever(inspection)


def _check_branches(inspection: Inspection) -> Iterator[Verdict]:
    rankings: dict[str, list[list[str]]] = {}
    for name, branch in inspection.branches.items():
        results = _run_alone(inspection, branch)
        errors = errors_in(results)
        if errors:
            yield fault(f"the {name} branch fails when it runs alone: {errors}")
            continue
        rankings[name] = [result.ids for result in results]
        yield _assess_branch(inspection, name, branch, results)

    if len(rankings) < 2 or len(inspection.sample) < _FEWEST_QUERIES_TO_COMPARE:
        return
    first, *others = rankings.values()
    if all(other == first for other in others):
        names = first_few(rankings)
        yield advice(f"the branches {names} rank every query alike; check that their options are wired up")


def _check_whole_retriever(inspection: Inspection) -> Verdict:
    probes = own_word_responses(inspection, {})
    finding = _dead(inspection, "the retriever", inspection.sample, probes)
    if finding is None:
        finding = _constant_passages(inspection, probes)
    if finding is None:
        raise NotChecked("needs the branches of a hybrid; give --rag-branch NAME:KEY=VALUE for each")
    return finding


def _run_alone(inspection: Inspection, branch: Branch) -> list[Result]:
    """The sample's results from this branch. Unlike `Inspection.rerun`, it keeps errors, which are a finding here."""
    cases = [result.case for result in inspection.sample]
    responses = inspection.ask([case.request for case in cases], branch.options)
    results = []
    for case, response in zip(cases, responses, strict=True):
        results.append(Result.of(case, response, inspection.k, inspection.dataset.corpus))
    return results


def _assess_branch(inspection: Inspection, name: str, branch: Branch, results: Sequence[Result]) -> Verdict:
    probes = own_word_responses(inspection, branch.options)
    finding = _dead(inspection, f"the {name} branch", results, probes)
    if finding is None:
        finding = _worse_than_bm25(inspection, name, branch, results)
    if finding is None:
        return fine(f"the {name} branch is alive")
    return finding


def _dead(inspection: Inspection, target: str, results: Sequence[Result], probes: Sequence[Response]) -> Verdict | None:
    """A fault if nearly all queries get one and the same ranking.

    Passages' own words join the queries, since a few queries may well match nothing or all mean one thing.
    """
    results = answerable(results)
    rankings = [tuple(result.ids) for result in results]
    for response in probes:
        rankings.append(tuple(hit.id for hit in response.hits))
    if len(rankings) < _FEWEST_QUERIES:
        inspection.log.missing.append(f"whether {target} answers all queries alike, which needs {_FEWEST_QUERIES}")
        return None
    commonest, times = Counter(rankings).most_common(1)[0]
    if times < _NEARLY_ALL * len(rankings):
        return None
    # One ranking is right if it serves every case, and no probe shows that other queries get it too.
    if commonest and not probes and all(result.rank == 1 for result in results):
        return None

    if commonest:
        returned = f"the same hits ({first_few(commonest)})"
    else:
        returned = "nothing"
    lines = [f"{target} returns {returned} for {times} of {len(rankings)} queries"]
    if results:
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}"')
    return fault(*lines, _REBUILD)


def _constant_passages(inspection: Inspection, probes: Sequence[Response]) -> Verdict | None:
    """A dead branch inside a hybrid shows as a few passages that are returned whatever is asked."""
    unscoped = []
    for result in inspection.sample:
        if not result.case.scope:
            unscoped.append(result)
    rankings: list[Sequence[Hit]]
    if probes:
        rankings = [response.hits for response in probes]
    else:
        rankings = [result.hits for result in unscoped]
    if len(rankings) < _FEWEST_RANKINGS:
        return None

    times_returned: Counter[str] = Counter()
    for hits in rankings:
        times_returned.update({hit.id for hit in hits})
    slots = max(map(len, rankings))
    if len(times_returned) < _FEWEST_PASSAGES_PER_SLOT * slots:
        return None

    times_gold = _times_gold(unscoped)
    constant = set()
    for id, times in times_returned.items():
        often_gold = times_gold[id] >= _OFTEN_GOLD * len(unscoped) + 1
        if times >= _NEARLY_ALL * len(rankings) and not often_gold:
            constant.add(id)
    if len(constant) < _FEWEST_CONSTANT_PASSAGES:
        return None

    # Passages that only fill the last slots, once the real matches have run out, push nothing down.
    displacing = 0
    for hits in rankings:
        if _displaced_hits(hits, constant) >= _FEWEST_DISPLACED_HITS:
            displacing += 1
    if displacing < _MOSTLY_DISPLACING * len(rankings):
        return None
    return fault(
        f"{len(constant)} passages are returned for nearly all of {len(rankings)} different queries: "
        f"{first_few(sorted(constant))}",
        "a dead branch may be filling those slots; name the branches with --rag-branch to find which",
    )


def _times_gold(results: Sequence[Result]) -> Counter[str]:
    """For each id, how often it was a gold hit."""
    times: Counter[str] = Counter()
    for result in results:
        for rank, _ in result.judged.credits:
            times[result.hits[rank - 1].id] += 1
    return times


def _displaced_hits(hits: Sequence[Hit], constant: set[str]) -> int:
    """How many other hits stand below a constant passage."""
    displaced = 0
    below_constant = False
    for hit in hits:
        if hit.id in constant:
            below_constant = True
        elif below_constant:
            displaced += 1
    return displaced


def _worse_than_bm25(inspection: Inspection, name: str, branch: Branch, results: Sequence[Result]) -> Verdict | None:
    """A fault if this is a full-text branch, and far worse than plain BM25."""
    if not branch.is_full_text(name):
        return None
    if inspection.control is None:
        remedy = "install rank-bm25"
        if inspection.dataset.corpus is None:
            remedy = "give --rag-corpus"
        inspection.log.missing.append(f"the {name} branch against plain BM25, its control; {remedy}")
        return None
    results = answerable(results)
    try:
        require_enough(results)
    except NotChecked as reason:
        inspection.log.missing.append(f"the {name} branch against plain BM25, which {reason}")
        return None
    control = _control_results(inspection.control, results, inspection.k)
    loss = clear_loss(control, results, inspection.k, _FAR_UNDER)
    if loss is None:
        return None
    return fault(
        f"the {name} branch ({format_options(branch.options)}) has {loss.measure} {loss.worse:.3f}; "
        f"rank-bm25 on the same passages has {loss.better:.3f}",
        loss.example,
        "check its index, that queries and passages are tokenized alike, and that not every word is required",
    )


def _control_results(control: Bm25, results: Sequence[Result], k: int) -> list[Result]:
    """The same cases' results from plain BM25."""
    control_results = []
    for result in results:
        case = result.case
        hits = []
        for passage, score in control.search(case.query, k, case.scope):
            hits.append(Hit(passage.id, score, passage.text, passage.doc))
        control_results.append(Result.of(case, Response(tuple(hits)), k, result.corpus))
    return control_results
