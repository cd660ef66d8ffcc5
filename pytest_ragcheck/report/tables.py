"""The tables and remarks that the terminal, Markdown and HTML reports share, as rows of text."""

from collections.abc import Iterator, Mapping

from ..core.cases import ALL
from ..core.verdicts import Status
from ..core.wording import count, first_few, one_line
from ..measures.measures import ABSTAIN, TOKENS, budgets_among, headline
from ..measures.statistics import ALPHA, format_p
from ..settings.options import format_options
from .blocks import Blocks, Place, Rows
from .data import Change, CheckReport, Interval, ReportData

BY_TAG = "won and lost go by rank; p is of one row alone, and among many rows a small one may be chance"
STATUS_WORDS = {
    Status.FAILED: "FAILED",
    Status.ADVISORY: "ADVISORY",
    Status.PASSED: "passed",
    Status.NOT_CHECKED: "not checked",
}


def what_was_tested(report: ReportData) -> str:
    """The retriever, k and any options, on one line."""
    return one_line(f"{report.retriever}, {format_options({'k': report.k, **report.options})}")


def whole_cohorts(report: ReportData) -> list[str]:
    """The cohorts that have a mean to show: the origins, then `all` if it is more than one, then the tags."""
    names = list(report.origins)
    if len(names) > 1:
        names.append(ALL)
    names += [name for name in report.cohorts if name not in (*report.origins, ALL)]
    return [name for name in names if report.cohorts[name].n and not report.cohorts[name].not_run]


def shown_origins(report: ReportData) -> list[str]:
    """The origins that have a mean to show."""
    return [name for name in whole_cohorts(report) if name in report.origins]


def key_measures(k: int) -> list[str]:
    """The measures that a table has room for."""
    recalls = [f"R@{rank}" for rank in (1, 3, 5, 10) if rank <= k]
    return [*recalls, f"nDCG@{min(k, 10)}"]


def further_measures(measures: Mapping[str, float]) -> list[str]:
    """The measures of a cohort that a table also shows: any at a budget of tokens, and Abstain."""
    names = budgets_among(measures)
    if str(ABSTAIN) in measures:
        names.append(str(ABSTAIN))
    return names


def verdicts(report: ReportData) -> list[CheckReport]:
    """Every check and measurement, failures first. The effects of a finding follow it."""
    order = list(STATUS_WORDS)
    checks = sorted([*report.checks, *report.measurements], key=lambda check: order.index(check.status))
    effects = {check.key: effects_of(report, check) for check in checks}
    placed = {effect.key for some in effects.values() for effect in some}
    ordered = []
    for check in checks:
        if check.key not in placed:
            ordered += [check, *effects.get(check.key, ())]
    return ordered


def effects_of(report: ReportData, lead: CheckReport) -> list[CheckReport]:
    """The failed checks that this one's finding explains."""
    if lead.status is not Status.FAILED or lead.effect_of:
        return []
    return [check for check in report.checks if check.kind == lead.kind and check.effect_of == lead.name]


def heading_of(check: CheckReport) -> str:
    """The check's name and, if its failure is an effect of another's finding, which."""
    if check.effect_of:
        return f"{check.name}, an effect of {check.effect_of}"
    return check.name


def cohort_table(report: ReportData, names: list[str]) -> Rows:
    """The key measures of these cohorts."""
    columns = [*key_measures(report.k), f"Success@{report.k}"]
    for name in names:
        columns += [each for each in further_measures(report.cohorts[name].measures) if each not in columns]
    lead = str(headline(report.k))
    rows = [["cohort", "n", *columns, f"{lead}, 95% interval"]]
    for name in names:
        cohort = report.cohorts[name]
        rows.append([name, str(cohort.n), *cells(cohort.measures, columns), span(cohort.intervals.get(lead))])
    if _counts_tokens(report):
        rows[0].append(tokens_header(report))
        for name, row in zip(names, rows[1:], strict=True):
            row.append(tokens_cell(report.cohorts[name].measures, report.k))
    return rows


def collection_table(report: ReportData) -> tuple[Rows, str] | None:
    """Recall by the gold's collection, and a line on the slots; None with one collection."""
    if report.collections is None or not report.collections.gold:
        return None
    columns = list(next(iter(report.collections.gold.values())).measures)
    rows = [["gold's collection", "gold", *columns]]
    for name, recall in report.collections.gold.items():
        rows.append([name, str(recall.n), *cells(recall.measures, columns)])
    return rows, f"{report.collections.gold_slot_share:.0%} of slots went to a collection that holds the case's gold"


