"""The suites that commands read, and the settings that they write.

The folder that `label` or `draft` adds cases to may not exist yet. Then its settings come from the flags, and are
written there for later runs. A `SettingsFile` is for a command that changes some keys each time, and keeps the rest.
"""

import argparse
import json
import shlex
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ..core.cases import Case
from ..core.corpus import Corpus
from ..core.errors import BadValueError, FormatError
from ..core.files import display_path, relative_path, shell_path
from ..features.baseline import BASELINE_FILE
from ..features.gates import GATES
from ..features.variants import SYSTEMS
from ..readers.case_files import read_cases
from ..readers.corpus import read_corpus
from ..readers.decoding import EVERY_FILE, encoding_line, encodings_to_keep, read_utf8, utf8_if_new
from ..readers.field_paths import PASSAGE_KEYS, as_toml, parse_paths
from ..readers.mapping.field_map import IGNORE, CaseMap
from ..readers.values import as_list, key_of
from ..retrievers.loading import function_name
from ..settings.files import case_files, find_suite, read_settings
from ..settings.values import FILE_NAME, Settings, distinct_files
from .commands import GATES_HINT, decoding_under, passage_paths

_CASES_FILE = "cases.jsonl"


class Suites:
    """Some files or folders of cases, each of which is read under the settings beside it.

    Attributes:
        files: The cases files that they stand for, each once.

    Example:
        suites = Suites(args.cases)
        with suites.decoding(args):
            cases = suites.read_cases()
    """

    def __init__(self, paths: Sequence[Path]) -> None:
        self._settings = [find_suite([path]) for path in paths]
        self.files = distinct_files(file for settings in self._settings for file in settings.cases)

    def decoding(self, args: argparse.Namespace) -> AbstractContextManager[None]:
        """While the block runs, files are read as the command's --encoding says, or else as the suites' settings do."""
        stored: dict[str, str] = {}
        for settings in self._settings:
            stored.update(settings.encoding)
        return decoding_under(args, stored)

    def read_cases(self) -> list[Case]:
        """The cases of all the suites, without the fields that a run would pass to the retriever."""
        cases: list[Case] = []
        for settings in self._settings:
            case_map = CaseMap(settings.fields, settings.grades).filled({IGNORE: settings.passed})
            cases += read_cases(settings.cases, case_map)
        return cases


class SettingsFile:
    """A folder's ragcheck.toml, of which a command sets some keys and the user any others. It may not exist yet.

    Attributes:
        path: The file's path.

    Example:
        file = SettingsFile(Path("index"))
        write_files({file.path: file.text_with({"corpus": Path("corpus.jsonl"), "k": 5})})
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.path = folder / FILE_NAME

    def values(self) -> dict[str, Any]:
        """The values in the file, unchecked, by the usual spelling of their keys."""
        return {key_of(key): value for key, value in self._document().unwrap().items()}

    def read_corpus(self, path: Path, args: argparse.Namespace) -> tuple[Corpus, dict[str, str]]:
        """A corpus as a run would read it, and the map that was used: `[passages]` under the command's --passage."""
        name = f"[passages] of {display_path(self.path)}"
        paths = parse_paths(self.values().get("passages", {}), name, PASSAGE_KEYS) | passage_paths(args)
        return read_corpus(path, paths), paths

    def text_with(self, values: Mapping[str, Any], header: str = "") -> str:
        """The file's text with these keys set, or removed where their value is empty. A new file starts with `header`.

        A path, or a tuple of them, is written relative to the folder, and the encodings in force for it are kept.
        """
        document = self._document(header)
        spellings = {key_of(key): key for key in document}
        inputs = [each for value in values.values() for each in as_list(value) if isinstance(each, Path)]
        written = {key: self._relative(value) for key, value in values.items()}
        encodings = encodings_to_keep(self._folder, inputs)
        if encodings:
            earlier = document.get(spellings.get("encoding", "encoding"), {})
            written["encoding"] = ({EVERY_FILE: earlier} if isinstance(earlier, str) else dict(earlier)) | encodings
        for key, value in written.items():
            if value:
                document[spellings.get(key, key)] = value
            elif key in spellings:
                del document[spellings[key]]
        return str(document.as_string())

    def how_to_run(self, has_cases: bool) -> list[str]:
        """The lines that tell a user how to run these settings, and how to choose their gates."""
        command = f"pytest --rag-config={shell_path(self.path)}"
        if not has_cases:
            command += " --rag-cases=CASES"
        misses = "a miss fails its case until you add gates to that file, or give --rag-gate"
        return [f"run it: {command}", misses, GATES_HINT]

    def _document(self, header: str = "") -> Any:
        import tomlkit

        text = read_utf8(self.path) if self.path.exists() else header
        try:
            return tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError as error:
            remedy = "correct or delete the file"
            raise FormatError(f"{display_path(self.path)}: not valid TOML: {error}; {remedy}") from None

    def _relative(self, value: Any) -> Any:
        if isinstance(value, Path):
            return relative_path(value.resolve(), self._folder.resolve())
        if isinstance(value, tuple):
            return [self._relative(each) for each in value]
        return value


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
    """A ragcheck.toml for this folder that names the corpus, the retriever and any rival. Cases go to `cases_file`."""
    lines = []
    if settings.retriever:
        lines.append(f"retriever = {_toml(str(settings.retriever))}")
    elif settings.run:
        lines.append(f"run = {_toml(relative_path(settings.run.resolve(), folder.resolve()))}")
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
    for name, rival in settings[SYSTEMS].items():
        lines += ["", f"[systems.{_toml(name)}]"]
        if rival.run:
            lines.append(f"run = {_toml(relative_path(rival.run.resolve(), folder.resolve()))}")
        else:
            lines.append(f"retriever = {_toml(str(rival.retriever))}")
        if rival.hits:
            lines += as_toml(rival.hits, f"systems.{_toml(name)}.hits")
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
