"""rag-cases compare, report and gates, which work on saved JSON reports.

The gates that a report suggests are printed as TOML that can be pasted into the settings.
"""

import argparse
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from ..core.cases import ALL
from ..core.errors import BadValueError, MissingError, OverwriteError, at
from ..core.files import display_path
from ..core.verdicts import Status
from ..core.wording import count, first_few, one_line
from ..features.gates.bounds import HARMLESS_SHARE, Bound, Cohort, order_measure, suggested_bounds
from ..features.health import HEALTH
from ..features.mutants import MUTANTS
from ..features.mutants.report import MutantReport
from ..measures.measures import ABSTAIN
from ..report.data import ReportData
from ..report.report import Report, check_report_path
from .commands import Commands, say
from .compare import NamedReport, comparison

_WIDTH = 110
_LISTED = 20


def register(commands: Commands) -> None:
    """Add the three commands."""
    argument = commands.add(compare)
    argument("before", type=Path, metavar="A.json", help="the earlier report")
    argument("after", type=Path, metavar="B.json", help="the later report")

    argument = commands.add(report)
    argument("saved", type=Path, metavar="REPORT.json", help="a saved JSON report")
    out_help = "write a .md, .html or .json report, or a .jsonl or .trec run; repeatable (default: print the summary)"
    argument("--out", type=Path, action="append", default=[], metavar="FILE", help=out_help)
    argument("-v", "--verbose", action="store_true", help="print every case that missed, and every table and verdict")

    argument = commands.add(gates)
    argument("saved", type=Path, metavar="REPORT.json", help="a saved JSON report of all the cases")


def compare(args: argparse.Namespace) -> int:
    """Set two saved JSON reports side by side, with intervals and the cases won and lost."""
    before = NamedReport(display_path(args.before), Report.read(args.before))
    after = NamedReport(display_path(args.after), Report.read(args.after))
    say("\n".join(comparison(before, after)).rstrip())
    return 0


def report(args: argparse.Namespace) -> int:
    """Draw a saved JSON report again, on the terminal or into files. Exits with 1 if the run that it records failed."""
    saved = Report.read(args.saved)
    for path in args.out:
        check_report_path(path, saved.has_cases)
        if path.resolve() == args.saved.resolve():
            raise OverwriteError(f"{display_path(path)} is the report that is read; name another file")
    for path in args.out:
        saved.write(path)
        say(f"wrote {display_path(path)}")
    if not args.out:
        say(saved.summary(args.verbose))
    return 0 if saved.passed else 1


def gates(args: argparse.Namespace) -> int:
    """Suggest gates from a saved JSON report, with the reason for each bound and what it would catch."""
    saved = Report.read(args.saved)
    with at(display_path(args.saved)):
        say("\n".join(suggested_gates(saved)))
    return 0


def suggested_gates(report: ReportData) -> list[str]:
    """Lines of TOML: each gate under a comment on its slack and on what it catches, then what none of them does."""
    _require_whole(report)
    origins = [_cohort(report, name) for name in report.origins]
    bounds = suggested_bounds(origins, _cohort(report, ALL), report.k)
    if not bounds:
        raise BadValueError("every mean is 0, so no gate could fail; fix the retriever or the gold first")
    mutants = report.section(MUTANTS)
    lines = list(_introduction(report))
    lines.append("gates = [")
    for bound in bounds:
        lines += _comment(_reason(bound, mutants), indent="    ")
        lines.append(f"    {_quoted(str(bound))},")
    lines.append("]")
    lines += _without_gate(origins, bounds)
    return lines + _rest(report, bounds, mutants)


def _require_whole(report: ReportData) -> None:
    if not report.has_cases:
        raise MissingError("the report holds no cases, so it suggests no gates; run with --rag-cases")
    errors = sum(report.cohorts[origin].errors for origin in report.origins)
    if errors:
        raise MissingError(f"{count(errors, 'case')} met an error, which lowers the means; fix that, and run again")
    not_run = sum(report.cohorts[origin].not_run for origin in report.origins)
    if not_run:
        raise MissingError(f"{count(not_run, 'case')} did not run, so the means are not known; run them all")


