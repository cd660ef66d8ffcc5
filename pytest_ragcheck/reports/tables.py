"""The tables and remarks that the terminal, Markdown and HTML reports share, as rows of text."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..model.cohorts import ALL
from ..model.verdicts import Kind, Status
from ..scoring.measures import headline
from ..text.wording import count, first_few
from .contents import CheckReport, Contents, Interval, VariantCohort
from .significance import p_cells, p_header, p_notes

Table = list[list[str]]

STATUS_WORDS = {
    Status.FAILED: "FAILED",
    Status.ADVISORY: "ADVISORY",
    Status.PASSED: "passed",
    Status.NOT_CHECKED: "not checked",
}


class VariantTable(NamedTuple):
    """The variants of one kind on one origin, and lines on their p-values and the cases that they won and lost."""

    title: str
    table: Table
    notes: list[str]


def whole_cohorts(report: Contents) -> list[str]:
    """The cohorts that have a mean to show: the origins, then `all` if it is more than one, then the tags."""
    names = list(report.origins)
    if len(names) > 1:
        names.append(ALL)
    names += [name for name in report.cohorts if name not in (*report.origins, ALL)]
    return [name for name in names if report.cohorts[name].n and not report.cohorts[name].not_run]


def key_measures(k: int) -> list[str]:
    """The measures that a table has room for."""
    recalls = [f"R@{rank}" for rank in (1, 3, 5, 10) if rank <= k]
    return [*recalls, f"nDCG@{min(k, 10)}"]


def verdicts(report: Contents) -> list[CheckReport]:
    """Every check and measurement, failures first. The effects of a finding follow it."""
    order = list(STATUS_WORDS)
    checks = sorted([*report.checks, *report.measurements], key=lambda check: order.index(check.status))
    effects = {check.key: effects_of(report, check) for check in checks if check.kind is Kind.HEALTH}
    placed = {effect.key for some in effects.values() for effect in some}
    ordered = []
    for check in checks:
        if check.key not in placed:
            ordered += [check, *effects.get(check.key, ())]
    return ordered


def effects_of(report: Contents, lead: CheckReport) -> list[CheckReport]:
    """The failed health checks that this one's finding explains."""
    if lead.kind is not Kind.HEALTH or lead.status is not Status.FAILED or lead.effect_of:
        return []
    return [check for check in report.checks if check.effect_of == lead.name]


def heading_of(check: CheckReport) -> str:
    """The check's name and, if its failure is an effect of another's finding, which."""
    if check.effect_of:
        return f"{check.name}, an effect of {check.effect_of}"
    return check.name


def cohort_table(report: Contents, names: list[str]) -> Table:
    """The key measures of these cohorts."""
    columns = [*key_measures(report.k), f"Success@{report.k}"]
    lead = str(headline(report.k))
    rows = [["cohort", "n", *columns, f"{lead}, 95% interval"]]
    for name in names:
        cohort = report.cohorts[name]
        rows.append([name, str(cohort.n), *_cells(cohort.measures, columns), span(cohort.intervals.get(lead))])
    return rows


def variant_tables(report: Contents) -> Iterator[VariantTable]:
    """A table for each kind of variant and each origin that ran it."""
    for kind in (Kind.ABLATION, Kind.SWEEP):
        for origin in report.origins:
            variants = {}
            for name, variant in report.variants.items():
                if variant.kind is kind and origin in variant.cohorts:
                    variants[name] = variant.cohorts[origin]
            if variants:
                yield _variant_table(report, kind, origin, variants)


