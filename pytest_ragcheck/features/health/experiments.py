"""Experiments on what a subject lost. Each could come out either way.

An experiment returns what it saw if that bears its name out, and None if not. `causes.py` says which cause each one
confirms or refutes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import fmean, median

from ...core.corpus import Passage
from ...core.hits import Hit
from ...core.words import closing, opening, words
from ...evaluation.results import answerable
from . import patterns, trials
from .chance import clear_loss
from .comparisons import unused_slots
from .findings import Fault, Symptom
from .passages import OPENING_WORDS, few_words, is_usable, whole_text
from .probes import DEEP, WHOLE_TEXT, deep_k
from .quotas import check_collection_quota
from .recognition import STEM, rank_of, stored_passage
from .scores import rises, scored_rankings
from .subjects import Subject, Trial, observation
from .survey import NEAR_TOP, any_openings, branches, easily_found, survey, try_passages
from .symptoms import failing, shown

Experiment = Callable[[Subject], str | None]

# How many of the bad trials an experiment follows up.
_TRIED = 12
_MOST = 0.75
_PUNCTUATION = re.compile(r"[^\w\s]")


def _most(outcomes: Iterable[object], text: str, share: float = _MOST) -> str | None:
    """The text, with {} as "9 of 12", if at least this share of three outcomes or more are true."""
    seen = [bool(outcome) for outcome in outcomes]
    if len(seen) < 3 or sum(seen) < share * len(seen):
        return None
    return text.format(f"{sum(seen)} of {len(seen)}")


def _bad(subject: Subject, *symptoms: Symptom) -> Sequence[Trial]:
    """Some bad trials of the first of these symptoms that the subject shows."""
    return next((reading.bad[:_TRIED] for reading in failing(subject, *symptoms)), ())


def _troubled(subject: Subject) -> Sequence[Trial]:
    return _bad(subject, Symptom.LOST, Symptom.OUTRANKED)


def _outweighed(subject: Subject) -> Sequence[Trial]:
    """Those or, if its own words are no trouble, the passages whose rare words lose to common ones."""
    return _troubled(subject) or _bad(subject, Symptom.UNDER_BM25)


@observation(_TRIED)
def _deeper(subject: Subject) -> list[Trial]:
    return subject.ask_deeper(_troubled(subject))


@observation(_TRIED)
def _by_few_words(subject: Subject) -> list[Trial]:
    return subject.ask_for((trial.source, few_words(trial.source.content)) for trial in _troubled(subject))


@observation(_TRIED)
def _by_rarest_words(subject: Subject) -> list[Trial]:
    """In full-text search so few passages have a passage's rarest words that a deep answer has them all."""
    bm25 = subject.prober.bm25
    queries = []
    for trial in _outweighed(subject):
        own = sorted(dict.fromkeys(words(opening(trial.source.content, OPENING_WORDS))), key=bm25.passages_with)
        matches = accumulate(map(bm25.passages_with, own))
        rarest = [word for word, total in zip(own, matches, strict=True) if total <= subject.prober.deep_k / 4]
        queries.append((trial.source, " ".join(own[: max(2, len(rarest))])))
    return subject.ask_for(queries, subject.prober.deep_k, DEEP)


@observation(2 * _TRIED)
def _in_their_place(subject: Subject) -> list[Trial]:
    """The passages that came first in place of the lost ones, each asked for by its own words."""
    firsts = [stored_passage(subject.prober, trial.hits[0]) for trial in _bad(subject, Symptom.LOST) if trial.hits]
    return try_passages(subject, [each for each in dict.fromkeys(firsts) if each and is_usable(each.text)]).best


@observation(_TRIED)
def _a_little_deeper(subject: Subject) -> list[int]:
    """How far each hit moves down when two more are asked for."""
    before = {trial.request: trial for trial in _troubled(subject) if trial.hits}
    k = min(max((len(trial.hits) for trial in before.values()), default=0) + 2, subject.prober.deep_k)
    moves = []
    for trial in subject.ask_again(before.values(), k):
        old = before[trial.request].ids
        moves.append(round(median([trial.ids.index(id) - old.index(id) for id in old if id in trial.ids] or [0])))
    return moves


