"""What each query of a batch finds in each collection of its scope."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .branches import Branches
from .options import SearchOptions
from .ranking import Candidates


class ScopedQuery(NamedTuple):
    """A query, and the names of the collections that it searches."""

    text: str
    collections: Sequence[str]


def find_candidates(
    branches: Branches, queries: Sequence[ScopedQuery], options: SearchOptions, k: int
) -> Iterator[list[Candidates]]:
    """For each query in turn, the candidates of each of its collections."""
    if options.needs_vectors and queries:
        # One batch now is quicker than a batch for each collection later.
        branches.vectors([query.text for query in queries])
    if options.native:
        return _search_native(branches, queries, options.shortlist(k))
    return _search_branches(branches, queries, options.branches, options.branch_depth(k))


def _search_native(branches: Branches, queries: Sequence[ScopedQuery], limit: int) -> Iterator[list[Candidates]]:
    for query in queries:
        by_collection = []
        for name in query.collections:
            (vector,) = branches.vectors([query.text])
            collection = branches.index.collections[name]
            by_collection.append({"native": collection.search_hybrid(query.text, vector, limit)})
        yield by_collection


def _search_branches(
    branches: Branches, queries: Sequence[ScopedQuery], branch_names: Sequence[str], depth: int
) -> Iterator[list[Candidates]]:
    texts_by_collection: dict[str, list[str]] = {}
    for query in queries:
        for name in query.collections:
            texts_by_collection.setdefault(name, []).append(query.text)
    rankings = {}
    for branch in branch_names:
        for name, texts in texts_by_collection.items():
            rankings[branch, name] = branches.candidates(branch, name, texts, depth)
    for query in queries:
        by_collection = []
        for name in query.collections:
            candidates = {}
            for branch in branch_names:
                candidates[branch] = rankings[branch, name][query.text]
            by_collection.append(candidates)
        yield by_collection
