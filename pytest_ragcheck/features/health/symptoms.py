"""The table of probes, and the one test that judges them all.

A probe makes trials of a subject, and says which are bad and what share of them a sound retriever gets wrong. It shows
its symptom if so many bad ones would be rare. Every probe runs on every subject. Where sound retrievers differ, as
vectors and full text do on one rare word, the share comes from an easier probe of the same subject.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.description import BranchKind
from ...core.verdicts import NotChecked
from ...core.words import fold_text
from . import patterns, trials
from .chance import is_clearly_over
from .comparisons import loses_to_bm25
from .findings import Fault, Finding, Symptom, advice, fine
from .patterns import Trials
from .probes import NEEDS_CASES, NEEDS_CORPUS, TOO_FEW_CALLS
from .subjects import Subject, Trial, observation
from .survey import NEAR_TOP, ORDINARY_LOSS, any_openings, branches, knows_chunks, slack, survey

_Bad = Callable[[Subject, Trials], Trials]


def _missed(subject: Subject, tried: Trials) -> Trials:
    return [trial for trial in tried if not trial.found]


@dataclass(frozen=True)
class Probe:
    """One row of the table."""

    check: str
    symptom: Symptom
    # What was seen, with the numbers {n}, {good} and {bad}.
    summary: str
    trials: Callable[[Subject], Trials]
    # The share of bad trials that a sound subject may have.
    ordinary: Callable[[Subject], float]
    bad: _Bad = _missed
    # If this is false, the symptom is too small to fail on, and is advisory.
    matters: Callable[[Subject], bool] = lambda subject: True


class Reading(NamedTuple):
    """What a probe made of a subject."""

    probe: Probe
    tried: Trials
    bad: Trials
    shows: bool

    def __str__(self) -> str:
        n, bad = len(self.tried), len(self.bad)
        return self.probe.summary.format(n=n, good=n - bad, bad=bad)


def _share(ordinary: float) -> Callable[[Subject], float]:
    return lambda subject: ordinary


def _own_words(ordinary: float) -> Callable[[Subject], float]:
    """For a probe that is only as good as the likeness of the passages to what was indexed."""
    return lambda subject: ordinary + slack(subject)


def _beyond_rare_words(subject: Subject) -> float:
    """Vectors miss many a rare word as it is written at a passage's start, and so may miss it in any other way."""
    found = [trial for trial in trials.rare_words(subject) if trial not in _of_a_missed_form(subject)]
    share = (1 if trials.is_lexical(subject) else 2) * (0.05 + trials.missed_share(found)) + slack(subject)
    if share > 0.7:
        raise NotChecked("needs a retriever that finds most rare words")
    return share


def _of_a_missed_form(subject: Subject) -> Trials:
    worst = trials.words_of_worst_form(subject)
    return worst if trials.missed_share(worst) > 0.5 else []


def _beyond_other_forms(subject: Subject) -> float:
    worst = trials.words_of_worst_form(subject)
    return 0.1 + 2 * trials.missed_share([each for each in trials.rare_words(subject) if each not in worst])


def _if_lexical(subject: Subject) -> float:
    """Full-text search misses a rare word only if it is a stop word, or is split. Vectors may miss any."""
    if not trials.is_lexical(subject):
        return 1
    # In a small corpus even a stop word may be rare.
    return 0.02 + 10 / len(subject.prober.passages) + slack(subject)


def _if_opening_outscores(subject: Subject) -> float:
    return 0.05 if patterns.opening_outscores(subject, patterns.own_cosines(subject)) else 1


def _best(subject: Subject) -> Trials:
    return survey(subject).best


def _found(subject: Subject) -> Trials:
    return [trial for trial in survey(subject).best if trial.found]


def _distinct(tried: Trials) -> Trials:
    """Those whose query does not end as another does, as it would if passages open with one notice."""
    ends = [tuple(trial.request.query.split()[-10:]) for trial in tried]
    return [trial for trial, end in zip(tried, ends, strict=True) if ends.count(end) == 1]


