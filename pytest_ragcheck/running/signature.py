"""What a search function takes, and so how it is called."""

import inspect
from collections.abc import Callable, Sequence
from inspect import Parameter
from typing import Any

from ..errors import InputError, suggest
from ..model.requests import Request
from ..settings.values import Options

FORM = "def search(query: str, k: int) -> list[str]"

_NOT_OPTIONS = ("k", "query", "queries", "scope", "scopes")


class SearchSignature:
    """The parameters of `search`, or of `search_batch`, which takes a list where `search` takes one value."""

    def __init__(self, function: Callable[..., Any], batches: bool) -> None:
        self._batches = batches
        self._scope_key = "scopes" if batches else "scope"
        try:
            self._signature = inspect.signature(function)
        except (TypeError, ValueError):
            # Some compiled functions do not tell, and may take anything.
            self._signature = inspect.signature(lambda *args, **kwargs: None)
        positional = self._names(Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        named = self._names(Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        self._takes_any = bool(self._names(Parameter.VAR_KEYWORD))
        self._k_by_name = "k" in named and positional[1:2] != ["k"]
        filled = positional[:2]
        if self._k_by_name:
            filled = positional[:1]
        self._options = set(named) - {*filled, "k", self._scope_key}
        self.names_scope = self._scope_key in named
        self.takes_scope = self.names_scope or self._takes_any
        self._needs_scope = self.names_scope and self._signature.parameters[self._scope_key].default is Parameter.empty

    def _names(self, *kinds: object) -> list[str]:
        return [name for name, parameter in self._signature.parameters.items() if parameter.kind in kinds]

    def check(self, options: Options, name: str) -> None:
        """Raise InputError unless the function can be called with these options."""
        if not name.startswith("the "):
            name = f"the retriever {name}"
        for key in options:
            if key in _NOT_OPTIONS:
                raise InputError(f"{key} is not an option; k is set by --rag-k, and the query and scope by each case")
            if key not in self._options and not self._takes_any:
                remedy = "it takes none; add a keyword argument"
                if self._options:
                    remedy = suggest(key, self._options)
                raise InputError(f"{name} does not take the option {key!r}; {remedy}")
        args, kwargs = self.arguments([Request("")], 1, options)
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            remedy = f"its form is {FORM}, and --rag-set gives any other argument"
            raise InputError(f"{name} cannot be called ({error}); {remedy}") from None

    def arguments(self, requests: Sequence[Request], k: int, options: Options) -> tuple[list[Any], dict[str, Any]]:
        """The positional and keyword arguments of the call that makes these requests."""
        kwargs = dict(options)
        if self._batches:
            args: list[Any] = [[request.query for request in requests]]
            kwargs.update(self._batch_keywords(requests))
        else:
            args = [requests[0].query]
            kwargs.update(self._keywords(requests[0]))
        if self._k_by_name:
            kwargs["k"] = k
        else:
            args.append(k)
        return args, kwargs

    def _keywords(self, request: Request) -> dict[str, Any]:
        keywords = request.arguments()
        if request.scope and self.takes_scope:
            keywords[self._scope_key] = list(request.scope)
        elif self._needs_scope:
            keywords[self._scope_key] = None
        return keywords

    def _batch_keywords(self, requests: Sequence[Request]) -> dict[str, list[Any]]:
        """Each keyword that any request has, as a list with a value or None for each request."""
        columns: dict[str, list[Any]] = {}
        for position, request in enumerate(requests):
            for name, value in self._keywords(request).items():
                if name not in columns:
                    columns[name] = [None] * len(requests)
                columns[name][position] = value
        return columns
