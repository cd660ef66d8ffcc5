"""The survey: a sample of passages, each asked for by its own words. Most probes start from it.

The passages that it finds are known to be indexed, so other probes are made of those. Its responses also show which
branches the retriever has.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...core.corpus import Passage
from ...core.hits import Hit, Response
from ...core.verdicts import NotChecked
from ...core.wording import clip, count
from ...core.words import opening, word_count, words
from .chance import chance_of_at_least, is_clearly_over
from .passages import OPENING_WORDS, sample_passages, whole_text
from .prober import Prober
from .probes import NEEDS_ANSWERS, TOO_FEW_CALLS, WHOLE_TEXT
from .recognition import best_first, stored_passage
from .subjects import Subject, Trial, addressing, allowance, observation, reachable_passages

NEAR_TOP = 3
TINY_CORPUS = 40
# The share of passages that a sound index loses.
ORDINARY_LOSS = 0.005

_SHARE = 340
# The survey looks at its result after this many passages. If a twentieth are lost, 120 all but surely show one.
_ROUNDS = (24, 120, 200)
_FEWEST_TRIALS = 4
_MOST_DECOYS = 4


class Survey(NamedTuple):
    """For each passage, the trial of its first words, and the better of that and the trial of its whole text."""

    openings: list[Trial]
    best: list[Trial]


@observation(_SHARE)
def survey(subject: Subject) -> Survey:
    """Try passages in rounds, until the result is clear or the allowance is spent."""
    prober = subject.prober
    prober.require_search()
    waiting = sample_passages(reachable_passages(subject.whole), prober.log.room, prober.seed)
    if prober.log.room < 2 * min(_FEWEST_TRIALS, len(waiting)):
        raise NotChecked(TOO_FEW_CALLS)
    if prober.dataset.corpus is None and not subject.name:
        _require_any_query(subject, waiting[:_FEWEST_TRIALS])

    result = Survey([], [])
    asked = 0
    for end in (*_ROUNDS, len(waiting)):
        # Each passage may need a second probe.
        while asked < min(end, len(waiting)) and prober.log.room >= 2:
            batch = waiting[asked : min(end, asked + prober.log.room // 2)]
            asked += len(batch)
            openings, best = try_passages(subject, batch)
            if not openings:
                asked = len(waiting)
            result.openings.extend(openings)
            result.best.extend(best)
        lost = sum(not trial.found for trial in result.best)
        if lost > len(result.best) / 2 or (end > _ROUNDS[0] and (not lost or is_clearly_over(lost, asked, 0.02))):
            break
    if not result.best:
        raise NotChecked(NEEDS_ANSWERS)
    _require_recognizable_hits(prober, result.openings)
    return result


def try_passages(subject: Subject, passages: Sequence[Passage]) -> Survey:
    """Ask for each passage by its opening and, unless that puts it first, by its whole text."""
    prober = subject.prober
    openings = subject.ask_for((passage, opening_query(prober, passage)) for passage in passages)
    queries = [(trial.source, _second_query(prober, trial.source)) for trial in openings if trial.rank != 1]
    seconds = {trial.passage: trial for trial in subject.ask_for(queries, kind=WHOLE_TEXT)}
    best = []
    for first in openings:
        # A passage that is owed a second try is not lost. To leave out only such ones would hide losses.
        if first.rank != 1 and first.passage not in seconds and not prober.log.room and not prober.is_off(WHOLE_TEXT):
            break
        second = seconds.get(first.passage, first)
        best.append(first if first.rank and first.rank < (second.rank or first.rank + 1) else second)
    return Survey(openings[: len(best)], best)


def any_openings(subject: Subject) -> list[Trial]:
    """The survey's first trials, for checks that can do without them: none if there are no passages or no search."""
    try:
        return survey(subject).openings
    except NotChecked:
        return []


def easily_found(subject: Subject) -> list[Passage]:
    """The passages that their first words put near the top, each as the retriever cut it.

    If it has other chunks than the corpus, the end of a passage is not the end of anything that was indexed. So the hit
    that was found takes the passage's place, unless probes need fields, which are known only for the corpus's own.
    """
    openings = survey(subject).openings
    found = [trial for trial in openings if trial.found and (trial.rank or 0) <= NEAR_TOP]
    if len(found) < max(2, len(openings) / 4):
        raise NotChecked("needs passages that their first words find; see self_retrieval")
    if subject.prober.dataset.corpus is None or knows_chunks(subject) or addressing(subject.whole).fields:
        return [trial.source for trial in found]
    return list({chunk.id: chunk for chunk in map(_as_returned, found)}.values())


def _as_returned(trial: Trial) -> Passage:
    """The passage of a trial that found it, with the id and the text of the hit if that has a text."""
    hit = best_first(trial.hits)[(trial.rank or 1) - 1]
    if not hit.text:
        return trial.source
    return replace(trial.source, id=hit.id, text=hit.text, title=None, doc=hit.doc)


@observation(0)
def knows_chunks(subject: Subject) -> bool:
    """Whether the corpus has the very texts that were indexed, and not documents that the retriever cut its own way."""
    hits = {hit.id: hit for trial in any_openings(subject) for hit in trial.hits}
    ours = sum(stored_passage(subject.prober, hit) is not None for hit in hits.values())
    return subject.prober.dataset.corpus is not None and ours >= 0.75 * len(hits)


