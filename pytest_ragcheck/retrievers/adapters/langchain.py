"""LangChain's vector stores, retrievers, chains and documents.

A vector store is given k. Any other runnable is a tree of wrappers, and a limit may be anywhere in it: in an attribute,
in `search_kwargs`, in a bound argument or in a default. The tree is walked as a call would pass through it, with the
config and the keywords that each wrapper hands on.
"""

import inspect
import re
from functools import cache, partial
from inspect import Parameter
from typing import Any

from ...core.description import BranchKind
from ...core.errors import UserCodeError
from ...settings.values import Options
from . import is_a
from .documents import document_hit
from .fusions import Fusions
from .limits import Adapted, BoundSearch, LimitOverride, changed, is_count, place_of

_ATTRIBUTES = ("k", "top_k", "top_n", "top_k_results")
# What VectorStore's own methods have.
_DEFAULTS = {"k": 4, "fetch_k": 20}
# They moved from langchain to langchain_classic in 1.0.
_FUSIONS = (
    "langchain.EnsembleRetriever",
    "langchain.MergerRetriever",
    "langchain_classic.EnsembleRetriever",
    "langchain_classic.MergerRetriever",
)


def adapt(target: Any) -> Adapted | None:
    """A retriever made of a vector store, a retriever, or any other runnable."""
    if is_a(target, "langchain_core.VectorStore"):
        return Adapted(target, partial(_bind_store, target), accepts=_keywords(target.similarity_search), takes_k=True)
    if not is_a(target, "langchain_core.Runnable"):
        return None
    if _writes_an_answer(target):
        remedy = "name the retriever in it, or the steps up to the one that returns documents"
        raise UserCodeError(
            f"this {type(target).__name__} ends in a language model's answer, not in documents; {remedy}"
        )
    arguments = {"chat_history"} if _is_history_aware(target) else _accepted(target)
    return Adapted(
        target,
        partial(_bind_runnable, target),
        accepts={"config", *arguments},
        children=Fusions(_is_part, _is_retriever, _members, _with_only, _bare, _label).children(target),
        bind_child=lambda alone: partial(_bind_runnable, alone),
    )


def read_hit(item: Any) -> dict[str, Any] | None:
    """The hit's fields, if the item is a Document."""
    if is_a(item, "langchain_core.Document"):
        return document_hit(item.id, item.page_content, item.metadata)
    return None


def _bind_store(store: Any, override: LimitOverride, arguments: Options) -> BoundSearch:
    # Some stores, such as FAISS, filter only the `fetch_k` nearest.
    parameter = _parameters(store.similarity_search).get("fetch_k")
    if arguments.get("filter") is not None and parameter is not None and is_count(parameter.default):
        fetch_k = override.before_filter(f"the default fetch_k of {type(store).__name__}", parameter.default)
        arguments = {**arguments, "fetch_k": fetch_k}
    return partial(_search_store, store, override.k, arguments)


def _search_store(store: Any, k: int, arguments: Options, query: str) -> Any:
    try:
        pairs = store.similarity_search_with_score(query, k=k, **arguments)
    except NotImplementedError:
        return store.similarity_search(query, k=k, **arguments)
    # Some stores give similarities here and some distances; all put the best first.
    if pairs and pairs[0][1] < pairs[-1][1]:
        return [(hit, -score) for hit, score in pairs]
    return pairs


def _bind_runnable(target: Any, override: LimitOverride, arguments: Options) -> BoundSearch:
    config = arguments.get("config")
    bound = {name: value for name, value in arguments.items() if name == "filter"}
    runnable = _raise_limits(override, target, "", config, bound)
    if not _is_history_aware(target):
        return lambda query: runnable.invoke(query, **arguments)
    return lambda query: runnable.invoke({"input": query, "chat_history": arguments.get("chat_history", [])}, config)


def _is_retriever(part: Any) -> bool:
    return is_a(part, "langchain_core.BaseRetriever")


def _members(part: Any) -> list[Any]:
    return list(part.retrievers) if any(is_a(part, name) for name in _FUSIONS) else []


def _with_only(fusion: Any, position: int, retriever: Any) -> Any:
    from langchain_core.runnables import RunnableLambda

    # The others keep their places, since a config may bring a weight for each.
    retrievers: list[Any] = [RunnableLambda(lambda _: [])] * len(fusion.retrievers)
    retrievers[position] = retriever
    return changed(fusion, {"retrievers": retrievers})


