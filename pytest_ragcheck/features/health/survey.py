"""The survey: a sample of passages, each asked for by its own words. Most checks start from it.

It goes on in rounds until its result is clear, for the whole retriever and for each branch. The passages that it finds
are known to be indexed, so other probes are made of those, such as questions for a run with few cases.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit, Request, Response
from ...core.verdicts import NotChecked
from ...core.wording import clip, count
from ...core.words import opening
from ...evaluation.results import answerable
from .comparisons import chance_of_at_least, fewest_clearly_over, is_clearly_over
from .own_words import (
    Answers,
    addressing_of,
    ask_again,
    ask_for,
    ask_openings,
    hits_to_ask_for,
    opening_query,
    reachable_passages,
)
from .passages import FIRST_SPREAD, is_that_passage, rank_of, sample_passages
from .prober import Prober
from .probes import BRANCH_SURVEYS, CARRIED_SURVEYS, QUESTIONS, SURVEY, TOO_FEW_CALLS, WHOLE, WHOLE_TEXT, Target

NEAR_TOP = 2
# The share of passages that a sound index loses to both tries, and to the first alone.
_ORDINARY_LOSS = 0.005
_ORDINARY_MISSES = 0.035
LOST_THROUGHOUT = 0.8

_FIRST_ROUND = 20
_ROUND = 40
_FEWEST_TRIALS = 4
_TRIED_WITHOUT_CORPUS = 4
# The survey ends once a loss of this share would have shown, with all but this chance.
_SMALL_LOSS = 0.05
_RISK_OF_STOPPING = 0.003
_MOSTLY_OURS = 0.75
# In a tiny corpus every passage is among the hits, so only a rank in its top quarter is evidence.
_WORST_FOUND_RANK = 10
_TOP_PART_OF_CORPUS = 4

_ENOUGH_CASES = 20
_MOST_QUESTIONS = 20
_WORDS_IN_A_QUESTION = 10

_SURE_TO_FIND = 0.95


@dataclass(frozen=True)
class Trial:
    """How one passage ranked when its own words were the query. A rank that is too low to count is None."""

    passage: Passage
    # What the opening words returned, and the whole text if that was tried.
    hits: Sequence[Hit]
    second_hits: Sequence[Hit] | None
    first_rank: int | None
    # The better of the two tries.
    rank: int | None

    @property
    def is_easily_found(self) -> bool:
        """Whether its first words put the passage near the top."""
        return self.first_rank is not None and self.first_rank <= NEAR_TOP

    @property
    def opening_score(self) -> float | None:
        """What the passage scored against its first words."""
        if self.first_rank is None:
            return None
        return self.hits[self.first_rank - 1].score


class Question(NamedTuple):
    """A request that has an answer in the corpus, and its hits."""

    request: Request
    hits: Sequence[Hit]


def survey(prober: Prober) -> list[Trial]:
    """A trial for each passage whose probe was answered. An error fails the check, whatever the others show."""
    prober.require_search()
    return prober.shared(SURVEY, prober.allowances[SURVEY], lambda: _run_survey(prober, WHOLE))


def any_trials(prober: Prober) -> list[Trial]:
    """The survey, for checks that can do without it: none if there are no passages or no search."""
    try:
        return survey(prober)
    except NotChecked:
        return []


def easily_found(prober: Prober) -> list[Trial]:
    """The trials of the passages that their first words put near the top. They are known to be indexed."""
    trials = survey(prober)
    found = [trial for trial in trials if trial.is_easily_found]
    if len(found) < max(2, len(trials) / 4):
        raise NotChecked("needs passages that their first words find; see self_retrieval")
    return found


def uses_other_chunking(prober: Prober) -> bool:
    """Whether the hits are other pieces than the corpus's passages. A probe then matches no hit word for word."""

    def compare() -> bool:
        by_id = prober.passages.by_id
        hits = {hit.id: hit for trial in any_trials(prober) for hit in trial.hits}
        ours = sum(id in by_id and is_that_passage(hit, by_id[id]) for id, hit in hits.items())
        return ours < _MOSTLY_OURS * len(hits)

    return prober.shared("chunking", 0, compare)


def ordinary_loss(prober: Prober) -> float:
    """The share of passages that a sound index may lose."""
    if prober.is_off(WHOLE_TEXT) or uses_other_chunking(prober):
        return _ORDINARY_MISSES
    return _ORDINARY_LOSS


