"""Finding the user's rag_retriever fixture, and making it visible to the built-in items."""

from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..errors import InputError
from ..files import display_path
from ..settings.values import Settings

FIXTURE = "rag_retriever"


def definition_in(holder: object) -> Any:
    return vars(holder if isinstance(holder, ModuleType | type) else type(holder)).get(FIXTURE)


def find_holder(config: pytest.Config, settings: Settings) -> object | None:
    """The conftest or plugin that defines the fixture, among those that pytest loads before it collects."""
    holders: dict[int, object] = {
        id(found): each for each in config.pluginmanager.get_plugins() if (found := definition_in(each))
    }
    if len(holders) > 1:
        raise InputError(f"{FIXTURE} is defined in {' and '.join(sorted(map(name_of, holders.values())))}; keep one")
    if holders:
        return next(iter(holders.values()))
    for conftest in {path.parent / "conftest.py" for path in settings.cases}:
        if conftest.is_file() and f"def {FIXTURE}(".encode() in conftest.read_bytes():
            raise InputError(misplaced(display_path(conftest), config))
    return None


def name_of(holder: object) -> str:
    return display_path(Path(file)) if (file := getattr(holder, "__file__", None)) else repr(holder)


def misplaced(where: str, config: pytest.Config) -> str:
    return f"the {FIXTURE} fixture in {where} cannot serve the cases; a run has one, in {places(config)}"


def places(config: pytest.Config) -> str:
    return " or ".join(display_path(config.rootpath / name) for name in ("conftest.py", "tests/conftest.py"))


def borrowed_fixtures(config: pytest.Config, holder: object) -> dict[str, object]:
    """The fixtures of the holder and the conftests above it, which items at the root would not otherwise see."""
    if not (home := _conftest_folder(holder)):
        return {}
    conftests = {folder: each for each in config.pluginmanager.get_plugins() if (folder := _conftest_folder(each))}
    return {
        name: value
        for folder in sorted(conftests)
        if home.is_relative_to(folder) and config.rootpath in folder.parents
        for name, value in vars(conftests[folder]).items()
        # A fixture is an object of its own from pytest 8.4 on, and a marked function before that.
        if type(value).__name__ == "FixtureFunctionDefinition" or "_pytestfixturefunction" in dir(value)
    }


def _conftest_folder(plugin: object) -> Path | None:
    file = Path(plugin.__file__ or "") if isinstance(plugin, ModuleType) and hasattr(plugin, "__file__") else Path()
    return file.parent if file.name == "conftest.py" else None
