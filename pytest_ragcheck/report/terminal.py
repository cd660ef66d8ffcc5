"""The summary at the end of a pytest run, which is also what a printed report shows.

It runs from figures to verdicts, and ends with what failed, since the last lines are those that stay on the screen.
By default it has recall by rank, a line or two for what passed, and each cause of failure once. The verbose summary
adds every miss, table and verdict.
"""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence

from ..core.cases import ALL
from ..core.verdicts import Status
from ..core.wording import count, first_few, one_line, printable
from ..measures.measures import ABSTAIN, reported_ranks
from .blocks import Blocks, Folded, Medium, Place, Reworded, Table
from .data import CheckReport, ReportData
from .screen import Line, Screen, cut_to
from .tables import cohort_table, collection_table, remarks, shown_origins, verdicts, whole_cohorts
from .verdict_lines import write_check, write_folded, write_verdict

_MOST_ORIGINS = 8
_MOST_RANKS = 10
_BAR_WIDTH = 16


def title_of(report: ReportData, ending: str = "") -> str:
    """What was tested and at which k, short enough to stand in a ruled line."""
    ending = f", k={report.k}{ending}"
    return cut_to(printable(one_line(f"ragcheck: {report.retriever}")), Screen().width - len(ending) - 4) + ending


def terminal_lines(
    report: ReportData, verbose: bool = False, command: Sequence[str] = (), files: Sequence[Line] = ()
) -> list[Line]:
    """The lines of the summary.

    `command` is the pytest command that is running, if one is. `files` tell what became of the run's files, and those
    with a colour are failures.
    """
    screen = Screen()
    blocks = Blocks(report, Medium.VERBOSE if verbose else Medium.TERMINAL)
    if not report.outage:
        if verbose:
            _write_all_figures(screen, report, blocks)
        else:
            _write_main_figures(screen, report, blocks)
    for line in files:
        if not line.colour:
            screen.say(line.text)
    if not report.outage:
        if verbose:
            screen.gap()
        _write_what_did_not_fail(screen, report, blocks, verbose, command)
    if not report.passed:
        from .failure_lines import write_failures

        write_failures(screen, report, blocks, verbose, command)
    for line in files:
        if line.colour:
            screen.say(line.text, colour=line.colour)
    return screen.lines


def _write_main_figures(screen: Screen, report: ReportData, blocks: Blocks) -> None:
    _write_recall_table(screen, report)
    for remark in remarks(report, blocks, in_brief=True):
        screen.say(remark)
    _write_tables(screen, blocks.tables(*Place))


def _write_recall_table(screen: Screen, report: ReportData) -> None:
    """Recall at each rank for each origin, with two decimals if three do not fit."""
    origins = shown_origins(report)
    names = origins[:_MOST_ORIGINS] + [name for name in whole_cohorts(report) if name == ALL]
    if not names:
        return
    ranks = dict.fromkeys([*reported_ranks(report.k)[:_MOST_RANKS], report.k])
    columns = [f"R@{rank}" for rank in ranks]
    if any(str(ABSTAIN) in report.cohorts[name].measures for name in names):
        columns.append(str(ABSTAIN))
    for digits in (3, 2):
        rows = [["origin", "n", *columns]]
        for name in names:
            means = report.cohorts[name].measures
            cells = [f"{means[column]:.{digits}f}" if column in means else "-" for column in columns]
            rows.append([name, str(report.cohorts[name].n), *cells])
        if screen.fits(rows):
            break
    screen.table(rows)
    if len(origins) > _MOST_ORIGINS:
        screen.say(f"and {count(len(origins) - _MOST_ORIGINS, 'more origin')}")


def _write_all_figures(screen: Screen, report: ReportData, blocks: Blocks) -> None:
    from .failure_lines import write_case

    for case in report.cases:
        if case.missed and not case.fails:
            write_case(screen, case, in_full=True)
    _write_tables(screen, blocks.tables(Place.FIRST))
    _write_recall_bars(screen, report)
    names = whole_cohorts(report)
    if names:
        screen.gap()
        screen.table(cohort_table(report, names))
    collections = collection_table(report)
    if names and collections:
        rows, slots = collections
        screen.gap()
        screen.table(rows)
        screen.say(slots)
    _write_tables(screen, blocks.tables(Place.FIGURES, Place.LAST))
    screen.gap()
    for remark in remarks(report, blocks):
        screen.say(remark)


def _write_tables(screen: Screen, tables: Sequence[Table]) -> None:
    for title, rows, notes, _ in tables:
        screen.gap()
        screen.say(title)
        screen.table(rows)
        for note in notes:
            screen.say(note)
        screen.gap()


def _write_recall_bars(screen: Screen, report: ReportData) -> None:
    origins = {name: report.cohorts[name] for name in shown_origins(report)}
    if not origins:
        return
    full, empty = "#", "."
    if (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf"):
        full, empty = "█", "·"
    rows = [["", *(f"{name} (n={cohort.n})" for name, cohort in origins.items())]]
    for rank in reported_ranks(report.k):
        rows.append([f"R@{rank}"])
        for cohort in origins.values():
            recall = cohort.measures[f"R@{rank}"]
            bar = full * round(min(max(recall, 0), 1) * _BAR_WIDTH)
            rows[-1].append(f"{recall:.3f} {bar.ljust(_BAR_WIDTH, empty)}")
    screen.gap()
    screen.table(rows)


def _write_what_did_not_fail(
    screen: Screen, report: ReportData, blocks: Blocks, verbose: bool, command: Sequence[str]
) -> None:
    """The passes, then what was not checked, and then what is advisory."""
    folded = blocks.of(Folded)
    shown = {key for group in folded for key in group.keys}
    checks = [check for check in verdicts(report) if check.key not in shown]
    for status in (Status.PASSED, Status.NOT_CHECKED, Status.ADVISORY):
        for group in folded:
            if group.status is status:
                write_folded(screen, group, command)
        some = [check for check in checks if check.status is status and not check.deselected]
        if status is Status.PASSED and not verbose:
            _write_passes_in_brief(screen, some, dict(blocks.of(Reworded)))
            continue
        for check in some:
            write_check(screen, check)
        if status is Status.NOT_CHECKED:
            _write_deselected(screen, [check for check in checks if check.deselected], verbose)


def _write_passes_in_brief(screen: Screen, checks: Sequence[CheckReport], reworded: Mapping[str, str]) -> None:
    """One line that counts the checks of each kind, or has the few words that a feature gives for one."""
    in_part = [check.key for check in checks if check.data.get("missing")]
    kinds = Counter(check.kind for check in checks if check.key not in reworded)
    parts = [count(number, f"{kind} check") for kind, number in kinds.items()]
    parts += [reworded[check.key] for check in checks if check.key in reworded]
    if parts:
        write_verdict(screen, Status.PASSED, [", ".join(parts)])
    if in_part:
        write_verdict(screen, Status.NOT_CHECKED, [f"a part of {first_few(in_part, 6)}"])


def _write_deselected(screen: Screen, checks: Sequence[CheckReport], verbose: bool) -> None:
    names: dict[str, list[str]] = {}
    for check in checks:
        names.setdefault(check.kind, []).append(check.name)
    lines = [f"{kind}: {', '.join(some)}" for kind, some in names.items()]
    if lines and not verbose:
        lines = [", ".join(count(len(some), f"{kind} check") for kind, some in names.items())]
    for line in lines:
        screen.say(f"deselected  {line}", hang=12)
