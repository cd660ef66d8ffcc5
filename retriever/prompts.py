"""The texts that some models need in front of each query and each passage."""

import json
import re
from collections.abc import Mapping
from pathlib import PurePath

from pytest_ragcheck.settings.converters import parse_prompts

from .back_ends import bare_name
from .model_files import ModelFiles

Prompts = Mapping[str, str]

_E5_PROMPTS = {"query": "query: ", "document": "passage: "}
# These have a task's description before a query, and nothing before a passage.
_E5_INSTRUCT_PROMPTS = {"query": "Instruct: YOUR TASK\nQuery: "}


def checked_prompts(given: object) -> dict[str, str]:
    """The prompts by role, in one order. An empty one is kept, since it turns off the model's own."""
    prompts = parse_prompts(given, "the prompts")
    return {role: prompts[role] for role in ("query", "document") if role in prompts}


def display_prompts(prompts: Prompts) -> str:
    """The prompts for a message, in quotes so that a space at the end shows."""
    if not prompts:
        return "no prompts"
    return ", ".join(_assignments(prompts))


def missing_prompts_note(model: str, given: Prompts) -> str | None:
    """A note if the model is named as an E5 model, and neither the user nor its own files give its prompts."""
    words = re.split(r"[^a-z0-9]+", PurePath(model).name.lower())
    if "e5" not in words:
        return None
    expected = _E5_PROMPTS
    if "instruct" in words:
        expected = _E5_INSTRUCT_PROMPTS
    missing = {}
    for role, prompt in expected.items():
        if role not in given and not _has_own_prompt(model, role):
            missing[role] = prompt
    if not missing:
        return None
    problem = f"E5 models are trained with prompts, and {model} has no {' or '.join(missing)} prompt here"
    remedy = f"set {' and '.join(_assignments(missing))} in [prompts], or with --prompt in rag-index build"
    return f"{problem}; if production uses them, {remedy}"


def _has_own_prompt(model: str, role: str) -> bool:
    files = ModelFiles.on_disk(bare_name(model))
    return files is not None and bool(files.own_prompt(role))


def _assignments(prompts: Prompts) -> list[str]:
    return [f"{role}={json.dumps(prompt, ensure_ascii=False)}" for role, prompt in prompts.items()]
