"""The checks of a hybrid: `branch_alive` and `fusion_loss`.

`branch_alive` finds a branch that returns nothing, the same for every query, or next to no gold. `fusion_loss` finds a
hybrid that is clearly worse than one of its branches alone, or than one of its earlier stages. If no branch is known,
they look for signs in the fused hits: passages that come whatever is asked, and scores that only one branch decides.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from ...core.description import BranchKind
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import clip, excerpt, first_few, one_line
from ...evaluation.results import Result, answerable, errors_in, mean_of
from ...measures.measures import headline
from ...settings.options import format_options
from .comparisons import (
    BranchRun,
    best_hits_first,
    bm25_results,
    branch_run,
    clear_loss,
    loss_against_bm25,
    require_enough_of_sample,
    with_hits,
)
from .findings import Cause, advice, fault, fine
from .own_words import addressing_of, opening_query
from .prober import Prober
from .probes import NEEDS_BRANCHES, TOO_FEW_CALLS, WHOLE, CheckBroke, Target
from .single_words import any_word_trials, has_stem
from .survey import (
    Trial,
    any_trials,
    are_the_hits,
    branch_targets,
    case_questions,
    made_up_questions,
    mean_shared,
    survey_of,
    times_returned,
    uses_other_chunking,
)

_FEWEST_QUERIES = 5
_FEWEST_QUERIES_TO_COMPARE = 10
_SHARE_WITH_ONE_RANKING = 0.9
# A branch with less than this share of the hybrid's recall is not merely the weaker one.
_FAR_UNDER_HYBRID = 1 / 3
_LARGE_GAP = 0.15
_REBUILD = "check that its index covers the rows, and that the query reaches it"

_FEWEST_SCORED_RANKINGS = 12
_FEWEST_SCORES = 5
_MOST = 0.75
_NEARLY_ALL = 0.95
# The constant of reciprocal rank fusion is usually 60. Scores such as 1 / rank are only a way to state an order.
_LOWEST_CONSTANT = 10
_LOWEST_WEIGHT = 0.1
# Cosines in a top k differ by a few tenths at most, so they cannot reorder scores that differ by this much.
_DROWNING_SPREAD = 3
_NAME_THE_BRANCHES = "return the branches with the hits, or give --rag-branch, to see which"

# In a few rankings, or in rankings drawn from few passages, some passages recur by chance.
_FEWEST_RANKINGS_TO_RECUR_IN = 20
_FEWEST_PASSAGES_PER_SLOT = 4
_FEWEST_RECURRING = 2
# The cases of one suite may all be about a few things, and probes that are confined have few passages to choose from.
_RECURRING_SHARE = 0.9
# Two answers to unrelated probes share at least this many hits, and this many times as many as plain BM25's do.
_SHARED_HITS = 0.3
_TIMES_ORDINARY = 4
_SOME_PROBES = 0.05
_MOST_ARE_FOUND = 0.75
# A passage that is gold for this share of the queries has reason to be returned for all of them.
_OFTEN_GOLD = 1 / 4
_FEWEST_DISPLACED_HITS = 2

_Rankings = Sequence[Sequence[Hit]]


@dataclass(frozen=True)
class _Wording:
    """What to say of a branch or stage: its `label` in a pass, and the rest if it is better than the whole."""

    label: str
    part: str
    whole: str
    remedy: str
    causes: Sequence[Cause]


class _WeightOfOneBranch:
    """Scaling gives each branch's best hit its whole weight. With a second branch, the best sum varies by query."""

    def __init__(self, rankings: Sequence[Sequence[float]]) -> None:
        self._weight, _ = Counter(round(scores[0], 6) for scores in rankings).most_common(1)[0]
        seconds = {round(scores[1], 6) for scores in rankings}
        self._is_scaled = _LOWEST_WEIGHT <= self._weight < _NEARLY_ALL and len(seconds) > _MOST * len(rankings)

    def __call__(self, scores: Sequence[float]) -> bool:
        return self._is_scaled and round(scores[0], 6) == self._weight