def remarks(report: ReportData, blocks: Blocks, in_brief: bool = False) -> Iterator[str]:
    """What a reader should know of the means, and the report's notes. `in_brief`, none repeats a table or a failure."""
    yield from blocks.notes(Place.FIRST)
    for name in report.origins:
        cohort = report.cohorts[name]
        apart = cohort.unanswerable
        if cohort.not_run:
            yield f"{name}: {cohort.not_run} of {cohort.n + apart.n} cases did not run, so no mean is shown"
        elif apart.n and not (in_brief and cohort.n):
            share = f"{apart.returned_nothing} ({apart.returned_nothing / apart.n:.0%})"
            yield f"{name}: of {apart.n} unanswerable cases, kept out of the means, {share} returned nothing"
        if cohort.errors and not in_brief:
            yield f"{name}: {cohort.errors} met an error, and count as 0"
    # Advice on the cases goes by means, which errors have lowered.
    has_no_advice = in_brief and report.cohorts[ALL].errors
    yield from (note for note in report.notes if not (has_no_advice and note.startswith("advice: ")))
    if _counts_tokens(report) and report.tokenizer is None:
        yield f"tokens are an estimate ({report.estimate}); to count them, give --rag-tokenizer"
    if report.retries:
        yield f"{count(report.retries, 'retry')} after a rate limit or a broken connection"
    yield from blocks.notes(Place.FIGURES, Place.LAST)


def span(bounds: Interval | None, sign: str = "") -> str:
    """An interval in a cell. With the sign "+", positive bounds show theirs."""
    if bounds is None:
        return "-"
    return f"{bounds[0]:{sign}.3f} to {bounds[1]:{sign}.3f}"


def cells(measures: Mapping[str, float], columns: list[str]) -> list[str]:
    """The means that these columns name, with a dash for each that is not known."""
    return [f"{measures[name]:.3f}" if name in measures else "-" for name in columns]


def tokens_header(*reports: ReportData) -> str:
    """The head of the column for the tokens in the top k."""
    if all(report.tokenizer for report in reports):
        return "tokens"
    return "tokens (estimate)"


def tokens_cell(measures: Mapping[str, float], k: int) -> str:
    """The mean tokens in the top k, if they are known."""
    tokens = measures.get(f"{TOKENS}@{k}")
    if tokens is None:
        return "-"
    return f"{tokens:,.0f}"


def aligned(table: Rows) -> list[str]:
    """The rows as lines, with the first column to the left and the others to the right."""
    widths = [0] * len(table[0])
    for row in table:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], len(cell))
    lines = []
    for first, *others in table:
        padded = [cell.rjust(width) for cell, width in zip(others, widths[1:], strict=False)]
        lines.append("  ".join([first.ljust(widths[0]), *padded]))
    return lines


def p_header(comparisons: int) -> list[str]:
    """The heads of the columns for p. With one comparison there is nothing to correct."""
    if comparisons > 1:
        return ["p", "corrected p"]
    return ["p"]


def p_cells(change: Change, comparisons: int) -> list[str]:
    """The cells under `p_header`."""
    if comparisons > 1:
        return [format_p(change.p), format_p(change.p_corrected)]
    return [format_p(change.p)]


def p_notes(changes: Mapping[str, Change], comparisons: int, of_what: str) -> Iterator[str]:
    """What p was corrected over, and the rows that are significant only without that correction."""
    if comparisons > 1:
        yield f"corrected p allows for the {comparisons} {of_what} (Holm's method); p and the interval are of one alone"
    by_chance = [name for name, change in changes.items() if change.p < ALPHA <= change.p_corrected]
    if by_chance:
        yield f"{first_few(by_chance, 10)}: significant alone, but among {comparisons} comparisons it may be chance"


def _counts_tokens(report: ReportData) -> bool:
    """Whether a gate or an expectation names a budget, or a gate the tokens themselves."""
    if any(budgets_among(cohort.measures) for cohort in report.cohorts.values()):
        return True
    return any(str(check.data.get("measure")).startswith(TOKENS) for check in report.checks)
