"""How CI installs a project: with uv, Poetry or pip, as its files say. With no Python project, it installs only us."""

import glob
import json
import re
import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..core.errors import ConflictError, FormatError
from ..core.files import display_path
from ..readers.decoding import read_utf8

# The variable of the repository that says where pytest-ragcheck is, if we cannot tell.
SOURCE_VARIABLE = "RAGCHECK_SOURCE"

_PLUGIN = re.compile(r"(?im)^(?!\s*#).*pytest[-_.]ragcheck")
_REQUIREMENTS = ("requirements*.txt", "*-requirements.txt", "requirements/*.txt")


@dataclass(frozen=True)
class Installation:
    """The commands that install a project's dependencies, and the one that then starts pytest."""

    # Where the commands are run.
    folder: Path
    commands: tuple[str, ...]
    # The file in which the project lists them, and whether pytest-ragcheck is among them.
    file: str
    has_plugin: bool
    pytest: str = "pytest"


def has_python_project(start: Path, root: Path) -> bool:
    """Whether the folder `start`, or one above it in the repository, lists Python dependencies."""
    return _lists_dependencies(_project_folder(start, root))


def installation_alone(folder: Path, extras: Sequence[str]) -> Installation:
    """The installation of pytest-ragcheck with these extras, from where this copy of it came."""
    name = f"pytest-ragcheck[{','.join(extras)}]" if extras else "pytest-ragcheck"
    source = _own_source()
    requirement = shlex.quote(f"{name} @ {source}") if source else f'"{name} @ ${{{SOURCE_VARIABLE}:?is not set}}"'
    return Installation(folder, (f"pip install {requirement}",), "", has_plugin=True)


