"""The check `bm25`: a retriever that is far worse than plain BM25 on the same passages."""

from collections.abc import Iterator
from itertools import pairwise

from ...core.corpus import Passage
from ...core.verdicts import NotChecked, Status, Verdict
from ...core.wording import excerpt
from ...core.words import opening, words
from ...evaluation.results import answerable, mean_of
from ...measures.measures import headline
from ..suite_quality.solved import MOST_CASES, solved_advice
from .comparisons import best_hits_first, comparable_hits, is_clearly_over, loss_against_bm25, require_enough, with_hits
from .findings import Cause, fault, fine
from .own_words import ask_for
from .passages import OPENING_WORDS
from .prober import Prober
from .probes import NEEDS_CASES, NEEDS_CORPUS, TOO_FEW_CALLS
from .single_words import any_word_trials, is_lexical
from .survey import easily_found, ranks_in, uses_other_chunking

# The key, in the verdict's data, of the advice on a suite that BM25 solves. The report has it among its notes.
SOLVED = "solved"

_QUERIES = 24
_FEWEST_QUERIES = 8
_RARE_WORDS = 3
_COMMON_WORDS = 6
# A common word is in this share of the passages. Commoner ones may be stop words.
_COMMON = (0.03, 0.25)
_ORDINARY_MISSES = 0.1


def check_control(prober: Prober) -> Iterator[Verdict]:
    """Score plain BM25 on the answerable cases. It gives as many hits as the retriever did, and of the same kind."""
    if not prober.dataset.cases:
        yield _with_made_up_queries(prober)
        return
    if prober.dataset.corpus is None:
        raise NotChecked(NEEDS_CORPUS)
    results = prober.shuffled(answerable(prober.results), lambda result: result.case.id)[:MOST_CASES]
    require_enough(results)
    results = best_hits_first(results)
    # An answer that is cut short is a matter for empty_answers.
    bm25 = []
    uncut = []
    for result, hits in zip(results, comparable_hits(prober, results), strict=True):
        bm25.append(with_hits(result, hits[: len(result.hits)]))
        uncut.append(bm25[-1])
        if len(hits) > len(result.hits):
            uncut[-1] = with_hits(result, hits)
    advice = solved_advice(uncut, prober.k, results)
    if advice:
        yield Verdict(Status.PASSED, "", {SOLVED: advice})

    loss = loss_against_bm25(bm25, results, prober.k)
    if loss is None:
        measure = headline(prober.k)
        yield fine(f"{measure} is {mean_of(measure, results):.3f}, and plain BM25 has {mean_of(measure, bm25):.3f}")
        return
    yield fault(
        f"the retriever has {loss.measure} {loss.worse:.3f}; "
        f"plain BM25 on the same passages has {loss.better:.3f} (n={len(results)})",
        loss.example,
        "several causes fit: a scoring function that ignores how rare a word is, a boost that drowns the match, "
        "a model that does not suit these texts, or a branch or reranker that does harm",
        causes=[Cause.WEAK_SCORING, Cause.OTHER_MODEL, Cause.FUSION],
    )


def _with_made_up_queries(prober: Prober) -> Verdict:
    """The verdict with no cases. Queries made of a passage's words favour BM25, so only lexical search is judged."""
    if not is_lexical(any_word_trials(prober), prober) or uses_other_chunking(prober):
        raise NotChecked(NEEDS_CASES)
    queries = _rare_among_common(prober)
    if len(queries) < _FEWEST_QUERIES:
        raise NotChecked(NEEDS_CASES)
    if prober.log.room < _FEWEST_QUERIES:
        raise NotChecked(TOO_FEW_CALLS)
    # An empty answer is a matter for empty_answers.
    answers = {passage: hits for passage, hits in ask_for(prober, queries).items() if hits}
    if not answers:
        raise NotChecked(NEEDS_CASES)
    missed = [passage for passage, rank in ranks_in(prober, answers).items() if rank is None]
    summary = f"the retriever finds {len(answers) - len(missed)} of {len(answers)} passages that plain BM25 puts first"
    if not is_clearly_over(len(missed), len(answers), _ORDINARY_MISSES):
        return fine(summary)
    return fault(
        summary,
        f'e.g. "{excerpt(queries[missed[0]], 60)}" should return {missed[0].id}',
        "several causes fit: a rare word counts for no more than a common one, words that are merely alike match too, "
        "or text is not split into words",
        causes=[Cause.WEAK_SCORING, Cause.TOKENIZER],
    )


def _rare_among_common(prober: Prober) -> dict[Passage, str]:
    """For some passages, a few of their rarest words among common words of another passage."""
    bm25 = prober.bm25
    lowest, highest = (share * len(prober.passages) for share in _COMMON)
    queries = {}
    for trial, other in pairwise(easily_found(prober)):
        own = [word for word in dict.fromkeys(words(opening(trial.passage.content, OPENING_WORDS))) if word.isalpha()]
        common = []
        for word in dict.fromkeys(words(other.passage.text)):
            if lowest <= bm25.passages_with(word) <= highest:
                common.append(word)
        query = " ".join([*sorted(own, key=bm25.passages_with)[:_RARE_WORDS], *common[:_COMMON_WORDS]])
        if [best for best, _ in bm25.search(query, 1)] == [trial.passage]:
            queries[trial.passage] = query
        if len(queries) == _QUERIES:
            break
    return queries
