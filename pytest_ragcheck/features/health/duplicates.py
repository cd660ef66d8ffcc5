"""One passage in several slots of a ranking, as after an ingest that ran twice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.corpus import Corpus
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .rankings import Seen, seen_rankings

_FEWEST_PASSAGES = 5
# Of all slots. If no corpus shows that a text stands only once, it may be a footer that many pages have.
_TOO_MANY = 0.005
_TOO_MANY_OF_UNKNOWN = 0.1
_WORTH_ADVICE = 0.1
# If bare ids repeat in this share of the slots, and evenly, they are not the chunks of one document.
_NEARLY_HALF = 0.4


class _Repeat(NamedTuple):
    """A hit, and the earlier one of its ranking that it repeats."""

    query: str
    first: Hit
    again: Hit


def check(prober: Prober) -> Iterator[Verdict]:
    """Count the slots that repeat an earlier hit, and see whether the corpus has those copies too."""
    rankings = seen_rankings(prober)
    slots = sum(len(each.hits) for each in rankings)
    corpus = prober.dataset.corpus
    repeats = []
    for ranking in rankings:
        repeats += _repeats_in(ranking, corpus)
    repeats = repeats or _even_repeats(rankings, slots)

    extra, unknown, in_corpus = _by_origin(repeats, corpus)
    for found, too_many in ((extra, _TOO_MANY), (unknown, _TOO_MANY_OF_UNKNOWN)):
        if len(found) >= too_many * slots and len({each.first.id for each in found}) >= _FEWEST_PASSAGES:
            remedy = "clear the store and ingest once, or upsert by a stable id; if lists are merged, drop the repeats"
            yield fault(*_describe(found, slots), remedy, causes=[Cause.DUPLICATES])
            return
    if len(in_corpus) >= _WORTH_ADVICE * slots:
        yield advice(*_describe(in_corpus, slots), "the corpus holds these copies too; keep one of each")
        return
    if corpus is None and not any(hit.text for each in rankings for hit in each.given):
        raise NotChecked("needs the text of the hits; return it, or give --rag-corpus")
    yield fine(f"{len(repeats):,} of {count(slots, 'slot')} repeat an earlier hit")


def _repeats_in(ranking: Seen, corpus: Corpus | None) -> list[_Repeat]:
    repeats = []
    first_by_text: dict[object, Hit] = {}
    first_by_score: dict[float | None, Hit] = {}
    for given, hit in zip(ranking.given, ranking.hits, strict=True):
        has_text = bool(given.text)
        tied = first_by_score.setdefault(hit.score, hit)
        first = hit
        if hit.text:
            first = first_by_text.setdefault(hit.text, hit)
        # Chunks under their document's id are told apart by their own texts or, without those, by their scores.
        if first is not hit and (has_text or first.id != hit.id):
            repeats.append(_Repeat(ranking.request.query, first, hit))
        elif not has_text and hit.score and tied is not hit and _is_a_tied_copy(tied, hit, corpus):
            repeats.append(_Repeat(ranking.request.query, tied, hit))
    return repeats


def _is_a_tied_copy(first: Hit, second: Hit, corpus: Corpus | None) -> bool:
    """For two hits with one score and no text: whether they have one id, or the corpus knows only one of them."""
    if first.id == second.id:
        return True
    return corpus is not None and (first.id in corpus.by_id) != (second.id in corpus.by_id)


def _even_repeats(rankings: Sequence[Seen], slots: int) -> list[_Repeat]:
    """Ids with neither a text nor a score, if nearly every one comes as often as the others."""
    repeats = []
    times: Counter[int] = Counter()
    for ranking in rankings:
        bare = [hit for hit in ranking.given if hit.score is None and not hit.text]
        times.update(Counter(hit.id for hit in bare).values())
        first_by_id: dict[str, Hit] = {}
        for hit in bare:
            if hit.id in first_by_id:
                repeats.append(_Repeat(ranking.request.query, first_by_id[hit.id], hit))
            first_by_id.setdefault(hit.id, hit)
    if len(repeats) < _NEARLY_HALF * slots:
        return []
    usual, ids = times.most_common(1)[0]
    if usual == 1 or ids < times.total() * 2 / 3:
        return []
    return repeats


def _by_origin(repeats: Sequence[_Repeat], corpus: Corpus | None) -> tuple[list[_Repeat], list[_Repeat], list[_Repeat]]:
    """Those that the store has and the corpus does not, those of which that is unknown, and those that both have."""
    copies: Counter[str] = Counter()
    if repeats and corpus is not None:
        for passage in corpus:
            copies.update({passage.text, passage.content})
    extra = []
    unknown = []
    in_corpus = []
    for repeat in repeats:
        first, again = repeat.first, repeat.again
        text = first.text or again.text or ""
        if corpus is not None and first.id != again.id and first.id in corpus.by_id and again.id in corpus.by_id:
            in_corpus.append(repeat)
        elif copies[text] == 1 or (corpus is not None and first.id == again.id):
            extra.append(repeat)
        elif (first.doc, first.collection) == (again.doc, again.collection) and not copies[text]:
            unknown.append(repeat)
    return extra, unknown, in_corpus


def _describe(repeats: Sequence[_Repeat], slots: int) -> list[str]:
    query, first, again = repeats[0]
    returned = f"{first.id} and its copy {again.id}"
    if first.id == again.id:
        returned = f"{first.id} twice"
    return [
        f"{len(repeats):,} of {count(slots, 'slot')} repeat an earlier hit of the same ranking",
        f'e.g. "{excerpt(query, 60)}" returned {returned}',
    ]
