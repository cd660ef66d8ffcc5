"""What the built-in health checks work with: the run, the corpus, and a counted way to ask the retriever more."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar, cast

from ...core.corpus import Corpus, Passage
from ...core.description import Branch, Limit
from ...core.files import display_path
from ...core.hits import Hit, Hits, Request, Response
from ...core.verdicts import NotChecked
from ...evaluation.results import Result, completed, errors_in
from ...evaluation.runs import Run
from ...gold.locating import Locator
from ...retrievers.bm25 import Bm25Baseline
from ...retrievers.systems import Variant
from ...settings.options import format_options
from ...settings.values import Options, Settings
from . import CALLS, LANCEDB, OFF, PROBE_OPTIONS, SEED
from .passages import is_usable
from .probes import (
    NEEDS_CASES,
    NEEDS_CORPUS,
    OWN_WORDS,
    TOO_FEW_CALLS,
    WHOLE_TEXT,
    CheckBroke,
    ProbeKind,
    ProbeLog,
    deep_k,
    probe_error,
)

# The most cases that a check runs again.
_SAMPLE = 200
# If this many probes in a row meet an error at the start, the rest are not sent.
_FIRST_PROBES = 3

_Item = TypeVar("_Item")

# Hits stand in for a corpus only if this many have a text of several words.
_FEWEST_HITS_WITH_TEXT = 12


class Prober:
    """The full system's run, as the health checks see it. They share one, and so share their samples and probes."""

    def __init__(
        self,
        run: Run,
        locator: Locator | None,
        branches: Mapping[str, Branch],
        settings: Settings,
        shrinkage: str | None,
    ) -> None:
        self._run = run
        self._full = run.variant
        self._system = run.variant.system
        self._probe_options = settings[PROBE_OPTIONS]
        self._probing = self._full.changed("a probe", self._probe_options)
        self._shared: dict[str, tuple[object, ProbeLog]] = {}
        self._sent: set[str] = set()
        self._off = {name.text for name in settings[OFF]}
        self.settings = settings
        self.has_probe_options = bool(self._probe_options)
        self.dataset = run.dataset
        self.profile = self._system.profile
        self.can_search = self._system.can_search
        self.passed = settings.passed
        self.locator = locator
        # What to say of stale gold, if the corpus has fewer passages than the baseline records.
        self.shrinkage = shrinkage
        self.branches = branches
        self.seed = settings[SEED]
        self.k = run.k
        self.deep_k = deep_k(settings, self.k)
        # The log of the check that is running.
        self.log = ProbeLog()

    @cached_property
    def results(self) -> list[Result]:
        """The run's results, less those that met an error."""
        if not self.dataset.cases:
            raise NotChecked(NEEDS_CASES)
        every = list(self._run)
        sound = [result for result in every if not result.error]
        if not sound:
            raise NotChecked(f"there is no ranking to look at: {errors_in(every)}")
        return sound

    @cached_property
    def any_results(self) -> list[Result]:
        """The run's results that met no error; an empty list in a run with no cases."""
        if not self.dataset.cases:
            return []
        return self.results

    @cached_property
    def sample(self) -> list[Result]:
        """A seeded sample of the results, each with another request. It is empty in a run with no cases."""
        if not self.dataset.cases:
            return []
        distinct = {}
        # Where cases share a request, an answerable one comes last and stays.
        for result in sorted(self.results, key=lambda result: not result.case.unanswerable):
            distinct[result.case.request] = result
        return self.shuffled(distinct.values(), lambda result: result.case.id)[:_SAMPLE]

    @property
    def corpus(self) -> Corpus:
        """The corpus, for checks that cannot do without it."""
        if self.dataset.corpus is None:
            raise NotChecked(NEEDS_CORPUS)
        return self.dataset.corpus

    @cached_property
    def passages(self) -> Corpus:
        """What probes are made of: the corpus or, if there is none, the hits of the cases."""
        if self.dataset.corpus is None:
            return _passages_among(self.results) or self.corpus
        return self.dataset.corpus

    @cached_property
    def bm25(self) -> Bm25Baseline:
        """Plain BM25 over the passages."""
        return Bm25Baseline(self.passages)

    @cached_property
    def known_ids(self) -> int:
        """How many passages there are at least."""
        if self.dataset.corpus is not None:
            return len(self.dataset.corpus)
        return len(self.returned_ids)

    @cached_property
    def returned_ids(self) -> set[str]:
        """The ids of all hits in the results."""
        ids: set[str] = set()
        for result in self.any_results:
            ids.update(result.ids)
        return ids

    def limits(self) -> list[Limit]:
        """The retriever's own limits, under the passed fields of every case."""
        if not self.dataset.cases:
            return list(self.profile.limits)
        limits: list[Limit] = []
        for request in {case.passed: case.request for case in self.dataset.cases}.values():
            limits += self._system.limits(request, self._full)
        return list(dict.fromkeys(limits))

    def databases(self) -> dict[str, Any]:
        """The LanceDB folders and tables that the retriever or the settings name."""
        databases = dict(self._system.databases())
        for path in self.settings[LANCEDB]:
            databases[display_path(path)] = path
        return databases

    def require_search(self) -> None:
        """Raise NotChecked for a stored run."""
        self._system.require_search()

    def check_options(self, options: Options) -> None:
        """Raise InputError unless the retriever takes these options."""
        self._system.check(self._probing.changed("a probe", options).options)

    def shuffled(self, items: Iterable[_Item], name: Callable[[_Item], str] = str) -> list[_Item]:
        """The items in an order that depends only on the seed and their names."""
        return sorted(items, key=lambda item: _digest((self.seed, name(item))))

    def shared(self, name: str, allowance: int, work: Callable[[], _Item]) -> _Item:
        """The result of work that several checks need. It is done once, and what it met counts for each of them."""
        if name not in self._shared:
            own_log = self.log
            log = self.log = ProbeLog(allowance, is_limited=True)
            try:
                self._shared[name] = (work(), log)
            except (NotChecked, CheckBroke) as reason:
                self._shared[name] = (reason, log)
            finally:
                self.log = own_log
        value, log = self._shared[name]
        self.log.add(log)
        if isinstance(value, Exception):
            raise value
        return cast(_Item, value)

    def ask(self, requests: Sequence[Request], options: Options, may_refuse: bool = True) -> list[Response]:
        """Responses under these options, which may include k, to as many requests as the allowance has room for.

        An error is returned, not raised. If the caller takes it that the retriever `may_refuse`, one that turns out to
        be no refusal fails the check.
        """
        self.require_search()
        variant = self._probing.changed("a probe", options)
        allowed = []
        for request in requests:
            is_free = variant == self._full and request in self._requests_of_cases
            if not is_free and not self._spend(_probe_name(request, variant.key)):
                break
            allowed.append(request)
        responses = list(self._system.search(allowed, variant))
        failed = [request for request, response in zip(allowed, responses, strict=True) if response.error]
        if failed and may_refuse and not self._is_a_refusal(failed[0], variant):
            asked_with = format_options({"k": self.k, **self._probe_options, **options})
            self.log.errors.setdefault(None, probe_error(allowed, responses, asked_with, None))
        return responses

    def completed(self, hits: Sequence[Hit]) -> Hits:
        """The hits, with what the corpus knows and they left out."""
        return completed(hits, self.dataset.corpus)

    def is_off(self, kind: ProbeKind | None) -> bool:
        """Whether the settings turn such probes off."""
        return kind is not None and kind.switch in self._off

    def answered(self, requests: Sequence[Request], options: Options, kind: ProbeKind | None) -> dict[int, Response]:
        """The responses that came, by their request's position. The check goes on with these, but an error fails it.

        Checks share their probes, so one may send a kind that is turned off. An error then only leaves a part missing.
        """
        may_refuse = kind is not None and self._may_refuse(kind)
        responses = self.ask(requests[:_FIRST_PROBES], options, may_refuse)
        if not all(response.error for response in responses):
            responses = self.ask(requests, options, may_refuse)
        sound = {}
        for position, response in enumerate(responses):
            if not response.error:
                sound[position] = response
        if len(sound) == len(responses):
            return sound
        if kind is not None and may_refuse:
            self.log.missing.append(f"the part that needs {kind.what}, which the retriever refuses")
        else:
            asked_with = format_options({"k": self.k, **self._probe_options, **options})
            self.log.errors.setdefault(kind, probe_error(requests, responses, asked_with, kind))
        return sound

    def probe(self, requests: Sequence[Request], options: Options, kind: ProbeKind | None = None) -> list[Response]:
        """A response to every request, for a check that cannot go on with fewer."""
        responses = self.answered(requests, options, kind)
        if len(responses) == len(requests):
            return list(responses.values())
        if kind in self.log.errors:
            raise CheckBroke(self.log.errors[kind])
        if kind is not None and self._may_refuse(kind) and self.log.room:
            raise NotChecked(f"needs {kind.what}, which the retriever refuses")
        raise NotChecked(TOO_FEW_CALLS)

    def rerun(self, results: Sequence[Result], options: Options, kind: ProbeKind | None = None) -> list[Result]:
        """The same cases' results under other options. With none, they are what such results are compared with."""
        responses = self.probe([result.case.request for result in results], options, kind)
        k = options.get("k", self.k)
        pairs = zip(results, responses, strict=True)
        return [Result.of(result.case, response, k, self.dataset.corpus) for result, response in pairs]

    def room_to_compare(self, further_calls: int = 1) -> int:
        """How many cases the allowance lets a check ask further times. Under [health] set each needs one call more."""
        return self.log.room // (further_calls + bool(self._probe_options))

    def repeat(self, requests: Sequence[Request], time: int) -> list[Response]:
        """Another response to each probe or case's request, past every cache."""
        self.require_search()
        for request in requests:
            if not self._spend(_probe_name(request, f"time {time}")):
                raise NotChecked(TOO_FEW_CALLS)
        return self._system.search_all_again(requests, self._probing)

    def _spend(self, probe: str) -> bool:
        """Count a probe, unless the observation has no room for it. Built-in checks also stop at [health] calls."""
        if self.log.is_limited:
            if probe not in self._sent and len(self._sent) == self.settings[CALLS]:
                self.log.room = 0
            elif self.log.room:
                self._sent.add(probe)
        return self.log.spend(probe)

    def _is_a_refusal(self, probe: Request, variant: Variant) -> bool:
        """Whether a probe that met an error does so again, while a case is still answered. Each check tries one."""
        if self.log.is_refused is None:
            cases = [result.case.request for result in self.results[:1]] if self.dataset.cases else []
            self.log.is_refused = bool(self._system.search_again(probe, variant).error) and not any(
                self._system.search_again(request, self._full).error for request in cases
            )
        return self.log.is_refused

    def _may_refuse(self, kind: ProbeKind) -> bool:
        """Only a corpus asks for probes made of passages. Without one they are a bonus, and may be left out."""
        return self.is_off(kind) or (self.dataset.corpus is None and kind in (OWN_WORDS, WHOLE_TEXT))

    @cached_property
    def _requests_of_cases(self) -> set[Request]:
        return {case.request for case in self.dataset.cases}


def _passages_among(results: Sequence[Result]) -> Corpus | None:
    """The hits that have a text, as a corpus; None if they are too few."""
    passages = {}
    for result in results:
        for hit in result.hits:
            if hit.text and hit.id not in passages and is_usable(hit.text):
                passages[hit.id] = Passage(hit.id, hit.text, None, hit.doc, hit.collection, hit.page, hit.metadata)
    if len({passage.text for passage in passages.values()}) < _FEWEST_HITS_WITH_TEXT:
        return None
    return Corpus(passages.values())


def _probe_name(request: Request, how: str) -> str:
    return _digest((request, how)).hex()[:10]


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()
