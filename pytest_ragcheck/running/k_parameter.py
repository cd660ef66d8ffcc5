"""Which parameter of a search function takes k, going by names, defaults and annotations."""

import inspect
import re
from collections.abc import Collection
from inspect import Parameter, Signature

from ..readers.values import key_of

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)

# Names that say "this many hits". Of several, the one that comes first here takes k.
_CLEAR_COUNTS = re.findall(
    r"\w+",
    """k top_k topk similarity_top_k top_n topn limit n_results num_results max_results max_num_results
    number_of_results k_results result_count result_limit match_count n_hits num_hits max_hits n_docs num_docs max_docs
    num_documents max_documents num_chunks max_chunks num_passages n_neighbors num_neighbors max_items""",
)
# Names that often do, but may count something else.
_LIKELY_COUNTS = re.findall(r"\w+", "n top hits size count num rows page_size per_page hits_per_page results_per_page")
_COUNTS = [*_CLEAR_COUNTS, *_LIKELY_COUNTS]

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


def second_of(signature: Signature) -> Parameter | None:
    """The parameter that an argument after the query would go to, which may be *args."""
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.kind is Parameter.VAR_POSITIONAL or (position == 1 and parameter.kind in POSITIONAL):
            return parameter
    return None


def k_parameter(signature: Signature, options: Collection[str], bound: Collection[str] = ()) -> Parameter | None:
    """The parameter that takes k, if any can. The user sets `options` for each call, and a partial has set `bound`."""
    named = signature.parameters.get("k")
    if named and named.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY):
        return named
    second = second_of(signature)
    if second and key_of(second.name) in _COUNTS:
        return second

    counts = _counts(signature)
    free = [parameter for parameter in counts if parameter.name not in options and parameter.name not in bound]
    if second is None or _is_no_count(second) or (second.name in options and counts):
        return next(iter(free + counts), None)
    if second.kind in POSITIONAL and second.default is Parameter.empty:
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
        if is_single and key_of(parameter.name) in _COUNTS and not _has_other_type(parameter):
            counts.append(parameter)
    return sorted(counts, key=lambda parameter: _COUNTS.index(key_of(parameter.name)))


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
