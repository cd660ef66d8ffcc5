"""The texts that some models need in front of each query and each passage."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from pytest_ragcheck.core.errors import InputError
from pytest_ragcheck.settings.parsing import parse_prompts

Prompts = Mapping[str, str]

# The names under which a model may keep its prompt for passages, in the order that encode_document documents.
_DOCUMENT_NAMES = ("document", "passage", "corpus")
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


def own_prompts(settings: Mapping[str, Any], document_names: Sequence[str] = _DOCUMENT_NAMES) -> dict[str, str]:
    """The prompt of each role in a model's config_sentence_transformers.json, or "" where it has none."""
    saved = settings.get("prompts") or {}
    # The library saves an empty "document" prompt with every model, so only one with text hides the later names.
    document = next((saved[name] for name in document_names if saved.get(name)), "")
    return {"query": str(saved.get("query") or ""), "document": str(document)}


def missing_prompts(model: str, given: Prompts, in_use: Prompts) -> dict[str, str]:
    """If the model is named as an E5 model: its usual prompts for the roles that have none, and were not given ""."""
    words = re.split(r"[^a-z0-9]+", PurePath(model).name.lower())
    if "e5" not in words:
        return {}
    expected = _E5_PROMPTS
    if "instruct" in words:
        expected = _E5_INSTRUCT_PROMPTS
    return {role: prompt for role, prompt in expected.items() if role not in given and not in_use[role]}


def missing_prompts_error(model: str, missing: Prompts) -> InputError:
    """The question which prompts production uses, with the lines to paste."""
    problem = f"E5 models are trained with prompts, and {model} has no {' or '.join(missing)} prompt of its own"
    setting = f"set {' and '.join(_assignments(missing))} in [prompts], or give rag-index build {prompt_flags(missing)}"
    return InputError(f'{problem}; give those that production uses, or "" for none: {setting}')


def missing_prompts_note(model: str, missing: Prompts) -> str:
    """What to say of a stored index that was built without these prompts."""
    problem = f"E5 models are trained with prompts, and the index has no {' or '.join(missing)} prompt for {model}"
    return f"{problem}; if production uses them, build it again with {prompt_flags(missing)}"


def prompt_flags(prompts: Prompts) -> str:
    """The flags of rag-index build that give these prompts, quoted for a shell."""
    return " ".join(f"--prompt {role}={shlex.quote(prompt)}" for role, prompt in prompts.items())


def _assignments(prompts: Prompts) -> list[str]:
    return [f"{role}={json.dumps(prompt, ensure_ascii=False)}" for role, prompt in prompts.items()]
