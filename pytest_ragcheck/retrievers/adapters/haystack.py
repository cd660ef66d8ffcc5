"""Haystack's retrievers, pipelines, super components and documents.

Reading a Haystack pipeline: where the query goes in, and where the documents come out.

The limits in a Haystack component or pipeline.
"""

import re
from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from ...settings.values import Options
from .limits import LimitOverride, changed, is_count, place_of, step
from .wrapping import Adapted, document_hit, is_a

_DOCUMENTS = re.compile(r"[lL]ist\[[\w.]*\bDocument\]")


def is_pipeline(value: object) -> bool:
    """Whether the value is a pipeline, sync or async."""
    return is_a(value, "haystack.PipelineBase")


def is_component(value: object) -> bool:
    """Whether the value is an instance of a class with @component."""
    return hasattr(type(value), "run") and hasattr(value, "__haystack_input__")


def query_inputs(sockets: Mapping[str, Any]) -> list[str]:
    """Those of a component's inputs that get the query. An embedder calls it text."""
    names = []
    for name, socket in sockets.items():
        if name == "query" or (name in ("text", "question") and socket.is_mandatory):
            names.append(name)
    return names


def document_outputs(component: Any) -> list[str]:
    """The outputs that are lists of documents."""
    names = []
    for name, socket in component.__haystack_output__._sockets_dict.items():
        if _DOCUMENTS.search(str(socket.type)) or (name == "documents" and socket.type is list):
            names.append(name)
    return names


def open_inputs(pipeline: Any) -> dict[str, dict[str, Any]]:
    """For each component, the inputs that no other feeds."""
    inputs = {}
    for name, node in pipeline.graph.nodes.items():
        inputs[name] = {key: socket for key, socket in node["input_sockets"].items() if not socket.senders}
    return inputs


def has_generator(component: Any) -> bool:
    """Whether the component is a generator, or holds one."""
    if "replies" in component.__haystack_output__._sockets_dict or type(component).__name__.endswith("Generator"):
        return True
    for name, value in vars(component).items():
        if name.startswith("__"):
            continue
        if is_pipeline(value) and any(has_generator(part) for _, part in value.walk()):
            return True
        if is_component(value) and has_generator(value):
            return True
    return False


def retrieval_part(pipeline: Any) -> tuple[Any, str]:
    """The pipeline up to the last component that returns documents, and that component's name."""
    graph = pipeline.graph
    sources = [name for name, component in pipeline.walk() if document_outputs(component)]
    earlier: set[str] = set()
    for name in sources:
        earlier |= _ancestors(graph, name) - {name}
    ends = [name for name in sources if name not in earlier]
    if len(ends) != 1:
        raise InputError(_no_single_end(ends or sources))

    (last,) = ends
    needed = _ancestors(graph, last) | {last}
    generators = sorted(name for name in needed if has_generator(pipeline.get_component(name)))
    if generators:
        remedy = f"to run it all the same, wrap it: {_wrapper(last)}"
        raise InputError(f"the documents of {last} depend on the generator in {generators[0]}; {remedy}")
    if len(needed) == len(graph):
        return pipeline, last
    part = graph.copy()
    part.remove_nodes_from(set(graph) - needed)
    return changed(pipeline, {"graph": part}), last


def _no_single_end(names: list[str]) -> str:
    if not names:
        return f"no component of the pipeline returns a list of documents; wrap it: {_wrapper('retriever')}"
    found = f"the pipeline's documents could be those of {' or '.join(names)}"
    return f"{found}; join them with a DocumentJoiner, or wrap it: {_wrapper(names[0])}"


def _wrapper(name: str) -> str:
    return (
        f"def search(query, k): return pipeline.run({{...}}, include_outputs_from={{{name!r}}})[{name!r}]['documents']"
    )


def _ancestors(graph: Any, name: str) -> set[str]:
    found: set[str] = set()
    waiting = [name]
    while waiting:
        for sender in graph.predecessors(waiting.pop()):
            if sender not in found:
                found.add(sender)
                waiting.append(sender)
    return found


def own_top_k(widening: LimitOverride, component: Any, socket: Any, path: str) -> int | None:
    """Note the limit of a component whose `run` takes top_k, and give the value to pass if it is too low."""
    if socket.is_mandatory or socket.senders:
        return None
    for value in (socket.default_value, getattr(component, "top_k", None), getattr(component, "_top_k", None)):
        if is_count(value):
            raised = widening.raised(f"top_k of {place_of(component, path)}", value)
            if raised == value:
                return None
            return raised
    return None


def widen_component(widening: LimitOverride, component: Any, path: str, top_k_is_passed: bool = False) -> Any:
    """The component, or a copy with the limits raised that it and its parts keep as attributes."""
    names = ["top_k_per_retriever"]
    if not top_k_is_passed:
        names.append("top_k")
    changes: dict[str, Any] = dict(widening.attributes(component, path, names))

    def widen_part(part: Any, part_path: str) -> Any:
        if is_pipeline(part):
            return widen_pipeline(widening, part, part_path)
        return widen_component(widening, part, part_path)

    # That limit takes the place of each retriever's own.
    if not is_count(getattr(component, "top_k_per_retriever", None)):
        changes |= widening.parts(component, path, _is_part, widen_part)
    if changes and hasattr(component, "warm_up"):
        # Or each copy would load the model again.
        component.warm_up()
    return changed(component, changes)


def widen_pipeline(widening: LimitOverride, pipeline: Any, path: str) -> Any:
    """The pipeline, or a copy with the limits of its components raised."""
    changes: dict[str, dict[str, Any]] = {}
    for name, node in pipeline.graph.nodes.items():
        sockets = node["input_sockets"]
        if "top_k" in sockets:
            top_k = own_top_k(widening, node["instance"], sockets["top_k"], step(path, name))
            if top_k is not None:
                # A pipeline passes an input's default in the call.
                socket = changed(sockets["top_k"], {"default_value": top_k})
                changes[name] = {"input_sockets": sockets | {"top_k": socket}}
        widened = widen_component(widening, node["instance"], step(path, name), top_k_is_passed="top_k" in sockets)
        if widened is not node["instance"]:
            changes.setdefault(name, {})["instance"] = widened
    if not changes:
        return pipeline
    graph = pipeline.graph.copy()
    for name, fields in changes.items():
        graph.nodes[name].update(fields)
    return changed(pipeline, {"graph": graph})


def _is_part(value: object) -> bool:
    return is_pipeline(value) or is_component(value)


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

    def widen(widening: LimitOverride, arguments: Options) -> tuple[Any, dict[str, int]]:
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

    def widen(widening: LimitOverride, arguments: Options) -> Any:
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
