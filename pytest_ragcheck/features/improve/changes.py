"""The changes that are tried. Each is a function from what is known of one case to the hits that it would get.

A kind of change, such as `fusion`, has several settings, and each of those is a `Change`. None returns a passage that
the retriever's own filters may have kept out, unless it brings in another source on purpose.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from ...core.hits import Hit
from ...core.wording import first_few
from ...evaluation.results import Result, completed
from ...gold.chunks import neighbours_of

Ranking = Sequence[Hit]

# The name of the retriever's own ranking, where it is fused with a new source.
OWN = "retriever"
_RRF_K = 60
_METHODS = {"rrf": f"by reciprocal rank (k={_RRF_K})", "minmax": "by scores that are scaled from 0 to 1"}
_LEADING_WEIGHTS = (0.6, 0.75, 0.9)
_NEW_WEIGHTS = (0.15, 0.3, 0.5, 0.7)
_SIDES = {"previous": (0,), "next": (1,), "both": (0, 1)}


@dataclass
class Candidates:
    """What is known of one case.

    Attributes:
        result: Its real result.
        deep: The hits of one request for many more.
        branches: The branches of that response.
        sources: The rankings that were made here, by "bm25", "embedder" or "rerank".
    """

    result: Result
    deep: Ranking
    branches: Mapping[str, Ranking]
    sources: dict[str, Ranking] = field(default_factory=dict)

    @cached_property
    def by_id(self) -> dict[str, Hit]:
        """Each hit that the retriever returned, or that a source found. The retriever's own form of it stands."""
        rankings = [*self.sources.values(), self.deep, self.result.hits]
        return {hit.id: hit for ranking in rankings for hit in ranking}

    @cached_property
    def returned(self) -> set[str]:
        """The ids that passed the retriever's own filters."""
        return {hit.id for hit in (*self.deep, *self.result.hits)}

    @cached_property
    def parts(self) -> dict[tuple[str, str], dict[str, float]]:
        """What each ranking gives each id in a fusion, by the ranking's name and the method."""
        rankings = {**self.branches, OWN: self.deep, **{f"+{name}": hits for name, hits in self.sources.items()}}
        return {(name, method): _parts(hits, method) for name, hits in rankings.items() for method in _METHODS}


@dataclass(frozen=True)
class Change:
    """One setting of one kind of change.

    Attributes:
        name: The kind.
        setting: Its values, for a program to read.
        how: How to build it, in words.
        apply: Gives a case's hits under it.
        times_k: How many times k hits it puts in the prompt.
        adds_to_depth: Whether it starts from the deeper response, and so gains whatever that alone does.
    """

    name: str
    setting: Mapping[str, Any]
    how: str
    apply: Callable[[Candidates], Ranking]
    times_k: int = 1
    adds_to_depth: bool = True


def fusions(names: Sequence[str], depth: int) -> Iterator[Change]:
    """The branches with equal weights, with each one leading, and with each one alone."""
    weightings = [dict.fromkeys(names, round(1 / len(names), 3))]
    for leader in names:
        for weight in _LEADING_WEIGHTS:
            weightings.append(dict.fromkeys(names, round((1 - weight) / (len(names) - 1), 3)) | {leader: weight})
    for method, in_words in _METHODS.items():
        for weights in weightings:
            shares = ", ".join(f"{name} {weight:g}" for name, weight in weights.items())
            how = (
                f"fuse up to {depth} hits of each branch {in_words}, with the weights {shares}, and rank by that alone"
            )
            yield Change("fusion", {"method": method, "weights": weights}, how, partial(_fused, method, weights))
    for name in names:
        weights = {name: 1.0}
        how = f"rank by the {name} branch alone"
        yield Change("fusion", {"method": "rrf", "weights": weights}, how, partial(_fused, "rrf", weights))


def earlier_stages(names: Sequence[str]) -> Iterator[Change]:
    """The ranking of each stage as the final one."""
    for position, name in enumerate(names):
        later = first_few(names[position + 1 :]) or "the last step"
        how = f"return the ranking of the stage {name}, and skip {later}"
        yield Change("skip_stage", {"last_stage": name}, how, partial(_stage, name), adds_to_depth=False)


def new_branches(name: str, source: str, what: str, depth: int) -> Iterator[Change]:
    """The retriever's ranking, fused with one of the `sources` at several weights."""
    for method, in_words in _METHODS.items():
        for weight in _NEW_WEIGHTS:
            how = f"fuse your top {depth} with those of {what} {in_words}, and give the new branch the weight {weight}"
            apply = partial(_fused, method, {OWN: 1 - weight, f"+{source}": weight})
            yield Change(name, {"method": method, "weight": weight}, how, apply)


def deduplications(depth: int) -> Iterator[Change]:
    """Each text once, and then also at most so many hits of a document."""
    how = f"ask for {depth} hits, and drop those that repeat an earlier one's id or text"
    yield Change("deduplicate", {"per_document": None}, how, partial(_distinct, None))
    for most in (1, 2, 3):
        capped = f"{how}, or whose document has had {most} already"
        yield Change("deduplicate", {"per_document": most}, capped, partial(_distinct, most))


