"""Ablations: the system with one thing switched off, and what that is expected to do."""

import re
from dataclasses import dataclass

from ..errors import InputError, at, suggest
from ..model.cohorts import ALL
from ..running.runner import Runner
from ..running.runs import Cohorts, Run, answerable, mean_of
from ..scoring.measures import Measure, parse_measure
from ..scoring.statistics import stated, too_small
from ..settings.options import format_options
from ..settings.values import AblationSetting, Options
from ..text.wording import first_few
from .comparison import change, won_and_lost
from .gates import NUMBER
from .verdict import EPSILON, Verdict, errors_in

BUILT_IN: dict[str, Options] = {"no_boost": {"boost": 0}, "zero_margin": {"margin": 0}}

_EXPECT = re.compile(rf"(?:([^:]*):)?(.+?)\s(?:(drops|rises)\s*>=|(within)\s*(?:<=)?)\s*({NUMBER})\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Expectation:
    cohort: str
    measure: Measure
    direction: str
    size: float

    def __str__(self) -> str:
        return (
            f"{self.cohort}: {self.measure} {self.direction} {'' if self.direction == 'within' else '>= '}{self.size:g}"
        )

    def holds(self, delta: float) -> bool:
        if self.direction == "within":
            return abs(delta) <= self.size + EPSILON
        return (delta if self.direction == "rises" else -delta) >= self.size - EPSILON


@dataclass(frozen=True)
class Ablation:
    name: str
    options: Options
    expectations: tuple[Expectation, ...]


def parse_ablation(name: str, setting: AblationSetting, runner: Runner) -> Ablation:
    options = setting.options or BUILT_IN.get(name)
    if not options or "=" in name:
        remedy = f"give it options (--rag-ablate NAME:KEY=VALUE, or set = {{...}}), or {suggest(name, BUILT_IN)}"
        raise InputError(f"the ablation {name!r} is not defined; {remedy}")
    k = min(runner.base.k, options["k"]) if type(options.get("k")) is int else runner.base.k
    expectations = []
    for each in setting.expect:
        with at(each.place):
            expectations.append(_expectation(each.text, k, runner.cohorts))
    return Ablation(name, options, tuple(expectations))


def _expectation(text: str, k: int, cohorts: Cohorts) -> Expectation:
    if not (match := _EXPECT.fullmatch(text)):
        raise InputError(f'{text!r} must read as "expert: R@5 drops >= 0.02", "R@5 rises >= 0.02" or "R@5 within 0.02"')
    measure = parse_measure(match[2].strip(), k)
    return Expectation(cohorts.named(match[1] or ALL), measure, (match[3] or match[4]).lower(), float(match[5]))


def check_ablation(ablation: Ablation, full: Run, ablated: Run) -> Verdict:
    before, after = full.cohort(), ablated.cohort()
    options = format_options(ablation.options)
    if errors := errors_in(before) or errors_in(after):
        return Verdict("failed", f"{options} cannot be compared with the full system: {errors}")
    changed = [old.case.id for old, new in zip(before, after, strict=True) if old.ids != new.ids]
    if not changed:
        causes = "either the retriever ignores the option, or no case exercises it; wire it up, or add such a case"
        return Verdict("failed", f"{options} changed no ranking of {len(before)}\n{causes}", {"changed": []})
    won, lost = won_and_lost(before, after)
    lines = [f"{options} changed {len(changed)} of {len(before)} rankings: {len(won)} won, {len(lost)} lost"]
    outcomes = [_expected(each, full, ablated) for each in ablation.expectations]
    broken = [text for held, text in outcomes if not held]
    lines = [*broken, *lines, *(text for held, text in outcomes if held)]
    if broken:
        lines += (f"{word}: {first_few(ids, 10)}" for word, ids in (("won", won), ("lost", lost)) if ids)
    return Verdict("failed" if broken else "passed", "\n".join(lines), {"changed": changed, "won": won, "lost": lost})


def _expected(expectation: Expectation, full: Run, ablated: Run) -> tuple[bool, str]:
    before, after = (answerable(run.cohort(expectation.cohort)) for run in (full, ablated))
    if not before:
        return False, f"expected {expectation}, but the cohort is empty"
    found = change(expectation.measure, before, after)
    held = expectation.holds(found.mean)
    old, new = (mean_of(expectation.measure, results) for results in (before, after))
    text = f"expected {expectation}, {'and' if held else 'but'} it went {old:.3f} -> {new:.3f}, {stated(found)}"
    return held, "\n".join(filter(None, [text, too_small(found, expectation.size)]))
