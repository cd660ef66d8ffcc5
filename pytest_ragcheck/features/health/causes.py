"""The table of causes: for each, its area, the symptoms that it explains, and the experiments that decide it.

A cause is named only if no experiment refutes it, and one confirms it. They are tried in this order, which is also that
of the diagnosis. An invariant confirms its own cause, so a row may name the check that has it.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from . import OFF
from . import experiments as x
from .findings import Cause, Fault, Finding, Symptom
from .limits import check_own_limit
from .quotas import check_collection_quota
from .repeatable import check_repeatable
from .rows import check_duplicates, check_stale_rows
from .scopes import check_scope_leak, check_scope_starvation
from .storage import check_corpus_text, check_index_coverage
from .subjects import Subject

S = Symptom
# Any loss of recall can show in these, and any passage that goes missing in the next.
_RECALL = {S.UNDER_BM25, S.UNDER_BRANCH, S.UNDER_STAGE, S.BETTER_DEEPER}
_LOSS = _RECALL | {S.LOST, S.OUTRANKED, S.OPENING_MISSED, S.COLLECTION_STARVED}
_FEW_HITS = {S.EMPTY_ANSWERS, S.SHORT_ANSWERS}
_MATCHING = _LOSS | _FEW_HITS | {S.END_MISSED, S.WORDS_MISSED, S.SPELLING_MATTERS, S.LOW_OWN_SCORE}
_ANY = set(Symptom) - {S.BROKEN_INVARIANT}


class Row(NamedTuple):
    """One cause."""

    area: str | None
    meaning: str
    remedy: str
    explains: Collection[Symptom] = ()
    # Any one of either list decides.
    confirmed_by: Sequence[x.Experiment] = ()
    refuted_by: Sequence[x.Experiment] = ()


def _invariant(cause: Cause, check: Callable[[Subject], Iterable[Finding]]) -> x.Experiment:
    """The experiment of making this check, unless it is turned off, and seeing whether it proves the cause."""
    name = check.__name__.removeprefix("check_")

    def experiment(subject: Subject) -> str | None:
        if any(off.text == name for off in subject.prober.settings[OFF]):
            return None
        findings = subject.prober.shared(f"findings of {name}", 0, lambda: list(check(subject.whole)))
        return next((each.lines[0] for each in findings if isinstance(each, Fault) and each.cause is cause), None)

    return experiment


CAUSES = {
    Cause.LEAK: Row(
        "filtering",
        "hits come from outside the scope",
        "apply the filter in every branch and every fallback, and make it a part of any cache's key",
        _RECALL,
        [_invariant(Cause.LEAK, check_scope_leak)],
    ),
    Cause.UNSTABLE: Row(
        None,
        "the same query gets different hits",
        "seed any sampling, break ties by id, keep no state between calls, and keep a batch's answers in order",
        _ANY,
        [_invariant(Cause.UNSTABLE, check_repeatable)],
    ),
    Cause.DAMAGED_TEXT: Row(
        "storage",
        "the text was damaged before it was indexed",
        "extract those documents another way, and ingest them again",
        _MATCHING | {S.RECURRING_HITS},
        [_invariant(Cause.DAMAGED_TEXT, check_corpus_text), _invariant(Cause.DAMAGED_TEXT, check_stale_rows)],
    ),
    Cause.MISSING_TEXT: Row(
        "storage",
        "text of the documents did not reach the corpus",
        "look at how the documents are read and chunked, and at what happens to the last chunk",
    ),
    Cause.STALE_TEXT: Row(
        "storage",
        "the store has an old version of some passages",
        "ingest them again, and see that a known id is replaced",
        _MATCHING,
        [_invariant(Cause.STALE_TEXT, check_stale_rows)],
    ),
    Cause.DELETED_ROWS: Row(
        "storage",
        "the store has passages that the corpus no longer has",
        "delete them, or build the index again",
        _RECALL,
        [_invariant(Cause.DELETED_ROWS, check_stale_rows)],
    ),
    Cause.DUPLICATES: Row(
        "storage",
        "one passage takes several slots",
        "upsert by a stable id and ingest once; if lists are merged or chunks swapped for parents, drop the repeats",
        _RECALL | {S.SCORES_FLAT, S.OUTRANKED},
        [_invariant(Cause.DUPLICATES, check_duplicates)],
    ),
    Cause.PAGING: Row(
        "ranking",
        "a later page is not the rest of the first",
        "pass the offset to the search, and apply it once, after any fusion or reranking",
        _RECALL | {S.SCORES_UNORDERED},
        [_invariant(Cause.PAGING, check_duplicates)],
    ),
    Cause.LATE_FILTER: Row(
        "filtering",
        "the filter is applied after the top hits are taken",
        "filter first, or have an approximate index search on until it has k hits",
        _RECALL | _FEW_HITS,
        [_invariant(Cause.LATE_FILTER, check_scope_starvation)],
    ),
    Cause.QUOTA: Row(
        "ranking",
        "collections get fixed shares of the hits",
        "merge the collections by score, and not by quota or in turns",
        _LOSS | _FEW_HITS | {S.WORSE_DEEPER, S.SCORES_UNORDERED},
        [_invariant(Cause.QUOTA, check_collection_quota)],
    ),
    Cause.DEAD_INDEX: Row(
        "indexing",
        "an index gives nothing, or the same rows whatever is asked",
        "check that it covers the rows, that the query reaches it, and that no error is swallowed",
        _ANY,
        [
            _invariant(Cause.DEAD_INDEX, check_index_coverage),
            x.rare_words_change_nothing,
            x.recurring_are_first_rows,
            x.one_list_for_own_words,
        ],
    ),
    Cause.QUERY_SYNTAX: Row(
        "query",
        "punctuation in a query is read as syntax",
        "escape the query, and swallow no errors",
        _MATCHING | {S.SAME_HITS},
        [x.punctuation_hides],
    ),
    Cause.ALL_WORDS: Row(
        "query",
        "every word of the query, or most of them, or the exact phrase, is required",
        "match any word, and let the score decide",
        _MATCHING | {S.SAME_HITS, S.ONE_LIST_FUSED},
        [x.more_words_empty],
    ),
    Cause.PARTIAL_QUERY: Row(
        "query",
        "what is searched for is not the whole query as it was typed",
        "look for a cut at some length, a cache keyed by a part of it, a prompt, padding, or a spelling corrector",
        _MATCHING | {S.QUERY_END_IGNORED, S.SHORT_QUERIES_ALIKE, S.RECURRING_HITS},
        [x.place_of_words_matters, x.repeated_word_is_heard, x.word_is_replaced],
    ),
    Cause.SHIFTED_IDS: Row(
        "storage",
        "ids and vectors are out of step",
        "keep each id with its text and vector through every batch, sort and removal, and build the index again",
        _MATCHING,
        [_invariant(Cause.SHIFTED_IDS, check_stale_rows), x.another_id_answers],
        [x.own_words_put_first],
    ),
    Cause.REVERSED_ORDER: Row(
        "ranking",
        "the worst candidates come first",
        "look for a distance that is sorted or cut as a similarity, or a reranker with the wrong sign",
        _ANY,
        [x.best_comes_last, x.later_hits_are_better, x.weaker_query_finds],
        [x.own_words_put_first, x.in_storage_order],
    ),
    Cause.LOST_ORDER: Row(
        "ranking",
        "the right hits are found, and their order is then lost",
        "look for hits that are fetched again by id, a set, or a sort by another field or as text",
        _ANY,
        [x.sorting_restores, x.one_hit_is_right, x.candidates_in_storage_order, x.sorting_finds_gold],
    ),
    Cause.WRONG_SCORES: Row(
        "ranking",
        "the order of the hits is right, and their scores are not theirs",
        "keep the order, and return with each hit the score that it was ranked by",
        {S.SCORES_UNORDERED, S.SCORES_FLAT},
        [x.order_beats_scores],
    ),
    Cause.OTHER_MODEL: Row(
        "indexing",
        "queries and passages are not embedded alike",
        "embed both with one model, pooling and prompt, and embed the whole corpus again",
        _MATCHING | {S.RECURRING_HITS, S.SHORT_QUERIES_ALIKE},
        [x.own_text_is_no_match, x.no_vector_is_near],
        [x.searches_words, x.first_hit_depends_on_k],
    ),
    Cause.THRESHOLD: Row(
        "ranking",
        "a threshold on the score drops good hits",
        "choose it from this retriever's own scores, or remove it",
        _MATCHING | {S.SAME_HITS},
        [x.scores_have_a_floor, x.weaker_match_is_dropped],
        [x.answers_are_full, x.other_spelling_finds],
    ),
    Cause.LIMIT: Row(
        "ranking",
        "a limit or an offset cuts off hits that were asked for",
        "pass k on to every step, and count pages and offsets from 0",
        _MATCHING | {S.WORSE_DEEPER},
        [
            _invariant(Cause.LIMIT, check_own_limit),
            x.answers_have_a_cap,
            x.longer_answer_starts_later,
            x.comes_only_for_its_neighbour,
            x.deep_answer_is_cut,
        ],
    ),
    Cause.APPROXIMATE_INDEX: Row(
        "indexing",
        "an approximate index searches too narrowly",
        "raise ef, nprobe or the number of candidates, and build the index after its rows are in",
        _MATCHING,
        [x.only_deeper_is_exact, x.overlooked_at_any_depth],
        [x.searches_words],
    ),
    Cause.MISSING_ROWS: Row(
        "storage",
        "passages of the corpus are not in the index",
        "look for writes that failed, ids that overwrite each other, or a filter that hides them",
        _LOSS | _FEW_HITS,
        [x.returned_are_found],
        [x.own_words_find, x.lost_come_back, x.found_ones_rank_low, x.a_branch_finds, x.shows(S.RECURRING_HITS)],
    ),
    Cause.TOKENIZER: Row(
        "indexing",
        "queries and passages are not tokenized alike, or words are lost when they are",
        "give both one analyzer that folds case, splits at punctuation and keeps codes",
        _MATCHING | {S.SHORT_QUERIES_ALIKE},
        [x.other_spelling_finds, x.words_beside_find],
    ),
    Cause.PARTIAL_TEXT: Row(
        "indexing",
        "only a part of each passage is indexed or embedded",
        "look for a cut at some length, the wrong column, or chunks that share an id",
        _MATCHING | {S.SCORES_FLAT},
        [x.one_part_is_found],
        [x.every_part_is_found],
    ),
    Cause.FUSION: Row(
        "ranking",
        "sound rankings are joined badly",
        "fuse by rank, or put every branch's and collection's scores on one scale, higher being better",
        _LOSS - {S.UNDER_STAGE},
        [x.fusion_alone_decides, x.scores_of_two_scales, x.starved_are_found],
    ),
    Cause.WEAK_SCORING: Row(
        "ranking",
        "the score prefers a weaker match",
        "weigh rare words more, allow for length or normalize the vectors, and keep boosts small",
        _MATCHING | {S.RECURRING_HITS, S.SCORES_FLAT, S.WORSE_DEEPER},
        [x.longer_ones_win, x.weaker_matches_win, x.a_boost_scales_scores],
    ),
    Cause.LABELS: Row(None, "the gold does not fit the corpus or the hits", "correct the gold"),
}

# If no cause is confirmed: the area that a symptom places the fault in by itself, and what would tell more.
# {stages} is filled in by whether the retriever returns them already.
_STEPS = "{stages}, to see which step does it"
UNCONFIRMED: dict[Symptom, tuple[str | None, str]] = {
    S.SAME_HITS: ("indexing", "search the index itself for a rare word, with no filter and no threshold"),
    S.RECURRING_HITS: (None, _STEPS),
    S.ONE_LIST_FUSED: (None, _STEPS),
    S.EMPTY_ANSWERS: ("ranking", "log what the engine is asked for such a query, and the scores that it gives"),
    S.SHORT_ANSWERS: ("ranking", _STEPS),
    S.QUERY_END_IGNORED: ("query", "log what the engine is asked"),
    S.SHORT_QUERIES_ALIKE: ("query", "log the text that is embedded for a query"),
    S.LOST: (None, "fetch one of those passages from the store by its id, and compare it with the corpus"),
    S.OUTRANKED: ("ranking", _STEPS),
    S.LOW_OWN_SCORE: ("indexing", "embed one of those passages again, and compare that with its stored vector"),
    S.OPENING_MISSED: ("indexing", "compare the hits with those of an exact search of freshly embedded passages"),
    S.END_MISSED: ("indexing", "look at the text that is indexed or embedded for one of those passages"),
    S.WORDS_MISSED: ("indexing", "compare the tokens of that word in a query and in its passage"),
    S.SPELLING_MATTERS: ("indexing", "compare the tokens of that word in a query and in its passage"),
    S.COLLECTION_STARVED: ("ranking", "compare the scores that each collection gives one query, and their metrics"),
    S.BETTER_DEEPER: ("ranking", "take a fixed, larger number of candidates before any fusion, filter or reranker"),
    S.WORSE_DEEPER: ("ranking", _STEPS),
    S.SCORES_UNORDERED: ("ranking", "return the scores that the hits were last sorted by"),
    S.SCORES_FLAT: ("ranking", "return real scores, or none"),
    S.UNDER_STAGE: ("ranking", "run without the step that follows; if it is a reranker, check its sign and its input"),
    S.UNDER_BRANCH: ("ranking", "{stages}, to tell that from a later step"),
    S.UNDER_BM25: (None, _STEPS),
}
# Where no cause is confirmed, the first of these experiments to succeed overrules the symptom's area and advice.
OVERRULED_BY: list[tuple[x.Experiment, str | None, str]] = [
    # From outside, these two faults look just the same.
    (x.in_storage_order, None, "see that the search sorts by score, and its index covers the rows"),
    (x.hits_are_unrelated, "indexing", "embed one passage as a query, and compare that with its stored vector"),
    (x.noise_among_hits, "indexing", _STEPS),
    (x.shows(S.RECURRING_HITS), None, _STEPS),
]
# The first of these places a fault whose symptom fits several areas.
PLACED_BY: list[tuple[x.Experiment, str | None, str]] = [
    (x.a_branch_finds, "ranking", _STEPS),
    (x.come_back_deeper, "ranking", _STEPS),
    (x.related_hits_come, "ranking", _STEPS),
    (x.shows(S.OUTRANKED), "ranking", _STEPS),
    (x.is_plain_vector_search, "indexing", "try another model, or these vectors at their full size"),
]
