"""The GitHub Actions workflow that `rag-cases init --ci github` writes for one suite.

The workflow installs the project as its files say (with uv, Poetry or pip), runs the suite, and shows the report in
the job's summary and in a comment on the pull request. Unless the repository is private, no passage's text reaches
a log, a report or a cache.
"""

import glob
import json
import re
import shlex
import sys
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import BadValueError, ConflictError, FormatError
from ..core.files import display_path, relative_path
from ..features.variants import SYSTEMS
from ..readers.decoding import read_utf8
from ..settings.files import settings_of
from ..settings.values import Settings
from .commands import warn, write_out

_PATH = ".github/workflows/retrieval.yml"
_PLUGIN = re.compile(r"(?im)^(?!\s*#).*pytest[-_.]ragcheck")
_REQUIREMENTS = ("requirements*.txt", "*-requirements.txt", "requirements/*.txt")

# These are filled in with %, since the shell and GitHub have their own uses for dollar signs and braces.
_START = """\
name: retrieval
on:
  pull_request:
  push:
    branches: [main, master]
permissions:
  contents: read
  pull-requests: write # for the comment
concurrency:
  group: retrieval-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  retrieval:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: %(folder)s
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "%(python)s"
"""

# The event says what the repository was when it happened, and a job can be run again after that has changed.
_VISIBILITY = """\
      - name: Ask whether the repository is private
        id: repository
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          visibility=$(gh api "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY" --jq .visibility) || visibility=unknown
          echo "visibility=$visibility" | tee -a "$GITHUB_OUTPUT"
"""

# The folder above the hub's has the token of whoever logged in.
_RESTORE = """\
      - name: Restore the reference retriever's model, vectors and index
        id: cache
        # The index contains the passages, and a pull request from any fork can read a cache.
        if: ${{ steps.repository.outputs.visibility == 'private' }}
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/pytest-ragcheck
            ~/.cache/huggingface/hub
          key: %(key)s
          restore-keys: ragcheck-
"""

_SAVE = """\
      - name: Save them, even if a gate failed
        if: >-
          ${{ !cancelled() && steps.repository.outputs.visibility == 'private'
          && steps.suite.outcome != 'skipped' && steps.cache.outputs.cache-hit != 'true' }}
        uses: actions/cache/save@v5
        with:
          path: |
            ~/.cache/pytest-ragcheck
            ~/.cache/huggingface/hub
          key: ${{ steps.cache.outputs.cache-primary-key }}
"""

_RUN = """\
      - name: Run the suite
        id: suite
        env:
          VISIBILITY: ${{ steps.repository.outputs.visibility }}
        run: |
          # Passages stay out of the reports and the log, with all that the retriever prints, logs or warns of.
          hide=(--rag-no-passages --capture=fd --show-capture=no -o log_cli=false --disable-warnings)
          hide+=(--tb=short --no-showlocals)
          if [ "$VISIBILITY" = private ]; then hide=(); fi
          %(command)s --rag-report="$RUNNER_TEMP/report.md" --rag-report="$RUNNER_TEMP/report.html" "${hide[@]}"
"""

_REPORT = """\
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: |
          summary="$RUNNER_TEMP/report.md"
          [ -s "$summary" ] || echo "The retrieval suite ended without a report. See the log of the job." > "$summary"
          cat "$summary" >> "$GITHUB_STEP_SUMMARY"
      - name: Keep one comment on the pull request up to date
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        continue-on-error: true # a fork's token may not write
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- pytest-ragcheck -->
        run: |
          issues="$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues"
          comment="$RUNNER_TEMP/comment.md"
          { echo "$MARK"; cat "$RUNNER_TEMP/report.md"; } > "$comment"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          ids=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours")
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$issues/comments/$(tail -n 1 <<< "$ids")" --field "body=@$comment"
          else
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$comment"
          fi
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: retrieval-report
          path: ${{ runner.temp }}/report.html
          if-no-files-found: ignore
"""

_CPU_TORCH = "pip install torch --index-url https://download.pytorch.org/whl/cpu"


def write_workflow(suite: Path) -> None:
    """Write the workflow into the git repository that contains the working directory, or else into that directory."""
    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    installation = _installation(here, root)
    text = _workflow(root, suite, settings_of(suite), installation)
    write_out(root, {_PATH: text}, force=False, remedy="rename or delete it")
    if not installation.has_plugin:
        remedy = 'add "pytest-ragcheck @ URL", with the URL of its git repository and any extras that you use'
        warn(f"the workflow installs from {installation.file}, which does not name pytest-ragcheck; {remedy}")


@dataclass(frozen=True)
class _Installation:
    """The commands that install a project's dependencies, and the one that then starts pytest."""

    # Where the commands are run.
    folder: Path
    commands: tuple[str, ...]
    # The file in which the project lists them, and whether pytest-ragcheck is among them.
    file: str
    has_plugin: bool
    pytest: str = "pytest"


