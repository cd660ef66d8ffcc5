"""The check `empty_answers`: queries that have an answer in the corpus, and get no hits or too few."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ...core.hits import Hit, Request
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt
from ...core.words import words
from ...evaluation.results import Result, answerable
from .comparisons import clear_loss, comparable_hits, is_clearly_over, with_hits
from .findings import Cause, advice, fault, fine
from .own_words import addressing_of, ask_for, opening_query
from .prober import Prober
from .probes import OWN_WORDS
from .survey import Question, Trial, any_trials, case_questions, made_up_questions

# A query may share no word with its answer, or fall under a threshold that suits the model.
_ORDINARY = 0.1
_ORDINARY_OF_OPENINGS = 0.02
# With no passages and no probes, the cases may be hard on purpose, or the retriever a stand-in.
_ORDINARY_WITHOUT_PASSAGES = 0.5
_FEWEST_QUERIES = 5
_SMALL_GAIN = 0.015
_TRIED = 5
# A corpus of this many times k passages has k to give for any question.
_LARGE = 50
_PUNCTUATION = re.compile(r"[^\w\s]")


def check_empty_answers(prober: Prober) -> Iterator[Verdict]:
    """Count the empty answers, and see what the unused slots cost. Then find what it takes to get an answer."""
    trials = any_trials(prober)
    cases = case_questions(prober)
    questions = made_up_questions(prober)
    openings = _openings(prober, trials)
    if len(cases) + len(questions) + len(openings) < _FEWEST_QUERIES:
        if prober.dataset.corpus is not None:
            raise NotChecked(f"needs {_FEWEST_QUERIES} answerable cases, as the corpus gave too few queries")
        raise NotChecked(f"needs {_FEWEST_QUERIES} answerable cases, or the passages; give --rag-corpus")
    everything = [*cases, *questions, *openings]

    lines = _too_many_empty(_with_a_match(prober, cases), "answerable cases", _ORDINARY)
    lines = lines or _too_many_empty(questions, "questions about a passage", _ORDINARY)
    lines = lines or _cost_of_unused_slots(prober)
    if not lines:
        lines = _too_many_empty(openings, "passages' first words", _ORDINARY_OF_OPENINGS)
        # A passage that is not indexed gets no answer from a strict search, and self_retrieval reports that.
        if lines and not _punctuation_matters(prober, openings):
            lines = []
    if not lines and not cases and not questions:
        raise NotChecked("needs cases, or passages that their first words find")
    if not lines:
        yield from _short_answers(prober, questions)
        empty = sum(not each.hits for each in [*cases, *questions])
        yield fine(f"{empty} of {count(len(cases) + len(questions), 'query')} got no hits")
        return
    causes, remedy = _diagnose(prober, everything, trials)
    empty = sum(not each.hits for each in cases)
    if trials or prober.dataset.corpus or is_clearly_over(empty, len(cases), _ORDINARY_WITHOUT_PASSAGES):
        yield fault(*lines, remedy, causes=causes)
    else:
        yield advice(*lines, remedy)


def _short_answers(prober: Prober, questions: Sequence[Question]) -> Iterator[Verdict]:
    """Advice if most questions get under k hits in a run with no cases, where the cost of that cannot be told."""
    short = [each for each in questions if len(each.hits) < prober.k]
    if prober.dataset.cases or len(prober.passages) < _LARGE * prober.k or len(short) <= len(questions) / 2:
        return
    yield advice(
        f"{len(short)} of {len(questions)} questions about a passage get fewer than {prober.k} hits",
        f'e.g. "{excerpt(short[0].request.query, 60)}" gets {len(short[0].hits)}',
        "a threshold or a limit of the retriever's own cuts them short; give --rag-cases to see what that costs",
    )


def _openings(prober: Prober, trials: Sequence[Trial]) -> list[Question]:
    if not trials:
        return []
    addressing = addressing_of(prober)
    asked = []
    for trial in trials:
        asked.append(Question(addressing.request(trial.passage, opening_query(prober, trial.passage)), trial.hits))
    return asked


def _with_a_match(prober: Prober, cases: Sequence[Question]) -> list[Question]:
    """Full-text search rightly returns nothing for a query with no word of the corpus, or only common ones."""
    corpus = prober.dataset.corpus
    if corpus is None:
        return list(cases)
    matching = []
    for each in cases:
        if each.hits or any(
            0 < prober.bm25.passages_with(word) <= len(corpus) / 10 + 1 for word in words(each.request.query)
        ):
            matching.append(each)
    return matching


def _too_many_empty(asked: Sequence[Question], what: str, ordinary: float) -> list[str]:
    empty = [each for each in asked if not each.hits]
    if len(empty) < _FEWEST_QUERIES or not is_clearly_over(len(empty), len(asked), ordinary):
        return []
    return [f"{len(empty)} of {len(asked)} {what} get no hits", f'e.g. "{excerpt(empty[0].request.query, 60)}"']


def _cost_of_unused_slots(prober: Prober) -> list[str]:
    """Whether plain BM25's hits, put in the slots that the retriever left empty, would contain much gold."""
    results = answerable(prober.sample)
    short = [result for result in results if len(result.hits) < result.k]
    if prober.dataset.corpus is None or not short:
        return []
    filled = list(map(_filled, results, comparable_hits(prober, results)))
    loss = clear_loss(filled, results, prober.k, _SMALL_GAIN)
    if loss is None:
        return []
    return [
        f"{len(short)} of {len(results)} answerable cases get fewer than {prober.k} hits; "
        f"filling those slots from plain BM25 raises {loss.measure} from {loss.worse:.3f} to {loss.better:.3f}",
        loss.example,
    ]


