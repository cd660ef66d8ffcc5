"""The retriever: branches, fusion, merging, the boost, then the cut."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from pytest_ragcheck.errors import InputError, suggest
from pytest_ragcheck.files import cache_dir
from pytest_ragcheck.formats.corpus import parse_passage
from pytest_ragcheck.formats.values import as_list, as_whole
from pytest_ragcheck.model.branches import Branch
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
from .merging import by_branch, by_cosine, by_quota, interleaved
from .options import SearchOptions
from .prompts import Prompts, missing_prompts_note
from .ranking import Candidates, ScoredIds, fuse_minmax, fuse_rrf
from .truncation import measure_truncation, unknown_truncation_note

Scope = Sequence[str] | None
# A query, and the names of the collections that it searches.
_ScopedQuery = tuple[str, Sequence[str]]


class Retriever:
    """Hybrid search over a corpus, made by `from_passages` or `from_index`.

    Both search methods take the fields of `SearchOptions` as keywords.
    """

    def __init__(
        self, corpus: Corpus, open_index: Callable[[], Index], embedder: Embedder | None, lists: Sequence[TermList]
    ) -> None:
        self._corpus = corpus
        self._embedder = embedder
        self._branches = Branches(corpus, open_index)
        self._booster = Booster(lists, corpus)

    @classmethod
    def from_index(cls, index: Index | Path | str, *, lists: Sequence[TermList] = ()) -> "Retriever":
        """Search a folder that rag-index built."""
        if not isinstance(index, Index):
            index = Index(Path(index))
        return cls(index.corpus, lambda: index, index.embedder, lists)

    @classmethod
    def from_passages(
        cls,
        passages: Iterable[Passage | Mapping[str, Any]],
        folder: Path | str | None = None,
        *,
        embedder: Embedder | str = DEFAULT_MODEL,
        prompts: Prompts | None = None,
        lists: Sequence[TermList] = (),
        progress: TextIO | None = None,
        executor: Callable[[], Executor] | None = None,
    ) -> "Retriever":
        """Search these passages. Their index is built at the first search, unless `folder` or the cache holds it."""
        given = _as_corpus(passages)
        if len(given) == 0 or len(given.by_id) < len(given):
            raise InputError("the retriever needs at least one passage, and each with an id of its own")
        corpus = with_default_collection(given)
        model = _as_embedder(embedder, prompts)

        def open_index() -> Index:
            index_folder = folder or cached_index_folder(corpus.fingerprint, model)
            builder = Builder(Path(index_folder), progress)
            if executor:
                builder.executor = executor()
            return builder.ensure(corpus, model)

        return cls(corpus, open_index, model, lists)

    def search(self, query: str, k: int = 10, *, scope: Scope = None, **options: Any) -> list[Hit]:
        """The best k hits for a query, from the collections in `scope` or else from all."""
        return self.search_batch([query], k, scopes=[scope], **options)[0]

    def search_batch(
        self, queries: Sequence[str], k: int = 10, *, scopes: Sequence[Scope] | None = None, **options: Any
    ) -> list[list[Hit]]:
        """The best k hits for each query. `scopes`, if given, holds one scope for each."""
        parsed = self._parse_options(options)
        k = as_whole(k, "k", 1)
        if not scopes:
            scopes = [None] * len(queries)
        scoped_queries = list(zip(queries, map(self._collections, scopes), strict=True))
        if parsed.needs_vectors and queries:
            # One batch now is quicker than a batch for each collection later.
            self._branches.vectors(queries)
        if parsed.native:
            found = self._search_native(scoped_queries, k)
        else:
            found = self._search_branches(scoped_queries, parsed.branches, max(parsed.depth, k))
        answers = []
        for (query, names), by_collection in zip(scoped_queries, found, strict=True):
            answers.append(self._answer(query, names, by_collection, parsed, k))
        return answers

    def rag_describe(self, options: Options) -> Description:
        """What the plugin may know of this retriever when it runs with these options."""
        parsed = self._parse_options(options)
        branches = {}
        if parsed.mode == "hybrid":
            for name in parsed.branches:
                branches[name] = Branch({"mode": name, "boost": 0}, kind=name)

        def databases() -> dict[str, Path]:
            if parsed.needs_index:
                return self._branches.index.paths
            return {}

        return Description(
            name=f"the reference retriever ({parsed.mode})",
            corpus=self._corpus,
            branches=branches,
            databases=databases,
            notes=(*self._term_notes(), *self._embedder_notes(parsed)),
            check=self._parse_options,
            prepare=self._open_index_if_needed,
            forget=self._branches.forget,
        )

    def _parse_options(self, options: Options) -> SearchOptions:
        return SearchOptions.parse(options, self._embedder is not None)

    def _open_index_if_needed(self, options: Options) -> Index | None:
        if self._parse_options(options).needs_index:
            return self._branches.index
        return None

    def _term_notes(self) -> tuple[str, ...]:
        names = [term_list.name for term_list in self._booster.lists_without_passages]
        if not names:
            return ()
        return (f"no passage is among the docs of {count(len(names), 'term list')}: {first_few(names)}",)

    def _embedder_notes(self, options: SearchOptions) -> list[str]:
        embedder = self._embedder
        if embedder is None:
            return []
        if not options.needs_vectors:
            if embedder.prompts:
                return [f"the prompts take no part in mode={options.mode}, which uses no vectors"]
            return []
        notes = []
        truncation = measure_truncation(embedder, self._corpus, may_download=True)
        if truncation is None:
            notes.append(unknown_truncation_note(embedder))
        elif truncation.cut:
            notes.append(str(truncation))
        missing_prompts = missing_prompts_note(embedder.name, embedder.prompts)
        if missing_prompts:
            notes.append(missing_prompts)
        return notes

    def _collections(self, scope: Scope) -> Sequence[str]:
        known = self._corpus.collections
        if scope is None:
            return known
        names = sorted(set(as_list(scope)))
        for name in names:
            if name not in known:
                raise InputError(f"the index has no collection {name!r}; {suggest(name, known)}")
        return names

    def _search_native(self, scoped_queries: list[_ScopedQuery], k: int) -> Iterator[list[Candidates]]:
        """For each query in turn, what LanceDB's hybrid query finds in each collection of its scope."""
        for query, names in scoped_queries:
            by_collection = []
            for name in names:
                (vector,) = self._branches.vectors([query])
                collection = self._branches.index.collections[name]
                by_collection.append({"native": collection.search_hybrid(query, vector, k)})
            yield by_collection

    def _search_branches(
        self, scoped_queries: list[_ScopedQuery], branches: Sequence[str], depth: int
    ) -> Iterator[list[Candidates]]:
        """For each query in turn, what the branches find in each collection of its scope."""
        rankings = {}
        for branch in branches:
            for name in self._corpus.collections:
                queries = _queries_for(name, scoped_queries)
                rankings[branch, name] = self._branches.candidates(branch, name, queries, depth)
        for query, names in scoped_queries:
            by_collection = []
            for name in names:
                candidates = {}
                for branch in branches:
                    candidates[branch] = rankings[branch, name][query]
                by_collection.append(candidates)
            yield by_collection

    def _answer(
        self, query: str, names: Sequence[str], found: list[Candidates], options: SearchOptions, k: int
    ) -> list[Hit]:
        """One query's hits, from what was found in each of the named collections."""
        if not names:
            return []
        if options.merge == "global" and len(found) > 1:
            found = [by_branch(found, max(options.depth, k))]
        rankings = [_fuse(candidates, options) for candidates in found]
        contest = None
        if options.boost:
            contest = self._booster.contest(query, names, options.margin)

        if contest is None or not contest.won:
            ranking = self._merge(query, rankings, options.merge, k)
        elif options.merge == "quota":
            # A quota is a cut, and the boost comes before the cut.
            boosted_rankings = []
            for ranking in rankings:
                boosted_rankings.append(boosted(ranking, contest.strongest.ids, options.boost))
            ranking = self._merge(query, boosted_rankings, options.merge, k)
        else:
            ranking = self._merge(query, rankings, options.merge, k)
            ranking = boosted(ranking, contest.strongest.ids, options.boost)

        ranks = _ranks_by_branch(found)
        hits = []
        for id, score in ranking[:k]:
            passage = self._corpus.by_id[id]
            explanation = _explanation(id, ranks, contest)
            hits.append(Hit(id, score, passage.text, passage.doc, passage.collection, explanation, passage.page))
        return hits

    def _merge(self, query: str, rankings: list[ScoredIds], merge: str, k: int) -> ScoredIds:
        if merge == "cosine":
            return by_cosine(rankings, k, self._similarity_to(query))
        if merge == "quota":
            return by_quota(rankings, k)
        if merge == "interleave":
            return interleaved(rankings)
        # The global merge came before fusion, and left one ranking.
        return rankings[0]

    def _similarity_to(self, query: str) -> Callable[[str], float]:
        (vector,) = self._branches.vectors([query])
        collections = self._branches.index.collections
        passages = self._corpus.by_id

        def similarity(id: str) -> float:
            name = passages[id].collection or ""
            return collections[name].similarity(id, vector)

        return similarity


