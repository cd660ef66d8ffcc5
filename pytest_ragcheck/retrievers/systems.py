"""Systems, which are named retrievers, and their variants.

A `System` is what checks and reports ask for responses, whether it calls a retriever or reads a stored run. A `Variant`
is one way to run it: a k and some options. Its `Profile` is what is known of it before it is asked anything.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TextIO

from ..core.cases import Case
from ..core.corpus import Corpus, Passage
from ..core.description import Branch, Limit
from ..core.hits import Request, Response
from ..core.verdicts import NotChecked
from ..settings.values import Options
from .cache import Key, ResponseCache


class System:
    """A named retriever, and the responses that it has given in this run.

    This base class only reads the cache. That is all that xdist's controller can do with a fixture's retriever, which
    lives in the workers. LiveSystem and StoredSystem can also respond.
    """

    # Whether it can be asked for more than the cases: with other options, with probes, or a second time.
    can_search = True
    # Whether it can tell a query that returned nothing from one that it does not have.
    shows_abstention = True
    # Where it shows the progress of long work.
    progress: TextIO | None = None

    def __init__(self, profile: Profile, cache: ResponseCache) -> None:
        self.profile = profile
        self._cache = cache

    @property
    def in_bulk(self) -> bool:
        """Whether many cases are better asked for together than each when it is needed."""
        return False

    @property
    def retries(self) -> int:
        """How often a call was repeated so far."""
        return self._cache.retries

    @property
    def outage(self) -> str | None:
        """The message of the Outage that it has raised, if it has."""
        return None

    def watch(self, others: Sequence[Request], variant: Variant) -> None:
        """From now on, raise Outage if its first searches fail, and these other requests do too."""

    def known(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response | None]:
        """The responses that it has already given. Nothing is retrieved."""
        return [self.known_response(case.request, variant) for case in cases]

    def known_response(self, request: Request, variant: Variant) -> Response | None:
        """Its response to this request, if it has given one."""
        return self._cache.get(self._key(request, variant))

    def respond(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """A response for each case."""
        return self.search([case.request for case in cases], variant)

    def respond_once(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """A response for each case, which is not kept, and shows no progress."""
        return self.respond(cases, variant)

    def search(self, requests: Sequence[Request], variant: Variant) -> Sequence[Response]:
        """A response to each request. No request is retrieved twice."""
        raise self._cannot_search()

    def search_again(self, request: Request, variant: Variant, timed: bool = False) -> Response:
        """The response from a new call, past the cache and whatever the retriever remembers."""
        return self.search_all_again([request], variant, timed)[0]

    def search_all_again(self, requests: Sequence[Request], variant: Variant, timed: bool = False) -> list[Response]:
        """The response to each of some different requests, from a new call of its own."""
        raise self._cannot_search()

    def require_search(self) -> None:
        """Raise NotChecked unless it can search."""
        if not self.can_search:
            raise self._cannot_search()

    def check(self, options: Options) -> None:
        """Raise InputError if it would refuse these options."""

    def is_default(self, name: str, value: object) -> bool:
        """Whether it is known to use this value for the option when it is given none."""
        return False

    def prepare(self, options: Options) -> None:
        """Do slow work ahead of the first search with these options."""

    def limits(self, request: Request, variant: Variant) -> Sequence[Limit]:
        """The limits that apply to this request."""
        return self.profile.limits

    def databases(self) -> Mapping[str, Any]:
        """The LanceDB folders or tables that it tells of, by a name to show."""
        return {}

    def _key(self, request: Request, variant: Variant) -> Key:
        # Requests that differ only in a scope which the retriever never sees are one request.
        if request.scope and not self.profile.takes_scope:
            request = request.unscoped()
        return request, variant.key

    def _cannot_search(self) -> NotChecked:
        return NotChecked(f"needs to ask more than {self.profile.name} holds; give a retriever")


@dataclass(frozen=True)
class Variant:
    """One way to run a system: the full system, an ablation, a branch, a sweep point or a rival."""

    name: str = field(compare=False)
    system: System
    k: int
    options: Options

    @cached_property
    def key(self) -> str:
        """The same text for variants that ask the same of a system, in any process."""
        try:
            return json.dumps([self.k, self.options], sort_keys=True, default=_state)
        except (TypeError, ValueError):
            # Some option is a mapping whose keys JSON cannot write or sort.
            return repr([self.k, sorted(self.options.items())])

    def changed(self, name: str, options: Options) -> Variant:
        """Another variant of the system: this one with some options changed, which may include `k`."""
        merged = {**self.options, **options}
        k = merged.pop("k", self.k)
        return Variant(name, self.system, k, merged)


class DefaultCorpus:
    """The passages that a retriever can supply if the user gave none. They are read once, and only when asked for."""

    def __init__(self, read: Callable[[], Corpus | None] | None = None, known: Corpus | None = None) -> None:
        self._read = read
        self.known = known

    def get(self) -> Corpus | None:
        """The passages, if there are any."""
        if self._read is not None:
            self.known = self._read()
            self._read = None
        return self.known


@dataclass(frozen=True)
class Profile:
    """The facts of a retriever's signature and description. Unlike the retriever, they can cross to another process."""

    name: str
    # Whether a scope reaches the retriever, and whether it has a parameter of that name, not just **kwargs.
    takes_scope: bool = False
    names_scope: bool = False
    # Whether it has a parameter named offset, not just **kwargs, so that {"offset": 10} asks for a later page.
    takes_offset: bool = False
    corpus: Corpus | None = None
    branches: Mapping[str, Branch] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # The keyword arguments that its search names, besides the query, k and the scope.
    parameters: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    default_corpus: DefaultCorpus = field(default_factory=DefaultCorpus, compare=False, repr=False)

    def to_json(self) -> dict[str, Any]:
        """The profile as plain data."""
        data = dict(vars(self))
        data["branches"] = {name: vars(branch) for name, branch in self.branches.items()}
        data["limits"] = [vars(limit) for limit in self.limits]
        data["corpus"] = _corpus_to_json(self.corpus)
        data["default_corpus"] = _corpus_to_json(self.default_corpus.known)
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Profile:
        """The profile that `to_json` wrote."""
        values = dict(data)
        values["corpus"] = _corpus_from_json(data["corpus"])
        values["default_corpus"] = DefaultCorpus(known=_corpus_from_json(data["default_corpus"]))
        values["branches"] = {name: Branch(**fields) for name, fields in data["branches"].items()}
        values["limits"] = tuple(Limit(**fields) for fields in data["limits"])
        for key in ("notes", "parameters"):
            values[key] = tuple(data[key])
        return cls(**values)


def _state(option: object) -> str:
    """An option's repr and attributes. Its repr alone may stay the same while the object is changed."""
    return repr((option, getattr(option, "__dict__", None)))


def _corpus_to_json(corpus: Corpus | None) -> list[dict[str, Any]] | None:
    if corpus is None:
        return None
    return [passage.to_json() | {"metadata": passage.metadata} for passage in corpus]


def _corpus_from_json(passages: list[dict[str, Any]] | None) -> Corpus | None:
    if passages is None:
        return None
    return Corpus(Passage(**fields) for fields in passages)
