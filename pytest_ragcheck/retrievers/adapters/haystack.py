"""Haystack's retrievers, pipelines, super components and documents.

A pipeline is a graph of components. The query goes into each open input that takes one, and the hits come from the last
component that returns documents. What follows that component, such as a generator, is not run. A branch is the
pipeline up to one of the components whose documents are joined.
"""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from ...core.description import BranchKind
from ...core.errors import AmbiguousError, UserCodeError
from ...settings.values import Options
from . import is_a
from .documents import document_hit
from .limits import Adapted, Bind, BoundSearch, Child, LimitOverride, changed, is_count, place_of, step

_DOCUMENTS = re.compile(r"[lL]ist\[[\w.]*\bDocument\]")


def adapt(target: Any) -> Adapted | None:
    """A retriever made of a pipeline, or of a component that takes a text query."""
    if _is_pipeline(target):
        return _adapt_pipeline(target, target)
    if not _is_component(target):
        return None
    if is_a(target, "haystack._SuperComponent") and _has_generator(target):
        return _adapt_pipeline(target, target.pipeline)
    return _adapt_component(target)


def read_hit(item: Any) -> dict[str, Any] | None:
    """The hit's fields, if the item is a Document."""
    if is_a(item, "haystack.Document"):
        return document_hit(item.id, item.content, item.meta, item.score, item.meta.get("source_id"))
    return None


def _adapt_component(target: Any) -> Adapted:
    name = type(target).__name__
    sockets = target.__haystack_input__._sockets_dict
    queries = _query_inputs(sockets)
    if not queries:
        remedy = "wrap it: def search(query, k): return retriever.run(embed(query), top_k=k)['documents']"
        raise UserCodeError(f"{name}.run takes no text query; {remedy}")
    output = _output_of(target)

    def bind(override: LimitOverride, arguments: Options) -> BoundSearch:
        top_k = None
        if "top_k" in sockets:
            top_k = _own_top_k(override, target, sockets["top_k"], "")
        component = _raise_in_component(override, target, "", top_k_is_passed="top_k" in sockets)
        if _needs_top_k(sockets) or ("top_k" in sockets and not override.limits):
            top_k = override.k
        if top_k is not None:
            arguments = {**arguments, "top_k": top_k}
        return lambda query: component.run(**dict.fromkeys(queries, query), **arguments)[output]

    accepts = set(sockets).difference(queries, ["top_k_per_retriever"])
    children = _children_of(target)
    return Adapted(target, bind, accepts=accepts, takes_k="top_k" in sockets, children=children, bind_child=_bind_child)


def _bind_child(component: Any) -> Bind:
    bind = _adapt_component(component).bind
    # That argument of a MultiRetriever names children that the copy does not have.
    return lambda override, given: bind(override, {key: given[key] for key in given if key != "active_retrievers"})


def _adapt_pipeline(target: Any, whole: Any) -> Adapted:
    pipeline, last = _retrieval_part(whole)
    output = _output_of(pipeline.get_component(last))
    inputs = _open_inputs(pipeline)
    queries = {name: _query_inputs(sockets) for name, sockets in inputs.items()}
    _check_inputs(inputs, queries, last, output)
    routes = _routes(target, inputs, queries)

    def run(raised: Any, k: int, arguments: Options, query: str) -> Any:
        data: dict[str, dict[str, Any]] = {}
        for name, sockets in inputs.items():
            values: dict[str, Any] = dict.fromkeys(queries[name], query)
            if _needs_top_k(sockets):
                values["top_k"] = k
            if values:
                data[name] = values
        for argument, value in arguments.items():
            for name, socket in routes.get(argument, ()):
                data.setdefault(name, {})[socket] = value
        return raised.run(data, include_outputs_from={last})[last][output]

    def bind(override: LimitOverride, arguments: Options) -> BoundSearch:
        return partial(run, _raise_in_pipeline(override, pipeline, ""), override.k, arguments)

    takes_k = any(map(_needs_top_k, inputs.values()))
    notes = []
    left_out = [name for name in whole.graph if name not in pipeline.graph]
    if left_out:
        notes.append(f"the hits are {last}.{output} of the pipeline; not run: {', '.join(left_out)}")
    return Adapted(
        target,
        bind,
        accepts=routes,
        takes_k=takes_k,
        notes=notes,
        children=_children_in(pipeline, last),
        bind_child=lambda alone: _adapt_pipeline(target, alone).bind,
    )


