"""Queries and passages that are not tokenized alike, and a search in which case, accents or punctuation matter."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.corpus import Passage
from ...core.verdicts import Verdict
from ...core.wording import excerpt
from ...core.words import fold_text
from ...evaluation.results import answerable
from .causes import Cause
from .control_runs import control_results
from .findings import advice, fault, fine
from .losses import clear_loss
from .prober import Prober
from .shares import is_clearly_over
from .single_words import FEWEST_WORDS, WordTrial, finds_single_words, form_of, is_lexical, try_words, word_trials

# A stop word, or a word that the engine splits in its own way.
_ORDINARY_MISSES = 0.1
_CHANGED_CASE = 16
_STRIPPED_ACCENTS = 6
_WITH_PUNCTUATION = 6
_SMALL_LOSS = 0.01
_FEWEST_ACCENTED = 3


def check(prober: Prober) -> Iterator[Verdict]:
    """Search for rare words as they are written, and then in another case, without accents, and with punctuation."""
    trials = word_trials(prober)
    found = [trial for trial in trials if trial.found]
    finding = _unlike_tokens(prober, trials)
    if finding is not None:
        yield finding
    elif finds_single_words(trials):
        yield from _check_case(prober, found)
        yield from _check_accents(prober, found)
        yield from _check_punctuation(prober, found)
    yield fine(f"{len(found)} of {len(trials)} rare words find a passage that has them")


def _unlike_tokens(prober: Prober, trials: Sequence[WordTrial]) -> Verdict | None:
    """Vector search misses rare words too. But it returns something for each, and misses those of every form."""
    missed = [trial for trial in trials if not trial.found]
    if not missed:
        return None
    form, _ = Counter(form_of(trial.word) for trial in missed).most_common(1)[0]
    of_form = [trial for trial in trials if form_of(trial.word) == form]
    missed_of_form = [trial for trial in of_form if not trial.found]
    others = [trial for trial in trials if form_of(trial.word) != form]
    if is_lexical(trials, prober):
        is_fault = is_clearly_over(len(missed), len(trials), _ORDINARY_MISSES)
        is_fault = is_fault or is_clearly_over(len(missed_of_form), len(of_form), _ORDINARY_MISSES)
    else:
        others_are_found = len(others) >= 2 * FEWEST_WORDS and len(missed) - len(missed_of_form) <= 1
        is_fault = others_are_found and is_clearly_over(len(missed_of_form), len(of_form), 2 * _ORDINARY_MISSES)
    if not is_fault:
        return None
    first_line = f"{len(missed)} of {len(trials)} rare words do not find the passage that they were copied from"
    causes = [Cause.TOKENIZER]
    remedy = "queries and passages are not tokenized alike; give both the same analyzer, stemmer and language"
    if sum(not trial.found for trial in others) > _ORDINARY_MISSES * len(others) + 1:
        causes.append(Cause.PARTIAL_TEXT)
        remedy = "either queries and passages are not tokenized alike, or only a part of each passage is indexed"
    elif form != "nothing":
        first_line += f"; {len(missed_of_form)} of those have {form}"
    example = f'e.g. "{excerpt(missed_of_form[0].word)}" should return {missed_of_form[0].passage.id}'
    return fault(first_line, example, remedy, causes=causes)


def _check_case(prober: Prober, found: Sequence[WordTrial]) -> Iterator[Verdict]:
    changed: dict[Passage, str] = {}
    for trial in found:
        other = trial.word.capitalize() if trial.word.islower() else trial.word.lower()
        if other != trial.word and len(changed) < _CHANGED_CASE:
            changed[trial.passage] = other
    trials = try_words(prober, changed)
    missed = [trial for trial in trials if not trial.found]
    if is_clearly_over(len(missed), len(trials), _ORDINARY_MISSES):
        yield fault(
            f"letter case matters: {len(missed)} of {len(trials)} words no longer find their passage in another case",
            f'e.g. "{excerpt(missed[0].word)}" should return {missed[0].passage.id}',
            "put queries and passages in lower case before they are matched",
            causes=[Cause.TOKENIZER],
        )


def _check_punctuation(prober: Prober, found: Sequence[WordTrial]) -> Iterator[Verdict]:
    """Many a small app splits at spaces alone, so that fails only where the cases show what it costs."""
    trials = try_words(prober, {trial.passage: f"{trial.word}?" for trial in found[:_WITH_PUNCTUATION]})
    missed = [trial for trial in trials if not trial.found]
    if not is_clearly_over(len(missed), len(trials), _ORDINARY_MISSES):
        return
    lines = [
        f"punctuation matters: {len(missed)} of {len(trials)} words no longer find their passage with a ? after them",
        f'e.g. "{excerpt(missed[0].word)}" should return {missed[0].passage.id}',
        "split text into words at punctuation too, and not at spaces alone",
    ]
    loss = None
    if prober.dataset.corpus is not None:
        results = answerable(prober.sample)
        loss = clear_loss(control_results(prober, results), results, prober.k, _SMALL_LOSS)
    if loss is None:
        yield advice(*lines)
    else:
        lines[0] += f"; {loss.measure} is {loss.worse:.3f}, and plain BM25 has {loss.better:.3f}"
        yield fault(*lines, causes=[Cause.TOKENIZER])


def _check_accents(prober: Prober, found: Sequence[WordTrial]) -> Iterator[Verdict]:
    accented = [trial for trial in found if form_of(trial.word) == "accents"][:_STRIPPED_ACCENTS]
    trials = try_words(prober, {trial.passage: fold_text(trial.word) for trial in accented})
    missed = [trial for trial in trials if not trial.found]
    if len(missed) < _FEWEST_ACCENTED or len(missed) < len(trials) - 1:
        return
    lines = [
        f"accents matter: {len(missed)} of {len(trials)} words no longer find their passage without them",
        f'e.g. "{excerpt(missed[0].word)}" should return {missed[0].passage.id}',
        "if users leave accents out, fold them in queries and passages alike",
    ]
    if _cases_leave_accents_out(prober, found):
        yield fault(*lines, causes=[Cause.TOKENIZER])
    else:
        yield advice(*lines)


def _cases_leave_accents_out(prober: Prober, found: Sequence[WordTrial]) -> bool:
    """Whether several cases have a word without the accents that it always has in these passages."""
    written = set()
    for trial in found:
        written.update(re.findall(r"\w{4,}", trial.passage.text.lower()))
    stripped = {fold_text(word) for word in written if form_of(word) == "accents"} - written
    cases = 0
    for case in prober.dataset.cases:
        if stripped.intersection(re.findall(r"\w+", case.query.lower())):
            cases += 1
    return cases >= _FEWEST_ACCENTED
