"""Ablations: the system with one thing switched off, and what that is expected to do."""

from dataclasses import dataclass

from ..errors import InputError, suggest
from ..model.dataset import Dataset
from ..model.verdicts import Status, Verdict
from ..running.results import errors_in
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import AblationSetting, Options
from .expectations import Expectation, check_expectations, parse_expectations
from .idle import check_not_idle
from .rival_fit import why_gold_does_not_fit

BUILT_IN: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}


@dataclass(frozen=True)
class Ablation:
    """The options that switch something off, and what is expected of that."""

    name: str
    options: Options
    expectations: tuple[Expectation, ...]


def parse_ablation(name: str, setting: AblationSetting, k: int, dataset: Dataset) -> Ablation:
    """The ablation that the settings declare, or the built-in one of that name."""
    options = setting.options or BUILT_IN.get(name)
    if not options or "=" in name:
        remedy = f"give it options (--rag-ablate NAME:KEY=VALUE, or set = {{...}}), or {suggest(name, BUILT_IN)}"
        raise InputError(f"the ablation {name!r} is not defined; {remedy}")
    return Ablation(name, options, parse_expectations(setting.expect, options, k, dataset))


def check_ablation(ablation: Ablation, full: Run, ablated: Run) -> Verdict:
    """An ablation fails if it changes no ranking, changes none when asked again, or does not do what is expected."""
    options = format_options(ablation.options)
    errors = errors_in(list(full)) or errors_in(list(ablated))
    obstacle = errors or why_gold_does_not_fit(full, ablated, full.dataset.cases)
    if obstacle:
        return Verdict(Status.FAILED, f"{options} cannot be compared with the full system: {obstacle}")
    idle = check_not_idle(ablation.options, full, ablated)
    if idle.status is Status.FAILED:
        return idle
    return check_expectations(ablation.expectations, full, ablated, idle.message, idle.data)
