"""Passages that their own words do not find, or do not put first."""

from collections.abc import Iterator, Sequence

from ...core.hits import Hit
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import excerpt, first_few
from .branch_targets import branch_targets, survey_of
from .causes import Cause
from .findings import advice, fault, fine
from .lost_causes import explain_losses, explain_outranked
from .lost_parts import lost_part
from .own_scores import other_model
from .own_words import TINY_CORPUS, ask_for, opening_query, whole_query
from .prober import Prober
from .probes import DEEP, NEEDS_ANSWERS, WHOLE_TEXT
from .recognizing import OPENING_WORDS, rank_of
from .shares import is_clearly_over
from .single_words import any_word_trials, is_lexical
from .smallest_loss import smallest_loss
from .survey import NEAR_TOP, Trial, survey, uses_other_chunking
from .targets import WHOLE, Target

# Fewer passages than this make no pattern.
_SEVERAL = 3
_SMALLEST_MAJORITY = 4
_ASKED_DEEPER = 6
# The share of passages that a sound approximate index overlooks for one query, and that no try puts first.
_ORDINARY_OVERLOOKED = 0.035
_ORDINARY_OUTRANKED = 0.02
# A query singles its passage out if plain BM25 scores that this many times higher than any other.
_CLEAR_LEAD = 1.25


def check(prober: Prober) -> Iterator[Verdict]:
    """Ask each branch, and then the whole retriever, for a sample of passages by their own words."""
    if not survey(prober):
        raise NotChecked(NEEDS_ANSWERS)
    targets = []
    # A hit of a hybrid may well be in only one of its branches.
    if prober.dataset.corpus is not None:
        targets = branch_targets(prober)
    for target in (*targets, WHOLE):
        try:
            trials = survey_of(prober, target)
        except NotChecked as reason:
            prober.log.missing.append(f"{target}, which {reason}")
            continue
        if not trials:
            prober.log.missing.append(f"{target}, of which no probe's hits were seen")
            continue
        verdict = _assess(prober, target, trials)
        # The scores of a hybrid are no cosines, and one under a shifted id is another passage's.
        has_own_scores = (target.name or not targets) and verdict.data.get("causes") != [Cause.SHIFTED_IDS]
        if has_own_scores:
            finding = other_model(prober, target)
            if finding is not None:
                yield finding
        yield verdict
    if prober.dataset.corpus is None:
        prober.log.missing.append("passages that no case returned, as hits stood in for them; give --rag-corpus")
        return
    if uses_other_chunking(prober):
        prober.log.missing.append(
            "a wrong model and small losses of rank, as the hits are other chunks than the corpus's; "
            "give --rag-corpus the chunks that were indexed"
        )
    share = smallest_loss(prober)
    if share is not None:
        yield Verdict(Status.PASSED, "", {"smallest_loss": share})


def _assess(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict:
    lost = [trial for trial in trials if trial.rank is None]
    part = lost_part(prober, target, trials)
    if part is not None:
        causes, remedy = explain_losses(prober, target, trials, part)
        found = len(part.trials) - len(part.lost)
        return fault(
            f"{target} finds {found} of {len(part.trials)} passages{part.where} from their own words "
            "(a healthy index finds all)",
            _example(part.lost[0]),
            remedy,
            causes=causes,
        )
    finding = _outranked(prober, target, trials) or _missed_at_first(prober, target, trials)
    if finding is not None:
        return finding
    summary = f"{target} finds {len(trials) - len(lost)} of {len(trials)}"
    if len(lost) >= _SEVERAL:
        remedy = "check that these are indexed; more probes ([health] calls) or a corpus may tell a fault from chance"
        return advice(f"{summary} passages from their own words", _example(lost[0]), remedy)
    return fine(summary)


def _outranked(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict | None:
    """A fault if most passages rank low, or if many are not first even for a whole text that singles them out."""
    outranked = [trial for trial in trials if trial.rank and trial.rank > NEAR_TOP]
    if not _is_majority(outranked, trials):
        if len(prober.passages) < TINY_CORPUS or prober.is_off(WHOLE_TEXT) or not _knows_chunks(prober):
            return None
        outranked = []
        for trial in trials:
            if trial.rank != 1 and _singles_out(prober, whole_query(trial.passage), trial):
                outranked.append(trial)
        if not is_clearly_over(len(outranked), len(trials), _ORDINARY_OUTRANKED):
            return None
    causes, remedy = explain_outranked(prober, trials, outranked)
    first_line = f"{target} ranks {len(outranked)} of {len(trials)} passages below others for their own words"
    return fault(first_line, _example(outranked[0]), remedy, causes=causes)


def _missed_at_first(prober: Prober, target: Target, trials: Sequence[Trial]) -> Verdict | None:
    """Passages that only their whole text finds. An exact search has them further down, and a lossy one nowhere."""
    missed = []
    for trial in trials:
        # An answer that was cut short is a matter for empty_answers.
        is_full = len(trial.hits) >= len(trial.second_hits or ())
        is_missed = trial.rank and trial.first_rank is None and is_full
        if is_missed and _singles_out(prober, opening_query(prober, trial.passage), trial):
            missed.append(trial)
    if not is_clearly_over(len(missed), len(trials), _ORDINARY_OVERLOOKED):
        return None
    lines = [
        f"{target} misses {len(missed)} of {len(trials)} passages from their first {OPENING_WORDS} words, "
        "and finds them from their whole text",
        _example(missed[0]),
    ]
    if not target.name and _knows_chunks(prober) and is_lexical(any_word_trials(prober), prober):
        remedy = "the start of these passages is not indexed; see that the chunks of one passage have distinct ids"
        return fault(*lines, remedy, causes=[Cause.PARTIAL_TEXT])
    queries = {trial.passage: opening_query(prober, trial.passage) for trial in missed[:_ASKED_DEEPER]}
    deep = ask_for(prober, queries, target, DEEP, prober.deep_k)
    further_down = 0
    for passage, hits in deep.items():
        rank = rank_of(passage, hits, prober.passages)
        if rank and rank > len(missed[0].hits):
            further_down += 1
    if not _knows_chunks(prober) or further_down >= len(deep) / 2:
        return advice(*lines, "check that queries and passages use the same model, and that it suits these texts")
    remedy = "an approximate index searches too narrowly; widen the search, and build the index after its rows are in"
    return fault(*lines, remedy, causes=[Cause.APPROXIMATE_INDEX])


def _knows_chunks(prober: Prober) -> bool:
    """Whether the probes are the very texts that were indexed."""
    return prober.dataset.corpus is not None and not uses_other_chunking(prober)


def _singles_out(prober: Prober, query: str, trial: Trial) -> bool:
    found = prober.control.search(query, 2)
    if not found or found[0][0] != trial.passage:
        return False
    return len(found) == 1 or found[0][1] >= _CLEAR_LEAD * found[1][1]


def _is_majority(part: Sequence[Trial], trials: Sequence[Trial]) -> bool:
    return len(part) >= _SMALLEST_MAJORITY and len(part) > len(trials) / 2


def _example(trial: Trial) -> str:
    returned = first_few(map(_name_of, trial.hits), 2) or "nothing"
    return f'e.g. "{excerpt(trial.passage.content, 60)}" should return {trial.passage.id} first; it returned {returned}'


def _name_of(hit: Hit) -> str:
    """An id may be a random one, which says nothing without its document."""
    if hit.doc and hit.doc not in hit.id:
        return f"{hit.id} (of {hit.doc})"
    return hit.id
