"""The trials that `symptoms.py` judges: each function sends one kind of query to a subject.

Most are made of passages that the survey found, so that a miss is due to the query and not to a missing row.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, pairwise, zip_longest

from ...core.corpus import Passage
from ...core.verdicts import NotChecked
from ...core.words import closing, fold_text, opening, word_count, words
from ...evaluation.results import Result, answerable
from .passages import OPENING_WORDS, few_words, whole_text
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS, WHOLE_TEXT
from .recognition import STEM
from .subjects import Subject, Trial, observation
from .survey import any_openings, branches, easily_found, survey, try_passages

# No passage has this word, in any language.
NONSENSE = "qzxvkwj"

_FEWEST = 8
# If none of this many trials of a kind goes wrong, no more are made.
_FIRST_ROUND = 12
_LONG = 1.5 * OPENING_WORDS
_MOST_PASSAGES_WITH_RARE_WORD = 3
# Six letters or more between spaces, which every tokenizer takes for one word. Few are stop words.
_WORD = re.compile(r"(?<!\S)[^\W\d_]{6,24}(?=\s)")
_CODE = re.compile(r"(?<!\S)(?:[A-Z]{3}|[A-Za-z]+\d[A-Za-z\d]*)(?=\s)")
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_ENDINGS = ("s", "ed", "ing", "ion", "ly", "al", "ic", "ive", "ent", "ant", "er", "ate", "e", "y", "ism", "ful")
_ENOUGH_CASES = 20


def form_of(word: str) -> str:
    """What about a word a tokenizer may change. The endings are English ones."""
    # In Cyrillic a letter with a mark is a letter of its own.
    if fold_text(word) != word.lower() and not _CYRILLIC.search(word):
        return "accents"
    if word.lower().endswith(_ENDINGS):
        return "an ending"
    return "no ending" if word.islower() else "capitals"


def missed_share(trials: Sequence[Trial]) -> float:
    """The share of the trials that miss. It is never quite 0, since a few trials cannot show that."""
    return (sum(not trial.found for trial in trials) + 0.5) / (len(trials) + 1)


def is_long(passage: Passage) -> bool:
    """Whether its last words are other ones than its first."""
    return word_count(words(passage.text)) >= _LONG


@observation(8)
def is_lexical(subject: Subject) -> bool:
    """Whether a word that no passage has changes nothing, as in full-text search. It changes any query's vector."""
    queries = [(trial.source, few_words(trial.source.content)) for trial in survey(subject).openings[:4]]
    plain = subject.ask_for(queries)
    changed = subject.ask_for((passage, f"{NONSENSE} {query}") for passage, query in queries)
    answers = [trial.ids for trial in plain]
    return len(changed) == len(queries) and any(answers) and answers == [trial.ids for trial in changed]


@observation(72)
def rare_words(subject: Subject) -> list[Trial]:
    """One rare word from each passage's opening. The forms of words take turns, so that each is tried."""
    by_form: dict[str, dict[Passage, str]] = {}
    for passage in easily_found(subject):
        for word in _rare_in(subject.prober, opening(passage.content, OPENING_WORDS)):
            by_form.setdefault(form_of(word), {}).setdefault(passage, word)
    in_turn = chain.from_iterable(zip_longest(*(by_form[form].items() for form in sorted(by_form))))
    queries = list(filter(None, in_turn))
    _require(subject, queries, "passages that open with a rare word of six letters or more")
    trials = _answered(subject.ask_for(queries[:36]))
    if not all(trial.found for trial in trials) and is_lexical(subject):
        trials += subject.ask_for(queries[36:])
    return trials


def words_of_worst_form(subject: Subject) -> list[Trial]:
    """Of the rare words, those of the form that is missed most."""
    trials = rare_words(subject)
    missed = Counter(form_of(trial.request.query) for trial in trials if not trial.found)
    worst = [form for form, _ in missed.most_common(1)]
    return [trial for trial in trials if form_of(trial.request.query) in worst]


@observation(12)
def codes(subject: Subject) -> list[Trial]:
    """A rare acronym or code, such as p53, from each passage's opening."""
    queries = _one_each(
        subject, lambda passage: _rare_in(subject.prober, opening(passage.content, OPENING_WORDS), _CODE)
    )
    return _until_clear(subject, queries, "passages that open with an acronym or a code")


@observation(16)
def other_case(subject: Subject) -> list[Trial]:
    """The rare words that were found, in another case."""
    return _respelt(subject, lambda word: word.capitalize() if word.islower() else word.lower())


@observation(8)
def with_punctuation(subject: Subject) -> list[Trial]:
    """The rare words that were found, each with a question mark."""
    return _respelt(subject, lambda word: f"{word}?")


@observation(6)
def without_accents(subject: Subject) -> list[Trial]:
    """The rare words with accents that were found, without those."""
    return _respelt(subject, lambda word: fold_text(word) if form_of(word) == "accents" else word)


