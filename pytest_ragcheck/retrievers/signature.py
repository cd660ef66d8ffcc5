"""What a search function takes, and so how it is called.

The query goes first. Options, passed fields and the scope go by name. k goes to the parameter that is likeliest to be
the number of hits, going by names, defaults and annotations, so that most functions need no wrapper.
"""

import inspect
import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from inspect import Parameter, Signature
from typing import Any

from ..core.errors import BadValueError, ConflictError, UnknownNameError, UserCodeError, suggest
from ..core.hits import Request
from ..readers.values import key_of
from ..settings.values import Options

FORM = "def search(query: str, k: int) -> list[str]"

_NOT_OPTIONS = ("k", "query", "queries", "scope", "scopes")
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)

# Names that say "this many hits". Of several, the one that comes first here takes k.
_CLEAR_COUNTS = re.findall(
    r"\w+",
    """k top_k topk similarity_top_k top_n topn limit n_results num_results max_results max_num_results
    number_of_results k_results result_count result_limit match_count n_hits num_hits max_hits n_docs num_docs max_docs
    num_documents max_documents num_chunks max_chunks num_passages n_neighbors num_neighbors max_items""",
)
# Names that often do, but may count something else.
_LIKELY_COUNTS = re.findall(r"\w+", "n top hits size count num rows page_size per_page hits_per_page results_per_page")
COUNTS = [*_CLEAR_COUNTS, *_LIKELY_COUNTS]

# As final_k and rerank_top_n do, and fetch_k does not.
_SPEAKS_OF_HITS = re.compile(r"(^|_)(k|n|top|num|count|limit|results?|hits|docs)($|_)")
_SPEAKS_OF_CANDIDATES = re.compile(r"fetch|candidate|pool|initial|first|rrf|retries|probe|list|thread|worker|token")

_OTHER_NAME = re.compile(
    r"""(?!(n|num|max|top)_)(\w+_)?  # chat_history and user_id, but not max_ids
    (filters?|where|expr|scopes?|history|messages|ids?|names?|namespaces?|tenant|user|session|collections?|metadata
    |mode|type|lang|language|locale|threshold|score|weights?|alpha|boost|margin|offset|config|options|settings|params
    |kwargs|callbacks|client|timeout)
    |page|skip|index|table|fields|tags|category|source|context|conversation|where_document
    |db|database|conn|connection|store|vectorstore|retriever|model|engine|rerank|reranker""",
    re.VERBOSE,
)
_OTHER_TYPES = {"str", "bytes", "bool", "float", "dict", "mapping", "list", "sequence", "tuple", "set", "callable"}


