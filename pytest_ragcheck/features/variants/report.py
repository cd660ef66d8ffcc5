"""Ablations, sweeps and rivals as tables, each set beside the full system."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...core.cases import ALL
from ...core.verdicts import Kind
from ...core.wording import count, first_few
from ...measures.measures import ABSTAIN, TOKENS, budgets_among
from ...measures.statistics import FOLDS, format_p
from ...report.data import AT_OWN_K, BestPoint, Change, ReportData, VariantCohort, VariantReport
from ...report.tables import (
    BY_TAG,
    Table,
    cells,
    further_measures,
    key_measures,
    p_cells,
    p_header,
    p_notes,
    span,
    tokens_cell,
    tokens_header,
)

_WORDS = {Kind.SYSTEM: "rival", Kind.ABLATION: "ablation", Kind.SWEEP: "sweep"}
# Systems whose hits differ in size by more than this are not alike at one rank.
_UNLIKE = 1.5


class VariantTable(NamedTuple):
    """The variants of one kind on one cohort, and lines on their p-values and the cases that they won and lost."""

    title: str
    table: Table
    notes: list[str]


def variant_tables(report: ReportData, in_brief: bool = False) -> Iterator[VariantTable]:
    """Tables of the rivals, of the ablations and of each sweep. `in_brief`, the ablations have one for all origins."""
    for cohort in _origins_and_all(report):
        yield from _table_of(report, cohort, _on_cohort(report, Kind.SYSTEM, cohort))
    yield from _rivals_by_tag(report)
    for cohort in _cohorts_of_ablations(report, in_brief):
        yield from _table_of(report, cohort, _on_cohort(report, Kind.ABLATION, cohort))
    keys = [_key_of(variant) for variant in report.variants.values() if variant.kind is Kind.SWEEP]
    for key in dict.fromkeys(keys):
        for cohort in _origins_and_all(report):
            points = _on_cohort(report, Kind.SWEEP, cohort)
            yield from _table_of(report, cohort, {name: each for name, each in points.items() if _key_of(each) == key})


def _key_of(point: VariantReport) -> str:
    return next(iter(point.options))


def _origins_and_all(report: ReportData) -> list[str]:
    if len(report.origins) > 1:
        return [*report.origins, ALL]
    return list(report.origins)


def _cohorts_of_ablations(report: ReportData, in_brief: bool) -> list[str]:
    if len(report.origins) < 2 or not _on_cohort(report, Kind.ABLATION, ALL):
        return list(report.origins)
    if in_brief:
        return [ALL]
    # An origin of unanswerable cases has no table of its own.
    if all(report.cohorts[origin].n for origin in report.origins):
        return list(report.origins)
    return _origins_and_all(report)


def _on_cohort(report: ReportData, kind: Kind, cohort: str) -> dict[str, VariantReport]:
    found = {}
    for name, variant in report.variants.items():
        if variant.kind is kind and cohort in variant.cohorts:
            found[name] = variant
    return found


def _table_of(report: ReportData, cohort: str, variants: Mapping[str, VariantReport]) -> Iterator[VariantTable]:
    """That of some variants of one kind, if there are any."""
    if not variants:
        return
    first = next(iter(variants.values()))
    kind = first.kind
    figures = {name: variant.cohorts[cohort] for name, variant in variants.items()}
    changes = {name: _shown_change(each) for name, each in figures.items()}
    lead = next(iter(changes.values())).measure
    if kind is Kind.SWEEP and any(change.measure == AT_OWN_K for change in changes.values()):
        lead = AT_OWN_K
    # Each kind has a table of its own, and all are corrected together.
    comparisons = sum(cohort in variant.cohorts for variant in report.variants.values())
    header = [_WORDS[kind], f"change in {lead}", "95% interval", *p_header(comparisons)]
    rows = [header, ["full system"]]
    for name, change in changes.items():
        moved = f"{change.mean:+.3f}"
        if change.measure != lead and not (kind is Kind.SWEEP and lead == AT_OWN_K):
            moved += f" in {change.measure}"
        rows.append([_label(name, figures[name]), moved, span(change.interval, "+"), *p_cells(change, comparisons)])
    for row, means in zip(rows, _mean_columns(report, cohort, variants), strict=True):
        row[1:1] = means
    if any(each.overlap is not None for each in figures.values()):
        header.append("branch overlap")
        for row, each in zip(rows[2:], figures.values(), strict=True):
            row.append("-" if each.overlap is None else f"{each.overlap:.2f}")
    notes = list(p_notes(changes, comparisons, f"variants run on {cohort}"))
    if kind is Kind.SWEEP:
        notes += _best_point(report, cohort, _key_of(first))
    else:
        notes += _won_and_lost(figures)
    if kind is Kind.SYSTEM:
        notes += _unlike_in_size(report, cohort, variants)
    yield VariantTable(f"{_WORDS[kind]}s on {cohort} (n={report.cohorts[cohort].n})", rows, notes)


def _shown_change(figures: VariantCohort) -> Change:
    """With another k, what matters is what that k gains."""
    return figures.change_at_own_k or figures.change


def _label(name: str, figures: VariantCohort) -> str:
    if figures.errors:
        return f"{name} ({figures.errors} errors)"
    return name


def _mean_columns(report: ReportData, cohort: str, variants: Mapping[str, VariantReport]) -> Table:
    """The header, and then the means of the full system and of each variant."""
    sides = [(report.k, report.cohorts[cohort].measures)]
    sides += [(variant.k, variant.cohorts[cohort].measures) for variant in variants.values()]
    columns = [*key_measures(report.k), *further_measures(report.cohorts[cohort].measures)]
    has_other_k = any(k != report.k for k, _ in sides)
    has_tokens = any(f"{TOKENS}@{k}" in measures for k, measures in sides)
    header = list(columns)
    if has_other_k:
        header.append(AT_OWN_K)
    if has_tokens:
        header.append(tokens_header(report))
    rows = [header]
    for k, measures in sides:
        row = cells(measures, columns)
        if has_other_k:
            row += cells(measures, [f"R@{k}"])
        if has_tokens:
            row.append(tokens_cell(measures, k))
        rows.append(row)
    return rows


def _won_and_lost(figures: Mapping[str, VariantCohort]) -> Iterator[str]:
    for name, each in figures.items():
        how = ""
        if budgets_among([each.change.measure]):
            how = " by rank, whatever the tokens"
        if each.won:
            yield f"{name} won {len(each.won)}{how}: {first_few(each.won, 4)}"
        if each.lost:
            yield f"{name} lost {len(each.lost)}{how}: {first_few(each.lost, 4)}"


def _best_point(report: ReportData, cohort: str, key: str) -> list[str]:
    best = report.sweeps.get(key, {}).get(cohort)
    if best is None:
        return []
    if best.point is None:
        return [f"no value of {key} has a better {best.measure} than the full system"]
    return [f"best: {best.point}, {_gain_of(best)}{_other_side(report, cohort, best.point)}"]


def _gain_of(best: BestPoint) -> str:
    gain = f"{best.gain:+.3f} in {best.measure} on these cases"
    if best.cross_validated_gain is None:
        return f"{gain}; it takes {FOLDS} groups to cross-validate that, and they have {best.groups}"
    gain += f", and {best.cross_validated_gain:+.3f} cross-validated over {count(best.groups, 'group')}"
    if best.cross_validated_gain <= 0:
        gain += ", so it may only fit these cases"
    return gain


def _other_side(report: ReportData, cohort: str, point: str) -> str:
    """The best point is chosen on the answerable cases, which a lower threshold always favours."""
    variant = report.variants.get(point)
    before = report.cohorts[cohort].measures.get(str(ABSTAIN))
    if before is None or variant is None or cohort not in variant.cohorts:
        return ""
    after = variant.cohorts[cohort].measures.get(str(ABSTAIN), before)
    if after >= before:
        return ""
    return f"; but {ABSTAIN} falls from {before:.3f} to {after:.3f}"


def _unlike_in_size(report: ReportData, cohort: str, variants: Mapping[str, VariantReport]) -> Iterator[str]:
    full = report.cohorts[cohort].measures
    own = full.get(f"{TOKENS}@{report.k}")
    if not own or budgets_among(full):
        return
    unlike = []
    for name, variant in variants.items():
        tokens = variant.cohorts[cohort].measures.get(f"{TOKENS}@{variant.k}")
        if tokens and not 1 / _UNLIKE < tokens / own < _UNLIKE:
            unlike.append(f"{name} takes {tokens / own:.1f} times the tokens")
    if unlike:
        remedy = "to compare at equal cost, name a budget such as R@1500tok in a gate or an expect"
        yield f"{first_few(unlike)}; {remedy}"


def _rivals_by_tag(report: ReportData) -> Iterator[VariantTable]:
    rows = [["tag", "rival", "measure", "n", "full system", "rival's", "change", "95% interval", "p", "won", "lost"]]
    for tag, full in report.cohorts.items():
        if tag in (ALL, *report.origins):
            continue
        for name, variant in _on_cohort(report, Kind.SYSTEM, tag).items():
            figures = variant.cohorts[tag]
            change = figures.change
            means = [*cells(full.measures, [change.measure]), *cells(figures.measures, [change.measure])]
            moved = [f"{change.mean:+.3f}", span(change.interval, "+"), format_p(change.p)]
            tally = [str(len(figures.won)), str(len(figures.lost))]
            rows.append([tag, _label(name, figures), change.measure, str(figures.n), *means, *moved, *tally])
    if len(rows) > 1:
        yield VariantTable("rivals by tag", rows, [BY_TAG])
