"""Ablations: the system with one thing switched off, and what that is expected to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InputError, suggest
from ..model.cases import Case
from ..model.dataset import Dataset
from ..model.verdicts import Status, Verdict
from ..running.results import Result, errors_in
from ..running.runs import Run
from ..settings.options import format_options
from ..settings.values import AblationSetting, Options
from ..text.wording import first_few
from .expectations import Expectation, check_expectations, parse_expectations

BUILT_IN: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}
# The most changed cases that are asked again, each on both sides.
_MOST_ASKED_AGAIN = 5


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
    before = full.cohort()
    after = ablated.cohort()
    options = format_options(ablation.options)
    errors = errors_in(before) or errors_in(after)
    if errors:
        return Verdict(Status.FAILED, f"{options} cannot be compared with the full system: {errors}")
    idle = check_not_idle(ablation.options, full, ablated)
    if idle.status is Status.FAILED:
        return idle
    return check_expectations(ablation.expectations, full, ablated, idle.message, idle.data)


def check_not_idle(changed_options: Options, full: Run, variant: Run) -> Verdict:
    """Whether these options change some ranking, and still do when it is asked for again."""
    options = format_options(changed_options)
    changed = [old.case.id for old, new in zip(full, variant, strict=True) if old.ids != new.ids]
    if not changed:
        causes = "either the retriever ignores the option, or no case exercises it; wire it up, or add such a case"
        return Verdict(Status.FAILED, f"{options} changed no ranking of {len(full)}\n{causes}", {"changed": []})
    rankings = f"{len(changed)} of {len(full)} rankings"
    doubt = _doubt([full.dataset.by_id[id] for id in changed], full, variant)
    if doubt:
        return Verdict(Status.FAILED, f"{options} seemed to change {rankings}, but {doubt}", {"changed": changed})
    return Verdict(Status.PASSED, f"{options} changed {rankings}", {"changed": changed})


def _doubt(changed: Sequence[Case], full: Run, ablated: Run) -> str | None:
    """Why these changes cannot be put down to the ablation. None as soon as one shows a second time."""
    asked = changed[:_MOST_ASKED_AGAIN]
    for case in asked:
        before = _asked_again(case, full)
        after = _asked_again(case, ablated)
        errors = errors_in([before]) or errors_in([after])
        if errors:
            return f"that could not be confirmed: when asked again, {errors}"
        if before.ids != after.ids:
            return None
    return (
        f"when asked again, {first_few([case.id for case in asked])} had the same ranking with and without it\n"
        "the retriever's answers vary by themselves; make them repeatable, and see that the option is wired up"
    )


def _asked_again(case: Case, run: Run) -> Result:
    response = run.variant.system.search_again(case.request, run.variant)
    return Result.of(case, response, run.k, run.dataset.corpus)
