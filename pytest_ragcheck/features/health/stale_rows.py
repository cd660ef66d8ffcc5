"""Hits that the corpus no longer has, or has with another text."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto

from ...core.corpus import Corpus, Passage
from ...core.hits import Hit
from ...core.verdicts import NotChecked, Verdict
from ...core.wording import count, excerpt, first_few
from ...core.words import Words, words
from .causes import Cause
from .findings import advice, fault, fine
from .prober import Prober
from .rankings import seen_rankings
from .recognizing import runs_of

_FEWEST_ROWS = 3
# Among fewer known hits than this, a few strange ones make no pattern.
_FEWEST_KNOWN = 10
_MOST = 0.5
_NEARLY_ALL = 0.9
_MOST_LOOKED_UP = 40
_NEIGHBOURS = 5
_TAG = re.compile(r"</?(?:b|em|mark|strong|span|i|u)\b[^<>]*>")


class _Text(Enum):
    """How a hit's text stands to that of its passage."""

    SAME = auto()
    # A snippet, a chunk, or a text that was cut short.
    PART = auto()
    # The passage with its neighbours, or under a heading.
    MORE = auto()
    OTHER = auto()


def check(prober: Prober) -> Iterator[Verdict]:
    """Set every hit that the run has seen against the corpus."""
    corpus = prober.corpus
    known: dict[str, Hit] = {}
    foreign: dict[str, Hit] = {}
    for ranking in seen_rankings(prober):
        for hit in ranking.hits:
            if hit.id in corpus.by_id:
                known.setdefault(hit.id, hit)
            elif hit.doc not in corpus.by_id:
                foreign.setdefault(hit.id, hit)
    if not known or _are_other_chunks(prober, [*known.values(), *foreign.values()]):
        raise NotChecked("needs hits that are the corpus's passages; give the chunks that were indexed as the corpus")
    yield from _check_deleted(corpus, len(known), foreign)
    yield from _check_one_text(corpus, list(known.values()))
    yield from _check_texts(corpus, list(known.values()))
    yield fine(f"{count(len(known), 'returned passage')} agree with the corpus")


def _are_other_chunks(prober: Prober, hits: Sequence[Hit]) -> bool:
    """Whether many hits that are no passage of the corpus are still text of its documents, cut in another way."""
    corpus = prober.corpus
    texts = {passage.text for passage in corpus}
    odd = []
    for hit in hits:
        stored = corpus.by_id.get(hit.id)
        if hit.text and hit.text not in texts and (stored is None or hit.text not in stored.content):
            odd.append(hit.text)
    odd = odd[:_MOST_LOOKED_UP]
    chunks = 0
    for text in odd:
        runs = runs_of(words(text))
        for passage, _ in prober.control.search(text, 1):
            position = corpus.positions[passage.id]
            near = corpus.passages[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]
            document = [each.text for each in near if passage.doc and each.doc == passage.doc]
            if len(document) > 1 and len(runs & runs_of(words(" ".join(document)))) >= _NEARLY_ALL * len(runs):
                chunks += 1
    return chunks > len(odd) / 3


def _check_deleted(corpus: Corpus, known: int, foreign: Mapping[str, Hit]) -> Iterator[Verdict]:
    if not foreign:
        return
    lines = [f"the corpus lacks {len(foreign):,} of {count(known + len(foreign), 'returned passage')}"]
    lines.append(f"e.g. {first_few(sorted(foreign))}")
    if len(foreign) < _FEWEST_ROWS or known < max(_FEWEST_KNOWN, len(foreign) / 2):
        yield advice(*lines, "the index may be older than the corpus, or the corpus only a part of what is searched")
        return
    texts = {passage.text for passage in corpus}
    if sum(hit.text in texts for hit in foreign.values()) > _MOST * len(foreign):
        remedy = "it has their texts under other ids: delete the rows of the earlier ingest"
        yield fault(*lines, remedy, causes=[Cause.DUPLICATES, Cause.DELETED_ROWS])
    else:
        remedy = "deletions did not reach the index, or it holds another corpus too; delete them, or build it again"
        yield fault(*lines, remedy, causes=[Cause.DELETED_ROWS])


def _check_one_text(corpus: Corpus, hits: Sequence[Hit]) -> Iterator[Verdict]:
    """A retriever may rewrite its hits, or give each its whole document. Neither gives most passages one other text."""
    texts = Counter(hit.text for hit in hits if hit.text and corpus.by_id[hit.id].text not in hit.text)
    for text, times in texts.most_common(1):
        if times > max(_FEWEST_KNOWN, _MOST * len(hits)):
            yield fault(
                f"{times:,} of {count(len(hits), 'returned passage')} have one text, which is not theirs in the corpus",
                f'it reads "{excerpt(text, 60)}"',
                "the store has a placeholder or an error page in their place; ingest them again",
                causes=[Cause.DAMAGED_TEXT],
            )


def _check_texts(corpus: Corpus, hits: Sequence[Hit]) -> Iterator[Verdict]:
    unlike = {}
    for hit in hits:
        passage = corpus.by_id[hit.id]
        if hit.text and hit.text not in (passage.text, passage.content):
            unlike[hit] = words(html.unescape(_TAG.sub("", hit.text)))
    template = _template_words(corpus, unlike, len(hits))
    kinds = {hit: _compare(own, corpus.by_id[hit.id], template) for hit, own in unlike.items()}
    stale = _stale_among(hits, kinds)
    if not stale:
        return
    lines = [
        f"{len(stale):,} of {count(len(hits), 'returned passage')} have another text than in the corpus",
        _example(stale[0], corpus.by_id[stale[0].id]),
    ]
    if _are_others_texts(stale, corpus):
        remedy = "those are the texts of other passages: the ids are out of step with the rows"
        yield fault(*lines, remedy, causes=[Cause.SHIFTED_IDS])
    elif len(stale) >= _NEARLY_ALL * len(hits):
        yield advice(*lines, "unless the retriever rewrites its hits, the index was built from another version")
    elif len(stale) < _FEWEST_ROWS:
        yield advice(*lines, "ingest them again")
    else:
        remedy = "updates did not reach the store; ingest them again, and see that a known id is replaced, not skipped"
        yield fault(*lines, remedy, causes=[Cause.STALE_TEXT])


def _template_words(corpus: Corpus, unlike: Mapping[Hit, Words], hits: int) -> set[str]:
    """Words that the retriever adds to most hits, such as "source" and "title"."""
    added: Counter[str] = Counter()
    for hit, own in unlike.items():
        added.update(set(own).difference(words(corpus.by_id[hit.id].content)))
    return {word for word, times in added.items() if times > max(_FEWEST_KNOWN, _MOST * hits)}


def _compare(own: Words, passage: Passage, template: set[str]) -> _Text:
    """Its labels may stand anywhere in a hit, and a cut may leave a part of a word at either end."""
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
    texts = {passage.text for passage in corpus}
    others = sum(hit.text in texts for hit in stale)
    return others >= _FEWEST_ROWS and others > _MOST * len(stale)


def _example(hit: Hit, passage: Passage) -> str:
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
        f'e.g. {hit.id} reads "{excerpt(" ".join(given[start:]), 50)}", '
        f'and in the corpus "{excerpt(" ".join(stored[start:]), 50)}"'
    )
