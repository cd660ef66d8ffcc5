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
    """The Python files under the root, less the folders that pytest ignores, such as a virtual environment."""
    for folder, subfolders, names in os.walk(config.rootpath):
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
        # pytest takes fixtures from these under any spelling. Elsewhere the name may well be the app's own.
        is_for_pytest = file.name == "conftest.py" or any(map(file.match, config.getini("python_files")))
        for node in nodes:
            if _declares(node, name) or (is_for_pytest and _may_declare(node, name)):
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


def _declares(node: ast.AST, name: str) -> bool:
    """Whether this is a function of that name that is made a fixture, or `fixture(name=...)` with that name."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return node.name == name and any(map(_is_fixture_decorator, node.decorator_list))
    if isinstance(node, ast.Call) and _is_fixture_decorator(node):
        return any(each.arg == "name" and _is_text(each.value, name) for each in node.keywords)
    return False


def _may_declare(node: ast.AST, name: str) -> bool:
    """Whether this gives the name to a decorated function, an import or a module's variable, or holds it as text."""
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return node.name == name and bool(node.decorator_list)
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
