"""LangChain's vector stores, retrievers, chains and documents."""

from inspect import Parameter
from typing import Any

from ..errors import InputError
from ..settings.values import Options
from .documents import document_hit
from .langchain_limits import store_method, widen_runnable, widen_store
from .limits import Widening
from .wrapping import Adapted, is_a, parameters_of


def adapt(target: Any) -> Adapted | None:
    """A vector store, a retriever, or any other runnable."""
    if is_a(target, "langchain_core.VectorStore"):
        return Adapted(
            target,
            _search_store,
            lambda widening, arguments: widen_store(widening, target, arguments),
            accepts=_keywords(target.similarity_search),
            takes_k=True,
        )
    if not is_a(target, "langchain_core.Runnable"):
        return None
    if _writes_an_answer(target):
        remedy = "name the retriever in it, or the steps up to the one that returns documents"
        raise InputError(f"this {type(target).__name__} ends in a language model's answer, not in documents; {remedy}")

    def widen(widening: Widening, arguments: Options) -> Any:
        bound = {name: value for name, value in arguments.items() if name == "filter"}
        return widen_runnable(widening, target, "", arguments.get("config"), bound)

    if _is_history_aware(target):
        return Adapted(target, _invoke_with_history, widen, accepts=("config", "chat_history"))
    return Adapted(target, _invoke, widen, accepts={"config", *_accepted(target)})


def read_hit(item: Any) -> dict[str, Any] | None:
    """A Document."""
    if is_a(item, "langchain_core.Document"):
        return document_hit(item.id, item.page_content, item.metadata)
    return None


def _invoke(runnable: Any, query: str, k: int, arguments: Options) -> Any:
    return runnable.invoke(query, **arguments)


def _is_history_aware(runnable: Any) -> bool:
    """Whether create_history_aware_retriever made it. It takes a mapping, and has only its run's name to tell it by."""
    return (
        is_a(runnable, "langchain_core.RunnableBindingBase")
        and runnable.config.get("run_name") == "chat_retriever_chain"
    )


def _invoke_with_history(runnable: Any, query: str, k: int, arguments: Options) -> Any:
    return runnable.invoke({"input": query, "chat_history": arguments.get("chat_history", [])}, arguments.get("config"))


def _search_store(widened: tuple[Any, Options], query: str, k: int, _: Options) -> Any:
    store, arguments = widened
    try:
        pairs = store.similarity_search_with_score(query, k=k, **arguments)
    except NotImplementedError:
        return store.similarity_search(query, k=k, **arguments)
    # Some stores give similarities here and some distances; all put the best first.
    if pairs and pairs[0][1] < pairs[-1][1]:
        return [(hit, -score) for hit, score in pairs]
    return pairs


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
        return _keywords(store_method(runnable))
    if hasattr(runnable, "base_retriever") and hasattr(runnable, "base_compressor"):
        return _accepted(runnable.base_retriever)
    return keywords


def _keywords(function: Any) -> set[str]:
    """Those that a function names; and `filter`, by LangChain's custom, if it takes any."""
    names = set()
    for name, parameter in parameters_of(function).items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            names.add("filter")
        elif parameter.kind is not Parameter.VAR_POSITIONAL:
            names.add(name)
    return names
