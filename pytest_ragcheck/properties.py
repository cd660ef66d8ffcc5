"""Hypothesis strategies, and properties of ties and scope that any retriever should have.

Each property takes a function that builds the retriever from a list of passages, and raises AssertionError with the
smallest corpus that breaks it. Further keyword arguments are passed to each search.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

try:
    from hypothesis import HealthCheck, Phase, given, settings
    from hypothesis import strategies as st
except ImportError as error:
    raise ImportError("these properties need Hypothesis: install pytest-ragcheck[hypothesis]") from error

from .core.corpus import Passage
from .core.dataset import TermList
from .core.hits import Hit, Request
from .retrievers.searcher import Searcher

# Few words and short texts, so that matches and exact ties are common.
WORDS = ("invoice", "refund", "parcel", "battery", "holiday", "screen")
COLLECTIONS = ("north", "south", "west")

Build = Callable[[list[Passage]], Any]


def queries(most_words: int = 3) -> st.SearchStrategy[str]:
    """Texts of a few of the WORDS."""
    return st.lists(st.sampled_from(WORDS), min_size=1, max_size=most_words).map(" ".join)


@st.composite
def corpora(draw: st.DrawFn, most: int = 16) -> list[Passage]:
    """Passages in no order of id, many of them with the same text."""
    texts = draw(st.lists(queries(), min_size=1, max_size=4))
    numbers = draw(st.lists(st.integers(10, 99), min_size=4, max_size=most, unique=True))
    passages = []
    for number in numbers:
        text = draw(st.sampled_from(texts))
        collection = draw(st.sampled_from(COLLECTIONS))
        passages.append(Passage(f"d{number}", text, collection=collection))
    return passages


def scopes(passages: Sequence[Passage]) -> st.SearchStrategy[list[str]]:
    """One or two of these passages' collections."""
    names = sorted({passage.collection for passage in passages if passage.collection})
    return st.lists(st.sampled_from(names), min_size=1, max_size=2, unique=True)


@st.composite
def term_lists(draw: st.DrawFn, passages: Sequence[Passage]) -> list[TermList]:
    """Lists that point at these passages' collections, or at some of them by id."""
    lists = []
    for number in range(draw(st.integers(1, 3))):
        terms = tuple(draw(st.lists(queries(2), min_size=1, max_size=4)))
        docs = draw(st.lists(st.sampled_from(passages), min_size=1, max_size=3))
        if draw(st.booleans()):
            lists.append(TermList(f"list{number}", terms, collection=docs[0].collection))
        else:
            lists.append(TermList(f"list{number}", terms, docs=tuple(passage.id for passage in docs)))
    return lists


@dataclass
class _Example:
    """A corpus, and a query that has a word of it."""

    passages: list[Passage]
    query: str
    draw: Callable[[st.SearchStrategy[Any]], Any]
    build: Build
    options: dict[str, Any]
    any_hit: bool = False

    def searcher(self, passages: Sequence[Passage] | None = None) -> Callable[..., tuple[Hit, ...]]:
        """A function that searches for the query, in a new retriever over these passages or else the example's."""
        searcher = Searcher(self.build(list(passages or self.passages)), self.options)
        searcher.check(self.options)

        def search(k: int, scope: Sequence[str] = ()) -> tuple[Hit, ...]:
            request = Request(self.query)
            if scope:
                _require(searcher.profile.takes_scope, "the retriever takes no scope; use TIE_PROPERTIES alone")
                request = request.scoped(tuple(scope))
            (response,) = searcher.ask([request], k, self.options)
            _require(not response.error, str(response.error))
            if response.hits:
                self.any_hit = True
            return response.hits

        return search


def _require(condition: object, message: str) -> None:
    # Not `assert`, which python -O would turn into a pass.
    if not condition:
        raise AssertionError(message)


def _ids(hits: Sequence[Hit]) -> list[str]:
    return [hit.id for hit in hits]


def _ids_in_scope(passages: Sequence[Passage], scope: Sequence[str]) -> set[str]:
    return {passage.id for passage in passages if passage.collection in scope}


def _property(body: Callable[[_Example], None]) -> Callable[..., None]:
    """Turn a test of one example into a function that takes a `build`, and tries many examples."""

    def check(build: Build, *, examples: int = 25, shrink: bool = True, **options: Any) -> None:
        answered = []
        phases = [Phase.generate]
        if shrink:
            phases.append(Phase.shrink)

        @settings(
            max_examples=examples,
            deadline=None,
            derandomize=True,
            database=None,
            phases=phases,
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        )
        @given(corpora(), st.data())
        def run(passages: list[Passage], data: st.DataObject) -> None:
            word = data.draw(st.sampled_from(passages)).text.split()[0]
            example = _Example(passages, f"{word} {data.draw(queries(2))}", data.draw, build, options)
            body(example)
            answered.append(example.any_hit)

        run()
        _require(any(answered), "the retriever never returned a hit, so nothing was checked")

    check.__name__ = body.__name__
    check.__doc__ = body.__doc__
    return check


@_property
def order_never_matters(example: _Example) -> None:
    """The order in which passages, and so collections, were given changes no ranking."""
    k = example.draw(st.integers(1, len(example.passages)))
    shuffled = example.draw(st.permutations(example.passages[::-1]))
    search = example.searcher()
    first = _ids(search(k))
    search_shuffled = example.searcher(shuffled)
    second = _ids(search_shuffled(k))
    _require(first == second, f"{example.query!r} gave {first}, and {second} with the passages in another order")


@_property
def ties_go_by_id(example: _Example) -> None:
    """Hits of equal score are in ascending order of id."""
    search = example.searcher()
    hits = search(len(example.passages))
    _require(all(hit.score is not None for hit in hits), "ties cannot be seen without scores; return (id, score)")
    for upper, lower in pairwise(hits):
        if upper.score == lower.score:
            _require(upper.id < lower.id, f"{upper.id} stands before {lower.id}, and both score {upper.score}")


@_property
def top_k_is_a_prefix(example: _Example) -> None:
    """The top k is the start of the top k+1, also where a tie spans the cut."""
    search = example.searcher()
    rankings = [_ids(search(k)) for k in range(1, len(example.passages) + 1)]
    for k, (shorter, longer) in enumerate(pairwise(rankings), 1):
        _require(shorter == longer[:k], f"the top {k} is {shorter}, and the top {k + 1} is {longer}")


@_property
def hits_stay_in_scope(example: _Example) -> None:
    """No hit comes from a collection outside the scope."""
    scope = example.draw(scopes(example.passages))
    search = example.searcher()
    hits = search(len(example.passages), scope)
    outside = set(_ids(hits)) - _ids_in_scope(example.passages, scope)
    _require(not outside, f"{sorted(outside)} are outside the scope {scope}")


@_property
def scope_is_filled(example: _Example) -> None:
    """A scoped search returns as many hits as the scope has matches, up to k."""
    scope = example.draw(scopes(example.passages))
    search = example.searcher()
    inside = _ids_in_scope(example.passages, scope)
    unscoped_hits = search(len(example.passages))
    matches = len(inside.intersection(_ids(unscoped_hits)))
    for k in range(1, len(inside) + 1):
        returned = len(search(k, scope))
        _require(returned == min(k, matches), f"{scope} has {matches} matches, and k={k} returned {returned}")


TIE_PROPERTIES = (order_never_matters, ties_go_by_id, top_k_is_a_prefix)
SCOPE_PROPERTIES = (hits_stay_in_scope, scope_is_filled)
PROPERTIES = (*TIE_PROPERTIES, *SCOPE_PROPERTIES)
