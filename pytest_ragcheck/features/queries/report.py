"""The blocks of a log: a table of what each variant changes, and its most changed queries with both rankings."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

from ...core.verdicts import Status
from ...core.wording import clip, count, first_few
from ...report.blocks import Block, Medium, Panel, Reworded, Table
from ...report.data import ReportData
from ..variants import VARIANTS
from ..variants.sections import ChangedHit, ChangedQuery, LogChanges
from . import QUERIES
from .likeness import Basis

_MOST_WITH_RANKINGS = 5
_HOW = {
    Basis.TEXT: "returns other chunks, so its overlap is of the text that both return",
    Basis.DOCUMENTS: "has other ids and no text, so its overlap is of documents",
}


def blocks(report: ReportData, medium: Medium) -> Iterator[Block]:
    """The table for every medium. Only HTML has room for the rankings."""
    changes = {name: variant.queries for name, variant in report.section(VARIANTS).items() if variant.queries}
    if not changes:
        return
    yield Panel("queries", [_table(changes, medium)])
    for check in report.checks:
        if check.kind == QUERIES.name and check.status is Status.PASSED and medium is Medium.TERMINAL:
            yield Reworded(check.key, check.message.replace("\n", "; "))
    for number, (name, each) in enumerate(list(changes.items())[:_MOST_WITH_RANKINGS]):
        if medium is Medium.HTML and each.most_changed:
            tables = [_rankings(name, query, each.k) for query in each.most_changed]
            yield Panel(
                f"changed-{number + 1}" if number else "changed", tables, title=f"The queries that {name} changes most"
            )


def _table(changes: Mapping[str, LogChanges], medium: Medium) -> Table:
    first = next(iter(changes.values()))
    k = max(each.k for each in changes.values())
    rows = [["variant", f"Overlap@{k}", "first hit changed", "emptied", "tokens", "documents"]]
    for name, each in changes.items():
        overlap = f"{each.overlap:.3f}" if each.k == k else f"{each.overlap:.3f} at {each.k}"
        tokens = f"{each.tokens[0]:,.0f} -> {each.tokens[1]:,.0f}" if each.tokens else "-"
        lost, new = each.no_longer_reached, each.newly_reached
        documents = f"-{lost.n:,} +{new.n:,}" if lost and new else "-"
        rows.append([name, overlap, _percent(each.top_changed), _percent(each.emptied), tokens, documents])
    notes = [f"{name} {_HOW[Basis(each.by)]}" for name, each in changes.items() if each.by in _HOW]
    if first.noise is None:
        notes.append("a stored run cannot be asked again, so it is not known how much of this is noise")
    else:
        rows.append(["(itself)", f"{first.noise.overlap:.3f}", _percent(first.noise.top_changed), "", "", ""])
    if medium is not Medium.TERMINAL:
        notes += _details(changes, medium)
    searches = f", asked {count(first.searches, 'time')}" if first.searches != first.n else ""
    return Table(f"changes on {count(first.n, 'query')}{searches}", rows, notes)


def _details(changes: Mapping[str, LogChanges], medium: Medium) -> Iterator[str]:
    noise = next(iter(changes.values())).noise
    if noise:
        yield f"(itself) is the full system on {noise.n:,} of the queries, when it is asked again"
    for name, each in changes.items():
        for what, reach in (("no longer reaches", each.no_longer_reached), ("newly reaches", each.newly_reached)):
            if reach and reach.n:
                yield f"{name} {what} {count(reach.n, 'document')}, such as {first_few(reach.documents[:3])}"
        if each.filled:
            yield f"{name} has hits for {_percent(each.filled)} of the searches where the full system has none"
        # Markdown goes into pull requests, where a log's queries do not belong.
        if medium is Medium.VERBOSE and each.most_changed:
            queries = [f'"{clip(changed.query, 60)}"' for changed in each.most_changed[:3]]
            yield f"{name} changes most: {', '.join(queries)}"


def _rankings(name: str, query: ChangedQuery, k: int) -> Table:
    rows = [["rank", "full system", name]]
    for rank, (before, after) in enumerate(zip_longest(query.before, query.after), 1):
        rows.append([str(rank), _cell(before, "−"), _cell(after, "+")])
    note = (
        f"Asked {count(query.times, 'time')}. Overlap@{k} is {query.overlap:.2f}; − and + mark what only one returns."
    )
    return Table(f"“{query.query}”", rows, [note], is_prose=True)


def _cell(hit: ChangedHit | None, mark: str) -> str:
    if hit is None:
        return ""
    name = ": ".join(filter(None, [hit.title or hit.doc, hit.text])) if hit.text else hit.id
    return name if hit.in_both else f"{mark} {name}"


def _percent(share: float) -> str:
    """A share that is not 0 never reads as 0."""
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
