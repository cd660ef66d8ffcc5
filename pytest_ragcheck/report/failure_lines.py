"""What failed a run, for the terminal: each cause once, and the gravest last.

Cases that fail for one reason are one paragraph, with a few as examples. A check that only repeats the retriever's
error is named under that error. A diagnosed fault may be behind other failures, so beside one they keep only their
headings. A broken rule, such as a forbidden hit, is too grave for that.
"""

from collections.abc import Sequence

from ..core.naming import case_name, case_names
from ..core.verdicts import Status
from ..core.wording import count, first_few
from .blocks import Blocks, Fault, Folded, Text
from .data import CaseReport, CaseStatus, CheckReport, ReportData
from .evidence import evidence, how_to_cover
from .screen import Screen
from .tables import effects_of, verdicts
from .verdict_lines import lines_of, write_verdict

_EXAMPLES = 2
_ERRORS = 3


def write_failures(screen: Screen, report: ReportData, blocks: Blocks, verbose: bool, command: Sequence[str]) -> None:
    """Write the failed cases, checks and faults, and then what else fails the run."""
    if not report.outage:
        faults = blocks.of(Fault)
        only_headings = bool(faults) and not verbose
        # pytest -v has shown each case with its item.
        in_full = verbose and not command
        for status in (CaseStatus.MISSED, CaseStatus.STALE, CaseStatus.FAILED):
            cases = [case for case in report.cases if case.fails and _why_it_fails(case) is status]
            if cases:
                _write_cases(screen, report, cases, only_headings, in_full)
        errors = [case for case in report.cases if case.fails and case.error]
        checks, of_errors = _other_checks(report, blocks, errors, verbose)
        for lines in checks:
            write_verdict(screen, Status.FAILED, lines[:1] if only_headings else lines, command)
        for fault in reversed(faults):
            write_verdict(screen, Status.FAILED, [fault.title, *fault.lines, f"it fails {', '.join(fault.keys)}"])
        if errors:
            write_verdict(screen, Status.FAILED, _error_lines(errors, of_errors, in_full))
    for failure in report.failures:
        write_verdict(screen, Status.FAILED, failure.split("\n"))


def write_case(screen: Screen, case: CaseReport, indent: int = 0, in_full: bool = False) -> None:
    """Write a case that missed or failed: its query, its gold, and what came instead."""
    name = case.id if in_full else case_name(case, 200)
    screen.say(f"{case.status} {name} ({case.origin})", indent)
    if case.fails and _why_it_fails(case) is not CaseStatus.MISSED:
        for line in case.fails.split("\n"):
            screen.say(line, indent + 2)
    for line in evidence(case, in_full):
        if line.may_be_cut:
            screen.cut(line, indent + 2)
        else:
            screen.say(line, indent + 2, hang=0 if line.startswith(" ") else 7)


def _why_it_fails(case: CaseReport) -> CaseStatus:
    """The status of a case that fails. Whatever is not a miss, a stale label or an error is a broken rule."""
    if case.status in (CaseStatus.MISSED, CaseStatus.STALE, CaseStatus.ERROR):
        return case.status
    return CaseStatus.FAILED


def _write_cases(
    screen: Screen, report: ReportData, cases: Sequence[CaseReport], only_heading: bool, in_full: bool
) -> None:
    """Write cases that fail for one reason."""
    reason = _why_it_fails(cases[0])
    what = {
        CaseStatus.MISSED: f"no gold in the top {report.k}",
        CaseStatus.STALE: "gold that is not in the corpus",
        CaseStatus.FAILED: "hits that break a rule",
    }
    write_verdict(screen, Status.FAILED, [f"{count(len(cases), 'case')} with {what[reason]}"])
    if only_heading and reason is not CaseStatus.FAILED:
        return
    shown = cases if in_full else cases[:_EXAMPLES]
    for case in shown:
        write_case(screen, case, indent=2, in_full=in_full)
    if len(cases) > len(shown):
        screen.say(f"also {case_names(cases[len(shown) :], 2)}", 2)
    if reason is CaseStatus.MISSED:
        screen.say(how_to_cover(cases[0].origin, report.k), 2)


def _other_checks(
    report: ReportData, blocks: Blocks, errors: Sequence[CaseReport], verbose: bool
) -> tuple[list[Sequence[Text]], list[str]]:
    """The lines of each failed check that no fault stands for, and the keys of those that repeat a case's error."""
    folded = [group for group in blocks.of(Folded) if group.status is Status.FAILED]
    shown = {key for group in folded for key in group.keys}
    shown.update(key for fault in blocks.of(Fault) for key in fault.keys)
    first_lines = {_first_line(case) for case in errors[:100]}
    paragraphs: list[Sequence[Text]] = [group.lines for group in folded]
    of_errors = []
    for check in verdicts(report):
        if check.status is not Status.FAILED or check.key in shown:
            continue
        effects = [] if verbose else [effect.key for effect in effects_of(report, check)]
        shown.update(effects)
        repeats_an_error = any(line in check.message for line in first_lines) and not check.data.get("fails_anyway")
        if repeats_an_error and not verbose:
            of_errors += [check.key, *effects]
        else:
            paragraphs.append(_with_effects(check, effects))
    return paragraphs, of_errors


def _with_effects(check: CheckReport, effects: Sequence[str]) -> list[str]:
    if not effects:
        return lines_of(check)
    return [*lines_of(check), f"it also fails {first_few(effects, 5)}"]


def _error_lines(cases: Sequence[CaseReport], checks: Sequence[str], in_full: bool) -> list[str]:
    """The commonest error whole, and the first line of a few others."""
    by_error: dict[str, list[CaseReport]] = {}
    for case in cases:
        by_error.setdefault(_first_line(case), []).append(case)
    groups = sorted(by_error.values(), key=len, reverse=True)
    shown = groups if in_full else groups[:_ERRORS]
    lines = [f"{count(len(cases), 'case')} met an error, and scored 0"]
    for some in shown:
        lines += str(some[0].error).split("\n") if in_full or some is groups[0] else [_first_line(some[0])]
        lines.append(f"  on {first_few(some, len(some) if in_full else 2, case_name)}")
    if len(groups) > len(shown):
        others = groups[len(shown) :]
        lines.append(f"and {count(len(others), 'other error')}, on {count(sum(map(len, others)), 'case')}")
    if checks:
        lines.append(f"it also fails {first_few(checks, 5)}")
    return lines


def _first_line(case: CaseReport) -> str:
    return str(case.error).partition("\n")[0]
