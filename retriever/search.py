"""The retriever: branches, fusion, merging, the boost, then the cut."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from pytest_ragcheck.errors import InputError, suggest
from pytest_ragcheck.files import cache_dir
from pytest_ragcheck.formats.corpus import parse_passage
from pytest_ragcheck.formats.values import as_list, as_whole
from pytest_ragcheck.model.corpus import Corpus, Passage
from pytest_ragcheck.model.description import Description
from pytest_ragcheck.model.hits import Hit
from pytest_ragcheck.model.terms import TermList
from pytest_ragcheck.running.executors import Executor
from pytest_ragcheck.settings.values import Options
from pytest_ragcheck.text.wording import count, first_few

from .boost import Booster, Contest, boosted
from .branches import Branches
from .building import Builder, with_default_collection
from .embedding import DEFAULT_MODEL, Embedder
from .index import Index
from .merging import by_cosine, by_quota, interleaved
from .options import SearchOptions
from .ranking import ScoredIds, fuse_minmax, fuse_rrf, ranked

Scope = Sequence[str] | None
# A query's candidates, by branch.
Candidates = dict[str, ScoredIds]


class Retriever:
    """Made by `from_passages` or `from_index`. Both search methods take the options of `SearchOptions`."""

    def __init__(
        self, corpus: Corpus, open_index: Callable[[], Index], has_vectors: bool, lists: Sequence[TermList]
    ) -> None:
        self._corpus = corpus
        self._has_vectors = has_vectors
        self._branches = Branches(corpus, open_index)
        self._booster = Booster(lists, corpus)

    @classmethod
    def from_index(cls, index: Index | Path | str, *, lists: Sequence[TermList] = ()) -> "Retriever":
        """Search a folder that rag-index built."""
        opened = index if isinstance(index, Index) else Index(Path(index))
        return cls(opened.corpus, lambda: opened, opened.embedder is not None, lists)

    @classmethod
    def from_passages(
        cls,
        passages: Iterable[Passage | Mapping[str, Any]],
        folder: Path | str | None = None,
        *,
        embedder: Embedder | str = DEFAULT_MODEL,
        lists: Sequence[TermList] = (),
        progress: TextIO | None = None,
        executor: Callable[[], Executor] | None = None,
    ) -> "Retriever":
        """Search these passages. Their index is built at the first search, unless `folder` or the cache holds it."""
        if not isinstance(passages, Corpus):
            passages = Corpus(each if isinstance(each, Passage) else parse_passage(each) for each in passages)
        if not len(passages) or len(passages.by_id) < len(passages):
            raise InputError("the retriever needs at least one passage, and each with an id of its own")
        corpus = with_default_collection(passages)
        model = embedder if isinstance(embedder, Embedder) else Embedder.named(embedder)

        def open_index() -> Index:
            where = Path(folder) if folder else cached_index_folder(corpus.fingerprint, model)
            return Builder(where, progress, executor() if executor else None).ensure(corpus, model)

        return cls(corpus, open_index, model is not None, lists)

    def search(self, query: str, k: int = 10, *, scope: Scope = None, **options: Any) -> list[Hit]:
        return self.search_batch([query], k, scopes=[scope], **options)[0]

    def search_batch(
        self, queries: Sequence[str], k: int = 10, *, scopes: Sequence[Scope] | None = None, **options: Any
    ) -> list[list[Hit]]:
        plan, k = SearchOptions.parse(options, self._has_vectors), as_whole(k, "k", 1)
        asked = list(zip(queries, map(self._collections, scopes or [None] * len(queries)), strict=True))
        if plan.needs_vectors and queries:
            self._branches.vectors(queries)
        depth = max(plan.depth, k)
        candidates = {
            (branch, name): self._branches.candidates(branch, name, [q for q, names in asked if name in names], depth)
            for branch in (() if plan.native else plan.branches)
            for name in self._corpus.collections
        }
        answers = []
        for query, names in asked:
            if plan.native:
                found = [self._native(query, name, k) for name in names]
            else:
                found = [{branch: candidates[branch, name][query] for branch in plan.branches} for name in names]
            answers.append(self._answer(query, names, found, plan, k) if names else [])
        return answers

    def _collections(self, scope: Scope) -> Sequence[str]:
        known = self._corpus.collections
        if scope is None:
            return known
        names = sorted(set(as_list(scope)))
        if unknown := next((name for name in names if name not in known), None):
            raise InputError(f"the index has no collection {unknown!r}; {suggest(unknown, known)}")
        return names

    def _native(self, query: str, name: str, k: int) -> Candidates:
        (vector,) = self._branches.vectors([query])
        return {"native": self._branches.index.collections[name].search_hybrid(query, vector, k)}

    def _answer(
        self, query: str, names: Sequence[str], found: list[Candidates], plan: SearchOptions, k: int
    ) -> list[Hit]:
        if plan.merge == "global" and len(found) > 1:
            depth = max(plan.depth, k)
            found = [{branch: ranked(pair for each in found for pair in each[branch])[:depth] for branch in found[0]}]
        rankings = [_fuse(each, plan) for each in found]
        contest = self._booster.contest(query, names, plan.margin) if plan.boost else None
        winners = contest.strongest.ids if contest and contest.won else None
        if winners and plan.merge == "quota":
            # A quota is a cut, and the boost comes before the cut.
            rankings = [boosted(ranking, winners, plan.boost) for ranking in rankings]
        ranking = self._merge(query, rankings, plan, k)
        if winners and plan.merge != "quota":
            ranking = boosted(ranking, winners, plan.boost)
        ranks = {
            branch: {id: rank for each in found for rank, (id, _) in enumerate(each[branch], 1)} for branch in found[0]
        }
        return [self._hit(id, score, ranks, contest) for id, score in ranking[:k]]

    def _merge(self, query: str, rankings: list[ScoredIds], plan: SearchOptions, k: int) -> ScoredIds:
        if plan.merge == "cosine":
            (vector,) = self._branches.vectors([query])
            collections, by_id = self._branches.index.collections, self._corpus.by_id
            return by_cosine(rankings, k, lambda id: collections[by_id[id].collection or ""].similarity(id, vector))
        if plan.merge == "quota":
            return by_quota(rankings, k)
        return interleaved(rankings) if plan.merge == "interleave" else rankings[0]

    def _hit(self, id: str, score: float, ranks: Mapping[str, Mapping[str, int]], contest: Contest | None) -> Hit:
        passage = self._corpus.by_id[id]
        explanation: dict[str, Any] = {"ranks": {branch: each.get(id) for branch, each in ranks.items()}}
        if contest:
            boost = contest.won and id in contest.strongest.ids
            explanation |= {"list": contest.strongest.name, "lead": contest.lead, "won": contest.won, "boosted": boost}
        return Hit(id, score, passage.text, passage.doc, passage.collection, explanation)

    def rag_describe(self, options: Options) -> Description:
        plan = SearchOptions.parse(options, self._has_vectors)
        unused = [each.name for each in self._booster.lists_without_passages]
        note = f"no passage is among the docs of {count(len(unused), 'term list')}: {first_few(unused)}"
        return Description(
            name=f"the reference retriever ({plan.mode})",
            corpus=self._corpus,
            branches={name: {"mode": name, "boost": 0} for name in plan.branches} if plan.mode == "hybrid" else {},
            databases=lambda: self._branches.index.paths if plan.needs_index else {},
            notes=(note,) if unused else (),
            check=lambda options: SearchOptions.parse(options, self._has_vectors),
            prepare=lambda options: (
                SearchOptions.parse(options, self._has_vectors).needs_index and self._branches.index
            ),
            forget=self._branches.forget,
        )


def cached_index_folder(key: str, embedder: Embedder | None) -> Path:
    digest = hashlib.sha256(ascii((key, embedder and embedder.name)).encode()).hexdigest()
    return cache_dir() / "indexes" / digest[:16]


def _fuse(found: Candidates, plan: SearchOptions) -> ScoredIds:
    if len(found) == 1:
        return next(iter(found.values()))
    if plan.fusion == "rrf":
        return fuse_rrf(found["vector"], found["fts"])
    return fuse_minmax(found["vector"], found["fts"], plan.weight)
