"""The same queries searched another way: by plain BM25, by one branch or stage, or for many more hits.

A sound retriever is not clearly worse than any of those.
"""

from collections.abc import Iterator, Sequence

from ...core.description import BranchKind
from ...core.hits import Hit
from ...core.naming import case_name
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import first_few
from ...evaluation.results import Result, answerable, errors_in, mean_of
from ...measures.measures import Measure, headline
from ..suite_quality.solved import MOST_CASES, solved_advice
from .chance import ORDINARY_GAP, Loss, clear_loss, is_enough, require_enough
from .findings import Fault, Finding, Symptom, advice, failure, fine
from .prober import Prober
from .probes import DEEP, NEEDS_CASES, TOO_FEW_CALLS, CheckBroke
from .recognition import best_first
from .subjects import Subject, observation
from .survey import are_the_hits, branches
from .trials import case_results, cases, is_lexical, is_shard

# The key, in the verdict's data, of the advice on a suite that BM25 solves. The report has it among its notes.
SOLVED = "solved"

# Tokenizers and parameters move BM25 by a few points, and a good model may be somewhat under it on some texts.
_FAR_UNDER = 0.1
_SMALL_LOSS = 0.015
# If a deep request changes the top k of none of this many queries, no more are asked.
_FIRST_QUERIES = 30
_FEWEST_TO_COMPARE = 10


def against_bm25(retriever: Subject) -> Iterator[Finding]:
    """Score plain BM25 on the answerable cases. It gives as many hits as the retriever did, and of the same kind."""
    prober = retriever.prober
    results = _best_first(prober.shuffled(answerable(prober.results), lambda result: result.case.id)[:MOST_CASES])
    rankings = _bm25_hits(prober, results)
    require_enough(results)
    uncut = [result.with_hits(hits) for result, hits in zip(results, rankings, strict=True)]
    solved = solved_advice(uncut, prober.k, results)
    if solved:
        yield Verdict(Status.PASSED, "", {SOLVED: solved})
    # An answer that is cut short is a matter for empty_answers.
    bm25 = [full.with_hits(full.hits[: len(own.hits)]) for own, full in zip(results, uncut, strict=True)]
    loss = clear_loss(bm25, results, prober.k, _FAR_UNDER / 2, _FAR_UNDER)
    if loss is None:
        measure = headline(prober.k)
        yield fine(f"{measure} is {mean_of(measure, results):.3f}, and plain BM25 has {mean_of(measure, bm25):.3f}")
    else:
        yield _under(retriever, Symptom.UNDER_BM25, loss, "plain BM25 on the same passages", len(results))


def loses_to_bm25(subject: Subject) -> bool:
    """Whether the cases show any clear loss against plain BM25."""
    results = answerable(case_results(subject) if subject.name else subject.prober.any_results[:MOST_CASES])
    if subject.prober.dataset.corpus is None:
        return False
    return clear_loss(_bm25_results(subject.prober, results), results, subject.prober.k, 0) is not None


def unused_slots(retriever: Subject) -> Iterator[Finding]:
    """A fault if plain BM25's hits, put in the slots that the retriever left empty, would contain much gold."""
    prober = retriever.prober
    results = answerable(prober.sample)
    short = sum(len(result.hits) < result.k for result in results)
    if prober.dataset.corpus is None or not short:
        return
    filled = []
    for result, hits in zip(results, _bm25_hits(prober, results), strict=True):
        filled.append(result.with_hits([*result.hits, *(hit for hit in hits if hit.id not in result.ids)]))
    loss = clear_loss(filled, results, prober.k, _SMALL_LOSS)
    if loss is not None:
        seen = f"{short} of {len(results)} answerable cases get fewer than {prober.k} hits"
        cost = f"filling those slots from plain BM25 raises {loss.measure} from {loss.worse:.3f} to {loss.better:.3f}"
        yield Fault(retriever, Symptom.SHORT_ANSWERS, [f"{seen}; {cost}", loss.example])


def weak_branches(retriever: Subject) -> Iterator[Finding]:
    """Set a full-text branch against plain BM25, and any other against the hybrid, of which it must have a third."""
    prober = retriever.prober
    for branch in branches(retriever):
        errors = errors_in(case_results(branch))
        if errors:
            yield failure(f"{branch} fails when it runs alone: {errors}")
            continue
        if branch.kind == BranchKind.OTHER or not case_results(branch) or is_shard(branch):
            continue
        hybrid, alone = _beside_the_hybrid(branch)
        if prober.dataset.corpus is not None and _is_full_text(branch):
            # It is rightly far under a hybrid if queries share few words with their gold.
            loss = clear_loss(_bm25_results(prober, alone), alone, prober.k, _FAR_UNDER / 2, _FAR_UNDER)
            if loss is not None:
                yield _under(branch, Symptom.UNDER_BM25, loss, "plain BM25 on the same passages", len(alone))
            continue
        if prober.dataset.corpus is None and branch.kind != BranchKind.VECTOR:
            prober.log.missing.append(f"{branch} against plain BM25, its control; give --rag-corpus")
        loss = clear_loss(hybrid, alone, prober.k, _FAR_UNDER)
        if loss is not None and loss.worse < loss.better / 3:
            yield _under(branch, Symptom.UNDER_BM25, loss, "the hybrid", len(alone))


