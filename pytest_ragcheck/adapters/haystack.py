"""Haystack's retrievers, pipelines, super components and documents."""

from typing import Any

from ..errors import InputError
from ..settings.values import Options
from .documents import document_hit
from .haystack_graph import (
    document_outputs,
    has_generator,
    is_component,
    is_pipeline,
    open_inputs,
    query_inputs,
    retrieval_part,
)
from .haystack_limits import own_top_k, widen_component, widen_pipeline
from .limits import Widening
from .wrapping import Adapted, is_a


def adapt(target: Any) -> Adapted | None:
    """A pipeline, or a component that takes a text query."""
    if is_pipeline(target):
        return _adapt_pipeline(target, target)
    if not is_component(target):
        return None
    if is_a(target, "haystack._SuperComponent") and has_generator(target):
        return _adapt_pipeline(target, target.pipeline)
    return _adapt_component(target)


def read_hit(item: Any) -> dict[str, Any] | None:
    """A Document."""
    if is_a(item, "haystack.Document"):
        return document_hit(item.id, item.content, item.meta, item.score, item.meta.get("source_id"))
    return None


def _adapt_component(target: Any) -> Adapted:
    name = type(target).__name__
    sockets = target.__haystack_input__._sockets_dict
    queries = query_inputs(sockets)
    if not queries:
        remedy = "wrap it: def search(query, k): return retriever.run(embed(query), top_k=k)['documents']"
        raise InputError(f"{name}.run takes no text query; {remedy}")
    output = _output_of(target)

    def widen(widening: Widening, arguments: Options) -> tuple[Any, dict[str, int]]:
        if "top_k" not in sockets:
            return widen_component(widening, target, ""), {}
        top_k = own_top_k(widening, target, sockets["top_k"], "")
        widened = widen_component(widening, target, "", top_k_is_passed=True)
        if sockets["top_k"].is_mandatory or not widening.limits:
            top_k = widening.k
        if top_k is None:
            return widened, {}
        return widened, {"top_k": top_k}

    def call(widened: tuple[Any, dict[str, int]], query: str, k: int, arguments: Options) -> Any:
        component, limit = widened
        return component.run(**dict.fromkeys(queries, query), **limit, **arguments)[output]

    accepts = set(sockets).difference(queries, ["top_k_per_retriever"])
    return Adapted(target, call, widen, accepts=accepts, takes_k="top_k" in sockets)


def _output_of(component: Any) -> str:
    outputs = document_outputs(component)
    if len(outputs) > 1 and "documents" not in outputs:
        remedy = f"wrap it: def search(query, k): return component.run(query=query)[{outputs[0]!r}]"
        raise InputError(f"{type(component).__name__} returns documents as {' and '.join(outputs)}; {remedy}")
    if len(outputs) == 1:
        return outputs[0]
    return "documents"


def _adapt_pipeline(target: Any, whole: Any) -> Adapted:
    pipeline, last = retrieval_part(whole)
    output = _output_of(pipeline.get_component(last))
    inputs = open_inputs(pipeline)
    queries = {name: query_inputs(sockets) for name, sockets in inputs.items()}
    _check_inputs(inputs, queries, last, output)
    routes = _routes(target, inputs, queries)

    def call(widened: Any, query: str, k: int, arguments: Options) -> Any:
        data: dict[str, dict[str, Any]] = {}
        for name, sockets in inputs.items():
            values: dict[str, Any] = dict.fromkeys(queries[name], query)
            if "top_k" in sockets and sockets["top_k"].is_mandatory:
                values["top_k"] = k
            if values:
                data[name] = values
        for argument, value in arguments.items():
            for name, socket in routes[argument]:
                data.setdefault(name, {})[socket] = value
        return widened.run(data, include_outputs_from={last})[last][output]

    def widen(widening: Widening, arguments: Options) -> Any:
        return widen_pipeline(widening, pipeline, "")

    takes_k = False
    for sockets in inputs.values():
        if "top_k" in sockets and sockets["top_k"].is_mandatory:
            takes_k = True
    notes = []
    left_out = [name for name in whole.graph if name not in pipeline.graph]
    if left_out:
        notes.append(f"the hits are {last}.{output} of the pipeline; not run: {', '.join(left_out)}")
    return Adapted(target, call, widen, accepts=routes, takes_k=takes_k, notes=notes)


def _routes(
    target: Any, inputs: dict[str, dict[str, Any]], queries: dict[str, list[str]]
) -> dict[str, list[tuple[str, str]]]:
    """For each argument, the inputs that get it. A super component's own mapping decides, with any mistake in it."""
    mapping = {"filters": [f"{name}.filters" for name in inputs]}
    if not is_pipeline(target):
        mapping = target.input_mapping
    routes: dict[str, list[tuple[str, str]]] = {}
    for argument, paths in mapping.items():
        for path in paths:
            name, _, socket = path.partition(".")
            if socket in inputs.get(name, ()) and socket not in (*queries[name], "top_k"):
                routes.setdefault(argument, []).append((name, socket))
    return routes


def _check_inputs(inputs: dict[str, dict[str, Any]], queries: dict[str, list[str]], last: str, output: str) -> None:
    remedy = f"wrap it: def search(query, k): return pipeline.run({{...}})[{last!r}][{output!r}]"
    unfilled = []
    for name, sockets in inputs.items():
        for key, socket in sockets.items():
            if socket.is_mandatory and key not in (*queries[name], "top_k", "filters"):
                unfilled.append(f"{name}.{key}")
    if unfilled:
        raise InputError(f"the pipeline needs {', '.join(unfilled)}, and only the query can be given to it; {remedy}")
    if not any(queries.values()):
        raise InputError(f"no input of the pipeline is called query, question or text; {remedy}")