def _openings_of_found(subject: Subject) -> Trials:
    """An answer that was cut short is a matter for empty_answers."""
    return _distinct([first for first, best in zip(*survey(subject), strict=True) if best.found and first.hits])


def _all_queries(subject: Subject) -> Trials:
    return [*trials.questions(subject), *any_openings(subject)]


def _enough_queries(subject: Subject) -> Trials:
    tried = _all_queries(subject)
    if len(tried) < 5:
        is_cut = subject.name and len(trials.cases(subject)) < len(trials.cases(subject.whole))
        raise NotChecked(TOO_FEW_CALLS if is_cut else f"needs 5 queries to see whether {subject} answers all alike")
    return tried


def _unrelated_queries(subject: Subject) -> Trials:
    tried = _distinct(any_openings(subject)) or [trial for trial in trials.cases(subject) if not trial.request.scope]
    return tried if len(tried) >= 20 else []


def _if_no_branch_is_known(make: Callable[[Subject], Trials]) -> Callable[[Subject], Trials]:
    """For the signs of a branch in the scores of a fusion. A known branch is looked at itself."""
    return lambda subject: [] if subject.name or branches(subject) else make(subject)


def _of_whole(subject: Subject) -> Trials:
    """A branch may give the fusion fewer than k hits, and own_limit judges an object that tells its limits."""
    return [] if subject.name or subject.prober.profile.limits else _all_queries(subject)


def _without_cases(make: Callable[[Subject], Trials]) -> Callable[[Subject], Trials]:
    """For a probe whose cost the cases would measure."""
    return lambda subject: [] if subject.prober.dataset.cases else make(subject)


def _ranked_under(rank: int) -> _Bad:
    return lambda subject, tried: [trial for trial in tried if not trial.rank or trial.rank > rank]


def _left_out(subject: Subject, tried: Trials) -> Trials:
    """Other passages may have the word too. Full-text search with slots to spare must still return this one."""
    k = subject.prober.k if trials.is_lexical(subject) else 0
    return [trial for trial in tried if not trial.found or (len(trial.hits) < k and _lacks_document(subject, trial))]


def _lacks_document(subject: Subject, trial: Trial) -> bool:
    """Whether it is known that no hit is from the passage's document. A retriever may keep one hit of each."""
    wanted = trial.source
    by_id = subject.prober.passages.by_id
    if knows_chunks(subject):
        return all(by_id.get(hit.id, wanted).unit != wanted.unit for hit in trial.hits)
    # Only a passage that was made of a hit names its document as the hits do.
    is_a_hit = by_id.get(wanted.id) is not wanted
    return is_a_hit and all(hit.doc and hit.doc != wanted.doc for hit in trial.hits)


def _empty(subject: Subject, tried: Trials) -> Trials:
    return [trial for trial in tried if not trial.hits]


def _short(subject: Subject, tried: Trials) -> Trials:
    k = subject.prober.k
    return [trial for trial in tried if len(trial.hits) < k and len(subject.prober.passages) >= 50 * k]


def _never(subject: Subject) -> bool:
    return False


def _unless_gold_is_found(subject: Subject) -> bool:
    """With no corpus, probes are made of the hits' texts, which may be summaries."""
    asked = trials.cases(subject.whole)
    return subject.prober.dataset.corpus is not None or sum(trial.rank == 1 for trial in asked) <= len(asked) / 2


def _unless_cases_may_be_hard(subject: Subject) -> bool:
    """With no passages and no probes, the cases may be hard on purpose, or the retriever a stand-in."""
    asked = trials.cases(subject)
    has_passages = bool(subject.prober.dataset.corpus or any_openings(subject))
    return has_passages or is_clearly_over(len(_empty(subject, asked)), len(asked), 0.5)


def _unless_cases_show_no_loss(subject: Subject) -> bool:
    return not subject.prober.dataset.cases or loses_to_bm25(subject)


def _unless_a_mild_boost(subject: Subject) -> bool:
    """A boost puts a good match above a slightly better one, and costs the cases next to nothing."""
    return patterns.has_unrelated_hits(subject) or (trials.is_lexical(subject) and loses_to_bm25(subject))