def run_trials(prober: Prober, passages: Sequence[Passage], target: Target) -> list[Trial]:
    """Ask for each passage by its opening and, unless that puts it first, by its whole text."""
    first_answers = ask_openings(prober, passages, target)
    _require_recognizable_hits(passages, first_answers.values(), prober.passages)
    first_ranks = ranks_in(prober, first_answers)
    retried = []
    for passage, rank in first_ranks.items():
        if rank != 1:
            retried.append(passage)
    second_answers = ask_again(prober, retried, target)
    second_ranks = ranks_in(prober, second_answers)

    trials = []
    for passage, hits in first_answers.items():
        # A passage that is owed a second try is not lost. To leave out only such ones would hide losses.
        is_owed = passage in retried and passage not in second_answers and not prober.is_off(WHOLE_TEXT)
        if is_owed and not prober.log.room:
            break
        ranks = [rank for rank in (first_ranks[passage], second_ranks.get(passage)) if rank]
        trials.append(Trial(passage, hits, second_answers.get(passage), first_ranks[passage], min(ranks, default=None)))
    return trials


def ranks_in(prober: Prober, answers: Answers) -> dict[Passage, int | None]:
    """Each passage's rank among the hits of its own probe, if that is high enough to count."""
    cutoff = _WORST_FOUND_RANK
    if prober.dataset.corpus is not None:
        cutoff = max(1, min(cutoff, len(prober.dataset.corpus) // _TOP_PART_OF_CORPUS))
    return {passage: rank_of(passage, hits[:cutoff], prober.passages) for passage, hits in answers.items()}


def times_returned(rankings: Iterable[Sequence[str]]) -> Counter[str]:
    """For each id, how many of the rankings have it."""
    times: Counter[str] = Counter()
    for ids in rankings:
        times.update(dict.fromkeys(ids).keys())
    return times


def mean_shared(times: Counter[str], rankings: int) -> float:
    """How many hits two of the rankings have in common."""
    return sum(number * (number - 1) for number in times.values()) / (rankings * (rankings - 1))


def branch_targets(prober: Prober) -> list[Target]:
    """The branches that are declared, and those that responses carry. One that all of them carry is not run alone."""
    responses = [result.response for result in prober.any_results]
    if not responses and any_trials(prober):
        responses = list(prober.log.answers.values())
    responses = [response for response in responses if not response.error]
    carriers: Counter[str] = Counter()
    for response in responses:
        carriers.update(response.branches.keys())
    targets = []
    for name, branch in prober.branches.items():
        if responses and carriers[name] == len(responses):
            targets.append(Target.carried_as(name, branch))
        else:
            targets.append(Target(name, branch))
    if len(carriers) == 1 and all(are_the_hits(response.branches, response) for response in responses):
        return targets
    for name, number in carriers.items():
        if name not in prober.branches:
            targets.append(Target.carried_as(name, None))
            if number < len(responses):
                absent = f"{len(responses) - number} of {count(len(responses), 'response')}"
                prober.log.missing.append(f"the {name} branch in {absent}, which lack it; return it even if empty")
    return targets


def are_the_hits(rankings: Mapping[str, Sequence[Hit]], response: Response) -> bool:
    """Whether these branches or stages all begin with the response's hits, and so show nothing of their own."""
    ids = [hit.id for hit in response.hits]
    return all([hit.id for hit in hits[: max(1, len(ids))]] == ids for hits in rankings.values())


def survey_of(prober: Prober, target: Target) -> list[Trial]:
    """The survey of one branch, or of the whole retriever. The branches divide their allowance evenly."""
    prober.require_search()
    name = f"survey of {target}"
    if target.carried:
        allowance = prober.allowances[CARRIED_SURVEYS] // len(branch_targets(prober))
        return prober.shared(name, allowance, lambda: _carried_trials(prober, target))
    if target.name:
        allowance = prober.allowances[BRANCH_SURVEYS] // len(prober.branches)
        return prober.shared(name, allowance, lambda: _run_survey(prober, target))
    return survey(prober)


def case_questions(prober: Prober) -> list[Question]:
    """The sample's answerable cases."""
    return [Question(result.case.request, result.hits) for result in answerable(prober.sample)]


def made_up_questions(prober: Prober) -> list[Question]:
    """Questions made of passages' words and a few others; none if there are cases enough, or no passages."""
    if len(answerable(prober.sample)) >= _ENOUGH_CASES:
        return []
    try:
        return prober.shared(QUESTIONS, prober.allowances[QUESTIONS], lambda: _ask_questions(prober))
    except NotChecked:
        return []


def smallest_loss(prober: Prober) -> float | None:
    """The lowest share of lost passages, in steps of 1%, that the survey would show in 19 runs of 20."""
    for percent in range(1, 100):
        share = percent / 100
        # A lost passage takes two probes.
        most = min(len(prober.passages), int(prober.allowances[SURVEY] / (1 + share)))
        if _chance_to_show(share, most, ordinary_loss(prober)) >= _SURE_TO_FIND:
            return share
    return None


def _run_survey(prober: Prober, target: Target) -> list[Trial]:
    """Try passages in rounds, until the result is clear or the allowance is spent."""
    waiting = sample_passages(reachable_passages(prober), prober.log.room, prober.seed)
    if prober.log.room < 2 * min(_FEWEST_TRIALS, len(waiting)):
        raise NotChecked(TOO_FEW_CALLS)
    if prober.dataset.corpus is None:
        _require_any_query(prober, waiting[:_TRIED_WITHOUT_CORPUS])

    trials: list[Trial] = []
    asked = 0
    for end in _round_ends(len(waiting)):
        # Each passage may need a second probe.
        while asked < end and prober.log.room >= 2:
            batch = waiting[asked : min(end, asked + prober.log.room // 2)]
            asked += len(batch)
            answered = run_trials(prober, batch, target)
            if not answered:
                return trials
            trials += answered
        if _is_clear(trials):
            break
    return trials


def _round_ends(most: int) -> Iterator[int]:
    """The numbers of passages after which the survey sees whether its result is clear."""
    for end in (_FIRST_ROUND, *range(FIRST_SPREAD, most, _ROUND)):
        if end < most:
            yield end
    yield most


def _is_clearly_sound(troubled: int, trials: int) -> bool:
    """Whether so few passages gave trouble that the survey may end."""
    return 1 - chance_of_at_least(troubled + 1, trials, _SMALL_LOSS) < _RISK_OF_STOPPING


def _is_clear(trials: Sequence[Trial]) -> bool:
    lost = sum(trial.rank is None for trial in trials)
    troubled = sum(trial.first_rank is None or trial.rank != 1 for trial in trials)
    if len(trials) < FIRST_SPREAD:
        return lost >= LOST_THROUGHOUT * len(trials)
    if is_clearly_over(lost, len(trials), _SMALL_LOSS / 2) or is_clearly_over(troubled, len(trials), 2 * _SMALL_LOSS):
        return True
    return _is_clearly_sound(troubled, len(trials))


def _require_any_query(prober: Prober, passages: Sequence[Passage]) -> None:
    """Raise NotChecked for a retriever that plays back its cases. With no corpus given, nobody asked for probes."""
    addressing = addressing_of(prober)
    requests = [addressing.request(passage, opening_query(prober, passage)) for passage in passages]
    rankings = set()
    responses = prober.ask(requests, {"k": hits_to_ask_for(prober, passages[0])})
    for response in responses:
        rankings.add(tuple(hit.id for hit in response.hits))
    if responses and all(response.error for response in responses):
        error = clip(responses[0].error or "")
        raise NotChecked(f"needs the passages, as queries made of hits are refused ({error}); give --rag-corpus")
    if len(rankings) == 1:
        raise NotChecked("needs the passages, as other queries than the cases' all get one answer; give --rag-corpus")


def _require_recognizable_hits(passages: Sequence[Passage], answers: Iterable[Sequence[Hit]], corpus: Corpus) -> None:
    """Raise NotChecked if there are hits, and none of them can be compared with a passage."""
    hits: list[Hit] = []
    for answer in answers:
        hits += answer
    if not hits:
        return
    docs = {passage.doc for passage in passages}
    for hit in hits:
        if hit.text or hit.id in corpus.by_id or hit.id in docs or hit.doc in corpus.by_id:
            return
    raise NotChecked(
        f"hits such as {clip(hits[0].id)} are not in the corpus and have no text; give the corpus searched"
    )


def _carried_trials(prober: Prober, target: Target) -> list[Trial]:
    """The whole retriever's passages are tried, since the responses for those already carry the branch's hits."""
    passages = [trial.passage for trial in survey(prober)]
    return run_trials(prober, passages, target)


def _ask_questions(prober: Prober) -> list[Question]:
    queries = {}
    for trial in easily_found(prober)[:_MOST_QUESTIONS]:
        queries[trial.passage] = f"Please explain {opening(trial.passage.content, _WORDS_IN_A_QUESTION)}?"
    addressing = addressing_of(prober)
    asked = []
    for passage, hits in ask_for(prober, queries).items():
        asked.append(Question(addressing.request(passage, queries[passage]), hits))
    return asked


def _chance_to_show(share: float, most: int, ordinary: float) -> float:
    # For each number of losses so far, the chance that the survey has met just so many and goes on.
    chances = np.ones(1)
    for end in _round_ends(most):
        while len(chances) <= end:
            chances = np.convolve(chances, [1 - share, share])
        lost = 0
        while _is_clearly_sound(lost, end):
            chances[lost] = 0
            lost += 1
    return float(chances[fewest_clearly_over(most, ordinary) :].sum())
