"""The passages that a person is shown for a query: the retriever's, its rivals' and BM25's, with no sign of whose.

Labels that came from one system's hits alone would favour it. A retriever may also chunk and name passages in its own
way, so each hit is traced to the corpus, and the pool learns whether the two agree on documents and pages.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ...core.cases import Case
from ...core.corpus import Corpus, Passage
from ...core.hits import Hit, Request, Response
from ...core.wording import describe
from ...core.words import words
from ...evaluation.results import completed
from ...evaluation.runs import Run
from ...gold.documents import documents_of, is_from_document
from ...retrievers.bm25 import Bm25Baseline
from ...retrievers.systems import Variant

_SEARCH_HITS = 10


@dataclass
class Candidate:
    """A passage as it is shown, under the corpus's names, and the hits or passages that it represents."""

    shown: Passage
    sources: list[Hit | Passage] = field(default_factory=list)

    @property
    def key(self) -> str:
        """A key that is the same for the same text at the same place, whoever found it."""
        shown = self.shown
        return digest(shown.doc, shown.page, shown.collection, shown.text.split() or shown.id)


class Pool:
    """Asks the retriever, as a run would, and BM25. Either may be absent.

    Only `retrieve` calls the retriever. It may run in one thread while another uses the rest, which never waits for it.
    """

    def __init__(self, corpus: Corpus | None, variant: Variant | None, depth: int, rivals: Sequence[Run] = ()) -> None:
        """`depth` is how many hits to take from each system. The retriever is asked for at least so many."""
        self.corpus = corpus
        self._variant = variant and _at_least(variant, depth)
        self._rivals = [(_at_least(run.variant, depth), run.dataset.corpus) for run in rivals]
        self._rivals_hits: dict[tuple[str, Request], list[Sequence[Hit]]] = {}
        self._depth = depth
        self._bm25 = None if corpus is None else Bm25Baseline(corpus)
        self._responses: dict[tuple[str, Request], Response] = {}
        self._retried: set[tuple[str, Request]] = set()
        # Only the latest, so that queries which were skipped meanwhile do not hold up the one that is shown.
        self._wanted: Case | None = None
        # What the retriever's hits have shown so far of how it names things.
        self.has_own_chunks = False
        self._has_shown_a_hit = False
        self._docs_agree: set[bool] = set()
        self._pages_agree: set[bool] = set()

    @property
    def shares_docs(self) -> bool:
        """Whether the retriever can meet gold that names a document as the corpus does."""
        if self._variant is not None and not self._has_shown_a_hit:
            return False
        return self._docs_agree != {False}

    @property
    def shares_pages(self) -> bool:
        """Whether the retriever gives pages as the corpus does. Some loaders count from 0, and some give none."""
        if self.has_own_chunks:
            return self._pages_agree == {True}
        return False not in self._pages_agree

    def response(self, case: Case) -> Response | None:
        """The retriever's response, or None until `retrieve` has got it. It is empty if there is no retriever."""
        if self._variant is None:
            return Response()
        response = self._responses.get((case.id, case.request))
        if response is None:
            self._wanted = case
        return response

    def retrieve(self) -> None:
        """Ask the retriever for the last case whose response was missing, and keep what it says."""
        case, variant = self._wanted, self._variant
        if case is None or variant is None or (case.id, case.request) in self._responses:
            return
        response = self._ask(variant, case)
        rankings: list[Sequence[Hit]] = []
        for rival, corpus in self._rivals:
            other = self._ask(rival, case)
            rankings.append(completed(other.hits[: self._depth], corpus, case))
            # A stored run has nothing for a new query.
            if other.error and rival.system.can_search and not response.error:
                response = replace(response, error=f"{rival.name}: {other.error}")
        self._rivals_hits[case.id, case.request] = rankings
        self._responses[case.id, case.request] = response

    def _ask(self, variant: Variant, case: Case) -> Response:
        try:
            if (case.id, case.request) in self._retried and variant.system.can_search:
                return variant.system.search_again(case.request, variant)
            return variant.system.respond([case], variant)[0]
        except Exception as error:
            return Response(error=describe(error))

    def can_retry(self, case: Case) -> bool:
        """Whether the retriever met an error for the case, and is one that can be asked again."""
        response = self.response(case)
        return bool(response and response.error and self._variant and self._variant.system.can_search)

    def retry(self, case: Case) -> None:
        """Forget the retriever's error, so that it is asked again."""
        self._retried.add((case.id, case.request))
        del self._responses[case.id, case.request]

    def candidates(self, case: Case, response: Response) -> list[Candidate]:
        """The first hits of the retriever's response, of each rival and of BM25, each once."""
        retrieved = [self._of_hit(hit) for hit in completed(response.hits[: self._depth], self.corpus, case)]
        rivals = [list(map(self._of_rivals_hit, hits)) for hits in self._rivals_hits.get((case.id, case.request), ())]
        return merged(case.query, [retrieved, *rivals, self.search(case.query, case)[: self._depth]])

    def search(self, text: str, case: Case) -> list[Candidate]:
        """What BM25 finds for these words within the case's scope."""
        if self._bm25 is None:
            return []
        found = self._bm25.search(text, max(self._depth, _SEARCH_HITS), case.scope)
        return [Candidate(passage, [passage]) for passage, _ in found]

    def _of_rivals_hit(self, hit: Hit) -> Candidate:
        """How a rival names documents and pages says nothing of the gold that the retriever can meet."""
        known = (self._has_shown_a_hit, set(self._docs_agree), set(self._pages_agree))
        candidate = self._of_hit(hit)
        self._has_shown_a_hit, self._docs_agree, self._pages_agree = known
        return candidate

    def _of_hit(self, hit: Hit) -> Candidate:
        self._has_shown_a_hit = True
        text = hit.text or ""
        if self.corpus is None:
            return Candidate(Passage(hit.id, text, None, hit.doc, hit.collection, hit.page), [hit])
        passage = self.corpus.by_id.get(hit.id)
        if passage is not None and words(text) in (words(passage.text), words(passage.content)):
            self._compare(hit, passage)
            return Candidate(passage, [hit])
        self.has_own_chunks = True
        nearest = self._nearest(hit, self.corpus)
        if nearest is None:
            doc = documents_of(self.corpus).longest_within(hit.doc or hit.id)
            self._docs_agree.add(doc is not None)
            return Candidate(Passage(hit.id, text, None, doc or hit.doc, hit.collection, hit.page), [hit])
        self._compare(hit, nearest)
        if words(text) in (words(nearest.text), words(nearest.content)):
            return Candidate(nearest, [hit])
        return Candidate(Passage(hit.id, text, nearest.title, nearest.doc, nearest.collection, nearest.page), [hit])

    def _compare(self, hit: Hit, passage: Passage) -> None:
        if passage.doc:
            self._docs_agree.add(is_from_document(hit, passage.doc, self.corpus))
        if passage.page is not None:
            self._pages_agree.add(hit.page == passage.page)

    def _nearest(self, hit: Hit, corpus: Corpus) -> Passage | None:
        """The passage that shares most of the hit's text, and a good part of it; of its document, if that is known."""
        documents = documents_of(corpus)
        doc = documents.longest_within(hit.doc or hit.id)
        passages: list[Passage] = []
        if doc is not None:
            passages = documents.passages[doc]
        elif self._bm25 is not None:
            passages = [passage for passage, _ in self._bm25.search(hit.text or "", _SEARCH_HITS)]
        own = _word_pairs(hit.text or "")
        nearest = None
        most = 0
        for passage in passages:
            theirs = _word_pairs(passage.text)
            shared = len(own & theirs)
            if shared > most and shared * 3 >= min(len(own), len(theirs)):
                nearest = passage
                most = shared
        return nearest


def _at_least(variant: Variant, k: int) -> Variant:
    return variant if variant.k >= k else variant.changed(variant.name, {"k": k})


def merged(query: str, rankings: Iterable[Sequence[Candidate]]) -> list[Candidate]:
    """The candidates by their best rank in any ranking. A hash breaks ties, so no ranking is favoured."""
    by_key: dict[str, Candidate] = {}
    best_rank: dict[str, int] = {}
    for ranking in rankings:
        for rank, candidate in enumerate(ranking):
            key = candidate.key
            first = by_key.setdefault(key, candidate)
            if first is not candidate:
                first.sources += candidate.sources
            best_rank[key] = min(rank, best_rank.get(key, rank))
    order = sorted(by_key, key=lambda key: (best_rank[key], digest(query, key)))
    return [by_key[key] for key in order]


def digest(*parts: object) -> str:
    """A short name for these values, which tells nothing of them."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def _word_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(words(text)))