def _children_of(component: Any) -> list[Child]:
    """The children of a MultiRetriever, or of the fusion in a super component."""
    children = []
    if is_a(component, "haystack.MultiRetriever"):
        for name, retriever in component.retrievers.items():
            # With no top_k of its own, it leaves the child's scores as they are.
            changes: dict[str, Any] = {"retrievers": {name: retriever}, "join_mode": "concatenate", "top_k": None}
            if _is_component(retriever) and "top_k" in retriever.__haystack_input__._sockets_dict:
                # Any limit is raised to k, and the child is then given it.
                changes["top_k_per_retriever"] = component.top_k_per_retriever or 1
            children.append(Child(name, _kind(retriever), changed(component, changes)))
    elif is_a(component, "haystack._SuperComponent") and len(_document_outputs(component)) == 1:
        output = _output_of(component)
        (path,) = (path for path, name in component.output_mapping.items() if name == output)
        for child in _children_in(component.pipeline, path.partition(".")[0]):
            graph = child.alone.graph
            (last,) = (name for name in graph if not graph.out_degree(name))
            outputs = {f"{last}.{_output_of(child.alone.get_component(last))}": output}
            inputs = {}
            for argument, paths in component.input_mapping.items():
                inputs[argument] = [each for each in paths if each.partition(".")[0] in graph]
            changes = {"pipeline": child.alone, "input_mapping": inputs, "output_mapping": outputs}
            children.append(child._replace(alone=changed(component, changes)))
    return children


def _children_in(pipeline: Any, name: str) -> list[Child]:
    """The children of the fusion that this component is, or gets its documents from."""
    from networkx import is_directed_acyclic_graph  # type: ignore[import-untyped]

    part = _up_to(pipeline, name)
    graph = part.graph
    if not is_directed_acyclic_graph(graph) or any(_may_route(graph, each) for each in graph if each != name):
        return []
    component = part.get_component(name)
    feeds = [(sender, edge) for sender, _, edge in graph.in_edges(name, data=True)]
    feeds = [(sender, edge) for sender, edge in feeds if _DOCUMENTS.search(str(edge["from_socket"].type))]
    children = []
    if not feeds:
        if any(edge["to_socket"].name == "active_retrievers" for _, _, edge in graph.in_edges(name, data=True)):
            return []
        for child in _children_of(component):
            alone = graph.copy()
            alone.nodes[name]["instance"] = child.alone
            children.append(child._replace(alone=changed(part, {"graph": alone})))
        return children
    # A retriever that is given documents returns others, and a filter must not be left out.
    if type(component).__name__.endswith("Retriever") or "filters" in graph.nodes[name]["input_sockets"]:
        return []
    if len(feeds) == 1:
        return _children_in(part, feeds[0][0])
    if len({edge["to_socket"].name for _, edge in feeds}) > 1:
        return []
    for sender, _ in feeds:
        alone = _up_to(part, sender)
        # Documents that do not depend on the query, such as pinned ones, are no search.
        if any(map(_query_inputs, _open_inputs(alone).values())):
            children += _children_in(part, sender) or [Child(sender, _kind(part.get_component(sender)), alone)]
    return children


def _may_route(graph: Any, name: str) -> bool:
    """Whether the component may send a query, or documents, one way and not another."""
    component = graph.nodes[name]["instance"]
    outputs = {edge["from_socket"].name for _, _, edge in graph.out_edges(name, data=True)}
    return type(component).__name__.endswith("Router") or len(outputs.union(_document_outputs(component))) > 1


