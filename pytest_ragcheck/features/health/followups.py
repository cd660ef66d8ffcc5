"""What a subject lost, and those passages asked for again in other ways. `experiments.py` reads the answers."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from statistics import fmean, median

from ...core.hits import Hit
from ...core.words import closing, opening, words
from .findings import Symptom
from .passages import OPENING_WORDS, few_words, is_usable
from .probes import DEEP
from .recognition import STEM, stored_passage
from .subjects import Subject, Trial, observation
from .survey import try_passages
from .symptoms import failing

# How many bad trials are followed up.
TRIED = 12


def bad(subject: Subject, *symptoms: Symptom) -> Sequence[Trial]:
    """Some bad trials of the first of these symptoms that the subject fails on."""
    return next((reading.bad[:TRIED] for reading in failing(subject, *symptoms)), ())


def lost(subject: Subject) -> Sequence[Trial]:
    """The trials of passages that their own words do not find."""
    return bad(subject, Symptom.LOST)


def troubled(subject: Subject) -> Sequence[Trial]:
    """Those or, if there are none, the ones that rank low."""
    return bad(subject, Symptom.LOST, Symptom.OUTRANKED)


def outweighed(subject: Subject) -> Sequence[Trial]:
    """Those or, if there are none, the ones whose rare words lose to common ones."""
    return troubled(subject) or bad(subject, Symptom.UNDER_BM25)


@observation(TRIED)
def deeper(subject: Subject) -> list[Trial]:
    """The same queries, for many more hits."""
    return subject.ask_deeper(troubled(subject))


@observation(TRIED)
def moves(subject: Subject) -> list[float]:
    """For each query, how far its hits move down when two more are asked for."""
    before = {trial.request: trial.ids for trial in troubled(subject)}
    k = min(max(map(len, before.values()), default=0) + 2, subject.prober.deep_k)
    found = []
    for trial in subject.ask_again(troubled(subject), k):
        old = before[trial.request]
        found.append(median([trial.ids.index(id) - old.index(id) for id in old if id in trial.ids] or [0]))
    return found


@observation(2 * TRIED)
def by_fewer_words(subject: Subject) -> list[Trial]:
    """Each passage by four of its words, and by two."""
    passages = [trial.source for trial in troubled(subject)]
    return subject.ask_for((each, few_words(each.content, number)) for number in (4, 2) for each in passages)


@observation(TRIED)
def by_rarest_words(subject: Subject) -> list[Trial]:
    """In full-text search so few passages have a passage's rarest words that a deep answer has them all."""
    prober = subject.prober
    queries = []
    for trial in outweighed(subject):
        own = sorted(dict.fromkeys(words(opening(trial.source.content, OPENING_WORDS))), key=prober.bm25.passages_with)
        number = sum(matches <= prober.deep_k / 4 for matches in accumulate(map(prober.bm25.passages_with, own)))
        queries.append((trial.source, " ".join(own[: max(2, number)])))
    return subject.ask_for(queries, prober.deep_k, DEEP)


@observation(TRIED)
def by_last_words(subject: Subject) -> list[Trial]:
    """The passages that their first words miss, by their last ones."""
    missed = [trial.source for trial in bad(subject, Symptom.OPENING_MISSED)]
    return subject.ask_for((passage, closing(passage.text, OPENING_WORDS)) for passage in missed)


@observation(4 * TRIED)
def by_words_beside(subject: Subject) -> list[Trial]:
    """For each rare word that is missed, the rarest words on each side of it. The side that does worse counts."""
    prober = subject.prober
    worse = []
    for reading in failing(subject, Symptom.END_MISSED, Symptom.WORDS_MISSED):
        for trial in [each for each in reading.bad if len(words(each.request.query)) == 1][:TRIED]:
            own = words(trial.source.content)
            place = own.index(words(trial.request.query)[0])
            queries = []
            for start, end in ((max(0, place - 8), place), (place + 1, place + 9)):
                elsewhere = {word[:STEM] for word in (*own[:start], *own[end:])}
                beside = [word for word in dict.fromkeys(own[start:end]) if word[:STEM] not in elsewhere]
                rare = [word for word in beside if prober.bm25.passages_with(word) <= prober.deep_k / 2]
                if rare:
                    queries.append((trial.source, " ".join(sorted(rare, key=prober.bm25.passages_with)[:6])))
            sides = subject.ask_for(queries, prober.deep_k, DEEP)
            worse += sorted(sides, key=lambda side: side.source.id in side.ids)[:1]
    return worse


@observation(2 * TRIED)
def in_their_place(subject: Subject) -> list[Trial]:
    """The control: the passages that came first in place of the lost ones, and so are indexed, by their own words."""
    firsts = [stored_passage(subject.prober, trial.hits[0]) for trial in lost(subject) if trial.hits]
    return try_passages(subject, [each for each in dict.fromkeys(firsts) if each and is_usable(each.text)]).best


def likeness(subject: Subject, query: str, hits: Sequence[Hit]) -> float:
    """The mean score that plain BM25 gives the hits."""
    positions = subject.prober.passages.positions
    scores = subject.prober.bm25.scores(query)
    return fmean([scores[positions[hit.id]] for hit in hits if hit.id in positions] or [0])


def relatedness(subject: Subject) -> list[float]:
    """For each two lost passages, how much better the hits of each match its own query than the other's."""
    ratios = []
    for pair in pairwise(trial for trial in lost(subject) if trial.hits):
        own = sum(likeness(subject, trial.request.query, trial.hits) for trial in pair)
        crossed = sum(likeness(subject, one.request.query, other.hits) for one, other in (pair, pair[::-1]))
        if crossed:
            ratios.append(own / crossed)
    return ratios
