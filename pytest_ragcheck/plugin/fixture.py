"""The user's rag_retriever fixture: finding it, and making sure that every test of the run gets the same one.

A run has at most one. Responses are shared by all its tests, so a second retriever would get those of the first.

A run of the cases alone loads no test module and few conftests. To import them all would be slow, and would run code
that nobody asked for, so their source is searched. A fixture that is found that way is never used: it stops the run.
"""

from __future__ import annotations

import ast
import os
import warnings
from collections.abc import Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest

from ..core.errors import ConflictError, DuplicateError, MissingError
from ..core.files import display_path
from ..evaluation.plan import Plan
from ..features.variants import SYSTEMS
from .internals import (
    Fixture,
    loaded_conftests,
    parameters_of,
    path_arguments,
    show_fixtures_to,
    visible_fixtures,
    wrapping_fixture,
)

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from ..retrievers.loop import BorrowedLoop

FIXTURE = "rag_retriever"
NAME = f"the {FIXTURE} fixture"
_ONE_RETRIEVER = "a run has one retriever, so make it an option and use rag_ablate, or run pytest once for each"
_ANYIO_REMEDY = 'define an anyio_backend fixture that returns "asyncio", and let the async fixture take it'


class RetrieverFixture:
    """Finds the fixture when the session starts, and refuses any other of that name."""

    def __init__(self, config: pytest.Config, plan: Plan) -> None:
        self._config = config
        self._settings = plan.settings
        # A retriever or a run in the settings comes before any fixture.
        self._is_wanted = not (plan.settings.retriever or plan.settings.run or plan.alone)
        self._function: object | None = None
        self._conflict: str | None = None
        # Its conftest and those above it, which items at the root would not otherwise see.
        self.conftests: list[ModuleType] = []
        self.watcher: FixtureWatcher | None = None

    @property
    def exists(self) -> bool:
        """Whether the fixture is what this run tests."""
        return self._function is not None

    def find(self, session: pytest.Session) -> None:
        """Look among the conftests and plugins that pytest loads before it collects. Refuse one that is elsewhere."""
        if not self._is_wanted:
            return
        self._look_among_loaded(session)
        if self.exists:
            if self._settings.scheduler:
                raise ConflictError(f"Dask workers cannot use {NAME}; give --rag-retriever=module:name")
            self.watcher = FixtureWatcher(_node_seeing(self.conftests, session, "home"))
            self._config.pluginmanager.register(self.watcher, "ragcheck-fixture-watcher")
        # The controller has done this for its workers.
        if not hasattr(self._config, "workerinput"):
            self._refuse_unloaded()
        if not (self.exists or self._settings.corpus or self._settings.index):
            flags = "--rag-retriever=module:name, --rag-run=FILE or --rag-corpus=FILE"
            if not self._settings.cases:
                flags = "--rag-retriever=module:name or --rag-corpus=FILE"
            message = f"nothing to test; give {flags}, or a {FIXTURE} fixture in {self._places()}"
            if self._settings[SYSTEMS]:
                message += "\nthe systems are rivals, which are compared with that one"
            raise MissingError(message)

    def raise_any_conflict(self) -> None:
        """Raise ConflictError if a second such fixture has been seen, or this one cannot serve a test."""
        if self.watcher is not None and self.watcher.conflict:
            raise ConflictError(self.watcher.conflict)
        if self._conflict:
            raise ConflictError(self._conflict)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, object, object]:
        """A fixture that pytest finds during collection comes too late to serve the cases."""
        report = yield
        if self._is_wanted:
            for function in _functions(FIXTURE, collector):
                if function != self._function:
                    self._conflict = self._misplaced(_place_of(function))
        return report

    def _look_among_loaded(self, session: pytest.Session) -> None:
        root = self._config.rootpath
        below_root = {folder: each for folder, each in loaded_conftests(self._config).items() if root in folder.parents}
        # The function of each definition, with the highest folder that sees it.
        homes = dict.fromkeys(_functions(FIXTURE, session), root)
        for number, (folder, conftest) in enumerate(below_root.items()):
            for function in _functions(FIXTURE, _node_seeing([conftest], session, str(number))):
                homes.setdefault(function, folder)
        if len(homes) > 1:
            raise DuplicateError(f"{FIXTURE} is defined in {' and '.join(sorted(map(_place_of, homes)))}; keep one")
        if homes:
            ((self._function, home),) = homes.items()
            self.conftests = [conftest for folder, conftest in below_root.items() if home.is_relative_to(folder)]

    def _refuse_unloaded(self) -> None:
        """Refuse a fixture that pytest has not loaded: beside the cases or, if none was found, anywhere."""
        loaded = loaded_conftests(self._config)
        files = [folder / "conftest.py" for folder in self._folders_of_suite() if folder not in loaded]
        # A corpus may have been given for the user's own retriever, but an index is the reference retriever's alone.
        if not self.exists and not self._settings.index:
            files += _python_files(self._config)
        found = _first_declaration(FIXTURE, files, self._config)
        if found is None:
            return
        file, line = found
        lines = [self._misplaced(f"{display_path(file)}:{line}")]
        if file.name == "conftest.py" and not self.exists:
            lines.append(f"or have pytest load it at the start, by giving it the path {display_path(file.parent)}")
        lines.append(f"if it is not meant for this run, give --ignore={display_path(file)}")
        raise ConflictError("\n".join(lines))

    def _folders_of_suite(self) -> Iterator[Path]:
        """The folders of the cases and the settings, and those above them: up to the root, if a fixture was found."""
        for file in (*self._settings.cases, self._settings.file):
            if file is not None:
                beside, *above = Path(os.path.abspath(file)).parents
                yield beside
                yield from (each for each in above if not self.exists or each.is_relative_to(self._config.rootpath))

    def _misplaced(self, where: str) -> str:
        remedy = "rename it" if self.exists else "move or import it there"
        return f"{NAME} in {where} cannot serve the cases; a run has one, in {self._places()}: {remedy}"

    def _places(self) -> str:
        root = self._config.rootpath
        return f"{display_path(root / 'conftest.py')} or {display_path(root / 'tests/conftest.py')}"


