"""Making a framework's retriever return k hits.

Such an object keeps its limits inside: the `k` of a retriever, the `top_n` of a reranker. A `LimitOverride` walks the
object and its parts, notes each limit for the report, and raises those that are under k. It does so on a copy, so the
user's object never changes. `Adapted` makes that walk before each search.
"""

import copy
import inspect
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from inspect import Parameter
from numbers import Integral
from typing import Any, NamedTuple, TypeGuard

from ...core.description import Branch, BranchKind, Description, Limit
from ...core.errors import UnknownNameError, suggest
from ...settings.values import Options

# These are the plugin's to give, or are limits, which no option or case may move unseen.
_NOT_ARGUMENTS = ("self", "query", "k", "top_k", "fetch_k", "run_manager")
# The option that runs one child of a fusion alone. Plain "branch" could be a field of the user's cases.
_BRANCH = "rag_branch"

# Searches for a query, with k and all other arguments already given.
BoundSearch = Callable[[str], Any]


class LimitOverride:
    """One walk through an object and its parts. With no k, it only gathers their limits."""

    def __init__(self, k: int = 0) -> None:
        self.k = k
        self.limits: list[Limit] = []
        self._entered: set[int] = set()

    def raised(self, place: str, value: int, most: int | None = None) -> int:
        """Note a limit, and return the value that it needs. `most` is the number of passages, if that caps it."""
        limit = Limit(place, int(value), can_be_raised=True, is_everything=most is not None and value >= most)
        self.limits.append(limit)
        if limit.is_everything:
            return value
        return max(value, min(self.k, most or self.k))

    def before_filter(self, place: str, value: int) -> int:
        """Note how many candidates are fetched ahead of a filter, and return the value that k needs."""
        self.limits.append(Limit(place, int(value), can_be_raised=True, is_before_filter=True))
        return max(value, self.k)

    def fixed(self, place: str, value: int, is_before_filter: bool = False) -> None:
        """Note a limit that k does not override."""
        self.limits.append(Limit(place, int(value), is_before_filter=is_before_filter))

    def attributes(self, target: Any, path: str, names: Iterable[str], most: int | None = None) -> dict[str, int]:
        """Note the limits that an object keeps under these names, and return the changes that they need."""
        changes = {}
        for name in names:
            place = f"{name} of {place_of(target, path)}"
            attribute = _plain_attribute(target, name)
            if attribute is not None:
                value = self.raised(place, getattr(target, attribute), most)
                if value != getattr(target, attribute):
                    changes[attribute] = value
            elif is_count(getattr(target, name, None)):
                self.fixed(place, getattr(target, name))
        return changes

    def parts(
        self,
        target: Any,
        path: str,
        is_part: Callable[[Any], bool],
        visit: Callable[[Any, str], Any],
        skip: Collection[str] = (),
    ) -> dict[str, Any]:
        """Walk the parts that an object contains, alone or in lists and dicts, and return those that were changed."""
        if id(target) in self._entered:
            return {}
        self._entered.add(id(target))
        fields = {**getattr(target, "__dict__", {}), **(getattr(target, "__pydantic_private__", None) or {})}
        changes = {}
        for name, value in fields.items():
            if name in skip or name.startswith("__"):
                continue
            visited = _each_part(value, step(path, name.strip("_")), is_part, visit)
            if visited is not value:
                changes[name] = visited
        self._entered.remove(id(target))
        return changes


Bind = Callable[[LimitOverride, Options], BoundSearch]


class Child(NamedTuple):
    """One of the retrievers that a fusion joins. `alone` is a copy of the user's object that runs no other."""

    name: str
    kind: BranchKind | None
    alone: Any