def identical_branches(retriever: Subject) -> Iterator[Finding]:
    """Advice if every branch gives the same hits, as when the options that should choose one are ignored."""
    rankings = {branch.name: [trial.ids for trial in cases(branch)] for branch in branches(retriever)}
    if len(rankings) < 2:
        return
    first, *others = rankings.values()
    if len(first) >= _FEWEST_TO_COMPARE and any(first) and all(other == first for other in others):
        yield advice(f"the branches {first_few(rankings)} rank every query alike; check that their options are heeded")


def against_its_parts(retriever: Subject) -> Iterator[Finding]:
    """Compare the retriever with each of its stages and branches, on the sample's answerable cases."""
    prober = retriever.prober
    prober.require_search()
    sample = _best_first(answerable(prober.sample))
    if not branches(retriever) and all(are_the_hits(each.response.stages, each.response) for each in prober.sample):
        return
    _require_enough(prober, sample)
    # The last stage that was still better is the one after which gold is lost.
    for name in reversed(dict.fromkeys(name for result in prober.sample for name in result.response.stages)):
        staged = [result for result in answerable(prober.sample) if name in result.response.stages]
        earlier = [result.with_hits(result.response.stages[name]) for result in staged]
        yield _against_part(retriever, Symptom.UNDER_STAGE, f"the stage {name}", earlier, _best_first(staged))
    for branch in branches(retriever):
        errors = errors_in(case_results(branch))
        if errors:
            raise CheckBroke(f"{branch} fails when it runs alone: {errors}")
        hybrid, alone = _beside_the_hybrid(branch)
        if not branch.is_carried:
            _require_enough(prober, hybrid)
        if hybrid:
            yield _against_part(retriever, Symptom.UNDER_BRANCH, f"{branch} alone", alone, hybrid)
    yield fine(
        f"the retriever has {headline(prober.k)} {mean_of(headline(prober.k), sample):.3f} on {len(sample)} cases"
    )


@observation(90)
def against_depth(retriever: Subject) -> list[Finding]:
    """Ask the sample's cases again for many more hits, and compare the two runs."""
    prober = retriever.prober
    k, deep_k = prober.k, prober.deep_k
    prober.require_search()
    if deep_k <= k:
        raise NotChecked(f"needs {DEEP.what}; raise [health] max_k")
    asked = prober.sample[: prober.room_to_compare()]
    if not asked:
        raise NotChecked(TOO_FEW_CALLS if prober.sample else NEEDS_CASES)
    for some in (asked[:_FIRST_QUERIES], asked):
        shallow, deep = prober.rerun(some, {}), prober.rerun(some, {"k": deep_k}, DEEP)
        if is_enough(answerable(shallow)) and all(a.ids == b.ids[:k] for a, b in zip(shallow, deep, strict=True)):
            break
    findings = list(_heeding_k(prober, shallow, deep))
    shallow, deep = _best_first(answerable(shallow)), _best_first(answerable(deep))
    try:
        _require_enough(prober, shallow)
    except NotChecked as reason:
        return [*findings, Verdict(Status.NOT_CHECKED, str(reason))]
    for symptom, better, worse in ((Symptom.BETTER_DEEPER, deep, shallow), (Symptom.WORSE_DEEPER, shallow, deep)):
        loss = clear_loss(better, worse, k)
        if loss is not None:
            seen = f"{loss.measure} is {loss.better:.3f} when {better[0].k} hits are asked for"
            lines = [f"{seen}, and {loss.worse:.3f} when {worse[0].k} are (n={len(deep)})", loss.example]
            return [*findings, Fault(retriever, symptom, lines)]
    recall = Measure("R", k)
    seen = f"{recall} is {mean_of(recall, shallow):.3f} when {k} hits are asked for"
    return [*findings, fine(f"{seen}, and {mean_of(recall, deep):.3f} when {deep_k} are")]