def check_branch_alive(prober: Prober) -> Iterator[Verdict]:
    """Look at each branch alone. If none is known, look for the signs of a dead one in the retriever's own hits."""
    targets = branch_targets(prober)
    if targets:
        yield from _check_branches(prober, targets)
        return
    trials = any_trials(prober)
    finding = _dead(prober, WHOLE, prober.sample, trials)
    finding = finding or _recurring_passages(prober, trials) or _silent_branch(prober)
    if finding is None:
        raise NotChecked(NEEDS_BRANCHES)
    yield finding


def check_fusion_loss(prober: Prober) -> Iterator[Verdict]:
    """Compare the retriever with each branch and each stage, on the sample's answerable cases."""
    prober.require_search()
    targets = branch_targets(prober)
    sample = best_hits_first(answerable(prober.sample))
    stages: dict[str, None] = {}
    for result in sample:
        stages.update(dict.fromkeys(result.response.stages))
    if not targets and all(are_the_hits(result.response.stages, result.response) for result in sample):
        finding = _drowned_branch(prober)
        if finding is None:
            raise NotChecked(NEEDS_BRANCHES)
        yield finding
        return
    require_enough_of_sample(prober, sample)
    measure = headline(prober.k)
    yield fine(f"{measure} is {mean_of(measure, sample):.3f} on {len(sample)} cases")
    # The last stage that was still better is the one after which gold is lost.
    for name in reversed(stages):
        yield _compare_stage(prober, name, sample)
    for target in targets:
        yield _compare_branch(prober, target)


def _silent_branch(prober: Prober) -> Verdict | None:
    """A fault if the scores are those of a fusion to which only one branch has given anything."""
    rankings = _scores([each.hits for each in (*case_questions(prober), *made_up_questions(prober))])
    if len(rankings) < _FEWEST_SCORED_RANKINGS:
        return None
    for is_of_one_branch, share, sign in (
        (_are_reciprocal_ranks, _MOST, "are the reciprocal ranks of one list"),
        (_WeightOfOneBranch(rankings), _NEARLY_ALL, "start at one branch's weight"),
    ):
        alone = [scores for scores in rankings if is_of_one_branch(scores)]
        if len(alone) < share * len(rankings):
            continue
        lines = [
            f"one branch of a hybrid adds nothing: the scores {sign} in {len(alone)} of {len(rankings)} rankings",
            f"e.g. {', '.join(f'{score:.4g}' for score in alone[0][:3])}, ...",
        ]
        openings = _scores([trial.hits for trial in any_trials(prober)])
        if sum(map(is_of_one_branch, openings)) < len(openings) / 2:
            remedy = "it does answer a passage's own words, so it requires every word or has too high a threshold"
            return fault(*lines, f"{remedy}; {_NAME_THE_BRANCHES}", causes=[Cause.ALL_WORDS, Cause.THRESHOLD])
        remedy = "its index covers no rows, or its errors are swallowed"
        return fault(*lines, f"{remedy}; {_NAME_THE_BRANCHES}", causes=[Cause.DEAD_INDEX])
    return None


def _drowned_branch(prober: Prober) -> Verdict | None:
    """A fault if cosines are added to scores so much larger that they never change the order."""
    rankings = _scores([each.hits for each in (*case_questions(prober), *made_up_questions(prober))])
    if len(rankings) < _FEWEST_SCORED_RANKINGS:
        return None
    spread = median(scores[0] - scores[-1] for scores in rankings)
    if spread < _DROWNING_SPREAD:
        return None
    trials = any_word_trials(prober)
    two_scales = []
    for trial in trials:
        unmatched = [hit.score or 0 for hit in trial.hits if not has_stem(hit, trial.word, prober)]
        may_be_cosines = len(set(unmatched)) >= 3 and min(unmatched) > 0 and max(unmatched) <= 1
        if trial.found and may_be_cosines and (trial.hits[0].score or 0) > _DROWNING_SPREAD:
            two_scales.append((trial, max(unmatched)))
    if not trials or len(two_scales) < len(trials) / 2:
        return None
    trial, cosine = two_scales[0]
    return fault(
        f"scores of two scales are added: those of a top {prober.k} span {spread:.3g}, "
        "and hits that share no word with the query score under 1",
        f'e.g. "{excerpt(trial.word)}": {trial.hits[0].score:.3g} for the first hit, '
        f"{cosine:.3g} for the best without it",
        "the vector branch has next to no say; fuse by rank, or scale each branch's scores first",
        causes=[Cause.FUSION],
    )


