"""Experiments on what a subject lost. Each could come out either way.

An experiment returns what it saw if that bears its name out, and None if not. `causes.py` says which cause each one
confirms or refutes.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import combinations, pairwise
from statistics import median

from ...core.corpus import Passage
from ...core.words import words
from ...evaluation.results import answerable
from . import followups, patterns, trials
from .chance import clear_loss
from .comparisons import against_its_parts, unused_slots
from .findings import Fault, Finding, Symptom
from .followups import TRIED, bad, deeper, in_their_place, likeness, lost, relatedness, troubled
from .passages import few_words, whole_text
from .probes import DEEP, WHOLE_TEXT, deep_k
from .quotas import check_collection_quota
from .recognition import rank_of, stored_passage
from .scores import rises
from .subjects import Subject, Trial, observation
from .survey import NEAR_TOP, any_openings, branches, easily_found, survey
from .symptoms import failing, shown

Experiment = Callable[[Subject], str | None]

_MOST = 0.75
_NEARLY_ALL = 0.9
_PUNCTUATION = re.compile(r"[^\w\s]")


def _most(outcomes: Iterable[object], text: str = "{}", share: float = _MOST) -> str | None:
    """The text, with {} as "9 of 12", if at least this share of three outcomes or more are true."""
    seen = [bool(outcome) for outcome in outcomes]
    if len(seen) < 3 or sum(seen) < share * len(seen):
        return None
    return text.format(f"{sum(seen)} of {len(seen)}")


def shows(symptom: Symptom) -> Experiment:
    """The experiment of seeing whether the subject has this symptom, however small."""
    return lambda subject: next((f"it {reading}" for reading in shown(subject, symptom)), None)


def _has(findings: Iterable[Finding], symptom: Symptom) -> bool:
    return any(isinstance(each, Fault) and each.symptom is symptom for each in findings)


def _has_its_passage(trial: Trial, within: int | None = None) -> bool:
    """Whether the passage itself is among the hits, and not just one that is as good."""
    return trial.source.id in trial.ids[:within]


# Is the passage there?


def own_words_find(subject: Subject) -> str | None:
    """The survey lost no more than a sound retriever does."""
    found = [trial.found for trial in survey(subject).best]
    return None if shown(subject, Symptom.LOST) else _most(found, "their own words find {} passages")


def lost_come_back(subject: Subject) -> str | None:
    """A deeper request, fewer words, or any other query returns the lost passages."""
    others = [*trials.cases(subject), *any_openings(subject), *deeper(subject), *followups.by_fewer_words(subject)]
    returned = {id for trial in others for id in trial.ids}
    return _most((each.source.id in returned for each in lost(subject)), "other requests return {} lost ones", 0.25)


def come_back_deeper(subject: Subject) -> str | None:
    """The lost or outranked passages are candidates, further down."""
    return _most((trial.rank for trial in deeper(subject)), "a deeper request returns {} of them", 0.5)


def a_branch_finds(subject: Subject) -> str | None:
    """One branch alone puts first what the hybrid has lost."""
    parts = [] if subject.name else branches(subject)
    first = {trial.passage for part in parts for trial in survey(part).best if trial.rank == 1}
    tried = {trial.passage for part in parts for trial in survey(part).best}
    found = [trial.passage in first for trial in troubled(subject) if trial.passage in tried]
    return _most(found, "one branch alone puts {} of them first")


def found_ones_rank_low(subject: Subject) -> str | None:
    """The passages that it does find are not first either, so it is not just that some rows are missing."""
    low = (trial.rank != 1 for trial in survey(subject).best if trial.found)
    return _most(low, "{} passages that it finds are not first", 0.4)


def returned_are_found(subject: Subject) -> str | None:
    """The passages that it does return are found by their own words, so the fault is in the lost ones alone."""
    returned = in_their_place(subject) or [trial for trial in survey(subject).best if trial.found]
    seen = "no request brings the lost ones back, while their own words put {} passages first that it has returned"
    return _most((trial.rank == 1 for trial in returned), seen)


def _returned_are_lost(subject: Subject) -> bool:
    return bool(_most((not trial.found for trial in in_their_place(subject)), share=0.5))


def related_hits_come(subject: Subject) -> str | None:
    """The search works and the passages are indexed, but the best hit is taken out."""
    related = _most((ratio > 1.3 for ratio in relatedness(subject)), "{} answers have related hits", 0.5)
    return f"{related}, which their own words lose in turn" if related and _returned_are_lost(subject) else None


def another_id_answers(subject: Subject) -> str | None:
    """A lost passage's texts all point at one other row, whose own words in turn do not find it."""
    openings = {trial.passage: trial for trial in survey(subject).openings}
    answered = [trial for trial in troubled(subject) if trial.hits]
    if len({trial.ids[0] for trial in answered}) < _MOST * len(answered):
        return None
    rows = subject.prober.passages.positions
    offsets = Counter(rows[each.ids[0]] - rows[each.source.id] for each in answered if each.ids[0] in rows)
    for offset, times in offsets.most_common(1):
        if times >= max(5, _MOST * len(answered)):
            return f"for {times} of {len(answered)} passages, the first hit is the row {offset:+d} from the right one"
    same = []
    for trial in answered:
        is_exact = trial.scores and patterns.EXACT_COSINE <= patterns.as_cosine(trial.scores[0]) <= 1.001
        same.append(openings[trial.passage].ids[:1] == trial.ids[:1] if trials.is_long(trial.source) else is_exact)
    seen = "the first words and the whole text of {} lost passages point at one other id"
    return _most(same, seen) if _returned_are_lost(subject) else None