def _two_words(passage: Passage) -> str:
    return " ".join(few_words(passage.content).split()[:2])


def _phrase(passage: Passage) -> str:
    """The longest word of the passage's text, with the word before it."""
    written = whole_text(passage.text).split()
    return " ".join(max(pairwise(written), key=lambda pair: len(pair[1]) * "".join(pair).isalpha(), default=written))


def _likeness(subject: Subject, query: str, hits: Sequence[Hit]) -> float:
    """The mean score that plain BM25 gives the hits."""
    positions = subject.prober.passages.positions
    scores = subject.prober.bm25.scores(query)
    return fmean([scores[positions[hit.id]] for hit in hits if hit.id in positions] or [0])


def _relatedness(subject: Subject) -> list[float]:
    """For each lost passage, how much better its hits match it than they match the other lost passages."""
    lost = [trial for trial in _bad(subject, Symptom.LOST) if trial.hits]
    ratios = []
    for trial, other in pairwise(lost):
        own = _likeness(subject, trial.request.query, trial.hits) + _likeness(subject, other.request.query, other.hits)
        crossed = _likeness(subject, other.request.query, trial.hits) + _likeness(
            subject, trial.request.query, other.hits
        )
        if crossed:
            ratios.append(own / crossed)
    return ratios


# Is the passage there?


def own_words_find(subject: Subject) -> str | None:
    """The survey lost no more than a sound retriever does."""
    if shown(subject, Symptom.LOST):
        return None
    return _most((trial.found for trial in survey(subject).best), "their own words find {} passages")


def lost_come_back(subject: Subject) -> str | None:
    """A deeper request, fewer words, or any other query returns the lost passages."""
    returned = {id for trial in [*trials.cases(subject), *survey(subject).openings] for id in trial.ids}
    returned.update(id for trial in [*_deeper(subject), *_by_few_words(subject)] for id in trial.ids)
    lost = _bad(subject, Symptom.LOST)
    return _most((trial.source.id in returned for trial in lost), "other requests return {} lost passages", 0.25)


def found_ones_rank_low(subject: Subject) -> str | None:
    """The passages that it does find are not first either, so it is not just that some rows are missing."""
    low = (trial.rank != 1 for trial in survey(subject).best if trial.found)
    return _most(low, "{} passages that it finds are not first", 0.4)


def often_not_first(subject: Subject) -> str | None:
    """It finds passages by their own words, and too often puts another first."""
    return next((f"it {reading}" for reading in shown(subject, Symptom.OUTRANKED)), None)


def noise_among_hits(subject: Subject) -> str | None:
    """Beside good hits come some that have nothing to do with the query, as from a broken branch of a hybrid."""
    if not patterns.has_unrelated_hits(subject) or trials.missed_share(survey(subject).best) > 0.25:
        return None
    return "many of the best hits have nothing to do with the query, as when one branch of a hybrid is broken"


def come_back_deeper(subject: Subject) -> str | None:
    """The lost or outranked passages are candidates, further down."""
    return _most((trial.rank for trial in _deeper(subject)), "a deeper request returns {} of them", 0.5)


def returned_are_found(subject: Subject) -> str | None:
    """The passages that it does return are found by their own words, so the fault is in the lost ones alone."""
    seen = "nothing brings the lost ones back, while their own words put {} passages first that it has returned"
    if not _in_their_place(subject):
        seen = "nothing brings the lost ones back, while their own words put {} others first"
        return _most((trial.rank == 1 for trial in survey(subject).best if trial.found), seen, 0.9)
    return _most((trial.rank == 1 for trial in _in_their_place(subject)), seen)


def related_hits_come(subject: Subject) -> str | None:
    """The search works and the passages are indexed, but the best hit is taken out."""
    if not _most((not trial.found for trial in _in_their_place(subject)), "lost", 0.5):
        return None
    return _most(
        (ratio > 1.3 for ratio in _relatedness(subject)), "{} answers have related hits, which are lost in turn", 0.5
    )