def _recurring_passages(prober: Prober, trials: Sequence[Trial]) -> Verdict | None:
    """A fault if a few passages rank above other hits for many unrelated queries."""
    # If the passages themselves are not found, self_retrieval has more to go by.
    if sum(trial.rank is not None for trial in trials) < _MOST_ARE_FOUND * len(trials):
        return None
    unscoped = [result for result in prober.sample if not result.case.scope]
    rankings: _Rankings = [trial.hits for trial in trials] or [result.hits for result in unscoped]
    if len(rankings) < _FEWEST_RANKINGS_TO_RECUR_IN:
        return None
    times = times_returned([hit.id for hit in hits] for hits in rankings)
    length = max(map(len, rankings))
    if len(times) < _FEWEST_PASSAGES_PER_SLOT * length:
        return None

    share = _RECURRING_SHARE
    if trials and _share_too_many_hits(prober, trials, times):
        share = min(share, max(_SOME_PROBES, 2 * length / len(prober.passages)))
    times_gold = _times_gold(unscoped)
    recurring = []
    for id, number in times.most_common():
        if number >= share * len(rankings) and times_gold[id] < _OFTEN_GOLD * len(unscoped) + 1:
            recurring.append(id)
    # Passages that only fill the last slots, once the real matches have run out, push nothing down.
    displacing = sum(_displaced_hits(hits, set(recurring)) >= _FEWEST_DISPLACED_HITS for hits in rankings)
    if len(recurring) < _FEWEST_RECURRING or displacing < len(rankings) / 2:
        return None
    slots = sum(times[id] for id in recurring)
    return fault(
        f"{len(recurring)} passages take {slots / times.total():.0%} of the slots of {len(rankings)} unrelated queries",
        f"e.g. {recurring[0]} is returned for {times[recurring[0]]} of them; the others: {first_few(recurring[1:])}",
        "a dead branch may be filling those slots with its first rows, or a boost may drown the match; "
        "return the branches with the hits, or give --rag-branch, to see which",
        causes=[Cause.DEAD_INDEX, Cause.WEAK_SCORING],
    )


def _check_branches(prober: Prober, targets: Sequence[Target]) -> Iterator[Verdict]:
    rankings: dict[str, list[list[str]]] = {}
    for target in targets:
        run = branch_run(prober, target)
        errors = errors_in(run.alone)
        if errors:
            yield fault(f"{target} fails when it runs alone: {errors}")
            continue
        rankings[target.name] = [result.ids for result in run.alone]
        trials = _trials_of(prober, target)
        if not run.alone and not trials:
            yield Verdict(Status.NOT_CHECKED, one_line(f"{target} {TOO_FEW_CALLS}"))
            continue
        finding = _dead(prober, target, run.alone, trials)
        finding = finding or _worse_than_bm25(prober, target, run) or _far_under_hybrid(prober, target, run)
        yield finding or fine(f"{target} is alive")

    if len(rankings) < 2:
        return
    first, *others = rankings.values()
    if len(first) >= _FEWEST_QUERIES_TO_COMPARE and all(other == first for other in others):
        names = first_few(rankings)
        yield advice(f"the branches {names} rank every query alike; check that their options are wired up")


def _trials_of(prober: Prober, target: Target) -> list[Trial]:
    if prober.dataset.corpus is None:
        return []
    try:
        return survey_of(prober, target)
    except NotChecked:
        return []


