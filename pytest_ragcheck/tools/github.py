"""The GitHub Actions workflow that `rag-cases init --ci github` writes for one suite.

The workflow installs what the suite needs (installing.py), runs it, and shows the report in the job's summary and in a
comment on the pull request. Unless the repository is private, no passage's text reaches a log, a report or a cache.
"""

import glob
import json
import re
import shlex
import sys
from pathlib import Path

from ..core.errors import BadValueError, ConflictError
from ..core.files import display_path, relative_path
from ..features.variants import SYSTEMS
from ..readers.decoding import kind_of
from ..readers.sources import WORKBOOK_KINDS
from ..settings.files import settings_of
from ..settings.services import Command, Mcp, Service
from ..settings.values import Settings
from .commands import say, warn, write_out
from .installing import SOURCE_VARIABLE, Installation, has_python_project, installation_alone, installation_of

_PATH = ".github/workflows/retrieval.yml"
_SET_BY_THE_RUNNER = re.compile(r"CI|HOME|PATH|PWD|USER|(GITHUB|RUNNER)_\w+")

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
%(secrets)s        run: |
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
    settings = settings_of(suite)
    needs_no_python = isinstance(settings.retriever, Service) or settings.run is not None
    if needs_no_python and not has_python_project(here, root):
        installation = installation_alone(here, _extras(settings))
    else:
        installation = installation_of(here, root)
    text = _workflow(root, suite, settings, installation)
    write_out(root, {_PATH: text}, force=False, remedy="rename or delete it")
    if SOURCE_VARIABLE in text:
        remedy = f"set the repository's variable {SOURCE_VARIABLE} to git+https://HOST/PATH, or to the URL of a wheel"
        warn(f"pytest-ragcheck was not installed from a URL that CI can reach; {remedy}")
    elif not installation.has_plugin:
        remedy = 'add "pytest-ragcheck @ URL", with the URL of its git repository and any extras that you use'
        warn(f"the workflow installs from {installation.file}, which does not name pytest-ragcheck; {remedy}")
    if secrets := _secrets(settings):
        say(f"add these to the repository's secrets for Actions: {', '.join(secrets)}")
    if settings.services:
        say('before "Run the suite", add any steps that build your search, fill its index or start its server')


def _extras(settings: Settings) -> list[str]:
    """The extras that a suite with no Python of its own needs."""
    extras = []
    if any(path.is_dir() or kind_of(path) in WORKBOOK_KINDS for path in settings.input_files):
        extras.append("documents")
    if any(isinstance(service, Mcp) for service in settings.services):
        extras.append("mcp")
    return extras


def _secrets(settings: Settings) -> list[str]:
    """The variables that the suite's services read, and that a runner does not have."""
    names = [variable.name for service in settings.services for variable in service.variables]
    return [name for name in dict.fromkeys(names) if not _SET_BY_THE_RUNNER.fullmatch(name)]


def _node_folders(root: Path, settings: Settings) -> list[Path]:
    """For each command that the suite starts, the nearest folder at or above its own with npm's lock file."""
    folders = []
    for service in settings.services:
        command = service.server if isinstance(service, Mcp) else service
        if isinstance(command, Command):
            above = [
                each for each in (command.cwd.resolve(), *command.cwd.resolve().parents) if each.is_relative_to(root)
            ]
            folders += [folder for folder in above if (folder / "package-lock.json").is_file()][:1]
    return list(dict.fromkeys(folders))


def _workflow(root: Path, suite: Path, settings: Settings, installation: Installation) -> str:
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
        if SOURCE_VARIABLE in command:
            parts.append(f"        env:\n          {SOURCE_VARIABLE}: ${{{{ vars.{SOURCE_VARIABLE} }}}}\n")
    for folder in _node_folders(root, settings):
        parts.append(f"      - run: npm ci\n        working-directory: {_quoted(_path_from(root, folder))}\n")
    parts.append(_VISIBILITY)
    if is_reference:
        parts.append(_RESTORE % {"key": _quoted(_cache_key(root, settings))})
    flag = "--rag-cases" if settings.cases else "--rag-config"
    command = f"{installation.pytest} {flag}={shlex.quote(_path_from(Path.cwd(), suite))}"
    secrets = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in _secrets(settings))
    parts.append(_RUN % {"command": command, "secrets": secrets})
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
