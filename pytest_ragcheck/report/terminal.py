"""The summary at the end of a pytest run, which is also what a printed report shows."""

import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..core.verdicts import Kind, Status
from ..core.wording import count, first_few, first_lines, one_line
from ..features.mutants.report import mutant_table
from ..features.suite_quality.report import coverage_line
from ..features.why.report import cause_table
from ..measures.measures import reported_ranks
from .data import CaseReport, CheckReport, ReportData
from .tables import STATUS_WORDS, aligned, cohort_table, collection_table, effects_of, remarks, verdicts, whole_cohorts

_SHOWN_CASES = 3
_BAR_WIDTH = 16
_INDENT = " " * 12
_REMEDY = re.compile(r"(?<=; give )--rag-[a-z]+|--rag-branch|(?<=raise )\[health\] calls")
_COLOURS = {Status.FAILED: "red", Status.ADVISORY: "yellow", Status.PASSED: "green"}


class Line(NamedTuple):
    """A line of the summary."""

    text: str
    colour: str | None = None


def title_of(report: ReportData) -> str:
    """What was tested, and at which k."""
    return f"ragcheck: {report.retriever}, k={report.k}"


def terminal_lines(
    report: ReportData, verbose: bool = False, stands_alone: bool = False, files: Sequence[Line] = ()
) -> Iterator[Line]:
    """pytest shows each failure with its item. A summary that `stands_alone` has them in it.

    `files` tell what became of the run's files.
    """
    for text, colour in _lines(report, verbose, stands_alone, files):
        yield Line(one_line(text), colour)


def _lines(report: ReportData, verbose: bool, stands_alone: bool, files: Sequence[Line]) -> Iterator[Line]:
    blocks = []
    if stands_alone:
        blocks.append(_failed_cases([case for case in report.cases if case.fails]))
    misses = [case for case in report.cases if case.missed and not case.fails]
    if verbose or not report.passed:
        blocks.append(_misses(misses, verbose))
    else:
        blocks.append(_misses_in_brief(misses))
    causes = cause_table(report)
    if causes:
        blocks.append([causes.title, *aligned(causes.table), *causes.notes])
    blocks += _recall_by_rank(report)
    blocks += _tables(report, in_brief=report.passed and not verbose)
    mutants = mutant_table(report)
    if mutants:
        blocks.append([mutants.title, *aligned(mutants.table), *mutants.notes])
    for block in blocks:
        if block:
            yield from map(Line, [*block, ""])
    notes = list(map(Line, remarks(report)))
    unreached = coverage_line(report.coverage)
    if unreached:
        notes.append(Line(unreached))
    notes += [line for line in files if not line.colour]
    if notes:
        yield from (*notes, Line(""))
    yield from _verdicts(report, verbose, stands_alone)
    for failure in report.failures:
        yield Line(failure, "red")
    yield from (line for line in files if line.colour)


def _failed_cases(cases: Sequence[CaseReport]) -> list[str]:
    lines = []
    for case in cases[:_SHOWN_CASES]:
        lines += [*_failure(case), *_evidence(case)]
    others = []
    for case in cases[_SHOWN_CASES:]:
        others.append(_failure(case)[0])
    return lines + first_lines(others)


def _evidence(case: CaseReport) -> list[str]:
    from .evidence import evidence

    return [f"  {line}" for line in evidence(case)]


def _failure(case: CaseReport) -> list[str]:
    first, *rest = (case.fails or "").split("\n")
    return [f"FAILED {case.id} ({case.origin}): {first}", *rest]


def _misses(misses: Sequence[CaseReport], verbose: bool) -> list[str]:
    shown = len(misses) if verbose else _SHOWN_CASES
    lines = []
    for case in misses[:shown]:
        lines.append(f"missed {case.id} ({case.origin})")
        lines += _evidence(case)
    others = [case.id for case in misses[shown:]]
    if others:
        lines.append(f"and {count(len(others), 'more miss')}, shown with -v: {first_few(others)}")
    return lines


def _misses_in_brief(misses: Sequence[CaseReport]) -> list[str]:
    lines = []
    for case in misses[:_SHOWN_CASES]:
        line = f"missed {case.id} ({case.origin})"
        if case.why is not None:
            line += f": {case.why}"
        lines.append(line)
    if len(misses) > _SHOWN_CASES:
        lines.append(f"and {count(len(misses) - _SHOWN_CASES, 'more miss')}; -v shows each with its query and hits")
    return lines