def _kind(component: Any) -> BranchKind | None:
    if is_a(component, "haystack.TextEmbeddingRetriever"):
        return _kind(component.retriever)
    if is_a(component, "haystack.InMemoryBM25Retriever"):
        return BranchKind.FULL_TEXT
    # Scaled scores look like cosines, and are not.
    if is_a(component, "haystack.InMemoryEmbeddingRetriever") and not component.scale_score:
        return BranchKind.VECTOR
    return None


def _open_inputs(pipeline: Any) -> dict[str, dict[str, Any]]:
    """For each component, the inputs that no other feeds."""
    inputs = {}
    for name, node in pipeline.graph.nodes.items():
        inputs[name] = {key: socket for key, socket in node["input_sockets"].items() if not socket.senders}
    return inputs


def _retrieval_part(pipeline: Any) -> tuple[Any, str]:
    """The pipeline up to the last component that returns documents, and that component's name."""
    # Haystack's pipelines are built on NetworkX.
    from networkx import ancestors

    graph = pipeline.graph
    sources = [name for name, component in pipeline.walk() if _document_outputs(component)]
    if not sources:
        remedy = f"wrap it: {_wrapper('retriever')}"
        raise UserCodeError(f"no component of the pipeline returns a list of documents; {remedy}")
    earlier = {ancestor for name in sources for ancestor in ancestors(graph, name)}
    # In a loop, each of them comes before another.
    ends = [name for name in sources if name not in earlier] or sources
    if len(ends) != 1:
        found = f"the pipeline's documents could be those of {' or '.join(ends)}"
        remedy = f"join them with a DocumentJoiner, or wrap it: {_wrapper(ends[0])}"
        raise AmbiguousError(f"{found}; {remedy}")

    (last,) = ends
    part = _up_to(pipeline, last)
    generators = sorted(name for name in part.graph if _has_generator(pipeline.get_component(name)))
    if generators:
        remedy = f"to run it all the same, wrap it: {_wrapper(last)}"
        raise UserCodeError(f"the documents of {last} depend on the generator in {generators[0]}; {remedy}")
    return part, last


def _up_to(pipeline: Any, last: str) -> Any:
    """The pipeline, or a copy with only this component and those that it depends on."""
    from networkx import ancestors

    graph = pipeline.graph
    needed = ancestors(graph, last) | {last}
    if len(needed) == len(graph):
        return pipeline
    part = graph.copy()
    part.remove_nodes_from(set(graph) - needed)
    return changed(pipeline, {"graph": part})


def _wrapper(name: str) -> str:
    return (
        f"def search(query, k): return pipeline.run({{...}}, include_outputs_from={{{name!r}}})[{name!r}]['documents']"
    )


def _routes(
    target: Any, inputs: dict[str, dict[str, Any]], queries: dict[str, list[str]]
) -> dict[str, list[tuple[str, str]]]:
    """For each argument, the inputs that get it. A super component's own mapping decides, with any mistake in it."""
    mapping = {"filters": [f"{name}.filters" for name in inputs]}
    if not _is_pipeline(target):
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
        raise UserCodeError(
            f"the pipeline needs {', '.join(unfilled)}, and only the query can be given to it; {remedy}"
        )
    if not any(queries.values()):
        raise UserCodeError(f"no input of the pipeline is called query, question or text; {remedy}")


def _raise_in_pipeline(override: LimitOverride, pipeline: Any, path: str) -> Any:
    """The pipeline, or a copy with the limits of its components raised."""
    changes: dict[str, dict[str, Any]] = {}
    for name, node in pipeline.graph.nodes.items():
        sockets = node["input_sockets"]
        if "top_k" in sockets:
            top_k = _own_top_k(override, node["instance"], sockets["top_k"], step(path, name))
            if top_k is not None:
                # A pipeline passes an input's default in the call.
                socket = changed(sockets["top_k"], {"default_value": top_k})
                changes[name] = {"input_sockets": sockets | {"top_k": socket}}
        raised = _raise_in_component(override, node["instance"], step(path, name), top_k_is_passed="top_k" in sockets)
        if raised is not node["instance"]:
            changes.setdefault(name, {})["instance"] = raised
    if not changes:
        return pipeline
    graph = pipeline.graph.copy()
    for name, fields in changes.items():
        graph.nodes[name].update(fields)
    return changed(pipeline, {"graph": graph})


