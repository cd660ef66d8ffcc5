"""A failure as the source of a test, which repeats its steps through `replay`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...core.files import display_path
from ...core.redaction import MASK, redact_options
from ...settings.values import Settings
from .trials import Trials

_WIDTH = 100


def test_to_paste(trials: Trials, steps: Sequence[Mapping[str, Any]], by_health_checks: bool) -> str:
    """The source of a test module. It fails until the fault is fixed."""
    keywords = _keywords(trials.kind.settings, trials.texts.is_built_in)
    if by_health_checks:
        keywords["check"] = "health"
    arguments = [_literal(trials.kind.name), "steps", *(f"{key}={_literal(value)}" for key, value in keywords.items())]
    lines = ["from pytest_ragcheck import replay", "", "", "def test_lifecycle():", "    steps = ["]
    for step in steps:
        line = f"        {_literal(step)},"
        if len(line) > _WIDTH and "documents" in step:
            documents = [f"            {_literal(document)}," for document in step["documents"]]
            line = "\n".join(['        {"call": "upsert", "documents": [', *documents, "        ]},"])
        lines.append(line)
    call = f"    replay({', '.join(arguments)})"
    hints = [f"    # Put your own value in place of {mark}" for mark in (MASK, "...") if mark in call]
    return "\n".join([*lines, "    ]", *hints, call])


def _keywords(settings: Settings, text_is_built_in: bool) -> dict[str, Any]:
    """The settings that decide what is written, and how it is searched for."""
    keywords: dict[str, Any] = {"config": settings.file and display_path(settings.file)}
    if not text_is_built_in:
        # A corpus that was given as objects has no name to write.
        keywords["corpus"] = display_path(settings.corpus) if settings.corpus else ...
        keywords |= {"passages": settings.passages, "encoding": settings.encoding}
    keywords |= {
        "k": settings.k if settings.k != Settings.k.default else None,
        "options": redact_options(settings.options),
        "branches": {name: redact_options(branch.options) for name, branch in settings.branches.items()},
        "hits": settings.hits,
        "timeout": settings.timeout,
    }
    return {key: value for key, value in keywords.items() if value}


def _literal(value: object) -> str:
    """The value as Python, with the double quotes that formatters prefer."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, str) and value.isprintable():
        return json.dumps(value, ensure_ascii=False)
    return "..." if value is ... else ascii(value)