class Adapted:
    """A framework's retriever, as an object with `search` and `rag_describe`.

    `bind(override, arguments)` walks the target with the override, and returns a search for `override.k` hits. It is
    also called just to find the limits, so it must not search. `accepts` names the arguments that the target takes.
    Two or more `children` become branches, and `bind_child(child.alone)` is the `bind` of each.
    """

    def __init__(
        self,
        target: object,
        bind: Bind,
        *,
        accepts: Iterable[str] = (),
        takes_k: bool = False,
        notes: Sequence[str] = (),
        children: Sequence[Child] = (),
        bind_child: Callable[[Any], Bind] | None = None,
    ) -> None:
        self._name = type(target).__name__
        self._bind = bind
        self._takes_k = takes_k
        self._notes = notes
        self._branches: dict[str, tuple[BranchKind | None, Bind]] = {}
        if bind_child and len(children) > 1:
            self._branches = {name: (child.kind, bind_child(child.alone)) for name, child in _by_name(children).items()}
            accepts = [*accepts, _BRANCH]

        def search(query: str, k: int, **arguments: Any) -> Any:
            return self.bind(LimitOverride(k), arguments)(query)

        search.__signature__ = _signature(accepts)  # type: ignore[attr-defined]
        self.search = search

    def bind(self, override: LimitOverride, arguments: Options) -> BoundSearch:
        """The search of the branch that the arguments name, or else of the whole target."""
        others = {name: value for name, value in arguments.items() if name != _BRANCH}
        if arguments.get(_BRANCH) is None:
            return self._bind(override, others)
        name = str(arguments[_BRANCH])
        if name not in self._branches:
            raise UnknownNameError(f"{self._name} has no branch {name!r}; {suggest(name, self._branches)}")
        _, bind = self._branches[name]
        return bind(override, others)

    def rag_describe(self, options: Options) -> Description:
        """The name of the target's class, its branches, its limits, and a warning if k does not reach it."""
        limits = self._limits(options)
        notes = list(self._notes)
        if not limits and not self._takes_k:
            remedy = "set its own limit to k, or recall is capped by that limit"
            notes.append(f"k cannot be passed to {self._name}; {remedy}")
        branches = {}
        if options.get(_BRANCH) is None:
            branches = {name: Branch({_BRANCH: name}, kind) for name, (kind, _) in self._branches.items()}
        return Description(
            name=self._name,
            branches=branches,
            notes=notes,
            check=self._check,
            limits=limits,
            limits_under=self._limits,
        )

    def _check(self, options: Options) -> None:
        if _BRANCH in options:
            self._limits(options)

    def _limits(self, options: Options) -> list[Limit]:
        override = LimitOverride()
        self.bind(override, options)
        return override.limits


def is_count(value: object) -> TypeGuard[int]:
    """Whether the value can be a number of hits."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def step(path: str, name: str) -> str:
    """The path to a part, from the user's object."""
    if path:
        return f"{path}.{name}"
    return name


def place_of(target: object, path: str) -> str:
    """An object's class, and where it is in the user's object."""
    if path:
        return f"{type(target).__name__} (at {path})"
    return type(target).__name__


def changed(target: Any, changes: Mapping[str, Any]) -> Any:
    """A shallow copy with these attributes; the object itself if there are none."""
    if not changes:
        return target
    duplicate = copy.copy(target)
    private = getattr(duplicate, "__pydantic_private__", None) or {}
    for name, value in changes.items():
        if name in private:
            private[name] = value
        else:
            # Past any __setattr__, which may refuse, or write to something that the copy shares with the original.
            object.__setattr__(duplicate, name, value)
    return duplicate


def _by_name(children: Sequence[Child]) -> dict[str, Child]:
    """The children by their names. Those that share one are numbered, in their order."""
    totals = Counter(child.name for child in children)
    named = {}
    for child in children:
        name = child.name
        number = 0
        while name in named or totals[name] > 1 or (number and name in totals):
            number += 1
            name = f"{child.name}_{number}"
        named[name] = child
    return named


def _signature(accepts: Iterable[str]) -> inspect.Signature:
    """A signature that names each argument, so that any other is refused. The framework might ignore it."""
    parameters = [Parameter("query", Parameter.POSITIONAL_OR_KEYWORD), Parameter("k", Parameter.POSITIONAL_OR_KEYWORD)]
    for name in sorted(set(accepts).difference(_NOT_ARGUMENTS)):
        if name.isidentifier():
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None))
    return inspect.Signature(parameters)


def _plain_attribute(target: Any, name: str) -> str | None:
    """The name of the plain attribute that stores a limit. A property's setter could reach the user's own objects."""
    for attribute in (name, f"_{name}"):
        is_property = isinstance(inspect.getattr_static(type(target), attribute, None), property)
        if not is_property and is_count(getattr(target, attribute, None)):
            return attribute
    return None


def _each_part(value: Any, path: str, is_part: Callable[[Any], bool], visit: Callable[[Any, str], Any]) -> Any:
    if is_part(value):
        return visit(value, path)
    if type(value) not in (list, tuple, dict) or not value:
        return value
    keys = value if isinstance(value, dict) else range(len(value))
    # The first item tells a few parts from a whole corpus.
    first = value[next(iter(keys))]
    if isinstance(first, tuple) and first:
        first = first[-1]
    if not is_part(first):
        return value
    items = {key: _each_part(value[key], f"{path}[{key!r}]", is_part, visit) for key in keys}
    if all(items[key] is value[key] for key in keys):
        return value
    if isinstance(value, dict):
        return items
    return type(value)(items.values())