class FixtureWatcher:
    """Gets the fixture's value for each test, and sees to it that no test changes what the value is made of.

    It is registered only if there is such a fixture, since its hooks are called for every item.
    """

    def __init__(self, home: pytest.Module) -> None:
        """`home` sees the fixtures that the built-in items see. ConflictError is raised if params vary the fixture."""
        self.conflict: str | None = None
        self._home = home
        # The fixtures that each fixture takes, and those that are being set up, the innermost last.
        self._needs: dict[str, set[str]] = {}
        self._setting_up: list[str] = []
        # The loop on which each async fixture was last set up, and one that no plugin ran on a loop of asyncio's.
        self._loops: dict[str, AbstractEventLoop] = {}
        self._not_awaited: str | None = None
        names = [FIXTURE]
        for name in names:
            for fixture in visible_fixtures(name, home)[-1:]:
                if fixture.has_params:
                    remedy = _ANYIO_REMEDY if name == "anyio_backend" else _ONE_RETRIEVER
                    raise ConflictError(f"the params of {name} vary {NAME}; {remedy}")
                self._needs[name] = set(fixture.takes)
                names += [taken for taken in fixture.takes if taken not in names]

    def value(self, request: pytest.FixtureRequest) -> object:
        """The retriever for this test. If the test changes it, by a parameter or a fixture, that is a conflict."""
        self._not_awaited = None
        try:
            retriever = request.getfixturevalue(FIXTURE)
        except (Exception, pytest.fail.Exception):
            if self._not_awaited is None:
                raise
        if self._not_awaited:
            what = f"the async fixture {self._not_awaited} was not run on an asyncio event loop"
            self.conflict = f"{what}; use @pytest_asyncio.fixture or, with anyio, {_ANYIO_REMEDY}"
            return None
        varied = self._dependencies().intersection(parameters_of(request.node))
        if varied:
            self.conflict = f"{request.node.name} varies {min(varied)}, and so {NAME}; {_ONE_RETRIEVER}"
        else:
            self._notice_overrides(FIXTURE, request.node)
        return retriever

    def loop(self) -> BorrowedLoop | None:
        """The event loop of the fixture and of those that it takes, or None if none of them is async."""
        names = sorted(self._dependencies() & self._loops.keys())
        if not names:
            return None
        from .fixture_loops import shared_loop

        return shared_loop({name: self._loops[name] for name in names})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Remember the item, which the `request` of a fixture with a wider scope does not name."""
        self._item = item

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, object, object]:
        """Learn which fixtures each one takes, and on which loop an async one runs."""
        fixture = Fixture.of(fixturedef)
        name = fixture.name
        # One that is set up inside another was asked for with getfixturevalue.
        if self._setting_up:
            self._needs[self._setting_up[-1]].add(name)
        if fixture.function not in _functions(name, self._home):
            return (yield)
        self._needs.setdefault(name, set()).update(fixture.takes)
        self._setting_up.append(name)
        self._loops.pop(name, None)
        try:
            if fixture.is_async:
                from .fixture_loops import recording_loop

                with wrapping_fixture(fixturedef, partial(recording_loop, name=name, loops=self._loops)):
                    value = yield
            else:
                value = yield
        finally:
            self._setting_up.pop()
            if fixture.is_async and name not in self._loops:
                self._not_awaited = name
        # Any test may be the first to ask for it, and pytest keeps this value for the tests that follow.
        if fixturedef.scope != "function" and name in self._dependencies():
            self._notice_overrides(name, self._item)
        return value

    def _dependencies(self, fixture: str = FIXTURE) -> set[str]:
        """The fixture itself, and all that it takes, directly or through others."""
        found = set()
        waiting = [fixture]
        while waiting:
            name = waiting.pop()
            if name not in found:
                found.add(name)
                waiting += self._needs.get(name, ())
        return found

    def _notice_overrides(self, fixture: str, item: pytest.Item) -> None:
        """Record a conflict if the item overrides anything that this fixture takes."""
        for name in sorted(self._dependencies(fixture) - {fixture}):
            own = _functions(name, item)[-1:]
            if own and own != _functions(name, self._home)[-1:]:
                what = f"{item.name} has its own {name} ({_place_of(own[0])}), which {NAME} takes"
                self.conflict = f"{what}; rename it; {_ONE_RETRIEVER}"


def _functions(name: str, node: pytest.Item | pytest.Collector) -> list[Any]:
    """The functions that define a fixture for the node. The last one overrides the others."""
    return [fixture.function for fixture in visible_fixtures(name, node)]


def _node_seeing(conftests: Iterable[ModuleType], session: pytest.Session, name: str) -> pytest.Module:
    """A node that is never collected, and sees the fixtures of the root and of these conftests."""
    # pytest 8 tells nodes apart by id, so each needs its own.
    node = pytest.Module.from_parent(session, path=session.config.rootpath, nodeid=f"ragcheck-probe-{name}")
    node.obj = ModuleType("ragcheck")
    show_fixtures_to(node, conftests)
    return node


def _place_of(function: Any) -> str:
    """The file and line of a fixture's function."""
    code = getattr(function, "__code__", None)
    if code is None:
        return repr(function)
    return f"{display_path(Path(code.co_filename))}:{code.co_firstlineno}"


