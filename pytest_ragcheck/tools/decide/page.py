"""The requests of the page that shows one passage at a time. A view tells neither system, rank, score nor who leads."""

from collections.abc import Mapping
from typing import Any

from ...core.errors import ConflictError, InputError
from ...core.files import display_path
from ...core.wording import printable
from ..label.api import request_facts
from ..label.labels import highlighted, stems
from .decision import Decision


def handle(decision: Decision, request: Mapping[str, Any]) -> dict[str, Any]:
    """Answer a request. The reply has the `view`, and perhaps an `error`."""
    reply: dict[str, Any] = {}
    action = request.get("action")
    try:
        if action in ("yes", "no", "undo") and request.get("version") != _version(decision):
            raise ConflictError("this passage was labelled elsewhere after it was shown; this is the next")
        if action == "undo":
            decision.undo()
        elif action in ("yes", "no") and decision.pending is not None:
            decision.label(action == "yes")
    except InputError as error:
        reply["error"] = str(error)
    return reply | {"view": _view(decision)}


def _version(decision: Decision) -> str:
    return decision.pending.key if decision.pending else "ended"


def _view(decision: Decision) -> dict[str, Any]:
    view: dict[str, Any] = {
        "version": _version(decision),
        "labels": decision.test.labels,
        "nearness": decision.test.nearness,
        "canUndo": bool(decision.labels.new),
        "file": display_path(decision.labels.path),
    }
    if decision.pending is None:
        return view | {"verdict": list(map(printable, decision.lines()))}
    case, hit = decision.pending.logged.case, decision.pending.hit
    wanted = stems(case.query)
    # A title that only one system gives would tell whose passage it is, and so might line breaks.
    title = hit.title if all(decision.disputes.with_titles) else None
    passage = {"title": highlighted(title or "", wanted), "text": highlighted(" ".join(str(hit.text).split()), wanted)}
    return view | {"query": case.query, "facts": request_facts(case), **passage}