def another_id_answers(subject: Subject) -> str | None:
    """A lost passage's texts all point at one other row, whose own words in turn do not find it."""
    openings = {trial.passage: trial for trial in survey(subject).openings}
    pairs = [(openings[each.passage], each) for each in _troubled(subject) if each.hits and openings[each.passage].hits]
    if len({whole.ids[0] for _, whole in pairs}) < _MOST * len(pairs):
        return None
    positions = subject.prober.passages.positions
    offsets = Counter(
        positions[each.ids[0]] - positions[each.source.id] for _, each in pairs if each.ids[0] in positions
    )
    for offset, times in offsets.most_common(1):
        if times >= max(5, _MOST * len(pairs)):
            return f"for {times} of {len(pairs)} passages, the first hit is the row {offset:+d} from the right one"
    if not _most((not trial.found for trial in _in_their_place(subject)), "lost", 0.5):
        return None
    same = []
    for first, whole in pairs:
        is_exact = whole.scores and patterns.EXACT_COSINE <= patterns.as_cosine(whole.scores[0]) <= 1.001
        same.append(first.ids[0] == whole.ids[0] if trials.is_long(whole.source) else is_exact)
    return _most(same, "the first words and the whole text of {} lost passages point at one other id")


# Does the index answer?


def same_hits_recur(subject: Subject) -> str | None:
    """A few passages come whatever is asked."""
    return next((f"it {reading}" for reading in shown(subject, Symptom.RECURRING_HITS)), None)


@observation(_TRIED)
def answers_nothing_asked(subject: Subject) -> str | None:
    """Even a few rare words get the answer that all other queries get, be it empty or not."""
    same = _bad(subject, Symptom.SAME_HITS)
    short = subject.ask_for(
        (trial.source, few_words(trial.source.content)) for trial in survey(subject).openings[:_TRIED]
    )
    k = subject.prober.k
    return _most(
        (same and each.ids[:k] == same[0].ids[:k] for each in short), "so do {} queries of four rare words", 0.9
    )