class SearchSignature:
    """The parameters of `search`, or of `search_batch`, which takes a list where `search` takes one value."""

    def __init__(self, function: Callable[..., Any], batches: bool, passed: Sequence[str] = ()) -> None:
        self._passed = passed
        self._batches = batches
        self._scope_key = "scopes" if batches else "scope"
        try:
            self._signature = inspect.signature(function)
        except (TypeError, ValueError):
            # Some compiled functions do not tell, and may take anything.
            self._signature = inspect.signature(lambda *args, **kwargs: None)
        self._named = self._names(Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        self._takes_any = bool(self._names(Parameter.VAR_KEYWORD))
        self._second = _second_of(self._signature)
        self._bound = set(function.keywords) if isinstance(function, partial) else set()
        self._wrapper_takes_k = "k" not in self._named and _wrapper_takes_k(function, self._second)
        self._k_parameters: dict[frozenset[str], Parameter] = {}
        self.names_scope = self._scope_key in self._named
        self.takes_scope = self.names_scope or self._takes_any
        # If the cases pass it, no option may set it.
        self.takes_offset = "offset" in self.further_parameters() and "offset" not in passed
        # A request without one of these gives None for it. A batch always has its list for a passed field.
        self._always_given = [name for name in (self._scope_key, *passed) if self._is_required(name)]
        if batches:
            self._always_given += passed

    def further_parameters(self) -> tuple[str, ...]:
        """The keyword arguments that it names, besides the query and the scope."""
        taken = (*self._names(*_POSITIONAL)[:1], self._scope_key, "k")
        return tuple(name for name in self._named if name not in taken)

    def is_default(self, name: str, value: object) -> bool:
        """Whether a call with this option is the same as one without."""
        if name not in self._named:
            return False
        default = self._signature.parameters[name].default
        return type(default) is type(value) and default == value

    def check(self, options: Options, name: str) -> None:
        """Raise InputError unless the function can be called with these options."""
        if not name.startswith("the "):
            name = f"the retriever {name}"
        takes_k = self._k_parameter(options, name)
        allowed = set(self._named) - {*self._names(*_POSITIONAL)[:1], takes_k.name, self._scope_key}
        for key in options:
            if key in _NOT_OPTIONS:
                raise ConflictError(
                    f"{key} is not an option; k is set by --rag-k, and the query and scope by each case"
                )
            if key == takes_k.name and key in self._named:
                raise ConflictError(f"{key} is not an option, since {name} takes k there; set it with --rag-k, or as k")
            if key not in allowed and not self._takes_any:
                remedy = suggest(key, allowed) if allowed else "it takes none; add a keyword argument"
                raise UnknownNameError(f"{name} does not take the option {key!r}; {remedy}")
            self._check_switch(key, options[key], name)
        for key in self._passed:
            if key in options:
                raise ConflictError(f"{key} is both passed from the cases and set as an option; keep one")
            if key not in allowed and (key in self._named or not self._takes_any):
                start = "search_batch(queries" if self._batches else "search(query"
                remedy = f"add a keyword argument, as in def {start}, k, *, {key}=None)"
                raise UnknownNameError(f"{name} does not take the passed field {key!r}; {remedy}")
        args, kwargs = self.arguments([Request("")], 1, options)
        try:
            self._signature.bind(*args, **kwargs)
        except TypeError as error:
            remedy = f"its form is {FORM}, and --rag-set or --rag-pass gives any other argument"
            raise UserCodeError(f"{name} cannot be called ({error}); {remedy}") from None

    def arguments(self, requests: Sequence[Request], k: int, options: Options) -> tuple[list[Any], dict[str, Any]]:
        """The positional and keyword arguments of the call that makes these requests."""
        kwargs = dict(options)
        if self._batches:
            args: list[Any] = [[request.query for request in requests]]
            kwargs.update(self._batch_keywords(requests))
        else:
            args = [requests[0].query]
            kwargs.update(self._keywords(requests[0]))
        takes_k = self._k_parameter(options)
        if takes_k is self._second:
            args.append(k)
        elif takes_k.kind is Parameter.POSITIONAL_ONLY:
            args += [*self._defaults_before(takes_k), k]
        else:
            kwargs[takes_k.name] = k
        return args, kwargs

    def _is_required(self, name: str) -> bool:
        return name in self._named and self._signature.parameters[name].default is Parameter.empty

    def _names(self, *kinds: object) -> list[str]:
        return [name for name, parameter in self._signature.parameters.items() if parameter.kind in kinds]

    def _check_switch(self, key: str, value: object, name: str) -> None:
        """Refuse a text such as "False" for a boolean parameter, since any text is true."""
        if key not in self._named or not isinstance(self._signature.parameters[key].default, bool):
            return
        if isinstance(value, str) and value.lower() in ("false", "no", "off", "none"):
            raise BadValueError(f"{name} would get the text {value!r} for {key}, which is true in Python; write false")

    def _k_parameter(self, options: Options, name: str = "the retriever") -> Parameter:
        keys = frozenset((*options, *self._passed))
        if keys not in self._k_parameters:
            chosen = self._second if self._wrapper_takes_k else _choose_k_parameter(self._signature, keys, self._bound)
            if chosen is None:
                raise UserCodeError(self._nothing_takes_k(name))
            self._k_parameters[keys] = chosen
        return self._k_parameters[keys]

    def _defaults_before(self, last: Parameter) -> list[Any]:
        """The defaults between the query and this parameter. Leaving out a required one makes `check` fail."""
        position = list(self._signature.parameters).index(last.name)
        between = list(self._signature.parameters.values())[1:position]
        return [parameter.default for parameter in between if parameter.default is not Parameter.empty]

    def _nothing_takes_k(self, name: str) -> str:
        reason = "no parameter takes k, the number of hits"
        if self._second:
            reason += f", and {self._second.name!r} is not a count"
        example = "def search(query, k): return yours(query)[:k]"
        if self._batches:
            example = "def search_batch(queries, k): return [hits[:k] for hits in yours(queries)]"
        return f"{name} cannot be called ({reason}); name one k, top_k or limit, or wrap it: {example}"

    def _keywords(self, request: Request) -> dict[str, Any]:
        keywords = dict.fromkeys(self._always_given) | request.arguments()
        if request.scope and self.takes_scope:
            keywords[self._scope_key] = list(request.scope)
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


def _second_of(signature: Signature) -> Parameter | None:
    """The parameter that an argument after the query would go to, which may be *args."""
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.kind is Parameter.VAR_POSITIONAL or (position == 1 and parameter.kind in _POSITIONAL):
            return parameter
    return None


def _choose_k_parameter(
    signature: Signature, options: Collection[str], bound: Collection[str] = ()
) -> Parameter | None:
    """The parameter that takes k, if any can. The user sets `options` for each call, and a partial has set `bound`."""
    named = signature.parameters.get("k")
    if named and named.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
        return named
    second = _second_of(signature)
    if second and key_of(second.name) in COUNTS:
        return second

    counts = _counts(signature)
    free = [parameter for parameter in counts if parameter.name not in options and parameter.name not in bound]
    if second is None or _is_no_count(second) or (second.name in options and counts):
        return next(iter(free + counts), None)
    if second.kind in _POSITIONAL and second.default is Parameter.empty:
        return second
    if _SPEAKS_OF_HITS.search(key_of(second.name)) and not _SPEAKS_OF_CANDIDATES.search(key_of(second.name)):
        return second
    # The second parameter has an unknown name, and may be a count. It gives way only to a better one.
    for parameter in free:
        if key_of(parameter.name) in _CLEAR_COUNTS or second.default is None:
            return parameter
    return second


def _counts(signature: Signature) -> list[Parameter]:
    """The parameters after the query that have a count's name, the likeliest first."""
    counts = []
    for parameter in list(signature.parameters.values())[1:]:
        is_single = parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if is_single and key_of(parameter.name) in COUNTS and not _has_other_type(parameter):
            counts.append(parameter)
    return sorted(counts, key=lambda parameter: COUNTS.index(key_of(parameter.name)))


def _is_no_count(parameter: Parameter) -> bool:
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return False
    return bool(_OTHER_NAME.fullmatch(key_of(parameter.name))) or _has_other_type(parameter)


def _has_other_type(parameter: Parameter) -> bool:
    """Whether the default or the annotation shows that the parameter is not a whole number."""
    types = _outer_types(parameter.annotation)
    if "int" in types:
        return False
    # Any other object may be a sentinel for "not given", which tells nothing.
    return isinstance(parameter.default, bool | float | Collection) or bool(types & _OTHER_TYPES)


def _outer_types(annotation: object) -> set[str]:
    """The names in an annotation, in lower case: `dict[str, int] | None` has dict, and not int."""
    if annotation is Parameter.empty:
        return set()
    if not isinstance(annotation, str):
        annotation = inspect.formatannotation(annotation)
    unwrapped = re.sub(r"\b(Optional|Union|Annotated)\[", "", annotation)
    return set(re.findall(r"\w+", re.sub(r"\[.*\]", "", unwrapped).lower()))


def _wrapper_takes_k(function: Callable[..., Any], second: Parameter | None) -> bool:
    """Whether a decorator takes k after the query, although the signature that it copied has `second` there."""
    if second is None:
        return False
    try:
        own = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return False
    own_second = _second_of(own)
    if own_second is None or own_second.name == second.name:
        return False
    if own_second.kind is Parameter.VAR_POSITIONAL:
        # It passes its arguments on, after one of its own such as a connection.
        return second.name in ("query", "queries")
    return _choose_k_parameter(own, ()) is own_second
