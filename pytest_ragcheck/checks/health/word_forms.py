"""Queries and passages that are not tokenized alike, and a search in which letter case or accents matter."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...model.causes import Cause
from ...model.corpus import Passage
from ...model.verdicts import Verdict
from ...text.folding import fold_text
from .findings import advice, fault, fine
from .inspection import Inspection
from .shares import is_clearly_over
from .single_words import FEWEST_WORDS, WordTrial, finds_single_words, form_of, goes_by_words, try_words, word_trials

# A stop word, or a word that the engine splits in its own way.
_ORDINARY_MISSES = 0.1
_CHANGED_CASE = 16
_STRIPPED_ACCENTS = 6
_FEWEST_ACCENTED = 3
# Where this share of all words have accents, many queries will differ from their passage by one.
_ACCENTS_ARE_COMMON = 0.02


def check(inspection: Inspection) -> Iterator[Verdict]:
    """Search for rare words as they are written, and then in another case and without their accents."""
    trials = word_trials(inspection)
    found = [trial for trial in trials if trial.found]
    finding = _unlike_tokens(inspection, trials)
    if finding is not None:
        yield finding
    elif finds_single_words(trials):
        yield from _check_case(inspection, found)
        yield from _check_accents(inspection, found)
    yield fine(f"{len(found)} of {len(trials)} rare words find a passage that has them")


def _unlike_tokens(inspection: Inspection, trials: Sequence[WordTrial]) -> Verdict | None:
    """Vector search misses rare words too. But it returns something for each, and misses those of every form."""
    missed = [trial for trial in trials if not trial.found]
    if not missed:
        return None
    form, _ = Counter(form_of(trial.word) for trial in missed).most_common(1)[0]
    of_form = [trial for trial in trials if form_of(trial.word) == form]
    missed_of_form = [trial for trial in of_form if not trial.found]
    others = [trial for trial in trials if form_of(trial.word) != form]
    if goes_by_words(trials, inspection):
        is_fault = is_clearly_over(len(missed), len(trials), _ORDINARY_MISSES)
        is_fault = is_fault or is_clearly_over(len(missed_of_form), len(of_form), _ORDINARY_MISSES)
    else:
        others_are_found = len(others) >= 2 * FEWEST_WORDS and len(missed) - len(missed_of_form) <= 1
        is_fault = others_are_found and is_clearly_over(len(missed_of_form), len(of_form), 2 * _ORDINARY_MISSES)
    if not is_fault:
        return None
    first_line = f"{len(missed)} of {len(trials)} rare words do not find the passage that they were copied from"
    if form != "nothing" and len(missed_of_form) > len(missed) / 2:
        first_line += f"; {len(missed_of_form)} of those have {form}"
    return fault(
        first_line,
        f'e.g. "{missed_of_form[0].word}" should return {missed_of_form[0].passage.id}',
        "queries and passages are not tokenized alike; give both the same analyzer, stemmer and language",
        causes=[Cause.TOKENIZER],
    )


def _check_case(inspection: Inspection, found: Sequence[WordTrial]) -> Iterator[Verdict]:
    changed: dict[Passage, str] = {}
    for trial in found:
        other = trial.word.capitalize() if trial.word.islower() else trial.word.lower()
        if other != trial.word and len(changed) < _CHANGED_CASE:
            changed[trial.passage] = other
    trials = try_words(inspection, changed)
    missed = [trial for trial in trials if not trial.found]
    if is_clearly_over(len(missed), len(trials), _ORDINARY_MISSES):
        yield fault(
            f"letter case matters: {len(missed)} of {len(trials)} words no longer find their passage in another case",
            f'e.g. "{missed[0].word}" should return {missed[0].passage.id}',
            "put queries and passages in lower case before they are matched",
            causes=[Cause.TOKENIZER],
        )


def _check_accents(inspection: Inspection, found: Sequence[WordTrial]) -> Iterator[Verdict]:
    accented = [trial for trial in found if form_of(trial.word) == "accents"][:_STRIPPED_ACCENTS]
    trials = try_words(inspection, {trial.passage: fold_text(trial.word) for trial in accented})
    missed = [trial for trial in trials if not trial.found]
    if len(missed) < _FEWEST_ACCENTED or len(missed) < len(trials) - 1:
        return
    lines = [
        f"accents matter: {len(missed)} of {len(trials)} words no longer find their passage without them",
        f'e.g. "{missed[0].word}" should return {missed[0].passage.id}',
        "if users leave accents out, fold them in queries and passages alike",
    ]
    written = " ".join(trial.passage.text for trial in found).split()
    if sum(form_of(word) == "accents" for word in written) >= _ACCENTS_ARE_COMMON * len(written):
        yield fault(*lines, causes=[Cause.TOKENIZER])
    else:
        yield advice(*lines)
