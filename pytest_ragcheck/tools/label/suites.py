"""The settings under which a session labels: a suite's own, or those that are written for a folder of new cases.

The system whose hits are pooled, made as a run would make it, and the cases that it misses.
"""

import json
import shlex
from pathlib import Path
from typing import Any

from ...core.corpus import Corpus
from ...core.dataset import Dataset
from ...core.errors import InputError
from ...core.files import display_path, relative_path
from ...core.wording import count
from ...evaluation.inputs import SystemMaker
from ...evaluation.results import errors_in
from ...evaluation.rules import stale_gold
from ...evaluation.runs import Run
from ...features.baseline import BASELINE_FILE
from ...features.gates import GATES
from ...gold.locating import Locator
from ...readers.decoding import EVERY_FILE, encoding_line, utf8_if_new
from ...readers.field_paths import as_toml
from ...retrievers.loading import function_name
from ...retrievers.systems import Variant
from ...settings.files import case_files, read_settings
from ...settings.values import FILE_NAME, Settings
from ..commands import say, warn
from .worklist import Task

CASES_FILE = "cases.jsonl"


def settings_of_folder(folder: Path, config: Path | None) -> Settings:
    """The settings of a folder that may not exist yet. The first of their cases files is the one for new cases."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{display_path(folder)} is a file; --out names the suite's folder")
    file = config or folder
    if config is None or config.is_dir():
        file /= FILE_NAME
    own = folder / CASES_FILE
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


def settings_text(settings: Settings, folder: Path, cases_file: str = CASES_FILE) -> str:
    """A ragcheck.toml for this folder that names the corpus and the retriever. Cases go to `cases_file`."""
    lines = []
    if settings.retriever:
        lines.append(f"retriever = {_toml(settings.retriever)}")
    else:
        lines.append('# retriever = "myapp:search"')
    if settings.corpus:
        corpus = function_name(settings.corpus, settings.import_folders) or _path_from(folder, settings.corpus)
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
    """The command that runs the suite as it was labelled, with flags for whatever its `stored` settings lack."""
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


def _path_from(folder: Path, path: Path) -> str:
    return relative_path(path.parent.resolve() / path.name, folder.resolve())


def _toml(value: Any) -> str:
    """Text, or a list of texts, which TOML writes as JSON does."""
    return json.dumps(value, ensure_ascii=False)


def tested_variant(maker: SystemMaker, settings: Settings, of_suite: bool, needed: bool) -> Variant | None:
    """The full system; None if BM25 is to stand alone. A stored run holds nothing for new queries."""
    if settings.retriever or settings.index or (settings.run and of_suite):
        return _variant(maker, settings)
    if settings.corpus is None:
        raise InputError("there are no passages to label; give --corpus PATH, and --retriever MODULE:NAME")
    if not of_suite:
        return None
    say("the settings name no retriever, so the reference retriever is asked, as by pytest; --retriever names yours")
    try:
        return _variant(maker, settings)
    except InputError as error:
        if needed:
            raise
        warn(error)
        return None


def _variant(maker: SystemMaker, settings: Settings) -> Variant:
    system = maker.from_settings()
    system.check(settings.options)
    system.prepare(settings.options)
    return Variant("the full system", system, settings.k, settings.options)


def searched_corpus(dataset: Dataset, settings: Settings, variant: Variant | None) -> Corpus | None:
    """The passages that a run would set the hits against."""
    if variant is not None and variant.system.profile.corpus is not None:
        return variant.system.profile.corpus
    if dataset.corpus is not None:
        return dataset.corpus.split(settings.partition)
    if variant is None:
        return None
    return variant.system.profile.default_corpus.get()


def misses_of(dataset: Dataset, variant: Variant) -> list[Task]:
    """A case that met an error is among them, since it is not known to be a hit. So is one with a stale label."""
    run = Run(dataset, variant)
    results = list(run)
    say(f"{count(sum(result.missed for result in results), 'miss')} in {count(len(results), 'case')} at k={run.k}")
    errors = errors_in(results)
    if errors:
        warn(errors)
    stale = _with_stale_labels(dataset)
    if stale:
        say(f"{count(len(stale), 'case')} with a stale label")
    return [Task(result.case) for result in results if result.missed or result.error or result.case.id in stale]


def _with_stale_labels(dataset: Dataset) -> set[str]:
    """The cases' ids. Such a case fails a run even if its other gold is found."""
    if dataset.corpus is None:
        return set()
    locator = Locator(dataset.corpus)
    return {case.id for case in dataset.cases if stale_gold(case, locator)}
