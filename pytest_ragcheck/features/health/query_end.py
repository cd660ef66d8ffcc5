"""A retriever that reads only the start of a query, or drowns a short one in text of its own."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.corpus import Passage
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import excerpt
from ...core.words import opening, words
from .addressing import Addressing, addressing_of
from .causes import Cause
from .findings import advice, fault, fine
from .own_words import ask_for
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS
from .recognizing import OPENING_WORDS
from .recurring import mean_shared, times_returned
from .single_words import any_word_trials
from .survey import easily_found

_PREAMBLES = (20, 14, 8, 4)
_QUERIES = 3
# Many users write queries of this many words.
_COMMON_LENGTH = 14
_MANY_CASES = 0.1
_MANY_SHARED = 0.2


def check(prober: Prober) -> Iterator[Verdict]:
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
    passages = list(max(by_address.values(), key=len).values())[:_QUERIES]
    if len(passages) < _QUERIES:
        raise NotChecked(f"needs {_QUERIES} passages that their first words find, under one scope")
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