def _python_files(config: pytest.Config) -> Iterator[Path]:
    """The Python files that pytest does not ignore, in the folders that it was given, its testpaths or the root."""
    base = config.rootpath if config.args_source == pytest.Config.ArgsSource.TESTPATHS else config.invocation_params.dir
    tops = [base / each for each in path_arguments(config) if (base / each).is_dir()]
    if not tops or config.args_source == pytest.Config.ArgsSource.INVOCATION_DIR:
        tops = [config.rootpath]
    for top in tops:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(name for name in subfolders if not _is_ignored(Path(folder, name), config))
            for name in sorted(names):
                if name.endswith(".py"):
                    yield Path(folder, name)


def _first_declaration(name: str, files: Iterable[Path], config: pytest.Config) -> tuple[Path, int] | None:
    """The file and line where one of these files declares the fixture, if any does."""
    for file in files:
        nodes = _nodes_if_mentioned(name, file)
        if not nodes or _is_ignored(file, config):
            continue
        # Elsewhere the name may well be the app's own, and a test module may import that.
        is_conftest = file.name == "conftest.py"
        is_for_pytest = is_conftest or any(map(file.match, config.getini("python_files")))
        for node in nodes:
            if _declares(node, name, is_for_pytest) or (is_conftest and _may_declare(node, name)):
                return file, vars(node)["lineno"]
    return None


def _is_ignored(path: Path, config: pytest.Config) -> bool:
    return bool(config.hook.pytest_ignore_collect(collection_path=path, config=config))


def _nodes_if_mentioned(name: str, file: Path) -> list[ast.AST]:
    """The nodes of the file's syntax tree. There are none if the name is not in it, or it cannot be parsed."""
    try:
        source = file.read_bytes() if file.is_file() else b""
        if name.encode() not in source:
            return []
        with warnings.catch_warnings(action="ignore"):
            return list(ast.walk(ast.parse(source)))
    except (OSError, SyntaxError, ValueError):
        return []


def _declares(node: ast.AST, name: str, is_for_pytest: bool) -> bool:
    """Whether this makes a fixture of that name. In pytest's own files, any decorator or computed `name=` may."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
        return any(is_for_pytest or _is_fixture_decorator(each) for each in node.decorator_list)
    if isinstance(node, ast.Call) and _is_fixture_decorator(node):
        for given in (each.value for each in node.keywords if each.arg == "name"):
            return _is_text(given, name) or (is_for_pytest and not isinstance(given, ast.Constant))
    return False


def _may_declare(node: ast.AST, name: str) -> bool:
    """Whether this gives the name to an import or a module's variable, or has it as text."""
    if isinstance(node, ast.alias):
        return name in (node.name, node.asname)
    if isinstance(node, ast.keyword):
        return node.arg == "name" and _is_text(node.value, name)
    if isinstance(node, ast.Assign) and node.col_offset == 0:
        return _is_text(node.value, name) or name in map(ast.unparse, node.targets)
    return False


def _is_text(node: ast.expr, text: str) -> bool:
    return isinstance(node, ast.Constant) and node.value == text


def _is_fixture_decorator(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        node = node.func
    return ast.unparse(node).endswith("fixture")