def _bare(part: Any) -> Any:
    if is_a(part, "langchain_core.RunnableWithFallbacks"):
        return _bare(part.runnable)
    if _is_retriever(part) and hasattr(part, "base_retriever") and hasattr(part, "base_compressor"):
        return _bare(part.base_retriever)
    return part


def _label(retriever: Any) -> tuple[str, BranchKind | None]:
    if is_a(retriever, "langchain_core.RunnableBindingBase"):
        return _label(retriever.bound)
    if is_a(retriever, "langchain_core.RunnableConfigurableFields"):
        name, kind = _label(retriever.default)
        return name, None if "search_type" in retriever.fields else kind
    if is_a(retriever, "langchain_community.BM25Retriever"):
        return "bm25", BranchKind.FULL_TEXT
    if is_a(retriever, "langchain_core.VectorStoreRetriever"):
        return "vector", BranchKind.VECTOR if retriever.search_type == "similarity" else None
    return type(retriever).__name__, None


def _is_history_aware(runnable: Any) -> bool:
    """Whether create_history_aware_retriever made it. It takes a mapping, and has only its run's name to tell it by."""
    return (
        is_a(runnable, "langchain_core.RunnableBindingBase")
        and runnable.config.get("run_name") == "chat_retriever_chain"
    )


def _writes_an_answer(runnable: Any) -> bool:
    if is_a(runnable, "langchain_core.RunnableBindingBase"):
        return _writes_an_answer(runnable.bound)
    if is_a(runnable, "langchain_core.RunnableWithFallbacks"):
        return _writes_an_answer(runnable.runnable)
    if is_a(runnable, "langchain_core.RunnableSequence"):
        return _writes_an_answer(runnable.last)
    if is_a(runnable, "langchain_core.RunnableAssign"):
        return any(map(_writes_an_answer, runnable.mapper.steps__.values()))
    return is_a(runnable, "langchain_core.BaseLanguageModel") or is_a(runnable, "langchain_core.StrOutputParser")


def _accepted(runnable: Any) -> set[str]:
    """The keywords of `invoke` that reach a search. LangChain drops the others without a word."""
    if is_a(runnable, "langchain_core.RunnableBindingBase"):
        return _accepted(runnable.bound)
    if is_a(runnable, "langchain_core.DynamicRunnable"):
        choices = [runnable.default, *vars(runnable).get("alternatives", {}).values()]
        return set.intersection(*map(_accepted, choices))
    if is_a(runnable, "langchain_core.RunnableWithFallbacks"):
        return set.intersection(*map(_accepted, runnable.runnables))
    if is_a(runnable, "langchain_core.RunnableSequence"):
        return _accepted(runnable.first)
    if is_a(runnable, "langchain_core.RunnableLambda"):
        return _keywords(getattr(runnable, "func", None))
    if not is_a(runnable, "langchain_core.BaseRetriever"):
        return set()
    keywords = _keywords(runnable._get_relevant_documents)
    if "filter" not in keywords:
        return keywords
    if is_a(runnable, "langchain_core.VectorStoreRetriever"):
        return _keywords(_store_method(runnable))
    if hasattr(runnable, "base_retriever") and hasattr(runnable, "base_compressor"):
        return _accepted(runnable.base_retriever)
    return keywords


def _keywords(function: Any) -> set[str]:
    """The keywords that a function names; and `filter`, by LangChain's custom, if it takes **kwargs."""
    names = set()
    for name, parameter in _parameters(function).items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            names.add("filter")
        elif parameter.kind is not Parameter.VAR_POSITIONAL:
            names.add(name)
    return names


def _raise_limits(override: LimitOverride, target: Any, path: str, config: Any, bound: Options) -> Any:
    """The runnable, or a copy with its limits raised. `config` and `bound` are what its wrappers would call it with."""
    if is_a(target, "langchain_core.BaseLanguageModel"):
        # Its top_k is for sampling.
        return target
    # These wrappers answer for any attribute of what they wrap, so they are told by their class.
    if is_a(target, "langchain_core.DynamicRunnable"):
        return _raise_in_configurable(override, target, path, config, bound)
    if is_a(target, "langchain_core.RunnableBindingBase"):
        return _raise_in_binding(override, target, path, config, bound)

    changes: dict[str, Any] = {}
    if not is_a(target, "langchain_core.RunnableWithFallbacks"):
        changes = _own_changes(override, target, path, bound)

    def raise_in_part(part: Any, part_path: str) -> Any:
        return _raise_limits(override, part, part_path, config, bound if _passes_keywords(target, part) else {})

    changes |= override.parts(target, path, _is_part, raise_in_part, skip=_idle_parts(target))
    return _with_k_argument(override, changed(target, changes), path, bound)


