"""One miss, tried against each cause in turn.

The causes that the case's own hits show come first. The rest need further searches: a deeper one, one without the
case's scope or passed fields, and one for the gold's own words. Without --rag-why, only cached responses are used.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from ...core.cases import Gold
from ...core.corpus import Corpus, Passage
from ...core.description import Branch
from ...core.hits import Hit, Request, Response
from ...core.naming import passage_name, passage_with_id
from ...core.verdicts import DEEPER, MissCause, Why
from ...core.wording import clip, count, excerpt, first_few
from ...evaluation.results import Result, completed
from ...evaluation.runs import Run
from ...gold.documents import is_from_document
from ...gold.locating import Locator
from ...gold.mismatches import lacking_field
from ...settings.values import Options
from ..health.passages import is_usable, ways_to_ask
from ..health.probes import DEEP, WHOLE_TEXT, ProbeKind
from .evidence import contains_gold, copy_among, emptied_among, own_queries, part_among
from .steps import Steps, Trail, rank_in

# The most gold entries of one case that are looked for by their own words.
_MOST_LOOKED_FOR = 2


class CachedSearch:
    """Gives one miss its further responses: new ones if it `may_search`, and else those that the run already has."""

    def __init__(self, run: Run, may_search: bool, off: Collection[str]) -> None:
        """`off` names the kinds of probe that the retriever is known to refuse."""
        self._full = run.variant
        self._may_search = may_search
        self._off = off
        # The searches that had a response.
        self.used: set[tuple[Request, str]] = set()
        # The first error that no setting expects.
        self.error: str | None = None

    def ask(self, request: Request, options: Options, kind: ProbeKind | None = None) -> Response | None:
        """The response under these options, which may include k; None if there is none, or it is an error."""
        response = self._response(request, options)
        if response is None or not response.error:
            return response
        if self.error is None and (kind is None or kind.switch not in self._off):
            first_line = response.error.partition("\n")[0]
            self.error = f'{first_line}, for "{excerpt(request.query, 60)}" with k={options.get("k", self._full.k)}'
            if kind is not None:
                self.error += f"; {kind.remedy}"
        return None

    def try_asking(self, request: Request, options: Options) -> Response | None:
        """The response to a request that a sound retriever may refuse, such as one with no tenant; None on an error."""
        response = self._response(request, options)
        if response is None or response.error:
            return None
        return response

    def _response(self, request: Request, options: Options) -> Response | None:
        system = self._full.system
        if not system.can_search:
            return None
        variant = self._full.changed("a search for a miss", options)
        if self._may_search:
            response: Response | None = system.search([request], variant)[0]
        else:
            response = system.known_response(request, variant)
        if response is not None:
            self.used.add((request, variant.key))
        return response


class Inquiry:
    """Finds the first cause that is shown for some gold that is missing from a case's hits."""

    def __init__(
        self,
        result: Result,
        wanted: Sequence[Gold],
        locator: Locator | None,
        search: CachedSearch,
        named_branches: Mapping[str, Branch],
        deep_k: int,
        shrinkage: str | None,
    ) -> None:
        """`shrinkage` is what to say of stale gold, if the corpus has fewer passages than the baseline records."""
        self._shrinkage = shrinkage
        self._result = result
        self._request = result.case.request
        self._k = result.k
        self._wanted = wanted
        self._locator = locator
        self._search = search
        self._named_branches = named_branches
        self._deep_k = deep_k
        self._entries = [entry for entry in wanted if locator is None or locator(entry)]
        # A passage with the gold's text that its own words returned in its place.
        self._copy: Hit | None = None

    def cause(self) -> Why | None:
        """The first cause that is shown; None if none is."""
        if not self._entries:
            message = f"the corpus does not have this gold; {self._shrinkage or 'put it back, or correct the label'}"
            return Why(MissCause.STALE, None, {}, str(self._wanted[0]), message)
        for find in (
            self._duplicate,
            self._cut,
            self._dropped,
            self._filtered,
            self._ranked_low,
            self._filtered_deeper_down,
            self._unreached,
        ):
            why = find()
            if why is not None:
                return why
        return None

    def unknown(self, message: str) -> Why:
        """What is known of a miss whose cause is not."""
        return self._why(MissCause.UNKNOWN, self._entries[0], message)

    @property
    def has_text(self) -> bool:
        """Whether the words of some of the gold are known, and are enough to search for."""
        return any(own_queries(entry, self._passages(entry)) for entry in self._entries)

    def _duplicate(self) -> Why | None:
        for entry in self._entries:
            for leaf in entry.leaves():
                hit = copy_among(self._result.hits, leaf, self._locator)
                if hit is not None and leaf.doc and is_from_document(hit, leaf.doc, self._result.corpus):
                    found = f"{self._name(hit)} has the gold's text, on page {hit.page} and not {leaf.page}"
                    return self._why(MissCause.DUPLICATE, entry, f"{found}; correct the gold, or the hit's page")
                if hit is not None:
                    found = f"{self._name(hit, passage_with_id)} has the gold's text, or nearly"
                    remedy = 'if it answers too, write the gold as {"any": [...]} or as a quote; or remove the copy'
                    return self._why(MissCause.DUPLICATE, entry, f"{found}; {remedy}")
        return None

    def _cut(self) -> Why | None:
        for entry in self._entries:
            for leaf in entry.leaves():
                hit = part_among(self._result.hits, leaf, self._passages(leaf), self._result.corpus)
                if hit is not None:
                    remedy = "let chunks overlap, return their neighbours, or quote no more than the answer"
                    return self._why(MissCause.CUT, entry, f"{self._name(hit)} has a part of the quote; {remedy}")
                hit = emptied_among(self._result.hits, leaf, self._passages(leaf))
                if hit is not None:
                    found = f"{self._name(hit)} is the quote's passage, and came with an empty text"
                    return self._why(MissCause.CUT, entry, f"{found}; return its text")
        return None

    def _dropped(self) -> Why | None:
        dropped = {}
        for entry, trail in self._trails.items():
            stage = trail.dropped_at(self._k)
            if stage is not None:
                dropped[entry] = stage
        if not dropped:
            return None
        # Of several entries, the one that came furthest.
        entry = max(dropped, key=lambda entry: self._position_of(dropped[entry]))
        stage = dropped[entry]
        trail = self._trails[entry]
        return Why(MissCause.DROPPED, stage, trail.ranks, str(entry), self._how_dropped(trail, stage))

    def _how_dropped(self, trail: Trail, stage: str) -> str:
        if not trail.stages:
            lost = "fusion or a later step, such as a reranker or a threshold, took it out"
            return f"it was in the top {self._k} of a branch, and {lost}; return the stages to see which"
        if stage not in trail.stages:
            return f"it was in the top {self._k} of the last stage, and something after that took it out"
        rank = trail.stages[stage]
        if rank is None:
            return f"it was in the top {self._k} until {stage} left it out"
        return f"it was in the top {self._k} until {stage} moved it to rank {rank}"

    def _position_of(self, stage: str) -> int:
        stages = list(self._result.response.stages)
        if stage in stages:
            return stages.index(stage)
        return len(stages)

    def _filtered(self) -> Why | None:
        why = self._found_unfiltered({})
        if why is not None:
            return why
        scope = self._request.scope
        if scope is None or self._locator is None:
            return None
        for entry in self._entries:
            collections = {passage.collection for passage in self._passages(entry)}
            if None not in collections and collections.isdisjoint(scope):
                names = first_few(sorted(map(str, collections)))
                message = f"the gold is in {names}, outside the case's scope; correct one"
                return self._why(MissCause.FILTERED, entry, message)
        return None

    def _ranked_low(self) -> Why | None:
        candidates = {entry: trail.best for entry, trail in self._trails.items() if trail.best}
        if candidates:
            entry = min(candidates, key=candidates.__getitem__)
            return self._why(MissCause.RANKED_LOW, entry, f"it is a candidate, and no step has it in the top {self._k}")
        found = None
        if self._result.response.surplus is not None:
            found = self._best_in((*self._result.response.hits, self._result.response.surplus))
        if found is None and self._deep is not None:
            found = self._best_in(self._deep.hits)
        if found is None:
            return None
        entry, rank = found
        message = f"it is at rank {rank}; rerank more candidates, or raise k"
        if rank <= self._k:
            message = (
                f"a request for {self._deep_k} has it at rank {rank}, so the top depends on k; fetch more, then cut"
            )
        return Why(MissCause.RANKED_LOW, None, {**self._trails[entry].ranks, DEEPER: rank}, str(entry), message)

    def _filtered_deeper_down(self) -> Why | None:
        if self._deep is None:
            return None
        return self._found_unfiltered({"k": self._deep_k})

    def _unreached(self) -> Why | None:
        """The cause for gold that no request returned: `unmatched` if its own words find it, and else `not_indexed`."""
        absent = []
        with_words = [entry for entry in self._entries if own_queries(entry, self._passages(entry))]
        for entry in with_words[:_MOST_LOOKED_FOR]:
            is_indexed = self._is_found_by_own_words(entry, self._request)
            if is_indexed is None:
                return None
            if is_indexed:
                return self._unmatched(entry)
            absent.append(entry)
        if not absent:
            return None
        return self._out_of_reach(absent[0])

    def _out_of_reach(self, entry: Gold) -> Why:
        """The cause for an entry that its own words do not find under the case's scope and fields."""
        for request in _wider_requests(self._request):
            if self._is_found_by_own_words(entry, request):
                found = f"its own words find it only without {_left_out(self._request, request)}"
                return self._why(MissCause.FILTERED, entry, f"{found}; check that, and the gold's metadata")
        if self._copy is None and not self._own_words_find_a_hit():
            seen = "its own words do not find it, but nor do those of a hit that was just returned"
            return self._why(MissCause.UNKNOWN, entry, f"{seen}; see the health check self_retrieval")
        message = "its own words do not find it; look at the ingest"
        if self._copy is not None:
            found = f"its own words find its text only under the id {clip(self._copy.id, 200)}"
            message = f"{found}; keep the corpus's ids at the ingest, or write the gold as a quote"
        widest = Request(self._request.query)
        if widest != self._request and widest not in _wider_answers(self._request, {}, self._search):
            message += f", and at {_left_out(self._request, widest)}, without which the retriever gives nothing"
        return self._why(MissCause.NOT_INDEXED, entry, message)

    def _own_words_find_a_hit(self) -> bool:
        """The control: a hit is known to be indexed. If its own words do not find it either, a miss shows nothing."""
        hit = next((hit for hit in self._result.hits if is_usable(hit.text or "")), None)
        if hit is None:
            return True
        corpus = self._result.corpus
        for query, kind in ways_to_ask(hit.text or "").items():
            response = self._search.ask(self._request._replace(query=query), {}, kind)
            if response is None:
                return True
            if any(each.id == hit.id or each.text == hit.text for each in completed(response.hits, corpus)):
                return True
            if kind is WHOLE_TEXT:
                break
        return False

    def _unmatched(self, entry: Gold) -> Why | None:
        if self._deep is None:
            return None
        returned = len(self._deep.hits)
        if returned < self._deep_k:
            reach = f"a request for {self._deep_k} got only {count(returned, 'hit')}, and not this one"
            remedy = "a threshold or a cut-off may have removed it"
        else:
            reach = f"it is not among this query's top {returned}"
            remedy = "look at the query's wording, and at the model"
        if not self._result.response.stages:
            remedy += "; return the stages to see if some step had it"
        return self._why(MissCause.UNMATCHED, entry, f"its own words find it, but {reach}; {remedy}")

    def _is_found_by_own_words(self, entry: Gold, request: Request) -> bool | None:
        """Whether a query made of the entry's words returns it under this request; None if that cannot be told."""
        passages = self._passages(entry)
        options = {}
        if self._deep is not None:
            options = {"k": self._deep_k}
        for query, kind in own_queries(entry, passages):
            asked = request._replace(query=query)
            if request == self._request:
                response = self._search.ask(asked, options, kind)
            else:
                response = self._search.try_asking(asked, options)
            if response is None:
                return None
            hits = completed(response.hits, self._result.corpus, self._result.case)
            for ranking in (hits, *response.branches.values(), *response.stages.values()):
                if contains_gold(ranking, entry, passages, self._result.corpus):
                    return True
            for leaf in entry.leaves():
                self._copy = self._copy or copy_among(hits[: self._k], leaf, self._locator)
            if lacking_field([entry], hits):
                return None
        return False

    def _found_unfiltered(self, options: Options) -> Why | None:
        for request, response in _wider_answers(self._request, options, self._search).items():
            found = self._best_in(response.hits)
            if found is not None:
                entry, rank = found
                where = f"without {_left_out(self._request, request)} it is at rank {rank}"
                return self._why(MissCause.FILTERED, entry, f"{where}; check that, and the gold's metadata")
        return None

    def _best_in(self, hits: Sequence[Hit]) -> tuple[Gold, int] | None:
        ranks = {}
        for entry in self._entries:
            rank = rank_in(hits, entry, self._result)
            if rank is not None:
                ranks[entry] = rank
        return min(ranks.items(), key=lambda item: item[1], default=None)

    @cached_property
    def _deep(self) -> Response | None:
        return self._search.ask(self._request, {"k": self._deep_k}, DEEP)

    @cached_property
    def _trails(self) -> dict[Gold, Trail]:
        branches = self._result.response.branches or self._branches_alone()
        steps = Steps(self._result, branches)
        return {entry: steps.trail_of(entry) for entry in self._entries}

    def _branches_alone(self) -> dict[str, Sequence[Hit]]:
        """The hits of each branch that the settings name, as deep as they can be had."""
        branches: dict[str, Sequence[Hit]] = {}
        for name, branch in self._named_branches.items():
            response = self._search.try_asking(self._request, {**branch.options, "k": self._deep_k})
            if response is None:
                response = self._search.ask(self._request, branch.options)
            if response is not None:
                branches[name] = response.hits
        return branches

    def _passages(self, entry: Gold) -> Sequence[Passage]:
        if self._locator is None:
            return ()
        return self._locator(entry)

    def _name(self, hit: Hit, name: Callable[[Hit, Corpus | None], str] = passage_name) -> str:
        return f"{name(hit, self._result.corpus)}, at rank {self._result.hits.index(hit) + 1},"

    def _why(self, cause: MissCause, entry: Gold, message: str) -> Why:
        return Why(cause, None, self._trails[entry].ranks, str(entry), message)


def _wider_requests(request: Request) -> list[Request]:
    """The request without its scope and passed fields and then, since a retriever may need one, without each."""
    wider = [Request(request.query)]
    if request.scope and request.fields:
        wider.append(request.unscoped())
    for field in request.fields:
        wider.append(request._replace(fields=tuple(each for each in request.fields if each != field)))
    return [each for each in dict.fromkeys(wider) if each != request]


def _wider_answers(request: Request, options: Options, search: CachedSearch) -> dict[Request, Response]:
    """The wider requests that got hits. Once the widest has, the others could show no more."""
    answers = {}
    for wider in _wider_requests(request):
        response = search.try_asking(wider, options)
        if response is not None and response.hits:
            answers[wider] = response
            if wider == Request(request.query):
                break
    return answers


def _left_out(request: Request, wider: Request) -> str:
    """What the wider request leaves out, in words such as "the case's scope and tenant"."""
    names = [field[0] for field in request.fields if field not in wider.fields]
    if request.scope and not wider.scope:
        names.insert(0, "scope")
    return f"the case's {' and '.join(names)}"