def _dead(prober: Prober, target: Target, results: Sequence[Result], trials: Sequence[Trial]) -> Verdict | None:
    """A fault if nearly all queries get one and the same ranking.

    Passages' own words join the queries, since a few queries may well match nothing or all mean one thing.
    """
    results = answerable(results)
    rankings = [tuple(result.ids) for result in results]
    for trial in trials:
        rankings.append(tuple(hit.id for hit in trial.hits[: prober.k]))
    if len(rankings) < _FEWEST_QUERIES:
        prober.log.missing.append(f"whether {target} answers all queries alike, which needs {_FEWEST_QUERIES}")
        return None
    commonest, times = Counter(rankings).most_common(1)[0]
    if times < _SHARE_WITH_ONE_RANKING * len(rankings):
        return None
    # One ranking is right if it serves every case, and no probe shows that other queries get it too.
    if commonest and not trials and all(result.rank == 1 for result in results):
        return None
    # The retriever's few answers show why the others are empty, and empty_answers finds that out.
    if not commonest and target is WHOLE and any(trial.first_rank for trial in trials):
        return None

    if commonest:
        returned = f"the same hits ({first_few(commonest)})"
    else:
        returned = "nothing"
    lines = [f"{target} returns {returned} for {times} of {len(rankings)} queries"]
    if results:
        lines.append(f'e.g. "{clip(results[0].case.query, 60)}"')
    if commonest or trials:
        return fault(*lines, _REBUILD, causes=[Cause.DEAD_INDEX])
    remedy = "its index is empty, it requires every word, or its threshold is too high; --rag-corpus tells which"
    return fault(*lines, remedy, causes=[Cause.DEAD_INDEX, Cause.ALL_WORDS, Cause.THRESHOLD])


def _worse_than_bm25(prober: Prober, target: Target, run: BranchRun) -> Verdict | None:
    """A fault if this is a full-text branch, and far worse than plain BM25."""
    if not target.branch.is_full_text(target.name):
        return None
    if prober.dataset.corpus is None:
        prober.log.missing.append(f"{target} against plain BM25, its control; give --rag-corpus")
        return None
    results = answerable(run.alone)
    try:
        require_enough_of_sample(prober, results)
    except NotChecked as reason:
        prober.log.missing.append(f"{target} against plain BM25, which {reason}")
        return None
    loss = loss_against_bm25(bm25_results(prober, results), results, prober.k)
    if loss is None:
        return None
    subject = str(target)
    if target.branch.options:
        subject += f" ({format_options(target.branch.options)})"
    causes = [Cause.TOKENIZER, Cause.WEAK_SCORING, Cause.MISSING_ROWS]
    remedy = "check that its index has every row, how it scores, and that queries and passages are tokenized alike"
    empty = sum(not result.hits for result in results)
    if empty > len(results) / 4:
        causes = [Cause.ALL_WORDS, Cause.QUERY_SYNTAX]
        remedy = f"it returns nothing for {empty} cases; check that not every word is required, and no error swallowed"
    first_line = f"{subject} has {loss.measure} {loss.worse:.3f}; plain BM25 on the same passages has {loss.better:.3f}"
    return fault(first_line, loss.example, remedy, causes=causes)


def _far_under_hybrid(prober: Prober, target: Target, run: BranchRun) -> Verdict | None:
    """Full text is rightly far under a hybrid if queries share few words with their gold. Plain BM25 then decides."""
    if target.branch.kind == BranchKind.OTHER:
        return None
    if target.branch.is_full_text(target.name) and prober.dataset.corpus is not None:
        return None
    hybrid, alone = answerable(run.whole), answerable(run.alone)
    loss = clear_loss(hybrid, alone, prober.k, _LARGE_GAP)
    if loss is None or loss.worse >= _FAR_UNDER_HYBRID * loss.better:
        return None
    return fault(
        f"{target} alone has {loss.measure} {loss.worse:.3f}, beside {loss.better:.3f} for the hybrid (n={len(alone)})",
        loss.example,
        'check its index and its model; a branch that is meant to serve few queries is of the kind "other"',
        causes=[Cause.DEAD_INDEX, Cause.OTHER_MODEL, Cause.WEAK_SCORING],
    )