def _filled(result: Result, bm25_hits: Sequence[Hit]) -> Result:
    if len(result.hits) >= result.k:
        return result
    returned = set(result.ids)
    return with_hits(result, [*result.hits, *(hit for hit in bm25_hits if hit.id not in returned)])


def _diagnose(prober: Prober, asked: Sequence[Question], trials: Sequence[Trial]) -> tuple[list[Cause], str]:
    lengths = {min(len(each.hits), prober.k) for each in asked}
    if len(lengths) == 1 and lengths != {0}:
        (length,) = lengths
        return [Cause.LIMIT], f"every query gets exactly {length}; pass k on, or test that with --rag-k={length}"
    if _punctuation_matters(prober, asked):
        return [Cause.QUERY_SYNTAX], "without its punctuation a query is answered; escape it, and swallow no errors"
    if _needs_every_word(prober, trials):
        remedy = "one word that a passage lacks is enough: every word, or the exact phrase, is required; match any word"
        return [Cause.ALL_WORDS], remedy
    floor = ""
    scores = [hit.score for each in asked for hit in each.hits if hit.score is not None]
    if scores:
        floor = f" (no hit scores under {min(scores):.3g})"
    remedy = (
        f"several causes fit: a threshold that does not suit these scores{floor}, a filter that comes after the cut, "
        "or too many words being required"
    )
    return [Cause.THRESHOLD, Cause.LATE_FILTER, Cause.ALL_WORDS], remedy


def _punctuation_matters(prober: Prober, asked: Sequence[Question]) -> bool:
    """Nearly all the empty answers are to queries with punctuation, and those are answered without it."""
    empty = [each.request for each in asked if not each.hits]
    requests: list[Request] = []
    for request in empty:
        if _PUNCTUATION.search(request.query):
            requests.append(request._replace(query=_PUNCTUATION.sub(" ", request.query)))
    if not requests or not prober.can_search:
        return False
    responses = prober.answered(requests[:_TRIED], {}, OWN_WORDS).values()
    return sum(bool(response.hits) for response in responses) > max(1, len(responses) * 2 / 3)


def _needs_every_word(prober: Prober, trials: Sequence[Trial]) -> bool:
    """Add the longest word of one passage to the opening of another."""
    found = [trial.passage for trial in trials if trial.is_easily_found]
    queries = {}
    for passage, other in pairwise(found[: _TRIED + 1]):
        foreign = set(words(other.text)).difference(words(passage.content))
        if foreign:
            queries[passage] = f"{max(sorted(foreign), key=len)} {opening_query(prober, passage)}"
    answers = ask_for(prober, queries)
    return bool(answers) and not any(answers.values())
