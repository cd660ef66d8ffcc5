"""Fixtures in files that pytest has not loaded, and so cannot tell of.

A run of the cases alone loads no test module and few conftests. To import them all would be slow, and would run code
that nobody asked for, so their source is read. What is found here is never used: it only stops the run.
"""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import pytest


def python_files(config: pytest.Config) -> Iterator[Path]:
    """The Python files that pytest does not ignore, in the folders that it was given, its testpaths or the root."""
    base = config.rootpath if config.args_source == pytest.Config.ArgsSource.TESTPATHS else config.invocation_params.dir
    tops = [base / each for each in config.args if (base / each).is_dir()]
    if not tops or config.args_source == pytest.Config.ArgsSource.INVOCATION_DIR:
        tops = [config.rootpath]
    for top in tops:
        for folder, subfolders, names in os.walk(top):
            subfolders[:] = sorted(name for name in subfolders if not _is_ignored(Path(folder, name), config))
            for name in sorted(names):
                if name.endswith(".py"):
                    yield Path(folder, name)


def first_declaration(name: str, files: Iterable[Path], config: pytest.Config) -> tuple[Path, int] | None:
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
    """The nodes of the file's syntax tree. There are none if it lacks the name, or is no code that could be loaded."""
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
