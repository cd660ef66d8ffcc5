"""The settings that are the reference retriever's own: its embedder, and the prompts that the embedder gets.

Every pytest run imports this module to learn the flags, so it takes all else from the toolkit only inside functions.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pytest_ragcheck.toolkit import Declaration, Flag, Setting

if TYPE_CHECKING:
    from pytest_ragcheck.toolkit import Given

ONNX = "onnx"
ONNX_SUFFIX = f":{ONNX}"

# The text to put before a query and before a document, by those roles.
Prompts = Mapping[str, str]

EMBEDDER = Setting[str | None](
    "embedder",
    None,
    lambda given: _parse_embedder(given),
    Flag("--rag-embedder", "MODEL", "the reference retriever's sentence-transformers model, MODEL:onnx, or none"),
    cache_inputs=lambda name: _model_folders(name or ""),
)
PROMPTS = Setting[Prompts](
    "prompts",
    {},
    lambda given: parse_prompts(split_prompts(given.value, given.name) if given.is_flag else given.table(), given.name),
    Flag(
        "--rag-prompt",
        "ROLE=TEXT",
        'what that model gets before a query or a document, such as "query=query: "',
        "adds",
    ),
    reference_only=(
        "prompts are for the reference retriever, which this run does not test; "
        "drop [prompts] or --rag-prompt, and give them to your own model"
    ),
)

DECLARATION = Declaration(settings=[EMBEDDER, PROMPTS])


def split_prompts(texts: Iterable[str], flag: str) -> dict[str, str]:
    """The text of each ROLE=TEXT, by its role. It is taken as it is, since a prompt's last space matters."""
    from pytest_ragcheck.toolkit import FormatError

    prompts = {}
    for text in texts:
        role, equals, prompt = text.partition("=")
        if not equals:
            raise FormatError(f"{flag} {text!r} names no role; write query=TEXT or document=TEXT")
        prompts[role.strip()] = prompt
    return prompts


def parse_prompts(table: Any, what: str) -> dict[str, str]:
    """The text to put before a query and before a document. `what` names the table in an error."""
    from pytest_ragcheck.toolkit import Given, UnknownNameError

    for role in table:
        if role not in ("query", "document"):
            example = 'such as document = "passage: "'
            raise UnknownNameError(f"{what} has the keys query and document, not {role!r}; {example}")
    return {role: Given(text, f"the {role} prompt").text() for role, text in table.items()}


def _parse_embedder(given: Given) -> str:
    """The name of a model, or the absolute path of its folder."""
    if given.is_flag:
        return given.text()
    name = given.path_text()
    model = name.removesuffix(ONNX_SUFFIX) or name
    folder = replace(given, value=model).path()
    if model.startswith(".") or (len(model) < 200 and folder.is_dir()):
        return str(folder.absolute()) + name.removeprefix(model)
    return name


def _model_folders(name: str) -> list[Path]:
    """The folder of a model of the project's own, which is named by its absolute path. A hub model has none."""
    folder = Path(name.removesuffix(ONNX_SUFFIX))
    return [folder] if folder.is_absolute() else []