# Does the index answer?


@observation(TRIED)
def rare_words_change_nothing(subject: Subject) -> str | None:
    """Even a few rare words get the answer that all other queries get, be it empty or not."""
    same = bad(subject, Symptom.SAME_HITS)
    if not same:
        return None
    short = subject.ask_for((each.source, few_words(each.source.content)) for each in survey(subject).openings)
    k = subject.prober.k
    return _most((each.ids[:k] == same[0].ids[:k] for each in short), "so do {} queries of four words", _NEARLY_ALL)


@observation(3)
def recurring_are_first_rows(subject: Subject) -> str | None:
    """The passages that come whatever is asked are just the rows that stand first, or last, in the corpus."""
    # If all hits are in storage order, the index may be sound, and never be asked to sort.
    if not shown(subject, Symptom.RECURRING_HITS, Symptom.LOST) or in_storage_order(subject):
        return None
    corpus = subject.prober.corpus
    edge = min(2 * subject.prober.deep_k, len(corpus) // 8)
    at_edges = {id for ids in (list(corpus.by_id), sorted(corpus.by_id)) for id in ids[:edge] + ids[-edge:]}
    recurring = patterns.recurring_ids(subject, survey(subject).openings)
    if troubled(subject):
        # An index that has only its first batch gives those rows too, but not more of them the more are asked for.
        k = deep_k(subject.prober.settings, subject.prober.k, edge)
        answers = [set(each.ids) for each in subject.ask_again(troubled(subject), k) if len(each.hits) == k]
        recurring = sorted(set.intersection(*answers)) if len(answers) > 1 else []
        if len(recurring) < k / 3:
            return None
    return _most((id in at_edges for id in recurring), "{} recurring passages are the corpus's first or last rows")


def one_list_for_own_words(subject: Subject) -> str | None:
    """The silent branch does not answer a passage's own words either."""
    if not shown(subject, Symptom.ONE_LIST_FUSED):
        return None
    silent = map(patterns.one_list_test(subject), survey(subject).openings)
    return _most(silent, "one branch adds nothing for the own words of {} passages either", _NEARLY_ALL)


def in_storage_order(subject: Subject) -> str | None:
    """The hits stand in the order of the corpus, or of their ids."""
    positions = subject.prober.passages.positions
    ordered = []
    for trial in troubled(subject):
        rows = [positions[id] for id in trial.ids if id in positions]
        ordered.append(len(rows) > NEAR_TOP and (rows == sorted(rows) or trial.ids == sorted(trial.ids)))
    return _most(ordered, "the hits for {} passages are in storage order")


def noise_among_hits(subject: Subject) -> str | None:
    """Beside good hits come some that have nothing to do with the query."""
    if not patterns.has_unrelated_hits(subject) or trials.missed_share(survey(subject).best) > 0.25:
        return None
    return "many of the best hits have nothing to do with the query, as when one branch of a hybrid is broken"


# Was it indexed as queries are read?


def searches_words(subject: Subject) -> str | None:
    """It is full-text search."""
    return "it matches words, and no vectors" if trials.is_lexical(subject) else None


def only_deeper_is_exact(subject: Subject) -> str | None:
    """A request for more hits has better ones at its top."""
    if shown(subject, Symptom.BETTER_DEEPER):
        return "the old hits keep their order, a smaller k changes nothing, and half that depth is all but exact"
    first = [trial.rank == 1 for trial in deeper(subject) if lost(subject)]
    return _most(first, "a deeper request puts {} lost passages first", 0.4)


@observation(TRIED)
def overlooked_at_any_depth(subject: Subject) -> str | None:
    """Passages that one query puts first are nowhere for another. An exact search would have them further down."""
    openings, best = survey(subject)
    missed = [first for first, each in zip(openings, best, strict=True) if each.rank == 1 and not first.found]
    are_many = len(missed) > max(TRIED // 2, sum(not each.found for each in best))
    if not (are_many or failing(subject, Symptom.OPENING_MISSED)) or _only_ends_find(subject):
        return None
    absent = (trial.hits and (trial.rank or 0) <= NEAR_TOP for trial in subject.ask_deeper(missed))
    return _most(absent, "{} passages that their whole text finds are not further down for their first words")


def _only_ends_find(subject: Subject) -> str | None:
    # An approximate index that overlooks a few passages for one query would mostly find them for another.
    if trials.missed_share(survey(subject).openings) < 0.25 and not trials.is_lexical(subject):
        return None
    first = (trial.rank == 1 for trial in followups.by_last_words(subject))
    return _most(first, "their last words put {} of those passages first", _NEARLY_ALL)


def one_part_is_found(subject: Subject) -> str | None:
    """One part of a passage finds it, and another part does not, however many hits are asked for."""
    if failing(subject, Symptom.OPENING_MISSED):
        return _only_ends_find(subject)
    if trials.is_lexical(subject):
        absent = (not _has_its_passage(trial) for trial in followups.by_words_beside(subject))
        return _most(absent, "the words beside {} of those words do not find their passage either")
    if not bad(subject, Symptom.END_MISSED):
        return None
    if patterns.opening_outscores(subject, trials.whole_texts(subject)):
        return "these passages score higher against their first words than against their whole text"
    missed = (not trial.found for trial in trials.last_words(subject))
    return _most(missed, "their last words miss {} passages that their first words find", 0.55)


def every_part_is_found(subject: Subject) -> str | None:
    """The end of a passage finds it as its start does."""
    if shown(subject, Symptom.END_MISSED, Symptom.OPENING_MISSED, Symptom.WORDS_MISSED):
        return None
    return _most((trial.found for trial in trials.last_words(subject)), "their last words find {} passages")


def other_spelling_finds(subject: Subject) -> str | None:
    """Whether a word is found depends on how it is written, and not on where it stands or how rare it is."""
    for reading in failing(subject, Symptom.SPELLING_MATTERS):
        return f"it finds rare words as the passages have them, and {reading}"
    worst = trials.words_of_worst_form(subject)
    if not any(reading.tried == worst for reading in shown(subject, Symptom.WORDS_MISSED)):
        return None
    others = (trial.found for trial in trials.rare_words(subject) if trial not in worst)
    return _most(others, f"it misses words with {trials.form_of(worst[0].request.query)}, and finds {{}} others", 0.85)


def words_beside_find(subject: Subject) -> str | None:
    """The text around a missed word is indexed, so it is the word itself that does not match."""
    found = map(_has_its_passage, followups.by_words_beside(subject) if trials.is_lexical(subject) else ())
    return _most(found, "the words beside {} of those words do find their passage")


def own_text_is_no_match(subject: Subject) -> str | None:
    """A passage's whole text is far from its own vector, and is no farther than its first words are."""
    low = bad(subject, Symptom.LOW_OWN_SCORE)
    if not low or patterns.opening_outscores(subject, low) or _own_scores_fill_the_range(subject):
        return None
    # A quantized vector is also far from its text. But it is the nearest code, so it is always first, if by a hair.
    narrow = (len(each.scores) > 1 and each.scores[1] > 0.85 * each.scores[0] > 0 for each in low)
    if _most(narrow) and own_words_put_first(subject):
        return None
    cosine = median(patterns.as_cosine(trial.own_score) for trial in low)
    return f"such a passage has a cosine of about {cosine:.2f} with its own text, where one model gives 1"


def _own_scores_fill_the_range(subject: Subject) -> bool:
    """Another model's are all low, or low beside exact ones. A boost by age or popularity gives all between."""
    cosines = [patterns.as_cosine(trial.own_score) for trial in patterns.own_cosines(subject)]
    return sum(0.75 < cosine < 0.97 for cosine in cosines) >= 2 and max(cosines) > 0.85 and min(cosines) < 0.65


def hits_are_unrelated(subject: Subject) -> str | None:
    """The hits change with the query, and have nothing to do with it."""
    if not 0.9 < median(relatedness(subject) or [0]) < 1.25 or shown(subject, Symptom.SAME_HITS):
        return None
    return "the hits have nothing to do with the query"


def no_vector_is_near(subject: Subject) -> str | None:
    """The vectors of queries and of passages are of different spaces."""
    if not hits_are_unrelated(subject):
        return None
    far = (trial.scores and 0 < patterns.as_cosine(max(trial.scores)) < 0.65 for trial in troubled(subject))
    return _most(far, "the hits have nothing to do with the query, and for {} whole texts no vector is near")


def first_hit_depends_on_k(subject: Subject) -> str | None:
    """A later step chooses among candidates, so the scores are not those of the index."""
    changed = (few.ids[:1] != many.ids[:1] for few, many in trials.at_two_depths(subject))
    return _most(changed, "a deeper request changes the first hit of {} queries", 0.5)


def is_plain_vector_search(subject: Subject) -> str | None:
    """Its scores are the cosines of one model, and its hits are sorted by them."""
    own = patterns.own_cosines(subject)
    exact = (patterns.as_cosine(each.own_score) > _NEARLY_ALL and not rises(each.scores) for each in own)
    return _most(exact, "it sorts by the cosines of one model, so the vectors themselves are weak")


# How is the query read?


@observation(2 * TRIED)
def more_words_empty(subject: Subject) -> str | None:
    """Two words of a passage are answered, and get nothing once other words are added; or nothing from one branch."""
    is_hybrid = shown(subject, Symptom.ONE_LIST_FUSED)
    is_silent = patterns.one_list_test(subject) if is_hybrid else lambda trial: not trial.hits
    passages = [trial.source for trial in survey(subject).openings]
    short = subject.ask_for((passage, _phrase(passage)) for passage in passages[:TRIED])
    # A threshold on cosines is not met by two words either.
    if not is_hybrid and not _most(trial.hits for trial in short):
        return None
    others = " ".join(max(words(passage.text), key=len) for passage in passages[-6:])
    longer = subject.ask_for((each.source, f"{each.request.query} {others}") for each in short if not is_silent(each))
    return _most(map(is_silent, longer), "words that a passage lacks take away {} answers to two of its words", 0.9)


def _phrase(passage: Passage) -> str:
    """The longest word of the passage's text, with the word before it."""
    written = whole_text(passage.text).split()
    return " ".join(max(pairwise(written), key=lambda pair: len(pair[1]) * "".join(pair).isalpha(), default=written))


@observation(TRIED)
def punctuation_hides(subject: Subject) -> str | None:
    """The queries that got nothing, or lost their passage, are answered without their punctuation."""
    asked = []
    for trial in bad(subject, Symptom.EMPTY_ANSWERS) or lost(subject):
        asked.append((trial.passage, trial.request._replace(query=_PUNCTUATION.sub(" ", trial.request.query))))
    again = subject.ask(asked) if bad(subject, Symptom.EMPTY_ANSWERS) else subject.ask(asked, kind=WHOLE_TEXT)
    answered = (trial.rank == 1 if trial.passage else trial.hits for trial in again)
    return _most(answered, "without their punctuation, {} of those queries are answered")


def place_of_words_matters(subject: Subject) -> str | None:
    """The probe has already turned its queries round."""
    if not failing(subject, Symptom.QUERY_END_IGNORED):
        return None
    return "with their two parts the other way round, the same queries find their passages"


@observation(TRIED)
def repeated_word_is_heard(subject: Subject) -> str | None:
    """A word that something else outweighs gets its own hits once it is said twenty times."""
    once = bad(subject, Symptom.SHORT_QUERIES_ALIKE)
    often = subject.ask_for((trial.source, " ".join([trial.request.query] * 20)) for trial in once)
    alike = patterns.alike(subject, often)
    return _most((trial not in alike for trial in often), "said twenty times, {} of those words get hits of their own")


@observation(TRIED)
def word_is_replaced(subject: Subject) -> str | None:
    """Full-text search answers a rare word with passages that do not have it, at any depth."""
    missed = bad(subject, Symptom.WORDS_MISSED) if trials.is_lexical(subject) else ()
    # Hits that only fill the list would be the same for every word.
    deep = subject.ask_deeper(missed)
    alike = patterns.alike(subject, deep)
    others = (any(hit.score != 0 for hit in each.hits) and not each.rank and each not in alike for each in deep)
    return _most(others, "{} of those words return only passages that lack them, so other words are searched for")


# How are hits ranked and cut?


def own_words_put_first(subject: Subject) -> str | None:
    """The order of the hits is right."""
    return _most((each.rank == 1 for each in survey(subject).best), "their own words put {} passages first", 0.95)


def best_comes_last(subject: Subject) -> str | None:
    """The passage is among the last of its hits, or at the same low rank for every query."""
    if not troubled(subject):
        return None
    for tried in (
        troubled(subject),
        deeper(subject),
        [each for each in followups.by_rarest_words(subject) if each.rank],
    ):
        ranks = Counter(trial.rank for trial in tried if (trial.rank or 0) > NEAR_TOP)
        usual = [rank for rank, _ in ranks.most_common(1)]
        last = [each.rank in usual or (each.rank or 0) > 0.85 * len(each.hits) for each in tried if len(each.hits) > 1]
        if seen := _most(last, "{} passages are the last of the candidates for their own words"):
            return seen
    return None


def later_hits_are_better(subject: Subject) -> str | None:
    """The best hits are beyond any depth, and those that come are better the later they stand, or worse than chance."""
    if come_back_deeper(subject):
        return None
    better = []
    for trial in deeper(subject):
        query, half = trial.request.query, len(trial.hits) // 2
        better.append(likeness(subject, query, trial.hits[half:]) > likeness(subject, query, trial.hits[:half]))
    pushed_down = (move >= 2 for move in followups.moves(subject))
    worst = (ratio < 0.95 for ratio in relatedness(subject))
    return (
        _most(pushed_down, "for {} queries, further candidates go before the old ones")
        or _most(better, "for {} queries, the later half of a deep answer matches better than the first", _NEARLY_ALL)
        or _most(worst, "the hits of {} queries match them less than they match other queries", 2 / 3)
    )


def weaker_query_finds(subject: Subject) -> str | None:
    """A few words of a passage find what its whole text misses, though that got an answer."""
    is_widespread = trials.missed_share(survey(subject).best) > 0.5
    if not is_widespread or not all(each.hits for each in lost(subject)) or trials.is_lexical(subject):
        return None
    # If only the first hit were skipped, a weaker query would bring the passage too, but seldom to the top.
    within, share = (None, 1 / 3) if _scores_are_flat(subject) else (1, 1 / 2)
    found = {trial.passage for trial in followups.by_fewer_words(subject) if _has_its_passage(trial, within)}
    seen = "a few of their words find {} passages that their whole text misses, so a closer match counts as worse"
    return _most((trial.passage in found for trial in lost(subject)), seen, share)


def _scores_are_flat(subject: Subject) -> bool:
    return bool(_most(len(set(trial.scores)) == 1 < len(trial.hits) for trial in troubled(subject)))


def sorting_restores(subject: Subject) -> str | None:
    """The scores are right: sorted by them, the passage is first."""
    restored = []
    for trial in deeper(subject):
        by_score = sorted(trial.hits, key=lambda hit: -(hit.score or 0))
        rank = rank_of(subject.prober, trial.source, trial.request.query, by_score)
        restored.append(rank == 1 and rises(trial.scores))
    return _most(restored, "sorted by their scores, the hits have {} of those passages first")


@observation(60)
def sorting_finds_gold(subject: Subject) -> str | None:
    """The cases' hits are not in the order of their scores, and that order would be clearly better."""
    prober = subject.prober
    if subject.name or not any(rises(trial.scores) for trial in trials.cases(subject)):
        return None
    shallow = prober.rerun(answerable(prober.sample)[: prober.room_to_compare()], {})
    resorted = []
    for few, many in zip(shallow, prober.rerun(shallow, {"k": prober.deep_k}, DEEP), strict=True):
        resorted.append(few.with_hits(sorted(many.hits, key=lambda hit: -(hit.score or 0))))
    loss = clear_loss(resorted, shallow, prober.k)
    if loss is None:
        return None
    return f"sorted by their scores, the hits have {loss.measure} {loss.better:.3f}, and not {loss.worse:.3f}"


@observation(TRIED)
def one_hit_is_right(subject: Subject) -> str | None:
    """The right hits are fetched, and their order is lost afterwards."""
    # A reranker that is given just one candidate returns it too. Its hits would be sorted by its scores.
    if all(trial.scores and not rises(trial.scores) for trial in troubled(subject)):
        return None
    alone = subject.ask_again(troubled(subject), 1)
    return _most((trial.rank for trial in alone), "asked for one hit, it returns {} of those passages", 0.4)


def candidates_in_storage_order(subject: Subject) -> str | None:
    """More candidates join the hits in storage order. Had nothing been ranked, they would follow the old ones."""
    shallow = {trial.request: trial.ids for trial in troubled(subject)}
    changed = (trial.ids[: len(shallow[trial.request])] != shallow[trial.request] for trial in deeper(subject))
    return _most(changed) and in_storage_order(subject)


def order_beats_scores(subject: Subject) -> str | None:
    """Passages come first for their own words, though other hits have scores as high."""
    first = [trial for trial in survey(subject).openings if trial.rank == 1 and len(trial.scores) > 1]
    unearned = (trial.scores[0] <= max(trial.scores[1:]) for trial in first)
    seen = "{} passages that rightly come first do not have the highest score"
    return own_words_put_first(subject) and _most(unearned, seen, 0.25)


@observation(TRIED)
def answers_have_a_cap(subject: Subject) -> str | None:
    """Every query gets some hits, and none gets k, however many are asked for."""
    prober = subject.prober
    tried = [*trials.questions(subject), *any_openings(subject)]
    if subject.name or not tried or any(not 0 < len(trial.hits) < prober.k for trial in tried):
        return None
    most = max(len(trial.hits) for trial in tried)
    if any(len(trial.hits) > most for trial in subject.ask_again(tried, prober.deep_k)):
        return None
    return f"every query gets some hits, and none more than {most}; to test that, give --rag-k={most}"


def longer_answer_starts_later(subject: Subject) -> str | None:
    """The offset grows with k, as when pages are counted from one."""
    return _most((move <= -2 for move in followups.moves(subject)), "for {} queries, a longer answer starts later")


@observation(TRIED)
def comes_only_for_its_neighbour(subject: Subject) -> str | None:
    """A lost passage is returned for the words of the one nearest to it, and at no depth for its own."""
    is_further_down = _most(map(_has_its_passage, deeper(subject)), share=0.25)
    if is_further_down or _scores_are_flat(subject) or not related_hits_come(subject):
        return None
    nearest = [(each.source, stored_passage(subject.prober, each.hits[0])) for each in lost(subject) if each.hits]
    queries = [(passage, whole_text(neighbour.content)) for passage, neighbour in nearest if neighbour]
    found = map(_has_its_passage, subject.ask_for(queries, subject.prober.deep_k, WHOLE_TEXT))
    return _most(found, "{} lost passages come for their neighbour's words, so the first hits are skipped")


def deep_answer_is_cut(subject: Subject) -> str | None:
    """A deep answer has a fixed, shorter length, and lacks hits that a short one has."""
    pairs = trials.at_two_depths(subject)
    lengths = {len(many.hits) for _, many in pairs}
    cut = [
        set(few.ids) - set(many.ids)
        for few, many in pairs
        if len(lengths) == 1 and subject.prober.deep_k not in lengths
    ]
    return _most(cut, "{} deep answers are cut to one length, and lack hits of the short ones")


def _is_cut_short(subject: Subject) -> bool:
    return bool(failing(subject, Symptom.EMPTY_ANSWERS)) or _has(unused_slots(subject.whole), Symptom.SHORT_ANSWERS)


def answers_are_full(subject: Subject) -> str | None:
    """Queries get their k hits."""
    full = (len(trial.hits) >= subject.prober.k for trial in trials.questions(subject))
    return None if _is_cut_short(subject) else _most(full, "{} questions get k hits")


@observation(TRIED)
def weaker_match_is_dropped(subject: Subject) -> str | None:
    """Two words of a passage return nothing, though it has both and more of its words find it."""
    if not _is_cut_short(subject):
        return None
    few = subject.ask_for((passage, few_words(passage.content, 2)) for passage in easily_found(subject))
    return _most((not each.hits for each in few), "two words of {} passages get nothing, and thirty find them", 2 / 3)


def scores_have_a_floor(subject: Subject) -> str | None:
    """No hit is under some score, or some share of the best one, and many are just over it."""
    if not _is_cut_short(subject):
        return None
    every = [trial.scores for trial in [*trials.questions(subject), *any_openings(subject)] if trial.scores]
    absolute = sorted(score for scores in every for score in scores)
    relative = sorted(score / scores[0] for scores in every if scores[0] > 0 for score in scores[1:])
    for wording, pooled in (("{:.3g}", absolute), ("{:.2f} of the best", relative)):
        # Without a cut, the lowest scores thin out toward their minimum. With one, they are as dense there as above.
        if len(set(pooled)) >= 5 * TRIED and pooled[len(pooled) // 10] - pooled[0] < (median(pooled) - pooled[0]) / 3:
            return f"the scores of the hits stop short at {wording.format(pooled[0])}"
    return None


def fusion_alone_decides(subject: Subject) -> str | None:
    """A branch is better, and no later step is at work: what every branch puts higher stays higher."""
    if subject.name or not (a_branch_finds(subject) or _has(against_its_parts(subject), Symptom.UNDER_BRANCH)):
        return None
    asked = [
        {each.request: each.ids for each in trials.cases(part) or any_openings(part)} for part in branches(subject)
    ]
    kept = []
    for trial in trials.cases(subject) or any_openings(subject):
        if len(asked) > 1 and all(trial.request in answers for answers in asked):
            rankings = [answers[trial.request] for answers in asked]
            shared = [id for id in trial.ids if all(id in ids for ids in rankings)]
            kept += [any(ids.index(a) < ids.index(b) for ids in rankings) for a, b in combinations(shared, 2)]
    return _most(kept, "the hybrid orders {} pairs of hits as a branch does, so no later step is at work", 0.98)


def scores_of_two_scales(subject: Subject) -> str | None:
    """The probe has already seen both scales in one answer."""
    if not shown(subject, Symptom.UNDER_BRANCH):
        return None
    return "hits with no word of the query score under 1, and so can never pass one that has a word"


def starved_are_found(subject: Subject) -> str | None:
    """The starved collection is indexed, and loses only where it competes."""
    if not _has(check_collection_quota(subject.whole), Symptom.COLLECTION_STARVED) or not own_words_find(subject):
        return None
    return "its passages are found by their own words, and lose every closer contest"


def a_boost_scales_scores(subject: Subject) -> str | None:
    """Exact matches score anything up to 1, and those that score low are still candidates."""
    if not _own_scores_fill_the_range(subject) or not come_back_deeper(subject):
        return None
    return "a passage's own text scores about 1 for some passages and far less for others, in every degree"


def longer_ones_win(subject: Subject) -> str | None:
    """The hits that beat a passage at its own words are far longer ones."""
    ratios = []
    for trial in troubled(subject):
        first = stored_passage(subject.prober, trial.hits[0]) if trial.hits else None
        if first is not None and not rises(trial.scores):
            ratios.append(len(first.content) / len(trial.source.content))
    if median(ratios or [0]) < 1.5 or not come_back_deeper(subject):
        return None
    return _most((ratio > 1 for ratio in ratios), "{} of those passages lose to a longer one", _NEARLY_ALL)


@observation(TRIED)
def weaker_matches_win(subject: Subject) -> str | None:
    """Full-text search has the passage under its words, sorts by its scores, and still prefers a weaker match."""
    is_unsorted = in_storage_order(subject) or any(rises(trial.scores) for trial in survey(subject).openings)
    if is_unsorted or not trials.is_lexical(subject):
        return None
    # If a deeper request puts the passage first, it is not the score that kept it down.
    if _most((trial.rank == 1 for trial in subject.ask_deeper(followups.outweighed(subject))), share=0.5):
        return None
    high = (_has_its_passage(each, (len(each.hits) + 1) // 2) for each in followups.by_rarest_words(subject))
    return _most(high, "their rarest words alone rank {} passages high that lose to weaker matches")
