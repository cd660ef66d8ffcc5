"""Patterns across a subject's answers. Each function picks out the trials that show one, for `symptoms.py` to judge."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean, median

from ...core.corpus import Passage
from ...core.verdicts import NotChecked
from ...core.words import opening, words
from .passages import OPENING_WORDS, whole_text
from .probes import TOO_FEW_CALLS
from .recognition import best_first, scores_of
from .subjects import Subject, Trial, addressing, observation
from .survey import TINY_CORPUS, any_openings, branches, easily_found, knows_chunks, survey
from .trials import at_two_depths, common_words, is_lexical, is_long, questions, whole_texts

Trials = Sequence[Trial]

_NEARLY_ALL = 0.9
# A chance count is not this many times what is expected.
_FAR_MORE = 4
_FEWEST_SCORES = 5
_HIGHEST_COSINE = 1.001
EXACT_COSINE = 0.99


def same_hits(subject: Subject, trials: Trials) -> Trials:
    """Those with the commonest answer, if nearly all have it. One answer is right if it serves every case."""
    k = subject.prober.k
    commonest = Counter(tuple(trial.ids[:k]) for trial in trials).most_common(1)[0][0]
    same = [trial for trial in trials if tuple(trial.ids[:k]) == commonest]
    if len(same) < _NEARLY_ALL * len(trials):
        return []
    return [trial for trial in same if trial.rank != 1]


def recurring_ids(subject: Subject, trials: Trials) -> list[str]:
    """The hits that come for far more queries than any does in plain BM25, with the commonest first."""
    prober = subject.prober
    times = Counter(id for trial in trials for id in dict.fromkeys(trial.ids))
    # It may have far fewer chunks than the corpus has passages.
    rows = len(prober.corpus) if knows_chunks(subject) else len(times)
    if not times or rows < _FAR_MORE * max(len(trial.hits) for trial in trials):
        return []
    fewest = _NEARLY_ALL * len(trials)
    if prober.dataset.corpus is not None and trials[0].passage and not addressing(subject.whole).is_confined:
        fewest = max(len(trials) / 10, _FAR_MORE * times.total() / rows)
        if max(times.values()) >= fewest:
            in_bm25 = Counter(each for trial in trials for each in bm25_top(subject, trial))
            fewest = min(_NEARLY_ALL * len(trials), max(fewest, _FAR_MORE * max(in_bm25.values(), default=0)))
    answers = Counter(trial.ids[trial.rank - 1] for trial in trials if trial.rank)
    return [id for id, number in times.most_common() if number >= fewest and answers[id] < len(trials) / 4]


def with_recurring_hits(subject: Subject, trials: Trials) -> Trials:
    """Those in which such hits stand above others. Hits that only fill the last slots push nothing down."""
    recurring = set(recurring_ids(subject, trials))
    if len(recurring) < 2:
        return []
    bad = []
    for trial in trials:
        first = next((rank for rank, id in enumerate(trial.ids) if id in recurring), len(trial.hits))
        if len(set(trial.ids[first:]) - recurring) >= 2 or (first == 0 and not trial.found):
            bad.append(trial)
    return bad


def has_unrelated_hits(subject: Subject) -> bool:
    """Whether plain BM25 puts a fifth of the best hits in the corpus's lower half, where half of random ones are."""
    positions = subject.prober.passages.positions
    unrelated = []
    for trial in survey(subject).openings[:40]:
        scores = subject.prober.bm25.scores(trial.request.query)
        others = [positions[id] for id in trial.ids[:5] if id in positions and id != trial.source.id]
        unrelated += [(scores < scores[row]).mean() + (scores == scores[row]).mean() / 2 < 0.5 for row in others]
    return knows_chunks(subject) and bool(unrelated) and fmean(unrelated) > 0.2


def bm25_top(subject: Subject, trial: Trial) -> list[Passage]:
    """What plain BM25 answers to the trial's request."""
    found = subject.prober.bm25.search(trial.request.query, max(1, len(trial.hits)), trial.request.scope)
    return [passage for passage, _ in found]


def one_list_test(subject: Subject) -> Callable[[Trial], bool]:
    """A test of whether a trial's scores are those of a fusion to which only one branch has added."""
    scored = [trial.scores for trial in questions(subject) if len(trial.scores) >= _FEWEST_SCORES]
    # Scaling gives each branch's best hit its whole weight. With a second branch, the best sum varies by query.
    best = Counter(round(scores[0], 6) for scores in scored)
    seconds = {round(scores[1], 6) for scores in scored}
    weights = [score for score, times in best.items() if 0.1 <= score < 0.95 and times >= _NEARLY_ALL * len(scored)]

    def is_one_list(trial: Trial) -> bool:
        scores = trial.scores
        if len(scores) < _FEWEST_SCORES:
            return False
        return _are_reciprocal_ranks(scores) or (round(scores[0], 6) in weights and len(seconds) > len(scored) / 2)

    return is_one_list