def cached_index_folder(key: str, embedder: Embedder | None) -> Path:
    """Where the cache keeps the index for this key, model and prompts."""
    model = embedder.name if embedder else None
    parts: tuple[object, ...] = (key, model)
    if embedder and embedder.prompts:
        parts += (embedder.prompts,)
    digest = hashlib.sha256(ascii(parts).encode()).hexdigest()
    return cache_dir() / "indexes" / digest[:16]


def _as_embedder(embedder: Embedder | str, prompts: Prompts | None) -> Embedder | None:
    if not isinstance(embedder, Embedder):
        return Embedder.named(embedder, prompts)
    if prompts is None:
        return embedder
    return type(embedder)(embedder.name, prompts)


def _as_corpus(passages: Iterable[Passage | Mapping[str, Any]]) -> Corpus:
    if isinstance(passages, Corpus):
        return passages
    parsed = []
    for passage in passages:
        if isinstance(passage, Passage):
            parsed.append(passage)
        else:
            parsed.append(parse_passage(passage))
    return Corpus(parsed)


def _queries_for(collection: str, scoped_queries: list[_ScopedQuery]) -> list[str]:
    queries = []
    for query, names in scoped_queries:
        if collection in names:
            queries.append(query)
    return queries


def _fuse(candidates: Candidates, options: SearchOptions) -> ScoredIds:
    if len(candidates) == 1:
        (ranking,) = candidates.values()
        return ranking
    if options.fusion == "rrf":
        return fuse_rrf(candidates["vector"], candidates["fts"])
    return fuse_minmax(candidates["vector"], candidates["fts"], options.weight)


def _ranks_by_branch(found: list[Candidates]) -> dict[str, dict[str, int]]:
    """For each branch, the rank of every id in the ranking that holds it."""
    ranks_by_branch = {}
    for branch in found[0]:
        ranks = {}
        for candidates in found:
            for rank, (id, _) in enumerate(candidates[branch], 1):
                ranks[id] = rank
        ranks_by_branch[branch] = ranks
    return ranks_by_branch


def _explanation(id: str, ranks_by_branch: dict[str, dict[str, int]], contest: Contest | None) -> dict[str, Any]:
    own_ranks = {}
    for branch, ranks in ranks_by_branch.items():
        own_ranks[branch] = ranks.get(id)
    explanation: dict[str, Any] = {"ranks": own_ranks}
    if contest:
        explanation["list"] = contest.strongest.name
        explanation["lead"] = contest.lead
        explanation["won"] = contest.won
        explanation["boosted"] = contest.won and id in contest.strongest.ids
    return explanation
