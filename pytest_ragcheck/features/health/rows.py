"""The checks of rows that an ingest left behind: `duplicates` and `stale_rows`.

`duplicates` finds one passage in several slots of a ranking. `stale_rows` finds hits that the corpus no longer has, or
has with another text. Both read the rankings of the cases and of the survey, and send no probe of their own.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit, Request
from ...core.naming import passage_name, passage_with_id
from ...core.verdicts import NotChecked
from ...core.wording import count, excerpt, first_few
from ...core.words import Words, words
from .findings import Cause, Finding, advice, fine, proven
from .passages import runs_of
from .prober import Prober
from .subjects import Subject, Trial
from .survey import any_openings, survey

_FEWEST_REPEATED = 5
# Of all slots. If no corpus shows that a text occurs only once, it may be a footer that many pages have.
_TOO_MANY = 0.005
_TOO_MANY_OF_UNKNOWN = 0.1
_WORTH_ADVICE = 0.1
# If bare ids repeat in this share of the slots, and evenly, they are not the chunks of one document.
_NEARLY_HALF = 0.4

_FEWEST_ROWS = 3
# Among fewer known hits than this, a few strange ones make no pattern.
_FEWEST_KNOWN = 10
_MOST = 0.5
_NEARLY_ALL = 0.9
_MOST_LOOKED_UP = 40
_NEIGHBOURS = 5
_TAG = re.compile(r"</?(?:b|em|mark|strong|span|i|u)\b[^<>]*>")


class _Repeat(NamedTuple):
    """A hit, and the earlier one of its ranking that it repeats."""

    query: str
    first: Hit
    again: Hit
    # How many ranks lie from the one to the other.
    distance: int


class _Text(Enum):
    """How a hit's text compares with its passage's."""

    SAME = auto()
    # A snippet, a chunk, or a text that was cut short.
    PART = auto()
    # The passage with its neighbours, or under a heading.
    MORE = auto()
    OTHER = auto()


class _SeenRanking(NamedTuple):
    """A request and its hits: as the retriever gave them, and with what the corpus knows."""

    request: Request
    given: Sequence[Hit]
    hits: Sequence[Hit]


def check_duplicates(retriever: Subject) -> Iterator[Finding]:
    """Count the slots that repeat an earlier hit, and see whether the corpus has those copies too."""
    prober = retriever.prober
    rankings = _seen_rankings(retriever)
    slots = sum(len(each.hits) for each in rankings)
    corpus = prober.dataset.corpus
    repeats = _all_repeats(rankings, corpus) or _even_repeats(rankings, slots)

    extra, unknown, in_corpus = _by_source(repeats, corpus)
    for found, too_many in ((extra, _TOO_MANY), (unknown, _TOO_MANY_OF_UNKNOWN)):
        if len(found) >= too_many * slots and len({each.first.id for each in found}) >= _FEWEST_REPEATED:
            yield proven(retriever, _cause_of_repeats(found), *_describe_repeats(found, slots, corpus))
            return
    if len(in_corpus) >= _WORTH_ADVICE * slots:
        yield advice(*_describe_repeats(in_corpus, slots, corpus), "the corpus has these copies too; keep one of each")
        return
    if corpus is None and not any(hit.text for each in rankings for hit in each.given):
        raise NotChecked("needs the text of the hits; return it, or give --rag-corpus")
    ids_without_text = ([hit.id for hit in each.given if not hit.text] for each in rankings)
    if not repeats and any(len(set(ids)) < len(ids) for ids in ids_without_text):
        prober.log.missing.append("whether hits with one id are copies, or chunks of a document; return their text")
    yield fine(f"{len(repeats):,} of {count(slots, 'slot')} repeat an earlier hit")


def check_stale_rows(retriever: Subject) -> Iterator[Finding]:
    """Set every hit that the run has seen against the corpus."""
    prober = retriever.prober
    corpus = prober.corpus
    known: dict[str, Hit] = {}
    foreign: dict[str, Hit] = {}
    rankings = _seen_rankings(retriever)
    copies = {hit.id for each in _all_repeats(rankings, corpus) for hit in (each.first, each.again)}
    for ranking in rankings:
        for hit in ranking.hits:
            if hit.id in corpus.by_id:
                known.setdefault(hit.id, hit)
            elif hit.doc not in corpus.by_id:
                foreign.setdefault(hit.id, hit)
    if not known or _are_other_chunks(prober, [*known.values(), *foreign.values()]):
        raise NotChecked("needs hits that are the corpus's passages; give the chunks that were indexed as the corpus")
    yield from _check_deleted(retriever, len(known), foreign, copies)
    yield from _check_one_text(retriever, list(known.values()))
    yield from _check_texts(retriever, list(known.values()))
    yield fine(f"{count(len(known), 'returned passage')} agree with the corpus")


def _seen_rankings(retriever: Subject) -> list[_SeenRanking]:
    """The rankings of the sampled cases and of the survey, less any that are empty."""
    trials = list(map(Trial.of_case, retriever.prober.sample))
    trials += any_openings(retriever) if trials else survey(retriever).openings
    rankings = [_SeenRanking(trial.request, trial.response.hits, trial.hits) for trial in trials if trial.hits]
    if not rankings:
        raise NotChecked("needs hits to look at, and none came")
    return rankings


def _all_repeats(rankings: Sequence[_SeenRanking], corpus: Corpus | None) -> list[_Repeat]:
    """Where different passages often tie, as after a fusion by rank, a tie is no sign of a copy."""
    known = [{hit.id: hit.score for hit in each.hits if corpus and hit.id in corpus.by_id} for each in rankings]
    ties_are_common = sum(len(set(scores.values())) < len(scores) for scores in known) > len(rankings) / 10
    return [each for ranking in rankings for each in _repeats_in(ranking, None if ties_are_common else corpus)]


def _repeats_in(ranking: _SeenRanking, corpus: Corpus | None) -> list[_Repeat]:
    repeats = []
    first_by_text: dict[object, Hit] = {}
    first_by_score: dict[float | None, Hit] = {}
    for rank, (given, hit) in enumerate(zip(ranking.given, ranking.hits, strict=True)):
        has_text = bool(given.text)
        tied = first_by_score.setdefault(hit.score, hit)
        first = hit
        if hit.text:
            first = first_by_text.setdefault(hit.text, hit)
        # Chunks under their document's id are told apart by their own texts or, without those, by their scores.
        if first is not hit and (has_text or first.id != hit.id):
            repeats.append(_Repeat(ranking.request.query, first, hit, rank - ranking.hits.index(first)))
        elif not has_text and hit.score and tied is not hit and _is_a_tied_copy(tied, hit, corpus):
            repeats.append(_Repeat(ranking.request.query, tied, hit, rank - ranking.hits.index(tied)))
    return repeats


def _is_a_tied_copy(first: Hit, second: Hit, corpus: Corpus | None) -> bool:
    """Whether two hits with one score and no text have one id, or the corpus knows only one of them."""
    if first.id == second.id:
        return True
    return corpus is not None and (first.id in corpus.by_id) != (second.id in corpus.by_id)


def _even_repeats(rankings: Sequence[_SeenRanking], slots: int) -> list[_Repeat]:
    """Ids with neither a text nor a score, if nearly every one comes as often as the others."""
    repeats = []
    times: Counter[int] = Counter()
    for ranking in rankings:
        bare = [hit for hit in ranking.given if hit.score is None and not hit.text]
        times.update(Counter(hit.id for hit in bare).values())
        first_by_id: dict[str, Hit] = {}
        for rank, hit in enumerate(bare):
            if hit.id in first_by_id:
                repeats.append(_Repeat(ranking.request.query, first_by_id[hit.id], hit, rank - bare.index(hit)))
            first_by_id.setdefault(hit.id, hit)
    if len(repeats) < _NEARLY_HALF * slots:
        return []
    usual, ids = times.most_common(1)[0]
    if usual == 1 or ids < times.total() * 2 / 3:
        return []
    return repeats


def _by_source(repeats: Sequence[_Repeat], corpus: Corpus | None) -> tuple[list[_Repeat], list[_Repeat], list[_Repeat]]:
    """The repeats in three lists: copies that only the index has, unknown ones, and copies that the corpus has too."""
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


def _cause_of_repeats(repeats: Sequence[_Repeat]) -> Cause:
    """Copies score alike, and so stand side by side. If each repeat is one page after its hit, the page came twice."""
    distance, times = Counter(repeat.distance for repeat in repeats).most_common(1)[0]
    return Cause.PAGING if distance > 1 and times >= _NEARLY_ALL * len(repeats) else Cause.DUPLICATES


def _describe_repeats(repeats: Sequence[_Repeat], slots: int, corpus: Corpus | None) -> list[str]:
    query, first, again, _ = repeats[0]
    # Only their ids tell two copies apart.
    returned = f"{passage_with_id(first, corpus)} and its copy {again.id}"
    if first.id == again.id:
        returned = f"{passage_name(first, corpus)} twice"
    return [
        f"{len(repeats):,} of {count(slots, 'slot')} repeat an earlier hit of the same ranking",
        f'e.g. "{excerpt(query, 60)}" returned {returned}',
    ]


def _are_other_chunks(prober: Prober, hits: Sequence[Hit]) -> bool:
    """Whether many hits that are no passage of the corpus are still text of its documents, cut in another way."""
    corpus = prober.corpus
    odd = []
    for hit in hits:
        stored = corpus.by_id.get(hit.id)
        if hit.text and hit.text not in corpus.texts and (stored is None or hit.text not in stored.content):
            odd.append(hit.text)
    odd = odd[:_MOST_LOOKED_UP]
    chunks = 0
    for text in odd:
        runs = runs_of(words(text))
        for passage, _ in prober.bm25.search(text, 1):
            position = corpus.positions[passage.id]
            near = corpus.passages[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]
            document = [each.text for each in near if passage.doc and each.doc == passage.doc]
            if len(document) > 1 and len(runs & runs_of(words(" ".join(document)))) >= _NEARLY_ALL * len(runs):
                chunks += 1
    return chunks > len(odd) / 3


def _check_deleted(retriever: Subject, known: int, foreign: Mapping[str, Hit], copies: set[str]) -> Iterator[Finding]:
    corpus = retriever.prober.corpus
    if not foreign:
        return
    lines = [f"the corpus is missing {len(foreign):,} of {count(known + len(foreign), 'returned passage')}"]
    lines.append(f"e.g. {first_few(sorted(foreign), 3, lambda id: passage_with_id(foreign[id]))}")
    if len(foreign) < _FEWEST_ROWS or known < max(_FEWEST_KNOWN, len(foreign) / 2):
        yield advice(*lines, "the index may be older than the corpus, or the corpus only a part of what is searched")
        return
    if sum(hit.text in corpus.texts or hit.id in copies for hit in foreign.values()) > _MOST * len(foreign):
        remedy = "it has their texts under other ids: delete the rows of the earlier ingest"
        yield proven(retriever, Cause.DUPLICATES, *lines, remedy=remedy)
    else:
        remedy = "deletions did not reach the index, or it has another corpus too; delete them, or build it again"
        yield proven(retriever, Cause.DELETED_ROWS, *lines, remedy=remedy)


def _check_one_text(retriever: Subject, hits: Sequence[Hit]) -> Iterator[Finding]:
    """A retriever may rewrite its hits, or give each its whole document. Neither gives most passages one other text."""
    corpus = retriever.prober.corpus
    texts = Counter(hit.text for hit in hits if hit.text and corpus.by_id[hit.id].text not in hit.text)
    for text, times in texts.most_common(1):
        if times > max(_FEWEST_KNOWN, _MOST * len(hits)):
            yield proven(
                retriever,
                Cause.DAMAGED_TEXT,
                f"{times:,} of {count(len(hits), 'returned passage')} have one text, which is not theirs in the corpus",
                f'it reads "{excerpt(text, 60)}"',
                remedy="the store has a placeholder or an error page in their place; ingest them again",
            )


def _check_texts(retriever: Subject, hits: Sequence[Hit]) -> Iterator[Finding]:
    corpus = retriever.prober.corpus
    unlike = {}
    for hit in hits:
        passage = corpus.by_id[hit.id]
        if hit.text and hit.text not in (passage.text, passage.content):
            unlike[hit] = words(html.unescape(_TAG.sub("", hit.text)))
    template = _template_words(corpus, unlike, len(hits))
    kinds = {hit: _compare_text(own, corpus.by_id[hit.id], template) for hit, own in unlike.items()}
    stale = _stale_among(hits, kinds)
    if not stale:
        return
    lines = [
        f"{len(stale):,} of {count(len(hits), 'returned passage')} have another text than in the corpus",
        _example_of_stale_text(stale[0], corpus.by_id[stale[0].id]),
    ]
    if _are_others_texts(stale, corpus):
        remedy = "those are the texts of other passages: the ids are out of step with the rows"
        yield proven(retriever, Cause.SHIFTED_IDS, *lines, remedy=remedy)
    elif len(stale) >= _NEARLY_ALL * len(hits):
        yield advice(*lines, "unless the retriever rewrites its hits, the index was built from another version")
    elif len(stale) < _FEWEST_ROWS:
        yield advice(*lines, "ingest them again")
    else:
        remedy = "updates did not reach the store; ingest them again, and see that a known id is replaced, not skipped"
        yield proven(retriever, Cause.STALE_TEXT, *lines, remedy=remedy)


def _template_words(corpus: Corpus, unlike: Mapping[Hit, Words], hits: int) -> set[str]:
    """Words that the retriever adds to most hits, such as "source" and "title"."""
    added: Counter[str] = Counter()
    for hit, own in unlike.items():
        added.update(set(own).difference(words(corpus.by_id[hit.id].content)))
    return {word for word, times in added.items() if times > max(_FEWEST_KNOWN, _MOST * hits)}


def _compare_text(own: Words, passage: Passage, template: set[str]) -> _Text:
    """How a hit's words compare with its passage's, apart from labels and from a cut word at either end."""
    labels = " ".join(str(label or "") for label in (passage.id, passage.title, passage.doc, passage.collection))
    ignored = template.union(words(labels))
    given = [word for word in own if word not in ignored]
    stored = [word for word in words(passage.text) if word not in ignored]
    if given == stored:
        return _Text.SAME
    if _is_in_order(given[1:-1], stored):
        return _Text.PART
    if _is_in_order(stored, given):
        return _Text.MORE
    return _Text.OTHER


def _is_in_order(some: Sequence[str], all_words: Sequence[str]) -> bool:
    remaining = iter(all_words)
    return all(word in remaining for word in some)


def _stale_among(hits: Sequence[Hit], kinds: Mapping[Hit, _Text]) -> list[Hit]:
    """Where most hits are word for word, one that is shorter or longer is stale too, unless a limit has cut it."""
    verbatim = sorted(len(hit.text or "") for hit in hits if kinds.get(hit, _Text.SAME) is _Text.SAME)
    is_verbatim = len(verbatim) >= max(_FEWEST_KNOWN, len(hits) * 3 / 4)
    stale = []
    for hit, kind in kinds.items():
        is_stale = kind is _Text.OTHER
        if is_verbatim and kind is _Text.MORE:
            is_stale = True
        elif is_verbatim and kind is _Text.PART:
            is_stale = len(hit.text or "") < verbatim[len(verbatim) // 2]
        if is_stale:
            stale.append(hit)
    return stale


def _are_others_texts(stale: Sequence[Hit], corpus: Corpus) -> bool:
    others = sum(hit.text in corpus.texts for hit in stale)
    return others >= _FEWEST_ROWS and others > _MOST * len(stale)


def _example_of_stale_text(hit: Hit, passage: Passage) -> str:
    """The two texts, from a little before the first word in which they differ."""
    given = (hit.text or "").split()
    stored = passage.text.split()
    if given[:1] != stored[:1] and given[:1] == passage.content.split()[:1]:
        stored = passage.content.split()
    alike = 0
    while alike < min(len(given), len(stored)) and given[alike] == stored[alike]:
        alike += 1
    start = max(0, alike - 3)
    return (
        f'e.g. {passage_with_id(passage)} reads "{excerpt(" ".join(given[start:]), 50)}", '
        f'and in the corpus "{excerpt(" ".join(stored[start:]), 50)}"'
    )
