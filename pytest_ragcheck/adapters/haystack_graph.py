"""Reading a Haystack pipeline: where the query goes in, and where the documents come out."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .limits import changed
from .wrapping import is_a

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