def _unless_a_lookup(subject: Subject) -> bool:
    """A single hit may be all that is wanted. If there are cases, they show what it costs."""
    return not subject.prober.dataset.cases or len(_all_queries(subject)[0].hits) > 1


def _if_cases_are_longer(subject: Subject) -> bool:
    cases = subject.prober.dataset.cases
    return sum(len(case.query.split()) > 20 for case in cases) > len(cases) / 10


def _if_cases_leave_accents_out(subject: Subject) -> bool:
    written = {word for trial in _found(subject) for word in re.findall(r"\w{4,}", trial.source.text.lower())}
    stripped = {fold_text(word) for word in written if trials.form_of(word) == "accents"} - written
    queries = [re.findall(r"\w+", case.query.lower()) for case in subject.prober.dataset.cases]
    return sum(not stripped.isdisjoint(query) for query in queries) >= 3


S = Symptom
LOST = Probe(
    "self_retrieval", S.LOST, "finds {good} of {n} passages from their own words",
    _best, _own_words(ORDINARY_LOSS), matters=_unless_gold_is_found,
)  # fmt: skip
# fmt: off
PROBES = (
    LOST,
    Probe("self_retrieval", S.OUTRANKED, f"ranks {{bad}} of {{n}} passages under rank {NEAR_TOP} for their own words",
          _found, _own_words(0.25), _ranked_under(NEAR_TOP), _unless_gold_is_found),
    Probe("self_retrieval", S.OUTRANKED, "scores {bad} of {n} passages far under another for their own words",
          _found, _own_words(0.02), patterns.outscored, knows_chunks),
    Probe("self_retrieval", S.OUTRANKED, "puts {good} of {n} passages first for their own words",
          _found, _own_words(0.02), _ranked_under(1), _unless_a_mild_boost),
    Probe("self_retrieval", S.OPENING_MISSED, "misses {bad} of {n} passages by their first words alone",
          _openings_of_found, _own_words(0.05), matters=knows_chunks),
    Probe("self_retrieval", S.LOW_OWN_SCORE, "scores {bad} of {n} passages far under 1 against their own whole text",
          patterns.own_cosines, _share(0.01), patterns.scoring_low),

    Probe("passage_end", S.END_MISSED, "finds {good} of {n} passages from a rare word near their end",
          trials.word_near_end, _beyond_rare_words, _left_out),
    Probe("passage_end", S.END_MISSED, "finds {good} of {n} passages from a rare word before their middle",
          trials.word_before_middle, _beyond_rare_words, _left_out),
    Probe("passage_end", S.END_MISSED, "finds {good} of {n} passages from their last words",
          trials.last_words, lambda subject: 0.15 + 5 * slack(subject)),
    Probe("passage_end", S.END_MISSED, "puts {good} of {n} passages first for their last words",
          trials.last_words, _if_opening_outscores, _ranked_under(1)),

    Probe("query_end", S.QUERY_END_IGNORED, "gives one answer to {bad} of {n} queries that share 14 words at one end",
          patterns.beside_14_words, _share(0.01), patterns.with_one_answer),
    Probe("query_end", S.QUERY_END_IGNORED, "gives one answer to {bad} of {n} queries that share 20 words at one end",
          patterns.beside_20_words, _share(0.01), patterns.with_one_answer, _if_cases_are_longer),
    Probe("query_end", S.SHORT_QUERIES_ALIKE, "gives much the same hits to {bad} of {n} rare words",
          trials.rare_words, _share(0.15), patterns.alike, knows_chunks),

    Probe("word_forms", S.WORDS_MISSED, "finds {good} of {n} passages from a rare word of theirs",
          trials.rare_words, _if_lexical),
    Probe("word_forms", S.WORDS_MISSED, "finds {good} of {n} passages from a rare word of the form that it misses most",
          trials.words_of_worst_form, _beyond_other_forms),
    Probe("word_forms", S.SPELLING_MATTERS, "still finds {good} of {n} rare words in another letter case",
          trials.other_case, lambda subject: min(_if_lexical(subject) + 0.05, 0.55)),
    Probe("word_forms", S.SPELLING_MATTERS, "still finds {good} of {n} rare words with a question mark after them",
          trials.with_punctuation, _beyond_rare_words, matters=loses_to_bm25),
    Probe("word_forms", S.SPELLING_MATTERS, "still finds {good} of {n} rare words without their accents",
          trials.without_accents, _beyond_rare_words, matters=_if_cases_leave_accents_out),
    Probe("word_forms", S.SPELLING_MATTERS, "finds {good} of {n} passages from an acronym or a code of theirs",
          trials.codes, _beyond_rare_words, matters=loses_to_bm25),

    Probe("empty_answers", S.EMPTY_ANSWERS, "returns nothing for {bad} of {n} questions that have an answer",
          lambda subject: patterns.with_a_match(subject, trials.questions(subject)), _share(0.1), _empty,
          _unless_cases_may_be_hard),
    Probe("empty_answers", S.EMPTY_ANSWERS, "returns nothing for {bad} of {n} questions on four words of a passage",
          _without_cases(trials.short_questions), _share(0.2), _empty),
    Probe("empty_answers", S.EMPTY_ANSWERS, "returns nothing for the first words of {bad} of {n} passages",
          any_openings, _own_words(0.02), _empty),
    Probe("empty_answers", S.SHORT_ANSWERS, "gives {bad} of {n} queries the same number of hits, which is under k",
          _of_whole, _share(0.5), patterns.with_one_length, _unless_a_lookup),
    Probe("empty_answers", S.SHORT_ANSWERS, "gives {bad} of {n} questions fewer than k hits; cases would show the cost",
          _without_cases(trials.made_up_questions), _share(0.2), _short, _never),

    Probe("branch_alive", S.SAME_HITS, "returns nothing for {bad} of {n} queries",
          _enough_queries, _share(0.2), lambda subject, tried: _empty(subject, patterns.same_hits(subject, tried))),
    Probe("branch_alive", S.SAME_HITS, "gives one and the same answer to {bad} of {n} queries",
          _enough_queries, _share(0.2), patterns.same_hits),
    Probe("branch_alive", S.RECURRING_HITS, "ranks the same few passages high for {bad} of {n} unrelated queries",
          _unrelated_queries, _share(0.35), patterns.with_recurring_hits),
    Probe("branch_alive", S.ONE_LIST_FUSED, "has the scores of a fusion of just one list for {bad} of {n} questions",
          _if_no_branch_is_known(trials.questions), _share(0.5), patterns.of_one_list),
    Probe("fusion_loss", S.UNDER_BRANCH, "adds cosines to far larger scores for {bad} of {n} rare words",
          _if_no_branch_is_known(trials.rare_words), _share(0.25), patterns.of_two_scales),

    Probe("control", S.UNDER_BM25, "ranks {good} of {n} passages high for rare words among common ones",
          trials.rare_among_common, _own_words(0.1), _ranked_under(NEAR_TOP), _unless_cases_show_no_loss),
    Probe("depth", S.BETTER_DEEPER, "gives a better top k to {bad} of {n} queries when more hits are asked for",
          trials.deep_answers, _share(0.2), patterns.passed_over),
    Probe("depth", S.WORSE_DEEPER, "drops its first hit for {bad} of {n} queries when more are asked for",
          _without_cases(trials.deep_answers), _share(0.3), patterns.pushed_out),
)
# fmt: on