def _heeding_k(prober: Prober, shallow: Sequence[Result], deep: Sequence[Result]) -> Iterator[Finding]:
    k = prober.k
    lengths = {len(result.hits) for result in deep}
    # An object with limits is called as it is, and own_limit judges those.
    for limit in prober.profile.limits:
        if not limit.can_be_raised and max(lengths) <= limit.value < prober.deep_k:
            prober.log.missing.append(f"ranks past {limit.value}, since {limit.place} cannot be overridden by k")
    if prober.profile.limits:
        return
    surplus = [result.case for result in shallow if result.response.surplus]
    length = max(lengths)
    # A small corpus may have no more to give, and a query or two may match no more.
    has_more = prober.known_ids > max(2 * length, k) and (len(deep) >= 3 or length == k)
    if surplus:
        yield advice(
            f"the retriever ignores k: asked for {k} hits, it gave more for {case_name(surplus[0])}; pass k on"
        )
    elif len(lengths) == 1 and 0 < length <= k and has_more:
        yield advice(f"the retriever ignores k: asked for {prober.deep_k} hits, it always gives {length}; pass k on")


def _is_full_text(branch: Subject) -> bool:
    if branch.kind is not None:
        return branch.kind == BranchKind.FULL_TEXT
    try:
        return is_lexical(branch)
    except NotChecked:
        return False


@observation(100)
def _beside_the_hybrid(branch: Subject) -> tuple[list[Result], list[Result]]:
    """The hybrid's results and the branch's, for the same answerable cases."""
    alone = answerable(case_results(branch))
    by_id = {result.case.id: result for result in branch.prober.sample}
    hybrid = [by_id[result.case.id] for result in alone]
    if not branch.is_carried:
        hybrid = branch.prober.rerun(hybrid, {})
    return _best_first(hybrid), _best_first(alone)


def _against_part(
    retriever: Subject, symptom: Symptom, name: str, part: Sequence[Result], whole: Sequence[Result]
) -> Finding:
    loss = clear_loss(part, whole, retriever.prober.k)
    if loss is not None:
        final = "the final hits" if symptom is Symptom.UNDER_STAGE else "the hybrid only"
        seen = f"{name} has {loss.measure} {loss.better:.3f}, and {final} {loss.worse:.3f} (n={len(whole)})"
        return Fault(retriever, symptom, [seen, loss.example])
    measure = headline(retriever.prober.k)
    seen = f"{name} has {measure} {mean_of(measure, part):.3f}"
    if mean_of(measure, part) - mean_of(measure, whole) > 2 * ORDINARY_GAP:
        gap = f"{seen}, and the retriever only {mean_of(measure, whole):.3f}"
        return advice(f"{gap}; {len(whole)} cases are too few to tell that from chance")
    return fine(seen)


def _under(subject: Subject, symptom: Symptom, loss: Loss, other: str, n: int) -> Fault:
    seen = f"{subject} has {loss.measure} {loss.worse:.3f}; {other} has {loss.better:.3f} (n={n})"
    return Fault(subject, symptom, [seen, loss.example])


def _require_enough(prober: Prober, results: Sequence[Result]) -> None:
    """Raise NotChecked if this part of the sample is too small to show a loss, blaming the allowance if it cut it."""
    if not prober.dataset.cases:
        raise NotChecked(NEEDS_CASES)
    if not is_enough(results) and is_enough(answerable(prober.sample)):
        raise NotChecked(TOO_FEW_CALLS)
    require_enough(results)


def _best_first(results: Sequence[Result]) -> list[Result]:
    """The results with their best hits first, if those were arranged for a prompt."""
    ordered = []
    for result in results:
        hits = best_first(result.hits)
        ordered.append(result if hits is result.hits else result.with_hits(hits))
    return ordered


def _bm25_results(prober: Prober, results: Sequence[Result]) -> list[Result]:
    return [result.with_hits(hits) for result, hits in zip(results, _bm25_hits(prober, results), strict=True)]


def _bm25_hits(prober: Prober, results: Sequence[Result]) -> list[list[Hit]]:
    """Plain BM25's hits for each case, in its scope. If the retriever keeps one hit of a document, so does BM25."""
    by_id = prober.corpus.by_id

    def document(hit: Hit) -> str:
        passage = by_id.get(hit.id)
        return hit.doc or hit.id if passage is None else passage.doc or passage.unit

    several = [result.hits for result in results if len(result.hits) > 1]
    if len(several) < 10 or any(len(set(map(document, hits))) < len(hits) for hits in several):
        return [prober.bm25.hits(result.case.query, result.k, result.case.scope) for result in results]
    rankings = []
    for result in results:
        # The retriever's own choice from a document is kept, so that a second hit of it cannot fill a slot.
        own = {document(hit): hit for hit in result.hits}
        firsts: dict[str, Hit] = {}
        for hit in prober.bm25.hits(result.case.query, 10 * result.k, result.case.scope):
            firsts.setdefault(document(hit), own.get(document(hit), hit))
        rankings.append(list(firsts.values())[: result.k])
    return rankings
