"""How a project installs what it depends on, to go by its files."""

import re
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import display_path
from ..formats.decoding import read_text

_OURS = re.compile(r"(?im)^(?!\s*#).*pytest[-_.]ragcheck")
_REQUIREMENTS = ("requirements*.txt", "*-requirements.txt", "requirements/*.txt")


@dataclass(frozen=True)
class Installation:
    """The commands that install a project's dependencies, and the one that then starts pytest."""

    commands: tuple[str, ...]
    # The file in which the project lists them, and whether pytest-ragcheck is among them.
    file: str
    has_plugin: bool
    pytest: str = "pytest"

    @property
    def is_by_pip(self) -> bool:
        """Whether pip installs into the interpreter's own environment."""
        return self.pytest == "pytest"


def installation_in(folder: Path) -> Installation:
    """By uv or Poetry if there is a lock file, and otherwise by pip, from the file that names pytest-ragcheck."""
    project = _read_project(folder / "pyproject.toml")
    extra = _list_with_plugin(project.get("project", {}).get("optional-dependencies", {}))
    group = _list_with_plugin(project.get("dependency-groups", {}))
    if (folder / "uv.lock").is_file():
        command = _command(["uv", "sync", "--locked"], {"--extra": extra, "--group": group})
        has_plugin = _names_plugin(folder / "uv.lock")
        return Installation(("pipx install uv", command), "pyproject.toml", has_plugin, "uv run --no-sync pytest")
    if (folder / "poetry.lock").is_file():
        group = group or _list_with_plugin(project.get("tool", {}).get("poetry", {}).get("group", {}))
        command = _command(["poetry", "install"], {"--extras": extra, "--with": group})
        has_plugin = _names_plugin(folder / "poetry.lock")
        return Installation(("pipx install poetry", command), "pyproject.toml", has_plugin, "poetry run pytest")

    for pattern in _REQUIREMENTS:
        for path in sorted(folder.glob(pattern)):
            if _names_plugin(path):
                return _from_requirements(folder, path.relative_to(folder).as_posix(), has_plugin=True)
    if extra:
        return Installation((shlex.join(["pip", "install", f".[{extra}]"]),), "pyproject.toml", has_plugin=True)
    if group:
        words = ["pip", "install", "--group", group]
        if "project" in project:
            words.append(".")
        # Groups need pip 25.1.
        return Installation(("pip install --upgrade pip", shlex.join(words)), "pyproject.toml", has_plugin=True)
    has_plugin = _OURS.search(str(project.get("project", {}).get("dependencies"))) is not None
    if has_plugin or ("project" in project and not (folder / "requirements.txt").is_file()):
        return Installation(("pip install .",), "pyproject.toml", has_plugin)
    return _from_requirements(folder, "requirements.txt", has_plugin=False)


def _from_requirements(folder: Path, name: str, has_plugin: bool) -> Installation:
    words = ["pip", "install"]
    if name != "requirements.txt" and (folder / "requirements.txt").is_file():
        words += ["-r", "requirements.txt"]
    return Installation((shlex.join([*words, "-r", name]),), name, has_plugin)


def _read_project(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{display_path(path)}: {error}; correct the TOML there") from None


def _names_plugin(path: Path) -> bool:
    return _OURS.search(read_text(path)) is not None


def _list_with_plugin(lists: Mapping[str, Any]) -> str | None:
    for name, requirements in lists.items():
        if _OURS.search(str(requirements)):
            return name
    return None


def _command(words: list[str], options: Mapping[str, str | None]) -> str:
    for flag, value in options.items():
        if value is not None:
            words = [*words, flag, value]
    return shlex.join(words)