def _variant_table(report: Contents, kind: Kind, origin: str, variants: Mapping[str, VariantCohort]) -> VariantTable:
    full = report.cohorts[origin]
    columns = key_measures(report.k)
    lead = str(headline(report.k))
    # Ablations and sweep points have a table each, and are corrected together.
    comparisons = sum(origin in variant.cohorts for variant in report.variants.values())
    header = [str(kind), *columns, f"change in {lead}", "95% interval", *p_header(comparisons)]
    has_overlap = any(variant.overlap is not None for variant in variants.values())
    if has_overlap:
        header.append("branch overlap")
    rows = [header, ["full system", *_cells(full.measures, columns)]]
    changes = {name: variant.change for name, variant in variants.items()}
    notes = list(p_notes(changes, comparisons, f"variants run on {origin}"))
    for name, variant in variants.items():
        row = _variant_row(name, variant, columns, lead) + p_cells(variant.change, comparisons)
        if variant.overlap is not None:
            row.append(f"{variant.overlap:.2f}")
        elif has_overlap:
            row.append("-")
        rows.append(row)
        if kind is Kind.ABLATION and variant.won:
            notes.append(f"{name} won {len(variant.won)}: {first_few(variant.won, 4)}")
        if kind is Kind.ABLATION and variant.lost:
            notes.append(f"{name} lost {len(variant.lost)}: {first_few(variant.lost, 4)}")
    return VariantTable(f"{kind}s on {origin} (n={full.n})", rows, notes)


def _variant_row(name: str, variant: VariantCohort, columns: list[str], lead: str) -> list[str]:
    if variant.errors:
        name += f" ({variant.errors} errors)"
    change = variant.change
    moved = f"{change.mean:+.3f}"
    if change.measure != lead:
        moved += f" in {change.measure}"
    return [name, *_cells(variant.measures, columns), moved, span(change.interval, "+")]


def collection_table(report: Contents) -> tuple[Table, str] | None:
    """Recall by the gold's collection, and a line on the slots; None with one collection."""
    if report.collections is None or not report.collections.gold:
        return None
    columns = list(next(iter(report.collections.gold.values())).measures)
    rows = [["gold's collection", "gold", *columns]]
    for name, recall in report.collections.gold.items():
        rows.append([name, str(recall.n), *_cells(recall.measures, columns)])
    return rows, f"{report.collections.gold_slot_share:.0%} of slots went to a collection that holds the case's gold"


def remarks(report: Contents) -> Iterator[str]:
    """What a reader should know of the means, and the report's notes."""
    for name in report.origins:
        cohort = report.cohorts[name]
        apart = cohort.unanswerable
        if cohort.not_run:
            yield f"{name}: {cohort.not_run} of {cohort.n + apart.n} cases did not run, so no mean is shown"
        elif apart.n:
            share = f"{apart.returned_nothing} ({apart.returned_nothing / apart.n:.0%})"
            yield f"{name}: of {apart.n} unanswerable cases, kept out of the means, {share} returned nothing"
        if cohort.errors:
            yield f"{name}: {cohort.errors} met an error, and count as 0"
    yield from report.notes
    if report.retries:
        yield f"{count(report.retries, 'retry')} after a rate limit or a broken connection"
    if report.probes:
        yield _probes_remark(report)


def _probes_remark(report: Contents) -> str:
    remark = f"health checks made {report.probes:,} probes"
    if report.has_cases:
        remark += " beyond the cases"
    for check in report.checks:
        share = check.data.get("smallest_loss")
        if check.key == "health[self_retrieval]" and isinstance(share, float):
            remark += f"; their budget ([health] calls) can find a loss of {share:.0%} of the passages"
    return remark


def span(bounds: Interval | None, sign: str = "") -> str:
    """An interval in a cell. With the sign "+", positive bounds show theirs."""
    if bounds is None:
        return "-"
    return f"{bounds[0]:{sign}.3f} to {bounds[1]:{sign}.3f}"


def _cells(measures: Mapping[str, float], columns: list[str]) -> list[str]:
    cells = []
    for name in columns:
        if name in measures:
            cells.append(f"{measures[name]:.3f}")
        else:
            cells.append("-")
    return cells


def aligned(table: Table) -> list[str]:
    """The rows as lines, with the first column to the left and the others to the right."""
    widths = [0] * len(table[0])
    for row in table:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], len(cell))
    lines = []
    for first, *others in table:
        cells = [cell.rjust(width) for cell, width in zip(others, widths[1:], strict=False)]
        lines.append("  ".join([first.ljust(widths[0]), *cells]))
    return lines
