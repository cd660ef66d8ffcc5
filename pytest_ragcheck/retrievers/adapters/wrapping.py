"""Knowing another library's object by its class, and wrapping it as a retriever.

The documents of RAG frameworks as hits. All have a text and metadata, and make up an id if the user gave none.

What the adapters of stores share. A reply is all that a store's client returns for one call.
"""

import hashlib
import inspect
import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import Parameter
from typing import Any

from ...core.description import Description, Limit
from ...core.errors import InputError
from ...core.hits import ALL_DOCS, ALL_IDS
from ...core.wording import count
from ...gold.documents import looks_made_up
from ...gold.names import is_same_document
from ...readers.field_paths import page_in
from ...settings.values import Options
from .limits import LimitOverride

# These are the plugin's to give, or are limits, which no option or case may move unseen.
_NOT_ARGUMENTS = ("self", "query", "k", "top_k", "fetch_k", "run_manager")


def is_a(value: object, name: str) -> bool:
    """Whether the value's class, or one of its bases, is "top_package.Name"."""
    return name in _lineage(value.__class__)  # type: ignore[arg-type,unused-ignore]


@cache
def _lineage(kind: type) -> frozenset[str]:
    names = set()
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        names.add(f"{package}.{base.__name__}")
    return frozenset(names)


def parameters_of(function: Any) -> dict[str, Parameter]:
    """A function's parameters after the first, which takes the query; none if it does not tell."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}
    return dict(list(parameters.items())[1:])


class Adapted:
    """A library's retriever. It is called as it is, unless some limit in it is under k.

    `widen(widening, arguments)` returns the object, or a copy with such limits raised.
    `call(widened, query, k, arguments)` searches that. `accepts` names the arguments that the library's call takes.
    """

    def __init__(
        self,
        target: object,
        call: Callable[[Any, str, int, Options], Any],
        widen: Callable[[LimitOverride, Options], Any] | None = None,
        *,
        accepts: Iterable[str] = (),
        takes_k: bool = False,
        notes: Sequence[str] = (),
    ) -> None:
        self._name = type(target).__name__
        self._widen = widen
        self._takes_k = takes_k
        self._notes = tuple(notes)

        def search(query: str, k: int, **arguments: Any) -> Any:
            widened = target
            if widen is not None:
                widened = widen(LimitOverride(k), arguments)
            return call(widened, query, k, arguments)

        search.__signature__ = _signature(accepts)  # type: ignore[attr-defined]
        self.search = search

    def rag_describe(self, options: Options) -> Description:
        """The name of the library's class, its limits, and a warning if k does not reach it."""
        limits = self._limits(options)
        notes = list(self._notes)
        if not limits and not self._takes_k:
            notes.append(
                f"k cannot be passed to {self._name}; set its own limit to k, or recall is capped by that limit"
            )
        return Description(name=self._name, notes=notes, limits=limits, limits_under=self._limits)

    def _limits(self, options: Options) -> list[Limit]:
        widening = LimitOverride()
        if self._widen is not None:
            self._widen(widening, options)
        return widening.limits


def _signature(accepts: Iterable[str]) -> inspect.Signature:
    """It names each argument, so that any other is refused before the run, where the library might ignore it."""
    parameters = [Parameter("query", Parameter.POSITIONAL_OR_KEYWORD), Parameter("k", Parameter.POSITIONAL_OR_KEYWORD)]
    for name in sorted(set(accepts).difference(_NOT_ARGUMENTS)):
        if name.isidentifier():
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None))
    return inspect.Signature(parameters)


MADE_ID = re.compile(r"#[0-9a-f]{10}$")


def document_hit(
    id: str | None, text: str | None, meta: Mapping[str, Any], score: object = None, source: object = None
) -> dict[str, Any]:
    """A hit. Where it has several ids, or its document several names, the cases and the corpus choose later."""
    names = _given_names(meta, source)
    metadata = dict(meta)
    if id is None:
        id = meta.get("id")
    elif looks_made_up(str(id)) and meta.get("id") is not None:
        # Nothing shows whether the library made up a UUID or the user chose it.
        metadata[ALL_IDS] = [str(meta["id"]), str(id)]
        id = meta["id"]
    if id is None:
        id = made_id(next(iter(names), None), text or "")
    docs = document_names(meta, source)
    if len(docs) > 1:
        metadata[ALL_DOCS] = docs
    return {
        "id": id,
        "score": score,
        "text": text,
        "doc": next(iter(docs), None),
        "collection": meta.get("collection"),
        "page": page_in(meta),
        "metadata": metadata,
    }


def made_id(doc: str | None, text: str) -> str:
    """The id of a hit or a passage that has none, from its document and a hash of its text."""
    digest = hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
    return f"{doc or ''}#{digest[:10]}"


def document_names(meta: Mapping[str, Any], source: object = None) -> list[str]:
    """The names of a hit's document, the likeliest first. One that is only the end of another gives way to it."""
    given = _given_names(meta, source)
    path = _as_name(meta.get("file_path"))
    if path and given[0].startswith(f"{path}_part_"):
        # LlamaIndex's filename_as_id names each page or section, not the file.
        given.insert(0, path)
    names = []
    for name in given:
        fullest = max((other for other in given if is_same_document(name, other)), key=len)
        if fullest not in names:
            names.append(fullest)
    if meta.get("doc") is not None and given and given[0] != names[0]:
        # The user wrote this one for us.
        names.insert(0, given[0])
    return names


def _given_names(meta: Mapping[str, Any], source: object) -> list[str]:
    chosen = None
    if source is not None and not looks_made_up(str(source)):
        chosen = source
    names = []
    for value in (meta.get("doc"), chosen, meta.get("source"), meta.get("file_name"), meta.get("file_path"), source):
        name = _as_name(value)
        if name:
            names.append(name)
    return names


def _as_name(value: object) -> str | None:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if value is None or isinstance(value, bool | list | tuple | Mapping):
        return None
    if isinstance(value, float):
        if not value.is_integer():
            return None
        value = int(value)
    return str(value)


@dataclass(frozen=True)
class Rows:
    """The hits or passages of a reply, and what it says of those that it leaves out."""

    items: Iterable[Any]
    # How many the store has for this request, if it says so.
    total: int | None = None
    # Whether there is a further page, if it says so.
    has_more: bool | None = None


def has_only(reply: Any, keys: Collection[str]) -> bool:
    """Whether this is a mapping with no value under any other key, which might be its scores, its texts or an error."""
    return isinstance(reply, Mapping) and all(key in keys or value is None for key, value in reply.items())


def only_ranking(rankings: Sequence[Any], what: str) -> Any:
    """The one ranking of a reply that could hold those of many queries."""
    if len(rankings) != 1:
        remedy = "search for one query, or return this from search_batch"
        raise InputError(f"{what} holds the hits of {count(len(rankings), 'query')}; {remedy}")
    return rankings[0]


def as_scores(values: Sequence[float]) -> list[float]:
    """The numbers of an engine that puts the best first, under any metric. If they rise, they are distances."""
    if values and values[0] < values[-1]:
        return [0.0 - value for value in values]
    return list(values)
