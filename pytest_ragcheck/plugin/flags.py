"""The settings, with the command line laid over them."""

import os
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import pytest

from ..core.description import Branch
from ..core.errors import InputError, InputWarning, at
from ..core.files import display_path
from ..readers.decoding import encodings_from_flags
from ..readers.field_paths import HIT_KEYS, PASSAGE_KEYS, paths_from_flags
from ..readers.mapping.field_map import fields_from_flags, grades_from_flags
from ..readers.values import as_k, as_number, as_whole
from ..report.report import check_report_path
from ..settings.converters import parse_passed, parse_prompts, system_named
from ..settings.files import find_settings, find_suite
from ..settings.options import parse_assignment, parse_named, parse_sweep, parse_value, split_prompts
from ..settings.values import AblationSetting, Placed, Settings, SystemSetting

_PATH_KEYS = ("run", "corpus", "index", "baseline")
# To drop the first of two would drop its checks.
_GIVEN_ONCE = ("--rag-config", "--rag-baseline")
_LISTINGS = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test", "cacheshow")
_QUESTIONS = ("help", "version", "markers")


def was_typed(config: pytest.Config, flag: str) -> bool:
    """Whether the flag was typed, as against set in addopts."""
    return _times_typed(config, flag) > 0


def runs_no_tests(option: Namespace) -> bool:
    """Whether pytest was only asked to list something, such as tests or fixtures."""
    return any(getattr(option, name, None) for name in (*_LISTINGS, *_QUESTIONS))


def has_time_limit(config: pytest.Config) -> bool:
    """Whether pytest-timeout limits each test."""
    if not hasattr(config.hook, "pytest_timeout_set_timer"):
        return False
    return bool(config.option.timeout or os.environ.get("PYTEST_TIMEOUT") or config.getini("timeout"))


def settings_from(config: pytest.Config, may_lack_cases: bool) -> Settings:
    """The settings that apply, under the flags. Unless the run `may_lack_cases`, they name some."""
    option = config.option
    _check_repeated_flags(config)
    config_file = None
    if option.rag_config is not None:
        config_file = _path(config, option.rag_config)
    if may_lack_cases and not option.rag_cases:
        found = find_settings(config.invocation_params.dir, config_file)
    else:
        found = find_suite([_path(config, text) for text in option.rag_cases], config_file)
    given = _single_values(config)
    if "run" in given and "retriever" in given:
        raise InputError("--rag-run and --rag-retriever both say what is tested; give one")
    settings = found.overlaid(
        **given,
        terms=[_path(config, text) for text in option.rag_terms],
        lancedb=[_path(config, text) for text in option.rag_lancedb],
        gates=[Placed(text, "--rag-gate") for text in option.rag_gate],
        advisory=[Placed(text, "--rag-advisory") for text in option.rag_advisory],
        options=_options(option.rag_set),
        sweeps=_sweeps(option.rag_sweep),
        ablations=_ablations(option.rag_ablate),
        branches=_branches(option.rag_branch),
        systems=_systems(config),
        why=found.why or option.rag_why,
        mutate=found.mutate or option.rag_mutate,
        ignore_identical_ids=option.rag_ignore_identical_ids or found.ignore_identical_ids,
        passages_in_reports=found.passages_in_reports and not option.rag_no_passages,
        passed=parse_passed(option.rag_pass, "--rag-pass"),
        fields=fields_from_flags(option.rag_field, "--rag-field"),
        hits=paths_from_flags(option.rag_hit, "--rag-hit", HIT_KEYS),
        passages=paths_from_flags(option.rag_passage, "--rag-passage", PASSAGE_KEYS),
        grades=grades_from_flags(option.rag_grade, "--rag-grade"),
        encoding=encodings_from_flags(option.rag_encoding, "--rag-encoding", lambda text: _path(config, text)),
        prompts=parse_prompts(split_prompts(option.rag_prompt, "--rag-prompt"), "--rag-prompt"),
    )
    for flag in ("set", "ablate", "sweep", "branch"):
        if settings.run and getattr(option, f"rag_{flag}"):
            raise InputError(f"--rag-{flag} passes options to a retriever, and a stored run takes none; drop one")
    return settings


def report_paths(config: pytest.Config, settings: Settings) -> list[Path]:
    """The reports to write. They are checked before the run, so that its results are not lost to a mistyped name."""
    named = [*settings.cases, *settings.terms, settings.run, settings.corpus, settings.baseline]
    for system in settings.systems.values():
        named += [system.run, system.corpus]
    inputs = {path.resolve() for path in named if path}
    paths = []
    for text in config.option.rag_report:
        path = config.invocation_params.dir / Path(text).expanduser()
        if path.resolve() in inputs:
            what = "is an input of this run, and a report would overwrite it"
            raise InputError(f"{display_path(path)} {what}; name another file")
        check_report_path(path, has_cases=bool(settings.cases))
        for folder in filter(Path.is_dir, inputs):
            _check_outside_corpus(path, folder)
        paths.append(path)
    return paths