@observation(32)
def last_words(subject: Subject) -> list[Trial]:
    """The last words of each long passage."""
    queries = _one_each(subject, lambda passage: [closing(passage.text, OPENING_WORDS)] * is_long(passage))
    return _until_clear(subject, queries, f"passages of {_LONG:.0f} words or more", lambda trial: trial.rank != 1)


@observation(20)
def word_near_end(subject: Subject) -> list[Trial]:
    """A rare word from the last quarter of each long passage."""
    return _words_only_in(subject, 0.75, 1)


@observation(20)
def word_before_middle(subject: Subject) -> list[Trial]:
    """A rare word from between the opening and the middle of each long passage."""
    return _words_only_in(subject, 0.15, 0.45)


@observation(20)
def whole_texts(subject: Subject) -> list[Trial]:
    """The whole text of some passages at random, and then of as many whose first words scored lowest."""
    found = [first for first, best in zip(*survey(subject), strict=True) if best.found]
    half = subject.prober.log.room // 2
    suspects = sorted(found[half:], key=lambda trial: (trial.found, trial.own_score or 0))[:half]
    queries = [(trial.source, whole_text(trial.source.content)) for trial in [*found[:half], *suspects]]
    return subject.ask_for(queries, kind=WHOLE_TEXT)


@observation(0)
def common_words(subject: Subject) -> list[str]:
    """Words that say little, in the language of the corpus, with the commonest first."""
    passages_with: Counter[str] = Counter()
    for passage in easily_found(subject):
        passages_with.update(dict.fromkeys(words(passage.text)).keys())
    return [word for word, _ in passages_with.most_common() if word.isalpha()]


@observation(24)
def rare_among_common(subject: Subject) -> list[Trial]:
    """A passage's three rarest words among common ones of another passage, where plain BM25 puts it first."""
    if not is_lexical(subject):
        # Such queries favour BM25, and a sound model may miss any of them.
        return []
    bm25 = subject.prober.bm25
    size = len(subject.prober.passages)

    def queries() -> Iterable[tuple[Passage, str]]:
        for passage, other in pairwise(easily_found(subject)):
            own = [word for word in dict.fromkeys(words(opening(passage.content, OPENING_WORDS))) if word.isalpha()]
            # Commoner ones may be stop words.
            common = [
                word for word in dict.fromkeys(words(other.text)) if 0.03 <= bm25.passages_with(word) / size <= 0.25
            ]
            query = " ".join([*sorted(own, key=bm25.passages_with)[:3], *common[:6]])
            if [best for best, _ in bm25.search(query, 1)] == [passage]:
                yield passage, query

    return [
        trial
        for trial in _until_clear(subject, queries(), "passages with rare words", lambda trial: trial.rank != 1)
        if trial.hits
    ]


