"""A GitHub Actions workflow that runs one suite."""

import glob
import json
import shlex
import sys
from pathlib import Path
from string import Template

from ..errors import InputError
from ..files import display_path, relative_path
from ..settings.values import Settings
from .installing import Installation

WORKFLOW = ".github/workflows/retrieval.yml"


class _Template(Template):
    """The shell and GitHub both have a use for the dollar sign."""

    delimiter = "%"


_START = _Template("""\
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
        working-directory: %folder
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "%python"
""")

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
_RESTORE = _Template("""\
      - name: Restore the reference retriever's model, vectors and index
        id: cache
        # The index contains the passages, and a pull request from any fork can read a cache.
        if: ${{ steps.repository.outputs.visibility == 'private' }}
        uses: actions/cache/restore@v5
        with:
          path: |
            ~/.cache/pytest-ragcheck
            ~/.cache/huggingface/hub
          key: %key
          restore-keys: ragcheck-
""")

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

_RUN = _Template("""\
      - name: Run the suite
        id: suite
        env:
          VISIBILITY: ${{ steps.repository.outputs.visibility }}
        run: |
          # Passages stay out of the reports and the log, with all that the retriever prints, logs or warns of.
          hide=(--rag-no-passages --capture=fd --show-capture=no -o log_cli=false --disable-warnings)
          hide+=(--tb=short --no-showlocals)
          if [ "$VISIBILITY" = private ]; then hide=(); fi
          %command "${hide[@]}"
""")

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


def repository_root() -> Path:
    """The top of the git repository that holds the working directory, or that directory if none does."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / ".git").exists():
            return folder
    return Path.cwd()


def workflow(root: Path, suite: Path, settings: Settings, installation: Installation) -> str:
    """It runs pytest from the folder that is now the working directory, where the retriever's module is found."""
    if not suite.resolve().is_relative_to(root):
        raise InputError(f"{display_path(suite)} is outside the repository {root}, so CI would not have it; move it in")
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    parts = [_START.substitute(folder=_quoted(_path_from(root, Path.cwd())), python=version)]
    is_reference = bool(settings.corpus or settings.index) and not (settings.retriever or settings.run)
    commands = list(installation.commands)
    if is_reference and installation.is_by_pip:
        commands.insert(0, _CPU_TORCH)
    for command in commands:
        parts.append(f"      - run: {_quoted(command)}\n")
        if installation.folder != Path.cwd():
            parts.append(f"        working-directory: {_quoted(_path_from(root, installation.folder))}\n")
    parts.append(_VISIBILITY)
    if is_reference:
        parts.append(_RESTORE.substitute(key=_quoted(_cache_key(root, settings))))
    parts.append(_RUN.substitute(command=_command(suite, settings, installation)))
    if is_reference:
        parts.append(_SAVE)
    return "".join([*parts, _REPORT])


def _command(suite: Path, settings: Settings, installation: Installation) -> str:
    flag = "--rag-config"
    if settings.cases:
        flag = "--rag-cases"
    reports = '--rag-report="$RUNNER_TEMP/report.md" --rag-report="$RUNNER_TEMP/report.html"'
    return f"{installation.pytest} {flag}={shlex.quote(_path_from(Path.cwd(), suite))} {reports}"


def _cache_key(root: Path, settings: Settings) -> str:
    """A cache is saved once for each key, so the key must change with every file that says what is embedded."""
    inputs = [settings.file, *settings.cases, *settings.terms, settings.corpus, settings.index]
    inputs += [rival.corpus for rival in settings.systems.values()]
    # A model of the project's own is named by the absolute path of its folder.
    if settings.embedder and Path(settings.embedder).is_absolute():
        inputs.append(Path(settings.embedder.removesuffix(":onnx")))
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
        raise InputError(f"a workflow cannot hold the path {relative!r} as text; rename it")
    return relative


def _quoted(text: str) -> str:
    """As a YAML value: bare if that is safe."""
    if text[0].isalpha() and " " in text and ": " not in text and " #" not in text:
        return text
    return json.dumps(text, ensure_ascii=False)
