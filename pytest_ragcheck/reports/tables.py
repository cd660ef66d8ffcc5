"""The tables that the terminal and Markdown reports share, as rows of text."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..text.wording import first_few

Data = Mapping[str, Any]
Table = list[list[str]]

STATUS_WORDS = {"failed": "FAILED", "advisory": "ADVISORY", "passed": "passed", "not_checked": "not checked"}


def whole_cohorts(data: Data, origins_only: bool = False) -> list[str]:
    """The cohorts that have a mean to show: the origins, then `all` if it is more than one, then the tags."""
    origins, cohorts = data["origins"], data["cohorts"]
    tags = [] if origins_only else [name for name in cohorts if name not in (*origins, "all")]
    names = [*origins, *(["all"] if len(origins) > 1 else []), *tags]
    return [name for name in names if cohorts[name]["n"] and not cohorts[name]["not_run"]]


def key_measures(k: int) -> list[str]:
    return list(dict.fromkeys([f"R@{rank}" for rank in (1, 3, 5, 10) if rank <= k] + [f"nDCG@{min(k, 10)}"]))


def verdicts(data: Data) -> list[Data]:
    """Failures first."""
    order = list(STATUS_WORDS)
    return sorted([*data["checks"], *data["measurements"]], key=lambda check: order.index(check["status"]))


def cohort_table(data: Data, names: list[str]) -> Table:
    k = data["k"]
    columns, lead = [*key_measures(k), f"Success@{k}"], f"R@{min(k, 5)}"
    rows = [["cohort", "n", *columns, f"{lead}, 95% interval"]]
    for name in names:
        cohort = data["cohorts"][name]
        values = (f"{cohort['measures'][each]:.3f}" for each in columns)
        rows.append([name, str(cohort["n"]), *values, _span(cohort["intervals"].get(lead), "")])
    return rows


def variant_tables(data: Data) -> Iterator[tuple[str, Table, list[str]]]:
    """For each kind of variant and each origin: a title, a table, and the cases won and lost."""
    for kind in ("ablation", "sweep"):
        for origin in data["origins"]:
            variants = {n: v for n, v in data["variants"].items() if v["kind"] == kind and origin in v["cohorts"]}
            if not variants:
                continue
            found = {name: each["cohorts"][origin] for name, each in variants.items()}
            columns, full = key_measures(data["k"]), data["cohorts"][origin]
            overlaps = any(each["overlap"] is not None for each in found.values())
            lead = f"R@{min(data['k'], 5)}"
            rows = [[kind, *columns, f"change in {lead}", "95% interval", "p", *["branch overlap"] * overlaps]]
            rows.append(["full system", *(f"{full['measures'][each]:.3f}" for each in columns)])
            rows += (_variant_row(name, each, columns, lead, overlaps) for name, each in found.items())
            moved = [
                f"{name} {word} {len(each[word])}: {first_few(each[word], 4)}"
                for name, each in found.items()
                for word in ("won", "lost")
                if each[word] and kind == "ablation"
            ]
            yield f"{kind}s on {origin} (n={full['n']})", rows, moved


def _variant_row(name: str, cohort: Data, columns: list[str], lead: str, overlaps: bool) -> list[str]:
    change, measures = cohort["change"], cohort["measures"]
    return [
        name + (f" ({cohort['errors']} errors)" if cohort["errors"] else ""),
        *(f"{measures[each]:.3f}" if each in measures else "-" for each in columns),
        f"{change['mean']:+.3f}" + ("" if change["measure"] == lead else f" in {change['measure']}"),
        _span(change["interval"], "+"),
        f"{change['p_corrected']:.2g}",
        *(["-" if cohort["overlap"] is None else f"{cohort['overlap']:.2f}"] * overlaps),
    ]


def collection_table(data: Data) -> tuple[Table, str] | None:
    if not (collections := data["collections"]):
        return None
    rows = [["gold's collection", "gold", *next(iter(collections["gold"].values()))["measures"]]]
    for name, each in collections["gold"].items():
        rows.append([name, str(each["n"]), *(f"{value:.3f}" for value in each["measures"].values())])
    return rows, f"{collections['gold_slot_share']:.0%} of slots went to a collection that holds the case's gold"


def remarks(data: Data) -> Iterator[str]:
    for name in data["origins"]:
        cohort = data["cohorts"][name]
        apart = cohort["unanswerable"]
        if cohort["not_run"]:
            total = cohort["n"] + apart["n"]
            yield f"{name}: {cohort['not_run']} of {total} cases did not run, so no mean is shown"
        elif apart["n"]:
            share = f"{apart['returned_nothing']} ({apart['returned_nothing'] / apart['n']:.0%})"
            yield f"{name}: of {apart['n']} unanswerable cases, kept out of the means, {share} returned nothing"
        if cohort["errors"]:
            yield f"{name}: {cohort['errors']} met an error, and count as 0"
    yield from data["notes"]
    if data["probes"]:
        yield f"health checks made {data['probes']:,} probes beyond the cases"


def _span(bounds: Any, sign: str) -> str:
    return f"{bounds[0]:{sign}.3f} to {bounds[1]:{sign}.3f}" if bounds else "-"


def aligned(table: Table) -> list[str]:
    widths = [max(len(row[column]) for row in table if column < len(row)) for column in range(len(table[0]))]
    return [
        "  ".join(cell.rjust(widths[n]) if n else cell.ljust(widths[0]) for n, cell in enumerate(row)) for row in table
    ]
