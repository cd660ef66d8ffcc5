"""An index that holds only a part of each passage, such as its start or its title."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from ...core.corpus import Passage
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import excerpt
from ...core.words import closing, fold_text, word_count, words
from .causes import Cause
from .findings import fault, fine
from .own_scores import own_scores
from .own_words import ask_for
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS
from .recognizing import OPENING_WORDS, rank_of
from .shares import is_clearly_over
from .single_words import FEWEST_WORDS, STEM, WordTrial, any_word_trials, form_of, is_lexical, rare_words, try_words
from .survey import easily_found, ranks_in, uses_other_chunking

_FEWEST_PASSAGES = 8
_MOST_PASSAGES = 40
_MOST_WORDS = 20
_LONG = 1.5 * OPENING_WORDS
# A model reads only so many tokens, and the last words of a passage say less of it than the first.
_ORDINARY_MISSES = 0.15
_ORDINARY_OF_OTHER_CHUNKS = 0.3
_ORDINARY_OUTRANKED = 0.05
# A vector that holds only the opening is nearer to that than to the whole text, by at least this much.
_NEARER = 0.03
_REMEDY = "only the start of each passage is indexed or embedded; look for a cut at some length, or the wrong column"
# Where a word is taken from, as shares of a passage's length, and what it means if such words are missed.
_PARTS = (
    ("near the end", (0.75, 1.0), _REMEDY),
    ("before the middle", (0.15, 0.45), "a part of each passage is not indexed; see that its chunks have distinct ids"),
)


def check(prober: Prober) -> Iterator[Verdict]:
    """Ask for long passages, which their first words do find, by their last ones."""
    passages = []
    for trial in easily_found(prober):
        if word_count(words(trial.passage.text)) >= _LONG:
            passages.append(trial.passage)
    if len(passages) < _FEWEST_PASSAGES:
        raise NotChecked(f"needs {_FEWEST_PASSAGES} passages of {_LONG:.0f} words or more")
    if prober.log.room < _FEWEST_PASSAGES:
        raise NotChecked(TOO_FEW_CALLS)
    finding = None
    early = any_word_trials(prober)
    if is_lexical(early, prober):
        finding = _by_single_words(prober, passages, early)
    yield finding or _by_the_last_words(prober, passages)


def _by_single_words(prober: Prober, passages: Sequence[Passage], early: Sequence[WordTrial]) -> Verdict | None:
    """For full-text search. None if too few passages have a rare word near their end."""
    forms = _forms_that_are_found(early)
    ordinary = max(_ORDINARY_MISSES, fmean(not trial.found for trial in early if form_of(trial.word) in forms))
    summaries = []
    for where, part, remedy in _PARTS:
        chosen = _words_only_in(prober, passages, part, forms)
        if min(len(chosen), prober.log.room) < FEWEST_WORDS:
            break
        trials = try_words(prober, chosen)
        if not trials:
            break
        missed = [trial for trial in trials if _is_left_out(prober, trial)]
        summaries.append(f"a rare word {where} finds {len(trials) - len(missed)} of {len(trials)} passages")
        if is_clearly_over(len(missed), len(trials), ordinary):
            example = f'e.g. "{excerpt(missed[0].word)}" should return {missed[0].passage.id}'
            return fault(f"{summaries[-1]}, though their first words do", example, remedy, causes=[Cause.PARTIAL_TEXT])
    if not summaries:
        return None
    return fine("; ".join(summaries))


def _words_only_in(
    prober: Prober, passages: Sequence[Passage], part: tuple[float, float], forms: set[str]
) -> dict[Passage, str]:
    """For some passages, a rare word of one of these forms that stands in this part of its text and in no other."""
    chosen = {}
    for passage in passages:
        written = passage.content.split()
        start, end = (int(share * len(written)) for share in part)
        other_stems = {word[:STEM] for word in words(" ".join(written[:start] + written[end:]))}
        for word in rare_words(prober, " ".join(written[start:end])):
            if form_of(word) in forms and fold_text(word)[:STEM] not in other_stems:
                chosen[passage] = word
        if len(chosen) == _MOST_WORDS:
            break
    return chosen


def _forms_that_are_found(early: Sequence[WordTrial]) -> set[str]:
    """Words that are tokenized unlike the passages are missed wherever they stand, and so show nothing here."""
    found: dict[str, list[bool]] = {}
    for trial in early:
        found.setdefault(form_of(trial.word), []).append(trial.found)
    best = max(map(fmean, found.values()))
    return {form for form, trials in found.items() if fmean(trials) > best / 2}


def _is_left_out(prober: Prober, trial: WordTrial) -> bool:
    """A full answer may just have no room for the passage, and a small chunk be hard to tell as a part of it."""
    if trial.found and uses_other_chunking(prober):
        return False
    return len(trial.hits) < prober.k and not rank_of(trial.passage, trial.hits, prober.passages)


def _by_the_last_words(prober: Prober, passages: Sequence[Passage]) -> Verdict:
    queries = {}
    for passage in passages:
        query = closing(passage.text, OPENING_WORDS)
        # A footer that many passages have is no fair query.
        if [best for best, _ in prober.control.search(query, 1)] == [passage]:
            queries[passage] = query
        if len(queries) == _MOST_PASSAGES:
            break
    if len(queries) < _FEWEST_PASSAGES:
        raise NotChecked(f"needs {_FEWEST_PASSAGES} long passages with an ending of their own")
    answers = ask_for(prober, queries)
    if not answers:
        raise NotChecked(NEEDS_ANSWERS)
    ranks = ranks_in(prober, answers)
    # An answer that was cut short is a matter for empty_answers.
    missed = [passage for passage, rank in ranks.items() if rank is None and len(answers[passage]) >= prober.k]
    ordinary = _ORDINARY_MISSES
    if prober.dataset.corpus is None or uses_other_chunking(prober):
        ordinary = _ORDINARY_OF_OTHER_CHUNKS
    outranked = [passage for passage, rank in ranks.items() if rank != 1]
    summary = f"their last {OPENING_WORDS} words find {len(ranks) - len(missed)} of {len(ranks)} passages"
    if is_clearly_over(len(outranked), len(ranks), _ORDINARY_OUTRANKED) and _opening_scores_best(prober):
        first_line = f"passages score higher against their first words than against their whole text, and {summary}"
        causes = [Cause.PARTIAL_TEXT]
        remedy = _REMEDY
    elif is_clearly_over(len(missed), len(ranks), ordinary):
        first_line = f"{summary}, though their first words find them all"
        causes = [Cause.PARTIAL_TEXT, Cause.APPROXIMATE_INDEX]
        remedy = "either only the start of each is indexed or embedded, or an approximate index searches too narrowly"
    else:
        return fine(summary)
    passage = (missed or outranked)[0]
    example = f'e.g. "{excerpt(queries[passage], 60)}" should return {passage.id}'
    return fault(first_line, example, remedy, causes=causes)


def _opening_scores_best(prober: Prober) -> bool:
    leads = []
    for own in own_scores(prober):
        if own.opening is not None and not own.suspect and word_count(words(own.trial.passage.text)) >= _LONG:
            leads.append(own.opening - own.score)
    return len(leads) >= 3 and median(leads) >= _NEARER
