"""The blocks of rivals, ablations and sweeps, and their tables."""

from collections.abc import Iterator, Mapping

from ...core.cases import ALL
from ...core.naming import case_name
from ...core.verdicts import Status
from ...core.wording import count, first_few
from ...measures.measures import ABSTAIN, TOKENS, budgets_among
from ...measures.statistics import FOLDS, format_p
from ...measures.tokens import are_unlike_in_size
from ...report.blocks import Block, Folded, Medium, Moves, Panel, Rows, Table
from ...report.data import AT_OWN_K, ReportData
from ...report.tables import (
    BY_TAG,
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
from . import ABLATION, BEST_POINTS, SWEEP, SYSTEM, VARIANTS
from .plots import plots
from .sections import (
    WORDS,
    BestPoint,
    RecallByTokens,
    VariantCohort,
    VariantReport,
    on_cohort,
    points_by_key,
    swept_key,
)

# Further passes are only counted in the terminal.
_MOST_VERDICTS = 6


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The tables and plots of all variants. A sweep that ran needs no verdict beside its table."""
    if medium is Medium.TERMINAL:
        yield from _verdicts_in_brief(report)
    tables = list(_tables_in_brief(report) if medium is Medium.TERMINAL else _tables(report))
    if tables:
        drawn = list(plots(report)) if medium is Medium.HTML else []
        yield Panel("variants", tables, title="Rivals, ablations and sweeps", plots=drawn)
    if medium is Medium.HTML:
        yield from _moves(report)
    sweeps = [check for check in report.measurements if check.kind == SWEEP.name]
    yield Folded([check.key for check in sweeps if check.status is Status.PASSED], Status.PASSED, [])


def _moves(report: ReportData) -> Iterator[Moves]:
    for name, variant in report.section(VARIANTS).items():
        if not variant.cohorts:
            continue
        origins = [figures for cohort, figures in variant.cohorts.items() if cohort in report.origins]
        # An origin of unanswerable cases has no figures of its own.
        cohorts = [*origins, variant.cohorts[ALL]] if ALL in variant.cohorts else origins
        lost = dict.fromkeys(id for figures in cohorts for id in figures.lost)
        won = dict.fromkeys(id for figures in cohorts for id in figures.won)
        yield Moves(WORDS.get(variant.kind, variant.kind), name, list(lost), list(won))


def _verdicts_in_brief(report: ReportData) -> Iterator[Folded]:
    """A line for each ablation and rival that passed, with what it does to the cases as a whole."""
    variants = report.section(VARIANTS)
    passed = [check for check in report.checks if check.status is Status.PASSED]
    for check in [each for each in passed if each.kind in (ABLATION.name, SYSTEM.name)][:_MOST_VERDICTS]:
        figures = variants[check.name].cohorts.get(ALL) if check.name in variants else None
        if figures is None:
            continue
        line = f"{WORDS[check.kind]} {check.name}: {len(figures.won):,} won, {len(figures.lost):,} lost"
        if check.kind == ABLATION.name:
            change = figures.shown_change
            line += f"; {change.measure} {change.mean:+.3f} (p = {format_p(change.p_corrected)})"
        doubt = check.data.get("doubt")
        yield Folded([check.key], Status.PASSED, [line, str(doubt)] if doubt else [line])


def _tables_in_brief(report: ReportData) -> Iterator[Table]:
    """A table for the rivals and one for each sweep, on all the cases or, if not all ran, on each origin that did."""
    rivals = {name: each for name, each in report.section(VARIANTS).items() if each.kind == SYSTEM.name}
    for variants in (rivals, *points_by_key(report).values()):
        is_whole = len(report.origins) > 1 and all(ALL in each.cohorts for each in variants.values())
        for cohort in [ALL] if is_whole else report.origins:
            ran = {name: each for name, each in variants.items() if cohort in each.cohorts}
            yield from _comparison_table(report, cohort, ran, in_brief=True)


def _tables(report: ReportData) -> Iterator[Table]:
    """Tables of the rivals, of the ablations and of each sweep."""
    for cohort in _origins_and_all(report):
        yield from _comparison_table(report, cohort, on_cohort(report, SYSTEM, cohort))
    yield from _rivals_by_tag(report)
    for cohort in _cohorts_of_ablations(report):
        yield from _comparison_table(report, cohort, on_cohort(report, ABLATION, cohort))
    for points in points_by_key(report).values():
        for cohort in _origins_and_all(report):
            ran = {name: each for name, each in points.items() if cohort in each.cohorts}
            yield from _comparison_table(report, cohort, ran)


def _origins_and_all(report: ReportData) -> list[str]:
    if len(report.origins) > 1:
        return [*report.origins, ALL]
    return list(report.origins)


def _cohorts_of_ablations(report: ReportData) -> list[str]:
    if len(report.origins) < 2 or not on_cohort(report, ABLATION, ALL):
        return list(report.origins)
    # An origin of unanswerable cases has no table of its own.
    if all(report.cohorts[origin].n for origin in report.origins):
        return list(report.origins)
    return _origins_and_all(report)


def _comparison_table(
    report: ReportData, cohort: str, variants: Mapping[str, VariantReport], in_brief: bool = False
) -> Iterator[Table]:
    """The table of some variants of one kind, if there are any. `in_brief`, it has one mean and one p for each."""
    if not variants:
        return
    first = next(iter(variants.values()))
    kind = first.kind
    figures = {name: variant.cohorts[cohort] for name, variant in variants.items()}
    changes = {name: each.shown_change for name, each in figures.items()}
    lead = next(iter(changes.values())).measure
    if kind == SWEEP.name and any(change.measure == AT_OWN_K for change in changes.values()):
        lead = AT_OWN_K
    # Each kind has a table of its own, and all are corrected together.
    comparisons = sum(cohort in variant.cohorts for variant in report.section(VARIANTS).values())
    header = [WORDS[kind], f"change in {lead}", "95% interval", *p_header(comparisons)]
    rows = [header, ["full system"]]
    for name, change in changes.items():
        moved = f"{change.mean:+.3f}"
        if change.measure != lead and not (kind == SWEEP.name and lead == AT_OWN_K):
            moved += f" in {change.measure}"
        rows.append([_label(name, figures[name]), moved, span(change.interval, "+"), *p_cells(change, comparisons)])
    for row, means in zip(rows, _mean_columns(report, cohort, variants), strict=True):
        row[1:1] = means
    if any(each.overlap is not None for each in figures.values()):
        header.append("branch overlap")
        for row, each in zip(rows[2:], figures.values(), strict=True):
            row.append("-" if each.overlap is None else f"{each.overlap:.2f}")
    notes = list(p_notes(changes, comparisons, f"variants run on {cohort}"))
    if in_brief:
        kept = (header[0], lead, str(ABSTAIN), f"change in {lead}", "95% interval", p_header(comparisons)[-1])
        rows = [[cell for cell, head in zip(row, header, strict=False) if head in kept] for row in rows]
        notes = []
    if kind == SWEEP.name:
        notes += _best_point_notes(report, cohort, swept_key(first))
    elif not in_brief:
        notes += _won_and_lost(report, figures)
    if kind == SYSTEM.name:
        unlike = list(_unlike_in_size(report, cohort, variants))
        notes += unlike
        # With one origin, its cases are all the cases.
        is_of_all = cohort == ALL or len(report.origins) == 1
        if is_of_all and (unlike or not in_brief or budgets_among(report.cohorts[cohort].measures)):
            notes += [_who_leads(name, each.by_tokens) for name, each in variants.items() if each.by_tokens]
    yield Table(f"{WORDS[kind]}s on {cohort} (n={report.cohorts[cohort].n})", rows, notes)


def _label(name: str, figures: VariantCohort) -> str:
    if figures.errors:
        return f"{name} ({figures.errors} errors)"
    return name


def _mean_columns(report: ReportData, cohort: str, variants: Mapping[str, VariantReport]) -> Rows:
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


def _won_and_lost(report: ReportData, figures: Mapping[str, VariantCohort]) -> Iterator[str]:
    by_id = {case.id: case for case in report.cases}
    for name, each in figures.items():
        how = ""
        if budgets_among([each.change.measure]):
            how = " by rank, whatever the tokens"
        for word, ids in (("won", each.won), ("lost", each.lost)):
            if ids:
                names = first_few(ids, 3, lambda id: case_name(by_id[id]) if id in by_id else id)
                yield f"{name} {word} {len(ids)}{how}: {names}"


def _best_point_notes(report: ReportData, cohort: str, key: str) -> list[str]:
    best = report.section(BEST_POINTS).get(key, {}).get(cohort)
    if best is None:
        return []
    if best.point is None:
        return [f"no value of {key} has a better {best.measure} than the full system"]
    return [f"best: {best.point}, {_gain_of(best)}{_abstention_cost(report, cohort, best.point)}"]


def _gain_of(best: BestPoint) -> str:
    gain = f"{best.gain:+.3f} in {best.measure} on these cases"
    if best.cross_validated_gain is None:
        return f"{gain}; it takes {FOLDS} groups to cross-validate that, and they have {best.groups}"
    gain += f", and {best.cross_validated_gain:+.3f} cross-validated over {count(best.groups, 'group')}"
    if best.cross_validated_gain <= 0:
        gain += ", so it may only fit these cases"
    return gain


def _abstention_cost(report: ReportData, cohort: str, point: str) -> str:
    """A warning if the best point abstains less. It is chosen on answerable cases, which favour low thresholds."""
    variant = report.section(VARIANTS).get(point)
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
        if tokens and are_unlike_in_size(tokens / own):
            unlike.append(f"{name} takes {tokens / own:.1f} times the tokens")
    if unlike:
        remedy = "to compare at equal cost, name a budget such as R@1500tok in a gate or an expect"
        yield f"{first_few(unlike)}; {remedy}"


def _who_leads(name: str, curve: RecallByTokens) -> str:
    """Whether one side has more recall at every budget of tokens, and the one test over all the budgets."""
    leads = [(rival > full) - (rival < full) for full, rival in zip(curve.full, curve.rival, strict=True)]
    budgets = f"from {curve.budgets[0]:,} to {curve.budgets[-1]:,} tokens"
    if set(leads) == {1}:
        what = f"{name} leads at every budget {budgets}"
    elif set(leads) == {-1}:
        what = f"the full system leads {name} at every budget {budgets}"
    else:
        what = f"neither leads throughout: {budgets}, {name} is ahead at {leads.count(1)} of {len(leads)} budgets"
        what += f" and behind at {leads.count(-1)}"
    return f"{what}; over them its recall differs by {curve.change:+.3f} (p = {format_p(curve.p)})"


def _rivals_by_tag(report: ReportData) -> Iterator[Table]:
    rows = [["tag", "rival", "measure", "n", "full system", "rival's", "change", "95% interval", "p", "won", "lost"]]
    for tag, full in report.cohorts.items():
        if tag in (ALL, *report.origins):
            continue
        for name, variant in on_cohort(report, SYSTEM, tag).items():
            figures = variant.cohorts[tag]
            change = figures.change
            means = [*cells(full.measures, [change.measure]), *cells(figures.measures, [change.measure])]
            moved = [f"{change.mean:+.3f}", span(change.interval, "+"), format_p(change.p)]
            tally = [str(len(figures.won)), str(len(figures.lost))]
            rows.append([tag, _label(name, figures), change.measure, str(figures.n), *means, *moved, *tally])
    if len(rows) > 1:
        yield Table("rivals by tag", rows, [BY_TAG])
