"""The user's rag_retriever fixture: outcome it, and making it visible to the built-in items."""

from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from ..errors import InputError
from ..files import display_path
from ..settings.values import Settings

FIXTURE = "rag_retriever"
NAME = f"the {FIXTURE} fixture"


class RetrieverFixture:
    """A run has at most one such fixture: responses are shared by all tests, so a second would get the first one's."""

    def __init__(self, config: pytest.Config, settings: Settings) -> None:
        self._config = config
        self._settings = settings
        # A retriever or a run in the settings comes before any fixture.
        self._is_wanted = not (settings.retriever or settings.run)
        self._has_looked = False
        # The conftest or plugin that defines it.
        self._owner: object | None = None
        self._conflict: str | None = None
        # The fixtures that each fixture takes.
        self._needs: dict[str, set[str]] = {}

    @property
    def exists(self) -> bool:
        """Whether the fixture is what this run tests."""
        return self._owner is not None

    @property
    def has_conflict(self) -> bool:
        """Whether a second such fixture has been seen."""
        return self._conflict is not None

    def find(self) -> None:
        """Look among the conftests and plugins that pytest loads before it collects."""
        self._has_looked = True
        if not self._is_wanted:
            return
        owners = {}
        for plugin in self._config.pluginmanager.get_plugins():
            definition = _definition_in(plugin)
            if definition is not None:
                owners[id(definition)] = plugin
        if len(owners) > 1:
            raise InputError(
                f"{FIXTURE} is defined in {' and '.join(sorted(map(_name_of, owners.values())))}; keep one"
            )
        if owners:
            (self._owner,) = owners.values()
            if self._settings.scheduler:
                raise InputError(f"Dask workers cannot use {NAME}; give --rag-retriever=module:name")
            return
        beside = self._settings.cases
        if not beside and self._settings.file:
            beside = (self._settings.file,)
        for path in beside:
            conftest = path.parent / "conftest.py"
            if conftest.is_file() and f"def {FIXTURE}(".encode() in conftest.read_bytes():
                raise InputError(self._misplaced(display_path(conftest)))
        if not (self._settings.corpus or self._settings.index):
            flags = "--rag-retriever=module:name, --rag-run=FILE or --rag-corpus=FILE"
            if not self._settings.cases:
                flags = "--rag-retriever=module:name or --rag-corpus=FILE"
            message = f"nothing to test; give {flags}, or a {FIXTURE} fixture in {self._places()}"
            if self._settings.systems:
                message += "\nthe systems are rivals, which are compared with that one"
            raise InputError(message)

    def notice(self, owner: object) -> None:
        """Remember it if this module, class or plugin defines another such fixture."""
        definition = _definition_in(owner)
        if self._is_wanted and definition is not None and definition is not _definition_in(self._owner):
            self._conflict = self._misplaced(_name_of(owner))

    def raise_any_conflict(self) -> None:
        """Raise InputError if a second such fixture has been seen."""
        if self._conflict:
            raise InputError(self._conflict)

    def value(self, request: pytest.FixtureRequest) -> object:
        """The retriever for this test. If the test's parameters change it, that is a conflict."""
        retriever = request.getfixturevalue(FIXTURE)
        callspec = getattr(request.node, "callspec", None)
        if callspec is not None:
            varied = self._dependencies().intersection(callspec.params)
            if varied:
                remedy = "a run has one retriever, so make it an option and use rag_ablate, or run pytest once for each"
                self._conflict = f"{request.node.name} varies {min(varied)}, and so {NAME}; {remedy}"
        return retriever

    def borrowed(self) -> dict[str, object]:
        """The fixtures of its conftest and those above it, which items at the root would not otherwise see."""
        home = _conftest_folder(self._owner)
        if home is None:
            return {}
        conftests = {}
        for plugin in self._config.pluginmanager.get_plugins():
            folder = _conftest_folder(plugin)
            if folder is not None and home.is_relative_to(folder) and self._config.rootpath in folder.parents:
                conftests[folder] = plugin
        fixtures = {}
        for folder in sorted(conftests):
            for name, value in vars(conftests[folder]).items():
                if _is_fixture(value):
                    fixtures[name] = value
        return fixtures

    def pytest_plugin_registered(self, plugin: object) -> None:
        """A conftest that is loaded during collection comes too late to serve the cases."""
        if self._has_looked:
            self.notice(plugin)

    def pytest_fixture_setup(self, fixturedef: Any) -> None:
        """Learn which fixtures each one takes."""
        self._needs.setdefault(fixturedef.argname, set()).update(fixturedef.argnames)

    def _dependencies(self) -> set[str]:
        """The fixture itself, and all that it takes, directly or through others."""
        found = set()
        waiting = [FIXTURE]
        while waiting:
            name = waiting.pop()
            if name not in found:
                found.add(name)
                waiting += self._needs.get(name, ())
        return found

    def _misplaced(self, where: str) -> str:
        return f"{NAME} in {where} cannot serve the cases; a run has one, in {self._places()}"

    def _places(self) -> str:
        root = self._config.rootpath
        return f"{display_path(root / 'conftest.py')} or {display_path(root / 'tests/conftest.py')}"


def _definition_in(owner: object) -> Any:
    if not isinstance(owner, ModuleType | type):
        owner = type(owner)
    return vars(owner).get(FIXTURE)


def _name_of(owner: object) -> str:
    file = getattr(owner, "__file__", None)
    if file:
        return display_path(Path(file))
    return repr(owner)


def _conftest_folder(plugin: object) -> Path | None:
    if not isinstance(plugin, ModuleType):
        return None
    file = Path(getattr(plugin, "__file__", None) or "")
    if file.name != "conftest.py":
        return None
    return file.parent


def _is_fixture(value: object) -> bool:
    # A fixture is an object of its own from pytest 8.4 on, and a marked function before that.
    return type(value).__name__ == "FixtureFunctionDefinition" or "_pytestfixturefunction" in dir(value)
