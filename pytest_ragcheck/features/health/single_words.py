"""Probes of one rare word, and the check `word_forms`.

Such probes show whether a retriever is lexical, and how it splits and folds words. `word_forms` finds queries and
passages that are not tokenized alike, and a search in which case, accents or punctuation matter.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import excerpt
from ...core.words import fold_text, opening, words
from ...evaluation.results import answerable
from .comparisons import bm25_results, clear_loss, is_clearly_over
from .findings import Cause, advice, fault, fine
from .own_words import ask_for
from .passages import OPENING_WORDS, is_that_passage, rank_of
from .prober import Prober
from .probes import NEEDS_ANSWERS, SINGLE_WORDS, TOO_FEW_CALLS
from .survey import easily_found

FEWEST_WORDS = 8
# A stemmer leaves at least about this much of a word.
STEM = 4

_MOST_WORDS = 36
_MOST_PASSAGES_WITH_WORD = 3
_NEARLY_ALL = 0.85
# Six letters or more between spaces, which every tokenizer takes for one word. Few are stop words.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{6,24}(?=\s)")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ENDINGS = ("s", "ed", "ing", "ion", "ly", "al", "ic", "ive", "ent", "er", "ate", "e", "y")

# A stop word, or a word that the engine splits in its own way.
_ORDINARY_MISSES = 0.1
_CHANGED_CASE = 16
_STRIPPED_ACCENTS = 6
_WITH_PUNCTUATION = 6
_SMALL_LOSS = 0.01
_FEWEST_ACCENTED = 3


@dataclass(frozen=True)
class WordTrial:
    """What one word of a passage returned. It is `found` if that has the passage, or another with the word's stem."""

    passage: Passage
    word: str
    hits: Sequence[Hit]
    found: bool


def check_word_forms(prober: Prober) -> Iterator[Verdict]:
    """Search for rare words as they are written, and then in another case, without accents, and with punctuation."""
    trials = _word_trials(prober)
    found = [trial for trial in trials if trial.found]
    finding = _unlike_tokens(prober, trials)
    if finding is not None:
        yield finding
    elif _finds_single_words(trials):
        yield from _check_case(prober, found)
        yield from _check_accents(prober, found)
        yield from _check_punctuation(prober, found)
    yield fine(f"{len(found)} of {len(trials)} rare words find a passage that has them")


def any_word_trials(prober: Prober) -> list[WordTrial]:
    """The trials, for checks that can do without them."""
    try:
        return _word_trials(prober)
    except NotChecked:
        return []


def rare_words(prober: Prober, text: str) -> list[str]:
    """The text's words that so few passages have that a search for one must return them all."""
    rare = []
    for word in _WORD.findall(text):
        folded = words(word)
        if len(folded) == 1 and 0 < prober.bm25.passages_with(folded[0]) <= _MOST_PASSAGES_WITH_WORD:
            rare.append(word)
    return rare


def form_of(word: str) -> str:
    """What about a word a tokenizer may change. The endings are English ones."""
    # In Cyrillic a letter with a mark is a letter of its own.
    if fold_text(word) != word.lower() and not _CYRILLIC.search(word):
        return "accents"
    if word.lower().endswith(_ENDINGS):
        return "an ending"
    if not word.islower():
        return "capitals"
    return "nothing"


def try_words(prober: Prober, chosen: Mapping[Passage, str]) -> list[WordTrial]:
    """Ask for each passage by one word. Hits that score 0 only fill the list."""
    trials = []
    for passage, answer in ask_for(prober, chosen).items():
        word = chosen[passage]
        hits = [hit for hit in answer if hit.score != 0]
        found = rank_of(passage, hits, prober.passages) is not None or any(has_stem(hit, word, prober) for hit in hits)
        trials.append(WordTrial(passage, word, hits, found))
    return trials


def has_stem(hit: Hit, word: str, prober: Prober) -> bool:
    """Whether the hit has a word that a stemmer may take for this one."""
    text = hit.text or ""
    stored = prober.passages.by_id.get(hit.id)
    if stored is not None and is_that_passage(hit, stored):
        text = f"{stored.content} {text}"
    folded = fold_text(word)
    stem = folded[: max(STEM, len(folded) - STEM - 1)]
    return any(each.startswith(stem) for each in words(text))


def is_lexical(trials: Iterable[WordTrial], prober: Prober) -> bool:
    """Whether a word returns only passages that have it, as in full-text search alone."""
    answered = [trial for trial in trials if trial.hits]
    exact = sum(all(has_stem(hit, trial.word, prober) for hit in trial.hits) for trial in answered)
    return len(answered) >= FEWEST_WORDS / 2 and exact >= _NEARLY_ALL * len(answered)


def _word_trials(prober: Prober) -> list[WordTrial]:
    """A trial of one word, as it is written, from the opening of each of some passages that are known to be indexed."""
    return prober.shared(SINGLE_WORDS, prober.allowances[SINGLE_WORDS], lambda: _try_openings(prober))


def _finds_single_words(trials: Sequence[WordTrial]) -> bool:
    """Whether nearly every rare word finds its passage, as in full-text search or a hybrid. Vectors miss many."""
    return len(trials) >= FEWEST_WORDS and sum(trial.found for trial in trials) >= _NEARLY_ALL * len(trials)


def _try_openings(prober: Prober) -> list[WordTrial]:
    by_form: dict[str, dict[Passage, str]] = {}
    for trial in easily_found(prober):
        for word in rare_words(prober, opening(trial.passage.content, OPENING_WORDS)):
            by_form.setdefault(form_of(word), {}).setdefault(trial.passage, word)
    # The forms take turns, so that a rare one is tried as well.
    chosen: dict[Passage, str] = {}
    waiting = [iter(by_form[form].items()) for form in sorted(by_form)]
    while waiting and len(chosen) < _MOST_WORDS:
        candidates = waiting.pop(0)
        for passage, word in candidates:
            if passage not in chosen:
                chosen[passage] = word
                waiting.append(candidates)
                break
    if len(chosen) < FEWEST_WORDS:
        raise NotChecked(f"needs {FEWEST_WORDS} passages that open with a rare word of six letters or more")
    if prober.log.room < FEWEST_WORDS:
        raise NotChecked(TOO_FEW_CALLS)
    trials = try_words(prober, chosen)
    if len(trials) < FEWEST_WORDS:
        raise NotChecked(NEEDS_ANSWERS)
    return trials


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
        loss = clear_loss(bm25_results(prober, results), results, prober.k, _SMALL_LOSS)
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
