"""The limits in a LangChain runnable and in all that it wraps."""

import inspect
import re
from functools import cache
from typing import Any

from ..settings.values import Options
from .limits import Widening, changed, is_count, place_of
from .wrapping import is_a, parameters_of

_ATTRIBUTES = ("k", "top_k", "top_n", "top_k_results")
# What VectorStore's own methods have.
_DEFAULTS = {"k": 4, "fetch_k": 20}


def widen_runnable(widening: Widening, target: Any, path: str, config: Any, bound: Options) -> Any:
    """The runnable, or a copy with its limits raised. `config` and `bound` are what its wrappers would call it with."""
    if is_a(target, "langchain_core.BaseLanguageModel"):
        # Its top_k is for sampling.
        return target
    # These wrappers answer for any attribute of what they wrap, so they are told by their class.
    if is_a(target, "langchain_core.DynamicRunnable"):
        return _widen_configurable(widening, target, path, config, bound)
    if is_a(target, "langchain_core.RunnableBindingBase"):
        return _widen_binding(widening, target, path, config, bound)

    changes: dict[str, Any] = {}
    if not is_a(target, "langchain_core.RunnableWithFallbacks"):
        changes = _own_changes(widening, target, path, bound)

    def widen_part(part: Any, part_path: str) -> Any:
        if _passes_keywords(target, part):
            return widen_runnable(widening, part, part_path, config, bound)
        return widen_runnable(widening, part, part_path, config, {})

    changes |= widening.parts(target, path, _is_part, widen_part, skip=_idle_parts(target))
    return _with_k_argument(widening, changed(target, changes), path, bound)


def widen_store(widening: Widening, store: Any, arguments: Options) -> tuple[Any, Options]:
    """A vector store and the arguments of its search. Some, such as FAISS, filter only the `fetch_k` nearest."""
    parameter = parameters_of(store.similarity_search).get("fetch_k")
    if arguments.get("filter") is None or parameter is None or not is_count(parameter.default):
        return store, arguments
    fetch_k = widening.before_filter(f"the default fetch_k of {type(store).__name__}", parameter.default)
    return store, {**arguments, "fetch_k": fetch_k}


def store_method(retriever: Any) -> Any:
    """The method of its vector store that a retriever calls."""
    if _is_mmr(retriever):
        return retriever.vectorstore.max_marginal_relevance_search
    return retriever.vectorstore.similarity_search


def _idle_parts(target: Any) -> list[str]:
    """The store retrievers whose limits never apply, since a user's retriever gives them k or uses just their store."""
    names = _parts_given_k(target.__class__)
    return [name for name in names if is_a(getattr(target, name, None), "langchain_core.VectorStoreRetriever")]


@cache
def _parts_given_k(kind: type) -> frozenset[str]:
    try:
        source = inspect.getsource(kind._get_relevant_documents)  # type: ignore[attr-defined]
    except (AttributeError, OSError, TypeError):
        return frozenset()
    return frozenset(re.findall(r"self\.(\w+)\.(?:vectorstore\b|invoke\([^()]*\bk=)", source))


def _with_k_argument(widening: Widening, target: Any, path: str, bound: Options) -> Any:
    """For a retriever whose search has a parameter k: its limit is what is bound to that, or else the default."""
    parameter = _search_parameters(target).get("k")
    if parameter is None:
        return target
    value = bound.get("k", parameter.default)
    if not is_count(value):
        return target
    raised = widening.raised(f"the argument k of {place_of(target, path)}", value)
    if raised == value:
        return target
    return target.bind(k=raised)


def _search_parameters(target: Any) -> dict[str, inspect.Parameter]:
    if not is_a(target, "langchain_core.BaseRetriever"):
        return {}
    return parameters_of(target._get_relevant_documents)


def _is_mmr(retriever: Any) -> bool:
    return bool(getattr(retriever, "search_type", None) == "mmr")


def _is_part(value: object) -> bool:
    kinds = ("Runnable", "BaseDocumentCompressor", "BaseDocumentTransformer")
    return any(is_a(value, f"langchain_core.{kind}") for kind in kinds)


def _passes_keywords(target: Any, part: Any) -> bool:
    if is_a(target, "langchain_core.RunnableWithFallbacks"):
        return True
    if is_a(target, "langchain_core.RunnableSequence"):
        return part is target.first
    return hasattr(target, "base_compressor") and part is getattr(target, "base_retriever", None)


def _widen_configurable(widening: Widening, target: Any, path: str, config: Any, bound: Options) -> Any:
    chosen, config = target.prepare(config)
    widened = widen_runnable(widening, chosen, path, config, bound)
    if widened is chosen:
        return target
    return widened.with_config(configurable=config.get("configurable", {}))


def _widen_binding(widening: Widening, target: Any, path: str, config: Any, bound: Options) -> Any:
    widened = widen_runnable(widening, target.bound, path, target._merge_configs(config), {**target.kwargs, **bound})
    if widened is target.bound:
        return target
    keywords = dict(target.kwargs)
    for name in ("k", "fetch_k") if keywords.get("filter") is not None and not _is_mmr(target.bound) else ("k",):
        if is_count(keywords.get(name)):
            keywords[name] = max(keywords[name], widening.k)
    return changed(target, {"bound": widened, "kwargs": keywords})


def _own_changes(widening: Widening, target: Any, path: str, bound: Options) -> dict[str, Any]:
    parameters = _search_parameters(target)
    if "k" in parameters and is_count(bound.get("k")):
        return {}
    known = len(widening.limits)
    changes: dict[str, Any] = dict(widening.attributes(target, path, _ATTRIBUTES))
    if hasattr(target, "vectorstore") and isinstance(getattr(target, "search_kwargs", None), dict):
        if "kwargs" not in parameters:
            bound = {}
        raised = _store_changes(widening, target, path, bound, has_own_limit=len(widening.limits) > known)
        if raised:
            changes["search_kwargs"] = target.search_kwargs | raised
    return changes


def _store_changes(widening: Widening, target: Any, path: str, bound: Options, has_own_limit: bool) -> dict[str, int]:
    has_filter = (bound.get("filter") or target.search_kwargs.get("filter")) is not None
    filters_late = has_filter and "fetch_k" in parameters_of(store_method(target))
    names = ("k", "fetch_k") if _is_mmr(target) or filters_late else ("k",)
    changes = {}
    for name in names:
        place = f'search_kwargs["{name}"] of {place_of(target, path)}'
        if is_count(bound.get(name)):
            value = bound[name]
            place = f"bind({name}) of {place_of(target, path)}"
        elif is_count(target.search_kwargs.get(name)):
            value = target.search_kwargs[name]
        elif has_own_limit and (name == "k" or _is_mmr(target)):
            continue
        else:
            value = _default(target, name)
        if name == "fetch_k" and _is_mmr(target):
            # More candidates would give another ranking, and MMR takes a second to order a hundred.
            widening.fixed(place, value, is_before_filter=filters_late)
            continue
        raised = widening.raised(place, value) if name == "k" else widening.before_filter(place, value)
        if raised != value:
            changes[name] = raised
    return changes


def _default(retriever: Any, name: str) -> int:
    parameter = parameters_of(store_method(retriever)).get(name)
    if parameter is not None and is_count(parameter.default):
        return int(parameter.default)
    # LangChain's LanceDB store keeps its default there.
    if name == "k" and is_count(getattr(retriever.vectorstore, "limit", None)):
        return int(retriever.vectorstore.limit)
    return _DEFAULTS[name]
