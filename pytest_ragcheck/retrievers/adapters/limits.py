"""Finding the limits in a library's object, and raising those that are under k on a copy."""

import copy
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from numbers import Integral
from typing import Any, TypeGuard

from ...core.description import Limit


def is_count(value: object) -> TypeGuard[int]:
    """Whether the value can be a number of hits."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


class LimitOverride:
    """One walk through an object and its parts. With no k, it only gathers their limits."""

    def __init__(self, k: int = 0) -> None:
        self.k = k
        self.limits: list[Limit] = []
        self._entered: set[int] = set()

    def raised(self, place: str, value: int, most: int | None = None) -> int:
        """Note a limit, and give the value that it needs. `most` is the number of passages, if more cannot be asked."""
        limit = Limit(place, int(value), can_be_raised=True, is_everything=most is not None and value >= most)
        self.limits.append(limit)
        if limit.is_everything:
            return value
        return max(value, min(self.k, most or self.k))

    def before_filter(self, place: str, value: int) -> int:
        """Note how many candidates are fetched ahead of a filter, and give the value that k needs."""
        self.limits.append(Limit(place, int(value), can_be_raised=True, is_before_filter=True))
        return max(value, self.k)

    def fixed(self, place: str, value: int, is_before_filter: bool = False) -> None:
        """Note a limit that k does not override."""
        self.limits.append(Limit(place, int(value), is_before_filter=is_before_filter))

    def attributes(self, target: Any, path: str, names: Iterable[str], most: int | None = None) -> dict[str, int]:
        """Note the limits that an object keeps under these names, and give the changes that they need."""
        changes = {}
        for name in names:
            place = f"{name} of {place_of(target, path)}"
            holder = _holder(target, name)
            if holder is not None:
                value = self.raised(place, getattr(target, holder), most)
                if value != getattr(target, holder):
                    changes[holder] = value
            elif is_count(getattr(target, name, None)):
                self.fixed(place, getattr(target, name))
        return changes

    def parts(
        self,
        target: Any,
        path: str,
        is_part: Callable[[Any], bool],
        widen: Callable[[Any, str], Any],
        skip: Collection[str] = (),
    ) -> dict[str, Any]:
        """Walk the parts that an object holds, alone or in lists and dicts, and give those that had to be changed."""
        if id(target) in self._entered:
            return {}
        self._entered.add(id(target))
        fields = {**getattr(target, "__dict__", {}), **(getattr(target, "__pydantic_private__", None) or {})}
        changes = {}
        for name, value in fields.items():
            if name in skip or name.startswith("__"):
                continue
            widened = _each_part(value, step(path, name.strip("_")), is_part, widen)
            if widened is not value:
                changes[name] = widened
        self._entered.remove(id(target))
        return changes


def step(path: str, name: str) -> str:
    """The path to a part, from the user's object."""
    if path:
        return f"{path}.{name}"
    return name


def place_of(target: object, path: str) -> str:
    """An object's class, and where it stands in the user's object."""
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


def _holder(target: Any, name: str) -> str | None:
    """The plain attribute that holds a limit. A property's setter could reach the user's own objects."""
    for holder in (name, f"_{name}"):
        is_property = isinstance(inspect.getattr_static(type(target), holder, None), property)
        if not is_property and is_count(getattr(target, holder, None)):
            return holder
    return None


def _each_part(value: Any, path: str, is_part: Callable[[Any], bool], widen: Callable[[Any, str], Any]) -> Any:
    if is_part(value):
        return widen(value, path)
    if type(value) not in (list, tuple, dict) or not value:
        return value
    keys = value if isinstance(value, dict) else range(len(value))
    # The first item tells a few parts from a whole corpus.
    first = value[next(iter(keys))]
    if isinstance(first, tuple) and first:
        first = first[-1]
    if not is_part(first):
        return value
    items = {key: _each_part(value[key], f"{path}[{key!r}]", is_part, widen) for key in keys}
    if all(items[key] is value[key] for key in keys):
        return value
    if isinstance(value, dict):
        return items
    return type(value)(items.values())
