"""The settings, with the command line laid over them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from ..errors import InputError, at
from ..formats.values import as_number, as_whole
from ..reports.files import check_report_path
from ..settings.discovery import find_suite
from ..settings.options import parse_assignment, parse_named, parse_sweep, parse_value
from ..settings.values import AblationSetting, Placed, Settings


def typed(config: pytest.Config, *flags: str) -> bool:
    """Whether one of these flags was typed, as against set in addopts."""
    return any(str(arg).partition("=")[0] in flags for arg in config.invocation_params.args)


def settings_from(config: pytest.Config) -> Settings:
    option = config.option
    if not option.rag_cases and not option.rag_config:
        flags = [str(arg).partition("=")[0] for arg in config.invocation_params.args if str(arg).startswith("--rag-")]
        raise InputError(f"{flags[0]} does nothing without cases; give --rag-cases")

    def path(text: str) -> Path:
        if not text.strip():
            raise InputError("a --rag- flag was given an empty path; is a shell variable unset?")
        here, from_root = (
            folder / Path(text).expanduser() for folder in (config.invocation_params.dir, config.rootpath)
        )
        # A path in addopts is written for the root, wherever pytest is started.
        in_addopts = not any(str(arg).endswith(text) for arg in config.invocation_params.args)
        return from_root if in_addopts and not here.exists() and from_root.exists() else here

    config_file = None if option.rag_config is None else path(option.rag_config)
    settings = find_suite([path(each) for each in option.rag_cases], config_file)
    changes: dict[str, Any] = {}
    for key in ("run", "corpus", "index", "baseline"):
        if (text := getattr(option, f"rag_{key}")) is not None:
            changes[key] = path(text)
    for key in ("retriever", "embedder", "scheduler"):
        if (text := getattr(option, f"rag_{key}")) is not None:
            if not text.strip():
                raise InputError(f"--rag-{key} is empty; is a shell variable unset?")
            changes[key] = text
    for key in ("k", "concurrency"):
        if (text := getattr(option, f"rag_{key}")) is not None:
            changes[key] = as_whole(text, f"--rag-{key}", 1)
    if option.rag_timeout is not None:
        changes["timeout"] = as_number(parse_value(option.rag_timeout), "--rag-timeout")
    if "run" in changes and "retriever" in changes:
        raise InputError("--rag-run and --rag-retriever both say what is tested; give one")
    if changes.keys() & {"run", "retriever", "index"}:
        changes = {"run": None, "retriever": None, **changes}
    settings = replace(
        settings,
        **changes,
        terms=tuple({each.resolve(): each for each in (*settings.terms, *map(path, option.rag_terms))}.values()),
        lancedb=(*settings.lancedb, *map(path, option.rag_lancedb)),
        gates=(*settings.gates, *(Placed(text, "--rag-gate") for text in option.rag_gate)),
        advisory=(*settings.advisory, *(Placed(text, "--rag-advisory") for text in option.rag_advisory)),
    )
    return _with_variants(settings, option)


def _with_variants(settings: Settings, option: Any) -> Settings:
    for flag in ("set", "ablate", "sweep", "branch") if settings.run else ():
        if getattr(option, f"rag_{flag}"):
            raise InputError(f"--rag-{flag} passes options to a retriever, and a stored run takes none; drop one")
    with at("--rag-set"):
        options = {**settings.options, **dict(map(parse_assignment, option.rag_set))}
    with at("--rag-sweep"):
        sweeps = dict(settings.sweeps)
        for key, values in map(parse_sweep, option.rag_sweep):
            sweeps[key] = (*sweeps.get(key, ()), *values)
    with at("--rag-ablate"):
        ablations = dict(settings.ablations)
        for name, given in map(parse_named, option.rag_ablate):
            declared = ablations.get(name, AblationSetting())
            ablations[name] = replace(declared, options=given or declared.options)
    with at("--rag-branch"):
        branches = dict(settings.branches)
        for name, given in map(parse_named, option.rag_branch):
            if not given:
                raise InputError(f"{name!r} must read NAME:KEY=VALUE, such as vector:mode=vector")
            branches[name] = given
    return replace(settings, options=options, sweeps=sweeps, ablations=ablations, branches=branches)


def report_paths(config: pytest.Config, settings: Settings) -> list[Path]:
    paths = [config.invocation_params.dir / Path(text).expanduser() for text in config.option.rag_report]
    for path in paths:
        check_report_path(path, settings)
    return paths