def _raise_in_configurable(override: LimitOverride, target: Any, path: str, config: Any, bound: Options) -> Any:
    chosen, config = target.prepare(config)
    raised = _raise_limits(override, chosen, path, config, bound)
    if raised is chosen:
        return target
    return raised.with_config(configurable=config.get("configurable", {}))


def _raise_in_binding(override: LimitOverride, target: Any, path: str, config: Any, bound: Options) -> Any:
    raised = _raise_limits(override, target.bound, path, target._merge_configs(config), {**target.kwargs, **bound})
    if raised is target.bound:
        return target
    keywords = dict(target.kwargs)
    for name in ("k", "fetch_k") if keywords.get("filter") is not None and not _is_mmr(target.bound) else ("k",):
        if is_count(keywords.get(name)):
            keywords[name] = max(keywords[name], override.k)
    return changed(target, {"bound": raised, "kwargs": keywords})


def _own_changes(override: LimitOverride, target: Any, path: str, bound: Options) -> dict[str, Any]:
    parameters = _search_parameters(target)
    if "k" in parameters and is_count(bound.get("k")):
        return {}
    known = len(override.limits)
    changes: dict[str, Any] = dict(override.attributes(target, path, _ATTRIBUTES))
    if hasattr(target, "vectorstore") and isinstance(getattr(target, "search_kwargs", None), dict):
        if "kwargs" not in parameters:
            bound = {}
        raised = _store_changes(override, target, path, bound, has_own_limit=len(override.limits) > known)
        if raised:
            changes["search_kwargs"] = target.search_kwargs | raised
    return changes


def _store_changes(
    override: LimitOverride, target: Any, path: str, bound: Options, has_own_limit: bool
) -> dict[str, int]:
    has_filter = (bound.get("filter") or target.search_kwargs.get("filter")) is not None
    filters_late = has_filter and "fetch_k" in _parameters(_store_method(target))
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
            override.fixed(place, value, is_before_filter=filters_late)
            continue
        raised = override.raised(place, value) if name == "k" else override.before_filter(place, value)
        if raised != value:
            changes[name] = raised
    return changes


def _default(retriever: Any, name: str) -> int:
    parameter = _parameters(_store_method(retriever)).get(name)
    if parameter is not None and is_count(parameter.default):
        return int(parameter.default)
    # LangChain's LanceDB store keeps its default there.
    if name == "k" and is_count(getattr(retriever.vectorstore, "limit", None)):
        return int(retriever.vectorstore.limit)
    return _DEFAULTS[name]


def _with_k_argument(override: LimitOverride, target: Any, path: str, bound: Options) -> Any:
    """The retriever, with k bound if its search has a parameter k whose value or default is too low."""
    parameter = _search_parameters(target).get("k")
    if parameter is None:
        return target
    value = bound.get("k", parameter.default)
    if not is_count(value):
        return target
    raised = override.raised(f"the argument k of {place_of(target, path)}", value)
    if raised == value:
        return target
    return target.bind(k=raised)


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


def _is_part(value: object) -> bool:
    kinds = ("Runnable", "BaseDocumentCompressor", "BaseDocumentTransformer")
    return any(is_a(value, f"langchain_core.{kind}") for kind in kinds)


def _passes_keywords(target: Any, part: Any) -> bool:
    if is_a(target, "langchain_core.RunnableWithFallbacks"):
        return True
    if is_a(target, "langchain_core.RunnableSequence"):
        return part is target.first
    return hasattr(target, "base_compressor") and part is getattr(target, "base_retriever", None)


def _store_method(retriever: Any) -> Any:
    """The method of its vector store that a retriever calls."""
    if _is_mmr(retriever):
        return retriever.vectorstore.max_marginal_relevance_search
    return retriever.vectorstore.similarity_search


def _is_mmr(retriever: Any) -> bool:
    return bool(getattr(retriever, "search_type", None) == "mmr")


def _search_parameters(target: Any) -> dict[str, Parameter]:
    if not is_a(target, "langchain_core.BaseRetriever"):
        return {}
    return _parameters(target._get_relevant_documents)


def _parameters(function: Any) -> dict[str, Parameter]:
    """A function's parameters after the first, which takes the query; none if it does not tell."""
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}
    return dict(list(parameters.items())[1:])