def of_one_list(subject: Subject, trials: Trials) -> Trials:
    """Those to which only one branch of a fusion has added. A known branch is looked at itself."""
    return list(filter(one_list_test(subject), trials))


def of_two_scales(subject: Subject, trials: Trials) -> Trials:
    """Rare words whose match scores so far above the cosines beside it that those can never change an order."""
    spreads = [trial.scores[0] - trial.scores[-1] for trial in questions(subject) if trial.scores]
    # Cosines in a top k differ by a few tenths at most.
    if not spreads or median(spreads) < 3:
        return []
    bad = []
    for trial in trials:
        cosines = {score for score in trial.scores if 0 < score <= 1}
        if trial.found and len(cosines) >= _FEWEST_SCORES and trial.scores[0] > 3:
            bad.append(trial)
    return bad


def alike(subject: Subject, trials: Trials) -> Trials:
    """The misses that share far more hits with the trial before than chance gives."""
    bad = []
    for before, trial in pairwise(trials):
        # Hits that score 0 only fill the list.
        shared = {hit.id for hit in trial.hits if hit.score != 0}.intersection(before.ids)
        by_chance = len(trial.hits) ** 2 / len(subject.prober.passages)
        if not trial.found and len(shared) > len(trial.hits) / 5 + _FAR_MORE * by_chance:
            bad.append(trial)
    return bad


def with_one_length(subject: Subject, trials: Trials) -> Trials:
    """If all have the same number of hits and that is under k, those for which plain BM25 has k."""
    prober = subject.prober
    lengths = {len(trial.hits) for trial in trials}
    if len(lengths) > 1 or not 0 < min(lengths) < prober.k or len(prober.corpus) < TINY_CORPUS:
        return []
    if min(lengths) == len({passage.doc or passage.unit for passage in prober.corpus}):
        # It keeps one hit of each document.
        return []
    return [trial for trial in trials if len(prober.bm25.search(trial.request.query, prober.k)) == prober.k]


def with_a_match(subject: Subject, trials: Trials) -> Trials:
    """Full-text search rightly returns nothing for a query with no word of the corpus, or only common ones."""
    corpus = subject.prober.dataset.corpus
    if corpus is None:
        return trials
    matching = []
    for trial in trials:
        counts = () if trial.hits else map(subject.prober.bm25.passages_with, words(trial.request.query))
        if trial.hits or any(0 < number <= len(corpus) / 10 + 1 for number in counts):
            matching.append(trial)
    return matching


def beside_common_words(subject: Subject, length: int) -> list[Trial]:
    """Queries that have the same common words before a passage's words, or after them, if just one order fails."""
    common = common_words(subject)[:length]
    passages = easily_found(subject)
    address = addressing(subject.whole).request
    passages = [each for each in passages if address(each, "") == address(passages[0], "")][:4]
    if len(passages) < 3:
        raise NotChecked("needs 3 passages that their first words find, under one scope")
    if subject.prober.log.room < 2 * len(passages):
        raise NotChecked(TOO_FEW_CALLS)
    queries = {passage: opening(passage.content, OPENING_WORDS - length) for passage in passages}
    at_end = subject.ask_for((passage, " ".join([*common, own])) for passage, own in queries.items())
    at_start = subject.ask_for((passage, " ".join([own, *common])) for passage, own in queries.items())
    for trials, turned in ((at_end, at_start), (at_start, at_end)):
        # The common words may just outweigh the rest. It is their place that must make the difference.
        if (
            with_one_answer(subject, trials)
            and any(each.found for each in turned)
            and not with_one_answer(subject, turned)
        ):
            return trials
    if with_one_answer(subject, at_end) or not any(trial.hits for trial in at_end):
        raise NotChecked("needs answers to queries with words that a passage lacks; see empty_answers")
    return at_end


@observation(8)
def beside_20_words(subject: Subject) -> list[Trial]:
    """A passage's words beside the same 20 others."""
    return beside_common_words(subject, 20)


@observation(8)
def beside_14_words(subject: Subject) -> list[Trial]:
    """The same with 14, if 20 are too many. Many users write longer queries than that."""
    return beside_common_words(subject, 14) if with_one_answer(subject, beside_20_words(subject)) else []


def with_one_answer(subject: Subject, trials: Trials) -> Trials:
    """All of them, if they have the same hits with the same scores. No hits are a matter for empty_answers."""
    return trials if len({(*trial.ids, *trial.scores) for trial in trials}) == 1 and trials[0].hits else []


def passed_over(subject: Subject, deep: Trials) -> Trials:
    """Those in whose top k a deeper request puts new hits, if that is only because the search gets more exact.

    More candidates also change a fusion, which then reorders the old hits, and a reranker's choice.
    """
    k = subject.prober.k
    bad = []
    for few, many in at_two_depths(subject):
        if [id for id in many.ids if id in few.ids] != few.ids:
            return []
        is_a_tie = len(many.scores) > k and many.scores[k - 1] == many.scores[k]
        if len(few.hits) == k and set(many.ids[:k]) != set(few.ids) and not is_a_tie:
            bad.append(many)
    return bad if len(bad) > len(deep) / 4 and _has_a_fixed_width(subject) else []


