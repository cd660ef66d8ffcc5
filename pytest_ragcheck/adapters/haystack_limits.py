"""The limits in a Haystack component or pipeline."""

from typing import Any

from .haystack_graph import is_component, is_pipeline
from .limits import Widening, changed, is_count, place_of, step


def own_top_k(widening: Widening, component: Any, socket: Any, path: str) -> int | None:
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


def widen_component(widening: Widening, component: Any, path: str, top_k_is_passed: bool = False) -> Any:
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


def widen_pipeline(widening: Widening, pipeline: Any, path: str) -> Any:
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
