"""The checks of text that is cut off: `passage_end` and `query_end`.

`passage_end` finds an index that contains only a part of each passage, such as its start or its title. `query_end`
finds a retriever that reads only the start of a query, or drowns a short one in text of its own.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from ...core.corpus import Passage
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import excerpt
from ...core.words import closing, fold_text, opening, word_count, words
from .comparisons import is_clearly_over
from .findings import Cause, advice, fault, fine
from .own_scores import own_scores
from .own_words import Addressing, addressing_of, ask_for
from .passages import OPENING_WORDS, rank_of
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS
from .single_words import FEWEST_WORDS, STEM, WordTrial, any_word_trials, form_of, is_lexical, rare_words, try_words
from .survey import easily_found, mean_shared, ranks_in, times_returned, uses_other_chunking

_FEWEST_PASSAGES = 8
_MOST_PASSAGES = 40
_MOST_WORDS = 20
_LONG = 1.5 * OPENING_WORDS
# A model reads only so many tokens, and the last words of a passage say less of it than the first.
_ORDINARY_MISSES = 0.15
_ORDINARY_OF_OTHER_CHUNKS = 0.3
_ORDINARY_OUTRANKED = 0.05
# A vector of only the opening is nearer to that than to the whole text, by at least this much.
_NEARER = 0.03
_REMEDY = "only the start of each passage is indexed or embedded; look for a cut at some length, or the wrong column"
# Where a word is taken from, as shares of a passage's length, and what it means if such words are missed.
_PARTS = (
    ("near the end", (0.75, 1.0), _REMEDY),
    ("before the middle", (0.15, 0.45), "a part of each passage is not indexed; see that its chunks have distinct ids"),
)

_PREAMBLES = (20, 14, 8, 4)
_QUERIES_PER_PREAMBLE = 3
# Many users write queries of this many words.
_COMMON_LENGTH = 14
_MANY_CASES = 0.1
_MANY_SHARED = 0.2


def check_passage_end(prober: Prober) -> Iterator[Verdict]:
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


def check_query_end(prober: Prober) -> Iterator[Verdict]:
    """Ask for different passages after one and the same preamble. The answers must differ."""
    yield from _check_short_queries(prober)
    passages = _passages_at_one_address(prober)
    if prober.log.room < 2 * len(passages):
        raise NotChecked(TOO_FEW_CALLS)
    common = _common_words(prober)
    length, *shorter = _PREAMBLES
    if not _get_one_answer(prober, passages, before=common[:length]):
        yield fine(f"what follows the first {length} words of a query changes its hits")
        return
    if _get_one_answer(prober, passages, after=common[:length]):
        raise NotChecked("needs answers to queries with words that a passage lacks; see empty_answers")
    for fewer in shorter:
        if prober.log.room < 2 or not _get_one_answer(prober, passages[:2], before=common[:fewer]):
            break
        length = fewer
    lines = [
        f"queries that differ only after their first {length} words get the same hits",
        f'e.g. "{excerpt(" ".join(common[:length]), 400)} ..."',
        "the rest is not read; look for a cut at some length, or a cache whose key is a part of the query",
    ]
    cases = prober.dataset.cases
    longer = sum(len(case.query.split()) > length for case in cases)
    if length <= _COMMON_LENGTH or longer > _MANY_CASES * len(cases):
        yield fault(*lines, causes=[Cause.PARTIAL_QUERY])
    else:
        yield advice(*lines)


def _by_single_words(prober: Prober, passages: Sequence[Passage], early: Sequence[WordTrial]) -> Verdict | None:
    """The verdict on a full-text search; None if too few passages have a rare word near their end."""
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
    """For some passages, a rare word of one of these forms that occurs in this part of its text and in no other."""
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
    """Words that are tokenized unlike the passages are missed wherever they are, and so show nothing here."""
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
        if [best for best, _ in prober.bm25.search(query, 1)] == [passage]:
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


def _check_short_queries(prober: Prober) -> Iterator[Verdict]:
    """If something constant is embedded with each query, it decides the hits of a short one."""
    trials = any_word_trials(prober)
    if not trials or prober.dataset.corpus is None or addressing_of(prober) != Addressing():
        return
    length = max(len(trial.hits) for trial in trials)
    shared = mean_shared(times_returned([hit.id for hit in trial.hits] for trial in trials), len(trials))
    by_chance = length**2 / len(prober.passages)
    if shared > _MANY_SHARED * length + 4 * by_chance and sum(trial.found for trial in trials) < len(trials) / 3:
        yield fault(
            f"queries of one rare word get much the same hits: any two of {len(trials)} share {shared:.1f} of {length}",
            f'e.g. "{excerpt(trials[0].word)}" and "{excerpt(trials[1].word)}"',
            "several causes fit: a long prompt or padding is embedded with the query and outweighs it, "
            "or the model does not know this language",
            causes=[Cause.PARTIAL_QUERY, Cause.OTHER_MODEL],
        )


def _common_words(prober: Prober) -> list[str]:
    """Words that say little, in the language of the corpus."""
    passages_with: Counter[str] = Counter()
    for trial in easily_found(prober):
        passages_with.update(dict.fromkeys(words(trial.passage.text)).keys())
    return [word for word, _ in passages_with.most_common() if word.isalpha()]


def _passages_at_one_address(prober: Prober) -> list[Passage]:
    """A few passages whose first words get different answers, though their scope and fields are the same."""
    found = easily_found(prober)
    addressing = addressing_of(prober)
    by_address: dict[object, dict[str, Passage]] = {}
    for trial in found:
        by_first_hit = by_address.setdefault(addressing.request(trial.passage, ""), {})
        by_first_hit.setdefault(trial.hits[0].id, trial.passage)
    passages = list(max(by_address.values(), key=len).values())[:_QUERIES_PER_PREAMBLE]
    if len(passages) < _QUERIES_PER_PREAMBLE:
        raise NotChecked(f"needs {_QUERIES_PER_PREAMBLE} passages that their first words find, under one scope")
    return passages


def _get_one_answer(
    prober: Prober, passages: Sequence[Passage], before: Sequence[str] = (), after: Sequence[str] = ()
) -> bool:
    """Whether the passages' first words, with these others, all return the same hits with the same scores."""
    queries = {}
    for passage in passages:
        own = opening(passage.content, OPENING_WORDS - len(before) - len(after))
        queries[passage] = " ".join([*before, own, *after])
    answers = ask_for(prober, queries)
    if len(answers) < len(queries):
        raise NotChecked(NEEDS_ANSWERS)
    rankings = {tuple((hit.id, hit.score) for hit in hits) for hits in answers.values()}
    return len(rankings) == 1