@observation(32)
def _has_a_fixed_width(subject: Subject) -> bool:
    """Whether fewer hits than k change nothing, and half the depth is all but exact. A reranker fails one or both."""
    k = subject.prober.k
    shallow, deep = zip(*at_two_depths(subject)[:16], strict=True)
    fewer = zip(shallow, subject.ask_again(shallow, (k + 1) // 2), strict=False)
    halfway = zip(deep, subject.ask_again(deep, (k + subject.prober.deep_k) // 2), strict=False)
    left_out = [len(set(full.ids[:k]) - set(half.ids[:k])) / k for full, half in halfway]
    return all(top.ids == full.ids[: len(top.ids)] for full, top in fewer) and fmean(left_out or [1]) < 0.025


def pushed_out(subject: Subject, deep: Trials) -> Trials:
    """Those whose top k no longer has the hit that was first when only k were asked for."""
    k = subject.prober.k
    bad = []
    for few, many in at_two_depths(subject):
        top = best_first(many.hits)[:k]
        is_a_tie = len(set(scores_of(top))) == 1
        if few.hits and best_first(few.hits)[0].id not in [hit.id for hit in top] and not is_a_tie:
            bad.append(many)
    return bad


def own_cosines(subject: Subject) -> list[Trial]:
    """The trials of whole texts, if their scores may be cosines. One model that embedded both then gives about 1."""
    scores = [trial.own_score for trial in any_openings(subject) if trial.own_score is not None]
    # A score that many passages share comes from a rank or a weight, and one under 0.1 from a reciprocal rank.
    varies = len({round(score, 4) for score in scores}) >= max(3, len(scores) / 2)
    if not varies or not knows_chunks(subject) or not median(map(as_cosine, scores)) > 0.1:
        raise NotChecked("needs cosines or distances as scores")
    if max(scores) > _HIGHEST_COSINE or is_lexical(subject) or (not subject.name and branches(subject)):
        raise NotChecked("needs cosines or distances as scores")
    return [trial for trial in whole_texts(subject) if trial.rank and len(trial.scores) == len(trial.hits)]


def as_cosine(score: float | None) -> float:
    """A score of 0 or less is taken for a negated distance. Halving suits a squared one, and errs high for others."""
    assert score is not None
    return 1 + score / 2 if score <= _HIGHEST_COSINE - 1 else score


def scoring_low(subject: Subject, trials: Trials) -> Trials:
    """Those that are far from 1, if most are; or those under 0.85, if several like them score 1."""

    def form(trial: Trial) -> tuple[bool, bool]:
        # A title that was not embedded, or a text longer than the probe, is reason enough for a lower score.
        passage = trial.source
        return passage.content == passage.text, whole_text(passage.content) == " ".join(passage.content.split())

    def is_far(trial: Trial) -> bool:
        # Some scales, such as (1 + cosine) / 2, put it nearer to 1. It is then hardly nearer than the last hit is.
        own = as_cosine(trial.own_score)
        last = as_cosine(replace(trial, rank=len(trial.scores)).own_score)
        return own < 0.65 or (own < 0.8 and last < own and 1 - own > 0.7 * (1 - last) and is_long(trial.source))

    if median(map(is_far, trials[: len(trials) // 2 + 1])) == 1:
        return list(filter(is_far, trials))
    exact = Counter(form(trial) for trial in trials if as_cosine(trial.own_score) >= EXACT_COSINE)
    return [trial for trial in trials if as_cosine(trial.own_score) < 0.85 and exact[form(trial)] >= 3]


def opening_outscores(subject: Subject, trials: Trials) -> bool:
    """Whether these passages score higher against their first words than against their whole text."""
    openings = {trial.passage: trial.own_score for trial in survey(subject).openings}
    leads = []
    for trial in trials:
        first = openings.get(trial.passage)
        if first is not None and trial.own_score is not None and is_long(trial.source):
            leads.append(first - trial.own_score)
    return len(leads) >= 3 and median(leads) >= 0.03


def outscored(subject: Subject, trials: Trials) -> Trials:
    """Those in which the first hit scores a fifth more than the passage. A mild boost cannot do that."""
    bad = []
    for trial in trials:
        own = trial.own_score
        best = replace(trial, rank=1).own_score
        if own is not None and best is not None and best - own > abs(best) / 5:
            bad.append(trial)
    return bad


def _are_reciprocal_ranks(scores: Sequence[float]) -> bool:
    """Whether they are w / (c + rank), whose inverses rise in equal steps. 1 / rank only states an order."""
    if min(scores) <= 0 or scores[0] >= 0.1:
        return False
    steps = [1 / following - 1 / score for score, following in pairwise(scores)]
    if steps[0] <= 0 or 1 / scores[0] < 10 * steps[0]:
        return False
    return all(math.isclose(step, steps[0], rel_tol=0.002) for step in steps)
