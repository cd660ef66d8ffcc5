"""The settings of a suite that `label` or `draft` adds cases to.

Its folder may not exist yet. Then the settings come from the flags, and are written there for later runs.
"""

import json
import shlex
from pathlib import Path
from typing import Any

from ..core.errors import BadValueError
from ..core.files import display_path, relative_path
from ..features.baseline import BASELINE_FILE
from ..features.gates import GATES
from ..readers.decoding import EVERY_FILE, encoding_line, utf8_if_new
from ..readers.field_paths import as_toml
from ..retrievers.loading import function_name
from ..settings.files import case_files, read_settings
from ..settings.values import FILE_NAME, Settings

_CASES_FILE = "cases.jsonl"


def settings_of_folder(folder: Path, config: Path | None) -> Settings:
    """The settings of a folder that may not exist yet. The first of their cases files is the one for new cases."""
    if folder.exists() and not folder.is_dir():
        raise BadValueError(f"{display_path(folder)} is a file; --out names the suite's folder")
    file = config or folder
    if config is None or config.is_dir():
        file /= FILE_NAME
    own = folder / _CASES_FILE
    settings = Settings(file=file, encoding=utf8_if_new(own))
    if config is not None or file.exists():
        settings = read_settings(file)
    if not settings.cases:
        return settings.replace(cases=(own, *sorted(set(folder.glob("cases*.jsonl")) - {own})))
    files: list[Path] = []
    for path in settings.cases:
        if path.is_dir():
            files += case_files([path])
        else:
            files.append(path)
    files.sort(key=lambda path: path.resolve() != own.resolve())
    return settings.replace(cases=tuple(files))


def settings_text(settings: Settings, folder: Path, cases_file: str = _CASES_FILE) -> str:
    """A ragcheck.toml for this folder that names the corpus and the retriever. Cases go to `cases_file`."""
    lines = []
    if settings.retriever:
        lines.append(f"retriever = {_toml(settings.retriever)}")
    else:
        lines.append('# retriever = "myapp:search"')
    if settings.corpus:
        path = settings.corpus.parent.resolve() / settings.corpus.name
        corpus = function_name(settings.corpus, settings.import_folders) or relative_path(path, folder.resolve())
        lines.append(f"corpus = {_toml(corpus)}")
    lines.append(f"k = {settings.k}")
    if settings.passed:
        lines.append(f"pass = {_toml(settings.passed)}")
    written = [] if (folder / cases_file).exists() else [cases_file]
    encodings = encoding_line(folder, written, filter(None, [settings.corpus, *folder.glob("cases*.jsonl")]))
    lines.append(f'{encodings}# gates = ["{_gate(settings)}"]')
    for table, paths in (("hits", settings.hits), ("passages", settings.passages)):
        if paths:
            lines += ["", *as_toml(paths, table)]
    return "\n".join(lines) + "\n"


def pytest_command(cases: Path, stored: Settings, used: Settings, config: Path | None) -> str:
    """The command that runs the suite as it was labelled, with flags for whatever its `stored` settings leave out."""
    command = ["pytest", f"--rag-cases={display_path(cases)}"]
    if config is not None:
        command.append(f"--rag-config={display_path(config)}")
    if used.retriever != stored.retriever:
        command.append(f"--rag-retriever={used.retriever}")
    if used.corpus and (stored.corpus is None or used.corpus.resolve() != stored.corpus.resolve()):
        corpus = function_name(used.corpus, used.import_folders) or display_path(used.corpus)
        command.append(f"--rag-corpus={corpus}")
    if used.k != stored.k:
        command.append(f"--rag-k={used.k}")
    command += [f"--rag-pass={name}" for name in used.passed if name not in stored.passed]
    for flag, paths, kept in (("--rag-hit", used.hits, stored.hits), ("--rag-passage", used.passages, stored.passages)):
        command += [f"{flag}={ours}={path}" for ours, path in paths.items() if kept.get(ours) != path]
    for key, codec in used.encoding.items():
        if stored.encoding.get(key) != codec:
            path = "" if key == EVERY_FILE else f"{display_path(Path(key))}="
            command.append(f"--rag-encoding={path}{codec}")
    line = shlex.join(command)
    if not stored[GATES] and not stored[BASELINE_FILE]:
        line += f' --rag-gate="{_gate(used)}"'
    return line


def _gate(settings: Settings) -> str:
    return f"R@{min(5, settings.k)} >= 0.8"


def _toml(value: Any) -> str:
    """Text, or a list of texts, which TOML writes as JSON does."""
    return json.dumps(value, ensure_ascii=False)