def _compare_branch(prober: Prober, target: Target) -> Verdict:
    run = branch_run(prober, target)
    errors = errors_in(run.alone)
    if errors:
        raise CheckBroke(f"{target} fails when it runs alone: {errors}")
    hybrid, alone = answerable(run.whole), answerable(run.alone)
    if not hybrid and target.carried:
        return fine(f"{target.name} took part in no answerable case")
    if not target.carried:
        require_enough_of_sample(prober, hybrid)
    wording = _Wording(
        label=f"{target.name} alone",
        part=f"{target} alone",
        whole="the hybrid only",
        remedy="check that the other branch is alive, and that fusion puts both on one scale, higher being better",
        causes=[Cause.FUSION],
    )
    return _compare_part(alone, hybrid, prober.k, wording)


def _compare_stage(prober: Prober, name: str, sample: Sequence[Result]) -> Verdict:
    final = [result for result in sample if name in result.response.stages]
    earlier = [with_hits(result, result.response.stages[name]) for result in final]
    wording = _Wording(
        label=f"after {name}",
        part=f"the stage {name}",
        whole="the final hits",
        remedy=(
            f"what comes after {name} loses gold; "
            "if it is a reranker, check the sign of its scores and the text it gets"
        ),
        causes=[Cause.LOST_ORDER, Cause.REVERSED_ORDER],
    )
    return _compare_part(earlier, final, prober.k, wording)


def _compare_part(part: Sequence[Result], whole: Sequence[Result], k: int, wording: _Wording) -> Verdict:
    """A fault if the whole retriever is clearly worse than this part of it, on the same cases."""
    loss = clear_loss(part, whole, k)
    if loss is None:
        return fine(f"{wording.label} {mean_of(headline(k), part):.3f}")
    return fault(
        f"{wording.part} has {loss.measure} {loss.better:.3f}, and {wording.whole} {loss.worse:.3f} (n={len(whole)})",
        loss.example,
        wording.remedy,
        causes=wording.causes,
    )


def _scores(rankings: Sequence[Sequence[Hit]]) -> list[list[float]]:
    every = [[hit.score for hit in hits if hit.score is not None] for hits in rankings]
    return [scores for scores in every if len(scores) >= _FEWEST_SCORES]


def _are_reciprocal_ranks(scores: Sequence[float]) -> bool:
    """Whether they are w / (c + rank). Then their inverses rise in equal steps."""
    if min(scores) <= 0:
        return False
    steps = [1 / following - 1 / score for score, following in pairwise(scores)]
    if steps[0] <= 0 or 1 / scores[0] < _LOWEST_CONSTANT * steps[0]:
        return False
    return all(math.isclose(step, steps[0], rel_tol=0.002) for step in steps) and scores[0] < _LOWEST_WEIGHT


def _share_too_many_hits(prober: Prober, trials: Sequence[Trial], times: Counter[str]) -> bool:
    """Where many passages open alike, any search returns the same few for them, and so does plain BM25."""
    addressing = addressing_of(prober)
    shared = mean_shared(times, len(trials))
    if addressing.needs_scope or addressing.fields or prober.dataset.corpus is None or shared < _SHARED_HITS:
        return False
    length = max(len(trial.hits) for trial in trials)
    bm25_rankings = []
    for trial in trials:
        found = prober.bm25.search(opening_query(prober, trial.passage), length)
        bm25_rankings.append([passage.id for passage, _ in found])
    by_chance = length**2 / len(prober.passages)
    if uses_other_chunking(prober):
        # It may have far fewer chunks than the corpus has passages.
        by_chance = length**2 / len(times)
    return shared >= _TIMES_ORDINARY * max(by_chance, mean_shared(times_returned(bm25_rankings), len(trials)))


def _times_gold(results: Sequence[Result]) -> Counter[str]:
    """For each id, how often it was a gold hit."""
    times: Counter[str] = Counter()
    for result in results:
        for rank, _ in result.judged.credits:
            times[result.hits[rank - 1].id] += 1
    return times


def _displaced_hits(hits: Sequence[Hit], constant: set[str]) -> int:
    """How many other hits rank below a constant passage."""
    displaced = 0
    below_constant = False
    for hit in hits:
        if hit.id in constant:
            below_constant = True
        elif below_constant:
            displaced += 1
    return displaced