def slack(subject: Subject) -> float:
    """The further share of probes that a sound subject misses, where they are not made of just what it indexed."""
    if subject.prober.dataset.corpus is None:
        # A hit's text may be a summary or a snippet.
        return 0.2
    if subject.prober.is_off(WHOLE_TEXT) or not knows_chunks(subject):
        return 0.03
    return 0


def smallest_loss(retriever: Subject) -> float | None:
    """The lowest share of lost passages, in steps of 1%, that the survey would show in 19 runs of 20."""
    ordinary = ORDINARY_LOSS + slack(retriever)
    for percent in range(1, 100):
        share = percent / 100
        # A lost passage takes two probes.
        most = min(len(retriever.prober.passages), int(allowance(retriever, _SHARE) / (1 + share)))
        fewest = next((lost for lost in range(most + 1) if is_clearly_over(lost, most, ordinary)), most + 1)
        if chance_of_at_least(fewest, most, share) - (1 - share) ** _ROUNDS[1] >= 0.95:
            return share
    return None


@observation(0)
def branches(retriever: Subject) -> list[Subject]:
    """The branches that are declared, and those that responses carry. One that all of them carry is not run alone."""
    prober = retriever.prober
    responses = [result.response for result in prober.any_results]
    responses = responses or [trial.response for trial in any_openings(retriever)]
    carriers: Counter[str] = Counter()
    for response in responses:
        carriers.update(response.branches.keys())
    found = []
    for name, branch in prober.branches.items():
        is_carried = bool(responses) and carriers[name] == len(responses)
        found.append(Subject(prober, name, None if is_carried else branch.options, branch.kind))
    if len(carriers) == 1 and all(are_the_hits(response.branches, response) for response in responses):
        return found
    for name, number in carriers.items():
        if name not in prober.branches:
            found.append(Subject(prober, name))
            if number < len(responses):
                absent = f"{len(responses) - number} of {count(len(responses), 'response')}"
                prober.log.missing.append(f"the {name} branch in {absent}, which lack it; return it even if empty")
    return found


def are_the_hits(rankings: Mapping[str, Sequence[Hit]], response: Response) -> bool:
    """Whether these branches or stages all begin with the response's hits, and so show nothing of their own."""
    ids = [hit.id for hit in response.hits]
    return all([hit.id for hit in hits[: max(1, len(ids))]] == ids for hits in rankings.values())


def opening_query(prober: Prober, passage: Passage) -> str:
    """The passage's first words."""
    return _with_decoys(prober, passage, opening(passage.content, OPENING_WORDS))


def _second_query(prober: Prober, passage: Passage) -> str:
    query = whole_text(passage.content)
    if query == opening(passage.content, OPENING_WORDS):
        # Its opening is all that it has. An approximate index may overlook a passage for any one query.
        query = f"{query} {query.split()[-1]}"
    return _with_decoys(prober, passage, query)


def _with_decoys(prober: Prober, passage: Passage, query: str) -> str:
    """In a tiny corpus, the query with one word from each of a few other passages.

    A dead index may still return only the passages that match, in storage order. There a passage can be the one match
    for its words, so others are brought in, each of which a sound ranking puts far below it.
    """
    corpus = prober.dataset.corpus
    if corpus is None or len(corpus) >= TINY_CORPUS:
        return query
    own = set(words(query))
    position = corpus.positions[passage.id]
    decoys = []
    for other in (*reversed(corpus.passages[:position]), *reversed(corpus.passages[position + 1 :])):
        theirs = set(words(other.content))
        if theirs - own and word_count(own - theirs) > _MOST_DECOYS:
            decoys.append(max(sorted(theirs - own), key=len))
    return " ".join([query, *decoys[: min(_MOST_DECOYS, int(word_count(own)) // 2)]])


def _require_any_query(retriever: Subject, passages: Sequence[Passage]) -> None:
    """Raise NotChecked for a retriever that plays back its cases. With no corpus given, nobody asked for probes."""
    prober = retriever.prober
    requests = [addressing(retriever).request(passage, opening_query(prober, passage)) for passage in passages]
    responses = prober.ask(requests, {})
    if responses and all(response.error for response in responses):
        error = clip(responses[0].error or "")
        raise NotChecked(f"needs the passages, as queries made of hits are refused ({error}); give --rag-corpus")
    if len({tuple(hit.id for hit in response.hits) for response in responses}) == 1:
        raise NotChecked("needs the passages, as other queries than the cases' all get one answer; give --rag-corpus")


def _require_recognizable_hits(prober: Prober, trials: Iterable[Trial]) -> None:
    """Raise NotChecked if there are hits, and none of them can be compared with a passage."""
    by_id = prober.passages.by_id
    docs = {trial.source.doc for trial in trials}
    hits = [hit for trial in trials for hit in trial.hits]
    if hits and not any(hit.text or hit.id in docs or hit.doc in by_id for hit in hits):
        raise NotChecked(
            f"hits such as {clip(hits[0].id)} are not in the corpus and have no text; give the corpus searched"
        )
