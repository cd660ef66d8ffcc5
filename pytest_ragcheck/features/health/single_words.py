"""Probes of one rare word. They show how a retriever splits and folds words, and whether it goes by words at all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked
from ...core.words import fold_text, opening, words
from .budget import SINGLE_WORDS
from .own_words import ask_for
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS
from .recognizing import OPENING_WORDS, is_that_passage, rank_of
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


@dataclass(frozen=True)
class WordTrial:
    """What one word of a passage returned. It is `found` if that holds the passage, or another with the word's stem."""

    passage: Passage
    word: str
    hits: Sequence[Hit]
    found: bool


def word_trials(prober: Prober) -> list[WordTrial]:
    """A trial of one word, as it is written, from the opening of each of some passages that are known to be indexed."""
    return prober.shared(SINGLE_WORDS, prober.allowances[SINGLE_WORDS], lambda: _try_openings(prober))


def any_word_trials(prober: Prober) -> list[WordTrial]:
    """The trials, for checks that can do without them."""
    try:
        return word_trials(prober)
    except NotChecked:
        return []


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


def rare_words(prober: Prober, text: str) -> list[str]:
    """The text's words that so few passages have that a search for one must return them all."""
    rare = []
    for word in _WORD.findall(text):
        folded = words(word)
        if len(folded) == 1 and 0 < prober.control.passages_with(folded[0]) <= _MOST_PASSAGES_WITH_WORD:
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


def finds_single_words(trials: Sequence[WordTrial]) -> bool:
    """True of full-text search and of a hybrid. Vectors alone miss many a rare word."""
    return len(trials) >= FEWEST_WORDS and sum(trial.found for trial in trials) >= _NEARLY_ALL * len(trials)


def is_lexical(trials: Iterable[WordTrial], prober: Prober) -> bool:
    """Whether a word returns only passages that have it, as in full-text search alone."""
    answered = [trial for trial in trials if trial.hits]
    exact = sum(all(has_stem(hit, trial.word, prober) for hit in trial.hits) for trial in answered)
    return len(answered) >= FEWEST_WORDS / 2 and exact >= _NEARLY_ALL * len(answered)
