"""A system, which is a named retriever, and its variants."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..model.cases import Case
from ..model.description import Limit
from ..model.requests import Request, Response
from ..model.verdicts import NotChecked
from ..settings.values import Options
from .profile import Profile
from .store import Key, Store


@dataclass(frozen=True)
class Variant:
    """One way to run a system: the full system, an ablation, a branch, a sweep point or a rival."""

    name: str = field(compare=False)
    system: "System"
    k: int
    options: Options

    @cached_property
    def key(self) -> str:
        """The same text for variants that ask the same of a system, in any process."""
        try:
            return json.dumps([self.k, self.options], sort_keys=True, default=_state)
        except (TypeError, ValueError):
            # Some option is a mapping whose keys JSON cannot hold or sort.
            return repr([self.k, sorted(self.options.items())])

    def changed(self, name: str, options: Options) -> "Variant":
        """Another variant of the system: this one with some options changed, which may include `k`."""
        merged = {**self.options, **options}
        k = merged.pop("k", self.k)
        return Variant(name, self.system, k, merged)


def _state(option: object) -> str:
    """An object's repr may stay the same while the object is changed."""
    return repr((option, getattr(option, "__dict__", None)))


class System:
    """A named retriever, and the responses that it has given in this run.

    By itself it has only those in its store. That is all that xdist's controller knows of a fixture's retriever, which
    lives in the workers. LiveSystem and StoredSystem can also respond.
    """

    # Whether it can be asked for more than the cases: with other options, with probes, or a second time.
    can_search = True

    def __init__(self, profile: Profile, store: Store) -> None:
        self.profile = profile
        self._store = store

    @property
    def in_bulk(self) -> bool:
        """Whether many cases are better asked for together than each when it is needed."""
        return False

    @property
    def retries(self) -> int:
        """How often a call was repeated so far."""
        return self._store.retries

    def known(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response | None]:
        """The responses that it has already given. Nothing is retrieved."""
        return [self.known_response(case.request, variant) for case in cases]

    def known_response(self, request: Request, variant: Variant) -> Response | None:
        """Its response to this request, if it has given one."""
        return self._store.get(self._key(request, variant))

    def respond(self, cases: Sequence[Case], variant: Variant) -> Sequence[Response]:
        """A response for each case."""
        return self.search([case.request for case in cases], variant)

    def search(self, requests: Sequence[Request], variant: Variant) -> Sequence[Response]:
        """A response to each request. None is retrieved twice."""
        raise self._cannot_search()

    def search_again(self, request: Request, variant: Variant, timed: bool = False) -> Response:
        """Ask past the store and whatever the retriever remembers."""
        raise self._cannot_search()

    def search_all_again(self, requests: Sequence[Request], variant: Variant) -> list[Response]:
        """As `search_again`, for each of some different requests."""
        return [self.search_again(request, variant) for request in requests]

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
        """The limits that hold for this request."""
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