def _cohort(report: ReportData, name: str) -> Cohort:
    figures = report.cohorts[name]
    means = dict(figures.measures)
    apart = figures.unanswerable
    if apart.n:
        means[str(ABSTAIN)] = apart.returned_nothing / apart.n
    return Cohort(name, figures.n, apart.n, means)


def _introduction(report: ReportData) -> Iterator[str]:
    yield from _comment(f"For {report.retriever} at k = {report.k}. Paste this above any [table].")
    yield from _comment("It takes the place of the gates; carry over any on other measures, on tags or on latency.")
    failed = [check.key for check in report.checks if check.kind == HEALTH.name and check.status is Status.FAILED]
    if failed:
        yield from _comment(f"WARNING: {first_few(failed)} failed, so these may be the means of a broken retriever.")
    harmless = f"as far as chance may move any of these means when {HARMLESS_SHARE:.0%} of the cases turn either way"
    yield from _comment(f"Each bound is today's mean less a slack for harmless changes: {harmless}.")
    if not report.section(MUTANTS):
        yield from _comment("To see which faults each one catches, make the report with --rag-mutate.")


def _reason(bound: Bound, mutants: Sequence[MutantReport]) -> str:
    slack = bound.value - bound.least
    reason = f"{bound.value:.3f} on {count(bound.n, 'case')}, less {slack:.3f}"
    if slack < 1 / bound.n:
        reason += ", so one lost case may fail it: add cases"
    elif bound.is_cut_short:
        reason += ", which is cut short so that a real loss cannot hide in it"
    else:
        reason += f", or about {count(int(slack * bound.n), 'lost case')}"
    if not mutants:
        return f"{reason}."
    caught = [mutant.title for mutant in mutants if bound.catches(mutant.means)]
    return f"{reason}. Catches {first_few(caught, _LISTED) or 'no mutant'}."


def _without_gate(origins: Sequence[Cohort], bounds: Sequence[Bound]) -> Iterator[str]:
    for cohort in origins:
        measures = {bound.measure for bound in bounds if bound.cohort == cohort.name}
        if cohort.answerable and not measures - {str(ABSTAIN)}:
            yield from _comment(f"{cohort.name} finds no gold, so no bound on it could fail.")
        if cohort.unanswerable and str(ABSTAIN) not in measures:
            cases = count(cohort.unanswerable, "unanswerable case")
            yield from _comment(f"{cohort.name} has {cases} and all get hits, so no bound on {ABSTAIN} could fail.")


def _rest(report: ReportData, bounds: Sequence[Bound], mutants: Sequence[MutantReport]) -> list[str]:
    """The mutants that no bound catches, and a table that holds the settings to the others."""
    caught = [mutant for mutant in mutants if any(bound.catches(mutant.means) for bound in bounds)]
    order = str(order_measure(report.k))
    passing = [f"{each.title} ({each.change_in(order)})" for each in mutants if each not in caught]
    lines = []
    if passing:
        lines += _comment(f"These pass them all, with their change in {order}: {first_few(passing, _LISTED)}.")
        lines += _comment("A baseline notices each lost case, and with [tolerance] order = 0 any fall in the order.")
    if caught:
        lines += _comment("This fails the run if these ever go unnoticed. Drop any [mutants] table.")
        lines += ["mutants.must_notice = [", *(f"    {_quoted(name)}," for name in _names(caught, mutants)), "]"]
    return lines


def _names(caught: Sequence[MutantReport], mutants: Sequence[MutantReport]) -> list[str]:
    """A kind's own name stands for all its parts."""
    in_part = {mutant.name for mutant in mutants if mutant not in caught}
    names = []
    for mutant in caught:
        if mutant.name in in_part:
            names.append(mutant.title)
        else:
            names.append(mutant.name)
    return list(dict.fromkeys(names))


def _quoted(text: str) -> str:
    """A TOML string. The terminal would write some characters with escapes that TOML lacks."""
    quoted = json.dumps(text, ensure_ascii=False)
    return re.sub(r"[\x7f-\x9f]", lambda match: f"\\u{ord(match[0]):04x}", quoted)


def _comment(text: str, indent: str = "") -> list[str]:
    return [f"{indent}# {line}" for line in wrap(one_line(text), _WIDTH - len(indent), break_on_hyphens=False)]
