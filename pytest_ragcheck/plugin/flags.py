"""What the command line asks for: the settings with the flags laid over them, and the reports to write."""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..core.errors import ConflictError, DuplicateError, InputWarning, MissingError, OverwriteError
from ..core.files import display_path
from ..report.report import check_report_path
from ..settings.files import find_settings, find_suite
from ..settings.parsing import Given, Source
from ..settings.values import Settings, all_settings
from . import FLAGS, typed_flags


def settings_from(config: pytest.Config, cases_are_optional: bool) -> Settings:
    """The settings that apply, with the flags laid over them. They name cases, unless `cases_are_optional`."""
    option = config.option
    _check_repeated_flags(config)
    config_file = None
    if option.rag_config is not None:
        config_file = _path(config, option.rag_config)
    if cases_are_optional and not option.rag_cases:
        found = find_settings(config.invocation_params.dir, config_file)
    else:
        found = find_suite([_path(config, text) for text in option.rag_cases], config_file)
    given = _flag_values(config)
    if "run" in given and "retriever" in given:
        raise ConflictError("--rag-run and --rag-retriever both say what is tested; give one")
    settings = found.overlaid(**given)
    for name, setting in all_settings().items():
        if settings.run and setting.flag and setting.needs_retriever and name in given:
            what = f"{setting.flag.name} passes options to a retriever"
            raise ConflictError(f"{what}, and a stored run takes none; drop one")
    return settings


def report_paths(config: pytest.Config, settings: Settings) -> list[Path]:
    """The reports to write. They are checked before the run, so that its results are not lost to a mistyped name."""
    inputs = {path.resolve() for path in settings.input_files}
    paths = []
    for text in config.option.rag_report:
        path = config.invocation_params.dir / Path(text).expanduser()
        if path.resolve() in inputs:
            what = "is an input of this run, and a report would overwrite it"
            raise OverwriteError(f"{display_path(path)} {what}; name another file")
        check_report_path(path, has_cases=bool(settings.cases))
        for folder in filter(Path.is_dir, inputs):
            _check_outside_corpus(path, folder)
        paths.append(path)
    return paths


def _flag_values(config: pytest.Config) -> dict[str, Any]:
    """The value of each setting whose flag was given, by its name. The cases have been found already."""
    values = {}
    for name, setting in all_settings().items():
        if setting.flag is None or setting is Settings.cases:
            continue
        written = config.getoption(setting.flag.name)
        if setting.flag.metavar is None:
            # A conftest may set a switch to any true or false value, such as an environment variable's.
            written = True if written else None
        elif setting.flag.twice == "adds":
            written = written or None
        if written is not None:
            values[name] = setting.parse(_given(config, setting.flag.name, written))
    return values


def _given(config: pytest.Config, flag: str, written: object) -> Given:
    return Given(written, flag, Source(partial(_path, config), lambda text: flag, is_flag=True))


def _check_outside_corpus(report: Path, folder: Path) -> None:
    """A report quotes each query beside its gold, so as a document it would answer them all."""
    from ..readers.documents.folder import would_be_read

    if would_be_read(report, folder):
        remedy = "write it elsewhere, or list it in that folder's .ragcheckignore"
        raise OverwriteError(
            f"{display_path(report)} would be a document of the corpus {display_path(folder)}; {remedy}"
        )


def _check_repeated_flags(config: pytest.Config) -> None:
    """A flag's last value is used, so one that is typed overrides addopts. Warn of an input that this drops."""
    for flag, earlier, later in getattr(config.option, "rag_replaced", ()):
        twice = FLAGS[flag].twice
        if twice == "replaces" or os.path.normpath(earlier) == os.path.normpath(later):
            continue
        # To drop the first of two settings files or baselines would drop its checks.
        if twice == "is refused" and typed_flags(config).count(flag) != 1:
            remedy = "a run has one, so run pytest for each"
            raise DuplicateError(f"{flag} is given twice, as {earlier} and {later}; {remedy}")
        warnings.warn(f"{flag}={earlier} is not used: {flag}={later} takes its place", InputWarning, stacklevel=1)


def _path(config: pytest.Config, text: str) -> Path:
    if not text.strip():
        raise MissingError("a --rag- flag was given an empty path; is a shell variable unset?")
    here = config.invocation_params.dir / Path(text).expanduser()
    from_root = config.rootpath / Path(text).expanduser()
    # A path in addopts is written for the root, wherever pytest is started.
    in_addopts = not any(str(argument).endswith(text) for argument in config.invocation_params.args)
    if in_addopts and not here.exists() and from_root.exists():
        return from_root
    return here
