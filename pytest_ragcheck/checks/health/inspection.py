"""What the built-in health checks work with: the run, the corpus, and a counted way to ask the retriever more."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any, TypeVar

from ...files import display_path
from ...model.branches import Branch
from ...model.cases import Case
from ...model.corpus import Corpus, Passage
from ...model.description import Limit
from ...model.requests import PassedFields, Request, Response
from ...model.verdicts import NotChecked
from ...running.control import Bm25
from ...running.results import Result, completed, errors_in
from ...running.runs import Run
from ...scoring.locating import Locator
from ...settings.options import format_options
from ...settings.values import Options, Settings
from .probes import CheckBroke, ProbeKind, probe_error
from .reach import fields_by_passage, seen_passages

# The most cases that a check runs again.
SAMPLE = 200
# If this many probes in a row meet an error at the start, the rest are not sent.
_FIRST_PROBES = 3

Item = TypeVar("Item")


@dataclass
class ProbeLog:
    """What one check has met so far, besides its findings."""

    # A short hash of each extra call that it needed, so that those which checks share are counted once.
    probes: set[str] = field(default_factory=set)
    # The first error of each kind of probe. Any one fails the check.
    errors: dict[ProbeKind | None, str] = field(default_factory=dict)
    # The parts of the check that were not made, each with the reason.
    missing: list[str] = field(default_factory=list)


class Inspection:
    """The full system's run, as the health checks see it. They share one, and so share their samples and probes."""

    def __init__(self, run: Run, locator: Locator | None, branches: Mapping[str, Branch], settings: Settings) -> None:
        self._run = run
        self._full = run.variant
        self._system = run.variant.system
        self._lancedb = settings.lancedb
        self._off = {name.text for name in settings.health.off}
        self.dataset = run.dataset
        self.profile = self._system.profile
        self.can_search = self._system.can_search
        self.passed = settings.passed
        self.locator = locator
        self.branches = branches
        self.seed = settings.health.seed
        self.k = run.k
        self.deep_k = max(100, 2 * self.k)
        # That of the current check.
        self.log = ProbeLog()

    @cached_property
    def results(self) -> list[Result]:
        """The run's results, less those that met an error."""
        every = self._run.cohort()
        sound = [result for result in every if not result.error]
        if not sound:
            raise NotChecked(f"there is no ranking to look at: {errors_in(every)}")
        return sound

    @cached_property
    def sample(self) -> list[Result]:
        """A seeded sample of the results, each with another request."""
        distinct = {}
        # Where cases share a request, an answerable one comes last and stays.
        for result in sorted(self.results, key=lambda result: not result.case.unanswerable):
            distinct[result.case.request] = result
        return self.shuffled(distinct.values(), lambda result: result.case.id)[:SAMPLE]

    @property
    def corpus(self) -> Corpus:
        """The corpus, for checks that cannot do without it."""
        if self.dataset.corpus is None:
            raise NotChecked("needs the passages; give --rag-corpus")
        return self.dataset.corpus

    @cached_property
    def control(self) -> Bm25 | None:
        """Plain BM25 over the corpus, if there is a corpus and rank-bm25 is installed."""
        if self.dataset.corpus is None or find_spec("rank_bm25") is None:
            return None
        return Bm25(self.dataset.corpus.passages)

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
        for result in self.results:
            ids.update(result.ids)
        return ids

    @cached_property
    def seen_passages(self) -> dict[Passage, list[Case]]:
        """The passages that are some case's gold or hit, each with those cases."""
        return seen_passages(self.results, self.locator or Locator(self.corpus))

    @cached_property
    def fields_by_passage(self) -> dict[Passage, PassedFields]:
        """For each passage that some case's passed fields are known to reach, those fields."""
        return fields_by_passage(self.seen_passages, self.corpus)

    def limits(self) -> list[Limit]:
        """The retriever's own limits, under the passed fields of every case."""
        limits: list[Limit] = []
        for request in {case.passed: case.request for case in self.dataset.cases}.values():
            limits += self._system.limits(request, self._full)
        return list(dict.fromkeys(limits))

    def databases(self) -> dict[str, Any]:
        """The LanceDB folders and tables that the retriever or the settings name."""
        databases = dict(self._system.databases())
        for path in self._lancedb:
            databases[display_path(path)] = path
        return databases

    def require_search(self) -> None:
        """Raise NotChecked for a stored run."""
        self._system.require_search()

    def check_options(self, options: Options) -> None:
        """Raise InputError unless the retriever takes these options."""
        self._system.check(self._full.changed("a probe", options).options)

    def shuffled(self, items: Iterable[Item], name: Callable[[Item], str] = str) -> list[Item]:
        """The items in an order that depends only on the seed and their names."""
        return sorted(items, key=lambda item: _digest((self.seed, name(item))))

    def ask(self, requests: Sequence[Request], options: Options) -> list[Response]:
        """Responses under these options, which may include k. An error is returned, not raised."""
        self.require_search()
        variant = self._full.changed("a probe", options)
        for request in requests:
            if variant != self._full or request not in self._requests_of_cases:
                self._count(request, variant.key)
        responses = self._system.search(requests, variant)
        return [replace(response, hits=completed(response.hits, self.dataset.corpus)) for response in responses]

    def is_off(self, kind: ProbeKind | None) -> bool:
        """Whether the settings turn such probes off."""
        return kind is not None and kind.switch in self._off

    def answered(self, requests: Sequence[Request], options: Options, kind: ProbeKind | None) -> dict[int, Response]:
        """The responses that came, by their request's position. The check goes on with these, but an error fails it.

        Checks share their probes, so one may send a kind that is turned off. An error then only leaves a part missing.
        """
        responses = self.ask(requests[:_FIRST_PROBES], options)
        if not all(response.error for response in responses):
            responses = self.ask(requests, options)
        sound = {}
        for position, response in enumerate(responses):
            if not response.error:
                sound[position] = response
        if len(sound) == len(requests):
            return sound
        if kind is not None and self.is_off(kind):
            self.log.missing.append(f"the part that needs {kind.what}, which the retriever refuses")
        else:
            asked_with = format_options({"k": self.k, **options})
            self.log.errors.setdefault(kind, probe_error(requests, responses, asked_with, kind))
        return sound

    def probe(self, requests: Sequence[Request], options: Options, kind: ProbeKind | None = None) -> list[Response]:
        """A response to every request, for a check that cannot go on with fewer."""
        responses = self.answered(requests, options, kind)
        if len(responses) == len(requests):
            return list(responses.values())
        if kind is not None and self.is_off(kind):
            raise NotChecked(f"needs {kind.what}, which the retriever refuses")
        raise CheckBroke(self.log.errors[kind])

    def rerun(self, results: Sequence[Result], options: Options, kind: ProbeKind | None = None) -> list[Result]:
        """The same cases' results under other options."""
        responses = self.probe([result.case.request for result in results], options, kind)
        k = options.get("k", self.k)
        pairs = zip(results, responses, strict=True)
        return [Result.of(result.case, response, k, self.dataset.corpus) for result, response in pairs]

    def repeat(self, result: Result) -> Response:
        """A second response for the same case, past every cache."""
        self.require_search()
        self._count(result.case.request, "again")
        return self._system.search_again(result.case.request, self._full)

    @cached_property
    def _requests_of_cases(self) -> set[Request]:
        return {case.request for case in self.dataset.cases}

    def _count(self, request: Request, how: str) -> None:
        self.log.probes.add(_digest((request, how)).hex()[:10])


def _digest(value: object) -> bytes:
    return hashlib.sha256(ascii(value).encode()).digest()
