"""A sample of passages, each asked for by its own words. Most checks start from it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked
from ...core.wording import clip
from .addressing import addressing_of, reachable_passages
from .budget import SURVEY
from .own_words import Answers, ask_again, ask_openings, hits_to_ask_for, opening_query
from .prober import Prober
from .probes import TOO_FEW_CALLS, WHOLE_TEXT
from .recognizing import is_that_passage, rank_of
from .sampling import FIRST_SPREAD, sample_passages
from .shares import chance_of_at_least, is_clearly_over
from .targets import WHOLE, Target

NEAR_TOP = 2
# The share of passages that a sound index loses to both tries, and to the first alone.
ORDINARY_LOSS = 0.005
ORDINARY_MISSES = 0.035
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


def survey(prober: Prober) -> list[Trial]:
    """A trial for each passage whose probe was answered. An error fails the check, whatever the others show."""
    prober.require_search()
    return prober.shared(SURVEY, prober.allowances[SURVEY], lambda: run_survey(prober, WHOLE))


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


def run_survey(prober: Prober, target: Target) -> list[Trial]:
    """Try passages in rounds, until the result is clear or the allowance is spent."""
    waiting = sample_passages(reachable_passages(prober), prober.log.room, prober.seed)
    if prober.log.room < 2 * min(_FEWEST_TRIALS, len(waiting)):
        raise NotChecked(TOO_FEW_CALLS)
    if prober.dataset.corpus is None:
        _require_any_query(prober, waiting[:_TRIED_WITHOUT_CORPUS])

    trials: list[Trial] = []
    asked = 0
    for end in round_ends(len(waiting)):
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


def round_ends(most: int) -> Iterator[int]:
    """The numbers of passages after which the survey sees whether its result is clear."""
    for end in (_FIRST_ROUND, *range(FIRST_SPREAD, most, _ROUND)):
        if end < most:
            yield end
    yield most


def _is_clear(trials: Sequence[Trial]) -> bool:
    lost = sum(trial.rank is None for trial in trials)
    troubled = sum(trial.first_rank is None or trial.rank != 1 for trial in trials)
    if len(trials) < FIRST_SPREAD:
        return lost >= LOST_THROUGHOUT * len(trials)
    if is_clearly_over(lost, len(trials), _SMALL_LOSS / 2) or is_clearly_over(troubled, len(trials), 2 * _SMALL_LOSS):
        return True
    return is_clearly_sound(troubled, len(trials))


def is_clearly_sound(troubled: int, trials: int) -> bool:
    """Whether so few passages gave trouble that the survey may end."""
    return 1 - chance_of_at_least(troubled + 1, trials, _SMALL_LOSS) < _RISK_OF_STOPPING


def ordinary_loss(prober: Prober) -> float:
    """The share of passages that a sound index may lose."""
    if prober.is_off(WHOLE_TEXT) or uses_other_chunking(prober):
        return ORDINARY_MISSES
    return ORDINARY_LOSS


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