def _raise_in_component(override: LimitOverride, component: Any, path: str, top_k_is_passed: bool = False) -> Any:
    """The component, or a copy with the limits raised that it and its parts keep as attributes."""
    names = ["top_k_per_retriever"]
    if not top_k_is_passed:
        names.append("top_k")
    changes: dict[str, Any] = dict(override.attributes(component, path, names))

    def raise_in_part(part: Any, part_path: str) -> Any:
        if _is_pipeline(part):
            return _raise_in_pipeline(override, part, part_path)
        return _raise_in_component(override, part, part_path)

    # That limit takes the place of each retriever's own.
    if not is_count(getattr(component, "top_k_per_retriever", None)):
        changes |= override.parts(component, path, _is_part, raise_in_part)
    if changes and hasattr(component, "warm_up"):
        # Or each copy would load the model again.
        component.warm_up()
    return changed(component, changes)


def _own_top_k(override: LimitOverride, component: Any, socket: Any, path: str) -> int | None:
    """Note the limit of a component whose `run` takes top_k, and return the value to pass if it is too low."""
    if socket.is_mandatory or socket.senders:
        return None
    for value in (socket.default_value, getattr(component, "top_k", None), getattr(component, "_top_k", None)):
        if is_count(value):
            raised = override.raised(f"top_k of {place_of(component, path)}", value)
            return None if raised == value else raised
    return None


def _query_inputs(sockets: Mapping[str, Any]) -> list[str]:
    """The names of a component's inputs that get the query. An embedder calls it text."""
    names = []
    for name, socket in sockets.items():
        if name == "query" or (name in ("text", "question") and socket.is_mandatory):
            names.append(name)
    return names


def _needs_top_k(sockets: Mapping[str, Any]) -> bool:
    return "top_k" in sockets and sockets["top_k"].is_mandatory


def _document_outputs(component: Any) -> list[str]:
    """The outputs that are lists of documents."""
    names = []
    for name, socket in component.__haystack_output__._sockets_dict.items():
        if _DOCUMENTS.search(str(socket.type)) or (name == "documents" and socket.type is list):
            names.append(name)
    return names


def _output_of(component: Any) -> str:
    outputs = _document_outputs(component)
    if len(outputs) > 1 and "documents" not in outputs:
        remedy = f"wrap it: def search(query, k): return component.run(query=query)[{outputs[0]!r}]"
        raise AmbiguousError(f"{type(component).__name__} returns documents as {' and '.join(outputs)}; {remedy}")
    if len(outputs) == 1:
        return outputs[0]
    return "documents"


def _has_generator(component: Any) -> bool:
    """Whether the component is a generator, or contains one."""
    if "replies" in component.__haystack_output__._sockets_dict or type(component).__name__.endswith("Generator"):
        return True
    for name, value in vars(component).items():
        if name.startswith("__"):
            continue
        if _is_pipeline(value) and any(_has_generator(part) for _, part in value.walk()):
            return True
        if _is_component(value) and _has_generator(value):
            return True
    return False


def _is_pipeline(value: object) -> bool:
    """Whether the value is a pipeline, sync or async."""
    return is_a(value, "haystack.PipelineBase")


def _is_component(value: object) -> bool:
    """Whether the value is an instance of a class with @component."""
    return hasattr(type(value), "run") and hasattr(value, "__haystack_input__")


def _is_part(value: object) -> bool:
    return _is_pipeline(value) or _is_component(value)