def _recall_by_rank(report: ReportData) -> list[list[str]]:
    """A column for each origin, in as many blocks as the terminal's width needs."""
    room = shutil.get_terminal_size().columns
    recalls = [f"R@{rank}" for rank in reported_ranks(report.k)]
    blocks: list[list[str]] = []
    for name in whole_cohorts(report):
        if name not in report.origins:
            continue
        cohort = report.cohorts[name]
        column = [f"{name} (n={cohort.n})"]
        for recall in recalls:
            column.append(f"{cohort.measures[recall]:.3f} {_bar(cohort.measures[recall])}")
        width = max(map(len, column))
        if not blocks or len(blocks[-1][0]) + 2 + width > room:
            blocks.append([label.ljust(len(recalls[-1])) for label in ("", *recalls)])
        blocks[-1] = [f"{line}  {cell.ljust(width)}" for line, cell in zip(blocks[-1], column, strict=True)]
    return [list(map(str.rstrip, block)) for block in blocks]


def _bar(value: float) -> str:
    full, empty = "#", "."
    if (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf"):
        full, empty = "█", "·"
    return (full * round(min(value, 1) * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)


def _tables(report: ReportData, in_brief: bool) -> list[list[str]]:
    blocks = []
    names = whole_cohorts(report)
    collections = collection_table(report)
    if names:
        blocks.append(aligned(cohort_table(report, names)))
    if names and collections and not in_brief:
        table, slots = collections
        blocks.append([*aligned(table), slots])
    if report.variants:
        from ..features.variants.report import variant_tables

        for title, table, notes in variant_tables(report, in_brief):
            blocks.append([title, *aligned(table), *notes])
    return blocks


def _verdicts(report: ReportData, verbose: bool, stands_alone: bool) -> Iterator[Line]:
    healthy = []
    skipped = []
    deselected: dict[Kind, list[str]] = {}
    effects: set[str] = set()
    for check in verdicts(report):
        is_health = check.kind is Kind.HEALTH
        if check.key in effects:
            continue
        if check.deselected:
            deselected.setdefault(check.kind, []).append(check.name)
        elif check.status is Status.PASSED and is_health and not check.data.get("missing"):
            healthy.append(check.name)
        elif check.status is Status.NOT_CHECKED and is_health and not verbose:
            skipped.append(check)
        elif check.status is not Status.PASSED or check.kind is not Kind.SWEEP:
            own_effects = effects_of(report, check)
            effects.update(effect.key for effect in own_effects)
            yield from _verdict(check, own_effects, stands_alone)
    yield from _skipped(skipped)
    if healthy:
        yield Line(f"{'passed':<12}health: {', '.join(healthy)}", "green")
    for kind, names in deselected.items():
        yield Line(f"{'deselected':<12}{kind}: {', '.join(names)}")


def _verdict(check: CheckReport, effects: Sequence[CheckReport], stands_alone: bool) -> Iterator[Line]:
    """pytest has shown a failure whole with its item. One that has effects is shown again, as it is the one to read."""
    first, *rest = check.message.split("\n")
    yield Line(f"{STATUS_WORDS[check.status]:<12}{check.key}  {first}", _COLOURS.get(check.status))
    if stands_alone or effects or check.status is not Status.FAILED:
        for line in rest:
            yield Line(_INDENT + line)
    for effect in effects:
        first_line = effect.message.partition("\n")[0]
        yield Line(f"{_INDENT}effect: {effect.key}  {first_line}")


def _skipped(checks: Sequence[CheckReport]) -> Iterator[Line]:
    """Their names, and the flags that would let most of them run."""
    if not checks:
        return
    yield Line(f"{'not checked':<12}health: {', '.join(check.name for check in checks)}")
    remedies: Counter[str] = Counter()
    for check in checks:
        remedies.update(_REMEDY.findall(check.message)[:1])
    hints = [f"{remedy} would add {number}" for remedy, number in remedies.most_common()]
    yield Line(_INDENT + "; ".join([*hints, "pytest -v says what each needs"]))