def read(subject: Subject, probe: Probe) -> Reading:
    """Make the probe's trials, and judge them. Raises NotChecked if it has nothing to try."""
    return subject.prober.shared(f"probe {PROBES.index(probe)} of {subject}", 0, lambda: _read(subject, probe))


def _read(subject: Subject, probe: Probe) -> Reading:
    ordinary = probe.ordinary(subject)
    tried = probe.trials(subject)
    if not tried:
        raise NotChecked(NEEDS_CASES if subject.prober.dataset.corpus is not None else NEEDS_CORPUS)
    bad = probe.bad(subject, tried)
    # One bad trial is never enough.
    shows = len(bad) > 1 and is_clearly_over(len(bad), len(tried), ordinary)
    return Reading(probe, tried, bad, shows)


def shown(subject: Subject, *symptoms: Symptom) -> list[Reading]:
    """The readings in which the subject shows one of these symptoms, or any if none is named."""
    readings = []
    for probe in _probes_for(subject):
        if probe.symptom in symptoms or not symptoms:
            try:
                reading = read(subject, probe)
            except NotChecked:
                continue
            if reading.shows:
                readings.append(reading)
    return readings


def failing(subject: Subject, *symptoms: Symptom) -> list[Reading]:
    """Of those, the ones that are large enough to fail on."""
    return [reading for reading in shown(subject, *symptoms) if reading.probe.matters(subject)]