def _workflow(root: Path, suite: Path, settings: Settings, installation: _Installation) -> str:
    """The workflow's text. It runs pytest from the working directory, where the retriever's module is found."""
    if not suite.resolve().is_relative_to(root):
        problem = f"{display_path(suite)} is outside the repository {root}"
        raise ConflictError(f"{problem}, so CI would not have it; move it in")
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    parts = [_START % {"folder": _quoted(_path_from(root, Path.cwd())), "python": version}]
    is_reference = bool(settings.corpus or settings.index) and not (settings.retriever or settings.run)
    commands = list(installation.commands)
    # uv and Poetry have environments of their own, which pip does not install into.
    if is_reference and installation.pytest == "pytest":
        commands.insert(0, _CPU_TORCH)
    for command in commands:
        parts.append(f"      - run: {_quoted(command)}\n")
        if installation.folder != Path.cwd():
            parts.append(f"        working-directory: {_quoted(_path_from(root, installation.folder))}\n")
    parts.append(_VISIBILITY)
    if is_reference:
        parts.append(_RESTORE % {"key": _quoted(_cache_key(root, settings))})
    flag = "--rag-cases" if settings.cases else "--rag-config"
    parts.append(_RUN % {"command": f"{installation.pytest} {flag}={shlex.quote(_path_from(Path.cwd(), suite))}"})
    if is_reference:
        parts.append(_SAVE)
    return "".join([*parts, _REPORT])


def _cache_key(root: Path, settings: Settings) -> str:
    """A cache is saved once for each key, so the key must change with every file that says what is embedded."""
    inputs = [settings.file, *settings.cases, *settings.terms, settings.corpus, settings.index]
    inputs += [rival.corpus for rival in settings[SYSTEMS].values()]
    for setting, value in settings.non_empty():
        if setting.cache_inputs:
            inputs += setting.cache_inputs(value)
    patterns = []
    for path in dict.fromkeys(inputs):
        if path is None or not path.exists() or not path.resolve().is_relative_to(root):
            continue
        # A pattern that starts with # is a comment, and one that starts with ! excludes.
        pattern = glob.escape(_path_from(root, path)).replace("'", "''")
        if pattern.startswith(("#", "!")):
            pattern = f"./{pattern}"
        if path.is_dir():
            pattern += "/**"
        patterns.append(f"'{pattern}'")
    return "ragcheck-${{ hashFiles(" + ", ".join(patterns) + ") }}"


def _path_from(folder: Path, path: Path) -> str:
    relative = relative_path(path.resolve(), folder)
    if "${{" in relative or not relative.isprintable():
        raise BadValueError(f"a workflow cannot hold the path {relative!r} as text; rename it")
    return relative


def _quoted(text: str) -> str:
    """The text as a YAML value, bare if that is safe."""
    if text[0].isalpha() and " " in text and ": " not in text and " #" not in text:
        return text
    return json.dumps(text, ensure_ascii=False)


def _installation(start: Path, root: Path) -> _Installation:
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
        if (folder / "pyproject.toml").is_file() or any(any(folder.glob(pattern)) for pattern in _REQUIREMENTS):
            return folder
        if folder == root:
            break
    return start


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


def _by_uv(folder: Path, workspace: Sequence[Path]) -> _Installation:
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
    return _Installation(folder, ("pipx install uv", command), "pyproject.toml", has_plugin, "uv run --no-sync pytest")


def _by_poetry(folder: Path, project: Mapping[str, Any]) -> _Installation:
    group = _group_with_plugin(project) or _list_with_plugin(_table(project, "tool", "poetry", "group"))
    command = _command(["poetry", "install"], {"--extras": _extra_with_plugin(project), "--with": group})
    listing = folder / "poetry.lock"
    if not listing.is_file():
        listing = folder / "pyproject.toml"
    commands = ("pipx install poetry", command)
    return _Installation(folder, commands, "pyproject.toml", _names_plugin(listing), "poetry run pytest")


def _by_pip(folder: Path, project: Mapping[str, Any]) -> _Installation:
    """The installation with pip, from the requirements file, extra or group that names pytest-ragcheck."""
    extra = _extra_with_plugin(project)
    group = _group_with_plugin(project)
    for pattern in _REQUIREMENTS:
        for path in sorted(folder.glob(pattern)):
            if _names_plugin(path):
                return _from_requirements(folder, path.relative_to(folder).as_posix(), has_plugin=True)
    if extra:
        return _Installation(
            folder, (shlex.join(["pip", "install", f".[{extra}]"]),), "pyproject.toml", has_plugin=True
        )
    if group:
        words = ["pip", "install", "--group", group]
        if "project" in project:
            words.append(".")
        # Groups need pip 25.1.
        commands = ("pip install --upgrade pip", shlex.join(words))
        return _Installation(folder, commands, "pyproject.toml", has_plugin=True)
    has_plugin = _PLUGIN.search(str(project.get("project", {}).get("dependencies"))) is not None
    if has_plugin or ("project" in project and not (folder / "requirements.txt").is_file()):
        return _Installation(folder, ("pip install .",), "pyproject.toml", has_plugin)
    return _from_requirements(folder, "requirements.txt", has_plugin=False)


def _from_requirements(folder: Path, name: str, has_plugin: bool) -> _Installation:
    words = ["pip", "install"]
    if name != "requirements.txt" and (folder / "requirements.txt").is_file():
        words += ["-r", "requirements.txt"]
    return _Installation(folder, (shlex.join([*words, "-r", name]),), name, has_plugin)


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