@observation(3)
def recurring_are_first_rows(subject: Subject) -> str | None:
    """The passages that come whatever is asked are just the rows that stand first, or last, in the corpus."""
    # If all hits are in storage order, the index may be sound, and never be asked to sort.
    if not shown(subject, Symptom.RECURRING_HITS, Symptom.LOST) or in_storage_order(subject):
        return None
    corpus = subject.prober.corpus
    edge = min(2 * subject.prober.deep_k, len(corpus) // 8)
    by_id = sorted(corpus.by_id)
    at_edges = {each.id for each in corpus.passages[:edge] + corpus.passages[-edge:]} | {*by_id[:edge], *by_id[-edge:]}
    recurring = patterns.recurring_ids(subject, survey(subject).openings)
    if _troubled(subject):
        # An index that has only its first batch gives those rows too, but not more of them the more are asked for.
        k = deep_k(subject.prober.settings, subject.prober.k, edge)
        answers = [set(each.ids) for each in subject.ask_again(_troubled(subject)[:3], k) if len(each.hits) == k]
        recurring = sorted(set.intersection(*answers)) if len(answers) > 1 else []
        if len(recurring) < k / 3:
            return None
    return _most((id in at_edges for id in recurring), "{} recurring passages are the first or last rows of the corpus")


def one_list_for_own_words(subject: Subject) -> str | None:
    """The silent branch does not answer a passage's own words either."""
    if not shown(subject, Symptom.ONE_LIST_FUSED):
        return None
    return _most(
        map(patterns.one_list_test(subject), survey(subject).openings), "so has the opening of {} passages", 0.9
    )


def in_storage_order(subject: Subject) -> str | None:
    """The hits stand in the order of the corpus, or of their ids."""
    positions = subject.prober.passages.positions
    ordered = []
    for trial in _troubled(subject):
        rows = [positions[id] for id in trial.ids if id in positions]
        ordered.append(len(rows) > NEAR_TOP and (rows == sorted(rows) or trial.ids == sorted(trial.ids)))
    return _most(ordered, "the hits for {} passages are in storage order")


# Was it indexed as queries are read?


def only_deeper_is_exact(subject: Subject) -> str | None:
    """A request for more hits has better ones at its top."""
    for reading in shown(subject, Symptom.BETTER_DEEPER):
        return f"for {len(reading.bad)} of {len(reading.tried)} queries, the top k is complete only if more is asked"
    return _most(
        (trial.rank == 1 for trial in _deeper(subject) if _bad(subject, Symptom.LOST)),
        "a deeper request puts {} lost passages first",
        0.4,
    )


@observation(_TRIED)
def overlooked_at_any_depth(subject: Subject) -> str | None:
    """Passages that one query puts first are nowhere for another. An exact search would have them further down."""
    openings, best = survey(subject)
    missed = [
        first
        for first, second in zip(openings, best, strict=True)
        if second.rank == 1 and first.hits and not first.found
    ]
    are_many = len(missed) > max(_TRIED // 2, sum(not each.found for each in best))
    if not (are_many or failing(subject, Symptom.OPENING_MISSED)) or _ends_find(subject):
        return None
    absent = (trial.rank is None or trial.rank <= NEAR_TOP for trial in subject.ask_deeper(missed))
    return _most(
        absent, "{} passages that their whole text finds are not further down for their first words, but left out"
    )


@observation(_TRIED)
def _ends_find(subject: Subject) -> str | None:
    missed = [trial.source for trial in _bad(subject, Symptom.OPENING_MISSED)]
    ends = subject.ask_for((passage, closing(passage.text, OPENING_WORDS)) for passage in missed)
    return _most((trial.rank == 1 for trial in ends), "their last words put {} of those passages first", 0.9)


@observation(2 * _TRIED)
def _by_words_beside(subject: Subject) -> list[Trial]:
    """For each rare word that is missed, the rarest words that stand beside it and nowhere else in its passage."""
    bm25 = subject.prober.bm25
    queries = []
    for reading in failing(subject, Symptom.END_MISSED, Symptom.WORDS_MISSED):
        for trial in [each for each in reading.bad if " " not in each.request.query][:_TRIED]:
            own = words(trial.source.content)
            place = own.index(words(trial.request.query)[0])
            start, end = max(0, place - 8), place + 9
            elsewhere = {word[:STEM] for word in (*own[:start], own[place], *own[end:])}
            beside = [word for word in dict.fromkeys(own[start:end]) if word[:STEM] not in elsewhere]
            rare = [word for word in beside if bm25.passages_with(word) <= subject.prober.deep_k / 2]
            if rare:
                queries.append((trial.source, " ".join(sorted(rare, key=bm25.passages_with)[:6])))
    return subject.ask_for(queries, subject.prober.deep_k, DEEP)


def words_beside_find(subject: Subject) -> str | None:
    """The text around a missed word is indexed, so it is the word itself that does not match."""
    if not trials.is_lexical(subject):
        return None
    found = (each.source.id in each.ids for each in _by_words_beside(subject))
    return _most(found, "the words beside {} of those words do find their passage")


def one_part_is_found(subject: Subject) -> str | None:
    """One part of a passage finds it, and another part does not, however many hits are asked for."""
    if shown(subject, Symptom.OPENING_MISSED):
        return _ends_find(subject)
    if trials.is_lexical(subject):
        lost = (each.source.id not in each.ids for each in _by_words_beside(subject))
        return _most(lost, "the words beside {} of those words do not find their passage either")
    if not _bad(subject, Symptom.END_MISSED):
        return None
    if patterns.opening_outscores(subject, trials.whole_texts(subject)):
        return "these passages score higher against their first words than against their whole text"
    share = trials.missed_share(trials.last_words(subject))
    return f"their first words find them all, and their last words miss {share:.0%}" if share > 0.5 else None


def every_part_is_found(subject: Subject) -> str | None:
    """The end of a passage finds it as its start does."""
    if shown(subject, Symptom.END_MISSED, Symptom.OPENING_MISSED, Symptom.WORDS_MISSED):
        return None
    return _most((trial.found for trial in trials.last_words(subject)), "their last words find {} passages")


def own_text_is_no_match(subject: Subject) -> str | None:
    """A passage's whole text is far from its own vector, and is no farther than its first words are."""
    low = _bad(subject, Symptom.LOW_OWN_SCORE)
    if not low or patterns.opening_outscores(subject, low):
        return None
    # A quantized vector is also far from its text. But it is the nearest code, so it is always first, if by a hair.
    narrow = (len(each.scores) > 1 and each.scores[1] > 0.85 * each.scores[0] > 0 for each in low)
    if _most(narrow, "narrow") and own_words_put_first(subject):
        return None
    cosine = median(patterns.as_cosine(trial.own_score) for trial in low)
    return f"such a passage has a cosine of about {cosine:.2f} with its own text, where one model gives 1"


def is_plain_vector_search(subject: Subject) -> str | None:
    """Its scores are the cosines of one model, and its hits are sorted by them."""
    exact = (
        patterns.as_cosine(each.own_score) > 0.9 and not rises(each.scores) for each in patterns.own_cosines(subject)
    )
    return _most(exact, "it sorts by the cosines of one model, so the vectors themselves are weak")


def hits_are_unrelated(subject: Subject) -> str | None:
    """The vectors of queries and of passages have nothing to do with each other."""
    ratios = _relatedness(subject)
    if (
        not ratios
        or not 0.95 < median(ratios) < 1.15
        or trials.is_lexical(subject)
        or shown(subject, Symptom.SAME_HITS)
    ):
        return None
    scores = (trial.scores and 0 < patterns.as_cosine(max(trial.scores)) < 0.65 for trial in _troubled(subject))
    return _most(scores, "the hits have nothing to do with the query, and for {} whole texts no vector is near")


def first_hit_depends_on_k(subject: Subject) -> str | None:
    """A later step chooses among candidates, so the scores are not those of the index."""
    changed = (few.ids[:1] != many.ids[:1] for few, many in trials.at_two_depths(subject))
    return _most(changed, "a deeper request changes the first hit of {} queries", 0.5)


def searches_words(subject: Subject) -> str | None:
    """It is full-text search."""
    return "it matches words, and no vectors" if trials.is_lexical(subject) else None


def other_spelling_finds(subject: Subject) -> str | None:
    """Whether a word is found depends on how it is written, and not on where it stands or how rare it is."""
    for reading in failing(subject, Symptom.SPELLING_MATTERS):
        return f"plain words of those passages find them, while it {reading}"
    worst = trials.words_of_worst_form(subject)
    if not any(reading.tried == worst for reading in shown(subject, Symptom.WORDS_MISSED)):
        return None
    others = (trial.found for trial in trials.rare_words(subject) if trial not in worst)
    return _most(others, f"it misses words with {trials.form_of(worst[0].request.query)}, and finds {{}} others", 0.85)


# How is the query read?


@observation(2 * _TRIED)
def more_words_empty(subject: Subject) -> str | None:
    """Two words of a passage are answered, and get nothing once other words are added; or nothing from one branch."""
    is_silent = (
        patterns.one_list_test(subject) if shown(subject, Symptom.ONE_LIST_FUSED) else lambda each: not each.hits
    )
    passages = [trial.source for trial in survey(subject).openings]
    short = subject.ask_for((passage, _phrase(passage)) for passage in passages[:_TRIED])
    if not _most((not is_silent(trial) for trial in short), "answered") and not shown(subject, Symptom.ONE_LIST_FUSED):
        return None
    others = " ".join(max(words(passage.text), key=len) for passage in passages[-6:])
    longer = subject.ask_for((each.source, f"{each.request.query} {others}") for each in short if not is_silent(each))
    return _most(map(is_silent, longer), "words that the passage lacks take away {} answers to two words of it", 0.9)


@observation(_TRIED)
def punctuation_hides(subject: Subject) -> str | None:
    """The queries that got nothing, or lost their passage, are answered without their punctuation."""
    asked = []
    for trial in _bad(subject, Symptom.EMPTY_ANSWERS) or _bad(subject, Symptom.LOST):
        asked.append((trial.passage, trial.request._replace(query=_PUNCTUATION.sub(" ", trial.request.query))))
    answered = (trial.rank == 1 if trial.passage else trial.hits for trial in subject.ask(asked, kind=WHOLE_TEXT))
    return _most(answered, "without their punctuation, {} of those queries are answered")


def answers_are_full(subject: Subject) -> str | None:
    """Queries get their k hits."""
    return _most(
        (len(each.hits) >= subject.prober.k for each in trials.questions(subject)), "{} questions get k hits", 0.95
    )


def order_of_words_matters(subject: Subject) -> str | None:
    """The probe has already turned its queries round."""
    if not failing(subject, Symptom.QUERY_END_IGNORED):
        return None
    return "with the same words at their start, those queries get different hits"


@observation(_TRIED)
def repeated_word_is_heard(subject: Subject) -> str | None:
    """A word that something else outweighs gets its own hits once it is said twenty times."""
    once = _bad(subject, Symptom.SHORT_QUERIES_ALIKE)
    often = subject.ask_for((trial.source, " ".join([trial.request.query] * 20)) for trial in once)
    alike = patterns.alike(subject, often)
    return _most((trial not in alike for trial in often), "said twenty times, {} of those words get hits of their own")


@observation(_TRIED)
def word_is_replaced(subject: Subject) -> str | None:
    """Full-text search answers a rare word with passages that do not have it, at any depth."""
    missed = _bad(subject, Symptom.WORDS_MISSED)
    if not missed or not trials.is_lexical(subject):
        return None
    others = (any(hit.score != 0 for hit in trial.hits) and not trial.rank for trial in subject.ask_deeper(missed))
    return _most(others, "{} of those words return only passages that lack them, so other words are searched for")


# How are hits ranked and cut?


def best_comes_last(subject: Subject) -> str | None:
    """The passage is the last of its hits, or at the same low rank for every query."""
    for make in (_troubled, _deeper, _by_rarest_words) if _troubled(subject) else ():
        tried = [each for each in make(subject) if len(each.hits) > 1 and (each.rank or make is not _by_rarest_words)]
        ranks = Counter(trial.rank for trial in tried if trial.rank and trial.rank > NEAR_TOP)
        usual = [rank for rank, _ in ranks.most_common(1)]
        last = (trial.rank in usual or (trial.rank or 0) > 0.85 * len(trial.hits) for trial in tried)
        seen = _most(last, "{} passages are the last of the candidates for their own words")
        if seen:
            return seen
    return None


def later_hits_are_better(subject: Subject) -> str | None:
    """More hits push the old ones down, or the later half of a deep answer matches the query better."""
    if come_back_deeper(subject):
        return None
    better = []
    for trial in _deeper(subject):
        half = len(trial.hits) // 2
        better.append(
            _likeness(subject, trial.request.query, trial.hits[half:])
            > _likeness(subject, trial.request.query, trial.hits[:half])
        )
    ratios = _relatedness(subject)
    return (
        _most(
            (move >= 2 for move in _a_little_deeper(subject)),
            "for {} queries, further candidates go before the old ones",
        )
        or _most(better, "for {} queries, the later half of a deep answer matches better than the first", 0.9)
        or _most(
            (ratio < 0.95 for ratio in ratios), "the hits of {} queries match them less than they match others", 2 / 3
        )
    )


@observation(_TRIED)
def weaker_query_finds(subject: Subject) -> str | None:
    """A few words of a passage find what its whole text misses, though that got a full answer."""
    lost = _bad(subject, Symptom.LOST)
    if (
        trials.missed_share(survey(subject).best) < 0.5
        or not all(each.hits for each in lost)
        or trials.is_lexical(subject)
    ):
        return None
    two = subject.ask_for((each.source, _two_words(each.source)) for each in lost)
    # If only the first hit were skipped, a weaker query would bring the passage too, but seldom to the top.
    worst, share = (subject.prober.k, 1 / 3) if scores_are_flat(subject) else (1, 1 / 2)
    first = {trial.passage for trial in [*two, *_by_few_words(subject)] if trial.source.id in trial.ids[:worst]}
    seen = "a few of their words find {} passages that their whole text misses, so a closer match counts as worse"
    return _most((trial.passage in first for trial in lost), seen, share)


def own_words_put_first(subject: Subject) -> str | None:
    """The order of the hits is right."""
    return _most((each.rank == 1 for each in survey(subject).best), "their own words put {} passages first", 0.95)


def sorting_restores(subject: Subject) -> str | None:
    """The scores are right: sorted by them, the passage is first."""
    restored = []
    for trial in _deeper(subject):
        by_score = sorted(trial.hits, key=lambda hit: -(hit.score or 0))
        restored.append(
            rises(trial.scores) and rank_of(subject.prober, trial.source, trial.request.query, by_score) == 1
        )
    return _most(restored, "sorted by their scores, the hits have {} of those passages first")


@observation(60)
def sorting_finds_gold(subject: Subject) -> str | None:
    """The cases' hits are not in the order of their scores, and that order would be clearly better."""
    prober = subject.prober
    if subject.name or not any(rises(trial.scores) for trial in trials.cases(subject)):
        return None
    asked = answerable(prober.sample)[: prober.room_to_compare()]
    deep = prober.rerun(asked, {"k": prober.deep_k}, DEEP)
    shallow = prober.rerun(asked, {})
    resorted = [
        few.with_hits(sorted(many.hits, key=lambda hit: -(hit.score or 0)))
        for few, many in zip(shallow, deep, strict=True)
    ]
    loss = clear_loss(resorted, shallow, prober.k)
    if loss is None:
        return None
    return f"sorted by their scores, the hits have {loss.measure} {loss.better:.3f}, and not {loss.worse:.3f}"
@observation(_TRIED)
def one_hit_is_right(subject: Subject) -> str | None:
    """The right hits are fetched, and their order is lost afterwards."""
    alone = subject.ask_again(_troubled(subject), 1)
    # A reranker that is given just one candidate returns it too. Its hits would be sorted by its scores.
    if all(trial.scores and not rises(trial.scores) for trial in _troubled(subject)):
        return None
    return _most((trial.rank for trial in alone), "asked for one hit, it returns {} of those passages", 0.4)


def candidates_in_storage_order(subject: Subject) -> str | None:
    """More candidates join the hits in storage order. Had nothing been ranked, they would follow the old ones."""
    shallow = {trial.request: trial.ids for trial in _troubled(subject)}
    changed = (trial.ids[: len(shallow[trial.request])] != shallow[trial.request] for trial in _deeper(subject))
    return _most(changed, "more candidates change {} answers") and in_storage_order(subject)


def order_beats_scores(subject: Subject) -> str | None:
    """Passages come first for their own words, though other hits have higher scores."""
    first = [trial for trial in survey(subject).openings if trial.rank == 1 and len(trial.scores) > 1]
    if not own_words_put_first(subject) or not any(
        each.scores != sorted(each.scores, reverse=True) or len(set(each.scores)) == 1
        for each in scored_rankings(subject)
    ):
        return None
    unearned = (trial.scores[0] <= max(trial.scores[1:]) for trial in first)
    return _most(unearned, "{} passages that rightly come first do not have the highest score", 0.25)


def scores_are_flat(subject: Subject) -> str | None:
    """The order of the hits is a matter of ties."""
    return _most(
        (len(set(trial.scores)) == 1 < len(trial.hits) for trial in _troubled(subject)), "all scores tie in {} answers"
    )


@observation(_TRIED)
def answers_have_a_cap(subject: Subject) -> str | None:
    """Every query gets some hits, and none gets k, however many are asked for."""
    tried = [*trials.questions(subject), *any_openings(subject)]
    if subject.name or not tried or any(not 0 < len(trial.hits) < subject.prober.k for trial in tried):
        return None
    most = max(len(trial.hits) for trial in tried)
    if subject.prober.can_search and any(
        len(each.hits) > most for each in subject.ask_again(tried[:_TRIED], subject.prober.deep_k)
    ):
        return None
    return f"no query gets more than {most}, or none; to test that, give --rag-k={most}"


@observation(_TRIED)
def first_hits_are_skipped(subject: Subject) -> str | None:
    """The hits move up as more are asked for; or a lost passage comes for its neighbour's words, and never for its own."""
    seen = _most((move <= -2 for move in _a_little_deeper(subject)), "for {} queries, a longer answer starts later")
    if (
        seen
        or scores_are_flat(subject)
        or not related_hits_come(subject)
        or _most((each.source.id in each.ids for each in _deeper(subject)), "there", 0.25)
    ):
        return seen
    queries: list[tuple[Passage, str]] = []
    for trial in _bad(subject, Symptom.LOST):
        neighbour = stored_passage(subject.prober, trial.hits[0]) if trial.hits else None
        if neighbour is not None:
            queries.append((trial.source, whole_text(neighbour.content)))
    near = subject.ask_for(queries, subject.prober.deep_k, WHOLE_TEXT)
    return _most(
        (each.source.id in each.ids for each in near),
        "{} lost passages are returned for their neighbour's words, and not for their own",
    )


def deep_answer_is_cut(subject: Subject) -> str | None:
    """A deep answer has a fixed, shorter length, and lacks hits that a short one has."""
    pairs = trials.at_two_depths(subject)
    if len({len(many.hits) for _, many in pairs}) > 1:
        return None
    cut = (len(many.hits) < subject.prober.deep_k and set(few.ids) - set(many.ids) for few, many in pairs)
    return _most(cut, "{} deep answers are cut to one length, and lack hits of the short ones")


@observation(_TRIED)
def weaker_match_is_dropped(subject: Subject) -> str | None:
    """Two words of a passage return nothing, though it has both and more of its words find it."""
    if not failing(subject, Symptom.EMPTY_ANSWERS) and not any(unused_slots(subject.whole)):
        return None
    few = subject.ask_for((passage, _two_words(passage)) for passage in easily_found(subject))
    return _most(
        (not trial.hits for trial in few), "two words of {} passages return nothing, while thirty find them", 2 / 3
    )


def scores_have_a_floor(subject: Subject) -> str | None:
    """No hit is under some score, or some share of the best one, and many are just over it."""
    every = [trial.scores for trial in [*trials.questions(subject), *any_openings(subject)] if trial.scores]
    if not failing(subject, Symptom.EMPTY_ANSWERS) and not any(unused_slots(subject.whole)):
        return None
    absolute = [score for scores in every for score in scores]
    relative = [score / scores[0] for scores in every if scores[0] > 0 for score in scores[1:]]
    for wording, pooled in (("{:.3g}", sorted(absolute)), ("{:.2f} of the best", sorted(relative))):
        # Without a cut, the lowest scores thin out toward their minimum. With one, they are as dense there as above.
        if len(set(pooled)) >= 5 * _TRIED and pooled[len(pooled) // 10] - pooled[0] < (median(pooled) - pooled[0]) / 3:
            return f"the scores of the hits stop short at {wording.format(pooled[0])}"
    return None


def every_branch_is_better(subject: Subject) -> str | None:
    """The branches are sound, and what they found is lost when they are joined."""
    parts = [] if subject.name else branches(subject)
    if not parts:
        return None
    return "each branch alone passes every probe"


def scores_of_two_scales(subject: Subject) -> str | None:
    """The probe has already seen both scales in one answer."""
    if not shown(subject, Symptom.UNDER_BRANCH):
        return None
    return "hits with no word of the query score under 1, and so can never pass one that has a word"


def starved_are_found(subject: Subject) -> str | None:
    """The starved collection is indexed, and loses only where it competes."""
    findings = check_collection_quota(subject.whole)
    if not any(isinstance(each, Fault) and each.symptom is Symptom.COLLECTION_STARVED for each in findings):
        return None
    return own_words_find(subject) and "its passages are found by their own words, and lose every closer contest"


def longer_ones_win(subject: Subject) -> str | None:
    """The hits that beat a passage at its own words are far longer ones."""
    ratios = []
    for trial in _troubled(subject):
        first = stored_passage(subject.prober, trial.hits[0]) if trial.hits else None
        if first is not None and not rises(trial.scores):
            ratios.append(len(first.content) / len(trial.source.content))
    if not ratios or median(ratios) < 1.5 or not come_back_deeper(subject):
        return None
    return _most((ratio > 1 for ratio in ratios), "{} of those passages lose to a longer one", 0.9)


@observation(_TRIED)
def weaker_matches_win(subject: Subject) -> str | None:
    """Full-text search has the passage under its words, sorts by its scores, and still prefers a weaker match."""
    if not trials.is_lexical(subject) or any(rises(trial.scores) for trial in survey(subject).openings):
        return None
    if in_storage_order(subject) or _most(
        (each.rank == 1 for each in subject.ask_deeper(_outweighed(subject))), "first", 0.5
    ):
        return None
    found = (each.source.id in each.ids[: (len(each.hits) + 1) // 2] for each in _by_rarest_words(subject))
    return _most(found, "their rarest words alone rank {} passages high that lose to weaker matches")