def neighbours() -> Iterator[Change]:
    """The chunks beside the first hits, in the place of the last, so that the prompt has no more hits than before."""
    for side in _SIDES:
        chunks = "the chunks before and after" if side == "both" else f"the {side} chunk of"
        for first in (1, 2, 4):
            hits = "the first hit" if first == 1 else f"each of the first {first} hits"
            for place, where in (("beside", "right after its hit"), ("last", "at the end")):
                how = f"add {chunks} {hits}, {where}, and drop the last hits to make room"
                apply = partial(_with_neighbours, _SIDES[side], first, place == "last")
                yield Change(
                    "neighbours", {"side": side, "hits": first, "place": place}, how, apply, adds_to_depth=False
                )


def deeper_request(k: int, depth: int) -> Change:
    """The first k of more hits, for a retriever whose first hits depend on how many are asked for."""
    how = f"ask for {depth} hits and keep {k}, since your first hits depend on how many are asked for"
    return Change("raise_k", {"ask": depth, "k": k}, how, _deep, adds_to_depth=False)


def larger_k(k: int, depth: int | None) -> Change:
    """Twice the hits, out of `depth` if that matters. It is the one change that must put more in the prompt."""
    how = f"put {2 * k} hits in the prompt, and not {k}"
    how = f"ask for {depth} hits, and {how}" if depth else how
    return Change("raise_k", {"ask": depth or 2 * k, "k": 2 * k}, how, _deep, times_k=2)


def reranking(model: str, depth: int) -> Change:
    """The first hits in a cross-encoder's order."""
    how = f"ask for {depth} hits, and order them by the cross-encoder {model}"
    return Change("rerank", {"model": model, "depth": depth}, how, lambda known: known.sources["rerank"])


def _parts(hits: Ranking, method: str) -> dict[str, float]:
    """By rank, or by score. Scores that only rise are distances; if they do not fall either, ranks stand in."""
    scores = [hit.score for hit in hits if hit.score is not None]
    if scores == sorted(scores):
        scores = [-score for score in scores]
    is_scored = len(scores) == len(hits) > 0 and scores == sorted(scores, reverse=True) and scores[0] > scores[-1]
    if method == "rrf":
        values = [1 / (_RRF_K + rank) for rank in range(1, len(hits) + 1)]
    elif is_scored:
        values = [(score - scores[-1]) / (scores[0] - scores[-1]) for score in scores]
    else:
        values = [1 - rank / len(hits) for rank in range(len(hits))]
    parts: dict[str, float] = {}
    for hit, value in zip(hits, values, strict=True):
        parts.setdefault(hit.id, value)
    return parts


def _fused(method: str, weights: Mapping[str, float], known: Candidates) -> Ranking:
    scores: dict[str, float] = {}
    for name, weight in weights.items():
        for id, part in known.parts.get((name, method), {}).items():
            scores[id] = scores.get(id, 0) + weight * part
    ids = sorted(scores, key=scores.__getitem__, reverse=True)
    # A branch may have hits that a later filter drops.
    allowed = known.by_id if OWN in weights else known.returned
    return [known.by_id[id] for id in ids if id in allowed][: known.result.k]


def _stage(name: str, known: Candidates) -> Ranking:
    stage = known.result.stages.get(name)
    if stage is None:
        return known.result.hits
    return [known.by_id[hit.id] for hit in stage if hit.id in known.returned]


def _deep(known: Candidates) -> Ranking:
    return known.deep


def _distinct(per_document: int | None, known: Candidates) -> Ranking:
    kept: list[Hit] = []
    seen: set[str] = set()
    of_document: dict[str | None, int] = {}
    for hit in known.deep:
        content = " ".join(hit.text.split()) if hit.text else hit.id
        if content in seen or (hit.doc and of_document.get(hit.doc, 0) == per_document):
            continue
        kept.append(hit)
        seen.add(content)
        of_document[hit.doc] = of_document.get(hit.doc, 0) + 1
        if len(kept) == known.result.k:
            break
    return kept


def _with_neighbours(sides: Sequence[int], first: int, at_the_end: bool, known: Candidates) -> Ranking:
    result = known.result
    ids, scope = set(result.ids), result.case.scope
    widened = []
    added: list[Hit] = []
    for rank, hit in enumerate(result.hits):
        widened.append(hit)
        for side in sides if rank < first and result.corpus else ():
            passage = neighbours_of(hit, result.corpus)[side]
            if passage is not None and passage.id not in ids and (not scope or passage.collection in scope):
                ids.add(passage.id)
                added += completed([Hit(passage.id)], result.corpus)
                widened.append(added[-1])
    if at_the_end:
        return [*result.hits[: max(first, result.k - len(added))], *added]
    return widened