@observation(0)
def subjects(retriever: Subject) -> list[Subject]:
    """Each branch, and then the retriever."""
    return [*branches(retriever), retriever]


def probe_findings(check: str, retriever: Subject) -> Iterator[Finding]:
    """What a check's probes show of each subject. Raises NotChecked if none of them could be made."""
    missing = retriever.prober.log.missing
    unmade = {}
    for subject in subjects(retriever):
        readings = []
        reasons = []
        for probe in _probes_for(subject):
            if probe.check == check:
                try:
                    readings.append(read(subject, probe))
                except NotChecked as reason:
                    reasons.append(reason)
        if not readings:
            unmade[subject] = reasons[:1]
        elif any(str(reason) == TOO_FEW_CALLS for reason in reasons):
            missing.append(f"a part for {subject}, which {TOO_FEW_CALLS}")
        if check == "self_retrieval" and trials.is_shard(subject):
            missing.append(f"whether {subject} has lost rows, as it has passages of its own")
        yield from _findings(subject, readings)
    if len(unmade) == len(subjects(retriever)):
        raise unmade[subjects(retriever)[-1]][0]
    # The other checks make their probes of what these two find, or do not apply to every kind of branch.
    if check in ("self_retrieval", "branch_alive"):
        missing += [f"{subject}, which {reason}" for subject, reasons in unmade.items() for reason in reasons]


def _findings(subject: Subject, readings: Sequence[Reading]) -> Iterator[Finding]:
    """The first failure of each symptom; or else the first advice; or else what the first probe saw."""
    corpus = subject.prober.dataset.corpus
    shows = [reading for reading in readings if reading.shows]
    faults = {reading.probe.symptom: reading for reading in reversed(shows) if reading.probe.matters(subject)}
    for symptom in sorted(faults, key=list(Symptom).index):
        yield Fault(subject, symptom, [f"{subject} {faults[symptom]}", faults[symptom].bad[0].example(corpus)])
    small = shows or [reading for reading in readings if reading.probe is LOST and len(reading.bad) >= 3]
    if small and not faults:
        example = small[0].bad[0].example(corpus)
        yield advice(f"{subject} {small[0]}", example, "nothing shows that this costs enough to fail on")
    elif readings and not faults:
        is_alive = readings[0].probe.symptom is S.SAME_HITS
        yield fine(f"{subject} is alive" if is_alive else f"{subject} {readings[0]}")


def _probes_for(subject: Subject) -> Sequence[Probe]:
    """A branch that is said to be of the kind "other", such as a search of titles, need only find its passages."""
    if subject.kind == BranchKind.OTHER:
        return [probe for probe in PROBES if probe.symptom in (S.LOST, S.OUTRANKED, S.SAME_HITS)]
    if trials.is_shard(subject):
        return [probe for probe in PROBES if probe.symptom not in (S.LOST, S.EMPTY_ANSWERS, S.RECURRING_HITS)]
    if subject.name and subject.prober.dataset.corpus is None:
        # Hits then stand in for the passages, and a hit of a hybrid may well be in only one of its branches.
        return [probe for probe in PROBES if probe.check in ("branch_alive", "empty_answers")]
    return PROBES