def _own_source() -> str | None:
    """The URL that this copy was installed from, with its commit. None for a local one, or one with a credential."""
    origin = json.loads(distribution("pytest-ragcheck").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme != "https" or url.username or url.query or "subdirectory" in origin:
        return None
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{url.geturl()}@{origin['vcs_info']['commit_id']}"
    return str(url.geturl())


def installation_of(start: Path, root: Path) -> Installation:
    """How to install the project that contains the folder `start`, in the repository whose top is `root`.

    That is with uv or Poetry if the project has their lock file or needs their tables, and otherwise with pip.
    """
    folder = _project_folder(start, root)
    project = _read_project(folder)
    workspace = _uv_workspace(folder)
    if workspace and not workspace[0].is_relative_to(root):
        problem = f"the project is a member of the uv workspace {workspace[0]}, which is outside the repository {root}"
        raise ConflictError(
            f"{problem}, so CI would not have it; make the workspace's folder the top of the repository"
        )
    # pip would look for a package of [tool.uv.sources] on the index, and install whatever has its name there.
    if workspace or (folder / "uv.lock").is_file() or _table(project, "tool", "uv", "sources"):
        return _by_uv(folder, workspace or [folder])
    by_pip = _by_pip(folder, project)
    if (folder / "poetry.lock").is_file() or (_table(project, "tool", "poetry") and not by_pip.has_plugin):
        return _by_poetry(folder, project)
    return by_pip


def _project_folder(start: Path, root: Path) -> Path:
    """The nearest folder, up to the top of the repository, that lists dependencies; `start` if none does."""
    for folder in (start, *start.parents):
        if _lists_dependencies(folder):
            return folder
        if folder == root:
            break
    return start


def _lists_dependencies(folder: Path) -> bool:
    return (folder / "pyproject.toml").is_file() or any(any(folder.glob(pattern)) for pattern in _REQUIREMENTS)


def _uv_workspace(folder: Path) -> list[Path]:
    """The top folder of the uv workspace that a project belongs to, and then its members. Empty if there is none."""
    # As uv does, look in the project's own file and in the next one above it, and no further.
    above = [parent for parent in folder.parents if (parent / "pyproject.toml").is_file()]
    for top in (folder, *above[:1]):
        uv = _table(_read_project(top), "tool", "uv")
        if "workspace" in uv:
            members = _matches(top, uv["workspace"].get("members", []))
            members -= _matches(top, uv["workspace"].get("exclude", []))
            if folder == top or folder in members:
                return [top, *sorted(members - {top})]
    return []


def _matches(folder: Path, patterns: Sequence[str]) -> set[Path]:
    names = [name for pattern in patterns for name in glob.glob(pattern, root_dir=folder, recursive=True)]
    return {(folder / name).resolve() for name in names}


def _by_uv(folder: Path, workspace: Sequence[Path]) -> Installation:
    """The installation with uv. `workspace` is the folder that has the lock file, and then any members."""
    lock = workspace[0] / "uv.lock"
    words = ["uv", "sync"]
    if lock.is_file():
        words.append("--locked")
    naming = [each for each in (folder, *workspace) if _lists_plugin(_read_project(each))]
    # A member that lists the plugin is installed alone. Otherwise the plugin or the retriever may be in any.
    if len(workspace) > 1 and (folder == workspace[0] or folder not in naming):
        words.append("--all-packages")
    project = _read_project([*naming, folder][0])
    command = _command(words, {"--extra": _extra_with_plugin(project), "--group": _group_with_plugin(project)})
    has_plugin = bool(naming) or (lock.is_file() and _names_plugin(lock))
    return Installation(folder, ("pipx install uv", command), "pyproject.toml", has_plugin, "uv run --no-sync pytest")


def _by_poetry(folder: Path, project: Mapping[str, Any]) -> Installation:
    group = _group_with_plugin(project) or _list_with_plugin(_table(project, "tool", "poetry", "group"))
    command = _command(["poetry", "install"], {"--extras": _extra_with_plugin(project), "--with": group})
    listing = folder / "poetry.lock"
    if not listing.is_file():
        listing = folder / "pyproject.toml"
    commands = ("pipx install poetry", command)
    return Installation(folder, commands, "pyproject.toml", _names_plugin(listing), "poetry run pytest")


def _by_pip(folder: Path, project: Mapping[str, Any]) -> Installation:
    """The installation with pip, from the requirements file, extra or group that names pytest-ragcheck."""
    extra = _extra_with_plugin(project)
    group = _group_with_plugin(project)
    for pattern in _REQUIREMENTS:
        for path in sorted(folder.glob(pattern)):
            if _names_plugin(path):
                return _from_requirements(folder, path.relative_to(folder).as_posix(), has_plugin=True)
    if extra:
        return Installation(folder, (shlex.join(["pip", "install", f".[{extra}]"]),), "pyproject.toml", has_plugin=True)
    if group:
        words = ["pip", "install", "--group", group]
        if "project" in project:
            words.append(".")
        # Groups need pip 25.1.
        commands = ("pip install --upgrade pip", shlex.join(words))
        return Installation(folder, commands, "pyproject.toml", has_plugin=True)
    has_plugin = _PLUGIN.search(str(project.get("project", {}).get("dependencies"))) is not None
    if has_plugin or ("project" in project and not (folder / "requirements.txt").is_file()):
        return Installation(folder, ("pip install .",), "pyproject.toml", has_plugin)
    return _from_requirements(folder, "requirements.txt", has_plugin=False)


def _from_requirements(folder: Path, name: str, has_plugin: bool) -> Installation:
    words = ["pip", "install"]
    if name != "requirements.txt" and (folder / "requirements.txt").is_file():
        words += ["-r", "requirements.txt"]
    return Installation(folder, (shlex.join([*words, "-r", name]),), name, has_plugin)


def _read_project(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    if not path.is_file():
        return {}
    try:
        return tomllib.loads(read_utf8(path))
    except tomllib.TOMLDecodeError as error:
        raise FormatError(f"{display_path(path)}: {error}; correct the TOML there") from None


def _table(project: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    for key in keys:
        project = project.get(key, {})
    return project


def _lists_plugin(project: Mapping[str, Any]) -> bool:
    """Whether pytest-ragcheck is among a project's dependencies of any kind that uv installs."""
    lists = [_table(project, "project").get("dependencies"), _table(project, "tool", "uv").get("dev-dependencies")]
    return bool(_PLUGIN.search(str(lists)) or _extra_with_plugin(project) or _group_with_plugin(project))


def _extra_with_plugin(project: Mapping[str, Any]) -> str | None:
    return _list_with_plugin(_table(project, "project", "optional-dependencies"))


def _group_with_plugin(project: Mapping[str, Any]) -> str | None:
    return _list_with_plugin(_table(project, "dependency-groups"))


def _names_plugin(path: Path) -> bool:
    return _PLUGIN.search(read_utf8(path)) is not None


def _list_with_plugin(lists: Mapping[str, Any]) -> str | None:
    for name, requirements in lists.items():
        if _PLUGIN.search(str(requirements)):
            return name
    return None


def _command(words: list[str], options: Mapping[str, str | None]) -> str:
    for flag, value in options.items():
        if value is not None:
            words = [*words, flag, value]
    return shlex.join(words)