def _check_outside_corpus(report: Path, folder: Path) -> None:
    """A report quotes each query beside its gold, so as a document it would answer them all."""
    from ..readers.documents.folder import would_be_read

    if would_be_read(report, folder):
        remedy = "write it elsewhere, or list it in that folder's .ragcheckignore"
        raise InputError(f"{display_path(report)} would be a document of the corpus {display_path(folder)}; {remedy}")


def _times_typed(config: pytest.Config, flag: str) -> int:
    return sum(str(argument).partition("=")[0] == flag for argument in config.invocation_params.args)


def _check_repeated_flags(config: pytest.Config) -> None:
    """The last value of a flag stands, so one that is typed overrides addopts. An input that is dropped is named."""
    for flag, earlier, later in getattr(config.option, "rag_replaced", ()):
        key = flag.removeprefix("--rag-")
        if key not in (*_PATH_KEYS, "config", "retriever") or os.path.normpath(earlier) == os.path.normpath(later):
            continue
        if flag in _GIVEN_ONCE and _times_typed(config, flag) != 1:
            raise InputError(f"{flag} is given twice, as {earlier} and {later}; a run has one, so run pytest for each")
        warnings.warn(f"{flag}={earlier} is not used: {flag}={later} takes its place", InputWarning, stacklevel=1)


def _path(config: pytest.Config, text: str) -> Path:
    if not text.strip():
        raise InputError("a --rag- flag was given an empty path; is a shell variable unset?")
    here = config.invocation_params.dir / Path(text).expanduser()
    from_root = config.rootpath / Path(text).expanduser()
    # A path in addopts is written for the root, wherever pytest is started.
    in_addopts = not any(str(argument).endswith(text) for argument in config.invocation_params.args)
    if in_addopts and not here.exists() and from_root.exists():
        return from_root
    return here


def _single_values(config: pytest.Config) -> dict[str, Any]:
    """The flags that were given and that replace a setting."""
    given: dict[str, Any] = {}
    for key in (
        *_PATH_KEYS,
        "retriever",
        "embedder",
        "tokenizer",
        "scheduler",
        "k",
        "concurrency",
        "retries",
        "timeout",
    ):
        text = getattr(config.option, f"rag_{key}")
        if text is None:
            continue
        if key in _PATH_KEYS:
            given[key] = _path(config, text)
        elif key == "k":
            given[key] = as_k(text, "--rag-k")
        elif key == "concurrency":
            given[key] = as_whole(text, "--rag-concurrency", 1)
        elif key == "retries":
            given[key] = as_whole(text, "--rag-retries", 0)
        elif key == "timeout":
            given[key] = as_number(parse_value(text), "--rag-timeout")
        elif text.strip():
            given[key] = text
        else:
            raise InputError(f"--rag-{key} is empty; is a shell variable unset?")
    return given


def _options(texts: list[str]) -> dict[str, Any]:
    with at("--rag-set"):
        return dict(map(parse_assignment, texts))


def _sweeps(texts: list[str]) -> dict[str, tuple[Any, ...]]:
    sweeps: dict[str, tuple[Any, ...]] = {}
    with at("--rag-sweep"):
        for key, values in map(parse_sweep, texts):
            sweeps[key] = sweeps.get(key, ()) + values
    return sweeps


def _ablations(texts: list[str]) -> dict[str, AblationSetting]:
    ablations: dict[str, AblationSetting] = {}
    with at("--rag-ablate"):
        for name, options in map(parse_named, texts):
            if options or name not in ablations:
                ablations[name] = AblationSetting(options)
    return ablations


def _systems(config: pytest.Config) -> dict[str, SystemSetting]:
    systems = {}
    with at("--rag-system"):
        for text in config.option.rag_system:
            name, _, source = map(str.strip, text.partition("="))
            if not name or not source or ":" in name:
                form = "NAME=module:name, or NAME=FILE for a stored run"
                raise InputError(f"{text!r} must read {form}; options go in the set of [systems.NAME]")
            if name in systems:
                raise InputError(f"two systems are called {name}; give each a name of its own")
            systems[name] = system_named(source, _path(config, source))
    return systems


def _branches(texts: list[str]) -> dict[str, Branch]:
    branches = {}
    with at("--rag-branch"):
        for name, options in map(parse_named, texts):
            if not options:
                raise InputError(f"{name!r} must read NAME:KEY=VALUE, such as vector:mode=vector")
            branches[name] = Branch(options)
    return branches