@observation(64)
def at_two_depths(subject: Subject) -> list[tuple[Trial, Trial]]:
    """Words of two passages in one query, which is hard on an approximate index, for k hits and for many more."""
    if subject.is_carried:
        # Its hits do not depend on how many are taken.
        return []
    k = subject.prober.k
    passages = [trial.source for trial in survey(subject).openings]
    queries = [(one, f"{few_words(one.content)} {few_words(other.content)}") for one, other in pairwise(passages[:33])]
    pairs: list[tuple[Trial, Trial]] = []
    for some in (queries[:_FEWEST], queries[_FEWEST:]):
        shallow = {trial.request: trial for trial in subject.ask_for(some[: subject.prober.log.room // 2], k)}
        pairs += [(shallow[deep.request], deep) for deep in subject.ask_deeper(shallow.values())]
        if sum(set(deep.ids[:k]) != set(few.ids) for few, deep in pairs) < 2:
            break
    return pairs


def deep_answers(subject: Subject) -> list[Trial]:
    """The deep one of each of those pairs."""
    return [deep for _, deep in at_two_depths(subject)]


@observation(100)
def case_results(subject: Subject) -> list[Result]:
    """The subject's results for the sample of cases. Only those of a branch that is run alone may have errors."""
    prober = subject.prober
    if not subject.name:
        return prober.sample
    if subject.is_carried:
        carrying = [result for result in prober.sample if subject.name in result.response.branches]
        return [result.with_hits(result.response.branches[subject.name]) for result in carrying]
    cases = [result.case for result in prober.sample[: prober.room_to_compare()]]
    responses = prober.ask([case.request for case in cases], subject.options or {})
    return [Result.of(case, each, prober.k, prober.dataset.corpus) for case, each in zip(cases, responses, strict=True)]


@observation(0)
def cases(subject: Subject) -> list[Trial]:
    """The sample's answerable cases."""
    return [Trial.of_case(result) for result in answerable(case_results(subject)) if not result.error]


@observation(20)
def made_up_questions(subject: Subject) -> list[Trial]:
    """Questions made of a passage's words and a few others; none if there are cases enough, or no passages."""
    if len(answerable(subject.prober.sample)) >= _ENOUGH_CASES:
        return []
    try:
        return subject.ask_for((each, f"Please explain {opening(each.content, 10)}?") for each in easily_found(subject))
    except NotChecked:
        return []


@observation(20)
def short_questions(subject: Subject) -> list[Trial]:
    """Four words of a passage as a question. That matches about as well as a real one, and far less than a sentence."""
    queries = _one_each(subject, lambda passage: [f"What about {few_words(passage.content)}?"])
    return _until_clear(subject, queries, "passages that their first words find", lambda trial: not trial.hits)


def questions(subject: Subject) -> list[Trial]:
    """Queries such as people write: the cases and, if those are few, made-up ones."""
    return [*cases(subject), *made_up_questions(subject)]


@observation(16)
def is_shard(subject: Subject) -> bool:
    """Whether it is a branch with passages of its own, such as the FAQ beside a manual. It need not find the others."""
    returned = {}
    for branch in branches(subject.whole) if subject.name else ():
        returned[branch.name] = {id for trial in [*cases(branch), *any_openings(branch)] for id in trial.ids}
    own = returned.pop(subject.name, set())
    others = set().union(*returned.values())
    if min(len(own), len(others)) <= subject.prober.k or len(own & others) >= min(len(own), len(others)) / 50:
        return False
    # In a large corpus, random hits are shared with no other branch either. But their own words do not find them.
    try:
        passages = subject.prober.passages.by_id
        tried = try_passages(subject, [passages[id] for id in subject.prober.shuffled(own) if id in passages][:8]).best
    except NotChecked:
        return False
    return missed_share(tried) < 0.25


def _rare_in(prober: Prober, text: str, pattern: re.Pattern[str] = _WORD) -> list[str]:
    """The text's words that so few passages have that a search for one must return them all."""
    rare = []
    for word in pattern.findall(text):
        folded = words(word)
        if len(folded) == 1 and 0 < prober.bm25.passages_with(folded[0]) <= _MOST_PASSAGES_WITH_RARE_WORD:
            rare.append(word)
    return rare


def _one_each(subject: Subject, choices: Callable[[Passage], Sequence[str]]) -> Iterable[tuple[Passage, str]]:
    """For each passage that is easily found, the last of its possible queries, if it has any."""
    for passage in easily_found(subject):
        for query in choices(passage)[-1:]:
            yield passage, query


def _words_only_in(subject: Subject, start: float, end: float) -> list[Trial]:
    """A rare word from this part of each passage. Words of a form that is missed anywhere would show nothing."""
    trials = rare_words(subject)
    forms = {form_of(trial.request.query) for trial in trials}
    missed = {form: missed_share([each for each in trials if form_of(each.request.query) == form]) for form in forms}

    def choices(passage: Passage) -> list[str]:
        written = passage.content.split() if is_long(passage) else []
        first, last = int(start * len(written)), int(end * len(written))
        other_stems = {word[:STEM] for word in words(" ".join(written[:first] + written[last:]))}
        rare = _rare_in(subject.prober, " ".join(written[first:last]))
        return [
            word for word in rare if missed.get(form_of(word), 1) < 0.5 and fold_text(word)[:STEM] not in other_stems
        ]

    return _until_clear(subject, _one_each(subject, choices), "long passages with rare words")


def _respelt(subject: Subject, change: Callable[[str], str]) -> list[Trial]:
    found = [(trial.source, trial.request.query) for trial in rare_words(subject) if trial.found]
    queries = [(passage, change(word)) for passage, word in found if change(word) != word]
    trials = subject.ask_for(queries[:6])
    if not all(trial.found for trial in trials):
        trials += subject.ask_for(queries[6:])
    return trials


def _until_clear(
    subject: Subject,
    queries: Iterable[tuple[Passage, str]],
    needed: str,
    is_doubtful: Callable[[Trial], bool] = lambda trial: not trial.found,
) -> list[Trial]:
    waiting = iter(queries)
    first = list(islice(waiting, _FIRST_ROUND))
    _require(subject, first, needed)
    trials = _answered(subject.ask_for(first))
    if any(map(is_doubtful, trials)):
        trials += subject.ask_for(islice(waiting, subject.prober.log.room))
    return trials


def _require(subject: Subject, queries: Sequence[object], needed: str) -> None:
    if len(queries) < _FEWEST:
        raise NotChecked(f"needs {_FEWEST} {needed}")
    if subject.prober.log.room < _FEWEST:
        raise NotChecked(TOO_FEW_CALLS)


def _answered(trials: list[Trial]) -> list[Trial]:
    if not trials:
        raise NotChecked(NEEDS_ANSWERS)
    return trials
