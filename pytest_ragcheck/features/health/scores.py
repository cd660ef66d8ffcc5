"""The checks of the hits' scores: `score_order` and `ties`.

`score_order` finds scores that disagree with the order of the hits. `ties` finds scores that are all the same, and gold
that is in the top k only because a tie fell its way.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean

from ...core.cases import Case
from ...core.hits import Hit
from ...core.naming import case_names
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt
from ...evaluation.results import Result
from ...gold.matching import meets
from .findings import Fault, Finding, Symptom, advice, fine
from .probes import DEEP, TOO_FEW_CALLS
from .recognition import has_best_at_both_ends, scores_of
from .subjects import Subject, Trial, observation
from .survey import branches, survey
from .trials import case_results

_FEWEST_RANKINGS = 5
_ROUNDING = 1e-6


def check_score_order(retriever: Subject) -> Iterator[Finding]:
    """Look for rankings in which a score rises, and tell unsorted hits from distances and from a chosen order."""
    for subject, rankings in _rankings_by_subject(retriever):
        rising = [each for each in rankings if each.scores != sorted(each.scores, reverse=True) and rises(each.scores)]
        if not rising:
            yield fine(f"{subject}'s scores fall with rank in all {len(rankings)} rankings")
            continue
        scores = rising[0].scores
        rank = rises(scores)[0]
        example = f"rank {rank} scores {scores[rank - 1]:.6g} and the next {scores[rank]:.6g}"
        example = f'e.g. for "{excerpt(rising[0].request.query, 60)}", {example}'
        some = f"{len(rising)} of {len(rankings)} rankings of {subject}"
        places = [(each.rank - 1) / (len(each.hits) - 1) for each in rankings if each.rank]
        long = [each.scores for each in rising if len(each.scores) > 3]
        never_fall = not any(rises([-score for score in each.scores]) for each in rankings)
        if never_fall and len(places) >= _FEWEST_RANKINGS and fmean(places) < 0.3:
            seen = f"scores rise with rank in {some} and the right hit is near the top"
            yield advice(f"{seen}, so they look like distances; negate them", example)
        elif len(long) >= _FEWEST_RANKINGS and all(map(has_best_at_both_ends, long)):
            yield advice(f"the best hits are at both ends in {some}, as for a long prompt; measures take that order")
        elif _are_diversified(rankings):
            yield advice(f"the first hit always scores best, and later ones are out of order in {some}, as after MMR")
        else:
            yield Fault(subject, Symptom.SCORES_UNORDERED, [f"scores are out of order in {some}", example])


def check_ties(retriever: Subject) -> Iterator[Finding]:
    """Look for rankings with one score throughout, and then for gold that ties with a hit that was cut."""
    for subject, rankings in _rankings_by_subject(retriever):
        # Copies of one passage have every right to one score.
        flat = [
            each for each in rankings if len(set(each.scores)) == 1 < len({hit.text or hit.id for hit in each.hits})
        ]
        is_constant = len(flat) == len(rankings) and len({each.scores[0] for each in flat}) == 1
        if is_constant or len(flat) >= max(3, 0.9 * len(rankings)):
            seen = f"every hit has the same score in {len(flat)} of {count(len(rankings), 'ranking')} of {subject}"
            example = f'e.g. all hits for "{excerpt(flat[0].request.query, 60)}" score {flat[0].scores[0]:.6g}'
            yield Fault(subject, Symptom.SCORES_FLAT, [seen, example])
            return
    lucky = _lucky_cases(retriever)
    if lucky:
        cases = f"{count(len(lucky), 'case')}: {case_names(lucky)}"
        yield advice(
            f"gold is in the top {retriever.prober.k} only by a tie in {cases}",
            "another order of equal scores would lose it; break ties by id, or score more finely",
        )
    yield fine("scores vary within rankings")


def rises(scores: Sequence[float]) -> list[int]:
    """Each rank whose score is under the next by more than rounding."""
    ranks = []
    for rank, (score, following) in enumerate(pairwise(scores), 1):
        if score < following and not math.isclose(score, following, rel_tol=_ROUNDING):
            ranks.append(rank)
    return ranks


@observation(0)
def scored_rankings(subject: Subject) -> list[Trial]:
    """The rankings that have two scores or more to compare: those of the cases or, with none, of the survey."""
    prober = subject.prober
    if not prober.dataset.cases:
        return [trial for trial in survey(subject).openings if len(trial.scores) > 1]
    trials = []
    for result in case_results(subject) if subject.name else prober.results:
        if len(scores_of(result.hits)) > 1:
            trials.append(Trial.of_case(result))
    return trials


def _rankings_by_subject(retriever: Subject) -> list[tuple[Subject, list[Trial]]]:
    found = [(subject, scored_rankings(subject)) for subject in (*branches(retriever), retriever)]
    if not any(rankings for _, rankings in found):
        raise NotChecked("needs scores; return (id, score) pairs")
    return [(subject, rankings) for subject, rankings in found if rankings]


def _are_diversified(rankings: Sequence[Trial]) -> bool:
    """MMR takes the best hit first, and then trades score for variety. Its later scores still fall more than rise."""
    if any(rises([each.scores[0], max(each.scores)]) for each in rankings):
        return False
    steps = sum(len(each.scores) - 1 for each in rankings)
    falls = sum(len(rises([-score for score in each.scores])) for each in rankings)
    by_id = all(each.ids[1:] == sorted(each.ids[1:]) for each in rankings)
    mostly_rise = sum(len(rises(each.scores)) for each in rankings) > 1.5 * falls
    return len(rankings) >= _FEWEST_RANKINGS and steps >= 4 * _FEWEST_RANKINGS and not by_id and not mostly_rise


@observation(16)
def _lucky_cases(retriever: Subject) -> list[Case]:
    """The cases whose gold is in the top k only because a tie fell its way."""
    prober = retriever.prober
    lucky = []
    undecided = []
    for result in prober.any_results:
        hits = result.hits
        # Only gold that has the last hit's score can have tied with what was cut.
        if len(hits) != prober.k or len(hits) < 2 or hits[-1].score is None:
            continue
        if all(hits[rank - 1].score != hits[-1].score for rank, _ in result.judged.credits):
            continue
        if result.response.surplus is None:
            undecided.append(result)
        elif _tied_hit_was_cut(result, [*hits, result.response.surplus]):
            lucky.append(result.case)
    responses = {}
    if undecided and prober.can_search:
        responses = prober.answered([result.case.request for result in undecided], {"k": prober.deep_k}, DEEP)
    if len(responses) < len(undecided) and not prober.log.errors:
        reason = f"which {TOO_FEW_CALLS}" if prober.can_search else "since the stored run has no hit past it"
        prober.log.missing.append(f"ties at the cut in {count(len(undecided) - len(responses), 'case')}, {reason}")
    for position, response in responses.items():
        if _tied_hit_was_cut(undecided[position], prober.completed(response.hits)):
            lucky.append(undecided[position].case)
    return lucky


def _tied_hit_was_cut(result: Result, deeper: Sequence[Hit]) -> bool:
    """Whether a hit that was cut, and is not gold, has the score of a gold hit that was kept."""
    kept_gold = {result.hits[rank - 1].id for rank, _ in result.judged.credits}
    gold_scores = set(scores_of([hit for hit in deeper if hit.id in kept_gold]))
    tied = [hit for hit in deeper if hit.score in gold_scores and hit.id not in result.ids]
    return any(not any(meets(hit, entry, result.corpus) for entry in result.case.relevant) for hit in tied)
